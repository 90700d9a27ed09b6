"""The order in which rows teach most: by margin (Scheffer et al. 2001), spread over the classes."""

import numpy as np

from sortal.arrays import Array

_PRICE_OF_A_REPEAT = 0.05
_ONE_FOR_THE_RAREST = 5


def most_informative(scores: Array, counts: Array, multi_label: bool, most: int) -> list[int]:
    """Places among the scored rows, best first. `counts` are the answers that each label has so far."""
    doubts, likeliest = _margins(scores, multi_label)
    unsure = np.argsort(doubts, kind="stable")[: 10 * most]
    if scores.shape[1] > 2:  # Rows that are in doubt about one class teach much the same.
        by_class = np.argsort(likeliest[unsure], kind="stable")
        classes, repeats = likeliest[unsure][by_class], np.empty(len(unsure))
        repeats[by_class] = np.arange(len(unsure)) - np.searchsorted(classes, classes)
        unsure = unsure[np.argsort(doubts[unsure] + _PRICE_OF_A_REPEAT * repeats, kind="stable")]
    order = unsure[:most].tolist()
    # A row that no class claims may be of a class that nobody has met yet.
    for turn, row in enumerate(np.argsort(scores.max(axis=1), kind="stable")[: most // _ONE_FOR_THE_RAREST].tolist()):
        order.insert(_ONE_FOR_THE_RAREST * turn + 2, row)
    # A class with few examples is seldom in doubt, as the model hardly knows of it.
    starved = np.flatnonzero(counts < np.median(counts) / 3 + (counts == 0))
    for turn, label in enumerate(starved[np.argsort(counts[starved], kind="stable")][: most // _ONE_FOR_THE_RAREST]):
        order.insert(_ONE_FOR_THE_RAREST * turn + 1, int(np.argmax(scores[:, label])))
    return list(dict.fromkeys(order))


def _margins(scores: Array, multi_label: bool) -> tuple[Array, Array]:
    """How far each row is from a change of answer, and the label that is in doubt."""
    if multi_label:
        # Rare labels seldom pass 0, so a row whose best score is low is in doubt too.
        best = scores.max(axis=1)
        return np.minimum(np.abs(scores).min(axis=1), np.maximum(best, 0) + 1) + best.clip(None, 0), np.abs(
            scores
        ).argmin(axis=1)
    second, first = np.partition(scores, -2, axis=1)[:, -2:].T
    return first - second, scores.argmax(axis=1)
