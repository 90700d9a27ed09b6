"""The threshold rules of Yang (2001), which cut the raw scores."""

import numpy as np

from sortal.arrays import Array
from sortal.decisions.cuts import Cuts, Evidence

_PROPORTIONS = (1.0, 0.9, 1.1, 0.75, 1.25, 1.5)


def zero(evidence: Evidence) -> Cuts:
    return Cuts(np.zeros(evidence.held_out.label_count))


def rcut(evidence: Evidence) -> Cuts:
    """Each row's top t labels."""
    held_out = evidence.held_out
    most = int(np.diff(held_out.truth.indptr)[evidence.rows].max(initial=1))
    tops = range(1, min(most, held_out.shortlist.labels.shape[1]) + 1)
    return evidence.best(Cuts(np.zeros(held_out.label_count), top=top) for top in tops)


def pcut(evidence: Evidence) -> Cuts:
    """Each label's top rows, in proportion to its prior. It is kept as a cut, so that a row can be scored alone."""
    ranked = _ranked(evidence)

    def cuts_at(proportion: float) -> Cuts:
        taken = np.rint(proportion * evidence.support).astype(int)
        return _cuts(evidence, [_cut_after(scores, count) for (scores, _), count in zip(ranked, taken, strict=True)])

    return evidence.best(map(cuts_at, _PROPORTIONS))


def scut(evidence: Evidence, fbr: float = 0.0) -> Cuts:
    """The cut with each label's best F1. Where that F1 is 0 or under `fbr`, the label's top score."""
    cuts = []
    for (scores, hits), support in zip(_ranked(evidence), evidence.support, strict=True):
        f1 = 2 * np.cumsum(hits) / (np.arange(1, len(hits) + 1) + support)
        f1[:-1][scores[:-1] == scores[1:]] = 0  # No cut can part equal scores.
        trusted = f1.any() and f1.max() >= fbr
        cuts.append(_cut_after(scores, int(f1.argmax()) + 1 if trusted else 0))
    return _cuts(evidence, cuts)


def _ranked(evidence: Evidence) -> list[tuple[Array, Array]]:
    """For each label, its scores from the highest down, and which of them are hits."""
    held_out = evidence.held_out
    labels, scores = held_out.shortlist
    places = held_out.by_label[evidence.rows[held_out.by_label // labels.shape[1]]]
    edges = np.searchsorted(labels.take(places), np.arange(1, held_out.label_count))
    pieces = (np.split(values.take(places), edges) for values in (scores, held_out.hits))
    return list(zip(*pieces, strict=True))


def _cut_after(scores: Array, count: int) -> float:
    """A cut that the first `count` of the falling scores are above; NaN if there are no scores."""
    if len(scores) == 0:
        return np.nan
    if count >= len(scores):
        return float(np.nextafter(float(scores[-1]), -np.inf))
    return float(scores[0]) if count == 0 else (float(scores[count - 1]) + float(scores[count])) / 2


def _cuts(evidence: Evidence, values: list[float]) -> Cuts:
    held_out = evidence.held_out
    cuts = np.nan_to_num(values, nan=float(held_out.shortlist.scores.max()))
    if held_out.positive is not None:  # A binary task has one boundary, which the class of interest sets.
        cuts[1 - held_out.positive] = -cuts[held_out.positive]
    return Cuts(cuts)
