"""The delimiter, the quoting and the header of delimited text, judged from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from statistics import median
from typing import Any

from sortal.errors import InputError, listed
from sortal.messages import worded
from sortal.reading.formats.headers import counts_columns, is_header, names_features
from sortal.reading.raw.names import folded, is_customary
from sortal.reading.raw.numbers import is_no_number, readings
from sortal.reading.raw.options import NO_QUOTE
from sortal.reading.raw.table import Request

_DELIMITER_NAMES = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars"}
_WHOLLY_QUOTED = (re.compile(r'"(?:[^"]|"")*+"'), re.compile(r'"(?:[^"\\]|\\.)*+"'))
_WORDS_IN_A_SENTENCE = 5
_MOST_TITLE_ROWS = 20
_ESCAPED = re.compile(r'\\([\\"])')


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quote: str
    padded: bool = False
    """Whether spaces follow each delimiter."""
    backslashed: bool = False
    """Whether a quote inside a quoted cell follows a backslash, as Spark writes it, rather than being doubled."""

    def __str__(self) -> str:
        quoting = {'"': "", NO_QUOTE: ", unquoted"}.get(self.quote, f", quoted with {self.quote}")
        quoting += ", with backslashes before quotes" * self.backslashed
        return f"separated by {_DELIMITER_NAMES.get(self.delimiter, repr(self.delimiter))}{quoting}"

    def reader(self, lines: Iterable[str]) -> Any:
        unquoted = self.quote == NO_QUOTE
        return csv.reader(
            self._with_doubled_quotes(lines) if self.backslashed else lines,
            delimiter=self.delimiter,
            quotechar=None if unquoted else self.quote,
            quoting=csv.QUOTE_NONE if unquoted else csv.QUOTE_MINIMAL,
            skipinitialspace=self.padded,
            strict=True,
        )

    def may_be_backslashed(self, lines: Iterable[str]) -> bool:
        return self.quote == '"' and not self.backslashed and any('\\"' in line for line in lines)

    def _with_doubled_quotes(self, lines: Iterable[str]) -> Iterator[str]:
        """The lines, quoted in the usual way. The parser's own `escapechar` would also eat the backslash of `C:\\x`."""
        opening = rf'(?<![^{re.escape(self.delimiter)}]){" *" * self.padded}"'
        cell = re.compile(rf'({opening})((?:[^"\\]|\\.?|"")*+)("?)', re.DOTALL)
        is_open = False

        def doubled(found: re.Match[str]) -> str:
            nonlocal is_open
            is_open = not found[3]
            return found[1] + _ESCAPED.sub(lambda pair: pair[1].replace('"', '""'), found[2]) + found[3]

        for line in lines:
            yield cell.sub(doubled, f'"{line}')[1:] if is_open else cell.sub(doubled, line)

    def rows(self, sample: Sequence[str], most: int | None = None) -> list[list[str]]:
        """The rows that hold something, up to any fault: the real pass will report that, with its line."""
        rows: list[list[str]] = []
        with suppress(csv.Error):
            rows.extend(islice((row for row in self.reader(sample) if "".join(row).strip()), most))
        return rows


def find_dialect(sample: Sequence[str], request: Request, usual: str) -> Dialect:
    """The dialect in which the first line names the model's columns, or else the one that gives the most even rows."""
    options = request.options
    filled = [line for line in sample if line.strip()]
    delimiters = options.delimiter or dict.fromkeys([usual, *_DELIMITER_NAMES])
    dialects = [_dialect(filled, mark, options.quote) for mark in delimiters if mark != options.quote]
    dialects = [_with_backslashes(dialect, filled) for dialect in dialects]
    if options.delimiter is None and filled and all(map(_is_spaced_numbers, filled[-100:])):
        dialects.insert(0, Dialect(" ", NO_QUOTE, padded=True))
    headed = [one for one in dialects if _starts_with_names(one.rows(sample, most=_MOST_TITLE_ROWS), request)]
    if headed:
        return max(headed, key=lambda dialect: len(dialect.rows(sample, most=1)[0]))
    return max(dialects, key=lambda dialect: _evenness(dialect.rows(sample, most=100)))


def _starts_with_names(rows: Sequence[Sequence[str]], request: Request) -> bool:
    """Whether the first row names the model's columns, and is no title that a fuller header follows."""
    if not rows or not names_features(rows[0], request):
        return False
    is_lone = sum(bool(cell.strip()) for cell in rows[0]) == 1
    return not (is_lone and any(sum(map(bool, row)) > 1 and names_features(row, request) for row in rows[1:]))


def unquoted(cell: str) -> str:
    """A cell of a file with stray quotes, as it would be read in a file with none."""
    if _WHOLLY_QUOTED[0].fullmatch(cell):
        return cell[1:-1].replace('""', '"')
    return _ESCAPED.sub(r"\1", cell[1:-1]) if _WHOLLY_QUOTED[1].fullmatch(cell) else cell


def _with_backslashes(dialect: Dialect, lines: Sequence[str]) -> Dialect:
    """The dialect, or its backslashed twin if that reads more rows evenly."""
    if not dialect.may_be_backslashed(lines):
        return dialect
    return max(dialect, replace(dialect, backslashed=True), key=lambda one: _evenness(one.rows(lines)))


def _is_spaced_numbers(line: str) -> bool:
    cells = line.split()
    return len(cells) > 2 and not set(line) & set(_DELIMITER_NAMES) and all(map(_is_number, cells[:-1]))


def _dialect(lines: Sequence[str], delimiter: str, quote: str | None) -> Dialect:
    split = [line.rstrip("\r\n").split(delimiter) for line in lines[:100] if delimiter in line]
    padded = delimiter == " " or (bool(split) and all(cell.startswith(" ") for cell in split[0][1:]))
    if quote is not None:
        return Dialect(delimiter, quote, padded)
    double, single = Dialect(delimiter, '"', padded), Dialect(delimiter, "'", padded)
    if delimiter == "\t" and _has_stray_quotes(lines):
        return Dialect(delimiter, NO_QUOTE, padded)
    if not any(cell.lstrip().startswith("'") for row in split if "'" in "".join(row) for cell in row):
        return double
    # An apostrophe is mostly just that. It is the quote if it evens the rows, or encloses a whole column.
    gain = _evenness(single.rows(lines)) - _evenness(double.rows(lines))
    columns = zip(*(split[1:] or split), strict=False)
    encloses = any(all(re.fullmatch("'.*'", cell.strip()) for cell in column) for column in columns)
    return single if gain > 0 or (gain == 0 and encloses) else double


def _has_stray_quotes(lines: Sequence[str]) -> bool:
    """Spreadsheets quote tab-separated cells, but most scripts just join them."""
    rows = [line.rstrip("\r\n").split("\t") for line in lines]
    if len({len(row) for row in rows[1:] or rows}) != 1 or len(rows[0]) == 1:
        return False
    quoted = [cell for row in rows for cell in row if cell.startswith('"')]
    return not any(all(map(whole.fullmatch, quoted)) for whole in _WHOLLY_QUOTED)


def _evenness(rows: Sequence[Sequence[str]]) -> int:
    """How many rows split as the first below any title does, if it splits at all."""
    rows = rows[title_rows(rows) :]
    return sum(len(row) == len(rows[0]) for row in rows) if rows and len(rows[0]) > 1 else 0


def rows_above(rows: Sequence[Sequence[str]], request: Request) -> int:
    """How many rows stand above the table: none, if the model knows the first for its header or for data."""
    top = rows[:_MOST_TITLE_ROWS]
    is_data = top and is_header(top[0], request) is False and not any(is_header(row, request) for row in top)
    return 0 if is_data or _starts_with_names(top, request) else title_rows(rows)


def title_rows(rows: Sequence[Sequence[str]]) -> int:
    """How many of the first rows are a title or a comment: shorter than the table that they stand above."""
    # Empty cells past the first row's last one may be only a trailing delimiter.
    widths = Counter(len(row if any(row[len(rows[0]) :]) else row[: len(rows[0])]) for row in rows[:100])
    width = widths.most_common(1)[0][0] if rows else 0
    for count, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        filled = [cell.strip() for cell in row if cell.strip()]
        is_named = any(map(is_customary, row))
        further = (cell for below in rows[count + 1 : _MOST_TITLE_ROWS] for cell in below)
        is_comment = filled[0].startswith(("#", "%", "|", "//")) and (
            len(row) != width or (not is_named and any(map(is_customary, further)))
        )
        if is_named and not is_comment:
            return count
        if len(row) >= width and len(filled) > 1 and not is_comment:
            below = rows[count:100]
            is_table = len(below) > 1 and sum(len(row) == width for row in below) >= 0.9 * len(below)
            # A lone cell in a row of full width may be data, unless a header follows it.
            is_headed = all(len(above) != width for above in rows[:count]) or _is_wordy_header(row, below[1:])
            return count if is_table and is_headed else 0
        if len(filled) > max(1, width // 2) and not is_comment:
            break
    return 0


def subheader_rows(rows: Sequence[Sequence[str]]) -> int:
    """How many rows below the first describe the columns again, as a survey's questions and import ids do."""
    for at, row in enumerate(rows[1:3], 1):
        if all(cell.startswith('{"ImportId":') for cell in row):
            return at
    if len(rows) < 2 or len(rows[0]) != len(rows[1]) or rows[0][-1] == rows[1][-1]:
        return 0
    # `StartDate` above `Start Date`. Rows of data may differ so too, but not in cells that are never met again.
    restated = [
        at
        for at, (top, second) in enumerate(zip(rows[0], rows[1], strict=True))
        if " " in second and " " not in top and folded(second).replace(" ", "") == top.casefold()
        if not any(row[at] in (top, second) for row in rows[2:100] if at < len(row))
    ]
    return int(len(restated) > 1 and len(rows) > 2)


def _is_wordy_header(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether each cell could be a name: short, not a number, and not met again in its column."""
    return all(
        not readings(top) and len(top.split()) < _WORDS_IN_A_SENTENCE and top not in column
        for top, *column in zip(row, *below, strict=False)
        if top.strip()
    )


def _is_number(cell: str) -> bool:
    return is_no_number(cell) or bool(readings(cell))


def has_header(rows: Sequence[Sequence[str]], request: Request, source: str) -> bool:
    options = request.options
    if options.header is not None:
        return options.header
    if (by_model := is_header(rows[0], request)) is not None:
        return by_model
    mentioned = [column for columns in options.columns.values() for column in columns]
    expected = {folded(name) for name in (*request.expected_names, *mentioned) if isinstance(name, str)}
    expected |= {name.partition(".")[0] for name in expected} - {""}  # A dotted path starts with a column's name.

    def is_name(cell: str) -> bool:
        return is_customary(cell) or (folded(cell) in expected and not readings(cell))

    first = [cell.strip() for cell in rows[0]]
    body = [row for row in rows[1:] if len(row) == len(first) and row != rows[0]]

    def cells_below(at: int) -> list[str]:
        return [cell for row in body if (cell := row[at].strip())]

    if any(top and is_name(top) and top not in cells_below(at) for at, top in enumerate(first)):
        return True
    columns = [(top, cells_below(at)) for at, top in enumerate(first) if top]
    if counts_columns(first):
        return True
    numeric = False
    for top, below in columns:
        is_name_like = not (_is_number(top) or top in options.missing)
        # Once one column is known to hold numbers, only a name above numbers could change the answer.
        if (is_name_like or not numeric) and all(map(_is_number, set(below))) and any(map(readings, below)):
            if is_name_like:
                return True
            numeric = True
    if request.expects_no_header or numeric or any(top in below for top, below in columns):
        return False
    if (
        len(first) == 1
        and request.schema is not None
        and columns
        and (words := [len(cell.split()) for cell in columns[0][1]])
    ):
        if len(first[0].split()) >= _WORDS_IN_A_SENTENCE:
            return False
        if len(first[0].split()) <= 2 < median(words):
            request.notify(f"{first[0]!r} is read as a header. " + worded("If it is a text, pass {header:False}."))
            return True
    if len(first) == 1 or any(_reads_like(top, below) for top, below in columns):
        raise InputError(
            f"{source}: cannot tell whether the first row ({listed((cell[:40] for cell in first), most=3)}) names the "
            "columns or is data. "
            + worded("Pass {header:True} or {header:False}, and {delimiter} if it is split wrongly.")
        )
    return True


def _reads_like(top: str, below: Sequence[str]) -> bool:
    """Whether the first cell is more like the texts under it than like a name for them."""
    if len(top.split()) >= _WORDS_IN_A_SENTENCE:
        return True
    is_phrase = len(top.split()) > 2 or (not top.isascii() and len(top) > 10)
    return is_phrase and (not below or 2 * len(top) >= median(map(len, below)))
