"""ARFF's dates, read in the format that their attribute declares."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from sortal.errors import InputError
from sortal.reading.formats.arff_syntax import Attribute
from sortal.reading.raw.cells import excerpt
from sortal.reading.raw.names import resolve
from sortal.reading.raw.table import RawTable, Request

_FIELD = re.compile(r"'([^']*)'|([A-Za-z])\2*|.")
_BY_FIELD = {"yy": "%y", "M": "%m", "MM": "%m", "MMM": "%b", "EEEE": "%A"}
_BY_LETTER = {letter: f"%{code}" for letter, code in zip("yMdDEHhmsSaZX", "YBdjaHIMSfpzz", strict=True)}
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def with_iso_dates(table: RawTable, attributes: Sequence[Attribute], request: Request) -> RawTable:
    """The table, with ISO 8601 in the columns that will be read as dates. Others stay as they were written."""
    options, schema, columns = request.options, request.schema, dict(table.columns)
    wanted = {*schema.columns("date"), *schema.columns("time")} if schema else set()
    for column in (*options.time, *options.date):
        with suppress(InputError):  # An unknown column is reported when roles are given.
            wanted.add(resolve(column, list(columns), "time", table.source))
    for attribute in attributes:
        if attribute.name in wanted and attribute.name in columns and (form := _strptime_form(attribute.date_format)):
            cells = enumerate(columns[attribute.name])
            columns[attribute.name] = [cell and _iso(cell, form, attribute, table, row) for row, cell in cells]
    return replace(table, columns=columns)


def _strptime_form(declared: str) -> str | None:
    """A SimpleDateFormat pattern in Python's notation. None if it has a field that Python lacks."""
    parts = []
    for field in _FIELD.finditer(declared):
        if not field[2]:
            parts.append((field[0] if field[1] is None else field[1] or "'").replace("%", "%%"))
        elif code := _BY_FIELD.get(field[0]) or _BY_LETTER.get(field[2]):
            parts.append(code)
        else:
            return None
    return "".join(parts)


def _iso(cell: str, form: str, attribute: Attribute, table: RawTable, row: int) -> str:
    with suppress(ValueError, re.error):
        return datetime.strptime(cell, form).isoformat()
    if _ISO_DAY.match(cell):
        return cell
    problem = f"{excerpt(cell)} is not a date in the declared format, {excerpt(attribute.date_format)}."
    raise table.fault(row, attribute.name, f"{problem} Correct the one or the other.")
