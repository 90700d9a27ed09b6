import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import expit, softmax

from sortal.decisions.decider import cross_fit
from sortal.decisions.shortlist import HeldOut, Shortlist
from sortal.targets.kinds import plain_kind

ROWS = 6000


def decider_for(scores, truth, multi_label, metric="accuracy", positive=None):
    held_out = HeldOut(Shortlist.of(scores, scores.shape[1]), csr_array(truth), plain_kind(multi_label), positive)
    return cross_fit(held_out, np.arange(len(scores)) % 5, "auto", 0, metric)[0]


def classes_drawn(random, probabilities):
    drawn = (random.random((len(probabilities), 1)) > probabilities.cumsum(axis=1)).sum(axis=1)
    return np.eye(probabilities.shape[1], dtype=bool)[drawn]


@pytest.mark.parametrize("unit", [1e-4, 1, 1e4])
@pytest.mark.parametrize("classes", [2, 6])
def test_the_softmax_recovers_true_probabilities_from_scores_on_any_scale(unit, classes):
    random = np.random.default_rng(0)
    scores = random.normal(size=(ROWS, classes))
    true = softmax(2.5 * scores + np.linspace(-1, 1, classes), axis=1)
    decider = decider_for(unit * scores, classes_drawn(random, true), multi_label=False)
    assigned, probabilities = decider.decide(unit * scores)
    assert np.abs(probabilities - true).mean() < 0.01
    assert np.array_equal(assigned.indices, probabilities.argmax(axis=1))
    assert decider.decide(np.full((1, classes), -1000.0))[1].sum() == pytest.approx(1)


@pytest.mark.parametrize("unit", [1e-4, 1, 1e4])
def test_the_second_stage_recovers_true_probabilities_from_scores_on_any_scale(unit):
    random = np.random.default_rng(0)
    scores = random.normal(size=(ROWS, 20))
    true = expit(3 * scores + np.linspace(-7, -4, 20))
    decider = decider_for(unit * scores, random.random(true.shape) < true, multi_label=True)
    errors = np.abs(decider.decide(unit * scores)[1] - true)
    assert errors.mean() < 0.005
    assert errors[true > 0.2].mean() < 0.04


@pytest.mark.parametrize("classes", [2, 3])
def test_tuning_for_balanced_accuracy_finds_more_of_the_rare_class(classes):
    random = np.random.default_rng(0)
    scores = random.normal(size=(ROWS, classes))
    truth = classes_drawn(random, softmax(scores - 4 * (np.arange(classes) == 0), axis=1))
    recall = {}
    for metric in ("accuracy", "balanced_accuracy"):
        decider = decider_for(scores, truth, False, metric, positive=0 if classes == 2 else None)
        recall[metric] = decider.decide(scores)[0].toarray()[truth[:, 0], 0].mean()
    assert recall["accuracy"] < 0.2
    assert recall["balanced_accuracy"] > 0.55
