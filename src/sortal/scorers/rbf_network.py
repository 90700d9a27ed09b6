"""A scorer with one hidden layer of radial units, none of which sits on a training row."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sortal.arrays import Array, Arrays, Manifest, Matrix, dense, require, stored
from sortal.objective.kernels import Kernel, Points
from sortal.runners.blas_threads import one_blas_thread
from sortal.runners.threads import checkpoint
from sortal.scorers.base import Attribution, Query, Scorer
from sortal.scorers.integrated_gradients import ALONG_A_PATH, PATH_POINTS
from sortal.scorers.stored_rows import in_chosen_columns, restored_columns, restored_matrix, saved_matrix

_ROWS_AT_ONCE = 256


@dataclass(frozen=True)
class RadialNetwork(Scorer):
    """exp(−gamma·‖p − landmarks‖²)·coefficients + p·slopes + intercepts, where p = row[columns]·projection."""

    gamma: float
    columns: Array
    projection: Array | None
    landmarks: Array
    coefficients: Array
    """[landmarks, labels]."""
    slopes: Array | None
    intercepts: Array

    def scores(self, matrix: Matrix, precision: type = np.float64) -> Array:
        """[rows, labels]. In float64, a row's score is the same alone as in a batch, once it is rounded to float32."""
        landmarks, centre, coefficients = self._in_float64 if precision is np.float64 else self._prepared(precision)
        scores, kernel = np.empty((matrix.shape[0], len(self.intercepts)), np.float32), Kernel("rbf", self.gamma)
        with one_blas_thread():
            for first in range(0, len(scores), _ROWS_AT_ONCE):
                checkpoint()
                rows = slice(first, first + _ROWS_AT_ONCE)
                points = self._projected(dense(in_chosen_columns(matrix[rows], self.columns)).astype(precision))
                sums = kernel.block(Points.of(points, centre).rounded(precision), landmarks) @ coefficients
                scores[rows] = sums + self.intercepts + (0 if self.slopes is None else points @ self.slopes)
        return scores

    def _projected(self, rows: Array) -> Array:
        return rows if self.projection is None else np.asarray(rows @ self.projection)

    @cached_property
    def _in_float64(self) -> tuple[Points, Array, Array]:
        return self._prepared(np.float64)

    def _prepared(self, precision: type) -> tuple[Points, Array, Array]:
        """The landmarks, the centre that they are measured from, and the coefficients."""
        centre = self.landmarks.mean(axis=0, dtype=np.float64)
        landmarks = Points.of(self.landmarks, centre).rounded(precision)
        return landmarks, centre, self.coefficients.astype(precision, copy=False)

    def attribute(self, query: Query) -> Attribution:
        """By integrated gradients."""
        values = dense(in_chosen_columns(query.row, self.columns))[0].astype(np.float64)
        point, (landmarks, centre, coefficients) = self._projected(values), self._in_float64
        nodes, weights = np.polynomial.legendre.leggauss(PATH_POINTS)
        path = Points.of(np.concatenate([[0], (nodes + 1) / 2, [1]])[:, None] * point, centre)
        terms = Kernel("rbf", self.gamma).block(path, landmarks) * coefficients[:, query.label]
        pulls = self.gamma * weights[:, None] * terms[1:-1]
        slopes = np.zeros(len(point)) if self.slopes is None else self.slopes[:, query.label]
        gradient = pulls.sum(axis=0) @ landmarks.rows - pulls.sum(axis=1) @ path.rows[1:-1] + slopes
        amounts = values * (gradient if self.projection is None else self.projection @ gradient)
        bias, present = float(self.intercepts[query.label]), values != 0
        score, intercept = bias + float(terms[-1].sum() + point @ slopes), bias + float(terms[0].sum())
        return Attribution(score, intercept, self.columns[present], amounts[present], approximation=ALONG_A_PATH)

    def save(self) -> tuple[Manifest, Arrays]:
        names = "columns", "projection", "coefficients", "slopes", "intercepts"
        arrays = {name: array for name in names if (array := getattr(self, name)) is not None}
        return {"gamma": self.gamma}, arrays | saved_matrix("landmarks", self.landmarks)

    @classmethod
    def restore(cls, manifest: Manifest, arrays: Arrays, features: int, labels: int) -> Self:
        gamma, columns = float(manifest["gamma"]), restored_columns(arrays, features)
        width = len(columns)
        landmarks = dense(restored_matrix(arrays, "landmarks", None, width))
        require(0 < gamma < np.inf and len(landmarks), "gamma is out of range, or there is no landmark")
        return cls(
            gamma,
            columns,
            stored(arrays, "projection", np.float32, width, width) if "projection" in arrays else None,
            landmarks,
            stored(arrays, "coefficients", np.float32, len(landmarks), labels),
            stored(arrays, "slopes", np.float32, width, labels) if "slopes" in arrays else None,
            stored(arrays, "intercepts", np.float32, labels),
        )
