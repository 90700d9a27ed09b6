"""The column that orders rows in time: numbers as they are, and dates as seconds since 1970."""

import re
import warnings
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime
from typing import cast

import numpy as np

from sortal.arrays import Array
from sortal.errors import InputError
from sortal.reading.raw.cells import as_texts, excerpt
from sortal.reading.raw.numbers import NumberReader, is_no_number, readings
from sortal.reading.raw.options import ReadOptions
from sortal.reading.raw.table import RawTable

_YEAR_LAST = re.compile(r"(?<![\d/.:-])(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)(?![\d/.:])")
# A date that gives different years from these two lacks its own.
_FILLERS = (datetime(2000, 1, 1), datetime(2004, 1, 1))


def read_times(table: RawTable, column: str, options: ReadOptions) -> Array:
    texts = [text.strip() for text in as_texts(table.cells(column))]
    distinct = dict.fromkeys(texts)
    if (absent := next((text for text in distinct if is_no_number(text)), None)) is not None:
        raise InputError(
            f"{table.place(texts.index(absent), column)}: the time is missing, so the row has no place in the order. "
            "Fill it in, remove the row, or drop --time."
        )
    if all(map(readings, distinct)):
        return NumberReader(options.decimal).read(table, {column: column})[column]
    order = options.date_order or _order(distinct)
    seconds = {}
    for text in distinct:
        if order is None and (parts := _YEAR_LAST.search(text)) and int(parts[1]) != int(parts[3]):
            raise InputError(
                f"{table.place(texts.index(text), column)}: {excerpt(text)} could have its day or its month first. "
                "Pass --date-order dmy or --date-order mdy."
            )
        moment = _moment(text, order)
        if moment is None:
            raise InputError(
                f"{table.place(texts.index(text), column)}: {excerpt(text)} is not a date like the others. "
                "Write every time as a number, or as 2024-03-31 or 2024-03-31 14:05; or set --date-order."
            )
        seconds[text] = moment
    return np.array([seconds[text] for text in texts], np.float64)


def _order(texts: Collection[str]) -> str | None:
    dates = [parts for text in texts if (parts := _YEAR_LAST.search(text))]
    if any(int(parts[1]) > 12 for parts in dates):
        return "dmy"
    if any(int(parts[3]) > 12 for parts in dates):
        return "mdy"
    return "dmy" if all(parts[2] == "." for parts in dates) else None  # Nobody puts the month first with dots.


def _moment(text: str, order: str | None) -> float | None:
    """Seconds since 1970. A time with no zone is taken as UTC, so that the order is the same on every machine."""
    with suppress(ValueError, OverflowError):
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            moment = _spelled(text, order)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None


def _spelled(text: str, order: str | None) -> datetime:
    from dateutil import parser

    if parts := _YEAR_LAST.search(text):
        # Left to itself, dateutil swaps the day and the month in just those rows where the order fails.
        day, month, year = (parts[at] for at in {"mdy": (3, 1, 4), "ymd": (4, 3, 1)}.get(order or "", (1, 3, 4)))
        date = datetime.strptime(f"{year} {month} {day}", "%Y %m %d" if len(year) == 4 else "%y %m %d")
        text = text.replace(parts[0], date.date().isoformat())
    with warnings.catch_warnings(action="ignore"):
        one, other = (parser.parse(text, default=filler) for filler in _FILLERS)
    if one != other or readings(text):
        raise ValueError(text)
    return cast(datetime, one)
