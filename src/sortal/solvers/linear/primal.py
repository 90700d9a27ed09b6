"""L-BFGS on a block of lanes, for any loss and any `lam`, 0 included.

Problem: minimise F(β) = Σ wᵢ·loss(yᵢ·xᵢβ) + lam·‖β‖², given only the sum's value and gradient.
Stopping rule: ‖∇F‖² / (4·lam) is at most `tol` times F. For a convex loss that is the duality gap at the dual
point that the loss's slopes give; otherwise it measures stationarity. Where lam = 0 there may be no
minimiser, and the rule is that ‖∇F‖, as a percentage of its length at zero, is at most `tol`.
Source: Nocedal and Wright, Numerical Optimization, algorithm 7.4.

Every iteration costs one evaluation for all lanes. A lane whose trial point is no better stays where it is
and shortens its next step, but still learns the curvature that the trial showed.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from sortal.arrays import Array
from sortal.compiling import helper, kernel
from sortal.objective.losses import Loss
from sortal.objective.value import ridge_penalty, training_loss
from sortal.runners.threads import checkpoint
from sortal.solvers.linear.lanes import (
    WIDTH,
    Lanes,
    any_lane,
    lane_array,
    load,
    magnitude,
    multiply_add,
    spread,
    store,
    where,
)
from sortal.solvers.linear.rows import Rows, add_transposed, multiply

Evaluate: TypeAlias = Callable[[Array], tuple[Array, Array]]
"""From weights to the training loss and its gradient. Over several blocks of rows, both simply add."""

HISTORY = 6
_SUFFICIENT_DECREASE = 1e-4
_SHORTEST_STEP = 1e-9
_ROUNDING = 1e-5
_LEAST_STEEPNESS = 1e-37  # A smaller ‖∇F‖² underflows in float32, so zero proves no more than this.


class Descent(NamedTuple):
    weights: Array
    objective: Array
    optimality: Array
    iterations: Array


class _Memory(NamedTuple):
    moves: Array
    gradient_changes: Array
    inverse_curvatures: Array
    """1 / (move · gradient change), or 0 for a pair that a lane ignores."""
    first_guess: Array
    """By lane, the multiple of `inverse_diagonal` that stands for the inverse Hessian."""
    inverse_diagonal: Array


def value_and_gradient(rows: Rows, loss: Loss, targets: Array, weights: Array) -> tuple[Array, Array]:
    """The training loss of a block of rows, and its gradient."""
    scores = np.empty_like(targets)
    multiply(rows, weights, scores)
    value, slopes = training_loss(loss, scores, targets)
    gradient = lane_array(len(weights))
    add_transposed(rows, slopes, gradient)
    return value, gradient


def rough_diagonal(loss: Loss, lam: Array, column_squares: Array) -> Array:
    """A rough Hessian diagonal, for `minimise`.

    Only far larger columns are damped: the full diagonal slows the search on sparse text.
    """
    return np.asarray(2 * lam + loss.curvature * (1 + 0.01 * column_squares))


def minimise(
    evaluate: Evaluate, lam: Array, diagonal: Array, start: Array | None, tol: float, max_iterations: Array
) -> Descent:
    """The minimum. `diagonal` approximates the Hessian's. A lane begins at `start` only if that is better than zero."""
    size = len(diagonal)
    twice_lam = (2 * lam).astype(np.float32)

    def penalised(weights: Array) -> tuple[Array, Array, Array]:
        value, gradient = evaluate(weights)
        squares = np.empty((2, WIDTH), np.float32)
        _add_penalty(twice_lam, weights, gradient, squares)
        return value + lam * squares[0], gradient, squares[1].astype(np.float64)

    weights, trial = lane_array(size), lane_array(size)
    objective, gradient, steepness = penalised(weights)
    steepness_at_zero = steepness
    if start is not None:
        other = penalised(start)
        better = other[0] < objective
        objective, gradient, steepness = (
            np.where(better, *pair) for pair in zip(other, (objective, gradient, steepness), strict=True)
        )
        np.copyto(weights, start, where=better)

    memory = _Memory(
        lane_array(HISTORY * size).reshape(HISTORY, size, WIDTH),
        lane_array(HISTORY * size).reshape(HISTORY, size, WIDTH),
        lane_array(HISTORY),
        _cautious_start(objective, gradient, diagonal),
        (1 / diagonal).astype(np.float32),
    )
    step, iterations = np.ones(WIDTH), np.zeros(WIDTH)
    slope, curvature = np.empty((2, WIDTH), np.float32)
    iteration = 0
    while True:
        checkpoint()
        optimality = _optimality(lam, objective, steepness, steepness_at_zero)
        running = (optimality > tol) & (iterations < max_iterations) & (step > _SHORTEST_STEP)
        if not running.any():
            return Descent(weights, objective, optimality, iterations)
        _propose(memory, iteration, weights, gradient, (step * running).astype(np.float32), trial, slope)
        new_objective, new_gradient, new_steepness = penalised(trial)
        _learn(memory, iteration % HISTORY, weights, gradient, trial, new_gradient, curvature)
        # Near the minimum a change is lost in F's rounding, but the slopes at both ends still measure it.
        change = new_objective - objective
        change = np.where(np.abs(change) < _ROUNDING * objective, slope + curvature / 2, change)
        accepted = running & (change < _SUFFICIENT_DECREASE * np.minimum(slope, 0))
        _move(accepted.astype(np.float32), weights, gradient, trial, new_gradient)
        # With no upward curve in sight, as on the flat of a sigmoid, only a longer step makes headway.
        after_success = np.where(curvature > 0, np.minimum(4 * step, 1), 2 * step)
        step = np.where(accepted, after_success, np.minimum(step, 1) / 3)
        objective = np.where(accepted, new_objective, objective)
        steepness = np.where(accepted, new_steepness, steepness)
        iterations += running
        iteration += 1


def _cautious_start(objective: Array, gradient: Array, diagonal: Array) -> Array:
    """The first step's length: no further than would take F to zero along its tangent, or a sigmoid could land where it
    is flat.
    """
    promised = (np.square(gradient, dtype=np.float64) / diagonal).sum(axis=0)
    return np.asarray(np.minimum(objective / np.maximum(promised, 1e-200), 1), np.float32)


def _optimality(lam: Array, objective: Array, steepness: Array, steepness_at_zero: Array) -> Array:
    gap = np.maximum(steepness, _LEAST_STEEPNESS * (objective > 0)) / np.maximum(4 * lam * objective, 1e-200)
    return np.where(lam > 0, gap, 100 * np.sqrt(steepness / np.maximum(steepness_at_zero, 1e-200)))


@helper
def _dot(a: Array, b: Array) -> Lanes:
    total = spread(0.0)
    for first in range(0, len(a), 512):  # One long float32 sum would drop the many small weights.
        part = spread(0.0)
        for row in range(first, min(first + 512, len(a))):
            part = multiply_add(load(a, row), load(b, row), part)
        total += part
    return total


@helper
def _add_multiple(amount: Lanes, source: Array, target: Array) -> None:
    for row in range(len(target)):
        store(target, row, multiply_add(amount, load(source, row), load(target, row)))


@kernel
def _add_penalty(twice_lam: Array, weights: Array, gradient: Array, squares: Array) -> None:
    """Add the penalty's gradient, and put ‖β‖² and ‖∇F‖² in `squares`."""
    _add_multiple(load(twice_lam, 0), weights, gradient)
    store(squares, 0, _dot(weights, weights))
    store(squares, 1, _dot(gradient, gradient))


@kernel
def _propose(
    memory: _Memory, iteration: int, weights: Array, gradient: Array, step: Array, trial: Array, slope: Array
) -> None:
    """The two-loop recursion. `slope` becomes the change in F that the gradient predicts for the trial."""
    shares = np.empty((HISTORY, WIDTH), np.float32)
    direction, oldest = trial, max(0, iteration - HISTORY)
    for row in range(len(weights)):
        store(direction, row, 0.0 - load(gradient, row))
    for past in range(iteration - 1, oldest - 1, -1):
        slot = past % HISTORY
        share = load(memory.inverse_curvatures, slot) * _dot(memory.moves[slot], direction)
        store(shares, slot, share)
        _add_multiple(0.0 - share, memory.gradient_changes[slot], direction)
    for row in range(len(weights)):
        store(
            direction,
            row,
            load(direction, row) * load(memory.inverse_diagonal, row) * load(memory.first_guess, 0),
        )
    for past in range(oldest, iteration):
        slot = past % HISTORY
        back = load(memory.inverse_curvatures, slot) * _dot(memory.gradient_changes[slot], direction)
        _add_multiple(load(shares, slot) - back, memory.moves[slot], direction)
    store(slope, 0, load(step, 0) * _dot(gradient, direction))
    for row in range(len(weights)):
        store(trial, row, multiply_add(load(step, 0), load(direction, row), load(weights, row)))


@kernel
def _learn(
    memory: _Memory, slot: int, weights: Array, gradient: Array, trial: Array, new_gradient: Array, out: Array
) -> None:
    """Remember the curvature between the two points, and put it in `out` too."""
    moves, changes = memory.moves[slot], memory.gradient_changes[slot]
    curvature = change_size = spread(0.0)
    for row in range(len(weights)):
        move, change = load(trial, row) - load(weights, row), load(new_gradient, row) - load(gradient, row)
        store(moves, row, move)
        store(changes, row, change)
        curvature = multiply_add(move, change, curvature)
        change_size = multiply_add(change * load(memory.inverse_diagonal, row), change, change_size)
    store(out, 0, curvature)
    finite = (magnitude(curvature) < np.inf) & (change_size < np.inf)
    if any_lane(where(finite, 0.0, 1.0) > 0.0):  # Even ignored, an overflow would spread: 0·∞ is no number.
        for row in range(len(weights)):
            store(moves, row, where(finite, load(moves, row), 0.0))
            store(changes, row, where(finite, load(changes, row), 0.0))
    usable = finite & (curvature > 1e-30) & (change_size > 0.0)
    store(memory.inverse_curvatures, slot, where(usable, 1.0 / curvature, 0.0))
    store(memory.first_guess, 0, where(usable, curvature / change_size, load(memory.first_guess, 0)))


@kernel
def _move(accepted: Array, weights: Array, gradient: Array, trial: Array, new_gradient: Array) -> None:
    moved = load(accepted, 0) > 0.0
    for row in range(len(weights)):
        store(weights, row, where(moved, load(trial, row), load(weights, row)))
        store(gradient, row, where(moved, load(new_gradient, row), load(gradient, row)))


def minimise_scaled(
    evaluate: Callable[[Array], tuple[Array, Array]],
    loss: Loss,
    lam: Array,
    column_squares: Array,
    scales: Array | None,
    start: Array | None,
    tol: float,
    caps: Array,
    diagonal_type: type = np.float64,
) -> tuple[Descent, Array]:
    """The descent with each lane's columns multiplied by `scales`, and its penalties.

    `evaluate`, `start` and the weights that come back are all for the unscaled columns.
    """

    def scaled(weights: Array) -> tuple[Array, Array]:
        value, gradient = evaluate(weights if scales is None else weights * scales)
        return value, gradient if scales is None else gradient * scales

    squares = column_squares[:, None]
    if scales is not None:
        squares = (squares * np.square(scales)).astype(diagonal_type, copy=False)
        start = None if start is None else start / np.where(scales != 0, scales, 1)
    with np.errstate(over="ignore", invalid="ignore"):  # A trial point that overflows is just refused.
        descent = minimise(scaled, lam, rough_diagonal(loss, lam, squares), start, tol, caps)
    penalties = ridge_penalty(lam, descent.weights)
    return descent if scales is None else descent._replace(weights=descent.weights * scales), penalties
