"""How a model was trained, and how good it should be."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from sortal.arrays import Manifest
from sortal.data.schema import FEATURE_ROLES
from sortal.data.warnings import DataWarning
from sortal.errors import counted, listed
from sortal.metrics.names import TITLES
from sortal.remedies import in_callers_terms
from sortal.results.decisions import DecisionReport
from sortal.results.estimate import Estimate, TargetReport
from sortal.results.evaluation import EvaluationResult
from sortal.results.explanation import Term
from sortal.results.fits import BesideText, Candidate, Objective, SolverReport
from sortal.results.guesses import CheapestGuess, Guess
from sortal.results.headline import Headline
from sortal.results.importance import ColumnEffect
from sortal.results.learning_curve import LearningCurve
from sortal.results.members import MemberReport, members_table
from sortal.results.next_step import Standing
from sortal.results.weakest import Misses, Recall, weakest_labels
from sortal.wording.display import Displayed, Part, Table, cautions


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
    positive: str | None = None
    guess: Guess | None = None
    """On the rows behind the estimate."""
    judged_counts: dict[str, int] = field(default_factory=dict)
    """The rows behind each of `recalls`."""
    misses: dict[str, Misses] = field(default_factory=dict)
    """Among those rows, if the model abstains."""
    cheapest_guess: CheapestGuess | None = None
    """On the rows behind the estimate, if the model has costs."""
    positive_labels: tuple[str, ...] = ()
    """Those that were merged into the positive class. The file holds them in its schema."""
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
            "positive": self.positive,
            "baseline": self.guess and self.guess._asdict(),
            "cost_baseline": (cheapest := self._cheapest_guess()) and cheapest._asdict(),
            "judged_counts": self.judged_counts,
            "misses": {name: counts._asdict() for name, counts in self.misses.items()},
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
            positive=_optional_name(saved.get("positive")),
            guess=_optional(
                lambda label, right, found: Guess(str(label), float(right), float(found)), saved.get("baseline")
            ),
            judged_counts={name: int(count) for name, count in saved.get("judged_counts", {}).items()},
            misses={
                name: Misses(int(own["wrong"]), int(own["unanswered"])) for name, own in saved.get("misses", {}).items()
            },
            cheapest_guess=_optional(
                lambda label, mean_cost: CheapestGuess(str(label), float(mean_cost)), saved.get("cost_baseline")
            ),
            options=_optional(dict, saved.get("options")),
            beside_text=_optional(BesideText, saved["beside_text"]),
            members=[MemberReport(**member) for member in saved.get("members", ())],
            left_out=[MemberReport(**member) for member in saved.get("left_out", ())],
            encoder=_optional_name(saved.get("encoder")),
            decision=_optional(DecisionReport, saved.get("decision")),
            importance=[ColumnEffect(**one) for one in saved.get("importance", ())],
            reject_unfamiliar=None if saved.get("reject_unfamiliar") is None else float(saved["reject_unfamiliar"]),
            typical_terms={
                label: [Term(*term) for term in terms] for label, terms in saved.get("typical_terms", {}).items()
            },
        )

    def headline(self) -> str:
        """How good it should be, beside always guessing the commonest label."""
        guesses = self._standing().guess, self._cheapest_guess()
        return Headline(self.estimate, *guesses, self.positive, self.positive_labels, self.estimate.multi_label).text()

    def curve_notes(self) -> list[str]:
        """A sentence, if the learning curve was measured without a rule that the estimate has."""
        costs = self.decision is not None and bool(self.decision.costs)
        rules = {
            "target": self.target is not None,
            "costs": costs,
            "threshold": self.decision is not None and not costs,
            "refusal of unfamiliar rows": self.reject_unfamiliar is not None,
        }
        names = " and ".join(name for name, applies in rules.items() if applies)
        if self.learning_curve is None or not names:
            return []
        return [f"The curve is measured without the model's {names}, so its figures can differ from the estimate."]

    def parts(self) -> list[Part]:
        recalls = {
            name: Recall(recall, self.judged_counts.get(name), self._recall_interval(name))
            for name, recall in self.recalls.items()
        }
        return [
            self.headline(),
            *cautions(self.warnings),
            *self._remarks(),
            *([weakest_labels(recalls, self.misses, "coverage" in self.estimate.metrics)] if recalls else []),
            *self.estimate.parts(),
            *(self.learning_curve.parts() if self.learning_curve else ()),
            *self.curve_notes(),
            self._origin(),
            in_callers_terms(f"Next: {self._standing().next_step()}"),
        ]

    def details(self) -> list[Part]:
        """The settings, the solver's report and what each member adds."""
        tried = counted(len(self.candidates), "candidate")
        facts = [("Columns", _columns_text(self.columns)), ("Encoder", self.encoder or "")]
        if len(self.members) > 1:
            facts.append(("Method", f"a blend of {len(self.members)} members, from {tried}"))
        else:
            facts += [("Method", f"{self.method}, the best of {tried}"), *self._fit_facts()]
        tried_in_blend = [*self.members, *self.left_out]
        blend = [members_table(tried_in_blend, self.estimate.metric)] * (len(tried_in_blend) > 1)
        return [Table("Model", (), [fact for fact in facts if fact[1]]), *blend]

    def _frame_rows(self) -> list[dict[str, Any]]:
        return [
            {"method": one.method, **one.settings, "score": one.score, "scouted": one.scouted}
            for one in self.candidates
        ]

    def _standing(self) -> Standing:
        are_short = "chars" in self.settings.get("features", "")  # The search gives character n-grams to no others.
        return Standing(
            self.rows,
            self.label_counts,
            self.recalls,
            self.estimate,
            self.guess or Guess.of(self.label_counts, self.rows),
            self.warnings,
            self.target,
            self.decision is not None,
            self.encoder is None and are_short and all(one.view == "words" for one in self.members),
            self.learning_curve,
            self.positive,
            "text" in self.columns.values(),
        )

    def _cheapest_guess(self) -> CheapestGuess | None:
        if self.cheapest_guess is not None or self.decision is None or not self.decision.costs:
            return self.cheapest_guess
        # An older file does not hold it.
        counts: dict[str, float] = dict(self.label_counts)
        if self.guess is not None and len(counts) == 2:
            counts = {name: self.guess.share_of(name) for name in counts}
        return CheapestGuess.of(counts, self.decision.costs)

    def _recall_interval(self, label: str) -> tuple[float, float] | None:
        """The estimate's own, with two classes. An older file holds a second one for the same figure."""
        name = "sensitivity" if label == self.positive else "specificity"
        return self.estimate.intervals.get(name, self.recall_intervals.get(label))

    def _origin(self) -> str:
        label = [name for name, role in self.columns.items() if role == "label"]
        features = [name for name, role in self.columns.items() if role in FEATURE_ROLES]
        names = list(dict.fromkeys(member.method for member in self.members)) or [self.method]
        method = names[0] if len(self.members) < 2 else f"a blend of {len(self.members)} models ({', '.join(names)})"
        rows = f"{counted(self.rows, 'row')} with {counted(len(self.label_counts), 'label')}"
        return (
            f"It learned {listed(label, most=3)} from {listed(features, most=4) or 'a matrix'}, in {rows}, by {method}."
        )

    def _fit_facts(self) -> list[tuple[str, str]]:
        settings = {name: value for name, value in self.settings.items() if name != "features"}
        kind = "dimensions" if "layers" in settings else self.settings.get("features")
        inputs = sum(role in FEATURE_ROLES for role in self.columns.values())
        made = f" {kind}" if kind else f", made from {counted(inputs, 'column')}" * (inputs > 0)
        facts = [("Features", f"{self.features:,}{made}"), ("Settings", settings_text(settings))]
        facts += [(name.replace("_", " ").capitalize(), _number_text(value)) for name, value in self.facts.items()]
        if self.solver is not None:
            ended = f"optimality {self.solver.optimality:.1e} (tolerance {self.solver.tolerance:g})"
            facts.append(("Solver", f"{ended} within {counted(self.solver.iterations, 'sweep')}"))
        return facts

    def _remarks(self) -> list[Part]:
        remarks: list[Part] = []
        if self.target is not None:
            remarks.append(self.target.sentence(self.estimate, self.positive))
        if self.decision is not None:
            remarks.append(self.decision.sentence(self.estimate.metrics, self.estimate.multi_label))
        if self.beside_text is not None:
            remarks.append(self.beside_text.sentence(self.estimate.metric))
        for name in (name for name, role in self.columns.items() if role == "weight"):
            remarks.append(
                f"Rows count by {name!r} in the fit and in these figures. So the model serves heavy rows better, "
                "and light ones worse, and its probabilities are shares of the weight."
            )
        if self.reject_unfamiliar is not None:
            remarks.append(
                f"It refuses rows unlike any class, and up to about {self.reject_unfamiliar:.1%} of ordinary rows."
            )
        return remarks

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


def _optional_name(saved: object) -> str | None:
    return None if saved is None else str(saved)


def settings_text(settings: dict[str, Any]) -> str:
    return " ".join(f"{name}={_number_text(value)}" for name, value in settings.items())


def _number_text(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _columns_text(roles: dict[str, str]) -> str:
    if len(roles) <= 8:
        return ", ".join(f"{name} ({role})" for name, role in roles.items())
    names_of = {role: [name for name in roles if roles[name] == role] for role in roles.values()}
    return "; ".join(f"{role}: {listed(names, most=len(names))}" for role, names in names_of.items())
