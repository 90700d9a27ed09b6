"""Frames, columns, rows, texts and labels that are already in memory, as raw rows."""

from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from sortal.errors import InputError, counted
from sortal.reading.raw.cells import LIST_TYPES, as_text, excerpt, plain
from sortal.reading.raw.limits import MAX_COLUMNS, refuse_too_wide
from sortal.reading.raw.lists import position_names
from sortal.reading.raw.names import refuse_repeats
from sortal.reading.raw.table import (
    CHUNK_ROWS,
    LABEL_COLUMN,
    TEXT_COLUMN,
    RawTable,
    Request,
    batches,
    by_column,
    joined,
)
from sortal.reading.sources.matrices import checked_matrix


def read_memory(data: Any, request: Request) -> Iterator[RawTable]:
    if _is_frame(data):
        return _frame(data, request.options.max_columns)
    if isinstance(data, Mapping):
        return _columns(data, request)
    if not _is_ordered(data):
        raise InputError(
            f"Cannot read data from {type(data).__name__!r}. Give a path, a pandas or Polars frame, "
            "a list of texts or of dicts, a dict of columns, or a matrix."
        )
    items = iter(data)
    first = list(islice(items, 1))
    items = chain(first, items)
    return _rows(items, request.options.max_columns) if first and isinstance(first[0], Mapping) else _texts(items)


def label_columns(labels: Any) -> dict[str, list[Any]]:
    """Labels that were given beside the data: one column, or a frame's indicator columns."""
    if _is_frame(labels):
        return joined(_frame(labels, MAX_COLUMNS)).columns
    if getattr(labels, "ndim", 1) == 2 and (issparse(labels) or labels.dtype.kind in "biuf"):
        if labels.shape[1] > 1 or issparse(labels):
            return {LABEL_COLUMN: _marked_positions(labels)}
    elif not _is_ordered(labels) or getattr(labels, "ndim", 1) > 2:
        raise InputError(
            f"The labels must be a sequence, an item a row, or a 0/1 matrix, not {excerpt(labels)}. "
            "To name a column, use label=."
        )
    cells = [plain(cell) for cell in labels]
    if getattr(labels, "shape", ())[1:] == (1,):
        cells = [plain(cell[0]) for cell in labels.tolist()]
    return {LABEL_COLUMN: cells}


def _marked_positions(labels: Any) -> list[Any]:
    marks = csr_array(checked_matrix(labels, "the label matrix"), copy=True)
    marks.eliminate_zeros()
    if (marks.data != 1).any():
        raise InputError(
            f"A label matrix holds only 0 and 1, but this one has {marks.data[marks.data != 1][0]:g}. "
            "For lists of labels, pass a list of lists."
        )
    names = position_names(marks.shape[1])
    found, starts = [names[at] for at in marks.indices.tolist()], marks.indptr.tolist()
    return [found[starts[row] : starts[row + 1]] for row in range(marks.shape[0])]


def _is_frame(data: Any) -> bool:
    return hasattr(type(data), "columns")


def _is_ordered(data: Any) -> bool:
    is_collection = isinstance(data, Iterable) and getattr(data, "ndim", 1) > 0
    return is_collection and not isinstance(data, str | bytes | Set | Mapping) and not hasattr(data, "read")


def _chunk(source: str, form: str, columns: dict[str, list[Any]], start: int, size: int) -> RawTable:
    return RawTable(source, form, columns, range(start + 1, start + size + 1), unit="row")


def _frame(native: Any, max_columns: int) -> Iterator[RawTable]:
    import narwhals.stable.v2 as narwhals  # Only those who pass a frame pay for this import.
    from narwhals.exceptions import NarwhalsError

    try:
        frame = narwhals.from_native(native)
        if isinstance(frame, narwhals.LazyFrame):
            frame = frame.collect()
    except (TypeError, NarwhalsError) as error:
        raise InputError(f"Cannot read the frame: {error}") from None
    refuse_too_wide(len(frame.columns), "the frame", max_columns)
    names = [as_text(name) for name in frame.columns]
    refuse_repeats(names, "the frame")
    kinds = _declared_kinds(zip(names, getattr(frame.to_native(), "dtypes", ()), strict=False))
    for start in range(0, max(len(frame), 1), CHUNK_ROWS):
        part = frame[start : start + CHUNK_ROWS]
        cells = ([plain(cell) for cell in column.to_list()] for column in part.iter_columns())
        table = _chunk("the frame", "a frame", dict(zip(names, cells, strict=True)), start, len(part))
        yield replace(table, kinds=kinds)


def _declared_kinds(dtypes: Iterable[tuple[str, Any]]) -> dict[str, str]:
    """The columns that pandas holds as a Categorical of numbers. One of strings may still be text."""
    inner = ((name, getattr(getattr(dtype, "categories", None), "dtype", None)) for name, dtype in dtypes)
    return {name: "category" for name, dtype in inner if getattr(dtype, "kind", None) in ("i", "u", "f")}


def _columns(data: Mapping[Any, Any], request: Request) -> Iterator[RawTable]:
    refuse_too_wide(len(data), "the data", request.options.max_columns)
    dtypes = {as_text(name): getattr(cells, "dtype", None) for name, cells in data.items()}
    kinds, numeric = _declared_kinds(dtypes.items()), set(request.schema.columns("numeric") if request.schema else ())
    refuse_repeats(map(as_text, data), "the data")
    columns = {}
    for name, cells in data.items():
        if not _is_ordered(cells):
            raise InputError(
                f"Column {name!r} must be a sequence with a cell for each row, not {excerpt(cells)}. "
                "For a single row, put the dict in a list.",
                column=as_text(name),
            )
        if as_text(name) in numeric and isinstance(cells, np.ndarray) and cells.dtype.kind == "M":
            cells = cells.tolist()  # Older models took NumPy's dates as counts of nanoseconds.
        columns[as_text(name)] = [plain(cell) for cell in cells]
    sizes = {len(cells) for cells in columns.values()}
    if len(sizes) > 1:
        lengths = ", ".join(f"{name!r} has {counted(len(cells), 'row')}" for name, cells in columns.items())
        raise InputError(f"The columns must be equally long, but {lengths}.")
    size = max(sizes, default=0)
    for start in range(0, max(size, 1), CHUNK_ROWS):
        part = {name: cells[start : start + CHUNK_ROWS] for name, cells in columns.items()}
        yield replace(_chunk("the data", "a dict of columns", part, start, min(CHUNK_ROWS, size - start)), kinds=kinds)


def _rows(rows: Iterable[Any], max_columns: int) -> Iterator[RawTable]:
    for lines, batch in batches(_row(number, row) for number, row in enumerate(rows, 1)):
        refuse_too_wide(len(set().union(*batch)), "the data", max_columns)
        yield RawTable("the data", "a list of dicts", by_column(batch), lines, unit="row")


def _row(number: int, row: Any) -> tuple[int, dict[str, Any], int]:
    if not isinstance(row, Mapping):
        raise InputError(f"Row {number} must be a dict, as the first row is, not {excerpt(row)}.", row=number)
    cells = {as_text(name): plain(cell) for name, cell in row.items()}
    return number, cells, sum(len(cell) for cell in cells.values() if isinstance(cell, str))


def _texts(texts: Iterable[Any]) -> Iterator[RawTable]:
    for lines, batch in batches(_text(number, plain(text)) for number, text in enumerate(texts, 1)):
        found = [text for text in batch if text is not None]
        if found and not any(isinstance(text, str | bytes) for text in found):
            raise InputError(
                f"Expected texts, but found values such as {excerpt(found[0])}. "
                "Give strings, or numbers as a matrix with a row for each item."
            )
        yield RawTable("the data", "a list of texts", {TEXT_COLUMN: batch}, lines, unit="row", naming="none")


def _text(number: int, text: Any) -> tuple[int, Any, int]:
    if isinstance(text, (*LIST_TYPES, Mapping)):
        raise InputError(
            f"Row {number} must be one text, not {excerpt(text)}. For several columns, give dicts or a frame.",
            row=number,
        )
    return number, text, len(text) if isinstance(text, str) else 0
