"""Find and count what a model cannot use in the rows that it is given."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from sortal.arrays import Array, Matrix, sparse
from sortal.data.dataset import Dataset
from sortal.encoders.encoder import SentenceEncoder
from sortal.errors import counted, listed
from sortal.features.embeddings import EmbeddingView
from sortal.features.joined import JoinedView
from sortal.features.terms.view import TermView
from sortal.features.view import View
from sortal.model.pipeline import Pipeline
from sortal.scorers.registry import CLASS_LIST
from sortal.scorers.text_scores import TextScoresView

_MOST_VALUES_COUNTED = 100
_OPENING, _CHARACTERS_TO_TOKENISE = 40, 500
_FEWEST_BYTES_OF_A_STEM = 3  # Three letters, or one Chinese character.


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
    cut: Sequence[int] = ()
    """The rows whose text goes on past what an encoder reads. A sum keeps only `cut_texts`, their count."""
    cut_texts: int = 0

    @classmethod
    def of(cls, pipeline: Pipeline, dataset: Dataset, matrices: Sequence[Matrix]) -> "Unknowns":
        views = [member.view for member in pipeline.members]
        # The list's vocabulary has the pool's words too.
        listed_view = next(
            (one.view for one in pipeline.members if one.method == CLASS_LIST and one.view.name == "words"), None
        )
        (names, mask), encoder = _wordless(views, listed_view, dataset, matrices), _encoder_of(views)
        cut = [] if encoder is None else np.flatnonzero(encoder.cut_texts(dataset.documents())).tolist()
        wordless = np.flatnonzero(mask).tolist()
        unread = sum(any(dataset.texts[name][row].strip() for name in names) for row in wordless)
        unseen = {name: known.unseen(dataset.categories[name]) for name, known in pipeline.categories.items()}
        counts = Counter({name: new.total() for name, new in unseen.items()})
        values = sum(unseen.values(), Counter[str]())
        return cls(unread, +counts, +Counter(dataset.missing_cells()), values, wordless, names, cut, len(cut))

    def __add__(self, other: "Unknowns") -> "Unknowns":
        values = Counter(dict((self.values + other.values).most_common(_MOST_VALUES_COUNTED)))
        sums = self.texts + other.texts, self.unseen + other.unseen, self.missing + other.missing
        return Unknowns(*sums, values, cut_texts=self.cut_texts + other.cut_texts)

    def notices(self) -> list[str]:
        kinds = {"unseen category value": self.unseen, "missing cell": self.missing}
        cells = [f"{counted(counts.total(), kind)} (in {listed(counts)})" for kind, counts in kinds.items() if counts]
        notices = [f"The model knows none of the terms in {counted(self.texts, 'text')}."] if self.texts else []
        notices += [f"The encoder missed the end of {counted(self.cut_texts, 'text')}."] if self.cut_texts else []
        commonest = listed(value[:60] for value, _ in self.values.most_common(3))
        new = f" New: {commonest}{' and others' * (len(self.values) > 3)}."
        return notices + ([f"Treated as unknown: {' and '.join(cells)}.{new * bool(self.values)}"] if cells else [])


def _wordless(
    views: Sequence[View], listed_view: View | None, dataset: Dataset, matrices: Sequence[Matrix]
) -> tuple[Sequence[str], Array]:
    """The main text's columns, and a mask of the rows in which the model knows none of its words.

    Character n-grams match nearly any text, so they count only in a model that has nothing else.
    """
    mains = [(_main_part(view), view, matrix) for view, matrix in zip(views, matrices, strict=True)]
    readers = [(main, view, matrix) for main, view, matrix in mains if isinstance(main, TermView)]
    if not readers:
        encoder = _encoder_of(views)
        unread = [] if encoder is None else [not _knows_a_word(encoder, text) for text in dataset.documents()]
        return tuple(dataset.texts), np.array(unread, bool)
    main, view, matrix = min(
        readers,
        key=lambda one: (
            one[0].features.blocks[0].kind != "words",
            isinstance(one[1], TextScoresView),
            one[1] is not listed_view,
        ),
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


def _knows_a_word(encoder: SentenceEncoder, text: str) -> bool:
    """Whether some piece of the text's opening is a word, or much of one. Any gibberish has known single letters."""
    opening = text.strip()[:_CHARACTERS_TO_TOKENISE]
    words = set(re.findall(r"\w+", opening))
    pieces = (opening[start:end].strip() for start, end in encoder.known_pieces(opening))
    return any(one.isalnum() and (one in words or len(one.encode()) >= _FEWEST_BYTES_OF_A_STEM) for one in pieces)


def _encoder_of(views: Sequence[View]) -> SentenceEncoder | None:
    return next((main.encoder for main in map(_main_part, views) if isinstance(main, EmbeddingView)), None)
