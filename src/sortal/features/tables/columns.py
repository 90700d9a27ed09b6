"""A table's numbers and categories as a matrix: as they are, or scaled and one-hot."""

from dataclasses import asdict, dataclass, replace

import numpy as np
from msgspec import convert
from scipy.sparse import csr_array, issparse

from sortal.arrays import Array, Arrays, Manifest, Sparse, require, stored
from sortal.data.dataset import Dataset
from sortal.data.schema import Schema
from sortal.features.categories import Categories
from sortal.features.tables.numbers import LARGEST, Scaling

_CELLS_A_BLOCK = 1 << 21


def numbered(width: int) -> tuple[str, ...]:
    """Names for the columns of a ready-made matrix."""
    return tuple(f"column {place}" for place in range(1, width + 1))


@dataclass(frozen=True)
class Columns:
    """A table's own columns, numbers first, as a dense array in which NaN is unknown."""

    numeric: tuple[str, ...]
    categorical: dict[str, Categories]

    @classmethod
    def fit(cls, dataset: Dataset) -> "Columns":
        numeric = tuple(dataset.numbers) if dataset.matrix is None else numbered(dataset.matrix.shape[1])
        return cls(numeric, {name: Categories.fit(cells) for name, cells in dataset.categories.items()})

    @property
    def width(self) -> int:
        return len(self.numeric) + len(self.categorical)

    @property
    def levels(self) -> Array:
        return np.array([0] * len(self.numeric) + [len(known.level_names) for known in self.categorical.values()])

    def described(self) -> list[tuple[str, str]]:
        """Each feature's name, and its input column."""
        return [(name, name) for name in (*self.numeric, *self.categorical)]

    def transform(self, dataset: Dataset) -> Array:
        if dataset.matrix is not None:
            cells = (csr_array(dataset.matrix).toarray() if issparse(dataset.matrix) else dataset.matrix).astype(float)
        else:
            levels = [known.levels(dataset.categories[name]) for name, known in self.categorical.items()]
            cells = np.stack([*(dataset.numbers[name] for name in self.numeric), *levels], axis=1, dtype=np.float64)
        return np.asarray(np.clip(cells, -LARGEST, LARGEST, out=cells))

    def save(self) -> tuple[Manifest, Arrays]:
        return {"layout": "raw", "categories": list(map(asdict, self.categorical.values()))}, {}


@dataclass(frozen=True)
class TableFeatures:
    """Scaled numbers, then a feature for each level, then a flag for each column that had missing cells."""

    columns: Columns
    scaling: Scaling
    flagged: Array
    weight: float
    """Multiplies every feature."""

    @classmethod
    def fit(cls, columns: Columns, cells: Array, length: float | None) -> "TableFeatures":
        """The fitted features.

        Rows get this root-mean-square `length`. With None they are like counts: from 0 to 1, and unweighted.
        """
        count, missing = len(columns.numeric), np.isnan(cells)
        scaling = Scaling.fit(cells[:, :count], as_counts=length is None)
        features = cls(columns, scaling, np.asarray(missing.any(axis=0)), 1.0)
        if length is None:
            return features
        # Each cell of a column that varies adds 1 on average: as a number, as a level or as a flag.
        empty_share = missing[:, :count].mean(axis=0)
        squares = np.where(scaling.scales > 0, 1, empty_share).sum() + len(columns.categorical)
        return replace(features, weight=length / float(np.sqrt(max(squares, 1))))

    @property
    def width(self) -> int:
        return int(np.maximum(self.columns.levels, 1).sum() + self.flagged.sum())

    def described(self) -> list[tuple[str, str]]:
        own = self.columns.described()
        categorical = self.columns.categorical.items()
        levels = [(f"{name} = {level}", name) for name, known in categorical for level in known.level_names]
        flags = [(f"{name} is missing", name) for (name, _), flag in zip(own, self.flagged, strict=True) if flag]
        return own[: len(self.columns.numeric)] + levels + flags

    def transform(self, dataset: Dataset) -> Sparse:
        return self.encode(self.columns.transform(dataset))

    def encode(self, cells: Array) -> Sparse:
        count, sizes = len(self.columns.numeric), np.maximum(self.columns.levels, 1)
        values = np.empty((len(cells), len(sizes) + self.flagged.sum()), np.float32)
        places = np.empty(values.shape, np.int32)
        places[:] = np.concatenate([np.cumsum(sizes) - sizes, np.arange(sizes.sum(), self.width)])
        step = max(1, _CELLS_A_BLOCK // len(sizes))
        for first in range(0, len(cells), step):
            rows = slice(first, first + step)
            missing = np.isnan(cells[rows])
            parts = self.scaling.transform(cells[rows, :count]), ~missing[:, count:], missing[:, self.flagged]
            values[rows] = np.hstack(parts) * self.weight
            places[rows, count : len(sizes)] += np.nan_to_num(cells[rows, count:]).astype(np.int32)
        starts = np.arange(0, values.size + 1, values.shape[1], dtype=np.int32 if values.size < 2**31 else np.int64)
        entries: tuple[Array, Array, Array] = values.ravel(), places.ravel(), starts
        matrix = csr_array(entries, shape=(len(cells), self.width))
        matrix.eliminate_zeros()
        return matrix

    def save(self) -> tuple[Manifest, Arrays]:
        arrays = {**vars(self.scaling), "flagged": self.flagged, "weight": np.array([self.weight])}
        return {**self.columns.save()[0], "layout": "scaled"}, arrays


def restore_table(manifest: Manifest, arrays: Arrays, schema: Schema) -> Columns | TableFeatures:
    names, known = schema.categorical_features, convert(manifest["categories"], list[Categories])
    require(len(names) == len(known), "the categories do not match the columns")
    numeric = schema.numeric_features if schema.matrix_width is None else numbered(schema.matrix_width)
    columns = Columns(numeric, dict(zip(names, known, strict=True)))
    require(columns.width > 0, "the table has no columns")
    require(manifest["layout"] in ("raw", "scaled"), "the table's layout is unknown")
    if manifest["layout"] == "raw":
        return columns
    scaling, flagged = Scaling.restore(arrays, len(columns.numeric)), stored(arrays, "flagged", np.bool_, columns.width)
    return TableFeatures(columns, scaling, flagged, float(stored(arrays, "weight", np.float64, 1)[0]))
