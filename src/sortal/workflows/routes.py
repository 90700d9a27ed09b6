"""Read the rows, and choose where they are trained on: in memory, in shards on disk, or on a cluster.

The whole process keeps within `--memory`, so its libraries and its rows are counted too.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from typing import Any

from sortal.diagnosis.diagnosis import diagnose
from sortal.errors import InputError, MemoryLimitError
from sortal.messages import option, worded
from sortal.reading.labelled import is_path, read_chunks
from sortal.reading.raw.table import RawTable, Request, joined
from sortal.reading.read import read_training
from sortal.reading.sources.paths import shard_files
from sortal.runners.memory import Memory, readable_size, rounded_up
from sortal.runners.threads import Runner
from sortal.scaling.fitting import why_not_in_shards
from sortal.scaling.on_cluster import OnCluster
from sortal.scaling.on_disk import on_disk
from sortal.scaling.shards import Chunks
from sortal.scaling.sizes import bytes_for_shards, bytes_to_hold, bytes_to_read, bytes_to_train
from sortal.workflows.plan import Plan
from sortal.workflows.recipe import Recipe

# Constants, since a measurement would make the model depend on what else the process has done.
_PROGRAM = 240_000_000
_LEAST_FOR_A_PROCESS = 150_000_000  # A lower limit is on the data alone.
_LEAST_TO_WORK_IN = 20_000_000


def require_route(data: Any, recipe: Recipe) -> None:
    """Refuse shards that a cluster cannot fit, before time is spent on reaching it."""
    is_sharded = recipe.options.cluster is not None and is_path(data) and shard_files(os.fsdecode(data))
    if is_sharded and (obstacle := _obstacle_to_shards(recipe)):
        cluster = worded("With {cluster}") + f", the workers fit {os.fsdecode(data)} shard by shard, but "
        raise InputError(cluster + obstacle + ".")


@contextmanager
def route_for(data: Any, labels: Any, recipe: Recipe, runner: Runner) -> Iterator[tuple[Plan | Chunks, Runner]]:
    """The plan for rows that fit in memory, or else their chunks; and the runner with the memory that is left."""
    is_file, reading, obstacle = is_path(data) and labels is None, recipe.options.reading, _obstacle_to_shards(recipe)
    if is_file and runner.cluster is not None and (shards := shard_files(os.fsdecode(data))):
        on_cluster = OnCluster(shards, os.fsdecode(data), reading, runner)
        runner.progress.notice(f"The workers read and fit the {len(shards):,} files where they are held.")
        yield on_cluster, runner
        return
    runner.progress.start("Reading")
    memory = runner.memory if runner.memory.limit < _LEAST_FOR_A_PROCESS else runner.memory.less(_PROGRAM)
    runner = replace(runner, memory=memory)
    if not is_file:
        yield _affordable(_plan(data, labels, recipe, runner, 0)), runner
        return

    def need(table: RawTable) -> int:
        working = bytes_to_hold(table) if obstacle else bytes_to_train(table)
        return max(working, bytes_to_read(table)) if memory.taken else working

    tables = read_chunks(data, Request(reading, runner.progress.notice))
    held, is_whole = _within(tables, need, memory.limit)
    plan = _plan(joined(held), None, recipe, runner, sum(map(bytes_to_hold, held))) if is_whole else None
    if plan is not None and (obstacle or plan.fits_in_memory()):
        held.clear()
        yield _affordable(plan), runner
        return
    del plan
    too_large = f"{held[0].source} will not fit in {readable_size(memory.whole)} of memory"
    if obstacle:
        raise MemoryLimitError(f"{too_large}, and " + obstacle + worded(", or raise {memory}."), option="memory")
    _require_room_for_shards(held[0], map(need, chain(_emptied(held), tables)), memory)
    aside = "" if memory.taken else " A limit this low is on the data alone, and Python's own memory comes on top."
    runner.progress.notice(f"{too_large}, so it is trained in shards on disk.{aside}")
    with on_disk(chain(_emptied(held), tables), runner) as chunks:
        yield chunks, runner


def _within(tables: Iterator[RawTable], need: Callable[[RawTable], int], limit: int) -> tuple[list[RawTable], bool]:
    """The tables up to the one that passes the limit, and whether none does."""
    held, needed = [], 0
    for table in tables:
        held.append(table)
        if (needed := needed + need(table)) > limit:
            break
    return held, needed <= limit


def _plan(data: Any, labels: Any, recipe: Recipe, runner: Runner, cells_bytes: int) -> Plan:
    dataset, schema = read_training(data, labels, recipe.options.reading, runner.progress.notice)
    if runner.memory.taken:
        # The strings that are kept lie among those that are not, so Python can give none of them back.
        kept = cells_bytes if dataset.texts or dataset.categories else cells_bytes // 3
        runner = replace(runner, memory=runner.memory.less(kept))
    return Plan.of(diagnose(dataset, schema, recipe.options, runner), recipe, runner).with_room_for_trees()


def _affordable(plan: Plan) -> Plan:
    memory = plan.search.runner.memory
    if memory.taken and memory.whole < Memory.of_this_machine().limit:  # Later checks would each ask for a little more.
        memory.require("The search", plan.bytes_needed())
    return plan


def _obstacle_to_shards(recipe: Recipe) -> str | None:
    options = recipe.options
    if options.weight is not None:
        return worded("rows cannot be weighted in shards. Drop {weight}")
    if len(options.label) > 1 and options.target:
        return worded("levels and several questions cannot be fitted in shards. Give {target} one column")
    if len(options.time) > 1:
        return worded("shards take one {time}. Put the time in one column")
    if options.learning_curve:
        return "a learning curve cannot be drawn in shards. Drop " + option("learning_curve", True)
    if options.encoder is not None:
        return worded("an encoder cannot be used in shards. Drop {encoder}, or train on a sample in one file")
    return why_not_in_shards(recipe.methods, recipe.grid)


def _emptied(held: list[RawTable]) -> Iterator[RawTable]:
    while held:
        yield held.pop(0)


def _require_room_for_shards(first: RawTable, needs: Iterable[int], memory: Memory) -> None:
    """Refuse a limit that is too low even for shards. `needs` has each chunk's in memory, which may be the cheaper."""
    in_shards, in_memory = bytes_for_shards(first) + _LEAST_TO_WORK_IN, _LEAST_TO_WORK_IN
    if not memory.taken or in_shards <= memory.limit:
        return
    for need in needs:
        if (in_memory := in_memory + need) > in_shards:
            break
    is_sharded = in_memory > in_shards or in_memory <= memory.limit
    least = readable_size(rounded_up(memory.taken + (in_shards if is_sharded else in_memory)))
    raise MemoryLimitError(
        f"Training on {first.source} needs about {least} of memory{' in shards' * is_sharded}, of which Python and "
        f"the libraries take {readable_size(memory.taken)}, and the limit is {readable_size(memory.whole)}. "
        + worded("Raise {memory}")
        + f" to {least.replace(' ', '')}."
    )
