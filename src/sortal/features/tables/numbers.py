"""Numbers, brought to the sizes that the default grids suit."""

from dataclasses import dataclass

import numpy as np

from sortal.arrays import Array, Arrays, Matrix, require, rounded_outward, stored

LARGEST = 1e100  # Sums of squares stay finite.
_SPANS_TO_A_FENCE = 3
_CELLS_A_BLOCK = 1 << 18


def mostly_full(matrix: Matrix) -> bool:
    rows, width = matrix.shape
    return bool(2 * np.count_nonzero(matrix if isinstance(matrix, np.ndarray) else matrix.data) >= rows * width)


@dataclass(frozen=True)
class Scaling:
    """For each column: hold its values between two fences, take off its centre, and scale what is left."""

    lows: Array
    highs: Array
    centres: Array
    scales: Array

    @classmethod
    def fit(cls, columns: Array, as_counts: bool) -> "Scaling":
        """To mean 0 and variance 1, or `as_counts` to between 0 and 1. NaN is missing."""
        parts = np.zeros((4, columns.shape[1]))
        counts, step = len(columns) - np.isnan(columns).sum(axis=0), _CELLS_A_BLOCK // max(len(columns), 1) + 1
        for count in np.unique(counts[counts > 0]).tolist():  # Columns with as many values are fitted together.
            alike = np.flatnonzero(counts == count)
            for some in np.split(alike, range(step, len(alike), step)):
                ordered = np.sort(np.ascontiguousarray(columns[:, some].T))[:, :count]
                parts[:, some] = np.where(ordered[:, 0] == ordered[:, -1], 0, _parts(ordered, as_counts))
        return cls(*parts)

    def transform(self, columns: Array) -> Array:
        """The scaled columns. A missing cell takes its column's centre."""
        scaled = np.clip(columns, self.lows, self.highs)
        scaled -= self.centres
        scaled *= self.scales
        return np.asarray(np.nan_to_num(scaled, copy=False))

    @classmethod
    def restore(cls, arrays: Arrays, width: int) -> "Scaling":
        scaling = cls(*(stored(arrays, name, np.float64, width) for name in ("lows", "highs", "centres", "scales")))
        require((scaling.lows <= scaling.highs).all(), "a column's bounds are out of order")
        return scaling


def _parts(ordered: Array, as_counts: bool) -> Array:
    """[4, columns]: the fields of a `Scaling`, from [columns, values] in order."""
    low, high = _fences(ordered)
    values = np.clip(ordered, low[:, None], high[:, None])
    centre, spread = values.mean(axis=1), values.std(axis=1)
    if as_counts:
        low, high, centre, spread = values[:, 0], values[:, -1], values[:, 0], np.ptp(values, axis=1)
    return np.array([low, high, centre, 1 / np.where(spread > 1 / LARGEST, spread, np.inf)])


def _fences(ordered: Array) -> tuple[Array, Array]:
    """Well beyond the middle 98% of the values, so that one slip of the keyboard cannot flatten all the others."""
    trimmed = -(-ordered.shape[1] // 100) if ordered.shape[1] >= 10 else 0
    middle = ordered[:, [trimmed, -1 - trimmed]].T
    low, high = np.where(middle[0] == middle[1], ordered[:, [0, -1]].T, middle)
    return rounded_outward(low - _SPANS_TO_A_FENCE * (high - low), high + _SPANS_TO_A_FENCE * (high - low))
