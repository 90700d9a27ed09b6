"""Numeric columns, and the decimal mark of a cell such as `1,250`, which does not show its own."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal
from typing import Any

import numpy as np

from sortal.arrays import Array
from sortal.data.schema import Schema
from sortal.messages import worded
from sortal.reading.raw.cells import as_text, excerpt
from sortal.reading.raw.numbers import is_no_number, readings
from sortal.reading.raw.table import RawTable

_PLAIN_CHARACTERS = b"-+.0123456789eE \n"
_POINT_OR_THOUSANDS = re.compile(r"\s*[-+]?[1-9]\d{0,2}\.\d{3}\s*")
_OTHER = {".": ",", ",": "."}
_NAMES = {".": "point", ",": "comma"}
_ADVICE = worded("Correct it or declare it with {missing}, or train with {categorical} or {ignore} for this column.")


class NumberReader:
    """Reads the numeric columns of training data, where `1,250` is read as the numbers around it show."""

    def __init__(self, given: str | None = None) -> None:
        self._given = given
        self._shown: defaultdict[str, dict[str, str]] = defaultdict(dict)
        """By column, each mark that a cell has shown beyond doubt, and that cell in words."""
        self._with_commas: set[str] = set()

    def read(self, table: RawTable, columns: Mapping[str, str | None], advice: str = _ADVICE) -> dict[str, Array]:
        """The numbers by column. `columns` has the table's name for each column wanted."""
        values = {name: self._plain(name, table, column) for name, column in columns.items()}
        # Every column is looked at before any is settled, as one may show the mark for the others.
        formatted = {name: self._readings(name, table, columns[name]) for name in columns if values[name] is None}
        numbers = {}
        for name, column in columns.items():
            found = values[name]
            if found is None:
                found = self._settled(name, formatted[name], table, column or name, advice)
            if len(infinite := np.isinf(found).nonzero()[0]):
                problem = f"{excerpt(table.cells(column)[infinite[0]])} is infinite."
                remedy = worded("Replace it with a finite number, or declare it missing with {missing}.")
                raise table.fault(infinite[0], column or name, problem, remedy)
            numbers[name] = found
        return numbers

    def recorded(self, schema: Schema, numbers: Mapping[str, Array]) -> Schema:
        """The schema, with what later data needs to know of these columns, as they were read."""
        shown = self._shown_anywhere()
        decimal = self._given or (next(iter(shown)) if len(shown) == 1 and self._with_commas else None)
        own = {name: next(iter(marks)) for name, marks in self._shown.items() if len(marks) == 1 and len(shown) > 1}
        own = {name: mark for name, mark in own.items() if name in self._with_commas and not self._given}
        thousands = []
        for name, values in numbers.items():
            if (abs(values) >= 1000).any():
                has_thousandths = (abs(values % 1 - (values % 1).round(2)) > 1e-6).any()
                thousands.append((name, _OTHER[own.get(name) or decimal or "."] if has_thousandths else ".,"))
        return replace(schema, decimal=decimal, decimals=tuple(own.items()), thousands=tuple(thousands))

    def _mark(self, name: str, separator: str, table: RawTable) -> str | None:
        """The decimal mark of this column's doubtful cells that hold the separator, or None if it is in doubt."""
        shown = self._shown[name] or self._shown_anywhere()
        if len(shown) == 1:
            return next(iter(shown))
        return "." if separator == "." and not table.may_have_decimal_commas and "," not in self._shown[name] else None

    def _may_read_points(self, name: str, table: RawTable) -> bool:
        """Whether `1.250` is sure to be a fraction, among numbers that all have decimal points."""
        return self._given != ","

    def _shown_anywhere(self) -> dict[str, str]:
        return {mark: cell for marks in self._shown.values() for mark, cell in marks.items()}

    def _show(self, name: str, mark: str, table: RawTable, column: str | None, text: str) -> None:
        if mark not in self._shown[name]:
            row = next(row for row, cell in enumerate(table.cells(column)) if as_text(cell) == text)
            self._shown[name][mark] = f"{excerpt(text)} ({table.place(row, column).removeprefix(f'{table.source}, ')})"

    def _plain(self, name: str, table: RawTable, column: str | None) -> Array | None:
        """The quick way, for a column that leaves no doubt."""
        cells = table.cells(column)
        try:
            texts, together = cells, "\n".join(cells)
        except TypeError:
            together = "\n".join(texts := [cell for cell in cells if isinstance(cell, str)])
        if not together.isascii() or together.encode().translate(None, _PLAIN_CHARACTERS):
            return None
        with_points = (text for text in texts if "." in text and not _POINT_OR_THOUSANDS.fullmatch(text))
        pointed = next(with_points, None) if "." in together else None
        if "." in together and (pointed is None or not self._may_read_points(name, table)):
            return None
        with suppress(TypeError, ValueError, OverflowError):
            filled = cells if all(cells) else (math.nan if cell is None or cell == "" else cell for cell in cells)
            values = np.fromiter(map(float, filled), np.float64, len(cells))
            if pointed:
                self._show(name, ".", table, column, pointed)
            return values
        return None

    def _readings(self, name: str, table: RawTable, column: str | None) -> dict[str, dict[str, float]]:
        cells = (cell if type(cell) is str else as_text(cell) for cell in table.cells(column) if not _is_typed(cell))
        found = {text: readings(text) for text in dict.fromkeys(cells) if not is_no_number(text)}
        for text, ways in found.items():
            if len(ways) == 1:
                self._show(name, next(iter(ways)), table, column, text)
        if any("," in text for text in found):
            self._with_commas.add(name)
        return found

    def _settled(
        self, name: str, found: Mapping[str, Mapping[str, float]], table: RawTable, column: str, advice: str
    ) -> Array:
        marks = {separator: self._given or self._mark(name, separator, table) for separator in _OTHER}
        values = np.full(len(table), np.nan)
        for row, cell in enumerate(table.cells(column)):
            if _is_typed(cell):
                values[row] = cell.total_seconds() if isinstance(cell, timedelta) else cell
                continue
            text = cell if type(cell) is str else as_text(cell)
            if (ways := found.get(text)) is None:
                continue
            if not ways:
                raise table.fault(row, column, f"{excerpt(cell)} is not a number.", advice)
            if len(set(ways.values())) == 1:
                values[row] = next(iter(ways.values()))
            elif mark := marks["," if "," in text else "."]:
                values[row] = ways[mark]
            else:
                shown = self._shown[name] or self._shown_anywhere()
                others = " and ".join(f"{its} has a decimal {_NAMES[mark]}" for mark, its in shown.items())
                problem = f"{excerpt(cell)} could be {ways['.']:.12g} or {ways[',']:.12g}{others and f', as {others}'}."
                remedy = worded("Pass {decimal:point} for the first, or {decimal:comma} for the second.")
                remedy += " If the files differ in their decimal marks, save them alike." * bool(table.files)
                raise table.fault(row, column, problem, remedy)
        return values


class LaterNumberReader(NumberReader):
    """Reads numbers for a model. A cell has one reading, by its own form, the schema and the file's delimiter.

    The other cells can bear that reading out or put it in doubt, which stops the run. They never choose another.
    """

    def __init__(self, given: str | None, schema: Schema) -> None:
        super().__init__(given)
        self._decimal, self._decimals = schema.decimal, dict(schema.decimals)
        self._thousands = None if schema.thousands is None else dict(schema.thousands)

    def _presumed(self, name: str, separator: str, table: RawTable) -> str:
        trained = self._decimals.get(name, self._decimal)
        if separator == (trained or ".") and not (separator == "." and table.may_have_decimal_commas):
            return separator
        if self._thousands is not None:
            return _OTHER[separator] if separator in self._thousands.get(name, "") else separator
        return trained or (separator if table.may_have_decimal_commas else ".")

    def _mark(self, name: str, separator: str, table: RawTable) -> str | None:
        mark, trained = self._presumed(name, separator, table), self._decimals.get(name, self._decimal)
        usual = "," if table.may_have_decimal_commas else "."
        is_small = self._thousands is not None and name not in self._thousands
        if is_small and mark == (trained or ".") == usual:
            return mark  # The other reading is foreign to the model and the file, and beyond all training values.
        if shown := self._shown[name] or self._shown_anywhere():
            return mark if shown.keys() == {mark} else None
        is_likely = mark == trained or mark == separator == usual == "." or (is_small and mark in (usual, "."))
        return mark if is_likely else None

    def _may_read_points(self, name: str, table: RawTable) -> bool:
        if self._given:
            return self._given == "."
        return self._presumed(name, ".", table) == "." and "," not in self._shown[name]


def _is_typed(cell: Any) -> bool:
    """Whether the format itself held a number or a duration, which no decimal mark can change."""
    return isinstance(cell, float | Decimal | timedelta) or (isinstance(cell, int) and abs(cell) < 1e308)
