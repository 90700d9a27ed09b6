"""Merge each chunk's document frequencies into one vocabulary of bounded size."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from sortal.arrays import Array
from sortal.features.terms.frequencies import DocumentFrequencies
from sortal.features.terms.identifiers import identifier_bytes
from sortal.features.terms.spans import TERM_KINDS
from sortal.features.terms.text import Terms, TextFeatures, Tokeniser
from sortal.features.terms.tokens import batches
from sortal.features.terms.vocabulary import Spellings

Frequencies = dict[str, tuple[Spellings, Array]]
"""By kind of term."""

_SLACK = 3  # Terms counted for each one kept, since a term that is rare so far may yet prove common.


def frequencies_in(texts: Sequence[str], tokeniser: Tokeniser, kinds: Iterable[str]) -> Frequencies:
    tallies = {kind: DocumentFrequencies() for kind in kinds}
    for tokens in map(tokeniser, batches(texts)):
        identifiers = identifier_bytes(tokens)
        for kind, tally in tallies.items():
            tally.add_documents(TERM_KINDS[kind](tokens), identifiers)
    return {kind: (tally.spellings(), tally.frequencies) for kind, tally in tallies.items()}


def with_all_terms(
    like: TextFeatures, chunks: Iterable[Frequencies], rows: int, min_df: Mapping[str, int], most: int
) -> TextFeatures:
    """The `most` commonest terms, of whatever kind.

    When the tally grows too long its rarest terms are dropped, so one that comes back is counted a little low.
    """
    tallies = {kind: DocumentFrequencies() for kind in min_df}
    for chunk in chunks:
        for kind, counted in chunk.items():
            tallies[kind].add_counted(*counted)
        if sum(len(tally.frequencies) for tally in tallies.values()) > _SLACK * most:
            for kind, kept in _commonest(tallies, _SLACK * most // 2, dict.fromkeys(tallies, 1)).items():
                full, tallies[kind] = tallies[kind], DocumentFrequencies()
                tallies[kind].add_counted(full.spellings().take(kept), full.frequencies[kept])
    blocks = (Terms.of(kind, tallies[kind], kept, rows) for kind, kept in _commonest(tallies, most, min_df).items())
    return replace(like, blocks=tuple(blocks))


def _commonest(tallies: Mapping[str, DocumentFrequencies], most: int, min_df: Mapping[str, int]) -> dict[str, Array]:
    """The numbers of each kind's terms among the `most` commonest of all. Of equally common terms, words go first."""
    eligible = [tally.frequencies[tally.frequencies >= min_df[kind]] for kind, tally in tallies.items()]
    kinds = np.repeat(np.arange(len(eligible)), list(map(len, eligible)))
    shares = np.bincount(kinds[np.argsort(-np.concatenate(eligible), kind="stable")[:most]], minlength=len(tallies))
    return {kind: tallies[kind].commonest(min_df[kind], share) for kind, share in zip(tallies, shares, strict=True)}
