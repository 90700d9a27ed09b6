"""Measure the input columns' importance while the training rows are at hand, since a model keeps none."""

from dataclasses import replace
from functools import partial

import numpy as np

from sortal.arrays import Array
from sortal.methods.base import SCOUTING
from sortal.model.importance import MOST_COLUMNS, column_effects, input_columns
from sortal.model.pipeline import Member, Pipeline
from sortal.results.importance import ColumnEffect
from sortal.runners.progress import Progress, Unannounced
from sortal.runners.threads import Runner
from sortal.tuning.choice import Choice
from sortal.tuning.search import Search

_ROWS_WANTED, _ROWS_WANTED_WITH_TEXT, _ROWS_BEFORE_HALVING = 1500, 600, 3000
_MOST_ROWS_TO_FIT = 25_000
_ROWS_TO_PREDICT, _ROWS_TO_PREDICT_WITH_TEXT = 16_000, 4000


def held_out_importance(search: Search, choice: Choice, pipeline: Pipeline) -> list[ColumnEffect]:
    """The columns' effects under the chosen members, fitted again without the last folds. None for plain texts."""
    task, runner, count = search.task, search.runner, len(input_columns(pipeline.schema))
    if not 1 <= count <= MOST_COLUMNS or (count == 1 and task.data.texts):
        return []
    folds, wanted = task.folds.splits[::-1], _ROWS_WANTED_WITH_TEXT if task.data.texts else _ROWS_WANTED
    folds = folds[: np.searchsorted(np.cumsum([len(fold.held_out) for fold in folds]), wanted) + 1]
    members: list[list[Member]] = [[] for _ in folds]
    for trial in choice.trials:
        view, examples = search.examples.get(trial.method, trial.settings)
        runner.progress.start("Weighing the columns")
        splits = task.splits(trial.settings)[::-1][: len(folds)]
        if trial.method.pairwise and task.data.size > _ROWS_BEFORE_HALVING:  # Half the rows cost an eighth as much.
            splits = [fold._replace(training=fold.training[::2]) for fold in splits]
        if not task.data.texts:  # A long table's columns show their weight in a sample of it.
            splits = [fold._replace(training=_at_most(fold.training, _MOST_ROWS_TO_FIT, task.seed)) for fold in splits]
        alone = Runner(runner.threads if len(folds) == 1 else 1, runner.memory, Unannounced(Progress()))
        rough = trial.settings | {SCOUTING: True}
        fits = runner.run([partial(trial.method.fit, examples.take(fold.training), rough, alone) for fold in splits])
        for own, fold, fit in zip(members, splits, fits, strict=True):
            own.append(
                Member(trial.method.name, search.examples.unseen_by(view, trial.settings, fold.training), fit.scorer)
            )
    data = replace(task.data, groups=task.folds.groups)
    judged = [
        (replace(pipeline, members=tuple(own)), data.take(fold.held_out))
        for own, fold in zip(members, folds, strict=True)
    ]
    budget = _ROWS_TO_PREDICT_WITH_TEXT if task.data.texts else _ROWS_TO_PREDICT
    runner = runner if runner.cache is None else replace(runner, threads=1)
    # The final model is too sure of texts that it was fitted on, which would flatten the other columns' curves.
    return column_effects(judged, task.positive, budget, runner, task.seed, None if task.data.texts else pipeline)


def _at_most(rows: Array, count: int, seed: int) -> Array:
    return rows if len(rows) <= count else np.sort(np.random.default_rng(seed).choice(rows, count, replace=False))
