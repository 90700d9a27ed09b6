"""What an audit found among a data set's labels."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from sortal.errors import counted
from sortal.wording.display import Displayed, Part, Table

_SHOWN = 20
_LONGEST_TEXT_SHOWN = 70
_MOST_ROWS_NAMED = 5
_SCORE_WORTH_READING = 0.9
_BEFORE_RELABELLING = (
    "Read each row before you change it. Taking the suggestions unread teaches the model its own mistakes: the "
    "estimate rises, while the score on new rows falls."
)


@dataclass(frozen=True)
class Suspect:
    row: int
    """Its place in the input, counted from 1."""
    id: str | None
    given: list[str]
    suggested: list[str]
    score: float
    """From 0 to 1: how strongly the held-out probabilities doubt the given labels."""
    text: str | None
    target: str | None = None
    """Its question, if there are several."""

    @property
    def add(self) -> list[str]:
        return [label for label in self.suggested if label not in self.given]

    @property
    def drop(self) -> list[str]:
        return [label for label in self.given if label not in self.suggested]

    @property
    def read(self) -> bool:
        """Whether it is worth a person's time. The others are more often hard than wrong."""
        return self.score >= _SCORE_WORTH_READING

    def cells(self) -> dict[str, Any]:
        own = {name: cell for name, cell in vars(self).items() if name != "target" or cell is not None}
        return own | {"add": self.add, "drop": self.drop, "read": self.read}


@dataclass(frozen=True)
class Copies:
    labels: list[str]
    rows: list[int]


@dataclass(frozen=True)
class Conflict:
    """One text (or with None, one row of a table) that was labelled in several ways, the commonest first."""

    text: str | None
    copies: list[Copies]


@dataclass(frozen=True)
class LabelPair:
    first: str
    second: str
    rows: int
    """Those that have either."""
    separation: float
    """The held-out ROC AUC between the rows that have just one of them. Chance is 0.5."""


@dataclass(frozen=True, repr=False)
class AuditResult(Displayed):
    """Each list has its worst case first."""

    source: str
    rows: int
    method: str
    scheme: str
    suspects: list[Suspect]
    conflicts: list[Conflict]
    pairs: list[LabelPair]

    def records(self) -> Iterator[dict[str, Any]]:
        """The suspect rows, as `audit --json` prints them."""
        for suspect in self.suspects:
            yield {name: value for name, value in suspect.cells().items() if value is not None}

    def to_dict(self) -> dict[str, Any]:
        own = {name: value for name, value in asdict(self).items() if name != "sources"}
        return own | {"suspects": list(self.records())}

    def parts(self, top: int = _SHOWN) -> list[Part]:
        found = (
            f"{self.source} has {counted(len(self.suspects), 'suspect row')} in {self.rows:,}, "
            f"judged by {self.method} ({self.scheme})."
        )
        headers, rows = self._cells(self.suspects[:top], extra=())
        if headers[-1] == "text":
            rows = [[*row[:-1], _shortened(row[-1])] for row in rows]
        conflicts = [
            (_shortened(conflict.text), "; ".join(map(_where, conflict.copies))) for conflict in self.conflicts[:top]
        ]
        pairs = [(pair.first, pair.second, pair.rows, pair.separation) for pair in self.pairs[:top]]
        tables = (
            ("Most likely to be mislabelled", headers, rows, self.suspects),
            ("Copies with conflicting labels", ("text", "labels"), conflicts, self.conflicts),
            ("Labels that the data cannot tell apart", ("label", "label", "rows", "separation"), pairs, self.pairs),
        )
        parts: list[Part] = [found]
        for title, its_headers, shown, whole in tables:
            count = f" (the first {len(shown):,} of {len(whole):,})" if len(whole) > len(shown) else ""
            parts.append(Table(title + count, its_headers, shown) if whole else f"{title}: none.")
        return parts + [self.advice()] * bool(self.suspects)

    def _frame_rows(self) -> list[dict[str, Any]]:
        return [suspect.cells() for suspect in self.suspects]

    def advice(self) -> str:
        """Where to stop reading, and why to read at all."""
        worth = sum(suspect.read for suspect in self.suspects)
        where = (
            f"Stop reading after the first {counted(worth, 'suspect')}, or"
            if worth
            else "No suspect is a strong one, so stop reading"
        )
        return f"{where} once twenty in a row turn out to be right. {_BEFORE_RELABELLING}"

    def _cells(
        self, suspects: list[Suspect], extra: Sequence[str] = ("add", "drop", "read")
    ) -> tuple[list[str], list[list[Any]]]:
        absent = [
            name for name in ("id", "text", "target") if all(getattr(suspect, name) is None for suspect in suspects)
        ]
        headers = [
            name
            for name in ("row", "id", "target", "given", "suggested", "score", "text", *extra)
            if name not in absent
        ]
        cells = (
            {name: _joined(cell) if isinstance(cell, list) else cell for name, cell in one.cells().items()}
            | {"read": "yes" if one.read else "no"}
            for one in suspects
        )
        return headers, [[row[name] for name in headers] for row in cells]


def _joined(labels: list[str]) -> str | list[str]:
    """The labels as one cell. A list stays one if a label holds the separator, and is then written as JSON."""
    return labels if len(labels) > 1 and any(";" in label for label in labels) else ";".join(labels)


def _shortened(text: str | None) -> str:
    line = "(the same cells)" if text is None else " ".join(text.split())
    return line if len(line) <= _LONGEST_TEXT_SHOWN else f"{line[: _LONGEST_TEXT_SHOWN - 1]}…"


def _where(copies: Copies) -> str:
    rows, more = ", ".join(map(str, copies.rows[:_MOST_ROWS_NAMED])), len(copies.rows) - _MOST_ROWS_NAMED
    named = f"row{'s' * (len(copies.rows) > 1)} {rows}" + (f" and {more:,} more" if more > 0 else "")
    return f"{', '.join(copies.labels) or 'no label'} ({named})"
