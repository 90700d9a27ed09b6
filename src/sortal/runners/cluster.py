"""Run tasks on a Dask cluster. Scheduling, retries and transport are Dask's."""

import errno
import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, TypeAlias

import dask.config
import loky  # noqa: F401  # It adds its way of starting processes to those of multiprocessing.
from distributed import Client, KilledWorker, LocalCluster
from distributed.client import FutureCancelledError

from sortal.arrays import Array
from sortal.errors import InputError, listed
from sortal.messages import option
from sortal.runners.memory import Memory
from sortal.runners.parcels import Parcel, pack
from sortal.runners.progress import Progress

Future: TypeAlias = Any

SECONDS_TO_CONNECT = 8
SECONDS_FOR_A_WORKER = 30
SECONDS_PAUSED = 60
_SECONDS_BETWEEN_CHECKS = 10
_SETTINGS = {
    # Data goes inside tasks on purpose: unlike scattered data, it outlives the workers that held it.
    "distributed.admin.large-graph-warning-threshold": "1 PB",
}
# Unlike Python's own processes, loky's do not run the user's script again, so it needs no `__main__` guard.
_LOCAL_SETTINGS = {"distributed.worker.multiprocessing-method": "loky"}


class Cluster:
    def __init__(self, client: Any, name: str, progress: Progress) -> None:
        self._client, self._name, self._progress = client, name, progress
        self._arrays: dict[str, Future] = {}
        self._window = 2 * max(1, sum(client.nthreads().values()))

    def run(self, tasks: Sequence[Callable[[], Any]]) -> Iterator[Any]:
        """What the tasks share, such as the matrix, is sent once, and stays for the next call to use."""
        parcel, arrays = pack(tasks)
        self._arrays = {digest: self._arrays.get(digest) or self._send(array) for digest, array in arrays.items()}
        sent = self._send(parcel), *self._arrays.values()
        return self.results(self.submit(_run_task, number, *sent) for number in range(len(tasks)))

    def start(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Future]:
        """A task for each item, which may be an earlier task's future. `function` is sent once."""
        parcel, arrays = pack(function)
        sent = [self._arrays.get(digest) or self._send(array) for digest, array in arrays.items()]
        sent.insert(0, self._send(parcel))
        return (self.submit(_apply, item, *sent) for item in items)

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        # Wrapped, or Dask would search every cell of an item for futures.
        return self.results(self.start(function, map(self._send, items)))

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future:
        with self._clear_failures():
            return self._client.submit(function, *arguments, pure=False)

    def results(self, futures: Iterable[Future]) -> Iterator[Any]:
        """The futures' results, in order.

        Futures are drawn only a little ahead, and Dask forgets a task once its future is dropped.
        """
        started: deque[Future] = deque()
        for future in futures:
            started.append(future)
            if len(started) > self._window:
                yield self.result(started.popleft())
        while started:
            yield self.result(started.popleft())

    def result(self, future: Future) -> Any:
        has_said, paused_for = False, 0.0
        with self._clear_failures():
            while True:
                try:
                    return future.result(_SECONDS_BETWEEN_CHECKS)
                except TimeoutError:
                    if future.status == "error":
                        raise
                if not has_said and not self._client.nthreads():
                    self._progress.notice(f"The cluster at {self._name} has no workers left. Waiting for one to join.")
                    has_said = True
                paused_for = self._check_pauses(paused_for)

    def _check_pauses(self, seconds: float) -> float:
        """For how long no task has run while a worker is paused for memory. Dask would wait for ever."""
        states = self._client.run(_state, on_error="ignore")
        paused = [worker for worker, (is_paused, _) in states.items() if is_paused]
        if not paused or any(tasks for _, tasks in states.values()):
            return 0
        cause = f"No task is running at {self._name}, as these workers are paused for lack of memory: {listed(paused)}."
        if seconds >= SECONDS_PAUSED:
            remedy = "Give them more, with `dask worker --memory-limit` or for a local cluster with " + option("memory")
            raise InputError(cause, remedy=remedy + ", or split the data into smaller files.")
        if not seconds:
            self._progress.notice(f"{cause} Waiting up to {SECONDS_PAUSED} s.")
        return seconds + _SECONDS_BETWEEN_CHECKS

    def _send(self, value: Any) -> Future:
        return self.submit(_Sealed(value))

    @contextmanager
    def _clear_failures(self) -> Iterator[None]:
        try:
            yield
        except KilledWorker:
            raise InputError(
                f"A task ended every worker that tried it at {self._name}, most likely for lack of memory. "
                "Give the workers more memory, or split the data into smaller files."
            ) from None
        except Exception as error:
            if self._client.status == "running" and not isinstance(error, FutureCancelledError):
                raise
            raise ConnectionError(errno.ECONNRESET, "the connection to the scheduler was lost", self._name) from error


class _Sealed:
    """A task that just gives a value."""

    __name__ = "input"

    def __init__(self, value: Any) -> None:
        self._value = value

    def __call__(self) -> Any:
        return self._value


def _state(dask_worker: Any) -> tuple[bool, int]:
    """Whether the worker is paused, and how many tasks it is running or fetching the inputs of."""
    state = dask_worker.state
    return dask_worker.status.name == "paused", state.executing_count + state.transfer_incoming_count


def _run_task(number: int, parcel: Parcel, *arrays: Array) -> Any:
    return parcel.open(arrays)[number]()


def _apply(item: Any, parcel: Parcel, *arrays: Array) -> Any:
    return parcel.open(arrays)(item)


@contextmanager
def connect(given: Any, cores: int, memory: Memory, progress: Progress) -> Iterator[Cluster]:
    """The cluster. `given` is "local", a scheduler's address, or a Dask client or cluster, which is left open."""
    progress.start("Joining the cluster")
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(_SETTINGS))
        if isinstance(given, Client):
            client = given
        else:
            if given == "local":
                stack.enter_context(dask.config.set(_LOCAL_SETTINGS))
            address = stack.enter_context(_local(cores, memory)) if given == "local" else given
            client = stack.enter_context(_client(getattr(address, "scheduler_address", address)))
        name = str(client.scheduler.address)
        _check_workers(client, name)
        yield Cluster(client, name, progress)


def _local(cores: int, memory: Memory) -> Any:
    """A process for each core, as reading holds the GIL."""
    return LocalCluster(
        n_workers=cores,
        threads_per_worker=1,
        # Below this, Dask would end a worker for what Python and its libraries take.
        memory_limit=max(memory.limit // cores, 10**9),
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
    )


def _client(address: Any) -> Any:
    advice = "Give local, or the address that `dask scheduler` prints, such as tcp://HOST:8786."
    if not isinstance(address, str) or ":" not in address:
        raise InputError(f"{address!r} does not name a cluster. {advice}")
    try:
        return Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except OSError:
        raise InputError(f"No Dask scheduler answered at {address} within {SECONDS_TO_CONNECT} s. {advice}") from None
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"Cannot join a cluster at {address!r}: {str(error).rstrip('.')}. {advice}") from None


def _check_workers(client: Any, name: str) -> None:
    try:
        client.wait_for_workers(1, timeout=SECONDS_FOR_A_WORKER)
    except TimeoutError:
        raise InputError(
            f"The scheduler at {name} has had no workers for {SECONDS_FOR_A_WORKER} s. "
            f"Start some with `dask worker {name}`."
        ) from None

    def version() -> str | None:  # Defined here, so that it is sent whole to a worker that lacks Sortal.
        import importlib.util

        return str(importlib.import_module("sortal").__version__) if importlib.util.find_spec("sortal") else None

    found = client.run(version, on_error="ignore")
    if others := [worker for worker, its_version in found.items() if its_version != version()]:
        raise InputError(f"These workers lack Sortal {version()}: {listed(others)}. Install it on each.")
