"""Score a pipeline on labelled rows."""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from sortal.arrays import Array, widened
from sortal.data.dataset import Dataset, Labels, in_columns
from sortal.data.fingerprints import overlap_warnings
from sortal.data.schema import positive_class
from sortal.decisions.decider import DEEP_LIST
from sortal.decisions.shortlist import Shortlist
from sortal.decisions.targets import rates_under_a_threshold, with_threshold
from sortal.errors import InputError, counted, listed
from sortal.messages import Message, option, worded
from sortal.metrics.scorecard import Answers, Scorecard, mean_one
from sortal.model.drift import DriftMonitor
from sortal.model.importance import MOST_COLUMNS, column_effects, input_columns
from sortal.model.pipeline import Pipeline
from sortal.model.predicting import predict_rows
from sortal.option_table import probability
from sortal.output.public import Evaluation, Training
from sortal.reading.raw.cells import as_texts
from sortal.reading.raw.options import Column, ReadOptions
from sortal.reading.raw.table import Notify
from sortal.reading.read import read_test
from sortal.results.evaluation import EvaluationResult, unknown_labels_notice
from sortal.results.importance import ColumnImportance
from sortal.runners.threads import Runner
from sortal.targets.levels import Paths
from sortal.wording.few_examples import few_examples_warnings

_MOST_VALUES = 200
_FEWEST_ROWS_TO_RANK = 10
_ROWS_TO_PREDICT = 100_000


def evaluate_data(
    pipeline: Pipeline,
    training: Training,
    data: Any,
    labels: Any,
    options: ReadOptions,
    runner: Runner,
    by: Column | None = None,
    threshold: float | None = None,
    model_file: str | None = None,
) -> Evaluation:
    runner.progress.start("Reading")
    schema, known, costs = pipeline.schema, pipeline.labels, pipeline.decider.costs
    pipeline = cut_at(pipeline, training, threshold, runner.progress.notice)
    dataset = read_test(data, labels, schema, options, runner.progress.notice, known, by)
    groups = _rows_by_value(dataset)
    unknown = sorted(set(dataset.labels.names) - set(known))
    if strangers := sorted(set(unknown) - set(pipeline.names)):
        runner.progress.notice(unknown_labels_notice(strangers, known))
    if parents := sorted(set(unknown) & set(pipeline.names)):
        runner.progress.notice(
            f"Some rows stop at a parent: {listed(parents)}. Each level's accuracy judges them as far as they go, "
            "but among whole paths they count as misses."
        )
    monitor = DriftMonitor(pipeline, training, with_every_answer=False)
    names, positive = [*known, *unknown], positive_class(training.label_counts, schema)
    truth, kind = in_columns(dataset.labels, names), dataset.labels.kind.among(names)
    answers, paths = _answers_and_paths(pipeline, dataset, runner, len(names), monitor)
    target = training.target if threshold is None else None
    rates = None if target is None else target.kind
    if threshold is not None or (training.decision is not None and training.decision.threshold):
        rates = rates_under_a_threshold(schema.kind, positive)
    rejects, weights = pipeline.familiarity is not None, mean_one(dataset.weights)
    card = Scorecard(truth, answers, kind, positive, None, rates, rejects, weights, costs, paths)
    evaluation = partial(Evaluation.of, names=names, known=len(known), metric=training.metric, dataset=dataset)
    related = np.arange(dataset.size) if dataset.groups is None else dataset.groups
    parts: dict[str, EvaluationResult] = {
        value: evaluation(card.take(rows), order=rows, groups=related[rows]) for value, rows in groups.items()
    }
    few = few_examples_warnings(dataset.labels.counts, dataset.size, schema.kind.multi_label)
    leaks = [warning for warning in training.warnings if warning.kind == "leak"]  # These rows have the column too.
    warnings = [*leaks, *overlap_warnings(pipeline.trained_on, dataset), *monitor.warnings(), *few]
    for warning in warnings:
        runner.progress.warn(warning)
    whole = evaluation(card, groups=related, target=target)
    by_column = next(iter(dataset.kept), None)
    model = f"{training.method}, trained on {counted(training.rows, 'row')} with {counted(len(known), 'label')}"
    whole = replace(whole, model=model, model_file=model_file)
    return replace(whole, by=parts, by_column=by_column, warnings=warnings, positive_labels=schema.positive_labels)


def cut_at(pipeline: Pipeline, training: Training, threshold: float | None, notify: Notify) -> Pipeline:
    """The pipeline with this cut, if one is given, in place of its own rule."""
    if threshold is None:
        return pipeline
    cut, positive = probability("threshold", threshold), positive_class(training.label_counts, pipeline.schema)
    if training.target is not None or pipeline.decider.costs is not None:
        own = option("cost" if training.target is None else f"min_{training.target.kind}")
        notify(worded("{threshold} replaces the cut that ") + own + " chose, so that no longer holds.")
    return replace(pipeline, decider=with_threshold(pipeline.decider, cut, positive))


def importance_on(
    pipeline: Pipeline, training: Training, data: Any, options: ReadOptions, runner: Runner
) -> ColumnImportance:
    """The columns' importance: on labelled `data`, or with None, as training measured it."""
    count = len(input_columns(pipeline.schema))
    if count == 1 and pipeline.schema.text_columns:
        raise InputError(
            "This model reads only one text, so it has no columns to rank.",
            remedy=worded("Explain it without {columns:True}."),
        )
    if count > MOST_COLUMNS:
        raise InputError(
            option("columns", True)
            + f" ranks at most {MOST_COLUMNS} columns, and this model reads {count:,}. Explain it without."
        )
    if data is None:
        if not training.importance:
            raise InputError(
                "This model's columns were not ranked in training.",
                remedy="Give labelled rows as " + Message("data", "DATA") + " too.",
            )
        return ColumnImportance(training.importance)
    rows, labels = data if isinstance(data, tuple) else (data, None)
    dataset = read_test(rows, labels, pipeline.schema, options, runner.progress.notice, pipeline.labels)
    for overlap in overlap_warnings(pipeline.trained_on, dataset):
        runner.progress.notice(overlap.message)
    names = [*pipeline.labels, *sorted(set(dataset.labels.names) - set(pipeline.labels))]
    truth = in_columns(dataset.labels, names)[:, : len(pipeline.labels)]
    if unknown := names[len(pipeline.labels) :]:
        if not truth.nnz:
            raise InputError(
                f"The model knows none of the labels in {dataset.source}. Its own are {listed(pipeline.labels)}."
            )
        runner.progress.notice(f"The model does not know {listed(unknown)}, so the ranking leaves them out.")
    if dataset.size < _FEWEST_ROWS_TO_RANK:
        raise InputError(
            f"Ranking columns takes at least {_FEWEST_ROWS_TO_RANK} rows, and {dataset.source} has {dataset.size}."
        )
    judged = [(pipeline, dataset.labelled(Labels(pipeline.labels, truth, pipeline.schema.kind)))]
    budget = _ROWS_TO_PREDICT // (10 if dataset.texts else 1)
    return ColumnImportance(
        column_effects(judged, positive_class(training.label_counts, pipeline.schema), budget, runner)
    )


def _rows_by_value(dataset: Dataset) -> dict[str, Array]:
    """The rows that have each value of the kept column, the commonest first."""
    rows = defaultdict(list)
    for name, cells in dataset.kept.items():
        for row, cell in enumerate(as_texts(cells)):
            rows[cell.strip() or "(missing)"].append(row)
        if len(rows) > _MOST_VALUES:
            raise InputError(
                option("by") + f" takes at most {_MOST_VALUES} values, and {name!r} has {len(rows):,}.",
                remedy="Band them in a new column.",
                column=name,
            )
    return {value: np.array(own) for value, own in sorted(rows.items(), key=lambda item: (-len(item[1]), item[0]))}


def answers_of(
    pipeline: Pipeline, dataset: Dataset, runner: Runner, width: int | None = None, monitor: DriftMonitor | None = None
) -> Answers:
    """The pipeline's answers, with its own labels in the first of `width` columns."""
    return _answers_and_paths(pipeline, dataset, runner, width or len(pipeline.labels), monitor)[0]


def _answers_and_paths(
    pipeline: Pipeline, dataset: Dataset, runner: Runner, width: int, monitor: DriftMonitor | None
) -> tuple[Answers, Paths | None]:
    runner.progress.start("Predicting", dataset.size)
    parts, paths = [], []
    for chunk in predict_rows(pipeline, [dataset], runner):
        if monitor is not None:
            monitor.add(chunk)
        likeliest = Shortlist.of(chunk.probabilities, min(len(pipeline.labels), DEEP_LIST))
        chances = np.take_along_axis(chunk.probabilities, likeliest.labels, axis=1)
        parts.append(Answers(widened(chunk.assigned, width), likeliest.matrix(chances, width)))
        paths += [] if chunk.paths is None else [chunk.paths]
    return Answers.stacked(parts), Paths.stacked(paths) if paths else None
