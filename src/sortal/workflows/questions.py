"""Plan a run for each of several questions, from one reading of the rows."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from sortal.diagnosis.diagnosis import diagnose
from sortal.errors import InputError, listed
from sortal.messages import option, worded
from sortal.model.model import Model
from sortal.model.questions import Questions
from sortal.options import TrainOptions
from sortal.reading.labelled import read_raw
from sortal.reading.labels.parsing import parse_labels
from sortal.reading.labels.structure import grades_in
from sortal.reading.raw.names import named, resolve
from sortal.reading.raw.table import RawTable, Request
from sortal.reading.read import read_training
from sortal.runners.threads import Runner
from sortal.workflows.finish import build_model, fit_members
from sortal.workflows.plan import Plan
from sortal.workflows.recipe import Recipe

_BY_THEIR_CLASSES = ("order", "positive", "cost")


def train_questions(data: Any, labels: Any, recipe: Recipe, runner: Runner, started: float) -> Model:
    plans, models, limit = plan_questions(data, labels, recipe, runner), {}, recipe.options.time_limit or 0
    for number, name in enumerate(names := list(plans), 1):
        plan = plans.pop(name)  # Its matrix goes with it.
        try:
            # Each may run until its share of any time limit is over.
            model = build_model(fit_members(plan, *plan.run(started - limit * 0.8 * (1 - number / len(names)))), data)
        except InputError as error:
            raise _about(name, error) from None
        model.training = replace(model.training, options=recipe.options.record())
        models[name] = model
    return Questions(models)


def plan_questions(data: Any, labels: Any, recipe: Recipe, runner: Runner, by_draws: bool = True) -> dict[str, Plan]:
    """A plan for each question, by its name. Whatever one of them refuses is refused before any search."""
    options = recipe.options
    for name in (name for name in ("classes", "unlabelled") if getattr(options, name) is not None):
        raise InputError(option(name) + " is for one question.", remedy=worded("Drop it, or give one {target}."))
    runner.progress.start("Reading")
    table = read_raw(data, labels, Request(options.reading, runner.progress.notice)).table
    targets = [
        tuple(resolve(one, list(table.columns), "target", table.source) for one in own) for own in options.target
    ]
    columns = [name for own in targets for name in own]
    for name in (name for name in columns if columns.count(name) > 1):
        raise InputError(f"Column {name!r} is in two questions. " + worded("Give it to one {target}."), column=name)
    for name in (resolve(one, list(table.columns), "use", table.source) for one in options.use):
        if name in columns:
            problem = f"Column {name!r} is a question, and no question is a feature of another."
            raise InputError(problem, remedy=worded("Take it out of {use}, or out of {target}."), column=name)
    each = {own[-1]: _options_for(own, columns, table, options) for own in targets}
    for name in _BY_THEIR_CLASSES:
        if getattr(options, name) and not any(getattr(own, name) for own in each.values()):
            raise InputError(option(name) + f" fits the classes of none of {listed(each)}. Correct it, or drop it.")
    runner, plans = replace(runner, shared={}), {}
    for name, own in each.items():
        try:
            dataset, schema = read_training(table, None, own.reading, runner.progress.notice)
            # Another question's answer is not known when this one is asked, so it groups no rows either.
            unused = {column: cells for column, cells in dataset.unused.items() if column not in columns}
            dataset = replace(dataset, unused=unused, draws=dataset.draws if by_draws else None)
            plan = Plan.of(diagnose(dataset, schema, own, runner), replace(recipe, options=own), runner)
        except InputError as error:
            raise _about(name, error) from None
        plans[name] = plan.with_room_for_trees()
    return plans


def _options_for(
    own: tuple[str, ...], columns: Collection[str], table: RawTable, options: TrainOptions
) -> TrainOptions:
    """The options for one question: no other is its feature, and it takes only what fits its classes."""
    others = [name for name in columns if name not in own]
    names = {name for row in parse_labels(table, own[-1:], lambda _: None, True, ("\0",)).rows for name in row}
    is_flat, fitting = len(own) == 1, sum(map(grades_in(options.order, names).has, names))
    is_graded = is_flat and options.order and 2 * fitting > len(names)  # A stray cell is then refused by name.
    return replace(
        options,
        target=(own,),
        label=own,
        ignore=(*options.ignore, *others),
        order=options.order if is_graded else (),
        positive=tuple(one for one in options.positive if is_flat and not is_graded and named(one, names)),
        cost=tuple(one for one in options.cost if names.issuperset(one[:2])),
    )


def _about(question: str, error: InputError) -> InputError:
    error.problem = f"For the question {question!r}: " + error.problem
    return error
