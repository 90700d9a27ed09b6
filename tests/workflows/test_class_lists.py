"""Training from a list of classes and unlabelled rows."""

import json
import random
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import sortal
from sortal.data.dataset import Labels
from sortal.errors import InputError
from sortal.methods.base import Examples
from sortal.methods.class_list import FROM_THE_LIST
from sortal.methods.pool import Pool, unit_rows
from sortal.methods.pool_network import POOL_NETWORK_METHOD
from sortal.model.pipeline import Pipeline
from sortal.reading.lists.class_list import read_class_list
from sortal.runners.threads import Runner
from sortal.scorers.class_list import ListedTexts
from sortal.server.served import Served
from sortal.targets.kinds import SINGLE_LABEL

pytestmark = pytest.mark.filterwarnings("ignore::sortal.SortalWarning")

WORDS = {
    "billing": "billing invoice refund charge overpaid receipt",
    "delivery": "delivery parcel courier tracking late doorstep",
    "login": "login password locked reset username captcha",
}
FILLER = ["please", "help", "today", "again", "my", "the", "with", "about", "thanks", "urgent", "hello", "still"]
BOOK = [
    {"label": "money"},
    {"label": "billing", "synonyms": "invoice|refund", "parent": "money"},
    {"label": "delivery", "description": "Where a parcel is", "synonyms": ["courier"]},
    {"label": "login", "synonyms": "password\nlocked"},
]


def rows(count, seed=0, names=tuple(WORDS)):
    draw = random.Random(seed)
    labels = [names[at % len(names)] for at in range(count)]
    return [" ".join(draw.sample(WORDS[one].split(), 2) + draw.sample(FILLER, 4)) for one in labels], labels


def accuracy(model):
    texts, labels = rows(300, 9)
    return np.mean(np.equal(model.predict(texts), labels))


@pytest.fixture(scope="module")
def unchecked(tmp_path_factory):
    path = tmp_path_factory.mktemp("lists") / "model.sortal"
    sortal.train(rows(300)[0], classes=BOOK, threads=1).save(path)
    return sortal.load(path)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "red, dark\n\nblue\n"),
        ("a.csv", '"red, dark"\nblue\n'),
        ("a.csv", 'label\n"red, dark"\nblue\n'),
        ("a.csv", "Team;Description\nred, dark;Warm\nblue;Cold\n"),
        ("a.jsonl", '{"synonyms": ["x y"], "label": "red, dark"}\n{"label": "blue"}\n'),
        (None, '"red, dark", blue'),
        (None, ["red, dark", "blue"]),
        (None, pd.DataFrame({"name": ["red, dark", "blue"], "parent": [None, np.nan]})),
    ],
)
def test_every_form_of_list(tmp_path, name, content):
    if name:
        (tmp_path / name).write_text(content)
    assert read_class_list(tmp_path / name if name else content, print).leaves == ["red, dark", "blue"]


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        ("red,\nblue,\nred,", "line 4: the class 'red' is listed again, after line 2"),
        ("red,\nblue,rde", "line 3: the parent 'rde' is not listed. The nearest listed name is 'red'"),
        ("green,red\nred,blue\nblue,red", "line 3: the parents of 'red', 'blue' go in a circle"),
        ("red,\n123,", "line 3: the name '123' has no words"),
    ],
)
def test_a_fault_names_its_line(tmp_path, lines, said):
    (tmp_path / "a.csv").write_text(f"label,parent\n{lines}\n")
    with pytest.raises(InputError, match=said):
        read_class_list(tmp_path / "a.csv", print)


def test_no_labels_give_an_ordinary_model_with_no_estimate(unchecked):
    texts, labels = rows(90, 5)
    assert unchecked.labels == list(WORDS)
    assert unchecked.pipeline.classes.by_label["billing"].parent == "money"
    assert unchecked.estimate is None
    assert json.loads(json.dumps(Served(unchecked).description))["estimate"] is None
    assert "unchecked" in repr(unchecked)
    assert "unchecked" in unchecked.training.to_html()
    assert unchecked.evaluate(texts, labels).accuracy > 0.9
    assert unchecked.drift(texts).expected is None
    assert not unchecked.drift(texts).drifted
    assert "no estimate" in unchecked.drift(texts).to_html()


def test_the_pool_teaches_words_that_the_list_lacks(unchecked):
    assert unchecked.predict(["overpaid receipt", "doorstep tracking", "captcha username"]) == list(WORDS)


def test_an_explanation_names_the_match_and_adds_up(unchecked):
    (reasons,) = unchecked.explain("a refund please", top="all").reasons
    assert reasons.to_dict()["matched"] == {"kind": "synonym", "text": "refund"}
    assert reasons.rest == pytest.approx(0, abs=1e-5)
    assert unchecked.explain("where is a parcel").reasons[0].matched.kind == "description"


def test_the_nearest_text_agrees_with_a_loop(unchecked):
    texts = unchecked.pipeline.members[0].scorer.texts
    slow = [[texts.nearest(texts.matrix[[row]], label)[1] for label in range(3)] for row in range(texts.starts[-1])]
    assert texts.cosines(texts.matrix) == pytest.approx(np.array(slow), abs=1e-6)


@pytest.mark.parametrize("asked", [{"min_accuracy": 0.9}, {"reject_unfamiliar": 0.1}, {"method": "nb"}])
def test_what_needs_labels_is_refused(asked):
    with pytest.raises(InputError, match=r"needs labelled rows.*random sample"):
        sortal.train(rows(30)[0], classes=BOOK, **asked)


def test_an_unlisted_label_is_refused_with_the_nearest_name():
    with pytest.raises(InputError, match=r"2: the label 'biling'.*'billing'"):
        sortal.train(["a b", "c d", "e f"], [None, "biling", "login"], classes=BOOK)


def test_a_table_is_refused():
    with pytest.raises(InputError, match="holds no text"):
        sortal.train(pd.DataFrame({"x": np.arange(40) % 7 / 3, "label": ["login", "billing"] * 20}), classes=BOOK)


def test_the_pool_stays_private(tmp_path):
    texts = [*rows(300)[0], "refund for zanzibarish, at jo@example.org or 5551234567"]
    sortal.train(texts, classes=BOOK).save(tmp_path / "model.sortal")
    content = (tmp_path / "model.sortal").read_bytes()
    assert not any(secret in content for secret in (b"zanzibarish", b"example", b"5551234567"))


@pytest.mark.parametrize("name", ["inbox.csv", "inbox.txt", "inbox.jsonl"])
def test_files_with_no_label_column(tmp_path, name):
    texts, path = rows(120)[0], tmp_path / name
    frame = pd.DataFrame({"id": range(120), "body": texts, "channel": ["mail", "web"] * 60})
    contents = {".csv": frame.to_csv(index=False), ".jsonl": frame.to_json(orient="records", lines=True)}
    path.write_text(contents.get(path.suffix, "\n".join(texts)))
    model = sortal.train(path, classes=BOOK)
    assert model.training.guidance.unlabelled_rows == len(set(texts))
    assert np.mean(np.equal(model.predict(path), rows(120)[1])) > 0.9


def test_some_labels_give_an_estimate_and_a_class_with_no_rows_is_answered():
    texts, labels = rows(60, names=("billing", "login"))
    frame = pd.DataFrame({"text": texts + rows(150, 1)[0], "team": labels + [None] * 150})
    model = sortal.train(frame, classes=BOOK, threads=1)
    assert model.training.label_counts == {"billing": 30, "delivery": 0, "login": 30}
    assert model.training.held_out.rows == model.training.rows == 60
    assert model.predict(["the courier has my parcel"]) == ["delivery"]
    assert sortal.train(frame, like=model, threads=1).labels == model.labels


def test_shuffled_labels_are_at_chance():
    texts, labels = rows(240)
    random.Random(0).shuffle(labels)
    assert sortal.train(texts, labels, classes=BOOK, unlabelled=rows(300, 1)[0], threads=1).estimate.accuracy < 0.42


def test_a_pool_needs_no_list():
    assert accuracy(sortal.train(*rows(30), unlabelled=rows(200, 1)[0], threads=1)) > 0.9


@pytest.mark.parametrize("labelled", [0, 60])
def test_several_labels_a_row(labelled):
    texts, labels = rows(200)
    given = [[one] for one in labels[:labelled]] + [None] * (200 - labelled)
    model = sortal.train(texts, given, classes=BOOK, task="multi-label", threads=1)
    assert model.training.rows == labelled
    assert sorted(model.predict(["refund invoice charge password locked login"])[0]) == ["billing", "login"]


def test_a_skewed_pool_only_gives_the_shares():
    texts = rows(300, names=("billing",))[0] + rows(12)[0]
    assert sortal.train(texts, classes=BOOK).pipeline.members[0].scorer.nearness == 0.5


def test_members_share_one_encoder(tiny, tmp_path):
    texts, labels = rows(120)
    for count in (0, 45):
        model = sortal.train(texts, labels[:count] + [None] * (120 - count), classes=BOOK, encoder=tiny, threads=1)
        model.save(tmp_path / "model.sortal")
        assert sortal.load(tmp_path / "model.sortal").predict_proba(texts) == pytest.approx(model.predict_proba(texts))
        assert model.explain(texts[0]).reasons
    one = sortal.train(texts, classes=BOOK, encoder=tiny).pipeline
    two = replace(one, members=one.members[:1] * 2, summary=None)
    manifest, arrays = two.save()
    assert not any(name.startswith("member1.features.encoder") for name in arrays)
    assert Pipeline.restore(manifest, arrays, "", one.labels).members[1].view.width == one.members[0].view.width


def test_the_pool_s_network_is_tried_with_an_encoder(tiny):
    model = sortal.train(*rows(30), unlabelled=rows(600, 1)[0], encoder=tiny, threads=1)
    assert "pool-network" in {one.method for one in model.training.candidates}


@pytest.mark.parametrize("method", [FROM_THE_LIST, POOL_NETWORK_METHOD], ids=lambda one: one.name)
def test_clusters_of_vectors_correct_poor_anchors(method):
    draw, truth = np.random.default_rng(0), np.arange(900) % 3
    centres = draw.normal(size=(3, 30))
    points, anchors = (
        unit_rows((centres[own] + noise * draw.normal(size=(len(own), 30))).astype(np.float32))
        for own, noise in ((truth, 1.2), (truth[:3], 2.5))
    )
    labels = Labels.of([["a"], ["b"], ["c"]], SINGLE_LABEL).take(slice(0))
    examples = Examples(points[:0], labels, None, pool=Pool(ListedTexts(anchors, np.arange(4)), points[:600]))
    settings = {name: values[0] for name, values in method.grid(examples).items()}
    scores = method.fit(examples, settings, Runner(1)).scorer.scores(points[600:])
    before, after = (np.mean(one.argmax(axis=1) == truth[600:]) for one in (points[600:] @ anchors.T, scores))
    assert after > before + 0.05


def test_columns_beside_the_text_and_a_class_with_no_rows():
    texts, labels = rows(90, names=("billing", "login"))
    frame = pd.DataFrame(
        {"text": texts, "plan": ["gold", "free", "free"] * 30, "age": range(90, 0, -1), "label": labels}
    )
    model = sortal.train(frame, classes=BOOK, learning_curve=True, reject_unfamiliar=0.05, threads=1)
    assert model.estimate.accuracy > 0.8
    assert "list of 3 classes" in model.training.to_html()
