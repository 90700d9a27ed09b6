"""The threshold rules of Yang (2001), which cut the raw scores."""

import numpy as np

from sortal.arrays import Array
from sortal.decisions.cuts import Cuts, TuningRows

_PROPORTIONS = (1.0, 0.9, 1.1, 0.75, 1.25, 1.5)


def zero(tuning: TuningRows) -> Cuts:
    return Cuts(np.zeros(tuning.held_out.label_count))


def rcut(tuning: TuningRows) -> Cuts:
    """Each row's top t labels."""
    held_out = tuning.held_out
    most = int(np.diff(held_out.truth.indptr)[tuning.rows].max(initial=1))
    tops = range(1, min(most, held_out.shortlist.labels.shape[1]) + 1)
    return tuning.best(Cuts(np.zeros(held_out.label_count), top=top) for top in tops)


def pcut(tuning: TuningRows) -> Cuts:
    """Each label's top rows, in proportion to its prior. It is kept as a cut, so that a row can be scored alone."""
    ranked = _ranked(tuning)

    def cuts_at(proportion: float) -> Cuts:
        taken = np.rint(proportion * tuning.support).astype(int)
        return _cuts(tuning, [_cut_after(scores, count) for (scores, _), count in zip(ranked, taken, strict=True)])

    return tuning.best(map(cuts_at, _PROPORTIONS))


def scut(tuning: TuningRows, fbr: float = 0.0) -> Cuts:
    """The cut with each label's best F1. Where that F1 is 0 or under `fbr`, the label's top score."""
    cuts = []
    for (scores, hits), support in zip(_ranked(tuning), tuning.support, strict=True):
        f1 = 2 * np.cumsum(hits) / (np.arange(1, len(hits) + 1) + support)
        f1[:-1][scores[:-1] == scores[1:]] = 0  # No cut can part equal scores.
        trusted = f1.any() and f1.max() >= fbr
        cuts.append(_cut_after(scores, int(f1.argmax()) + 1 if trusted else 0))
    return _cuts(tuning, cuts)


def _ranked(tuning: TuningRows) -> list[tuple[Array, Array]]:
    """For each label, its scores from the highest down, and which of them are hits."""
    held_out = tuning.held_out
    labels, scores = held_out.shortlist
    places = held_out.by_label[tuning.rows[held_out.by_label // labels.shape[1]]]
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


def _cuts(tuning: TuningRows, values: list[float]) -> Cuts:
    held_out = tuning.held_out
    cuts = np.nan_to_num(values, nan=float(held_out.shortlist.scores.max()))
    if held_out.positive is not None:  # A binary task has one boundary, which the class of interest sets.
        cuts[1 - held_out.positive] = -cuts[held_out.positive]
    return Cuts(cuts)
