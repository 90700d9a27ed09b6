"""The two terms of the objective Σ wᵢ·loss(yᵢ·xᵢβ) + lam·‖β‖², one value for each column of problems."""

import numpy as np

from sortal.arrays import Array
from sortal.objective.losses import Loss

RIDGE_FORMULA = "lam·‖β‖²"


def training_loss(loss: Loss, scores: Array, targets: Array) -> tuple[Array, Array]:
    """The summed loss, and its derivative in each score. `targets` holds yᵢ·wᵢ."""
    values, slopes = loss.value_and_slope(scores * np.sign(targets))
    values *= np.abs(targets)
    slopes *= targets
    return values.sum(axis=0, dtype=np.float64), slopes


def ridge_penalty(lam: Array | float, weights: Array) -> Array:
    return np.asarray(lam * np.einsum("fl,fl->l", weights, weights, dtype=np.float64))
