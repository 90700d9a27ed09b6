"""Count what a model cannot use in the rows that it is given."""

from collections import Counter

import numpy as np

from sortal.arrays import Sparse
from sortal.errors import counted, listed
from sortal.features.encoding import Encoder
from sortal.reading.dataset import Dataset


class Unknowns:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder, self._texts = encoder, 0
        self._unseen: Counter[str] = Counter()
        self._missing: Counter[str] = Counter()

    def add(self, dataset: Dataset, matrix: Sparse) -> None:
        if dataset.texts:
            terms = matrix if self._encoder.table is None else matrix[:, : self._encoder.text_width]
            empty = np.flatnonzero(np.diff(terms.indptr) == 0)
            self._texts += sum(any(texts[row].strip() for texts in dataset.texts.values()) for row in empty)
        self._unseen += Counter(self._encoder.unseen(dataset))
        self._missing += Counter({name: int(np.isnan(cells).sum()) for name, cells in dataset.numbers.items()})
        self._missing += Counter({name: cells.count(None) for name, cells in dataset.categories.items()})

    def notices(self) -> list[str]:
        kinds = {"unseen category value": self._unseen, "missing cell": self._missing}
        cells = [f"{counted(counts.total(), kind)} (in {listed(counts)})" for kind, counts in kinds.items() if counts]
        notices = [f"The model knows none of the terms in {counted(self._texts, 'text')}."] if self._texts else []
        return notices + ([f"Treated as unknown: {' and '.join(cells)}."] if cells else [])
