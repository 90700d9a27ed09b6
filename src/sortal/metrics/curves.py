"""What a system's probabilities are worth: how well they rank, and whether they mean what they say."""

from typing import NamedTuple

import numpy as np

from sortal.arrays import Array
from sortal.metrics.scorecard import Scorecard
from sortal.metrics.tally import ratio

BINS = 15
SMALLEST_PROBABILITY = 0.01
"""Nearly all pairs of a row and a label are plainly wrong. Counting them would make any system look calibrated."""


class Curve(NamedTuple):
    """A point for each distinct probability, from the highest down: what follows from accepting that or more."""

    x: Array
    y: Array
    thresholds: Array
    accepted: Array
    """How many answers lie at or above each threshold."""


class Reliability(NamedTuple):
    """For each of the equally wide bins of probability that is not empty."""

    stated: Array
    observed: Array
    counts: Array

    @property
    def error(self) -> float:
        return float(ratio(np.abs(self.stated - self.observed) @ self.counts, self.counts.sum()))


def has_probabilities(card: Scorecard) -> bool:
    """False for a system that gives only labels, each of which counts as certain."""
    stated = card.answers.probabilities.data
    return bool(((stated > 0) & (stated < 1)).any())


def roc_curve(card: Scorecard) -> Curve:
    """The ROC curve of a binary task: the true positive rate against the false positive rate, from the origin."""
    thresholds, hits, accepted = _sweep(*_positive_class(card))
    rates = (np.append(0, ratio(counts, counts[-1])) for counts in (accepted - hits, hits))
    return Curve(next(rates), next(rates), np.append(np.inf, thresholds), np.append(0, accepted))


def precision_recall_curve(card: Scorecard) -> Curve:
    """Precision against recall: of the positive class, or else pooled over all pairs that have a probability."""
    if card.positive is None:
        (stated, right), wanted = _pairs(card, 0), card.truth.sum()
    else:
        stated, right = _positive_class(card)
        wanted = right.sum()
    thresholds, hits, accepted = _sweep(stated, right)
    return Curve(ratio(hits, float(wanted)), hits / accepted, thresholds, accepted)


def coverage_curve(card: Scorecard) -> Curve:
    """The coverage curve, with one label a row: accuracy against the share of rows answered, surest first.

    A row's answer is its assigned class, which cuts can make other than the most probable, or else its top class.
    """
    assigned, answer = card.answers.assigned, _top_classes(card)
    answered = np.diff(assigned.indptr) > 0
    answer[answered] = assigned.indices[assigned.indptr[:-1][answered]]
    thresholds, hits, accepted = _sweep(*_at(card, np.arange(len(answer)), answer))
    return Curve(accepted / len(answer), hits / accepted, thresholds, accepted)


def reliability(card: Scorecard, bins: int = BINS) -> Reliability:
    """The calibration of each row's most probable class, or for multi-label data, of all pairs above
    `SMALLEST_PROBABILITY`.
    """
    if card.kind.multi_label:
        stated, right = _pairs(card, SMALLEST_PROBABILITY)
    else:
        stated, right = _at(card, np.arange(card.truth.shape[0]), _top_classes(card))
    places = np.searchsorted(np.linspace(0, 1, bins + 1)[1:-1], stated)
    counts = np.bincount(places)
    used = counts > 0
    mean_stated, observed = (np.bincount(places, values)[used] / counts[used] for values in (stated, right))
    return Reliability(mean_stated, observed, counts[used])


def expected_calibration_error(card: Scorecard) -> float:
    """The mean gap between the probability stated and the share that was right, with each bin weighted by its size."""
    return reliability(card).error


def _sweep(stated: Array, right: Array) -> tuple[Array, Array, Array]:
    """The distinct probabilities, falling, with the hits and the entries at or above each."""
    order = np.argsort(-stated, kind="stable")
    last_of_ties = np.flatnonzero(np.diff(stated[order], append=-np.inf))
    return stated[order][last_of_ties], np.cumsum(right[order])[last_of_ties], last_of_ties + 1


def _top_classes(card: Scorecard) -> Array:
    return np.asarray(card.answers.probabilities.argmax(axis=1)).ravel()


def _positive_class(card: Scorecard) -> tuple[Array, Array]:
    assert card.positive is not None
    rows = card.truth.shape[0]
    return _at(card, np.arange(rows), np.full(rows, card.positive))


def _pairs(card: Scorecard, above: float) -> tuple[Array, Array]:
    entries = card.answers.probabilities.tocoo()
    kept = entries.data > above
    return _at(card, entries.row[kept], entries.col[kept])


def _at(card: Scorecard, rows: Array, labels: Array) -> tuple[Array, Array]:
    """The probabilities of these pairs, and whether each is true."""
    if not len(rows):  # SciPy answers an empty index with a sparse array.
        return np.zeros(0), np.zeros(0, bool)
    return np.asarray(card.answers.probabilities[rows, labels], np.float64), np.asarray(card.truth[rows, labels], bool)


def gains(card: Scorecard, shares: Array) -> Array:
    """For each share of the rows, taken from the likeliest down: the share of a binary task's positives among them."""
    stated, right = _positive_class(card)
    order = np.argsort(-stated, kind="stable")
    last_of_ties = np.flatnonzero(np.diff(stated[order], append=-np.inf))
    taken, found = (
        np.append(0, np.cumsum(each[order])[last_of_ties]) for each in (card.row_weights, right * card.row_weights)
    )
    return np.asarray(np.interp(shares, taken / taken[-1], ratio(found, found[-1])))
