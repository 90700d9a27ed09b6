"""What each member of a model reads, and what it adds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sortal.metrics.names import TITLES
from sortal.wording.display import Table


@dataclass(frozen=True)
class MemberReport:
    method: str
    view: str
    weight: float
    """Its share of the blend, on scores of equal spread. 0 if it was tried and left out."""
    settings: dict[str, Any]
    alone: float | None = None
    """The tuned metric on held-out rows, from this member by itself."""
    adds: float | None = None
    """How much of that metric the blend loses without it."""


def members_table(members: Sequence[MemberReport], metric: str) -> Table:
    rows = [
        (
            one.method + ", random cuts" * one.settings.get("random_cuts", 0),
            one.view,
            f"{one.weight:6.0%}" if one.weight else "left out",
            one.alone,
            one.adds,
        )
        for one in members
    ]
    return Table(
        f"What each member adds ({TITLES[metric]}, on held-out rows)",
        ("method", "reads", "weight", "alone", "adds"),
        rows,
    )
