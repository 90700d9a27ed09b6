"""Keep the whole training process within `--memory`: what its libraries and rows take, and the least that would do."""

from collections.abc import Iterable
from dataclasses import replace

from sortal.data.dataset import LabelledData
from sortal.errors import MemoryLimitError
from sortal.methods.registry import METHODS
from sortal.reading.raw.table import RawTable
from sortal.runners.memory import Memory, readable_size, rounded_up
from sortal.scaling.sizes import bytes_for_shards, bytes_to_read
from sortal.tuning.search import Search
from sortal.tuning.strategy import worth_trying
from sortal.tuning.traits import has_terms
from sortal.workflows.recipe import Recipe, bytes_for_search

# Constants, since a measurement would make the model depend on what else the process has done.
_PROGRAM = 240_000_000
_LIGHTGBM = 120_000_000  # It imports pandas, scikit-learn and Dask, if they are installed.
_LEAST_FOR_A_PROCESS = 150_000_000
_LEAST_TO_WORK_IN = 20_000_000


def beside_the_program(memory: Memory) -> Memory:
    """The room that Python and the libraries leave. A limit that no process could keep is on the data alone."""
    return memory if memory.limit < _LEAST_FOR_A_PROCESS else memory.less(_PROGRAM)


def beside_the_rows(memory: Memory, data: LabelledData, cells_bytes: int) -> Memory:
    """The room that is left once the rows are read."""
    # The strings that are kept lie among those that are not, so Python can give none of them back.
    return memory.less(cells_bytes if data.texts or data.categories else cells_bytes // 3) if memory.taken else memory


def beside_lightgbm(search: Search, recipe: Recipe) -> tuple[Search, Recipe]:
    """The search with room set aside for LightGBM, if it may load that; or else the recipe without its trees."""
    data, memory = search.task.data, search.runner.memory
    names = worth_trying(search.task, recipe.grid, recipe.among)
    if recipe.methods is not None:
        names = [method.name for method in recipe.methods]
    elif has_terms(data) and not (data.numbers or data.categories):
        names = []
    if not memory.taken or "trees" not in names:
        return search, recipe
    only_for_trees = {setting.name for setting in METHODS["trees"].settings} - {"lam", "top_features"}
    if recipe.methods is None and not only_for_trees & recipe.grid.keys():
        without = replace(recipe, among=tuple(name for name in names if name != "trees"))
        if (needed := _LIGHTGBM + bytes_for_search(search, without)) > memory.limit:
            return search, replace(without, memory_for_trees=memory.advice(needed))
    return replace(search, runner=replace(search.runner, memory=memory.less(_LIGHTGBM))), recipe


def bytes_in_memory(table: RawTable, memory: Memory, to_train: int) -> int:
    """What these rows add to the need of a run in memory."""
    return max(to_train, bytes_to_read(table)) if memory.taken else to_train


def require_room_for_shards(first: RawTable, needs: Iterable[int], memory: Memory) -> None:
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
        f"Raise --memory to {least.replace(' ', '')}."
    )
