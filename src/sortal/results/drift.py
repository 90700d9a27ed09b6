"""How new rows differ from those that a model was trained on."""

from dataclasses import asdict, dataclass, fields
from typing import Any

from sortal.data.warnings import DataWarning
from sortal.errors import counted
from sortal.metrics.names import TITLES
from sortal.results.records import as_json
from sortal.wording.display import Displayed, Part, Table, cautions
from sortal.wording.figures import percent

_MOST_SHOWN = 12
_BLIND_SPOT = (
    "The expected figures take the model's probabilities at their word. They cannot see a change in what the labels "
    "mean, and are too hopeful for rows unlike the training rows. To be sure, label a sample and evaluate on it."
)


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
    expected: float
    """The model's metric, estimated on these rows."""
    estimate: float | None
    """The same, as training estimated it."""
    answered: float
    """The share of rows that get a label."""
    answered_before: float | None
    accuracy_when_answered: float | None
    """As expected, if the model can abstain."""
    label_shift: float
    labels: list[LabelShift]
    """Like `columns` and `words`, most shifted first."""
    columns: list[ColumnShift]
    words: list[WordShift]
    warnings: list[DataWarning]
    notes: list[str]
    """What could not be checked."""
    accuracy_when_answered_before: float | None = None

    @property
    def drifted(self) -> bool:
        return any(warning.kind == "drift" for warning in self.warnings)

    @property
    def verdict(self) -> str:
        forecast = self._forecast()
        if any(warning.kind == "few-examples" for warning in self.warnings):
            return f"There are too few rows in {self.source} to tell whether they have drifted. {forecast}."
        if self.drifted:
            is_silent = self.accuracy_when_answered is not None and not self.answered
            doubt = "" if is_silent else ", but drift can make that far too hopeful"
            return f"The rows of {self.source} have drifted. {forecast}{doubt}."
        return f"The rows of {self.source} show no drift. {forecast}."

    def _forecast(self) -> str:
        if self.accuracy_when_answered is None:
            against = "" if self.estimate is None else f", against {self.estimate:.3f} in training"
            return f"{TITLES[self.metric]} should be about {self.expected:.3f} on them{against}"

        def before(share: float | None) -> str:
            return "" if share is None else f", against {percent(share)} in training"

        said = f"The model answers {percent(self.answered)} of them{before(self.answered_before)}"
        if not self.answered:
            return said
        right = f"{percent(self.accuracy_when_answered)} of its answers should be right"
        return f"{said}. About {right}{before(self.accuracy_when_answered_before)}"

    def to_dict(self) -> dict[str, Any]:
        return {"drifted": self.drifted, **{one.name: as_json(getattr(self, one.name)) for one in fields(DriftResult)}}

    def parts(self) -> list[Part]:
        return [self.verdict, *cautions(self.warnings), *self.details()]

    def _frame_rows(self) -> list[dict[str, Any]]:
        return [asdict(column) for column in self.columns]

    def details(self) -> list[Part]:
        figures: list[tuple[str, float | None, float | None]] = [
            (f"{TITLES[self.metric]}, expected", self.estimate, self.expected),
            ("Rows given a label", self.answered_before, self.answered),
        ]
        if self.accuracy_when_answered is not None:
            now = self.accuracy_when_answered if self.answered else None
            title = "Right, of all rows" if self.metric == "accuracy" else TITLES[self.metric]
            figures = [
                ("Rows answered", self.answered_before, self.answered),
                ("Accuracy when answered, expected", self.accuracy_when_answered_before, now),
                (f"{title}, expected", self.estimate, self.expected),
            ]
        columns = [(one.name, one.shift, "yes" if one.drifted else "no", one.change) for one in self.columns]
        words = [(one.word, one.before or "rare", one.after) for one in self.words]
        tables = [
            Table(counted(self.rows, "row"), ("figure", "training", "now"), figures),
            Table("Columns, most shifted first", ("column", "shift", "drifted", "change"), columns[:_MOST_SHOWN]),
            Table("Words that moved, by share of texts", ("word", "training", "now"), words),
            Table(
                f"Labels given, by share of rows (shift {self.label_shift:.2f})",
                ("label", "training", "now"),
                [(one.label, one.before, one.after) for one in self.labels[:_MOST_SHOWN]],
            ),
        ]
        return [*(table for table in tables if table.rows), *self.notes, _BLIND_SPOT]
