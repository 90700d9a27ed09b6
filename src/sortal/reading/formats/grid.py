"""Rows of cells, from delimited text or a sheet, to named columns: the title, the header, and even rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from sortal.errors import InputError, counted
from sortal.messages import worded
from sortal.reading.formats.dialect import has_header, rows_above, subheader_rows
from sortal.reading.formats.ragged import Record, Widths, without_end
from sortal.reading.formats.repeats import find_repeats
from sortal.reading.raw.cells import as_texts, excerpt, is_blank
from sortal.reading.raw.limits import RowError, refuse_too_wide
from sortal.reading.raw.numbers import readings
from sortal.reading.raw.table import RawTable, Request, batches


@dataclass(frozen=True)
class Grid:
    source: str
    form: str
    request: Request
    unit: str = "line"

    def tables(
        self, records: Iterator[Record], sample: Sequence[Sequence[str]], packaging: Callable[[], str]
    ) -> Iterator[RawTable]:
        """The chunks. `sample` has the first rows that hold anything. The `packaging` may be known only later."""
        source, request = self.source, self.request
        filled = ((line, row) for line, row in records if not all(map(is_blank, row)))
        if titles := [row for _, row in islice(filled, rows_above(sample, request))]:
            title = excerpt(" ".join(as_texts(titles[0])).strip())
            count = counted(len(titles), "row")
            request.notify(f"Skipped {count} above the table in {source}, as a title or comment: {title}.")
        line, first = next(filled, (0, []))
        if not first:
            raise InputError(f"{source} is empty. It needs a header and then the rows.")
        refuse_too_wide(len(first), source, request.options.max_columns)

        sample = sample[len(titles) :] or [as_texts(first)]
        widths = Widths.of([as_texts(first), *sample[1:]])
        if any(widths.fewest <= len(row) < widths.width for row in sample):
            request.notify(f"Many rows of {source} end early. Their last cells are read as empty.")
        sample = list(map(widths.fitted, sample))
        subheaders = 0 if request.options.header is False else subheader_rows(sample)
        header = bool(subheaders) or has_header(sample, request, source)
        names = _names(as_texts(first) if header else [""] * len(first))
        repeats = find_repeats(names, sample[1 + subheaders :], request, f"{source}, {self.unit} {line}")
        if skipped := list(islice(filled, subheaders)):
            request.notify(
                f"Skipped {counted(len(skipped), 'more header row')} in {source}, from {self.unit} {skipped[0][0]}: "
                f"{excerpt(', '.join(as_texts(skipped[0][1])))}."
            )
        if len(names) > 1:
            records = without_end(records, widths, source, request.notify)
        if not header:
            records = chain([(line, first)], records)
            if request.options.header is None and not request.expects_no_header:
                request.notify(
                    f"The first row of {source} is read as data. " + worded("If it is a header, pass {header:True}.")
                )
        elif len(names) > 1 and not all(map(readings, names)):  # A row of data may equal a header of numbers.
            records = self._without_repeats_of(first, records)

        for lines, rows in batches(self._even_rows(records, len(names), line)):
            columns = repeats.columns(rows)
            form = f"{self.form}, {'with a' if header else 'no'} header{packaging()}"
            yield RawTable(source, form, columns, lines, self.unit, "header" if header else "position", is_typed=False)

    def _without_repeats_of(self, header: Sequence[Any], records: Iterable[Record]) -> Iterator[Record]:
        """Files joined end to end repeat their header, which would otherwise become a class."""
        repeats = []
        for line, row in records:
            if row and row[-1] == header[-1] and [str(row[0]).lstrip("\ufeff"), *row[1:]] == list(header):
                repeats.append(line)
            else:
                yield line, row
        if repeats:
            count = counted(len(repeats), "repeat")
            self.request.notify(
                f"Skipped {count} of the header in {self.source}, the first on {self.unit} {repeats[0]}."
            )

    def _even_rows(
        self, records: Iterable[Record], width: int, first_line: int
    ) -> Iterator[tuple[int, Sequence[Any], int]]:
        blanks = 0
        for line, row in records:
            if len(row) == width:
                if blanks:
                    yield from ((blank, [""], 0) for blank in range(line - blanks, line))
                    blanks = 0
                # Each cell weighs something, so that a chunk of a wide table is no larger than any other.
                yield line, row, 8 * width + (sum(map(len, row)) if self.unit == "line" else 0)
            elif "".join(row).strip():
                raise RowError(
                    f"{self.source}, line {line}: this row has {counted(len(row), 'cell')}, but line {first_line} has "
                    f"{width} (read as {self.form}). "
                    + worded(
                        "Give every row the same cells, and put quotes around any that holds the delimiter or a line "
                        "break; or set {delimiter} and {quote}."
                    )
                )
            elif width == 1:
                blanks += 1  # With one column, a blank line between rows is an empty text.


def _names(cells: Sequence[str]) -> list[str]:
    """The columns' names. A column with no name is known by its position."""
    given = [cell.strip() for cell in cells]
    taken = set(given)
    return [name or (f"Unnamed: {at - 1}" if str(at) in taken else str(at)) for at, name in enumerate(given, 1)]
