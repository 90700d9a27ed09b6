"""From a method's scores to probabilities and labels."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pkgutil import resolve_name
from typing import Any, Protocol, Self

import numpy as np

from sortal.arrays import Array, Arrays, Manifest, Sparse, prefixed, require, stored, under
from sortal.decisions import classic_rules
from sortal.decisions.auto_rule import auto
from sortal.decisions.cuts import Cuts, TuningRows
from sortal.decisions.paths import likeliest_paths
from sortal.decisions.second_stage import SecondStage
from sortal.decisions.shortlist import HeldOut, Shortlist
from sortal.decisions.softmax import Softmax
from sortal.metrics.costs import Costs
from sortal.metrics.names import RANKING
from sortal.metrics.scorecard import Answers
from sortal.targets.grades import Grades
from sortal.targets.kinds import TargetKind
from sortal.targets.levels import Levels, Paths

RULES: dict[str, Callable[..., Cuts]] = {
    "auto": auto,
    "zero": classic_rules.zero,
    "rcut": classic_rules.rcut,
    "pcut": classic_rules.pcut,
    "scut": classic_rules.scut,
    "scut-fbr": classic_rules.scut,
}
DEEP_LIST = 128


def list_depth(truth: Sparse, kind: TargetKind, rule: str, metric: str, deep: bool = False) -> int:
    """Rules and metrics that rank a label's rows against each other need to see further down."""
    deep |= rule not in ("auto", "rcut") or metric in RANKING or (kind.multi_label and metric == "balanced_accuracy")
    return int(max(kind.calibration_depth(truth), min(truth.shape[1], DEEP_LIST) if deep else 0))


class Calibration(Protocol):
    @classmethod
    def fit(cls, held_out: HeldOut, rows: Array, start: Any = None) -> Self: ...
    def probabilities(self, labels: Array, scores: Array, best: Shortlist) -> Array: ...
    def save(self) -> Arrays: ...
    @classmethod
    def restore(cls, arrays: Arrays, labels: int) -> Self: ...


@dataclass(frozen=True)
class Decider:
    kind: TargetKind
    calibration: Calibration
    cuts: Cuts
    depth: int
    """Only this many of a row's best-scoring labels can be assigned, as in tuning, and any more that are supported."""
    calibration_depth: int
    abstain_below: float = 0.0
    """A row whose label is no more probable than this gets none."""
    costs: Costs | None = None
    """If set, the answer is the one of least expected cost, whatever the cuts."""
    deepest: int | None = None
    """In a tree, the most steps that an answer may take, if no cut makes further ones safe."""

    def decide(self, scores: Array, listed_only: bool = False, lift: Array | None = None) -> tuple[Sparse, Array]:
        """The labels assigned and every label's probability, from every label's score.

        With `listed_only`, a label that is too far down a row's ranking to be assigned may be given 0.
        With one label a row, `lift` is other evidence, which is added to the logs of the probabilities.
        """
        scores = np.ascontiguousarray(scores, np.float32)
        count = scores.shape[1]
        listed, eligible = self._candidates(scores)
        labels = np.broadcast_to(np.arange(count, dtype=np.int32), scores.shape)
        best = listed.first(self.calibration_depth)
        if listed_only and self.kind.multi_label:
            probabilities = np.zeros(scores.shape)
            np.put_along_axis(probabilities, listed.labels, eligible * self.calibration.probabilities(*listed, best), 1)
        else:
            probabilities = self.calibration.probabilities(labels, scores, best)
        if lift is not None and isinstance(self.calibration, Softmax):
            probabilities = probabilities * np.exp(lift)
            probabilities /= probabilities.sum(axis=1, keepdims=True)
            listed = Shortlist.of(scores + lift / self.calibration.slope, self.depth)  # For cuts on scores.
        if self.costs is not None:
            return self.costs.cheapest(probabilities), probabilities
        if self.cuts.on_probability and not self.kind.multi_label:
            listed = Shortlist(labels, scores)  # The most probable class wins, wherever its score ranks.
        chances = np.take_along_axis(probabilities, listed.labels, 1)
        assigned = self.cuts.assign(listed, chances, self.kind) & eligible
        if self.abstain_below:
            assigned = assigned & (chances > self.abstain_below)
        return listed.matrix(assigned, count), probabilities

    def along_paths(self, probabilities: Array) -> Paths:
        """The answers, if the labels lie in a tree: each as deep as it is sure enough."""
        assert isinstance(self.kind, Levels)
        best = None
        if self.costs is not None:
            best = self.costs.expected(probabilities).argmin(axis=1)
        elif self.cuts.on_probability and np.ptp(self.cuts.values):
            best = (probabilities / self.cuts.values).argmax(axis=1)
        paths = likeliest_paths(self.kind.tree, probabilities, best).no_deeper_than(self.deepest)
        return paths.above(self.abstain_below) if self.abstain_below else paths

    def _candidates(self, scores: Array) -> tuple[Shortlist, Array | bool]:
        """The shortlists, and a mask of the places that may be assigned. No label crowds out one that is supported."""
        listed = Shortlist.of(scores, self.depth)
        if not isinstance(self.calibration, SecondStage):
            return listed, True
        least = self.calibration.supported_from
        crowded = scores[listed.scores[:, -1] > least]
        if not len(crowded):
            return listed, True
        listed = Shortlist.of(scores, int((crowded > least).sum(axis=1).max()))
        return listed, (np.arange(listed.labels.shape[1]) < self.depth) | (listed.scores > least)

    def save(self) -> tuple[Manifest, Arrays]:
        manifest: dict[str, Any] = {"depth": self.depth, "calibration_depth": self.calibration_depth}
        manifest |= {
            "on_probability": self.cuts.on_probability,
            "top": self.cuts.top,
            "abstain_below": self.abstain_below,
        }
        manifest |= {} if self.deepest is None else {"deepest": self.deepest}
        manifest |= {"on_mean": True} if self.cuts.on_mean else {}
        manifest |= {} if self.costs is None else {"costs": [list(entry) for entry in self.costs.listed]}
        return manifest, {"cuts": self.cuts.values, **prefixed("calibration", self.calibration.save())}

    @classmethod
    def restore(cls, manifest: Manifest, arrays: Arrays, labels: int, kind: TargetKind) -> "Decider":
        depth, fitted_depth = int(manifest["depth"]), int(manifest["calibration_depth"])
        top = None if manifest["top"] is None else int(manifest["top"])
        require(1 <= fitted_depth <= depth <= labels, "the shortlist's depth is out of range")
        require(top is None or 1 <= top <= (depth if kind.multi_label else 1), "the labels a row are out of range")
        cuts = Cuts(stored(arrays, "cuts", np.float64, labels), bool(manifest["on_probability"]), top)
        cuts = replace(cuts, on_mean=bool(manifest.get("on_mean")) and isinstance(kind, Grades))
        require(cuts.on_mean or not cuts.on_probability or (cuts.values > 0).all(), "a cut is not positive")
        calibration = resolve_name(kind.calibration).restore(under("calibration", arrays), labels)
        listed = tuple((int(truth), int(answer), float(cost)) for truth, answer, cost in manifest.get("costs", ()))
        require(
            all(0 <= a < labels and 0 <= b < labels and 0 <= cost < np.inf for a, b, cost in listed),
            "a cost is out of range",
        )
        costs = Costs(listed) if listed else None
        deepest = max(int(manifest["deepest"]), 1) if "deepest" in manifest else None
        return cls(kind, calibration, cuts, depth, fitted_depth, float(manifest["abstain_below"]), costs, deepest)


def cross_fit(held_out: HeldOut, parts: Array, rule: str, fbr: float, metric: str) -> tuple[Decider, Answers]:
    """A decider fitted on all held-out rows, and each part's answers from one fitted on the other parts.

    With only one part, its answers are that decider's own.
    """
    count, kind, listed = held_out.label_count, held_out.kind, held_out.shortlist
    depth = kind.calibration_depth(held_out.truth)
    fitted_on = held_out.first(depth)
    choose_cuts = partial(RULES[rule], fbr=fbr) if rule == "scut-fbr" else RULES[rule]
    if metric in RANKING or metric in kind.metrics:  # These say nothing about where to cut.
        metric = kind.cut_metric

    def fit(rows: Array, start: Any) -> tuple[Decider, Array]:
        calibration = resolve_name(kind.calibration).fit(fitted_on, rows, start)
        probabilities = calibration.probabilities(*listed, fitted_on.shortlist)
        cuts = choose_cuts(TuningRows(held_out, rows, probabilities, metric))
        return Decider(kind, calibration, cuts, listed.labels.shape[1], depth), probabilities

    whole, probabilities = fit(np.ones(len(parts), bool), None)
    assigned = np.zeros(probabilities.shape, bool)
    for part in np.unique(parts):
        rows = parts == part
        decider, unseen = (whole, probabilities) if rows.all() else fit(~rows, whole.calibration)
        probabilities[rows] = unseen[rows]
        assigned[rows] = decider.cuts.assign(listed.take(rows), unseen[rows], kind)
    return whole, Answers(listed.matrix(assigned, count), listed.matrix(probabilities, count))
