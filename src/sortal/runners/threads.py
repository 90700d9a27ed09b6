"""Run independent tasks on threads. Kernels release the GIL, so threads run them side by side."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

from sortal.errors import InputError, require_extra
from sortal.runners.memory import Memory
from sortal.runners.progress import Progress

if TYPE_CHECKING:
    from sortal.runners.cache import VectorCache
    from sortal.runners.cluster import Cluster

Item = TypeVar("Item")
Result = TypeVar("Result")

_worker = threading.local()


def checkpoint() -> None:
    """Long tasks call this between sweeps, so that Ctrl-C or a failure elsewhere stops them."""
    abandoned = getattr(_worker, "abandoned", None)
    if abandoned is not None and abandoned.is_set():
        raise CancelledError


@cache
def usable_cores() -> int:
    """The cores that this process may use, within its affinity and its container's quota."""
    from loky import cpu_count

    return int(cpu_count())


@dataclass(frozen=True)
class Runner:
    threads: int = field(default_factory=usable_cores)
    memory: Memory = field(default_factory=Memory.of_this_machine)
    progress: Progress = field(default_factory=Progress)
    cluster: "Cluster | None" = None
    """Where `stage` and `map` send their tasks. `run` always keeps to this process."""
    cache: "VectorCache | None" = None
    """Set in training and comparing with an encoder. A model's own predictions never use it."""
    shared: dict[object, Any] | None = None
    """If several jobs read the same texts: what each would otherwise work out again."""

    @classmethod
    def of(
        cls, threads: int | None = None, memory: int | str | None = None, progress: Progress | None = None
    ) -> "Runner":
        """A runner from a user's options, where None means the default."""
        if threads is not None and (threads is True or not hasattr(threads, "__index__") or threads < 1):
            raise InputError(f"threads must be a whole number of at least 1, not {threads!r}.", option="threads")
        limit = Memory.of_this_machine() if memory is None else Memory.parse(memory)
        return cls(int(threads or usable_cores()), limit, progress or Progress())

    @contextmanager
    def joined_to(self, cluster: Any) -> Iterator["Runner"]:
        """This runner with the cluster that a user named, if any."""
        if cluster is None:
            yield self
            return
        require_extra("cluster", "A cluster", "distributed")
        from sortal.runners.cluster import connect

        with connect(cluster, self.threads, self.memory, self.progress) as joined:
            yield replace(self, cluster=joined)

    def once(self, key: object, make: Callable[[], Result]) -> Result:
        """What `make` gives, or gave for this key to an earlier job that shares its work."""
        if self.shared is None:
            return make()
        found: Result = self.shared[key] if key in self.shared else self.shared.setdefault(key, make())
        return found

    @property
    def local(self) -> "Runner":
        """This runner without its cluster, for tasks that cost less to run than to send."""
        return replace(self, cluster=None)

    def within_memory(self, what: str, shared_bytes: int, task_bytes: int) -> "Runner":
        """This runner with no more threads than there is memory for; refuses if even one is too many."""
        self.memory.require(what, shared_bytes + task_bytes)
        affordable = (self.memory.limit - shared_bytes) // max(task_bytes, 1)
        return replace(self, threads=min(self.threads, affordable))

    def run(self, tasks: Iterable[Callable[[], Result]]) -> Iterator[Result]:
        """Each task's result, in the tasks' order, with only a few results waiting at any time."""
        if self.threads == 1 or (isinstance(tasks, list) and len(tasks) == 1):
            yield from (task() for task in tasks)
            return
        abandoned = threading.Event()
        pool = ThreadPoolExecutor(self.threads, "sortal", setattr, (_worker, "abandoned", abandoned))
        started: deque[Future[Result]] = deque()
        try:
            for task in tasks:
                started.append(pool.submit(task))
                if len(started) > 2 * self.threads:
                    yield started.popleft().result()
            while started:
                yield started.popleft().result()
        finally:
            abandoned.set()
            pool.shutdown(wait=False, cancel_futures=True)

    def stage(self, name: str, tasks: Sequence[Callable[[], Result]]) -> Iterator[Result]:
        """`run` with a progress bar, on the cluster if there is one. The tasks must change nothing that they share."""
        self.progress.start(name, len(tasks))
        for result in self.run(tasks) if self.cluster is None else self.cluster.run(tasks):
            self.progress.advance()
            yield result

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """The function's results, for a stream of items: on the cluster, or else one at a time, as the function may use
        threads itself.
        """
        return map(function, items) if self.cluster is None else self.cluster.map(function, items)


def one_ahead(function: Callable[[Item], Result], items: Iterator[Item]) -> Iterator[Result]:
    """The function's results, each worked out on another thread while the caller makes items and uses results.

    The first is worked out here, so that a lone item starts no thread.
    """
    yield from map(function, islice(items, 1))
    abandoned, started = threading.Event(), deque[Future[Result]]()
    pool = ThreadPoolExecutor(1, "sortal", setattr, (_worker, "abandoned", abandoned))
    try:
        try:
            for item in items:
                started.append(pool.submit(function, item))
                if len(started) > 1:
                    yield started.popleft().result()
        except InputError:  # The rows before a bad one are still answered.
            yield from (future.result() for future in started)
            raise
        yield from (future.result() for future in started)
    finally:
        abandoned.set()
        pool.shutdown(wait=False, cancel_futures=True)
