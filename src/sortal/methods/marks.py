"""How strongly each feature marks a label, whatever the row."""

from typing import NamedTuple

import numpy as np

from sortal.arrays import Array
from sortal.errors import InputError
from sortal.methods.base import Scorer
from sortal.methods.density.bandwidths import FLOOR
from sortal.methods.discriminant import LinearRule, QuadraticRule
from sortal.methods.evidence import problem_signs
from sortal.methods.kde import DensityRule
from sortal.methods.naive_bayes import BayesScorer
from sortal.methods.narrow import NarrowScorer
from sortal.methods.neighbours import NeighbourScorer
from sortal.methods.support_vectors import SupportVectors
from sortal.methods.weights import LinearScorer
from sortal.solvers.gram import dense

_WEIGHT = "weight in the label's score"
_MEAN = "the mean in the label's training rows, less that in the others"


class Marks(NamedTuple):
    measure: str
    weights: Array
    features: Array | None = None
    """Those that `weights` is for, if not all."""
    levels: Array | None = None
    """For a table's own columns: the category that a weight is for, or −1 for a numeric column."""


def marks_of(scorer: Scorer, label: int) -> Marks:
    match scorer:
        case LinearScorer():
            return Marks(_WEIGHT, dense(scorer.weights[:, [label]]).ravel())
        case BayesScorer():
            logs = dense(scorer.excess[[label]]).ravel() + scorer.base[label]
            ratios = logs - scorer.excess.mean(axis=0) - scorer.base.mean()
            measure = "a term's probability under the label, times its log ratio to the average label's"
            if not scorer.base.any():  # Each label has terms of its own, and holds only their ratios.
                return Marks("the log ratio of a term's probability under the label to all rows'", logs, scorer.columns)
            return Marks(measure, np.exp(logs) * ratios, scorer.columns)
        case NeighbourScorer():
            own = dense(scorer.truth[:, [label]]).ravel().astype(bool)
            shares = own / max(own.sum(), 1) - ~own / max((~own).sum(), 1)
            return Marks(_MEAN, shares @ scorer.rows, scorer.columns)
        case SupportVectors():
            factors = scorer.coefficients @ problem_signs(scorer, label)
            return Marks("the sum of the support vectors, each times its coefficient", factors @ scorer.vectors)
        case NarrowScorer():
            marks, kept, axes = _of_rule(scorer, label), scorer.reduction.kept, scorer.reduction.axes
            if axes is not None:
                return Marks(marks.measure, axes @ marks.weights, kept)
            return marks._replace(features=kept if marks.features is None else kept[marks.features])
    raise InputError("This model's method gives no explanations.")


def _lead(by_label: Array, label: int) -> Array:
    """One label's row, less the mean of the others'."""
    return np.asarray((by_label[label] - by_label.mean(axis=0)) * len(by_label) / max(len(by_label) - 1, 1))


def _of_rule(scorer: NarrowScorer, label: int) -> Marks:
    rule = scorer.rule
    if isinstance(rule, LinearRule):
        if scorer.probabilistic:
            return Marks(f"{_WEIGHT}, less that in the others'", _lead(rule.weights.T, label))
        return Marks(_WEIGHT, rule.weights[:, label])
    if isinstance(rule, QuadraticRule):
        return Marks(_MEAN, _lead(rule.means, label))
    assert isinstance(rule, DensityRule)
    bins, count = rule.bins, len(rule.log_priors)
    owners = np.repeat(np.arange(len(bins.steps)), np.diff(bins.offsets))
    means = bins.origins + bins.steps * np.bincount(owners, bins.masses * bins.places, len(bins.steps))
    means, known = means.reshape(count, -1), np.diff(bins.offsets).reshape(count, -1) > 0
    means = np.where(known, means, (means * known).sum(axis=0) / np.maximum(known.sum(axis=0), 1))
    shares = np.exp(rule.log_frequencies.T)
    spreads = np.sqrt(np.maximum(shares.mean(axis=0) * (1 - shares.mean(axis=0)), 1e-12))
    return Marks(
        f"{_MEAN}, over the feature's spread",
        np.concatenate([_lead(means, label) * rule.floors / FLOOR, _lead(shares, label) / spreads]),
        np.concatenate([np.flatnonzero(rule.levels == 0), np.repeat(np.arange(len(rule.levels)), rule.levels)]),
        np.concatenate([np.full(len(rule.floors), -1), *map(np.arange, rule.levels)]),
    )
