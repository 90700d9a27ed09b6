"""Texts that share four in five of their words, found by MinHash (Broder 1997).

Words that most texts have say nothing, and neither do reference numbers, so both are left out.
"""

from collections.abc import Sequence

import numpy as np

from sortal.arrays import Array
from sortal.compiling import kernel
from sortal.data.dataset import numbered_values
from sortal.features.terms.frequencies import DocumentFrequencies
from sortal.features.terms.spans import words
from sortal.features.terms.tokens import batches, tokenise
from sortal.tuning.copies.links import components, first_rows, sizes_of

_LEAST_JACCARD = 0.8
_BANDS, _HASHES_A_BAND = 8, 2  # A pair at the limit shares a band with probability 0.9997.
_MOST_CHARACTERS = 1000  # Of a longer text, so many are read from its middle, clear of headers and signatures.
_SHARE_OF_A_CODE = 0.02  # A number that more texts have is a word, such as an error's code.
_FEWEST_ROWS_FOR_BOILERPLATE = 20


def identical_texts(texts: Sequence[str], largest: int) -> Array:
    """For each text, the first that is the same, unless it is empty or more than `largest` are."""
    same = first_rows(numbered_values(texts))
    is_blank = np.fromiter((not text or text.isspace() for text in texts), bool, len(texts))
    return np.where(is_blank | (sizes_of(same) > largest), np.arange(len(texts)), same)


def text_copies(texts: Sequence[str], largest: int) -> Array:
    """For each text, the first of its copies and near-copies.

    A set of more than `largest` is a stock phrase or a template, and falls back on a stricter likeness, or on none.
    """
    rows, groups = np.arange(len(texts)), identical_texts(texts, largest)
    first, second, likeness = _near_pairs(*_word_sets(texts))
    for least in (1.0, _LEAST_JACCARD):
        close = likeness >= least
        joined = components(len(rows), np.append(rows, first[close]), np.append(groups, second[close]))
        groups = np.where(sizes_of(joined) > largest, groups, joined)
    return groups


def _word_sets(texts: Sequence[str]) -> tuple[Array, Array, int]:
    """Where each text's telling words start, the words' numbers, and how many numbers there are."""
    half, tally = _MOST_CHARACTERS // 2, DocumentFrequencies()
    middles = [text[max(len(text) // 2 - half, 0) :][:_MOST_CHARACTERS] for text in texts]
    counted = [tally.add_documents(words(tokenise(batch))) for batch in batches(middles)]
    terms = np.concatenate([counts.terms for counts in counted])
    sizes = np.concatenate([np.diff(counts.offsets) for counts in counted])
    owners, frequencies, (spelled, edges) = (
        np.repeat(np.arange(len(texts)), sizes),
        tally.frequencies,
        tally.spellings(),
    )
    has_digit = np.diff(np.append(0, np.cumsum((spelled >= ord("0")) & (spelled <= ord("9"))))[edges]) > 0
    is_reference = (has_digit & (frequencies <= max(_SHARE_OF_A_CODE * len(texts), 2)))[terms]
    is_reference &= (2 * np.bincount(owners[is_reference], minlength=len(texts)) <= sizes)[owners]  # Not all it says.
    kept = ~is_reference & (frequencies <= max(len(texts) / 2, _FEWEST_ROWS_FOR_BOILERPLATE))[terms]
    starts = np.append(0, np.cumsum(np.bincount(owners[kept], minlength=len(texts))))
    return starts, terms[kept], len(frequencies)


def _near_pairs(starts: Array, terms: Array, width: int) -> tuple[Array, Array, Array]:
    """Pairs of rows that may be alike, and the Jaccard index of each."""
    hashes = np.random.default_rng(0).integers(1 << 16, size=(width, _BANDS * _HASHES_A_BAND), dtype=np.uint16)
    lowest = np.full((len(starts) - 1, hashes.shape[1]), 0xFFFF, np.uint16)
    _min_hashes(starts, terms, hashes, lowest)
    rows = np.flatnonzero(np.diff(starts))
    bands, pairs = lowest[rows].view(np.uint32).astype(np.uint64), []
    for band in range(_BANDS):
        # Other bands order a bucket's rows, so that the likest are neighbours. Only those are compared.
        order = np.argsort(bands[:, band] << np.uint64(32) | bands[:, band - 1] + bands[:, band - 2] >> np.uint64(1))
        shared = bands[order[1:], band] == bands[order[:-1], band]
        pairs.append([rows[order[1:][shared]], rows[order[:-1][shared]]])
    first, second = np.hstack(pairs)
    likeness = np.empty(len(first))
    _jaccard(starts, terms, first, second, np.full(width, -1), likeness)
    return first, second, likeness


@kernel
def _min_hashes(starts: Array, terms: Array, hashes: Array, lowest: Array) -> None:
    for row in range(len(lowest)):
        for entry in range(starts[row], starts[row + 1]):
            for way in range(hashes.shape[1]):
                lowest[row, way] = min(lowest[row, way], hashes[terms[entry], way])


@kernel
def _jaccard(starts: Array, terms: Array, first: Array, second: Array, marks: Array, out: Array) -> None:
    for pair in range(len(out)):
        one, other, shared = first[pair], second[pair], 0
        for entry in range(starts[one], starts[one + 1]):
            marks[terms[entry]] = one
        for entry in range(starts[other], starts[other + 1]):
            shared += marks[terms[entry]] == one
        out[pair] = shared / (starts[one + 1] - starts[one] + starts[other + 1] - starts[other] - shared)
