import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sortal
from sortal.decisions.paths import consistent, likeliest_paths
from sortal.model.predicting import predict_data
from sortal.reading.raw.options import ReadOptions
from sortal.runners.threads import Runner
from sortal.targets.levels import Levels
from tests.made_up import QUICK, form

pytestmark = pytest.mark.filterwarnings("ignore::sortal.SortalWarning")
LEVELS = {"target": "area,topic", "use": "text"}
BRANCHES = st.lists(st.lists(st.sampled_from("abcd"), min_size=1, max_size=4).map(tuple), min_size=2, max_size=40)


def records(model, data):
    chunks = predict_data(model.pipeline, data, ReadOptions(), Runner(1))
    return [record for chunk in chunks for record in chunk.records(len(model.labels))]


@pytest.fixture(scope="module")
def model():
    return sortal.train(form(), **LEVELS, **QUICK)


@given(BRANCHES, st.integers(0, 99), st.floats(0, 1))
def test_every_path_is_in_the_tree_and_a_parent_is_its_children_and_its_own_share(branches, seed, cut):
    kind = Levels(tuple("wxyz"), {}).with_branches(branches)
    labels, random = sorted({kind.names[one] for one in branches}), np.random.default_rng(seed)
    tree = kind.among(labels).tree
    own, *above = (random.dirichlet(np.full(len(tree.classes[level]), 0.2), 5) for level in (3, 0, 1, 2))
    chances = consistent(tree, own, dict(enumerate(above)), 0.3)
    assert np.allclose(chances.sum(axis=1), 1)
    assert (chances >= 0).all()
    for row, (best, on_the_way, depth) in enumerate(zip(*likeliest_paths(tree, chances).above(cut), strict=True)):
        shares = {kind.branches[label]: chance for label, chance in zip(labels, chances[row], strict=True)}

        def whole(node, shares=shares):
            return shares.get(node, 0) + sum(whole(child) for child in kind.names if child[:-1] == node)

        path = tree.nodes[best][:depth]
        assert not path or any(branch[:depth] == path for branch in branches)
        assert np.allclose(on_the_way[:depth], [whole(path[: length + 1]) for length in range(depth)], atol=1e-5)
        assert (on_the_way[:depth] > cut).all()


@settings(max_examples=5)
@given(st.integers(0, 99))
def test_a_saved_model_answers_with_paths_that_training_had(model, tmp_path_factory, seed):
    model.save(path := tmp_path_factory.mktemp("levels") / "model.sortal")
    known, new = set(zip(form()["area"], form()["topic"], strict=True)), form(20, seed)["text"]
    found = records(model, new)
    assert records(sortal.load(path), new) == found
    for record in found:
        area, topic = record["path"]
        assert (area, topic) in known
        assert record["labels"] == [topic]
        below = sum(record["probabilities"][child] for parent, child in known if parent == area)
        assert record["path_probabilities"] == pytest.approx([below, record["probabilities"][topic]])


def test_the_levels_figures_are_those_of_the_paths(model):
    new = form(200, 1)
    right = np.array([record["path"] for record in records(model, new)]) == np.array([new["area"], new["topic"]]).T
    found = model.evaluate(new)
    assert [one["name"] for one in found.levels] == [one["name"] for one in model.estimate.levels] == ["area", "topic"]
    assert [one["accuracy"] for one in found.levels] == pytest.approx(right.mean(axis=0))
    assert [one["accuracy"] for one in model.estimate.levels] == pytest.approx(right.mean(axis=0), abs=0.08)
    assert "The weakest branches" in found.to_html()
    assert "The weakest branches" in model.training.to_html()


def test_an_unknown_child_is_right_at_the_level_above(model):
    new = form(50, 1, noise=0)
    top, bottom = model.evaluate(new | {"topic": ["new"] * 50}).levels
    assert (top["accuracy"], bottom["accuracy"]) == (1, 0)


def test_a_careful_model_stops_at_the_parent_and_keeps_its_promise():
    careful, new = sortal.train(form(900, noise=0.4), min_accuracy=0.88, **LEVELS, **QUICK), form(2000, 1, noise=0.4)
    truths, found = zip(new["area"], new["topic"], strict=True), records(careful, new)
    answers = [(tuple(one["path"]), truth) for one, truth in zip(found, truths, strict=True) if one["path"]]
    right, scores = np.mean([truth[: len(path)] == path for path, truth in answers]), careful.evaluate(new)
    assert right >= 0.88
    assert (scores.accuracy_when_answered, scores.coverage) == pytest.approx((right, len(answers) / 2000))
    assert scores.levels[0]["coverage"] > 0.9 > scores.levels[1]["coverage"]
    assert all(one["abstained"] == (not one["path"]) and one["labels"] == one["path"][-1:] for one in found)
    assert careful.drift(new).accuracy_when_answered == pytest.approx(right, abs=0.05)
    with pytest.raises(sortal.TargetError):
        sortal.train(form(noise=0.9), min_accuracy=0.999, **LEVELS, **QUICK)


def test_a_row_may_stop_at_a_parent_and_a_parent_may_be_left_to_its_child():
    rows = form(noise=0)
    rows["topic"] = ["" if area == "access" else topic for area, topic in zip(rows["area"], rows["topic"], strict=True)]
    whole = sortal.train(rows, **LEVELS, **QUICK)
    assert whole.labels == ["access", "invoice", "late", "lost", "refund"]
    assert {tuple(one["path"]) for one in records(whole, rows) if one["path"][0] == "access"} == {("access",)}
    merged = rows | {"area": [area * (at < 40 or area == "access") for at, area in enumerate(rows["area"])]}
    assert np.array_equal(sortal.train(merged, **LEVELS, **QUICK).predict_proba(rows), whole.predict_proba(rows))
    merged["topic"] = [*rows["topic"][:-1], "orphan"]
    with pytest.raises(sortal.InputError, match="which one 'orphan' lies under") as error:
        sortal.train(merged | {"area": [*rows["area"][:-1], ""]}, **LEVELS)
    assert (error.value.row, error.value.column) == (300, "area")


def test_a_child_of_two_parents_is_two_paths():
    rows = form(noise=0)
    rows["topic"] = ["other" if topic in ("refund", "lost") else topic for topic in rows["topic"]]
    with pytest.warns(sortal.SortalWarning, match="'other' is under 'money'.*'parcels'"):
        model = sortal.train(rows, **LEVELS, **QUICK)
    assert {"money > other", "parcels > other"} < set(model.labels)
    assert model.predict(rows) == rows["topic"]
    assert model.evaluate(rows).accuracy == 1


@pytest.mark.parametrize("labelled", [0, 300])
def test_a_list_s_parents_are_levels_of_any_depth(labelled):
    rows, topics = form(noise=0), ("refund", "invoice", "password", "locked", "late", "lost")
    parents = dict(zip(rows["topic"], rows["area"], strict=True)) | {"money": "office", "access": "office"}
    listed = [
        {"label": name, "parent": parents.get(name), "synonyms": [f"t{at}x{n}" for n in range(6)]}
        for at, name in enumerate(topics)
    ]
    listed += [{"label": name, "parent": parents.get(name)} for name in ("money", "access", "parcels", "office")]
    model = sortal.train(rows["text"], rows["topic"] if labelled else None, classes=listed)
    paths = {tuple(one["path"]) for one in records(model, rows["text"])}
    assert {("office", "money", "refund"), ("parcels", "late")} < paths
    assert [one["accuracy"] > 0.9 for one in model.evaluate(rows["text"], rows["topic"]).levels] == [True] * 3
    labeller = sortal.Labeller(rows["text"], listed)
    for row in range(30):
        labeller.answer(row, rows["topic"][row])
    assert len(labeller.train().estimate.levels) == 3


def test_each_level_gives_its_reasons(model):
    text = "t0x1 t0x2 t0x3"
    found = model.explain(text).reasons
    assert [(one.label, one.assigned) for one in found] == [("refund", True), ("money", True)]
    assert [one.probability for one in found[::-1]] == pytest.approx(records(model, [text])[0]["path_probabilities"])
    assert not model.explain(text, for_label="parcels").reasons[0].assigned
    assert {name[:2] for name, _ in model.explain(for_label="money", top=5).terms["money"]} <= {"t0", "t1"}


@pytest.mark.parametrize(
    "options",
    [
        {"cost": {("late", "lost"): 5}},
        {"threshold": 0.9},
        {"metric": "macro-f1"},
        {"reject_unfamiliar": 0.1},
        {"group": "mood"},
    ],
    ids=lambda options: next(iter(options)),
)
def test_levels_go_with_the_other_options(options):
    model = sortal.train(form(), **LEVELS, **QUICK, **options)
    assert model.evaluate(form(seed=1)).levels[0]["accuracy"] > 0.85
    assert sortal.train(form(), like=model).labels == model.labels


def test_levels_on_a_table_and_with_an_encoder(tiny):
    rows = form()
    place = np.unique(np.char.add(rows["area"], rows["topic"]), return_inverse=True)[1]
    table = {"x": place + np.random.default_rng(0).normal(0, 0.3, 300), "area": rows["area"], "topic": rows["topic"]}
    assert sortal.train(table, target="area,topic").evaluate(table).levels[0]["accuracy"] > 0.9
    assert sortal.train(rows, encoder=tiny, **LEVELS).evaluate(rows).levels[0]["accuracy"] > 0.9


@pytest.mark.parametrize(
    "options", [{"label": "mood"}, {"positive": "late"}, {"task": "multi-label"}, {"order": "a,b"}]
)
def test_what_does_not_go_with_levels_is_refused_before_reading(options):
    with pytest.raises(sortal.InputError, match="Drop"):
        sortal.train("no such file.csv", target="area,topic", **options)


def test_a_target_that_only_the_top_level_meets_stops_there(tmp_path):
    model = sortal.train(form(), min_accuracy=0.86, **LEVELS, **QUICK)
    model.save(tmp_path / "model.sortal")
    new = form(500, seed=1)
    found = sortal.load(tmp_path / "model.sortal").evaluate(new)
    assert found.accuracy_when_answered >= 0.86
    assert found.levels[0]["coverage"] > 0.8
    assert found.levels[1]["coverage"] == 0
    model.export(tmp_path / "model.onnx", check=new)


def test_a_row_that_stops_at_its_true_parent_is_no_suspect_and_no_unknown_label(model):
    rows = form(noise=0)
    rows["topic"][::7] = [""] * len(rows["topic"][::7])
    assert sortal.audit(rows, **LEVELS, **QUICK).suspects == []
    with pytest.warns(sortal.SortalWarning, match="stop at a parent") as said:
        assert model.evaluate(rows).levels[0]["accuracy"] > 0.95
    assert not any("does not know" in str(one.message) for one in said)
