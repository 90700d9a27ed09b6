"""What a search tried, and how the final fit ended."""

from dataclasses import dataclass
from typing import Any

from sortal.metrics.names import TITLES


@dataclass(frozen=True)
class Candidate:
    method: str
    settings: dict[str, Any]
    score: float
    """The tuned metric on held-out rows. The winner's is a little flattered by having won."""
    training_loss: float | None = None
    """With `penalty`, summed over the labels and averaged over the folds."""
    penalty: float | None = None
    micro_f1: float | None = None
    macro_f1: float | None = None
    scouted: bool = False
    """If so, it was judged on only some of the folds, and compares only with others that were."""


@dataclass(frozen=True)
class Objective:
    """What the fit minimised, and the value of each term, summed over the labels."""

    loss_formula: str
    penalty_formula: str
    training_loss: float | None
    """None, like `penalty`, where it depends on the query."""
    penalty: float | None


@dataclass(frozen=True)
class BesideText:
    """The tuned metric on held-out rows, with and without the columns that stand beside the text."""

    text_alone: float
    with_columns: float
    strongest_column: str
    strongest_alone: float

    def sentence(self, metric: str) -> str:
        return (
            f"{TITLES[metric]} is {self.text_alone:.3f} from the text alone, and {self.with_columns:.3f} with the "
            f"other columns. The strongest, {self.strongest_column!r}, gives {self.strongest_alone:.3f} by itself."
        )


@dataclass(frozen=True)
class SolverReport:
    tolerance: float
    optimality: float
    """The worst label's."""
    iterations: int
    unconverged: list[str]
