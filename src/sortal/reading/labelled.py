"""Labelled rows, read whole, for training and for testing."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sortal.arrays import Array, Sparse
from sortal.errors import InputError, counted
from sortal.reading.cells import as_text, as_texts, is_blank
from sortal.reading.classes import merged
from sortal.reading.columns import Features
from sortal.reading.dataset import Dataset
from sortal.reading.labels import RowLabels, label_matrix
from sortal.reading.matrices import checked_matrix, is_matrix
from sortal.reading.memory import label_columns, read_memory
from sortal.reading.schema import Schema
from sortal.reading.sources import read_path
from sortal.reading.table import Notify, Request, Table, joined


@dataclass(frozen=True)
class Whole:
    table: Table
    matrix: Array | Sparse | None
    given_labels: tuple[str, ...]
    """The columns of `table` that hold labels passed beside the data."""


def read_chunks(data: Any, request: Request) -> Iterator[Table]:
    if isinstance(data, Table):  # Already read.
        return iter([data])
    return read_path(os.fsdecode(data), request) if is_path(data) else read_memory(data)


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def read_whole(data: Any, labels: Any, request: Request) -> Whole:
    if labels is not None and (is_path(data) or request.options.label):
        raise InputError("Labels are passed beside texts or a matrix. For a file, name the column: label=COL.")
    matrix = checked_matrix(data) if is_matrix(data) else None
    if matrix is None:
        table = joined(read_chunks(data, request))
    else:
        table = Table("the matrix", "a matrix", {}, range(1, matrix.shape[0] + 1), unit="row", naming="none")
    if labels is None:
        table = _without_empty_rows(table, request.notify) if table.naming != "none" and table.matrix is None else table
    if not len(table):
        raise InputError(f"There are no rows in {table.source}. Give it a row for each labelled text.")
    if labels is None:
        if table.naming == "none":
            raise InputError(f"The labels are missing: with {table.form}, pass them as the next argument.")
        return Whole(table, None, ())
    columns = label_columns(labels)
    count = len(next(iter(columns.values()), []))
    if count != len(table):
        raise InputError(
            f"There are {counted(len(table), 'row')} but {counted(count, 'label')}. Give one for each row."
        )
    if table.naming == "none" and not table.columns.keys().isdisjoint(columns):
        raise InputError("A column of the labels is named 'text', as the texts are. Rename it.")
    return Whole(replace(table, columns=table.columns | columns), matrix, tuple(columns))


def _without_empty_rows(table: Table, notify: Notify) -> Table:
    filled = [not all(map(is_blank, row)) for row in zip(*table.columns.values(), strict=True)]
    if all(filled):
        return table
    notify(f"Skipped {counted(filled.count(False), 'empty row')} in {table.source}.")
    return table.only(filled)


def labelled_dataset(
    whole: Whole,
    parsed: RowLabels,
    schema: Schema,
    features: Features,
    id_column: str | None,
    notify: Notify,
) -> tuple[Dataset, Table]:
    """The rows that have their label, and the table cut down to them."""
    table, matrix, rows = whole.table, whole.matrix, parsed.rows
    if not parsed.lists and not all(present := [bool(row) for row in rows]):
        if not any(present):
            raise InputError(
                f"No row of {table.source} has a label. Fill them in, or choose another column with --label."
            )
        notify(
            f"Left out {counted(present.count(False), 'row')} of {table.source} with no label "
            f"(the first is {_short_place(table, present.index(False))})."
        )
        table, rows = table.only(present), [row for row in rows if row]
        matrix = None if matrix is None else matrix[np.flatnonzero(present)]
    dataset = replace(
        features.dataset(table),
        matrix=matrix,
        labels=label_matrix(merged(rows, schema, notify), schema.multi_label),
        ids=None if id_column is None else as_texts(table.cells(id_column)),
        places=None if table.places is None else np.array(table.places, np.int64),
    )
    return dataset, table


def _short_place(table: Table, row: int) -> str:
    return table.place(row).removeprefix(f"{table.source}, ")


def group_numbers(cells: Sequence[Any]) -> Array:
    """The same number for rows with the same value. A row with none is a group by itself."""
    numbers: dict[str | int, int] = {}
    keys = (as_text(cell).strip() or row for row, cell in enumerate(cells))
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=np.int64)
