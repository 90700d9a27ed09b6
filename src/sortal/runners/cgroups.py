"""The memory limits of Linux's control groups. psutil reads none, and Dask only those of the root."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

_MEMBERSHIP, _ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def memory_limits() -> Iterator[int]:
    """The limit of this process's group and of each above it: Docker sets the root's, and Slurm a job's."""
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
