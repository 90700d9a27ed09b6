"""Covariances within classes: estimated, shrunk, and turned into the map that whitens them."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from sortal.arrays import Array
from sortal.methods.common.reduced import Sample
from sortal.methods.settings import Setting, or_word
from sortal.option_table import between

_SINGULAR = 1e-12  # The smallest eigenvalue of a standardised covariance, over the largest.
_LEAST_SHRINKAGE = 1e-4
_ROUNDING = 1e-20  # A variance this far below the column's own is only rounding.


SHRINKAGE = Setting("shrinkage", or_word(between(0, 1), auto="auto"))


class Whitening(NamedTuple):
    matrix: Array
    """Centred rows times this have the identity as their covariance. Constant columns are left out."""
    log_determinant: float
    """Of the covariance."""
    shrinkage: float


class Spread:
    """The covariance of weighted residuals, held in `units` so that no column's scale drowns another's digits."""

    def __init__(self, residuals: Array, weights: Array, units: Array) -> None:
        self._width, self._used = len(units), np.flatnonzero(units)
        self._units, self._total = units[self._used], float(weights.sum())
        standard = residuals[:, self._used] / self._units
        weighted = standard * np.sqrt(weights / self._total)[:, None]
        self._covariance = weighted.T @ weighted
        variances = np.diag(self._covariance)
        self._variances = np.where(variances > _ROUNDING, variances, 1.0)
        lengths = np.square(standard, out=standard) @ (1 / self._variances)
        self._fourth_moment = float(weights @ np.square(lengths)) / self._total

    def whitening(self, shrinkage: float | str) -> Whitening:
        """A number shrinks towards the mean variance, and "auto" towards the diagonal, as in scikit-learn.

        A covariance that is still singular is shrunk a little more, towards the pooled diagonal.
        """
        if isinstance(shrinkage, str):
            share, target, least = self._ledoit_wolf(), self._variances, min(1.0, 1 / self._total)
        else:
            squares = np.square(self._units)
            share, target = shrinkage, np.diag(self._covariance) @ squares / self._width / squares
            least = _LEAST_SHRINKAGE
        shrunk = (1 - share) * self._covariance + np.diag(share * target)
        sizes = np.sqrt(np.maximum(np.diag(shrunk), 1))
        values, vectors = np.linalg.eigh(shrunk / sizes / sizes[:, None])
        if values.min(initial=1) < _SINGULAR * values.max(initial=1):
            values, share = (1 - least) * np.maximum(values, 0) + least, share + least * (1 - share)
        matrix, scales = np.zeros((self._width, self._width)), self._units * sizes
        matrix[self._used, : len(values)] = vectors / np.sqrt(values) / scales[:, None]
        return Whitening(matrix, float(np.log(values).sum() + 2 * np.log(scales).sum()), float(share))

    def _ledoit_wolf(self) -> float:
        """The correlations' sampling error over their distance from the identity (Ledoit and Wolf 2004)."""
        deviations = np.sqrt(self._variances)
        correlations = self._covariance / deviations / deviations[:, None]
        distance = float(np.square(correlations - np.eye(len(deviations))).sum())
        error = (self._fourth_moment - float(np.square(correlations).sum())) / self._total
        return float(np.clip(error / distance, 0, 1)) if distance > _ROUNDING else 0.0


class Scatter:
    """The classes' means, and how the rows lie around them. Covariances are maximum-likelihood ones."""

    def __init__(self, sample: Sample) -> None:
        rows, self._weights, self._members = sample.rows, sample.weights, sample.members
        self.centre = np.average(rows, axis=0, weights=self._weights)
        self.means = np.tile(self.centre, (sample.count, 1))
        for label, members in enumerate(self._members):
            if len(members):
                self.means[label] = np.average(rows[members], axis=0, weights=self._weights[members])
        self._residuals = rows - self.means[sample.classes]
        shares = self._weights / self._weights.sum()
        within = shares @ np.square(self._residuals)
        between = np.bincount(sample.classes, shares, sample.count) @ np.square(self.means - self.centre)
        self._units = np.sqrt(np.where(within > _ROUNDING * between, within, between)) * (np.ptp(rows, axis=0) > 0)

    @cached_property
    def pooled(self) -> Spread:
        return Spread(self._residuals, self._weights, self._units)

    @cached_property
    def by_class(self) -> dict[int, Spread]:
        """Each class's spread, for the classes that have rows."""
        present = ((label, rows) for label, rows in enumerate(self._members) if len(rows))
        return {label: Spread(self._residuals[rows], self._weights[rows], self._units) for label, rows in present}
