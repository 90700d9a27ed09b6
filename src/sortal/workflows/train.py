"""From labelled data to a tuned model."""

import os
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

from sortal.data.schema import Schema
from sortal.decisions.targets import Target
from sortal.errors import InputError, MemoryLimitError
from sortal.model.model import Model
from sortal.reading.labelled import is_path, read_chunks
from sortal.reading.raw.options import ReadOptions
from sortal.reading.raw.table import RawTable, Request, joined
from sortal.reading.read import read_training
from sortal.reading.sources.paths import shard_files
from sortal.runners.memory import readable_size
from sortal.runners.progress import OncePerNotice
from sortal.runners.threads import Runner
from sortal.scaling.fitting import why_not_in_shards
from sortal.scaling.on_cluster import OnCluster
from sortal.scaling.on_disk import on_disk
from sortal.scaling.sizes import bytes_to_hold, bytes_to_train
from sortal.tuning.columns import beside_text
from sortal.tuning.search import Search
from sortal.workflows.finish import finish
from sortal.workflows.recipe import Recipe, fits_in_memory, searched, split_keywords, start_search, with_cache
from sortal.workflows.sharded import train_in_shards


def train(
    data: Any,
    labels: Any = None,
    /,
    *,
    method: str = "auto",
    metric: str | None = None,
    features: str = "auto",
    set: Mapping[str, Any] | None = None,
    encoder: str | os.PathLike[str] | None = None,
    folds: int = 5,
    dev: Any = None,
    time_limit: float | None = None,
    min_accuracy: float | None = None,
    min_precision: float | None = None,
    min_recall: float | None = None,
    reject_unfamiliar: float | None = None,
    cost: Mapping[tuple[Any, Any], float] | None = None,
    threshold: float | None = None,
    seed: int = 0,
    threads: int | None = None,
    memory: int | str | None = None,
    cluster: Any = None,
    **options: Any,
) -> Model:
    """A classifier, tuned by cross-validation and fitted on all the rows.

    `data` is a path or a pandas or Polars frame; or texts, an array or a sparse matrix, with their `labels`.
    Keywords mirror the flags of `sortal train`, such as `label="team"`. `set` fixes settings or gives their
    grids, as in `set={"lam": [0.1, 1]}`; a setting may also be a keyword of its own, as in `lam=0.5`.
    `cluster` is "local", the address of a Dask scheduler, or a Dask client.
    """
    reading, settings = split_keywords(options, set)
    recipe = Recipe.of([method], metric, features, settings, folds, seed, dev, encoder)
    recipe = recipe.within(
        time_limit, Target.of(min_accuracy, min_precision, min_recall), reject_unfamiliar
    ).deciding_by(cost, threshold)
    return train_with(data, labels, reading, recipe, Runner.of(threads, memory), cluster)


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
        if is_file:
            return _train_on_file(data, reading, recipe, runner, started)
        dataset, schema = read_training(data, labels, reading, runner.progress.notice)
        return _train_in_memory(start_search(dataset, schema, reading, recipe, runner), schema, recipe, started)


def _train_on_file(path: Any, reading: ReadOptions, recipe: Recipe, runner: Runner, started: float) -> Model:
    """A model trained in memory or in shards. The route is chosen from the rows' size, and then their features'."""
    obstacle, limit = _obstacle_to_shards(recipe, reading), runner.memory.limit
    tables = read_chunks(path, Request(reading, runner.progress.notice))
    held, needed = [], 0
    for table in tables:
        held.append(table)
        needed += bytes_to_hold(table) if obstacle else bytes_to_train(table)
        if needed > limit:
            break
    else:
        dataset, schema = read_training(joined(held), None, reading, runner.progress.notice)
        search = start_search(dataset, schema, reading, recipe, runner)
        if obstacle or fits_in_memory(search, recipe):
            return _train_in_memory(search, schema, recipe, started)
        del dataset, search
    too_large = f"{held[0].source} will not fit in {readable_size(limit)} of memory"
    if obstacle:
        raise MemoryLimitError(f"{too_large}, and {obstacle}, or raise --memory.")
    runner.progress.notice(f"{too_large}, so it is trained in shards on disk.")
    with on_disk(chain(_emptied(held), tables), runner) as chunks:
        return train_in_shards(chunks, reading, recipe, runner, started)


def _obstacle_to_shards(recipe: Recipe, reading: ReadOptions) -> str | None:
    if reading.weight is not None:
        return "rows cannot be weighted in shards. Drop --weight"
    if recipe.encoder is not None:
        return "an encoder cannot be used in shards. Drop --encoder, or train on a sample in one file"
    return why_not_in_shards(recipe.methods, recipe.grid)


def _emptied(held: list[RawTable]) -> Iterator[RawTable]:
    while held:
        yield held.pop(0)


def _train_in_memory(search: Search, schema: Schema, recipe: Recipe, started: float) -> Model:
    search = searched(search, recipe, started)
    return finish(search, schema, recipe, beside_text(search), with_importance=True)
