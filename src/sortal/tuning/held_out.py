"""Run a method's held-out tasks, and keep each candidate's shortlists."""

from collections.abc import Sequence

import numpy as np

from sortal.decisions.shortlist import Shortlist, offer_strips
from sortal.methods.base import Examples, Method
from sortal.methods.settings import Settings
from sortal.runners.threads import Runner
from sortal.tuning.folds import Folds


def shortlists(
    method: Method,
    examples: Examples,
    folds: Folds,
    candidates: Sequence[Settings],
    depth: int,
    runner: Runner,
    stage: str,
) -> list[Shortlist]:
    """One for each candidate, with its rows in `folds.order`."""
    rows = len(folds.order)
    plan = method.held_out(examples, folds.splits, candidates)
    held = examples.bytes_held + rows * depth * (8 * len(candidates) + 100)  # The rest is for calibrating.
    runner = runner.within_memory(f"Tuning {method.name}", held, plan.task_bytes)
    best = Shortlist.empty(len(candidates) * rows, depth)
    lowest = best.scores[:, -1].copy()
    fold_starts = np.cumsum(folds.sizes) - folds.sizes
    for strips in runner.stage(stage, plan.tasks):
        first_rows = strips.candidates * rows + fold_starts[strips.folds]
        offer_strips(first_rows, folds.sizes[strips.folds], strips.labels, strips.scores, *best, lowest)
    return [best.take(slice(first, first + rows)) for first in range(0, len(lowest), rows)]
