"""Linear and quadratic rules on dense columns."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from sortal.arrays import Array, Arrays, Manifest, stored
from sortal.scorers.base import MEAN_DIFFERENCE, WEIGHT, FeatureWeights
from sortal.scorers.labels import lead_over_others
from sortal.scorers.reduced import ReducedScorer


@dataclass(frozen=True)
class LinearRule:
    weights: Array
    """Columns by classes."""
    intercepts: Array
    is_quadratic: ClassVar[bool] = True

    def scores(self, matrix: Array) -> Array:
        return np.asarray(matrix @ self.weights + self.intercepts)

    def save(self) -> tuple[Manifest, Arrays]:
        return {}, dict(vars(self))

    @classmethod
    def restore(cls, manifest: Manifest, arrays: Arrays, width: int, labels: int) -> Self:
        return cls(
            stored(arrays, "weights", np.float64, width, labels), stored(arrays, "intercepts", np.float64, labels)
        )

    def feature_weights(self, label: int, as_lead: bool) -> FeatureWeights:
        if as_lead:
            return FeatureWeights(f"{WEIGHT}, less that in the others'", lead_over_others(self.weights.T, label))
        return FeatureWeights(WEIGHT, self.weights[:, label])


@dataclass(frozen=True)
class QuadraticRule:
    means: Array
    whitenings: Array
    offsets: Array
    """Each class's log prior, less half the log determinant of its covariance."""
    is_quadratic: ClassVar[bool] = True

    def scores(self, matrix: Array) -> Array:
        distances = np.empty((len(matrix), len(self.means)))
        for label, (mean, whitening) in enumerate(zip(self.means, self.whitenings, strict=True)):
            white = (matrix - mean) @ whitening
            distances[:, label] = np.einsum("ij,ij->i", white, white)
        return np.asarray(self.offsets - distances / 2)

    def save(self) -> tuple[Manifest, Arrays]:
        return {}, dict(vars(self))

    @classmethod
    def restore(cls, manifest: Manifest, arrays: Arrays, width: int, labels: int) -> Self:
        return cls(
            stored(arrays, "means", np.float64, labels, width),
            stored(arrays, "whitenings", np.float64, labels, width, width),
            stored(arrays, "offsets", np.float64, labels),
        )

    def feature_weights(self, label: int, as_lead: bool) -> FeatureWeights:
        return FeatureWeights(MEAN_DIFFERENCE, lead_over_others(self.means, label))


class LDAScorer(ReducedScorer):
    rule_type = LinearRule


class QDAScorer(ReducedScorer):
    rule_type = QuadraticRule
    gives_rows_away = True  # A class's covariance with a category that one of its rows has is that row.


class HyperplaneScorer(ReducedScorer):
    rule_type, probabilistic = LinearRule, False
