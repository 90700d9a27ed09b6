"""χ² selection as two settings of a method, fitted on the same rows as the method."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from sortal.arrays import Array, Sparse, squared
from sortal.features.terms.chi_square import SELECTIONS, ranked_terms
from sortal.methods.base import Examples
from sortal.methods.settings import Grid, Setting, Settings, at_least, choice, or_word
from sortal.runners.once import Once

_FEWEST_TERMS = 1000


TOP_FEATURES = Setting("top_features", or_word(at_least(1, int), all="all"))
SELECTION_SETTINGS = (TOP_FEATURES, Setting("selection", choice(SELECTIONS)))


def looks_like_terms(matrix: Sparse) -> bool:
    """Whether the rows are texts: never negative, and either very wide or of unit length."""
    if matrix.data.min(initial=0) < 0:
        return False
    if matrix.shape[1] >= _FEWEST_TERMS:
        return True
    squares = squared(matrix).sum(axis=1)
    return bool(np.allclose(squares[squares > 0], 1, atol=1e-3))


def selection_grid(examples: Examples, counts: Sequence[int]) -> Grid:
    """All terms, and each count that drops at least a third of them."""
    fewer = [count for count in counts if 1.5 * count <= examples.matrix.shape[1]]
    return {"top_features": ("all", *(fewer if looks_like_terms(examples.sparse) else ()))}


def selection_of(settings: Settings) -> tuple[str, int] | None:
    """How terms are ranked and how many are kept; None if all are."""
    count = settings.get("top_features", "all")
    return None if count == "all" else (settings.get("selection", "max"), count)


@dataclass(frozen=True)
class SelectedTerms:
    """The terms that a fit may use."""

    ranked: Array | None = None
    """Their columns, in a row for each label or in one that all share. None keeps every term."""

    @property
    def by_label(self) -> bool:
        return self.ranked is not None and len(self.ranked) > 1

    def of_label(self, label: int) -> Array | None:
        return None if self.ranked is None else self.ranked[label if self.by_label else 0]

    def union(self, features: int) -> Array:
        """In rising order, the columns that any label keeps."""
        return np.arange(features, dtype=np.int32) if self.ranked is None else np.unique(self.ranked)


class Selector:
    """Ranks the terms on some rows, once for all the candidates and only if one of them asks."""

    def __init__(self, examples: Examples, candidates: Sequence[Settings], rows: Array | None = None) -> None:
        self._examples, self._rows, self._features = examples, rows, examples.matrix.shape[1]
        wanted = sorted(found for found in map(selection_of, candidates) if found and found[1] < self._features)
        # Sorted, so that each way of ranking is left with its largest count.
        self._rankings = {way: Once(partial(self._rank, way, count)) for way, count in wanted}

    def select(self, settings: Settings) -> SelectedTerms:
        found = selection_of(settings)
        if found is None or found[1] >= self._features:
            return SelectedTerms()
        way, count = found
        return SelectedTerms(self._rankings[way]()[:, :count])

    def _rank(self, way: str, count: int) -> Array:
        seen = self._examples if self._rows is None else self._examples.take(self._rows)
        return ranked_terms(seen.sparse, seen.labels.matrix, way, count)
