"""Li and Yang's formulas, written out as in the paper and handed to a generic optimiser."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import minimize

from sortal.estimators import (
    LinearClassifier,
    NaiveBayesClassifier,
    NeighborsClassifier,
    PrototypeClassifier,
    RocchioClassifier,
)
from sortal.methods.registry import METHODS
from sortal.objective.losses import LOSSES

RANDOM = np.random.default_rng(0)
COUNTS = RANDOM.poisson(RANDOM.uniform(0.5, 2, 6), (40, 6)) + RANDOM.random((40, 6)) / 10
UNIT = COUNTS / np.linalg.norm(COUNTS, axis=1, keepdims=True)
TRUTH = (RANDOM.random((40, 3)) < 0.4).astype(int)
NINE = ["llsf", "svm", "squared-svm", "logistic", "nnet", "rocchio", "prototype", "knn", "nb"]


def minimiser(loss, penalty):
    """β, and the two terms there."""
    beta = minimize(lambda beta: loss(beta) + penalty(beta), np.full(6, -1.0), jac="3-point", tol=1e-9).x
    return beta, pytest.approx((loss(beta), penalty(beta)), rel=1e-5, abs=1e-7)


@pytest.mark.parametrize(("estimator", "b"), [(RocchioClassifier(2), 2), (PrototypeClassifier(), 0)], ids=repr)
def test_the_centroids_minimise_formulas_4_and_5(estimator, b):
    estimator.fit(UNIT, TRUTH)
    for label, has in enumerate(TRUTH.T == 1):
        costs = np.where(has, 1, -b * has.sum() / (~has).sum())
        beta, terms = minimiser(
            lambda beta, costs=costs: -costs @ UNIT @ beta, lambda beta, has=has: has.sum() / 2 * beta @ beta
        )
        assert estimator.coef_[label] == pytest.approx(beta, abs=1e-5)
        assert (estimator.training_loss_[label], estimator.penalty_[label]) == terms


def test_the_neighbours_minimise_formula_7():
    queries = RANDOM.random((3, 6))
    queries /= np.linalg.norm(queries, axis=1, keepdims=True)
    estimator = NeighborsClassifier(9).fit(UNIT, TRUTH)
    scores, losses, penalties = (
        f(queries) for f in (estimator.predict_proba, estimator.training_loss, estimator.penalty)
    )
    for row, label in np.ndindex(3, 3):
        near = np.argsort(-UNIT @ queries[row])[:9]
        positives = UNIT[near[TRUTH[near, label] == 1]]
        beta, terms = minimiser(lambda beta, rows=positives: -(rows @ beta).sum(), lambda beta: beta @ beta / 2)
        assert scores[row, label] * (UNIT[near] @ queries[row]).sum() == pytest.approx(queries[row] @ beta, abs=1e-4)
        assert (losses[row, label], penalties[row, label]) == terms


@pytest.mark.parametrize("alpha", [0, 1, 0.3])
def test_naive_bayes_minimises_formulas_16_and_17(alpha):
    estimator, betas = NaiveBayesClassifier(alpha).fit(COUNTS, TRUTH), []
    for label, has in enumerate(TRUTH.T == 1):
        beta, terms = minimiser(
            lambda beta, has=has: -(COUNTS[has] @ beta).sum(),
            lambda beta, has=has: (6 * alpha + COUNTS[has].sum()) * np.exp(beta).sum() + alpha * np.abs(beta).sum(),
        )
        assert (estimator.training_loss_[label], estimator.penalty_[label]) == terms
        betas.append(beta)
    joint = np.exp(COUNTS @ np.transpose(betas)) * TRUTH.mean(axis=0)
    assert estimator.predict_proba(COUNTS) == pytest.approx(joint / joint.sum(axis=1, keepdims=True), abs=1e-5)


@pytest.mark.parametrize("loss", LOSSES)
def test_a_linear_classifier_reports_the_terms_at_its_weights(loss):
    weights = 1 + np.arange(40) % 3
    fitted = LinearClassifier(loss, 0.3).fit(UNIT, TRUTH, weights)
    margins = (2 * TRUTH - 1) * fitted.decision_function(UNIT)
    assert fitted.training_loss_ == pytest.approx(weights @ LOSSES[loss].value(margins), rel=1e-4)
    assert fitted.penalty_ == pytest.approx(0.3 * ((fitted.coef_**2).sum(axis=1) + fitted.intercept_**2), rel=1e-4)


def test_the_manuals_table_agrees_with_the_code():
    manual = (Path(__file__).parents[2] / "docs" / "methods.md").read_text(encoding="utf-8")
    table = manual.partition("| `--method` | Loss at margin m | Penalty |")[2].partition("\n\n")[0]
    rows = {name: (loss, penalty) for name, loss, penalty in re.findall(r"\| `(.+?)` \| (.+?) \| (.+?) \|", table)}
    assert rows == {name: METHODS[name].statement for name in NINE}
