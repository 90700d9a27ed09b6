"""One quick model, by which ways to split the rows and to choose the columns are compared."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sortal.arrays import Array
from sortal.data.dataset import LabelledData
from sortal.methods.base import Fold
from sortal.methods.registry import METHODS
from sortal.methods.settings import Grid
from sortal.runners.progress import Unannounced
from sortal.runners.threads import Runner
from sortal.solvers.boosting import why_no_lightgbm
from sortal.tuning.budget import starting_grid
from sortal.tuning.folds import Folds, stratify
from sortal.tuning.search import Search
from sortal.tuning.task import Task

MOST_ROWS = 4000
FOLDS = 4
_LINEAR: Grid = {"lam": (0.3,), "positive_weight": (1.0,)}
_TREES: Grid = {"rounds": (20,), "learning_rate": (0.3,), "leaves": (31,), "leaf_rows": (3,)}
_MOST_LABELS_FOR_TREES = 10


class Losses(NamedTuple):
    """Of the held-out rows, in the data's order."""

    rows: Array
    brier: Array
    right: Array
    """Whether all of a row's labels were."""


@dataclass(frozen=True)
class Probe:
    positive: int | None
    seed: int
    runner: Runner

    def sample(self, data: LabelledData, groups: Array | None = None) -> Array:
        """As many rows as a probe can afford, in whole groups and in order."""
        groups = np.arange(data.size) if groups is None else groups
        ranks = np.random.default_rng(self.seed).permutation(groups.max() + 1)[groups]
        return np.sort(np.argsort(ranks, kind="stable")[:MOST_ROWS])

    def folds(self, data: LabelledData, groups: Array | None = None) -> list[Fold]:
        fold_of = stratify(data.labels.matrix, np.arange(data.size) if groups is None else groups, FOLDS, self.seed)
        return [Fold(np.flatnonzero(fold_of != one), np.flatnonzero(fold_of == one)) for one in np.unique(fold_of)]

    def losses(self, data: LabelledData, splits: list[Fold]) -> Losses:
        """What the model loses on each held-out row. It can memorise, as the search's candidates can."""
        parts = np.repeat(np.arange(len(splits)), [len(fold.held_out) for fold in splits])
        folds = Folds(splits, parts, np.arange(data.size), "probe")
        task = Task(data, folds, data.labels.kind.default_metric, self.positive, self.seed)
        search = Search.of(task, replace(self.runner.local, progress=Unannounced(self.runner.progress)))
        is_linear = data.texts or len(data.labels.names) > _MOST_LABELS_FOR_TREES or why_no_lightgbm()
        method, grid = (METHODS["squared-svm"], _LINEAR) if is_linear else (METHODS["trees"], _TREES)
        search.try_grid(method, starting_grid(search, method, grid)[0])
        card, order = search.judge.scorecard(search.log.cross_fitted()), np.argsort(folds.order)
        errors = card.answers.probabilities - card.truth.astype(np.float64)
        return Losses(folds.order[order], errors.multiply(errors).sum(axis=1)[order], card.exact[order])
