from dataclasses import replace

import numpy as np
import pytest

import sortal
from sortal.decisions.blend import Blend
from sortal.decisions.shortlist import Shortlist
from sortal.reading.raw.options import ReadOptions
from sortal.reading.read import read_inputs
from sortal.runners.threads import Runner
from tests.made_up import QUICK, single_label


@pytest.fixture(scope="module")
def parts():
    texts, labels = single_label(noise=0.4)
    sizes = np.random.default_rng(0).normal(list(map(len, labels)), 0.5)
    rows = [{"text": text, "size": size} for text, size in zip(texts, sizes.tolist(), strict=True)]
    words = sortal.train(rows, labels, use="text", **QUICK)
    columns = sortal.train(rows, labels, use="size", method="lda")
    both = sortal.train(rows, labels, **QUICK)
    members = words.pipeline.members + columns.pipeline.members
    pipeline = replace(both.pipeline, members=members, blend=Blend((1.0, 0.3)), decider=words.pipeline.decider)
    return rows, labels, words, columns, sortal.Model(pipeline, both.training)


def test_two_members_with_different_views_predict_better_than_one(parts):
    rows, labels, words, _, blend = parts
    assert [member.view.name for member in blend.pipeline.members] == ["words", "columns"]
    assert np.mean(np.array(blend.predict(rows)) == labels) > np.mean(np.array(words.predict(rows)) == labels)


def test_a_blend_explains_its_lead_by_words_and_columns_that_add_up(parts):
    rows, *_, blend = parts
    (reasons,) = blend.explain(rows[0], top="all").reasons
    (dataset,) = read_inputs(rows[:1], blend.pipeline.schema, ReadOptions(), print)
    words, columns = (one.scorer for one in blend.pipeline.members)
    terms, cells = blend.pipeline.transform(dataset, Runner(1))
    (scores,) = words.scores(terms) + 0.3 * columns.rule.scores(columns.reduction.apply(cells))
    label, rival = (blend.labels.index(name) for name in (reasons.label, reasons.against))
    assert {part.kind for part in reasons.contributions} == {"word", "column"}
    assert reasons.score == pytest.approx(scores[label] - scores[rival], abs=1e-5)
    assert reasons.rest == pytest.approx(0, abs=1e-5)


@pytest.mark.parametrize("depth", [3, 9])
def test_blended_shortlists_are_those_of_the_summed_scores(depth):
    scores, blend = np.random.default_rng(0).normal(size=(2, 50, 9)).astype(np.float32), Blend((0.7, 0.3))
    floored = np.maximum(scores, np.sort(scores)[:, :, -depth, None])
    found = blend.shortlist([Shortlist.of(own, depth) for own in scores], depth)
    assert np.allclose(found.scores, np.sort(blend.scores(floored))[:, ::-1][:, :depth])
    assert np.allclose(found.scores, np.take_along_axis(blend.scores(floored), found.labels, axis=1))
