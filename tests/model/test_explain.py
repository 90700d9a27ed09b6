import json

import numpy as np
import pytest
from scipy.sparse import csr_array

import sortal
from sortal.features.terms.origins import token_origins
from sortal.features.terms.tokens import tokenise
from sortal.methods.registry import METHODS
from sortal.reading.raw.options import ReadOptions
from sortal.reading.read import read_inputs
from sortal.runners.threads import Runner
from tests.made_up import QUICK, multi_label, single_label

RICH = {"method": "squared-svm", "features": "words+bigrams+chars", "lam": 1, "folds": 2}


def features(model, data):
    (dataset,) = read_inputs(data, model.pipeline.schema, ReadOptions.of(), print)
    return model.pipeline.members[0].view.transform(dataset, Runner(1))


def total(reasons):
    return reasons.intercept + sum(part.amount for part in reasons.contributions)


def table(rows=150):
    """`size` and `plan` decide the label, and `noise` does not."""
    random = np.random.default_rng(0)
    sizes, gold = random.normal(size=rows), random.random(rows) < 0.5
    return [
        {"size": 10 + size, "noise": random.normal(), "plan": "gold" if paid else "free", "label": label}
        for size, paid in zip(sizes, gold, strict=True)
        for label in ["stay" if size + paid > 0.5 else "leave"]
    ]


@pytest.fixture(scope="module")
def rich():
    return sortal.train(*single_label(noise=0.1), **RICH)


def test_the_words_add_up_to_the_linear_score(rich):
    texts = single_label(5, seed=1)[0]
    scores = rich.pipeline.members[0].scorer.scores(features(rich, texts))
    for column, label in enumerate(rich.labels):
        found = [one.reasons[0] for one in rich.explain(texts, for_label=label, top="all")]
        assert [total(reasons) for reasons in found] == pytest.approx(scores[:, column], abs=1e-5)
    (short,) = rich.explain(texts[0], top=2).reasons
    assert len(short.contributions) == 2
    assert total(short) + short.rest == pytest.approx(scores[0].max(), abs=1e-5)


def test_removing_the_first_words_lowers_the_score_more_than_removing_random_ones(rich):
    random, texts = np.random.default_rng(0), single_label(40, seed=2)[0]
    drops = []
    for text, explanation in zip(texts, rich.explain(texts), strict=True):
        (reasons,) = explanation.reasons
        first = [part.name for part in reasons.contributions if part.amount > 0][:2]
        chance = random.choice(sorted(set(text.split())), 2, replace=False)
        left = [" ".join(word for word in text.split() if word not in gone) for gone in (first, chance)]
        drops.append(
            reasons.score
            - rich.pipeline.members[0].scorer.scores(features(rich, left))[:, rich.labels.index(reasons.label)]
        )
    ranked, by_chance = np.transpose(drops)
    assert ranked.min() > 0
    assert ranked.mean() > 4 * abs(by_chance.mean())


def test_character_grams_are_gathered_into_the_word_as_it_was_written(rich):
    text = "Ünknown <b>T1X2zz</b>, and t1x2zz"
    explanation = rich.explain(text, for_label="cards")
    first = explanation.reasons[0].contributions[0]
    assert first.name == "T1X2zz"
    assert [text[place.start : place.end] for place in first.places] == ["T1X2zz", "t1x2zz"]
    assert "[+T1X2zz]" in repr(explanation)
    assert "<b>" not in explanation._repr_html_()


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("Straße ﬁne", ["Straße", "ﬁne"]),
        ("cafe\u0301 😀 ＡＢ", ["cafe\u0301", "😀", "ＡＢ"]),
        ("银行 ok", ["银", "行", "ok"]),
    ],
)
def test_words_are_found_where_folding_changes_their_length(text, written):
    assert [text[start:end] for start, end in zip(*token_origins([text], tokenise([text])), strict=True)] == written


def test_places_are_counted_within_each_text_column():
    texts, labels = single_label()
    rows = [{"title": "The w1", "body": text, "label": label} for text, label in zip(texts, labels, strict=True)]
    model = sortal.train(rows, text=["title", "body"], stop_words="english", stemmer="english", **QUICK)
    first = model.explain({"title": "The t0x1", "body": "w3 the t0x1"}).reasons[0].contributions[0]
    assert first.places == [("title", 4, 8), ("body", 7, 11)]


@pytest.mark.parametrize("method", METHODS)
def test_every_method_finds_the_hinting_words(method):
    model = sortal.train(*single_label(120), method=method, features="words", folds=2)
    explanation = model.explain("w1 t1x0 w2 t1x3 t1x4 w7", top="all")
    (reasons,) = explanation.reasons
    assert (reasons.label, reasons.assigned) == ("cards", True)
    assert reasons.contributions[0].name.startswith("t1x")
    lacking = reasons.rest if method == "trees" else 0  # Trees also score the words that a text lacks.
    assert total(reasons) + lacking == pytest.approx(reasons.score, rel=1e-4)
    assert bool(reasons.training_rows) == (method in ("knn", "kernel-svm", "kernel-llsf"))
    assert all(term.name.startswith("t2x") for term in model.explain(top=3).terms["travel"])
    json.dumps(explanation.to_dict(), allow_nan=False)
    with pytest.warns(sortal.SortalWarning, match="knows none"):
        assert model.explain("zzz").reasons[0].contributions == []


@pytest.mark.parametrize("method", ["logistic", "lda", "qda", "kde", "covariance-svm", "kernel-svm"])
def test_a_table_is_explained_by_its_columns(method):
    model = sortal.train(table(), method=method, folds=2)
    (reasons,) = model.explain({"size": 12.0, "noise": None, "plan": "gold"}, top="all").reasons
    assert reasons.label == "stay"
    assert {(part.name, part.value) for part in reasons.contributions} >= {("size", 12.0), ("plan", "gold")}
    assert total(reasons) == pytest.approx(reasons.score, rel=1e-4)
    weights = dict(model.explain().terms["leave"])
    assert weights["size"] < 0 < weights["plan = free"]


@pytest.mark.parametrize("method", ["lda", "qda", "kde"])
def test_a_reduction_is_traced_back_to_words(method, monkeypatch):
    monkeypatch.setattr(type(METHODS[method]), "widest", lambda self, labels: 8)
    model = sortal.train(*single_label(120), method=method, features="words", top_features="all", folds=2)
    (reasons,) = model.explain("w1 t1x0 w2 t1x3 t1x4 w7", top="all").reasons
    assert model.pipeline.members[0].scorer.reduction.axes is not None
    # A quadratic rule may favour the label even more for an empty text, from which contributions are measured.
    assert method == "qda" or reasons.contributions[0].name.startswith("t1x")
    assert (abs(reasons.rest) > 1e-4) == (reasons.approximation is not None) == (method == "kde")
    assert model.explain().terms["travel"][0].name.startswith("t2x")


@pytest.mark.parametrize(
    "keywords", [{"method": "knn"}, *({"method": "kernel-svm", "kernel": name} for name in ("linear", "poly", "rbf"))]
)
def test_training_rows_are_named_with_their_labels_and_give_the_score(keywords, tmp_path):
    texts, labels = single_label(90, names=("no", "yes"), noise=0.2)
    sortal.train(texts, labels, features="words", folds=2, **keywords).save(tmp_path / "m")
    model = sortal.load(tmp_path / "m")
    (reasons,) = model.explain(texts[0], for_label="yes", top="all").reasons
    for row in reasons.training_rows:
        assert row.labels == [labels[row.row - 1]] == ["yes" if row.influence > 0 else "no"]
        assert set(row.words) <= set(texts[row.row - 1].split())
    scorer, matrix = model.pipeline.members[0].scorer, features(model, texts[:1])
    score = scorer.scores(matrix)[0, 1] if keywords["method"] == "knn" else scorer.decisions(matrix, Runner(1))[0, 0]
    assert [reasons.score, total(reasons)] == pytest.approx([score, score], abs=1e-4)


@pytest.mark.parametrize("method", ["squared-svm", "nb", "knn", "kernel-svm"])
def test_each_of_several_labels_has_its_own_reasons(method):
    model = sortal.train(*multi_label(150, count=3), method=method, features="words", folds=2)
    text = "t0x1 t0x2 t0x3 t1x1 t1x2 t1x3 w1"
    assert [reasons.label for reasons in model.explain(text).reasons] == model.predict([text])[0]
    for label in ("tag0", "tag1"):
        (reasons,) = model.explain(text, for_label=label).reasons
        best = max(reasons.contributions, key=lambda part: part.amount)
        assert best.name.startswith(f"t{reasons.label[-1]}x")


@pytest.mark.parametrize("form", [np.asarray, lambda rows: csr_array(np.pad(rows, ((0, 0), (0, 9))))])
def test_a_matrix_is_explained_by_its_numbered_columns(form):
    rows = np.random.default_rng(0).normal(size=(100, 3))
    model = sortal.train(form(rows), rows[:, 1] > 0, method="logistic", folds=2)
    first = model.explain(form(np.array([[0.1, 2.5, 0.1]])))[0].reasons[0].contributions[0]
    assert (first.name, first.value) == ("column 2", 2.5)


def test_a_wrong_question_is_refused(rich):
    with pytest.raises(sortal.InputError, match="Did you mean 'cards'"):
        rich.explain("w1", for_label="card")
    with pytest.raises(sortal.InputError, match="at least 1"):
        rich.explain(top=0)
