"""How a model was trained, and how good it should be."""

import re
from dataclasses import dataclass, field, replace
from typing import Any, Self

import msgspec

from sortal.arrays import Manifest
from sortal.data.schema import FEATURE_ROLES
from sortal.data.warnings import DataWarning
from sortal.errors import counted, listed
from sortal.messages import Message, with_flags
from sortal.metrics.guesses import CheapestGuess, Guess
from sortal.metrics.names import TITLES
from sortal.results.decisions import DecisionReport
from sortal.results.estimate import Estimate, TargetReport
from sortal.results.evaluation import EvaluationResult
from sortal.results.explanation import Term
from sortal.results.fits import BesideText, Candidate, Objective, SolverReport
from sortal.results.guidance import HOW_TO_GET_AN_ESTIMATE, UNCHECKED, Guidance
from sortal.results.importance import ColumnEffect
from sortal.results.learning_curve import LearningCurve
from sortal.results.members import MemberReport, members_table
from sortal.results.records import as_json, checked_fields
from sortal.scorers.registry import CLASS_LIST, POOL_NETWORK
from sortal.targets.kinds import SingleLabel, TargetKind
from sortal.targets.registry import kind_named
from sortal.wording import next_step
from sortal.wording.display import Displayed, Part, Table, cautions
from sortal.wording.few_examples import FEWEST_ROWS_OF_A_LABEL
from sortal.wording.figures import number_text, settings_text
from sortal.wording.headline import Headline
from sortal.wording.weakest import Misses, Recall, weakest_labels

_JSON_KEYS = """
task rows labels method settings estimate columns label_counts features seed solver objective facts recalls
recall_intervals target beside_text members left_out encoder decision reject_unfamiliar warnings learning_curve options
positive baseline cost_baseline judged_counts misses candidates
"""
_UNBALANCED, _A_FEW_GRADES = 4, 11
_FEW_ROWS_A_LABEL, _LITTLE_TO_GAIN = 1000, 0.95
_FEW_ROWS, _POOR_RECALL, _MOSTLY_ONE_CLASS, _NOTABLE = 50, 0.7, 0.8, 0.03


@dataclass(frozen=True, repr=False)
class TrainingResult(Displayed):
    rows: int
    columns: dict[str, str]
    label_counts: dict[str, int]
    method: str
    settings: dict[str, Any]
    features: int
    seed: int
    estimate: Estimate | None
    """None if it was trained from a list of classes, with too few labelled rows to judge it."""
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
    guidance: Guidance | None = None
    held_out: EvaluationResult | None = field(default=None, compare=False)
    """The answers behind the estimate. They hold the training texts, so they are not saved."""

    @property
    def task(self) -> str:
        return self._estimate.kind.name if self.guidance is None else self.guidance.task

    @property
    def metric(self) -> str:
        """The one that it was tuned for, or else the task's usual one."""
        return kind_named(self.task).default_metric if self.estimate is None else self.estimate.metric

    @property
    def _estimate(self) -> Estimate:
        assert self.estimate is not None
        return self.estimate

    def to_dict(self) -> dict[str, Any]:
        derived = {
            "labels": list(self.label_counts),
            "estimate": None if self.estimate is None else self.estimate.to_dict(),
            "baseline": self.guess,
            "cost_baseline": self._cheapest_guess(),
        }
        names = _JSON_KEYS.split() + ["guidance"] * (self.guidance is not None)
        return {name: as_json(derived[name] if name in derived else getattr(self, name)) for name in names}

    def save(self) -> dict[str, Any]:
        """What the model file holds: the JSON, and what only other commands show."""
        return with_flags(self.to_dict()) | {
            "warnings_in_python": [warning.message for warning in self.warnings],
            "typical_terms": self.typical_terms,
            "importance": as_json(self.importance),
        }

    @classmethod
    def restore(cls, saved: Manifest, kind: TargetKind) -> Self:
        saved = dict(saved)
        figures = saved.pop("estimate")
        estimate = None if figures is None and saved["guidance"]["task"] else Estimate.restore(figures, kind)
        if saved["target"]:  # Formats 1 and 2 hold the confidence beside it.
            saved["target"] = {"confidence": saved.get("confidence")} | saved["target"]
        saved |= {"guess": saved.get("baseline"), "cheapest_guess": saved.get("cost_baseline")}
        saved["misses"] = {name: Misses(**own) for name, own in saved.get("misses", {}).items()}
        found = cls(estimate=estimate, **checked_fields(cls, saved))
        in_python = msgspec.convert(saved.get("warnings_in_python", [one.message for one in found.warnings]), list[str])
        both = zip(found.warnings, in_python, strict=True)
        return replace(found, warnings=[replace(one, message=Message(said, one.message)) for one, said in both])

    def headline(self) -> str:
        """How good it should be, beside always guessing the commonest label."""
        if self.estimate is None:
            return UNCHECKED
        own, guesses = self._estimate, (self._guess(), self._cheapest_guess())
        figures = own.metric, own.metrics, own.intervals, own.kind
        return Headline(*figures, *guesses, self.positive, self.positive_labels).text()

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
        if self.estimate is None and self.guidance is not None:
            few = [f"It also learned from {counted(self.rows, 'labelled row')}."] * bool(self.rows)
            return [UNCHECKED, " ".join([self.guidance.sentence(), *few]), "Next: " + HOW_TO_GET_AN_ESTIMATE]
        recalls = {
            name: Recall(recall, self.judged_counts.get(name), self._recall_interval(name))
            for name, recall in self.recalls.items()
        }
        return [
            self.headline(),
            *self._estimate.remarks(),
            *cautions(self.warnings),
            *self._remarks(),
            *([weakest_labels(recalls, self.misses, "coverage" in self._estimate.metrics)] if recalls else []),
            *self._estimate.level_tables(),
            self._estimate.figures(),
            *(self.learning_curve.parts() if self.learning_curve else ()),
            *self.curve_notes(),
            self._origin(),
            "Next: " + self._next_step() + (next_step.SAY_THE_ORDER if self._may_be_grades() else ""),
        ]

    def details(self) -> list[Part]:
        """The settings, the solver's report and what each member adds."""
        tried = counted(len(self.candidates), "candidate")
        facts = [("Columns", _columns_text(self.columns)), ("Encoder", self.encoder or "")]
        if self.estimate is None:
            facts.append(("Method", f"{self.method}, on {' and '.join(one.view for one in self.members)}"))
        elif len(self.members) > 1:
            facts.append(("Method", f"a blend of {len(self.members)} members, from {tried}"))
        else:
            facts += [("Method", f"{self.method}, the best of {tried}"), *self._fit_facts()]
        tried_in_blend = [*self.members, *self.left_out]
        blend = [members_table(tried_in_blend, self.metric)] * (len(tried_in_blend) > 1)
        return [Table("Model", (), [fact for fact in facts if fact[1]]), *blend]

    def _frame_rows(self) -> list[dict[str, Any]]:
        return [
            {"method": one.method, **one.settings, "score": one.score, "scouted": one.scouted}
            for one in self.candidates
        ]

    def _next_step(self) -> str:
        """The one thing that is likeliest to make the model better."""
        estimate, target, curve, counts = self._estimate, self.target, self.learning_curve, self.label_counts
        has_rule, is_flat = bool(target or self.decision), curve is not None and curve.has_levelled_off
        is_plain = estimate.metric == "accuracy" and not (has_rule or estimate.multi_label)
        if {warning.kind for warning in self.warnings} & {"leak", "repeats", "overlap"}:
            return next_step.HEED_THE_WARNING
        if self.rows < _FEW_ROWS:
            return next_step.LABEL_MORE
        if target is not None and target.fault(estimate, self.positive):
            return next_step.lower_target(None if target.kind == "recall" else self.positive)
        if target is not None and target.is_missed(estimate):
            return next_step.SETTLE_FOR_LESS if is_flat else next_step.LABEL_MORE
        if is_plain and self._is_at_chance():
            return next_step.CHECK_COLUMNS
        found = estimate.metrics.get("sensitivity")
        if found is not None and found < _POOR_RECALL and not has_rule:
            return next_step.weigh_misses(1 - found, self.positive)
        most = max(counts.values()) / _UNBALANCED
        rare = [self.recalls.get(name, 1) for name, count in counts.items() if FEWEST_ROWS_OF_A_LABEL <= count <= most]
        if is_plain and estimate.accuracy - estimate.macro_f1 > _NOTABLE and min(rare, default=1) < _POOR_RECALL:
            return next_step.BALANCE
        score = estimate.metrics.get("accuracy_when_answered") or estimate.metrics[estimate.metric] or 0
        if score >= _LITTLE_TO_GAIN and not target:
            return next_step.PREDICT
        are_few = self.rows < _FEW_ROWS_A_LABEL * len(counts)
        are_short = "chars" in self.settings.get("features", "")  # The search gives character n-grams to no others.
        if are_few and are_short and self.encoder is None and all(one.view == "words" for one in self.members):
            return next_step.TRY_AN_ENCODER
        if curve is None and are_few:
            return next_step.MEASURE_THE_CURVE
        if curve is not None and not is_flat:
            return next_step.LABEL_MORE
        # A table's label is often an outcome, which is uncertain and not mislabelled.
        return next_step.AUDIT if "text" in self.columns.values() else next_step.ADD_A_COLUMN

    def _may_be_grades(self) -> bool:
        are_whole = all(re.fullmatch(r"[-+]?\d+(\.0+)?", name) for name in self.label_counts)
        return are_whole and 2 < len(self.label_counts) <= _A_FEW_GRADES and type(self._estimate.kind) is SingleLabel

    def _is_at_chance(self) -> bool:
        """With one class in the great majority, a useful ranking can still leave the accuracy where guessing has it."""
        low = {name: ends[0] for name, ends in self._estimate.intervals.items()}
        return low.get("roc_auc", 0) <= 0.5 and low.get("accuracy", 1) <= self._guess().right < _MOSTLY_ONE_CLASS

    def _guess(self) -> Guess:
        return self.guess or Guess.of(self.label_counts, self.rows)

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
        return self._estimate.intervals.get(name, self.recall_intervals.get(label))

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
        facts += [(name.replace("_", " ").capitalize(), number_text(value)) for name, value in self.facts.items()]
        if self.solver is not None:
            ended = f"optimality {self.solver.optimality:.1e} (tolerance {self.solver.tolerance:g})"
            facts.append(("Solver", f"{ended} within {counted(self.solver.iterations, 'sweep')}"))
        return facts

    def _remarks(self) -> list[Part]:
        remarks: list[Part] = []
        if self.guidance is not None:
            used = any(member.method in (CLASS_LIST, POOL_NETWORK) for member in self.members)
            remarks.append(self.guidance.sentence(used) + " Only labelled rows count in the estimate.")
        if self.target is not None:
            remarks.append(self.target.sentence(self._estimate, self.positive))
        if self.decision is not None:
            remarks.append(self.decision.sentence(self._estimate.metrics, self._estimate.kind))
        if self.beside_text is not None:
            remarks.append(self.beside_text.sentence(self.metric))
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
        headers = ("method", TITLES[self.metric], "settings")
        return Table(
            "The best of each kind that was tried" + (", on some of the folds" if only_scouted else ""), headers, rows
        )


def _columns_text(roles: dict[str, str]) -> str:
    if len(roles) <= 8:
        return ", ".join(f"{name} ({role})" for name, role in roles.items())
    names_of = {role: [name for name in roles if roles[name] == role] for role in roles.values()}
    return "; ".join(f"{role}: {listed(names, most=len(names))}" for role, names in names_of.items())
