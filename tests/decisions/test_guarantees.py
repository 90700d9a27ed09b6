import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.stats import binomtest

from sortal.decisions.cuts import Cuts
from sortal.decisions.decider import Decider
from sortal.decisions.guarantees import effective_sizes, lower_bounds
from sortal.decisions.softmax import Softmax
from sortal.decisions.targets import Target
from sortal.metrics.scorecard import Answers, Scorecard
from sortal.targets.kinds import SINGLE_LABEL

DECIDER = Decider(SINGLE_LABEL, Softmax(1.0, np.zeros(2)), Cuts(np.ones(2), on_probability=True), 2, 2)


@pytest.mark.parametrize(("right", "size"), [(0, 5), (3, 7), (45, 45), (950, 1000)])
def test_the_bound_is_scipy_s_exact_one(right, size):
    theirs = binomtest(right, size, alternative="greater").proportion_ci(0.9).low
    assert lower_bounds(np.array([right / size]), np.array([size]), 0.9) == pytest.approx([theirs])


def test_effective_sizes_are_kish_s_for_each_prefix():
    random = np.random.default_rng(0)
    groups, weights = random.integers(9, size=40), random.random(40)
    totals = [np.bincount(groups[:end], weights[:end]) for end in range(1, 41)]
    assert effective_sizes(groups, weights) == pytest.approx([one.sum() ** 2 / (one @ one) for one in totals])


def true_rate(kind, cut):
    """When the positive class's probability is uniform, and calibrated."""
    return 1 - cut**2 if kind == "recall" else (1 + max(cut, 0.5 * (kind == "accuracy"))) / 2


@pytest.mark.parametrize("copies", [1, 5])
@pytest.mark.parametrize("kind", ["accuracy", "precision", "recall"])
def test_the_true_rate_meets_the_target_as_often_as_promised(kind, copies):
    random, met = np.random.default_rng(0), {None: [], 0.9: []}
    for _ in range(60):
        chances = random.random(600)
        truth, chances = np.tile(random.random(600) < chances, copies), np.tile(chances, copies)
        pair, groups = np.column_stack([1 - chances, chances]), np.tile(range(600), copies)
        answers = Answers(csr_array(pair > 0.5), csr_array(pair))
        card = Scorecard(csr_array(np.column_stack([~truth, truth])), answers, SINGLE_LABEL, 1)
        for confidence, outcomes in met.items():
            found = Target(kind, 0.85, confidence).meet(DECIDER, card, groups % 2, groups)
            outcomes += [true_rate(kind, found.cut) >= 0.85] * found.reachable
    assert len(met[0.9]) >= 45
    assert np.mean(met[0.9]) >= 0.83 > 0.7 > np.mean(met[None])
