"""Each row's best-scoring labels. Tuning and deciding see only these, so rows × labels is never held whole."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sortal.arrays import Array, Sparse
from sortal.compiling import helper, kernel
from sortal.targets.kinds import TargetKind


class Shortlist(NamedTuple):
    """Both are [rows, depth], best score first."""

    labels: Array
    scores: Array

    @classmethod
    def empty(cls, *shape: int) -> "Shortlist":
        return cls(np.zeros(shape, np.int32), np.full(shape, -np.inf, np.float32))

    @classmethod
    def of(cls, scores: Array, depth: int) -> "Shortlist":
        """The shortlists, from all of the labels' scores. Of equal scores, the earlier label comes first."""
        best = cls.empty(len(scores), depth)
        _offer_rows(np.ascontiguousarray(scores, np.float32), best.labels, best.scores)
        return best

    def first(self, depth: int) -> "Shortlist":
        return Shortlist(*(np.ascontiguousarray(array[:, :depth]) for array in self))

    def take(self, rows: Array | slice) -> "Shortlist":
        return Shortlist(self.labels[rows], self.scores[rows])

    def matrix(self, values: Array, label_count: int) -> Sparse:
        """Rows by labels, from one value for each place on the list. Zeros are left out."""
        kept = values != 0
        starts = np.concatenate([[0], np.cumsum(kept.sum(axis=1))])
        matrix = csr_array((values[kept], self.labels[kept], starts), shape=(len(values), label_count))
        matrix.sort_indices()
        return matrix


@dataclass(frozen=True)
class HeldOut:
    """Shortlists from models that did not see these rows, beside the truth."""

    shortlist: Shortlist
    truth: Sparse
    kind: TargetKind
    positive: int | None = None
    always_trained: Array | None = None
    """For each label, whether every one of those models saw rows of it."""
    weights: Array | None = None
    """Each row's, with a mean of 1."""

    def weighted(self, rows: Array) -> Array:
        """Each row's weight, or 0 outside the mask."""
        return np.asarray(rows * (1.0 if self.weights is None else self.weights))

    @property
    def label_count(self) -> int:
        return int(self.truth.shape[1])

    @cached_property
    def hits(self) -> Array:
        """For each place on each list, whether the row has that label."""
        hits = np.zeros(self.shortlist.labels.shape, bool)
        starts, labels = self.truth.indptr.astype(np.int64), self.truth.indices.astype(np.int32)
        _mark_hits(self.shortlist.labels, starts, labels, hits)
        return hits

    @cached_property
    def by_label(self) -> Array:
        """The flat places of the lists, by label and then by falling score."""
        return np.lexsort((-self.shortlist.scores.ravel(), self.shortlist.labels.ravel()))

    def first(self, depth: int) -> "HeldOut":
        return self if depth == self.shortlist.labels.shape[1] else replace(self, shortlist=self.shortlist.first(depth))

    def support(self, rows: Array) -> Array:
        """The weight of the rows in a mask that have each label."""
        weights = np.repeat(self.weighted(rows), np.diff(self.truth.indptr))
        return np.bincount(self.truth.indices, weights, self.label_count)


@helper
def _offer(label: int, score: float, labels: Array, scores: Array, row: int) -> None:
    place = scores.shape[1] - 1
    while place > 0 and score > scores[row, place - 1]:
        labels[row, place], scores[row, place] = labels[row, place - 1], scores[row, place - 1]
        place -= 1
    labels[row, place], scores[row, place] = label, score


@kernel
def _offer_rows(offered: Array, labels: Array, scores: Array) -> None:
    for row in range(len(offered)):
        for label in range(offered.shape[1]):
            if offered[row, label] > scores[row, -1]:
                _offer(label, offered[row, label], labels, scores, row)


@kernel
def offer_block(
    first_rows: Array,
    lengths: Array,
    owners: Array,
    offered: Array,
    labels: Array,
    scores: Array,
    lowest: Array,
) -> None:
    """Merge in `offered[c]`: label `owners[c]`'s scores for consecutive rows. `lowest` is each list's last score."""
    for column in range(len(owners)):
        for step in range(lengths[column]):
            row = first_rows[column] + step
            if offered[column, step] > lowest[row]:
                _offer(owners[column], offered[column, step], labels, scores, row)
                lowest[row] = scores[row, -1]


@kernel
def _mark_hits(listed: Array, starts: Array, true_labels: Array, hits: Array) -> None:
    for row in range(len(listed)):
        for entry in range(starts[row], starts[row + 1]):
            for place in range(listed.shape[1]):
                hits[row, place] |= listed[row, place] == true_labels[entry]
