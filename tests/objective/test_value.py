import numpy as np
import pytest
from numpy.testing import assert_allclose

from sortal.objective.losses import LOSSES, SQUARED
from sortal.objective.value import ridge_penalty, training_loss


@pytest.mark.parametrize("loss", LOSSES.values(), ids=LOSSES)
def test_training_loss_weights_each_row_and_gives_its_derivative(loss):
    random = np.random.default_rng(0)
    scores = random.normal(size=(30, 3))
    classes, weights = random.choice([-1, 1], scores.shape), random.choice([0, 0.5, 3], scores.shape)
    value, slopes = training_loss(loss, scores, classes * weights)
    assert_allclose(value, (weights * loss.value(classes * scores)).sum(axis=0))
    nudge = 1e-6 * random.normal(size=scores.shape)
    above, below = (training_loss(loss, scores + sign * nudge, classes * weights)[0] for sign in (1, -1))
    assert_allclose((slopes * nudge).sum(axis=0), (above - below) / 2, rtol=1e-6)


def test_long_float32_sums_lose_nothing():
    zeros = np.zeros((300_000, 2), np.float32)
    assert_allclose(training_loss(SQUARED, zeros, zeros + 0.1)[0], 30_000, rtol=1e-7)
    assert_allclose(ridge_penalty(1.0, zeros + 0.1), 3_000, rtol=1e-7)


def test_penalty_takes_one_lam_or_one_for_each_column():
    weights = np.array([[3.0, 1.0], [4.0, -1.0]])
    assert_allclose(ridge_penalty(2.0, weights), [50, 4])
    assert_allclose(ridge_penalty(np.array([0.0, 0.5]), weights), [0, 1])
