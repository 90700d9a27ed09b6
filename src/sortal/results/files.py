"""Write a file so that it is either whole or untouched."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeAlias

from sortal.errors import InputError
from sortal.reading.sources.paths import shards_of

PathLike: TypeAlias = str | os.PathLike[str]


def check_writable(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuse an output that would fail or destroy an input, before any work is spent on it."""
    target = Path(path)
    try:
        if target.is_dir() or str(path).endswith(("/", os.sep)):
            raise InputError(f"Cannot write {path}: it is a folder. Give a file name.")
        if any(source is not None and _is_read(target, source) for source in inputs):
            raise InputError(f"Cannot write {path}: it is also an input. Give the output another name.")
        if target.exists() and not os.access(target, os.W_OK):
            raise InputError(f"Cannot write {path}: it is read-only. Give the output another name.")
        if not _is_device(target):
            trial = _beside(target.resolve())
            trial.touch(exist_ok=False)
            trial.unlink()
    except FileNotFoundError:
        raise InputError(f"Cannot write {path}: its folder does not exist. Create the folder first.") from None
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """A stream whose bytes take the place of `path` only if the block ends well."""
    if _is_device(Path(path)):
        with Path(path).open("wb") as stream:
            yield stream
        return
    target = Path(path).resolve()
    temporary = _beside(target)
    try:
        with temporary.open("xb") as stream:
            with suppress(OSError):
                shutil.copymode(target, temporary)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        temporary.replace(target)
    except OSError as error:
        error.filename = error.filename if error.filename not in (None, str(temporary)) else str(path)
        raise
    finally:
        temporary.unlink(missing_ok=True)


def _beside(target: Path) -> Path:
    return target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.part")


def _is_device(path: Path) -> bool:
    """Whether the path is a device, such as a pipe, which can be written but must not be replaced."""
    return path.exists() and not path.is_file() and not path.is_dir()


def _is_read(target: Path, source: PathLike) -> bool:
    """Whether `target` is the file that DATA names, one of its shards, or a data file in its folder."""
    if not target.is_file():
        return False
    path = Path(os.path.expanduser(source))  # noqa: PTH111
    if os.path.isdir(path):  # noqa: PTH112
        return target.suffix != ".sortal" and path.resolve() in target.resolve().parents
    return any(_same_file(target, Path(file)) for file in (str(path), *shards_of(str(path))))


def _same_file(a: Path, b: Path) -> bool:
    try:
        return a.is_file() and os.path.samestat(a.stat(), os.fstat(sys.stdin.fileno()) if str(b) == "-" else b.stat())
    except (OSError, ValueError, AttributeError):
        return False
