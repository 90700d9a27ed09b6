"""The delimiter, the quoting and the header of delimited text, judged from its first lines."""

import csv
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from statistics import median
from typing import Any

from sortal.errors import InputError, listed
from sortal.reading.cells import NUMBER
from sortal.reading.names import folded, is_customary
from sortal.reading.options import NO_QUOTE, ReadOptions
from sortal.reading.table import Request

_DELIMITER_NAMES = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars"}
_WHOLLY_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_WORDS_IN_A_SENTENCE = 5


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quote: str
    padded: bool = False
    """Whether spaces follow each delimiter."""

    def __str__(self) -> str:
        quoting = {'"': "", NO_QUOTE: ", unquoted"}.get(self.quote, f", quoted with {self.quote}")
        return f"separated by {_DELIMITER_NAMES.get(self.delimiter, repr(self.delimiter))}{quoting}"

    def reader(self, lines: Iterable[str]) -> Any:
        unquoted = self.quote == NO_QUOTE
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            quotechar=None if unquoted else self.quote,
            quoting=csv.QUOTE_NONE if unquoted else csv.QUOTE_MINIMAL,
            skipinitialspace=self.padded,
            strict=True,
        )

    def rows(self, sample: Sequence[str], most: int | None = None) -> list[list[str]]:
        """The rows that hold something, up to any fault: the real pass will report that, with its line."""
        rows: list[list[str]] = []
        with suppress(csv.Error):
            rows.extend(islice((row for row in self.reader(sample) if "".join(row).strip()), most))
        return rows


def find_dialect(sample: Sequence[str], options: ReadOptions, usual: str) -> Dialect:
    filled = [line for line in sample if line.strip()]
    delimiters = options.delimiter or dict.fromkeys([usual, *_DELIMITER_NAMES])
    dialects = [_dialect(filled, mark, options.quote) for mark in delimiters if mark != options.quote]
    return max(dialects, key=lambda dialect: _evenness(dialect.rows(sample, most=100)))


def _dialect(lines: Sequence[str], delimiter: str, quote: str | None) -> Dialect:
    first = lines[0].rstrip("\r\n").split(delimiter) if lines else []
    padded = len(first) > 1 and all(cell.startswith(" ") for cell in first[1:])
    if quote is None:
        quote = '"'
        if len(first) > 1 and all(re.fullmatch("'.*'", cell.strip()) for cell in first):
            quote = "'"
        elif delimiter == "\t" and _has_stray_quotes(lines):
            quote = NO_QUOTE
    return Dialect(delimiter, quote, padded)


def _has_stray_quotes(lines: Sequence[str]) -> bool:
    """Spreadsheets quote tab-separated cells, but most scripts just join them."""
    rows = [line.rstrip("\r\n").split("\t") for line in lines]
    if len({len(row) for row in rows}) != 1 or len(rows[0]) == 1:
        return False
    return any(cell.startswith('"') and not _WHOLLY_QUOTED.fullmatch(cell) for row in rows for cell in row)


def _evenness(rows: Sequence[Sequence[str]]) -> int:
    """How many rows split as the first does, if it splits at all."""
    return sum(len(row) == len(rows[0]) for row in rows) if rows and len(rows[0]) > 1 else 0


def has_header(rows: Sequence[Sequence[str]], request: Request, source: str) -> bool:
    options = request.options
    if options.header is not None:
        return options.header
    mentioned = (*options.label, *options.text, *options.use, *options.ignore, options.id, options.group)
    expected = {folded(name) for name in (*request.expected_names, *mentioned) if isinstance(name, str)}

    def is_name(cell: str) -> bool:
        return is_customary(cell) or (folded(cell) in expected and not cell.strip().isdigit())

    first = [cell.strip() for cell in rows[0]]
    body = [[cell.strip() for cell in row] for row in rows[1:] if len(row) == len(first) and row != rows[0]]
    columns = [(top, [row[at] for row in body if row[at]]) for at, top in enumerate(first) if top]
    if any(is_name(top) and top not in below for top, below in columns):
        return True
    if len(columns) < max(map(len, rows[:10])):
        _refuse_title(rows, [row for row in rows[1:10] if sum(map(is_name, row)) > (len(row) > 2)], source)
    numeric = [top for top, below in columns if below and all(map(NUMBER.fullmatch, below))]
    if not all(map(NUMBER.fullmatch, numeric)):
        return True
    if [top for top, _ in columns] == [str(at) for at in range(len(columns))] and len(columns) > 1:
        return True  # As pandas heads the columns that it has no names for.
    if request.expects_no_header or numeric or any(top in below for top, below in columns):
        return False
    if len(first) == 1 or any(_reads_like(top, below) for top, below in columns):
        raise InputError(
            f"{source}: cannot tell whether the first row ({listed((cell[:40] for cell in first), most=3)}) "
            "names the columns or is data. Pass --header or --no-header, and --delimiter if it is "
            "split wrongly."
        )
    return True


def _refuse_title(rows: Sequence[Sequence[str]], headers: Sequence[Sequence[str]], source: str) -> None:
    if headers and sum(bool(cell.strip()) for cell in rows[0]) < sum(map(bool, headers[0])):
        raise InputError(
            f"{source} seems to have a title ({''.join(rows[0])[:40]!r}) above its header "
            f"({listed(headers[0])}). Remove the lines above the header."
        )


def _reads_like(top: str, below: Sequence[str]) -> bool:
    """Whether the first cell is more like the texts under it than like a name for them."""
    if len(top.split()) >= _WORDS_IN_A_SENTENCE:
        return True
    is_phrase = len(top.split()) > 2 or (not top.isascii() and len(top) > 10)
    return is_phrase and (not below or 2 * len(top) >= median(map(len, below)))
