"""Several views side by side: of the texts, and then of the other columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import hstack

from sortal.arrays import Array, Arrays, Manifest, Matrix, dense, saved_parts, sparse
from sortal.data.contributions import Contribution
from sortal.data.dataset import Dataset
from sortal.features.categories import Categories
from sortal.features.view import View
from sortal.runners.threads import Runner


@dataclass(frozen=True)
class JoinedView(View):
    parts: tuple[View, ...]
    """The main text first. A table, if there is one, is last."""

    @property
    def name(self) -> str:
        return "+".join(dict.fromkeys(part.name for part in self.parts))

    @property
    def width(self) -> int:
        return sum(part.width for part in self.parts)

    @property
    def categories(self) -> dict[str, Categories]:
        return self.parts[-1].categories

    @property
    def approximation(self) -> str | None:
        return self.parts[0].approximation

    @property
    def rows_a_chunk(self) -> int | None:
        return self.parts[0].rows_a_chunk

    def transform(self, dataset: Dataset, runner: Runner) -> Matrix:
        return side_by_side([part.transform(dataset, runner) for part in self.parts])

    def save(self) -> tuple[Manifest, Arrays]:
        manifest, arrays = saved_parts(**{f"part{at}": part for at, part in enumerate(self.parts)})
        return manifest | {"parts": len(self.parts)}, arrays

    def feature_names(self) -> list[str]:
        return [name for part in self.parts for name in part.feature_names()]

    def contributions(self, row: Dataset, features: Array, amounts: Array) -> list[Contribution]:
        return [
            found
            for part, own, places in self._split(features)
            for found in part.contributions(row, places, amounts[own])
        ]

    def strengths(self, features: Array, weights: Array) -> Array:
        strengths = np.empty(len(weights))
        for part, own, places in self._split(features):
            strengths[own] = part.strengths(places, weights[own])
        return strengths

    def words_among(self, features: Array) -> list[str]:
        return [word for part, _, places in self._split(features) for word in part.words_among(places)]

    def known_shares(self, dataset: Dataset) -> Array:
        return self.parts[0].known_shares(dataset)

    def _split(self, features: Array) -> Iterator[tuple[View, Array, Array]]:
        """Each part, a mask of its own among the features, and their places within it."""
        first = 0
        for part in self.parts:
            own = (features >= first) & (features < first + part.width)
            yield part, own, features[own] - first
            first += part.width


def side_by_side(matrices: Sequence[Matrix]) -> Matrix:
    """One matrix of them all, which is dense if the first is."""
    if isinstance(matrices[0], np.ndarray):
        return np.hstack(list(map(dense, matrices)))
    return hstack(list(map(sparse, matrices)), format="csr")
