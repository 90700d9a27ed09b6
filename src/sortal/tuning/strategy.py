"""Choose the methods and the preset for a task, and run it."""

from collections.abc import Sequence
from dataclasses import replace

from sortal.data.dataset import LabelledData
from sortal.errors import InputError, listed
from sortal.methods.base import Method
from sortal.methods.registry import METHODS
from sortal.methods.settings import Grid
from sortal.runners.memory import readable_size
from sortal.tuning.presets import FOR_TABLES, FOR_TERMS, Preset, Stage
from sortal.tuning.search import Search
from sortal.tuning.space import accepts
from sortal.tuning.steps import Context
from sortal.tuning.traits import has_terms, traits_of

_MOST_ROWS_FOR_PAIRWISE_METHODS = 100_000


def auto_methods(dataset: LabelledData, given: Grid, among: Sequence[str] | None = None) -> list[Method]:
    """The methods to try, the one to beat first. If the user gave a method's setting, only those that have it."""
    names: Sequence[str] = (FOR_TERMS if has_terms(dataset) or dataset.labels.multi_label else FOR_TABLES).methods
    if dataset.size > _MOST_ROWS_FOR_PAIRWISE_METHODS:
        names = [name for name in names if name not in ("knn", "kernel-svm")]
    owned = {setting.name for method in METHODS.values() for setting in method.settings} & set(given)
    methods = [
        method
        for method in (METHODS[name] for name in names if among is None or name in among)
        if method.unsuited_to(dataset) is None
        and owned <= {setting.name for setting in method.settings}
        and accepts(method, given)
    ]
    if not methods:
        raise InputError(f"No method that auto tries on this data takes {listed(sorted(owned))}. Name a --method.")
    return methods


def auto_preset(methods: Sequence[Method]) -> Preset:
    return FOR_TERMS if all(method.name in FOR_TERMS.methods for method in methods) else FOR_TABLES


def run_preset(search: Search, preset: Preset, methods: Sequence[Method], given: Grid) -> Search:
    """The search, with the preset's trials in its log."""
    search = replace(search, judge=replace(search.judge, subtracts_brier=preset.subtracts_brier))
    traits = traits_of(search.task, given)
    for stage in preset.stages:
        for group in [[method] for method in methods] if stage.each_method else [list(methods)]:
            if not search.out_of_time():
                _run_stage(stage, Context(search, group, given, traits))
    return search


def bytes_to_start(search: Search, preset: Preset, methods: Sequence[Method], given: Grid) -> int:
    """The least memory for the preset's first step. Later steps are left out if they need more than there is."""
    context = Context(search, methods, given, traits_of(search.task, given))
    method, grid, _ = next(preset.stages[0].steps[0].proposals(context))
    return search.bytes_needed(method, grid)


def _leaves_out(search: Search, method: Method, grid: Grid) -> bool:
    """Whether the grid needs more memory than there is. If so, a notice says that it is left out."""
    needed = search.bytes_needed(method, grid)
    if needed > search.runner.memory.limit:
        what = " on ".join([method.name, *grid.get("features", ())[:1]])
        search.runner.progress.notice(f"The search left out {what}, which needs --memory {readable_size(needed)}.")
    return needed > search.runner.memory.limit


def _run_stage(stage: Stage, context: Context) -> None:
    search = scout = context.search
    if stage.scouting is not None:
        method, grid, _ = next(stage.steps[0].proposals(context))
        if folds := stage.scouting(search, method, grid):
            scout = search.on(folds)
        if stage.is_whole_search and search.deadline is not None:  # So that there is a model whenever time runs out.
            search.try_grid(method, {name: values[:1] for name, values in grid.items()})
    for step in stage.steps:
        proposals = step.proposals(context._replace(search=scout))
        while not search.out_of_time() and (proposal := next(proposals, None)):
            method, grid, goes_further = proposal
            if (search.log.trials or scout.log.trials) and _leaves_out(search, method, grid):
                continue
            scout.tune(method, grid, fixed=context.given if goes_further else grid)
    if scout is not search and scout.log.trials:
        if stage.is_whole_search:
            search.log.scouted += scout.log.trials
        if not search.out_of_time():
            search.try_grid(scout.log.best().method, scout.log.best().grid)
