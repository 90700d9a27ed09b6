"""How new rows differ from those that a model was trained on."""

from dataclasses import asdict, dataclass
from typing import Any

from sortal.data.warnings import DataWarning
from sortal.errors import counted
from sortal.metrics.names import TITLES
from sortal.results.display import Displayed, Part, Table, cautions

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

    @property
    def drifted(self) -> bool:
        return any(warning.kind == "drift" for warning in self.warnings)

    @property
    def verdict(self) -> str:
        against = "" if self.estimate is None else f", against {self.estimate:.3f} in training"
        figure = f"{TITLES[self.metric]} should be about {self.expected:.3f} on them{against}"
        if self.drifted:
            return f"The rows of {self.source} have drifted. {figure}, but drift can make that far too hopeful."
        return f"The rows of {self.source} show no drift. {figure}."

    def to_dict(self) -> dict[str, Any]:
        return {"drifted": self.drifted, **asdict(self), "warnings": [warning.to_dict() for warning in self.warnings]}

    def parts(self) -> list[Part]:
        return [self.verdict, *cautions(self.warnings), *self.details()]

    def _frame_rows(self) -> list[dict[str, Any]]:
        return [asdict(column) for column in self.columns]

    def details(self) -> list[Part]:
        figures: list[tuple[str, float | None, float]] = [
            (f"{TITLES[self.metric]}, expected", self.estimate, self.expected),
            ("Rows given a label", self.answered_before, self.answered),
        ]
        if self.accuracy_when_answered is not None:
            figures.append(("Accuracy when answered, expected", None, self.accuracy_when_answered))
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
