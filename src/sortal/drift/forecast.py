"""How far a forecast of quality can be trusted, and when there is none to make."""

from collections.abc import Iterable
from typing import NamedTuple

from sortal.metrics.bootstrap import wilson, wilson_size

_MOST_MOVED, _MOST_STRANGE = 0.5, 0.2


class Doubt(NamedTuple):
    """Shares of the new rows, beyond chance, of which the probabilities may say nothing."""

    moved: float = 0.0
    """Those that are more common than in training, for a reason that no unlabelled row can show."""
    strange: float = 0.0
    """Those that are unlike any in training."""

    @classmethod
    def greatest(cls, doubts: Iterable["Doubt"]) -> "Doubt":
        return cls(*map(max, zip(cls(), *doubts, strict=True)))

    @property
    def allows_a_forecast(self) -> bool:
        return self.strange < _MOST_STRANGE and self.moved < _MOST_MOVED


def forecast_interval(
    expected: float, estimate: float, estimated_low: float, rows_before: float, rows: float, doubt: Doubt
) -> tuple[float, float]:
    """A 95% interval for the score on the new rows.

    The probabilities are known no better than training's estimate, whose interval starts at `estimated_low`, and
    the new rows have luck of their own. The rows in doubt may go either way.
    """
    size = wilson_size(estimate, estimated_low) if 0 < estimated_low < estimate else rows_before
    low, high = wilson(expected, size * rows / (rows + rows_before))
    return max(low - max(doubt), min(low, 0.0)), min(high + max(doubt), 1.0)
