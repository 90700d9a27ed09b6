"""Each converter, beside the part that it stands for."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array, identity, random_array

import sortal
from sortal.arrays import dense
from sortal.data.dataset import Dataset
from sortal.data.schema import Schema
from sortal.decisions.cuts import Cuts
from sortal.decisions.sureness import Sureness
from sortal.encoders.hub import load_encoder
from sortal.exporting.calibrations import probabilities_of
from sortal.exporting.characters import stream_of
from sortal.exporting.decisions import answers_of
from sortal.exporting.encoders import tokenizer_of
from sortal.exporting.graph import Graph
from sortal.exporting.inputs import Inputs, code_points, feeds_of
from sortal.exporting.matrices import Blocks, Cells, Entries
from sortal.exporting.scorers import scores_of
from sortal.exporting.views import matrix_of
from sortal.features.embeddings import EmbeddingView
from sortal.features.terms.text import Corpus, Emphasis, Tokeniser
from sortal.features.terms.tokens import tokenise
from sortal.features.terms.view import TermView
from sortal.metrics.costs import Costs
from sortal.runners.progress import Progress
from sortal.runners.threads import Runner
from tests.exporting.running import runner_of
from tests.made_up import QUICK, multi_label, single_label

pytestmark = pytest.mark.filterwarnings("ignore::sortal.SortalWarning")
TRICKY = "aiIİıJsßẞΣςΑᾳᾼΐΪΥǰǅЙй가_1.,'’—$ \n\0\u200b\u200d\u00ad\ufe0f"
TRICKY += "\u0301\u0307\u0308\u030c\u0323\u0345\u1dc0\u093fक中文ไท\u0e31🇩🇪👍🏽ﬁ①\ud800"
TEXTS = st.lists(st.text(TRICKY, max_size=14) | st.text(max_size=40), min_size=1, max_size=6)
SCHEMA = Schema({"text": "text"})


@cache
def streaming():
    graph = Graph()
    return runner_of(graph, *stream_of(graph.input("text", np.int64, "length")))


def tokens_in_both(texts):
    """For each text, by the graph and by the tokeniser: its characters, and where its tokens start."""
    codes, kinds, rows = streaming()(text=code_points(texts))
    for row, text in enumerate(texts):
        tokens, own = tokenise([text]), rows == row
        written = tokens.text[: (tokens.ends[-1] if len(tokens.ends) else 0) + 1].tobytes()
        starts = [len(written[:start].decode()) for start in tokens.starts]
        ours = "".join(map(chr, codes[own])), np.flatnonzero((kinds[own] > 1) & (kinds[own] < 9)).tolist()
        yield ours, (written.decode(), starts)


@settings(max_examples=300)
@given(TEXTS)
@example(["J\u030c İ\u0323 ᾼ\u0301 ß\u0307", "\u0301a 🇩🇪🇩\u0301🇪🇩", "", "中\u0301文 a中"])
def test_the_stream_is_the_tokeniser_s(texts):
    for ours, theirs in tokens_in_both(texts):
        assert ours == theirs


@cache
def with_terms():
    random = np.random.default_rng(0)
    texts = ["".join(random.choice([*TRICKY[:-1], *"  ab"], 30)) for _ in range(400)]
    corpus, kinds = Corpus(texts, Tokeniser(), Runner(1), private=True), ("words", "bigrams", "trigrams", "chars")
    view, graph = (
        TermView(corpus.fit(dict.fromkeys(kinds, 1), "ltc", Emphasis(0.75, 2, 0.6, 1))[0], length=0.5),
        Graph(),
    )
    matrix = matrix_of(view, Inputs(graph, SCHEMA))
    return view, texts, runner_of(graph, matrix.times(identity(view.width, format="csr")), matrix.known_shares)


@given(TEXTS, st.integers(0, 399))
def test_terms_are_weighted_as_the_view_does_whatever_else_is_in_the_batch(texts, known):
    view, seen, run = with_terms()
    texts = [*texts, seen[known] * 3]
    matrix, shares = run(text=code_points(texts))
    rows = Dataset("", len(texts), {"text": texts})
    assert np.allclose(matrix, view.transform(rows, Runner(1)).toarray(), atol=1e-6)
    assert np.allclose(shares.ravel(), view.known_shares(rows), atol=1e-6)


@pytest.mark.parametrize("layers", [1, 4])
def test_an_encoder_s_windows_are_the_view_s(tiny, layers):
    encoder, graph = load_encoder(tiny, [], Progress()), Graph()
    encoder = type(encoder)(
        replace(encoder.checkpoint, settings=replace(encoder.checkpoint.settings, prefix="w1 : ", windows=3))
    )
    words = single_label(40)[0]
    texts = ["", "  W1 t0x1 ", " ".join(words[:3]), " ".join(words[:7]), " ".join(words)]
    view, inputs = EmbeddingView.fit(encoder, encoder.encode(words, Runner(1)), layers), Inputs(graph, SCHEMA)
    run, rows = runner_of(graph, matrix_of(view, inputs).parts[0].values), Dataset("", len(texts), {"text": texts})
    assert encoder.cut_texts(texts).any()
    assert np.allclose(
        run(**feeds_of([rows], inputs.described, tokenizer_of(encoder)))[0], view.transform(rows, Runner(1)), atol=2e-3
    )


@pytest.mark.parametrize("form", [dense, csr_array])
def test_a_sparse_product_is_scipy_s(form):
    rows, weights = (random_array(shape, density=0.2, rng=0, dtype=np.float32) for shape in ((9, 30), (30, 7)))
    graph = Graph()
    parts = (graph.constant(part) for part in (rows.row.astype(int), rows.col.astype(int), rows.data, [9]))
    (found,) = runner_of(graph, Entries(*parts, 30).times(form(weights.tocsr())))()
    assert np.allclose(found, (rows @ weights).toarray(), atol=1e-6)


def table(rows, seed):
    random = np.random.default_rng(seed)
    age, town = random.normal(40, 10, rows), random.integers(40, size=rows)
    label = np.digitize(age + 15 * (town % 3) + random.normal(0, 3, rows), [48, 62])
    cells = {"age": np.where(random.random(rows) < 0.1, np.nan, age), "town": [f"Town {one}" for one in town]}
    return cells | {"paid": random.choice(["TRUE", "FALSE", ""], rows).tolist(), "label": label}


@cache
def on_a_table(method):
    model, graph = sortal.train(table(600, 0), method=method, missing="age=-1"), Graph()
    (member,), inputs = model.pipeline.members, Inputs(graph, model.pipeline.schema)
    scores = scores_of(member.scorer, matrix_of(member.view, inputs))
    return model, runner_of(graph, probabilities_of(model.pipeline.decider, scores.to(np.float32)))


AGES = st.floats(-1e308, 1e308) | st.floats(0, 90) | st.sampled_from([np.nan, -1.0])
TOWNS = st.sampled_from(["", "?", "Town 1", "town 2", "TOWN 30", " Town 3", "Town 99"]) | st.text("xyzé", max_size=3)


@pytest.mark.parametrize("method", ["trees", "logistic", "lda", "rbf-network"])
@settings(max_examples=15)
@given(st.lists(st.tuples(AGES, TOWNS, st.sampled_from(["true", "False", "1", "", "maybe"])), min_size=1, max_size=9))
def test_missing_and_unseen_cells_are_read_as_the_model_does(method, rows):
    (model, run), (age, town, paid) = on_a_table(method), zip(*rows, strict=True)
    (found,) = run(age=np.array(age), town=np.array(town, object), paid=np.array(paid, object))
    assert np.allclose(found, model.predict_proba({"age": age, "town": town, "paid": paid}), atol=1e-4)


def test_a_list_s_scorer_is_the_nearest_text_s():
    texts, graph = single_label(60)[0], Graph()
    listed = [{"label": f"t{at}x0", "synonyms": [f"t{at}x{more}" for more in range(1, 2 + at)]} for at in range(3)]
    (member,) = sortal.train(texts, classes=listed).pipeline.members
    rows, scorer = (
        member.view.transform(Dataset("", 60, {"text": texts}), Runner(1)),
        replace(member.scorer, nearness=0.5),
    )
    matrix = Blocks((Cells(graph.constant(rows.toarray()), rows.shape[1]),))
    assert np.allclose(runner_of(graph, scores_of(scorer, matrix))()[0], scorer.scores(rows), atol=1e-5)


@cache
def deciders():
    many = sortal.train(*single_label(300, [f"c{at}" for at in range(24)], noise=0.3), **QUICK).pipeline.decider
    tags, uneven = sortal.train(*multi_label(300, 24), **QUICK).pipeline.decider, np.linspace(0.2, 0.6, 24)
    sure = replace(many.calibration, sureness=Sureness(np.array([-2.0, 0, 1]), np.array([0.5, -0.3, -1])))
    return {
        "likeliest": many,
        "corrected": replace(many, calibration=sure, abstain_below=0.4),
        "weighted": replace(many, cuts=Cuts(uneven, on_probability=True)),
        "by scores": replace(many, cuts=Cuts(uneven)),
        "costs": replace(many, costs=Costs(((0, 1, 9.0), (2, 1, 4.0), (3, 3, 0.5)))),
        "tags": tags,
        "tags by scores": replace(tags, cuts=Cuts(uneven)),
        "top tags": replace(tags, cuts=Cuts(uneven, top=2)),
    }


@pytest.mark.parametrize(
    "name", ["likeliest", "corrected", "weighted", "by scores", "costs", "tags", "tags by scores", "top tags"]
)
def test_probabilities_and_answers_are_the_decider_s(name):
    decider, graph, random = deciders()[name], Graph(), np.random.default_rng(0)
    scores = random.normal(-0.8, random.uniform(0, 1.5, (300, 1)), (300, 24)).astype(np.float32)
    scores[:20] = scores[:20].round(1)  # Ties.
    chances = probabilities_of(decider, own := graph.constant(scores))
    found, (assigned, expected) = runner_of(graph, chances, answers_of(decider, own, chances))(), decider.decide(scores)
    assert np.allclose(found[0], expected, atol=1e-6)
    assert (found[1] != assigned.toarray()).any(axis=1)[20:].sum() == 0
