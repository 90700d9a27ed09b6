"""Row weights, scales and penalties that differ by lane, and warm starts."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

from sortal.objective.losses import SIGMOID_SQUARED, SQUARED
from sortal.solvers.linear.lanes import WIDTH
from tests.solvers.reference import (
    ALL,
    CONVEX,
    CONVEX_PAIRS,
    along_path,
    by_block,
    make_problem,
    make_scales,
    name_of,
    objective,
    with_constant,
)

MATRIX, TARGETS = make_problem()
X = with_constant(MATRIX)
PAIRS = [*CONVEX_PAIRS, (by_block, SIGMOID_SQUARED)]


@pytest.mark.parametrize(("solve", "loss"), PAIRS, ids=name_of)
def test_a_whole_weight_repeats_a_row_and_zero_leaves_it_out(solve, loss):
    times = np.random.default_rng(1).integers(0, 4, TARGETS.shape)
    weighted = solve(MATRIX, loss, TARGETS * times.astype(np.float32), 1, tol=1e-6)
    assert_allclose(weighted.scores, X @ weighted.weights, atol=1e-5)
    for lane in (0, 9):
        rows = np.repeat(np.arange(len(X)), times[:, lane])
        repeated = solve(MATRIX[rows], loss, TARGETS[rows], 1, tol=1e-6)
        assert weighted.objective[lane] == pytest.approx(repeated.objective[lane], rel=1e-5)
        assert_allclose(weighted.weights[:, lane], repeated.weights[:, lane], atol=0.01)


@pytest.mark.parametrize(("solve", "loss"), PAIRS, ids=name_of)
def test_a_held_out_row_has_no_influence(solve, loss):
    targets, altered = TARGETS.copy(), MATRIX.toarray()
    targets[:20, 3], altered[:20] = 0, 2 * altered[20:40]
    before, after = (solve(matrix, loss, targets, 1, tol=1e-6) for matrix in (MATRIX, csr_array(altered)))
    assert_allclose(before.weights[:, 3], after.weights[:, 3], atol=0.01)
    assert not np.allclose(before.weights[:, 4], after.weights[:, 4], atol=0.01)


@pytest.mark.parametrize(("solve", "loss"), PAIRS, ids=name_of)
def test_scales_act_as_a_scaled_matrix(solve, loss):
    scales = make_scales(MATRIX.shape[1])
    solution = solve(MATRIX, loss, TARGETS, 1, tol=1e-6, scales=scales)
    assert not solution.weights[scales == 0].any()
    assert_allclose(solution.scores, X @ solution.weights, atol=1e-5)
    for lane in (0, 9):
        plain = solve(csr_array(MATRIX.toarray() * scales[:-1, lane]), loss, TARGETS, 1, tol=1e-6)
        assert solution.objective[lane] == pytest.approx(plain.objective[lane], rel=1e-5)
        assert_allclose(solution.weights[:, lane], plain.weights[:, lane] * scales[:, lane], atol=0.01)


@pytest.mark.parametrize("loss", CONVEX, ids=name_of)
def test_scales_survive_the_handover_to_the_primal_solver(loss):
    scales = make_scales(MATRIX.shape[1])
    solution = by_block(MATRIX, loss, TARGETS, 0.01, tol=1e-7, scales=scales, max_iterations=10)
    assert (solution.iterations > 10).all()
    unscaled = solution.weights / np.where(scales == 0, 1, scales)
    recomputed = objective(X, loss, TARGETS, 0, solution.weights) + 0.01 * np.square(unscaled).sum(axis=0)
    assert_allclose(solution.objective, recomputed, rtol=1e-5)


@pytest.mark.parametrize("loss", ALL, ids=name_of)
@pytest.mark.parametrize("lams", [(30, 3, 0.3, 0.1), (0.1, 3, 0.3, 0, 1)], ids=["falling", "any order"])
@pytest.mark.parametrize("scales", [None, make_scales(MATRIX.shape[1])], ids=["plain", "scaled"])
def test_a_warm_start_reaches_the_same_minimum(loss, lams, scales):
    for lam, warm in zip(lams, along_path(MATRIX, loss, TARGETS, lams, 1e-4, scales), strict=True):
        cold = by_block(MATRIX, loss, TARGETS, lam, 1e-4, scales)
        assert lam == 0 or warm.converged.all()
        assert_allclose(warm.objective, cold.objective, rtol=1.1e-4)


@pytest.mark.parametrize("loss", CONVEX, ids=name_of)
def test_a_warm_start_saves_sweeps(loss):
    cold, warm, again = along_path(MATRIX, loss, TARGETS, (0.21, 0.2, 0.2), tol=1e-3)
    assert warm.iterations.sum() < cold.iterations.sum()
    assert not again.iterations.any()
    assert_array_equal(again.weights, warm.weights)


def test_each_lane_has_its_own_lam():
    lams = np.append(0, np.logspace(-10, 4, WIDTH - 1))
    solution = by_block(MATRIX, SQUARED, TARGETS, lams, tol=1e-6)
    for lane, lam in enumerate(lams):
        exact = np.linalg.solve(X.T @ X + lam * np.eye(X.shape[1]), X.T @ TARGETS[:, lane])
        assert_allclose(solution.weights[:, lane], exact, atol=5e-3)
