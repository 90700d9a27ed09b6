"""Solve a block of lanes with whichever solver suits each lane."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from sortal.arrays import Array
from sortal.objective.losses import Loss
from sortal.solvers.linear.dual import MARGIN_ROUNDING, DualSolver
from sortal.solvers.linear.lanes import WIDTH, lane_array
from sortal.solvers.linear.primal import HISTORY, minimise_scaled, value_and_gradient
from sortal.solvers.linear.problem import Design, Solution
from sortal.solvers.linear.rows import multiply

SMALLEST_DUAL_LAM = 1e-9  # Below this, float32 cannot tell the dual's costs from infinite ones.
_DUAL_SHARE_WHEN_SMOOTH = 0.3
_GAP_ROUNDING = 1e-5  # Far from the minimum, the objective less the gap is little but rounding error.


@dataclass(frozen=True)
class Stopping:
    tol: float = 1e-3
    max_iterations: int = 1000
    """The cap on each solver's passes over the rows."""


def _as_lanes(name: str, array: Array, rows: int) -> Array:
    """Kernels check no bounds, so a wrong shape would overwrite other memory."""
    if array.shape != (rows, WIDTH):
        raise ValueError(f"{name} must have shape {(rows, WIDTH)}, not {array.shape}.")
    return np.require(array, np.float32, ("C", "W"))


class BlockSolver:
    """Up to `WIDTH` problems over one matrix.

    `targets[row, lane]` is the row's class (−1 or +1) times its weight, so 0 holds the row out of that lane.
    `scales[feature, lane]`, if given, multiplies a column in one lane; its last row must be 1.

    The dual solver goes first where there is a dual. Lanes on which it crawls (a small `lam`, dense or badly
    scaled columns) are finished by the primal one.
    """

    def __init__(self, design: Design, loss: Loss, targets: Array, scales: Array | None = None) -> None:
        targets = _as_lanes("targets", targets, design.rows.height)
        scales = None if scales is None else _as_lanes("scales", scales, design.rows.features + 1)
        self._design, self._loss, self._targets, self._scales = design, loss, targets, scales
        self._dual = DualSolver(design, loss, targets, scales) if loss.convex else None

    @staticmethod
    def bytes_needed(rows: int, features: int) -> int:
        """The most that one block holds, which is when both solvers run."""
        return 4 * WIDTH * (12 * rows + (2 * HISTORY + 9) * features)

    def solve(self, lam: Array | float, stopping: Stopping) -> Solution:
        """The solution.

        Call again with a smaller `lam` to start warm; that overwrites the earlier solution's arrays.
        """
        lams = np.full(WIDTH, lam, np.float64)
        has_dual = lams >= SMALLEST_DUAL_LAM
        if self._dual is None or not has_dual.any():
            return self._solve_primal(lams, stopping, np.full(WIDTH, True), None)
        sweeps = stopping.max_iterations * (_DUAL_SHARE_WHEN_SMOOTH if self._loss.smooth else 1)
        dual = self._dual.solve(np.maximum(lams, SMALLEST_DUAL_LAM), stopping.tol, sweeps * has_dual)
        unfinished = ~(dual.converged & has_dual)
        if not unfinished.any():
            return dual
        primal = self._solve_primal(lams, stopping, unfinished, np.where(has_dual, dual.weights, 0))
        # The dual's value still bounds the minimum from below, which is all that certifies a hinge loss.
        bound = np.where(has_dual, dual.objective * (1 - dual.optimality * (1 + _GAP_ROUNDING)), np.nan)
        gap = np.maximum(1 - bound / np.maximum(primal.objective + self._rounding(primal.scores), 1e-200), 0)
        primal.optimality = np.fmin(primal.optimality, gap)
        primal.converged = primal.optimality <= stopping.tol
        primal.iterations += dual.iterations
        return dual.take_lanes(primal, unfinished)

    def _rounding(self, scores: Array) -> Array:
        """How much training loss the rounding of these scores may hide."""
        slopes = self._loss.value_and_slope(scores * np.sign(self._targets) - MARGIN_ROUNDING)[1]
        return np.asarray(MARGIN_ROUNDING * np.abs(slopes * self._targets).sum(axis=0, dtype=np.float64))

    def _solve_primal(self, lam: Array, stopping: Stopping, lanes: Array, start: Array | None) -> Solution:
        rows, caps = self._design.rows, stopping.max_iterations * lanes
        evaluate, squares = partial(value_and_gradient, rows, self._loss, self._targets), self._design.column_squares
        descent, penalties = minimise_scaled(
            evaluate, self._loss, lam, squares, self._scales, start, stopping.tol, caps
        )
        scores = lane_array(rows.height)
        multiply(rows, descent.weights, scores)
        converged = descent.optimality <= stopping.tol
        return Solution(
            descent.weights, scores, descent.objective, penalties, descent.optimality, descent.iterations, converged
        )
