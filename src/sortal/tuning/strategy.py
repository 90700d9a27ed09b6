"""Choose the methods and the preset for a task, and run it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from sortal.data.dataset import LabelledData
from sortal.errors import InputError, listed
from sortal.messages import Message, option
from sortal.methods.base import Method
from sortal.methods.class_list import FROM_THE_LIST
from sortal.methods.pool_network import POOL_NETWORK_METHOD
from sortal.methods.registry import METHODS
from sortal.methods.settings import Grid
from sortal.targets.grades import Grades
from sortal.tuning.budget import (
    affordable_folds,
    fewer_labels,
    is_within,
    last_fold,
    seconds_for,
    seconds_left,
    starting_grid,
)
from sortal.tuning.judge import Judge
from sortal.tuning.presets import (
    FOR_A_LIST,
    FOR_A_NAMED_LOSS,
    FOR_A_NAMED_METHOD,
    FOR_A_NETWORK_ON_EMBEDDINGS,
    FOR_EMBEDDINGS,
    FOR_GRADES,
    FOR_TABLES,
    FOR_TERMS,
    FOR_TEXT_BESIDE_COLUMNS,
    KERNEL_HEADS,
    NEIGHBOURS,
    NOT_FOR_VECTORS,
    STORING_ROWS,
    WORK_FOR_QUICK_METHODS,
    Preset,
    Stage,
)
from sortal.tuning.search import Search
from sortal.tuning.space import RULE_SETTINGS, SHARED_SETTINGS, TEXT_SETTINGS, accepts
from sortal.tuning.steps import Context, Proposal
from sortal.tuning.task import Task
from sortal.tuning.traits import Trait, has_terms, traits_of
from sortal.tuning.trials import Trial, best_of

_MOST_ROWS_FOR_PAIRWISE_METHODS = 100_000
_FEW_ROWS = 1500
_SECONDS_OF_GRACE, _SECONDS_TO_MENTION = 1, 2


def auto_methods(dataset: LabelledData, given: Grid, among: Sequence[str] | None = None) -> list[Method]:
    """The methods to try, the one to beat first. If the user gave a method's setting, only those that have it."""
    presets = [FOR_TERMS] if has_terms(dataset) else [FOR_TABLES, *[FOR_TERMS] * dataset.labels.kind.multi_label]
    for preset in presets:
        if methods := _suited(preset.methods, dataset, given, among):
            return methods
    problem = f"No method that auto tries on this data takes {listed(sorted(_owned(given)))}."
    raise InputError(problem, remedy="Name a " + option("method") + ".")


def worth_trying(task: Task, given: Grid, among: Sequence[str] | None = None) -> list[str]:
    """The names that `auto` may choose from, less those that would store rows unasked, or cannot pay on this data."""
    hopeless = NOT_FOR_VECTORS if not _owned(given) and task.has_vectors else ()
    names = [name for name in (METHODS if among is None else among) if name not in hopeless]
    if not task.store_rows:
        return [name for name in names if name not in STORING_ROWS]
    return [name for name in names if name != KERNEL_HEADS[1] or _owned(given)]


def _suited(names: Sequence[str], dataset: LabelledData, given: Grid, among: Sequence[str] | None) -> list[Method]:
    owned = _owned(given)
    return [
        method
        for method in (METHODS[name] for name in names if among is None or name in among)
        if not (method.pairwise and dataset.size > _MOST_ROWS_FOR_PAIRWISE_METHODS)
        and owned <= {setting.name for setting in method.settings}
        and accepts(method, given)
        and (method.takes_weights or dataset.weights is None)
        and method.unsuited_to(dataset) is None
    ]


def _owned(given: Grid) -> set[str]:
    """The given settings that belong to methods."""
    return {name for name in given if name not in SHARED_SETTINGS}


class SearchPlan(NamedTuple):
    """A preset, with the methods that it runs and the user's settings that apply to it."""

    preset: Preset
    methods: Sequence[Method]
    given: Grid


def plans_for(
    task: Task, named: Method | None, given: Grid, among: Sequence[str] | None = None, may_scout: bool = False
) -> list[SearchPlan]:
    """What to run for a named method, or for `auto`: on the words or columns, and then on any encoder's vectors.

    Without `may_scout`, all of a named method's candidates meet all the folds, as a comparison's curves need.
    """
    usual = KERNEL_HEADS[0 if task.store_rows else 1]
    head, plans = (named or METHODS[usual]) if task.encoder else None, []
    for_words = {name: values for name, values in given.items() if name != "layers"}
    if named is None:
        if head is not None:  # The settings that only the encoder's classifier has do not limit the words'.
            own = {setting.name for setting in head.settings} - {"lam"}
            for_words = {name: values for name, values in for_words.items() if name not in own}
        methods = auto_methods(task.data, for_words, worth_trying(task, for_words, among))
        preset = FOR_TERMS if all(method.name in FOR_TERMS.methods for method in methods) else FOR_TABLES
        plans.append(SearchPlan(preset, methods, for_words))
        if methods[0].name == "squared-svm" and Trait.TEXT_BESIDE_COLUMNS in traits_of(task, given):
            trees = _suited(FOR_TEXT_BESIDE_COLUMNS.methods, task.data, for_words, among)
            plans += [SearchPlan(FOR_TEXT_BESIDE_COLUMNS, trees, for_words)] if trees else []
        if isinstance(task.labels.kind, Grades) and task.positive is None and among is None and "ordered" not in given:
            plans.append(SearchPlan(FOR_GRADES, methods, for_words))
    elif head is None or named.name not in KERNEL_HEADS:
        is_own_grid = "lam" not in given and all(len(values) == 1 for values in given.values())
        scouts = may_scout and is_own_grid and named.name in FOR_TERMS.methods and has_terms(task.data)
        plans.append(SearchPlan(FOR_A_NAMED_LOSS if scouts else FOR_A_NAMED_METHOD, [named], for_words))
    if head is not None:
        for_vectors = {
            name: values for name, values in given.items() if all(name != text.name for text in TEXT_SETTINGS)
        }
        preset = FOR_A_NETWORK_ON_EMBEDDINGS if head.name == KERNEL_HEADS[1] else FOR_EMBEDDINGS
        plans.append(SearchPlan(preset, [head], for_vectors))
    if task.guide is not None:
        rule = {setting.name: given[setting.name] for setting in RULE_SETTINGS if setting.name in given}
        views: list[Grid] = [{}] if task.encoder is None else [{}, {"layers": (1,)}]
        plans += [SearchPlan(FOR_A_LIST, [FROM_THE_LIST], rule | view) for view in views]
        size = task.data.size, len(task.labels.names), task.labels.kind, len(task.guide.pool)
        if task.encoder is not None and POOL_NETWORK_METHOD.suits(*size):
            plans.append(SearchPlan(FOR_A_LIST, [POOL_NETWORK_METHOD], rule | views[-1]))
    return plans


def run_plans(search: Search, plans: Sequence[SearchPlan]) -> Search:
    """The search, with the plans' trials in its log."""
    search = _judged_for(search, plans)
    for preset, methods, given in plans:
        traits = traits_of(search.task, given)
        for stage in preset.stages:
            for group in _groups(stage, methods):
                if stage.when in traits and not search.out_of_time():
                    _run_stage(stage, Context(search, group, given, traits))
    return search


def _judged_for(search: Search, plans: Sequence[SearchPlan]) -> Search:
    preset = plans[0].preset
    return replace(search, judge=Judge(search.task, preset.subtracts_brier, blends=len(plans) > 1 or preset.blends))


def bytes_to_start(search: Search, plans: Sequence[SearchPlan]) -> int:
    """The least memory for the first step. Later steps are left out if they need more than there is."""
    search, (preset, methods, given) = _judged_for(search, plans), plans[0]
    context = Context(search, methods, given, traits_of(search.task, given))
    method, grid, _ = next(preset.stages[0].steps[0].proposals(context))
    if preset.most_rows_for_folds is not None and search.task.data.size > preset.most_rows_for_folds:
        search = search.on(last_fold(search.task))
    return search.bytes_needed(method, grid)


def _leaves_out(search: Search, method: Method, grid: Grid) -> bool:
    """Whether the grid needs more memory than there is. If so, a notice says that it is left out."""
    needed = search.bytes_needed(method, grid)
    if needed > search.runner.memory.limit:
        what = " on ".join([method.name, *grid.get("features", ())[:1]])
        size = search.runner.memory.advice(needed)
        advice = Message(option("memory", size), f"--memory {size}", ("memory",))
        search.runner.progress.notice(f"The search left out {what}, which needs " + advice + ".")
    return needed > search.runner.memory.limit


def _in_time(search: Search, proposal: Proposal, is_first: bool) -> Proposal | None:
    """As much of the proposal as the time limit allows. The first is never dropped, since there must be a model."""
    method, grid, _ = proposal
    if search.deadline is None or seconds_for(search, method, grid) <= seconds_left(search) + _SECONDS_OF_GRACE:
        return proposal
    least = {name: values[:1] for name, values in grid.items()}
    seconds, notify = seconds_for(search, method, least), search.runner.progress.notice
    if not is_first and seconds > seconds_left(search):
        notify(f"The search left out {method.family({name: one for name, (one,) in least.items()})}, for lack of time.")
        return None
    if seconds > seconds_left(search) + _SECONDS_TO_MENTION:
        rows, labels = search.task.labels.matrix.shape
        notify(
            f"The time limit cannot be kept. There is no model without one trial of {method.name} and its fit on all "
            f"rows, and for {rows:,} rows and {labels:,} labels those may take {seconds:,.0f} s."
        )
    return Proposal(method, least, goes_further=False)


def _groups(stage: Stage, methods: Sequence[Method]) -> list[Sequence[Method]]:
    return [methods] if stage.only is None else [[method] for method in methods if method.name in stage.only]


def _is_worth_its_work(stage: Stage, context: Context) -> bool:
    search = context.search
    leaders = {family[0].method.name: best_of(family) for family in context.search.log.families()}
    if stage.is_local and search.task.data.size > _FEW_ROWS and "logistic" in leaders:
        neighbours = leaders.get("knn") or _unlogged_neighbours(search)
        if neighbours is not None:
            return bool(neighbours.verdict.criteria[0] >= leaders["logistic"].verdict.criteria[0])
    if stage.work is None:
        return True
    method, grid, _ = next(stage.steps[0].proposals(context))
    return is_within(stage.work, search, method, grid)


def _unlogged_neighbours(search: Search) -> Trial | None:
    """The best trial of knn, if that is quick. It stays out of the log, so it can never be chosen."""
    knn = METHODS["knn"]
    grid = starting_grid(search, knn, NEIGHBOURS)[0]
    if not is_within(WORK_FOR_QUICK_METHODS, search, knn, grid):
        return None
    fits = search.bytes_needed(knn, grid) <= search.runner.memory.limit
    return best_of(search.on(search.task.folds).try_grid(knn, grid)) if fits else None


def _run_stage(stage: Stage, context: Context) -> None:
    search = scout = context.search
    if search.log.trials and not _is_worth_its_work(stage, context):
        return
    if stage.scouting is not None:
        method, grid, _ = next(stage.steps[0].proposals(context))
        if folds := stage.scouting(search, method, grid):
            scout = search.on(folds)
            scout = scout.scouting(fewer_labels(scout.task)) if stage.is_whole_search else scout
        if stage.is_whole_search and search.deadline is not None:  # So that there is a model whenever time runs out.
            least = {name: values[:1] for name, values in grid.items()}
            if _in_time(search, Proposal(method, least), is_first=not search.log.trials):
                search.try_grid(method, least)
    for step in stage.steps:
        proposals = step.proposals(context._replace(search=scout))
        while not search.out_of_time() and (proposal := next(proposals, None)):
            is_first = not (search.log.trials or scout.log.trials)
            if not stage.is_whole_search and (proposal := _in_time(scout, proposal, is_first)) is None:
                continue
            method, grid, goes_further = proposal
            if not is_first and _leaves_out(search, method, grid):
                continue
            scout.tune(method, grid, fixed=context.given if goes_further else grid)
    if scout is not search and scout.log.trials:
        if stage.is_whole_search:
            search.log.scouted += scout.log.trials
        best = scout.log.best()
        if not search.out_of_time() and not (search.log.trials and _leaves_out(search, best.method, best.grid)):
            search.try_grid(best.method, best.grid)


def on_affordable_folds(search: Search, plans: Sequence[SearchPlan]) -> Search:
    """The search on folds that the plans can afford. Beside the encoding, any fit on an encoder's vectors is cheap."""
    folds = search.task.folds
    for preset, methods, given in plans:
        if preset.most_rows_for_folds is not None:
            folds = last_fold(search.task) if search.task.data.size > preset.most_rows_for_folds else folds
        elif (
            preset not in (FOR_A_LIST, FOR_GRADES, FOR_EMBEDDINGS, FOR_A_NETWORK_ON_EMBEDDINGS, FOR_TEXT_BESIDE_COLUMNS)
            and folds is search.task.folds
        ):
            folds = affordable_folds(search, methods, given)
    return search.on(folds)
