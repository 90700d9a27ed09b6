"""A setting that a user may fix or a search may vary."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

from sortal.errors import InputError, unknown_choice

Settings: TypeAlias = dict[str, Any]
Grid: TypeAlias = dict[str, tuple[Any, ...]]


@dataclass(frozen=True)
class Setting:
    name: str
    parse: Callable[[Any], Any]
    """From a Python value or its spelling on the command line. Raises `InputError`."""
    step: float | None = None
    """The factor by which a default grid goes further when its edge wins."""
    reach: tuple[float, float] = (0, math.inf)
    """How far it may go."""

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


def number(name: str, low: float, high: float = 1e15, *, whole: bool = False) -> Callable[[Any], float]:
    def parse(value: Any) -> float:
        try:
            parsed = float(value)
        except (TypeError, ValueError):
            parsed = math.nan
        if isinstance(value, bool) or not low <= parsed <= high or (whole and not parsed.is_integer()):
            kind = "a whole number" if whole else "a number"
            raise InputError(f"{name} must be {kind} from {low:g} to {high:.10g}, not {value!r}.")
        return int(parsed) if whole else parsed

    return parse


def choice(name: str, allowed: Iterable[str]) -> Callable[[Any], str]:
    options = tuple(allowed)

    def parse(value: Any) -> str:
        spelled = str(value).replace("_", "-")
        if spelled not in options:
            raise unknown_choice(name, value, options)
        return spelled

    return parse


def ladder(middle: float, step: float, rungs: int = 5) -> tuple[float, ...]:
    """Values in even ratios, the middle one first, so that it wins a tie."""
    powers = sorted(range(-(rungs // 2), rungs - rungs // 2), key=lambda power: (abs(power), -power))
    return tuple(float(f"{middle * step**power:.3g}") for power in powers)
