"""From labelled data to the labels that deserve a second look."""

from dataclasses import replace
from typing import Any

import numpy as np

from sortal.data.dataset import Dataset
from sortal.diagnosis.diagnosis import Diagnosis, diagnose
from sortal.option_table import taking
from sortal.options import TrainOptions
from sortal.output.access import Sources
from sortal.output.audit import Audit
from sortal.reading.raw.options import READING
from sortal.reading.read import read_training
from sortal.results.audit import Conflict, Copies, Suspect
from sortal.runners.progress import Callback, Progress
from sortal.runners.threads import Runner
from sortal.tuning.choice import Choice, choose
from sortal.tuning.folds import make_folds
from sortal.tuning.search import Search
from sortal.workflows.label_faults import conflicting_copies, doubts, inseparable_pairs, labels_of
from sortal.workflows.plan import Plan
from sortal.workflows.questions import plan_questions
from sortal.workflows.recipe import Recipe


@taking(TrainOptions, "method", "search", *READING)
def audit(data: Any, labels: Any = None, /, *, progress: bool | Callback | Progress = False, **keywords: Any) -> Audit:
    """Rows that may be mislabelled, copies whose labels conflict, and labels that cannot be told apart.

    The arguments are those of `sortal.train`. Each row is judged by a tuned model that did not see it.
    """
    options = TrainOptions.of(**TrainOptions.with_settings(keywords, "method", "search"))
    recipe = Recipe.of(options)
    with recipe.running(progress) as runner:
        sources = Sources.of(data, options.dev, options.encoder)
        if len(options.target) > 1:
            plans = plan_questions(data, labels, recipe, runner, by_draws=False)
            return Audit.of_questions({name: _audited(plans.pop(name), runner) for name in list(plans)}, sources)
        runner.progress.start("Reading")
        dataset, schema = read_training(data, labels, options.reading, runner.progress.notice)
        dataset = replace(dataset, draws=None)  # Every row is to be judged.
        plan = Plan.of(diagnose(dataset, schema, options, runner), recipe, runner)
        return replace(_audited(plan, runner), sources=sources)


def _audited(plan: Plan, runner: Runner) -> Audit:
    plan.diagnosis.announce(runner.progress)
    for warning in plan.diagnosis.warnings:
        runner.progress.warn(warning)
    options, dataset = plan.options, plan.diagnosis.data
    # A wrong class may rank far down, and its probability is the score.
    task = replace(plan.search.task, deep_lists=not dataset.labels.kind.multi_label)
    search, choice = replace(plan, search=Search.of(task, plan.search.runner)).run()
    if options.dev is not None or len(search.task.folds.order) < dataset.size:
        scheme = search.task.folds.scheme.removesuffix(", cross-fitted")
        runner.progress.notice(f"The settings were chosen on the {scheme}. Folds now judge every row with them.")
        folds = make_folds(dataset, dataset.labels.matrix, options.folds, options.seed)
        search = Search.of(replace(task, data=dataset, folds=folds), runner)
        search = replace(search, judge=replace(search.judge, blends=len(choice.trials) > 1))
        for trial in choice.trials:
            search.try_grid(trial.method, trial.grid)
        choice = choose(search)
    runner.progress.start("Auditing")
    return _findings(search, choice, replace(plan.diagnosis, data=replace(dataset, times=None)))


def _findings(search: Search, choice: Choice, diagnosis: Diagnosis) -> Audit:
    dataset, labels = search.task.data, search.task.labels
    probabilities = choice.card.answers.probabilities[np.argsort(search.task.folds.order)].astype(np.float64)
    places = range(1, dataset.size + 1) if dataset.places is None else dataset.places.tolist()

    def given(row: int) -> list[str]:
        return [labels.names[label] for label in labels_of(labels.matrix, row)]

    suspects = [
        Suspect(
            row=places[row],
            id=None if dataset.ids is None else dataset.ids[row],
            given=given(row),
            suggested=[labels.names[label] for label in suggested],
            score=score,
            text=_text(dataset, row),
        )
        for row, suggested, score in doubts(labels, probabilities)
    ]
    conflicts = [
        Conflict(_text(dataset, sets[0][0]), [Copies(given(rows[0]), [places[row] for row in rows]) for rows in sets])
        for sets in conflicting_copies(dataset, labels.matrix)
    ]
    pairs = inseparable_pairs(labels, probabilities)
    return Audit(
        dataset.source, dataset.size, choice.method, diagnosis.scheme(search.task.folds), suspects, conflicts, pairs
    )


def _text(dataset: Dataset, row: int) -> str | None:
    return "\n".join(texts[row] for texts in dataset.texts.values()) if dataset.texts else None
