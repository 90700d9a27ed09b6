"""From labelled data to the labels that deserve a second look."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from sortal.data.dataset import Dataset, LabelledData
from sortal.reading.columns.leaks import leak_warnings
from sortal.reading.raw.options import ReadOptions
from sortal.reading.read import read_training
from sortal.results.access import Sources
from sortal.results.audit import Audit, Conflict, Copies, Suspect
from sortal.runners.threads import Runner
from sortal.tuning.choice import choose
from sortal.tuning.search import Search
from sortal.workflows.label_faults import conflicting_copies, doubts, inseparable_pairs, labels_of
from sortal.workflows.recipe import Recipe, make_task, searched, split_keywords, with_cache


def audit(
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
    seed: int = 0,
    threads: int | None = None,
    memory: int | str | None = None,
    **options: Any,
) -> Audit:
    """Rows that may be mislabelled, copies whose labels conflict, and labels that cannot be told apart.

    The arguments are those of `sortal.train`. Each row is judged by a tuned model that did not see it.
    """
    reading, settings = split_keywords(options, set)
    recipe = Recipe.of([method], metric, features, settings, folds, seed, dev, encoder)
    return audit_with(data, labels, reading, recipe, Runner.of(threads, memory))


def audit_with(data: Any, labels: Any, reading: ReadOptions, recipe: Recipe, runner: Runner) -> Audit:
    runner = with_cache(runner, recipe)
    runner.progress.start("Reading")
    dataset, schema = read_training(data, labels, reading, runner.progress.notice)

    dataset = replace(dataset, draws=None)  # Every row is to be judged.
    for warning in leak_warnings(dataset):
        runner.progress.notice(warning.message)

    def started(dataset: LabelledData, recipe: Recipe) -> Search:
        # A wrong class may rank far down, and its probability is the score.
        task = make_task(dataset, schema, reading, recipe, runner)
        return Search.of(replace(task, deep_lists=not schema.multi_label), runner)

    search = searched(started(dataset, recipe), recipe)
    if recipe.dev is not None or len(search.task.folds.order) < dataset.size:
        chosen, scheme = choose(search).trials, search.task.folds.scheme.removesuffix(", cross-fitted")
        runner.progress.notice(f"The settings were chosen on the {scheme}. Folds now judge every row with them.")
        search = started(replace(dataset, times=None), replace(recipe, dev=None))
        search = replace(search, judge=replace(search.judge, blends=len(chosen) > 1))
        for trial in chosen:
            search.try_grid(trial.method, trial.grid)
    runner.progress.start("Auditing")
    return replace(_findings(search), sources=Sources.of(data, recipe.dev, recipe.encoder))


def _findings(search: Search) -> Audit:
    dataset, labels = search.task.data, search.task.labels
    choice = choose(search)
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
    return Audit(dataset.source, dataset.size, choice.method, search.task.folds.scheme, suspects, conflicts, pairs)


def _text(dataset: Dataset, row: int) -> str | None:
    return "\n".join(texts[row] for texts in dataset.texts.values()) if dataset.texts else None
