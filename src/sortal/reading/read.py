"""Reading data to train on, to test on, to predict for, or to describe."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from sortal.arrays import Array, Sparse
from sortal.errors import InputError, counted, listed
from sortal.reading.blanks import Blanks
from sortal.reading.cells import as_texts
from sortal.reading.classes import refuse_unlearnable, report_lookalikes, with_positive
from sortal.reading.columns import Features, missing_spellings, without_missing
from sortal.reading.dataset import Dataset, Labels
from sortal.reading.labelled import group_numbers, labelled_dataset, read_chunks, read_whole
from sortal.reading.labels import parse_labels
from sortal.reading.matching import match_features, match_id, match_labels
from sortal.reading.matrices import checked_matrix, is_matrix
from sortal.reading.memory import TEXT_COLUMN
from sortal.reading.names import resolve
from sortal.reading.options import Column, ReadOptions, columns_of
from sortal.reading.roles import assign_roles
from sortal.reading.schema import Schema
from sortal.reading.table import CHUNK_ROWS, Notify, Request, Table
from sortal.reading.times import read_times


@dataclass(frozen=True)
class DataDescription:
    source: str
    format: str
    """With its dialect, in words."""
    rows: int
    """Those that training would use."""
    task: str
    columns: dict[str, str]
    labels: dict[str, int]
    duplicate_texts: int
    """Rows whose text is that of an earlier row."""
    empty_texts: int


@dataclass(frozen=True)
class _Inferred:
    dataset: Dataset
    labels: Labels
    schema: Schema
    table: Table
    empty_texts: int


def read_training(data: Any, labels: Any, options: ReadOptions, notify: Notify) -> tuple[Dataset, Schema]:
    found = _infer(data, labels, options, notify)
    dataset, schema = found.dataset, found.schema
    where = f"{dataset.source}, column {listed(schema.columns('label'))}" if labels is None else "The labels"
    refuse_unlearnable(found.labels, where, task_is_given=options.task is not None)
    if dataset.matrix is None and not schema.feature_columns:
        raise InputError(
            f"{dataset.source} has nothing to learn from among its columns, {listed(schema.roles)}. "
            "Name a feature with --text, --numeric or --categorical."
        )
    if found.empty_texts == dataset.size and schema.feature_columns == schema.text_columns:
        raise InputError(
            f"Every text in {dataset.source} is empty (column {listed(schema.text_columns)}), "
            "so there is nothing to learn from. Choose another column with --text."
        )
    return dataset, schema


def read_test(data: Any, labels: Any, schema: Schema, options: ReadOptions, notify: Notify) -> Dataset:
    _refuse_other_kind(data, schema)
    whole = read_whole(data, labels, _request(schema, options, notify))
    table, matched = whole.table, {}
    if whole.matrix is None:
        matched = match_features(table, schema, options)
    else:
        _refuse_other_width(whole.matrix, schema)
    columns = whole.given_labels or match_labels(table, schema, options, list(matched.values()))
    separators = (options.label_separator,) if options.label_separator else schema.label_separators
    spellings = [
        (column, value)
        for name, column in zip(schema.columns("label"), columns, strict=False)
        for its_name, value in schema.missing
        if its_name == name
    ]
    spellings += missing_spellings(options, list(table.columns), table.source)
    parsed = parse_labels(without_missing(table, spellings, ()), columns, notify, schema.label_lists, separators)
    features = Features(schema, matched, options, table)
    dataset, _ = labelled_dataset(whole, parsed, schema, features, match_id(table, schema, options), notify)
    blanks = Blanks(table.source, matched)
    blanks.count(dataset)
    blanks.report(notify)
    return dataset


def read_inputs(
    data: Any, schema: Schema, options: ReadOptions, notify: Notify, keep: Column | Sequence[Column] = ()
) -> Iterator[Dataset]:
    """Chunks of at least one row, in order. Notices about the whole come after the last."""
    if isinstance(data, list | tuple) and not data:
        return
    _refuse_other_kind(data, schema)
    kept_columns = columns_of("--keep", keep)
    if is_matrix(data):
        yield from _matrix_chunks(checked_matrix(data), schema, kept_columns)
        return
    chunks = read_chunks(data, _request(schema, options, notify))
    first = next(chunks)
    if not len(first) and not first.columns:
        return
    matched, id_column = match_features(first, schema, options), match_id(first, schema, options)
    keeps_all, names = "all" in kept_columns, list(first.columns)
    kept = names if keeps_all else [resolve(column, names, "--keep", first.source) for column in kept_columns]
    if not len(first):
        return
    features, blanks = Features(schema, matched, options, first), Blanks(first.source, matched)
    late: dict[str, None] = {}
    for table in chain([first], chunks):
        dataset = replace(
            features.dataset(table),
            ids=None if id_column is None else as_texts(table.cells(id_column)),
            kept={name: table.cells(name) for name in kept},
        )
        blanks.count(dataset)
        late |= dict.fromkeys(name for name in table.columns if keeps_all and name not in first.columns)
        yield dataset
    blanks.report(notify)
    if late:
        notify(f"Not kept, as the first {counted(len(first), 'row')} lack them: {listed(late)}.")


def describe(data: Any, options: ReadOptions, notify: Notify) -> DataDescription:
    """How training would read the data, even if it would then find nothing to learn."""
    found = _infer(data, None, options, notify)
    texts = [row for row in zip(*found.dataset.texts.values(), strict=True) if any(map(str.strip, row))]
    return DataDescription(
        source=found.dataset.source,
        format=found.table.form,
        rows=found.dataset.size,
        task="multi-label" if found.schema.multi_label else "single-label",
        columns=found.schema.roles,
        labels=found.labels.counts,
        duplicate_texts=len(texts) - len(set(texts)),
        empty_texts=found.empty_texts,
    )


def _infer(data: Any, labels: Any, options: ReadOptions, notify: Notify) -> _Inferred:
    whole = read_whole(data, labels, Request(options, notify))
    table = whole.table
    if whole.given_labels:
        options = replace(options, label=whole.given_labels)
    if table.naming == "none" and whole.matrix is None:
        options = replace(options, text=(TEXT_COLUMN, *options.text))
    roles = assign_roles(table, options, notify)
    schema = Schema(roles, table.naming, None if whole.matrix is None else whole.matrix.shape[1])
    schema = replace(schema, missing=missing_spellings(options, list(table.columns), table.source))

    lists = None if options.task is None else options.task == "multi-label"
    separators = (options.label_separator,) if options.label_separator else ()
    parsed = parse_labels(
        without_missing(table, schema.missing, ()), schema.columns("label"), notify, lists, separators
    )
    schema = replace(schema, multi_label=parsed.lists, label_lists=parsed.lists, label_separators=parsed.separators)
    if options.positive:
        schema = with_positive(schema, parsed.rows, options.positive)

    features = Features(schema, {name: name for name in schema.feature_columns}, options, table)
    id_column = next(iter(schema.columns("id")), None)
    dataset, table = labelled_dataset(whole, parsed, schema, features, id_column, notify)
    schema = replace(schema, decimal=features.numbers.mark)
    if options.time is not None:
        time_column = resolve(options.time, list(table.columns), "--time", table.source)
        dataset = replace(dataset, times=read_times(table, time_column, options))
    dataset = replace(dataset, groups=_groups(table, id_column, options, notify))
    assert dataset.labels is not None
    report_lookalikes(sorted({name for row in parsed.rows for name in row}), notify)
    _report_giveaways(dataset, dataset.labels, notify)
    blanks = Blanks(table.source, features.columns)
    blanks.count(dataset)
    blanks.report(notify)
    return _Inferred(dataset, dataset.labels, schema, table, blanks.rows)


def _groups(table: Table, id_column: str | None, options: ReadOptions, notify: Notify) -> Array | None:
    if options.group is not None:
        return group_numbers(table.cells(resolve(options.group, list(table.columns), "--group", table.source)))
    if id_column is None:
        return None
    groups = group_numbers(table.cells(id_column))
    if groups.max() + 1 == len(groups):
        return None
    notify(f"The id {id_column!r} repeats, so rows that share one stay in the same fold.")
    return groups


def _report_giveaways(dataset: Dataset, labels: Labels, notify: Notify) -> None:
    """A field that was filled in from the label scores perfectly here, and is absent in real use."""
    columns: dict[str, Sequence[Any]] = {**dataset.texts, **dataset.categories}
    columns |= {name: np.nan_to_num(values, nan=np.inf).tolist() for name, values in dataset.numbers.items()}
    if labels.multi_label or len(columns) < 2 or dataset.size < 2 * len(labels.names):
        return
    classes = labels.matrix.indices.tolist()
    for name, cells in columns.items():
        distinct = len(set(cells))
        is_coarse = distinct == len(labels.names) or (name not in dataset.texts and 10 * distinct <= dataset.size)
        if len(labels.names) > 1 and is_coarse and distinct == len(set(zip(cells, classes, strict=True))):
            notify(f"Column {name!r} gives the label away. If new rows will lack it, leave it out with --ignore.")


def _request(schema: Schema, options: ReadOptions, notify: Notify) -> Request:
    names = tuple(schema.roles) if schema.naming == "header" else ()
    return Request(options, notify, names, expects_no_header=schema.naming == "position")


def _refuse_other_kind(data: Any, schema: Schema) -> None:
    if schema.matrix_width is None and is_matrix(data):
        wanted = "texts, so give it a flat list of texts"
        if schema.feature_columns != schema.text_columns:
            wanted = f"the columns {listed(schema.feature_columns)}, so give it a frame or dicts with those"
        raise InputError(f"The model was trained on {wanted}, not a matrix.")
    if schema.matrix_width is not None and not is_matrix(data):
        raise InputError(
            f"The model was trained on a matrix of {counted(schema.matrix_width, 'column')}, "
            "so give it an array or a sparse matrix, from Python."
        )


def _refuse_other_width(matrix: Array | Sparse, schema: Schema) -> None:
    if matrix.shape[1] != schema.matrix_width:
        raise InputError(
            f"The matrix has {counted(matrix.shape[1], 'column')}, but the model was trained on "
            f"{schema.matrix_width:,}. Give it the same columns, in the same order."
        )


def _matrix_chunks(matrix: Array | Sparse, schema: Schema, keep: Sequence[Column]) -> Iterator[Dataset]:
    _refuse_other_width(matrix, schema)
    if keep:
        raise InputError("A matrix has no named columns to keep. Drop --keep.")
    for start in range(0, matrix.shape[0], CHUNK_ROWS):
        part = matrix[start : start + CHUNK_ROWS]
        yield Dataset("the matrix", part.shape[0], matrix=part)
