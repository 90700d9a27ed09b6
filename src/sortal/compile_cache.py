"""Where compiled code is kept, and how it is read from a folder that cannot be written."""

import os
import sys
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numba
from llvmlite import binding
from numba.core import caching, compiler_lock, runtime

from sortal.errors import InputError

_choosing = threading.Lock()


class _Locator(caching.InTreeCacheLocator):  # type: ignore[misc]
    """Numba refuses a folder that it cannot write. This takes one all the same if it was prepared."""

    def ensure_cache_path(self) -> None:
        if not Path(self.get_cache_path(), _mark()).exists():
            super().ensure_cache_path()

    def get_source_stamp(self) -> int:
        return 0  # A kernel's name holds a hash of its sources. Their times may not survive in an image.


class Given(caching.UserProvidedCacheLocator, _Locator):  # type: ignore[misc]
    """In NUMBA_CACHE_DIR."""


class BesideSource(_Locator):
    """In __pycache__."""


class AtHome(caching.UserWideCacheLocator, _Locator):  # type: ignore[misc]
    """In the user's cache folder."""


def keep_on_disk(compiled: Any) -> None:
    """Give a Numba function a cache, if any folder will serve. No fault of the cache then fails a call."""
    with _choosing:
        usual = numba.config.CACHE_LOCATOR_CLASSES  # Other libraries' functions keep Numba's own rules.
        ours = ",".join(f"{__name__}.{locator.__name__}" for locator in (Given, BesideSource, AtHome))
        numba.config.CACHE_LOCATOR_CLASSES = usual or ours
        try:
            compiled.enable_caching()
        except RuntimeError:  # No folder is writable or prepared.
            return
        finally:
            numba.config.CACHE_LOCATOR_CLASSES = usual
    compiled.compile = _forgiving(compiled, compiled.compile)


def folder_of(compiled: Any) -> Path | None:
    return None if compiled.stats.cache_path is None else Path(compiled.stats.cache_path)


def is_writable(folder: Path | None) -> bool:
    return folder is not None and os.access(folder, os.W_OK)


def mark_prepared(folder: Path) -> None:
    (folder / _mark()).touch()


@cache
def _mark() -> str:
    """The name of the file which says that a folder holds every kernel, for these versions and this processor."""
    name, features = numba.config.CPU_NAME, numba.config.CPU_FEATURES
    processor = (
        name or binding.get_host_cpu_name(),
        binding.get_host_cpu_features().flatten() if features is None else features,
    )
    versions = numba.__version__, sys.implementation.cache_tag
    return f"prepared-{zlib.crc32(repr((versions, processor)).encode()):08x}"


def _forgiving(compiled: Any, compile_for: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def compile_anyway(signature: Any) -> Any:
        try:
            with _with_no_set_up_for_reading(compiled.targetctx):
                return compile_for(signature)
        except (EOFError, UnpicklingError):  # A file was cut short, as by a full disk or a power cut.
            _discard(compiled)
        except OSError:  # It could not be saved. It is compiled by now, so the next call only looks it up.
            pass
        return compile_for(signature)

    return compile_anyway


@contextmanager
def _with_no_set_up_for_reading(context: Any) -> Iterator[None]:
    """Numba sets up its whole compiler before it reads machine code, which is a quarter of a command's start-up.

    So the first call to do that is passed over. If there is no code to read, compiling makes another.
    """

    def only_the_runtime() -> None:
        del context.refresh
        runtime.rtsys.initialize(context)  # Machine code needs just this, to allocate arrays.

    with compiler_lock.global_compiler_lock:
        context.refresh = only_the_runtime
        try:
            yield
        finally:
            vars(context).pop("refresh", None)


def _discard(compiled: Any) -> None:
    folder = Path(compiled.stats.cache_path)
    try:
        for file in folder.glob(f"*.{compiled.py_func.__qualname__}-*.nb[ic]"):
            file.unlink(missing_ok=True)
    except OSError:
        raise InputError(
            f"The compiled code in {folder} is damaged, and read-only. Set NUMBA_CACHE_DIR to a writable folder."
        ) from None
