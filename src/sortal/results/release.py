"""Whether a new model may replace an old one."""

from dataclasses import asdict, dataclass
from typing import Any

from sortal.metrics.names import TITLES
from sortal.results.evaluation import EvaluationResult
from sortal.wording.display import Part, Table

_MOST_LABELS_SHOWN = 15


@dataclass(frozen=True)
class WorseLabel:
    label: str
    rows: int
    baseline_f1: float
    f1: float


@dataclass(frozen=True)
class ReleaseCheck:
    model: str
    baseline: str
    metric: str
    difference: float
    """The model's value less the baseline's. For a cost it is the saving, so that more is always better."""
    lower_bound: float
    """Of the difference, with 95% confidence."""
    no_worse_than: float
    worse_labels: list[WorseLabel]
    """Those whose F1 fell, the costliest first."""
    rows_needed: int | None
    """How many test rows like these would pass the check. None if no number would."""

    @property
    def passed(self) -> bool:
        return self.lower_bound >= -self.no_worse_than - 1e-12

    def sentence(self) -> str:
        sign = -1 if self.metric == "mean_cost" else 1
        figures = (
            f"{TITLES[self.metric]} changes by {sign * self.difference:+.3f}, "
            f"and by {sign * self.lower_bound:+.3f} at worst with 95% confidence."
        )
        within = f"within {self.no_worse_than:g} of {self.baseline}"
        if self.passed:
            return f"Release check passed: {self.model} is shown to be {within}, or better. {figures}"
        advice = f" To show it would take about {self.rows_needed:,} test rows like these." if self.rows_needed else ""
        return f"Release check failed: {self.model} is not shown to be {within}. {figures}{advice}"

    def parts(self) -> list[Part]:
        rows = [(one.label, one.rows, one.baseline_f1, one.f1) for one in self.worse_labels[:_MOST_LABELS_SHOWN]]
        some = f" (the first {len(rows)} of {len(self.worse_labels):,})" * (len(self.worse_labels) > len(rows))
        table = Table(f"Labels that got worse{some}", ("label", "rows", "baseline's F1", "new F1"), rows)
        return [table if rows else "No label got worse."]

    def to_dict(self) -> dict[str, Any]:
        return {"passed": self.passed, **asdict(self)}


def worse_labels(new: EvaluationResult, old: EvaluationResult) -> list[WorseLabel]:
    worse = [
        WorseLabel(label, scores.support, old.per_label[label].f1, scores.f1)
        for label, scores in new.per_label.items()
        if scores.f1 < old.per_label[label].f1 - 1e-12
    ]
    return sorted(worse, key=lambda one: one.rows * (one.f1 - one.baseline_f1))
