"""One sheet of an Excel workbook, through fastexcel."""

import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from sortal.errors import InputError, counted, listed, unknown_choice
from sortal.messages import worded
from sortal.reading.formats.grid import Grid
from sortal.reading.formats.parquet import native_faults
from sortal.reading.formats.sheet_markup import (
    Markup,
    column_number,
    is_sheet,
    read_markup,
    sheet_member,
    with_plain_errors,
)
from sortal.reading.raw.cells import as_texts
from sortal.reading.raw.limits import check_unpacked, refuse_too_wide
from sortal.reading.raw.names import named
from sortal.reading.raw.table import RawTable, Request
from sortal.reading.storage.entries import open_member
from sortal.reading.storage.streams import Stream

_BYTES_A_CELL = 8
_SAMPLE_ROWS = 2000


def is_workbook(opened: zipfile.ZipFile, source: str) -> bool:
    names = set(opened.namelist())
    if "xl/workbook.xml" not in names and names & {"[Content_Types].xml", "META-INF/manifest.xml"}:
        raise InputError(f"{source} is an office document, but not an .xlsx workbook. Save it as .xlsx or CSV.")
    return "xl/workbook.xml" in names


def refuse_other_content(stream: Stream, request: Request) -> Iterator[RawTable]:
    """Always refuses: a real workbook is a zip archive, and is known by that before any name is looked at."""
    raise InputError(
        f"{stream.source} is not an .xlsx workbook. "
        + worded("Save it as one, or name its format with {input_format}.")
    )


def read_archive(opened: zipfile.ZipFile, path: Path, source: str, request: Request) -> Iterator[RawTable]:
    import fastexcel

    markups = _checked_markups(opened, path, source, request)
    with native_faults(source, "workbook"):
        has_errors = any(markup.errors for markup in markups.values())
        book = fastexcel.read_excel(with_plain_errors(opened) if has_errors else path.read_bytes())
        name = _sheet_name(book, source, request)
        markup = markups.get(sheet_member(opened, name) or "", Markup())
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        refuse_too_wide(sheet.width, source, request.options.max_columns)
        # As text, numbers lose digits; as numbers, texts are lost or parsed; only as truth values are all texts lost.
        numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
        truths = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="boolean").to_polars()
        columns = [
            _cells(texts.to_list(), values.set(typed.is_null(), None).to_list())
            for texts, values, typed in zip(sheet.to_polars(), numbers, truths, strict=True)
        ]
        if markup.merged and columns:
            by_number = dict(enumerate(columns, sheet.available_columns()[0].absolute_index + 1))
            if count := _fill_merged(by_number, markup.merged, request.options.header is not False):
                request.notify(f"Gave {counted(count, 'merged cell')} in {source} the value shown across their rows.")
    if markup.errors:
        count_of_errors = counted(len(markup.errors), "cell")
        request.notify(f"Read {count_of_errors} with an error in {source} as empty, such as {markup.errors[0]}.")
    filled = [at for at, cells in enumerate(columns) if any(cell != "" for cell in cells)]
    rows = list(zip(*columns[filled[0] : filled[-1] + 1], strict=True)) if filled else []
    sample = [as_texts(row) for row in rows[:_SAMPLE_ROWS]]
    # In a sheet, a row with nothing in it is a gap, unless there is only the one column.
    records = ((number, row) for number, row in enumerate(rows, 1) if len(row) == 1 or any(cell != "" for cell in row))
    grid = Grid(source, f"the sheet {name!r} of a workbook", request, unit="row")
    yield from grid.tables(records, [row for row in sample if "".join(row).strip()], lambda: "")


def _checked_markups(opened: zipfile.ZipFile, path: Path, source: str, request: Request) -> dict[str, Markup]:
    """Each sheet's markup, by its name in the archive.

    A sheet is held as a full grid, so one far-flung value could ask for more memory than there is.
    """
    markups = {}
    for member in opened.infolist():
        with open_member(opened, member, source) as file:
            content = Stream(file, source, request).content
            if is_sheet(member.filename):
                found = markups[member.filename] = read_markup(content)
                size = found.rows * column_number(found.last_column) * _BYTES_A_CELL
                where = f"{source}, whose cells reach {found.last_column}{found.rows}"
                check_unpacked(where, size, path.stat().st_size, request.options.max_unpacked)
            while content.read(1 << 20):  # Damage shows at the end, by the checksum.
                pass
    return markups


def _fill_merged(columns: dict[int, list[Any]], merged: Sequence[tuple[int, int, int]], may_have_header: bool) -> int:
    """How many empty cells were given the value of the range that they are merged into, down its first column.

    Titles and headers are left alone, as their copies would become rows of data.
    """
    rows = enumerate(zip(*columns.values(), strict=True), 1)
    header = next((number for number, row in rows if len(row) - row.count("") > 1), 1) if may_have_header else 0
    count = 0
    for column, top, bottom in merged:
        cells = columns.get(column, [])
        if header < top <= len(cells) and cells[top - 1] != "":
            empty = [row for row in range(top, min(bottom, len(cells))) if cells[row] == ""]
            for row in empty:
                cells[row] = cells[top - 1]
            count += len(empty)
    return count


def _sheet_name(book: Any, source: str, request: Request) -> str:
    names: list[str] = book.sheet_names
    if (wanted := request.options.sheet) is not None:
        by_position = {str(position): name for position, name in enumerate(names, 1)}
        if (name := named(wanted, names) or by_position.get(wanted)) is None:
            raise InputError(f"{source}: {unknown_choice('sheet', wanted, names)}", option="sheet")
        return name
    if len(names) > 1:
        sheets = (book.load_sheet(name, header_row=None, n_rows=1, dtypes="string") for name in names)
        names = [sheet.name for sheet in sheets if sheet.visible == "visible" and sheet.width] or names[:1]
    if len(names) > 1:
        request.notify(
            f"Read the sheet {names[0]!r} of {source}, and not {listed(names[1:])}. " + worded("Choose with {sheet}.")
        )
    return names[0]


def _cells(texts: Sequence[str | None], numbers: Sequence[float | None]) -> list[Any]:
    """The cells: fractions as numbers, and all else as text: `007` and `1.10` stay as typed."""

    def is_fraction(text: str | None, number: float) -> bool:
        return number % 1 > 0 and text == f"{number:.9f}".rstrip("0").rstrip(".")

    return [
        number if number is not None and is_fraction(text, number) else text or ""
        for text, number in zip(texts, numbers, strict=True)
    ]
