"""A scorer that is a sum of decision trees, kept as plain arrays."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from sortal.arrays import Array, Arrays, Manifest, Matrix, dense, require, stored, stored_offsets
from sortal.compiling import helper, kernel
from sortal.runners.threads import checkpoint
from sortal.scorers.base import Attribution, Query, Scorer
from sortal.scorers.labels import as_leads
from sortal.scorers.stored_rows import in_chosen_columns, restored_columns

_CELLS_AT_ONCE = 1 << 20
_ROWS_A_PASS = 256  # Few enough to stay in the processor's cache while every tree goes by.
LARGEST_SCORE = 30.0


class Trees(NamedTuple):
    """Nodes of all the trees, end to end. A child always comes after its parent, so every path ends."""

    roots: Array
    labels: Array
    """The label that each tree adds to."""
    features: Array
    """For each node, the column that it tests, or −1 for a leaf."""
    thresholds: Array
    """A number goes left if it is at most this."""
    children: Array
    """[nodes, 3]: left, right, and the one for a missing cell."""
    values: Array
    """A leaf's score, and for any other node, about the mean of those below it."""
    set_offsets: Array
    """For each node, where its bits start in `sets`. With any, it tests a category, and those that are set go left."""
    sets: Array

    @classmethod
    def restore(cls, arrays: Arrays, width: int, labels: int) -> "Trees":
        roots, features = stored(arrays, "roots", np.int32, None), stored(arrays, "features", np.int32, None)
        count, sets = len(features), stored(arrays, "sets", np.uint32, None)
        owners, children = (
            stored(arrays, "labels", np.int32, len(roots)),
            stored(arrays, "children", np.int32, count, 3),
        )
        require(((roots >= 0) & (roots < count) & (owners >= 0) & (owners < labels)).all(), "a tree is out of range")
        require(((features >= -1) & (features < width)).all(), "a tree tests a column that is not there")
        follows = (children > np.arange(count)[:, None]) & (children < count)
        require(follows[features >= 0].all(), "a tree's nodes are out of order")
        thresholds, values = (stored(arrays, name, np.float64, count) for name in ("thresholds", "values"))
        require((np.abs(values) < 1e30).all(), "a leaf's score is out of range")
        offsets = stored_offsets(arrays, "set_offsets", count, len(sets))
        return cls(roots, owners, features, thresholds, children, values, offsets, sets)


@dataclass(frozen=True)
class Forest(Scorer):
    trees: Trees
    columns: Array
    """The features that the trees number from 0."""
    labels: int
    positive: int | None
    """In a binary task, the class whose log-odds the trees give."""
    steps: Array | None = None
    """If set, the trees add up to a grade, as if to the first label. These are the labels' grades."""

    def sums(self, matrix: Matrix) -> Array:
        """[rows, labels]: the sum of each label's trees."""
        sums, step = (
            np.zeros((matrix.shape[0], self.labels)),
            max(1, _CELLS_AT_ONCE // (len(self.columns) + len(self.trees.roots) // 16)),
        )
        for first in range(0, len(sums), step):
            checkpoint()
            _add_trees(self.trees, self._cells(matrix[first : first + step]), sums[first : first + step])
        return sums

    def scores(self, matrix: Matrix) -> Array:
        if self.steps is None:
            return as_scores(self.sums(matrix), self.positive)
        # Less half the squared distance, but for a term that is the same for every grade.
        away = self.steps - self.steps.mean()
        return np.asarray((self.sums(matrix)[:, :1] - self.steps.mean()) * away - away**2 / 2, np.float32)

    def attribute(self, query: Query) -> Attribution:
        """The score, split by how each test on the row's paths moved it (Saabas 2014)."""
        factors = np.eye(self.labels)[query.label]
        if self.positive is not None:
            factors = np.eye(2)[self.positive] * (1 if query.label == self.positive else -1)
        elif query.rival is not None:
            factors[query.rival] = -1
        constant = 0.0
        if self.steps is not None:
            away = self.steps - self.steps.mean()
            constant, factors = (
                -factors @ (away * self.steps.mean() + away**2 / 2),
                np.full(self.labels, factors @ away),
            )
        amounts = np.zeros(len(self.columns))
        intercept = float(constant + factors[self.trees.labels] @ self.trees.values[self.trees.roots])
        _add_steps(self.trees, self._cells(query.row)[0], factors, amounts)
        used = np.flatnonzero(amounts)
        return Attribution(
            intercept + float(amounts.sum()), intercept, self.columns[used], amounts[used], query.rival is not None
        )

    def save(self) -> tuple[Manifest, Arrays]:
        steps = {} if self.steps is None else {"steps": self.steps}
        return {"positive": self.positive}, {**self.trees._asdict(), "columns": self.columns, **steps}

    @classmethod
    def restore(cls, manifest: Manifest, arrays: Arrays, features: int, labels: int) -> Self:
        columns, positive = restored_columns(arrays, features), manifest["positive"]
        require(
            positive is None or (type(positive) is int and labels == 2 and positive in (0, 1)), "its task is in doubt"
        )
        steps = stored(arrays, "steps", np.float64, labels) if "steps" in arrays else None
        return cls(Trees.restore(arrays, len(columns), labels), columns, labels, positive, steps)

    def _cells(self, matrix: Matrix) -> Array:
        return np.require(dense(in_chosen_columns(matrix, self.columns)), np.float64, ("C", "W"))


def as_scores(sums: Array, positive: int | None) -> Array:
    """Bounded scores from the trees' sums. Two classes share the log-odds, as each one's lead over the other."""
    if positive is not None:
        sums = as_leads(sums) / 2
    return np.asarray(sums.clip(-LARGEST_SCORE, LARGEST_SCORE), np.float32)


@helper
def _child(trees: Trees, node: int, value: float) -> int:
    first, words = trees.set_offsets[node], trees.set_offsets[node + 1] - trees.set_offsets[node]
    if np.isnan(value):
        side = 2
    elif words == 0:
        side = 1 if value > trees.thresholds[node] else 0
    elif 0 <= value < 32 * words:
        side = 1 - ((int(trees.sets[first + int(value) // 32]) >> (int(value) % 32)) & 1)
    else:
        side = 1
    child: int = trees.children[node, side]
    return child


@kernel
def _add_trees(trees: Trees, cells: Array, sums: Array) -> None:
    for first in range(0, len(cells), _ROWS_A_PASS):
        for tree in range(len(trees.roots)):
            for row in range(first, min(first + _ROWS_A_PASS, len(cells))):
                node = trees.roots[tree]
                while trees.features[node] >= 0:
                    node = _child(trees, node, cells[row, trees.features[node]])
                sums[row, trees.labels[tree]] += trees.values[node]


@kernel
def _add_steps(trees: Trees, cells: Array, factors: Array, amounts: Array) -> None:
    for tree in range(len(trees.roots)):
        node = trees.roots[tree]
        while trees.features[node] >= 0:
            child = _child(trees, node, cells[trees.features[node]])
            amounts[trees.features[node]] += factors[trees.labels[tree]] * (trees.values[child] - trees.values[node])
            node = child
