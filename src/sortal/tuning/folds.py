"""Split the rows into folds that are alike in their labels, and keep related rows together."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from sortal.arrays import Array, Sparse
from sortal.compiling import kernel
from sortal.data.dataset import Dataset
from sortal.data.warnings import DataWarning
from sortal.errors import InputError
from sortal.messages import option
from sortal.methods.base import Fold
from sortal.tuning.copies.links import components, first_rows, sizes_of
from sortal.tuning.copies.tables import row_copies
from sortal.tuning.copies.texts import identical_texts, text_copies

_SHARE_OF_STRAYS = 0.02


@dataclass(frozen=True)
class Folds:
    splits: list[Fold]
    parts: Array
    """For each row of `order`, the part that it is judged in: its fold, unless there is only one."""
    groups: Array
    """For each row of the data, the group that it was kept with."""
    scheme: str
    final_rows: Array | None = None
    """The rows of the final fit, if not all."""
    warnings: Sequence[DataWarning] = ()
    prior_ratios: Array | None = None
    """For each class, how many times commoner it is since it first appeared than in the held-out periods."""
    plain: "Folds | None" = None
    """Folds of all the rows, if these hold out only the few that were drawn at random."""

    @cached_property
    def order(self) -> Array:
        """The held-out rows, fold after fold. Held-out scores are kept in this order."""
        return np.concatenate([fold.held_out for fold in self.splits])

    @cached_property
    def sizes(self) -> Array:
        return np.array([len(fold.held_out) for fold in self.splits])

    @property
    def part_count(self) -> int:
        return int(self.parts.max()) + 1


def make_folds(dataset: Dataset, truth: Sparse, count: int, seed: int) -> Folds:
    """Stratified folds: `count` of them, or fewer if there are fewer groups."""
    groups = related_rows(dataset, count)
    if not groups.any():
        remedy = "Check " + option("group") + "."
        raise InputError("all rows are in one group, so none can be held out.", remedy=remedy, place=dataset.source)
    strict = related_rows(dataset, count, near=False)
    if strict.max() - groups.max() <= _SHARE_OF_STRAYS * dataset.size:
        # A few near-copies just join their first, so that finding them does not deal every other row anew.
        fold_of = stratify(truth, strict, count, seed)[first_rows(groups)]
    else:
        fold_of = stratify(truth, groups, count, seed)
    splits = [Fold(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)) for fold in np.unique(fold_of)]
    return Folds(splits, np.sort(fold_of), groups, f"{len(splits)}-fold, cross-fitted")


def hold_out(split: Fold, truth: Sparse, groups: Array, seed: int, what: str) -> Folds:
    """One fit. Its held-out rows are cut into parts, so that the estimate can still be cross-fitted."""
    parts = stratify(truth[split.held_out], groups[split.held_out], 5, seed)
    if not parts.any():
        raise InputError(f"The {what} has only one distinct row or group. It needs at least two.")
    rows = split.held_out[np.argsort(parts, kind="stable")]
    return Folds([Fold(split.training, rows)], np.sort(parts), groups, f"{what} of {len(rows):,} rows, cross-fitted")


def first_folds(folds: Folds, truth: Sparse, count: int, seed: int) -> Folds:
    if count == 1:
        return hold_out(folds.splits[0], truth, folds.groups, seed, "hold-out")
    return Folds(folds.splits[:count], folds.parts[: folds.sizes[:count].sum()], folds.groups, f"first {count} folds")


def stratify(truth: Sparse, groups: Array, count: int, seed: int) -> Array:
    """Each row's fold, by iterative stratification (Sechidis et al. 2011) over the groups."""
    groups = np.unique(groups, return_inverse=True)[1]
    sizes = np.bincount(groups)
    membership = csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
    held = (membership @ truth).tocsr()
    held.sort_indices()
    totals: Array = np.asarray(held.sum(axis=0))

    # Groups are placed rarest label first, as common labels can still be evened out afterwards.
    by_rarity = np.argsort(totals, kind="stable")
    rank = np.full(len(sizes), len(totals))
    np.minimum.at(rank, np.repeat(np.arange(len(sizes)), np.diff(held.indptr)), np.argsort(by_rarity)[held.indices])
    order = np.lexsort((np.random.default_rng(seed).permutation(len(sizes)), -sizes, rank))
    count, chosen = min(count, len(sizes)), np.empty(len(sizes), np.int64)
    starts, labels = held.indptr.astype(np.int64), held.indices.astype(np.int64)
    _place(order, sizes, starts, labels, held.data, totals, count, chosen)
    return np.asarray(chosen[groups])


def related_rows(dataset: Dataset, folds: int, near: bool = True) -> Array:
    """Each row's group.

    Rows are joined by their given group, and by being copies or near-copies unless that would swamp a fold.
    Without `near`, only identical texts are copies.
    """
    largest = max(2, dataset.size // (2 * folds))
    if dataset.texts:
        same = (text_copies if near else identical_texts)(dataset.documents(), largest)
    else:
        same = row_copies(dataset, largest) if near else np.arange(dataset.size)
    if dataset.groups is None:
        return np.unique(same, return_inverse=True)[1]
    given = np.unique(dataset.groups, return_inverse=True)[1]
    joined = components(given.max() + 1, given, given[same])[given]
    # Stock phrases can chain many groups into one.
    return np.unique(np.where(sizes_of(joined) > largest, dataset.size + given, joined), return_inverse=True)[1]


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
