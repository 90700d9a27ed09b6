"""A view is one fitted way to turn a data set's rows into a matrix."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from enum import StrEnum

import numpy as np

from sortal.arrays import Array, Arrays, Manifest, Matrix
from sortal.data.contributions import Contribution
from sortal.data.dataset import Dataset
from sortal.features.categories import Categories
from sortal.runners.threads import Runner


class Representation(StrEnum):
    """The form in which a classifier wants its features."""

    TF_IDF = "ltc"
    """Weighted terms, scaled numbers and one-hot categories, in rows of about unit length."""
    COUNTS = "counts"
    """Term counts, and columns from 0 to 1."""
    RAW = "raw"
    """A table's own columns as a dense array. With text, the same as `TF_IDF`."""


class View(ABC):
    @property
    def approximation(self) -> str | None:
        """A sentence for the user, if `contributions` do not add up exactly."""
        return None

    @property
    def rows_a_chunk(self) -> int | None:
        """The most rows to transform between two reports of progress, if it is slow."""
        return None

    @property
    @abstractmethod
    def name(self) -> str:
        """What it reads, such as `words` or `words+columns`."""

    @property
    @abstractmethod
    def width(self) -> int: ...

    @abstractmethod
    def transform(self, dataset: Dataset, runner: Runner) -> Matrix: ...

    @abstractmethod
    def save(self) -> tuple[Manifest, Arrays]: ...

    @abstractmethod
    def feature_names(self) -> list[str]:
        """A name for each column of the matrix, such as `refund`, `age`, `plan = gold` or `age is missing`."""

    @abstractmethod
    def contributions(self, row: Dataset, features: Array, amounts: Array) -> list[Contribution]:
        """The amounts of one row's features, gathered by the word or the input column that gave rise to them."""

    @property
    def levels(self) -> Array | None:
        """Each feature's count of categories, or 0 for a number, if the matrix is a table's own columns."""
        return None

    @property
    def categories(self) -> dict[str, Categories]:
        """The categories that training saw, by column."""
        return {}

    def label_rows(self, names: Sequence[str], runner: Runner) -> Array | None:
        """Each label's name as a row of the matrix, if the view knows what names mean."""
        return None

    def strengths(self, features: Array, weights: Array) -> Array:
        """How far each weighted feature deserves a place among a label's strongest. Only positive ones are listed."""
        return weights

    def words_among(self, features: Array) -> list[str]:
        """The spellings of those features that are single words."""
        return []

    def known_shares(self, dataset: Dataset) -> Array:
        """For each row, how much of its text the view knows, from 0 to 1."""
        return np.ones(dataset.size)
