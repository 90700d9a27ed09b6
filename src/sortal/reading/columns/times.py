"""Dates: as the order of the rows in time, and as features."""

import re
import warnings
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import combinations, filterfalse
from typing import cast

import numpy as np

from sortal.arrays import Array
from sortal.data.schema import date_part, days_between
from sortal.errors import InputError
from sortal.reading.raw.cells import as_texts, excerpt
from sortal.reading.raw.numbers import NumberReader, is_no_number, readings
from sortal.reading.raw.options import ReadOptions
from sortal.reading.raw.table import RawTable

_YEAR_LAST = re.compile(r"(?<![\d/.:-])(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)(?![\d/.:])")
_MONTHS = (
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
)
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_SECONDS_A_DAY = 86_400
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
    moments = _moments(table, column, texts, options.date_order or date_order(distinct), "a number, or as ")
    return np.array([_seconds(moments[text]) for text in texts], np.float64)


def read_dates(table: RawTable, column: str | None, order: str | None) -> list[datetime | None]:
    """Each cell as it reads on the clock of its own zone, or None if it is missing."""
    texts = [text.strip() for text in as_texts(table.cells(column))]
    moments = _moments(table, column, texts, order or date_order(set(texts)))
    return [moments.get(text) for text in texts]


def date_features(
    dates: Mapping[str, Sequence[datetime | None]],
) -> tuple[dict[str, Array], dict[str, list[str | None]]]:
    """The numbers and the categories that stand for some date columns, in the schema's order."""
    numbers, categories, days = {}, {}, {}
    for name, moments in dates.items():
        numbers[date_part(name, "hour")] = np.array([one and one.hour + one.minute / 60 for one in moments], np.float64)
        categories[date_part(name, "month")] = [None if one is None else _MONTHS[one.month - 1] for one in moments]
        categories[date_part(name, "weekday")] = [None if one is None else _WEEKDAYS[one.weekday()] for one in moments]
        days[name] = np.array([one and _seconds(one) / _SECONDS_A_DAY for one in moments], np.float64)
    return numbers | {days_between(a, b): days[b] - days[a] for a, b in combinations(days, 2)}, categories


def _moments(
    table: RawTable, column: str | None, texts: list[str], order: str | None, or_else: str = ""
) -> dict[str, datetime]:
    """Each distinct text that is not missing, as a date."""
    moments = {}
    for text in filterfalse(is_no_number, dict.fromkeys(texts)):
        if order is None and (parts := _YEAR_LAST.search(text)) and int(parts[1]) != int(parts[3]):
            raise InputError(
                f"{table.place(texts.index(text), column)}: {excerpt(text)} could have its day or its month first. "
                "Pass --date-order dmy or --date-order mdy."
            )
        moment = _moment(text, order)
        if moment is None:
            raise InputError(
                f"{table.place(texts.index(text), column)}: {excerpt(text)} is not a date like the others. "
                f"Write every time as {or_else}2024-03-31 or 2024-03-31 14:05; or set --date-order."
            )
        moments[text] = moment
    return moments


def date_order(texts: Collection[str]) -> str | None:
    """Whether days or months come first, where the dates show it."""
    dates = [parts for text in texts if (parts := _YEAR_LAST.search(text))]
    if any(int(parts[1]) > 12 for parts in dates):
        return "dmy"
    if any(int(parts[3]) > 12 for parts in dates):
        return "mdy"
    return (
        "dmy" if dates and all(parts[2] == "." for parts in dates) else None
    )  # Nobody puts the month first with dots.


def _seconds(moment: datetime) -> float:
    """Seconds since 1970. A time with no zone is taken as UTC, so that it is the same on every machine."""
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _moment(text: str, order: str | None) -> datetime | None:
    with suppress(ValueError, OverflowError):
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            moment = _spelled(text, order)
        _seconds(moment)
        return moment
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
