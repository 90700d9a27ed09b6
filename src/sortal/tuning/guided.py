"""A list of classes and a pool as matrices, beside the labelled rows."""

import numpy as np

from sortal.arrays import Array, Matrix
from sortal.data.class_list import Guide
from sortal.data.dataset import LabelledData
from sortal.encoders.encoder import SentenceEncoder
from sortal.features.embeddings import EmbeddingView
from sortal.features.terms.text import Corpus, Emphasis, Tokeniser, fewest_to_keep
from sortal.features.terms.view import TermView
from sortal.features.view import View
from sortal.methods.pool import Pool
from sortal.runners.blas_threads import one_blas_thread
from sortal.runners.threads import Runner
from sortal.scorers.class_list import ListedTexts

_EMPHASIS = Emphasis(char_weight=3.0)
_LONGEST_FOR_CHARACTERS = 500
_FEWEST_ROWS_TO_CENTRE_ON, _FEWEST_ROWS_FOR_A_FULL_SHARE = 20, 5
_MOST_POOL_ROWS, _MOST_POOL_SCORES = 20_000, 12_000_000


def most_pool_rows(classes: int) -> int:
    """Every row of the pool is set beside every other, and holds a score for every class."""
    return min(_MOST_POOL_ROWS, _MOST_POOL_SCORES // classes)


def guided_view(
    data: LabelledData, guide: Guide, encoder: SentenceEncoder | None, runner: Runner
) -> tuple[View, Matrix, Pool]:
    """A view of the texts alone, by terms or else by the encoder; the labelled rows under it; and the rest."""
    own = [guide.classes.by_label[name].texts for name in data.labels.names]
    rows = [*data.documents(), *guide.pool]
    texts = [*rows, *(one.words for its in own for one in its)]
    starts = np.cumsum([0, *map(len, own)], dtype=np.int64)
    view: View
    matrix: Matrix
    if encoder is None:
        are_short = sum(map(len, rows)) <= _LONGEST_FOR_CHARACTERS * len(rows)
        fewest = fewest_to_keep(len(texts))
        kinds = {"words": 1, "bigrams": fewest} | ({"chars": fewest} if are_short else {})
        features, matrix = Corpus(texts, Tokeniser(), runner, private=True).fit(kinds, "ltc", _EMPHASIS)
        view = TermView(features)
    else:
        pooled = encoder.encode(texts, runner)
        view = EmbeddingView(
            encoder, _centre(pooled[: len(rows), 0], ListedTexts(pooled[len(rows) :, 0], starts))[None]
        )
        matrix = view.of_pooled(pooled)
    listed = ListedTexts(matrix[len(rows) :], starts)
    return view, matrix[: data.size], Pool(listed, matrix[data.size : len(rows)])


def _centre(rows: Array, listed: ListedTexts) -> Array:
    """The mean of the rows, with each guessed class counting alike.

    The plain mean of a skewed pool lies inside its largest class, whose rows would then point nowhere.
    """
    if len(rows) < _FEWEST_ROWS_TO_CENTRE_ON:  # Their mean would give them away, and the list's texts are public.
        return np.asarray(listed.matrix.mean(axis=0, dtype=np.float64), np.float32)
    anchors = np.asarray(Pool(listed, rows).anchors)
    with one_blas_thread():
        guesses = np.concatenate(
            [(part @ anchors.T).argmax(axis=1) for part in np.array_split(rows, len(rows) // 1000 + 1)]
        )
    sizes = np.maximum(np.bincount(guesses), _FEWEST_ROWS_FOR_A_FULL_SHARE)
    return np.asarray(np.average(rows, axis=0, weights=1 / sizes[guesses]), np.float32)
