"""Labelled rows, read whole, for training and for testing."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from sortal.arrays import Array, Matrix
from sortal.data.dataset import LabelledData, Labels, in_columns
from sortal.data.schema import Schema
from sortal.errors import InputError, counted
from sortal.messages import worded
from sortal.reading.columns.matrix_columns import MatrixMatch
from sortal.reading.columns.values import ColumnReader, without_missing
from sortal.reading.columns.weights import read_weights, report_dominance
from sortal.reading.labels.classes import by_class_names, merged
from sortal.reading.labels.exports import with_nested_columns
from sortal.reading.labels.parsing import RowLabels, parse_labels
from sortal.reading.raw.cells import as_texts, is_blank
from sortal.reading.raw.decimals import NumberReader
from sortal.reading.raw.options import ReadOptions
from sortal.reading.raw.table import Notify, RawTable, Request, in_sequence, joined
from sortal.reading.sources.matrices import checked_matrix, is_matrix
from sortal.reading.sources.memory import label_columns, read_memory
from sortal.reading.sources.paths import Paths, read_path, read_several


@dataclass(frozen=True)
class RawData:
    table: RawTable
    matrix: Matrix | None
    given_labels: tuple[str, ...]
    """The columns of `table` that hold labels passed beside the data."""
    weights: Array | None = None
    """Any that were passed beside it too."""


def read_chunks(data: Any, request: Request) -> Iterator[RawTable]:
    if isinstance(data, RawTable):  # Already read.
        return iter([data])
    if isinstance(data, Paths):
        tables = read_several(data, request)
    else:
        tables = read_path(os.fsdecode(data), request) if is_path(data) else read_memory(data, request)
    return (with_nested_columns(table, request) for table in in_sequence([tables]))


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


class WeightedLabels(NamedTuple):
    """Labels with each row's weight, for data that has no column to hold it."""

    labels: Any
    weights: Array


class SeparateLabels(NamedTuple):
    """Labels that are none of the data's columns, even if one has their name and their values."""

    labels: Any


def read_raw(data: Any, labels: Any, request: Request) -> RawData:
    if isinstance(labels, WeightedLabels):
        return replace(read_raw(data, labels.labels, request), weights=labels.weights)
    are_apart = isinstance(labels, SeparateLabels)
    labels = labels.labels if are_apart else labels
    if labels is not None and (is_path(data) or request.options.label):
        raise InputError(
            "Labels are passed beside texts or a matrix. For a file, name the column: label=COL.", option="label"
        )
    matrix = checked_matrix(data) if is_matrix(data) else None
    if matrix is None:
        table = joined(read_chunks(data, request))
    else:
        table = RawTable("the matrix", "a matrix", {}, range(1, matrix.shape[0] + 1), unit="row", naming="none")
    if labels is None:
        table = _without_empty_rows(table, request.notify) if table.naming != "none" and table.matrix is None else table
    if not len(table):
        raise InputError(f"There are no rows in {table.source}. Give it a row for each labelled text.")
    if labels is None:
        if table.naming == "none":
            raise InputError(f"The labels are missing: with {table.form}, pass them as the next argument.")
        return RawData(table, None, ())
    columns = label_columns(labels)
    count = len(next(iter(columns.values()), []))
    if count != len(table):
        raise InputError(
            f"There are {counted(len(table), 'row')} but {counted(count, 'label')}. Give one for each row."
        )
    if table.naming == "none" and not table.columns.keys().isdisjoint(columns):
        raise InputError("A column of the labels is named 'text', as the texts are. Rename it.", column="text")
    for name in columns.keys() & table.columns.keys():
        if are_apart or as_texts(columns[name]) != as_texts(table.columns[name]):  # Else it is the label's own column.
            if len(columns) > 1:
                raise InputError(f"{name!r} names both a feature and a column of the labels. Rename one.", column=name)
            columns = {
                next(
                    free
                    for count in range(1, len(table.columns) + 2)
                    if (free := name + "'" * count) not in table.columns
                ): columns[name]
            }
    return RawData(replace(table, columns=table.columns | columns), matrix, tuple(columns))


def _without_empty_rows(table: RawTable, notify: Notify) -> RawTable:
    filled = [not all(map(is_blank, row)) for row in zip(*table.columns.values(), strict=True)]
    if all(filled):
        return table
    notify(f"Skipped {counted(filled.count(False), 'empty row')} in {table.source}.")
    return table.only(filled)


def with_labels_present(raw: RawData, parsed: RowLabels, notify: Notify) -> tuple[RawData, RowLabels]:
    """The rows that have their label, and those labels."""
    table, present = raw.table, parsed.present
    if all(present):
        return raw, parsed
    notify(
        f"Left out {counted(present.count(False), 'row')} of {table.source} with no label "
        f"(the first is {_short_place(table, present.index(False))})."
    )
    return _only(raw, parsed, present)


def _only(raw: RawData, parsed: RowLabels, wanted: Sequence[bool]) -> tuple[RawData, RowLabels]:
    matrix = None if raw.matrix is None else raw.matrix[np.flatnonzero(wanted)]
    return replace(raw, table=raw.table.only(wanted), matrix=matrix), replace(
        parsed, rows=list(compress(parsed.rows, wanted)), skipped=list(compress(parsed.skipped, wanted))
    )


def refuse_unlabelled(table: RawTable, parsed: RowLabels) -> None:
    if not any(parsed.present):
        raise InputError(
            f"No row of {table.source} has a label. " + worded("Fill them in, or choose another column with {label}.")
        )


def labelled_dataset(
    raw: RawData,
    parsed: RowLabels,
    schema: Schema,
    columns: ColumnReader,
    id_column: str | None,
    notify: Notify,
    weights: Array | None = None,
) -> tuple[LabelledData, RawTable]:
    """The rows that have their label, and the table cut down to them."""
    if weights is not None:
        if not (counts := weights > 0).all():
            notify(f"Left out {counted(int((~counts).sum()), 'row')} of {raw.table.source} with a weight of 0.")
            raw, parsed = _only(raw, parsed, counts.tolist())
        weights = weights[counts][parsed.present]
        report_dominance(weights, raw.table.source, notify)
    raw, parsed = with_labels_present(raw, parsed, notify)
    table = raw.table
    dataset = replace(
        columns.dataset(table),
        matrix=raw.matrix,
        weights=weights,
        ids=None if id_column is None else as_texts(table.cells(id_column)),
        places=None if table.places is None else np.array(table.places, np.int64),
    )
    return dataset.labelled(Labels.of(merged(parsed.rows, schema, notify), schema.kind)), table


@dataclass(frozen=True)
class TrainingReader:
    """Reads training rows by a schema that is settled: all of them at once, or any chunk of a corpus."""

    schema: Schema
    options: ReadOptions
    names: tuple[str, ...] | None = None
    """Every label of the corpus, if the rows are only a chunk of it."""

    def columns(self, table: RawTable, numbers: NumberReader | None = None) -> ColumnReader:
        columns = {name: name for name in self.schema.feature_columns}
        return ColumnReader(self.schema, columns, self.options, table, numbers)

    def labels(self, table: RawTable) -> RowLabels:
        schema = self.schema
        cells = without_missing(self._complete(table), schema.missing, ())
        parsed = parse_labels(cells, schema.columns("label"), silent, schema.label_lists, schema.label_separators)
        return replace(parsed, rows=by_class_names(parsed.rows, schema, table))

    def read(
        self, raw: RawData, parsed: RowLabels, columns: ColumnReader, notify: Notify
    ) -> tuple[LabelledData, RawTable]:
        """The rows that have their label, and the table cut down to them."""
        id_column = next(iter(self.schema.columns("id")), None)
        weights = next(
            (read_weights(raw.table, name, columns.numbers) for name in self.schema.columns("weight")), raw.weights
        )
        dataset, table = labelled_dataset(raw, parsed, self.schema, columns, id_column, notify, weights)
        if self.names is not None:
            dataset = dataset.labelled(Labels(self.names, in_columns(dataset.labels, self.names), self.schema.kind))
        return dataset, table

    def read_chunk(self, table: RawTable) -> tuple[LabelledData, RawTable]:
        """The same, with no notices: what there is to say of a chunk is no true count of the corpus."""
        table, schema = self._complete(table), self.schema
        matrix = None if schema.matrix_width is None else MatrixMatch(schema, table.source).matrix(table)
        return self.read(RawData(table, matrix, ()), self.labels(table), self.columns(table), silent)

    def _complete(self, table: RawTable) -> RawTable:
        return replace(table, columns={name: table.cells(name) for name in self.schema.roles})


def silent(_: str) -> None:
    """Drop a notice."""


def _short_place(table: RawTable, row: int) -> str:
    return table.place(row).removeprefix(f"{table.source}, ")
