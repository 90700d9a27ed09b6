"""Rows as the rest of Sortal sees them, whatever they were read from."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from sortal.arrays import Array, Matrix, Sparse, sparse, stacked
from sortal.targets.kinds import TargetKind

RowIndex: TypeAlias = Array | slice
_BY_NAME = ("texts", "numbers", "categories", "kept", "unused")
_BY_ROW = ("matrix", "ids", "groups", "times", "places", "weights", "draws")


@dataclass(frozen=True)
class Labels:
    names: tuple[str, ...]
    """In the kind's order."""
    matrix: Sparse
    """Rows by names, of booleans, with sorted indices. One entry a row unless the kind allows several."""
    kind: TargetKind

    def __post_init__(self) -> None:
        object.__setattr__(self, "kind", self.kind.among(self.names))

    @classmethod
    def of(cls, rows: Sequence[Sequence[str]], kind: TargetKind) -> Self:
        return cls(*kind.coded(rows), kind)

    @property
    def counts(self) -> dict[str, int]:
        return dict(zip(self.names, self.matrix.sum(axis=0).tolist(), strict=True))

    @cached_property
    def used(self) -> Array:
        """The numbers of the labels that some row has. A list of classes may name many more."""
        return np.flatnonzero(np.bincount(self.matrix.indices, minlength=len(self.names)))

    @property
    def set_numbers(self) -> Array:
        """For each row, a number that the rows with just the same labels share."""
        if not self.kind.multi_label:
            return self.matrix.indices
        keys = self.matrix.astype(np.float64) @ np.random.default_rng(0).random(len(self.names))
        return np.unique(keys, return_inverse=True)[1]

    def take(self, rows: RowIndex) -> "Labels":
        """These rows' labels. Every label keeps its column, even if none of the rows has it."""
        return replace(self, matrix=self.matrix[rows])


@dataclass(frozen=True)
class Dataset:
    source: str
    """What to call it in a message."""
    size: int
    texts: dict[str, list[str]] = field(default_factory=dict)
    """By column, in the schema's order. A missing text is empty."""
    matrix: Matrix | None = None
    """Finite numbers, given ready-made in place of columns."""
    ids: list[str] | None = None
    groups: Array | None = None
    """Integers. Rows that share one stay in one fold."""
    kept: dict[str, list[Any]] = field(default_factory=dict)
    """Input columns to carry through to the output, as they were read."""
    numbers: dict[str, Array] = field(default_factory=dict)
    """By column, in the schema's order, as float64. A missing cell is NaN, and no value is infinite."""
    categories: dict[str, list[str | None]] = field(default_factory=dict)
    """By column, in the schema's order. A missing cell is None."""
    times: Array | None = None
    """In training, if a column orders the rows: finite float64 numbers, or dates as seconds since 1970."""
    places: Array | None = None
    """Each row's number in the input, from 1, if rows were left out."""
    weights: Array | None = None
    """Positive, if a column gave them."""
    draws: Array | None = None
    """How each row came to be labelled, if they are no plain sample. Only those drawn at "random" are like new rows."""
    sources: dict[str, str] = field(default_factory=dict)
    """For each feature that is worked out from dates, the input column that it comes from."""
    unused: dict[str, list[str]] = field(default_factory=dict)
    """Until the rows are diagnosed: the short cells of columns that are no feature, but may group or order them."""

    @property
    def feature_names(self) -> list[str]:
        return [*self.texts, *self.numbers, *self.categories]

    def missing_cells(self) -> dict[str, int]:
        """How many there are in each numeric or categorical column."""
        numbers = {name: int(np.count_nonzero(np.isnan(cells))) for name, cells in self.numbers.items()}
        return numbers | {name: cells.count(None) for name, cells in self.categories.items()}

    def filled_rows(self) -> Array:
        """A mask of the rows that have any feature."""
        filled = np.zeros(self.size, bool) if self.matrix is None else sparse(self.matrix, bool).sum(axis=1) > 0
        for empty in self.empty_cells().values():
            filled |= ~empty
        return filled

    def empty_cells(self) -> dict[str, Array]:
        """A mask for each feature column."""
        named: dict[str, Sequence[str | None]] = {**self.texts, **self.categories}
        blank = {name: np.array([not cell or cell.isspace() for cell in cells], bool) for name, cells in named.items()}
        return blank | {name: np.isnan(numbers) for name, numbers in self.numbers.items()}

    def take(self, rows: RowIndex) -> Self:
        """These rows, in this order."""
        taken = {name: _take(getattr(self, name), rows) for name in _BY_ROW}
        taken |= {kind: {name: _take(cells, rows) for name, cells in getattr(self, kind).items()} for kind in _BY_NAME}
        return replace(self, size=len(range(self.size)[rows] if isinstance(rows, slice) else rows), **taken)

    def concat(self, other: Self) -> Self:
        """These rows and then the other's. Ids, groups and the like are dropped unless both have them."""
        joined = {name: _concat(getattr(self, name), getattr(other, name)) for name in _BY_ROW}
        for kind in _BY_NAME:
            theirs = getattr(other, kind)
            joined[kind] = {
                name: _concat(ours, theirs[name]) for name, ours in getattr(self, kind).items() if name in theirs
            }
        return replace(self, size=self.size + other.size, **joined)

    def chunks(self, size: int) -> Iterator[Self]:
        """Consecutive rows, at most `size` at a time."""
        return (self.take(slice(first, first + size)) for first in range(0, self.size, size))

    def select(self, names: Collection[str]) -> Self:
        """The same rows with only these feature columns."""
        kinds: dict[str, Any] = {"texts": self.texts, "numbers": self.numbers, "categories": self.categories}
        kinds = {kind: {name: all_[name] for name in all_ if name in names} for kind, all_ in kinds.items()}
        return replace(self, **kinds)

    def without(self, columns: Collection[str]) -> Self:
        """The same rows without these columns, or the features that are worked out from them."""
        return self.select([name for name in self.feature_names if self.sources.get(name, name) not in columns])

    def features(self) -> "Dataset":
        """The same rows, with nothing else."""
        return Dataset(
            self.source, self.size, self.texts, self.matrix, numbers=self.numbers, categories=self.categories
        )

    def documents(self) -> list[str]:
        """Each row's text columns, as one text."""
        columns = list(self.texts.values())
        return columns[0] if len(columns) == 1 else ["\n".join(parts) for parts in zip(*columns, strict=True)]

    def labelled(self, labels: Labels) -> "LabelledData":
        return LabelledData(**{**vars(self), "labels": labels})


@dataclass(frozen=True, kw_only=True)
class LabelledData(Dataset):
    labels: Labels

    def take(self, rows: RowIndex) -> Self:
        return replace(super().take(rows), labels=self.labels.take(rows))

    def concat(self, other: Self) -> Self:
        """These rows and then the other's, whose labels must have the same columns."""
        labels = replace(self.labels, matrix=stacked(self.labels.matrix, other.labels.matrix))
        return replace(super().concat(other), labels=labels)


def _take(cells: Any, rows: RowIndex) -> Any:
    if isinstance(cells, list) and not isinstance(rows, slice):
        return [cells[row] for row in rows.tolist()]
    return None if cells is None else cells[rows]


def _concat(top: Any, bottom: Any) -> Any:
    if top is None or bottom is None:
        return None
    return top + bottom if isinstance(top, list) else stacked(top, bottom)


def in_columns(labels: Labels, names: Sequence[str]) -> Sparse:
    """The label matrix with a column for each of `names`, which include its own."""
    column_of = {name: column for column, name in enumerate(names)}
    columns = np.array([column_of[name] for name in labels.names], np.int32)
    old = labels.matrix
    matrix = csr_array((old.data.copy(), columns[old.indices], old.indptr), shape=(old.shape[0], len(names)))
    matrix.sort_indices()
    return matrix


def numbered_values(cells: Iterable[Hashable]) -> Array:
    """A number for each cell, from 0, which is the same for equal cells."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(cell, len(numbers)) for cell in cells], np.int64)
