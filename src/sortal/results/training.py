"""How a model was trained, and how good it should be."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from sortal.arrays import Manifest
from sortal.data.warnings import DataWarning
from sortal.errors import counted, listed
from sortal.metrics.names import TITLES
from sortal.results.decisions import DecisionReport
from sortal.results.display import Displayed, Part, Table, cautions
from sortal.results.estimate import Estimate, TargetReport
from sortal.results.evaluation import EvaluationResult
from sortal.results.explanation import Term
from sortal.results.few_examples import FEWEST_ROWS_OF_A_LABEL
from sortal.results.importance import ColumnEffect
from sortal.results.learning_curve import LearningCurve
from sortal.results.members import MemberReport, members_table
from sortal.results.scores import interval_text

_UNBALANCED = 4
_FEW_ROWS_A_LABEL, _LITTLE_TO_GAIN = 1000, 0.95
_MOST_RECALLS_SHOWN = 12


@dataclass(frozen=True)
class Candidate:
    method: str
    settings: dict[str, Any]
    score: float
    """The tuned metric on held-out rows. The winner's is a little flattered by having won."""
    training_loss: float | None = None
    """With `penalty`, summed over the labels and averaged over the folds."""
    penalty: float | None = None
    micro_f1: float | None = None
    macro_f1: float | None = None
    scouted: bool = False
    """If so, it was judged on only some of the folds, and compares only with others that were."""


@dataclass(frozen=True)
class Objective:
    """What the fit minimised, and the value of each term, summed over the labels."""

    loss_formula: str
    penalty_formula: str
    training_loss: float | None
    """None, like `penalty`, where it depends on the query."""
    penalty: float | None


@dataclass(frozen=True)
class BesideText:
    """The tuned metric on held-out rows, with and without the columns that stand beside the text."""

    text_alone: float
    with_columns: float
    strongest_column: str
    strongest_alone: float

    def sentence(self, metric: str) -> str:
        return (
            f"{TITLES[metric]} is {self.text_alone:.3f} from the text alone, and {self.with_columns:.3f} with the "
            f"other columns. The strongest, {self.strongest_column!r}, gives {self.strongest_alone:.3f} by itself."
        )


@dataclass(frozen=True)
class SolverReport:
    tolerance: float
    optimality: float
    """The worst label's."""
    iterations: int
    unconverged: list[str]


@dataclass(frozen=True, repr=False)
class TrainingResult(Displayed):
    rows: int
    columns: dict[str, str]
    label_counts: dict[str, int]
    method: str
    settings: dict[str, Any]
    features: int
    seed: int
    estimate: Estimate
    candidates: list[Candidate]
    solver: SolverReport | None
    objective: Objective | None
    facts: dict[str, float | int | str]
    recalls: dict[str, float]
    """On held-out rows, for each label that some of them have."""
    target: TargetReport | None = None
    beside_text: BesideText | None = None
    members: list[MemberReport] = field(default_factory=list)
    """The heaviest first. `settings`, `solver`, `objective` and `facts` are the first one's."""
    left_out: list[MemberReport] = field(default_factory=list)
    encoder: str | None = None
    """The name of the one that was tried."""
    reject_unfamiliar: float | None = None
    decision: DecisionReport | None = None
    importance: list[ColumnEffect] = field(default_factory=list)
    """Of the input columns, on held-out rows."""
    typical_terms: dict[str, list[Term]] = field(default_factory=dict)
    """By label, if no member can rank its own features."""
    recall_intervals: dict[str, tuple[float, float]] = field(default_factory=dict)
    warnings: list[DataWarning] = field(default_factory=list)
    learning_curve: LearningCurve | None = None
    options: dict[str, Any] | None = None
    """The keywords that `train` was given, if the file is new enough to say."""
    held_out: EvaluationResult | None = field(default=None, compare=False)
    """The answers behind the estimate. They hold the training texts, so they are not saved."""

    @property
    def task(self) -> str:
        return "multi-label" if self.estimate.multi_label else "single-label"

    def to_dict(self) -> dict[str, Any]:
        return {
            "task": self.task,
            "rows": self.rows,
            "labels": list(self.label_counts),
            "method": self.method,
            "settings": self.settings,
            "estimate": self.estimate.to_dict(),
            "columns": self.columns,
            "label_counts": self.label_counts,
            "features": self.features,
            "seed": self.seed,
            "solver": self.solver and asdict(self.solver),
            "objective": self.objective and asdict(self.objective),
            "facts": self.facts,
            "recalls": self.recalls,
            "recall_intervals": {name: list(ends) for name, ends in self.recall_intervals.items()},
            "target": self.target and asdict(self.target),
            "beside_text": self.beside_text and asdict(self.beside_text),
            "members": [asdict(member) for member in self.members],
            "left_out": [asdict(member) for member in self.left_out],
            "encoder": self.encoder,
            "decision": self.decision and asdict(self.decision),
            "reject_unfamiliar": self.reject_unfamiliar,
            "warnings": [warning.to_dict() for warning in self.warnings],
            "learning_curve": self.learning_curve and self.learning_curve.to_dict(),
            "options": self.options,
            "candidates": [asdict(candidate) for candidate in self.candidates],
        }

    def save(self) -> dict[str, Any]:
        """What the model file holds: the JSON, and what only other commands show."""
        target = self.target and asdict(self.target)
        return self.to_dict() | {
            "confidence": target and target.pop("confidence"),  # Readers of format 1 know no such key in a target.
            "target": target,
            "typical_terms": self.typical_terms,
            "importance": [asdict(one) for one in self.importance],
        }

    @classmethod
    def restore(cls, saved: Manifest) -> Self:
        return cls(
            rows=int(saved["rows"]),
            columns=dict(saved["columns"]),
            label_counts={name: int(count) for name, count in saved["label_counts"].items()},
            method=str(saved["method"]),
            settings=dict(saved["settings"]),
            features=int(saved["features"]),
            seed=int(saved["seed"]),
            estimate=Estimate.restore(saved["estimate"], saved["task"] == "multi-label"),
            candidates=[
                Candidate(**c | {"settings": dict(c["settings"]), "score": float(c["score"])})
                for c in saved["candidates"]
            ],
            solver=_optional(SolverReport, saved["solver"]),
            objective=_optional(Objective, saved["objective"]),
            facts=dict(saved["facts"]),
            recalls={name: float(recall) for name, recall in saved["recalls"].items()},
            target=_optional(
                TargetReport, saved["target"] and saved["target"] | {"confidence": saved.get("confidence")}
            ),
            recall_intervals={name: (float(a), float(b)) for name, (a, b) in saved.get("recall_intervals", {}).items()},
            warnings=list(map(DataWarning.restore, saved.get("warnings", ()))),
            learning_curve=_optional(LearningCurve.restore, saved.get("learning_curve")),
            options=_optional(dict, saved.get("options")),
            beside_text=_optional(BesideText, saved["beside_text"]),
            members=[MemberReport(**member) for member in saved.get("members", ())],
            left_out=[MemberReport(**member) for member in saved.get("left_out", ())],
            encoder=None if saved.get("encoder") is None else str(saved["encoder"]),
            decision=_optional(DecisionReport, saved.get("decision")),
            importance=[ColumnEffect(**one) for one in saved.get("importance", ())],
            reject_unfamiliar=None if saved.get("reject_unfamiliar") is None else float(saved["reject_unfamiliar"]),
            typical_terms={
                label: [Term(*term) for term in terms] for label, terms in saved.get("typical_terms", {}).items()
            },
        )

    def parts(self) -> list[Part]:
        labels, tried = counted(len(self.label_counts), "label"), counted(len(self.candidates), "candidate")
        facts = [
            ("Data", f"{counted(self.rows, 'row')}, {labels}, {self.task}"),
            ("Columns", _columns_text(self.columns)),
        ]
        facts.append(("Encoder", self.encoder or ""))
        if len(self.members) > 1:
            facts.append(("Method", f"a blend of {len(self.members)} members, from {tried}"))
        else:
            facts += [("Method", f"{self.method}, the best of {tried}"), *self._fit_facts()]
        blend = [members_table([*self.members, *self.left_out], self.estimate.metric)] * (
            len(self.members + self.left_out) > 1
        )
        return [
            Table("Model", (), [fact for fact in facts if fact[1]]),
            *blend,
            *self.estimate.parts(),
            *cautions(self.warnings),
            *self.remarks(),
            *(self.learning_curve.parts() if self.learning_curve else ()),
        ]

    def _fit_facts(self) -> list[tuple[str, str]]:
        settings = {name: value for name, value in self.settings.items() if name != "features"}
        kind = "dimensions" if "layers" in settings else self.settings.get("features", "columns")
        facts = [("Features", f"{self.features:,} {kind}"), ("Settings", settings_text(settings))]
        facts += [(name.replace("_", " ").capitalize(), _number_text(value)) for name, value in self.facts.items()]
        if self.solver is not None:
            ended = f"optimality {self.solver.optimality:.1e} (tolerance {self.solver.tolerance:g})"
            facts.append(("Solver", f"{ended} within {counted(self.solver.iterations, 'sweep')}"))
        return facts

    def remarks(self) -> list[Part]:
        remarks: list[Part] = []
        counts = sorted(self.label_counts.items(), key=lambda item: item[1])
        if not self.estimate.multi_label and counts[-1][1] >= _UNBALANCED * counts[0][1]:
            rows = [(name, count, *self._recall_cells(name)) for name, count in counts[:_MOST_RECALLS_SHOWN]]
            title = "Recall of each class" if len(rows) == len(counts) else f"Recall of the {len(rows)} rarest classes"
            remarks.append(Table(title, ("class", "rows", "recall", "95% interval"), rows))
            is_plain = self.estimate.metric == "accuracy" and self.target is None and self.decision is None
            if is_plain and any(FEWEST_ROWS_OF_A_LABEL <= count <= counts[-1][1] / _UNBALANCED for _, count in counts):
                remarks.append("The classes are unbalanced. If the rare ones matter, add --metric macro-f1.")
        if self.beside_text is not None:
            remarks.append(self.beside_text.sentence(self.estimate.metric))
        if self.target is not None:
            remarks.append(self.target.sentence(self.estimate))
        if self.decision is not None:
            remarks.append(self.decision.sentence(self.estimate.metrics, self.estimate.multi_label))
        for name in (name for name, role in self.columns.items() if role == "weight"):
            remarks.append(
                f"Rows count by {name!r} in the fit and in these figures. So the model serves heavy rows better, "
                "and light ones worse, and its probabilities are shares of the weight."
            )
        if self.reject_unfamiliar is not None:
            remarks.append(
                f"It refuses rows unlike any class, and up to about {self.reject_unfamiliar:.1%} of ordinary rows."
            )
        if self._would_gain_from_an_encoder():
            remarks.append("Short texts with few examples gain most from a pretrained encoder. Try --encoder auto.")
        return remarks

    def _recall_cells(self, label: str) -> tuple[float | str, str]:
        if label not in self.recalls:
            return "too few rows" if self.label_counts[label] < FEWEST_ROWS_OF_A_LABEL else "not held out", ""
        return self.recalls[label], interval_text(self.recall_intervals.get(label))

    def _would_gain_from_an_encoder(self) -> bool:
        are_short = "chars" in self.settings.get("features", "")  # The search gives character n-grams to no others.
        are_few = self.rows < _FEW_ROWS_A_LABEL * len(self.label_counts)
        score = self.estimate.metrics[self.estimate.metric] or 0
        return (
            self.encoder is None
            and all(one.view == "words" for one in self.members)
            and are_short
            and are_few
            and score < _LITTLE_TO_GAIN
        )

    def objective_parts(self) -> list[Part]:
        if self.objective is None:
            return []
        objective = self.objective
        terms = [
            ("Training loss", objective.training_loss, objective.loss_formula),
            ("Penalty", objective.penalty, objective.penalty_formula),
        ]
        rows = [(name, "by query" if value is None else value, formula) for name, value, formula in terms]
        whose = "the fit" if len(self.members) < 2 else f"{self.members[0].method}, the heaviest member,"
        return [Table(f"What {whose} minimised, summed over the labels", ("term", "value", "formula"), rows)]

    def search_table(self) -> Table:
        """The best candidate for each method and feature set."""
        leaders: dict[object, Candidate] = {}
        scouted = [candidate for candidate in self.candidates if candidate.scouted]
        only_scouted = scouted if len(self.members + self.left_out) < 2 else []
        for candidate in sorted(
            only_scouted or self.candidates, key=lambda candidate: (candidate.scouted, -candidate.score)
        ):
            leaders.setdefault(
                (candidate.method, candidate.settings.get("features"), candidate.settings.get("layers")), candidate
            )
        rows = [(best.method, best.score, settings_text(best.settings)) for best in leaders.values()]
        headers = ("method", TITLES[self.estimate.metric], "settings")
        return Table(
            "The best of each kind that was tried" + (", on some of the folds" if only_scouted else ""), headers, rows
        )


def _optional(kind: Callable[..., Any], saved: Manifest | None) -> Any:
    return None if saved is None else kind(**saved)


def settings_text(settings: dict[str, Any]) -> str:
    return " ".join(f"{name}={_number_text(value)}" for name, value in settings.items())


def _columns_text(roles: dict[str, str]) -> str:
    if len(roles) <= 8:
        return ", ".join(f"{name} ({role})" for name, role in roles.items())
    names_of = {role: [name for name in roles if roles[name] == role] for role in roles.values()}
    return "; ".join(f"{role}: {listed(names, most=12)}" for role, names in names_of.items())


def _number_text(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
