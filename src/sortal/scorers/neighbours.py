"""A scorer that keeps the training rows, and lets the nearest ones vote."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from sortal.arrays import Array, Arrays, Manifest, Matrix, Sparse, dense, require, sparse
from sortal.runners.threads import checkpoint
from sortal.scorers.base import (
    MEAN_DIFFERENCE,
    Attribution,
    FeatureWeights,
    InfluentialRows,
    Query,
    Scorer,
    entries_in,
    most_influential,
)
from sortal.scorers.labels import as_leads, mean_difference
from sortal.scorers.neighbour_search import DISTANCES, Index, at_unit_length
from sortal.scorers.stored_rows import in_chosen_columns, restored_columns, restored_rows, saved_rows

_NEIGHBOURS_A_CHUNK = 1 << 21


@dataclass(frozen=True)
class NeighbourScorer(Scorer):
    columns: Array
    rows: Sparse
    """The training rows in `columns`; under the cosine, at unit length."""
    truth: Sparse
    k: int
    distance: str
    binary: bool
    gives_rows_away = True

    @classmethod
    def of(cls, matrix: Sparse, truth: Sparse, columns: Array, k: int, distance: str, binary: bool) -> Self:
        return cls(columns, _comparable(matrix, columns, distance), truth, k, distance, binary)

    @cached_property
    def index(self) -> Index:
        return Index.of(self.rows, self.distance == "euclidean")

    def neighbours(self, matrix: Sparse) -> tuple[Array, Array]:
        """Each query's nearest training rows, nearest first, and their votes."""
        found, closeness = self.index.nearest(_comparable(matrix, self.columns, self.distance), self.k)
        return found, closeness if self.distance == "cosine" else np.ones_like(closeness)

    def tally(self, found: Array, votes: Array, truth: Sparse) -> Array:
        """Queries by the labels of `truth`."""
        count, k = found.shape
        ballots = csr_array((votes.ravel(), found.ravel(), k * np.arange(count + 1)), (count, truth.shape[0]))
        totals: Array = (ballots @ truth).toarray()
        return as_leads(totals) if self.binary else totals

    def scores(self, matrix: Matrix) -> Array:
        matrix = sparse(matrix)
        scores = np.empty((matrix.shape[0], self.truth.shape[1]), np.float32)
        for part in self.chunks(len(scores)):
            scores[part] = self.tally(*self.neighbours(matrix[part]), self.truth)
        return scores

    def objective_at(self, matrix: Sparse) -> Array:
        """[queries, labels, 2]: the training loss and the penalty at βₓ, which are −‖βₓ‖² and ½‖βₓ‖²."""
        squares = np.zeros((matrix.shape[0], self.truth.shape[1]))
        for part in self.chunks(len(squares)):
            for query, near in enumerate(self.neighbours(matrix[part])[0], part.start):
                checkpoint()
                squares[query] = (self.truth[near].T @ self.rows[near].astype(np.float64)).power(2).sum(axis=1)
        return np.stack([0 - squares, squares / 2], axis=-1)

    def chunks(self, queries: int) -> list[slice]:
        step = max(1, _NEIGHBOURS_A_CHUNK // min(self.k, self.rows.shape[0]))
        return [slice(first, first + step) for first in range(0, queries, step)]

    def save(self) -> tuple[Manifest, Arrays]:
        arrays = saved_rows("rows", self.rows) | saved_rows("truth", self.truth.astype(np.uint8))
        return {"k": self.k, "distance": self.distance, "binary": self.binary}, arrays | {"columns": self.columns}

    @classmethod
    def restore(cls, manifest: Manifest, arrays: Arrays, features: int, labels: int) -> Self:
        columns, k, binary = restored_columns(arrays, features), int(manifest["k"]), bool(manifest["binary"])
        rows = restored_rows(arrays, "rows", np.float32, None, len(columns))
        truth = restored_rows(arrays, "truth", np.uint8, rows.shape[0], labels).astype(bool)
        require(k >= 1 and rows.shape[0] >= 1, "there are no neighbours")
        require(manifest["distance"] in DISTANCES, "the distance is unknown")
        require(labels == 2 or not binary, "its task is in doubt")
        return cls(columns, rows, truth, k, manifest["distance"], binary)

    def attribute(self, query: Query) -> Attribution:
        row = sparse(query.row)
        (near,), (votes,) = self.neighbours(row)
        truth, vectors = self.truth[near].toarray(), self.rows[near]
        sides = 2.0 * truth[:, query.label] - 1 if self.binary else 1.0 * truth[:, query.label]
        influences = sides * votes
        shown = most_influential(influences, query.top)
        labels = [np.flatnonzero(row).tolist() for row in truth[shown]]
        nearest = InfluentialRows(near[shown], influences[shown], labels, vectors[shown], self.columns)
        found = Attribution(float(influences.sum()), 0.0, rows=nearest)
        if self.distance != "cosine":  # A vote does not depend on any one feature.
            return found
        places, values = entries_in(row, self.columns)
        amounts = values / (np.linalg.norm(values) or 1) * (sides @ vectors[:, places])
        return replace(found, features=self.columns[places], amounts=amounts)

    def feature_weights(self, label: int) -> FeatureWeights:
        own = dense(self.truth[:, [label]]).ravel().astype(bool)
        return FeatureWeights(MEAN_DIFFERENCE, mean_difference(own) @ self.rows, self.columns)

    @property
    def stored_rows(self) -> int:
        return self.training_rows

    @property
    def training_rows(self) -> int:
        return int(self.rows.shape[0])


def _comparable(matrix: Sparse, columns: Array, distance: str) -> Sparse:
    chosen = in_chosen_columns(matrix, columns)
    return at_unit_length(chosen) if distance == "cosine" else chosen.astype(np.float32, copy=False)
