"""The matrix as the solvers read it, and its products with a block of lanes."""

from typing import NamedTuple

import numpy as np

from sortal.arrays import Array, Sparse
from sortal.compiling import helper, kernel
from sortal.solvers.linear.lanes import (
    Lanes,
    load,
    load_feature,
    multiply_add,
    prefetch_feature,
    spread,
    store,
    store_feature,
)


class Rows(NamedTuple):
    """Compressed sparse rows. Each holds `constant` in one more column, whose weight is the intercept."""

    starts: Array
    columns: Array
    values: Array
    features: int
    constant: float

    @classmethod
    def of(cls, matrix: Sparse, fit_intercept: bool = True) -> "Rows":
        """The rows of a matrix that holds no entry twice. Unsigned indices spare the kernels a test of sign."""
        return cls(
            np.require(matrix.indptr, np.int64, ("C", "W")).view(np.uint64),
            np.require(matrix.indices, np.int32, ("C", "W")).view(np.uint32),
            np.require(matrix.data, np.float32, ("C", "W")),
            int(matrix.shape[1]),
            float(fit_intercept),
        )

    @property
    def height(self) -> int:
        return len(self.starts) - 1


_ONE, _TWO, _THREE, _FOUR = (np.uint64(step) for step in (1, 2, 3, 4))
_AHEAD = np.uint64(32)  # With bigrams the lanes outgrow the processor's cache, so they are asked for this early.


@helper
def row_times(rows: Rows, row: int, weights: Array) -> Lanes:
    """One row's score in every lane. Four running sums keep the processor from waiting on one."""
    columns, values = rows.columns, rows.values
    entry, end = rows.starts[row], rows.starts[row + 1]
    first = load_feature(weights, rows.features) * rows.constant
    second = third = fourth = spread(0.0)
    while entry + _FOUR <= end:
        if entry + _AHEAD + _FOUR <= end:
            for step in range(4):
                prefetch_feature(weights, columns[entry + _AHEAD + np.uint64(step)])
        first = multiply_add(load_feature(weights, columns[entry]), values[entry], first)
        second = multiply_add(load_feature(weights, columns[entry + _ONE]), values[entry + _ONE], second)
        third = multiply_add(load_feature(weights, columns[entry + _TWO]), values[entry + _TWO], third)
        fourth = multiply_add(load_feature(weights, columns[entry + _THREE]), values[entry + _THREE], fourth)
        entry += _FOUR
    while entry < end:
        first = multiply_add(load_feature(weights, columns[entry]), values[entry], first)
        entry += _ONE
    return (first + second) + (third + fourth)


@helper
def add_row(rows: Rows, row: int, amount: Lanes, weights: Array) -> None:
    columns, values = rows.columns, rows.values
    for entry in range(rows.starts[row], rows.starts[row + 1]):
        column = columns[entry]
        store_feature(weights, column, multiply_add(amount, values[entry], load_feature(weights, column)))
    store_feature(weights, rows.features, multiply_add(amount, rows.constant, load_feature(weights, rows.features)))


@helper
def scaled_square_length(rows: Rows, row: int, square_scales: Array) -> Lanes:
    """Above 0, so that it can be told from one that is not yet worked out."""
    columns, values, last = rows.columns, rows.values, rows.starts[row + 1] - _ONE
    total, other = multiply_add(load_feature(square_scales, rows.features), rows.constant**2, 1e-30), spread(0.0)
    for entry in range(rows.starts[row], rows.starts[row + 1]):
        prefetch_feature(square_scales, columns[min(entry + _AHEAD, last)])
        total, other = (
            other,
            multiply_add(load_feature(square_scales, columns[entry]), values[entry] * values[entry], total),
        )
    return total + other


@helper
def add_scaled_row(rows: Rows, row: int, amount: Lanes, scales: Array, weights: Array) -> None:
    columns, values, last = rows.columns, rows.values, rows.starts[row + 1] - _ONE
    for entry in range(rows.starts[row], rows.starts[row + 1]):
        column = columns[entry]
        prefetch_feature(scales, columns[min(entry + _AHEAD, last)])
        scaled = load_feature(scales, column) * values[entry]
        store_feature(weights, column, multiply_add(amount, scaled, load_feature(weights, column)))
    store_feature(weights, rows.features, multiply_add(amount, rows.constant, load_feature(weights, rows.features)))


@kernel
def multiply(rows: Rows, weights: Array, scores: Array) -> None:
    """scores = X·weights."""
    for row in range(len(scores)):
        store(scores, row, row_times(rows, row, weights))


@kernel
def add_transposed(rows: Rows, amounts: Array, weights: Array) -> None:
    """weights += Xᵀ·amounts."""
    for row in range(len(amounts)):
        add_row(rows, row, load(amounts, row), weights)


@kernel
def square_row_lengths(rows: Rows, lengths: Array) -> None:
    for row in range(len(lengths)):
        total = rows.constant**2
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            total += rows.values[entry] * rows.values[entry]
        lengths[row] = total


@kernel
def add_column_squares(rows: Rows, sums: Array) -> None:
    for entry in range(rows.starts[-1]):
        sums[rows.columns[entry]] += rows.values[entry] * rows.values[entry]
    sums[rows.features] += rows.constant**2 * (len(rows.starts) - 1)


@kernel
def count_columns(rows: Rows, used: Array, counts: Array) -> None:
    total = np.uint64(0)
    for row in range(len(used)):
        if used[row]:
            total += rows.starts[row + 1] - rows.starts[row]
            for entry in range(rows.starts[row], rows.starts[row + 1]):
                counts[rows.columns[entry]] += np.float32(1)
    counts[rows.features] = total
