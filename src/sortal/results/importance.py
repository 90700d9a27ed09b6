"""Which input columns a model relies on, and how its answer moves with each."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from sortal.results.display import Displayed, Part, Table

_MOST_SHOWN = 30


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

    def described(self) -> str:
        if self.direction is None:
            return ""
        if self.direction == "varies":
            ranked = [value for _, value in sorted(zip(self.effects, self.values, strict=True))]
            return f"{self.label!r} is likeliest with {ranked[-1]}, and least with {ranked[0]}"
        span = f"from {self.values[0]:.4g} to {self.values[-1]:.4g}"
        if self.direction == "mixed":
            peak = self.values[int(np.argmax(self.effects))]
            return f"{self.label!r} goes up and down, and is likeliest near {peak:.4g}"
        return f"{self.label!r} {self.direction} by {100 * abs(self.effects[-1] - self.effects[0]):.0f} points {span}"


@dataclass(frozen=True, repr=False)
class ColumnImportance(Displayed):
    columns: list[ColumnEffect]
    """Most important first."""

    def to_dict(self) -> dict[str, Any]:
        return {"columns": [asdict(column) for column in self.columns]}

    def _frame_rows(self) -> list[dict[str, Any]]:
        return [
            {
                "name": one.name,
                "importance": one.importance,
                "effect": one.described(),
                "correlated_with": ", ".join(one.correlated_with),
            }
            for one in self.columns
        ]

    def parts(self) -> list[Part]:
        rows = [
            (one.name, one.importance, one.described(), ", ".join(one.correlated_with))
            for one in self.columns[:_MOST_SHOWN]
        ]
        width = 4 if any(one.correlated_with for one in self.columns[:_MOST_SHOWN]) else 3
        title = (
            "Columns"
            if len(rows) == len(self.columns)
            else f"The {len(rows)} most important of {len(self.columns):,} columns"
        )
        return [
            Table(title, ("column", "importance", "effect", "correlated with")[:width], [row[:width] for row in rows]),
            "Importance is the rise in log loss, on rows that the model did not see, when a column is shuffled. "
            "It describes the model, and not causes in the world.",
        ]
