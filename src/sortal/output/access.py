"""Which files a result was made from, and who may read them all."""

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any, TypeAlias

from sortal.reading.sources.paths import Paths, shards_of

Readers: TypeAlias = int
"""Who may read a file beside its owner: `EVERYONE`, `NOBODY`, or the members of the group of this id."""
EVERYONE, NOBODY = -1, -2


@dataclass(frozen=True)
class Sources:
    """The files behind a result. Their modes are noted at once, as they may be gone when it is saved."""

    names: tuple[str, ...] = ()
    """As DATA names them, but from the root."""
    readers: Readers = EVERYONE
    visitors: Readers = EVERYONE
    """Who may pass through the folders above them."""

    @classmethod
    def of(cls, *inputs: Any) -> "Sources":
        """Those among paths, patterns and other sources. Anything else, such as a frame, has no file behind it."""
        parts = [one for one in inputs if isinstance(one, Sources)]
        for given in inputs:
            if isinstance(given, str | os.PathLike):
                parts += map(_named, given.names if isinstance(given, Paths) else [os.fsdecode(given)])
        return cls(
            tuple(dict.fromkeys(name for part in parts for name in part.names)),
            common(part.readers for part in parts),
            common(part.visitors for part in parts),
        )

    def include(self, path: Path) -> bool:
        """Whether this file is one of them, under any name."""
        own = path.stat()
        return any(os.path.samestat(own, found) for name in self.names for _, found in _entries(name))

    def readers_in(self, folder: Path) -> Readers:
        """Who may read an output in this folder. Its mode need not shut out those whom the folder does."""
        there = _visitors(folder)
        return self.readers if common([there, self.visitors]) == there else common([self.readers, self.visitors])


def common(several: Iterable[Readers]) -> Readers:
    """Those who are among all of these. Of two groups, that may be nobody."""
    return reduce(lambda a, b: b if a in (EVERYONE, b) else a if b == EVERYONE else NOBODY, several, EVERYONE)


def readers_of(path: str | Path, found: os.stat_result) -> Readers:
    """Who may read this file, or open what this folder holds."""
    group, others = (stat.S_IXGRP, stat.S_IXOTH) if stat.S_ISDIR(found.st_mode) else (stat.S_IRGRP, stat.S_IROTH)
    if not found.st_mode & group:
        return NOBODY
    if found.st_mode & others:
        return EVERYONE
    # With an access list, the group's bits are only a ceiling, and do not say that the group may read.
    return NOBODY if attribute(path, "system.posix_acl_access") else found.st_gid


def attribute(path: str | Path, name: str) -> bytes | None:
    """An extended attribute, if the system has such and the file has this one."""
    with suppress(OSError, AttributeError):
        return os.getxattr(path, name)
    return None


def _named(name: str) -> Sources:
    full = name if name == "-" else os.path.expanduser(name)  # noqa: PTH111
    readers, folders = [], set()
    for path, found in _entries(full):
        readers.append(readers_of(path, found))
        folders.add(os.path.dirname(os.path.realpath(path) if os.path.islink(path) else path))  # noqa: PTH114, PTH120
    if name == "-":
        return Sources((name,), common(readers))
    return Sources((str(Path(full).absolute()),), common(readers), common(_visitors(Path(one)) for one in folders))


def _visitors(folder: Path) -> Readers:
    real = folder.resolve()
    return common(readers_of(above, above.stat()) for above in (real, *real.parents) if os.path.exists(above))  # noqa: PTH110


def _entries(name: str) -> Iterator[tuple[str, os.stat_result]]:
    """The files and folders that DATA names. A pipe's mode says nothing of its rows."""
    waiting, seen = [name] if name == "-" or os.path.lexists(name) or "\0" in name else shards_of(name), set()
    while waiting:
        path = waiting.pop()
        with suppress(OSError, ValueError, AttributeError):  # What cannot be read is the reader's to report.
            found = os.fstat(sys.stdin.fileno()) if path == "-" else os.stat(path)  # noqa: PTH116
            if stat.S_ISREG(found.st_mode):
                yield path, found
            elif stat.S_ISDIR(found.st_mode) and (found.st_dev, found.st_ino) not in seen:
                seen.add((found.st_dev, found.st_ino))
                yield path, found
                with os.scandir(path) as inside:
                    waiting += [one.path for one in inside if one.name[0] != "." and not one.name.endswith(".sortal")]
