"""CSV and TSV. The standard library's parser knows each row's line, and pads or converts nothing."""

import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import chain

from sortal.errors import InputError
from sortal.messages import Message, worded
from sortal.reading.formats.dialect import Dialect, find_dialect, unquoted
from sortal.reading.formats.grid import Grid
from sortal.reading.formats.ragged import Record
from sortal.reading.raw.limits import RowError, refuse_too_wide, too_long
from sortal.reading.raw.options import NO_QUOTE
from sortal.reading.raw.table import RawTable, Request
from sortal.reading.storage.streams import Stream, sample_of

_LONGEST_CELL = 2**31 - 1
_FEWEST_LINES_TO_SUSPECT = 4
_QUOTES = worded('Pass {quote:"} for one row, or {quote:none} for several; or remove the stray quotes.')
_EXCEL_HINT = re.compile(r"sep=([^\w\s\"\0]|\t)[\r\n]+")


def read_csv(stream: Stream, request: Request) -> Iterator[RawTable]:
    return _read(stream, request, "," if stream.suffix == ".csv" or request.options.input_format else "\t")


def read_tsv(stream: Stream, request: Request) -> Iterator[RawTable]:
    return _read(stream, request, "\t")


def _read(stream: Stream, request: Request, usual_delimiter: str) -> Iterator[RawTable]:
    source, options, lines = stream.source, request.options, stream.lines()
    # The default refuses a text of over 128 kB. The whole process shares this limit, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), min(options.max_document, _LONGEST_CELL)))
    sample = sample_of(lines)
    if sample and (hint := _EXCEL_HINT.fullmatch(sample[0])):
        options = replace(options, delimiter=options.delimiter or hint[1])
        sample[0] = "\n"
    # The first row alone shows a table that is far too wide, before each dialect is tried on it.
    first = Dialect(options.delimiter or usual_delimiter, options.quote or '"').rows(sample, most=1)
    refuse_too_wide(max(map(len, first), default=0), source, options.max_columns)
    dialect = find_dialect(sample, replace(request, options=options), usual_delimiter)
    rows = dialect.rows(sample)
    records = _records(chain(sample, lines), dialect, rows, source, request)
    # Older models, and the pools that files of labels point into, keep the cells that they have always had.
    is_current = not request.predicting if request.schema is None else request.schema.quote is not None
    if is_current and options.quote is None:
        if dialect.quote == NO_QUOTE:
            records = ((line, [*map(unquoted, row)]) for line, row in records)
        elif dialect.quote == "'" and request.schema is not None and request.schema.quote != "'":
            _refuse_doubtful_apostrophes(sample, dialect, source)
    grid = Grid(source, f"text {dialect}", request)
    for table in grid.tables(records, rows, lambda: f", {stream.packaging}"):
        yield replace(table, may_have_decimal_commas=dialect.delimiter == ";", quote=dialect.quote)


def _refuse_doubtful_apostrophes(sample: list[str], dialect: Dialect, source: str) -> None:
    """Where only some rows show that apostrophes are quotes, they must not change a row that is whole without that."""
    usual = replace(dialect, quote='"')
    if dialect.rows(sample, most=1) != usual.rows(sample, most=1):
        return
    for number, line in enumerate(sample, 1):
        for ours, theirs in zip(dialect.rows([line]), usual.rows([line]), strict=False):
            if len(ours) == len(theirs) and ours != theirs:
                raise InputError(
                    f"{source}, line {number}: apostrophes may be the quotes of this file, or part of its cells. "
                    + Message('Pass quote="\'"', 'Pass --quote "\'"')
                    + worded(' for the first, or {quote:"} for the second.')
                )


def _records(
    lines: Iterator[str], dialect: Dialect, sample: list[list[str]], source: str, request: Request, start: int = 1
) -> Iterator[Record]:
    """Each row, with the line that it starts on."""
    options, notify = request.options, request.notify
    usual = cache(lambda: {(at, _shape(cell)) for row in sample for at, cell in enumerate(row) if cell.strip()})
    held: list[str] = []  # The lines of the row being read.
    reader, may_notify = dialect.reader(_noting(lines, held)), True
    try:
        for row in reader:
            if len(held) > 1:
                if sum(map(len, row)) > options.max_document:
                    raise too_long(f"{source}, line {start}", options.max_document)
                if options.quote is None and (inside := _rows_inside(row, dialect.delimiter)):
                    where = f"{source}, lines {start} to {start + len(held) - 1}"
                    others = [at for at, cell in enumerate(row) if "\n" not in cell and "\r" not in cell]
                    if dialect.delimiter == "\t" or any(
                        all((at, _shape(one[at])) in usual() for one in inside) for at in others
                    ):
                        raise RowError(
                            f"{where}: these are either one row with a quoted cell, or several with stray quotes. "
                            + _QUOTES
                        )
                    if may_notify and len(inside) >= _FEWEST_LINES_TO_SUSPECT:
                        may_notify = False
                        notify(
                            f"{where}, are read as one row with a quoted cell, though each looks like a row. " + _QUOTES
                        )
            yield start, row
            start += len(held)
            held.clear()
    except csv.Error as error:
        if "field limit" in str(error):
            raise too_long(f"{source}, line {start} (unless a quote is never closed)", options.max_document) from None
        if dialect.may_be_backslashed(held):
            notify(f"From line {start} of {source}, a backslash before a quote is read as its escape.")
            yield from _records(chain(held, lines), replace(dialect, backslashed=True), sample, source, request, start)
            return
        unclosed = "end of data" in str(error)
        fault = "is never closed" if unclosed else f"goes on after its closing quote, on line {start + len(held) - 1}"
        raise RowError(
            f"{source}, line {start}: a quoted cell in this row {fault}. "
            + worded(
                "Double each quote inside a quoted cell, or pass {quote:none} if quotes in this file are ordinary "
                "characters."
            )
        ) from None


def _noting(lines: Iterator[str], held: list[str]) -> Iterator[str]:
    for line in lines:
        held.append(line)
        yield line


def _rows_inside(row: list[str], delimiter: str) -> list[list[str]]:
    """The rows that two stray quotes, lines apart, would have joined into this one; or none."""
    rows = [line.split(delimiter) for line in re.split("[\r\n]+", delimiter.join(row))]
    return rows if len(row) > 1 and len(rows) > 1 and all(len(one) == len(row) for one in rows) else []


def _shape(cell: str) -> str:
    """The same for a column's ids, dates or amounts, as it is for its repeated values."""
    return re.sub(r"\d+", "0", cell)
