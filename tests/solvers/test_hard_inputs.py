"""Extreme penalties, bad scaling, and empty or unusual arrays."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

from sortal.arrays import sparse
from sortal.methods.common.one_vs_rest import OneVsRest, Problem
from sortal.objective.losses import SQUARED_HINGE
from sortal.runners.threads import Runner
from sortal.solvers.linear.engine import Stopping
from sortal.solvers.linear.lanes import WIDTH
from sortal.solvers.linear.merging import Merged
from sortal.solvers.linear.problem import Design
from tests.solvers.reference import (
    ALL,
    by_block,
    lane_objective,
    make_problem,
    make_scales,
    minimiser,
    name_of,
    objective,
    with_constant,
)

LAMS = np.array([0, 1e-30, 1e-12, 1e-9, 1e-8, 1e-6, 1e-4, 1e-3, 1e-2, 0.1, 1, 100, 1e4, 1e6, 1e9, 1e12])
COLUMN_SIZES = {
    "unit": 1,
    "one large": np.array([1e6, *[1] * 11]),
    "half large": np.array([1, 1e6] * 6),
    "all large": 1e6,
    "all small": 1e-6,
}


@pytest.mark.parametrize("loss", ALL, ids=name_of)
@pytest.mark.parametrize("sizes", COLUMN_SIZES)
@pytest.mark.parametrize("rows", [8, 60], ids=["separable", "overlapping"])
def test_any_lam_on_any_scale_gives_finite_weights_and_a_true_report(loss, sizes, rows):
    matrix, targets = make_problem(rows, 12)
    matrix = csr_array((matrix.toarray() * COLUMN_SIZES[sizes]).astype(np.float32))
    X = with_constant(matrix)
    solution = by_block(matrix, loss, targets, LAMS, tol=1e-3, max_iterations=300)
    for array in vars(solution).values():
        assert np.isfinite(array).all()
    assert (solution.iterations <= 2 * 300).all()
    assert_array_equal(solution.converged, solution.optimality <= 1e-3)

    reached = objective(X, loss, targets, LAMS, solution.weights)
    at_zero = objective(X, loss, targets, LAMS, 0 * solution.weights)
    rounding = 1e-6 * at_zero  # A float32 margin is only so exact.
    assert (np.abs(solution.objective - reached) <= 1e-4 * reached + rounding).all()
    assert (reached <= at_zero * (1 + 1e-3)).all()
    for lane in np.flatnonzero(solution.converged & (LAMS > 0) & loss.convex):
        problem = (X, loss, targets[:, lane], LAMS[lane])
        best = lane_objective(minimiser(*problem), *problem)[0]
        assert 1 - best / reached[lane] <= solution.optimality[lane] + 1e-4, LAMS[lane]


@pytest.mark.parametrize("loss", [loss for loss in ALL if loss.convex and loss.smooth], ids=name_of)
@pytest.mark.parametrize("sizes", COLUMN_SIZES)
def test_bad_scaling_does_not_keep_a_smooth_loss_from_its_minimum(loss, sizes):
    matrix, targets = make_problem(60, 12)
    matrix = csr_array((matrix.toarray() * COLUMN_SIZES[sizes]).astype(np.float32))
    X = with_constant(matrix)
    reached = objective(X, loss, targets, 1, by_block(matrix, loss, targets, 1, tol=1e-3).weights)
    for lane in range(WIDTH):
        problem = (X, loss, targets[:, lane], 1)
        assert reached[lane] <= 1.002 * lane_objective(minimiser(*problem), *problem)[0]


@pytest.mark.parametrize("loss", ALL, ids=name_of)
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_empty_rows_score_the_intercept(loss, fit_intercept):
    matrix, targets = make_problem()
    dense = matrix.toarray()
    dense[::3] = 0
    solution = by_block(csr_array(dense), loss, targets, 1, tol=1e-4, fit_intercept=fit_intercept)
    assert solution.converged.all()
    assert (solution.scores[::3] == solution.weights[-1]).all()
    recomputed = objective(with_constant(csr_array(dense)), loss, targets, 1, solution.weights)
    assert_allclose(solution.objective, recomputed, rtol=1e-5)


@pytest.mark.parametrize("loss", ALL, ids=name_of)
@pytest.mark.parametrize("shape", [(40, 5), (0, 5), (40, 0), (1, 1)], ids=str)
def test_a_lane_with_no_rows_is_zero_and_converged(loss, shape):
    matrix, targets = make_problem(*shape)
    targets[:, :2] = 0
    solution = by_block(matrix, loss, targets, np.append(0, np.ones(WIDTH - 1)), tol=1e-3)
    assert solution.converged.all()
    for name in ("weights", "scores", "objective", "optimality", "iterations"):
        assert not getattr(solution, name)[..., :2].any(), name


@pytest.mark.parametrize("loss", ALL, ids=name_of)
def test_a_lane_of_one_class_scores_that_class(loss):
    matrix, targets = make_problem()
    targets[:, 0], targets[:, 1] = 1, -1
    solution = by_block(matrix, loss, targets, 1, tol=1e-3)
    assert solution.converged.all()
    assert (solution.scores[:, :2] * targets[:, :2] > 0).all()


@pytest.mark.parametrize("index_type", [np.int32, np.int64])
@pytest.mark.parametrize("value_type", [np.float32, np.float64])
@pytest.mark.parametrize("order", ["C", "F"])
def test_the_type_and_layout_of_read_only_arrays_change_nothing(index_type, value_type, order):
    matrix, targets = make_problem()
    scales, lams = make_scales(matrix.shape[1]), np.append(0, np.ones(WIDTH - 1))
    expected = by_block(matrix, SQUARED_HINGE, targets, lams, scales=scales, max_iterations=30)
    matrix = matrix.astype(value_type)
    matrix.indices, matrix.indptr = matrix.indices.astype(index_type), matrix.indptr.astype(index_type)
    targets, scales = targets.astype(value_type, order), scales.astype(value_type, order)
    for array in (matrix.data, matrix.indices, matrix.indptr, targets, scales, lams):
        array.flags.writeable = False
    found = by_block(matrix, SQUARED_HINGE, targets, lams, scales=scales, max_iterations=30)
    assert_array_equal(found.weights, expected.weights)


@pytest.mark.parametrize(
    ("targets_shape", "scales_shape"),
    [((89, WIDTH), None), ((90, 3), None), ((90, WIDTH), (30, WIDTH)), ((90, WIDTH), (31, 1))],
)
def test_arrays_of_the_wrong_shape_never_reach_a_kernel(targets_shape, scales_shape):
    scales = scales_shape and np.ones(scales_shape, np.float32)
    with pytest.raises(ValueError, match="must have shape"):
        by_block(make_problem(90, 30)[0], SQUARED_HINGE, np.ones(targets_shape, np.float32), 1, scales=scales)


def test_merged_columns_give_the_same_fit():
    random = np.random.default_rng(0)
    distinct = random.random((200, 30)) * (random.random((200, 30)) < 0.2)
    cells = np.column_stack([distinct, distinct[:, [3, 3, 7]], 2 * distinct[:, [9]], np.zeros((200, 2))])
    matrix, positives = sparse(cells, np.float32), np.flatnonzero(distinct[:, 3] > 0)
    merged = Merged.of(matrix)

    def weights(rows):
        solver = OneVsRest(Design(rows), SQUARED_HINGE, 0.5, [Problem(positives)], Stopping(1e-6))
        return next(solver.blocks(Runner(1)))[1]

    assert merged.matrix.shape[1] == 32
    assert np.allclose(merged.spread(weights(merged.matrix)), weights(matrix), atol=3e-3)


@pytest.mark.parametrize("nb_weight", [0, 0.5])
def test_a_lone_problem_gets_the_very_weights_that_it_gets_among_others(nb_weight):
    random = np.random.default_rng(0)
    design = Design(sparse(random.random((900, 400)) * (random.random((900, 400)) < 0.3) / 10, np.float32))
    problems = [Problem(np.arange(start, 900, 3), nb_weight=nb_weight) for start in (0, 1)]
    alone, among = (
        next(OneVsRest(design, SQUARED_HINGE, 1, some, Stopping()).blocks(Runner(1)))[1]
        for some in (problems[:1], problems)
    )
    assert np.array_equal(alone[:, 0], among[:, 0])
