"""What the solvers are given, and what they give back."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sortal.arrays import Array, Sparse
from sortal.solvers.linear.rows import Rows, add_column_squares, count_columns, square_row_lengths

_VISITING_ORDERS = 8
_MOST_COUNTS_KEPT = 16


class Design:
    """A matrix, with what every block of lanes shares."""

    def __init__(self, matrix: Sparse, fit_intercept: bool = True, seed: int = 0) -> None:
        self.rows = Rows.of(matrix, fit_intercept)
        self.square_lengths = np.empty(self.rows.height, np.float32)
        square_row_lengths(self.rows, self.square_lengths)
        # Every block visits the rows in the same orders, so a lane's result does not depend on its block.
        random = np.random.default_rng(seed)
        rows = np.arange(self.rows.height, dtype=np.uint32)
        self.orders = np.stack([random.permutation(rows) for _ in range(_VISITING_ORDERS)])
        self._counts: dict[bytes, Array] = {}

    @cached_property
    def column_squares(self) -> Array:
        """Σᵢ xᵢⱼ² for each column, the constant one last."""
        sums = np.zeros(self.rows.features + 1)
        add_column_squares(self.rows, sums)
        return sums

    def column_counts(self, used: Array) -> Array:
        """How many of the rows in a mask have each column, and last their total. Every label of a fold asks again."""
        key = np.packbits(used).tobytes()
        if (counts := self._counts.get(key)) is None:
            counts = np.zeros(self.rows.features + 1, np.float32)
            count_columns(self.rows, used, counts)
            if len(self._counts) < _MOST_COUNTS_KEPT:
                self._counts[key] = counts
        return counts


@dataclass
class Solution:
    """Every array has a lane as its last axis."""

    weights: Array
    """[features + 1, lanes], to be applied to the unscaled columns. The last row is the intercept."""
    scores: Array
    """[rows, lanes], for the held-out rows too."""
    objective: Array
    penalty: Array
    """The objective's second term."""
    optimality: Array
    """The duality gap over the objective, or what stands in for it: see `primal`."""
    iterations: Array
    converged: Array

    def take_lanes(self, other: "Solution", lanes: Array) -> "Solution":
        """This solution, with the lanes of a mask taken from another."""
        mixed = {name: np.where(lanes, getattr(other, name), ours) for name, ours in vars(self).items()}
        return Solution(**mixed)
