"""The list and the pool under one view, with the work on them that no label changes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, diags_array

from sortal.arrays import Array, Matrix, Sparse, dense, sparse
from sortal.runners.threads import checkpoint
from sortal.scorers.class_list import ListedTexts
from sortal.solvers.kernel.landmarks import distinct_rows, landmarks_of

_NEIGHBOURS, _ROWS_AT_ONCE = 10, 256
_HOPS, _FROM_NEIGHBOURS, _LABELS_TO_HALVE_THAT = 2, 0.8, 1500
_SHARPNESS, _EVENING_STEPS, _EVENING = 2.5, 5, 0.5
_EVEN, _SKEWED = 0.2, 0.4  # The shares' divergence from even ones, in nats.
_LANDMARKS, _LAM, _JITTER = 1500, 0.2, 1e-3
GAMMA = 0.5


@dataclass(frozen=True)
class Pool:
    texts: ListedTexts
    matrix: Matrix
    """The unlabelled rows, at unit length. There may be none."""

    @cached_property
    def anchors(self) -> Matrix:
        """[classes, features]: the mean direction of each class's texts."""
        count = self.texts.matrix.shape[0]
        owners = csr_array((np.ones(count, np.float32), np.arange(count), self.texts.starts))
        return unit_rows(owners @ self.texts.matrix)

    @property
    def nearness(self) -> float:
        """The share of a score that goes to the nearest text. With only names, that is the anchor itself."""
        return 0.5 if self.texts.matrix.shape[0] >= len(self.texts.starts) else 0.0

    @cached_property
    def nearest(self) -> Array | float:
        """That part of the pool's scores."""
        return self.nearness and self.nearness * self.texts.cosines(self.matrix)

    @cached_property
    def squares(self) -> Array:
        return np.asarray(self.matrix.T @ self.matrix)

    @cached_property
    def network(self) -> tuple[Array, Array, Array]:
        """Means of near rows; the pool's kernel with them; and the least squares' matrix for that, with its penalty."""
        rows = dense(self.matrix)
        distinct = rows[distinct_rows(rows)]
        landmarks = landmarks_of(distinct, np.zeros(len(distinct), np.intp), _LANDMARKS, 0, 0)
        landmarks = landmarks.astype(np.float16).astype(np.float32)
        units = radial(rows, landmarks)
        squares = _LAM * (radial(landmarks, landmarks) + _JITTER * np.eye(len(landmarks)))
        for part in np.array_split(units, len(units) // 2000 + 1):
            checkpoint()
            precise = part.astype(np.float64)  # The units are so alike that float32 would lose their differences.
            squares += precise.T @ precise
        return landmarks, units, squares

    def evenness(self, scores: Array) -> tuple[Array, float]:
        """How many rows each class would take, and how even that is: from 0 if skewed, to 1."""
        smooth, classes = self.smoothed(scores), scores.shape[1]
        counts = np.bincount(smooth.argmax(axis=1)[np.ptp(smooth, axis=1) > 0], minlength=classes)
        shares = shares_of(counts)
        return counts, float(np.clip((_SKEWED - shares @ np.log(shares * classes)) / (_SKEWED - _EVEN), 0, 1))

    def smoothed(self, scores: Array, labels: int = 0) -> Array:
        """Each row's scores, mixed with its neighbours', less so as `labels` grow. Rows of terms have no neighbours."""
        found, share = scores, _FROM_NEIGHBOURS / (1 + labels / _LABELS_TO_HALVE_THAT)
        if isinstance(self.matrix, np.ndarray) and len(scores) > _NEIGHBOURS * scores.shape[1] // 2 + _NEIGHBOURS:
            for _ in range(_HOPS):
                found = (1 - share) * scores + share * (self._graph @ found)
        return found

    @cached_property
    def _graph(self) -> Sparse:
        """Links to and from each row's nearest others, which sum to 1."""
        count, blocks = self.matrix.shape[0], []
        for first in range(0, count, _ROWS_AT_ONCE):
            checkpoint()
            cosines = np.asarray(self.matrix[first : first + _ROWS_AT_ONCE] @ self.matrix.T)
            np.fill_diagonal(cosines[:, first:], -np.inf)
            blocks.append(np.argpartition(cosines, -_NEIGHBOURS, axis=1)[:, -_NEIGHBOURS:].copy())
        ends = np.vstack(blocks).ravel()
        links = csr_array((np.ones(len(ends), np.float32), ends, _NEIGHBOURS * np.arange(count + 1)), (count, count))
        both = links + links.T
        return sparse(diags_array(1 / both.sum(axis=1)) @ both)


def radial(rows: Array, others: Array) -> Array:
    """exp(−gamma·‖row − other‖²), as [rows, others]."""
    found = rows @ (2 * GAMMA * others.T)
    found -= GAMMA * np.square(rows).sum(axis=1, keepdims=True)
    found -= GAMMA * np.square(others).sum(axis=1)
    return np.asarray(np.exp(found, out=found))


def shares_of(counts: Array) -> Array:
    smoothed = counts + 1 + 0.1 * counts.mean()
    return np.asarray(smoothed / smoothed.sum())


def spread(scores: Array) -> float:
    """How far a row's scores usually differ."""
    return float(scores.std(axis=1).mean()) or 1.0


def soft_labels(scores: Array, evenness: float) -> Array:
    """Each row's chances. In an even pool, the classes' shares are brought part of the way to equal."""
    odds = np.exp((scores - scores.max(axis=1, keepdims=True)) * (_SHARPNESS / spread(scores)))
    chances = odds / odds.sum(axis=1, keepdims=True) + np.float32(1e-12)
    factors: Array = np.ones(scores.shape[1], np.float32)
    for _ in range(_EVENING_STEPS):
        factors = (len(factors) / len(scores) * (1 / (chances @ factors)) @ chances) ** (-_EVENING * evenness)
    return np.asarray(chances * factors / (chances @ factors)[:, None])


def unit_rows(matrix: Matrix) -> Matrix:
    """The rows at length 1, unless they are zero."""
    scales = diags_array((1 / np.sqrt(np.maximum((matrix * matrix).sum(axis=1), 1e-20))).astype(np.float32))
    return np.asarray(scales @ matrix) if isinstance(matrix, np.ndarray) else sparse(scales @ matrix)
