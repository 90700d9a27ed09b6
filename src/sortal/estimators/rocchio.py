"""The centroid classifiers as estimators."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from sortal.arrays import Array
from sortal.estimators.conventions import Classifier, checked_weights, zero_weights
from sortal.methods.common.selection import SelectedTerms
from sortal.methods.rocchio import B, Sums
from sortal.scorers.labels import label_blocks


class _CentroidClassifier(Classifier):
    _subtracts_first_class = True

    def _fit(self, X: Any, y: Any, sample_weight: Any, b: float) -> Self:
        rows, truth = self._training_data(X, y)
        sums = Sums(rows, truth, SelectedTerms(), checked_weights(sample_weight, rows.shape[0]))
        labels, features = truth.shape[1], rows.shape[1]
        self.coef_, objective = zero_weights(labels, features), np.zeros((labels, 2))
        self._inverse_lengths, self._cuts = np.zeros(labels), np.zeros(labels)
        for block in label_blocks(labels, features):
            centroids = sums.centroids(block)
            weights, self._inverse_lengths[block], objective[block] = centroids.prototypes(b)
            self.coef_[block] = weights.T
            if self.multi_label_:
                self._cuts[block] = centroids.midway(weights)
        self.training_loss_, self.penalty_ = objective.T
        if self.multi_label_:
            self._inverse_lengths[self.penalty_ == 0] = 0  # A label that no row has is never assigned.
        return self

    def _scores(self, X: Any) -> Array:
        return np.asarray((self._new_data(X) @ self.coef_.T - self._cuts) * self._inverse_lengths)


@dataclass(repr=False, eq=False)
class RocchioClassifier(_CentroidClassifier):
    """β is the centroid of a label's rows, less `b` times that of the others, and a row scores x·β/‖β‖.

    It has no intercept, so it suits TF-IDF rows. Standardise a table's columns first.

    With a label matrix, a label is assigned to the rows that score above the midpoint of its two centroids.

    Parameters
    ----------
    b : float
        The weight of the negative centroid, 0 or more.

    Attributes
    ----------
    coef_ : array of shape (labels, features)
        β, with a row for each of two classes too.
    training_loss_, penalty_ : arrays of shape (labels,)
        The two terms of the objective that β minimises.
    """

    b: float = 1.0

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._fit(X, y, sample_weight, B.parse(self.b))


class PrototypeClassifier(_CentroidClassifier):
    """`RocchioClassifier` with b = 0: β is the centroid of a label's rows."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._fit(X, y, sample_weight, 0.0)
