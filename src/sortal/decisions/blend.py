"""Several members' scores as one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sortal.arrays import Array
from sortal.decisions.shortlist import Shortlist


@dataclass(frozen=True)
class Blend:
    """A weighted sum, so that a blend's explanation is the same sum of its members'."""

    weights: tuple[float, ...] = (1.0,)

    def scores(self, of_members: Sequence[Array]) -> Array:
        """[rows, labels], from each member's."""
        if self.weights == (1.0,):
            return of_members[0]
        return np.asarray(sum(weight * scores for weight, scores in zip(self.weights, of_members, strict=True)))

    def shortlist(self, of_members: Sequence[Shortlist], depth: int) -> Shortlist:
        """The blend's shortlist, from each member's."""
        labels, scores = aligned(of_members)
        best = Shortlist.of(np.where(labels >= 0, self.scores(list(scores)), -np.inf), depth)
        return Shortlist(np.take_along_axis(labels, best.labels, axis=1), best.scores)


def aligned(shortlists: Sequence[Shortlist], depth: int | None = None) -> tuple[Array, Array]:
    """The labels on any of a row's lists, as [rows, places] padded with −1, and their [members, rows, places] scores.

    A label that missed a member's list takes the last score on it. With `depth`, only the first of each list count.
    """
    labels = np.sort(np.hstack([shortlist.labels[:, :depth] for shortlist in shortlists]), axis=1)
    labels[:, 1:][labels[:, 1:] == labels[:, :-1]] = -1
    labels = -np.sort(-labels, axis=1)[:, : (labels >= 0).sum(axis=1).max()]
    scores = np.stack([np.broadcast_to(shortlist.scores[:, -1:], labels.shape) for shortlist in shortlists])
    for own, shortlist in zip(scores, shortlists, strict=True):
        for place in range(shortlist.labels.shape[1] - 1):
            np.copyto(own, shortlist.scores[:, place, None], where=labels == shortlist.labels[:, place, None])
    return labels, scores
