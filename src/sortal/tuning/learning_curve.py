"""Score a choice on parts of its training rows."""

from dataclasses import replace

import numpy as np

from sortal.arrays import Array
from sortal.methods.base import Fold
from sortal.results.learning_curve import LearningCurve
from sortal.tuning.choice import Choice, refitted
from sortal.tuning.search import Search

_SHARES = (1 / 8, 1 / 4, 1 / 2)
_FEWEST_ROWS = 10


def learning_curve_of(search: Search, choice: Choice) -> LearningCurve | None:
    """The held-out metric with an eighth, a quarter, half and all of each fold's groups. None if those are too few."""
    task, folds, sizes, scores = search.task, search.task.folds, [], []
    for share in (*_SHARES, 1):
        if (smaller := with_fewer_rows(search, share)) is not None:
            sizes.append(round(np.mean([len(fold.training) for fold in smaller.task.folds.splits])))
            scores.append(refitted(smaller, choice).value(task.metric))
    rows = task.data.size if folds.final_rows is None else len(folds.final_rows)
    return LearningCurve.of(task.metric, sizes, scores, rows) if len(set(sizes)) > 1 else None


def with_fewer_rows(search: Search, share: float) -> Search | None:
    """A search whose folds train on this share of their groups. None if those are too few."""
    folds, seed = search.task.folds, search.task.seed
    # Each fold draws for itself, so that the luck of the draws averages out.
    splits = [
        Fold(fold.training[_ranks(folds.groups[fold.training], seed + number) < share], fold.held_out)
        for number, fold in enumerate(folds.splits)
    ]
    enough = min(len(fold.training) for fold in splits) >= _FEWEST_ROWS
    return search.on(replace(folds, splits=splits)) if enough else None


def _ranks(groups: Array, seed: int) -> Array:
    """For each row, its group's place in a random order, from 0 to under 1."""
    distinct, places = np.unique(groups, return_inverse=True)
    return np.asarray(np.random.default_rng(seed).permutation(len(distinct))[places] / len(distinct))
