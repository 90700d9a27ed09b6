"""A scorer that is a sum of kernels, for several two-class problems at once."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, issparse

from sortal.arrays import Array, Arrays, Manifest, Sparse, require, stored
from sortal.methods.coupling import log_probabilities
from sortal.methods.stored_rows import restored_rows, saved_rows
from sortal.runners.blas_threads import one_blas_thread
from sortal.runners.threads import Runner
from sortal.solvers.gram import KERNELS, TILE_WIDTH, Kernel, Points, dense, dense_if_narrow

MOST_DEGREE = 20

_CELLS_AT_ONCE = 4_000_000
_FEWEST_FOR_FLOAT32 = 1024
_ALLOWED_ERROR = 1e-3
_LARGEST_SCORE = 1e6


@dataclass(frozen=True)
class SupportVectors:
    kernel: Kernel
    vectors: Array | Sparse
    rows: Array
    """Each vector's place among the training rows."""
    coefficients: Sparse
    """[vectors, problems]: yα."""
    intercepts: Array
    labels: int
    classes: Array | None
    """The labels that had rows, whose pairs are the problems. None if each label stands against the rest."""

    def decisions(self, matrix: Array | Sparse, runner: Runner) -> Array:
        """[rows, problems]. In a pair, the later class is the positive one."""
        return np.concatenate(list(self._decisions(matrix, runner)))

    def scores(self, matrix: Sparse) -> Array:
        parts = []
        for decisions in self._decisions(matrix, Runner(1)):
            part = np.clip(np.nan_to_num(decisions), -_LARGEST_SCORE, _LARGEST_SCORE)
            parts.append(part if self.classes is None else log_probabilities(part, self.classes, self.labels))
        return np.concatenate(parts, dtype=np.float32)

    @cached_property
    def weights(self) -> Array | Sparse:
        """[features, problems], for the linear kernel."""
        return (self.coefficients.T @ self._prepared[0].rows).T

    @cached_property
    def _prepared(self) -> tuple[Points, Array | None]:
        """The vectors as the kernel wants them, and the centre from which they are measured."""
        vectors = dense_if_narrow(self.vectors)
        centre = self.kernel.centre(vectors)
        points = Points.of(vectors, centre)
        if self.kernel.name == "rbf" and len(points) > _FEWEST_FOR_FLOAT32:
            size = float(self.coefficients.power(2).sum(axis=0).max()) ** 0.5
            if size * self.kernel.float32_error(points) <= _ALLOWED_ERROR:
                points = points.rounded(np.float32)
        return points, centre

    def _decisions(self, matrix: Sparse, runner: Runner) -> Iterator[Array]:
        vectors, centre = self._prepared
        sparse = issparse(vectors.rows)
        height = max(1, _CELLS_AT_ONCE // max(len(self.intercepts), 1 if sparse else matrix.shape[1]))
        height -= height % TILE_WIDTH if height > TILE_WIDTH else 0
        for first in range(0, max(matrix.shape[0], 1), height):
            rows = matrix[first : first + height]
            with one_blas_thread(), np.errstate(over="ignore", invalid="ignore"):
                if self.kernel.name == "linear":
                    sums = dense(rows @ self.weights)
                else:
                    points = Points.of(csr_array(rows) if sparse else dense(rows), centre)
                    points = points.rounded(vectors.squares.dtype.type)
                    sums = self.kernel.sums(vectors, self.coefficients, points, runner)
            yield sums + self.intercepts

    def save(self) -> tuple[Manifest, Arrays]:
        arrays = {"rows": self.rows.astype(np.int64), "intercepts": self.intercepts}
        arrays |= saved_rows("vectors", csr_array(self.vectors, dtype=np.float32))
        arrays |= saved_rows("coefficients", self.coefficients)
        if self.classes is not None:
            arrays["classes"] = self.classes.astype(np.int64)
        return {"kernel": asdict(self.kernel), "pairs": self.classes is not None}, arrays

    @classmethod
    def restore(cls, manifest: Manifest, arrays: Arrays, features: int, labels: int) -> "SupportVectors":
        kernel = Kernel(**manifest["kernel"])
        require(kernel.name in KERNELS, "the kernel is unknown")
        require(type(kernel.degree) is int and 1 <= kernel.degree <= MOST_DEGREE, "the degree is out of range")
        require(0 < kernel.gamma < np.inf and 0 <= kernel.coef0 < np.inf, "gamma or coef0 is out of range")
        classes, problems = None, labels
        if manifest["pairs"]:
            classes = stored(arrays, "classes", np.int64, None)
            require(len(classes) and (np.diff(classes, prepend=-1, append=labels) > 0).all(), "a class is unknown")
            problems = len(classes) * (len(classes) - 1) // 2
        rows = stored(arrays, "rows", np.int64, None)
        require((rows >= 0).all(), "a support vector has no row")
        vectors = restored_rows(arrays, "vectors", np.float32, len(rows), features)
        coefficients = restored_rows(arrays, "coefficients", np.float64, len(rows), problems)
        intercepts = stored(arrays, "intercepts", np.float64, problems)
        return cls(kernel, vectors, rows, coefficients, intercepts, labels, classes)
