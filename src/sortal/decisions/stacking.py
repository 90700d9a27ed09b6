"""Fit a blend's weights on held-out scores, and keep only the members that earn their place.

Problem: maximise the likelihood of the true labels under a softmax (or for lists of labels, a sigmoid) of
Σ weight·score plus an offset for each label, with a Gaussian prior on both.
Members are then dropped, weakest first, while one has a negative weight or gains too little by Wald's test.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sortal.arrays import Array
from sortal.compiling import kernel
from sortal.decisions.blend import aligned
from sortal.decisions.newton import Derivatives, Prior, maximum_a_posteriori
from sortal.decisions.shortlist import HeldOut, Shortlist

_PRIOR_STRENGTH = 1.0  # For scores of unit spread. With few rows it evens out the weights.
_RIVALS = 4  # Among many classes, the weights would otherwise go by how well each member orders the hopeless.
_LEAST_GAIN, _LEAST_SHARE = 1.0, 0.001  # In nats, and as a share of the loss.


class Stack:
    """Several members' scores for the same rows, beside the truth."""

    def __init__(self, members: Sequence[HeldOut]) -> None:
        first = members[0]
        depth = None if first.kind.multi_label else _RIVALS
        self._labels, scores = aligned([member.shortlist for member in members], depth)
        self._hits = replace(first, shortlist=Shortlist(self._labels, scores[0])).hits
        self._weighted = first.weighted
        self._multi_label, self._label_count = first.kind.multi_label, first.label_count
        leaders = [member.shortlist.scores[:, :2].astype(np.float64) for member in members]
        self.spreads = np.array([own.std() or 1.0 for own in leaders])
        """Each member's unit of score."""
        centres = np.array([own.mean() for own in leaders])
        standard = (scores - centres[:, None, None]) / self.spreads[:, None, None]
        self._features = np.ascontiguousarray(np.moveaxis(standard, 0, -1), np.float32)

    def weights(self, rows: Array) -> Array:
        """A weight for each member's raw scores, fitted on the rows in a mask. A member that is dropped gets 0."""
        kept, start = list(range(len(self.spreads))), None
        while True:
            weights, gains, loss, start = self._fit(kept, rows, start)
            weakest = int(np.argmin(gains))
            if len(kept) == 1 or gains[weakest] >= max(_LEAST_GAIN, _LEAST_SHARE * loss):
                break
            del kept[weakest]
            start = np.delete(start[0], weakest), start[1]
        found = np.zeros(len(self.spreads))
        found[kept] = np.maximum(weights, 0.01) / self.spreads[kept]
        return found

    def _fit(
        self, kept: list[int], rows: Array, start: tuple[Array, Array] | None
    ) -> tuple[Array, Array, float, tuple[Array, Array]]:
        """The weights, each one's gain in nats (negative if the weight is), the loss, and a start for the next fit."""
        columns, size, last = np.array(kept), len(kept) + 1, list[Any]()

        def add_derivatives(weights: Array, offsets: Array, out: Derivatives) -> float:
            data = self._features, columns, self._labels, self._hits, self._weighted(rows), self._multi_label
            last[:] = out, _add_derivatives(*data, weights, offsets, out)
            return float(last[1])

        # The last coefficient is an intercept, which a softmax ignores.
        prior = Prior(np.zeros(size), np.append(np.full(len(kept), _PRIOR_STRENGTH), 0.01))
        start = start or (np.append(np.full(len(kept), 1 / len(kept)), -1.0), np.zeros(self._label_count))
        weights, offsets = maximum_a_posteriori(add_derivatives, prior, start[0], start[1], share=0.001)
        variances = np.diag(np.linalg.inv(last[0].hessian))
        return weights[:-1], (weights * np.abs(weights) / (2 * variances))[:-1], last[1], (weights, offsets)


@kernel
def _add_derivatives(
    features: Array,
    columns: Array,
    labels: Array,
    hits: Array,
    rows: Array,
    multi_label: bool,
    weights: Array,
    offsets: Array,
    out: Derivatives,
) -> float:
    size, loss = len(weights), 0.0
    values, chances, means = np.ones((labels.shape[1], size)), np.empty(labels.shape[1]), np.zeros(size)
    for row in range(len(labels)):
        places, highest, true_logit, weight = 0, -np.inf, np.nan, rows[row]
        while weight > 0 and places < labels.shape[1] and labels[row, places] >= 0:
            for a in range(size - 1):
                values[places, a] = features[row, places, columns[a]]
            logit = offsets[labels[row, places]]
            for a in range(size):
                logit += weights[a] * values[places, a]
            chances[places], highest = logit, max(highest, logit)
            true_logit = logit if hits[row, places] else true_logit
            places += 1
        if multi_label:
            for place in range(places):
                logit, decay = chances[place], np.exp(-abs(chances[place]))
                loss += weight * (np.log1p(decay) + max(-logit if hits[row, place] else logit, 0.0))
                chances[place] = (1.0 if logit > 0 else decay) / (1 + decay)
        elif np.isnan(true_logit):  # No member listed the true class, so the row says nothing about their weights.
            continue
        else:
            total = 0.0
            for place in range(places):
                chances[place] = np.exp(chances[place] - highest)
                total += chances[place]
            loss += weight * (np.log(total) + highest - true_logit)
            for a in range(size):
                means[a] = 0.0
                for place in range(places):
                    means[a] += chances[place] / total * values[place, a]
            for place in range(places):
                chances[place] /= total
        for place in range(places):
            label, chance = labels[row, place], chances[place]
            error, curvature = weight * (chance - hits[row, place]), weight * chance * (1 - chance * multi_label)
            out.offset_gradient[label] += error
            out.offset_hessian[label] += (1 if multi_label else 2) * weight * chance * (1 - chance)  # As in `softmax`.
            for a in range(size):
                lead = values[place, a] - means[a]
                out.gradient[a] += error * lead
                out.crossed[label, a] += curvature * lead
                for b in range(size):
                    out.hessian[a, b] += curvature * lead * (values[place, b] - means[b])
    return loss
