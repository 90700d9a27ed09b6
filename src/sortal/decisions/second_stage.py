"""Probabilities for several labels a row: one logistic regression over (row, label) pairs.

It sees a label's score and how common the label is. All labels share it, so one with two examples borrows from
others as rare, where a curve of its own would be noise. The row's other scores help to settle a label in doubt, but
their say fades as its own score rises, and is none once that supports it. So labels that occur together cannot cancel.
"""

from typing import NamedTuple

import numpy as np

from sortal.arrays import Array, Arrays, require, stored
from sortal.compiling import helper, kernel
from sortal.decisions.newton import Derivatives, Prior, maximum_a_posteriori
from sortal.decisions.shortlist import HeldOut, Shortlist

_FEATURES = 16
_PRIOR = Prior(np.array([0.0, 2.0] + [0.0] * (_FEATURES - 2)), np.array([0.1] + [4.0] * (_FEATURES - 1)))
_KNOT_RANKS = (0.25, 0.6, 1.0, 1.8, 4.0)  # In multiples of the number of true pairs.
FARTHEST = 12.0
_ALWAYS_IN_DOUBT = (np.inf, 1.0, np.inf)  # In a file that has no fade.
_ROWS_TO_START_ON_A_SAMPLE = 4000
_ROWS_TO_SAMPLE_FROM = 2000  # From here, one in four of the low-scoring negatives stands for them all.


class SecondStage(NamedTuple):
    centre: float
    unit: float
    knots: Array
    """Standardised scores at which the curve may bend, highest first."""
    commonness: Array
    """Each label's log frequency, centred."""
    coefficients: Array
    offsets: Array
    doubt: Array
    """Standardised: the score from which a label is supported, the width of the fade below it, and the most that
    a rival's score counts for."""

    @property
    def supported_from(self) -> float:
        """The score above which a label's probability does not depend on the other labels' scores."""
        return float(self.centre + self.unit * self.doubt[0])

    @classmethod
    def fit(cls, held_out: HeldOut, rows: Array, start: "SecondStage | None" = None) -> "SecondStage":
        stage = start or cls._untrained(held_out)
        if start is None and rows.sum() >= _ROWS_TO_START_ON_A_SAMPLE:  # Most of the steps are made on a sample.
            stage = cls.fit(held_out, rows & (np.arange(len(rows)) % 5 == 0), stage)
        (labels, scores), hits = held_out.shortlist, held_out.hits

        def add_derivatives(coefficients: Array, offsets: Array, derivatives: Derivatives) -> float:
            trial = stage._replace(coefficients=coefficients, offsets=offsets)
            return _add_derivatives(trial, labels, scores, hits, held_out.weighted(rows), derivatives)

        coefficients, offsets = maximum_a_posteriori(add_derivatives, _PRIOR, stage.coefficients, stage.offsets)
        return stage._replace(coefficients=coefficients, offsets=offsets)

    @classmethod
    def around(cls, centre: float, unit: float, labels: int) -> "SecondStage":
        """A plain sigmoid, for when there are no labelled rows to fit one on."""
        knots, zeros = np.zeros(len(_KNOT_RANKS)), np.zeros(labels)
        return cls(centre, unit, knots, zeros, _PRIOR.means, zeros, np.array(_ALWAYS_IN_DOUBT))

    @classmethod
    def _untrained(cls, held_out: HeldOut) -> "SecondStage":
        """Scales come from the scores' own spread, so that they suit any method."""
        labels, scores = held_out.shortlist
        ranked = np.sort(scores, axis=None)[::-1].astype(np.float64)
        places = np.minimum(np.multiply(_KNOT_RANKS, held_out.truth.nnz).astype(int), len(ranked) - 1)
        knots = ranked[places]
        centre, unit = float(knots[2]), float(knots[0] - knots[-1]) / 3 or 1.0
        commonness = np.log1p(held_out.support(np.ones(len(labels), bool))) / 2
        commonness -= commonness[labels[:, :2]].mean()
        knots = (knots - centre) / unit
        supported = knots[:2].mean()
        doubt = np.array([supported, max(supported, 1e-6), knots[0]])
        return cls(centre, unit, knots, commonness, _PRIOR.means, np.zeros(len(commonness)), doubt)

    def probabilities(self, labels: Array, scores: Array, best: Shortlist) -> Array:
        """The probabilities of any of a row's labels, given its shortlist."""
        probabilities = np.empty(scores.shape)
        _probabilities(self, np.require(labels, np.int32, ("C", "W")), scores, best.labels, best.scores, probabilities)
        return probabilities

    def save(self) -> Arrays:
        arrays = {name: getattr(self, name) for name in ("knots", "commonness", "coefficients", "offsets")}
        arrays["scale"] = np.array([self.centre, self.unit])
        return arrays | ({"doubt": self.doubt} if np.isfinite(self.doubt).all() else {})

    @classmethod
    def restore(cls, arrays: Arrays, labels: int) -> "SecondStage":
        centre, unit = stored(arrays, "scale", np.float64, 2).tolist()
        require(unit > 0, "the calibration's unit is not positive")
        sizes = {"knots": len(_KNOT_RANKS), "commonness": labels, "coefficients": _FEATURES, "offsets": labels}
        knots, commonness, coefficients, offsets = (stored(arrays, name, np.float64, sizes[name]) for name in sizes)
        doubt = stored(arrays, "doubt", np.float64, 3) if "doubt" in arrays else np.array(_ALWAYS_IN_DOUBT)
        require(doubt[1] > 0, "the calibration's fade has no width")
        return cls(centre, unit, knots, commonness, coefficients, offsets, doubt)


@helper
def _standard(stage: SecondStage, score: float) -> float:
    return min(max((score - stage.centre) / stage.unit, -FARTHEST), FARTHEST)


@helper
def _leaders(stage: SecondStage, listed: Array, row: int) -> tuple[float, float, float, float]:
    """The row's three best scores, and the last on its list."""
    depth = listed.shape[1]
    return (
        _standard(stage, listed[row, 0]),
        _standard(stage, listed[row, 1]) if depth > 1 else 0.0,
        _standard(stage, listed[row, 2]) if depth > 2 else 0.0,
        _standard(stage, listed[row, depth - 1]),
    )


@helper
def _logit(
    stage: SecondStage, label: int, score: float, place: int, leaders: tuple[float, ...], features: Array
) -> float:
    """Fills in the pair's features on the way."""
    first, second, third, last = leaders
    rival, next_rival = (second if place == 0 else first), (third if place < 2 else second)
    common, knots = stage.commonness[label], stage.knots
    say, strongest = min(max((stage.doubt[0] - score) / stage.doubt[1], 0.0), 1.0), stage.doubt[2]
    features[0], features[1], features[4] = 1.0, score, say * min(last, strongest)
    features[2], features[3] = say * min(rival, strongest), say * min(next_rival, strongest)
    features[5], features[6] = max(score - knots[0], 0.0), max(score - knots[1], 0.0)
    features[7], features[8] = min(score, 0.0), min(score - knots[3], 0.0)
    features[9], features[10] = say * max(score - rival, 0.0), min(score - knots[4], 0.0)
    features[11], features[12], features[13] = common, common * common, common * score
    features[14], features[15] = common * features[7], common * features[2]
    logit: float = stage.offsets[label]
    for trait in range(_FEATURES):
        logit += stage.coefficients[trait] * features[trait]
    return logit


@kernel
def _probabilities(
    stage: SecondStage, labels: Array, scores: Array, best_labels: Array, best_scores: Array, out: Array
) -> None:
    features = np.empty(_FEATURES)
    for row in range(len(scores)):
        leaders = _leaders(stage, best_scores, row)
        first, second = best_labels[row, 0], best_labels[row, min(1, best_labels.shape[1] - 1)]
        for column in range(scores.shape[1]):
            label, score = labels[row, column], _standard(stage, scores[row, column])
            place = 0 if label == first else 1 if label == second else 2
            # The curve was not fitted below the list, so there it falls at its usual rate.
            below_list = max(min(leaders[3], stage.doubt[0]) - score, 0.0)
            logit = _logit(stage, label, score + below_list, place, leaders, features) - 2 * below_list
            out[row, column] = 1 / (1 + np.exp(min(-logit, 700.0)))


@kernel
def _add_derivatives(
    stage: SecondStage, labels: Array, scores: Array, hits: Array, weights: Array, out: Derivatives
) -> float:
    features, gradient, hessian = np.empty(_FEATURES), np.zeros(_FEATURES), np.zeros((_FEATURES, _FEATURES))
    loss, easy_pairs = 0.0, 0
    for row in range(len(scores)):
        if weights[row] == 0:
            continue
        leaders = _leaders(stage, scores, row)
        for place in range(scores.shape[1]):
            label, hit = labels[row, place], hits[row, place]
            score, weight = _standard(stage, scores[row, place]), weights[row]
            if score < stage.knots[3] and not hit and len(scores) >= _ROWS_TO_SAMPLE_FROM:
                if (row + place) % 4:
                    continue
                weight *= 4
            logit = _logit(stage, label, score, place, leaders, features)
            decay = np.exp(-abs(logit))
            loss += weight * (np.log(1 + decay) + max(-logit if hit else logit, 0.0))
            error = weight * ((1.0 if logit > 0 else decay) / (1 + decay) - hit)
            out.offset_gradient[label] += error
            for a in range(_FEATURES):
                gradient[a] += error * features[a]
            curvature = weight * decay / (1 + decay) ** 2
            if curvature < 0.02:  # Most pairs are easy, and a sample of them gives the curvature well enough.
                easy_pairs += 1
                if easy_pairs % 7:
                    continue
                curvature *= 7
            out.offset_hessian[label] += curvature
            for a in range(_FEATURES):
                weighted = curvature * features[a]
                out.crossed[label, a] += weighted
                for b in range(_FEATURES):
                    hessian[a, b] += weighted * features[b]
    for a in range(_FEATURES):
        out.gradient[a] += gradient[a]
        for b in range(_FEATURES):
            out.hessian[a, b] += hessian[a, b]
    return loss
