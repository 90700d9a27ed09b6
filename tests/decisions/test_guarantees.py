import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.stats import binomtest, multinomial

from sortal.decisions.guarantees import effective_sizes, lower_bounds
from sortal.decisions.release import Lead
from sortal.decisions.targets import Target
from sortal.metrics.scorecard import Answers, Scorecard
from sortal.targets.kinds import SINGLE_LABEL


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
    random, met = np.random.default_rng(0), {0.5: [], 0.9: []}
    for _ in range(60):
        chances = random.random(600)
        truth, chances = np.tile(random.random(600) < chances, copies), np.tile(chances, copies)
        pair, groups = np.column_stack([1 - chances, chances]), np.tile(range(600), copies)
        answers = Answers(csr_array(pair > 0.5), csr_array(pair))
        card = Scorecard(csr_array(np.column_stack([~truth, truth])), answers, SINGLE_LABEL, 1)
        for confidence, outcomes in met.items():
            found = Target(kind, 0.85, confidence).cut(card, groups)
            outcomes += [true_rate(kind, found.value) >= 0.85] * found.reachable
    assert len(met[0.9]) >= 45
    assert np.mean(met[0.9]) >= 0.83 > 0.7 > np.mean(met[0.5])


@pytest.mark.parametrize("rows", [6, 30, 120])
@pytest.mark.parametrize(("wins", "losses"), [(0, 0.02), (0, 0.2), (0.01, 0.05), (0.1, 0.12), (0.3, 0.1)])
def test_the_bound_of_a_lead_holds_over_every_possible_sample(rows, wins, losses):
    samples = [(won, lost, rows - won - lost) for won in range(rows + 1) for lost in range(rows + 1 - won)]
    chances = multinomial.pmf(samples, rows, [wins, losses, 1 - wins - losses])
    too_high = [
        chance
        for (won, lost, _), chance in zip(samples, chances, strict=True)
        if chance > 1e-6 and Lead(won / rows, lost / rows, rows, 1, rows).lower_bound() > wins - losses
    ]
    assert sum(too_high) <= 0.05
