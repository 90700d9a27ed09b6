"""The vector type's arithmetic, against NumPy's."""

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sortal.solvers.linear.lanes import (
    WIDTH,
    any_lane,
    exp,
    lane_array,
    larger,
    load,
    log,
    log1p,
    magnitude,
    store,
    where,
)


@numba.njit  # Not cached, as the cache would miss a change to the helpers.
def _exp_and_log(numbers, exponentials, logarithms):
    for row in range(len(numbers)):
        store(exponentials, row, exp(load(numbers, row)))
        store(logarithms, row, log(load(numbers, row)))


def exp_and_log(numbers):
    numbers = np.resize(np.asarray(numbers, np.float32), (-(-len(numbers) // WIDTH), WIDTH))
    results = np.empty((2, *numbers.shape), np.float32)
    _exp_and_log(numbers, *results)
    return numbers.astype(float), *results


def test_exp_matches_numpy():
    numbers, found, _ = exp_and_log(np.linspace(-40, 40, 16_000))
    assert_allclose(found, np.exp(numbers), rtol=3e-6)


def test_log_matches_numpy_far_from_one_and_near_it():
    numbers, _, found = exp_and_log(np.append(np.logspace(-29, 30, 16_000), np.linspace(0.999, 1.001, 1601)))
    assert_allclose(found, np.log(numbers), rtol=5e-7)


def test_exp_and_log_hold_their_arguments_in_range():
    numbers, exponentials, logarithms = exp_and_log([-np.inf, -1e30, -41, 0, 41, 1e30])
    assert_allclose(exponentials, np.exp(np.clip(numbers, -40, 40)), rtol=3e-6)
    assert_allclose(logarithms, np.log(np.maximum(numbers, 1e-30)), rtol=5e-7)


def test_log1p_keeps_what_is_too_small_to_add_to_one():
    @numba.njit
    def apply(numbers):
        for row in range(len(numbers)):
            store(numbers, row, log1p(load(numbers, row)))

    numbers = np.outer(np.logspace(-20, -0.001, 1600), [1, -1]).astype(np.float32).reshape(-1, WIDTH)
    expected = np.log1p(numbers.astype(float))
    apply(numbers)
    assert_allclose(numbers, expected, rtol=5e-7)


def test_operators_act_on_each_lane_alone():
    @numba.njit
    def calculate(operands, out):
        a, b = load(operands, 0), load(operands, 1)
        store(out, 0, (a + b) * 3.0 - 1.0 / magnitude(b))
        store(out, 1, where(((a < b) & (a > 0.0)) | (b != larger(b, 0.0)), a, 7.0))
        return any_lane(a > b), any_lane(a != a)

    a, b = operands = np.random.default_rng(0).normal(size=(2, WIDTH)).astype(np.float32)
    out = lane_array(2)
    assert calculate(operands, out) == (True, False)
    assert_array_equal(out, [(a + b) * 3 - 1 / abs(b), np.where((a < b) & (a > 0) | (b < 0), a, 7)])


@pytest.mark.parametrize("rows", [1, 2, 1000])
def test_a_lane_array_is_zero_and_starts_on_a_cache_line(rows):
    array = lane_array(rows)
    assert_array_equal(array, np.zeros((rows, WIDTH), np.float32), strict=True)
    assert array.ctypes.data % 64 == 0
