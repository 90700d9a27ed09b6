"""Training losses as functions of the margin m = y·xβ, with y in {−1, +1}."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sortal.arrays import Array


@dataclass(frozen=True)
class Loss:
    name: str
    formula: str
    value_and_slope: Callable[[Array], tuple[Array, Array]]
    curvature: float
    """The second derivative at m = 0 (for the hinge, a stand-in), which sizes a solver's first step."""
    convex: bool = True
    smooth: bool = True

    def value(self, margins: Array) -> Array:
        return self.value_and_slope(margins)[0]


def _squared(margins: Array) -> tuple[Array, Array]:
    shortfall = 1 - margins
    return shortfall * shortfall, -2 * shortfall


def _hinge(margins: Array) -> tuple[Array, Array]:
    return np.maximum(1 - margins, 0), -(margins < 1).astype(margins.dtype)


def _squared_hinge(margins: Array) -> tuple[Array, Array]:
    shortfall = np.maximum(1 - margins, 0)
    return shortfall * shortfall, -2 * shortfall


def _decay(margins: Array) -> Array:
    """e^−|m|, held above the range where floats turn subnormal and slow."""
    return np.asarray(np.exp(-np.minimum(np.abs(margins), 40)))


def _logistic(margins: Array) -> tuple[Array, Array]:
    decay = _decay(margins)
    return np.log1p(decay) + np.maximum(-margins, 0), np.maximum(decay, margins < 0) / (-1 - decay)


def _sigmoid_squared(margins: Array) -> tuple[Array, Array]:
    decay = _decay(margins)
    larger = 1 / (1 + decay)
    miss = np.maximum(decay, margins < 0) * larger  # 1 − σ(m), without cancellation.
    return miss * miss, -2 * miss * decay * larger * larger


SQUARED = Loss("squared", "(1 − m)²", _squared, curvature=2.0)
HINGE = Loss("hinge", "(1 − m)₊", _hinge, curvature=1.0, smooth=False)
SQUARED_HINGE = Loss("squared_hinge", "(1 − m)₊²", _squared_hinge, curvature=2.0)
LOGISTIC = Loss("logistic", "log(1 + e⁻ᵐ)", _logistic, curvature=0.25)
SIGMOID_SQUARED = Loss("sigmoid_squared", "(1 − σ(m))²", _sigmoid_squared, curvature=0.125, convex=False)

LOSSES = {loss.name: loss for loss in (SQUARED, HINGE, SQUARED_HINGE, LOGISTIC, SIGMOID_SQUARED)}
