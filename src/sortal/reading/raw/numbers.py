"""Numbers as people write them: with decimal commas, thousands separators and currency signs."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

import numpy as np

from sortal.arrays import Array
from sortal.errors import InputError
from sortal.reading.raw.cells import NUMBER, as_text, excerpt
from sortal.reading.raw.table import RawTable

_NO_NUMBER = frozenset(
    {"", "?", "-", "--", "–", "—", ".", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "\\n"}
)
_INFINITE = re.compile(r"[-+]?(inf(inity)?|∞)", re.IGNORECASE)
_UNIT = r"(?:(?:US|R)?[$€£¥₹]|USD|EUR|GBP|CHF)"
_DRESSED = re.compile(
    rf"([-+]?)(?:{_UNIT} ?)?([-+]?)([\d.,](?:[\d.,' ]*\d)?(?:[eE][-+]?\d+)?) ?({_UNIT}|%|-)?", re.ASCII
)
_PLAIN_MARKS = str.maketrans("\u00a0\u202f\u2009’−", "   '-")
_BY_DECIMAL_MARK = {
    mark: re.compile(rf"(\d*|[1-9]\d{{0,2}}([{other}' ]\d{{2,3}})*[{other}' ]\d{{3}})([{mark}]\d+)?([eE][-+]?\d+)?")
    for mark, other in (".,", ",.")
}
_PLAIN_CHARACTERS = b"-+.0123456789eE \n"
_POINT_OR_THOUSANDS = re.compile(r"\s*[-+]?[1-9]\d{0,2}\.\d{3}\s*")


def is_no_number(text: str) -> bool:
    """Whether this is one of the usual ways to leave a number out."""
    return text.strip().lower() in _NO_NUMBER


def readings(text: str) -> dict[str, float]:
    """The cell's value under each decimal mark that makes sense of it. There are none if it is not a number."""
    text = text.strip().translate(_PLAIN_MARKS)
    if _INFINITE.fullmatch(text):
        return dict.fromkeys(".,", math.inf)
    is_bracketed = text.startswith("(") and text.endswith(")")  # As accountants write a negative.
    found = _DRESSED.fullmatch(text[1:-1] if is_bracketed else text)
    if found is None:
        return {".": float(text)} if NUMBER.fullmatch(text) else {}
    sign = -1 if is_bracketed or "-" in (found[1], found[2], found[4]) else 1
    scale = 100 if found[4] == "%" else 1
    return {
        mark: sign * float(re.sub(rf"[^-+\deE{mark}]", "", found[3]).replace(mark, ".")) / scale
        for mark, pattern in _BY_DECIMAL_MARK.items()
        if pattern.fullmatch(found[3])
    }


_ADVICE = "Correct it or declare it with --missing, or train with --categorical or --ignore for this column."


class NumberReader:
    """Reads one source's numeric columns. `1,234` is read as the numbers around it show, in any chunk so far."""

    def __init__(self, given: str | None = None, remembered: str | None = None, advice: str = _ADVICE) -> None:
        self._given, self._remembered, self._advice = given, remembered, advice
        self._shown: dict[str, set[str]] = {}
        self._met_commas = False

    @property
    def mark(self) -> str | None:
        """The source's decimal mark, if it was given or had to be worked out."""
        shown = set().union(*self._shown.values())
        return self._given or (shown.pop() if len(shown) == 1 and self._met_commas else None)

    def read(self, table: RawTable, columns: Mapping[str, str | None]) -> dict[str, Array]:
        """The numbers by column. `columns` has the table's name for each column wanted."""
        cells = {name: table.cells(column) for name, column in columns.items()}
        values = {name: self._plain(name, its_cells) for name, its_cells in cells.items()}
        # Every column is looked at before any is settled, as one may show the mark for the others.
        dressed = {name: self._readings(name, cells[name]) for name in columns if values[name] is None}
        numbers = {}
        for name, column in columns.items():
            found = values[name]
            if found is None:
                found = self._settled(name, dressed[name], table, column or name)
            if len(infinite := np.isinf(found).nonzero()[0]):
                raise InputError(
                    f"{table.place(infinite[0], column or name)}: {excerpt(cells[name][infinite[0]])} is infinite. "
                    "Replace it with a finite number, or declare it missing with --missing."
                )
            numbers[name] = found
        return numbers

    def _plain(self, name: str, cells: Sequence[Any]) -> Array | None:
        """The quick way, for a column that leaves no doubt."""
        try:
            texts, together = cells, "\n".join(cells)
        except TypeError:
            together = "\n".join(texts := [cell for cell in cells if type(cell) is str])
        if not together.isascii() or together.encode().translate(None, _PLAIN_CHARACTERS):
            return None
        with_points = (text for text in texts if "." in text and not _POINT_OR_THOUSANDS.fullmatch(text))
        pointed = next(with_points, None) if "." in together else None
        if (pointed is None or self._given == ",") and "." in together:
            return None
        with suppress(TypeError, ValueError, OverflowError):
            filled = cells if all(cells) else (math.nan if cell is None or cell == "" else cell for cell in cells)
            values = np.fromiter(map(float, filled), np.float64, len(cells))
            if pointed:
                self._shown.setdefault(name, set()).add(".")
            return values
        return None

    def _readings(self, name: str, cells: Sequence[Any]) -> dict[str, dict[str, float]]:
        texts = {cell if type(cell) is str else as_text(cell) for cell in cells if not _is_typed(cell)}
        found = {text: readings(text) for text in texts if not is_no_number(text)}
        self._shown.setdefault(name, set()).update(*(ways for ways in found.values() if len(ways) == 1))
        self._met_commas |= any("," in text for text in found)
        return found

    def _settled(self, name: str, found: Mapping[str, Mapping[str, float]], table: RawTable, column: str) -> Array:
        shown = self._shown[name] or set().union(*self._shown.values())
        mark = self._given or (next(iter(shown)) if len(shown) == 1 else None if shown else self._remembered)
        values = np.full(len(table), np.nan)
        for row, cell in enumerate(table.cells(column)):
            if _is_typed(cell):
                values[row] = cell.total_seconds() if isinstance(cell, timedelta) else cell
                continue
            text = cell if type(cell) is str else as_text(cell)
            if (ways := found.get(text)) is None:
                continue
            if mark is not None and mark in ways:
                values[row] = ways[mark]
            elif len(set(ways.values())) == 1 and not self._given:
                values[row] = next(iter(ways.values()))
            elif len(ways) < 2:
                mixed = " If the files differ in their decimal marks, save them alike." * (
                    bool(ways) and bool(table.files)
                )
                raise InputError(f"{table.place(row, column)}: {excerpt(cell)} is not a number. {self._advice}{mixed}")
            elif "," not in text and not table.may_have_decimal_commas and "," not in self._shown[name]:
                values[row] = ways["."]
            else:
                raise InputError(
                    f"{table.place(row, column)}: {excerpt(cell)} could be {ways['.']:.12g} or {ways[',']:.12g}. "
                    "Pass --decimal point for the first, or --decimal comma for the second."
                    + " If the files differ in their decimal marks, save them alike."
                    * bool(table.files)
                )
        return values


def _is_typed(cell: Any) -> bool:
    """Whether the format itself held a number or a duration, which no decimal mark can change."""
    return isinstance(cell, float | timedelta) or (isinstance(cell, int) and abs(cell) < 1e308)
