"""What a model keeps of its training data: shares of rows, and never a row.

A range, a category or a word is listed only if several rows have it.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Self, TypedDict

import msgspec
import numpy as np

from sortal.arrays import Array, Arrays, Manifest, dense, require, rounded_outward
from sortal.data.dataset import Dataset
from sortal.features.categories import Categories
from sortal.features.tables.columns import numbered
from sortal.features.tables.numbers import LARGEST
from sortal.features.terms.frequencies import DocumentFrequencies
from sortal.features.terms.identifiers import identifier_bytes
from sortal.features.terms.spans import words
from sortal.features.terms.tokens import batches, tokenise

MOST_COLUMNS = 500
FEWEST_ROWS = 5
_MOST_RANGES, _MOST_CATEGORIES, _MOST_WORDS = 10, 50, 1000
_MOST_ROWS, _MOST_TEXTS = 20_000, 2000
_MOST_CHARACTERS = 500


class Expected(TypedDict):
    rows: float
    metric: float
    answered: float
    sureness: float
    sureness_deviation: float
    labels: list[float]


@dataclass(frozen=True)
class Histogram:
    """A column's shares: of each range between `edges`, or of each of `names` and the rest; then of empty cells."""

    shares: list[float]
    edges: list[float] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    centre: float | None = None
    """Of a column of numbers."""

    @classmethod
    def of_numbers(cls, numbers: Array) -> Self:
        known = np.sort(numbers[~np.isnan(numbers)])
        count = min(_MOST_RANGES, len(known) // FEWEST_ROWS)
        if count < 2:
            return cls([len(known) / len(numbers), 1 - len(known) / len(numbers)])
        # An edge lies midway between two values, so that a common value is never split by rounding.
        inner = known[np.arange(1, count) * len(known) // count]
        places = np.concatenate([np.searchsorted(known, inner), np.searchsorted(known, inner, "right")])
        places = np.unique(places[(places >= FEWEST_ROWS) & (places <= len(known) - FEWEST_ROWS)])
        places = places[np.diff(places, prepend=0) >= FEWEST_ROWS]
        # Two outer edges tell a value that training never came near.
        reach = known[-FEWEST_ROWS] - known[FEWEST_ROWS - 1] or abs(known[FEWEST_ROWS]) / 10 or 0.5
        middles = (known[places - 1] + known[places]) / 2
        low, high = rounded_outward(known[FEWEST_ROWS - 1] - reach / 3, known[-FEWEST_ROWS] + reach / 3)
        edges = np.unique([low, *middles, high]).tolist()
        return cls((cls([], edges).counts(numbers) / len(numbers)).tolist(), edges, centre=float(f"{known.mean():.3g}"))

    @classmethod
    def of_categories(cls, cells: Sequence[str | None]) -> Self:
        names = list(Categories.fit(cells, FEWEST_ROWS).common[:_MOST_CATEGORIES])
        return cls((cls([], names=names).counts(cells) / len(cells)).tolist(), names=names)

    def counts(self, cells: Array | Sequence[str | None]) -> Array:
        """How many of these cells fall under each share."""
        if isinstance(cells, np.ndarray):
            places = np.where(np.isnan(cells), len(self.edges) + 1, np.searchsorted(self.edges, cells))
            return np.bincount(places, minlength=len(self.edges) + 2)
        seen = Counter(Categories(tuple(self.names)).as_known(cells))
        listed = [seen[name] for name in self.names]
        return np.array([*listed, len(cells) - sum(listed) - seen[None], seen[None]])


@dataclass(frozen=True)
class Summary:
    rows: int
    """Behind the columns' shares."""
    columns: dict[str, Histogram]
    """A text column's is of its lengths."""
    texts: int = 0
    """Behind the words' shares."""
    words: dict[str, float] = field(default_factory=dict)
    """The share of the texts that have each common word."""
    answers: dict[str, Any] = field(default_factory=dict)
    """What `Expectation.facts` said of the held-out rows."""

    @classmethod
    def of(cls, data: Dataset, answers: Mapping[str, Any]) -> Self:
        data = sample_of(data, _MOST_ROWS)
        columns = {
            name: Histogram.of_numbers(cells) if isinstance(cells, np.ndarray) else Histogram.of_categories(cells)
            for name, cells in summarised_columns(data).items()
        }
        texts = sample_of(data, _MOST_TEXTS).documents() if data.texts else []
        common = [(word, count) for word, count in word_counts(texts).most_common(_MOST_WORDS) if count >= FEWEST_ROWS]
        return cls(
            data.size,
            columns,
            len(texts),
            {word: round(count / len(texts), 4) for word, count in common},
            dict(answers),
        )

    def save(self) -> tuple[Manifest, Arrays]:
        return vars(self) | {"columns": {name: vars(one) for name, one in self.columns.items()}}, {}

    @classmethod
    def restore(cls, saved: Manifest, labels: int) -> Self:
        found = msgspec.convert(saved, cls)
        for one in found.columns.values():
            fits = len(one.shares) == len(one.edges) + len(one.names) + 2 and not (one.edges and one.names)
            require(fits, "a column's summary is in doubt")
        answers = msgspec.convert(found.answers, Expected)
        require(len(answers["labels"]) == labels and answers["rows"] > 0, "the summary's labels are in doubt")
        require(found.rows > 0 and (found.texts > 0 or not found.words), "the summary has no rows")
        return found


def sample_of(data: Dataset, most: int) -> Dataset:
    """At most so many of the rows. They are drawn at random, as a file may repeat a pattern."""
    if data.size <= most:
        return data
    return data.take(np.sort(np.random.default_rng(0).choice(data.size, most, replace=False)))


def summarised_columns(data: Dataset) -> dict[str, Array | Sequence[str | None]]:
    """The cells of each column that is watched. A text's is its length."""
    columns: dict[str, Array | Sequence[str | None]] = {
        name: np.array([len(text.strip()) or np.nan for text in texts], float) for name, texts in data.texts.items()
    }
    columns |= {name: np.clip(cells, -LARGEST, LARGEST) for name, cells in data.numbers.items()} | data.categories
    if data.matrix is not None and data.matrix.shape[1] <= MOST_COLUMNS:
        columns |= zip(
            numbered(data.matrix.shape[1]), np.clip(dense(data.matrix).T.astype(float), -LARGEST, LARGEST), strict=True
        )
    return dict(islice(columns.items(), MOST_COLUMNS))


def word_counts(texts: Sequence[str], most_characters: int | None = _MOST_CHARACTERS) -> Counter[str]:
    """How many of the texts have each word near their start, outside addresses and long numbers."""
    tally = DocumentFrequencies()
    for batch in batches([text[:most_characters] for text in texts]):
        tally.add_documents(words(tokens := tokenise(batch)), identifier_bytes(tokens))
    kept = tally.commonest(1)
    return Counter(dict(zip(tally.spellings().take(kept).strings(), tally.frequencies[kept].tolist(), strict=True)))
