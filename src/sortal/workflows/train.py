"""From labelled data to a tuned model, one way: read, diagnose, plan, search, fit, build."""

import os
import time
from typing import Any

from sortal.model.model import Model
from sortal.model.questions import models_in
from sortal.option_table import taking
from sortal.options import TrainOptions
from sortal.reading.labelled import is_path
from sortal.reading.sources.paths import Paths
from sortal.runners.progress import Callback, Progress
from sortal.runners.threads import Runner
from sortal.workflows.finish import build_model, fit_members
from sortal.workflows.guided import train_guided
from sortal.workflows.like import options_like
from sortal.workflows.plan import Plan
from sortal.workflows.questions import train_questions
from sortal.workflows.recipe import Recipe
from sortal.workflows.routes import require_route, route_for
from sortal.workflows.sharded import fit_in_shards


@taking(TrainOptions)
def train(data: Any, labels: Any = None, /, *, progress: bool | Callback | Progress = False, **keywords: Any) -> Model:
    """A classifier, tuned by cross-validation and fitted on all the rows.

    `data` is a path, a list of paths, or a pandas or Polars frame; or texts, an array or a sparse matrix, with their
    `labels`. Keywords mirror the flags of `sortal train`, such as `label="team"`. `set` fixes settings or gives their
    grids, as in `set={"lam": [0.1, 1]}`; a setting may also be a keyword of its own, as in `lam=0.5`.
    `classes` is a list of names, or a frame or a file that describes them. With it, labels are optional.
    `target` gives levels or several questions, as in `target=[["category", "product"], "hazard"]`, and `order` grades.
    `like` is a model or its path, whose options stand in for the keywords that are left out.
    `cluster` is "local", the address of a Dask scheduler, or a Dask client.
    `progress=True` draws bars. A function is called with `(stage, done, total)`, and may raise to cancel.
    """
    are_paths = labels is None and isinstance(data, list | tuple) and data and all(map(is_path, data))
    if are_paths and os.path.lexists(data[0]):
        data = Paths(tuple(map(os.fsdecode, data)))
    with options_like(TrainOptions.with_settings(keywords), has_label_column=labels is None) as options:
        recipe = Recipe.of(options)
        require_route(data, recipe)
        with recipe.running(progress) as runner:
            model = run_training(data, labels, recipe, runner)
            for warning in (warning for one in models_in(model) for warning in one.training.warnings):
                runner.progress.warn(warning)
    return model


def run_training(data: Any, labels: Any, recipe: Recipe, runner: Runner) -> Model:
    """The model, from a runner that is already set up."""
    started = time.monotonic()
    if len(recipe.options.target) > 1:
        return train_questions(data, labels, recipe, runner, started)
    if recipe.options.classes is not None or recipe.options.unlabelled is not None:
        return train_guided(data, labels, recipe, runner, started)
    with route_for(data, labels, recipe, runner) as (route, runner):
        if isinstance(route, Plan):
            fitted = fit_members(route, *route.run(started))
        else:
            fitted = fit_in_shards(route, recipe, runner, started)
    return build_model(fitted, data)
