"""A row's numbers and categories, from a table or from a ready-made matrix."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sortal.arrays import Array, Arrays, Manifest, Matrix, Sparse, dense, prefixed, sparse
from sortal.data.contributions import Contribution
from sortal.data.dataset import Dataset
from sortal.features.categories import Categories
from sortal.features.tables.columns import Columns, TableFeatures, numbered
from sortal.features.tables.numbers import LARGEST
from sortal.features.view import View
from sortal.runners.threads import Runner

FARTHEST = 1e9  # Keeps the scores of wild values finite.


@dataclass(frozen=True)
class TableView(View):
    features: Columns | TableFeatures
    name = "columns"

    @property
    def width(self) -> int:
        return self.features.width

    @property
    def columns(self) -> Columns:
        return self.features if isinstance(self.features, Columns) else self.features.columns

    @property
    def levels(self) -> Array | None:
        return self.features.levels if isinstance(self.features, Columns) else None

    @property
    def categories(self) -> dict[str, Categories]:
        return self.columns.categorical

    def transform(self, dataset: Dataset, runner: Runner) -> Matrix:
        return self.features.transform(dataset)

    def save(self) -> tuple[Manifest, Arrays]:
        manifest, arrays = self.features.save()
        return {"table": manifest}, prefixed("table", arrays)

    def feature_names(self) -> list[str]:
        return [name for name, _ in self._described]

    def contributions(self, row: Dataset, features: Array, amounts: Array) -> list[Contribution]:
        totals = defaultdict[str, float](float)
        for feature, amount in zip(features.tolist(), amounts.tolist(), strict=True):
            totals[self._described[feature][1]] += amount
        cells: dict[str, float | str | None] = {name: cells[0] for name, cells in row.categories.items()}
        numbers = [cells[0] for cells in row.numbers.values()] if row.matrix is None else dense(row.matrix)[0]
        for name, number in zip(self.columns.numeric, numbers, strict=True):
            cells[name] = None if np.isnan(number) else float(number)
        return [Contribution(name, "column", total, cells[name]) for name, total in totals.items()]

    def strengths(self, features: Array, weights: Array) -> Array:
        # A category can only speak for a label by being there, but a number can by being low.
        return np.where(features < len(self.columns.numeric), np.abs(weights), weights)

    @cached_property
    def _described(self) -> list[tuple[str, str]]:
        return self.features.described()


@dataclass(frozen=True)
class SparseMatrixView(View):
    """A ready-made matrix that is mostly empty. It keeps its zeros, and its columns their relative sizes."""

    scales: Array
    name = "matrix"

    @classmethod
    def fit(cls, matrix: Matrix, as_counts: bool) -> "SparseMatrixView":
        rows, width = matrix.shape
        values = (matrix if isinstance(matrix, np.ndarray) else matrix.data).astype(np.float64)
        length = 1 if as_counts else np.sqrt(np.square(np.clip(values, -LARGEST, LARGEST)).sum() / rows)
        return cls(np.full(width, 1 / (length or 1)))

    @property
    def width(self) -> int:
        return len(self.scales)

    def transform(self, dataset: Dataset, runner: Runner) -> Sparse:
        scaled = sparse(dataset.matrix, np.float64, copy=True)
        scaled.sum_duplicates()
        values = np.clip(scaled.data, -LARGEST, LARGEST)
        scaled.data = np.clip(values * self.scales[scaled.indices], -FARTHEST, FARTHEST)
        return scaled.astype(np.float32)

    def save(self) -> tuple[Manifest, Arrays]:
        return {}, {"scales": self.scales}

    def feature_names(self) -> list[str]:
        return list(numbered(self.width))

    def contributions(self, row: Dataset, features: Array, amounts: Array) -> list[Contribution]:
        cells = dense(sparse(row.matrix)[:, features])[0].astype(float)
        parts = zip(features.tolist(), amounts.tolist(), cells.tolist(), strict=True)
        return [Contribution(f"column {feature + 1}", "column", amount, cell) for feature, amount, cell in parts]
