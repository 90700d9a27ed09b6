"""CSV and TSV. The standard library's parser knows each row's line, and pads or converts nothing."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

from sortal.errors import InputError, counted
from sortal.reading.cells import excerpt
from sortal.reading.formats.dialect import Dialect, find_dialect, has_header, title_rows
from sortal.reading.names import refuse_repeats
from sortal.reading.streams import Stream
from sortal.reading.table import Request, Table, batches

_SAMPLE_LINES = 2000
_SAMPLE_CHARACTERS = 1_000_000
_LONGEST_CELL = 2**31 - 1
_EXCEL_HINT = re.compile(r"sep=([^\w\s\"\0]|\t)[\r\n]+")


def read_csv(stream: Stream, request: Request) -> Iterator[Table]:
    return _read(stream, request, "," if stream.suffix == ".csv" or request.options.input_format else "\t")


def read_tsv(stream: Stream, request: Request) -> Iterator[Table]:
    return _read(stream, request, "\t")


def _read(stream: Stream, request: Request, usual_delimiter: str) -> Iterator[Table]:
    csv.field_size_limit(_LONGEST_CELL)  # The default refuses a text of over 128 kB.
    source, options, lines = stream.source, request.options, stream.lines()
    sample = _sample(lines)
    if sample and (hint := _EXCEL_HINT.fullmatch(sample[0])):
        options = replace(options, delimiter=options.delimiter or hint[1])
        sample[0] = "\n"
    dialect = find_dialect(sample, options, usual_delimiter)
    records = _records(chain(sample, lines), dialect, source, trusts_quotes=options.quote is not None)
    rows = dialect.rows(sample)
    titles = title_rows(rows)
    filled = ((line, row) for line, row in records if "".join(row).strip())
    if skipped := list(islice(filled, titles)):
        report_titles([row for _, row in skipped], source, request)
    line, first = next(filled, (0, []))
    if not first:
        raise InputError(f"{source} is empty. It needs a header and then a row for each text.")

    header = has_header(rows[titles:] or [first], request, source)
    names = [(cell.strip() if header else "") or str(at) for at, cell in enumerate(first, 1)]
    refuse_repeats(names, f"{source}, line {line}")
    if not header:
        records = chain([(line, first)], records)
        if options.header is None and not request.expects_no_header:
            request.notify(f"The first row of {source} is read as data. If it is a header, pass --header.")
    elif len(names) > 1:
        records = _without_repeats_of(first, records, request, source)

    form = f"text {dialect}, {'with a' if header else 'no'} header, {stream.packaging}"
    naming = "header" if header else "position"
    for row_lines, batch in batches(_even_rows(records, len(names), line, dialect, source)):
        columns = {name: [row[at] for row in batch] for at, name in enumerate(names)}
        yield Table(source, form, columns, row_lines, naming=naming, may_have_decimal_commas=dialect.delimiter == ";")


def report_titles(rows: Sequence[Sequence[str]], source: str, request: Request) -> None:
    title = excerpt(" ".join(rows[0]).strip())
    request.notify(f"Skipped {counted(len(rows), 'row')} above the table in {source}, as a title or comment: {title}.")


def _sample(lines: Iterator[str]) -> list[str]:
    sample, characters = [], 0
    for line in lines:
        sample.append(line)
        characters += len(line)
        if len(sample) >= _SAMPLE_LINES or characters >= _SAMPLE_CHARACTERS:
            break
    return sample


def _records(
    lines: Iterable[str], dialect: Dialect, source: str, trusts_quotes: bool
) -> Iterator[tuple[int, list[str]]]:
    """Each row, with the line that it starts on."""
    reader = dialect.reader(lines)
    start = 1
    try:
        for row in reader:
            breaks = reader.line_num - start
            if breaks and dialect.delimiter == "\t" and not trusts_quotes:
                _refuse_swallowed_rows(row, breaks, f"{source}, lines {start} to {reader.line_num}")
            yield start, row
            start = reader.line_num + 1
    except csv.Error as error:
        unclosed = "end of data" in str(error)
        fault = "is never closed" if unclosed else f"goes on after its closing quote, on line {reader.line_num}"
        raise InputError(
            f"{source}, line {start}: a quoted cell in this row {fault}. Double each quote inside a quoted "
            "cell, or pass --quote none if quotes in this file are ordinary characters."
        ) from None


def _refuse_swallowed_rows(row: list[str], breaks: int, where: str) -> None:
    """Two stray quotes, lines apart, look like one cell that holds all the tabs of the rows between."""
    if len(row) > 1 and sum(cell.count("\t") for cell in row) == breaks * (len(row) - 1):
        raise InputError(
            f"{where}: these are either one row with a quoted cell, or several with stray quotes. "
            "Pass --quote '\"' for the first, or --quote none for the second."
        )


def _without_repeats_of(
    header: list[str], records: Iterable[tuple[int, list[str]]], request: Request, source: str
) -> Iterator[tuple[int, list[str]]]:
    """Files joined end to end repeat their header, which would otherwise become a class."""
    repeats = []
    for line, row in records:
        if row and row[-1] == header[-1] and [row[0].lstrip("\ufeff"), *row[1:]] == header:
            repeats.append(line)
        else:
            yield line, row
    if repeats:
        count = counted(len(repeats), "repeat")
        request.notify(f"Skipped {count} of the header in {source}, the first on line {repeats[0]}.")


def _even_rows(
    records: Iterable[tuple[int, list[str]]], width: int, first_line: int, dialect: Dialect, source: str
) -> Iterator[tuple[int, list[str], int]]:
    blank_lines: list[int] = []
    for line, row in records:
        if len(row) == width:
            yield from ((blank, [""], 0) for blank in blank_lines)
            blank_lines.clear()
            yield line, row, sum(map(len, row))
        elif "".join(row).strip():
            raise InputError(
                f"{source}, line {line}: this row has {counted(len(row), 'cell')}, but line {first_line} has "
                f"{width} (read as {dialect}). Give every row the same cells, and put quotes around any that "
                "holds the delimiter or a line break; or set --delimiter and --quote."
            )
        elif width == 1:
            blank_lines.append(line)  # With one column, a blank line between rows is an empty text.
