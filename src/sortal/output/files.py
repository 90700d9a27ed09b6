"""The one rule for every output: what it may replace, and who may read it. A file is either whole or untouched."""

import hashlib
import os
import secrets
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, TypeAlias

from sortal.errors import InputError
from sortal.messages import worded
from sortal.output.access import EVERYONE, NOBODY, Sources, attribute, common, readers_of

PathLike: TypeAlias = str | os.PathLike[str]

_SEAL = "user.sortal.written"


@dataclass(frozen=True)
class Kind:
    """A kind of output."""

    name: str
    """As in "it is not an earlier model"."""
    recognises: Callable[[Path], bool]
    """Whether a file has the form that this or an earlier Sortal gave such an output."""
    is_editable: bool = True
    """Whether a person might put work into it. If so it is sealed with its digest, which shows any later change."""


@dataclass(frozen=True)
class Output:
    """A file to be written.

    It may replace an empty file or an earlier output of its kind; with `overwrite`, any other; and never a source.
    Nobody may read it who may not read all its sources, and the file that it replaces.
    """

    path: PathLike
    kind: Kind
    sources: Sources = field(default_factory=Sources)
    overwrite: bool = False

    def check(self) -> None:
        """Refuse an output that would fail or destroy something, before any work is spent on it."""
        path, target = os.fspath(self.path), Path(self.path)
        try:
            if target.is_dir() or path.endswith(("/", os.sep)):
                raise InputError(f"Cannot write {path}: it is a folder. Give a file name.")
            if target.is_file() and self.sources.include(target):
                raise InputError(f"Cannot write {path}: it is also an input. Give the output another name.")
            if target.exists() and not os.access(target, os.W_OK):
                raise InputError(f"Cannot write {path}: it is read-only. Give the output another name.")
            if not self.overwrite and (loss := self._loss(target)):
                raise InputError(
                    f"Cannot write {path}: {loss}.",
                    remedy=worded("Give the output another name, or add {overwrite:True}."),
                )
            if not _is_device(target):
                trial = _beside(target.resolve())
                trial.touch(0o600, exist_ok=False)
                trial.unlink()
        except FileNotFoundError:
            raise InputError(f"Cannot write {path}: its folder does not exist. Create the folder first.") from None
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """A stream whose bytes take the file's place only if the block ends well."""
        self.check()
        if _is_device(Path(self.path)):
            with Path(self.path).open("wb") as stream:
                yield stream
            return
        target = Path(self.path).resolve()
        temporary, before = _beside(target), state_of(target)
        try:
            with self._created(temporary, target) as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            if self.kind.is_editable:
                with suppress(OSError, AttributeError):  # Without attributes, its form alone will tell.
                    os.setxattr(temporary, _SEAL, self._seal(temporary))
            if state_of(target) != before:
                self.check()
            temporary.replace(target)
        except OSError as error:
            error.filename = error.filename if error.filename not in (None, str(temporary)) else str(self.path)
            raise
        finally:
            temporary.unlink(missing_ok=True)

    def write(self, content: bytes) -> None:
        with self.open() as stream:
            stream.write(content)

    def _loss(self, target: Path) -> str | None:
        """Why replacing the file might lose something."""
        if target.is_block_device():
            return "it is a disk"
        if not target.is_file() or not target.stat().st_size:
            return None
        seal = attribute(target, _SEAL) if self.kind.is_editable else None
        if seal is not None and seal.startswith(f"{self.kind.name}:".encode()):
            return None if seal == self._seal(target) else "it has been changed since Sortal wrote it"
        if seal is None and self.kind.recognises(target):
            return None
        return f"it exists, and is not an earlier {self.kind.name} as Sortal wrote it"

    def _seal(self, path: Path) -> bytes:
        with path.open("rb") as file:
            return f"{self.kind.name}:{hashlib.file_digest(file, 'sha256').hexdigest()}".encode()

    @contextmanager
    def _created(self, temporary: Path, target: Path) -> Iterator[BinaryIO]:
        """A new file, which is at no moment open to more readers than it is in the end."""
        readers, earlier = self.sources.readers_in(target.parent), target.stat() if target.exists() else None
        is_usual = readers == EVERYONE and earlier is None
        with open(temporary, "xb", opener=lambda at, flags: os.open(at, flags, 0o666 if is_usual else 0o600)) as stream:
            if not is_usual:
                mode = _usual_mode() if earlier is None else stat.S_IMODE(earlier.st_mode)
                if earlier is not None:
                    readers = common([readers, readers_of(target, earlier)])
                    with suppress(OSError, AttributeError):  # Only a member may give a file to a group.
                        os.fchown(stream.fileno(), -1, earlier.st_gid)
                is_listed = attribute(temporary, "system.posix_acl_access") is not None
                own_group = NOBODY if is_listed else temporary.stat().st_gid
                mask = 0o777 if readers == EVERYONE else 0o770 if readers == own_group != NOBODY else 0o700
                with suppress(OSError):  # Some file systems have no modes.
                    temporary.chmod(mode & mask)
            yield stream


def state_of(path: Path) -> tuple[int, int, int] | None:
    """What differs once a file has been changed or replaced, or None if there is none."""
    with suppress(FileNotFoundError):
        found = path.stat()
        return found.st_ino, found.st_size, found.st_mtime_ns
    return None


def _usual_mode() -> int:
    # The mask can be read only by setting it. A file that another thread makes meanwhile is private.
    mask = os.umask(0o077)
    os.umask(mask)
    return 0o666 & ~mask


def _beside(target: Path) -> Path:
    return target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.part")


def _is_device(path: Path) -> bool:
    """Whether the path is a device, such as a pipe, which can be written but must not be replaced."""
    return path.exists() and not path.is_file() and not path.is_dir()
