"""Find and count what a model cannot use in the rows that it is given."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from sortal.arrays import Array, Matrix, sparse
from sortal.data.dataset import Dataset
from sortal.errors import counted, listed
from sortal.features.embeddings import EmbeddingView
from sortal.features.joined import JoinedView
from sortal.features.terms.view import TermView
from sortal.features.view import View
from sortal.methods.common.text_scores import TextScoresView
from sortal.model.pipeline import Pipeline

_MOST_VALUES_COUNTED = 100
_OPENING = 40


@dataclass(frozen=True)
class Unknowns:
    texts: int = 0
    unseen: Counter[str] = field(default_factory=Counter)
    missing: Counter[str] = field(default_factory=Counter)
    values: Counter[str] = field(default_factory=Counter)
    """The commonest of the unseen."""
    wordless: Sequence[int] = ()
    """The rows whose text is empty or has no known word. A sum keeps none."""
    text_columns: Sequence[str] = ()
    """Those that make up that text."""

    @classmethod
    def of(cls, pipeline: Pipeline, dataset: Dataset, matrices: Sequence[Matrix]) -> "Unknowns":
        names, mask = _wordless([member.view for member in pipeline.members], dataset, matrices)
        wordless = np.flatnonzero(mask).tolist()
        unread = sum(any(dataset.texts[name][row].strip() for name in names) for row in wordless)
        unseen = {name: known.unseen(dataset.categories[name]) for name, known in pipeline.categories.items()}
        counts, values = (
            Counter({name: new.total() for name, new in unseen.items()}),
            sum(unseen.values(), Counter[str]()),
        )
        return cls(unread, +counts, +Counter(dataset.missing_cells()), values, wordless, names)

    def __add__(self, other: "Unknowns") -> "Unknowns":
        values = Counter(dict((self.values + other.values).most_common(_MOST_VALUES_COUNTED)))
        return Unknowns(self.texts + other.texts, self.unseen + other.unseen, self.missing + other.missing, values)

    def notices(self) -> list[str]:
        kinds = {"unseen category value": self.unseen, "missing cell": self.missing}
        cells = [f"{counted(counts.total(), kind)} (in {listed(counts)})" for kind, counts in kinds.items() if counts]
        notices = [f"The model knows none of the terms in {counted(self.texts, 'text')}."] if self.texts else []
        commonest = listed(value[:60] for value, _ in self.values.most_common(3))
        new = f" New: {commonest}{' and others' * (len(self.values) > 3)}."
        return notices + ([f"Treated as unknown: {' and '.join(cells)}.{new * bool(self.values)}"] if cells else [])


def _wordless(views: Sequence[View], dataset: Dataset, matrices: Sequence[Matrix]) -> tuple[Sequence[str], Array]:
    """The main text's columns, and a mask of the rows in which the model knows none of its words.

    Character n-grams match nearly any text, so they count only in a model that has nothing else.
    """
    mains = [(_main_part(view), view, matrix) for view, matrix in zip(views, matrices, strict=True)]
    readers = [(main, view, matrix) for main, view, matrix in mains if isinstance(main, TermView)]
    if not readers:
        encoder = next((main for main, _, _ in mains if isinstance(main, EmbeddingView)), None)
        return tuple(dataset.texts), np.zeros(0, bool) if encoder is None else _unreadable(encoder, dataset)
    main, view, matrix = min(
        readers, key=lambda one: (one[0].features.blocks[0].kind != "words", isinstance(one[1], TextScoresView))
    )
    if isinstance(view, TextScoresView):  # Its matrix has no terms. A text's opening nearly always settles it.
        openings = {name: [text[:_OPENING].rpartition(" ")[0] for text in own] for name, own in dataset.texts.items()}
        wordless = main.known_shares(replace(dataset, texts=openings)) == 0
        if wordless.any():
            wordless[wordless] = main.known_shares(dataset.take(np.flatnonzero(wordless))) == 0
    else:  # The first kind of term has the first columns, and the first entries of each row.
        rows = sparse(matrix)
        wordless = np.diff(rows.indptr) == 0
        wordless[~wordless] = rows.indices[rows.indptr[:-1][~wordless]] >= len(main.features.blocks[0].idf)
    return main.columns or tuple(dataset.texts), wordless


def _main_part(view: View) -> View:
    view = view.text if isinstance(view, TextScoresView) else view
    return view.parts[0] if isinstance(view, JoinedView) else view


def _unreadable(view: EmbeddingView, dataset: Dataset) -> Array:
    return np.array([not any(map(str.isalnum, text)) for text in dataset.documents()], bool)
