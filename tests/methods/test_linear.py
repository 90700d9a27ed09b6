import numpy as np
import pytest
from scipy.sparse import csr_array, issparse, random_array

from sortal.data.dataset import Dataset, Labels
from sortal.methods import linear
from sortal.methods.base import Examples
from sortal.methods.registry import METHODS
from sortal.runners.threads import Runner
from sortal.scorers import linear as weights
from sortal.scorers.linear import LinearScorer
from sortal.solvers.linear.engine import Stopping
from sortal.targets.kinds import plain_kind
from sortal.tuning.folds import make_folds
from sortal.tuning.held_out import score_held_out


def examples_of(matrix, truth, positive):
    names = tuple(map(str, range(truth.shape[1])))
    return Examples(matrix, Labels(names, csr_array(truth), plain_kind(positive is None)), positive)


@pytest.mark.parametrize("name", ["llsf", "svm", "squared-svm", "logistic", "nnet"])
@pytest.mark.parametrize("positive", [None, 0])
def test_held_out_scores_are_those_of_a_separate_fit_on_the_other_folds(name, positive, monkeypatch):
    monkeypatch.setattr(linear, "WHILE_TUNING", Stopping(tol=1e-5))
    monkeypatch.setattr(linear, "FINALLY", Stopping(tol=1e-5))
    random = np.random.default_rng(0)
    matrix = random_array((103, 40), density=0.1, rng=random, dtype=np.float32, format="csr")
    truth = matrix @ random.normal(size=(40, 7)) > 0.7
    if positive is not None:
        truth = np.c_[truth[:, 0], ~truth[:, 0]]
    method, examples, runner = METHODS[name], examples_of(matrix, truth, positive), Runner()
    folds = make_folds(Dataset("rows", 103), examples.labels.matrix, 5, 0)
    candidates = [{"lam": lam, "positive_weight": w, "balance": b} for lam, w, b in [(1, 1, 0), (4, 1, 0), (2, 2, 0.5)]]
    results = score_held_out(method, examples, folds.splits, candidates, truth.shape[1], runner, "")
    fold_of = np.repeat(np.arange(5), folds.sizes)
    for settings, (listed, *_) in zip(candidates, results, strict=True):
        scores = np.take_along_axis(listed.scores, np.argsort(listed.labels), axis=1)
        for fold, (_, rows) in enumerate(folds.splits):
            others = np.setdiff1d(folds.order, rows)
            fit = method.fit(examples_of(matrix[others], truth[others], positive), settings, runner)
            assert np.abs(scores[fold_of == fold] - fit.scorer.scores(matrix[rows])).max() < 0.02


def test_a_large_weight_matrix_keeps_each_labels_most_telling_weights(monkeypatch):
    for limit, value in {"_MOST_DENSE": 10, "_MOST_SPARSE": 9, "_FEWEST_A_LABEL": 1}.items():
        monkeypatch.setattr(weights, limit, value)
    random = np.random.default_rng(0)
    full, squares = random.normal(size=(21, 3)).astype(np.float32), random.random(21)
    scorer = LinearScorer.collect([(np.array([2, 0]), full[:, [2, 0]]), (np.array([1]), full[:, [1]])], 3, squares)
    telling = np.abs(full[:-1]) * np.sqrt(squares[:-1, None])
    expected = np.where(telling >= np.sort(telling, axis=0)[-3], full[:-1], 0) + full[-1]
    restored = LinearScorer.restore(*scorer.save(), 20, 3)
    assert issparse(restored.weights)
    assert restored.scores(csr_array(np.eye(20, dtype=np.float32))) == pytest.approx(expected)

    manifest, arrays = scorer.save()
    with pytest.raises(ValueError, match="no label"):
        LinearScorer.restore(manifest, {**arrays, "labels": arrays["labels"] + 1}, 20, 3)


@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_a_large_batch_gets_the_very_scores_that_scipy_gives_its_rows_alone(precision):
    random = np.random.default_rng(0)
    matrix = random_array((600, 900), density=0.2, format="csr", dtype=precision, rng=random)
    scorer = LinearScorer(random.normal(size=(900, 37)).astype(np.float32), random.normal(size=37).astype(np.float32))
    assert matrix.nnz >= weights._MANY_ENTRIES
    np.testing.assert_array_equal(scorer.scores(matrix), matrix @ scorer.weights + scorer.intercepts)
    np.testing.assert_array_equal(scorer.scores(matrix)[:1], scorer.scores(matrix[:1]))
