"""The sizes past which input is refused, so that a damaged or hostile file cannot exhaust the machine."""

import re
from typing import Any

from sortal.errors import InputError
from sortal.messages import Message, option, worded
from sortal.option_table import refusal

MAX_DOCUMENT = 50_000_000
MAX_DEPTH = 64
MAX_TABLE_COLUMNS = 100_000
MAX_COLUMNS = 10_000_000
MOST_BYTES_A_CHARACTER = 4
_DEEPEST_POSSIBLE = 300  # Python's own stack ends not far beyond.
_ALWAYS_UNPACKED = 100_000_000
_LARGEST_RATIO = 200
_AMOUNT = re.compile(r"(\d{1,18}(?:\.\d+)?) ?(?:([kmgt])(i?))?b?", re.IGNORECASE)


class RowError(InputError):
    """About the row that is being read, whose number only `batches` knows."""


def parse_limit(name: str, value: Any) -> int:
    found = _AMOUNT.fullmatch(str(value).strip())
    power = "kmgt".index(found[2].lower()) + 1 if found and found[2] else 0
    limit = int(float(found[1]) * (1024 if found[3] else 1000) ** power) if found else 0
    if limit < 1:
        raise refusal(name, "a positive amount, such as 200, 500M or 2GB", value)
    if name == "max_depth" and limit > _DEEPEST_POSSIBLE:
        raise InputError(option(name) + f" can be at most {_DEEPEST_POSSIBLE}.")
    return min(limit, 2**60)


def past_limit(where: str, what: str, limit: int, unit: str, name: str) -> Message:
    return f"{where}: {what} past the limit of {limit:,} {unit}. If that is meant, raise it with " + option(name) + "."


def too_long(where: str, limit: int, row: int | None = None) -> RowError:
    return RowError(past_limit(where, "this document or row is", limit, "characters", "max_document"), row=row)


def unpacked_limit(packed: int, given: int | None) -> int:
    """The most bytes that a file may unpack to.

    Unless a limit is given, it grows with the file: real data of any size passes, and a bomb does not.
    """
    return given or max(_ALWAYS_UNPACKED, _LARGEST_RATIO * packed)


def check_unpacked(where: str, unpacked: int, packed: int, given: int | None) -> None:
    if unpacked > (limit := unpacked_limit(packed, given)):
        raise InputError(past_limit(where, "it unpacks to a size", limit, "bytes", "max_unpacked"))


def refuse_too_wide(columns: int, source: str, max_columns: int) -> None:
    """For a table, whose every cell is held. Unless the user sets it, its limit is lower than a sparse file's."""
    limit = MAX_TABLE_COLUMNS if max_columns == MAX_COLUMNS else max_columns
    if columns > limit:
        remedy = "If they are meant, raise {max_columns}. Mostly empty columns are better given as svmlight."
        raise InputError(f"{source} has more than {limit:,} columns.", remedy=worded(remedy))
