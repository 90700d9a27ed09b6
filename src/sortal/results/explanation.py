"""Why a model scored a row as it did, and what marks each of its labels."""

from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from sortal.data.class_list import ListedText
from sortal.data.contributions import Contribution
from sortal.results.records import as_json
from sortal.wording.display import Caution, Displayed, Part, Table, part_html
from sortal.wording.highlight import Highlighted

_MOST_IN_A_CELL = 5
_SMALLEST_SHOWN = 5e-5
_FAINTEST_MARK = 0.1  # Of the largest contribution. In a short text, every word would otherwise be marked.


@dataclass(frozen=True)
class TrainingRow:
    row: int
    """Counted from 1."""
    labels: list[str]
    influence: float
    words: list[str]
    """Its heaviest ones."""


@dataclass(frozen=True)
class Reasons:
    """For one label: `score` is `intercept`, plus the `contributions`, plus `rest`."""

    label: str
    assigned: bool
    probability: float
    score: float
    against: str | None
    """Set if the score is a lead over this other label."""
    intercept: float
    rest: float
    """All that is not listed, and any error of an approximation."""
    approximation: str | None
    """None if the score is a plain sum of its parts."""
    contributions: list[Contribution]
    training_rows: list[TrainingRow]
    """Both lists have the largest first, whether for the label or against it. They split the same score."""
    cut: float | None = None
    """The probability that the label must pass, if there is one."""
    why: str | None = None
    """Why the model's rule gave it or not, unless the likeliest label simply wins."""
    matched: ListedText | None = None
    """The name, synonym or description that is nearest to the row, if the model goes by a list of classes."""

    def to_dict(self) -> dict[str, Any]:
        own = {name: value for name, value in vars(self).items() if name != "matched"}
        own |= {} if self.matched is None else {"matched": self.matched._asdict()}
        return own | {
            "contributions": [part.to_dict() for part in self.contributions],
            "training_rows": [asdict(row) for row in self.training_rows],
        }

    def summary(self) -> str:
        named = [(part.described, part.amount) for part in self.contributions]
        named = named or [(f"training row {row.row}", row.influence) for row in self.training_rows]
        listed = ", ".join(f"{name} ({amount:+.2f})" for name, amount in named[:_MOST_IN_A_CELL])
        nothing = "nothing that favours it" if self.rest < -_SMALLEST_SHOWN else "nothing that the model knows"
        return f"{self.label}: {listed or nothing}"

    def highlighted(self, column: str, text: str) -> Highlighted:
        faintest = _FAINTEST_MARK * max((abs(part.amount) for part in self.contributions), default=0)
        marks = (
            (place.start, place.end, 1 if part.amount > 0 else -1)
            for part in self.contributions
            for place in part.places
            if place.column == column and abs(part.amount) >= faintest
        )
        return Highlighted.of(text, marks)

    def tables(self) -> list[Table]:
        total, tables = "(score)" if self.against is None else f"(lead over {self.against})", []
        if self.contributions or not self.training_rows:
            kinds = " or ".join(sorted({part.kind for part in self.contributions}, reverse=True))
            parts = [(part.described, part.amount) for part in self.contributions]
            parts += [("(all else)", self.rest)] if abs(self.rest) >= _SMALLEST_SHOWN else []
            parts += [("(intercept)", self.intercept), (total, self.score)]
            tables.append(Table("", (kinds, "contribution"), parts))
        if self.training_rows:
            rows = [
                (str(row.row), ", ".join(row.labels), row.influence, " ".join(row.words)) for row in self.training_rows
            ]
            rest = self.score - sum(row.influence for row in self.training_rows)
            rows += [("(all else)", "", rest, "")] if abs(rest) >= _SMALLEST_SHOWN else []
            rows.append((total, "", self.score, ""))
            width = 4 if any(row.words for row in self.training_rows) else 3
            headers = ("training row", "label", "influence", "its heaviest words")
            tables.append(Table("", headers[:width], [row[:width] for row in rows]))
        return tables


@dataclass(frozen=True, repr=False)
class Explanation(Displayed):
    """One row's labels, most probable first, each with its reasons."""

    texts: dict[str, str]
    reasons: list[Reasons]
    unfamiliar: bool = False
    """Whether the row was refused as unlike any class."""
    notes: list[str] = field(default_factory=list)
    """Why this answer deserves less trust, if it does."""

    def to_dict(self) -> dict[str, Any]:
        doubts = {name: doubt for name, doubt in (("unfamiliar", self.unfamiliar), ("notes", self.notes)) if doubt}
        return {"reasons": [reasons.to_dict() for reasons in self.reasons], **doubts}

    def summary(self) -> str:
        """Short enough for a cell of a spreadsheet."""
        return "; ".join(["unfamiliar"] * self.unfamiliar + [reasons.summary() for reasons in self.reasons])

    def parts(self) -> list[Part]:
        parts: list[Part] = ["The row is unfamiliar, unlike any class, so it gets no label."] if self.unfamiliar else []
        parts += map(Caution, self.notes)
        for reasons in self.reasons:
            verdict = "assigned" if reasons.assigned else "not assigned"
            why = f". {reasons.why}" if reasons.why else ""
            parts.append(f"{reasons.label}: {verdict}, with probability {reasons.probability:.4f}{why}")
            parts += [reasons.highlighted(column, text) for column, text in self.texts.items() if text.strip()]
            if reasons.matched is not None:
                parts.append(f"In the list, it is nearest to the {reasons.matched.kind} {reasons.matched.text!r}.")
            parts += reasons.tables()
        return parts + list(dict.fromkeys(reasons.approximation for reasons in self.reasons if reasons.approximation))

    def _repr_html_(self) -> str:
        return "".join(part.html() if isinstance(part, Highlighted) else part_html(part) for part in self.parts())


class Term(NamedTuple):
    name: str
    weight: float


@dataclass(frozen=True, repr=False)
class StrongestTerms(Displayed):
    terms: dict[str, list[Term]]
    """By label, strongest first."""
    measure: str
    """What a weight is, for this method."""

    def to_dict(self) -> dict[str, Any]:
        return {"measure": self.measure, "terms": as_json(self.terms)}

    def parts(self) -> list[Part]:
        if len(self.terms) <= 2:
            tables = [Table(label, ("term", "weight"), terms) for label, terms in self.terms.items()]
        else:
            rows = [
                (label, ", ".join(name if weight > 0 else f"{name} (low)" for name, weight in terms))
                for label, terms in self.terms.items()
            ]
            tables = [Table("", ("label", "strongest first"), rows)]
        return [*tables, f"Ranked by {self.measure}."]
