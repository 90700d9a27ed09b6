import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn import metrics as reference

from sortal.metrics.bootstrap import interval, resampling
from sortal.metrics.scorecard import Answers, Scorecard, Weighting
from sortal.targets.kinds import plain_kind


def card_of(truth, assigned, probabilities=None, multi_label=True, positive=None):
    chances = assigned.astype(float) if probabilities is None else probabilities
    return Scorecard(
        csr_array(truth), Answers(csr_array(assigned), csr_array(chances)), plain_kind(multi_label), positive
    )


@pytest.mark.parametrize("seed", range(4))
def test_multi_label_metrics_match_scikit_learn_under_any_weights(seed):
    random = np.random.default_rng(seed)
    truth, chances = random.random((80, 5)) < 0.3, random.random((80, 5)).round(1)  # With ties and zeros.
    assigned, weights = chances > 0.6, random.random(80)
    card, weighting = card_of(truth, assigned, chances), Weighting(np.arange(80), weights[None])
    columns = zip(truth.T, assigned.T, strict=True)
    expected = {
        "micro_f1": reference.f1_score(truth, assigned, average="micro", sample_weight=weights),
        "macro_f1": reference.f1_score(truth, assigned, average="macro", sample_weight=weights),
        "accuracy": reference.accuracy_score(truth, assigned, sample_weight=weights),
        "roc_auc": reference.roc_auc_score(truth, chances, sample_weight=weights),
        "average_precision": reference.average_precision_score(truth, chances, sample_weight=weights),
        "balanced_accuracy": np.mean([reference.balanced_accuracy_score(*c, sample_weight=weights) for c in columns]),
    }
    assert {name: card.values(name, weighting)[0] for name in expected} == pytest.approx(expected)


def test_binary_metrics_are_of_the_positive_class():
    truth, chance = np.array([0, 0, 0, 1, 1, 1, 1, 1]), np.array([0.9, 0.8, 0.3, 0.6, 0.2, 0.1, 0.1, 0.1])
    one_hot = np.eye(2, dtype=bool)
    card = card_of(one_hot[truth], one_hot[(chance < 0.5) * 1], np.c_[chance, 1 - chance], False, positive=0)
    found = card.metrics("balanced_accuracy")
    assert list(found.pop("confusion").values()) == [2, 1, 1, 4]
    assert (found["sensitivity"], found["specificity"]) == pytest.approx((2 / 3, 4 / 5))
    assert found["balanced_accuracy"] == pytest.approx((2 / 3 + 4 / 5) / 2)
    assert found["roc_auc"] == pytest.approx(reference.roc_auc_score(truth == 0, chance))


def test_macro_f1_leaves_out_labels_that_are_absent_from_the_truth():
    card = card_of(np.array([[1, 0], [1, 0]], bool), np.array([[1, 1], [1, 0]], bool))
    assert (card.value("macro_f1"), card.value("micro_f1")) == (1.0, 0.8)


def accuracy_interval(right, groups):
    one_hot = np.eye(2, dtype=bool)
    card = card_of(one_hot[np.ones(len(right), int)], one_hot[right * 1], multi_label=False)
    return interval(card, "accuracy", resampling(groups, seed=0, resamples=2000))


def test_the_interval_is_the_binomial_one_and_widens_for_groups():
    right = np.arange(4000) < 3200
    half = 1.96 * (0.8 * 0.2 / 4000) ** 0.5
    assert accuracy_interval(right, np.arange(4000)) == pytest.approx((0.8 - half, 0.8 + half), abs=0.001)
    assert accuracy_interval(right, np.arange(4000) // 4) == pytest.approx((0.8 - 2 * half, 0.8 + 2 * half), abs=0.002)


def test_ten_right_answers_are_not_certainty():
    assert accuracy_interval(np.ones(10, bool), np.arange(10)) == pytest.approx((0.7225, 1), abs=1e-4)
    assert accuracy_interval(np.ones(500, bool), np.arange(500) % 10) == pytest.approx((0.7225, 1), abs=1e-4)


def test_metrics_that_need_both_classes_are_undefined_without_them():
    negatives = np.eye(2, dtype=bool)[[0, 0, 0]]
    found = card_of(negatives, negatives, multi_label=False, positive=1).metrics("accuracy")
    assert [found[name] for name in ("roc_auc", "average_precision", "sensitivity", "specificity")] == [None] * 3 + [1]
