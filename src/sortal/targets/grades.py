"""Classes that have an order, in which a mistake is the worse the more steps it spans."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from sortal.arrays import Array, Sparse
from sortal.errors import InputError, listed
from sortal.messages import worded
from sortal.targets.kinds import Metric, SingleLabel

KAPPA = "quadratic_kappa"
MOST_GRADES = 101


@dataclass(frozen=True)
class Grades(SingleLabel):
    order: tuple[str, ...] = ()
    """Lowest first. With none, the grades are numbers."""
    columns: tuple[str, ...] = field(default=(), compare=False)
    default_metric = cut_metric = KAPPA

    @property
    def metrics(self) -> Mapping[str, Metric]:
        return {KAPPA: Metric(self._kappa), "mean_absolute_error": Metric(self._steps_off, is_score=False)}

    @cached_property
    def steps(self) -> Array:
        """Each column's place in the order, from 0."""
        places = {name: place for place, name in enumerate(self.order or self.ordered(self.columns))}
        return np.array([places[name] for name in self.columns], np.float64)

    def among(self, names: Sequence[str]) -> Self:
        return self if tuple(names) == self.columns else replace(self, columns=tuple(names))

    def save(self) -> dict[str, Any]:
        return super().save() | {"order": list(self.order)}

    def ordered(self, names: Collection[str]) -> tuple[str, ...]:
        if strangers := sorted(name for name in names if self._place(name) is None):
            problem = f"is not among the grades, which are {listed(self.order)}" if self.order else "is no number"
            raise InputError(
                f"The label {strangers[0]!r} {problem}.",
                remedy=worded("Correct it, or list every grade in {order}, lowest first."),
                option="order",
            )
        if len(names) > MOST_GRADES:
            remedy = worded("Group them into ranges, or drop {order}.")
            raise InputError(f"There are {len(names):,} grades, and the most is {MOST_GRADES}.", remedy=remedy)
        return tuple(sorted(names, key=lambda name: (self._place(name), name)))

    def has(self, name: str) -> bool:
        return self._place(name) is not None

    def calibration_depth(self, truth: Sparse) -> int:
        return int(truth.shape[1])  # The mean grade needs every probability.

    def _place(self, name: str) -> float | None:
        try:
            place = self.order.index(name) if self.order else float(name.replace(",", ".", 1).replace("−", "-"))
        except ValueError:
            return None
        return place if np.isfinite(place) else None

    def _kappa(self, confusion: Sparse) -> float:
        """Cohen's, with quadratic weights: 1, less the squared error as a share of that of shuffled answers."""
        counts, squares = confusion.toarray(), np.square(self.steps[:, None] - self.steps)
        by_chance = counts.sum(axis=1) @ squares @ counts.sum(axis=0)
        return float(1 - (counts * squares).sum() * counts.sum() / by_chance) if by_chance else 0.0

    def _steps_off(self, confusion: Sparse) -> float:
        counts = confusion.toarray()
        return float((counts * np.abs(self.steps[:, None] - self.steps)).sum() / (counts.sum() or 1))
