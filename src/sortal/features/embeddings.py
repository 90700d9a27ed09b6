"""A row's texts as a pretrained encoder's vector."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sortal.arrays import Array, Arrays, Manifest, require, saved_parts, stored, under
from sortal.data.contributions import Contribution, word_contributions
from sortal.data.dataset import Dataset
from sortal.encoders.checkpoint import Checkpoint
from sortal.encoders.encoder import SentenceEncoder, unit_length
from sortal.encoders.windows import Windows
from sortal.features.terms.origins import written_words
from sortal.features.view import View
from sortal.runners.threads import Runner

LAYER_COUNTS = (1, 4)
_TOKENS_TO_EXPLAIN = 2000
_FEWEST_WORDS = 8
_BY_LEAVING_WORDS_OUT = (
    "The encoder reads a text as a whole, so a word's contribution is about what the score loses without that word. "
    "In a long text, only the likeliest words are tried."
)


@dataclass(frozen=True)
class EmbeddingView(View):
    """Centred unit vectors: the last layer's, and with four layers, beside it that of the three before."""

    encoder: SentenceEncoder
    centres: Array
    """[1 or 2, width]."""
    name, approximation, rows_a_chunk = "encoder", _BY_LEAVING_WORDS_OUT, 1024

    @classmethod
    def fit(cls, encoder: SentenceEncoder, pooled: Array, layers: int) -> "EmbeddingView":
        return cls(encoder, pooled[:, : 1 if layers == 1 else 2].mean(axis=0, dtype=np.float64).astype(np.float32))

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

    def contributions(self, row: Dataset, features: Array, amounts: Array) -> list[Contribution]:
        (text,) = row.documents()
        windows = self.encoder.windows(text)
        spellings, starts, ends = written_words(text[: windows.ends().max(initial=0)] if windows.is_cut else text)
        if not spellings or not windows.body:
            return []
        (whole,) = self.of_pooled(self.encoder.encode([text], Runner(1)))
        slopes = np.zeros(self.width)
        slopes[features] = np.divide(amounts, whole[features], out=slopes[features], where=whole[features] != 0)
        count = max(_FEWEST_WORDS, _TOKENS_TO_EXPLAIN // len(windows.tokens()[0]))
        tried = np.arange(len(spellings))
        if count < len(tried):
            tried = np.sort(np.argsort(-self._pulls(windows, slopes, starts), kind="stable")[:count])
        starts, ends = starts[tried], ends[tried]
        others = self.of_pooled(self.encoder.encode_without(windows, list(zip(starts, ends, strict=True))))
        return word_contributions(row, [spellings[word] for word in tried], starts, ends, (whole - others) @ slopes)

    def _pulls(self, windows: Windows, slopes: Array, starts: Array) -> Array:
        """For each word, how far its own tokens lie from the others along the slopes. It costs one reading."""
        along = self.encoder.token_vectors(windows)[:, : len(self.centres)].reshape(-1, self.width) @ slopes
        words = np.maximum(np.searchsorted(starts, windows.ends()) - 1, 0)
        return np.abs(np.bincount(words, along - np.median(along), len(starts)))
