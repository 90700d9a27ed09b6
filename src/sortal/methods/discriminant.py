"""Gaussian classes: with one pooled covariance (LDA), or with one each (QDA)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import isqrt

import numpy as np

from sortal.arrays import Array, Arrays, Manifest, stored
from sortal.methods.base import Examples, Fit, Scorer
from sortal.methods.covariance import SHRINKAGE, Scatter
from sortal.methods.narrow import TOP_FEATURES, Facts, NarrowMethod, Sample
from sortal.methods.settings import Grid, Settings
from sortal.runners.threads import checkpoint

_MOST_COVARIANCE_CELLS = 2_000_000  # 16 MB.


@dataclass(frozen=True)
class LinearRule:
    weights: Array
    """Columns by classes."""
    intercepts: Array

    def scores(self, matrix: Array) -> Array:
        return np.asarray(matrix @ self.weights + self.intercepts)

    def save(self) -> tuple[Manifest, Arrays]:
        return {}, dict(vars(self))

    @classmethod
    def restore(cls, arrays: Arrays, width: int, labels: int) -> "LinearRule":
        return cls(
            stored(arrays, "weights", np.float64, width, labels), stored(arrays, "intercepts", np.float64, labels)
        )


@dataclass(frozen=True)
class QuadraticRule:
    means: Array
    whitenings: Array
    offsets: Array
    """Each class's log prior, less half the log determinant of its covariance."""

    def scores(self, matrix: Array) -> Array:
        distances = np.empty((len(matrix), len(self.means)))
        for label, (mean, whitening) in enumerate(zip(self.means, self.whitenings, strict=True)):
            white = (matrix - mean) @ whitening
            distances[:, label] = np.einsum("ij,ij->i", white, white)
        return np.asarray(self.offsets - distances / 2)

    def save(self) -> tuple[Manifest, Arrays]:
        return {}, dict(vars(self))


def linear_discriminant(scatter: Scatter, log_priors: Array, shrinkage: float | str) -> tuple[LinearRule, float]:
    """The rule, and the shrinkage that it used."""
    whitening = scatter.pooled.whitening(shrinkage)
    means = (scatter.means - scatter.centre) @ whitening.matrix
    weights = whitening.matrix @ means.T
    intercepts = log_priors - np.square(means).sum(axis=1) / 2 - scatter.centre @ weights
    return LinearRule(weights, intercepts), whitening.shrinkage


def quadratic_discriminant(scatter: Scatter, log_priors: Array, shrinkage: float | str) -> tuple[QuadraticRule, Array]:
    """The rule, and the shrinkage that it used for each class, or NaN for one with no rows."""
    count, width = scatter.means.shape
    whitenings, offsets, shares = np.zeros((count, width, width)), log_priors.copy(), np.full(count, np.nan)
    for label, spread in scatter.by_class.items():
        checkpoint()
        whitenings[label], log_determinant, shares[label] = spread.whitening(shrinkage)
        offsets[label] -= log_determinant / 2
    return QuadraticRule(scatter.means, whitenings, offsets), shares


def whitening_work(rows: int, width: int, covariances: int) -> float:
    return rows * width * (0.5 + width / 1000) + covariances * (2000 + width**3 / 100)


class LDA(NarrowMethod):
    name, title = "lda", "linear discriminant analysis"
    settings = (SHRINKAGE, TOP_FEATURES)

    def grid(self, examples: Examples) -> Grid:
        return {"shrinkage": ("auto", 0.0, 0.1, 0.3, 0.7)} | self.reduction_grid(examples)

    def rule_work(self, rows: int, width: int, labels: int) -> float:
        return whitening_work(rows, width, 1)

    def fit_rules(self, sample: Sample, candidates: Sequence[Settings]) -> Iterator[Fit]:
        scatter = Scatter(sample)
        for settings in candidates:
            rule, share = linear_discriminant(scatter, sample.log_priors, settings["shrinkage"])
            yield Fit(rule, facts={"shrinkage_used": share})

    def restore_rule(self, manifest: Manifest, arrays: Arrays, width: int, labels: int) -> Scorer:
        return LinearRule.restore(arrays, width, labels)


class QDA(NarrowMethod):
    name, title = "qda", "quadratic discriminant analysis"
    settings = (SHRINKAGE, TOP_FEATURES)
    components = 100

    def widest(self, labels: int) -> int:
        return min(super().widest(labels), max(10, isqrt(_MOST_COVARIANCE_CELLS // labels)))

    def grid(self, examples: Examples) -> Grid:
        return {"shrinkage": ("auto", 0.01, 0.1, 0.3, 0.7)} | self.reduction_grid(examples)

    def rule_work(self, rows: int, width: int, labels: int) -> float:
        return whitening_work(rows, width, labels) + labels * rows * width * (0.05 + width / 2000)

    def rule_bytes(self, rows: int, width: int, labels: int) -> int:
        return super().rule_bytes(rows, width, labels) + 24 * labels * width * width

    def fit_rules(self, sample: Sample, candidates: Sequence[Settings]) -> Iterator[Fit]:
        scatter = Scatter(sample)
        for settings in candidates:
            rule, shares = quadratic_discriminant(scatter, sample.log_priors, settings["shrinkage"])
            facts: Facts = {"shrinkage_used": float(np.nanmean(shares)), "most_shrinkage": float(np.nanmax(shares))}
            yield Fit(rule, facts=facts)

    def restore_rule(self, manifest: Manifest, arrays: Arrays, width: int, labels: int) -> Scorer:
        return QuadraticRule(
            stored(arrays, "means", np.float64, labels, width),
            stored(arrays, "whitenings", np.float64, labels, width, width),
            stored(arrays, "offsets", np.float64, labels),
        )
