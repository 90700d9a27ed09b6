"""What a workbook's XML says and fastexcel does not: each sheet's extent, merged ranges and error cells."""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import IO
from xml.etree import ElementTree

_PLACE = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]{1,9})(\d{1,18})""")
_EMPTY_CELL = re.compile(rb"<(?:\w++:)?c\s[^<>]*+(?:(?<=/)>|></(?:\w++:)?c>)")
_MERGED = re.compile(rb"""mergeCell\s++ref\s*=\s*["']([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})""")
_ERROR_TYPE = re.compile(rb"""t=["']e["']""")
_ERROR_CELL = re.compile(
    rb"""(<(?:\w++:)?c(?=[^<>]*\st=["']e["'])\s[^<>]*+(?<!/)>(?:</?(?:\w++:)?f\b[^<]*+)*+<(?:\w++:)?v>)([^<]*+)"""
)


@dataclass
class Markup:
    rows: int = 0
    last_column: str = ""
    """In letters. Cells that have only a style count for neither."""
    merged: list[tuple[int, int, int]] = field(default_factory=list)
    """Each range's first column, first row and last row, from 1."""
    errors: list[str] = field(default_factory=list)
    """Such as `#REF! in B7`."""


def column_number(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))


def is_sheet(member: str) -> bool:
    return "sheets/" in member


def read_markup(content: IO[bytes]) -> Markup:
    found = Markup()
    for block in _whole_rows(content):
        places = _PLACE.findall(_EMPTY_CELL.sub(b"", block))
        found.rows = max([found.rows, *(int(row) for _, row in places)])
        columns = {found.last_column, *(column.decode().upper() for column in {column for column, _ in places})}
        found.last_column = max(columns, key=column_number)
        found.merged += [(column_number(a.decode()), int(top), int(end)) for a, top, end in _MERGED.findall(block)]
        for opening, value in _ERROR_CELL.findall(block) if _ERROR_TYPE.search(block) else ():
            place = _PLACE.search(opening)
            found.errors.append((value + (b" in " + place[1] + place[2] if place else b"")).decode(errors="replace"))
    return found


def _whole_rows(content: IO[bytes]) -> Iterator[bytes]:
    """The XML in blocks that cut no cell in two."""
    held: list[bytes] = []
    while block := content.read(1 << 20):
        rows, end, rest = block.rpartition(b"row>")
        if end:
            yield b"".join([*held, rows, end])
            held = []
        held.append(rest)
    yield b"".join(held)


def with_plain_errors(opened: zipfile.ZipFile) -> bytes:
    """The workbook with #N/A for every error. fastexcel refuses a whole sheet for a newer one, such as #SPILL!."""
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as copy:
        for name in dict.fromkeys(opened.namelist()):
            content = opened.read(name)
            copy.writestr(name, _ERROR_CELL.sub(rb"\1#N/A", content) if is_sheet(name) else content)
    return out.getvalue()


def sheet_member(opened: zipfile.ZipFile, name: str) -> str | None:
    """The name, within the archive, of a sheet's XML."""
    book, links = (
        ElementTree.fromstring(opened.read(part)) for part in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
    )
    sheets = (sheet for sheet in book.iterfind(".//{*}sheet") if sheet.get("name") == name)
    ids = {value for sheet in sheets for key, value in sheet.items() if key.endswith("}id")}
    targets = (link.get("Target", "") for link in links if link.get("Id") in ids)
    return next((str(PurePosixPath("/xl", target)).lstrip("/") for target in targets), None)
