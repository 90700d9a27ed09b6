"""Fit the view that a classifier wants of a training set, or restore a saved one."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from sortal.arrays import Arrays, Manifest, Matrix, require, stored, under
from sortal.data.dataset import Dataset
from sortal.data.schema import Schema
from sortal.encoders.encoder import SentenceEncoder
from sortal.errors import InputError
from sortal.features.embeddings import EmbeddingView
from sortal.features.joined import JoinedView, side_by_side
from sortal.features.tables.columns import Columns, TableFeatures, restore_table
from sortal.features.tables.numbers import mostly_full
from sortal.features.tables.view import SparseMatrixView, TableView
from sortal.features.terms.text import Corpus, Emphasis, Tokeniser, fewest_to_keep, parse_kinds
from sortal.features.terms.view import TermView
from sortal.features.view import Representation, View
from sortal.runners.threads import Runner

_MOST_WORDS_IN_A_NAME = 6
_LENGTH_BESIDE_TEXT = 0.5  # A text spreads its unit length over many terms, so a column still outweighs any one.


class ViewFitter:
    """Fits views of one training set. Work that they share, such as tokenising, is done once."""

    def __init__(self, dataset: Dataset, runner: Runner, encoder: SentenceEncoder | None = None) -> None:
        self._dataset, self._runner, self._encoder = dataset, runner, encoder
        self._fields, self._corpora = text_fields(dataset), dict[object, Corpus]()

    def fit(self, settings: Mapping[str, Any], representation: Representation) -> tuple[View, Matrix]:
        """The view, and the training set's matrix under it."""
        dataset = self._dataset
        if dataset.matrix is not None and not mostly_full(dataset.matrix):
            view = SparseMatrixView.fit(dataset.matrix, as_counts=representation == Representation.COUNTS)
            return view, view.transform(dataset, self._runner)
        if not dataset.texts:
            return self._fit_table(representation)
        if representation == Representation.RAW:
            representation = Representation.TF_IDF
        parts = self._text_parts(settings, representation)
        return _joined([*parts, self._fit_table(representation)] if dataset.numbers or dataset.categories else parts)

    def fit_texts(self, settings: Mapping[str, Any], representation: Representation) -> tuple[View, Matrix]:
        """The same, of the text columns alone."""
        return _joined(self._text_parts(settings, representation))

    def _text_parts(self, settings: Mapping[str, Any], representation: Representation) -> list[tuple[View, Matrix]]:
        if "layers" in settings:
            return [self._fit_embedding(settings["layers"])]
        return list(self._fit_terms(settings, representation))

    def _fit_terms(self, settings: Mapping[str, Any], representation: Representation) -> Iterator[tuple[View, Matrix]]:
        tokeniser = Tokeniser.of(settings.get("stop_words"), settings.get("stemmer"))
        min_df = least_frequencies(settings, self._dataset.size)
        amounts = {name: settings[name] for name in ("idf_power", "char_weight", "opening") if name in settings}
        for place, (columns, length) in enumerate(self._fields):
            if (tokeniser, columns) not in self._corpora:
                texts = self._dataset if columns is None else self._dataset.select(columns)
                counted = partial(Corpus, documents := texts.documents(), tokeniser, self._runner, private=True)
                self._corpora[tokeniser, columns] = self._runner.once((tokeniser, *documents), counted)
            corpus = self._corpora[tokeniser, columns]
            try:
                features, matrix = corpus.fit(
                    min_df, str(representation), Emphasis(**amounts, opening_words=corpus.opening_words)
                )
            except InputError:
                if place:  # One short column with no terms is no reason to stop.
                    continue
                raise
            view = TermView(features, columns, length if representation == Representation.TF_IDF else 1.0)
            yield view, view.scaled(matrix)

    def _fit_embedding(self, layers: int) -> tuple[View, Matrix]:
        assert self._encoder is not None
        pooled = self._encoder.encode(self._dataset.documents(), self._runner)
        view = EmbeddingView.fit(self._encoder, pooled, layers)
        return view, view.of_pooled(pooled)

    def _fit_table(self, representation: Representation) -> tuple[View, Matrix]:
        columns = Columns.fit(self._dataset)
        cells = columns.transform(self._dataset)
        if representation == Representation.RAW:
            return TableView(columns), cells
        length = _LENGTH_BESIDE_TEXT if self._dataset.texts else 1.0
        table = TableFeatures.fit(columns, cells, None if representation == Representation.COUNTS else length)
        return TableView(table), table.encode(cells)


def _joined(parts: Sequence[tuple[View, Matrix]]) -> tuple[View, Matrix]:
    views, matrices = zip(*parts, strict=True)
    return parts[0] if len(parts) == 1 else (JoinedView(views), side_by_side(matrices))


def text_fields(dataset: Dataset) -> list[tuple[tuple[str, ...] | None, float]]:
    """The text columns that are read as one, each with its share of a row's length. None is all of them.

    In a table, a column of names or codes has a vocabulary of its own, so that a ticket's 22 is not a cabin's.
    """
    if len(dataset.texts) < 2 or not (dataset.numbers or dataset.categories):
        return [(None, 1.0)]
    filled = {name: list(filter(str.strip, cells[:: len(cells) // 1000 + 1])) for name, cells in dataset.texts.items()}
    words = {
        name: sum(len(cell.split()) + len(cell) / 40 for cell in cells) / max(len(cells), 1)
        for name, cells in filled.items()
    }
    short = sorted((name for name in words if words[name] < _MOST_WORDS_IN_A_NAME), key=lambda name: -len(filled[name]))
    prose = tuple(name for name in words if name not in short)
    if not short:
        return [(None, 1.0)]
    length = (_LENGTH_BESIDE_TEXT if prose else 1) / len(short) ** 0.5
    return [*([(prose, 1.0)] if prose else []), *(((name,), length) for name in short)]


def restore_view(manifest: Manifest, arrays: Arrays, schema: Schema) -> View:
    if "parts" in manifest:
        names = [f"part{at}" for at in range(min(int(manifest["parts"]), len(manifest)))]
        parts = tuple(restore_view(manifest[name], under(name, arrays), schema) for name in names)
        require(parts and all(part.levels is None for part in parts), "raw columns stand beside text")
        return JoinedView(parts)
    if schema.matrix_width is not None and "table" not in manifest:
        return SparseMatrixView(stored(arrays, "scales", np.float64, schema.matrix_width))
    table = TableView(restore_table(manifest["table"], under("table", arrays), schema)) if "table" in manifest else None
    if table is not None and "encoder" not in manifest and "kinds" not in manifest:
        return table
    require(schema.text_columns, "it reads text, and no column holds any")
    text = (
        EmbeddingView.restore(manifest, arrays) if "encoder" in manifest else TermView.restore(manifest, arrays, schema)
    )
    require(table is None or table.levels is None, "raw columns stand beside text")
    return text if table is None else JoinedView((text, table))


def least_frequencies(settings: Mapping[str, Any], rows: int) -> dict[str, int]:
    """For each kind of term that the settings name, how many of the rows must hold a term for it to be kept."""
    kinds = parse_kinds(settings["features"])
    return {kind: settings.get("min_df") or (1 if kind == "words" else fewest_to_keep(rows)) for kind in kinds}
