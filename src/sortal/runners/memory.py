"""The memory that a job may use."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath

from sortal.errors import InputError, MemoryLimitError
from sortal.messages import worded

_SIZE = re.compile(r"\s*(\d+(?:\.\d+)?)\s*(?:([kmgt])(i?))?b?\s*", re.IGNORECASE)
_MEMBERSHIP, _ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def readable_size(size: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:,.1f} TB"


def rounded_up(size: int) -> int:
    """To the three figures that are printed, so that a limit of that much is enough."""
    unit: int = 10 ** max(len(str(size)) - 3, 0)
    return -(-size // unit) * unit


@dataclass(frozen=True)
class Memory:
    limit: int
    """What is left for the work."""
    taken: int = 0
    """What the process holds besides, out of the limit that the user set."""

    @property
    def whole(self) -> int:
        return self.limit + self.taken

    def less(self, size: int) -> "Memory":
        return Memory(self.limit - size, self.taken + size)

    @staticmethod
    def parse(size: int | str) -> "Memory":
        match = _SIZE.fullmatch(str(size))
        if match is None:
            raise InputError(
                f"Cannot read {size!r} as an amount of memory. Write it like 500MB or 2GB.", option="memory"
            )
        number, prefix, binary = match.groups()
        power = "kmgt".index(prefix.lower()) + 1 if prefix else 0
        return Memory(int(float(number) * (1024 if binary else 1000) ** power))

    @staticmethod
    @cache
    def of_this_machine() -> "Memory":
        """The machine's memory, or less if a container or a Slurm job allows less."""
        import psutil

        return Memory(min([psutil.virtual_memory().total, *memory_limits()]))

    def advice(self, size: int) -> str:
        """The limit that would leave this much for the work."""
        return readable_size(rounded_up(int(size) + self.taken) if self.taken else size)

    def require(self, what: str, size: int) -> None:
        if size > self.limit:
            problem = f"{what} needs about {self.advice(size)} of memory, and the limit is {readable_size(self.whole)}."
            remedy = worded("Raise {memory}, or use fewer rows or, for text, {features:words}.")
            raise MemoryLimitError(problem, remedy=remedy)


def memory_limits() -> Iterator[int]:
    """The limit of this process's Linux control group and of each above it, none of which psutil reads.

    Docker sets the root's, and Slurm a job's.
    """
    groups = {PurePosixPath()}
    with suppress(OSError):
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or "memory" in controllers.split(","):
                own = PurePosixPath(name.lstrip("/"))
                groups |= {own, *own.parents}
    for group in groups:
        for file in (_ROOT / group / "memory.max", _ROOT / "memory" / group / "memory.limit_in_bytes"):
            with suppress(OSError, ValueError):  # It is absent, or says "max".
                yield int(file.read_text())
