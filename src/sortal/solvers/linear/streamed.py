"""Dual coordinate descent on rows that come from disk, a shard at a time.

Problem: that of `dual`. Only the weights and one shard are in memory; each row's α waits in a file.
Stopping rule: the duality gap over every shard, at one set of weights, is at most `tol` times the objective.
Source: Yu, Hsieh, Chang and Lin (2010), Large linear classification when data cannot fit in memory.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from sortal.arrays import Array
from sortal.objective.losses import Loss
from sortal.runners.threads import checkpoint
from sortal.solvers.linear.dual import KINDS, State, measure_gaps, sweep_rows
from sortal.solvers.linear.lanes import WIDTH, lane_array
from sortal.solvers.linear.primal import Descent
from sortal.solvers.linear.rows import Rows, multiply


class StreamedDual:
    def __init__(
        self, shard: Callable[[int], tuple[Rows, Array]], loss: Loss, lam: Array, scales: Array, folder: Path, seed: int
    ) -> None:
        """`shard` gives the rows and targets of a number. `folder` is empty, and this solver's own."""
        self._shard, self._kind, self._lam, self._folder = shard, KINDS[loss], lam, folder
        self._weights, self._square_scales = lane_array(len(scales)), lane_array(len(scales))
        np.square(scales, out=self._square_scales)
        self._random = np.random.default_rng(seed)

    def solve(self, shards: int, tol: float, max_passes: int) -> Descent:
        """The minimum. The weights are for the unscaled columns."""
        passes = 0
        while True:
            objective, gap = np.sum([self._visit(number, True) for number in self._random.permutation(shards)], axis=0)
            passes += 1
            # The gap met on the way is a pass out of date, and only says when the true one is worth measuring.
            if (gap > 1.5 * tol * objective).any() and passes < max_passes:
                continue
            objective, gap = np.sum([self._visit(number, False) for number in range(shards)], axis=0)
            if not (gap > tol * objective).any() or passes >= max_passes:
                optimality = np.maximum(gap, 0) / np.where(objective > 0, objective, 1)
                return Descent(self._weights, 2 * self._lam * objective, optimality, np.full(WIDTH, passes))

    def _visit(self, number: int, sweep: bool) -> Array:
        """A shard's share of the objective and of the gap, as they were before any sweep."""
        checkpoint()
        rows, targets = self._shard(number)
        path, (alphas, square_lengths) = self._folder / str(number), (lane_array(rows.height), lane_array(rows.height))
        if path.exists():
            alphas[:], square_lengths[:] = np.fromfile(path, np.float32).reshape(2, -1, WIDTH)
        wanted, scores, totals = np.zeros(rows.height, np.uint8), lane_array(rows.height), np.zeros((3, WIDTH))
        costs, safe = lane_array(rows.height), np.ones(WIDTH, np.float32)
        state = State(alphas, self._weights, costs, wanted, safe, lane_array(2), self._square_scales, square_lengths)
        multiply(rows, self._weights, scores)
        measure_gaps(self._kind, targets, np.full(WIDTH, 0.5 / self._lam, np.float32), scores, state, totals)
        if sweep:
            order = self._random.permutation(rows.height).astype(np.uint32)[None]
            goal, done, cap = (np.full(WIDTH, value, np.float32) for value in (0, 0, 1))
            sweep_rows(self._kind, rows, state, order, 0, 1, goal, done, cap, np.empty(rows.height + 4, np.uint32))
            with path.open("wb") as file:
                file.writelines((alphas.data, square_lengths.data))
        return totals[:2]
