"""How the estimate grows with the labelled rows, and what more of them would add."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sortal.arrays import require
from sortal.metrics.names import TITLES
from sortal.wording.display import Displayed, Part, Table

_WORTH_LABELLING = 0.005
_POINTS_FITTED = 3
_STEEPEST_POWER = 0.6
_FLATTENING = 0.85  # Some errors stay however many rows there are, so the power shrinks.


@dataclass(frozen=True, repr=False)
class LearningCurve(Displayed):
    metric: str
    sizes: list[int]
    """The training rows behind each score, fewest first."""
    scores: list[float]
    rows: int
    """All that are labelled."""
    forecast: float
    """The metric with twice as many."""
    gain: float
    """How much of that the added rows bring."""

    def __post_init__(self) -> None:
        require(len(self.sizes) == len(self.scores) > 0, "the learning curve is in doubt")

    @classmethod
    def of(cls, metric: str, sizes: Sequence[int], scores: Sequence[float], rows: int) -> "LearningCurve":
        """The curve, carried on as an error that falls by a power of the rows, as it does over the last points."""
        x, errors = np.log(sizes[-_POINTS_FITTED:]), np.maximum(1 - np.array(scores[-_POINTS_FITTED:]), 1e-4)
        slope = np.polyfit(x, np.log(errors), 1)[0] if np.ptp(x) else 0.0
        power = float(np.clip(-_FLATTENING * slope, 0, _STEEPEST_POWER))
        now, then = (1 - (1 - scores[-1]) * (sizes[-1] / size) ** power for size in (rows, 2 * rows))
        return cls(metric, list(sizes), list(scores), rows, then, then - now)

    @property
    def has_levelled_off(self) -> bool:
        # A curve that ends where it began can still slope over its last points, by chance.
        return min(self.gain, self.scores[-1] - self.scores[0]) < _WORTH_LABELLING

    def sentence(self) -> str:
        if self.has_levelled_off:
            return "The curve has levelled off: twice the labelled rows would probably add little."
        return f"Twice the labelled rows would probably add {self.gain:.3f}, to about {self.forecast:.3f}."

    def parts(self) -> list[Part]:
        rows = list(zip(self.sizes, self.scores, strict=True))
        return [Table("Learning curve", ("training rows", TITLES[self.metric]), rows), self.sentence()]

    def _frame_rows(self) -> list[dict[str, Any]]:
        return [{"rows": size, self.metric: score} for size, score in zip(self.sizes, self.scores, strict=True)]

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))
