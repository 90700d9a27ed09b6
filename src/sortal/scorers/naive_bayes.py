"""A scorer that is the posterior of multinomial naive Bayes."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from sortal.arrays import Array, Arrays, Manifest, Matrix, Sparse, dense, sparse, stored
from sortal.runners.threads import checkpoint
from sortal.scorers.base import Attribution, FeatureWeights, Query, Scorer, entries_in
from sortal.scorers.labels import label_blocks
from sortal.scorers.stored_rows import in_chosen_columns, restored_columns, restored_rows, saved_rows

_DENSE_FROM = 0.03  # The share of nonzero weights from which a dense product is the faster one.


class LogNormaliser(NamedTuple):
    """For each row: its likeliest label, that label's log joint probability, and the log of the others' sum."""

    leader: Array
    best: Array
    rest: Array

    @classmethod
    def among(cls, rows: int, blocks: Iterable[tuple[slice, Array]]) -> "LogNormaliser":
        leader, best, rest = np.zeros(rows, np.intp), np.full(rows, -np.inf), np.full(rows, -np.inf)
        for block, joint in blocks:
            places, highest, others = joint.argmax(axis=1), joint.max(axis=1), joint.copy()
            others[np.arange(rows), places] = np.minimum(best, highest)
            leader, best = np.where(highest > best, places + block.start, leader), np.maximum(best, highest)
            shift = np.maximum(others.max(axis=1), np.finfo(float).min)
            total = np.exp(others - shift[:, None]).sum(axis=1)
            rest = np.logaddexp(rest, shift + np.log(total, out=np.full(rows, -np.inf), where=total > 0))
        return cls(leader, best, np.where(np.isfinite(rest), rest, best))  # A lone label has no rival.

    def log_odds(self, block: slice, joint: Array) -> Array:
        """log(P / (1 − P)) of the normalised posterior P, exact even where P rounds to 0 or 1."""
        log_posterior = joint - np.logaddexp(self.best, self.rest)[:, None]
        # Only the leader can have more than a half.
        odds = log_posterior - np.log1p(-np.minimum(np.exp(log_posterior), 0.5))
        leads = self.leader[:, None] == np.arange(block.start, block.stop)
        return np.where(leads, (self.best - self.rest)[:, None], odds)


@dataclass(frozen=True)
class BayesScorer(Scorer):
    """log θ is `base` for a term that the label has not seen, and `excess` more for one that it has."""

    columns: Array
    excess: Sparse
    """Labels by `columns`."""
    base: Array
    log_priors: Array

    def log_joint(self, counts: Sparse, block: slice) -> Array:
        """The log joint probabilities, from counts that are already cut down to `columns`."""
        checkpoint()
        excess = self.excess[block].T
        if excess.nnz >= _DENSE_FROM * excess.shape[0] * excess.shape[1]:
            seen = counts @ excess.toarray(order="C")
        else:
            seen = (counts @ excess).toarray()
        lengths = counts @ np.ones(counts.shape[1])
        return np.asarray(seen + np.outer(lengths, self.base[block]) + self.log_priors[block])

    def log_odds(self, matrix: Sparse) -> Array:
        counts, labels = in_chosen_columns(matrix, self.columns), len(self.base)
        joint = np.hstack([self.log_joint(counts, block) for block in label_blocks(labels, len(self.columns))])
        return LogNormaliser.among(len(joint), [(slice(0, labels), joint)]).log_odds(slice(0, labels), joint)

    def scores(self, matrix: Matrix) -> Array:
        return compressed(self.log_odds(sparse(matrix)))

    def save(self) -> tuple[Manifest, Arrays]:
        own = {"columns": self.columns, "base": self.base, "log_priors": self.log_priors}
        return {}, own | saved_rows("excess", self.excess)

    @classmethod
    def restore(cls, manifest: Manifest, arrays: Arrays, features: int, labels: int) -> Self:
        columns = restored_columns(arrays, features)
        excess = restored_rows(arrays, "excess", np.float64, labels, len(columns))
        base, log_priors = (stored(arrays, name, np.float64, labels) for name in ("base", "log_priors"))
        return cls(columns, excess, base, log_priors)

    def attribute(self, query: Query) -> Attribution:
        row = sparse(query.row)
        contrast, (places, counts) = query.contrast(len(self.base)), entries_in(row, self.columns)
        amounts = counts * (contrast @ self.excess[:, places] + contrast @ self.base)
        intercept = float(contrast @ self.log_priors)
        return Attribution(intercept + float(amounts.sum()), intercept, self.columns[places], amounts, is_lead=True)

    def feature_weights(self, label: int) -> FeatureWeights:
        logs = dense(self.excess[[label]]).ravel() + self.base[label]
        if not self.base.any():  # Each label has terms of its own, and holds only their ratios.
            measure = "the log ratio of a term's probability under the label to all rows'"
            return FeatureWeights(measure, logs, self.columns)
        ratios = logs - self.excess.mean(axis=0) - self.base.mean()
        measure = "a term's probability under the label, times its log ratio to the average label's"
        return FeatureWeights(measure, np.exp(logs) * ratios, self.columns)


def compressed(log_odds: Array) -> Array:
    """Log-odds on one scale for short and long texts, with their order and sign kept."""
    return np.asarray(np.arcsinh(log_odds), np.float32)
