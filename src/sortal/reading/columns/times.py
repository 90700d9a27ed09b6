"""Dates: as the order of the rows in time, and as features."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from functools import cache
from itertools import combinations, filterfalse
from typing import Any, cast

import numpy as np

from sortal.arrays import Array
from sortal.data.schema import date_part, days_between
from sortal.errors import InputError
from sortal.messages import option, worded
from sortal.reading.raw.cells import as_texts, excerpt
from sortal.reading.raw.decimals import NumberReader
from sortal.reading.raw.numbers import is_no_number, readings
from sortal.reading.raw.options import ReadOptions
from sortal.reading.raw.table import RawTable

_YEAR_LAST = re.compile(
    r"(?<![\d/.:-])(?<!\d{4}\. )(\d\d?) ?([-/.]| (?=\d\d? \d{4})) ?(\d\d?) ?\2 ?(\d{4}|\d\d)(?:\.(?!\S))?(?![\d/.:])"
)
_MONTHS = re.findall(r"\w+", "January February March April May June July August September October November December")
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
# dateutil would read `GMT+0300` as POSIX does, three hours behind; and it cannot read the name that JavaScript adds.
_NAME_BEFORE_OFFSET = re.compile(r"(\d:\d\d(?:[.,]\d+)?(?: ?[ap]m)?) ?(?![ap]m)[a-z]{2,5} ?(?=[-+]\d)", re.IGNORECASE)
_NAME_AFTER_OFFSET = re.compile(r"(?<=[-+]\d{4}) \([^()]*\)$")
# Hours ahead of UTC. Names with several meanings in wide use, such as CST, IST and BST, are left out.
_ZONES = (
    {"HST": -10, "AKST": -9, "AKDT": -8, "PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "CDT": -5, "EST": -5, "EDT": -4}
    | {"WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9}
    | {"AWST": 8, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13}
)
_OTHER_ORDER = {"dmy": "mdy", "mdy": "dmy"}
_DAYS_ACROSS_A_MONTH = 27
_SECONDS_A_DAY = 86_400
# A date that gives different years from these two lacks its own.
_FILLERS = (datetime(2000, 1, 1), datetime(2004, 1, 1))


class _UnknownZoneError(Exception):
    """Carries the name of a time zone that gives no one offset."""


def read_times(table: RawTable, column: str, options: ReadOptions) -> Array:
    texts = [text.strip() for text in as_texts(table.cells(column))]
    distinct = dict.fromkeys(texts)
    if (absent := next((text for text in distinct if is_no_number(text)), None)) is not None:
        problem = "the time is missing, so the row has no place in the order."
        raise table.fault(texts.index(absent), column, problem, worded("Fill it in, remove the row, or drop {time}."))
    if all(map(readings, distinct)):
        return NumberReader(options.decimal).read(table, {column: column})[column]
    orders = dict.fromkeys(distinct, options.date_order or date_order(distinct))
    moments = _moments(table, column, texts, orders, "a number, or as ")
    return np.array([_seconds(moments[text]) for text in texts], np.float64)


def read_dates(table: RawTable, column: str | None, order: str | None) -> list[datetime | None]:
    """Each cell as it reads on the clock of its own zone, or None if it is missing.

    With no `order`, each cell must show its own.
    """
    texts = [text.strip() for text in as_texts(table.cells(column))]
    moments = _moments(table, column, texts, dict.fromkeys(texts, order) if order else _own_orders(texts))
    return [moments.get(text) for text in texts]


def _own_orders(texts: Sequence[str]) -> dict[str, str | None]:
    """The order that each distinct text shows alone. Dots show none beside a date that has its month first."""
    orders = {text: date_order([text]) for text in dict.fromkeys(texts)}
    if "mdy" in orders.values():
        orders |= {text: None for text in orders if (parts := _YEAR_LAST.search(text)) and _fits_both(parts)}
    return orders


def _fits_both(parts: re.Match[str]) -> bool:
    return max(int(parts[1]), int(parts[3])) <= 12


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
    table: RawTable, column: str | None, texts: list[str], orders: Mapping[str, str | None], or_else: str = ""
) -> dict[str, datetime]:
    """Each distinct text that is not missing, as a date."""

    def fault(problem: str, remedy: str) -> InputError:
        return table.fault(texts.index(text), column, f"{excerpt(text)} {problem}.", remedy)

    moments = {}
    for text in filterfalse(is_no_number, orders):
        order = orders[text]
        if order is None and (parts := _YEAR_LAST.search(text)):
            if _may_start_with_year(parts) and len({int(parts[at]) for at in (1, 3, 4)}) > 1:
                remedy = worded("Pass {date_order:ymd}, {date_order:dmy} or {date_order:mdy}.")
                raise fault("could have its year first or last", remedy)
            if int(parts[1]) != int(parts[3]):
                remedy = worded("Pass {date_order:dmy} or {date_order:mdy}.")
                raise fault("could have its day or its month first", remedy)
        try:
            moment = _moment(text, order)
        except _UnknownZoneError as error:
            problem = f"the zone {error} in {excerpt(text)} is unknown, or has several meanings."
            problem += " Replace it with its offset, such as +05:30."
            raise table.fault(texts.index(text), column, problem) from None
        if moment is None and order in _OTHER_ORDER and _moment(text, _OTHER_ORDER[order]):
            remedy = "If all its dates are like this one, pass " + option("date_order", _OTHER_ORDER[order])
            remedy += ". If its rows or files differ in their order, write every date as 2024-03-31."
            raise fault(f"is not a date in the order {order}, as the column is read", remedy)
        if moment is None:
            remedy = f"Write every time as {or_else}2024-03-31 or 2024-03-31 14:05; or set " + worded("{date_order}.")
            raise fault("is not a date like the others", remedy)
        moments[text] = moment
    return moments


def date_order(texts: Collection[str]) -> str | None:
    """Whether days, months or years come first, where the dates show it."""
    dates = [parts for text in texts if (parts := _YEAR_LAST.search(text))]
    firsts, lasts = ([int(parts[at]) for parts in dates] for at in (1, 4))
    if dates and all(map(_may_start_with_year, dates)):
        if max(firsts) > 31:
            return "ymd"
        # Both readings give dates. Only numbers that run through a month, beside a few years, are surely days.
        if np.ptp(firsts) < max(_DAYS_ACROSS_A_MONTH, 2 * np.ptp(lasts)):
            return None
    if any(first > 12 for first in firsts):
        return "dmy"
    if any(int(parts[3]) > 12 for parts in dates):
        return "mdy"
    # Nobody puts the month first with dots.
    return "dmy" if dates and all(parts[2] == "." for parts in dates) else None


def _may_start_with_year(parts: re.Match[str]) -> bool:
    return len(parts[1]) == len(parts[4]) == 2 and 1 <= int(parts[3]) <= 12 and 1 <= int(parts[4]) <= 31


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
    if parts := _YEAR_LAST.search(text):
        # Left to itself, dateutil swaps the day and the month in just those rows where the order fails.
        day, month, year = (parts[at] for at in {"mdy": (3, 1, 4), "ymd": (4, 3, 1)}.get(order or "", (1, 3, 4)))
        date = datetime.strptime(f"{year} {month} {day}", "%Y %m %d" if len(year) == 4 else "%y %m %d")
        text = text.replace(parts[0], date.date().isoformat())
    text = _NAME_AFTER_OFFSET.sub("", _NAME_BEFORE_OFFSET.sub(r"\1 ", text))
    # With no `tzinfos`, dateutil knows just the names of the machine's own zone, and drops any other.
    one, other = (_parser().parse(text, default=filler, yearfirst=order == "ymd", tzinfos=_zone) for filler in _FILLERS)
    if one != other or readings(text):
        raise ValueError(text)
    return cast(datetime, one)


@cache
def _parser() -> Any:
    from dateutil import parser

    class Years(parser.parserinfo):  # type: ignore[misc]
        def convertyear(self, year: int, century_specified: bool = False) -> int:
            """As `strptime` has it, from 1969 to 2068. dateutil's own century moves with today's date."""
            return year if century_specified or year >= 100 else year + (1900 if year >= 69 else 2000)

    return parser.parser(Years())


def _zone(name: str | None, offset: int | None) -> timezone | None:
    if offset is not None:
        return timezone(timedelta(seconds=offset))
    if name is not None and name not in _ZONES:
        raise _UnknownZoneError(name)
    return None if name is None else timezone(timedelta(hours=_ZONES[name]))
