"""Settle the folds, the metric and the room of a search, and then make it."""

from dataclasses import dataclass, replace
from typing import Any, Self

from sortal.data.dataset import LabelledData
from sortal.data.schema import positive_class
from sortal.diagnosis.diagnosis import Diagnosis
from sortal.errors import InputError, listed
from sortal.features.view import Representation
from sortal.messages import Message, option, worded
from sortal.methods.base import Method
from sortal.methods.registry import METHODS
from sortal.metrics.names import metric_named
from sortal.options import CUTS, TrainOptions
from sortal.reading.raw.table import Notify
from sortal.reading.read import read_test
from sortal.runners.threads import Runner
from sortal.solvers.boosting import why_no_lightgbm
from sortal.targets.grades import Grades
from sortal.tuning.choice import Choice, choose, judged_on
from sortal.tuning.folds import Folds, make_folds
from sortal.tuning.search import Search
from sortal.tuning.space import TEXT_SETTINGS
from sortal.tuning.strategy import SearchPlan, bytes_to_start, on_affordable_folds, plans_for, run_plans, worth_trying
from sortal.tuning.task import Task
from sortal.tuning.traits import has_terms
from sortal.tuning.validation import from_random_rows, later_rows, with_dev
from sortal.workflows.recipe import Recipe

_SHARE_OF_COPIES_TO_MENTION = 0.1
_SHARE_OF_TIME_TO_SEARCH = 0.8  # The final fit still has to come, and costs about a fifth of a short search.
_BYTES_FOR_LIGHTGBM = 120_000_000  # It imports pandas, scikit-learn and Dask, if they are installed.


@dataclass(frozen=True)
class Plan:
    recipe: Recipe
    diagnosis: Diagnosis
    search: Search
    """It has no trials yet, but keeps the features that planning counts."""

    @classmethod
    def of(cls, diagnosis: Diagnosis, recipe: Recipe, runner: Runner) -> Self:
        data, schema, options, notify = diagnosis.data, diagnosis.schema, recipe.options, runner.progress.notice
        _check_settings(data, recipe, notify)
        positive, target, named = positive_class(data.labels.counts, schema), recipe.target, options.metric
        if target is not None:
            target.check_task(data.labels.kind, positive)
            named = named or (None if positive is None else target.binary_metric)
        if any(getattr(options, name) for name in CUTS):  # These judge each answer as right or wrong.
            named = named or ("accuracy" if isinstance(data.labels.kind, Grades) else None)
        metric = metric_named(named, data.labels.kind)
        deep_lists = recipe.costs_among(data.labels) is not None or options.min_recall is not None
        data, folds = _with_folds(diagnosis, options, notify)
        encoder = recipe.encoder_for(data, runner)
        task = Task(data, folds, metric, positive, options.seed, deep_lists, encoder, options.store_rows)
        return cls(recipe, diagnosis, Search.of(task, runner))

    @property
    def options(self) -> TrainOptions:
        return self.recipe.options

    def bytes_needed(self) -> int:
        """The least memory for the search's first step."""
        return bytes_to_start(self.search, self._steps())

    def fits_in_memory(self) -> bool:
        return self.bytes_needed() <= self.search.runner.memory.limit

    def with_room_for_trees(self) -> Self:
        """The plan with memory set aside for LightGBM if it may load that, or without trees if they do not fit."""
        runner, recipe, names = self.search.runner, self.recipe, self._method_names()
        if not runner.memory.taken or "trees" not in names:
            return self
        only_for_trees = {setting.name for setting in METHODS["trees"].settings} - {"lam", "top_features"}
        if recipe.methods is None and not only_for_trees & recipe.grid.keys():
            without = replace(self, recipe=replace(recipe, among=tuple(name for name in names if name != "trees")))
            if (needed := _BYTES_FOR_LIGHTGBM + without.bytes_needed()) > runner.memory.limit:
                limit = option("memory", runner.memory.advice(needed))
                if without.fits_in_memory():
                    runner.progress.notice("The search left out trees, which need " + limit + ".")
                return without
        runner = replace(runner, memory=runner.memory.less(_BYTES_FOR_LIGHTGBM))
        return replace(self, search=replace(self.search, runner=runner))

    def run(self, started: float = 0) -> tuple[Search, Choice]:
        """The search with its trials made, and what it settles on. Any time limit counts from `started`."""
        search, steps, judging = self.search, self._steps(), self.search.task.folds
        if self.options.time_limit is not None:
            search = replace(search, deadline=started + _SHARE_OF_TIME_TO_SEARCH * self.options.time_limit)
        if self.recipe.methods is None and "trees" in self._method_names() and (reason := why_no_lightgbm()):
            search.runner.progress.notice(f"Going on without trees. {reason}")
        # The rows that were drawn at random are too few to choose among settings.
        search = run_plans(on_affordable_folds(search.on(judging.plain or judging), steps), steps)
        if search.out_of_time():
            search.runner.progress.notice(
                "The time limit ended the search, so the model is the best found by then. Its fit on all rows remains, "
                "as there is no model without it."
            )
        return (search, choose(search)) if judging.plain is None else judged_on(search, choose(search), judging)

    def _method_names(self) -> list[str]:
        """Those that the search may try, as far as trees go."""
        task, recipe = self.search.task, self.recipe
        if recipe.methods is not None:
            return [method.name for method in recipe.methods]
        is_text = has_terms(task.data) and not (task.data.numbers or task.data.categories)
        return [] if is_text else worth_trying(task, recipe.grid, recipe.among)

    def _steps(self) -> list[SearchPlan]:
        task, named = self.search.task, self.recipe.methods[0] if self.recipe.methods else None
        if named is not None and (reason := why_unsuited(named, task)):
            message = f"{named.name} does not suit {task.data.source}: " + reason + "." * (reason[-1] != ".")
            raise InputError(message, option="method")
        return plans_for(task, named, self.recipe.grid, self.recipe.among, may_scout=True)


def why_unsuited(method: Method, task: Task) -> str | None:
    if task.encoder is not None and method.representation == Representation.COUNTS:
        return worded("it counts terms, and cannot use the vectors of {encoder}")
    if task.data.weights is not None and not method.takes_weights:
        return worded("it cannot weigh rows. Drop {weight}, or choose another method")
    return method.unsuited_to(task.data)


def rows_and_labels(data: Any) -> tuple[Any, Any]:
    """The rows and any labels beside them, from a path, a frame, or a pair of texts and labels."""
    return data if isinstance(data, tuple) and len(data) == 2 else (data, None)


def _check_settings(data: LabelledData, recipe: Recipe, notify: Notify) -> None:
    grid, for_text = recipe.grid, [setting.name for setting in TEXT_SETTINGS if setting.name in recipe.grid]
    if for_text and not data.texts:
        raise InputError(f"{data.source} holds no text, so drop {listed(for_text)}.")
    if data.labels.kind.multi_label and set(grid.get("sampling", ())) - {"none"}:
        raise InputError("sampling needs one label a row. For multi-label data, set positive_weight or balance.")
    if not data.labels.kind.multi_label and len(weights := grid.get("positive_weight", ())) == 1 and weights[0] != 1:
        notify(
            "positive_weight changes the fit, but the cut is chosen afterwards and undoes most of it. To make one "
            "mistake dearer than another, use " + Message("cost={(truth, answer): v}.", "--cost TRUTH ANSWER V.")
        )


def _with_folds(diagnosis: Diagnosis, options: TrainOptions, notify: Notify) -> tuple[LabelledData, Folds]:
    """The rows, with any dev set after them, and their folds."""
    data = diagnosis.data
    if options.dev is not None:
        dev = read_test(*rows_and_labels(options.dev), diagnosis.schema, options.reading, notify, data.labels.names)
        return with_dev(data, dev, options.seed, notify)
    if data.times is not None:
        return data, later_rows(data, data.times, options.folds, with_gap=not options.time)
    if data.draws is not None:
        return data, from_random_rows(data, options.folds, options.seed)
    folds = make_folds(data, data.labels.matrix, options.folds, options.seed)
    if len(folds.splits) < options.folds:
        notify(f"There are too few distinct rows for {options.folds} folds, so {len(folds.splits)} are used.")
    copies = data.size - folds.groups.max() - 1
    if data.groups is None and copies >= _SHARE_OF_COPIES_TO_MENTION * data.size:
        notify(f"{copies:,} of the {data.size:,} rows are copies or near-copies. Each set stays in one fold.")
    return data, folds
