"""From the decisions between pairs of classes to a score for each class."""

import numpy as np

from sortal.arrays import Array
from sortal.runners.blas_threads import one_blas_thread

LOWEST_SCORE = -30.0

_SLOPE = 2.0  # A row on the margin gets 0.88. Calibration rescales the scores afterwards.
_SUREST_ODDS = 14.0


def log_probabilities(decisions: Array, classes: Array, labels: int) -> Array:
    """[rows, labels], by the second method of Wu, Lin and Weng 2004. A label outside `classes` scores lowest.

    With rᵢⱼ the chance that i beats j, it minimises Σ (rⱼᵢ·pᵢ − rᵢⱼ·pⱼ)² with Σp = 1.
    """
    count, scores = len(classes), np.full((len(decisions), labels), LOWEST_SCORE)
    if count == 2:  # The same, with no sure rows rounded into a tie.
        scores[:, classes] = -np.logaddexp(0, _SLOPE * decisions * [1, -1])
        return scores.clip(LOWEST_SCORE)
    earlier, later = np.triu_indices(count, 1)
    beats = np.zeros((len(decisions), count, count))
    beats[:, later, earlier] = 1 / (1 + np.exp(-np.clip(_SLOPE * decisions, -_SUREST_ODDS, _SUREST_ODDS)))
    beats[:, earlier, later] = 1 - beats[:, later, earlier]
    # Adding 1 to every cell adds a constant where Σp = 1, and makes the matrix invertible.
    system = 1 - beats * beats.transpose(0, 2, 1)
    system[:, range(count), range(count)] += np.square(beats).sum(axis=1)
    with one_blas_thread():
        chances = np.linalg.solve(system, np.ones((len(decisions), count, 1)))[:, :, 0]
    scores[:, classes] = np.log(np.maximum(chances / chances.sum(axis=1, keepdims=True), np.exp(LOWEST_SCORE)))
    return scores


def votes(decisions: Array, count: int) -> Array:
    """[rows, classes]: how many of its pairs each class wins, give or take a fraction that grows with its leads.

    As in LIBSVM, a tie for the most votes goes to the earliest class.
    """
    won, leads = np.zeros((2, count, len(decisions)))
    for column, earlier, later in zip(decisions.T, *np.triu_indices(count, 1), strict=True):
        won[later] += column >= 0
        won[earlier] += column < 0
        leads[later] += column
        leads[earlier] -= column
    scores = won + leads / (3 * (np.abs(leads) + 1))
    tied = np.flatnonzero((won == won.max(axis=0)).sum(axis=0) > 1)
    scores[won.argmax(axis=0)[tied], tied] = won.max(axis=0)[tied] + 0.4
    return np.asarray(scores.T)
