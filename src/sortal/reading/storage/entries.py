"""The files in a folder or a zip archive, alike."""

import os
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from sortal.errors import InputError, listed
from sortal.reading.raw.cells import encodable
from sortal.reading.raw.limits import check_unpacked
from sortal.reading.raw.table import Notify, Request
from sortal.reading.storage.streams import DAMAGE, Stream, damaged

_NAMED_IN_UTF8 = 1 << 11
_CLUTTER = re.compile(r"\..+|~\$.*|__MACOSX|_SUCCESS|Thumbs\.db|desktop\.ini|.*\.sortal", re.DOTALL)


@dataclass(frozen=True)
class Entry:
    parts: tuple[str, ...]
    """Its path, from the folder or archive."""
    source: str
    open: Callable[[], IO[bytes]]
    path: Path | None = None

    @contextmanager
    def stream(self, request: Request) -> Iterator[Stream]:
        with self.open() as file:
            yield Stream(file, self.source, request, self.path)


def file_entry(path: Path, parts: tuple[str, ...], source: str) -> Entry:
    return Entry(parts, source, partial(_open_file, path, source), path if path.is_file() else None)


def in_order(name: str) -> list[str]:
    """A key that sorts `part-2` before `part-10`."""
    return [re.sub("[0-9]+", lambda digits: digits[0].zfill(20), name), name]


def folder_entries(folder: Path, source: str) -> list[Entry]:
    def refuse(error: OSError) -> None:
        raise InputError(f"Cannot list {error.filename}: {error.strerror}.")

    entries, above = [], {str(folder): {folder.resolve()}}
    for place, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        # Links are followed, as data sets are often put together from them, but never round in a circle.
        seen = above.pop(place)
        folders[:] = [name for name in folders if _is_data(name) or Path(place, name, "cur").is_dir()]  # Maildir++.
        folders[:] = [name for name in folders if Path(place, name).resolve() not in seen]
        above |= {os.path.join(place, name): seen | {Path(place, name).resolve()} for name in folders}  # noqa: PTH118
        for path in (Path(place, name) for name in names if _is_data(name)):
            parts = tuple(map(encodable, path.relative_to(folder).parts))
            if path.is_file() or not path.exists():  # A broken link must be reported, and a pipe would block.
                entries.append(file_entry(path, parts, str(Path(source, *parts))))
    return entries


@contextmanager
def archive(path: Path, source: str, limit: int | None) -> Iterator[zipfile.ZipFile]:
    try:
        opened = zipfile.ZipFile(path)
    except (*DAMAGE, OSError, ValueError, NotImplementedError):
        raise damaged(source) from None
    with opened:
        # No member is ever unpacked beyond the size that it declares.
        check_unpacked(source, sum(member.file_size for member in opened.infolist()), path.stat().st_size, limit)
        yield opened


def archive_entries(opened: zipfile.ZipFile, source: str, notify: Notify) -> list[Entry]:
    """The archive's files, without any folder that merely wraps the rest."""
    names = {member: _utf8_name(member) for member in opened.infolist()}
    members = [
        (tuple(re.split(r"[/\\]", (name or member.filename).removeprefix("./"))), member)
        for member, name in names.items()
    ]
    members = [(parts, member) for parts, member in members if parts[-1] and all(map(_is_data, _unhidden(parts)))]
    wrappers = len(os.path.commonprefix([parts[:-1] for parts, _ in members]))  # noqa: RUF071 (of tuples)
    folders = {folder for parts, member in members if names[member] is None for folder in parts[wrappers:-1]}
    if doubtful := sorted(folder for folder in folders if not folder.isascii()):
        notify(
            f"{source} does not say how its folders' names are encoded, so they are read as {listed(doubtful)}. "
            "If that is wrong, unpack it and give the folder."
        )
    return [
        Entry(parts[wrappers:], f"{source}/{'/'.join(parts)}", partial(open_member, opened, member, source))
        for parts, member in members
    ]


def _utf8_name(member: zipfile.ZipInfo) -> str | None:
    """None if the name is in some code page. macOS and Info-ZIP write UTF-8 without the flag that says so."""
    if member.flag_bits & _NAMED_IN_UTF8 or member.filename != member.orig_filename.replace(os.sep, "/"):
        return member.filename  # The second is a name that `zipfile` took from a Unicode extra field.
    with suppress(UnicodeError):
        return member.filename.encode("cp437").decode()
    return None


def open_member(opened: zipfile.ZipFile, member: zipfile.ZipInfo, source: str) -> IO[bytes]:
    if member.flag_bits & 1:
        raise InputError(f"{source} is locked with a password. Unpack it first.")
    try:
        return opened.open(member)
    except NotImplementedError:
        raise InputError(f"{source} is compressed by an unusual method. Unpack it first.") from None
    except (*DAMAGE, OSError, ValueError, OverflowError):
        raise damaged(source) from None


def _unhidden(parts: tuple[str, ...]) -> tuple[str, ...]:
    """The path without any folder of a Maildir++, whose name starts with a dot."""
    return parts[:-3] + parts[-2:] if parts[-2:-1] in (("cur",), ("new",)) else parts


def _is_data(name: str) -> bool:
    return not _CLUTTER.fullmatch(name)


def _open_file(path: Path, source: str) -> IO[bytes]:
    try:
        return path.open("rb")
    except OSError as error:
        raise InputError(f"Cannot open {source!r}: {error.strerror}. Give the path of a readable file.") from None
