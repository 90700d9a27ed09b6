"""Gaussian classes: with one pooled covariance (LDA), or with one each (QDA)."""

from collections.abc import Iterator, Sequence
from math import isqrt

import numpy as np

from sortal.arrays import Array
from sortal.methods.base import Examples, Facts
from sortal.methods.common.covariance import SHRINKAGE, Scatter
from sortal.methods.common.reduced import ReducedMethod, RuleFit, Sample
from sortal.methods.common.selection import TOP_FEATURES
from sortal.methods.settings import Grid, Settings
from sortal.runners.threads import checkpoint
from sortal.scorers.discriminant import LinearRule, QuadraticRule

_MOST_COVARIANCE_CELLS = 2_000_000  # 16 MB.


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


class LDA(ReducedMethod):
    name, title = "lda", "linear discriminant analysis"
    settings = (SHRINKAGE, TOP_FEATURES)

    def grid(self, examples: Examples) -> Grid:
        return {"shrinkage": ("auto", 0.0, 0.1, 0.3, 0.7)} | self.reduction_grid(examples)

    def rule_work(self, rows: int, width: int, labels: int) -> float:
        return whitening_work(rows, width, 1)

    def fit_rules(self, sample: Sample, candidates: Sequence[Settings]) -> Iterator[RuleFit]:
        scatter = Scatter(sample)
        for settings in candidates:
            rule, share = linear_discriminant(scatter, sample.log_priors, settings["shrinkage"])
            yield RuleFit(rule, facts={"shrinkage_used": share})


class QDA(ReducedMethod):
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

    def fit_rules(self, sample: Sample, candidates: Sequence[Settings]) -> Iterator[RuleFit]:
        scatter = Scatter(sample)
        for settings in candidates:
            rule, shares = quadratic_discriminant(scatter, sample.log_priors, settings["shrinkage"])
            facts: Facts = {"shrinkage_used": float(np.nanmean(shares)), "most_shrinkage": float(np.nanmax(shares))}
            yield RuleFit(rule, facts=facts)


LINEAR, QUADRATIC = LDA(), QDA()
