"""Is the difference between two systems on the same rows more than luck? All p-values are two-sided."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from sortal.arrays import Array, sparse, without_rows
from sortal.metrics.bootstrap import resampling
from sortal.metrics.scorecard import Scorecard

LEVEL = 0.05
FEWEST_LABELS_FOR_MACRO_TESTS = 10
_RESAMPLES = 1000


@dataclass(frozen=True)
class PairTest:
    a: str
    b: str
    test: str
    metric: str
    difference: float
    """a's value less b's."""
    interval: tuple[float, float] | None
    p_value: float
    p_holm: float = 1.0
    """Corrected for making this test on every pair."""


def pair_tests(cards: dict[str, Scorecard], metric: str, groups: Array, seed: int) -> list[PairTest]:
    """The paired bootstrap of `metric`, and the sign and t-tests, for every pair of systems."""
    resamples = resampling(groups, seed, _RESAMPLES)
    resampled = {name: card.values(metric, resamples) for name, card in cards.items()}
    by_test: dict[str, list[PairTest]] = {}
    for (a, first), (b, second) in combinations(cards.items(), 2):
        difference = first.value(metric) - second.value(metric)
        found = [
            PairTest(a, b, "bootstrap", metric, difference, *bootstrap_test(difference, resampled[a] - resampled[b]))
        ]
        found.append(_micro_sign_test(a, b, first, second, groups))
        occurs = first.tally.support > 0
        if occurs.sum() >= FEWEST_LABELS_FOR_MACRO_TESTS:
            found += macro_tests(a, b, first.tally.f1[occurs], second.tally.f1[occurs])
        for test in found:
            by_test.setdefault(test.test, []).append(test)
    return [
        replace(test, p_holm=corrected)
        for family in by_test.values()
        for test, corrected in zip(family, holm([test.p_value for test in family]), strict=True)
    ]


def bootstrap_test(difference: float, resampled: Array) -> tuple[tuple[float, float], float]:
    """The interval and the p-value, from the resamples' spread, as a count of them could not give the small values that
    Holm's rule needs.
    """
    from scipy.stats import norm

    spread = float(resampled.std(ddof=1))
    if spread < 1e-12:
        return (difference, difference), float(abs(difference) < 1e-12)
    half = float(norm.isf(LEVEL / 2)) * spread
    return (difference - half, difference + half), float(2 * norm.sf(abs(difference) / spread))


def sign_test(wins: int, losses: int) -> float:
    from scipy.stats import binom

    return min(1.0, 2 * float(binom.cdf(min(wins, losses), wins + losses, 0.5)))


def t_test(differences: Array) -> tuple[tuple[float, float], float]:
    """The interval, and the p-value of the hypothesis that the mean of the paired differences is zero."""
    from scipy.stats import t

    mean, freedom = float(differences.mean()), len(differences) - 1
    error = float(differences.std(ddof=1) / np.sqrt(len(differences)))
    if error < 1e-12:
        return (mean, mean), float(abs(mean) < 1e-12)
    half = float(t.isf(LEVEL / 2, freedom)) * error
    return (mean - half, mean + half), float(2 * t.sf(abs(mean) / error, freedom))


def macro_tests(a: str, b: str, first: Array, second: Array) -> list[PairTest]:
    """The three macro tests, from the two systems' F1 on each label."""
    from scipy.stats import rankdata

    differences = first - second
    mean, ranks = float(differences.mean()), rankdata(np.concatenate([first, second])).reshape(2, -1)
    signs = sign_test(int((differences > 0).sum()), int((differences < 0).sum()))
    return [
        PairTest(a, b, "macro-sign", "macro_f1", mean, None, signs),
        PairTest(a, b, "macro-t", "macro_f1", mean, *t_test(differences)),
        PairTest(a, b, "macro-rank-t", "macro_f1", mean, None, t_test(ranks[0] - ranks[1])[1]),
    ]


def holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values, kind="stable")
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return [min(1.0, value) for value in corrected.tolist()]


def _micro_sign_test(a: str, b: str, first: Scorecard, second: Scorecard, groups: Array) -> PairTest:
    """The sign test over the decisions on which just one system is right.

    With one label a row, that is McNemar's exact test. A group counts once, for the system that wins more of it.
    """
    rows, labels = first.truth.shape
    wins: Array
    losses: Array
    if first.kind.multi_label:
        wrong, other = (sparse(card.truth != card.answers.assigned) for card in (first, second))
        both = wrong.multiply(other).sum(axis=1)
        wins = other.sum(axis=1) - both
        losses = wrong.sum(axis=1) - both
        metric = "hamming_accuracy"
        units = rows * labels
    else:
        wins, losses, metric, units = first.exact & ~second.exact, second.exact & ~first.exact, "accuracy", rows
    difference = float(wins.sum() - losses.sum()) / units
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    leads, alone = np.bincount(groups, 1.0 * wins - losses)[sizes > 1], sizes[groups] == 1
    p_value = sign_test(int(wins[alone].sum() + (leads > 0).sum()), int(losses[alone].sum() + (leads < 0).sum()))
    return PairTest(a, b, "micro-sign", metric, difference, None, p_value)


def at_coverage(card: Scorecard, rows: int) -> Scorecard:
    """A single-label system's answers for only this many rows: those that it is surest of."""
    assigned = card.answers.assigned
    sureness = np.where(np.diff(assigned.indptr) > 0, card.answers.probabilities.multiply(assigned).sum(axis=1), -1)
    dropped = np.ones(len(sureness), bool)
    dropped[np.argsort(-sureness, kind="stable")[:rows]] = False
    return replace(card, answers=card.answers._replace(assigned=without_rows(assigned, dropped)), rejects=True)
