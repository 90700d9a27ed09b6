"""One battery, which every loss must pass."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from sortal.objective.losses import LOSSES

DEFINITIONS = {
    "squared": lambda m: (1 - m) ** 2,
    "hinge": lambda m: np.where(m < 1, 1 - m, 0),
    "squared_hinge": lambda m: np.where(m < 1, (1 - m) ** 2, 0),
    "logistic": lambda m: np.logaddexp(0, -m),
    "sigmoid_squared": lambda m: expit(-m) ** 2,
}
MARGINS = np.linspace(-12, 12, 241) + 0.013  # Clear of the hinge's corner.
EXTREMES = [sign * size for size in (0, 1e-30, 1, 39, 41, 90, 800, 1e6, 1e18) for sign in (1, -1)]
STEP = 1e-6


@pytest.fixture(params=LOSSES)
def loss(request):
    return LOSSES[request.param]


def slope(loss, margins):
    return loss.value_and_slope(np.asarray(margins))[1]


def test_value_is_the_definition(loss):
    assert_allclose(loss.value(MARGINS), DEFINITIONS[loss.name](MARGINS), rtol=1e-12)


def test_slope_matches_finite_differences(loss):
    differences = (loss.value(MARGINS + STEP) - loss.value(MARGINS - STEP)) / (2 * STEP)
    assert_allclose(slope(loss, MARGINS), differences, rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_extreme_margins_stay_accurate_and_keep_their_type(loss, dtype):
    margins = np.array(EXTREMES, dtype)
    with np.errstate(over="raise", invalid="raise", divide="raise"):
        values, slopes = loss.value_and_slope(margins)
    assert values.dtype == slopes.dtype == dtype
    assert_allclose(values, DEFINITIONS[loss.name](margins.astype(float)), rtol=1e-6, atol=1e-16)
    assert np.isfinite(slopes).all()
    assert (slopes[margins < 1] <= 0).all()


def test_float32_agrees_with_float64(loss):
    narrow = MARGINS.astype(np.float32)
    assert_allclose(loss.value_and_slope(narrow), loss.value_and_slope(narrow.astype(float)), rtol=2e-6)


def test_convex_flag_says_whether_the_slope_ever_falls(loss):
    assert loss.convex == (np.diff(slope(loss, MARGINS)) >= 0).all()


def test_smooth_flag_says_whether_the_slope_ever_jumps(loss):
    jumps = np.abs(np.diff(slope(loss, np.linspace(-5, 5, 10_001))))
    assert loss.smooth == (jumps.max() < 0.01)


def test_curvature_is_the_second_derivative_at_zero(loss):
    if loss.smooth:
        below, above = slope(loss, [-STEP, STEP])
        assert loss.curvature == pytest.approx((above - below) / (2 * STEP), rel=1e-6)
    assert loss.curvature > 0


def test_results_are_new_arrays_of_the_same_shape(loss):
    margins = MARGINS[:240].reshape(15, 16).copy()
    values, slopes = loss.value_and_slope(margins)
    assert values.shape == slopes.shape == margins.shape
    values[:] = slopes[:] = 0
    assert_array_equal(margins.ravel(), MARGINS[:240])
    assert not np.shares_memory(values, slopes)
