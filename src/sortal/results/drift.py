"""How new rows differ from those that a model was trained on."""

from dataclasses import asdict, dataclass, fields
from typing import Any

from sortal.data.warnings import DataWarning
from sortal.errors import counted
from sortal.metrics.names import TITLES
from sortal.results.records import as_json
from sortal.wording.display import Displayed, Part, Table, cautions
from sortal.wording.figures import interval_text, percent

_MOST_SHOWN = 12
_BLIND_SPOT = "A forecast cannot see a change in what the labels mean. To be sure, label a sample and evaluate on it."
_UNCHECKED = "The model has no estimate to forecast from: label a sample, and evaluate on it."
_NO_FORECAST = "They are too unlike the training rows for a forecast: label a sample, and evaluate on it."


@dataclass(frozen=True)
class ColumnShift:
    name: str
    shift: float
    """The share of rows that would have to change for the column to look as it did in training."""
    drifted: bool
    change: str


@dataclass(frozen=True)
class WordShift:
    word: str
    before: float
    """The share of texts that have it. It is 0 for a word that was too rare to be kept."""
    after: float


@dataclass(frozen=True)
class LabelShift:
    label: str
    before: float
    """The share of rows that were given it."""
    after: float


@dataclass(frozen=True, repr=False)
class DriftResult(Displayed):
    source: str
    rows: int
    metric: str
    expected: float | None
    """The model's metric, forecast for these rows. None if they are too unlike the training rows."""
    expected_interval: tuple[float, float] | None
    estimate: float | None
    """The same, as training estimated it."""
    abstains: bool
    answered: float
    """The share of rows that get a label."""
    answered_before: float | None
    accuracy_when_answered: float | None
    """As forecast, if the model can abstain."""
    accuracy_when_answered_interval: tuple[float, float] | None
    accuracy_when_answered_before: float | None
    label_shift: float
    labels: list[LabelShift]
    """Like `columns` and `words`, most shifted first."""
    columns: list[ColumnShift]
    words: list[WordShift]
    warnings: list[DataWarning]
    notes: list[str]
    """What could not be checked."""
    unchecked: bool = False
    """Whether the model has no estimate to forecast from."""

    @property
    def drifted(self) -> bool:
        return any(warning.kind == "drift" for warning in self.warnings)

    @property
    def verdict(self) -> str:
        if any(warning.kind == "few-examples" for warning in self.warnings):
            said = f"There are too few rows in {self.source} to tell whether they have drifted."
        else:
            said = f"The rows of {self.source} {'have drifted' if self.drifted else 'show no drift'}."
        if self.abstains:
            said += f" The model answers {percent(self.answered)} of them{_against(self.answered_before)}."
        return f"{said} {self._forecast()}".rstrip()

    def _forecast(self) -> str:
        if self.expected is None:
            return _UNCHECKED if self.unchecked else _NO_FORECAST
        if not self.abstains:
            against = "" if self.estimate is None else f", against {self.estimate:.3f} in training"
            ends = interval_text(self.expected_interval)
            return f"{TITLES[self.metric]} should be about {self.expected:.3f} on them (95% interval {ends}){against}."
        if self.accuracy_when_answered is None:
            return ""
        ends = " to ".join(map(percent, self.accuracy_when_answered_interval or ()))
        right = f"About {percent(self.accuracy_when_answered)} of its answers should be right (95% interval {ends})"
        return f"{right}{_against(self.accuracy_when_answered_before)}."

    def to_dict(self) -> dict[str, Any]:
        return {"drifted": self.drifted, **{one.name: as_json(getattr(self, one.name)) for one in fields(DriftResult)}}

    def parts(self) -> list[Part]:
        return [self.verdict, *cautions(self.warnings), *self.details()]

    def _frame_rows(self) -> list[dict[str, Any]]:
        return [asdict(column) for column in self.columns]

    def details(self) -> list[Part]:
        title = "Right, of all rows" if self.abstains and self.metric == "accuracy" else TITLES[self.metric]
        score = (f"{title}, expected", self.estimate, self.expected, interval_text(self.expected_interval))
        answered = (self.answered_before, self.answered, "")
        figures = [score, ("Rows given a label", *answered)]
        if self.abstains:
            right = self.accuracy_when_answered_before, self.accuracy_when_answered
            ends = interval_text(self.accuracy_when_answered_interval)
            figures = [("Rows answered", *answered), ("Accuracy when answered, expected", *right, ends), score]
        columns = [(one.name, one.shift, "yes" if one.drifted else "no", one.change) for one in self.columns]
        words = [(one.word, one.before or "rare", one.after) for one in self.words]
        tables = [
            Table(counted(self.rows, "row"), ("figure", "training", "now", "95% interval"), figures),
            Table("Columns, most shifted first", ("column", "shift", "drifted", "change"), columns[:_MOST_SHOWN]),
            Table("Words that moved, by share of texts", ("word", "training", "now"), words),
            Table(
                f"Labels given, by share of rows (shift {self.label_shift:.2f})",
                ("label", "training", "now"),
                [(one.label, one.before, one.after) for one in self.labels[:_MOST_SHOWN]],
            ),
        ]
        return [*(table for table in tables if table.rows), *self.notes, *[_BLIND_SPOT] * (self.expected is not None)]


def _against(share: float | None) -> str:
    return "" if share is None else f", against {percent(share)} in training"
