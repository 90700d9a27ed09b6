"""How far a metric would move on another sample of the same size."""

import numpy as np
from scipy.sparse import csr_array

from sortal.arrays import Array
from sortal.metrics.names import RANKING
from sortal.metrics.scorecard import RATES, Scorecard, Weighting
from sortal.metrics.tally import ratio

_MOST_UNITS = 1000
_Z_95 = 1.959964


def resampling(groups: Array, seed: int, resamples: int = 200) -> Weighting:
    """A bootstrap over groups of rows.

    Groups are first pooled at random into at most a thousand units, which leaves the variance as it is and bounds
    the cost.
    """
    random = np.random.default_rng(seed)
    distinct, group_of_row = np.unique(groups, return_inverse=True)
    units = min(len(distinct), _MOST_UNITS)
    unit_of_group = random.permutation(len(distinct)) % units
    drawn = random.integers(units, size=(resamples, units)) + units * np.arange(resamples)[:, None]
    draws = np.bincount(drawn.ravel(), minlength=resamples * units)
    return Weighting(unit_of_group[group_of_row], draws.reshape(resamples, units).astype(np.float64))


def wilson(rate: float, size: float) -> tuple[float, float]:
    """Wilson's 95% interval for a rate among so many."""
    pull = _Z_95**2 / max(size, 1e-9)
    centre = (rate + pull / 2) / (1 + pull)
    half = (pull * max(rate * (1 - rate), 0) + pull**2 / 4) ** 0.5 / (1 + pull)
    return max(0.0, min(centre - half, rate)), min(1.0, max(centre + half, rate))


def wilson_size(rate: float, low: float) -> float:
    """The sample size at which Wilson's interval for the rate starts at `low`."""
    return _Z_95**2 * low * (1 - low) / (rate - low) ** 2


def interval(card: Scorecard, metric: str, resamples: Weighting, inflation: float = 1.0) -> tuple[float, float]:
    """A 95% interval: Wilson's, at the sample size that gives the bootstrap's variance, times `inflation`.

    Unlike percentiles, it does not shrink to a point when a small sample happens to be all right.
    """
    value, variance = card.value(metric), float(card.values(metric, resamples).var())
    if _is_loss(card, metric):
        return max(value - _Z_95 * variance**0.5, 0.0), value + _Z_95 * variance**0.5
    if metric in card.kind.metrics:  # It need be no rate, and may fall below 0.
        half = _Z_95 * (variance * inflation) ** 0.5
        return value - half, min(value + half, 1.0)
    groups_a_row = min(resamples.weights.shape[1] / min(len(resamples.units), _MOST_UNITS), 1)
    is_measured, most = variance > 1e-12 and 0 < value < 1, most_evidence(card, metric)
    if is_measured:
        return wilson(value, min(value * (1 - value) / variance, most) / inflation)
    return wilson(value, min(most, len(resamples.units)) * groups_a_row / inflation)


def _is_loss(card: Scorecard, metric: str) -> bool:
    return metric == "mean_cost" or (metric in card.kind.metrics and not card.kind.metrics[metric].is_score)


def most_evidence(card: Scorecard, metric: str) -> float:
    """The most independent trials that a metric can be worth. A bootstrap cannot see the doubt about a rare label."""
    support = card.tally.support[card.tally.support > 0]
    if metric in RATES:
        return float(card.rate_counts(metric)[1][0])
    if metric in RANKING and card.positive is not None:
        return float(support.min()) * (3 if metric == "roc_auc" else 1)
    if metric in ("macro_f1", "balanced_accuracy", "mean_f1") and len(support):
        # A mean of rates is worth the harmonic mean of their sizes, times their number.
        return len(support) ** 2 / float((1 / support).sum()) * (4 if metric == "mean_f1" else 1)
    return np.inf


def intervals(
    card: Scorecard, tuned_for: str, groups: Array, seed: int, cross_validated: bool = False
) -> dict[str, tuple[float, float]]:
    """By metric. A small cross-validation gets wider ones, most of all upwards.

    In it each row also moves the other rows' answers, and the final fit gains much from the rows that a fold lacks.
    """
    resamples, smallness = resampling(groups, seed), cross_validated / (1 + len(np.unique(groups)) / 200)
    found = {
        name: interval(card, name, resamples, 1 + 1.5 * smallness)
        for name in card.metric_names(tuned_for)
        if card.defines(name)
    }
    return {
        name: (low, high + 0.1 * smallness * (1 - high) * (not _is_loss(card, name)))
        for name, (low, high) in found.items()
    }


def label_intervals(card: Scorecard, groups: Array) -> list[list[tuple[float, float] | None]]:
    """Each label's interval of precision, and then each one's of recall. The rows of a group are as good as one."""
    groups = np.unique(groups, return_inverse=True)[1]
    membership, found = csr_array((card.row_weights, (groups, np.arange(len(groups))))), []
    for rates, matrix in ((card.tally.precision, card.answers.assigned), (card.tally.recall, card.truth)):
        amounts = membership @ matrix
        sizes = ratio(amounts.sum(axis=0) ** 2, amounts.multiply(amounts).sum(axis=0))
        found.append([wilson(*pair) if pair[1] else None for pair in zip(rates.tolist(), sizes.tolist(), strict=True)])
    return found
