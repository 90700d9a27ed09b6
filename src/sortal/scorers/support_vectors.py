"""A scorer that is a sum of kernels, for several two-class problems at once."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np
from scipy.sparse import issparse

from sortal.arrays import Array, Arrays, Manifest, Matrix, Sparse, dense, require, sparse, stored
from sortal.objective.kernels import KERNELS, TILE_WIDTH, Kernel, Points, dense_if_faster
from sortal.runners.blas_threads import one_blas_thread
from sortal.runners.threads import Runner
from sortal.scorers.base import Attribution, FeatureWeights, InfluentialRows, Query, Scorer, most_influential
from sortal.scorers.integrated_gradients import attribute_kernel_sum
from sortal.scorers.stored_rows import restored_rows, saved_rows

MOST_DEGREE = 20

_CELLS_AT_ONCE = 4_000_000
_FEWEST_FOR_FLOAT32 = 1024
_ALLOWED_ERROR = 1e-3
_LARGEST_SCORE = 1e6
LOWEST_SCORE = -30.0

_SLOPE = 2.0  # A row on the margin gets 0.88. Calibration rescales the scores afterwards.
_SUREST_ODDS = 14.0


@dataclass(frozen=True)
class SupportVectors(Scorer):
    kernel: Kernel
    vectors: Matrix
    rows: Array
    """Each vector's place among the training rows."""
    coefficients: Sparse
    """[vectors, problems]: yα."""
    intercepts: Array
    labels: int
    classes: Array | None
    """The labels that had rows, whose pairs are the problems. None if each label stands against the rest."""
    gives_rows_away = True

    def decisions(self, matrix: Matrix, runner: Runner) -> Array:
        """[rows, problems]. In a pair, the later class is the positive one."""
        return np.concatenate(list(self._decisions(matrix, runner)))

    def scores(self, matrix: Matrix) -> Array:
        parts = []
        for decisions in self._decisions(matrix, Runner(1)):
            part = np.clip(np.nan_to_num(decisions), -_LARGEST_SCORE, _LARGEST_SCORE)
            parts.append(part if self.classes is None else log_probabilities(part, self.classes, self.labels))
        return np.concatenate(parts, dtype=np.float32)

    @cached_property
    def weights(self) -> Matrix:
        """[features, problems], for the linear kernel."""
        return cast(Matrix, (self.coefficients.T @ self._prepared[0].rows).T)

    @cached_property
    def _prepared(self) -> tuple[Points, Array | None]:
        """The vectors as the kernel wants them, and the centre from which they are measured."""
        vectors = dense_if_faster(self.vectors)
        centre = self.kernel.centre(vectors)
        points = Points.of(vectors, centre)
        if self.kernel.name == "rbf" and len(points) > _FEWEST_FOR_FLOAT32:
            size = float(self.coefficients.power(2).sum(axis=0).max()) ** 0.5
            if size * self.kernel.float32_error(points) <= _ALLOWED_ERROR:
                points = points.rounded(np.float32)
        return points, centre

    def _decisions(self, matrix: Matrix, runner: Runner) -> Iterator[Array]:
        vectors, centre = self._prepared
        is_sparse = issparse(vectors.rows)
        height = max(1, _CELLS_AT_ONCE // max(len(self.intercepts), 1 if is_sparse else matrix.shape[1]))
        height -= height % TILE_WIDTH if height > TILE_WIDTH else 0
        for first in range(0, max(matrix.shape[0], 1), height):
            rows = matrix[first : first + height]
            with one_blas_thread(), np.errstate(over="ignore", invalid="ignore"):
                if self.kernel.name == "linear":
                    sums = dense(rows @ self.weights)
                else:
                    points = Points.of(sparse(rows) if is_sparse else dense(rows), centre)
                    points = points.rounded(vectors.squares.dtype.type)
                    sums = self.kernel.sums(vectors, self.coefficients, points, runner)
            yield sums + self.intercepts

    def save(self) -> tuple[Manifest, Arrays]:
        arrays = {"rows": self.rows.astype(np.int64), "intercepts": self.intercepts}
        arrays |= saved_rows("vectors", sparse(self.vectors, np.float32))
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

    def attribute(self, query: Query) -> Attribution:
        signs = self._signs(query.label, query.rival)
        factors, bias = self.coefficients @ signs, float(self.intercepts @ signs)
        used = np.flatnonzero(factors)
        vectors = self.vectors[used].astype(np.float64)
        found, influences = attribute_kernel_sum(self.kernel, vectors, factors[used], bias, sparse(query.row))
        shown = most_influential(influences, query.top)
        labels = [self._labels_of(vector) for vector in used[shown].tolist()]
        rows = InfluentialRows(self.rows[used[shown]], influences[shown], labels, sparse(vectors[shown]))
        return replace(found, is_lead=self.classes is not None, rows=rows)

    def feature_weights(self, label: int) -> FeatureWeights:
        factors = self.coefficients @ self._signs(label)
        return FeatureWeights("the sum of the support vectors, each times its coefficient", factors @ self.vectors)

    @property
    def stored_rows(self) -> int:
        return len(self.rows)

    @property
    def training_rows(self) -> int:
        return int(self.rows.max(initial=-1)) + 1

    def _signs(self, label: int, rival: int | None = None) -> Array:
        """For each two-class problem: 1 if the label is its positive side, −1 if its negative, else 0."""
        if self.classes is None:
            return np.asarray(1.0 * (np.arange(self.labels) == label))
        earlier, later = (self.classes[side] for side in np.triu_indices(len(self.classes), 1))
        signs = 1.0 * (later == label) - (earlier == label)
        return np.asarray(signs if rival is None else signs * ((earlier == rival) | (later == rival)))

    def _labels_of(self, vector: int) -> list[int]:
        """Its labels, as far as its coefficients tell: a multi-label row shows only the labels that it supports."""
        own = slice(*self.coefficients.indptr[vector : vector + 2])
        problems, positive = self.coefficients.indices[own], self.coefficients.data[own] > 0
        if self.classes is None:
            return sorted(problems[positive].tolist())
        return [int(self.classes[np.triu_indices(len(self.classes), 1)[int(positive[0])][problems[0]]])]


def log_probabilities(decisions: Array, classes: Array, labels: int) -> Array:
    """[rows, labels], by the second method of Wu, Lin and Weng 2004. A label outside `classes` scores lowest.

    With rᵢⱼ the chance that i beats j, it minimises Σ (rⱼᵢ·pᵢ − rᵢⱼ·pⱼ)² with Σp = 1.
    """
    count, scores = len(classes), np.full((len(decisions), labels), LOWEST_SCORE)
    if count == 2:  # The same, with no sure rows rounded into a tie.
        scores[:, classes] = -np.logaddexp(0, _SLOPE * decisions * [1, -1])
        return scores.clip(LOWEST_SCORE)
    earlier, later = np.triu_indices(count, 1)
    beats = np.zeros((len(decisions), count, count))
    beats[:, later, earlier] = 1 / (1 + np.exp(-np.clip(_SLOPE * decisions, -_SUREST_ODDS, _SUREST_ODDS)))
    beats[:, earlier, later] = 1 - beats[:, later, earlier]
    # Adding 1 to every cell adds a constant where Σp = 1, and makes the matrix invertible.
    system = 1 - beats * beats.transpose(0, 2, 1)
    system[:, range(count), range(count)] += np.square(beats).sum(axis=1)
    with one_blas_thread():
        chances = np.linalg.solve(system, np.ones((len(decisions), count, 1)))[:, :, 0]
    scores[:, classes] = np.log(np.maximum(chances / chances.sum(axis=1, keepdims=True), np.exp(LOWEST_SCORE)))
    return scores


def votes(decisions: Array, count: int) -> Array:
    """[rows, classes]: how many of its pairs each class wins, give or take a fraction that grows with its leads.

    As in LIBSVM, a tie for the most votes goes to the earliest class.
    """
    won, leads = np.zeros((2, count, len(decisions)))
    for column, earlier, later in zip(decisions.T, *np.triu_indices(count, 1), strict=True):
        won[later] += column >= 0
        won[earlier] += column < 0
        leads[later] += column
        leads[earlier] -= column
    scores = won + leads / (3 * (np.abs(leads) + 1))
    tied = np.flatnonzero((won == won.max(axis=0)).sum(axis=0) > 1)
    scores[won.argmax(axis=0)[tied], tied] = won.max(axis=0)[tied] + 0.4
    return np.asarray(scores.T)
