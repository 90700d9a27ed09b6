"""Dual coordinate descent on a block of lanes.

Problem: minimise Σ Cᵢ·loss(yᵢ·xᵢβ) + ½‖β‖² with Cᵢ = wᵢ / (2·lam), through its dual, in which β = Σ αᵢyᵢxᵢ.
Stopping rule: the duality gap, computed over every row, is at most `tol` times the objective.
Sources: Hsieh et al. (2008) for the steps and the shrinking; Yu, Huang and Lin (2011) for the logistic dual.

A round measures each lane's gap, picks its working set, and sweeps that set until the gap seen on the way
has fallen far enough. A lane decides all of this for itself; the block skips a row that no lane wants.
"""

from typing import NamedTuple

import numpy as np

from sortal.arrays import Array
from sortal.compiling import helper, kernel
from sortal.objective.losses import HINGE, LOGISTIC, SQUARED, SQUARED_HINGE, Loss
from sortal.prefetching import prefetch
from sortal.runners.threads import checkpoint
from sortal.solvers.linear.lanes import (
    WIDTH,
    Lanes,
    Mask,
    any_lane,
    exp,
    lane_array,
    larger,
    load,
    log,
    log1p,
    magnitude,
    smaller,
    spread,
    store,
    where,
)
from sortal.solvers.linear.problem import Design, Solution
from sortal.solvers.linear.rows import Rows, add_row, add_scaled_row, multiply, row_times, scaled_square_length

_SQUARED, _HINGE, _SQUARED_HINGE, _LOGISTIC = range(4)
KINDS = {SQUARED: _SQUARED, HINGE: _HINGE, SQUARED_HINGE: _SQUARED_HINGE, LOGISTIC: _LOGISTIC}

MARGIN_ROUNDING = 1e-7
"""A float32 margin near 1 may be this much too high. The gap allows for it, which matters at a tiny `lam`."""

_SWEEPS_A_ROUND = 24
# Past this, a row with α = 0 leaves the working set. An intercept puts most negative rows just beyond it.
_SAFE_MARGIN = 1.0
# Within a round the weights still move, so a row needs more room to leave: more, the more positives move them.
_MOST_ROOM, _ROOM_A_SHARE = 0.1, 2.0
_MOST_FALL_EXPECTED = 0.4
_ROUND_SHRINKS_GAP_TO = 0.003
_ENTRIES_FOR_A_LONE_LANE = 100_000  # With fewer, a second form of the kernels is not worth compiling.
_ENTRIES_A_CALL = 100_000_000  # About 0.2 s, after which Python may see Ctrl-C.


class State(NamedTuple):
    alphas: Array
    weights: Array
    costs: Array
    """yᵢ·Cᵢ where the row is in the lane's working set, and 0 elsewhere."""
    wanted: Array
    """For each row, whether any lane has it in its working set."""
    safe_margins: Array
    last_gaps: Array
    """What each lane's last sweep of this round saw; and the least share of that to expect after one more."""
    square_scales: Array
    square_lengths: Array
    """‖xᵢ‖² by row alone; or if there are scales, by row and lane, and 0 until the row first needs a step."""


class DualSolver:
    """Keeps its place between calls, so that a falling sequence of `lam` starts warm."""

    def __init__(self, design: Design, loss: Loss, targets: Array, scales: Array | None = None) -> None:
        self._design, self._kind, self._targets = design, KINDS[loss], targets
        height, features = design.rows.height, design.rows.features
        positives, used = np.zeros(WIDTH, np.float32), np.zeros(WIDTH, np.float32)
        _count_rows(targets, positives, used)
        is_lone = len(design.rows.values) > _ENTRIES_FOR_A_LONE_LANE and not used[1:].any()

        def by_feature(count: int) -> Array:
            return np.zeros(count, np.float32) if is_lone else lane_array(count)

        square_scales, square_lengths = by_feature(0), design.square_lengths.reshape(-1, 1)
        if scales is not None:
            square_scales, square_lengths = by_feature(features + 1), lane_array(height)
            np.square(scales[:, 0] if is_lone else scales, out=square_scales)
        room = (
            np.minimum(_ROOM_A_SHARE * positives / np.maximum(used, 1), _MOST_ROOM)
            if design.rows.constant
            else np.full(WIDTH, _MOST_ROOM)
        )
        self._scores, self._last_lam = lane_array(height), np.full(WIDTH, np.inf)
        self._state = State(
            lane_array(height),
            by_feature(features + 1),
            lane_array(height),
            np.zeros(height, np.uint8),
            (_SAFE_MARGIN + room).astype(np.float32),
            lane_array(2),
            square_scales,
            square_lengths,
        )

    def solve(self, lam: Array, tol: float, max_sweeps: Array) -> Solution:
        """A lane whose `lam` has risen starts afresh. The next call overwrites the solution's arrays."""
        rows, state = self._design.rows, self._state
        weights = state.weights.reshape(rows.features + 1, -1)
        for array in (state.alphas, weights, self._scores):
            array[:, (lam > self._last_lam)[: array.shape[1]]] = (
                0  # An α above the new, lower cost would not be feasible.
            )
        # From a warm start, a round that ends too soon costs more than the sweep that it saves.
        state.last_gaps[1] = np.where((lam > self._last_lam) | np.isinf(self._last_lam), _MOST_FALL_EXPECTED, 1)
        self._last_lam = lam.copy()
        cost = (0.5 / lam).astype(np.float32)
        sweeps, cap = np.zeros(WIDTH, np.float32), max_sweeps.astype(np.float32)
        sweeps_a_call = max(1, _ENTRIES_A_CALL // max(1, len(rows.values)))
        queue = np.empty(rows.height + 4, np.uint32)
        round_number = 0
        while True:
            objective, gap, squares = totals = np.zeros((3, WIDTH))
            measure_gaps(self._kind, self._targets, cost, self._scores, state, totals)
            converged = gap <= tol * objective
            # A lane that stops has a goal of infinity. One whose gap is not a number stops too.
            running = (gap > tol * objective) & (sweeps < cap)
            if not running.any():
                optimality = np.maximum(gap, 0) / np.where(objective > 0, objective, 1)
                weights = weights if state.weights.ndim > 1 else np.broadcast_to(weights, (len(weights), WIDTH))
                return Solution(
                    weights, self._scores, 2 * lam * objective, lam * squares, optimality, sweeps, converged
                )
            goal = np.maximum(_ROUND_SHRINKS_GAP_TO * gap, tol * (objective - gap))
            goal = np.where(running, np.minimum(goal, gap / 2), np.inf).astype(np.float32)
            state.last_gaps[0] = 0
            for first in range(0, _SWEEPS_A_ROUND, sweeps_a_call):
                checkpoint()
                start = round_number * (_SWEEPS_A_ROUND + 3) + first
                count = min(sweeps_a_call, _SWEEPS_A_ROUND - first)
                sweep_rows(self._kind, rows, state, self._design.orders, start, count, goal, sweeps, cap, queue)
            multiply(rows, state.weights, self._scores)
            round_number += 1


@helper
def _loss_and_gap(kind: int, margin: Lanes, alpha: Lanes, cost: Lanes) -> tuple[Lanes, Lanes]:
    """A row's weighted loss, and its share of the duality gap, which is zero only at the best α."""
    if kind == _LOGISTIC:
        loss = cost * (larger(0.0 - margin, 0.0) + log1p(exp(0.0 - magnitude(margin))))
        share = alpha / cost
        return loss, loss + alpha * (margin + log(share)) + (cost - alpha) * log1p(0.0 - share)
    shortfall = 1.0 - margin
    paid = shortfall if kind == _SQUARED else larger(shortfall, 0.0)
    if kind == _HINGE:
        return cost * paid, cost * paid - alpha * shortfall
    excess = paid - alpha / (2.0 * cost)
    return cost * paid * paid, cost * excess * excess + alpha * (paid - shortfall)


@helper
def _best_alpha(kind: int, margin: Lanes, alpha: Lanes, cost: Lanes, square_length: Lanes) -> Lanes:
    """The α that maximises the dual with all other rows held still."""
    if kind == _LOGISTIC:
        return _best_logistic_alpha(margin, alpha, cost, square_length)
    if kind == _HINGE:
        return smaller(larger(alpha + (1.0 - margin) / larger(square_length, 1e-30), 0.0), cost)
    twice = 2.0 * cost
    free = alpha + (twice * (1.0 - margin) - alpha) / (twice * square_length + 1.0)
    return free if kind == _SQUARED else larger(free, 0.0)


@helper
def _best_logistic_alpha(margin: Lanes, alpha: Lanes, cost: Lanes, square_length: Lanes) -> Lanes:
    """Newton's method on z + m + ‖x‖²·(C·σ(z) − α) = 0, where the new α is C·σ(z).

    The left side bends only at z = 0, so the method cannot cycle while it stays on the root's side of 0.
    """
    offset, reach = margin - square_length * alpha, square_length * cost
    negative = offset + 0.5 * reach > 0.0
    logit, share = 0.0 - margin, spread(0.0)
    moving = cost > 0.0
    for _ in range(40):
        logit = where(negative, smaller(logit, 0.0), larger(logit, 0.0))
        sigmoid = 1.0 / (1.0 + exp(0.0 - logit))
        slope = sigmoid * (1.0 - sigmoid)
        step = (logit + offset + reach * sigmoid) / (1.0 + reach * slope)
        share = where(moving, sigmoid - slope * step, share)
        logit -= step
        moving = moving & (magnitude(step) > 0.05)
        if not any_lane(moving):
            break
    return cost * smaller(larger(share, 0.0), 1.0)


@helper
def _matters(kind: int, margin: Lanes, alpha: Lanes, signed_cost: Lanes, safe: Lanes) -> Mask:
    if kind in (_HINGE, _SQUARED_HINGE):
        return (signed_cost != 0.0) & ((alpha > 0.0) | (margin < safe))
    return signed_cost != 0.0


@kernel
def _count_rows(targets: Array, positives: Array, used: Array) -> None:
    for row in range(len(targets)):
        store(positives, 0, load(positives, 0) + where(load(targets, row) > 0.0, 1.0, 0.0))
        store(used, 0, load(used, 0) + where(load(targets, row) != 0.0, 1.0, 0.0))


@kernel
def measure_gaps(kind: int, targets: Array, cost: Array, scores: Array, state: State, totals: Array) -> None:
    """Add each lane's objective, gap and ‖β‖² to `totals`, and choose its working set."""
    partial = np.empty((3, WIDTH), np.float32)
    for first in range(0, len(scores), 256):  # Short float32 sums, gathered in float64.
        objective = gap = squares = spread(0.0)
        for row in range(first, min(first + 256, len(scores))):
            signed_cost, alpha = load(targets, row) * load(cost, 0), load(state.alphas, row)
            margin = where(signed_cost < 0.0, -1.0, 1.0) * load(scores, row)
            loss, row_gap = _loss_and_gap(kind, margin - MARGIN_ROUNDING, alpha, magnitude(signed_cost))
            objective += where(signed_cost != 0.0, loss + 0.5 * alpha * margin, 0.0)
            squares += alpha * margin  # ‖β‖² = Σ αᵢmᵢ
            gap += where(signed_cost != 0.0, row_gap, 0.0)
            matters = _matters(kind, margin, alpha, signed_cost, spread(_SAFE_MARGIN))
            store(state.costs, row, where(matters, signed_cost, 0.0))
            state.wanted[row] = any_lane(matters)
        store(partial, 0, objective)
        store(partial, 1, gap)
        store(partial, 2, squares)
        for lane in range(WIDTH):
            for total in range(3):
                totals[total, lane] += partial[total, lane]


@kernel
def sweep_rows(
    kind: int,
    rows: Rows,
    state: State,
    orders: Array,
    start: int,
    count: int,
    goal: Array,
    sweeps: Array,
    cap: Array,
    queue: Array,
) -> None:
    """Sweep up to `count` times. A lane that meets its `goal` or `cap` rests, with a goal of infinity."""
    scaled = len(state.square_scales) > 0
    for sweep in range(start, start + count):
        running = load(goal, 0) < np.inf
        if not any_lane(running):
            return
        queued = 0
        for row in orders[sweep % len(orders)]:
            queue[queued] = row
            queued += state.wanted[row]
        queue[queued : queued + 4] = 0
        gap = spread(0.0)
        for place in range(queued):
            _fetch_ahead(rows, state, queue, place)
            row = queue[place]
            signed_cost, alpha = load(state.costs, row), load(state.alphas, row)
            working = running & (signed_cost != 0.0)
            if not any_lane(working):
                state.wanted[row] = 0
                continue
            sign, cost = where(signed_cost < 0.0, -1.0, 1.0), magnitude(signed_cost)
            margin = sign * row_times(rows, row, state.weights)
            if (
                scaled
                and state.square_lengths[row, 0] == 0
                and (kind in (_SQUARED, _LOGISTIC) or any_lane(working & (margin < 1.0)))
            ):
                store(state.square_lengths, row, scaled_square_length(rows, row, state.square_scales))
            length = load(state.square_lengths, row) if scaled else spread(state.square_lengths[row, 0])
            best = where(working, _best_alpha(kind, margin, alpha, cost, length), alpha)
            if any_lane(best != alpha):
                store(state.alphas, row, best)
                if scaled:
                    add_scaled_row(rows, row, sign * (best - alpha), state.square_scales, state.weights)
                else:
                    add_row(rows, row, sign * (best - alpha), state.weights)
            gap += where(working, _loss_and_gap(kind, margin, alpha, cost)[1], 0.0)
            matters = working & _matters(kind, margin, best, signed_cost, load(state.safe_margins, 0))
            store(state.costs, row, where(matters, signed_cost, 0.0))
            state.wanted[row] = any_lane(matters)
        store(sweeps, 0, load(sweeps, 0) + where(running, 1.0, 0.0))
        # The gap seen on the way is most of a sweep old, so by now it has fallen about as it did before.
        last_gap = load(state.last_gaps, 0)
        fall = where(last_gap > gap, larger(gap / last_gap, load(state.last_gaps, 1)), 1.0)
        store(state.last_gaps, 0, gap)
        goes_on = (gap * fall > load(goal, 0)) & (load(sweeps, 0) < load(cap, 0))
        store(goal, 0, where(goes_on, load(goal, 0), np.inf))


@helper
def _fetch_ahead(rows: Rows, state: State, queue: Array, place: int) -> None:
    """Rows come in random order, which the processor cannot foresee."""
    prefetch(rows.starts, queue[place + 4])
    row = queue[place + 2]
    prefetch(state.costs, row * WIDTH)
    prefetch(state.alphas, row * WIDTH)
    first = np.int64(rows.starts[row])
    for entry in range(first, first + 64, 16):
        prefetch(rows.columns, entry)
        prefetch(rows.values, entry)
