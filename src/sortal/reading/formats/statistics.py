"""The files of SPSS and Stata, through pyreadstat, with value labels in place of their codes."""

import re
from collections.abc import Iterator
from functools import partial

from sortal.errors import require_extra
from sortal.reading.formats.parquet import native_faults
from sortal.reading.raw.cells import plain
from sortal.reading.raw.limits import check_unpacked, refuse_too_wide, too_long
from sortal.reading.raw.table import RawTable, Request
from sortal.reading.storage.streams import Stream


def recognises_spss(stream: Stream) -> bool:
    return stream.head.startswith((b"$FL2", b"$FL3")) and b"\0" in stream.head


def recognises_stata(stream: Stream) -> bool:
    """Older files start with their version, their byte order and the number 1."""
    return re.match(rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\x00", stream.head) is not None


def read_spss(stream: Stream, request: Request) -> Iterator[RawTable]:
    return _read(stream, request, "SPSS", "read_sav")


def read_stata(stream: Stream, request: Request) -> Iterator[RawTable]:
    return _read(stream, request, "Stata", "read_dta")


def _read(stream: Stream, request: Request, program: str, function: str) -> Iterator[RawTable]:
    source, options = stream.source, request.options
    require_extra("stats", f"{source} is a file of {program}, which", "pyreadstat")
    import pyreadstat

    with stream.on_disk() as path, native_faults(source, f"{program} file"):
        read = partial(getattr(pyreadstat, function), path, output_format="dict", encoding=options.encoding)
        _, about = read(metadataonly=True)
        refuse_too_wide(about.number_columns, source, options.max_columns)
        cells = (about.number_rows or 0) * about.number_columns
        check_unpacked(source, cells, path.stat().st_size, options.max_unpacked)
        found, about = read()
    columns, kinds = {name: list(map(plain, cells)) for name, cells in found.items()}, {}
    for name, cells in columns.items():
        for row, cell in enumerate(cells, 1):
            if isinstance(cell, str) and len(cell) > options.max_document:
                raise too_long(f"{source}, row {row}", options.max_document, row)
        # A quantity may have a few codes named, such as its top one. It stays a quantity.
        names, codes = about.variable_value_labels.get(name, {}), set(cells) - {None}
        if names and len(codes - names.keys()) <= len(codes & names.keys()):
            columns[name], kinds[name] = [names.get(cell, cell) for cell in cells], "category"
    rows = range(1, len(next(iter(columns.values()), ())) + 1)
    yield RawTable(source, program, columns, rows, unit="row", kinds=kinds)
