"""The linear, polynomial and radial kernels, computed a tile at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.sparse import issparse

from sortal.arrays import Array, Matrix, Sparse, dense, sparse
from sortal.compiling import kernel as compiled
from sortal.errors import InputError
from sortal.runners.threads import Runner, checkpoint

KERNELS = ("linear", "poly", "rbf")
TILE_HEIGHT, TILE_WIDTH = 256, 1024
"""A tile stays in the processor's cache between BLAS and exp. Its shape never depends on the threads."""
CELLS_FOR_AN_ENTRY = 10
"""BLAS multiplies about this many cells in the time of one sparse entry."""

_ALWAYS_DENSE = 128
_SPARSE_ROWS_AT_ONCE = 64
_LOWEST_EXPONENT = -60.0  # Denormal numbers are slow.
_LARGEST_VALUE = 1e100


def is_faster_dense(matrix: Matrix) -> bool:
    """Whether it is dense, or multiplies faster if made so."""
    rows, width = matrix.shape
    return bool(not issparse(matrix) or width <= _ALWAYS_DENSE or rows * width <= CELLS_FOR_AN_ENTRY * matrix.size)


def dense_if_faster(matrix: Matrix) -> Matrix:
    return dense(matrix) if is_faster_dense(matrix) else sparse(matrix)


def stored_cells(matrix: Matrix) -> int:
    """How many values `dense_if_faster` keeps."""
    return int(matrix.shape[0] * matrix.shape[1] if is_faster_dense(matrix) else matrix.size)


@dataclass(frozen=True)
class Points:
    """Rows, dense or compressed, with their squared lengths."""

    rows: Matrix
    squares: Array

    @classmethod
    def of(cls, matrix: Matrix, centre: Array | None = None) -> "Points":
        """The points in float64, measured from `centre`."""
        if issparse(matrix):
            compressed = sparse(matrix, np.float64)
            return cls(compressed, compressed.multiply(compressed).sum(axis=1))
        rows = np.subtract(matrix, 0.0 if centre is None else centre, dtype=np.float64, order="C")
        return cls(rows, np.einsum("ij,ij->i", rows, rows))

    def __len__(self) -> int:
        return len(self.squares)

    def __getitem__(self, chosen: Array | slice) -> "Points":
        return Points(self.rows[chosen], self.squares[chosen])

    def rounded(self, dtype: type) -> "Points":
        return Points(self.rows.astype(dtype, copy=False), self.squares.astype(dtype, copy=False))


@dataclass(frozen=True)
class Kernel:
    """x·z, (gamma·x·z + coef0)^degree or exp(−gamma·‖x − z‖²)."""

    name: str
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 1.0

    def centre(self, matrix: Matrix) -> Array | None:
        """The origin to measure from, if any.

        With a free intercept only the polynomial cares where the origin is, and the mean loses the fewest digits.
        """
        if self.name == "poly" or issparse(matrix) or not len(matrix):
            return None
        return np.asarray(matrix.mean(axis=0, dtype=np.float64))

    def diagonal(self, points: Points) -> Array:
        """Each row's kernel with itself, which bounds the other values. Refuses rows that would overflow."""
        with np.errstate(over="ignore"):
            values = (
                (self.gamma * points.squares + self.coef0) ** self.degree if self.name == "poly" else points.squares
            )
        if not values.max(initial=0) < _LARGEST_VALUE:
            raise InputError("The kernel's values are too large. Scale the columns, or lower gamma or degree.")
        return np.ones(len(points)) if self.name == "rbf" else values

    def float32_error(self, points: Points) -> float:
        """About the most by which a value computed in float32 is wrong."""
        peak, longest = float(self.diagonal(points).max(initial=0)), float(points.squares.max(initial=0))
        if not 1e-20 < longest < 1e20 or peak > 1e20:
            return np.inf
        return 2.0**-24 * peak * (1 + self.gamma * longest if self.name == "rbf" else self.degree)

    def block(self, left: Points, right: Points) -> Array:
        """[left, right], in the points' own precision."""
        if issparse(left.rows):
            values = np.empty((len(left), len(right)), left.squares.dtype)
            _sparse_products(*_parts(sparse(left.rows)), *_parts(sparse(right.rows)), left.rows.shape[1], values)
        else:
            values = left.rows @ right.rows.T
        number = values.dtype.type
        if self.name == "rbf":
            _to_exponents(values, left.squares, right.squares, number(self.gamma), number(_LOWEST_EXPONENT))
            np.exp(values, out=values)
        elif self.name == "poly":
            _to_powers(values, number(self.gamma), number(self.coef0), self.degree)
        return values

    def sums(self, vectors: Points, coefficients: Sparse, points: Points, runner: Runner) -> Array:
        """[points, sums]: Σᵥ coefficients[v, sum]·K(v, point). Each kernel value serves all the sums."""
        totals = np.zeros((len(points), coefficients.shape[1]))
        starts, owners, factors = _parts(coefficients)
        tiles = [(top, vectors[top : top + TILE_HEIGHT]) for top in range(0, len(vectors), TILE_HEIGHT)]

        def add_up(columns: slice) -> None:
            right = points[columns]
            part = np.zeros((totals.shape[1], len(right)))
            for top, left in tiles:
                checkpoint()
                _add_rows(self.block(left, right), starts[top:], owners, factors, part)
            totals[columns] = part.T

        by_columns(add_up, len(points), runner)
        return totals


def by_columns(work: Callable[[slice], None], width: int, runner: Runner) -> None:
    """Share out the columns of tiles among the threads."""
    list(runner.run([partial(work, slice(first, first + TILE_WIDTH)) for first in range(0, width, TILE_WIDTH)]))


def _parts(rows: Sparse) -> tuple[Array, Array, Array]:
    """The offsets, columns and values, with the same index types always, so that a loop is compiled once."""
    return rows.indptr.astype(np.int64), rows.indices.astype(np.int32, copy=False), rows.data


@compiled
def _to_exponents(products: Array, left_squares: Array, right_squares: Array, gamma: float, lowest: float) -> None:
    zero = lowest - lowest
    for i in range(len(products)):
        row, square = products[i], left_squares[i]
        for j in range(len(row)):
            exponent = gamma * ((row[j] + row[j]) - (square + right_squares[j]))
            exponent = exponent if exponent > lowest else lowest
            row[j] = exponent if exponent < zero else zero


@compiled
def _to_powers(products: Array, gamma: float, coef0: float, degree: int) -> None:
    bases = np.empty(products.shape[1], products.dtype)
    for i in range(len(products)):
        row = products[i]
        for j in range(len(row)):
            row[j] = bases[j] = gamma * row[j] + coef0
        for _ in range(degree - 1):
            for j in range(len(row)):
                row[j] *= bases[j]


@compiled
def _add_rows(values: Array, starts: Array, owners: Array, factors: Array, totals: Array) -> None:
    for i in range(len(values)):
        row = values[i]
        for entry in range(starts[i], starts[i + 1]):
            total, factor = totals[owners[entry]], factors[entry]
            for j in range(len(row)):
                total[j] += factor * row[j]


@compiled
def _sparse_products(
    starts: Array,
    columns: Array,
    values: Array,
    right_starts: Array,
    right_columns: Array,
    right_values: Array,
    width: int,
    out: Array,
) -> None:
    """A few left rows are laid out densely over the columns that they use, so a right entry meets them all at once."""
    places = np.full(width, -1, np.int32)
    for first in range(0, len(out), _SPARSE_ROWS_AT_ONCE):
        count, used = min(_SPARSE_ROWS_AT_ONCE, len(out) - first), 0
        for entry in range(starts[first], starts[first + count]):
            if places[columns[entry]] < 0:
                places[columns[entry]] = used
                used += 1
        laid, total = np.zeros((used, count), out.dtype), np.zeros(count, out.dtype)
        for i in range(count):
            for entry in range(starts[first + i], starts[first + i + 1]):
                laid[places[columns[entry]], i] += values[entry]
        for j in range(out.shape[1]):
            for entry in range(right_starts[j], right_starts[j + 1]):
                place, value = places[right_columns[entry]], right_values[entry]
                if place >= 0:
                    for i in range(count):
                        total[i] += value * laid[place, i]
            for i in range(count):
                out[first + i, j], total[i] = total[i], 0
        for entry in range(starts[first], starts[first + count]):
            places[columns[entry]] = -1
