"""The text vectoriser as a transformer."""

import math
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from sortal.arrays import Array
from sortal.errors import unknown_choice
from sortal.estimators.conventions import TakesTexts, checked_texts, runner_for
from sortal.features.terms.text import WEIGHTINGS, Corpus, Tokeniser, parse_kinds
from sortal.methods.settings import at_least


@dataclass(repr=False, eq=False)
class TextVectorizer(TakesTexts, TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[misc,call-arg]
    """Texts to a sparse float32 matrix, with the commonest terms in the first columns.

    Parameters
    ----------
    features : str
        Any of "words", "bigrams", "trigrams" and "chars" (2- to 5-grams), joined by "+".
    weighting : {"ltc", "counts"}
        (1 + ln tf)·ln(N/df) in rows of unit length, or raw counts.
    stemmer : str or None
        A Snowball stemmer's name, such as "porter", "english" or "german".
    stop_words : "english", list of str, or None
    min_df : int or float
        The fewest training texts that a term must occur in; under 1, their share.
    n_jobs : int or None
        Threads, where −1 is every core. They do not change the result.
    """

    features: str = "words"
    weighting: str = "ltc"
    _: KW_ONLY
    stemmer: str | None = None
    stop_words: str | Iterable[str] | None = None
    min_df: float = 1
    n_jobs: int | None = None

    def fit(self, X: Iterable[str], y: Any = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Iterable[str], y: Any = None) -> "csr_matrix[Any]":
        if self.weighting not in WEIGHTINGS:
            raise unknown_choice("weighting", self.weighting, WEIGHTINGS)
        kinds, least, texts = parse_kinds(self.features), at_least(0)("min_df", self.min_df), checked_texts(X)
        min_df = math.ceil(least * len(texts) if least < 1 else least)
        corpus = Corpus(texts, Tokeniser.of(self.stop_words, self.stemmer), runner_for(self.n_jobs))
        self._fitted, matrix = corpus.fit(dict.fromkeys(kinds, min_df), self.weighting)
        self.idf_ = np.concatenate([block.idf for block in self._fitted.blocks])
        return csr_matrix(matrix)

    def transform(self, X: Iterable[str]) -> "csr_matrix[Any]":
        check_is_fitted(self)
        return csr_matrix(self._fitted.transform(checked_texts(X), runner_for(self.n_jobs)))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        return np.array(self._fitted.term_names(), object)

    @property
    def vocabulary_(self) -> dict[str, int]:
        """Each term's column. It is built anew on each use."""
        return {term: column for column, term in enumerate(self.get_feature_names_out())}
