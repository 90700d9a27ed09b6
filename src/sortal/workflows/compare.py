"""Several methods, saved models and outside predictions, judged on the same rows."""

import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sortal.data.fingerprints import fingerprints, overlap_warnings, to_keep
from sortal.data.schema import positive_class
from sortal.diagnosis.diagnosis import diagnose
from sortal.errors import InputError, listed
from sortal.messages import Message, worded
from sortal.methods.base import Method
from sortal.methods.registry import METHODS
from sortal.metrics.names import RANKING, metric_named
from sortal.model.drift import DriftMonitor
from sortal.model.evaluating import answers_of
from sortal.model.loading import load
from sortal.model.model import Model
from sortal.option_table import between, taking
from sortal.options import TrainOptions
from sortal.output.public import Comparison
from sortal.reading.labels.matching import known_spellings
from sortal.reading.raw.names import named
from sortal.reading.raw.options import READING, ReadOptions
from sortal.reading.read import read_test, read_training
from sortal.runners.progress import Callback, Progress
from sortal.runners.threads import Runner
from sortal.tuning.budget import WORK_FOR_A_GRID, grid_work
from sortal.tuning.choice import choose
from sortal.tuning.presets import FOR_A_NETWORK_ON_EMBEDDINGS, FOR_EMBEDDINGS
from sortal.tuning.search import Search
from sortal.tuning.space import accepts
from sortal.tuning.strategy import on_affordable_folds, plans_for, run_plans
from sortal.workflows.contest import Contest, Entry, judge, release_check
from sortal.workflows.finish import build_pipeline, candidates_of, fit_members
from sortal.workflows.outside_answers import read_answers
from sortal.workflows.plan import Plan, rows_and_labels, why_unsuited
from sortal.workflows.recipe import Recipe

_USUAL_MARGIN = 0.01
_DATA, _TOP_ALL = Message("data", "DATA"), Message("predict_frame.", "--top all.")


@taking(TrainOptions, "search", "cluster", *READING)
def compare(
    data: Any = None,
    labels: Any = None,
    /,
    *,
    test: Any = None,
    method: str | Sequence[str] = (),
    model: Any = (),
    baseline: Any = None,
    no_worse_than: float | None = None,
    predictions: Mapping[str, Any] | None = None,
    progress: bool | Callback | Progress = False,
    **keywords: Any,
) -> Comparison:
    """A ranking of methods, each tuned on `data` and judged on the same folds or on `test`, with tests.

    `test` is a path, a frame, or a pair of texts and labels. `model` is a saved model's path, a `Model`, a list of
    either, or a dict of them by name. `predictions` maps a name to a file or frame of another system's answers.
    `baseline` is the model that `model` would replace, and the result's `release` says whether it may.
    Other keywords are those of `train`.
    """
    names = [method] if isinstance(method, str) else method
    recipe = Recipe.of(TrainOptions.of(**TrainOptions.with_settings(keywords, "search", "cluster")), names)
    if not isinstance(predictions, Mapping | None):
        raise InputError(f"predictions takes a dict such as {{'theirs': 'answers.csv'}}, not {predictions!r}.")
    outsiders = Outsiders(named_models(model), dict(predictions or {})).against(baseline, no_worse_than)
    with recipe.running(progress) as runner:
        return run_comparison(data, labels, test, outsiders, recipe, runner, with_auto=not names or "auto" in names)


@dataclass(frozen=True)
class Outsiders:
    models: dict[str, Model]
    predictions: dict[str, Any]
    release: tuple[str, str, float] | None = None
    """The names of a new model and of its baseline, and how much worse it may be."""

    def against(self, baseline: Any, no_worse_than: float | None) -> "Outsiders":
        """These, with any baseline among the models."""
        if baseline is None:
            if no_worse_than is not None:
                raise InputError(
                    worded("{no_worse_than} needs the model to be no worse than. Name it with {baseline}.")
                )
            return self
        if len(self.models) != 1:
            raise InputError(worded("{baseline} checks one new model against an old one. Give exactly one {model}."))
        margin = _USUAL_MARGIN if no_worse_than is None else between(0, 1)("no_worse_than", no_worse_than)
        (new,), name = self.models, "baseline" if isinstance(baseline, Model) else os.fspath(baseline)
        name += " (baseline)" * (name == new)
        return Outsiders(self.models | named_models({name: baseline}), self.predictions, (new, name, margin))


def named_models(given: Any) -> dict[str, Model]:
    if not isinstance(given, Mapping):
        several = [given] if isinstance(given, str | os.PathLike | Model) else list(given or ())
        given = {f"model {n}" if isinstance(one, Model) else os.fspath(one): one for n, one in enumerate(several, 1)}
    return {str(name): one if isinstance(one, Model) else load(one) for name, one in given.items()}


def run_comparison(
    data: Any, labels: Any, test: Any, outsiders: Outsiders, recipe: Recipe, runner: Runner, with_auto: bool = False
) -> Comparison:
    """The comparison, from a runner that is already set up."""
    options, reading = recipe.options, recipe.options.reading
    notify, has_outsiders = runner.progress.notice, bool(outsiders.models or outsiders.predictions)
    if data is None and (test is None or not has_outsiders or recipe.methods):
        raise InputError("Give " + _DATA + worded(" to train the methods on, or {test} with {model} or {predictions}."))
    if data is None and options.encoder is not None:
        raise InputError(
            worded("{encoder} is for training, and there is no ") + _DATA + ". A saved model holds its own, so drop it."
        )
    names = [*outsiders.models, *outsiders.predictions]
    if clashes := sorted({name for name in names if name in METHODS or names.count(name) > 1}):
        raise InputError(f"{listed(clashes)} would name two systems. Give the model or predictions another name.")
    trains = data is not None and (test is not None or recipe.methods is not None or not has_outsiders)
    judged = (data, labels) if test is None else rows_and_labels(test)
    if options.dev is not None and test is None and has_outsiders:
        raise InputError(
            worded("With {dev}, models and predictions need {test}, so that all are judged on the same rows.")
        )

    runner.progress.start("Reading")
    # A model that weighs its rows leads, so that the figures do not hang on the order of the models.
    plan = None
    first_model = max(
        outsiders.models.values(), key=lambda one: bool(one.pipeline.schema.columns("weight")), default=None
    )
    if trains or first_model is None:
        rows, their_labels = (data, labels) if trains else judged
        dataset, schema = read_training(rows, their_labels, reading, notify)
        counts = dataset.labels.counts
    else:
        schema, counts = first_model.pipeline.schema, first_model.training.label_counts
    if trains:
        plan = Plan.of(diagnose(dataset, schema, options, runner), recipe, runner)
        dataset, schema = plan.diagnosis.data, plan.diagnosis.schema
        plan.diagnosis.announce(runner.progress)
    if (trains and test is not None) or (not trains and first_model is not None):
        dataset = read_test(*judged, schema, reading, notify, counts)
    everything = np.arange(dataset.size)
    groups = everything if dataset.groups is None else dataset.groups
    contest = Contest(dataset, schema, everything, groups, f"tested on {dataset.source}", counts)
    default_metric = None if trains or first_model is None else first_model.training.metric
    metric = metric_named(options.metric or default_metric, schema.kind)

    # Outsiders go first, so that a fault in one is met before any time is spent on training.
    for name, model in outsiders.models.items():
        contest.entries.append(_saved_model(name, model, judged, reading, contest, runner))
    for name, source in outsiders.predictions.items():
        found = read_answers(source, dataset, schema, notify)
        if metric in RANKING and any(len(row) < len(counts) for row in found.probabilities or ()):
            notify(f"{name} lacks some labels' probabilities, which lowers its {metric}. Predict with " + _TOP_ALL)
        its_labels = sorted({label for row in (*found.labels, *(found.probabilities or ())) for label in row})
        spellings = known_spellings(its_labels, [label for label in counts if label not in its_labels])
        contest.entries.append(
            Entry(
                name,
                [spellings.get(label, label) for label in its_labels],
                found.in_columns(its_labels),
                has_probabilities=found.probabilities is not None,
            )
        )
    if plan is not None:
        if test is not None:
            contest.warnings += overlap_warnings(to_keep(fingerprints(plan.search.task.data)), dataset)
        _run_methods(contest, plan, with_auto, on_test=test is not None)
    inputs = [*outsiders.predictions.values(), *(one.training.sources for one in outsiders.models.values())]
    comparison = judge(contest, metric, options.seed, runner).made_from(
        data, test, options.dev, options.encoder, *inputs
    )
    if outsiders.release is None:
        return comparison
    costs = [] if options.metric else _costs_of(outsiders.release[:2], outsiders.models, contest)
    return replace(comparison, release=release_check(comparison, contest, *outsiders.release, options.seed, costs))


def _costs_of(names: Sequence[str], models: Mapping[str, Model], contest: Contest) -> list[tuple[str, str, float]]:
    """The costs of the first of these models that has any, with the classes spelled as the contest has them."""
    for name in names:
        if costs := models[name].pipeline.decider.costs:
            labels = next(entry.labels for entry in contest.entries if entry.name == name)
            return [(labels[truth], labels[answer], cost) for truth, answer, cost in costs.listed]
    return []


def _saved_model(
    name: str, model: Model, judged: tuple[Any, Any], reading: ReadOptions, contest: Contest, runner: Runner
) -> Entry:
    if model.pipeline.schema.kind != contest.schema.kind:
        raise InputError(f"{name} is a {model.task} model, and the task here is not. Leave it out.")
    if _merges_otherwise(model, contest, reading):
        merged = model.pipeline.schema.positive_labels
        own = worded("with {positive}") + f", for {listed(merged)}" if merged else worded("without {positive}")
        raise InputError(
            f"{name} and the rest differ in what counts as positive: it was trained " + own + ". Train them all alike."
        )
    dataset = contest.dataset
    if model.pipeline.schema != contest.schema:
        # The contest's weights settle which rows count.
        weighted = () if dataset.weights is None else contest.schema.columns("weight")
        roles = {name: role for name, role in model.pipeline.schema.roles.items() if role != "weight"}
        reading = replace(reading, weight=reading.weight or next(iter(weighted), None))
        dataset = read_test(*judged, replace(model.pipeline.schema, roles=roles), reading, runner.progress.notice)
    if dataset.size != contest.dataset.size:
        raise InputError(
            f"{name} reads other labels from {dataset.source} than the rest do. Name them with " + worded("{label}.")
        )
    started = time.perf_counter()
    monitor = DriftMonitor(model.pipeline, model.training, with_every_answer=False, name=name)
    answers = answers_of(model.pipeline, dataset, runner, monitor=monitor)
    leaks = [warning for warning in model.training.warnings if warning.kind == "leak"]
    contest.warnings += [*overlap_warnings(model.pipeline.trained_on, dataset, name), *leaks]
    contest.warnings += monitor.warnings()
    settings = {"method": model.method, **model.settings}
    if len(members := model.training.members) > 1:
        settings["members"] = " + ".join(f"{one.method} on {one.view}" for one in members)
    spellings = known_spellings(model.labels, [label for label in contest.counts if label not in model.labels])
    seconds, withheld = time.perf_counter() - started, None
    if model.pipeline.schema.kind.multi_label and model.pipeline.familiarity is not None:
        withheld = answers_of(replace(model.pipeline, familiarity=None), dataset, runner).assigned
    labels = [spellings.get(label, label) for label in model.labels]
    return Entry(name, labels, answers, settings, seconds, withheld=withheld)


def _merges_otherwise(model: Model, contest: Contest, reading: ReadOptions) -> bool:
    if set(model.pipeline.schema.positive_labels) != set(contest.schema.positive_labels):
        return True
    # With nothing to train, the first model settles the classes, and --positive can only agree.
    positive = positive_class(contest.counts, contest.schema)
    settled = contest.schema.positive_labels or ([] if positive is None else [list(contest.counts)[positive]])
    wanted = {named(label, settled) or named(label.strip("'"), settled) for label in reading.positive}
    return bool(wanted) and wanted != set(settled)


def _run_methods(contest: Contest, plan: Plan, with_auto: bool, on_test: bool) -> None:
    search, recipe = plan.search, plan.recipe
    runs = {
        method.name: plans_for(search.task, method, recipe.grid) for method in _methods_to_run(contest, search, recipe)
    }
    if with_auto and all(entry.name != "auto" for entry in contest.entries):
        try:
            runs = {"auto": plans_for(search.task, None, recipe.grid), **runs}
        except InputError:
            contest.skipped["auto"] = "None of its methods takes the given settings."
    folds = on_affordable_folds(search, [plan for plans in runs.values() for plan in plans]).task.folds
    if not on_test:
        contest.dataset = search.task.data
        contest.order, contest.groups, contest.scheme = (
            folds.order,
            folds.groups[folds.order],
            plan.diagnosis.scheme(folds),
        )
        contest.entries = [replace(entry, answers=entry.answers.take(folds.order)) for entry in contest.entries]
    for name, plans in runs.items():
        started = time.perf_counter()
        try:
            if name == "auto":  # Just as `train` does it.
                own, chosen = replace(plan, recipe=replace(recipe, methods=None), search=search.on(folds)).run()
            else:
                chosen = choose(own := run_plans(search.on(folds), plans))
            answers = chosen.card.answers
            if on_test:
                answers = answers_of(build_pipeline(fit_members(plan, own, chosen))[0], contest.dataset, own.runner)
        except ConnectionError:  # Without the cluster, no other method can run either.
            raise
        except Exception as error:  # Whatever went wrong with one method, the rest are still worth having.
            contest.failures[name] = _reason(error)
            search.runner.progress.notice(f"{name} failed: " + _reason(error))
            continue
        seconds, settings = time.perf_counter() - started, chosen.trials[0].settings
        if len(chosen.trials) > 1:
            settings = {"method": "blend", "members": " + ".join(f"{t.method.name} on {t.view}" for t in chosen.trials)}
        elif name == "auto":
            settings = {"method": chosen.method, **settings}
        # The default search's candidates would blur the other methods' own curves.
        candidates = () if name == "auto" else candidates_of(own.log)
        contest.entries.append(Entry(name, own.task.labels.names, answers, settings, seconds, candidates))
        contest.on_training[name] = chosen.card.value(own.task.metric)
    contest.warnings += plan.diagnosis.warnings
    contest.warnings += () if on_test else folds.warnings


def _methods_to_run(contest: Contest, search: Search, recipe: Recipe) -> list[Method]:
    methods = []
    for method in recipe.methods or METHODS.values():
        unsuited = why_unsuited(method, search.task) if accepts(method, recipe.grid) else "It lacks a given setting."
        if unsuited is None and recipe.methods is None and search.task.data.texts and method.for_tables:
            plan = plans_for(search.task, method, recipe.grid)[0]
            on_vectors = plan.preset in (FOR_EMBEDDINGS, FOR_A_NETWORK_ON_EMBEDDINGS)
            too_slow = not on_vectors and grid_work(search, method, plan.given) > WORK_FOR_A_GRID / 5
            unsuited = "It is slow on this much text. Name it as a method to run it." if too_slow else None
        if unsuited is None:
            methods.append(method)
        else:
            (contest.skipped if recipe.methods is None else contest.failures)[method.name] = unsuited
    return methods


def _reason(error: Exception) -> str:
    return error.message if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
