"""How far labelling has come."""

from dataclasses import dataclass, field
from typing import Any

from sortal.errors import counted
from sortal.results.estimate import Estimate
from sortal.results.learning_curve import LearningCurve
from sortal.wording.display import Displayed, Part, Table
from sortal.wording.figures import METRIC_TITLES

LEVEL_TO_STOP = 0.01
"""The test is made again at every answer. At 0.05, rows in random order would stop too soon in one search of five."""
_FEWEST_ROWS_TO_CALL_A_HALT = 100


@dataclass(frozen=True, repr=False)
class LabellingStatus(Displayed):
    answered: int
    """Rows of the pool that have their labels."""
    skipped: int
    remaining: int
    random: int
    """The answers for rows that were drawn at random."""
    counts: dict[str, int]
    """By class, with the rows that were labelled already."""
    find: str | None = None
    p_value: float | None = None
    """With `find`: of the hypothesis that over 5% of the class is unread or skipped."""
    estimate: Estimate | None = None
    """What training would print. It is renewed whenever the answers have grown by a tenth."""
    learning_curve: LearningCurve | None = None
    to_return: int = 0
    """With `find`: the skipped rows that will be offered again before the search may stop."""
    to_read: int | None = None
    """With `find`: the rows to answer before the search may stop, if no more of the class turn up."""
    found_at: list[int] = field(default_factory=list)
    """With `find`: how many rows had been read at each find."""
    duplicates: int = 0
    """Records that were merged into another of the same paper."""

    @property
    def found(self) -> int | None:
        return None if self.find is None else self.counts[self.find]

    @property
    def review(self) -> dict[str, int] | None:
        """With `find`, the counts that a review reports. Here `found` is the records that its searches gave."""
        if self.find is None:
            return None
        unread = self.remaining + self.skipped
        return {
            "found": self.duplicates + self.answered + unread,
            "duplicates": self.duplicates,
            "read": self.answered,
            "included": len(self.found_at),
            "unread": unread,
        }

    @property
    def may_stop(self) -> bool:
        """With `find`, whether 95% of the class is found, with 95% confidence. Otherwise, whether labels add little."""
        if self.p_value is not None:
            return self.p_value < LEVEL_TO_STOP and not self.to_return
        curve = self.learning_curve if self.random >= _FEWEST_ROWS_TO_CALL_A_HALT else None
        return not self.remaining or (curve is not None and curve.has_levelled_off)

    def progress(self) -> str:
        skipped = f", {self.skipped:,} skipped" if self.skipped else ""
        return (
            f"{self.answered:,} of {counted(self.answered + self.skipped + self.remaining, 'row')} labelled{skipped}."
        )

    def verdict(self) -> str:
        if self.find is not None:
            found = f"Found {counted(self.found or 0, 'row')} of {self.find!r}."
            if self.may_stop:
                return f"{found} You may stop: that is at least 95% of them, with 95% confidence."
            if (self.to_read or 0) <= self.skipped:
                skipped = counted(self.to_read or 0, "skipped row")
                return f"{found} Answer the {skipped}: a skipped row may be {self.find!r}, so it is too early to stop."
            if not self.found:
                return f"{found} Keep going, or search for one that you know of, which helps to find the others."
            return f"{found} Keep going: {self.to_read:,} more to read, if no more turn up."
        if self.estimate is None:
            return f"No estimate yet: it needs more rows drawn at random, and there are {self.random:,} so far."
        metric, curve = self.estimate.metric, self.learning_curve
        ends = self.estimate.intervals.get(metric)
        said = f"{METRIC_TITLES[metric]} on new rows: about {self.estimate.metrics[metric]:.0%}"
        said += "." if ends is None else f" ({ends[0]:.0%} to {ends[1]:.0%})."
        if curve is None or (curve.has_levelled_off and not self.may_stop):
            return said
        if self.may_stop:
            return f"{said} You may stop: more labels would add little."
        return f"{said} Twice the labels would probably add {100 * curve.gain:.1f} points."

    def parts(self) -> list[Part]:
        counts = sorted(self.counts.items(), key=lambda pair: -pair[1])
        tables = [Table("", ("class", "rows"), counts)] if counts else []
        return [f"{self.progress()} {self.verdict()}", *tables, *self.review_parts()]

    def review_parts(self) -> list[Part]:
        return [] if self.review is None else [Table("", ("records", "count"), list(self.review.items()))]

    def to_dict(self) -> dict[str, Any]:
        parts = {name: getattr(self, name) for name in ("estimate", "learning_curve")}
        nested = {name: None if part is None else part.to_dict() for name, part in parts.items()}
        return vars(self) | nested | {"found": self.found, "may_stop": self.may_stop, "review": self.review}
