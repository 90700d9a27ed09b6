"""Multinomial naive Bayes as an estimator."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import expit, log_expit
from sklearn.utils.validation import check_non_negative

from sortal.arrays import Array
from sortal.estimators.conventions import Classifier, as_rows, checked_weights
from sortal.methods.common.selection import SelectedTerms
from sortal.methods.naive_bayes import ALPHA, TermCounts


@dataclass(repr=False, eq=False)
class NaiveBayesClassifier(Classifier):
    """Multinomial naive Bayes, for counts such as those of `TextVectorizer(weighting="counts")`.

    The posterior sums to 1 over the labels, even with a label matrix, so `predict` then gives a row at most one.
    For more, set thresholds on `decision_function`, or use `sortal.train`, which tunes them.

    Parameters
    ----------
    alpha : float
        Added to every count: 1 is Laplace's smoothing. With 0, an unseen term has a probability of 1e-10.

    Attributes
    ----------
    training_loss_, penalty_ : arrays of shape (labels,)
        The two terms of the objective that the log probabilities minimise.
    """

    alpha: float = 1.0

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        alpha = ALPHA.parse(self.alpha)
        rows, truth = self._training_data(X, y)
        check_non_negative(rows, type(self).__name__)
        counts = TermCounts(rows, truth, SelectedTerms(), checked_weights(sample_weight, rows.shape[0]))
        self._scorer, objective = counts.estimate(alpha)
        self.training_loss_, self.penalty_ = objective.T
        return self

    def predict_proba(self, X: Any) -> Array:
        return np.asarray(expit(self._scores(X)))

    def predict_log_proba(self, X: Any) -> Array:
        return np.asarray(log_expit(self._scores(X)))

    def _scores(self, X: Any) -> Array:
        """The log-odds of the posterior."""
        rows = as_rows(self._new_data(X))
        return self._scorer.log_odds(rows)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        tags.classifier_tags.poor_score = True  # On scikit-learn's Gaussian blobs, which are not counts.
        return tags
