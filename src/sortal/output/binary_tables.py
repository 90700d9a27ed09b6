"""Write columns, a chunk at a time, as a workbook or as Parquet."""

import errno
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

from sortal.errors import InputError
from sortal.reading.raw.cells import encodable

Columns: TypeAlias = Mapping[str, Sequence[Any]]

_MOST_ROWS, _MOST_COLUMNS, _LONGEST_CELL = 1_048_576, 16_384, 32_767  # Excel's own limits.


def write_workbook(chunks: Iterable[Columns], stream: BinaryIO) -> None:
    """Every string is stored as a string, so none is ever a formula."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    with _scratch(FileCreateError) as folder:
        path = Path(folder, "book")
        with Workbook(path, {"constant_memory": True, "tmpdir": folder, "use_zip64": True}) as book:
            sheet, row = book.add_worksheet("predictions"), 0
            sheet.freeze_panes(1, 0)
            for columns in chunks:
                for cells in (*([list(columns)] if row == 0 else []), *zip(*columns.values(), strict=True)):
                    _write_row(sheet, row, cells)
                    row += 1
        with path.open("rb") as written:
            shutil.copyfileobj(written, stream)


def _write_row(sheet: Any, row: int, cells: Sequence[Any]) -> None:
    if row >= _MOST_ROWS or len(cells) > _MOST_COLUMNS:
        raise InputError(
            f"A sheet holds {_MOST_ROWS:,} rows of {_MOST_COLUMNS:,} cells at most. Write .csv or .parquet."
        )
    for column, cell in enumerate(cells):
        if isinstance(cell, int | float):
            sheet.write_number(row, column, cell)
        elif cell and len(cell) > _LONGEST_CELL // 2 and (length := _length_in_excel(cell)) > _LONGEST_CELL:
            raise InputError(
                f"{f'Row {row}' if row else 'The header'} has a cell of {length:,} characters"
                f"{', as Excel counts them' * (length > len(cell))}, and a sheet's hold {_LONGEST_CELL:,} at most. "
                "Write .csv or .parquet, or keep fewer columns."
            )
        elif cell and cell.startswith("<r>") and cell.endswith("</r>"):
            sheet.write_rich_string(row, column, "<", "r", encodable(cell[2:]))  # Whole, it would be taken for XML.
        elif cell:
            sheet.write_string(row, column, encodable(cell))


def _length_in_excel(cell: str) -> int:
    """In units of UTF-16, of which an emoji takes two."""
    return len(cell.encode("utf-16-le", "surrogatepass")) // 2


def write_parquet(chunks: Iterable[Columns], stream: BinaryIO, types: Mapping[str, Any]) -> None:
    """A column that `types` leaves out holds strings. There must be at least one chunk."""
    import polars

    with _scratch(polars.exceptions.ComputeError) as folder:
        parts = []
        for number, columns in enumerate(chunks):
            parts.append(Path(folder, str(number)))
            frame = polars.DataFrame(dict(columns), schema={name: types.get(name, str) for name in columns})
            frame.write_parquet(parts[-1])
        polars.scan_parquet(parts, glob=False).sink_parquet(Path(folder, "whole"))
        with Path(folder, "whole").open("rb") as written:
            shutil.copyfileobj(written, stream)


@contextmanager
def _scratch(failure: type[Exception]) -> Iterator[str]:
    """A temporary folder. `failure` is what the library that writes there raises in place of an `OSError`."""
    with tempfile.TemporaryDirectory(prefix="sortal-") as folder:
        try:
            yield folder
        except failure as error:
            cause = str(error).partition("\n")[0].rpartition("error: ")[2]
            advice = "Set TMPDIR to a folder with more room, or write .csv"
            raise OSError(errno.EIO, f"{cause}. {advice}", f"The temporary files in {Path(folder).parent}") from None
