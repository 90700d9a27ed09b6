"""What a search can afford. Budgets count work, not time, so that every run tries the same candidates.

A unit of work is about 12 ns of one core.
"""

import math
import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sortal.arrays import Array
from sortal.methods.base import THOUSANDS_OF_LABELS, Examples, Fold, Method
from sortal.methods.settings import Grid
from sortal.tuning.folds import Folds, first_folds, hold_out, stratify
from sortal.tuning.search import Search
from sortal.tuning.task import Task

WORK_FOR_A_GRID = 5e9
_SECONDS_A_UNIT = 12e-9
_FEWEST_ROWS_FOR_A_HOLD_OUT = 5000
_WORK_BEFORE_FEWER_FOLDS = 1e8
_MOST_ROWS_TO_SCOUT_ON, _LABELS_TO_SCOUT_ON = 16_000, 96
_WORK_BEFORE_A_SAMPLE = 2e8
_FITS_A_FOLD = 12  # About what one pass through the steps for terms costs.


def starting_grid(search: Search, method: Method, given: Grid) -> tuple[Grid, Examples]:
    """The method's own grid under what the user gave, and the examples that it starts on."""
    text: Grid = {"features": ("words",)} if search.task.data.texts and "layers" not in given else {}
    examples = search.examples.get(method, {name: values[0] for name, values in (text | given).items()})[1]
    return text | method.grid(examples) | given, examples


def grid_work(search: Search, method: Method, given: Grid) -> float:
    grid, examples = starting_grid(search, method, given)
    fits = math.prod(len(grid.get(setting.name, "1")) for setting in method.settings) * len(search.task.folds.splits)
    return fits * method.work(examples)


def _needs_scouting(search: Search, method: Method, given: Grid) -> bool:
    """Whether its grid is dear, and would be far cheaper on fewer rows."""
    if search.task.data.size < _FEWEST_ROWS_FOR_A_HOLD_OUT or grid_work(search, method, given) <= WORK_FOR_A_GRID:
        return False
    examples = starting_grid(search, method, given)[1]
    if method.pairwise and grid_work(search, method, given) > 20 * WORK_FOR_A_GRID:
        return True
    return method.work(examples.take(np.arange(0, search.task.data.size, 2))) < method.work(examples) / 3


def affordable_folds(search: Search, methods: Sequence[Method], given: Grid) -> Folds:
    """The search's folds, or just the last of them if a method cannot afford them all."""
    folds = search.task.folds
    if len(search.task.labels.names) >= THOUSANDS_OF_LABELS and search.task.data.size >= _FEWEST_ROWS_FOR_A_HOLD_OUT:
        return last_fold(search.task)  # The labels share their calibration, so a fifth of the rows is plenty.
    if len(folds.splits) == 1 or not any(_needs_scouting(search, method, given) for method in methods):
        return folds
    return last_fold(search.task)


def last_fold(task: Task) -> Folds:
    if len(task.folds.splits) == 1:
        return task.folds
    return hold_out(task.folds.splits[-1], task.labels.matrix, task.folds.groups, task.seed, "hold-out")


def is_within(work: float, search: Search, method: Method, grid: Grid) -> bool:
    """Whether the grid fits a budget that is `work` on 5,000 rows, and grows with their root."""
    return grid_work(search, method, grid) <= work * math.sqrt(max(search.task.data.size / 5000, 1))


def seconds_for(search: Search, method: Method, grid: Grid) -> float:
    """About how long it takes to try the grid, and then to fit its winner on all rows."""
    work = grid_work(search, method, grid) + method.work(starting_grid(search, method, grid)[1])
    return work * _SECONDS_A_UNIT / search.runner.threads


def seconds_left(search: Search) -> float:
    return math.inf if search.deadline is None else max(search.deadline - time.monotonic(), 0)


def fewer_folds(search: Search, method: Method, grid: Grid) -> Folds | None:
    """The first folds, to scout on, if a whole search on all of them would be dear. Of very many rows, only some."""
    task, examples = search.task, starting_grid(search, method, grid)[1]
    idle = 1 if task.positive is None else 3  # A binary task's few lanes cost as much as a full block.
    affordable = int(_WORK_BEFORE_FEWER_FOLDS / (_FITS_A_FOLD * method.work(examples) * idle))
    if affordable >= max(len(task.folds.splits) - 1, 1):
        return None
    folds = first_folds(task.folds, task.labels.matrix, max(affordable, 1), task.seed)
    if affordable or len((split := folds.splits[0]).training) <= _MOST_ROWS_TO_SCOUT_ON:
        return folds
    rows = np.sort(np.random.default_rng(task.seed).choice(split.training, _MOST_ROWS_TO_SCOUT_ON, replace=False))
    return replace(folds, splits=[split._replace(training=rows)])


def fewer_labels(task: Task) -> Array | None:
    """A sample of very many labels, to scout on. The common ones are likelier, as they are judged with less noise."""
    counts = task.labels.matrix.sum(axis=0)
    if not task.labels.kind.multi_label or np.count_nonzero(counts) <= 1.5 * _LABELS_TO_SCOUT_ON:
        return None
    random = np.random.default_rng(task.seed)
    return np.sort(random.choice(len(counts), _LABELS_TO_SCOUT_ON, replace=False, p=counts / counts.sum()))


def fewer_rows(search: Search, method: Method, grid: Grid) -> Folds | None:
    """A sample of the training rows, to scout on, if the grid is dear even with a single hold-out."""
    task, examples = search.task, starting_grid(search, method, grid)[1]
    if len(task.folds.splits) > 1 or not _needs_scouting(search, method, grid):
        return None
    rows, truth, groups = task.folds.splits[0].training, task.labels.matrix, task.folds.groups
    twentieths = stratify(truth[rows], groups[rows], 20, task.seed)
    fits, taken = grid_work(search, method, grid) / method.work(examples), 16
    while taken > 1 and fits * method.work(examples.take(rows[twentieths < taken])) > WORK_FOR_A_GRID:
        taken -= 1
    sample = Fold(rows[twentieths < taken], rows[twentieths >= 16])
    search.runner.progress.notice(f"The settings of {method.name} were chosen on {len(sample.training):,} of the rows.")
    return hold_out(sample, truth, groups, task.seed, "sample")


def a_sample_of_one_fold(
    search: Search, method: Method, grid: Grid, work: float = _WORK_BEFORE_A_SAMPLE
) -> Folds | None:
    """The last fold, with as many of its training rows as the grid can afford, if all the folds would be dear."""
    task, (grid, examples) = search.task, starting_grid(search, method, grid)
    fits = math.prod(map(len, grid.values()))
    if fits * len(task.folds.splits) * method.work(examples) <= work:
        return None
    (rows, held_out), truth, groups = task.folds.splits[-1], task.labels.matrix, task.folds.groups
    twentieths, taken = stratify(truth[rows], groups[rows], 20, task.seed), 20
    while taken > 1 and fits * method.work(examples.take(rows[twentieths < taken])) > work:
        taken -= 1
    return hold_out(Fold(rows[twentieths < taken], held_out), truth, groups, task.seed, "sample")
