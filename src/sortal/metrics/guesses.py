"""What one fixed answer would score, whatever the row."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Guess:
    """Always giving the commonest label."""

    label: str
    right: float
    """The share of rows that have it."""
    found: float
    """Its share of all the labels that rows have."""

    @classmethod
    def of(cls, counts: Mapping[str, float], rows: float) -> "Guess":
        label = max(counts, key=counts.__getitem__)
        return cls(label, counts[label] / rows, counts[label] / (sum(counts.values()) or 1))

    def share_of(self, label: str) -> float:
        """The share of rows that have this one of two classes."""
        return self.right if label == self.label else 1 - self.right


@dataclass(frozen=True)
class CheapestGuess:
    """Always giving the class that costs least."""

    label: str
    mean_cost: float

    @classmethod
    def of(cls, counts: Mapping[str, float], costs: Iterable[tuple[str, str, float]]) -> "CheapestGuess":
        rows = sum(counts.values())
        totals = {name: rows - count for name, count in counts.items()}
        for truth, answer, cost in costs:
            totals[answer] += counts[truth] * (cost - (truth != answer))
        label = min(totals, key=totals.__getitem__)
        return cls(label, totals[label] / rows)
