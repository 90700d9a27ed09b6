"""The quality to expect of some answers, if their probabilities are right."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from sortal.arrays import Matrix, Sparse, sparse
from sortal.metrics.names import RANKING
from sortal.metrics.tally import Tally, ratio
from sortal.targets.kinds import TargetKind
from sortal.targets.levels import Paths

_BINS = 200
_MOST_LABELS_RANKED = 1000


class Expectation:
    """Running sums over a stream of answers, in which each row has each label by its probability."""

    def __init__(self, labels: int, kind: TargetKind, metric: str, positive: int | None) -> None:
        self.rows, self._kind, self._metric, self._positive = 0, kind, metric, positive
        self._confusion = csr_array((labels, labels))
        self._hits, self._assigned, self._support = np.zeros((3, labels))
        self._exact = self._answered = self._sureness = self._sureness_squares = 0.0
        self._right = self._given = 0.0
        self._binned = np.zeros((2, min(labels, _MOST_LABELS_RANKED) * (metric in RANKING), _BINS))

    def add(self, assigned: Sparse, probabilities: Matrix, paths: Paths | None = None) -> None:
        chances = sparse(probabilities)
        hits = sparse(chances.multiply(assigned))
        self.rows += chances.shape[0]
        self._hits += hits.sum(axis=0)
        self._assigned += assigned.sum(axis=0)
        self._support += chances.sum(axis=0)
        self._answered += np.count_nonzero(np.diff(assigned.indptr) if paths is None else paths.depths)
        self._right += float((hits if paths is None else paths.at_the_end(paths.chances)).sum())
        self._given += assigned.nnz if paths is None else np.count_nonzero(paths.depths)
        sureness = chances.max(axis=1).toarray().ravel()
        self._sureness += float(sureness.sum())
        self._sureness_squares += float(sureness @ sureness)
        if not self._kind.multi_label:
            self._exact += float(hits.sum())
        elif self._metric == "accuracy":
            logs = sparse(abs(chances - assigned))
            logs.data = np.log1p(-np.minimum(logs.data, 1 - 1e-12))
            self._exact += float(np.exp(logs.sum(axis=1)).sum())
        if self._metric in self._kind.metrics:
            self._confusion += chances.T @ assigned
        if self._binned.size:
            listed = chances[:, : self._binned.shape[1]].tocoo()
            bins = (np.sqrt(listed.data) * _BINS).astype(int).clip(0, _BINS - 1)
            np.add.at(self._binned[0], (listed.col, bins), listed.data)
            np.add.at(self._binned[1], (listed.col, bins), 1 - listed.data)

    def facts(self) -> dict[str, Any]:
        """The expected `metric`, the share `answered`, the top probability's moments, and each label's share."""
        mean = self._sureness / self.rows
        return {
            "rows": self.rows,
            "metric": self._expected(),
            "answered": self._answered / self.rows,
            "accuracy_when_answered": self._right / (self._given or 1),
            "sureness": mean,
            "sureness_deviation": max(self._sureness_squares / self.rows - mean**2, 0) ** 0.5,
            "labels": (self._assigned / self.rows).round(5).tolist(),
        }

    def _expected(self) -> float:
        if self._metric in self._kind.metrics:
            return self._kind.metrics[self._metric].measure(self._confusion)
        if self._metric in RANKING:
            return self._area()
        support = np.where(self._support >= min(0.5, self._support.max()), self._support, 0)
        support = self._support if self._metric == "micro_f1" else support  # Only labels that probably occur count.
        rows, exact = np.array(float(self.rows)), np.array(self._exact)
        return float(Tally(self._hits, self._assigned, support, rows, exact, self._kind).value(self._metric))

    def _area(self) -> float:
        true, false = self._binned[:, slice(None) if self._positive is None else [self._positive], ::-1].copy()
        false[:, -1] += self.rows - (true + false).sum(axis=1)  # The rows on whose shortlist the label was not.
        found, positives = true.cumsum(axis=1), true.sum(axis=1)
        if self._metric == "roc_auc":
            areas = ratio((false * (found - true / 2)).sum(axis=1), positives * false.sum(axis=1))
        else:
            areas = ratio((true * ratio(found, found + false.cumsum(axis=1))).sum(axis=1), positives)
        return float(areas[positives >= min(0.5, positives.max())].mean())
