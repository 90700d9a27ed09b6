"""From a data set's columns, of whatever kind, to one matrix."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sortal.arrays import Array, Arrays, Manifest, Sparse
from sortal.features.numbers import NumberFeatures
from sortal.features.text import Corpus, TextFeatures, Tokeniser, parse_kinds
from sortal.reading.dataset import Dataset
from sortal.reading.schema import Schema
from sortal.runners.threads import Runner

_ROWS_TO_EXPECT_REPEATS = 200


@dataclass(frozen=True)
class Encoder:
    features: TextFeatures | NumberFeatures

    @property
    def width(self) -> int:
        return self.features.width

    @property
    def levels(self) -> Array | None:
        """Set where the matrix is a table's own columns: each one's count of categories, or 0 for numbers."""
        return None

    def transform(self, dataset: Dataset, runner: Runner) -> Sparse:
        if isinstance(self.features, NumberFeatures):
            return self.features.transform(dataset.matrix)
        return self.features.transform(_documents(dataset), runner)

    def save(self) -> tuple[Manifest, Arrays]:
        return self.features.save()

    @classmethod
    def restore(cls, manifest: Manifest, arrays: Arrays, schema: Schema) -> "Encoder":
        if schema.matrix_width is not None:
            return cls(NumberFeatures.restore(arrays, schema.matrix_width))
        return cls(TextFeatures.restore(manifest, arrays))


class Encodings:
    """The ways to encode one training set. Work that they share is done once."""

    def __init__(self, dataset: Dataset, runner: Runner) -> None:
        self._dataset, self._runner = dataset, runner
        self._corpora: dict[Tokeniser, Corpus] = {}

    def fit(self, settings: Mapping[str, Any], weighting: str) -> tuple[Encoder, Sparse]:
        if self._dataset.matrix is not None:
            numbers = NumberFeatures.fit(self._dataset.matrix)
            return Encoder(numbers), numbers.transform(self._dataset.matrix)
        tokeniser = Tokeniser.of(settings.get("stop_words"), settings.get("stemmer"))
        if tokeniser not in self._corpora:
            self._corpora[tokeniser] = Corpus(_documents(self._dataset), tokeniser, self._runner)
        # Most bigrams and character n-grams occur once, and those add bulk and no accuracy.
        usual = 2 if self._dataset.size >= _ROWS_TO_EXPECT_REPEATS else 1
        min_df = {
            kind: settings.get("min_df") or (1 if kind == "words" else usual)
            for kind in parse_kinds(settings["features"])
        }
        features, matrix = self._corpora[tokeniser].fit(min_df, weighting)
        return Encoder(features), matrix


def _documents(dataset: Dataset) -> list[str]:
    """A row's text columns are read as one text."""
    columns = list(dataset.texts.values())
    return columns[0] if len(columns) == 1 else ["\n".join(parts) for parts in zip(*columns, strict=True)]
