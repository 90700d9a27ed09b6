"""Score a pipeline on labelled rows."""

from typing import Any

import numpy as np

from sortal.arrays import widened
from sortal.data.dataset import Dataset, in_columns
from sortal.data.fingerprints import overlap_notice
from sortal.data.schema import positive_class
from sortal.decisions.decider import DEEP_LIST
from sortal.decisions.shortlist import Shortlist
from sortal.metrics.scorecard import Answers, Scorecard
from sortal.model.pipeline import Pipeline
from sortal.model.predicting import predict_rows
from sortal.reading.raw.options import ReadOptions
from sortal.reading.read import read_test
from sortal.reports.public import Evaluation, Training
from sortal.results.evaluation import unknown_labels_notice
from sortal.runners.threads import Runner


def evaluate_data(
    pipeline: Pipeline, training: Training, data: Any, labels: Any, options: ReadOptions, runner: Runner
) -> Evaluation:
    runner.progress.start("Reading")
    dataset, known = read_test(data, labels, pipeline.schema, options, runner.progress.notice), pipeline.labels
    unknown = sorted(set(dataset.labels.names) - set(known))
    if unknown:
        runner.progress.notice(unknown_labels_notice(unknown, known))
    if overlap := overlap_notice(pipeline.trained_on, dataset):
        runner.progress.notice(overlap)
    names, schema = [*known, *unknown], pipeline.schema
    truth, answers = in_columns(dataset.labels, names), answers_of(pipeline, dataset, runner, len(names))
    target = None if training.target is None else training.target.kind
    positive, rejects = positive_class(training.label_counts, schema), pipeline.familiarity is not None
    card = Scorecard(truth, answers, schema.multi_label, positive, target=target, rejects=rejects)
    return Evaluation.of(card, names, len(known), training.estimate.metric, dataset, target=training.target)


def answers_of(pipeline: Pipeline, dataset: Dataset, runner: Runner, width: int | None = None) -> Answers:
    """The pipeline's answers, with its own labels in the first of `width` columns."""
    runner.progress.start("Predicting", dataset.size)
    parts, width = [], width or len(pipeline.labels)
    for chunk in predict_rows(pipeline, [dataset], runner):
        likeliest = Shortlist.of(chunk.probabilities, min(len(pipeline.labels), DEEP_LIST))
        chances = np.take_along_axis(chunk.probabilities, likeliest.labels, axis=1)
        parts.append(Answers(widened(chunk.assigned, width), likeliest.matrix(chances, width)))
    return Answers.stacked(parts)
