"""Rows as the rest of Sortal sees them, whatever they were read from."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sortal.arrays import Array, Sparse


@dataclass(frozen=True)
class Labels:
    names: tuple[str, ...]
    """Sorted."""
    matrix: Sparse
    """Rows by names, of booleans, with sorted indices. One entry a row unless `multi_label`."""
    multi_label: bool

    @property
    def counts(self) -> dict[str, int]:
        return dict(zip(self.names, self.matrix.sum(axis=0).tolist(), strict=True))


@dataclass(frozen=True)
class Dataset:
    source: str
    """What to call it in a message."""
    size: int
    texts: dict[str, list[str]] = field(default_factory=dict)
    """By column, in the schema's order. A missing text is empty."""
    matrix: Array | Sparse | None = None
    """Finite numbers, given ready-made in place of columns."""
    labels: Labels | None = None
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

    def missing_cells(self) -> dict[str, int]:
        """How many there are in each numeric or categorical column."""
        numbers = {name: int(np.isnan(cells).sum()) for name, cells in self.numbers.items()}
        return numbers | {name: cells.count(None) for name, cells in self.categories.items()}
