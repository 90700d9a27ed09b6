"""Whether an English encoder can read texts, by what its tokenizer makes of their words."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

_TEXTS_LOOKED_AT, _CHARACTERS_LOOKED_AT = 2000, 500
_WORD = re.compile(r"[^\W\d_]+")
_CODE = re.compile(r"(?<![!-~])[!-~]*[@#/_\d][!-~]*")  # Addresses, tags and numbers are in no language.
_FEWEST_LETTERS = 4  # Shorter words of any language tend to be in the vocabulary.
_WORDS_TO_JUDGE_A_TEXT = 3
_GLUE_OF_JARGON = frozenset(("the", "and", "of", "with", "from"))  # A text with one is English, however rare the rest.
_MOST_UNKNOWN_PIECES, _MOST_UNKNOWN_TEXTS = 0.3, 0.05
_LEAST_WHOLE_IN_A_TEXT, _MOST_SHREDDED_TEXTS, _LEAST_WHOLE_OVERALL = 0.35, 0.1, 0.45


def can_read(tokenizer: Any, texts: Sequence[str]) -> bool:
    """Whether few texts are in a script that the tokenizer does not know, and it keeps enough of the words whole.

    It keeps whole about nine in ten words of everyday English, two in three of jargon, and one in four of French.
    """
    pieces_of = cache(lambda word: tokenizer.encode(word, add_special_tokens=False).tokens)
    # At random, since a step through the rows could miss a language that comes at the same step.
    sample = np.random.default_rng(0).permutation(len(texts))[:_TEXTS_LOOKED_AT].tolist()
    unknown, shredded, whole = list[bool](), list[bool](), list[bool]()
    for place in sample:
        if not (words := _WORD.findall(_CODE.sub(" ", texts[place][:_CHARACTERS_LOOKED_AT]))):
            continue
        # It has single letters of other scripts, but no words.
        strange = [piece == "[UNK]" or not piece.isascii() for word in words for piece in pieces_of(word)]
        unknown.append(sum(strange) > _MOST_UNKNOWN_PIECES * len(strange))
        # Accents are stripped, which turns many a foreign word into an English one.
        judged = [word for word in words if len(word) >= _FEWEST_LETTERS or not word.isascii()]
        kept = [(word, pieces_of(word) == [word.lower()]) for word in judged]
        whole += [is_whole for _, is_whole in kept]
        common = [is_whole for word, is_whole in kept if word.islower()]  # Names are shredded in English too.
        is_judged = len(common) >= _WORDS_TO_JUDGE_A_TEXT and _GLUE_OF_JARGON.isdisjoint(words)
        shredded.append(is_judged and sum(common) < _LEAST_WHOLE_IN_A_TEXT * len(common))
    return (
        sum(unknown) <= _MOST_UNKNOWN_TEXTS * len(unknown)
        and sum(shredded) <= _MOST_SHREDDED_TEXTS * len(shredded)
        and sum(whole) >= _LEAST_WHOLE_OVERALL * len(whole)
    )
