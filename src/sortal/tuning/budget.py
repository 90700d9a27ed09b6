"""What a search can afford. Budgets count work, not time, so that every run tries the same candidates.

A unit of work is about 12 ns of one core.
"""

import math
from collections.abc import Sequence

import numpy as np

from sortal.methods.base import Examples, Fold, Method
from sortal.methods.settings import Grid
from sortal.tuning.folds import Folds, hold_out, stratify
from sortal.tuning.search import Search, Trial

WORK_FOR_A_GRID = 5e9
_FEWEST_ROWS_FOR_A_HOLD_OUT = 5000


def starting_grid(search: Search, method: Method, given: Grid) -> tuple[Grid, Examples]:
    """The method's own grid under what the user gave, and the examples that it starts on."""
    text: Grid = {"features": ("words",)} if search.dataset.texts else {}
    examples = search.encoded(method, {name: values[0] for name, values in (text | given).items()})[1]
    return text | method.grid(examples) | given, examples


def grid_work(search: Search, method: Method, given: Grid) -> float:
    grid, examples = starting_grid(search, method, given)
    fits = math.prod(len(grid.get(setting.name, "1")) for setting in method.settings) * len(search.folds.splits)
    return fits * method.work(examples)


def _needs_scouting(search: Search, method: Method, given: Grid) -> bool:
    """Whether its grid is dear, and would be far cheaper on fewer rows."""
    if search.dataset.size < _FEWEST_ROWS_FOR_A_HOLD_OUT or grid_work(search, method, given) <= WORK_FOR_A_GRID:
        return False
    examples = starting_grid(search, method, given)[1]
    return method.work(examples.take(np.arange(0, search.dataset.size, 2))) < method.work(examples) / 3


def affordable_folds(search: Search, methods: Sequence[Method], given: Grid) -> Folds:
    """The search's folds, or just the last of them if a method cannot afford them all."""
    folds = search.folds
    if len(folds.splits) == 1 or not any(_needs_scouting(search, method, given) for method in methods):
        return folds
    return hold_out(folds.splits[-1], search.labels.matrix, folds.groups, search.seed, "hold-out")


def tune_within_budget(search: Search, method: Method, given: Grid) -> Trial:
    """A dear method finds its settings on a sample of the training rows. Only the winner is fitted on all."""
    grid, examples = starting_grid(search, method, given)
    if len(search.folds.splits) > 1 or not _needs_scouting(search, method, given):
        return search.tune(method, grid, fixed=given)
    rows, truth, groups = search.folds.splits[0].training, search.labels.matrix, search.folds.groups
    twentieths = stratify(truth[rows], groups[rows], 20, search.seed)
    fits = grid_work(search, method, given) / method.work(examples)
    taken = 16
    while taken > 1 and fits * method.work(examples.take(rows[twentieths < taken])) > WORK_FOR_A_GRID:
        taken -= 1
    sample = Fold(rows[twentieths < taken], rows[twentieths >= 16])
    scouted = search.on(hold_out(sample, truth, groups, search.seed, "sample")).tune(method, grid, fixed=given)
    search.runner.progress.notice(f"The settings of {method.name} were chosen on {len(sample.training):,} of the rows.")
    return search.try_grid(method, scouted.grid)[0]
