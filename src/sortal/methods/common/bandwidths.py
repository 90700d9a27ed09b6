"""A bandwidth for each class and numeric column."""

from functools import cached_property

import numpy as np

from sortal.arrays import Array
from sortal.runners.threads import checkpoint
from sortal.scorers.density import FLOOR
from sortal.scorers.density_bins import Bins, Shape

RULES = ("silverman", "scott", "cv")

_QUARTILES_APART = 1.349  # In a normal's standard deviations.
_NARROWEST = 1e-6  # A class whose spread is less than this share of its column's is taken as tied.
_FEWEST_TO_SHOW_TIES = 4
_CV_FACTORS = 2.0 ** np.array([0, 0.5, -0.5, 1, -1, 1.5, -1.5, 2, -2, -2.5, -3])


class Values:
    """Each class's known values in each column, sorted and laid end to end. Tables are [classes, columns]."""

    def __init__(self, rows: Array, members: list[Array]) -> None:
        blocks = [np.sort(rows[own].T, axis=1) for own in members]
        self.sizes, self._deviations, self._ranges = np.stack([_summary(block) for block in blocks], axis=1)
        self.sorted = np.concatenate([block[~np.isnan(block)] for block in blocks])
        self.starts = np.concatenate([[0], np.cumsum(self.sizes)]).astype(np.int64)
        self._whole = _summary(np.sort(rows.T, axis=1))
        self.varies = self._whole[1] > 1e-100
        self.spreads = np.where(self.varies, _robust(*self._whole[1:]), 1.0)

    def bandwidths(self, rule: str, shape: Shape) -> Array:
        if rule == "scott":
            spreads, factor = np.where(self._borrows, np.where(self.varies, self._whole[1], 1), self._deviations), 1.06
        else:
            spreads, factor = np.where(self._borrows, self.spreads, _robust(self._deviations, self._ranges)), 0.9
        sizes = np.where(self._tied, self.sizes.mean(axis=0), self.sizes)
        widths: Array = shape.stretch * factor * spreads * np.maximum(sizes, 1) ** -0.2
        return self._cross_validated(widths, shape) if rule == "cv" else widths

    def binned(self, bandwidths: Array, shape: Shape) -> Bins:
        return Bins.of(self.sorted, self.starts, (bandwidths / shape.steps).ravel())

    @cached_property
    def _tied(self) -> Array:
        """Columns in which the middle half of some class is one value.

        Their classes share a bandwidth. Otherwise the height at that value would tell of the widths, not the shares.
        """
        return np.asarray(((self._ranges <= _NARROWEST * self.spreads) & (self.sizes >= _FEWEST_TO_SHOW_TIES)).any(0))

    @cached_property
    def mostly_repeats(self) -> Array:
        """Columns in which most values of some class have a twin. The narrowest width predicts those best."""
        has_twin = np.zeros(len(self.sorted) + 1, bool)
        has_twin[1:-1] = self.sorted[1:] == self.sorted[:-1]
        has_twin[self.starts] = False
        twins = np.diff(np.append(0, np.cumsum(has_twin[1:] | has_twin[:-1]))[self.starts]).reshape(self.sizes.shape)
        return np.asarray((2 * twins > self.sizes).any(axis=0))

    @cached_property
    def _borrows(self) -> Array:
        return np.asarray(self._tied | (self._ranges <= _NARROWEST * self.spreads))

    def _cross_validated(self, widths: Array, shape: Shape) -> Array:
        """The multiple of each width under which its values, each left out in turn, are likeliest."""
        likelihoods = np.zeros((len(_CV_FACTORS), widths.size))
        floors, (own, next_door) = np.tile(FLOOR / self.spreads, len(widths)), shape.taps[:2]
        for factor, found in zip(_CV_FACTORS, likelihoods, strict=True):
            bins = self.binned(factor * widths, shape)
            for density in np.flatnonzero(~self._borrows):
                checkpoint()
                values, step = self.sorted[self.starts[density] : self.starts[density + 1]], bins.steps[density]
                part = (values - bins.origins[density]) / step % 1
                itself = (own - 2 * part * (1 - part) * (own - next_door)) / step
                others = (len(values) * bins.evaluate(int(density), shape, values) - itself) / (len(values) - 1)
                found[density] = np.log(np.maximum(others, 0) + floors[density]).sum()
        factors = _CV_FACTORS[likelihoods.argmax(axis=0)].reshape(widths.shape)
        return np.asarray(widths * np.where(self.mostly_repeats, 1, factors))


def _summary(ordered: Array) -> Array:
    """The count, standard deviation and interquartile range of each row, which is sorted with NaN last."""
    if not ordered.size:
        return np.zeros((3, len(ordered)))
    sizes = (~np.isnan(ordered)).sum(axis=1)
    last, rows = np.maximum(sizes - 1, 0), np.arange(len(ordered))
    shifted = ordered - ordered[rows, last // 2, None]  # So that equal values have a deviation of exactly 0.
    means = np.nansum(shifted, axis=1) / np.maximum(sizes, 1)
    deviations = np.sqrt(np.nansum(np.square(shifted - means[:, None]), axis=1) / np.maximum(last, 1))
    quartiles = []
    for position in (0.25 * last, 0.75 * last):
        below, above = shifted[rows, np.floor(position).astype(int)], shifted[rows, np.ceil(position).astype(int)]
        quartiles.append(below + position % 1 * (above - below))
    return np.stack([sizes, deviations, np.nan_to_num(quartiles[1] - quartiles[0])])


def _robust(deviations: Array, ranges: Array) -> Array:
    """Silverman's measure of spread, or the deviation where the quartiles meet."""
    return np.where(ranges > 1e-100, np.minimum(deviations, ranges / _QUARTILES_APART), deviations)
