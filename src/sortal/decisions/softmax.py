"""Probabilities for one label a row: a softmax of slope·score + the label's offset."""

from dataclasses import dataclass

import numpy as np

from sortal.arrays import Array, Arrays, stored
from sortal.compiling import kernel
from sortal.decisions.newton import Derivatives, Prior, maximum_a_posteriori
from sortal.decisions.shortlist import HeldOut, Shortlist

_USUAL_SLOPE = 3.0  # For each standard deviation of the two best scores.
_PRIOR = Prior(np.array([_USUAL_SLOPE]), np.array([0.1]))


@dataclass(frozen=True)
class Softmax:
    slope: float
    offsets: Array

    @classmethod
    def fit(cls, held_out: HeldOut, rows: Array, start: "Softmax | None" = None) -> "Softmax":
        labels, scores = held_out.shortlist
        unit = float(scores[:, :2].std(dtype=np.float64)) or 1.0
        truth, weights = held_out.truth.indices.astype(np.int32), held_out.weighted(rows)

        def add_derivatives(slope: Array, offsets: Array, derivatives: Derivatives) -> float:
            return _add_derivatives(labels, scores, truth, weights, 1 / unit, slope[0], offsets, derivatives)

        start = start or cls(_USUAL_SLOPE / unit, np.zeros(held_out.label_count))
        (slope,), offsets = maximum_a_posteriori(add_derivatives, _PRIOR, np.array([start.slope * unit]), start.offsets)
        # A class that is not held out, or that a fit never saw, has an offset that says only that.
        measured = np.bincount(truth, minlength=len(offsets)) > 0
        if held_out.always_trained is not None:
            measured &= held_out.always_trained
        offsets = np.where(measured, offsets, offsets[measured].mean() if measured.any() else 0.0)
        # A handful of rows can make higher scores look worse. They are not, so the slope has a floor.
        return cls(max(slope, 5 * _USUAL_SLOPE / (5 + rows.sum())) / unit, offsets)

    def probabilities(self, labels: Array, scores: Array, best: Shortlist) -> Array:
        logits = self.slope * (scores - best.scores[:, :1]).astype(np.float64) + self.offsets[labels]
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def save(self) -> Arrays:
        return {"slope": np.array([self.slope]), "offsets": self.offsets}

    @classmethod
    def restore(cls, arrays: Arrays, labels: int) -> "Softmax":
        return cls(float(stored(arrays, "slope", np.float64, 1)[0]), stored(arrays, "offsets", np.float64, labels))


@kernel
def _add_derivatives(
    labels: Array,
    scores: Array,
    truth: Array,
    weights: Array,
    scale: float,
    slope: float,
    offsets: Array,
    out: Derivatives,
) -> float:
    depth, loss = labels.shape[1], 0.0
    gaps, odds = np.empty(depth), np.empty(depth)
    for row in range(len(labels)):
        weight = weights[row]
        if weight == 0:
            continue
        true_place, highest = depth - 1, -np.inf  # A true label that missed the list takes its last place.
        for place in range(depth):
            true_place = place if labels[row, place] == truth[row] else true_place
        for place in range(depth):
            gaps[place] = (scores[row, place] - scores[row, 0]) * scale
            odds[place] = slope * gaps[place] + offsets[truth[row] if place == true_place else labels[row, place]]
            highest = max(highest, odds[place])
        loss += weight * (highest - odds[true_place])
        total = mean_gap = 0.0
        for place in range(depth):
            odds[place] = np.exp(odds[place] - highest)
            total += odds[place]
            mean_gap += odds[place] * gaps[place]
        loss += weight * np.log(total)
        mean_gap /= total
        out.gradient[0] += weight * (mean_gap - gaps[true_place])
        for place in range(depth):
            label = truth[row] if place == true_place else labels[row, place]
            chance, lead = odds[place] / total, gaps[place] - mean_gap
            out.hessian[0, 0] += weight * chance * lead * lead
            out.crossed[label, 0] += weight * chance * lead
            out.offset_gradient[label] += weight * (chance - (place == true_place))
            out.offset_hessian[label] += 2 * weight * chance * (1 - chance)  # Doubled, it bounds the rest.
    return loss
