"""The base of the estimators that take one class a row and work on dense columns."""

from typing import Any

import numpy as np
from scipy.special import log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from sortal.arrays import Array
from sortal.errors import InputError
from sortal.estimators.conventions import as_rows, checked_weights
from sortal.features.tables.numbers import LARGEST
from sortal.methods.common.reduced import Sample
from sortal.runners.memory import Memory
from sortal.scorers.reduced import Rule


class DenseClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Sparse `X` is made dense. Put a selector or an SVD before it if it is wide."""

    _rule: Rule

    def predict(self, X: Any) -> Array:
        best = self._scores(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def decision_function(self, X: Any) -> Array:
        scores = self._scores(X)
        return self._lead(scores) if scores.shape[1] == 2 else scores

    def _lead(self, scores: Array) -> Array:
        return np.asarray(scores[:, 1] - scores[:, 0])

    def _scores(self, X: Any) -> Array:
        check_is_fitted(self)
        rows = _dense(validate_data(self, X, reset=False, **self._checks()))
        return self._rule.scores(self._prepared(rows))

    def _prepared(self, rows: Array) -> Array:
        """The rows as the rule takes them. They are a copy, and may be changed in place."""
        return rows

    def _sample(self, X: Any, y: Any, sample_weight: Any = None, covariances: str = "none") -> Sample:
        X, y = validate_data(self, X, y, **self._checks())
        check_classification_targets(y)
        self.classes_, classes = np.unique(y, return_inverse=True)
        weights, count = checked_weights(sample_weight, len(y)), len(self.classes_)
        if len(weighted := self.classes_[np.unique(classes[weights > 0])]) < 2:
            raise InputError(f"y holds only one class, {weighted.tolist()[0]!r}. At least two are needed.")
        (rows, width), squares = X.shape, {"none": 0, "pooled": 6, "each": 6 + 2 * count}[covariances]
        what = f"{type(self).__name__} on {width:,} dense columns"
        Memory.of_this_machine().require(what, 8 * width * (5 * rows + squares * width))
        return Sample.of(_dense(X), classes, count, weights)

    def _checks(self) -> dict[str, Any]:
        finite = "allow-nan" if self.__sklearn_tags__().input_tags.allow_nan else True
        return {"accept_sparse": "csr", "dtype": np.float64, "ensure_all_finite": finite}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class BayesClassifier(DenseClassifier):
    """Its rule gives the log of prior times density."""

    def predict_log_proba(self, X: Any) -> Array:
        return np.asarray(log_softmax(self._scores(X), axis=1))

    def predict_proba(self, X: Any) -> Array:
        return np.asarray(np.exp(self.predict_log_proba(X)))


def _dense(X: Any) -> Array:
    return np.asarray(np.clip(X if isinstance(X, np.ndarray) else as_rows(X).toarray(), -LARGEST, LARGEST))
