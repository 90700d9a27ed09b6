"""Solve the SVM's dual on one working set, whose kernel block is at hand.

    maximise r·d − ½·dᵀKd over changes d, with Σd = 0 and lower ≤ β + d ≤ upper

Each step moves the pair that gains most by second-order information (Fan, Chen and Lin 2005). It stops when no
residual of a β that can rise is more than a target above that of one that can fall. Pairs zigzag where K is badly
conditioned, as with a narrow margin or a large C, so there Newton's method takes the β that are off their bounds.
"""

from typing import NamedTuple

import numpy as np

from sortal.arrays import Array
from sortal.compiling import helper, kernel

LARGEST_SET = 2**11

_STEPS_A_ROW = 10
_INDEX_BITS = LARGEST_SET - 1
_NONE = -(2**63)


class Box(NamedTuple):
    """The variables β = yα of some rows, with their bounds and their residuals y − Kβ."""

    values: Array
    lower: Array
    upper: Array
    residuals: Array

    def take(self, rows: Array) -> "Box":
        return Box(*(array[rows] for array in self))

    @property
    def free(self) -> Array:
        return np.asarray((self.values > self.lower) & (self.values < self.upper))

    def pulls(self) -> tuple[Array, Array]:
        """The residual where β can rise, and its negative where β can fall. Elsewhere −∞."""
        return (
            np.where(self.values < self.upper, self.residuals, -np.inf),
            np.where(self.values > self.lower, -self.residuals, -np.inf),
        )


def improve(block: Array, box: Box, target: float) -> bool:
    """Move `box.values` for a bounded time, leaving stale residuals. True if pairs alone reached the target."""
    assert len(block) <= LARGEST_SET
    most, rounding = _STEPS_A_ROW * len(block), float(np.finfo(block.dtype).eps)
    steps = _move_pairs(block, block.diagonal().astype(np.float64), box, target, most, rounding)
    free = np.flatnonzero(box.free)
    if steps == most and len(free) > 1:
        part, inner = box.take(free), block[np.ix_(free, free)].astype(np.float64)
        peak = max(float(inner.diagonal().max()), 1e-100)
        _move_free(inner, _factor(inner, peak, rounding), part, rounding * peak)
        box.values[free] = part.values
    return steps < most


def _factor(block: Array, peak: float, rounding: float) -> Array:
    """Upper Cholesky factor, with the least ridge that allows one. A constant changes nothing where Σd = 0."""
    ridge = 4 * rounding * peak * len(block) ** 0.5
    while True:
        try:
            return np.ascontiguousarray(np.linalg.cholesky(block + peak + ridge * np.eye(len(block))).T)
        except np.linalg.LinAlgError:
            ridge *= 10


@helper
def _ranked(value: float, index: int) -> int:
    """An integer that sorts as `value` does and ends in `index`. Unlike an argmax of floats, its max is vectorised."""
    bits = np.float64(value).view(np.int64)
    return ((bits ^ ((bits >> 63) & ~_NONE)) & ~_INDEX_BITS) | index  # type: ignore[return-value]


@kernel
def _move_pairs(block: Array, diagonal: Array, box: Box, target: float, most: int, rounding: float) -> int:
    values, lower, upper, residuals = box
    i, j, step = 0, 0, 0.0
    for steps in range(most + 1):
        risen, fallen, highest, lowest = block[i], block[j], _NONE, _NONE
        for t in range(len(values)):
            residual = residuals[t] - step * (np.float64(risen[t]) - np.float64(fallen[t]))
            residuals[t] = residual
            highest = max(highest, _ranked(residual, t) if values[t] < upper[t] else _NONE)
            lowest = max(lowest, _ranked(-residual, t) if values[t] > lower[t] else _NONE)
        i = highest & _INDEX_BITS
        if steps == most or min(highest, lowest) == _NONE or residuals[i] - residuals[lowest & _INDEX_BITS] <= target:
            return steps

        row, top, own, best = block[i], residuals[i], diagonal[i], _NONE
        for t in range(len(values)):
            lead = top - residuals[t]
            gain = lead * abs(lead) / _curvature(own + diagonal[t], row[t], rounding)
            best = max(best, _ranked(gain, t) if values[t] > lower[t] else _NONE)
        j = best & _INDEX_BITS
        room_up, room_down = upper[i] - values[i], values[j] - lower[j]
        step = min((top - residuals[j]) / _curvature(own + diagonal[j], row[j], rounding), room_up, room_down)
        values[i] = upper[i] if step == room_up else values[i] + step
        values[j] = lower[j] if step == room_down else values[j] - step
    return most


@helper
def _curvature(diagonals: float, between: float, rounding: float) -> float:
    found, least = diagonals - 2.0 * between, rounding * diagonals + 1e-100
    return found if found > least else least


@kernel
def _move_free(block: Array, factor: Array, box: Box, least_curvature: float) -> None:
    """Newton steps. One that meets a bound leaves that variable there, and the next goes on without it."""
    values, lower, upper, residuals = box
    size = len(values)
    moving, change, spread, bent = np.ones(size), np.empty(size), np.empty(size), np.empty(size)
    for count in range(size, 1, -1):
        mean = _dot(residuals, moving) / count
        for t in range(size):
            change[t], spread[t], bent[t] = (residuals[t] - mean) * moving[t], moving[t], 0.0
        _solve(factor, change)
        _solve(factor, spread)
        _add(change, -_dot(change, moving) / _dot(spread, moving), spread)
        _add(change, -_dot(change, moving) / count, moving)  # What rounding left of the sum.
        for t in range(size):
            _add(bent, change[t], block[t])
        slope = _dot(residuals, change) - mean * _dot(moving, change)
        step, blocked = slope / max(_dot(change, bent), least_curvature * _dot(change, change)), -1
        if not 0 < step < np.inf:
            return
        for t in range(size):
            if change[t] != 0:
                room = ((upper[t] if change[t] > 0 else lower[t]) - values[t]) / change[t]
                if room < step:
                    step, blocked = room, t
        for t in range(size):
            values[t] = min(max(values[t] + step * change[t], lower[t]), upper[t])
        if blocked < 0:
            return
        _add(residuals, -step, bent)
        values[blocked], moving[blocked] = upper[blocked] if change[blocked] > 0 else lower[blocked], 0.0
        _leave_out(factor, blocked)


@helper
def _dot(a: Array, b: Array) -> float:
    total = 0.0
    for t in range(len(a)):
        total += a[t] * b[t]
    return total


@helper
def _add(totals: Array, factor: float, row: Array) -> None:
    for t in range(len(totals)):
        totals[t] += factor * row[t]


@helper
def _solve(factor: Array, x: Array) -> None:
    for t in range(len(x)):
        x[t] /= factor[t, t]
        _add(x[t + 1 :], -x[t], factor[t, t + 1 :])
    for t in range(len(x) - 1, -1, -1):
        x[t] = (x[t] - _dot(factor[t, t + 1 :], x[t + 1 :])) / factor[t, t]


@helper
def _leave_out(factor: Array, gone: int) -> None:
    """Rotate a variable's row into the later ones, and leave the identity's row and column in its place."""
    spare = factor[gone]
    for t in range(gone + 1, len(factor)):
        length = np.hypot(factor[t, t], spare[t])
        cosine, sine, row, rest = factor[t, t] / length, spare[t] / length, factor[t, t:], spare[t:]
        for k in range(len(row)):
            row[k], rest[k] = cosine * row[k] + sine * rest[k], cosine * rest[k] - sine * row[k]
    for t in range(len(factor)):
        factor[t, gone] = spare[t] = 0.0
    spare[gone] = 1.0
