"""How far a metric would move on another sample of the same size."""

import numpy as np

from sortal.arrays import Array
from sortal.metrics.scorecard import Scorecard, Weighting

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


def interval(card: Scorecard, metric: str, resamples: Weighting) -> tuple[float, float]:
    """A 95% interval: Wilson's, at the sample size that gives the bootstrap's variance.

    Unlike percentiles, it does not shrink to a point when a small sample happens to be all right.
    """
    value, variance = card.value(metric), float(card.values(metric, resamples).var())
    size = value * (1 - value) / variance if variance > 1e-12 and 0 < value < 1 else resamples.weights.shape[1]
    pull = _Z_95**2 / size
    centre = (value + pull / 2) / (1 + pull)
    half = (pull * value * (1 - value) + pull**2 / 4) ** 0.5 / (1 + pull)
    return max(0.0, min(centre - half, value)), min(1.0, max(centre + half, value))


def intervals(card: Scorecard, tuned_for: str, groups: Array, seed: int) -> dict[str, tuple[float, float]]:
    resamples = resampling(groups, seed)
    defined = filter(card.defines, card.headline_metrics(tuned_for))
    return {name: interval(card, name, resamples) for name in defined}
