"""In how many documents each term occurs, which is all that a vocabulary is chosen by."""

import numpy as np

from sortal.arrays import Array
from sortal.features.terms.counts import Counts, add_document_frequencies, count
from sortal.features.terms.identifiers import drop_identifiers
from sortal.features.terms.spans import Spans
from sortal.features.terms.vocabulary import KEY_BITS, GrowingVocabulary, Spellings


class DocumentFrequencies:
    """For one kind of term. It numbers the terms as they first appear."""

    def __init__(self) -> None:
        self._vocabulary = GrowingVocabulary()
        self._frequencies, self._scratch = np.zeros(0, np.int32), np.zeros(0, np.uint32)
        self.add_counted(Spellings.of(()), self._frequencies)

    @property
    def frequencies(self) -> Array:
        return self._frequencies[: self._vocabulary.size]

    def spellings(self) -> Spellings:
        return self._vocabulary.spellings()

    def add_documents(self, spans: Spans, identifiers: Array | None = None) -> Counts:
        """Each document's term counts. They are added to the frequencies, but for those inside `identifier_bytes`."""
        terms = self._numbers(spans)
        if len(self._scratch) < len(self._frequencies):
            self._scratch = np.zeros(len(self._frequencies), np.uint32)
        counts = outside = count(terms, spans.documents, self._scratch)
        if identifiers is not None:
            drop_identifiers(spans, identifiers, terms)
            outside = count(terms, spans.documents, self._scratch)
        add_document_frequencies(outside, self._frequencies)
        return counts

    def add_counted(self, spellings: Spellings, frequencies: Array) -> None:
        terms = self._numbers(spellings.spans())
        self._frequencies[terms] += frequencies

    def commonest(self, min_df: int, most: int | None = None) -> Array:
        """The numbers of the terms that at least `min_df` documents hold, commonest first.

        Ties go by key, since the order of first appearance would spell out the documents.
        """
        kept = np.flatnonzero(self.frequencies >= min_df)
        rarities = (~self.frequencies[kept]).astype(np.uint64) << np.uint64(32)
        return kept[np.argsort(rarities | self.spellings().take(kept).keys() >> np.uint64(KEY_BITS - 32))][:most]

    def _numbers(self, spans: Spans) -> Array:
        terms = self._vocabulary.add(spans)
        if len(self._frequencies) < self._vocabulary.size:
            self._frequencies = np.pad(self._frequencies, (0, self._vocabulary.size))
        return terms
