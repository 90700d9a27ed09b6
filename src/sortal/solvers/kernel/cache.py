"""Rows of a kernel matrix, kept within a number of bytes."""

import numpy as np

from sortal.arrays import Array
from sortal.compiling import kernel as compiled
from sortal.objective.kernels import TILE_HEIGHT, Kernel, Points, by_columns
from sortal.runners.threads import Runner, checkpoint

FEWEST_ROWS = 16
"""It holds this many, however small its allowance."""


class GramCache:
    """The kernel among `points`. The rows used least often make way: recency is no guide, as the solver cycles."""

    def __init__(self, kernel: Kernel, points: Points, size: int, runner: Runner) -> None:
        self.kernel, self.points, self._runner = kernel, points, runner
        count, dtype = len(points), points.squares.dtype
        # Pages that are never written cost nothing.
        self._store = np.empty(min(max(size // dtype.itemsize, FEWEST_ROWS * count), count * count), dtype)
        self._slots, self._uses = np.full(count, -1), np.zeros(count, np.int64)

    @property
    def _table(self) -> Array:
        count = len(self.points)
        return self._store[: min(len(self._store) // count, count) * count].reshape(-1, count)

    def subtract(self, rows: Array, factors: Array, totals: Array) -> None:
        """totals −= Σ factor·row, summed in the same order whatever is cached."""
        capacity = len(self._table)
        self._uses[rows] += 1
        for first in range(0, len(rows), capacity):
            self._subtract(rows[first : first + capacity], factors[first : first + capacity], totals)

    def keep(self, kept: Array) -> None:
        """Drop the other points. The cached rows grow shorter, so more of them fit."""
        slots, width = self._slots[kept], len(self.points)
        cached = np.flatnonzero(slots >= 0)
        cached = cached[np.argsort(slots[cached])]
        _pack(self._store, width, slots[cached], kept.astype(np.uint32))
        slots[cached] = np.arange(len(cached))
        self.points, self._slots, self._uses = self.points[kept], slots, self._uses[kept]

    def _subtract(self, rows: Array, factors: Array, totals: Array) -> None:
        missing, table = self._make_room(rows), self._table
        batches = np.array_split(missing, -(-len(missing) // TILE_HEIGHT)) if len(missing) else []
        tiles = [(self._slots[batch], self.points[batch]) for batch in batches]

        def compute(columns: slice) -> None:
            checkpoint()
            right = self.points[columns]
            for slots, left in tiles:
                table[slots, columns] = self.kernel.block(left, right)

        if tiles:
            by_columns(compute, len(self.points), self._runner)
        _subtract_rows(table, self._slots[rows], factors, totals)

    def _make_room(self, rows: Array) -> Array:
        """Give a slot to each of these rows that lacks one, and return those rows."""
        missing: Array = rows[self._slots[rows] < 0]
        cached = self._slots >= 0
        filled = int(cached.sum())
        slots = np.arange(filled, min(filled + len(missing), len(self._table)))
        if len(slots) < len(missing):
            cached[rows] = False
            others = np.flatnonzero(cached)
            evicted = others[np.argsort(self._uses[others], kind="stable")[: len(missing) - len(slots)]]
            slots = np.concatenate([slots, self._slots[evicted]])
            self._slots[evicted] = -1
        self._slots[missing] = slots
        return missing


@compiled
def _subtract_rows(table: Array, slots: Array, factors: Array, totals: Array) -> None:
    """Four rows at a time, to read `totals` less often."""
    whole = len(slots) - len(slots) % 4
    for i in range(0, whole, 4):
        a, b, c, d = table[slots[i]], table[slots[i + 1]], table[slots[i + 2]], table[slots[i + 3]]
        p, q, r, s = factors[i], factors[i + 1], factors[i + 2], factors[i + 3]
        for j in range(len(totals)):
            totals[j] = totals[j] - p * a[j] - q * b[j] - r * c[j] - s * d[j]
    for i in range(whole, len(slots)):
        a, p = table[slots[i]], factors[i]
        for j in range(len(totals)):
            totals[j] -= p * a[j]


@compiled
def _pack(store: Array, width: int, slots: Array, kept: Array) -> None:
    """In place: slots and columns both ascend, so nothing is overwritten before it is read."""
    for i in range(len(slots)):
        source, target = store[slots[i] * width :], store[i * len(kept) :]
        for j in range(len(kept)):
            target[j] = source[kept[j]]
