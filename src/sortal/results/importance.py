"""Which input columns a model relies on, and how its answer moves with each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sortal.results.records import as_json
from sortal.wording.display import Displayed, Part, Table

_MOST_SHOWN = 30
_NO_INTERVALS = (
    "This model's file holds only rough figures, with no intervals. To measure them again, give labelled rows too."
)


@dataclass(frozen=True)
class ColumnEffect:
    name: str
    importance: float
    """How much the log loss rises when the column is shuffled."""
    direction: str | None = None
    """How the probability of `label` moves as a number grows: rises, falls or mixed. For categories it is `varies`."""
    label: str | None = None
    values: Sequence[float | str] = ()
    effects: Sequence[float] = ()
    """At each of `values`, the change in the probability of `label` from its average."""
    correlated_with: Sequence[str] = ()
    """Columns that were shuffled with it, and share their importance with it."""
    interval: tuple[float, float] | None = None
    """A 95% interval for `importance`. Like `noise`, it is None in a model of format 1 or 2."""
    noise: bool | None = None
    """Whether the interval reaches 0, so that the column cannot be told from noise. It then has no effect."""

    def described(self) -> str:
        if self.noise:
            return "cannot be told from noise"
        if self.direction is None:
            return ""
        if self.direction == "varies":
            ranked = [value for _, value in sorted(zip(self.effects, self.values, strict=True))]
            return f"{self.label!r} is likeliest with {ranked[-1]}, and least with {ranked[0]}"
        span = f"from {_point(self.values[0])} to {_point(self.values[-1])}"
        if self.direction == "mixed":
            peak = self.values[int(np.argmax(self.effects))]
            return f"{self.label!r} goes up and down, and is likeliest near {_point(peak)}"
        return f"{self.label!r} {self.direction} by {100 * abs(self.effects[-1] - self.effects[0]):.0f} points {span}"


def _point(value: float | str) -> str:
    """The number to four digits, with no exponent unless it is huge or tiny."""
    return f"{float(f'{value:.4g}'):.10g}"


@dataclass(frozen=True, repr=False)
class ColumnImportance(Displayed):
    columns: list[ColumnEffect]
    """Most important first."""

    def to_dict(self) -> dict[str, Any]:
        return {"columns": as_json(self.columns)}

    def _frame_rows(self) -> list[dict[str, Any]]:
        return [
            {
                "name": one.name,
                "importance": one.importance,
                "low": one.interval and one.interval[0],
                "high": one.interval and one.interval[1],
                "noise": one.noise,
                "effect": one.described(),
                "correlated_with": ", ".join(one.correlated_with),
            }
            for one in self.columns
        ]

    def parts(self) -> list[Part]:
        shown = self.columns[:_MOST_SHOWN]
        cells: dict[str, list[Any]] = {
            "column": [one.name for one in shown],
            "importance": [one.importance for one in shown],
            "95% interval": [one.interval and "{:z.4f} to {:z.4f}".format(*one.interval) for one in shown],
            "effect": [one.described() for one in shown],
            "correlated with": [", ".join(one.correlated_with) for one in shown],
        }
        cells = {header: own for header, own in cells.items() if header == "importance" or any(own)}
        is_whole = len(shown) == len(self.columns)
        title = "Columns" if is_whole else f"The {len(shown)} most important of {len(self.columns):,} columns"
        return [
            Table(title, tuple(cells), list(zip(*cells.values(), strict=True))),
            "Importance is the rise in log loss, on rows that the model did not see, when a column is shuffled. "
            "It describes the model, and not causes in the world.",
            *([] if "95% interval" in cells else [_NO_INTERVALS]),
        ]
