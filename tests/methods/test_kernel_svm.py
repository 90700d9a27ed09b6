import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.svm import SVC

import sortal
from sortal.data.dataset import Labels
from sortal.methods import kernel_svm
from sortal.methods.base import Examples, Fold
from sortal.methods.common import two_class
from sortal.methods.kernel_svm import KernelSVM
from sortal.runners.threads import Runner
from sortal.scorers.registry import scorer_of
from sortal.scorers.support_vectors import LOWEST_SCORE, log_probabilities
from sortal.targets.kinds import plain_kind
from tests.made_up import multi_label, single_label

METHOD = KernelSVM()
USUAL = {"kernel": "rbf", "C": 2.0, "gamma": 1.0, "degree": 2, "coef0": 1.0, "positive_weight": 1.0, "balance": 0.0}


def examples_of(count, multi=False, positive=None, rows=150):
    random = np.random.default_rng(0)
    X = (random.normal(size=(rows, 5)) / 2).astype(np.float32)
    pulls = X[:, :count] + 0.2 * random.normal(size=(rows, count)) - 0.2 * np.arange(count)
    truth = pulls > 0 if multi else pulls == pulls.max(axis=1, keepdims=True)
    return Examples(csr_array(X), Labels(tuple("abcde"[:count]), csr_array(truth), plain_kind(multi)), positive)


@pytest.mark.parametrize("task", [(2, False, 1), (4, False, None), (3, True, None)], ids=str)
def test_held_out_scores_are_those_of_a_separate_fit(task, monkeypatch):
    monkeypatch.setattr(kernel_svm, "_TOL_WHILE_TUNING", 1e-4)
    examples = examples_of(*task)
    folds = [
        Fold(np.r_[0:100, 0:30], np.arange(100, 150)),
        Fold(np.setdiff1d(np.arange(40, 150), examples.members[1]), np.arange(40)),
    ]
    changes = [{"C": 8.0}, {}, {"C": "inf", "gamma": 5.0}, {"kernel": "poly", "balance": 0.5, "positive_weight": 2.0}]
    candidates = [USUAL | change for change in [*changes, {"kernel": "linear"}, {"kernel": "linear", "gamma": 3.0}]]
    seen = set()
    for task in METHOD.held_out(examples, folds, candidates).tasks:
        scored_block = task()
        for candidate in set(scored_block.candidates):
            fold = folds[scored_block.folds[0]]
            scorer = METHOD.fit(examples.take(fold.training), candidates[candidate], Runner(1)).scorer
            expected = scorer.scores(examples.matrix[fold.held_out]).T
            assert scored_block.scores[scored_block.candidates == candidate] == pytest.approx(expected, abs=0.02)
            seen.add((candidate, scored_block.folds[0]))
    assert len(seen) == len(folds) * len(candidates)


@pytest.mark.parametrize("positive", [0, 1])
def test_class_costs_fall_on_the_positive_class(positive):
    examples = examples_of(2, positive=positive)
    X, y = examples.matrix.toarray(), examples.labels.matrix.indices
    fit = METHOD.fit(examples, USUAL | {"positive_weight": 3.0, "balance": 0.5}, Runner(1))
    weight = 3 * ((y != positive).sum() / (y == positive).sum()) ** 0.5
    peer = SVC(C=2, gamma=1, class_weight={positive: weight}).fit(X, y)
    assert fit.scorer.scores(examples.matrix) @ [-0.5, 0.5] == pytest.approx(peer.decision_function(X), abs=0.01)
    assert fit.facts["support_vectors"] == len(peer.support_)
    assert fit.facts["margin"] > 0
    assert fit.convergence.converged.all()


@pytest.mark.parametrize("count", [1, 2, 5])
def test_coupling_recovers_the_probabilities_behind_consistent_pairs(count):
    logs = np.log(np.random.default_rng(0).dirichlet(np.ones(count), 20))
    earlier, later = np.triu_indices(count, 1)
    decisions, classes = (logs[:, later] - logs[:, earlier]) / 2, np.arange(1, count + 1)
    scores = log_probabilities(decisions, classes, count + 1)
    assert scores[:, 1:] == pytest.approx(logs, abs=1e-6)
    assert (scores[:, 0] == LOWEST_SCORE).all()
    assert (log_probabilities(1e6 * decisions, classes, count + 1) >= LOWEST_SCORE).all()


def test_the_caches_stay_within_the_memory_limit(monkeypatch):
    sizes, solver = [], two_class.KernelDual

    class Watched(solver):
        def __init__(self, *arguments):
            sizes.append(arguments[3])
            super().__init__(*arguments)

    monkeypatch.setattr(two_class, "KernelDual", Watched)
    METHOD.fit(examples_of(4), USUAL, Runner.of(2, "10MB"))
    assert 0 < max(sizes) < 5e6
    with pytest.raises(sortal.InputError, match="memory="):
        METHOD.fit(examples_of(4), USUAL, Runner.of(2, "10kB"))


@pytest.mark.parametrize(
    ("name", "change"),
    [("vectors.columns", 1), ("coefficients.columns", 1), ("coefficients.offsets", 1), ("classes", 1), ("rows", -999)],
)
def test_a_damaged_scorer_is_refused(name, change):
    manifest, arrays = METHOD.fit(examples_of(3), USUAL, Runner(1)).scorer.save()
    with pytest.raises(ValueError, match=r"range|order|unknown|no row"):
        scorer_of(METHOD.name).restore(manifest, {**arrays, name: arrays[name] + change}, 5, 3)


def test_a_default_search_learns_a_ring():
    X = np.random.default_rng(0).normal(size=(500, 2)) / 2**0.5
    y = np.where(np.square(X).sum(axis=1) > 0.7, "outer", "inner")
    model = sortal.train(X[:200], y[:200], method="kernel-svm", threads=1)
    assert np.mean(np.array(model.predict(X[200:])) == y[200:]) > 0.95


@pytest.mark.parametrize("make", [single_label, multi_label])
@pytest.mark.parametrize("settings", [{"C": [1, np.inf], "gamma": 1}, {"kernel": "linear"}], ids=str)
def test_a_model_of_texts_is_saved_and_loaded(make, settings, tmp_path):
    texts, labels = make(rows=150)
    model = sortal.train(texts, labels, method="kernel-svm", features="words", set=settings, folds=2, threads=1)
    model.save(tmp_path / "model.sortal")
    assert (sortal.load(tmp_path / "model.sortal").predict_proba(texts) == model.predict_proba(texts)).all()
    assert model.evaluate(*make(seed=1)).micro_f1 > 0.8
