"""Cuts at which a rate holds with a stated confidence, and not just on average.

The cuts are tested in a fixed order, each by Clopper and Pearson's exact binomial bound, and the walk stops at the
first that fails. That needs no correction for the number of tests (Angelopoulos et al. 2021, "Learn then Test").
"""

import numpy as np

from sortal.arrays import Array


def lower_bounds(rates: Array, sizes: Array, confidence: float) -> Array:
    """What each true rate is at least, with this confidence, given a rate observed among so many."""
    from scipy.special import betaincinv

    right = np.clip(rates, 0, 1) * sizes
    return np.where(right > 0, betaincinv(np.maximum(right, 1e-9), sizes - right + 1, 1 - confidence), 0)


def effective_sizes(groups: Array, weights: Array) -> Array:
    """How many independent rows the first 1, 2, 3… rows are worth, if those of a group are as good as one (Kish)."""
    order = np.argsort(groups, kind="stable")
    running = np.cumsum(weights[order]) - weights[order]
    starts = np.searchsorted(groups[order], groups[order])
    before = np.empty(len(groups))
    before[order] = running - running[starts]
    return np.asarray(np.cumsum(weights) ** 2 / np.cumsum(weights * (2 * before + weights)))


def last_proven(rates: Array, expected: Array, sizes: Array, target: float, confidence: float) -> tuple[int, float]:
    """The loosest cut that is proven to meet the target, or else the strictest tested; and the most that is provable.

    The strictest cuts leave too few rows to prove anything. So the walk starts where the `expected` rates, which
    come from the probabilities and not from the labels, promise the highest bound.
    """
    start = int(lower_bounds(expected, sizes, confidence).argmax())
    bounds = lower_bounds(rates, sizes, confidence)
    passed = int(np.append(bounds[start:] < target, True).argmax())
    return start + max(passed - 1, 0), float(bounds[start])
