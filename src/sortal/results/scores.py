"""The metrics that every result carries."""

from dataclasses import dataclass
from typing import Any

from sortal.targets.kinds import TargetKind
from sortal.wording.display import Displayed, Table
from sortal.wording.figures import METRIC_TITLES, interval_text, metric_title


@dataclass(frozen=True, repr=False)
class Scores(Displayed):
    """Every key of `metrics` is an attribute too, such as `roc_auc` for a binary task."""

    metric: str
    """The one that the model was tuned for."""
    metrics: dict[str, Any]
    intervals: dict[str, tuple[float, float]]
    """95% intervals, by metric."""
    kind: TargetKind

    @property
    def multi_label(self) -> bool:
        return self.kind.multi_label

    @property
    def micro_f1(self) -> float:
        return float(self.metrics["micro_f1"])

    @property
    def macro_f1(self) -> float:
        return float(self.metrics["macro_f1"])

    @property
    def accuracy(self) -> float:
        """With several labels a row, the share of rows whose labels are exactly right."""
        return float(self.metrics["accuracy"])

    def __getattr__(self, name: str) -> Any:
        metrics = vars(self).get("metrics", {})
        if name not in metrics:
            raise AttributeError(f"{type(self).__name__} has no {name!r}. Its metrics are {', '.join(metrics)}.")
        return metrics[name]

    def to_dict(self) -> dict[str, Any]:
        intervals = {name: list(ends) for name, ends in self.intervals.items()}
        return {**self.metrics, "metric": self.metric, "intervals": intervals}

    def _figures(self) -> list[str]:
        """The metrics that are single figures, in the order of a table."""
        return [name for name in dict.fromkeys([*METRIC_TITLES, *self.kind.metrics]) if name in self.metrics]

    def _frame_rows(self) -> list[dict[str, Any]]:
        ends = {name: self.intervals.get(name, (None, None)) for name in self.metrics if name in self._figures()}
        return [
            {"metric": name, "value": self.metrics[name], "low": low, "high": high}
            for name, (low, high) in ends.items()
        ]

    def level_tables(self) -> list[Table]:
        """A table, if the labels lie in a tree."""
        rows = [(one["name"], one["accuracy"], one["coverage"]) for one in self.metrics.get("levels", ())]
        return [Table("By level", ("level", "right when answered", "answered"), rows)] if rows else []

    def table(self, title: str) -> Table:
        titles = {name: metric_title(name, self.kind) for name in (self.metric, *self._figures())}
        names = list(titles)
        if "coverage" in self.metrics:
            names = list(dict.fromkeys(["coverage", "accuracy_when_answered", *names]))
            titles["accuracy"] = "Right, of all rows"
        if not self.multi_label and self.metric != "micro_f1":
            names.remove("micro_f1")  # It equals the accuracy.
        if "recall" in names and "sensitivity" in names:
            names.remove("sensitivity")  # It is the same figure.
        rows = [(titles[name], self.metrics[name], interval_text(self.intervals.get(name))) for name in names]
        rows = [(name, value, "undefined on these rows" if value is None else ends) for name, value, ends in rows]
        return Table(title, ("metric", "value", "95% interval"), rows)
