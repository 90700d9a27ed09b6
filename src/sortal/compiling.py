"""How Sortal's hot loops are compiled and cached."""

import inspect
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from sortal.compile_cache import folder_of, is_writable, keep_on_disk

Function = TypeVar("Function", bound=Callable[..., Any])

# No fast-math: it would let the compiler reorder sums, and results must repeat exactly.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}

KERNELS: list[Any] = []
"""Those imported so far."""


def kernel(function: Function) -> Function:
    """Compile on first use, release the GIL, and keep the machine code on disk where that is possible."""
    function.__qualname__ += f"_{_folder_fingerprint(Path(inspect.getfile(function)).parent)}"
    compiled = numba.njit(**_OPTIONS)(function)
    if compiled is not function:  # NUMBA_DISABLE_JIT leaves it as it is.
        keep_on_disk(compiled)
        KERNELS.append(compiled)
    return cast(Function, compiled)


def cache_folders() -> set[Path | None]:
    """Where the kernels imported so far are kept. None stands for nowhere."""
    return set(map(folder_of, KERNELS))


def can_keep_code() -> bool:
    """Whether what is compiled now will be there for the next process."""
    return all(map(is_writable, cache_folders()))


def helper(function: Function) -> Function:
    """Compile into the kernels that call it. They must be in the same folder."""
    return cast(Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))


def instruction(typing_function: Callable[..., Any]) -> Callable[..., Any]:
    """An operation written in LLVM's terms, for kernels in the same folder."""
    return cast(Callable[..., Any], numba.extending.intrinsic(typing_function))


@cache
def _folder_fingerprint(folder: Path) -> str:
    """Numba checks only a kernel's own file for changes, so its neighbours' go into the cache's name."""
    sources = {path.stem: path.read_bytes() for path in sorted(folder.glob("*.py"))}
    compiled = b"".join(source for source in sources.values() if b"sortal.compiling" in source)
    # Constants are frozen into the machine code, so the files that they come from count too.
    imported = (source for name, source in sources.items() if f".{name} import".encode() in compiled)
    return f"{zlib.crc32(compiled + b''.join(imported) + repr(_OPTIONS).encode()):08x}"


@contextmanager
def on_first_compile(notify: Callable[[], None]) -> Iterator[None]:
    """Call `notify` once if any kernel has to be compiled rather than read from the cache."""

    class Listener(event.Listener):  # type: ignore[misc]
        notified = False

        def on_start(self, _: object) -> None:
            if not self.notified:
                self.notified = True
                notify()

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
