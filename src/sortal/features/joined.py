"""A view of the texts with a view of the other columns beside it."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import hstack

from sortal.arrays import Array, Arrays, Manifest, Matrix, dense, sparse
from sortal.data.contributions import Contribution
from sortal.data.dataset import Dataset
from sortal.features.categories import Categories
from sortal.features.view import View
from sortal.runners.threads import Runner


@dataclass(frozen=True)
class JoinedView(View):
    text: View
    table: View

    @property
    def name(self) -> str:
        return f"{self.text.name}+{self.table.name}"

    @property
    def width(self) -> int:
        return self.text.width + self.table.width

    @property
    def categories(self) -> dict[str, Categories]:
        return self.table.categories

    @property
    def approximation(self) -> str | None:
        return self.text.approximation

    @property
    def format_version(self) -> int:
        return max(self.text.format_version, self.table.format_version)

    @property
    def rows_a_chunk(self) -> int | None:
        return self.text.rows_a_chunk

    def transform(self, dataset: Dataset, runner: Runner) -> Matrix:
        return side_by_side(self.text.transform(dataset, runner), self.table.transform(dataset, runner))

    def save(self) -> tuple[Manifest, Arrays]:
        (manifest, arrays), (table_manifest, table_arrays) = self.text.save(), self.table.save()
        return {**manifest, **table_manifest}, {**arrays, **table_arrays}

    def feature_names(self) -> list[str]:
        return self.text.feature_names() + self.table.feature_names()

    def contributions(self, row: Dataset, features: Array, amounts: Array) -> list[Contribution]:
        in_text = features < self.text.width
        words = self.text.contributions(row, features[in_text], amounts[in_text])
        return words + self.table.contributions(row, features[~in_text] - self.text.width, amounts[~in_text])

    def strengths(self, features: Array, weights: Array) -> Array:
        in_table = self.table.strengths(features - self.text.width, weights)
        return np.where(features < self.text.width, self.text.strengths(features, weights), in_table)

    def words_among(self, features: Array) -> list[str]:
        return self.text.words_among(features[features < self.text.width])

    def known_shares(self, dataset: Dataset) -> Array:
        return self.text.known_shares(dataset)

    def unreadable_texts(self, dataset: Dataset, matrix: Matrix) -> int | None:
        return self.text.unreadable_texts(dataset, matrix[:, : self.text.width])


def side_by_side(left: Matrix, right: Matrix) -> Matrix:
    """One matrix of both, which is dense if `left` is."""
    if isinstance(left, np.ndarray):
        return np.hstack([left, dense(right)])
    return hstack([left, sparse(right)], format="csr")
