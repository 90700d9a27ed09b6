"""The parts of a row that moved its score: words where they were written, and columns."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from sortal.arrays import Array
from sortal.data.dataset import Dataset


class Place(NamedTuple):
    """The characters `start` to `end` of a text column, counted from 0."""

    column: str
    start: int
    end: int


@dataclass(frozen=True)
class Contribution:
    name: str
    """A word as it was first written, or a column."""
    kind: str
    """Either "word" or "column"."""
    amount: float
    value: float | str | None = None
    """A column's cell."""
    places: list[Place] = field(default_factory=list)
    """A word's occurrences."""

    @property
    def described(self) -> str:
        if self.kind == "word":
            return self.name
        if self.value is None:
            return f"{self.name} is missing"
        return f"{self.name} = {self.value if isinstance(self.value, str) else format(self.value, '.10g')}"

    def to_dict(self) -> dict[str, Any]:
        own = {"places": [place._asdict() for place in self.places]} if self.kind == "word" else {"value": self.value}
        return {"name": self.name, "kind": self.kind, "amount": self.amount, **own}


def word_contributions(
    row: Dataset, spellings: Sequence[str], starts: Array, ends: Array, amounts: Array
) -> list[Contribution]:
    """One contribution for each distinct spelling, from its occurrences in the row's document."""
    texts = {name: cells[0] for name, cells in row.texts.items()}
    columns, firsts = list(texts), np.cumsum([0, *(len(cell) + 1 for cell in texts.values())])
    owners = np.searchsorted(firsts, starts, side="right") - 1
    spans = zip(owners.tolist(), (starts - firsts[owners]).tolist(), (ends - firsts[owners]).tolist(), strict=True)
    totals: dict[str, float] = defaultdict(float)
    places: dict[str, list[Place]] = defaultdict(list)
    for spelling, amount, (owner, start, end) in zip(spellings, amounts.tolist(), spans, strict=True):
        totals[spelling] += amount
        places[spelling].append(Place(columns[owner], start, end))
    return [
        Contribution(texts[its[0].column][its[0].start : its[0].end], "word", totals[spelling], places=its)
        for spelling, its in places.items()
    ]


def merged_contributions(parts: Iterable[Contribution]) -> list[Contribution]:
    """One contribution for each word or column, with the amounts of all its parts."""
    found: dict[object, Contribution] = {}
    for part in parts:
        key = part.places[0] if part.places else part.name
        found[key] = replace(found[key], amount=found[key].amount + part.amount) if key in found else part
    return list(found.values())
