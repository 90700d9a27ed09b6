"""A setting that a user may fix or a search may vary."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

from sortal.errors import InputError, listed, unknown_choice
from sortal.option_table import Check, between

Settings: TypeAlias = dict[str, Any]
Grid: TypeAlias = dict[str, tuple[Any, ...]]


@dataclass(frozen=True)
class Setting:
    name: str
    check: Check
    step: float | None = None
    """The factor by which a default grid goes further when its edge wins."""
    reach: tuple[float, float] = (0, math.inf)
    """How far it may go."""

    def parse(self, value: Any) -> Any:
        """From a Python value or its spelling on the command line."""
        try:
            return self.check(self.name, value)
        except InputError as error:  # A setting has no flag of its own, so only Python's wording is kept.
            raise InputError(f"{error.message}", option=self.name) from None

    def stepped(self, value: float, up: bool) -> float:
        assert self.step is not None
        moved = float(f"{value * self.step if up else value / self.step:.3g}")
        return max(1, round(moved)) if isinstance(value, int) else moved

    def beyond(self, best: Any, tried: Iterable[Any]) -> Any:
        """The next value to try if `best` is at an edge of those tried, and otherwise None."""
        values = [] if self.step is None else sorted(tried)
        if len(values) < 2 or best not in (values[0], values[-1]):
            return None
        further = self.stepped(best, up=best == values[-1])
        return further if self.reach[0] <= further <= self.reach[1] and further != best else None


def at_least(low: float, kind: type = float) -> Check:
    return between(low, 1e15, kind)


def choice(allowed: Collection[str]) -> Check:
    def check(name: str, value: Any) -> str:
        spelled = str(value).replace("_", "-")
        if spelled not in allowed:
            raise unknown_choice(name, value, allowed)
        return spelled

    return check


def or_word(check: Check, **words: Any) -> Check:
    """The check that also takes each of these words, for its value."""

    def either(name: str, value: Any) -> Any:
        if (word := str(value).strip().lower().removeprefix("+")) in words:
            return words[word]
        try:
            return check(name, value)
        except InputError as error:
            raise InputError(error.message, remedy=f"It also takes {listed(words)}.") from None

    return either


def ladder(middle: float, step: float, rungs: int = 5) -> tuple[float, ...]:
    """Values in even ratios, the middle one first, so that it wins a tie."""
    powers = sorted(range(-(rungs // 2), rungs - rungs // 2), key=lambda power: (abs(power), -power))
    return tuple(float(f"{middle * step**power:.3g}") for power in powers)
