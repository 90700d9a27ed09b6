"""Count what a model cannot use in the rows that it is given."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from sortal.arrays import Sparse
from sortal.errors import counted, listed
from sortal.features.encoding import Encoder
from sortal.reading.dataset import Dataset


@dataclass(frozen=True)
class Unknowns:
    texts: int = 0
    unseen: Counter[str] = field(default_factory=Counter)
    missing: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, encoder: Encoder, dataset: Dataset, matrix: Sparse) -> "Unknowns":
        texts = 0
        if dataset.texts:
            terms = matrix if encoder.table is None else matrix[:, : encoder.text_width]
            empty = np.flatnonzero(np.diff(terms.indptr) == 0)
            texts = sum(any(cells[row].strip() for cells in dataset.texts.values()) for row in empty)
        return cls(texts, +Counter(encoder.unseen(dataset)), +Counter(dataset.missing_cells()))

    def __add__(self, other: "Unknowns") -> "Unknowns":
        return Unknowns(self.texts + other.texts, self.unseen + other.unseen, self.missing + other.missing)

    def notices(self) -> list[str]:
        kinds = {"unseen category value": self.unseen, "missing cell": self.missing}
        cells = [f"{counted(counts.total(), kind)} (in {listed(counts)})" for kind, counts in kinds.items() if counts]
        notices = [f"The model knows none of the terms in {counted(self.texts, 'text')}."] if self.texts else []
        return notices + ([f"Treated as unknown: {' and '.join(cells)}."] if cells else [])
