"""Probabilities for one label a row: a softmax of a rising curve of the score, plus the class's offset.

Tuning keeps only each row's shortlist. Where there are more classes than it holds, "none of those listed" is one more
outcome of the softmax, with odds of its own. Among many rare classes it is often the likeliest, and no curve that
was fitted on the list could say what thousands of scores below it add up to.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from sortal.arrays import Array, Arrays, prefixed, stored, under
from sortal.compiling import helper, kernel
from sortal.decisions.newton import Derivatives, Prior, maximum_a_posteriori
from sortal.decisions.shortlist import HeldOut, Shortlist
from sortal.decisions.sureness import Sureness

_USUAL_SLOPE = 3.0  # For each standard deviation of the two best scores.
_KNOT_QUANTILES = (0.1, 0.4, 0.8)  # Of the two best scores.
_BEND_STRENGTH, _REST_STRENGTH = 1.0, 0.1
_FLATTEST = 0.05  # Of the steepest slope. Where the curve was flat, the offsets alone would choose the class.
_SLIGHT_CHANCE = 1e-3


@dataclass(frozen=True)
class Softmax:
    slope: float
    """Below the first knot."""
    offsets: Array
    knots: Array = field(default_factory=lambda: np.zeros(0))
    bends: Array = field(default_factory=lambda: np.zeros(0))
    """What the slope gains at each knot."""
    rest: float | None = None
    """The unlisted classes' joint logit, less the curve at the last listed score. If None, each has only its own."""
    sureness: Sureness | None = None

    @classmethod
    def fit(cls, held_out: HeldOut, rows: Array, start: "Softmax | None" = None) -> "Softmax":
        (labels, scores), count = held_out.shortlist, held_out.label_count
        truth, weights = held_out.truth.indices.astype(np.int32), held_out.weighted(rows)
        unit, unlisted = float(scores[:, :2].std(dtype=np.float64)) or 1.0, count - labels.shape[1]
        prior, knots = Prior(np.array([_USUAL_SLOPE]), np.array([0.1])), np.zeros(0)
        if unlisted:
            knots = np.quantile(scores[:, :2], _KNOT_QUANTILES).astype(np.float64) if start is None else start.knots
            prior = Prior(
                np.r_[prior.means, np.zeros(len(knots)), np.log(unlisted) / 2],
                np.r_[prior.strengths, np.full(len(knots), _BEND_STRENGTH), _REST_STRENGTH],
            )

        def add_derivatives(shared: Array, offsets: Array, out: Derivatives) -> float:
            return _add_derivatives(labels, scores, truth, weights, knots, 1 / unit, shared, offsets, out)

        shared, offsets = prior.means, np.zeros(count)
        if start is not None:
            rest = [] if start.rest is None else [start.rest]
            shared, offsets = np.r_[start.slope * unit, start.bends * unit, rest], start.offsets
        shared, offsets = maximum_a_posteriori(add_derivatives, prior, shared, offsets)
        # A class that is not held out, or that a fit never saw, has an offset that says only that.
        measured = np.bincount(truth, minlength=count) > 0
        if held_out.always_trained is not None:
            measured &= held_out.always_trained
        offsets = np.where(measured, offsets, offsets[measured].mean() if measured.any() else 0.0)
        # A handful of rows can make higher scores look worse. They are not, so the slopes have a floor.
        slopes = shared[: 1 + len(knots)].cumsum()
        slopes = np.maximum(slopes, max(5 * _USUAL_SLOPE / (5 + rows.sum()), _FLATTEST * slopes.max())) / unit
        fitted = cls(float(slopes[0]), offsets, knots, np.diff(slopes), float(shared[-1]) if unlisted else None)
        if start is not None and start.sureness is None:  # What all the rows do not need, fewer cannot prove.
            return fitted
        used = np.flatnonzero(weights)
        listed = held_out.shortlist.take(used)
        chances = fitted.probabilities(*listed, listed)
        right = held_out.hits[used, chances.argmax(axis=1)]
        return replace(fitted, sureness=Sureness.fit(chances.max(axis=1), right, weights[used]))

    def probabilities(self, labels: Array, scores: Array, best: Shortlist) -> Array:
        """The probabilities of a row's classes: of all of them, or of its best, which then add up to less than 1."""
        probabilities, rest = np.empty(scores.shape), -np.inf if self.rest is None else self.rest
        listing = np.require(labels, np.int32, ("C", "W")), np.ascontiguousarray(scores), best.labels, best.scores
        _probabilities(*listing, self.slope, self.knots, self.bends, rest, self.offsets, probabilities)
        return probabilities if self.sureness is None else self.sureness.corrected(probabilities, len(self.offsets))

    def save(self) -> Arrays:
        arrays = {"slope": np.array([self.slope]), "offsets": self.offsets}
        if self.rest is not None:
            arrays |= {"knots": self.knots, "bends": self.bends, "rest": np.array([self.rest])}
        return arrays if self.sureness is None else arrays | prefixed("sureness", self.sureness.save())

    @classmethod
    def restore(cls, arrays: Arrays, labels: int) -> "Softmax":
        slope, offsets = stored(arrays, "slope", np.float64, 1).item(), stored(arrays, "offsets", np.float64, labels)
        sureness = Sureness.restore(under("sureness", arrays)) if "sureness.knots" in arrays else None
        if "rest" not in arrays:
            return cls(slope, offsets, sureness=sureness)
        knots, bends = (stored(arrays, name, np.float64, len(_KNOT_QUANTILES)) for name in ("knots", "bends"))
        return cls(slope, offsets, knots, bends, stored(arrays, "rest", np.float64, 1).item(), sureness)


@helper
def _curve(score: float, top: float, slope: float, knots: Array, bends: Array) -> float:
    """Less its value at the row's `top` score."""
    height = slope * (score - top)
    for a in range(len(knots)):
        height += bends[a] * (max(score, knots[a]) - max(top, knots[a]))
    return height


@kernel
def _probabilities(
    labels: Array,
    scores: Array,
    best_labels: Array,
    best_scores: Array,
    slope: float,
    knots: Array,
    bends: Array,
    rest: float,
    offsets: Array,
    out: Array,
) -> None:
    width = scores.shape[1]
    unlisted = np.zeros(width, np.bool_)
    for row in range(len(scores)):
        top, last, last_label = best_scores[row, 0], best_scores[row, -1], best_labels[row, -1]
        highest = rest_logit = _curve(last, top, slope, knots, bends) + rest
        for column in range(width):
            score, label = scores[row, column], labels[row, column]
            out[row, column] = _curve(score, top, slope, knots, bends) + offsets[label]
            highest = max(highest, out[row, column])
            # Of equal scores, the earlier class was listed.
            unlisted[column] = rest > -np.inf and (score < last or (score == last and label > last_label))
        total = joint = np.exp(rest_logit - highest)
        claimed = 0.0
        for column in range(width):
            out[row, column] = odds = np.exp(out[row, column] - highest)
            claimed += odds * unlisted[column]
            total += odds * (not unlisted[column])
        # The unlisted are scaled down to their joint odds, but never up, past the listed: all share what is left.
        scale = joint / claimed if claimed > joint else 1.0
        spare = max(joint - claimed, 0.0) / width if width == len(offsets) else 0.0
        for column in range(width):
            out[row, column] = (out[row, column] * (scale if unlisted[column] else 1.0) + spare) / total


@kernel
def _add_derivatives(
    labels: Array,
    scores: Array,
    truth: Array,
    weights: Array,
    knots: Array,
    scale: float,
    shared: Array,
    offsets: Array,
    out: Derivatives,
) -> float:
    """`shared` has the slope, a bend for each knot, and then the logit of the unlisted classes, if there are any."""
    depth, size, loss = labels.shape[1], len(shared), 0.0
    places = depth + (depth < len(offsets))
    features, means, odds = np.zeros((size, places)), np.empty(size), np.empty(places)
    for row in range(len(labels)):
        weight = weights[row]
        if weight == 0:
            continue
        true_place = places - 1
        for place in range(depth):
            true_place = place if labels[row, place] == truth[row] else true_place
            features[0, place], odds[place] = (scores[row, place] - scores[row, 0]) * scale, offsets[labels[row, place]]
        for a in range(len(knots)):
            for place in range(depth):
                features[1 + a, place] = max(scores[row, place] - knots[a], 0.0) * scale
        if places > depth:
            for a in range(size - 1):
                features[a, depth] = features[a, depth - 1]
            features[-1, depth], odds[depth] = 1.0, 0.0
        for a in range(size):
            for place in range(places):
                odds[place] += shared[a] * features[a, place]
        highest, total = -np.inf, 0.0
        for place in range(places):
            highest = max(highest, odds[place])
        loss += weight * (highest - odds[true_place])
        for place in range(places):
            odds[place] = np.exp(odds[place] - highest)
            total += odds[place]
        loss += weight * np.log(total)
        for a in range(size):
            mean = 0.0
            for place in range(places):
                mean += odds[place] * features[a, place]
            means[a] = mean / total
            out.gradient[a] += weight * (means[a] - features[a, true_place])
        for place in range(places):
            chance, label = odds[place] / total, labels[row, min(place, depth - 1)]
            if place < depth:
                out.offset_gradient[label] += weight * (chance - (place == true_place))
                out.offset_hessian[label] += 2 * weight * chance * (1 - chance)  # Doubled, it bounds the rest.
            if size > 1 and chance < _SLIGHT_CHANCE and place < depth:  # Most places, and little of the curvature.
                continue
            for a in range(size):
                lead = weight * chance * (features[a, place] - means[a])
                out.crossed[label, a] += lead * (place < depth)
                for b in range(size):
                    out.hessian[a, b] += lead * (features[b, place] - means[b])
    return loss
