"""The primal solver needs only a value and a gradient, which add up over blocks of rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sortal.objective.losses import LOGISTIC
from sortal.solvers.linear.lanes import WIDTH
from sortal.solvers.linear.primal import minimise, value_and_gradient
from sortal.solvers.linear.rows import Rows
from tests.solvers.reference import (
    ALL,
    by_dual,
    make_problem,
    name_of,
    objective_and_gradient,
    with_constant,
)

MATRIX, TARGETS = make_problem()
WEIGHTS = np.random.default_rng(0).normal(size=(MATRIX.shape[1] + 1, WIDTH)).astype(np.float32)


def over_blocks(loss, weights):
    blocks = (slice(0, 1), slice(1, 1), slice(1, 50), slice(50, None))
    parts = [value_and_gradient(Rows.of(MATRIX[rows]), loss, TARGETS[rows], weights) for rows in blocks]
    return tuple(sum(terms) for terms in zip(*parts, strict=True))


def descend(evaluate, start=None, max_iterations=300):
    lam, caps = np.ones(WIDTH), np.full(WIDTH, max_iterations)
    return minimise(evaluate, lam, np.ones(WEIGHTS.shape), start, 1e-6, caps)


@pytest.mark.parametrize("loss", ALL, ids=name_of)
def test_value_and_gradient_are_right_whole_and_in_blocks(loss):
    value, gradient = objective_and_gradient(with_constant(MATRIX), loss, TARGETS, 0, WEIGHTS)
    for found in (value_and_gradient(Rows.of(MATRIX), loss, TARGETS, WEIGHTS), over_blocks(loss, WEIGHTS)):
        assert_allclose(found[0], value, rtol=1e-6)
        assert_allclose(found[1], gradient, rtol=1e-5, atol=2e-5)


def test_blocks_of_rows_lead_to_the_same_minimum():
    descent = descend(lambda weights: over_blocks(LOGISTIC, weights))
    assert_allclose(descent.objective, by_dual(MATRIX, LOGISTIC, TARGETS, 1, tol=1e-6).objective, rtol=1e-5)


def test_a_start_is_used_only_where_it_beats_zero():
    start = by_dual(MATRIX, LOGISTIC, TARGETS, 1).weights
    start[:, 0] *= -1
    descent = descend(lambda weights: over_blocks(LOGISTIC, weights), start, max_iterations=0)
    assert not descent.weights[:, 0].any()
    assert_array_equal(descent.weights[:, 1:], start[:, 1:])


def test_a_trial_that_overflows_is_only_a_refused_step():
    calls = []

    def overflows_once(weights):
        calls.append(None)
        value, gradient = over_blocks(LOGISTIC, weights)
        return (value + np.inf, gradient + np.inf) if len(calls) == 3 else (value, gradient)

    with np.errstate(invalid="ignore"):
        assert (descend(overflows_once).optimality <= 1e-6).all()


def test_the_penalty_counts_many_small_weights_beside_a_large_one():
    best = np.full((20_000, WIDTH), 2e-4, np.float32)
    best[0] = 1

    def evaluate(weights):
        return 1e3 * np.square(weights - best, dtype=float).sum(axis=0), 2e3 * (weights - best)

    descent = minimise(evaluate, np.ones(WIDTH), np.ones(best.shape), best, 0, np.zeros(WIDTH))
    assert_allclose(descent.objective, np.square(best, dtype=float).sum(axis=0), rtol=5e-5)
