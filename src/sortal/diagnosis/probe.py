"""One quick model, by which ways to split the rows and to choose the columns are compared."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sortal.arrays import Array
from sortal.data.dataset import LabelledData
from sortal.methods.base import Fold
from sortal.methods.registry import METHODS
from sortal.methods.settings import Grid
from sortal.runners.memory import Memory
from sortal.runners.progress import Unannounced
from sortal.runners.threads import Runner
from sortal.solvers.boosting import why_no_lightgbm
from sortal.tuning.budget import starting_grid
from sortal.tuning.folds import Folds, related_rows, stratify
from sortal.tuning.search import Search
from sortal.tuning.task import Task

MOST_ROWS = 4000
FOLDS = 4
_LINEAR: Grid = {"lam": (0.3,), "positive_weight": (1.0,)}
_TREES: Grid = {"rounds": (20,), "learning_rate": (0.3,), "leaves": (31,), "leaf_rows": (3,)}
_MOST_LABELS_FOR_TREES, _BYTES_FOR_TREES = 10, 150_000_000
_LEAST_FALL, _LEAST_RISE = 0.02, 0.15  # In accuracy, or as a share of the Brier score.


class Losses(NamedTuple):
    """Of the held-out rows, in the data's order."""

    rows: Array
    brier: Array
    right: Array
    """Whether all of a row's labels were."""

    def exceed(self, other: "Losses", groups: Array, standard_errors: float) -> bool:
        """Whether these are higher than the other's on the same rows, by enough to matter and beyond noise."""
        places = np.searchsorted(other.rows, self.rows)
        rises, fall = self.brier - other.brier[places], other.right[places].mean() - self.right.mean()
        noise = np.linalg.norm(np.bincount(groups[self.rows], rises - rises.mean()))
        matters = fall >= _LEAST_FALL or rises.sum() >= max(
            _LEAST_RISE * self.brier.sum(), _LEAST_FALL / 2 * len(rises)
        )
        return bool(matters and rises.sum() > standard_errors * noise)


@dataclass(frozen=True)
class Probe:
    positive: int | None
    seed: int
    runner: Runner

    def sample(self, data: LabelledData) -> LabelledData:
        """As many rows as a probe can afford, in whole groups and in order."""
        if data.size > MOST_ROWS:
            are_small = data.groups is not None and np.bincount(data.groups).max() < MOST_ROWS / 20
            groups = data.groups if data.groups is not None and are_small else np.arange(data.size)
            ranks = np.random.default_rng(self.seed).permutation(groups.max() + 1)[groups]
            data = data.take(np.sort(np.argsort(ranks, kind="stable")[:MOST_ROWS]))
        return data

    def folds(self, data: LabelledData) -> list[Fold]:
        """Folds that keep the data's groups and copies together. There are none if those leave nothing to hold out."""
        fold_of = stratify(data.labels.matrix, related_rows(data, FOLDS), FOLDS, self.seed)
        folds = [Fold(np.flatnonzero(fold_of != one), np.flatnonzero(fold_of == one)) for one in np.unique(fold_of)]
        return folds if len(folds) > 1 else []

    def flatters(self, data: LabelledData, groups: Array) -> bool:
        """Whether the model does clearly worse once these groups are held out whole."""
        grouped = self.sample(replace(data, groups=groups))
        plain = replace(grouped, groups=None)
        strict, loose = self.folds(grouped), self.folds(plain)
        assert grouped.groups is not None
        return bool(strict and loose) and self.losses(plain, strict).exceed(
            self.losses(plain, loose), grouped.groups, 1
        )

    def losses(self, data: LabelledData, splits: list[Fold]) -> Losses:
        """What the model loses on each held-out row. It can memorise, as the search's candidates can."""
        parts = np.repeat(np.arange(len(splits)), [len(fold.held_out) for fold in splits])
        folds = Folds(splits, parts, np.arange(data.size), "probe")
        task = Task(data, folds, data.labels.kind.default_metric, self.positive, self.seed)
        quiet, has_room = Unannounced(self.runner.progress), self.runner.memory.limit >= _BYTES_FOR_TREES
        search = Search.of(task, replace(self.runner.local, progress=quiet, memory=Memory.of_this_machine()))
        is_linear = data.texts or len(data.labels.names) > _MOST_LABELS_FOR_TREES or not has_room or why_no_lightgbm()
        method, grid = (METHODS["squared-svm"], _LINEAR) if is_linear else (METHODS["trees"], _TREES)
        search.try_grid(method, starting_grid(search, method, grid)[0])
        card, order = search.judge.scorecard(search.log.cross_fitted()), np.argsort(folds.order)
        errors = card.answers.probabilities - card.truth.astype(np.float64)
        return Losses(folds.order[order], errors.multiply(errors).sum(axis=1)[order], card.exact[order])
