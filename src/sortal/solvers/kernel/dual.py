"""The dual of an SVM with a kernel and a free intercept.

    maximise Σαᵢ − ½·Σᵢⱼ αᵢαⱼyᵢyⱼK(xᵢ, xⱼ), with Σyᵢαᵢ = 0 and 0 ≤ αᵢ ≤ Cᵢ

In terms of β = yα and the residuals r = y − Kβ, it stops by LIBSVM's rule: when the largest r whose β can rise is at
most `tol` above the smallest r whose β can fall.

Each round solves a large working set on its own kernel block, and then updates every residual from the kernel rows
of the β that moved, which BLAS computes together (as in ThunderSVM: Wen, Shi, Li, He and Chen 2018). Rows that rest
on a bound are set aside, and checked at the end (Joachims 1999).

With infinite C, any α picks a point in each class's convex hull, and they lie 2‖w‖/Σα apart. No margin is wider than
that, so α that brings them together proves that the classes cannot be separated.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, issparse

from sortal.arrays import Array, Matrix, Sparse
from sortal.errors import InputError
from sortal.objective.kernels import Kernel, Points, dense_if_faster, stored_cells
from sortal.runners.blas_threads import one_blas_thread
from sortal.runners.threads import Runner, checkpoint
from sortal.solvers.kernel.cache import FEWEST_ROWS, GramCache
from sortal.solvers.kernel.smo import LARGEST_SET, Box, improve

TOL = 1e-3
CACHE_BYTES = 1_500_000_000
WORKING_SET = 512
WHOLE = 1024
"""A problem of up to this many rows is one working set, in float64."""

_MOST_ROUNDS = 20_000
_INNER_SHARE = 0.1  # A working set is solved until this share of its violation is left.
_WORTH_SHRINKING = 0.75
_NARROWEST_MARGIN = 2e-7  # Of the longest row. The kernel holds its square, which float64 barely resolves.
_ROUNDING = 2.0**-52


class InseparableError(InputError):
    """There is no hard margin."""

    def __init__(self, reason: str, classes: str = "the classes") -> None:
        super().__init__(f"A hard margin cannot separate {classes}: {reason}. Give C a finite value, such as 1.")
        self.reason = reason


@dataclass(frozen=True)
class DualSolution:
    """The score of x is Σ coefficientᵢ·K(xᵢ, x) + intercept."""

    coefficients: Array
    """yᵢαᵢ for every row."""
    intercept: float
    weights: Array | None
    """Σ yᵢαᵢxᵢ, if the kernel is linear."""
    margin: float
    """2/‖w‖."""
    objective: float
    violation: float
    """What `tol` was compared with."""
    rounds: int
    converged: bool


class KernelDual:
    """One two-class problem. `matrix` is dense or sparse, and `signs` holds −1 or +1 for each of its rows."""

    def __init__(
        self,
        matrix: Matrix,
        signs: Array,
        kernel: Kernel,
        cache_bytes: int = CACHE_BYTES,
        runner: Runner | None = None,
    ) -> None:
        matrix = dense_if_faster(matrix)
        if np.shape(signs) != matrix.shape[:1] or not (np.abs(signs) == 1).all():
            raise ValueError("signs must hold −1 or +1 for each row.")
        self._kernel, self._cache_bytes, self._runner = kernel, cache_bytes, runner or Runner(1)
        self._centre = kernel.centre(matrix)
        self._points, self._signs = Points.of(matrix, self._centre), np.asarray(signs, np.float64)
        self._lengths = np.sqrt(kernel.diagonal(self._points))
        self._values, self._residuals = np.zeros(len(signs)), self._signs.copy()
        self._dtype: type = np.float64

    @staticmethod
    def bytes_needed(matrix: Sparse) -> int:
        """The most that it holds beside its cache: copies of the rows, and a block with its factor."""
        rows = matrix.shape[0]
        return int(48 * stored_cells(matrix) + (300 + 8 * FEWEST_ROWS) * rows + 40 * min(rows, LARGEST_SET) ** 2)

    def solve(self, costs: Array | float, tol: float = TOL) -> DualSolution:
        """The solution at each row's C, from 0 to infinity. Call again with other costs to start warm."""
        costs = np.broadcast_to(np.asarray(costs, np.float64), self._signs.shape)
        hard = bool(np.isinf(costs).any()) and not (np.isfinite(costs) & (costs > 0)).any()
        if hard:
            self._refuse_twins(costs > 0)
        with one_blas_thread():
            self._start(costs, tol)
            bounds = self._signs * costs
            box = Box(self._values, np.minimum(bounds, 0), np.maximum(bounds, 0), self._residuals)
            rounds, active = 0, np.arange(len(costs))
            while rounds < _MOST_ROUNDS and _violation(box) > self._reachable(tol):
                rounds += self._descend(box, active, tol, hard, _MOST_ROUNDS - rounds)
                active = np.flatnonzero(_unsettled(box))
            return self._solution(box, rounds, tol)

    def _start(self, costs: Array, tol: float) -> None:
        """Choose the precision, and scale the last solution to the best multiple that the new costs allow."""
        noise = self._kernel.float32_error(self._points) * max(float(np.linalg.norm(costs)), 1.0)
        rough = len(costs) > WHOLE and self._kernel.name != "linear" and noise <= 2 * tol
        was, self._dtype = self._dtype, np.float32 if rough else np.float64
        support = np.flatnonzero(self._values)
        if not len(support):
            return
        if was is np.float32 and not rough:
            self._residuals = self._signs - self._effect(self._values, np.arange(len(costs)))
        alphas = np.abs(self._values[support])
        scale = min((costs[support] / alphas).min(), alphas.sum() / max(self._square_norm(), 1e-100))
        values = np.abs(self._values) * scale
        self._values = self._signs * np.where(values > costs * (1 - 1e-14), costs, values)
        self._residuals = self._signs - scale * (self._signs - self._residuals)

    def _descend(self, whole: Box, active: Array, tol: float, hard: bool, most: int) -> int:
        """Solve for the active rows, fewer and fewer of them, and then bring the others' residuals up to date."""
        resting = [(np.setdiff1d(np.arange(len(whole.values)), active), whole.values.copy())]
        box, points = whole.take(active), self._points[active].rounded(self._dtype)
        small, linear = len(active) <= WHOLE, self._kernel.name == "linear"
        cache = None if small or linear else GramCache(self._kernel, points, self._cache_bytes, self._runner)
        chosen, block, rounds = np.arange(len(active) if small else 0), None, 0
        crawling = False
        while rounds < most and (violation := _violation(box)) > (reachable := self._reachable(tol)):
            checkpoint()
            rounds += 1
            if cache is not None and len(kept := np.flatnonzero(_unsettled(box))) < _WORTH_SHRINKING * len(active):
                cache.keep(kept)
                resting.append((np.delete(active, kept), whole.values.copy()))
                chosen = np.searchsorted(kept, chosen[np.isin(chosen, kept)])
                active, box, points = active[kept], box.take(kept), cache.points
            if block is None or not small:
                chosen = chosen if small else _working_set(box, chosen, crawling)
                block = self._kernel.block(points[chosen], points[chosen])
            part = box.take(chosen)
            crawling |= not improve(block, part, max(0.5 * reachable, 0.0 if small else _INNER_SHARE * violation))
            changes = part.values - box.values[chosen]
            box.values[chosen] = part.values
            if cache is not None:
                cache.subtract(chosen[changes != 0], changes[changes != 0], box.residuals)
            else:
                box.residuals[:] -= points.rows @ (changes @ points.rows[chosen]) if linear else changes @ block
            whole.values[active], whole.residuals[active] = box.values, box.residuals
            if hard:
                self._refuse_overlap()
        for rows, then in resting:
            whole.residuals[rows] -= self._effect(whole.values - then, rows)
        return rounds

    def _effect(self, changes: Array, rows: Array) -> Array:
        """K·changes at these rows."""
        moved = np.flatnonzero(changes)
        if not len(moved) or not len(rows):
            return np.zeros(len(rows))
        if self._kernel.name == "linear":
            return np.asarray(self._points.rows[rows] @ (changes @ self._points.rows))
        vectors, points = self._points[moved].rounded(self._dtype), self._points[rows].rounded(self._dtype)
        return self._kernel.sums(vectors, csr_array(changes[moved, None]), points, self._runner)[:, 0]

    def _square_norm(self) -> float:
        """‖w‖²."""
        if self._kernel.name == "linear":
            return float(np.square(self._values @ self._points.rows).sum())
        return max(float(self._values @ (self._signs - self._residuals)), 0.0)

    def _reachable(self, tol: float) -> float:
        """`tol`, or the residuals' rounding error if that is more."""
        return max(tol, 1e-11, _ROUNDING * float(np.abs(self._values) @ self._lengths * self._lengths.max()))

    def _refuse_twins(self, used: Array) -> None:
        """Identical rows in both classes: the commonest obstacle, and the radial kernel's only one."""
        rows = self._points.rows
        direction = np.random.default_rng(0).random(rows.shape[1])
        # Not by BLAS, whose rounding depends on a row's place.
        marks = rows @ np.asarray(direction) if issparse(rows) else (rows * direction).sum(axis=1)
        positives, negatives = (np.flatnonzero(used & (self._signs == sign)) for sign in (1, -1))
        _, left, right = np.intersect1d(marks[positives], marks[negatives], return_indices=True)
        if len(left) and (abs(rows[positives[left]] - rows[negatives[right]]).sum(axis=1) == 0).any():
            raise InseparableError("some rows are identical but for their class")

    def _refuse_overlap(self) -> None:
        narrowest = _NARROWEST_MARGIN * self._lengths.max()
        # Short of the optimum ‖w‖² may be lost in rounding, so it counts as no less than at the optimum, Σα.
        total = float(np.abs(self._values).sum())
        if 2 * max(self._square_norm(), total) ** 0.5 < narrowest * total:
            raise InseparableError(
                f"under the {self._kernel.name} kernel they overlap, or come within {narrowest:.1g} of each other"
            )

    def _solution(self, box: Box, rounds: int, tol: float) -> DualSolution:
        rise, fall = (float(pulls.max()) for pulls in box.pulls())
        edges = [edge for edge in (rise, -fall) if np.isfinite(edge)] or [0.0]
        intercept = float(np.mean(box.residuals[box.free] if box.free.any() else edges))
        weights = box.values @ self._points.rows if self._kernel.name == "linear" else None
        if weights is not None and self._centre is not None:
            intercept -= float(weights @ self._centre)
        square, violation = self._square_norm(), max(rise + fall, 0.0)
        margin = 2 / square**0.5 if square else np.inf
        objective = float(np.abs(box.values).sum()) - square / 2
        return DualSolution(
            box.values.copy(), intercept, weights, margin, objective, violation, rounds, violation <= tol
        )


def _violation(box: Box) -> float:
    rise, fall = box.pulls()
    return float(rise.max() + fall.max())


def _unsettled(box: Box) -> Array:
    """The rows that are one of a violating pair."""
    rise, fall = box.pulls()
    return np.asarray((rise >= -fall.max()) | (fall >= -rise.max()))


def _working_set(box: Box, last: Array, crawling: bool) -> Array:
    """The worst violators on each side, then the last set's free rows, without which the rounds would zigzag.

    Where even that crawls, it takes all the free rows if they fit, so that Newton's steps see them together.
    """
    free = box.free
    whole = crawling and free.sum() <= LARGEST_SET - WORKING_SET // 2
    kept = np.flatnonzero(free) if whole else last[free[last]][: WORKING_SET // 2]
    parts, count = [kept], min(max(WORKING_SET - len(kept), WORKING_SET // 2) // 2, len(free))
    for pulls in box.pulls():
        pulls[np.concatenate(parts)] = -np.inf
        worst = np.argpartition(pulls, -count)[-count:]
        parts.insert(0, worst[pulls[worst] > -np.inf])
    return np.concatenate([np.sort(np.concatenate(parts[:2])), kept])
