import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn import metrics as reference
from sklearn.calibration import calibration_curve

from sortal.metrics import curves
from sortal.metrics.scorecard import Answers, Scorecard
from sortal.targets.kinds import MULTI_LABEL, SINGLE_LABEL


def single_label(truth, chances, answers=None, positive=None):
    """An answer of -1 is an abstention."""
    classes = np.arange(chances.shape[1])
    answers = chances.argmax(axis=1) if answers is None else answers
    given = Answers(csr_array(answers[:, None] == classes), csr_array(chances))
    return Scorecard(csr_array(truth[:, None] == classes), given, SINGLE_LABEL, positive)


def multi_label(truth, chances):
    return Scorecard(csr_array(truth), Answers(csr_array(chances > 0.5), csr_array(chances)), MULTI_LABEL)


def calibrated(rows, classes, seed):
    random = np.random.default_rng(seed)
    chances = random.dirichlet(np.full(classes, 0.5), rows)
    return (random.random((rows, 1)) > chances.cumsum(axis=1)[:, :-1]).sum(axis=1), chances


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize("digits", [1, 12])  # One digit gives ties, and zeros that a sparse matrix leaves out.
def test_binary_curves_match_scikit_learn(positive, digits):
    truth, chances = calibrated(300, 2, seed=digits)
    chances = chances.round(digits)
    card, given = single_label(truth, chances, positive=positive), (truth == positive, chances[:, positive])

    roc = curves.roc_curve(card)
    np.testing.assert_allclose(roc[:3], reference.roc_curve(*given, drop_intermediate=False))
    assert np.trapezoid(roc.y, roc.x) == pytest.approx(card.value("roc_auc"))

    found, (precision, recall, cuts) = curves.precision_recall_curve(card), reference.precision_recall_curve(*given)
    np.testing.assert_allclose(found[:3], (recall[-2::-1], precision[-2::-1], cuts[::-1]))
    assert np.diff(found.x, prepend=0) @ found.y == pytest.approx(card.value("average_precision"))
    assert found.accepted.tolist() == [(given[1] >= cut).sum() for cut in found.thresholds]


def test_the_pooled_curve_is_micro_averaged_and_counts_unlisted_labels_as_missed():
    random = np.random.default_rng(0)
    truth, chances = random.random((60, 5)) < 0.3, random.random((60, 5)).round(1)
    found = curves.precision_recall_curve(multi_label(truth, chances))
    for recall, precision, cut in zip(*found[:3], strict=True):
        expected = reference.precision_recall_fscore_support(truth, chances >= cut, average="micro")
        assert (precision, recall) == pytest.approx(expected[:2])
    assert found.x[-1] == pytest.approx(1 - (truth & (chances == 0)).sum() / truth.sum())
    assert found.x[-1] < 1


def test_coverage_follows_the_assigned_class_and_else_the_top_one():
    truth, chances = calibrated(200, 4, seed=1)
    chances = chances.round(2)
    answers = chances.argmax(axis=1)
    answers[:20] = chances[:20].argsort(axis=1)[:, -2]
    given = np.where(np.arange(200) < 170, answers, -1)
    found, sureness = curves.coverage_curve(single_label(truth, chances, given)), chances[np.arange(200), answers]
    assert found.thresholds.tolist() == sorted(set(sureness), reverse=True)
    for share, accuracy, cut in zip(*found[:3], strict=True):
        kept = sureness >= cut
        assert (share, accuracy) == pytest.approx((kept.mean(), (truth == answers)[kept].mean()))


@pytest.mark.parametrize("bins", [5, 15])
def test_reliability_matches_scikit_learn(bins):
    truth, chances = calibrated(500, 3, seed=2)
    chances = chances.round(1)  # Some lie on the edges of bins.
    right, top = truth == chances.argmax(axis=1), chances.max(axis=1)
    found = curves.reliability(single_label(truth, chances), bins)
    np.testing.assert_allclose((found.observed, found.stated), calibration_curve(right, top, n_bins=bins))
    assert found.counts.sum() == 500


def test_multi_label_reliability_leaves_out_the_plainly_wrong_pairs():
    random = np.random.default_rng(3)
    chances = random.random((200, 6)) ** 6
    truth, kept = random.random((200, 6)) < chances, chances > curves.SMALLEST_PROBABILITY
    found = curves.reliability(multi_label(truth, chances))
    expected = calibration_curve(truth[kept], chances[kept], n_bins=curves.BINS)
    np.testing.assert_allclose((found.observed, found.stated), expected)
    assert found.counts.sum() == kept.sum() < chances.size


def test_calibration_error_weights_each_bin_by_its_size():
    chances = np.array([[0.9, 0.1]] * 4 + [[0.3, 0.7]])
    card = single_label(np.array([0, 0, 1, 1, 1]), chances)
    assert curves.expected_calibration_error(card) == pytest.approx(0.8 * (0.9 - 0.5) + 0.2 * (1 - 0.7))
    assert curves.expected_calibration_error(single_label(*calibrated(20_000, 3, seed=4))) < 0.015


def test_bare_labels_and_empty_answers_have_no_probabilities():
    truth = np.eye(3, dtype=bool)
    assert curves.has_probabilities(multi_label(truth, truth * 0.9))
    assert not curves.has_probabilities(multi_label(truth, truth * 1.0))
    silent = multi_label(truth, truth * 0.0)
    assert not curves.has_probabilities(silent)
    assert len(curves.precision_recall_curve(silent).x) == curves.expected_calibration_error(silent) == 0
