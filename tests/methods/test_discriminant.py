import numpy as np
import pytest
from scipy.optimize import LinearConstraint, minimize
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.covariance import ledoit_wolf_shrinkage
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.utils.estimator_checks import parametrize_with_checks

from sortal import InputError
from sortal.estimators.density import KernelDensityClassifier
from sortal.estimators.discriminant import CovarianceSVMClassifier, LDAClassifier, QDAClassifier

ALL = [LDAClassifier, QDAClassifier, CovarianceSVMClassifier]


def gaussians(sizes, shared=True, width=3):
    """Rows, their classes, and the Bayes rule's posterior."""
    random = np.random.default_rng(1)
    roots = random.normal(size=(len(sizes), width, width)) + np.eye(width)
    laws = [
        multivariate_normal(random.normal(size=width), root @ root.T) for root in roots[[0, 0, 0] if shared else ...]
    ]
    laws = laws[: len(sizes)]
    X = np.vstack([law.rvs(size, random) for law, size in zip(laws, sizes, strict=True)])
    posterior = softmax(np.column_stack([law.logpdf(X) for law in laws]) + np.log(sizes), axis=1)
    return X, np.repeat(np.arange(len(sizes)), sizes), posterior


def residuals(X, y):
    return X - np.array([X[y == label].mean(axis=0) for label in np.unique(y)])[y]


# The weights' check wants seven digits, so the SVM is solved that far.
@parametrize_with_checks(
    [LDAClassifier(), QDAClassifier(), CovarianceSVMClassifier(tol=1e-10), KernelDensityClassifier()]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("sizes", [(40, 25), (40, 25, 30)])
@pytest.mark.parametrize("shrinkage", [0, 0.3, 1])
def test_lda_is_scikit_learns(sizes, shrinkage):
    X, y, _ = gaussians(sizes)
    ours, theirs = LDAClassifier(shrinkage).fit(X, y), LinearDiscriminantAnalysis("lsqr", shrinkage).fit(X, y)
    assert ours.predict_proba(X) == pytest.approx(theirs.predict_proba(X))
    assert ours.decision_function(X) == pytest.approx((X @ ours.coef_.T + ours.intercept_).squeeze())
    assert ours.shrinkage_ == shrinkage


@pytest.mark.skipif("shrinkage" not in QuadraticDiscriminantAnalysis().get_params(), reason="scikit-learn is too old")
@pytest.mark.parametrize("shrinkage", [0, 0.3, "auto"])
def test_qda_is_scikit_learns(shrinkage):
    X, y, _ = gaussians((40, 25, 30), shared=False)
    theirs = QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=shrinkage).fit(X, y)
    assert QDAClassifier(shrinkage).fit(X, y).predict_proba(X) == pytest.approx(theirs.predict_proba(X))


def test_auto_is_ledoit_and_wolfs_shrinkage():
    X, y, _ = gaussians((20, 15), width=8)
    within = residuals(X, y)
    assert LDAClassifier().fit(X, y).shrinkage_ == pytest.approx(ledoit_wolf_shrinkage(within / within.std(axis=0)))


@pytest.mark.parametrize(("kind", "shared"), [(LDAClassifier, True), (QDAClassifier, False)])
def test_many_gaussian_rows_give_the_bayes_rule(kind, shared):
    X, y, posterior = gaussians((9000, 6000, 3000), shared)
    assert np.abs(kind(0).fit(X, y).predict_proba(X) - posterior).mean() < 0.01


@pytest.mark.parametrize("cost", [0.05, 3])
def test_the_covariance_svm_solves_its_quadratic_programme(cost):
    X, y, _ = gaussians((18, 12))
    signs, pooled = 2 * y - 1, np.cov(residuals(X, y).T, bias=True)
    margins = LinearConstraint(np.column_stack([signs[:, None] * X, signs, np.eye(30)]), lb=1)
    generic = minimize(
        lambda v: v[:3] @ pooled @ v[:3] / 2 + cost * v[4:].sum(),
        np.ones(34),
        method="SLSQP",
        bounds=[(None, None)] * 4 + [(0, None)] * 30,
        constraints=margins,
        options={"ftol": 1e-12, "maxiter": 500},
    )
    model = CovarianceSVMClassifier(cost, 0, tol=1e-8).fit(X, y)
    (weights,), slack = model.coef_, np.maximum(0, 1 - signs * model.decision_function(X))
    assert weights @ pooled @ weights / 2 + cost * slack.sum() == pytest.approx(generic.fun, rel=1e-6)
    assert weights == pytest.approx(generic.x[:3], abs=1e-4)


@pytest.mark.parametrize("model", [LDAClassifier(0), QDAClassifier(0), CovarianceSVMClassifier(1, 0, tol=1e-9)])
def test_with_no_shrinkage_an_invertible_map_changes_nothing(model):
    X, y, _ = gaussians((40, 25, 30))
    mapped = (X @ np.random.default_rng(0).normal(size=(3, 3)) + 5) * [1e-6, 1, 1e6]
    expected = softmax(model.fit(X, y).decision_function(X), axis=1)
    assert softmax(model.fit(mapped, y).decision_function(mapped), axis=1) == pytest.approx(expected, abs=1e-5)


def test_with_equal_classes_and_a_small_cost_the_svm_has_ldas_direction():
    X, y, _ = gaussians((50, 50))
    svm, lda = CovarianceSVMClassifier(1e-4, 0).fit(X, y).coef_, LDAClassifier(0).fit(X, y).coef_
    assert svm / np.linalg.norm(svm) == pytest.approx(lda / np.linalg.norm(lda))


@pytest.mark.parametrize("kind", ALL)
@pytest.mark.parametrize("shrinkage", [0, "auto"])
@pytest.mark.parametrize("sizes", [(40, 40), (3, 2, 2)])
def test_constant_and_repeated_columns_and_few_rows_give_finite_results(kind, shrinkage, sizes):
    X, y, _ = gaussians(sizes, width=9)
    X = np.column_stack([X, 1e6 * X[:, 0], np.full(len(y), 0.1), 0.1 * y])
    model = kind(shrinkage=shrinkage).fit(X, y)
    assert np.isfinite(model.decision_function(X + 1)).all()
    assert model.score(X, y) == 1
    assert np.all((model.shrinkage_ > 0) & (model.shrinkage_ <= 1))
    assert np.isfinite(model.fit(np.ones_like(X), y).decision_function(X)).all()


@pytest.mark.parametrize("kind", ALL)
def test_a_wrong_shrinkage_is_named(kind):
    with pytest.raises(InputError, match=r"from 0 to 1, not 2\. It also takes 'auto'"):
        kind(shrinkage=2).fit(*gaussians((5, 5))[:2])
