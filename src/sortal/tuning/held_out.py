"""Run a method's held-out tasks, and keep each candidate's shortlists."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sortal.arrays import Array
from sortal.decisions.shortlist import Shortlist, offer_block
from sortal.methods.base import Examples, Fold, Method
from sortal.methods.settings import Settings
from sortal.runners.threads import Runner


class HeldOutScores(NamedTuple):
    shortlist: Shortlist
    """The held-out rows, fold after fold."""
    objective: Array | None = None
    """The training loss and the penalty, summed over the labels and averaged over the folds."""
    settled: Settings | None = None
    """Settings that the fits found for themselves."""


def bytes_to_tune(
    method: Method, examples: Examples, folds: Sequence[Fold], candidates: Sequence[Settings], depth: int
) -> int:
    """The least memory in which the candidates can be scored, and one of them fitted on all rows."""
    a_task = method.held_out(examples, folds, candidates).task_bytes
    return max(_bytes_held(examples, folds, candidates, depth) + a_task, method.bytes_to_fit(examples))


def _bytes_held(examples: Examples, folds: Sequence[Fold], candidates: Sequence[Settings], depth: int) -> int:
    rows = sum(len(fold.held_out) for fold in folds)
    return examples.bytes_held + rows * depth * (8 * len(candidates) + 100)  # The rest is for calibrating.


def score_held_out(
    method: Method,
    examples: Examples,
    folds: Sequence[Fold],
    candidates: Sequence[Settings],
    depth: int,
    runner: Runner,
    stage: str,
) -> list[HeldOutScores]:
    sizes = np.array([len(fold.held_out) for fold in folds])
    rows, fold_starts = int(sizes.sum()), np.cumsum(sizes) - sizes
    held = _bytes_held(examples, folds, candidates, depth)
    runner.memory.require(f"Tuning {method.name}", held)
    runner.memory.require("The final fit", method.bytes_to_fit(examples))
    plan = method.held_out(examples, folds, candidates)
    runner = runner.within_memory(f"Tuning {method.name}", held, plan.task_bytes)
    best, objective = Shortlist.empty(len(candidates) * rows, depth), np.zeros((len(candidates), 2))
    lowest, settled = best.scores[:, -1].copy(), dict[int, Settings]()
    for block in runner.stage(stage, plan.tasks):
        settled |= block.settled or {}
        first_rows = block.candidates * rows + fold_starts[block.folds]
        offer_block(first_rows, sizes[block.folds], block.labels, block.scores, *best, lowest)
        np.add.at(
            objective,
            block.candidates,
            np.nan if block.objective is None else block.objective / len(folds),
        )
    return [
        HeldOutScores(
            best.take(slice(first, first + rows)), both if np.isfinite(both).all() else None, settled.get(first // rows)
        )
        for first, both in zip(range(0, len(lowest), rows), objective, strict=True)
    ]
