"""A row's texts as a pretrained encoder's vector."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sortal.arrays import Array, Arrays, Manifest, Matrix, require, saved_parts, stored, under
from sortal.data.contributions import Contribution, word_contributions
from sortal.data.dataset import Dataset
from sortal.encoders.checkpoint import Checkpoint
from sortal.encoders.encoder import SentenceEncoder, unit_length
from sortal.features.terms.origins import written_words
from sortal.features.view import View
from sortal.runners.threads import Runner

LAYER_COUNTS = (1, 4)
_TOKENS_TO_EXPLAIN = 2000
_FEWEST_SPANS = 4
_BY_LEAVING_WORDS_OUT = (
    "The encoder reads a text as a whole, so a word's contribution is about what the score loses without that word. "
    "In a long text, neighbouring words are left out together."
)


@dataclass(frozen=True)
class EmbeddingView(View):
    """Centred unit vectors: the last layer's, and with four layers, beside it that of the three before."""

    encoder: SentenceEncoder
    centres: Array
    """[1 or 2, width]."""

    @property
    def approximation(self) -> str:
        return _BY_LEAVING_WORDS_OUT

    @property
    def rows_a_chunk(self) -> int:
        return 1024

    @classmethod
    def fit(cls, encoder: SentenceEncoder, pooled: Array, layers: int) -> "EmbeddingView":
        return cls(encoder, pooled[:, : 1 if layers == 1 else 2].mean(axis=0, dtype=np.float64).astype(np.float32))

    @property
    def name(self) -> str:
        return "encoder"

    @property
    def width(self) -> int:
        return self.centres.size

    def transform(self, dataset: Dataset, runner: Runner) -> Array:
        return self.of_pooled(self.encoder.encode(dataset.documents(), runner))

    def of_pooled(self, pooled: Array) -> Array:
        """The matrix, from the encoder's output. Its values fit float16, so a scorer can keep rows at half the size."""
        blocks = unit_length(pooled[:, : len(self.centres)] - self.centres)
        return unit_length(blocks.reshape(len(pooled), self.width)).astype(np.float16).astype(np.float32)

    def label_rows(self, names: Sequence[str], runner: Runner) -> Array | None:
        if not all(re.search(r"[^\W\d_]{2}", name) for name in names):  # Numbers and codes mean nothing to it.
            return None
        return self.of_pooled(self.encoder.encode([name.replace("_", " ") for name in names], runner))

    def save(self) -> tuple[Manifest, Arrays]:
        manifest, arrays = saved_parts(encoder=self.encoder.checkpoint)
        return manifest, arrays | {"centres": self.centres}

    @classmethod
    def restore(cls, manifest: Manifest, arrays: Arrays) -> "EmbeddingView":
        checkpoint = Checkpoint.restore(manifest["encoder"], under("encoder", arrays))
        centres = stored(arrays, "centres", np.float32, None, checkpoint.width)
        require(len(centres) in (1, 2), "the encoder's layers are in doubt")
        return cls(SentenceEncoder(checkpoint), centres)

    def feature_names(self) -> list[str]:
        return [f"dimension {place}" for place in range(1, self.width + 1)]

    def strengths(self, features: Array, weights: Array) -> Array:
        return np.zeros(len(weights))  # A dimension means nothing to a reader.

    def unreadable_texts(self, dataset: Dataset, matrix: Matrix) -> int:
        return 0

    def contributions(self, row: Dataset, features: Array, amounts: Array) -> list[Contribution]:
        (text,) = row.documents()
        windows = self.encoder.windows(text)
        edges = windows.ends()
        spellings, starts, ends = written_words(text[: max([0, *edges])] if windows.is_cut else text)
        if not spellings or not edges:
            return []
        spans = list[Array]()
        by_window = np.split(np.arange(len(spellings)), np.searchsorted(starts, edges[:-1]))
        for words, tokens in zip(by_window, windows.tokens(), strict=True):
            count = max(_FEWEST_SPANS, _TOKENS_TO_EXPLAIN // (len(edges) * len(tokens)))
            spans += np.array_split(words, min(len(words), count)) if len(words) else []
        without = [(starts[span[0]], ends[span[-1]]) for span in spans]
        whole, *others = self.of_pooled(self.encoder.encode_without(text, without))[:, features]
        slopes = np.divide(amounts, whole, out=np.zeros(len(whole)), where=whole != 0)
        sizes = np.array(list(map(len, spans)))
        shares = np.repeat((whole - np.array(others)) @ slopes / sizes, sizes)
        return word_contributions(row, spellings, starts, ends, shares)
