"""The warnings that go with an estimate."""

import shlex
from dataclasses import replace

import numpy as np

from sortal.arrays import Array
from sortal.data.warnings import DataWarning
from sortal.metrics.names import TITLES
from sortal.reading.columns.leaks import leak_warnings
from sortal.results.few_examples import few_examples_warnings
from sortal.runners.progress import Unannounced
from sortal.tuning.budget import last_fold
from sortal.tuning.choice import Choice, choose, refitted
from sortal.tuning.copies.links import sizes_of
from sortal.tuning.folds import make_folds
from sortal.tuning.search import Search
from sortal.workflows.recipe import Recipe, searched

_LEAST_FALL = 0.02
_FEWEST_LONE_ROWS = 100
_MOST_ROWS_TO_SEARCH_AGAIN = 20_000


def training_warnings(
    search: Search, choice: Choice, recipe: Recipe, label_counts: dict[str, int]
) -> list[DataWarning]:
    few = few_examples_warnings(label_counts, len(search.task.folds.order), search.task.labels.multi_label)
    return [*estimate_warnings(search, choice, recipe), *few]


def estimate_warnings(search: Search, choice: Choice, recipe: Recipe) -> list[DataWarning]:
    """The reasons why held-out rows may be easier than new ones."""
    repeats = [] if recipe.dev is not None or search.task.data.draws is not None else _repeats(search, choice, recipe)
    named = {column for warning in repeats for column in warning.columns}
    leaks = [warning for warning in leak_warnings(search.task.data) if not named.issuperset(warning.columns)]
    return [*leaks, *repeats, *search.task.folds.warnings]


def _repeats(search: Search, choice: Choice, recipe: Recipe) -> list[DataWarning]:
    """A warning for the column that, as the group, lowers the estimate most, if any does so beyond noise."""
    task, metric = search.task, search.task.metric
    plain, found = choice.card.value(metric), {}
    least_fall = max(_LEAST_FALL, 2 * (plain * (1 - plain) / len(task.folds.order)) ** 0.5)
    suspects = {
        group: groups
        for group, groups in task.data.entities.items()
        if _may_flatter(groups, search, choice, least_fall)
    }
    if not suspects or not choice.card.defines(metric):
        return []
    if search.out_of_time():
        search.runner.progress.notice(
            "Past the time limit, it remains to check whether rows that repeat flatter the score."
        )
    quiet = replace(search, runner=replace(search.runner, progress=Unannounced(search.runner.progress)), deadline=None)
    for group, groups in suspects.items():
        folds = make_folds(replace(task.data, groups=groups), task.labels.matrix, recipe.folds, task.seed)
        grouped = quiet.on(folds)
        grouped = grouped.on(last_fold(grouped.task)) if len(task.folds.splits) == 1 else grouped
        found[group] = refitted(grouped, choice).value(metric), grouped
    group = min(found, key=lambda group: found[group][0])
    score, grouped = found[group]
    if plain - score >= least_fall and recipe.time_limit is None and task.data.size <= _MOST_ROWS_TO_SEARCH_AGAIN:
        # These settings were chosen for memorising, so they do worse on new entities than a search for those would.
        score = choose(searched(grouped.on(grouped.task.folds), recipe)).card.value(metric)
    if plain - score < least_fall:
        return []
    is_part = group.endswith("*") and group not in task.data.texts | task.data.categories | task.data.numbers
    column = group[:-2] if is_part else group
    what = f"the part of {column!r} before its last {group[-2]!r}" if is_part else repr(column)
    message = (
        f"Rows repeat: {task.data.size:,} rows share {task.data.entities[group].max() + 1:,} values of {what}. "
        f"{TITLES[metric]} is {plain:.3f} on values that the model has seen, but {score:.3f} on new ones. "
        f"If it will meet new ones, train with --group {shlex.quote(group)}."
    )
    return [DataWarning("repeats", (column,), message)]


def _may_flatter(groups: Array, search: Search, choice: Choice, least_fall: float) -> bool:
    """False if enough rows have no sibling, and score about as well as the rest. That spares a fit."""
    lone, metric = np.flatnonzero(sizes_of(groups)[search.task.folds.order] == 1), search.task.metric
    if len(lone) < max(_FEWEST_LONE_ROWS, len(search.task.folds.order) / 4):
        return True
    return choice.card.value(metric) - choice.card.take(lone).value(metric) >= least_fall / 2
