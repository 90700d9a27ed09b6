"""Whether texts are in English."""

import re
from collections.abc import Sequence

import numpy as np

from sortal.features.terms.rewriting import checked_stop_words

_TEXTS_LOOKED_AT, _CHARACTERS_LOOKED_AT = 2000, 1000
_LEAST_ENGLISH, _WORDS_TO_JUDGE_A_TEXT, _MOST_FOREIGN_TEXTS = 0.15, 8, 0.25


def is_english(texts: Sequence[str]) -> bool:
    """Whether English stop words are common overall, and few longer texts lack them."""
    stop_words, sample = set(checked_stop_words("english")), texts[:: len(texts) // _TEXTS_LOOKED_AT + 1]
    # In a script without spaces, two characters stand for a word.
    words = [re.findall(r"[a-zà-ž]+|[^\W\d_]{1,2}", text[:_CHARACTERS_LOOKED_AT].lower()) for text in sample]
    stops, sizes = np.array([[sum(word in stop_words for word in its), len(its)] for its in words]).reshape(-1, 2).T
    foreign = (sizes >= _WORDS_TO_JUDGE_A_TEXT) & (stops < _LEAST_ENGLISH / 2 * sizes)
    return bool(stops.sum() >= _LEAST_ENGLISH * sizes.sum() and foreign.sum() <= _MOST_FOREIGN_TEXTS * len(sizes))
