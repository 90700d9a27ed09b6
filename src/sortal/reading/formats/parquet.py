"""Parquet, through Polars, a slice at a time."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from sortal.errors import InputError
from sortal.reading.raw.cells import as_texts, plain
from sortal.reading.raw.limits import check_unpacked, refuse_too_wide, too_long
from sortal.reading.raw.table import CHUNK_ROWS, RawTable, Request
from sortal.reading.storage.streams import Stream

_BYTES_A_CELL = 1  # Even a missing one, or a file could claim endless rows of nothing.


def recognises(stream: Stream) -> bool:
    return stream.head.startswith(b"PAR1") and stream.head[4:5] < b" "


def read(stream: Stream, request: Request) -> Iterator[RawTable]:
    import polars

    source, limit = stream.source, request.options.max_unpacked
    with stream.on_disk() as path:
        with native_faults(source, "Parquet file"):
            scan = polars.scan_parquet(path.resolve(), glob=False, hive_partitioning=False)
            width = len(scan.collect_schema())
            refuse_too_wide(width, source, request.options.max_columns)
            size = scan.select(polars.len()).collect().item()
            with path.open("rb") as file:
                names = _class_names(polars.read_parquet_metadata(file).get("huggingface", "{}"))
        packed, unpacked = path.stat().st_size, 0
        check_unpacked(source, size * width * _BYTES_A_CELL, packed, limit)
        for start in range(0, max(size, 1), CHUNK_ROWS):
            with native_faults(source, "Parquet file"):
                part = scan.slice(start, CHUNK_ROWS).collect()
                unpacked += int(part.estimated_size())
                check_unpacked(source, unpacked, packed, limit)
                _refuse_long_texts(part, start, source, request.options.max_document)
                columns = {column.name: _cells(column) for column in part.iter_columns()}
            if len(part) != min(CHUNK_ROWS, size - start):
                raise InputError(f"{source} is a damaged Parquet file: it lacks some of its rows. Save it again.")
            rows = range(start + 1, start + len(part) + 1)
            yield RawTable(source, "Parquet", columns, rows, unit="row", class_names=names)


def _class_names(metadata: str) -> dict[str, list[str]]:
    """By column, the names that Hugging Face's `datasets` stores for class numbers, or for lists of them."""
    found = {}
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):  # The rows do not depend on it.
        for column, feature in json.loads(metadata)["info"]["features"].items():
            item = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
            if isinstance(item, dict) and item.get("_type") == "ClassLabel" and isinstance(item.get("names"), list):
                found[column] = as_texts(item["names"])
    return found


def _refuse_long_texts(part: Any, start: int, source: str, limit: int) -> None:
    for column in part.iter_columns():
        if column.dtype.to_python() is str and len(rows := (column.cast(str).str.len_chars() > limit).arg_true()):
            raise too_long(f"{source}, row {start + rows[0] + 1}", limit, start + rows[0] + 1)


def _cells(column: Any) -> list[Any]:
    cells: list[Any] = column.to_list()
    return [plain(cell) for cell in cells] if column.dtype.is_float() else cells


@contextmanager
def native_faults(source: str, kind: str) -> Iterator[None]:
    """Libraries in Rust report damage by many kinds of error, and by panics, which are no `Exception`."""
    try:
        yield
    except (InputError, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
        reason = str(error).strip().partition("\n")[0][:120]
        raise InputError(f"{source} is not a readable {kind} ({reason}). Copy or save it again.") from None
