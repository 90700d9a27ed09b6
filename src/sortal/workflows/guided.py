"""Training with a list of classes, unlabelled rows, or both."""

import random
from dataclasses import replace
from typing import Any

import numpy as np

from sortal.data.class_list import ClassList, Guide
from sortal.data.dataset import LabelledData, Labels, in_columns
from sortal.data.fingerprints import fingerprints, to_keep
from sortal.data.schema import Schema
from sortal.diagnosis.diagnosis import diagnose
from sortal.errors import InputError, listed, unknown_choice
from sortal.messages import option, worded
from sortal.methods.base import Fold
from sortal.model.model import Model
from sortal.options import TrainOptions
from sortal.reading.labels.affirmative import with_affirmative
from sortal.reading.labels.structure import grades_in
from sortal.reading.lists.class_list import names_a_file, read_class_list
from sortal.reading.lists.rows import Rows, read_rows
from sortal.reading.raw.options import ReadOptions
from sortal.reading.raw.table import Notify
from sortal.reading.read import read_inputs
from sortal.results.guidance import FEWEST_ROWS_TO_JUDGE, Guidance
from sortal.runners.threads import Runner
from sortal.scorers.registry import CLASS_LIST
from sortal.targets.kinds import TargetKind
from sortal.targets.levels import Levels
from sortal.tuning.folds import Folds
from sortal.tuning.guided import most_pool_rows
from sortal.tuning.search import Search
from sortal.tuning.task import Task
from sortal.workflows.finish import build_model, fit_members
from sortal.workflows.plan import Plan
from sortal.workflows.recipe import Recipe
from sortal.workflows.unchecked import refuse_what_needs_labels, unchecked_model

_MOST_POOL_CHARACTERS = 20_000_000
_STAND_INS_A_CLASS, _STAND_INS_ALWAYS_AFFORDED = 5, 500


def train_guided(data: Any, labels: Any, recipe: Recipe, runner: Runner, started: float) -> Model:
    """The model. With enough labelled rows, the list and the pool are members that the folds weigh."""
    options, notify = recipe.options, runner.progress.notice
    for name, why in (("cluster", "are learned from in memory, not in shards"), ("dev", "are weighed by folds")):
        if getattr(options, name) is not None:
            raise InputError(f"A list of classes and unlabelled rows {why}.", remedy="Drop " + option(name) + ".")
    runner.progress.start("Reading")
    given = None if options.classes is None else read_class_list(options.classes, notify)
    rows = read_rows(data, labels, given, replace(options.reading, positive=(), order=()), notify)
    is_judged = rows.labelled.size >= FEWEST_ROWS_TO_JUDGE and len(rows.labelled.labels.names) > 1
    if not is_judged:
        if given is None:
            problem = f"Unlabelled rows alone need {FEWEST_ROWS_TO_JUDGE} labelled ones, of two classes or more."
            raise InputError(problem, remedy=worded("Label more, or list the classes with {classes}."))
        refuse_what_needs_labels(recipe)
    answerable = {*rows.classes.leaves, *rows.labelled.labels.names}
    kind = _kind(rows, answerable, options, notify)
    labelled = rows.labelled.labelled(replace(rows.labelled.labels, kind=kind))
    rows, names = rows._replace(labelled=labelled, schema=replace(rows.schema, kind=kind)), kind.ordered(answerable)
    schema = _with_names(rows, names, options)
    guide = Guide(rows.classes, _pool(rows, len(names), options, runner))
    if is_judged:
        model = _judged_model(rows.labelled, names, schema, guide, recipe, runner, started)
    elif guide.pool or rows.labelled.size:
        model = unchecked_model(_among(rows.labelled, names), rows.everything, schema, guide, recipe, runner)
    else:
        raise InputError(f"Every text in {rows.everything.source} is empty.", remedy=worded("Check {text}."))
    guidance = Guidance(schema.kind.name, len(names) * (given is not None), len(guide.pool))
    files = data, options.unlabelled, options.encoder, options.classes if names_a_file(options.classes) else None
    training = replace(model.training, guidance=guidance).made_from(*files)
    return Model(replace(model.pipeline, classes=given), training)


def _kind(rows: Rows, names: set[str], options: TrainOptions, notify: Notify) -> TargetKind:
    """That of the rows, unless the options make the classes grades, or the list puts them in levels."""
    kind, branches = rows.schema.kind, [rows.classes.branch(name) for name in names]
    depth = max(map(len, branches))
    if kind.multi_label:
        if options.order:
            raise InputError(worded("Grades are one class a row, and these rows have lists. Drop {order}."))
        if depth > 1:
            notify("A path needs one label a row, so the answers do not name the list's parents.")
        return kind
    if options.order:
        return grades_in(options.order, names)
    if isinstance(kind, Levels):
        return kind.with_branches(one[-len(kind.levels) :] for one in branches if one[-1] not in kind.branches)
    levels = tuple(f"level_{number + 1}" for number in range(depth))
    return kind if depth == 1 else Levels(levels, {}).with_branches(branches)


def _with_names(rows: Rows, names: tuple[str, ...], options: TrainOptions) -> Schema:
    """The schema for all the classes, and not only those that rows have."""
    schema = rows.schema if set(names) == set(rows.labelled.labels.names) else replace(rows.schema, label_type="str")
    if not options.positive:
        return with_affirmative(schema, names)
    if len(names) > 2 or len(options.positive) > 1 or schema.kind.multi_label:
        raise InputError(worded("{positive} cannot merge classes that are learned from their names. Drop it."))
    if options.positive[0] not in names:
        raise unknown_choice(option("positive") + " label", options.positive[0], names)
    return replace(schema, positive=options.positive[0])


def _pool(rows: Rows, classes: int, options: TrainOptions, runner: Runner) -> list[str]:
    """The distinct texts that no labelled row has, or a sample of very many."""
    texts = dict.fromkeys(rows.everything.documents())
    if options.unlabelled is not None:
        roles = {name: role for name, role in rows.schema.roles.items() if role in ("text", "label", "id")}
        # Columns are found by name, unless they have none.
        schema = replace(rows.schema, roles=dict.fromkeys(rows.schema.roles, "ignored") | roles)
        for chunk in read_inputs(options.unlabelled, schema, ReadOptions(), runner.progress.notice):
            texts |= dict.fromkeys(chunk.documents())
    labelled = set(rows.labelled.documents())
    pool = [text for text in texts if text.strip() and text not in labelled]
    by_length = _MOST_POOL_CHARACTERS * len(pool) // max(sum(map(len, pool)), 1)
    if len(pool) <= (most := max(min(most_pool_rows(classes), by_length), 1)):
        return pool
    runner.progress.notice(f"It learns from {most:,} of the {len(pool):,} unlabelled texts, drawn at random.")
    return random.Random(options.seed).sample(pool, most)


def _among(data: LabelledData, names: tuple[str, ...]) -> LabelledData:
    return data.labelled(Labels(names, in_columns(data.labels, names), data.labels.kind))


def _judged_model(
    data: LabelledData,
    names: tuple[str, ...],
    schema: Schema,
    guide: Guide,
    recipe: Recipe,
    runner: Runner,
    started: float,
) -> Model:
    diagnosis = diagnose(data, schema, recipe.options, runner)
    plan = Plan.of(replace(diagnosis, data=_among(diagnosis.data, names)), recipe, runner)
    data = plan.search.task.data
    plan = replace(
        plan, search=Search.of(replace(_with_stand_ins(plan.search.task, guide.classes), guide=guide), runner)
    )
    fitted = fit_members(plan, *plan.run(started))
    counts, prints = data.labels.counts, to_keep(fingerprints(data, private=True))
    unlearned = [name for name, count in fitted.label_counts.items() if not count]
    if unlearned and all(member.method != CLASS_LIST for member in fitted.members):
        runner.progress.notice(f"The list did not help on held-out rows, and no row has {listed(unlearned)}.")
    return build_model(fitted._replace(rows=data.size, label_counts=counts, trained_on=prints, sample=data), None)


def _with_stand_ins(task: Task, classes: ClassList) -> Task:
    """The task, with the list's texts as rows that are never held out: a name for each class that rows have.

    A class that no row has gets all its texts. No held-out row can speak for it, so the folds might drop the list and
    leave it no way to be answered. Where such classes are many, so are those with one row, which speak for the list.
    """
    data, labels = task.data, task.labels
    own = {name: classes.by_label[name].texts for name in labels.names}
    pairs = [
        (name, own[name][at % len(own[name])].words)
        for name, count in labels.counts.items()
        for at in range(0 if count else max(len(own[name]), _STAND_INS_A_CLASS))
    ]
    pairs *= len(pairs) <= max(data.size // 2, _STAND_INS_ALWAYS_AFFORDED)
    pairs += [(name, own[name][0].words) for name, count in labels.counts.items() if count]
    count = len(pairs)
    first, added = next(iter(data.texts)), Labels.of([[name] for name, _ in pairs], labels.kind)
    stand_ins = LabelledData(
        data.source,
        count,
        {column: [text * (column == first) for _, text in pairs] for column in data.texts},
        ids=[""] * count,
        groups=None if data.groups is None else data.groups.max() + 1 + np.arange(count),
        numbers={name: np.full(count, np.nan) for name in data.numbers},
        categories={name: [None] * count for name in data.categories},
        places=np.zeros(count, np.int64),
        weights=None if data.weights is None else np.full(count, data.weights.mean()),
        labels=replace(labels, matrix=in_columns(added, labels.names)),
    )
    return replace(task, data=data.concat(stand_ins), folds=_always_training(task.folds, data.size, count))


def _always_training(folds: Folds, first: int, count: int) -> Folds:
    return replace(
        folds,
        splits=[Fold(np.r_[fold.training, first : first + count], fold.held_out) for fold in folds.splits],
        groups=np.r_[folds.groups, folds.groups.max() + 1 + np.arange(count)],
        plain=folds.plain and _always_training(folds.plain, first, count),
    )
