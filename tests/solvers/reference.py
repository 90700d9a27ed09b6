"""Small problems, and slow float64 answers to them."""

from copy import deepcopy

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import expit, xlogy

from sortal.objective.losses import HINGE, LOGISTIC, LOSSES, SQUARED, SQUARED_HINGE
from sortal.objective.value import ridge_penalty, training_loss
from sortal.solvers.linear.dual import DualSolver
from sortal.solvers.linear.engine import BlockSolver, Stopping
from sortal.solvers.linear.lanes import WIDTH
from sortal.solvers.linear.problem import Design

ALL = list(LOSSES.values())
CONVEX = [loss for loss in ALL if loss.convex]
SMOOTH = [loss for loss in ALL if loss.smooth]


def name_of(value):
    return getattr(value, "name", None)


def make_problem(rows=90, features=30, seed=0):
    """Sparse rows of about unit length, and a different noisy labelling in each lane."""
    random = np.random.default_rng(seed)
    dense = random.normal(size=(rows, features)) * (random.random((rows, features)) < 0.3)
    dense = (dense / np.sqrt(0.3 * max(features, 1))).astype(np.float32)
    scores = dense @ random.normal(size=(features, WIDTH)) + random.normal(-0.3, 0.5, (rows, WIDTH))
    return csr_array(dense), np.where(scores > 0, 1, -1).astype(np.float32)


def make_scales(features, seed=0):
    scales = np.random.default_rng(seed).choice([0, 0.3, 1, -1.5, 2], (features + 1, WIDTH))
    scales[-1] = 1
    return scales.astype(np.float32)


def by_block(matrix, loss, targets, lam, tol=1e-5, scales=None, max_iterations=1000, fit_intercept=True):
    solver = BlockSolver(Design(matrix, fit_intercept), loss, targets, scales)
    return solver.solve(lam, Stopping(tol, max_iterations))


def by_dual(matrix, loss, targets, lam, tol=1e-5, scales=None, max_iterations=5000, fit_intercept=True):
    solver = DualSolver(Design(matrix, fit_intercept), loss, targets, scales)
    return solver.solve(np.full(WIDTH, lam, float), tol, np.full(WIDTH, max_iterations))


def by_primal(matrix, loss, targets, lam, tol=1e-5, scales=None, max_iterations=1000, fit_intercept=True):
    solver = BlockSolver(Design(matrix, fit_intercept), loss, targets, scales)
    stopping = Stopping(tol, max_iterations)
    return solver._solve_primal(np.full(WIDTH, lam, float), stopping, np.full(WIDTH, True), None)


CONVEX_PAIRS = [(solve, loss) for solve in (by_dual, by_block) for loss in CONVEX] + [
    (by_primal, loss) for loss in CONVEX if loss.smooth
]
"""Each solver with each convex loss that it can solve to a tight tolerance."""


def along_path(matrix, loss, targets, lams, tol=1e-5, scales=None):
    solver = BlockSolver(Design(matrix), loss, targets, scales)
    return [deepcopy(solver.solve(lam, Stopping(tol))) for lam in lams]


def with_constant(matrix):
    return np.column_stack([matrix.toarray().astype(float), np.ones(matrix.shape[0])])


def objective_and_gradient(X, loss, targets, lam, weights):
    weights = weights.astype(float)
    value, slopes = training_loss(loss, X @ weights, targets.astype(float))
    return value + ridge_penalty(lam, weights), X.T @ slopes + 2 * lam * weights


def objective(X, loss, targets, lam, weights):
    return objective_and_gradient(X, loss, targets, lam, weights)[0]


def lane_objective(weights, X, loss, targets, lam):
    """One lane's objective and gradient, as SciPy wants them."""
    value, gradient = objective_and_gradient(X, loss, targets[:, None], lam, weights[:, None])
    return value[0], gradient[:, 0]


def dual_value(X, loss, classes, lam, alphas):
    """A lower bound on the minimum for unweighted rows, from the loss's convex conjugate."""
    if loss is LOGISTIC:
        gain = -xlogy(alphas, alphas) - xlogy(1 - alphas, 1 - alphas)
    else:
        gain = alphas if loss is HINGE else alphas - alphas**2 / 4
    return gain.sum() - np.square(X.T @ (classes * alphas)).sum() / (4 * lam)


def lower_bound(X, loss, classes, lam):
    """The dual's value at a feasible point, found without Sortal's solvers."""
    if loss is not HINGE:
        margins = classes * (X @ minimiser(X, loss, classes, lam))
        return dual_value(X, loss, classes, lam, -loss.value_and_slope(margins)[1])
    signed = X * classes[:, None]

    def negated(alphas):
        return -dual_value(X, loss, classes, lam, alphas), signed @ (signed.T @ alphas) / (2 * lam) - 1

    options = {"ftol": 1e-14, "gtol": 1e-9}
    return -minimize(negated, np.zeros(len(X)), jac=True, bounds=[(0, 1)] * len(X), options=options).fun


def minimiser(X, loss, targets, lam):
    """Damped Newton steps, which the columns' scales do not slow. The hinge is rounded, less and less."""
    sizes = np.maximum(np.abs(X).max(axis=0), 1)
    signed, row_weights = X * np.sign(targets)[:, None] / sizes, np.abs(targets).astype(float)
    ridge, weights = lam / sizes**2, np.zeros(X.shape[1])

    def expand(weights, rounding):
        values, slopes, bends = _second_order(loss, signed @ weights, rounding)
        return row_weights @ values + ridge @ weights**2, row_weights * slopes, row_weights * bends

    for rounding in np.logspace(0, -6, 7) if loss is HINGE else [None]:
        for _ in range(60):
            value, slopes, bends = expand(weights, rounding)
            gradient = signed.T @ slopes + 2 * ridge * weights
            step = np.linalg.solve(signed.T * bends @ signed + np.diag(2 * ridge + 1e-13), gradient)
            if gradient @ step < 1e-11 * value:
                break
            while expand(weights - step, rounding)[0] > value:
                step /= 4
            weights = weights - step
    return weights / sizes


def _second_order(loss, margins, rounding):
    if loss is HINGE:
        radius = np.hypot(1 - margins, rounding)
        return (1 - margins + radius) / 2, -(1 + (1 - margins) / radius) / 2, rounding**2 / radius**3 / 2
    bends = {
        SQUARED: 2 + 0 * margins,
        SQUARED_HINGE: 2.0 * (margins < 1),
        LOGISTIC: expit(margins) * expit(-margins),
    }
    return *loss.value_and_slope(margins), bends[loss]
