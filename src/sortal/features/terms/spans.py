"""Where each kind of term occurs in tokenised text."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sortal.arrays import Array
from sortal.compiling import helper, kernel
from sortal.features.terms.characters import PUNCTUATION
from sortal.features.terms.tokens import BLANK, Tokens

SHORTEST_GRAM, LONGEST_GRAM = 2, 5


class Spans(NamedTuple):
    text: Array
    starts: Array
    ends: Array
    documents: Array
    """Document d owns spans documents[d] to documents[d + 1]."""


def words(tokens: Tokens) -> Spans:
    """Every token but punctuation. In a script without spaces, each character and each pair of them."""
    return _found(_find_words, tokens, 2 * len(tokens.starts))


def bigrams(tokens: Tokens) -> Spans:
    """Neighbouring tokens, punctuation included. In a script without spaces, three characters."""
    return _found(_find_bigrams, tokens, len(tokens.starts))


def trigrams(tokens: Tokens) -> Spans:
    """Three neighbouring tokens, unless they are one run of a script without spaces."""
    return _found(_find_trigrams, tokens, len(tokens.starts))


def chars(tokens: Tokens) -> Spans:
    """Runs of two to five characters within a token and the spaces around it."""
    most = (LONGEST_GRAM - SHORTEST_GRAM + 1) * (len(tokens.text) + len(tokens.starts))
    return _found(_find_chars, tokens, most)


TERM_KINDS: dict[str, Callable[[Tokens], Spans]] = {
    "words": words,
    "bigrams": bigrams,
    "trigrams": trigrams,
    "chars": chars,
}


def _found(find: Callable[[Tokens, Spans], None], tokens: Tokens, most: int) -> Spans:
    starts, ends = np.empty((2, most + 1), np.uint32)
    documents = np.zeros_like(tokens.documents)
    find(tokens, Spans(tokens.text, starts, ends, documents))
    return Spans(tokens.text, starts[: documents[-1]], ends[: documents[-1]], documents)


@helper
def _touches_next(tokens: Tokens, token: int, last: int) -> bool:
    return bool(token + 1 < last and tokens.ends[token] == tokens.starts[token + 1])


@kernel
def _find_words(tokens: Tokens, out: Spans) -> None:
    count = 0
    for document in range(len(tokens.documents) - 1):
        last = tokens.documents[document + 1]
        for token in range(tokens.documents[document], last):
            out.starts[count], out.ends[count] = tokens.starts[token], tokens.ends[token]
            count += tokens.kinds[token] != PUNCTUATION
            if _touches_next(tokens, token, last):
                out.starts[count], out.ends[count] = tokens.starts[token], tokens.ends[token + 1]
                count += 1
        out.documents[document + 1] = count


@kernel
def _find_bigrams(tokens: Tokens, out: Spans) -> None:
    count = 0
    for document in range(len(tokens.documents) - 1):
        last = tokens.documents[document + 1]
        for token in range(tokens.documents[document], last - 1):
            final = token + 1
            if _touches_next(tokens, token, last):  # That pair is already among the words.
                if not _touches_next(tokens, final, last):
                    continue
                final += 1
            out.starts[count], out.ends[count] = tokens.starts[token], tokens.ends[final]
            count += 1
        out.documents[document + 1] = count


@kernel
def _find_trigrams(tokens: Tokens, out: Spans) -> None:
    count = 0
    for document in range(len(tokens.documents) - 1):
        last = tokens.documents[document + 1]
        for token in range(tokens.documents[document], last - 2):
            out.starts[count], out.ends[count] = tokens.starts[token], tokens.ends[token + 2]
            count += not (_touches_next(tokens, token, last) and _touches_next(tokens, token + 1, last))
        out.documents[document + 1] = count


@kernel
def _find_chars(tokens: Tokens, out: Spans) -> None:
    text, count = tokens.text, 0
    for document in range(len(tokens.documents) - 1):
        first, last = tokens.documents[document], tokens.documents[document + 1]
        if first < last:
            stop = np.int64(tokens.ends[last - 1]) + 1
            for start in range(np.int64(tokens.starts[first]) - 1, stop - 1):
                if _continues_character(text[start]):
                    continue
                end = start
                for length in range(1, LONGEST_GRAM + 1):
                    end += 1
                    while end < stop and _continues_character(text[end]):
                        end += 1
                    if length >= SHORTEST_GRAM:
                        out.starts[count], out.ends[count] = start, end
                        count += 1
                    if length > 1 and text[end - 1] == BLANK:
                        break
        out.documents[document + 1] = count


@helper
def _continues_character(byte: int) -> bool:
    return byte & 0xC0 == 0x80
