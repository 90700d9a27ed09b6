"""From labelled data to a tuned model."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

from sortal.data.dataset import LabelledData
from sortal.data.schema import Schema
from sortal.decisions.targets import Target
from sortal.errors import InputError, MemoryLimitError
from sortal.model.model import Model
from sortal.reading.labelled import is_path, read_chunks
from sortal.reading.raw.options import ReadOptions
from sortal.reading.raw.table import RawTable, Request, joined
from sortal.reading.read import read_training
from sortal.reading.sources.paths import Paths, shard_files
from sortal.runners.memory import Memory, readable_size
from sortal.runners.progress import OncePerNotice
from sortal.runners.threads import Runner
from sortal.scaling.fitting import why_not_in_shards
from sortal.scaling.on_cluster import OnCluster
from sortal.scaling.on_disk import on_disk
from sortal.scaling.sizes import bytes_to_hold, bytes_to_train
from sortal.tuning.choice import choose, judged_on
from sortal.tuning.columns import beside_text
from sortal.tuning.learning_curve import learning_curve_of
from sortal.tuning.search import Search
from sortal.workflows.checks import training_warnings
from sortal.workflows.finish import finish
from sortal.workflows.importance import held_out_importance
from sortal.workflows.like import kept_options, naming_like, starting_from
from sortal.workflows.noise import without_noise
from sortal.workflows.recipe import (
    Recipe,
    bytes_for_search,
    fits_in_memory,
    searched,
    split_keywords,
    start_search,
    with_cache,
)
from sortal.workflows.room import (
    beside_lightgbm,
    beside_the_program,
    beside_the_rows,
    bytes_in_memory,
    require_room_for_shards,
)
from sortal.workflows.sharded import train_in_shards


class _UsualName(str):
    """A keyword's default, which `like` may replace."""


class _UsualNumber(int):
    """The same, for a number."""


_AUTO, _FIVE, _ZERO = _UsualName("auto"), _UsualNumber(5), _UsualNumber(0)
_DEFAULTS: dict[str, Any] = {
    "method": "auto",
    "features": "auto",
    "set": {},
    "folds": 5,
    "seed": 0,
    "learning_curve": False,
    "store_rows": False,
}


def train(
    data: Any,
    labels: Any = None,
    /,
    *,
    method: str = _AUTO,
    metric: str | None = None,
    features: str = _AUTO,
    set: Mapping[str, Any] | None = None,
    encoder: str | os.PathLike[str] | None = None,
    folds: int = _FIVE,
    dev: Any = None,
    time_limit: float | None = None,
    min_accuracy: float | None = None,
    min_precision: float | None = None,
    min_recall: float | None = None,
    confidence: float | None = None,
    reject_unfamiliar: float | None = None,
    cost: Mapping[tuple[Any, Any], float] | None = None,
    threshold: float | None = None,
    store_rows: bool | None = None,
    learning_curve: bool = False,
    like: Any = None,
    seed: int = _ZERO,
    threads: int | None = None,
    memory: int | str | None = None,
    cluster: Any = None,
    **options: Any,
) -> Model:
    """A classifier, tuned by cross-validation and fitted on all the rows.

    `data` is a path, a list of paths, or a pandas or Polars frame; or texts, an array or a sparse matrix, with their
    `labels`. Keywords mirror the flags of `sortal train`, such as `label="team"`. `set` fixes settings or gives their
    grids, as in `set={"lam": [0.1, 1]}`; a setting may also be a keyword of its own, as in `lam=0.5`.
    `store_rows=True` lets `auto` keep training rows in the model, for a little accuracy.
    `like` is a model or its path, whose options stand in for the keywords that are left out.
    `cluster` is "local", the address of a Dask scheduler, or a Dask client.
    """
    reading, settings = split_keywords(options, set)
    named: dict[str, Any] = {
        "method": method,
        "metric": metric,
        "features": features,
        "set": settings,
        "encoder": encoder,
    }
    named |= {"folds": folds, "dev": dev, "time_limit": time_limit, "seed": seed, "learning_curve": learning_curve}
    named |= {"min_accuracy": min_accuracy, "min_precision": min_precision, "min_recall": min_recall}
    named |= {"confidence": confidence, "reject_unfamiliar": reject_unfamiliar, "cost": cost, "threshold": threshold}
    given = {name: value for name, value in named.items() if not _is_left_out(value)}
    given |= {} if store_rows is None else {"store_rows": store_rows}  # False overrides `like`.
    given |= {name: value for name, value in vars(reading).items() if value != getattr(ReadOptions, name)}
    if (
        labels is None
        and isinstance(data, list | tuple)
        and data
        and all(map(is_path, data))
        and os.path.lexists(data[0])
    ):
        data = Paths(tuple(map(os.fsdecode, data)))
    return train_as_asked(data, labels, given, like, Runner.of(threads, memory), cluster)


def _is_left_out(value: Any) -> bool:
    return (
        value is None
        or value is False
        or isinstance(value, _UsualName | _UsualNumber)
        or (type(value) is dict and not value)
    )


def train_as_asked(
    data: Any, labels: Any, given: Mapping[str, Any], like: Any, runner: Runner, cluster: Any = None
) -> Model:
    """The model, from those of `train`'s keywords that were given."""
    if like is None:
        model = _train_from_keywords(data, labels, given, runner, cluster)
    else:
        merged = starting_from(like, given, has_label_column=labels is None)
        with naming_like([name for name in merged if name not in given]):
            model = _train_from_keywords(data, labels, merged, runner, cluster)
    earlier = like.training.sources if isinstance(like, Model) else like
    model.training = model.training.made_from(data, given.get("dev"), given.get("encoder"), earlier)
    return model


def _train_from_keywords(data: Any, labels: Any, given: Mapping[str, Any], runner: Runner, cluster: Any) -> Model:
    reading = ReadOptions.of(**{name: value for name, value in given.items() if name in vars(ReadOptions())})
    get: Callable[[str], Any] = {**_DEFAULTS, **given}.get
    recipe = Recipe.of([get("method")], *map(get, ("metric", "features", "set", "folds", "seed", "dev", "encoder")))
    target = Target.of(*map(get, ("min_accuracy", "min_precision", "min_recall", "confidence")))
    recipe = recipe.within(get("time_limit"), target, get("reject_unfamiliar")).deciding_by(
        get("cost"), get("threshold")
    )
    if get("store_rows") not in (True, False):  # The string "no" must not count as consent.
        raise InputError(f"store_rows takes True or False, not {get('store_rows')!r}.")
    recipe = replace(recipe, learning_curve=bool(get("learning_curve")), store_rows=bool(get("store_rows")))
    model = train_with(data, labels, reading, recipe, runner, cluster)
    model.training = replace(
        model.training, options=kept_options({**given, **({"cost": recipe.costs} if recipe.costs else {})})
    )
    for warning in model.training.warnings:
        runner.progress.warn(warning)
    return model


def train_with(
    data: Any, labels: Any, reading: ReadOptions, recipe: Recipe, runner: Runner, cluster: Any = None
) -> Model:
    started, runner = time.monotonic(), with_cache(replace(runner, progress=OncePerNotice(runner.progress)), recipe)
    is_file = is_path(data) and labels is None
    shards = shard_files(os.fsdecode(data)) if is_file and cluster is not None else []
    if shards and (reason := _obstacle_to_shards(recipe, reading)):
        raise InputError(f"With --cluster, the workers fit {os.fsdecode(data)} shard by shard, but {reason}.")
    with runner.joined_to(cluster) as runner:
        if shards:
            chunks = OnCluster(shards, os.fsdecode(data), reading, runner)
            runner.progress.notice(f"The workers read and fit the {len(shards):,} files where they are held.")
            return train_in_shards(chunks, reading, recipe, runner, started)
        runner.progress.start("Reading")
        runner = replace(runner, memory=beside_the_program(runner.memory))
        if is_file:
            return _train_on_file(data, reading, recipe, runner, started)
        dataset, schema = read_training(data, labels, reading, runner.progress.notice)
        search, recipe = _start_in_memory(dataset, schema, reading, recipe, runner, 0)
        return _train_in_memory(search, schema, reading, recipe, started)


def _train_on_file(path: Any, reading: ReadOptions, recipe: Recipe, runner: Runner, started: float) -> Model:
    """A model trained in memory or in shards. The route is chosen from the rows' size, and then their features'."""
    obstacle, memory = _obstacle_to_shards(recipe, reading), runner.memory
    tables = read_chunks(path, Request(reading, runner.progress.notice))

    def need(table: RawTable) -> int:
        return bytes_in_memory(table, memory, bytes_to_hold(table) if obstacle else bytes_to_train(table))

    held, needed = [], 0
    for table in tables:
        held.append(table)
        if (needed := needed + need(table)) > memory.limit:
            break
    else:
        dataset, schema = read_training(joined(held), None, reading, runner.progress.notice)
        search, within = _start_in_memory(dataset, schema, reading, recipe, runner, sum(map(bytes_to_hold, held)))
        if obstacle or fits_in_memory(search, within):
            del held, table
            return _train_in_memory(search, schema, reading, within, started)
        del dataset, search
    del table
    too_large = f"{held[0].source} will not fit in {readable_size(memory.whole)} of memory"
    if obstacle:
        raise MemoryLimitError(f"{too_large}, and {obstacle}, or raise --memory.")
    require_room_for_shards(held[0], map(need, chain(_emptied(held), tables)), memory)
    aside = "" if memory.taken else " A limit this low is on the data alone, and Python's own memory comes on top."
    runner.progress.notice(f"{too_large}, so it is trained in shards on disk.{aside}")
    with on_disk(chain(_emptied(held), tables), runner) as chunks:
        return train_in_shards(chunks, reading, recipe, runner, started)


def _start_in_memory(
    data: LabelledData, schema: Schema, reading: ReadOptions, recipe: Recipe, runner: Runner, cells_bytes: int
) -> tuple[Search, Recipe]:
    """The search in the room that the rows leave, and as much of the recipe as there is room for."""
    runner = replace(runner, memory=beside_the_rows(runner.memory, data, cells_bytes))
    return beside_lightgbm(start_search(data, schema, reading, recipe, runner), recipe)


def _obstacle_to_shards(recipe: Recipe, reading: ReadOptions) -> str | None:
    if reading.weight is not None:
        return "rows cannot be weighted in shards. Drop --weight"
    if len(reading.time) > 1:
        return "shards take one --time. Put the time in one column"
    if recipe.learning_curve:
        return "a learning curve cannot be drawn in shards. Drop --learning-curve"
    if recipe.encoder is not None:
        return "an encoder cannot be used in shards. Drop --encoder, or train on a sample in one file"
    return why_not_in_shards(recipe.methods, recipe.grid)


def _emptied(held: list[RawTable]) -> Iterator[RawTable]:
    while held:
        yield held.pop(0)


def _train_in_memory(search: Search, schema: Schema, reading: ReadOptions, recipe: Recipe, started: float) -> Model:
    memory = search.runner.memory
    if memory.taken and memory.whole < Memory.of_this_machine().limit:  # Later checks would each ask for a little more.
        memory.require("The search", bytes_for_search(search, recipe))
    if recipe.memory_for_trees:
        search.runner.progress.notice(f"The search left out trees, which need --memory {recipe.memory_for_trees}.")
    judging = search.task.folds
    if judging.plain is not None:  # The rows drawn at random are too few to choose among settings.
        search = search.on(judging.plain)
    search = searched(search, recipe, started)
    search, choice, schema = without_noise(search, choose(search), schema, reading, recipe)
    if judging.plain is not None:
        search, choice = judged_on(search, choice, judging)
    beside = None if search.out_of_time() else beside_text(search)
    model = finish(search, choice, schema, recipe, beside)
    importance = [] if search.out_of_time() else held_out_importance(search, choice, model.pipeline)
    curve = learning_curve_of(search, choice) if recipe.learning_curve else None
    if recipe.learning_curve and curve is None:
        search.runner.progress.notice("There are too few rows for a learning curve.")
    warnings = training_warnings(search, choice, recipe, model.training.label_counts)
    model.training = replace(model.training, importance=importance, learning_curve=curve, warnings=warnings)
    return model
