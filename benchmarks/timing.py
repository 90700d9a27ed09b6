"""Time Sortal and a peer in turn, so that both meet the same machine."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Contest:
    ours: Callable[[], Any]
    peer: Callable[[], Any]
    check: Callable[[Any, Any], str]
    """Given both results, says how well they agree. Raises `DisagreementError` if the time may not count."""


class DisagreementError(Exception):
    pass


@dataclass(frozen=True)
class Timing:
    ours: list[float]
    peer: list[float]
    agreement: str

    @property
    def ratios(self) -> list[float]:
        return [peer / ours for ours, peer in zip(self.ours, self.peer, strict=True)]

    def __str__(self) -> str:
        ours, peer, ratio = map(statistics.median, (self.ours, self.peer, self.ratios))
        spread = f"({min(self.ratios):.1f} to {max(self.ratios):.1f})"
        return f"{ours:8.3f} s {peer:8.3f} s {ratio:6.1f} {spread:16} {self.agreement}"


def race(contest: Contest, rounds: int) -> Timing:
    """A first round, not counted, warms the caches and gives the results to check."""
    agreement = contest.check(contest.ours(), contest.peer())
    pairs = [(_seconds(contest.ours), _seconds(contest.peer)) for _ in range(rounds)]
    return Timing([ours for ours, _ in pairs], [peer for _, peer in pairs], agreement)


def _seconds(work: Callable[[], Any]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started
