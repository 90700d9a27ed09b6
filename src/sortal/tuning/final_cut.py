"""Carry a cut that was chosen on the folds' probabilities over to the final fit's."""

import math

import numpy as np

from sortal.arrays import Array
from sortal.decisions.decider import Decider
from sortal.decisions.shortlist import Shortlist
from sortal.decisions.targets import Target
from sortal.metrics.scorecard import Answers
from sortal.tuning.choice import Choice
from sortal.tuning.learning_curve import with_fewer_rows
from sortal.tuning.search import Search

_SHARE_OF_ROWS = 2 / 3
_NEIGHBOURS = 0.25  # Of the answers between the cut and the nearer end.
_TINY = 1e-15


def cut_for_final_fit(search: Search, choice: Choice, target: Target, offered: Array, cut: float) -> float:
    """The cut at which the final fit lets through as many answers as pass `cut` among those `offered`.

    The final fit has its own calibration, and with more rows it is surer. Where probabilities are nearly tied, a
    slight rise would let them all through. So the rise from fewer rows to a fold's is measured, and carried forward.
    """
    from scipy.special import expit, logit

    def chances(own: Search, scores: list[Shortlist]) -> Array:
        listed = choice.blend.shortlist(scores, choice.decider.depth)
        return target.offers(own.judge.scorecard(listed_answers(choice.decider, listed))).chances

    def cuts(falling: Array, counts: Array) -> Array:
        padded = np.r_[1, falling, 0]
        above, below = (padded[np.minimum(counts + step, len(padded) - 1)] for step in (0, 1))
        return np.asarray(logit(np.clip((above + below) / 2, _TINY, 1 - _TINY)))

    passed, folds = int((offered > cut).sum()), search.task.folds
    if passed == len(offered):
        return cut
    usual = chances(search, [search.log.scores(trial) for trial in choice.trials])
    level = float(cuts(usual, np.array(passed)))
    final_size = search.task.data.size if folds.final_rows is None else len(folds.final_rows)
    growth = final_size / np.mean([len(fold.training) for fold in folds.splits])
    in_shards = np.isin(folds.splits[0].held_out, folds.splits[0].training).any()  # Few of their rows are withheld.
    if growth > 1 and not in_shards and (smaller := with_fewer_rows(search, _SHARE_OF_ROWS)) is not None:
        fewer = chances(smaller, [smaller.held_out_scores(trial.method, trial.settings) for trial in choice.trials])
        reach = int(_NEIGHBOURS * min(passed, len(offered) - passed))
        near = np.arange(passed - reach, passed + reach + 1)
        rise = float(np.mean(cuts(usual, near) - cuts(fewer, near)))
        level = target.stricter(level, level + rise * math.log(growth, 1 / _SHARE_OF_ROWS))
    return float(expit(level))


def listed_answers(decider: Decider, listed: Shortlist) -> Answers:
    """The decider's answers among the labels of these shortlists."""
    chances, count = (
        decider.calibration.probabilities(*listed, listed.first(decider.calibration_depth)),
        len(decider.cuts.values),
    )
    return Answers(
        listed.matrix(decider.cuts.assign(listed, chances, decider.kind), count), listed.matrix(chances, count)
    )
