"""Each solver finds the minimum, and what it reports about it is true."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from sortal.objective.losses import HINGE, LOGISTIC, SIGMOID_SQUARED, SQUARED
from tests.solvers.reference import (
    ALL,
    CONVEX_PAIRS,
    SMOOTH,
    by_block,
    by_dual,
    by_primal,
    lane_objective,
    lower_bound,
    make_problem,
    name_of,
    objective,
    objective_and_gradient,
    with_constant,
)

MATRIX, TARGETS = make_problem()
X = with_constant(MATRIX)
LANES = (0, 7, 15)


@pytest.mark.parametrize("solve", [by_dual, by_primal, by_block])
@pytest.mark.parametrize("lam", [0.05, 1, 30])
def test_squared_loss_solves_the_normal_equations(solve, lam):
    exact = np.linalg.solve(X.T @ X + lam * np.eye(X.shape[1]), X.T @ TARGETS)
    assert_allclose(solve(MATRIX, SQUARED, TARGETS, lam, tol=1e-9).weights, exact, atol=3e-4)


def test_no_penalty_gives_least_squares():
    solution = by_block(MATRIX, SQUARED, TARGETS, 0, tol=1e-3)
    assert solution.converged.all()
    assert_allclose(solution.weights, np.linalg.lstsq(X, TARGETS)[0], atol=2e-3)


@pytest.mark.parametrize(("solve", "loss"), CONVEX_PAIRS, ids=name_of)
@pytest.mark.parametrize(("lam", "tol"), [(0.05, 1e-1), (0.05, 1e-3), (2, 1e-5)])
def test_the_true_gap_is_within_the_reported_one(solve, loss, lam, tol):
    solution = solve(MATRIX, loss, TARGETS, lam, tol)
    assert solution.converged.all()
    assert (solution.optimality <= tol).all()
    reached = objective(X, loss, TARGETS, lam, solution.weights)
    assert_allclose(solution.objective, reached, rtol=1e-5)
    assert_allclose(solution.scores, X @ solution.weights, atol=1e-5)
    for lane in LANES:
        gap = 1 - lower_bound(X, loss, TARGETS[:, lane], lam) / reached[lane]
        assert -1e-12 <= gap <= solution.optimality[lane] + 1e-6


@pytest.mark.parametrize(("solve", "loss"), [p for p in CONVEX_PAIRS if p[1] is not SQUARED], ids=name_of)
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_the_objective_is_liblinears(solve, loss, fit_intercept):
    lam = 0.2
    settings = {"C": 1 / (2 * lam), "tol": 1e-8, "max_iter": 10**5, "random_state": 0}
    if loss is LOGISTIC:
        peer = LogisticRegression(solver="liblinear", fit_intercept=fit_intercept, **settings)
    else:
        peer = LinearSVC(loss=loss.name, dual=True, fit_intercept=fit_intercept, **settings)
    solution = solve(MATRIX, loss, TARGETS, lam, fit_intercept=fit_intercept)
    assert solution.weights[-1].any() == fit_intercept
    ours = objective(X, loss, TARGETS, lam, solution.weights)
    for lane in LANES:
        peer.fit(X[:, :-1], TARGETS[:, lane])
        theirs, _ = lane_objective(np.append(peer.coef_, peer.intercept_), X, loss, TARGETS[:, lane], lam)
        assert ours[lane] == pytest.approx(theirs, rel=1.1e-5)


@pytest.mark.parametrize(
    ("solve", "loss"),
    [pair for pair in CONVEX_PAIRS if pair[1].smooth] + [(by_block, SIGMOID_SQUARED)],
    ids=name_of,
)
def test_the_gradient_vanishes(solve, loss):
    weights = solve(MATRIX, loss, TARGETS, 0.5, tol=1e-8).weights
    at_end, at_zero = (objective_and_gradient(X, loss, TARGETS, 0.5, at)[1] for at in (weights, 0 * weights))
    assert (np.linalg.norm(at_end, axis=0) < 2e-3 * np.linalg.norm(at_zero, axis=0)).all()


@pytest.mark.parametrize("loss", SMOOTH, ids=name_of)
@pytest.mark.parametrize("lam", [0, 0.1])
def test_primal_optimality_is_the_stated_measure_of_the_gradient(loss, lam):
    solution = by_primal(MATRIX, loss, TARGETS, lam, tol=0, max_iterations=4)
    value, gradient = objective_and_gradient(X, loss, TARGETS, lam, solution.weights)
    length = np.linalg.norm(gradient, axis=0)
    at_zero = np.linalg.norm(objective_and_gradient(X, loss, TARGETS, lam, 0 * gradient)[1], axis=0)
    stated = length**2 / (4 * lam * value) if lam else 100 * length / at_zero
    assert_allclose(solution.optimality, stated, rtol=1e-3)


def test_primal_on_the_hinge_comes_close_and_claims_no_more():
    solution = by_primal(MATRIX, HINGE, TARGETS, 0.5)
    reached = objective(X, HINGE, TARGETS, 0.5, solution.weights)
    for lane in LANES:
        gap = 1 - lower_bound(X, HINGE, TARGETS[:, lane], 0.5) / reached[lane]
        assert gap <= min(0.01, solution.optimality[lane])


@pytest.mark.parametrize("lam", [0.02, 0.2, 5])
def test_sigmoid_squared_is_no_worse_than_scipy_from_zero(lam):
    solution = by_block(MATRIX, SIGMOID_SQUARED, TARGETS, lam, tol=1e-6)
    assert solution.converged.all()
    ours = objective(X, SIGMOID_SQUARED, TARGETS, lam, solution.weights)
    assert_allclose(solution.objective, ours, rtol=1e-5)
    for lane, classes in enumerate(TARGETS.T):
        problem = (X, SIGMOID_SQUARED, classes, lam)
        peer = minimize(lane_objective, np.zeros(X.shape[1]), problem, "L-BFGS-B", jac=True)
        assert ours[lane] <= peer.fun * (1 + 1e-5)


@pytest.mark.parametrize("loss", ALL, ids=name_of)
def test_an_iteration_cap_is_kept_and_reported(loss):
    solution = by_block(MATRIX, loss, TARGETS, 0.01, tol=1e-7, max_iterations=3)
    assert not solution.converged.any()
    assert (solution.optimality > 1e-7).all()
    assert (solution.iterations <= 2 * 3).all()  # Three for each solver.
    assert_allclose(solution.objective, objective(X, loss, TARGETS, 0.01, solution.weights), rtol=1e-5)
