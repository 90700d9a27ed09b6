"""χ² selection as a transformer."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from sortal.arrays import Array
from sortal.estimators.conventions import as_rows, class_matrix, label_matrix
from sortal.features.terms.chi_square import SELECTIONS, ranked_terms, term_scores, top_terms
from sortal.methods.common.selection import TOP_FEATURES
from sortal.methods.settings import choice


@dataclass(repr=False, eq=False)
class ChiSquareSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Keeps the columns whose presence in a row says most about its labels.

    Unlike scikit-learn's `chi2`, it uses the whole 2 × 2 table of document counts.

    Parameters
    ----------
    k : int or "all"
        How many columns to keep. If there are fewer, all are kept.
    combine : {"max", "mean", "per-label"}
        Rank by the highest χ² over the labels, or by the mean weighted by their priors; or keep every label's
        own best `k`, which gives more than `k` in all.

    Attributes
    ----------
    scores_ : array of shape (features,)
        Under "per-label", the highest over the labels.
    """

    k: int | str = 1000
    combine: str = "max"

    def fit(self, X: Any, y: Any) -> Self:
        k, combine = TOP_FEATURES.check("k", self.k), choice(SELECTIONS)("combine", self.combine)
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=[np.float64, np.float32], multi_output=True)
        rows, count = as_rows(X), X.shape[1] if k == "all" else int(k)
        truth = label_matrix(y) if y.ndim == 2 and y.shape[1] > 1 else class_matrix(y)[1]
        self.scores_ = term_scores(rows, truth, "max" if combine == "per-label" else combine)
        kept = ranked_terms(rows, truth, combine, count) if combine == "per-label" else top_terms(self.scores_, count)
        self._support = np.zeros(X.shape[1], bool)
        self._support[kept] = True
        return self

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return self._support

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
