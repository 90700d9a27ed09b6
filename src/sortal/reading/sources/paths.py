"""What DATA names: a file, standard input, a folder, a zip archive, or shards by glob."""

import glob
import os
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sortal.errors import InputError, counted, listed
from sortal.messages import Message
from sortal.reading.formats import folders, references, workbook
from sortal.reading.formats.mailboxes import mail_entries
from sortal.reading.formats.registry import TABLE_SUFFIXES, format_of
from sortal.reading.raw.answers import BOOKKEEPING
from sortal.reading.raw.cells import excerpt
from sortal.reading.raw.names import named
from sortal.reading.raw.options import ReadOptions
from sortal.reading.raw.table import LABEL_COLUMN, RawTable, Request, in_sequence
from sortal.reading.storage.entries import Entry, archive, archive_entries, file_entry, folder_entries, in_order
from sortal.reading.storage.streams import Stream

_ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
_ABOUT_THE_DATA = re.compile(r"(readme|licen[cs]e|copying|citation)(\.\w+)?|.*\.(names|md|xml)", re.IGNORECASE)


@dataclass(frozen=True)
class Paths:
    """Several DATA, to be read as one."""

    names: tuple[str, ...]

    def __fspath__(self) -> str:
        return " + ".join(self.names)


def read_several(paths: Paths, request: Request) -> Iterator[RawTable]:
    places = [Path(name).resolve() for name in paths.names if "\0" not in name]
    if twice := [name for name, place in zip(paths.names, places, strict=False) if places.count(place) > 1]:
        raise InputError(f"{twice[0]} is given twice, so its rows would count double. Drop one.")
    first = None
    for table in in_sequence(read_path(name, request) for name in paths.names):
        # A column that is not learned from may come and go.
        used = {name: cells for name, cells in table.columns.items() if not _is_unused(name, request.options)}
        first = replace(table, columns=used) if first is None else first
        refuse_unlike(first, replace(table, columns=used))
        shard = as_shard(table, os.fspath(paths), len(paths.names))
        yield replace(shard, files=table.files or shard.files)


def _is_unused(column: str, options: ReadOptions) -> bool:
    if column in BOOKKEEPING:
        return True
    flags = {flag for flag, names in options.columns.items() if named(column, map(str, names))}
    return flags == {"ignore"} or (not flags and bool(options.use and options.label))


def read_path(name: str, request: Request) -> Iterator[RawTable]:
    if name == "-":
        if not hasattr(sys.stdin, "buffer"):
            raise InputError("There is no standard input to read. Give a file's path instead of '-'.")
        return _read_stream(Stream(sys.stdin.buffer, "standard input", request), request)
    # Unlike pathlib's, these take any string, such as a whole text passed by mistake.
    full = os.path.expanduser(name) if "\0" not in name else ""  # noqa: PTH111
    if os.path.isdir(full):  # noqa: PTH112
        return _read_entries(folder_entries(Path(full), name), name, request)
    if os.path.lexists(full):
        return _read_entry(file_entry(Path(full), (name,), name), request)
    if shards := shards_of(full):
        return _read_shards([file_entry(Path(shard), (shard,), shard) for shard in shards], name, request)
    hint = " To label one text, put it in a list" + Message(".", ", or on the command line use --string.")
    raise InputError(f"There is no file {name!r:.200}. Check the path." + (hint if request.predicting else ""))


def shards_of(pattern: str) -> list[str]:
    found = glob.glob(pattern, recursive=True) if re.search(r"[*?[]", pattern) else []  # noqa: PTH207
    return sorted((path for path in found if Path(path).is_file()), key=in_order)


def shard_files(name: str) -> list[Path]:
    """The files that DATA names, if it is a pattern or a folder of several that can each be read alone."""
    full = os.path.expanduser(name) if "\0" not in name else ""  # noqa: PTH111
    if os.path.isdir(full):  # noqa: PTH112
        entries = [entry for entry in folder_entries(Path(full), name) if not _ABOUT_THE_DATA.fullmatch(entry.parts[0])]
        are_shards = all(len(entry.parts) == 1 and _is_table(entry) for entry in entries) and _are_alike(entries)
        found = sorted((str(entry.path) for entry in entries if are_shards), key=in_order)
    else:
        found = [] if os.path.lexists(full) else shards_of(full)
    return [Path(path) for path in found] if len(found) > 1 else []


def _is_table(entry: Entry) -> bool:
    return Path(entry.source.lower().removesuffix(".gz")).suffix in TABLE_SUFFIXES


def _are_alike(entries: Sequence[Entry]) -> bool:
    return len({re.sub(r"[0-9a-f-]{32,}|\d+", "", "/".join(entry.parts)) for entry in entries}) == 1


def _read_entry(entry: Entry, request: Request, in_archive: bool = False) -> Iterator[RawTable]:
    with entry.stream(request) as stream:
        yield from _read_stream(stream, request, in_archive)


def _read_stream(stream: Stream, request: Request, in_archive: bool = False) -> Iterator[RawTable]:
    if not stream.head.startswith(_ZIP_MAGIC):
        yield from format_of(stream, request).read(stream, request)
        return
    with stream.on_disk() as path, archive(path, stream.source, request.options.max_unpacked) as opened:
        if workbook.is_workbook(opened, stream.source):
            yield from workbook.read_archive(opened, path, stream.source, request)
        elif in_archive:
            raise InputError(f"{stream.source} is an archive inside an archive. Unpack it first.")
        else:
            entries = archive_entries(opened, stream.source, request.notify)
            yield from _read_entries(entries, stream.source, request, in_archive=True)


def _read_entries(entries: list[Entry], source: str, request: Request, in_archive: bool = False) -> Iterator[RawTable]:
    entries.sort(key=lambda entry: in_order("/".join(entry.parts)))
    mails = mail_entries(entries, request) if request.options.input_format in (None, "mail") else None
    entries = mails or entries
    nested = [entry for entry in entries if len(entry.parts) > 1]
    wanted = nested or [entry for entry in entries if not _ABOUT_THE_DATA.fullmatch(entry.parts[0])] or entries
    if not wanted:
        raise InputError(f"{source} holds no files. Give a file, or a folder with a folder of texts for each class.")
    if len(wanted) < len(entries):
        used = {entry.parts for entry in wanted}
        others = [entry.parts[0] for entry in entries if entry.parts not in used]
        request.notify(f"Skipped {counted(len(others), 'file')} beside the data in {source}: {listed(others)}.")
    are_tables = [_is_table(entry) for entry in wanted]
    if in_archive and len(wanted) == 1:
        return _read_entry(wanted[0], request, in_archive)
    if mails:
        return folders.read(wanted, source, request, are_mail=True)
    if all(_holds_references(entry, request) for entry in wanted):
        return _read_exports(wanted, source, request)
    if not any(are_tables) and request.options.input_format is None:
        return folders.read(wanted, source, request)
    names = ["/".join(entry.parts) for entry in wanted]
    if _are_alike(wanted) and not nested:
        return _read_shards(wanted, source, request, in_archive)
    if nested and sum(are_tables) < len(wanted) / 2 and request.options.input_format is None:
        return folders.read(wanted, source, request)
    raise InputError(
        f"{source} holds several files ({listed(names)}). {'Unpack it, and give' if in_archive else 'Give'} "
        "one of them, or a quoted pattern such as 'part-*.csv' to read several as one."
    )


def _holds_references(entry: Entry, request: Request) -> bool:
    with entry.stream(request) as stream:
        return references.recognises(stream)


def _read_exports(entries: Sequence[Entry], source: str, request: Request) -> Iterator[RawTable]:
    """The records of several files. If none has a decision, the name of each one's folder or file is its class."""
    tables = _read_shards(entries, source, request)
    if request.predicting or (len(entries[0].parts) == 1 and _are_alike(entries)):
        return tables
    held = list(tables)
    if any(LABEL_COLUMN in table.columns for table in held):
        return iter(held)
    names = {
        one.source: one.parts[0] if one.parts[1:] else Path(one.parts[0].removesuffix(".gz")).stem for one in entries
    }
    return (
        replace(one, columns=one.columns | {LABEL_COLUMN: [names[file] for file in one.files or ()]}) for one in held
    )


def _read_shards(
    shards: Sequence[Entry], source: str, request: Request, in_archive: bool = False
) -> Iterator[RawTable]:
    first: RawTable | None = None
    for table in in_sequence(_read_entry(shard, request, in_archive) for shard in shards):
        first = table if first is None else first
        refuse_unlike(first, table)
        yield as_shard(table, source, len(shards))


def as_shard(table: RawTable, source: str, count: int) -> RawTable:
    form = f"{counted(count, 'file')} of {table.form}"
    return replace(table, source=source, form=form, files=[table.source] * len(table))


def refuse_unlike(first: RawTable, table: RawTable) -> None:
    is_other_kind = (table.matrix is None) != (first.matrix is None) or table.naming != first.naming
    differs = table.columns.keys() != first.columns.keys() and not (table.ragged and first.ragged)
    if is_other_kind or differs or table.matrix_columns != first.matrix_columns:
        raise InputError(
            f"{table.source} has the columns {excerpt(list(table.matrix_columns or table.columns))}, but "
            f"{first.source} has {excerpt(list(first.matrix_columns or first.columns))}. "
            "Give the files the same columns, or leave one out."
        )
