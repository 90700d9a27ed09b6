"""Notice that a model's stemmer has changed since it was saved, as Dutch did between PyStemmer 2 and 3."""

import warnings
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import Stemmer

from sortal.errors import SortalWarning
from sortal.features.terms.vocabulary import Spellings

_TERMS_TRIED = 200
# A model keeps only stems, on which two stemmers may well agree, so common endings are put back on them.
_ENDINGS = ("", "s", "e", "a", "i", "en", "er", "es", "ed", "et", "ing", "heid", "te", "и", "а")


def stemmer_mark(stemmer: str, terms: Spellings) -> dict[str, Any]:
    """What to save: PyStemmer's version, and a hash of what it does to the model's commonest terms."""
    from importlib.metadata import version

    return {"version": version("PyStemmer"), "hash": _hash_of_stems(stemmer, terms)}


def warn_if_changed(stemmer: str, terms: Spellings, saved: Mapping[str, Any]) -> None:
    if saved["hash"] != _hash_of_stems(stemmer, terms):
        warnings.warn(
            f"The {stemmer} stemmer has changed since this model was saved, so the model will miss words and may be "
            f"far less accurate. Train it again, or run: pip install PyStemmer=={saved['version']}",
            SortalWarning,
            stacklevel=2,
        )


def _hash_of_stems(stemmer: str, terms: Spellings) -> int:
    commonest = terms.take(np.arange(min(_TERMS_TRIED, len(terms.offsets) - 1))).strings()
    words = [word + ending for term in commonest for word in term.split() for ending in _ENDINGS]
    return zlib.crc32(" ".join(Stemmer.Stemmer(stemmer, 0).stemWords(words)).encode())
