"""Metrics that follow from counting right and wrong decisions."""

from dataclasses import dataclass

import numpy as np

from sortal.arrays import Array
from sortal.targets.kinds import TargetKind


def ratio(above: Array | float, below: Array | float) -> Array:
    """The quotient, by division in which nothing over nothing is 0."""
    return np.asarray(above / np.where(np.asarray(below) > 0, below, 1))


@dataclass(frozen=True)
class Tally:
    """Counts with labels on the last axis. Any axes before it hold separate tallies."""

    hits: Array
    assigned: Array
    support: Array
    rows: Array
    exact_rows: Array
    kind: TargetKind

    @property
    def precision(self) -> Array:
        return ratio(self.hits, self.assigned)

    @property
    def recall(self) -> Array:
        return ratio(self.hits, self.support)

    @property
    def f1(self) -> Array:
        return ratio(2 * self.hits, self.assigned + self.support)

    @property
    def accuracy(self) -> Array:
        return ratio(self.exact_rows, self.rows)

    @property
    def micro_f1(self) -> Array:
        return ratio(2 * self.hits.sum(axis=-1), (self.assigned + self.support).sum(axis=-1))

    @property
    def macro_f1(self) -> Array:
        return self._mean_over_labels(self.f1)

    @property
    def mean_f1(self) -> Array:
        return np.asarray((self.micro_f1 + self.macro_f1) / 2)

    @property
    def balanced_accuracy(self) -> Array:
        """The mean recall; with several labels a row, the mean of each label's sensitivity and specificity."""
        if not self.kind.multi_label:
            return self._mean_over_labels(self.recall)
        negatives = np.asarray(self.rows)[..., None] - self.support
        specificity = 1 - ratio(self.assigned - self.hits, negatives)
        return self._mean_over_labels((self.recall + specificity) / 2)

    def value(self, metric: str) -> Array:
        return np.asarray(getattr(self, metric))

    def _mean_over_labels(self, values: Array) -> Array:
        """The mean over the labels that occur in the truth, so that it is the same set for every system."""
        occurs = self.support > 0
        return ratio((values * occurs).sum(axis=-1), occurs.sum(axis=-1))
