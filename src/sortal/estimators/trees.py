"""Gradient-boosted trees as an estimator."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from scipy.special import expit, softmax

from sortal.arrays import Array
from sortal.data.dataset import Labels
from sortal.errors import InputError
from sortal.estimators.conventions import Classifier, checked_weights
from sortal.methods.base import Examples
from sortal.methods.trees import DEFAULTS, TREES
from sortal.option_table import between
from sortal.runners.threads import Runner
from sortal.solvers.boosting import why_no_lightgbm
from sortal.targets.kinds import plain_kind


@dataclass(repr=False, eq=False)
class TreesClassifier(Classifier):
    """Trees fitted by LightGBM, on the logistic or softmax loss with the penalty (lam/2)·Σ leaf². NaN is missing.

    Parameters
    ----------
    rounds, learning_rate, leaves, lam
        How many trees each label gets, the share of each that is kept, their size, and the penalty's weight.
    leaf_rows : int
        The fewest distinct rows in a leaf.
    row_share, column_share : float
        The share of the rows that each tree sees, and of the columns that each split does.
    categorical : list of int, or None
        The columns that hold categories, numbered from 0.
    seed : int

    Attributes
    ----------
    training_loss_, penalty_ : array of shape (labels,)
        The two terms of the objective.
    """

    _takes_nan = _subtracts_first_class = True

    rounds: int = 100
    learning_rate: float = 0.08
    _: KW_ONLY
    leaves: int = 16
    lam: float = 3.0
    leaf_rows: int = 5
    row_share: float = 0.8
    column_share: float = 0.5
    categorical: Sequence[int] | None = None
    seed: int = 0

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if reason := why_no_lightgbm():
            raise InputError(reason)
        settings = DEFAULTS | self._settings(TREES.settings)
        rows, truth = self._training_data(X, y)
        cells, levels = rows.toarray().astype(np.float64), np.zeros(rows.shape[1], int)
        for column in () if self.categorical is None else self.categorical:
            codes = cells[:, between(0, len(levels) - 1, int)("categorical", column)]
            if (np.nan_to_num(codes) % 1).any() or (codes < 0).any():
                raise InputError(f"Column {column} must hold categories as whole numbers from 0.")
            levels[column] = 1
        labels = Labels(tuple(map(str, self.classes_)), truth, plain_kind(self.multi_label_))
        positive, weights = 1 if self._is_binary else None, checked_weights(sample_weight, len(cells))
        examples = Examples(cells, labels, positive, self.seed, levels, weights=weights).take(np.flatnonzero(weights))
        self._scorer, _, objective, _ = TREES.fit(examples, settings, Runner(1))
        assert objective is not None
        self.training_loss_, self.penalty_ = objective.T
        return self

    def predict_proba(self, X: Any) -> Array:
        scores = self._scores(X)
        return np.asarray(expit(scores) if self.multi_label_ else softmax(scores, axis=1))

    def _scores(self, X: Any) -> Array:
        rows = self._new_data(X)
        return self._scorer.scores(rows).astype(np.float64)
