"""The estimators that rest on the covariance within classes."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np

from sortal.estimators.conventions import warn_unconverged
from sortal.estimators.dense import BayesClassifier, DenseClassifier
from sortal.methods.common.covariance import SHRINKAGE, Scatter
from sortal.methods.covariance_svm import COST, covariance_svm
from sortal.methods.discriminant import linear_discriminant, quadratic_discriminant
from sortal.methods.settings import at_least
from sortal.scorers.discriminant import LinearRule
from sortal.solvers.kernel.dual import TOL


@dataclass(repr=False, eq=False)
class LDAClassifier(BayesClassifier):
    """Gaussian classes that share one covariance.

    Parameters
    ----------
    shrinkage : "auto" or float
        From 0 to 1, towards the mean variance times the identity. "auto" shrinks towards the diagonal, by Ledoit and
        Wolf's estimate. A covariance that is still singular is shrunk a little more.

    Attributes
    ----------
    coef_, intercept_ : arrays of shape (classes, features) and (classes,)
        Two classes have one row, for `classes_[1]`.
    means_, priors_ : arrays of shape (classes, features) and (classes,)
    shrinkage_ : float
        The shrinkage used.
    """

    shrinkage: float | str = "auto"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        shrinkage, sample = SHRINKAGE.parse(self.shrinkage), self._sample(X, y, sample_weight, "pooled")
        scatter = Scatter(sample)
        rule, self.shrinkage_ = linear_discriminant(scatter, sample.log_priors, shrinkage)
        self._rule, self.means_, self.priors_ = rule, scatter.means, np.exp(sample.log_priors)
        self.coef_, self.intercept_ = rule.weights.T, rule.intercepts
        if sample.count == 2:
            self.coef_, self.intercept_ = np.diff(self.coef_, axis=0), np.diff(self.intercept_)
        return self


@dataclass(repr=False, eq=False)
class QDAClassifier(BayesClassifier):
    """Gaussian classes with a covariance each.

    Parameters
    ----------
    shrinkage : "auto" or float
        As in `LDAClassifier`, for each class.

    Attributes
    ----------
    means_, priors_ : arrays of shape (classes, features) and (classes,)
    shrinkage_ : array of shape (classes,)
        The shrinkage used.
    """

    shrinkage: float | str = "auto"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        shrinkage, sample = SHRINKAGE.parse(self.shrinkage), self._sample(X, y, sample_weight, "each")
        scatter = Scatter(sample)
        self._rule, self.shrinkage_ = quadratic_discriminant(scatter, sample.log_priors, shrinkage)
        self.means_, self.priors_ = scatter.means, np.exp(sample.log_priors)
        return self


@dataclass(repr=False, eq=False)
class CovarianceSVMClassifier(DenseClassifier):
    """Minimises ½·wᵀSw + C·Σεᵢ for each class against the rest, with S the pooled covariance and a free intercept.

    Parameters
    ----------
    C : float
        The cost of slack. Infinity is the hard margin.
    shrinkage : "auto" or float
        Of S, as in `LDAClassifier`. S is the sum of squares within classes over the number of rows.
    tol : float
        Stop when the optimality conditions hold to within this.

    Attributes
    ----------
    coef_, intercept_ : arrays of shape (classes, features) and (classes,)
        Two classes have one row, for `classes_[1]`.
    shrinkage_ : float
        The shrinkage used.
    """

    C: float = 1.0
    shrinkage: float | str = "auto"
    _: KW_ONLY
    tol: float = TOL

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        cost, shrinkage, tol = COST.parse(self.C), SHRINKAGE.parse(self.shrinkage), at_least(0)("tol", self.tol)
        sample = self._sample(X, y, sample_weight, "pooled")
        ((rule, ended, facts),) = covariance_svm(sample, Scatter(sample), shrinkage, [cost], tol)
        assert isinstance(rule, LinearRule)
        assert ended is not None
        assert facts is not None
        rows = slice(int(sample.count == 2), None)
        self._rule, self.shrinkage_ = rule, facts["shrinkage_used"]
        self.coef_, self.intercept_ = rule.weights.T[rows], rule.intercepts[rows]
        if not ended.converged.all():
            warn_unconverged(f"The solver did not reach tol={tol:g}. Lower C.")
        return self
