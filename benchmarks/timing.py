"""Time Sortal and a peer in turn, so that both meet the same machine."""

import ctypes
import statistics
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import psutil

from benchmarks.processes import Ran

HEADER = f"{'Sortal':>10} {'peer':>10} {'ratio':>7} {'spread':18} {'peak MB':>11}"


@dataclass(frozen=True)
class Contest:
    ours: Callable[[], Any]
    peer: Callable[[], Any]
    check: Callable[[Any, Any], str]
    """Given both results, says how well they agree. Raises `DisagreementError` if the time may not count."""
    slow: bool = False
    """If so, there is one round, and it is the one that is checked."""


class DisagreementError(Exception):
    pass


@dataclass(frozen=True)
class Timing:
    ours: list[float]
    peer: list[float]
    peaks: tuple[int, int]
    agreement: str

    @property
    def ratios(self) -> list[float]:
        return [peer / ours for ours, peer in zip(self.ours, self.peer, strict=True)]

    @property
    def ratio(self) -> float:
        return statistics.median(self.ratios)

    def __str__(self) -> str:
        ours, peer = map(statistics.median, (self.ours, self.peer))
        spread = f"({min(self.ratios):.2f} to {max(self.ratios):.2f})"
        peaks = " ".join(f"{peak / 1e6:5.0f}" for peak in self.peaks)
        return f"{ours:8.3f} s {peer:8.3f} s {self.ratio:7.2f} {spread:18} {peaks}  {self.agreement}"


def race(contest: Contest, rounds: int) -> Timing:
    """Sortal runs once first, so that nothing is compiled on the clock. The next round is the one checked."""
    contest.ours()
    results, times, peaks = zip(_watched(contest.ours), _watched(contest.peer), strict=True)
    agreement = contest.check(*results)
    pairs = [times] if contest.slow else [(timed(contest.ours)[1], timed(contest.peer)[1]) for _ in range(rounds)]
    return Timing([ours for ours, _ in pairs], [peer for _, peer in pairs], peaks, agreement)


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    started = time.perf_counter()
    result = work()
    return result, result.seconds if isinstance(result, Ran) else time.perf_counter() - started


def _watched(work: Callable[[], Any]) -> tuple[Any, float, int]:
    """With its peak memory: a whole process's, or else how far this one grew."""
    with suppress(OSError, AttributeError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)  # Or memory that was freed earlier would be reused unseen.
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.005):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch).start()
    try:
        result, seconds = timed(work)
    finally:
        done.set()
    return result, seconds, result.peak if isinstance(result, Ran) else max(sizes) - sizes[0]
