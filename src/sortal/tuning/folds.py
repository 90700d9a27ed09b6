"""Split the rows into folds that are alike in their labels, and keep related rows together."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from sortal.arrays import Array, Sparse
from sortal.compiling import kernel
from sortal.errors import InputError
from sortal.methods.base import Fold
from sortal.reading.dataset import Dataset


@dataclass(frozen=True)
class Folds:
    rows: tuple[Array, ...]
    """The rows that each fold holds out, in rising order."""
    groups: Array
    """For each row of the data, the group that it was kept with."""

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def order(self) -> Array:
        """The held-out rows, fold after fold. Held-out scores are kept in this order."""
        return np.concatenate(self.rows)

    @cached_property
    def splits(self) -> list[Fold]:
        return [Fold(np.delete(np.arange(len(self.groups)), rows), rows) for rows in self.rows]

    @cached_property
    def sizes(self) -> Array:
        return np.array([len(rows) for rows in self.rows])

    @cached_property
    def fold_of(self) -> Array:
        """The fold of each row of `order`."""
        return np.repeat(np.arange(len(self)), self.sizes)


def make_folds(dataset: Dataset, truth: Sparse, count: int, seed: int) -> Folds:
    """Iterative stratification (Sechidis et al. 2011) over groups. There are fewer folds if groups are few."""
    groups = _groups(dataset, largest_set_of_copies=max(2, dataset.size // (2 * count)))
    sizes = np.bincount(groups)
    if len(sizes) < 2:
        raise InputError(f"{dataset.source}: all rows are in one group, so none can be held out. Check --group.")
    membership = csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
    held = (membership @ truth).tocsr()
    held.sort_indices()
    totals = np.asarray(held.sum(axis=0))

    # Groups are placed rarest label first, as common labels can still be evened out afterwards.
    by_rarity = np.argsort(totals, kind="stable")
    rank = np.full(len(sizes), len(totals))
    np.minimum.at(rank, np.repeat(np.arange(len(sizes)), np.diff(held.indptr)), np.argsort(by_rarity)[held.indices])
    order = np.lexsort((np.random.default_rng(seed).permutation(len(sizes)), -sizes, rank))
    count, chosen = min(count, len(sizes)), np.empty(len(sizes), np.int64)
    starts, labels = held.indptr.astype(np.int64), held.indices.astype(np.int64)
    _place(order, sizes, starts, labels, held.data, totals, count, chosen)
    return Folds(tuple(np.flatnonzero(chosen[groups] == fold) for fold in range(count)), groups)


def _groups(dataset: Dataset, largest_set_of_copies: int) -> Array:
    """Rows are joined by their given group, and by having the same text unless that would swamp a fold."""
    rows = np.arange(dataset.size)
    same = rows
    if dataset.texts:
        first_with: dict[tuple[str, ...], int] = {}
        texts = enumerate(zip(*dataset.texts.values(), strict=True))
        same = np.array([first_with.setdefault(text, row) for row, text in texts])
        blank = [row for text, row in first_with.items() if not any(part and not part.isspace() for part in text)]
        same = np.where((np.bincount(same)[same] > largest_set_of_copies) | np.isin(same, blank), rows, same)
    if dataset.groups is None:
        return np.unique(same, return_inverse=True)[1]

    from scipy.sparse.csgraph import connected_components  # Slow to import, and seldom needed.

    given = np.unique(dataset.groups, return_inverse=True)[1]
    links = csr_array((np.ones(dataset.size), (given, given[same])), shape=(given.max() + 1,) * 2)
    joined: Array = connected_components(links, directed=False)[1][given]
    # Stock phrases can chain many groups into one.
    swamped = np.bincount(joined)[joined] > largest_set_of_copies
    return np.unique(np.where(swamped, dataset.size + given, joined), return_inverse=True)[1]


@kernel
def _place(
    order: Array,
    sizes: Array,
    starts: Array,
    labels: Array,
    counts: Array,
    totals: Array,
    folds: int,
    chosen: Array,
) -> None:
    """Each group goes to the fold that has the smallest share of its labels, and then the fewest rows."""
    shares, filled = np.zeros((folds, len(totals))), np.zeros(folds)
    for placed, group in enumerate(order):
        best, least = 0, np.inf
        for fold in range(folds):
            crowding = 1e-12 * filled[fold] / len(order)
            for entry in range(starts[group], starts[group + 1]):
                # A rare label's evenness counts for more: one row is a larger share of it.
                crowding += shares[fold, labels[entry]] * counts[entry] / totals[labels[entry]]
            if crowding < least:
                best, least = fold, crowding
        best = placed if placed < folds else best  # No fold may stay empty.
        chosen[group] = best
        filled[best] += sizes[group]
        for entry in range(starts[group], starts[group + 1]):
            shares[best, labels[entry]] += counts[entry] / totals[labels[entry]]
