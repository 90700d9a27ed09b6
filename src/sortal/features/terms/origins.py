"""Trace terms back to the words that they cover, and words to where the user wrote them."""

import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sortal.arrays import Array, Sparse
from sortal.features.terms.characters import INVISIBLE, KINDS, SPACE, fold, kind_of
from sortal.features.terms.spans import TERM_KINDS
from sortal.features.terms.text import TextFeatures
from sortal.features.terms.tokens import Tokens, tokenise
from sortal.features.terms.vocabulary import Spellings


class Words(NamedTuple):
    """Text d has words documents[d] to documents[d + 1]. In a script without spaces, a word is a character."""

    spellings: list[str]
    """As the model reads them: folded, and perhaps stemmed."""
    starts: Array
    ends: Array
    """In characters of the original text."""
    amounts: Array
    documents: Array


def share_among_words(features: TextFeatures, texts: Sequence[str], amounts: Sparse) -> Words:
    """Each word's amount, from an amount for each text and term.

    A term's occurrences share it equally, as do the words of each.
    """
    tokens, amounts = features.tokeniser(texts), csr_array(amounts, copy=True)
    amounts.sum_duplicates()
    width, shares = amounts.shape[1], np.zeros(len(tokens.starts))
    keys = np.append(_owners(amounts.indptr) * width + amounts.indices, np.iinfo(np.int64).max)
    first_column = 0
    for block in features.blocks:
        spans = TERM_KINDS[block.kind](tokens)
        terms = block.vocabulary.find(spans)
        wanted = _owners(spans.documents) * width + first_column + terms
        entries = np.searchsorted(keys, wanted)
        firsts = np.searchsorted(tokens.ends, spans.starts, side="right")
        sizes = np.searchsorted(tokens.starts, spans.ends) - firsts
        found = (terms >= 0) & (keys[entries] == wanted) & (sizes > 0)
        entries, firsts, sizes = entries[found], firsts[found], sizes[found]
        each = amounts.data[entries] / np.bincount(entries)[entries] / sizes
        covered = np.repeat(firsts - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())
        shares += np.bincount(covered, np.repeat(each, sizes), len(shares))
        first_column += len(block.idf)

    plain = tokenise(texts)
    starts, ends = token_origins(texts, plain)
    if stop_words := set(features.tokeniser.stop_words):
        kept = np.array([word not in stop_words for word in _spellings(plain)], bool)
        starts, ends = starts[kept], ends[kept]
    return Words(_spellings(tokens), starts, ends, shares, tokens.documents)


def token_origins(texts: Sequence[str], tokens: Tokens) -> tuple[Array, Array]:
    """Where each token starts and ends in its text. Tokens that were one character, as ½ is three, all get it.

    Laid end to end, a text's tokens are its folded characters less the spaces, so counting bytes aligns the two.
    """
    sizes = tokens.ends.astype(np.int64) - tokens.starts
    starts, ends = np.zeros((2, len(sizes)), np.int64)
    for document, text in enumerate(texts):
        own = slice(*tokens.documents[document : document + 2])
        edges, written = _clusters(text)
        reached, stops = np.cumsum(written), np.cumsum(sizes[own])
        starts[own] = edges[np.searchsorted(reached[:-1], stops - sizes[own], side="right")]
        ends[own] = edges[np.searchsorted(reached[:-1], stops) + 1]
    return starts, ends


def _clusters(text: str) -> tuple[Array, Array]:
    """The edges of the runs of characters that fold independently, and the bytes that each gives to tokens."""
    if text.isascii():
        return np.arange(len(text) + 1), KINDS[np.frombuffer(text.encode(), np.uint8)] != SPACE
    edges = [place for place, character in enumerate(text) if not (place and _joins_previous(character))]
    edges.append(len(text))
    return np.array(edges), np.array([_bytes_kept(text[edges[at] : edges[at + 1]]) for at in range(len(edges) - 1)])


@lru_cache(1 << 16)
def _joins_previous(character: str) -> bool:
    """A mark, or the vowel or last consonant of a Korean syllable."""
    first = unicodedata.normalize("NFKD", character)[0]
    return unicodedata.category(first)[0] == "M" or "\u1160" <= first <= "\u11ff"


@lru_cache(1 << 16)
def _bytes_kept(cluster: str) -> int:
    return sum(len(character.encode()) for character in fold(cluster) if kind_of(character) not in (SPACE, INVISIBLE))


def _owners(offsets: Array) -> Array:
    return np.repeat(np.arange(len(offsets) - 1, dtype=np.int64), np.diff(offsets))


def _spellings(tokens: Tokens) -> list[str]:
    return Spellings.cut_from(tokens.text, tokens.starts, tokens.ends).strings()


def written_words(text: str) -> tuple[list[str], Array, Array]:
    """A text's words as the model reads them, and where each starts and ends in it."""
    tokens = tokenise([text])
    return _spellings(tokens), *token_origins([text], tokens)
