"""How good a model should be on new rows, and what a target costs it."""

from dataclasses import dataclass
from typing import Any, TypedDict

import msgspec

from sortal.arrays import Manifest
from sortal.data.inferences import Inference
from sortal.metrics.names import TITLES, metric_named
from sortal.results.scores import Scores
from sortal.targets.kinds import TargetKind
from sortal.wording.display import Part, Table

_REACHED_AND_COST = {
    "accuracy": ("accuracy_when_answered", "coverage"),
    "precision": ("precision", "recall"),
    "recall": ("recall", "precision"),
}
_NOT_METRICS = ("scheme", "metric", "intervals", "inferred", "on_known_groups")
_NEXT_TO_NONE = 0.05


class _Level(TypedDict):
    name: str
    accuracy: float | None
    coverage: float | None


@dataclass(frozen=True, repr=False)
class Estimate(Scores):
    """Quality on rows that played no part in choosing or fitting what judged them."""

    scheme: str
    inferred: tuple[Inference, ...] = ()
    on_known_groups: float | None = None
    """The metric on further rows of the training groups, if those were inferred."""

    def to_dict(self) -> dict[str, Any]:
        found = {"inferred": msgspec.to_builtins(list(self.inferred)), "on_known_groups": self.on_known_groups}
        return {"scheme": self.scheme, **super().to_dict(), **(found if self.inferred else {})}

    def remarks(self) -> list[str]:
        """What was inferred about the rows."""
        said: list[str] = [one.sentence() for one in self.inferred]
        if self.on_known_groups is not None:
            title = TITLES.get(self.metric, self.metric)
            said.append(
                f"On further rows of groups that it has seen, its {title.lower()} is {self.on_known_groups:.1%}."
            )
        return said

    def figures(self) -> Table:
        return self.table(f"Expected on new rows ({self.scheme})")

    def parts(self) -> list[Part]:
        return [*self.remarks(), *self.level_tables(), self.figures()]

    @classmethod
    def restore(cls, saved: Manifest, kind: TargetKind) -> "Estimate":
        msgspec.convert(saved.get("levels", []), list[_Level])
        metric = metric_named(saved["metric"], kind)
        metrics = {name: value for name, value in saved.items() if name not in _NOT_METRICS}
        metrics |= {name: float(saved[name]) for name in ("micro_f1", "macro_f1", "accuracy")} | {metric: saved[metric]}
        intervals = msgspec.convert(saved["intervals"], dict[str, tuple[float, float]])
        inferred = msgspec.convert(saved.get("inferred", ()), tuple[Inference, ...])
        known = msgspec.convert(saved.get("on_known_groups"), float | None)
        return cls(metric, metrics, intervals, kind, str(saved["scheme"]), inferred, known)


@dataclass(frozen=True)
class TargetReport:
    kind: str
    rate: float
    cut: float
    """On the probability."""
    reachable: bool
    confidence: float | None = None

    @property
    def wording(self) -> str:
        sure = "" if self.confidence in (None, 0.5) else f" with {100 * (self.confidence or 0):g}% confidence"
        return f"{self.rate:.1%} {self.kind}{sure}"

    def sentence(self, estimate: Estimate, positive: str | None = None) -> str:
        reached, cost = (estimate.metrics.get(name) or 0.0 for name in _REACHED_AND_COST[self.kind])
        if self.kind == "accuracy":
            depth = " at some level" * ("levels" in estimate.metrics)
            outcome = f"it answers {cost:.1%} of rows{depth}, and {reached:.1%} of its answers are right"
        else:
            outcome = f"its {self.kind} is {reached:.1%}, and its {_REACHED_AND_COST[self.kind][1]} {cost:.1%}"
        if not self.reachable:
            said = f"The target of {self.wording} is out of reach. At the closest cut, {outcome}."
        else:
            said = f"For {self.wording}, the model cuts at probability {self.cut:.3g}: {outcome}."
            if self.is_missed(estimate):
                said += " That misses the target: the cut met it on the rows that chose it, and not on others."
            elif round(reached, 3) < round(self.rate, 3):
                said += " That is short of the target, by no more than chance would explain."
        fault = self.fault(estimate, positive)
        return f"{said} At this target the model is of little use: it {fault}." if fault else said

    def is_missed(self, estimate: Estimate) -> bool:
        """Whether the rate is out of reach, or the estimate is short of it by more than chance."""
        ends = estimate.intervals.get(_REACHED_AND_COST[self.kind][0])
        return not self.reachable or (ends is not None and ends[1] < self.rate)

    def fault(self, estimate: Estimate, positive: str | None) -> str | None:
        """What the model does that makes it useless at this target, if anything."""

        def scarce(name: str) -> str | None:
            share = estimate.metrics.get(name)
            return f"only {share:.1%}" if share is not None and share < _NEXT_TO_NONE else None

        if few := scarce("coverage"):
            return f"answers {few} of rows"
        if few := scarce("sensitivity"):
            return f"finds {few} of the {positive!r} rows"
        if few := scarce("specificity"):
            return f"recognises {few} of the rows that are not {positive!r}"
        return f"finds {few} of the labels" if (few := scarce("recall")) else None
