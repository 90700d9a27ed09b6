"""From held-out scores to cross-fitted answers, and how good those are."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sortal.arrays import Array
from sortal.decisions.decider import Decider, cross_fit, list_depth
from sortal.decisions.shortlist import HeldOut, Shortlist
from sortal.methods.settings import Settings
from sortal.metrics.scorecard import Answers, Scorecard, Weighting
from sortal.tuning.task import Task


class Verdict(NamedTuple):
    score: float
    """The task's metric."""
    criteria: Array
    """What a candidate is chosen by: on all held-out rows, and then with each part of them left out in turn."""
    decider: Decider
    micro_f1: float
    macro_f1: float


@dataclass(frozen=True)
class Judge:
    task: Task
    subtracts_brier: bool = False
    """Choose by the metric less the Brier score. Among many close candidates, the metric alone follows noise."""
    blends: bool = False
    """Whether the best of each family may be blended."""

    scouts: bool = False
    """If so, verdicts only rank candidates. They give no estimate, and so need no cross-fitting."""

    def depth(self, rule: Settings) -> int:
        """How long a row's shortlist must be under this threshold rule."""
        task = self.task
        return list_depth(task.truth, task.labels.kind, rule["threshold_rule"], task.metric, task.deep_lists)

    def held_out(self, scores: Shortlist) -> HeldOut:
        task = self.task
        return HeldOut(scores, task.truth, task.labels.kind, task.positive, task.always_trained, task.weights)

    def verdict(self, scores: Shortlist, rule: Settings) -> tuple[Verdict, Answers]:
        """The verdict on held-out scores, and each part's answers from a decider fitted on the other parts."""
        folds, metric, held_out = self.task.folds, self.task.metric, self.held_out(scores.first(self.depth(rule)))
        decider, answers = cross_fit(
            held_out, folds.parts * (not self.scouts), rule["threshold_rule"], rule.get("fbr", 0.0), metric
        )
        all_then_all_but_one = Weighting(folds.parts, 1 - np.eye(folds.part_count + 1, folds.part_count, k=-1))
        card = self.scorecard(answers)
        values = card.values(metric, all_then_all_but_one)
        criteria = values - card.brier_scores(all_then_all_but_one) if self.subtracts_brier else values
        f1s = float(card.tally.micro_f1), float(card.tally.macro_f1)
        return Verdict(float(values[0]), criteria, decider, *f1s), answers

    def scorecard(self, answers: Answers) -> Scorecard:
        task = self.task
        return Scorecard(
            task.truth, answers, task.labels.kind, task.positive, task.always_trained, weights=task.weights
        )
