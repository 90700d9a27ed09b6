"""One sheet of an Excel workbook, through fastexcel."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from sortal.errors import InputError, listed, unknown_choice
from sortal.reading.formats.grid import Grid
from sortal.reading.formats.parquet import native_faults
from sortal.reading.raw.cells import as_texts
from sortal.reading.raw.limits import check_unpacked
from sortal.reading.raw.names import named
from sortal.reading.raw.table import RawTable, Request
from sortal.reading.storage.entries import open_member
from sortal.reading.storage.streams import Stream

_CELL_PLACE = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]{0,9})(\d{1,18})""")
_BYTES_A_CELL = 8
_SAMPLE_ROWS = 2000


def is_workbook(opened: zipfile.ZipFile, source: str) -> bool:
    names = set(opened.namelist())
    if "xl/workbook.xml" not in names and names & {"[Content_Types].xml", "META-INF/manifest.xml"}:
        raise InputError(f"{source} is an office document, but not an .xlsx workbook. Save it as .xlsx or CSV.")
    return "xl/workbook.xml" in names


def refuse_other_content(stream: Stream, request: Request) -> Iterator[RawTable]:
    """Nothing: it always refuses.

    A real workbook is a zip archive, and is known by that before any name is looked at.
    """
    raise InputError(
        f"{stream.source} is not an .xlsx workbook. Save it as one, or name its format with --input-format."
    )


def read_archive(opened: zipfile.ZipFile, path: Path, source: str, request: Request) -> Iterator[RawTable]:
    import fastexcel

    _check_extent(opened, path, source, request)
    with native_faults(source, "workbook"):
        book = fastexcel.read_excel(path.read_bytes())
        name = _sheet_name(book, source, request)
        # As text, numbers lose digits; as numbers, texts are lost. So the sheet is read both ways.
        texts, numbers = (
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind).to_polars() for kind in ("string", "float")
        )
        columns = [_cells(a.to_list(), b.to_list()) for a, b in zip(texts, numbers, strict=True)]
    filled = [at for at, cells in enumerate(columns) if any(cell != "" for cell in cells)]
    rows = list(zip(*columns[filled[0] : filled[-1] + 1], strict=True)) if filled else []
    sample = [as_texts(row) for row in rows[:_SAMPLE_ROWS]]
    # In a sheet, a row with nothing in it is a gap, unless there is only the one column.
    records = ((number, row) for number, row in enumerate(rows, 1) if len(row) == 1 or any(cell != "" for cell in row))
    grid = Grid(source, f"the sheet {name!r} of a workbook", request, unit="row")
    yield from grid.tables(records, [row for row in sample if "".join(row).strip()], lambda: "")


def _check_extent(opened: zipfile.ZipFile, path: Path, source: str, request: Request) -> None:
    """A sheet is held as a full grid, so one far-flung cell could ask for more memory than there is."""
    for member in opened.infolist():
        rows, letters, tail = 0, b"", b""
        with open_member(opened, member, source) as file:
            content = Stream(file, source, request).content  # This also finds damage, by the checksum.
            while block := content.read(1 << 20):
                places = (
                    [place for place in _CELL_PLACE.findall(tail + block) if place[0]]
                    if b"sheets/" in member.filename.encode()
                    else []
                )
                tail = block[-64:]
                rows = max([rows, *(int(row) for _, row in places)])
                letters = max({letters, *(column.upper() for column, _ in places)}, key=lambda name: (len(name), name))
        width = sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))
        where = f"{source}, whose cells reach {letters.decode()}{rows}"
        check_unpacked(where, rows * width * _BYTES_A_CELL, path.stat().st_size, request.options.max_unpacked)


def _sheet_name(book: Any, source: str, request: Request) -> str:
    names: list[str] = book.sheet_names
    if (wanted := request.options.sheet) is not None:
        by_position = {str(position): name for position, name in enumerate(names, 1)}
        if (name := named(wanted, names) or by_position.get(wanted)) is None:
            raise InputError(f"{source}: {unknown_choice('sheet', wanted, names)}")
        return name
    if len(names) > 1:
        sheets = (book.load_sheet(name, header_row=None, n_rows=1, dtypes="string") for name in names)
        names = [sheet.name for sheet in sheets if sheet.visible == "visible" and sheet.width] or names[:1]
    if len(names) > 1:
        request.notify(f"Read the sheet {names[0]!r} of {source}, and not {listed(names[1:])}. Choose with --sheet.")
    return names[0]


def _cells(texts: Sequence[str | None], numbers: Sequence[float | None]) -> list[Any]:
    """The cells: fractions as numbers, and all else as text: `007` and `1.10` stay as typed."""
    has_commas = any("," in text for text in texts[1:] if text)  # Then `1.234` is typed text, and may be thousands.

    def is_fraction(text: str | None, number: float) -> bool:
        return not has_commas and number % 1 > 0 and text == f"{number:.9f}".rstrip("0").rstrip(".")

    return [
        number if number is not None and is_fraction(text, number) else text or ""
        for text, number in zip(texts, numbers, strict=True)
    ]
