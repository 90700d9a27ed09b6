import numpy as np
import pytest
from scipy.sparse import coo_array, csr_array, eye_array
from sklearn.datasets import make_classification, make_multilabel_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import LinearSVC

from sortal import InputError
from sortal.estimators import LinearClassifier, RocchioClassifier
from sortal.runners.memory import Memory

X, y = make_classification(150, 8, n_informative=5, n_classes=3, weights=[0.6, 0.3], random_state=0)


def test_it_agrees_with_liblinear_and_ridge():
    names = np.array(["c", "a", "b"])[y]
    ours = LinearClassifier(lam=2, tol=1e-6).fit(X, names)
    theirs = LinearSVC(C=0.25, tol=1e-8).fit(X, names)
    assert list(ours.classes_) == ["a", "b", "c"]
    assert ours.decision_function(X) == pytest.approx(theirs.decision_function(X), abs=0.01)

    ours = LinearClassifier("logistic", 2, tol=1e-6, class_weight={0: 1, 1: 3}).fit(X, y > 0)
    theirs = LogisticRegression(C=0.25, solver="liblinear", tol=1e-8, class_weight={0: 1, 1: 3}).fit(X, y > 0)
    assert ours.predict_proba(X) == pytest.approx(theirs.predict_proba(X), abs=0.005)

    counts, Y = make_multilabel_classification(100, n_classes=20, random_state=0)
    weights = np.arange(100) % 3
    ours = LinearClassifier("squared", 30, fit_intercept=False, tol=1e-6).fit(counts, csr_array(Y), weights)
    assert ours.coef_ == pytest.approx(Ridge(30, fit_intercept=False).fit(counts, 2 * Y - 1, weights).coef_, abs=1e-3)
    assert np.array_equal(ours.predict(counts), ours.decision_function(counts) > 0)


def test_every_form_of_a_matrix_and_any_threads_give_one_result():
    wide = csr_array(X)
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    halves = csr_array((np.repeat(wide.data / 2, 2), np.repeat(wide.indices, 2), 2 * wide.indptr))
    expected = LinearClassifier().fit(X, y).coef_
    for form in (wide, halves, coo_array(X), np.asfortranarray(X), X.tolist()):
        assert np.array_equal(LinearClassifier(n_jobs=2).fit(form, y).coef_, expected)
    assert halves.nnz == 2 * X.size


def test_balanced_weights_for_a_label_matrix_are_those_of_each_label_alone():
    Y = np.eye(3, dtype=int)[y]
    together = LinearClassifier(class_weight="balanced", tol=1e-6).fit(X, Y)
    alone = LinearClassifier(class_weight="balanced", tol=1e-6).fit(X, Y[:, 2])
    assert together.coef_[2] == pytest.approx(alone.coef_[0], abs=1e-3)


def test_stopping_short_is_reported():
    with pytest.warns(ConvergenceWarning, match="3 labels"):
        fitted = LinearClassifier(max_iter=2).fit(X, y)
    assert (fitted.optimality_ > fitted.tol).all()


@pytest.mark.parametrize("parameters", [{"loss": "huber"}, {"lam": -1}, {"tol": "x"}, {"n_jobs": 0}], ids=str)
def test_bad_parameters_are_named(parameters):
    with pytest.raises(InputError, match=next(iter(parameters))):
        LinearClassifier(**parameters).fit(X, y)


@pytest.mark.parametrize("estimator", [LinearClassifier, RocchioClassifier])
def test_weights_that_would_not_fit_are_refused_with_the_estimate(monkeypatch, estimator):
    monkeypatch.setattr(Memory, "of_this_machine", lambda: Memory(16 * 10**9))
    with pytest.raises(InputError, match=r"3,000,000 features by 1,000 labels needs about \d\d\.?\d? GB"):
        estimator().fit(eye_array(1000, 3_000_000, format="csr"), np.eye(1000, dtype=int))
