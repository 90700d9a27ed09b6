"""The base of the estimators that take one class a row and work on dense columns."""

from typing import Any

import numpy as np
from scipy.special import log_softmax
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from sortal.arrays import Array, dense
from sortal.errors import InputError
from sortal.estimators.conventions import Classifier, as_rows, checked_weights
from sortal.features.tables.numbers import LARGEST
from sortal.methods.common.reduced import Sample
from sortal.runners.memory import Memory
from sortal.scorers.reduced import Rule


class DenseClassifier(Classifier):
    """Sparse `X` is made dense. Put a selector or an SVD before it if it is wide."""

    _rule: Rule
    _takes_label_matrix = multi_label_ = False

    def _scores(self, X: Any) -> Array:
        rows = _dense(self._new_data(X))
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
        return Sample.of(_dense(X if isinstance(X, np.ndarray) else as_rows(X)), classes, count, weights)


class BayesClassifier(DenseClassifier):
    """Its rule gives the log of prior times density."""

    _subtracts_first_class = True

    def predict_log_proba(self, X: Any) -> Array:
        return np.asarray(log_softmax(self._scores(X), axis=1))

    def predict_proba(self, X: Any) -> Array:
        return np.asarray(np.exp(self.predict_log_proba(X)))


def _dense(X: Any) -> Array:
    return np.asarray(np.clip(dense(X).astype(np.float64, copy=False), -LARGEST, LARGEST))
