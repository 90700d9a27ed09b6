"""A scorer that is a weight matrix, kept small enough to save."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csc_array, csr_array

from sortal.arrays import Array, Arrays, Manifest, Matrix, dense, require, sparse, stored, stored_offsets
from sortal.compiling import kernel
from sortal.scorers.base import WEIGHT, Attribution, FeatureWeights, Query, Scorer

_MOST_DENSE = 8_000_000  # 32 MB.
_MOST_SPARSE = 5_000_000  # 30 MB.
_FEWEST_A_LABEL = 1000
_MANY_ENTRIES = 100_000


@dataclass(frozen=True)
class LinearScorer(Scorer):
    weights: Matrix
    """Features by labels."""
    intercepts: Array

    @staticmethod
    def bytes_needed(features: int, labels: int) -> int:
        """The most that `collect` holds."""
        return 24 * min(features * labels, max(_MOST_SPARSE, _FEWEST_A_LABEL * labels))

    @classmethod
    def collect(
        cls, blocks: Iterable[tuple[Array, Array]], labels: int, column_squares: Array, solved: int = 0
    ) -> "LinearScorer":
        """A scorer from blocks of (labels, weights whose last row is the intercept).

        A matrix too large to keep whole keeps, for each label, the weights that move its scores the most.
        If the blocks hold only `solved` of the labels, the others always score −1, as if fitted on negatives alone.
        """
        features = len(column_squares) - 1
        intercepts = np.full(labels, -1, np.float32)
        if features * labels <= _MOST_DENSE or labels <= 2:
            full = np.zeros((features, labels), np.float32)
            for block, weights in blocks:
                full[:, block], intercepts[block] = weights[:-1], weights[-1]
            return cls(full, intercepts)

        most = min(features, max(_MOST_SPARSE // (solved or labels), _FEWEST_A_LABEL))
        sizes = np.sqrt(column_squares[:-1]).astype(np.float32)
        rows, values = [np.zeros(0, np.int32)] * labels, [np.zeros(0, np.float32)] * labels
        for block, weights in blocks:
            intercepts[block] = weights[-1]
            for label, column in zip(block, np.ascontiguousarray(weights[:-1].T), strict=True):
                kept = np.flatnonzero(column)
                if len(kept) > most:
                    kept = kept[np.argpartition(np.abs(column[kept]) * sizes[kept], -most)[-most:]]
                rows[label], values[label] = kept.astype(np.int32), column[kept]
        starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
        by_label = csc_array((np.concatenate(values), np.concatenate(rows), starts), shape=(features, labels))
        return cls(by_label.tocsr(), intercepts)

    def scores(self, matrix: Matrix) -> Array:
        if isinstance(matrix, np.ndarray) or not isinstance(self.weights, np.ndarray) or matrix.nnz < _MANY_ENTRIES:
            return np.asarray(dense(matrix @ self.weights) + self.intercepts)
        scores = np.zeros((matrix.shape[0], len(self.intercepts)), np.result_type(matrix.dtype, np.float32))
        _add_products(matrix.indptr, matrix.indices, matrix.data, self.weights, scores)
        scores += self.intercepts
        return scores

    def attribute(self, query: Query) -> Attribution:
        row, intercept = sparse(query.row), float(self.intercepts[query.label])
        amounts = row.data.astype(np.float64) * dense(self.weights[row.indices][:, [query.label]]).ravel()
        return Attribution(intercept + float(amounts.sum()), intercept, row.indices, amounts)

    def feature_weights(self, label: int) -> FeatureWeights:
        return FeatureWeights(WEIGHT, dense(self.weights[:, [label]]).ravel())

    def save(self) -> tuple[Manifest, Arrays]:
        if isinstance(self.weights, np.ndarray):
            return {"layout": "dense"}, {"weights": self.weights, "intercepts": self.intercepts}
        return {"layout": "sparse"}, {
            "offsets": self.weights.indptr.astype(np.int64),
            "labels": self.weights.indices.astype(_index_type(len(self.intercepts))),
            "weights": self.weights.data,
            "intercepts": self.intercepts,
        }

    @classmethod
    def restore(cls, manifest: Manifest, arrays: Arrays, features: int, labels: int) -> "LinearScorer":
        intercepts = stored(arrays, "intercepts", np.float32, labels)
        if manifest["layout"] == "dense":
            return cls(stored(arrays, "weights", np.float32, features, labels), intercepts)
        values = stored(arrays, "weights", np.float32, None)
        owners = stored(arrays, "labels", _index_type(labels), len(values))
        require((owners < labels).all(), "a weight belongs to no label")
        offsets = stored_offsets(arrays, "offsets", features, len(values)).astype(np.int32)
        return cls(csr_array((values, owners.astype(np.int32), offsets), shape=(features, labels)), intercepts)


def _index_type(labels: int) -> type:
    return np.uint16 if labels <= 2**16 else np.uint32


@kernel
def _add_products(starts: Array, columns: Array, values: Array, weights: Array, scores: Array) -> None:
    """The same sums as SciPy's, in the same order, but with this processor's widest instructions."""
    for row in range(len(scores)):
        sums = scores[row]
        for entry in range(starts[row], starts[row + 1]):
            value, own = values[entry], weights[columns[entry]]
            for label in range(len(sums)):
                sums[label] += value * own[label]
