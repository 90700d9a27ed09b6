"""A last correction of the top class's probability, to how often held-out rows that were as sure were right.

A softmax has one shape, and data may have another: noisy labels, for one, put a ceiling on what any score can promise.
The correction is shrunk by its evidence, as James and Stein's estimate is, and so is absent where the softmax fits.
"""

from typing import NamedTuple

import numpy as np

from sortal.arrays import Array, Arrays, require, stored

_MOST_BINS, _ROWS_A_BIN = 12, 60
_CHANCE_MISFIT = 3.0  # Chi-square for each bin. Chance alone gives about 1.
_SLIGHT_MISFIT = 0.02  # A mean gap in probability that is not worth correcting, however many rows prove it.
_TINY = 1e-12


class Sureness(NamedTuple):
    knots: Array
    """Log odds of the top class, rising."""
    shifts: Array
    """What is added to them there. It is interpolated between the knots, and constant beyond them."""

    @classmethod
    def fit(cls, stated: Array, right: Array, weights: Array) -> "Sureness | None":
        """The correction of these top probabilities, or None if they need none."""
        count = min(_MOST_BINS, len(stated) // _ROWS_A_BIN)
        if count < 2:
            return None
        ordered = np.sort(stated)
        edges = np.unique(ordered[np.arange(count) * len(stated) // count])
        bins = np.searchsorted(edges, stated, "right") - 1
        sizes, expected, found, variances = (
            np.bincount(bins, weights * own) for own in (1, stated, right, weights * stated * (1 - stated))
        )
        misfit = (np.square(found - expected) / (variances + 1)).sum() / len(edges)
        if misfit <= _CHANCE_MISFIT or np.abs(found - expected).sum() < _SLIGHT_MISFIT * sizes.sum():
            return None
        means = expected / sizes
        rates = (found + means) / (sizes + 1)
        rising = (np.maximum.accumulate(rates) + np.minimum.accumulate(rates[::-1])[::-1]) / 2
        return cls(_logit(means), _logit(rising + (means - rising) / misfit) - _logit(means))

    def corrected(self, probabilities: Array, classes: int) -> Array:
        """The probabilities, mixed with certainty of the top class or with an even spread. Both keep their order."""
        rows, places = np.arange(len(probabilities)), probabilities.argmax(axis=1)
        top = probabilities[rows, places]
        logits = _logit(top)
        gain = 1 / (1 + np.exp(-logits - np.interp(logits, self.knots, self.shifts))) - top
        certain = np.maximum(gain, 0) / np.maximum(1 - top, _TINY)
        even = np.clip(-gain / np.maximum(top - 1 / classes, _TINY), 0, 0.99)
        mixed = probabilities * (1 - certain - even)[:, None] + even[:, None] / classes
        mixed[rows, places] += certain
        return np.asarray(mixed)

    def save(self) -> Arrays:
        return {"knots": self.knots, "shifts": self.shifts}

    @classmethod
    def restore(cls, arrays: Arrays) -> "Sureness":
        knots = stored(arrays, "knots", np.float64, None)
        shifts = stored(arrays, "shifts", np.float64, len(knots))
        require(len(knots) > 0 and (np.abs(shifts) < 100).all(), "the correction of sureness is out of range")
        return cls(knots, shifts)


def _logit(chances: Array) -> Array:
    chances = np.clip(chances, _TINY, 1 - _TINY)
    return np.asarray(np.log(chances / (1 - chances)))
