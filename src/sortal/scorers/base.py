"""What every fitted classifier can do: score rows, explain a score, and save and restore itself."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from sortal.arrays import Array, Arrays, Manifest, Matrix, Sparse, dense, sparse

_BY_OCCLUSION = "Each contribution is what the score loses without that feature alone."


@dataclass(frozen=True)
class Query:
    """A row and a label to explain. Scores that mean nothing alone are set against `rival`, or the average label."""

    row: Matrix
    """One row of the matrix that the scorer takes."""
    label: int
    rival: int | None
    top: int | None = None
    """The most training rows to name."""

    def contrast(self, labels: int) -> Array:
        """A factor for each label, whose product with the labels' scores is the lead."""
        factors = np.full(labels, -1 / labels) if self.rival is None else -1.0 * (np.arange(labels) == self.rival)
        factors[self.label] += 1
        return factors


@dataclass(frozen=True)
class InfluentialRows:
    """The rows of the final fit that moved a score most."""

    rows: Array
    influences: Array
    truth: list[list[int]]
    vectors: Sparse
    columns: Array | None = None
    """The features that `vectors` has, if not all."""


@dataclass(frozen=True)
class Attribution:
    """A score as its intercept plus an amount for each of `features`."""

    score: float
    intercept: float
    features: Array = field(default_factory=lambda: np.zeros(0, np.intp))
    amounts: Array = field(default_factory=lambda: np.zeros(0))
    is_lead: bool = False
    """Whether the score is the lead over the query's rival."""
    approximation: str | None = None
    rows: InfluentialRows | None = None


class FeatureWeights(NamedTuple):
    measure: str
    weights: Array
    features: Array | None = None
    """Those that `weights` is for, if not all."""
    levels: Array | None = None
    """For a table's own columns: the category that a weight is for, or −1 for a numeric column."""


WEIGHT = "weight in the label's score"
MEAN_DIFFERENCE = "the mean in the label's training rows, less that in the others"


class Scorer(ABC):
    gives_rows_away: ClassVar[bool] = False
    """Whether training rows, or their cells, can be read out of what it saves."""

    @property
    def stored_rows(self) -> int:
        """How many whole training rows it holds."""
        return 0

    @property
    def training_rows(self) -> int:
        """How many rows of the final fit, from the first, an explanation may name."""
        return 0

    @abstractmethod
    def scores(self, matrix: Matrix) -> Array:
        """[rows, labels], finite, and higher where the label is more likely."""

    @abstractmethod
    def save(self) -> tuple[Manifest, Arrays]:
        """Plain JSON values and arrays, from which `restore` makes the same scorer."""

    @classmethod
    @abstractmethod
    def restore(cls, manifest: Manifest, arrays: Arrays, features: int, labels: int) -> Self:
        """A saved scorer, with its shapes and indices checked."""

    def attribute(self, query: Query) -> Attribution:
        """The row's score for the label, split among its features. This default zeroes each in turn."""
        row = sparse(query.row)
        count = row.nnz
        values = np.tile(row.data, (count + 2, 1))
        values[np.arange(count), np.arange(count)] = values[-1] = 0
        entries = values.ravel(), np.tile(row.indices, count + 2), count * np.arange(count + 3)
        rows = csr_array(entries, (count + 2, row.shape[1]))
        scores = self.scores(dense(rows) if isinstance(query.row, np.ndarray) else rows)[:, query.label].astype(float)
        return Attribution(scores[-2], scores[-1], row.indices, scores[-2] - scores[:-2], approximation=_BY_OCCLUSION)

    def feature_weights(self, label: int) -> FeatureWeights | None:
        """How strongly each feature marks the label, whatever the row. None if the scorer has no such summary."""
        return None


def entries_in(row: Sparse, columns: Array) -> tuple[Array, Array]:
    """The row's entries in some sorted columns: their places among those, and their values."""
    places = np.minimum(np.searchsorted(columns, row.indices), len(columns) - 1)
    kept = columns[places] == row.indices
    return places[kept], row.data[kept].astype(np.float64)


def most_influential(influences: Array, most: int | None) -> Array:
    """The places of the largest influences that are not zero, largest first."""
    return np.argsort(-np.abs(influences), kind="stable")[: np.count_nonzero(influences)][:most]
