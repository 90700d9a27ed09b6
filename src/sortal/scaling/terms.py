"""Merge each chunk's document frequencies into one vocabulary of bounded size."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from sortal.arrays import Array
from sortal.features.counts import add_document_frequencies, count
from sortal.features.spans import TERM_KINDS, Spans
from sortal.features.text import Terms, TextFeatures, Tokeniser
from sortal.features.tokens import batches
from sortal.features.vocabulary import GrowingVocabulary, Spellings, Vocabulary

Frequencies = dict[str, tuple[Spellings, Array]]
"""By kind of term."""

_SLACK = 3  # Terms counted for each one kept, since a term that is rare so far may yet prove common.


class _Tally:
    def __init__(self) -> None:
        self.vocabulary, self._frequencies, self._room = (
            GrowingVocabulary(),
            np.zeros(0, np.int64),
            np.zeros(0, np.uint32),
        )
        self.add_counted(Spellings.of(()), self._frequencies)

    @property
    def frequencies(self) -> Array:
        return self._frequencies[: self.vocabulary.size]

    def add_documents(self, spans: Spans) -> None:
        terms = self._numbers(spans)
        if len(self._room) < len(self._frequencies):
            self._room = np.zeros(len(self._frequencies), np.uint32)
        add_document_frequencies(count(terms, spans.documents, self._room), self._frequencies)

    def add_counted(self, spellings: Spellings, frequencies: Array) -> None:
        terms = self._numbers(spellings.spans())
        self._frequencies[terms] += frequencies

    def commonest(self, most: int, fewest: int = 1) -> tuple[Spellings, Array]:
        kept = np.flatnonzero(self.frequencies >= fewest)
        kept = kept[np.argsort(-self.frequencies[kept], kind="stable")][:most]
        return self.vocabulary.spellings().take(kept), self.frequencies[kept]

    def _numbers(self, spans: Spans) -> Array:
        terms = self.vocabulary.add(spans)
        if len(self._frequencies) < self.vocabulary.size:
            self._frequencies = np.pad(self._frequencies, (0, self.vocabulary.size))
        return terms


def frequencies_in(texts: Sequence[str], tokeniser: Tokeniser, kinds: Iterable[str]) -> Frequencies:
    tallies = {kind: _Tally() for kind in kinds}
    for tokens in map(tokeniser, batches(texts)):
        for kind, tally in tallies.items():
            tally.add_documents(TERM_KINDS[kind](tokens))
    return {kind: (tally.vocabulary.spellings(), tally.frequencies) for kind, tally in tallies.items()}


def with_all_terms(
    like: TextFeatures, chunks: Iterable[Frequencies], rows: int, min_df: Mapping[str, int], most: int
) -> TextFeatures:
    """The `most` commonest terms, of whatever kind.

    When the tally grows too long its rarest terms are dropped, so one that comes back is counted a little low.
    """
    tallies = {kind: _Tally() for kind in min_df}
    for chunk in chunks:
        for kind, counted in chunk.items():
            tallies[kind].add_counted(*counted)
        if sum(tally.vocabulary.size for tally in tallies.values()) > _SLACK * most:
            for kind, kept in _commonest(tallies, _SLACK * most // 2, dict.fromkeys(tallies, 1)).items():
                tallies[kind] = _Tally()
                tallies[kind].add_counted(*kept)
    blocks = (
        Terms(kind, Vocabulary(spellings), np.log(rows / frequencies).astype(np.float32))
        for kind, (spellings, frequencies) in _commonest(tallies, most, min_df).items()
    )
    return replace(like, blocks=tuple(blocks))


def _commonest(tallies: Mapping[str, _Tally], most: int, min_df: Mapping[str, int]) -> Frequencies:
    """Of equally common terms, words go first."""
    eligible = [tally.frequencies[tally.frequencies >= min_df[kind]] for kind, tally in tallies.items()]
    kinds = np.repeat(np.arange(len(eligible)), list(map(len, eligible)))
    shares = np.bincount(kinds[np.argsort(-np.concatenate(eligible), kind="stable")[:most]], minlength=len(tallies))
    return {kind: tallies[kind].commonest(share, min_df[kind]) for kind, share in zip(tallies, shares, strict=True)}
