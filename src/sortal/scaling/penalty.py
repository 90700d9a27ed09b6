"""Choose `lam` again for the whole corpus, since rows that repeat one another need more than their sample did."""

import math
from collections.abc import Sequence

import numpy as np

from sortal.arrays import Array

MOST_LAMS = 8
_NEWTON_STEPS = 15


def lams_to_try(lam: float, growth: float, most: int) -> list[float]:
    """From the sample's `lam` up to that times `growth`, which would suit a corpus of nothing but copies."""
    steps = min(round(math.log2(max(growth, 1))), most - 1) if lam else 0
    return [lam, *(float(f"{lam * growth ** (step / steps):.3g}") for step in range(1, steps + 1))]


def likely_lam(lams: Sequence[float], scores: Array, truth: Array, groups: int) -> float:
    """The geometric mean of the values, each weighted by the likelihood of its [rows, lams, labels] scores.

    Each group of related rows counts once. So many groups pick the best value, and a few stay near the middle.
    """
    losses = np.array([sum(map(calibrated_loss, own.T, truth.T)) for own in scores.swapaxes(0, 1)])
    weights = np.exp((losses.min() - losses) * groups / len(truth))
    return float(f"{np.prod(np.power(lams, weights / weights.sum())):.3g}")


def calibrated_loss(scores: Array, truth: Array) -> float:
    """The log loss under the best slope and offset, as a heavy penalty shrinks scores without harming their order."""
    design = np.column_stack([(scores - scores.mean()) / (scores.std() or 1), np.ones(len(scores))])
    line = np.zeros(2)
    for _ in range(_NEWTON_STEPS):  # A unit prior keeps the line finite where the classes do not overlap.
        chances = (1 + np.tanh(design @ line / 2)) / 2
        curvature = design.T * (chances * (1 - chances)) @ design + np.eye(2)
        line -= np.linalg.solve(curvature, design.T @ (chances - truth) + line)
    return float(np.logaddexp(0, np.where(truth, -1, 1) * (design @ line)).sum())
