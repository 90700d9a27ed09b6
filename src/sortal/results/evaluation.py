"""How a model did on labelled rows."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import Any, Self

import numpy as np

from sortal.arrays import Array
from sortal.data.dataset import Dataset
from sortal.data.warnings import DataWarning
from sortal.errors import counted, unknown_choice
from sortal.metrics import curves
from sortal.metrics.bootstrap import intervals, label_intervals, wilson
from sortal.metrics.guesses import CheapestGuess, Guess
from sortal.metrics.scorecard import Scorecard
from sortal.results.estimate import TargetReport
from sortal.results.records import as_json
from sortal.results.scores import Scores
from sortal.targets.grades import Grades
from sortal.targets.levels import Levels
from sortal.wording.display import Part, Table, as_frame, cautions
from sortal.wording.figures import METRIC_TITLES, interval_text
from sortal.wording.headline import Headline
from sortal.wording.weakest import MOST_WEAKEST, Misses, Recall, weakest_labels

_MOST_LABELS_SHOWN, _MOST_CLASSES_IN_A_MATRIX = 30, 10
_FEWEST_IN_A_BRANCH = 5
_SHARES = (0.05, 0.1, 0.2, 0.3, 0.5)


@dataclass(frozen=True)
class Judged:
    """The answers themselves, from which a report takes its confusions, examples and curves."""

    card: Scorecard
    names: Sequence[str]
    """Of the scorecard's columns."""
    dataset: Dataset | None
    rows: Array
    """Which row of the data set each row of the scorecard is."""


@dataclass(frozen=True)
class LabelScores:
    precision: float
    recall: float
    f1: float
    support: int
    precision_interval: tuple[float, float] | None = None
    recall_interval: tuple[float, float] | None = None


@dataclass(frozen=True, repr=False)
class EvaluationResult(Scores):
    rows: int
    per_label: dict[str, LabelScores]
    unknown_labels: tuple[str, ...]
    """In the test data but not in the model. Each occurrence is a miss."""
    positive: str | None
    judged: Judged = field(compare=False)
    target: TargetReport | None = None
    """The rate that the model was trained to meet, and its cut."""
    by: dict[str, "EvaluationResult"] = field(default_factory=dict)
    """The same for each value of a column, the commonest first."""
    by_column: str | None = None
    warnings: list[DataWarning] = field(default_factory=list)
    positive_labels: tuple[str, ...] = ()
    """Those that were merged into the positive class."""
    model: str | None = None
    """What was scored, in words."""
    model_file: str | None = None

    @classmethod
    def of(
        cls,
        card: Scorecard,
        names: Sequence[str],
        known: int,
        metric: str,
        dataset: Dataset | None = None,
        order: Array | None = None,
        groups: Array | None = None,
        seed: int = 0,
        target: TargetReport | None = None,
        cross_validated: bool = False,
    ) -> Self:
        """The evaluation. `names` are the scorecard's labels, of which the model has the first `known`."""
        tally, rows = card.tally, card.truth.shape[0]
        columns = (tally.precision, tally.recall, tally.f1, np.bincount(card.truth.indices, minlength=len(names)))
        groups = np.arange(rows) if groups is None else groups
        cells = *(column.tolist() for column in columns), *label_intervals(card, groups)
        scores = [LabelScores(*row) for row in zip(*cells, strict=True)]
        ends = intervals(card, metric, groups, seed, cross_validated)
        if card.positive is not None:  # These are metrics too, and one figure must have one interval.
            for label, name in ((card.positive, "sensitivity"), (1 - card.positive, "specificity")):
                scores[label] = replace(scores[label], recall_interval=ends.get(name))
            if "precision" in ends:
                scores[card.positive] = replace(scores[card.positive], precision_interval=ends["precision"])
        by_name = dict(zip(names, scores, strict=True))
        return cls(
            metric,
            card.metrics(metric),
            ends,
            card.kind,
            rows,
            {name: by_name[name] for name in card.kind.ordered(names)},
            tuple(names[known:]),
            None if card.positive is None else names[card.positive],
            Judged(card, names, dataset, np.arange(rows) if order is None else order),
            target,
        )

    @property
    def labels_averaged(self) -> int:
        """How many labels are averaged. Macro-F1 is the mean over the labels that occur in the truth."""
        return sum(scores.support > 0 for scores in self.per_label.values())

    @property
    def gains(self) -> list[dict[str, float]]:
        """For a binary task: of each `share` of the rows, likeliest first, the positives `found` and the `lift`."""
        card = self.judged.card
        if card.positive is None or not card.defines("roc_auc"):
            return []
        found = curves.gains(card, np.array(_SHARES)).tolist()
        return [
            {"share": share, "found": gain, "lift": gain / share} for share, gain in zip(_SHARES, found, strict=True)
        ]

    @property
    def guess(self) -> Guess:
        """What always giving these rows' commonest label would score."""
        tally = self.judged.card.tally
        return Guess.of(dict(zip(self.judged.names, tally.support.tolist(), strict=True)), float(tally.rows))

    @property
    def cheapest_guess(self) -> CheapestGuess | None:
        """What the best fixed answer would cost on these rows, if the model has costs."""
        card, names = self.judged.card, self.judged.names
        if card.costs is None:
            return None
        counts = dict(zip(names, card.tally.support.tolist(), strict=True))
        return CheapestGuess.of(
            counts, [(names[truth], names[answer], cost) for truth, answer, cost in card.costs.listed]
        )

    @property
    def misses(self) -> dict[str, Misses]:
        """By true class, the wrong answers and the abstentions. Empty unless the model can abstain."""
        counts = self.confusion_matrix if "coverage" in self.metrics else None
        return {
            truth: Misses(sum(count for answer, count in row.items() if answer not in (truth, "")), row.get("", 0))
            for truth, row in (counts or {}).items()
        }

    @property
    def confusion_matrix(self) -> dict[str, dict[str, int]] | None:
        """With one label a row: by true class, how many rows got each answer. An abstention's answer is ""."""
        card, names = self.judged.card, [*self.judged.names, ""]
        if self.multi_label:
            return None
        answers = np.full(self.rows, len(names) - 1)
        answers[np.diff(card.answers.assigned.indptr) > 0] = card.answers.assigned.indices
        counts: dict[str, dict[str, int]] = {}
        for (truth, answer), count in sorted(
            Counter(zip(card.truth.indices.tolist(), answers.tolist(), strict=True)).items()
        ):
            counts.setdefault(names[truth], {})[names[answer]] = count
        return {name: counts[name] for name in self.kind.ordered(counts)} if isinstance(self.kind, Grades) else counts

    def headline(self) -> str:
        """How good it was, beside always guessing the commonest label."""
        figures, guesses = (self.metric, self.metrics, self.intervals, self.kind), (self.guess, self.cheapest_guess)
        rows = f"these {counted(self.rows, 'row')}"
        return Headline(*figures, *guesses, self.positive, self.positive_labels, rows).text()

    def to_frame(self, library: str = "polars", *, table: str = "labels") -> Any:
        """A Polars or pandas frame of the `labels`, `metrics`, `confusion_matrix`, `by` or `gains`.

        It is empty if this evaluation has no such table.
        """
        tables: dict[str, Callable[[], list[dict[str, Any]]]] = {
            "labels": self._frame_rows,
            "metrics": super()._frame_rows,
            "confusion_matrix": self._confusion_rows,
            "by": self._by_rows,
            "gains": lambda: self.gains,
        }
        if table not in tables:
            raise unknown_choice("table", table, tables)
        return as_frame(tables[table](), library)

    def to_dict(self) -> dict[str, Any]:
        by = {value: {"rows": own.rows, **Scores.to_dict(own)} for value, own in self.by.items()}
        return {
            "rows": self.rows,
            **super().to_dict(),
            **({} if self.positive is None else {"positive": self.positive, "gains": self.gains}),
            **({"by": by} if by else {}),
            **({} if self.multi_label else {"confusion_matrix": self.confusion_matrix}),
            "baseline": as_json(self.guess),
            **({} if (cheapest := self.cheapest_guess) is None else {"cost_baseline": as_json(cheapest)}),
            "labels_averaged": self.labels_averaged,
            "unknown_labels": list(self.unknown_labels),
            "per_label": as_json(self.per_label),
            "warnings": as_json(self.warnings),
        }

    def parts(self) -> list[Part]:
        title = f"{counted(self.rows, 'row')}, {counted(self.labels_averaged, 'label')}"
        recalls = {
            name: Recall(one.recall, one.support, one.recall_interval)
            for name, one in self.per_label.items()
            if one.support
        }
        weakest = (
            [weakest_labels(recalls, self.misses, "coverage" in self.metrics)] if len(recalls) > MOST_WEAKEST else []
        )
        parts: list[Part] = [self.headline(), *cautions(self.warnings), *weakest, *self.level_tables()]
        parts += [*self.branch_tables(), self.table(title)]
        if self.positive is not None:
            counts = self.metrics["confusion"]
            rows = [
                ["positive", counts["true_positives"], counts["false_negatives"]],
                ["negative", counts["false_positives"], counts["true_negatives"]],
            ]
            headers = ["truth", "called positive", "called negative"]
            if "positives_not_answered" in counts:
                headers.append("not answered")
                rows = [[*row, counts[f"{row[0]}s_not_answered"]] for row in rows]
            weighted = "" if self.judged.card.weights is None else ". Rows count by weight, here and in the gains"
            parts.append(Table(f"The positive class is {self.positive}{weighted}", headers, rows))
        if gains := self.gains:
            lines = [(f"{one['share']:.0%}", f"{one['found']:6.1%}", f"{one['lift']:.1f}×") for one in gains]
            parts.append(
                Table(f"Taking the rows likeliest to be {self.positive} first", ("rows taken", " found", "lift"), lines)
            )
        if self.by:
            parts.append(self._by_table())

        if self.positive is None and (confusions := self._confusion_table()):
            parts.append(confusions)
        return [*parts, self.label_table()]

    def branch_tables(self) -> list[Table]:
        """If the labels lie in a tree, a table of the parents whose children are surest to be missed."""
        card = self.judged.card
        if not isinstance(kind := card.kind, Levels):
            return []
        (known, _, right), tree, found = card.by_level, card.tree, []
        for level, nodes in enumerate(tree.at[:-1, card.truth.indices]):
            counts = (
                np.bincount(nodes, mask * known[:, level + 1]) for mask in (1, right[:, level], right[:, level + 1])
            )
            for node, (rows, here, below) in enumerate(zip(*counts, strict=True)):
                if rows >= _FEWEST_IN_A_BRANCH and below < rows and len(tree.nodes[node]) == level + 1:
                    found.append((wilson(below / rows, rows)[1], kind.names[tree.nodes[node]], int(rows), here, below))
        shown = [(name, rows, here / rows, below / rows) for _, name, rows, here, below in sorted(found)[:MOST_WEAKEST]]
        headers = ("branch", "rows", "reach it", "right a level below")
        return [Table("The weakest branches", headers, shown)] if shown else []

    def label_table(self) -> Table:
        """The commonest labels' scores. One that no row has comes last, with blanks."""
        ranked = sorted(self.per_label.items(), key=lambda item: -item[1].support)
        given = dict(zip(self.judged.names, self.judged.card.tally.assigned.tolist(), strict=True))
        shown = [
            (
                name,
                one.precision if one.support and given[name] else None,
                *((one.recall, one.f1) if one.support else (None, None)),
                one.support,
                *(
                    interval_text(ends if one.support else None)
                    for ends in (one.precision_interval, one.recall_interval)
                ),
            )
            for name, one in ranked[:_MOST_LABELS_SHOWN]
        ]
        title, blank = "Labels", len(shown) - self.labels_averaged
        if blank > 0:
            title += f" (the last {'has' if blank == 1 else f'{blank} have'} no rows here, and so no scores)"
        if self.labels_averaged > len(shown):
            title = (
                f"The {len(shown)} commonest of the {self.labels_averaged:,} labels in these rows (the JSON has all)"
            )
        columns = ("label", "precision", "recall", "F1", "rows", "precision's 95% interval", "recall's")
        return Table(title, columns, shown)

    def _confused_names(self, counts: dict[str, dict[str, int]]) -> list[str]:
        names = {*counts, *(answer for row in counts.values() for answer in row)}
        return [*self.kind.ordered(names - {""}), *(names & {""})]

    def _confusion_table(self) -> Table | None:
        counts = self.confusion_matrix or {}
        names = self._confused_names(counts)
        if len(names) <= _MOST_CLASSES_IN_A_MATRIX + 2 * isinstance(self.kind, Grades):
            rows = [(truth, *(row.get(name, 0) for name in names)) for truth, row in counts.items()]
            headers = ("truth", *(name or "(none)" for name in names))
            return Table("Rows by their true class, and by the answer", headers, rows) if rows else None
        mistakes = [
            (truth, answer, count)
            for truth, row in counts.items()
            for answer, count in row.items()
            if answer not in (truth, "")
        ]
        commonest = sorted(mistakes, key=lambda mistake: -mistake[2])[:MOST_WEAKEST]
        return Table("The commonest mistakes", ("truth", "answer", "rows"), commonest) if mistakes else None

    def _frame_rows(self) -> list[dict[str, Any]]:
        return [
            {
                "label": name,
                **{key: getattr(one, key) if one.support else None for key in ("precision", "recall", "f1")},
                "support": one.support,
            }
            for name, one in sorted(self.per_label.items(), key=lambda item: -item[1].support)
        ]

    def _confusion_rows(self) -> list[dict[str, Any]]:
        """A row for each true class, with a column for each answer."""
        counts = self.confusion_matrix or {}
        names = self._confused_names(counts)
        truth, none = "truth", "(none)"
        while truth in names or none in names:  # A label may have either name.
            truth, none = f"_{truth}", f"_{none}"
        return [{truth: true} | {name or none: row.get(name, 0) for name in names} for true, row in counts.items()]

    def _by_rows(self) -> list[dict[str, Any]]:
        names = [name for name in self.metrics if name in self._figures()]
        return [
            {"value": value, "rows": own.rows} | {name: own.metrics[name] for name in names}
            for value, own in self.by.items()
        ]

    def _by_table(self) -> Table:
        lead = [self.metric]
        if "coverage" in self.metrics:  # The accuracy of all rows would count abstentions as mistakes.
            lead = ["accuracy_when_answered", "coverage", *lead * (self.metric not in ("accuracy", "micro_f1"))]
        names = [name for name in dict.fromkeys([*lead, "roc_auc", "sensitivity", "mean_cost"]) if name in self.metrics]
        rows = [
            (
                value,
                own.rows,
                own.metrics[names[0]],
                interval_text(own.intervals.get(names[0])),
                *(own.metrics[name] for name in names[1:]),
            )
            for value, own in self.by.items()
        ]
        first, *others = (METRIC_TITLES[name] for name in names)
        return Table(f"By {self.by_column}", (self.by_column or "", "rows", first, "95% interval", *others), rows)


def unknown_labels_notice(unknown: Sequence[str], known: Sequence[str]) -> str:
    described = []
    for name in unknown[:8]:
        close = [other for other in known if other.casefold() == name.casefold()]
        close = close or get_close_matches(name, known, n=1, cutoff=0.8)
        described.append(repr(name) + (f" (close to {close[0]!r})" if close else ""))
    rest = f" and {len(unknown) - len(described):,} more" if len(unknown) > len(described) else ""
    return f"The model does not know {counted(len(unknown), 'label')}, counted as misses: {', '.join(described)}{rest}."
