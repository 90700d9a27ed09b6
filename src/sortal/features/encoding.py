"""From a data set's columns, of whatever kind, to one matrix."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from scipy.sparse import hstack

from sortal.arrays import Array, Arrays, Manifest, Sparse, prefixed, require, under
from sortal.features.categories import Categories
from sortal.features.numbers import SparseFeatures, mostly_full
from sortal.features.table import Columns, TableFeatures, numbered, restore_table
from sortal.features.text import Corpus, Emphasis, TextFeatures, Tokeniser, parse_kinds
from sortal.reading.dataset import Dataset
from sortal.reading.schema import Schema
from sortal.runners.threads import Runner

_ROWS_TO_EXPECT_REPEATS = 200
_LENGTH_BESIDE_TEXT = 0.5  # A text spreads its unit length over many terms, so a column still outweighs any one.


@dataclass(frozen=True)
class Encoder:
    """The matrix holds the `features` of a text or of a sparse matrix, and then the `table`'s."""

    features: TextFeatures | SparseFeatures | None
    table: Columns | TableFeatures | None = None
    text_columns: tuple[str, ...] = ()

    @property
    def width(self) -> int:
        return sum(part.width for part in (self.features, self.table) if part is not None)

    @property
    def text_width(self) -> int:
        """How many of the matrix's columns, from the first, are terms."""
        return self.features.width if isinstance(self.features, TextFeatures) else 0

    @property
    def levels(self) -> Array | None:
        """Set where the matrix is a table's own columns: each one's count of categories, or 0 for numbers."""
        return self.table.levels if isinstance(self.table, Columns) else None

    def feature_names(self) -> list[str]:
        """A name for each column of the matrix, such as `refund`, `age`, `plan = gold` or `age is missing`."""
        return [name for name, _ in self._described()]

    def feature_columns(self) -> list[str]:
        """The input column behind each. Text columns are read as one, which is named like `title + body`."""
        return [column for _, column in self._described()]

    @property
    def categories(self) -> dict[str, Categories]:
        columns = self.table.columns if isinstance(self.table, TableFeatures) else self.table
        return {} if columns is None else columns.categorical

    def unseen(self, dataset: Dataset) -> dict[str, int]:
        """For each categorical column, how many cells hold a category that training did not."""
        return {name: known.unseen(dataset.categories[name]) for name, known in self.categories.items()}

    def transform(self, dataset: Dataset, runner: Runner) -> Sparse:
        if isinstance(self.features, SparseFeatures):
            return self.features.transform(dataset.matrix)
        return _side_by_side(
            None if self.features is None else self.features.transform(documents(dataset), runner),
            None if self.table is None else self.table.transform(dataset),
        )

    def save(self) -> tuple[Manifest, Arrays]:
        manifest, arrays = ({}, {}) if self.features is None else self.features.save()
        if self.table is None:
            return manifest, arrays
        its_manifest, its_arrays = self.table.save()
        return {**manifest, "table": its_manifest}, {**arrays, **prefixed("table", its_arrays)}

    @classmethod
    def restore(cls, manifest: Manifest, arrays: Arrays, schema: Schema) -> "Encoder":
        if schema.matrix_width is not None and "table" not in manifest:
            return cls(SparseFeatures.restore(arrays, schema.matrix_width))
        text = TextFeatures.restore(manifest, arrays) if schema.text_columns else None
        if schema.matrix_width is None and not schema.columns("numeric") and not schema.columns("categorical"):
            return cls(text, None, schema.text_columns)
        table = restore_table(manifest["table"], under("table", arrays), schema)
        require(text is None or isinstance(table, TableFeatures), "raw columns stand beside text")
        return cls(text, table, schema.text_columns)

    def _described(self) -> list[tuple[str, str]]:
        if isinstance(self.features, SparseFeatures):
            return [(name, name) for name in numbered(self.width)]
        terms, source = [] if self.features is None else self.features.term_names(), " + ".join(self.text_columns)
        return [(term, source) for term in terms] + ([] if self.table is None else self.table.described())


class Encodings:
    """The ways to encode one training set. Work that they share is done once."""

    def __init__(self, dataset: Dataset, runner: Runner) -> None:
        self._dataset, self._runner = dataset, runner
        self._corpora: dict[Tokeniser, Corpus] = {}

    def fit(self, settings: Mapping[str, Any], weighting: str) -> tuple[Encoder, Sparse]:
        dataset = self._dataset
        if dataset.matrix is not None and not mostly_full(dataset.matrix):
            sparse = SparseFeatures.fit(dataset.matrix, as_counts=weighting == "counts")
            return Encoder(sparse), sparse.transform(dataset.matrix)
        if weighting == "raw" and dataset.texts:
            weighting = "ltc"
        text, terms = self._fit_text(settings, weighting) if dataset.texts else (None, None)
        has_table = dataset.matrix is not None or dataset.numbers or dataset.categories
        table, cells = self._fit_table(weighting) if has_table else (None, None)
        return Encoder(text, table, tuple(dataset.texts)), _side_by_side(terms, cells)

    def _fit_text(self, settings: Mapping[str, Any], weighting: str) -> tuple[TextFeatures, Sparse]:
        tokeniser = Tokeniser.of(settings.get("stop_words"), settings.get("stemmer"))
        if tokeniser not in self._corpora:
            self._corpora[tokeniser] = Corpus(documents(self._dataset), tokeniser, self._runner)
        min_df = least_frequencies(settings, self._dataset.size)
        corpus = self._corpora[tokeniser]
        amounts = {name: settings[name] for name in ("idf_power", "char_weight", "opening") if name in settings}
        return corpus.fit(min_df, weighting, Emphasis(**amounts, opening_words=corpus.opening_words))

    def _fit_table(self, weighting: str) -> tuple[Columns | TableFeatures, Sparse]:
        columns = Columns.fit(self._dataset, _fewest(self._dataset.size))
        cells = columns.transform(self._dataset)
        if weighting == "raw":
            return columns, cells
        length = _LENGTH_BESIDE_TEXT if self._dataset.texts else 1.0
        table = TableFeatures.fit(columns, cells, None if weighting == "counts" else length)
        return table, table.encode(cells)


def _fewest(rows: int) -> int:
    """Most n-grams occur once, and those add bulk and no accuracy. So do such categories."""
    return 2 if rows >= _ROWS_TO_EXPECT_REPEATS else 1


def least_frequencies(settings: Mapping[str, Any], rows: int) -> dict[str, int]:
    """For each kind of term that the settings name, how many of the rows must hold a term for it to be kept."""
    kinds = parse_kinds(settings["features"])
    return {kind: settings.get("min_df") or (1 if kind == "words" else _fewest(rows)) for kind in kinds}


def _side_by_side(terms: Sparse | None, cells: Sparse | None) -> Sparse:
    return cells if terms is None else terms if cells is None else hstack([terms, cells], format="csr")


def documents(dataset: Dataset) -> list[str]:
    """A row's text columns are read as one text."""
    columns = list(dataset.texts.values())
    return columns[0] if len(columns) == 1 else ["\n".join(parts) for parts in zip(*columns, strict=True)]
