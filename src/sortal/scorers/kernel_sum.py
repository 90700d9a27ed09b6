"""A scorer that is a sum of radial kernels on some training rows, with a coefficient for every row and label."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from sortal.arrays import Array, Arrays, Manifest, Matrix, Sparse, dense, require, sparse, stored
from sortal.objective.kernels import Kernel, Points
from sortal.runners.blas_threads import one_blas_thread
from sortal.runners.threads import checkpoint
from sortal.scorers.base import (
    MEAN_DIFFERENCE,
    Attribution,
    FeatureWeights,
    InfluentialRows,
    Query,
    Scorer,
    most_influential,
)
from sortal.scorers.integrated_gradients import attribute_kernel_sum
from sortal.scorers.labels import mean_difference
from sortal.scorers.stored_rows import restored_matrix, restored_rows, saved_matrix, saved_rows

_ROWS_AT_ONCE = 256


@dataclass(frozen=True)
class KernelSum(Scorer):
    gamma: float
    vectors: Matrix
    coefficients: Array
    """[vectors, labels]."""
    intercepts: Array
    rows: Array
    """Each vector's place among the training rows, or −1 for a label's name."""
    truth: Sparse
    """Each vector's labels."""
    gives_rows_away = True

    @property
    def stored_rows(self) -> int:
        return int(np.count_nonzero(self.rows >= 0))

    @property
    def training_rows(self) -> int:
        return int(self.rows.max(initial=-1)) + 1

    def scores(self, matrix: Matrix, precision: type = np.float64) -> Array:
        """[rows, labels]. In float64, a row's score is the same alone as in a batch, once it is rounded to float32."""
        vectors, centre, coefficients = self._in_float64 if precision is np.float64 else self._prepared(precision)
        like = dense if isinstance(self.vectors, np.ndarray) else sparse
        scores, kernel = np.empty((matrix.shape[0], len(self.intercepts)), np.float32), Kernel("rbf", self.gamma)
        with one_blas_thread():
            for first in range(0, len(scores), _ROWS_AT_ONCE):
                checkpoint()
                rows = slice(first, first + _ROWS_AT_ONCE)
                points = Points.of(like(matrix[rows]), centre).rounded(precision)
                scores[rows] = kernel.block(points, vectors) @ coefficients + self.intercepts
        return scores

    @cached_property
    def _in_float64(self) -> tuple[Points, Array | None, Array]:
        return self._prepared(np.float64)

    def _prepared(self, precision: type) -> tuple[Points, Array | None, Array]:
        """The vectors, the centre that they are measured from, and the coefficients."""
        centre = Kernel("rbf").centre(self.vectors)
        return (
            Points.of(self.vectors, centre).rounded(precision),
            centre,
            self.coefficients.astype(precision, copy=False),
        )

    def attribute(self, query: Query) -> Attribution:
        factors, bias = self.coefficients[:, query.label].astype(np.float64), float(self.intercepts[query.label])
        kernel, row = Kernel("rbf", self.gamma), sparse(query.row)
        found, influences = attribute_kernel_sum(kernel, self.vectors.astype(np.float64), factors, bias, row)
        closeness = np.divide(influences, factors, out=np.zeros(len(factors)), where=(factors != 0) & (self.rows >= 0))
        nearest = most_influential(closeness, query.top)
        labels = [np.flatnonzero(marks).tolist() for marks in self.truth[nearest].toarray()]
        rows = InfluentialRows(self.rows[nearest], influences[nearest], labels, sparse(self.vectors[nearest]))
        return replace(found, rows=rows)

    def feature_weights(self, label: int) -> FeatureWeights:
        own = dense(self.truth[:, [label]]).ravel().astype(bool)
        return FeatureWeights(MEAN_DIFFERENCE, mean_difference(own) @ self.vectors)

    def save(self) -> tuple[Manifest, Arrays]:
        arrays = {"coefficients": self.coefficients, "intercepts": self.intercepts, "rows": self.rows.astype(np.int64)}
        return {"gamma": self.gamma}, arrays | saved_matrix("vectors", self.vectors) | saved_rows(
            "truth", self.truth.astype(np.uint8)
        )

    @classmethod
    def restore(cls, manifest: Manifest, arrays: Arrays, features: int, labels: int) -> Self:
        gamma, rows = float(manifest["gamma"]), stored(arrays, "rows", np.int64, None)
        require(0 < gamma < np.inf and len(rows) and (rows >= -1).all(), "gamma or a row is out of range")
        return cls(
            gamma,
            restored_matrix(arrays, "vectors", len(rows), features),
            stored(arrays, "coefficients", np.float32, len(rows), labels),
            stored(arrays, "intercepts", np.float32, labels),
            rows,
            restored_rows(arrays, "truth", np.uint8, len(rows), labels).astype(bool),
        )
