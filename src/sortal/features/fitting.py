"""Fit the view that a classifier wants of a training set, or restore a saved one."""

from collections.abc import Mapping
from typing import Any

from sortal.arrays import Arrays, Manifest, Matrix, require, under
from sortal.data.dataset import Dataset
from sortal.data.schema import Schema
from sortal.encoders.encoder import SentenceEncoder
from sortal.features.embeddings import EmbeddingView
from sortal.features.joined import JoinedView, side_by_side
from sortal.features.tables.columns import Columns, TableFeatures, restore_table
from sortal.features.tables.numbers import SparseFeatures, mostly_full
from sortal.features.tables.view import SparseMatrixView, TableView
from sortal.features.terms.text import Corpus, Emphasis, TextFeatures, Tokeniser, parse_kinds
from sortal.features.terms.view import TermView
from sortal.features.view import Representation, View
from sortal.runners.threads import Runner

_ROWS_TO_EXPECT_REPEATS = 200
_LENGTH_BESIDE_TEXT = 0.5  # A text spreads its unit length over many terms, so a column still outweighs any one.


class ViewFitter:
    """Fits views of one training set. Work that they share, such as tokenising, is done once."""

    def __init__(self, dataset: Dataset, runner: Runner, encoder: SentenceEncoder | None = None) -> None:
        self._dataset, self._runner, self._encoder = dataset, runner, encoder
        self._corpora: dict[Tokeniser, Corpus] = {}

    def fit(self, settings: Mapping[str, Any], representation: Representation) -> tuple[View, Matrix]:
        """The view, and the training set's matrix under it."""
        dataset = self._dataset
        if dataset.matrix is not None and not mostly_full(dataset.matrix):
            features = SparseFeatures.fit(dataset.matrix, as_counts=representation == Representation.COUNTS)
            return SparseMatrixView(features), features.transform(dataset.matrix)
        if not dataset.texts:
            return self._fit_table(representation)
        if representation == Representation.RAW:
            representation = Representation.TF_IDF
        text, terms = (
            self._fit_embedding(settings["layers"])
            if "layers" in settings
            else self._fit_terms(settings, representation)
        )
        if not dataset.numbers and not dataset.categories:
            return text, terms
        table, cells = self._fit_table(representation)
        return JoinedView(text, table), side_by_side(terms, cells)

    def _fit_terms(self, settings: Mapping[str, Any], representation: Representation) -> tuple[View, Matrix]:
        tokeniser = Tokeniser.of(settings.get("stop_words"), settings.get("stemmer"))
        if tokeniser not in self._corpora:
            self._corpora[tokeniser] = Corpus(self._dataset.documents(), tokeniser, self._runner)
        corpus, min_df = self._corpora[tokeniser], least_frequencies(settings, self._dataset.size)
        amounts = {name: settings[name] for name in ("idf_power", "char_weight", "opening") if name in settings}
        features, matrix = corpus.fit(
            min_df, str(representation), Emphasis(**amounts, opening_words=corpus.opening_words)
        )
        return TermView(features), matrix

    def _fit_embedding(self, layers: int) -> tuple[View, Matrix]:
        assert self._encoder is not None
        pooled = self._encoder.encode(self._dataset.documents(), self._runner)
        view = EmbeddingView.fit(self._encoder, pooled, layers)
        return view, view.of_pooled(pooled)

    def _fit_table(self, representation: Representation) -> tuple[View, Matrix]:
        columns = Columns.fit(self._dataset, _fewest(self._dataset.size))
        cells = columns.transform(self._dataset)
        if representation == Representation.RAW:
            return TableView(columns), cells
        length = _LENGTH_BESIDE_TEXT if self._dataset.texts else 1.0
        table = TableFeatures.fit(columns, cells, None if representation == Representation.COUNTS else length)
        return TableView(table), table.encode(cells)


def restore_view(manifest: Manifest, arrays: Arrays, schema: Schema) -> View:
    if schema.matrix_width is not None and "table" not in manifest:
        return SparseMatrixView(SparseFeatures.restore(arrays, schema.matrix_width))
    table = TableView(restore_table(manifest["table"], under("table", arrays), schema)) if "table" in manifest else None
    if table is not None and "encoder" not in manifest and "kinds" not in manifest:
        return table
    require(schema.text_columns, "it reads text, and no column holds any")
    text = (
        EmbeddingView.restore(manifest, arrays)
        if "encoder" in manifest
        else TermView(TextFeatures.restore(manifest, arrays))
    )
    require(table is None or table.levels is None, "raw columns stand beside text")
    return text if table is None else JoinedView(text, table)


def _fewest(rows: int) -> int:
    """The rows that an n-gram or a category needs. Most occur once, and those add bulk and no accuracy."""
    return 2 if rows >= _ROWS_TO_EXPECT_REPEATS else 1


def least_frequencies(settings: Mapping[str, Any], rows: int) -> dict[str, int]:
    """For each kind of term that the settings name, how many of the rows must hold a term for it to be kept."""
    kinds = parse_kinds(settings["features"])
    return {kind: settings.get("min_df") or (1 if kind == "words" else _fewest(rows)) for kind in kinds}
