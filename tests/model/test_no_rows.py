"""A model file gives no training row away, unless that was asked for."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import sortal
from sortal.arrays import dense
from sortal.cli.main import run
from sortal.estimators import AutoClassifier
from sortal.methods.registry import METHODS
from sortal.model.file import read_model
from sortal.reading.raw.options import ReadOptions
from sortal.reading.read import read_training
from sortal.runners.threads import Runner
from sortal.scorers.registry import scorer_of
from sortal.scorers.stored_rows import restored_rows
from sortal.tuning.presets import STORING_ROWS
from tests.made_up import multi_label, single_label, write_csv

pytestmark = pytest.mark.filterwarnings("ignore::sortal.SortalWarning")


def shells():
    """Classes that only a kernel tells apart, and then a class of two rows, one of one, and one of copies."""
    X = np.random.default_rng(0).normal(size=(244, 12))
    X[:120] *= 0.5
    return np.vstack([X, X[[-1] * 7]]), ["in"] * 120 + ["out"] * 120 + ["pair", "pair", "lone"] + ["copied"] * 8


def messages():
    texts, labels = single_label(60)
    texts = [text.replace(" ", f" t{row % 3}x{6 + row % 4} ", 1) for row, text in enumerate(texts)]
    return [*texts, "w1 w2 w3", *["w7 w8 w9"] * 6], [*labels, "lone", *["copied"] * 6]


def rows_found(model, data, labels, folder):
    """How many training rows, as any of the model's views has them, stand in any array of its file."""
    model.save(folder / "m.sortal")
    arrays, pipeline = read_model(folder / "m.sortal")[1], model.pipeline
    dataset, found = read_training(data, labels, ReadOptions(), lambda *_: None)[0], set()
    views = [member.view for member in pipeline.members] + [getattr(pipeline.familiarity, "table", None)]
    for view in filter(None, views):
        rows = dense(view.transform(dataset, Runner(1)))
        width, grids = rows.shape[1], [array for array in arrays.values() if array.ndim == 2]
        for name in (name.removesuffix(".values") for name in arrays if name.endswith(".values")):
            if f"{name}.columns" in arrays and arrays[f"{name}.columns"].max(initial=0) < width:
                grids.append(restored_rows(arrays, name, arrays[f"{name}.values"].dtype, None, width).toarray())
        maps = [array for name, array in arrays.items() if name.endswith("projection") and len(array) == width]
        for seen in (rows, *(rows @ one for one in maps)):
            for grid in (side for one in grids for side in (one, one.T) if side.shape[1] == width and len(side)):
                near = cdist(seen, grid).min(axis=1) < 0.05 * np.linalg.norm(seen, axis=1)
                found |= set(np.flatnonzero(near).tolist())
    return len(found)


def rows_declared(model):
    parts = [*(member.scorer for member in model.pipeline.members), model.pipeline.familiarity]
    return sum(part.stored_rows for part in [*parts, model.pipeline.known_rows] if part is not None)


@pytest.mark.parametrize("store_rows", [None, True])
@pytest.mark.parametrize("kind", ["table", "words", "tags", "encoder"])
def test_a_file_holds_rows_only_if_asked(tiny, tmp_path, kind, store_rows):
    data, labels = {"table": shells, "words": lambda: single_label(60), "tags": lambda: multi_label(80)}.get(
        kind, messages
    )()
    options = {"encoder": tiny, "min_df": 12} if kind == "encoder" else {}
    options |= {"reject_unfamiliar": 0.1} if kind != "encoder" else {}
    model = sortal.train(data, labels, store_rows=store_rows, folds=3, threads=1, **options)
    assert (
        (rows_found(model, data, labels, tmp_path) > 30)
        if store_rows
        else not rows_found(model, data, labels, tmp_path)
    )
    assert bool(rows_declared(sortal.load(tmp_path / "m.sortal"))) == bool(store_rows)
    if not store_rows:
        assert not {one.method for one in model.training.candidates} & set(STORING_ROWS)
        assert all(member.fitted_rows is None for member in model.pipeline.members)
    if kind == "encoder":
        assert ("kernel-llsf" if store_rows else "rbf-network") in [one.method for one in model.pipeline.members]


@pytest.mark.parametrize("method", ["rbf-network", "logistic", "kernel-llsf"])
def test_a_named_method_holds_vectors_only_if_it_needs_them(tiny, tmp_path, method):
    texts, labels = single_label(60)
    model = sortal.train(texts, labels, encoder=tiny, method=method, reject_unfamiliar=0.1, folds=2, threads=1)
    assert rows_found(model, texts, labels, tmp_path) == rows_declared(model) == 60 * (method == "kernel-llsf")


def test_a_network_holds_no_row_of_a_tiny_class_or_of_copies(tmp_path):
    assert not rows_found(sortal.train(*shells(), method="rbf-network", folds=2, threads=1), *shells(), tmp_path)


def test_a_mean_of_texts_keeps_no_word_that_one_of_them_alone_has():
    texts, labels = single_label(60)
    texts = [f"{text} own{row}" for row, text in enumerate(texts)]
    model = sortal.train(texts, labels, method="llsf", features="words", min_df=1, reject_unfamiliar=0.1, threads=1)
    rows = model.pipeline.members[0].view.transform(read_training(texts, labels, ReadOptions(), print)[0], Runner(1))
    alone, means = (dense(rows) != 0).sum(axis=0) == 1, dense(model.pipeline.familiarity.rows)
    assert alone.sum() >= 60
    assert means.any()
    assert not means[:, alone].any()


def test_the_list_of_methods_that_store_rows_is_whole():
    assert set(STORING_ROWS) == {name for name in METHODS if scorer_of(name).gives_rows_away}


def test_the_choice_is_kept_by_like_and_can_be_taken_back(tmp_path):
    X, labels = np.random.default_rng(0).normal(size=(60, 2)), ["a", "b"] * 30
    path = write_csv(tmp_path / "rows.csv", x=X[:, 0].tolist(), y=X[:, 1].tolist(), label=labels)
    options = ["--method", "llsf", "--reject-unfamiliar", "0.1", "--store-rows", "-o", str(tmp_path / "m.sortal")]
    assert run(["train", str(path), *options]) == 0
    assert rows_declared(sortal.train(path, like=tmp_path / "m.sortal")) == 60
    assert rows_declared(sortal.train(path, like=tmp_path / "m.sortal", store_rows=False)) == 0
    assert rows_declared(AutoClassifier("llsf", reject_unfamiliar=0.1, store_rows=True).fit(X, labels).model_) == 60
    with pytest.raises(sortal.InputError, match="True or False"):
        sortal.train(path, store_rows="no")


def test_copies_are_remembered_only_if_the_advice_is_followed():
    random = np.random.default_rng(0)
    X, labels = random.normal(size=(60, 3)).repeat(2, 0), random.choice(["a", "b"], 60).repeat(2)
    with pytest.warns(sortal.SortalWarning, match="store_rows=True answers those better"):
        plain = sortal.train(X, labels, lam=1.0, positive_weight=1.0, folds=2, threads=1)
    assert plain.pipeline.known_rows is None
    assert sortal.train(X, labels, like=plain, store_rows=True, threads=1).evaluate(X, labels).accuracy > 0.95
