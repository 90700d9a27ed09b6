"""How a model was trained, and how good it should be."""

from dataclasses import asdict, dataclass, field
from typing import Any

from sortal.arrays import Manifest
from sortal.errors import counted
from sortal.metrics.names import TITLES, metric_named
from sortal.results.display import Displayed, Part, Table
from sortal.results.evaluation import Evaluation
from sortal.results.files import PathLike
from sortal.results.scores import Scores


@dataclass(frozen=True, repr=False)
class Estimate(Scores):
    """Quality on rows that played no part in choosing or fitting what judged them."""

    scheme: str
    multi_label: bool

    def to_dict(self) -> dict[str, Any]:
        return {"scheme": self.scheme, **super().to_dict()}

    def parts(self) -> list[Part]:
        return [self.table(f"Expected on new rows ({self.scheme})", self.multi_label)]

    @classmethod
    def restore(cls, saved: Manifest, multi_label: bool) -> "Estimate":
        metric = metric_named(saved["metric"], multi_label)
        metrics = {name: value for name, value in saved.items() if name not in ("scheme", "metric", "intervals")}
        metrics |= {name: float(saved[name]) for name in ("micro_f1", "macro_f1", "accuracy")} | {metric: saved[metric]}
        intervals = {name: (float(low), float(high)) for name, (low, high) in saved["intervals"].items()}
        return cls(metric, metrics, intervals, str(saved["scheme"]), multi_label)


@dataclass(frozen=True)
class Candidate:
    method: str
    settings: dict[str, Any]
    score: float
    """The tuned metric on held-out rows. The winner's is a little flattered by having won."""
    training_loss: float | None = None
    """With `penalty`, summed over the labels and averaged over the folds."""
    penalty: float | None = None


@dataclass(frozen=True)
class Objective:
    """What the fit minimised, and the value of each term, summed over the labels."""

    loss_formula: str
    penalty_formula: str
    training_loss: float | None
    """None, like `penalty`, where it depends on the query."""
    penalty: float | None


@dataclass(frozen=True)
class SolverReport:
    tolerance: float
    optimality: float
    """The worst label's."""
    iterations: int
    unconverged: list[str]


@dataclass(frozen=True, repr=False)
class Training(Displayed):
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
    held_out: Evaluation | None = field(default=None, compare=False)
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
            "candidates": [asdict(candidate) for candidate in self.candidates],
        }

    @classmethod
    def restore(cls, saved: Manifest) -> "Training":
        solver, objective = saved["solver"], saved["objective"]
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
            solver=None if solver is None else SolverReport(**solver),
            objective=None if objective is None else Objective(**objective),
            facts=dict(saved["facts"]),
        )

    def parts(self) -> list[Part]:
        labels = counted(len(self.label_counts), "label")
        settings = {name: value for name, value in self.settings.items() if name != "features"}
        facts = [
            ("Data", f"{counted(self.rows, 'row')}, {labels}, {self.task}"),
            ("Columns", ", ".join(f"{name} ({role})" for name, role in self.columns.items())),
            ("Method", f"{self.method}, the best of {counted(len(self.candidates), 'candidate')}"),
            ("Features", f"{self.features:,} {self.settings.get('features', 'columns')}"),
            ("Settings", settings_text(settings)),
        ]
        facts += [(name.replace("_", " ").capitalize(), _number_text(value)) for name, value in self.facts.items()]
        if self.solver is not None:
            ended = f"optimality {self.solver.optimality:.1e} (tolerance {self.solver.tolerance:g})"
            facts.append(("Solver", f"{ended} within {counted(self.solver.iterations, 'sweep')}"))
        return [Table("Model", (), [fact for fact in facts if fact[1]]), *self.estimate.parts()]

    def to_html(self, path: PathLike | None = None) -> str:
        """A self-contained page, which is also written to `path` if one is given."""
        from sortal.results.report import training_report, written

        return written(training_report(self), path)

    def objective_parts(self) -> list[Part]:
        if self.objective is None:
            return []
        objective = self.objective
        terms = [
            ("Training loss", objective.training_loss, objective.loss_formula),
            ("Penalty", objective.penalty, objective.penalty_formula),
        ]
        rows = [(name, "by query" if value is None else value, formula) for name, value, formula in terms]
        return [Table("What the fit minimised, summed over the labels", ("term", "value", "formula"), rows)]

    def search_table(self) -> Table:
        """The best candidate for each method and feature set."""
        leaders: dict[object, Candidate] = {}
        for candidate in sorted(self.candidates, key=lambda candidate: -candidate.score):
            leaders.setdefault((candidate.method, candidate.settings.get("features")), candidate)
        rows = [(best.method, best.score, settings_text(best.settings)) for best in leaders.values()]
        headers = ("method", TITLES[self.estimate.metric], "settings")
        return Table("The best of each kind that was tried", headers, rows)


def settings_text(settings: dict[str, Any]) -> str:
    return " ".join(f"{name}={_number_text(value)}" for name, value in settings.items())


def _number_text(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
