"""A model from a list of classes, when too few rows have labels for any to be held out."""

from dataclasses import replace

import numpy as np

from sortal.arrays import Array
from sortal.data.class_list import Guide
from sortal.data.dataset import Dataset, LabelledData
from sortal.data.fingerprints import fingerprints, to_keep
from sortal.data.schema import Schema, positive_class
from sortal.decisions.blend import Blend
from sortal.decisions.cuts import Cuts
from sortal.decisions.decider import Decider
from sortal.decisions.second_stage import SecondStage
from sortal.decisions.shortlist import Shortlist
from sortal.decisions.softmax import Softmax
from sortal.drift.expectation import Expectation
from sortal.drift.summary import Summary, sample_of
from sortal.errors import InputError
from sortal.messages import option
from sortal.methods.base import Examples
from sortal.methods.class_list import FROM_THE_LIST
from sortal.model.model import Model
from sortal.model.pipeline import Member, Pipeline
from sortal.options import CUTS
from sortal.output.public import Training
from sortal.results.guidance import HOW_TO_GET_AN_ESTIMATE
from sortal.results.members import MemberReport
from sortal.runners.threads import Runner
from sortal.tuning.guided import guided_view
from sortal.workflows.recipe import Recipe

_NEED_LABELS = (*CUTS, "reject_unfamiliar", "learning_curve", "method", "metric", "features", "set", "weight")
_ROWS_TO_SCALE_BY = 500
_USUAL_LEAD = 1.5  # Of the best class over the next, in logits.
_WORDS_BESIDE_AN_ENCODER = 0.4
_LABELS_A_ROW = 1.25


def refuse_what_needs_labels(recipe: Recipe) -> None:
    for name in _NEED_LABELS:
        if getattr(recipe.options, name) != getattr(type(recipe.options), name):
            problem = option(name) + " needs labelled rows, and there are too few."
            raise InputError(problem, remedy="Drop it, or " + HOW_TO_GET_AN_ESTIMATE)


def unchecked_model(
    data: LabelledData, everything: Dataset, schema: Schema, guide: Guide, recipe: Recipe, runner: Runner
) -> Model:
    """The model of the list, the pool and any labelled rows, with the usual settings and no estimate."""
    if others := [name for name in schema.feature_columns if name not in schema.text_columns]:
        runner.progress.notice(f"Only labelled rows can show what other columns mean, so it leaves out {others}.")
        schema = replace(schema, roles=schema.roles | dict.fromkeys(others, "ignored"))
        data, everything = data.without(others), everything.without(others)
    encoder, labels = recipe.encoder_for(sample_of(everything, len(guide.pool) + data.size), runner), data.labels
    positive, members, reports = positive_class(labels.counts, schema), [], []
    readers = [None] if encoder is None else [encoder, None]
    blend = Blend((1.0, _WORDS_BESIDE_AN_ENCODER)[: len(readers)])
    for reader, weight in zip(readers, blend.weights, strict=True):
        runner.progress.start("Finding features")
        view, matrix, pool = guided_view(data, guide, reader, runner)
        examples = Examples(matrix, labels, positive, pool=pool)
        runner.memory.require("Learning from the list", FROM_THE_LIST.bytes_to_fit(examples))
        settings = {name: values[0] for name, values in FROM_THE_LIST.grid(examples).items()}
        members.append(Member(FROM_THE_LIST.name, view, FROM_THE_LIST.fit(examples, settings, runner).scorer))
        reports.append(MemberReport(FROM_THE_LIST.name, view.name, weight / sum(blend.weights), settings))
    column = schema.text_columns[0]
    sample = sample_of(
        Dataset("", data.size + len(guide.pool), {column: [*data.documents(), *guide.pool]}), _ROWS_TO_SCALE_BY
    )
    scores = blend.scores([one.scorer.scores(one.view.transform(sample, runner)) for one in members])
    decider = _decider(scores, data)
    expectation = Expectation(len(labels.names), labels.kind, labels.kind.default_metric, positive)
    expectation.add(*decider.decide(scores))
    prints, summary = to_keep(fingerprints(data, private=True)), Summary.of(everything, expectation.facts())
    training = Training(
        rows=data.size,
        columns=schema.roles,
        label_counts=labels.counts,
        method=FROM_THE_LIST.name,
        settings=reports[0].settings,
        features=sum(one.view.width for one in members),
        seed=recipe.options.seed,
        estimate=None,
        candidates=[],
        solver=None,
        objective=None,
        facts={},
        recalls={},
        members=reports,
        encoder=None if encoder is None else encoder.checkpoint.settings.name,
        positive=None if positive is None else labels.names[positive],
        options=recipe.options.record(),
    )
    return Model(Pipeline(schema, labels.names, tuple(members), blend, decider, prints, summary=summary), training)


def _decider(scores: Array, data: LabelledData) -> Decider:
    """Probabilities of a plausible spread, from nothing but the scores."""
    kind, count = data.labels.kind, scores.shape[1]
    depth, best = min(count, 16), Shortlist.of(scores, 2).scores.astype(np.float64)
    lead = float((best[:, 0] - best[:, 1]).mean()) or 1.0
    if not kind.multi_label:
        return Decider(kind, Softmax(_USUAL_LEAD / lead, np.zeros(count)), Cuts(np.ones(count), True), depth, depth)
    cut = max(float(np.quantile(scores, 1 - _LABELS_A_ROW / count)), float(np.median(best[:, 0])) / 2)
    return Decider(kind, SecondStage.around(cut, lead, count), Cuts(np.full(count, 0.5), True), depth, depth)
