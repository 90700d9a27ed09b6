"""A row's texts as the words and n-grams that they hold."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from sortal.arrays import Array, Arrays, Manifest, Sparse, require
from sortal.data.contributions import Contribution, word_contributions
from sortal.data.dataset import Dataset
from sortal.data.schema import Schema
from sortal.features.terms.origins import share_among_words
from sortal.features.terms.spans import TERM_KINDS
from sortal.features.terms.text import TextFeatures
from sortal.features.terms.tokens import batches
from sortal.features.view import View
from sortal.metrics.tally import ratio
from sortal.runners.threads import Runner


@dataclass(frozen=True)
class TermView(View):
    features: TextFeatures
    columns: tuple[str, ...] | None = None
    """The text columns that it reads, if not all."""
    length: float = 1.0
    """Of a row."""
    name = "words"

    def own(self, dataset: Dataset) -> Dataset:
        """The data set with only its columns."""
        return dataset if self.columns is None else dataset.select(self.columns)

    @property
    def width(self) -> int:
        return self.features.width

    def transform(self, dataset: Dataset, runner: Runner) -> Sparse:
        return self.scaled(self.features.transform(self.own(dataset).documents(), runner))

    def scaled(self, matrix: Sparse) -> Sparse:
        if self.length != 1:
            matrix.data *= np.float32(self.length)
        return matrix

    def save(self) -> tuple[Manifest, Arrays]:
        manifest, arrays = self.features.save()
        own = {} if self.columns is None else {"columns": self.columns, "length": self.length}
        return {**manifest, **own}, arrays

    @classmethod
    def restore(cls, manifest: Manifest, arrays: Arrays, schema: Schema) -> "TermView":
        columns, length = tuple(manifest.get("columns", ())) or None, float(manifest.get("length", 1))
        require(set(columns or ()) <= set(schema.text_columns) and 0 < length <= 1, "a text column is in doubt")
        return cls(TextFeatures.restore(manifest, arrays), columns, length)

    def feature_names(self) -> list[str]:
        names = self.features.term_names()
        return names if self.length == 1 or not self.columns else [one and f"{self.columns[0]}: {one}" for one in names]

    def contributions(self, row: Dataset, features: Array, amounts: Array) -> list[Contribution]:
        row = self.own(row)
        by_term = csr_array((amounts, features, np.array([0, len(features)])), shape=(1, self.width))
        words = share_among_words(self.features, row.documents(), by_term)
        return word_contributions(row, words.spellings, words.starts, words.ends, words.amounts)

    def strengths(self, features: Array, weights: Array) -> Array:
        blocks = self.features.blocks
        # One n-gram of characters says little.
        named = [~one.vocabulary.hidden & (one.kind != "chars" or len(blocks) == 1) for one in blocks]
        return np.where(np.concatenate(named)[features], weights, 0)

    def words_among(self, features: Array) -> list[str]:
        return [word for feature in features[features < len(self._words)].tolist() if (word := self._words[feature])]

    def known_shares(self, dataset: Dataset) -> Array:
        """For each row, the share of its words that are in the vocabulary. Rare ones weigh more, and new ones most."""
        block, shares = self.features.blocks[0], []
        weights = np.append(block.idf, block.idf.max(initial=1)) ** 1.5
        for tokens in map(self.features.tokeniser, batches(self.own(dataset).documents())):
            spans = TERM_KINDS[block.kind](tokens)
            terms, count = block.vocabulary.find(spans), len(spans.documents) - 1
            owners, amounts = np.repeat(np.arange(count), np.diff(spans.documents)), weights[np.maximum(terms, -1)]
            shares.append(
                ratio(np.bincount(owners, amounts * (terms >= 0), count), np.bincount(owners, amounts, count))
            )
        return np.concatenate(shares)

    @cached_property
    def _words(self) -> list[str]:
        """The first kind of term, whose columns come first."""
        return self.features.blocks[0].vocabulary.spellings.strings()
