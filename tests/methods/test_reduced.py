import re

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

import sortal
from sortal.data.dataset import Dataset, Labels
from sortal.features.fitting import ViewFitter
from sortal.methods.base import Examples, Fold
from sortal.methods.common.reduced import fit_reduction, singular_axes
from sortal.methods.covariance_svm import CovarianceSVM
from sortal.methods.discriminant import LDA, QDA
from sortal.methods.kde import KernelDensity
from sortal.methods.registry import METHODS
from sortal.model import file
from sortal.runners.threads import Runner
from sortal.scorers.registry import scorer_of
from sortal.targets.kinds import MULTI_LABEL, SINGLE_LABEL
from tests.made_up import single_label

RUNNER = Runner.of(1)


@pytest.fixture(params=[KernelDensity, LDA, QDA, CovarianceSVM])
def method(request):
    return METHODS[request.param.name]


def patients(rows=150, seed=0):
    random = np.random.default_rng(seed)
    ill = random.integers(3, size=rows)
    columns = {
        "age": np.where(random.random(rows) < 0.1, np.nan, random.normal(40 + 20 * ill, 6)),
        "cost": 1e6 * random.normal(ill == 1, 0.4),
        "ward": [["north", "south", "east", None][ward] for ward in np.minimum(ill + random.integers(2, size=rows), 3)],
    }
    return pd.DataFrame({**columns, "label": [f"stage {stage}" for stage in ill]})


def examples_of(method, dataset, names):
    view, matrix = ViewFitter(dataset, RUNNER).fit({"features": "words+bigrams"}, method.representation)
    known, classes = np.unique(names, return_inverse=True)
    labels = Labels(tuple(known), csr_array(np.eye(len(known), dtype=bool)[classes]), SINGLE_LABEL)
    return Examples(matrix, labels, None, levels=view.levels)


@pytest.mark.filterwarnings("ignore::sortal.errors.SortalWarning")
def test_a_table_is_learned_saved_and_scored_alike_alone_and_on_any_threads(method, tmp_path):
    table, later, path = patients(), patients(seed=1), tmp_path / "m"
    table.loc[0, "label"] = "unique"
    model = sortal.train(table, method=method.name, threads=1)
    assert model.evaluate(later).accuracy > 0.85
    later.loc[3, "ward"] = "west"
    with pytest.warns(UserWarning, match=r"1 unseen category value \(in 'ward'\) and \d+ missing cells"):
        expected = model.predict_proba(later)
    assert expected.sum(axis=1) == pytest.approx(1)
    assert model.predict_proba(later[3:4]) == pytest.approx(expected[3:4])
    sortal.train(table, method=method.name, threads=2).save(path)
    assert np.array_equal(sortal.load(path).predict_proba(later), expected)
    manifest, arrays = file.read_model(path)
    for name in (name for name in arrays if name.startswith("scorer.")):
        file.write_model(path, manifest, arrays | {name: arrays[name][:-1]})
        with pytest.raises(sortal.InputError, match="damaged"):
            sortal.load(path)


def test_wide_text_is_reduced_inside_the_folds_and_the_fit_says_how(method, monkeypatch):
    monkeypatch.setattr(method, "widest", lambda labels: 20)
    texts, names = single_label(150)
    examples = examples_of(method, Dataset("texts", 150, {"text": texts}), names)
    grid, fold = method.grid(examples), Fold(np.arange(100), np.arange(100, 150))
    assert grid["top_features"] == ("all", 20)
    assert method.work(examples) > 0
    for count, words in [("all", "^truncated SVD to 20"), (20, "^χ² keeps 20 of [^S]*$"), (50, "50 of .* then trunc")]:
        settings = {name: values[0] for name, values in grid.items()} | {"top_features": count}
        fit = method.fit(examples.take(fold.training), settings, RUNNER)
        assert re.search(words, fit.facts["reduction"])
        assert {"shrinkage_used", "median_bandwidth"} & set(fit.facts)
        scores = (
            scorer_of(method.name)
            .restore(*fit.scorer.save(), examples.matrix.shape[1], 3)
            .scores(examples.matrix[100:])
        )
        scored_block = method.held_out(examples, [fold], [settings]).tasks[0]()
        assert scored_block.scores == pytest.approx(scores.T, abs=1e-5)
        assert np.mean(scores.argmax(axis=1) == examples.labels.matrix.indices[100:]) > 0.7


def test_a_class_that_a_fold_lacks_scores_lowest_but_not_wildly(method):
    examples = examples_of(method, Dataset("rows", 9, numbers={"x": np.arange(9.0)}), np.arange(9) // 3)
    settings = {name: values[0] for name, values in method.grid(examples).items()}
    for seen in (3, 6):
        scores = method.held_out(examples, [Fold(np.arange(seen), np.arange(9))], [settings]).tasks[0]().scores
        assert (scores.argmax(axis=0) < seen // 3).all()
        assert np.abs(scores).max() < 100


def test_lists_of_labels_do_not_suit(method):
    labels = Labels(("a", "b"), csr_array(np.ones((2, 2), bool)), MULTI_LABEL)
    assert "one class a row" in method.unsuited_to(Dataset("rows", 2).labelled(labels))


@pytest.mark.parametrize("method", [KernelDensity, LDA], indirect=True)
def test_chi_square_can_keep_a_number(method):
    X = np.random.default_rng(0).normal(10, size=(90, 5))
    examples = examples_of(method, Dataset("rows", 90, matrix=X), X[:, 3] > 10)
    assert fit_reduction(examples, 1, 10, 10).kept.tolist() == [3]


def test_the_truncated_svd_finds_the_leading_singular_vectors():
    random = np.random.default_rng(0)
    matrix = random.normal(size=(80, 60)) * 0.8 ** np.arange(60)
    overlaps = np.linalg.svd(matrix).Vh[:5] @ singular_axes(csr_array(matrix), 5, seed=0)
    assert np.abs(overlaps) == pytest.approx(np.eye(5), abs=1e-5)
    assert singular_axes(csr_array(np.ones((8, 30))), 5, seed=0).shape == (30, 1)
