"""A pretrained sentence encoder as a transformer."""

import os
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from sortal.arrays import Array
from sortal.encoders.hub import load_encoder
from sortal.estimators.conventions import TakesTexts, checked_texts, runner_for
from sortal.runners.cache import VectorCache
from sortal.runners.progress import Progress


@dataclass(repr=False, eq=False)
class TextEncoder(TakesTexts, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Texts to dense float32 vectors of unit length, as sentence-transformers gives them.

    A text that is longer than the encoder's window gets the mean of its windows' vectors.

    Parameters
    ----------
    encoder : str
        "auto", which picks by the language of the texts in `fit`; a Hugging Face name; or a folder.
    rough : bool
        Whether to multiply in integers, if the processor has VNNI. It is twice as fast, at a cosine of about 0.999.
    n_jobs : int or None
        Threads, where −1 is every core. They do not change the result.

    Attributes
    ----------
    encoder_ : str
        The name of the encoder in use.
    """

    encoder: str = "auto"
    _: KW_ONLY
    rough: bool = False
    n_jobs: int | None = None

    def fit(self, X: Iterable[str], y: Any = None) -> Self:
        self._encoder = load_encoder(os.fspath(self.encoder), checked_texts(X), Progress())
        self.encoder_ = self._encoder.checkpoint.settings.name
        return self

    def fit_transform(self, X: Iterable[str], y: Any = None) -> Array:
        """The vectors. Unlike `transform` it uses any `SORTAL_CACHE`, so that folds share their training texts."""
        texts, runner = checked_texts(X), runner_for(self.n_jobs)
        self.fit(texts)
        return self._encoder.encode(texts, replace(runner, cache=VectorCache.of_user(runner.progress, self.rough)))[
            :, 0
        ].copy()

    def transform(self, X: Iterable[str]) -> Array:
        check_is_fitted(self)
        texts, runner = checked_texts(X), runner_for(self.n_jobs)
        self._encoder.mention_cut_texts(texts, runner.progress)
        return self._encoder.encode(texts, runner, self.rough)[:, 0].copy()

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        return np.array([f"dimension {place + 1}" for place in range(self._encoder.checkpoint.width)], object)
