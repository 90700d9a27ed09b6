"""What kind of values a column holds."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from sortal.reading.raw.cells import LIST_TYPES, as_text, is_blank, is_raw_bytes
from sortal.reading.raw.lists import is_written_list
from sortal.reading.raw.names import TEXT_NAMES, folded
from sortal.reading.raw.numbers import is_no_number, readings

_SAMPLE_SIZE = 1000
_MOST_WORDS_IN_A_CATEGORY = 6
_MOST_CHARACTERS_IN_A_CATEGORY = 60
MOST_POINTS_ON_A_SCALE = 20

_PLAIN_NUMBERS = re.compile(r"(?:-?+(?:[1-9][0-9]*+|0)(?:\.[0-9]++)?+(?:[eE][-+]?+[0-9]++)?+\n)*+")
_PADDED_CODE = re.compile(r"0\d+")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_CLOCK = r"\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)? ?([a-z]{1,4})? ?([-+]\d\d:?\d\d)?"
_DAY = (
    r"(\d{4}([-/.] ?\d\d?){2}|(\d\d? ?[-/.] ?){2}\d{2,4})\.?"
    rf"|\d\d?[-/. ]+{_MONTH}[-/, ]+\d{{2,4}}|{_MONTH} \d\d?(st|nd|rd|th)?,? \d{{4}}"
)
_DATE = re.compile(rf"([a-z]{{3,9}},? )?({_DAY})((,? |t| at ){_CLOCK})?|{_CLOCK}", re.IGNORECASE)
_TAGS = re.compile(r"[^\s,;|]+( ?[,;|] ?[^\s,;|]+)*")


@dataclass(frozen=True)
class Profile:
    kind: str
    """One of: empty, nested, bytes, list, date, number, category, code, text."""
    distinct: int = 0
    filled: int = 0
    words: float = 0
    """In the average cell."""
    could_be_label: bool = False


def profile(name: str, cells: Sequence[Any]) -> Profile:
    distinct = _distinct_plain_numbers(cells)
    if distinct and not MOST_POINTS_ON_A_SCALE < distinct <= len(cells) / 10:
        return Profile(
            "number",
            distinct,
            len(cells),
            1.0,
            1 < distinct <= MOST_POINTS_ON_A_SCALE and _repeats(distinct, len(cells)),
        )
    filled = [cell for cell in cells if not is_blank(cell)]
    if not filled:
        return Profile("empty")
    # Spread over the column, because files are often sorted.
    sample = filled[:: len(filled) // _SAMPLE_SIZE + 1]
    if any(isinstance(cell, dict) for cell in sample):
        return Profile("nested")
    if any(is_raw_bytes(cell) for cell in filled if type(cell) is not str):
        return Profile("bytes")
    if all(isinstance(cell, timedelta) for cell in sample):
        return Profile("number", len(set(map(str, filled))), len(filled), 1.0)
    texts = [as_text(cell).strip() for cell in sample]
    if all(map(is_no_number, texts)):
        filled = [cell for cell in filled if not is_no_number(as_text(cell))] or filled
        texts = [as_text(cell).strip() for cell in filled[:_SAMPLE_SIZE]]
    if set(texts) == {"?"}:
        return Profile("empty")
    words = sum(len(text.split()) for text in texts) / len(texts)
    present = [text for text in texts if not is_no_number(text)]
    distinct = len({cell if type(cell) is str else as_text(cell) for cell in filled})
    repeats = _repeats(distinct, len(filled))

    def mostly(test: Callable[[str], object], among: Sequence[str] = texts) -> bool:
        return sum(count for text, count in Counter(among).items() if test(text)) >= 0.9 * len(among) > 0

    could_be_label, are_plain = False, _PLAIN_NUMBERS.fullmatch("\n".join([*texts, ""])) is not None
    if any(isinstance(cell, LIST_TYPES) for cell in sample) or mostly(is_written_list):
        kind, could_be_label = "list", True
    elif not are_plain and mostly(_DATE.fullmatch, present):
        kind = "date"
    elif are_plain or mostly(readings, present):
        numbers_many_classes = mostly(str.isdigit) and distinct <= len(filled) / 10
        # Leading zeros mark codes, such as postcodes, whose size means nothing.
        is_code = mostly(str.isdigit, present) and any(map(_PADDED_CODE.fullmatch, present))
        kind = "number" if not is_code else "category" if repeats else "code"
        could_be_label = numbers_many_classes or (repeats and distinct <= MOST_POINTS_ON_A_SCALE)
    elif folded(name) in TEXT_NAMES:
        kind = "text"
    elif repeats and words <= _MOST_WORDS_IN_A_CATEGORY and mostly(_is_short):
        kind, could_be_label = "category", True
    elif mostly(lambda text: text.isascii() and _TAGS.fullmatch(text)):
        # Scripts that put no spaces between words are not ASCII, so they stay text.
        has_lists = sum(any(mark in text for mark in ",;|") for text in texts) >= 0.3 * len(texts)
        kind, could_be_label = "list" if has_lists else "code", has_lists
    else:
        kind = "text"
    return Profile(kind, distinct, len(filled), words, could_be_label and distinct > 1)


def _repeats(distinct: int, filled: int) -> bool:
    """In a handful of rows, any repeat is all the evidence there can be."""
    return distinct <= max(filled / 2, min(filled - 1, 5))


def _distinct_plain_numbers(cells: Sequence[Any]) -> int:
    """How many values there are, if every cell is a bare number; or else 0. Wide tables need this quick way."""
    try:
        distinct = set(cells)
        is_plain = _PLAIN_NUMBERS.fullmatch("\n".join(distinct) + "\n") is not None
    except TypeError:
        is_plain = set(map(type, cells)) <= {int, float}
    return len(distinct) if is_plain else 0


def _is_short(text: str) -> bool:
    return len(text) <= _MOST_CHARACTERS_IN_A_CATEGORY
