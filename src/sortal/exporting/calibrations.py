"""Each calibration's converter: scores to probabilities."""

from functools import reduce
from operator import add

import numpy as np

from sortal.decisions.decider import Decider
from sortal.decisions.second_stage import FARTHEST, SecondStage
from sortal.decisions.softmax import Softmax
from sortal.decisions.sureness import Sureness
from sortal.exporting.graph import Value

_TINY = 1e-12


def probabilities_of(decider: Decider, scores: Value) -> Value:
    """[rows, labels], from scores in float32."""
    if isinstance(decider.calibration, Softmax):
        return _of_softmax(decider.calibration, scores, decider.calibration_depth)
    assert isinstance(decider.calibration, SecondStage)
    return _of_second_stage(decider.calibration, scores, decider.calibration_depth)


def among_the_best(scores: Value, count: int) -> Value:
    """[rows, labels]: 1 for each row's best labels, and 0 for the others."""
    best, places = scores.top(count)
    return (scores * 0).then("ScatterElements", places, best * 0 + 1, axis=1).to(np.float64)


def _of_softmax(softmax: Softmax, scores: Value, depth: int) -> Value:
    count, graph = len(softmax.offsets), scores.graph
    if softmax.rest is None:
        chances = (scores.to(np.float64) * softmax.slope + softmax.offsets).then("Softmax")
    else:
        # The classes that are not listed have one more column, at the last listed score.
        heights = graph.joined([scores, scores.top(depth)[0].part(-1, axis=1)], 1).to(np.float64)
        curve = heights.column().at_least(np.r_[-1e300, softmax.knots]) @ np.r_[softmax.slope, softmax.bends]
        odds = (curve + np.r_[softmax.offsets, softmax.rest]).then("Softmax")
        own, joint = odds.part(0, count, axis=1), odds.part(count, axis=1)
        listed = own * among_the_best(scores, depth)
        unlisted = own - listed
        claimed = unlisted.sum()
        most = claimed.at_least(joint)
        chances = (listed + unlisted * (joint / most.at_least(1e-300)) + (most - claimed) / count) / (
            listed.sum() + joint
        )
    return chances if softmax.sureness is None else _corrected(softmax.sureness, chances, count)


def _corrected(sureness: Sureness, chances: Value, count: int) -> Value:
    top, (knots, shifts) = chances.max(), sureness
    logits = (top.clip(_TINY, 1 - _TINY) / (1 - top.clip(_TINY, 1 - _TINY))).then("Log")
    ramps = ((logits - knots) / np.maximum(np.diff(knots, append=np.inf), 1e-300)).clip(0, 1)
    shifted = logits + shifts[0] + (ramps * np.diff(shifts, append=shifts[-1])).sum()
    gain = _sigmoid(shifted) - top
    certain, even = (
        gain.at_least(0) / (1 - top).at_least(_TINY),
        ((0 - gain) / (top - 1 / count).at_least(_TINY)).clip(0, 0.99),
    )
    is_top = chances.argmax().equals(np.arange(count)).to(np.float64)
    return chances * (1 - certain - even) + even / count + is_top * certain


def _sigmoid(logits: Value) -> Value:
    return 1 / (1 + (0 - logits).at_most(700).then("Exp"))  # A runtime's own is less exact near 0.


def _of_second_stage(stage: SecondStage, scores: Value, depth: int) -> Value:
    def standard(own: Value) -> Value:
        return ((own.to(np.float64) - stage.centre) / stage.unit).clip(-FARTHEST, FARTHEST)

    (best, labels), (supported, fade, strongest) = scores.top(depth), np.minimum(stage.doubt, 1e300)
    first, second, third = (standard(best).padded(0, 2, axis=1).take([place], 1) for place in range(3))
    last, knots, common = standard(best).take([-1], 1), stage.knots, stage.commonness
    is_first, is_second = (labels.take([place], 1).equals(np.arange(len(common))) for place in (0, min(1, depth - 1)))
    rival, next_rival = second.where(is_first, first), third.where(is_first | is_second, second)
    below_list = (last.at_most(supported) - standard(scores)).at_least(0)
    score = standard(scores) + below_list
    say = ((supported - score) / fade).clip(0, 1)
    rivals = [say * one.at_most(strongest) for one in (rival, next_rival, last)]
    rises, falls = (
        [(score - knot).at_least(0) for knot in knots[:2]],
        [(score - knot).at_most(0) for knot in (0, *knots[3:])],
    )
    features = [1.0, score, *rivals, *rises, *falls[:2], say * (score - rival).at_least(0), falls[2]]
    features += [common, common * common, score * common, falls[0] * common, rivals[0] * common]
    terms = (feature * weight for feature, weight in zip(features, stage.coefficients.tolist(), strict=True))
    return _sigmoid(reduce(add, terms, below_list * -2 + stage.offsets))
