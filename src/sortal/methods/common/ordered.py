"""Fit grades by their order: with a problem for each step, whether a row is above it, in place of one for each grade.

A grade scores the sum of the steps below it, as in the adjacent-category model. So each fit learns from every row
which way is up, and a rare grade borrows from its neighbours.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from sortal.arrays import Array, dense
from sortal.data.dataset import Labels
from sortal.errors import InputError
from sortal.messages import worded
from sortal.methods.base import Examples, Fold, Plan, ScoreBlock
from sortal.methods.settings import Setting
from sortal.option_table import between
from sortal.runners.threads import Runner
from sortal.scorers.linear import LinearScorer
from sortal.targets.grades import Grades
from sortal.targets.kinds import MULTI_LABEL

ORDERED = Setting("ordered", between(0, 1, int))


def steps_of(examples: Examples) -> Array:
    """Each grade's place in the order."""
    if not isinstance(examples.labels.kind, Grades):
        raise InputError("The setting ordered is for grades.", remedy=worded("Give their {order}, or drop it."))
    return examples.labels.kind.steps


def by_step(examples: Examples) -> Examples:
    """The same rows, with a label for each step that they are above."""
    above = examples.labels.matrix.indices[:, None] > np.arange(len(steps_of(examples)) - 1)
    return examples.with_labels(Labels(examples.labels.names[1:], csr_array(above), MULTI_LABEL), None)


def summed_plan(plan: Plan, examples: Examples, folds: Sequence[Fold], candidates: int) -> Plan:
    """The plan for the grades' held-out scores, from that for the steps'."""

    def score() -> ScoreBlock:
        shape = candidates, len(folds), len(examples.members)
        steps = np.zeros((*shape, max(len(fold.held_out) for fold in folds)), np.float32)
        for block in Runner(examples.threads).run(plan.tasks):
            steps[block.candidates, block.folds, block.labels + 1] = block.scores
        owners = np.indices(shape).reshape(3, -1)
        return ScoreBlock(owners[0], owners[1], owners[2], _summed(steps, 2).reshape(-1, steps.shape[-1]))

    return Plan([score], plan.task_bytes * examples.threads)


def summed_scorer(steps: LinearScorer) -> LinearScorer:
    weights, intercepts = np.pad(dense(steps.weights), ((0, 0), (1, 0))), np.pad(steps.intercepts, (1, 0))
    return replace(steps, weights=_summed(weights, 1), intercepts=_summed(intercepts, 0))


def _summed(steps: Array, axis: int) -> Array:
    sums = steps.cumsum(axis)
    return np.asarray(sums - sums.mean(axis, keepdims=True))
