"""The kernel density classifier as an estimator."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from sortal.arrays import Array
from sortal.errors import InputError
from sortal.estimators.dense import BayesClassifier
from sortal.methods.kde import KDE, density_rules
from sortal.option_table import between
from sortal.scorers.density import DensityRule


@dataclass(repr=False, eq=False)
class KernelDensityClassifier(BayesClassifier):
    """Naive Bayes with a kernel density for each class and column. A NaN is left out.

    Parameters
    ----------
    kernel : {"gaussian", "epanechnikov", "box"}
    bandwidth : {"silverman", "scott", "cv"} or float
        A rule, applied to each class and column, or one width in the columns' own units: the Gaussian's standard
        deviation, or how far the other kernels reach to each side.
    bandwidth_scale : float
        Multiplies every bandwidth.
    categorical : sequence of int or None
        The positions of columns whose values are codes. They get smoothed frequencies, and a new code is left out.

    Attributes
    ----------
    bandwidths_ : array of shape (classes, features)
        NaN for a categorical column.
    priors_ : array of shape (classes,)
    """

    _takes_nan = True

    kernel: str = "gaussian"
    bandwidth: float | str = "silverman"
    _: KW_ONLY
    bandwidth_scale: float = 1.0
    categorical: Sequence[int] | None = None

    def fit(self, X: Any, y: Any) -> Self:
        settings = self._settings(KDE.settings)
        sample = self._sample(X, y)
        self._codes, levels = {}, sample.levels.copy()
        for column in map(self._position, () if self.categorical is None else self.categorical):
            cells = sample.rows[:, column]
            self._codes[column] = np.unique(cells[~np.isnan(cells)])
            levels[column] = max(1, len(self._codes[column]))
        coded = replace(sample, rows=self._prepared(sample.rows), levels=levels)
        self._rule: DensityRule = next(density_rules(coded, [settings]))
        self.priors_, self.bandwidths_ = np.exp(sample.log_priors), np.full((sample.count, len(levels)), np.nan)
        self.bandwidths_[:, levels == 0] = self._rule.bandwidths
        return self

    def class_densities(self, column: int, points: Any) -> Array:
        """Each class's density at `points` of the numeric column in that position, as [points, classes]."""
        check_is_fitted(self)
        if (column := self._position(column)) in self._codes:
            raise InputError(f"Column {column} is categorical, so it has no density. Choose a numeric one.")
        numeric = int((self._rule.levels[:column] == 0).sum())
        return self._rule.densities(numeric, np.asarray(points, np.float64).ravel())

    def _position(self, column: Any) -> int:
        return int(between(0, self.n_features_in_ - 1, int)("A column's position", column))

    def _prepared(self, rows: Array) -> Array:
        for column, codes in self._codes.items():
            rows[:, column] = np.where(np.isin(rows[:, column], codes), np.searchsorted(codes, rows[:, column]), np.nan)
        return rows
