import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import parametrize_with_checks

import sortal
from sortal.data.dataset import Labels
from sortal.estimators import TreesClassifier
from sortal.methods import trees
from sortal.methods.base import Examples
from sortal.methods.registry import METHODS
from sortal.model.file import read_model, write_model
from sortal.reading.raw.options import ReadOptions
from sortal.reading.read import read_training
from sortal.runners.threads import Runner
from sortal.scorers import forest
from sortal.scorers.forest import Forest, Trees
from sortal.solvers.boosting import Boosting, TreeRows
from sortal.targets.kinds import SINGLE_LABEL
from sortal.tuning import strategy
from sortal.workflows import plan
from tests.made_up import single_label

SETTINGS = trees.DEFAULTS | {"leaf_rows": 3}


def cells(rows=600, seed=0):
    """Two numbers, one with gaps, and a category of 70 levels with gaps too."""
    random = np.random.default_rng(seed)
    X = np.c_[random.normal(size=(rows, 2)), random.integers(70, size=rows)]
    pull = X[:, 0] * X[:, 1] + X[:, 2] % 3 + random.normal(0, 0.3, rows)
    X[:, 1:][random.random((rows, 2)) < 0.1] = np.nan
    return X, np.digitize(pull, [0.5, 1.5])


def as_rows(X):
    return [{"a": a, "b": b, "kind": None if np.isnan(kind) else f"k{kind:.0f}"} for a, b, kind in X.tolist()]


@pytest.mark.parametrize("random_cuts", [0, 1])
@pytest.mark.parametrize("task", ["binary", "classes", "lists"])
def test_the_saved_trees_give_lightgbms_own_scores(task, random_cuts):
    (X, y), new = cells(3000), cells(seed=1)[0]
    new[:5, 2] = 70, 75, 500, 31, 32
    targets = {"binary": (y > 0)[:, None], "classes": y[:, None], "lists": np.eye(3)[y]}[task].astype(float)
    booster = Boosting(
        TreeRows(X, targets, np.ones(len(y))),
        3 if task == "classes" else 2,
        np.array([2]),
        SETTINGS | {"random_cuts": random_cuts},
        0,
    )
    booster.grow(30)
    count = 1 if task == "binary" else 3
    saved = Forest(Trees(**booster.arrays(np.arange(count), 25)), np.arange(3, dtype=np.int32), count, None).save()
    restored = Forest.restore(*saved, 3, count)
    assert len(restored.trees.sets)
    own = [one.predict(new, num_iteration=25, raw_score=True, num_threads=1) for one in booster._boosters]
    assert np.allclose(restored.sums(new), np.column_stack(own), rtol=0, atol=1e-12)


@pytest.fixture(scope="module")
def model():
    X, y = cells()
    return sortal.train(as_rows(X), y, method="trees")


def test_an_explanation_adds_up_to_the_lead_and_the_fit_states_its_loss_and_penalty(model):
    X, y = cells()
    for row, scores in zip(
        as_rows(X[:5]),
        model.pipeline.scores(read_training(as_rows(X), y, ReadOptions(), print)[0], Runner(1)),
        strict=False,
    ):
        (reasons,) = model.explain(row).reasons
        assert reasons.intercept + sum(part.amount for part in reasons.contributions) == pytest.approx(
            scores[int(reasons.label)] - scores[int(reasons.against)], abs=1e-5
        )
    assert model.penalty > 0
    assert type(model.settings["rounds"]) is int
    assert model.explain().terms["2"]
    fitted = TreesClassifier(categorical=[2]).fit(X, y)
    assert fitted.training_loss_.sum() == pytest.approx(log_loss(y, fitted.predict_proba(X), normalize=False), rel=1e-4)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("children", 0),
        ("children", 10**7),
        ("features", 3),
        ("features", -2),
        ("roots", -1),
        ("labels", 3),
        ("set_offsets", 10**6),
        ("values", 1e300),
        ("thresholds", np.nan),
        ("columns", 7),
    ],
)
def test_a_damaged_tree_array_is_refused_before_any_loop_sees_it(model, tmp_path, monkeypatch, name, value):
    monkeypatch.delattr(forest, "_add_trees")
    model.save(tmp_path / "m.sortal")
    manifest, arrays = read_model(tmp_path / "m.sortal")
    arrays[f"member0.scorer.{name}"].flat[0] = value
    write_model(tmp_path / "m.sortal", manifest, arrays)
    with pytest.raises(sortal.InputError, match="damaged"):
        sortal.load(tmp_path / "m.sortal")


def test_one_thread_and_two_give_the_same_file_in_silence_and_it_predicts_without_lightgbm(tmp_path, capfd):
    X, y = cells()
    for threads in (1, 2):
        sortal.train(as_rows(X), y, threads=threads).save(tmp_path / f"{threads}.sortal")
    assert (tmp_path / "1.sortal").read_bytes() == (tmp_path / "2.sortal").read_bytes()
    assert "trees" in {member.method for member in sortal.load(tmp_path / "1.sortal").training.members}
    assert capfd.readouterr().out == ""
    script = "import sys, sortal; sys.modules['lightgbm'] = None; "
    script += "sortal.load('1.sortal').predict([dict(a=1, b=1, kind='k1')])"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_a_weight_of_two_gives_the_very_trees_of_a_repeated_row():
    (X, y), times = cells(), np.arange(600) % 3
    weighted, repeated = (
        TreesClassifier(categorical=[2]).fit(X, y, times),
        TreesClassifier(categorical=[2]).fit(X.repeat(times, 0), y.repeat(times)),
    )
    assert np.array_equal(weighted.predict_proba(X), repeated.predict_proba(X))


@pytest.mark.parametrize("name", [name for name, method in METHODS.items() if method.takes_weights])
def test_in_every_method_a_weight_of_two_matches_a_repeated_row(name):
    random, method = np.random.default_rng(0), METHODS[name]
    X, times = random.random((90, 4)).astype(np.float32), 1 + np.arange(90) % 2
    labels = Labels(
        tuple("abc"),
        csr_array(np.eye(3, dtype=bool)[(X[:, :3] + random.random((90, 3)) / 2).argmax(axis=1)]),
        SINGLE_LABEL,
    )
    plain = Examples(csr_array(X), labels, None)
    settings = {key: values[0] for key, values in method.grid(plain).items()} | {"shrinkage": 0.1}
    weighted, repeated, unweighted = (
        method.fit(examples, settings, Runner(1)).scorer.scores(plain.matrix)
        for examples in (replace(plain, weights=times * 1.0), plain.take(np.arange(90).repeat(times)), plain)
    )
    assert np.abs(weighted - repeated).mean() < 0.2 * np.abs(unweighted - repeated).mean()


@parametrize_with_checks([TreesClassifier(rounds=20, learning_rate=0.3, leaf_rows=2)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_without_lightgbm_auto_says_so_and_goes_on(monkeypatch):
    for module in (trees, plan):
        monkeypatch.setattr(module, "why_no_lightgbm", lambda: "LightGBM does not load")
    X, y = cells(100)
    with pytest.warns(sortal.SortalWarning, match="without trees"):
        assert "trees" not in {one.method for one in sortal.train(X[:, :1], y).training.candidates}
    with pytest.raises(sortal.InputError, match="does not load"):
        sortal.train(X[:, :1], y, method="trees")


def test_a_table_of_lists_of_labels_gets_trees_too():
    X = np.random.default_rng(0).normal(size=(500, 3))
    model = sortal.train(X, np.c_[X[:, 0] * X[:, 1] > 0, np.abs(X[:, 2]) > 1])
    assert "trees" in {member.method for member in model.training.members}
    assert model.estimate.micro_f1 > 0.93


def test_thousands_of_categories_help_where_they_hold_a_signal_and_do_no_harm_where_not():
    random = np.random.default_rng(0)
    (shop, noise), x = random.integers(1500, size=(2, 9000)), random.normal(size=9000)
    y = x + 2 * (shop % 2) - 1 + random.logistic(size=9000) > 0
    rows = {"x": x, "shop": [f"s{one}" for one in shop], "noise": [f"n{one}" for one in noise]}
    training, test = ({name: its[part] for name, its in rows.items()} for part in (slice(6000), slice(6000, None)))
    plain, with_noise, with_both = (
        log_loss(y[6000:], sortal.train(training, y[:6000], use=used).predict_proba(test))
        for used in (["x"], ["x", "noise"], list(rows))
    )
    assert with_noise < plain + 0.005
    assert with_both < plain - 0.02


def test_text_beside_columns_gets_trees_through_held_out_scores(tmp_path):
    texts, topics = single_label(600, "ab")
    width, height = np.random.default_rng(1).normal(size=(2, 600))
    labels = np.where(np.equal(topics, "a") & (width * height > 0), "x", "y")  # A linear rule gets 0.75.
    rows = {"text": texts, "width": width, "height": height}
    sortal.train(rows, labels).save(tmp_path / "m.sortal")
    model = sortal.load(tmp_path / "m.sortal")
    assert (model.training.members[0].method, model.training.members[0].view) == ("trees", "text scores+columns")
    assert model.estimate.accuracy > 0.85
    assert model.explain({"text": texts[0], "width": 1, "height": 1}, top="all").reasons[0].rest == pytest.approx(
        0, abs=1e-4
    )
    assert sortal.train(rows, np.random.default_rng(0).permutation(labels)).estimate.metrics["roc_auc"] < 0.6


def test_short_text_columns_keep_their_own_vocabularies(tmp_path):
    random = np.random.default_rng(0)
    origin, destination = random.choice(["north quay", "south gate"], (2, 200)).tolist()
    rows = {"from": origin, "to": destination, "size": random.random(200)}
    model = sortal.train(rows, origin, text=["from", "to"], known="from", method="llsf", features="words")
    model.save(tmp_path / "m.sortal")
    model = sortal.load(tmp_path / "m.sortal")
    assert model.estimate.accuracy == 1
    assert model.explain(top=1).terms["north quay"][0].name in ("from: north", "from: quay")
    first = model.explain({"from": "south gate", "to": "south gate", "size": 1}).reasons[0].contributions[0]
    assert [place.column for place in first.places] == ["from"]


@pytest.mark.parametrize(("ring", "has_kernel"), [(True, True), (False, False)])
def test_on_many_rows_the_kernel_runs_only_where_neighbours_beat_the_linear_model(monkeypatch, ring, has_kernel):
    monkeypatch.setattr(strategy, "_FEW_ROWS", 0)
    X = np.random.default_rng(0).normal(size=(300, 6))
    model = sortal.train(X, np.square(X[:, :2]).sum(axis=1) > 1.4 if ring else X.sum(axis=1) > 0)
    assert ("rbf-network" in {one.method for one in model.training.candidates}) == has_kernel


def test_the_final_fit_takes_shorter_steps_unless_the_rounds_are_given():
    random = np.random.default_rng(0)
    cells = random.normal(size=(400, 3))
    labels = (cells[:, 0] * cells[:, 1] + random.normal(0, 0.3, 400) > 0).astype(int)
    refined = sortal.train(cells, labels, method="trees")
    rounds, rate = refined.settings["rounds"], refined.settings["learning_rate"]
    plain = sortal.train(cells, labels, method="trees", rounds=3 * rounds, learning_rate=rate / 3)
    assert (refined.settings["refinement"], plain.settings["refinement"]) == (3, 1)
    assert refined.training.facts == plain.training.facts == {"trees": 3 * rounds}
    assert refined.training_loss == pytest.approx(plain.training_loss)
