"""The order of the rows in time, by one column or by several."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sortal.arrays import Array
from sortal.reading.columns.times import read_times
from sortal.reading.raw.cells import as_texts
from sortal.reading.raw.names import resolve
from sortal.reading.raw.numbers import is_no_number
from sortal.reading.raw.options import ReadOptions
from sortal.reading.raw.table import RawTable

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CLOCK = re.compile(r"\d\d?:\d\d(:\d\d)?( ?[ap]m)?", re.IGNORECASE)


def times_of_rows(table: RawTable, options: ReadOptions) -> Array:
    """Each row's time. With several columns, it is the row's rank by the first, then by the second, and so on."""
    first, *others = (resolve(column, list(table.columns), "time", table.source) for column in options.time)
    times = read_times(table, first, options)
    for column in others:
        pairs = np.column_stack([times, _finer_times(table, column, options)])
        times = np.unique(pairs, axis=0, return_inverse=True)[1].ravel().astype(np.float64)
    return times


def times_in(cells: Sequence[str], options: ReadOptions) -> Array:
    """Each cell's time, or NaN if it is missing."""
    times, is_filled = np.full(len(cells), np.nan), [not is_no_number(cell) for cell in cells]
    table = RawTable("the data", "", {"time": list(cells)}, range(len(cells))).only(is_filled)
    times[is_filled] = read_times(table, "time", options)
    return times


def _finer_times(table: RawTable, column: str, options: ReadOptions) -> Array:
    """The times in a column that may hold only a month's name, or only a time of day."""
    texts = [text.strip() for text in as_texts(table.cells(column))]
    if all(text.isalpha() and text[:3].lower() in _MONTHS for text in set(texts)):
        return np.array([_MONTHS.index(text[:3].lower()) for text in texts], np.float64)
    if all(map(_CLOCK.fullmatch, set(texts))):
        table = replace(table, columns={column: [f"2000-01-01 {text}" for text in texts]})
    return read_times(table, column, options)
