"""Reading data to train on, to test on, or to predict for."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, tee
from typing import Any

from sortal.arrays import Array, Matrix
from sortal.data.dataset import Dataset, LabelledData
from sortal.data.schema import Schema
from sortal.errors import InputError, counted, listed
from sortal.messages import worded
from sortal.reading.columns.blanks import Blanks
from sortal.reading.columns.codes import report_codes
from sortal.reading.columns.groups import given_groups, group_column, groups_as_in_training, unused_cells
from sortal.reading.columns.matching import match_features, match_id, match_labels
from sortal.reading.columns.matrix_columns import MatrixMatch, with_matrix
from sortal.reading.columns.order import times_of_rows
from sortal.reading.columns.roles import assign_roles
from sortal.reading.columns.times import date_order
from sortal.reading.columns.values import ColumnReader, missing_spellings, without_missing
from sortal.reading.columns.weights import read_weights
from sortal.reading.labelled import (
    TrainingReader,
    is_path,
    labelled_dataset,
    read_chunks,
    read_raw,
    refuse_unlabelled,
)
from sortal.reading.labels.affirmative import with_affirmative
from sortal.reading.labels.classes import (
    by_class_names,
    report_lookalikes,
    why_unlearnable,
    with_class_names,
    with_positive,
)
from sortal.reading.labels.exports import with_tool_defaults
from sortal.reading.labels.matching import across_files, as_known, one_spelling_each
from sortal.reading.labels.parsing import label_type, parse_labels, without_unfinished
from sortal.reading.labels.structure import grades_in, parse_levels
from sortal.reading.raw.answers import draws
from sortal.reading.raw.cells import as_texts
from sortal.reading.raw.decimals import NumberReader
from sortal.reading.raw.names import named, resolve
from sortal.reading.raw.nesting import with_paths
from sortal.reading.raw.options import Column, ReadOptions, columns_of
from sortal.reading.raw.table import CHUNK_ROWS, TEXT_COLUMN, Notify, RawTable, Request
from sortal.reading.sources.matrices import checked_matrix, is_matrix
from sortal.targets.kinds import plain_kind
from sortal.targets.levels import Levels
from sortal.targets.registry import kind_named


@dataclass(frozen=True)
class Inferred:
    dataset: LabelledData
    schema: Schema
    table: RawTable
    blanks: Blanks


def read_training(data: Any, labels: Any, options: ReadOptions, notify: Notify) -> tuple[LabelledData, Schema]:
    found = infer(data, labels, options, notify)
    refuse_untrainable(found, options, has_given_labels=labels is not None)
    return found.dataset, with_affirmative(found.schema, found.dataset.labels.names)


def refuse_untrainable(found: Inferred, options: ReadOptions, has_given_labels: bool = False) -> None:
    dataset, schema = found.dataset, found.schema
    where = "The labels" if has_given_labels else f"{dataset.source}, column {listed(schema.columns('label'))}"
    if why := why_unlearnable(dataset.labels, task_is_given=bool(options.task or options.order)):
        raise InputError(f"{where}: " + why, column=None if has_given_labels else schema.columns("label")[0])
    if dataset.matrix is None and not schema.feature_columns:
        raise no_features(dataset.source, schema.roles)
    if found.blanks.rows == dataset.size and schema.feature_columns == schema.text_columns:
        raise InputError(
            f"Every text in {dataset.source} is empty (column {listed(schema.text_columns)}), so there is nothing to "
            "learn from. " + worded("Choose another column with {text}."),
            column=next(iter(schema.text_columns), None),
        )


def no_features(source: str, columns: Collection[str]) -> InputError:
    remedy = worded("Name a feature with {text}, {numeric} or {categorical}.")
    return InputError(f"{source} has nothing to learn from among its columns, {listed(columns)}.", remedy=remedy)


def read_test(
    data: Any,
    labels: Any,
    schema: Schema,
    options: ReadOptions,
    notify: Notify,
    known: Collection[str] = (),
    by: Column | None = None,
) -> LabelledData:
    """Labelled rows, read as the model's were, with labels spelled as the `known` ones. The column `by` is kept."""
    _refuse_other_kind(data, schema)
    raw = read_raw(data, labels, Request(options, notify, schema))
    table, matched = raw.table, {}
    if raw.matrix is not None:
        _refuse_other_width(raw.matrix, schema)
    elif schema.matrix_width is not None:
        match = MatrixMatch(schema, table.source)
        raw = replace(raw, matrix=match.matrix(table))
        match.report(notify)
    else:
        matched = match_features(table, schema, options)
    columns = raw.given_labels or match_labels(table, schema, options, list(matched.values()))
    separators = (options.label_separator,) if options.label_separator else schema.label_separators
    spellings = [
        (column, value)
        for name, column in zip(schema.columns("label"), columns, strict=False)
        for its_name, value in schema.missing
        if its_name == name
    ]
    spellings += missing_spellings(options, list(table.columns), table.source, columns, known)
    known = (*schema.positive_labels, *schema.negative_labels) or known
    cells = without_missing(table, spellings, ())
    if isinstance(schema.kind, Levels) and len(columns) == len(schema.kind.levels) == len(schema.columns("label")):
        theirs = dict(zip(schema.columns("label"), columns, strict=True))
        top_first = columns if options.label or raw.given_labels else [theirs[name] for name in schema.kind.levels]
        parsed, kind = parse_levels(cells, top_first, schema.kind, notify)
        schema, known = replace(schema, kind=kind), ()
    else:
        parsed = parse_labels(cells, columns, notify, schema.label_lists, separators, known)
    stored = table.stored_classes(columns)
    by_names = replace(schema, class_names=stored) if set(stored).issuperset(known or [None]) else schema
    parsed = replace(parsed, rows=as_known(by_class_names(parsed.rows, by_names, table), known, notify))
    refuse_unlabelled(table, parsed)
    features = ColumnReader(schema, matched, options, table)
    weight = _test_weights(table, schema, options, features.numbers, notify)
    dataset, table = labelled_dataset(raw, parsed, schema, features, match_id(table, schema, options), notify, weight)
    dataset = replace(dataset, groups=groups_as_in_training(table, schema, options))
    if by is not None:
        table = with_paths(table, [by])
        by = resolve(columns_of("by", by)[0], list(table.columns), "by", table.source)
        dataset = replace(dataset, kept={by: table.cells(by)})
    blanks = Blanks(table.source, matched)
    blanks.count(dataset)
    blanks.report(notify, with_cells=False)
    return dataset


def _test_weights(
    table: RawTable, schema: Schema, options: ReadOptions, numbers: NumberReader, notify: Notify
) -> Array | None:
    if options.weight is not None:
        return read_weights(table, resolve(options.weight, list(table.columns), "weight", table.source), numbers)
    for name in schema.columns("weight"):
        if (column := named(name, table.columns)) is not None:
            notify(f"The rows of {table.source} count by {column!r}, as in training, so the figures are weighted.")
            return read_weights(table, column, numbers, name)
        notify(f"{table.source} has no column {name!r}, which weighed the training rows, so its rows count equally.")
    return None


def read_inputs(
    data: Any, schema: Schema, options: ReadOptions, notify: Notify, keep: Column | Sequence[Column] = ()
) -> Iterator[Dataset]:
    """Chunks of at least one row, in order. Notices about the whole come after the last."""
    if isinstance(data, list | tuple) and not data:
        return
    _refuse_other_kind(data, schema)
    kept_columns = columns_of("keep", keep)
    if is_matrix(data):
        yield from _matrix_chunks(checked_matrix(data), schema, kept_columns)
        return
    yield from _datasets(
        read_chunks(data, Request(options, notify, schema, predicting=True)), schema, options, notify, kept_columns
    )


def read_inputs_by(
    schemas: Sequence[Schema], data: Any, options: ReadOptions, notify: Notify, keep: Sequence[Column] = ()
) -> Iterator[tuple[Dataset, ...]]:
    """The same chunks as each of several schemas has them, from one reading of a table."""
    if isinstance(data, list | tuple) and not data:
        return
    _refuse_other_kind(data, schemas[0])
    copies = tee(read_chunks(data, Request(options, notify, schemas[0], predicting=True)), len(schemas))
    each = (
        _datasets(own, one, options, notify, columns_of("keep", keep)) for own, one in zip(copies, schemas, strict=True)
    )
    yield from zip(*each, strict=True)


def _datasets(
    chunks: Iterator[RawTable], schema: Schema, options: ReadOptions, notify: Notify, kept_columns: Sequence[Column]
) -> Iterator[Dataset]:
    chunks = (with_paths(table, kept_columns) for table in chunks)
    first = next(chunks)
    if not len(first):  # A later shard may have rows.
        first = next(filter(len, chunks), first)
    if not len(first) and not first.columns:
        return
    match = None if schema.matrix_width is None else MatrixMatch(schema, first.source)
    matched, id_column = {} if match else match_features(first, schema, options), match_id(first, schema, options)
    keeps_all, names = "all" in kept_columns, list(first.columns)
    kept = names if keeps_all else [resolve(column, names, "keep", first.source) for column in kept_columns]
    features, blanks = ColumnReader(schema, matched, options, first), Blanks(first.source, matched)
    late: dict[str, None] = {}
    is_empty = True
    for table in filter(len, chain([first], chunks)):
        dataset = replace(
            features.dataset(table),
            matrix=match.matrix(table) if match else None,
            ids=None if id_column is None else as_texts(table.cells(id_column)),
            kept={name: table.cells(name) for name in kept},
        )
        blanks.count(dataset)
        late |= dict.fromkeys(name for name in table.columns if keeps_all and name not in first.columns)
        is_empty = False
        yield dataset
    if not is_empty:
        blanks.report(notify, with_cells=False)
    if match:
        match.report(notify)
    if late:
        notify(f"Not kept, as the first {counted(len(first), 'row')} lack them: {listed(late)}.")


def infer(data: Any, labels: Any, options: ReadOptions, notify: Notify) -> Inferred:
    if len(options.target) > 1:
        raise InputError("This works on one question at a time.", remedy=worded("Give one {target}."))
    raw = read_raw(data, labels, Request(options, notify))
    table = raw.table
    if raw.given_labels:
        options = replace(options, label=raw.given_labels)
    if table.naming == "none" and raw.matrix is None:
        options = replace(options, text=(TEXT_COLUMN, *options.text))
    options = with_tool_defaults(table, options)
    roles = assign_roles(table, options, notify)
    schema = Schema(roles, table.naming, None if raw.matrix is None else raw.matrix.shape[1], quote=table.quote)
    schema = replace(
        schema, missing=missing_spellings(options, list(table.columns), table.source, schema.columns("label"))
    )
    if options.group is not None:
        column, separator = group_column(options.group, table)
        schema = replace(schema, group=column + (separator and f"{separator}*"))
    if table.matrix is not None:
        schema, matrix = with_matrix(schema, table)
        raw = replace(raw, matrix=matrix)

    task = None if options.task is None else kind_named(options.task)
    lists = False if options.order else task.multi_label if task else _format_has_lists(table, options)
    separators = (options.label_separator,) if options.label_separator else ()
    cells = without_missing(table, schema.missing, ())
    if options.target and len(options.label) > 1:
        levels = tuple(resolve(column, list(table.columns), "target", table.source) for column in options.label)
        parsed, task = parse_levels(cells, levels, Levels(levels, {}), notify)
        options = replace(options, class_names=False)
    else:
        parsed = parse_labels(cells, schema.columns("label"), notify, lists, separators)
    if task is None and labels is None and table.unit == "line":
        parsed = without_unfinished(table, schema.columns("label")[0], parsed, notify)
    task = task or plain_kind(parsed.lists)
    schema = replace(schema, kind=task, label_lists=parsed.lists, label_separators=parsed.separators)
    schema = with_class_names(table, schema, options)
    parsed = replace(parsed, rows=by_class_names(parsed.rows, schema, table))
    if table.files is not None and table.unit != "file":
        parsed = replace(parsed, rows=across_files(parsed.rows, table.files, notify))
    if options.order:
        parsed = replace(parsed, rows=one_spelling_each(parsed.rows, notify))
        schema = replace(schema, kind=grades_in(options.order, {name for row in parsed.rows for name in row}))
    if options.positive:
        schema = with_positive(schema, parsed.rows, options.positive)

    refuse_unlabelled(table, parsed)
    orders = (
        (name, options.date_order or date_order(set(as_texts(table.cells(name))))) for name in schema.columns("date")
    )
    schema = replace(schema, date_orders=tuple((name, order) for name, order in orders if order))
    reader = TrainingReader(schema, options)
    features = reader.columns(table, NumberReader(options.decimal))
    dataset, table = reader.read(raw, parsed, features, notify)
    kind = "str" if schema.class_names else label_type(table, schema.columns("label"), dataset.labels.names)
    numbers = {name: dataset.numbers[name] for name in schema.columns("numeric")}
    if dataset.weights is not None:
        numbers |= dict.fromkeys(schema.columns("weight"), dataset.weights)
    schema = features.numbers.recorded(replace(schema, label_type=kind), numbers)
    typed = {resolve(column, list(table.columns), "numeric", table.source) for column in options.numeric}
    dataset = with_times_and_groups(dataset, table, schema, options, notify)
    report_codes(dataset, [name for name in schema.columns("numeric") if name not in typed], notify)
    report_lookalikes(sorted({name for row in parsed.rows for name in row}), notify)
    blanks = Blanks(table.source, features.columns)
    blanks.count(dataset)
    blanks.report(notify)
    return Inferred(dataset, schema, table, blanks)


def with_times_and_groups(
    dataset: LabelledData, table: RawTable, schema: Schema, options: ReadOptions, notify: Notify
) -> LabelledData:
    if options.time:
        dataset = replace(dataset, times=times_of_rows(table, options))
    groups = given_groups(table, schema, options, notify)
    return replace(dataset, groups=groups, draws=draws(table), unused=unused_cells(table, schema))


def _format_has_lists(table: RawTable, options: ReadOptions) -> bool | None:
    """Whether rows have lists of labels, where the format marks the labels.

    Most can hold several a row, though the data has just one.
    """
    if table.label is None or options.label_separator:
        return None
    fewest = 2 if table.naming == "format" else 0
    return any(isinstance(cell, list) and len(cell) >= fewest for cell in table.cells(table.label))


def _refuse_other_kind(data: Any, schema: Schema) -> None:
    if schema.matrix_width is None and is_matrix(data):
        wanted = "texts, so give it a flat list of texts"
        if schema.feature_columns != schema.text_columns:
            wanted = f"the columns {listed(schema.feature_columns)}, so give it a frame or dicts with those"
        raise InputError(f"The model was trained on {wanted}, not a matrix.")
    if schema.matrix_width is not None and not is_matrix(data) and not is_path(data):
        raise InputError(
            f"The model was trained on a matrix of {counted(schema.matrix_width, 'column')}, "
            "so give it an array, a sparse matrix, or an svmlight or ARFF file."
        )


def _refuse_other_width(matrix: Matrix, schema: Schema) -> None:
    if matrix.shape[1] != schema.matrix_width:
        raise InputError(
            f"The matrix has {counted(matrix.shape[1], 'column')}, but the model was trained on "
            f"{schema.matrix_width:,}. Give it the same columns, in the same order."
        )


def _matrix_chunks(matrix: Matrix, schema: Schema, keep: Sequence[Column]) -> Iterator[Dataset]:
    _refuse_other_width(matrix, schema)
    if keep:
        raise InputError(worded("A matrix has no named columns to keep. Drop {keep}."))
    for start in range(0, matrix.shape[0], CHUNK_ROWS):
        part = matrix[start : start + CHUNK_ROWS]
        yield Dataset("the matrix", part.shape[0], matrix=part)
