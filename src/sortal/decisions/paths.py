"""Probabilities that agree at every level of a tree, and the likeliest path through it."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from sortal.arrays import Array
from sortal.targets.levels import Paths, Tree, membership

MEASURED = 16
"""Calibration sees only so many of a row's classes. Of the others it knows just the sum."""
TINY = 1e-12


def consistent(tree: Tree, labels: Array, above: Mapping[int, Array], share: float) -> Array:
    """[rows, labels], from the labels' own probabilities and those of models for the levels `above`.

    Going down, a level's unlikely classes split their sum as the level above would. Going up, each parent mixes its
    own model's probability, by `share`, with its children's sum, and the children keep their proportions.
    """
    if not above:
        return labels
    last = len(tree.at) - 1
    levels, own = [*sorted(above), last], {**above, last: labels}
    for upper, level in pairwise(levels):
        if own[level].shape[1] > MEASURED:
            parents = tree.parents(level, upper)
            tail = np.minimum(own[level], np.partition(own[level], -MEASURED, axis=1)[:, -MEASURED, None])
            spread = _rescaled(tail + TINY, parents, own[upper])
            own[level] = own[level] - tail + spread * tail.sum(axis=1, keepdims=True)
    mixed = own[last] + TINY
    for level in levels[-2::-1]:
        sums = mixed @ membership(tree.groups[level])
        mixed = mixed * (1 - share + share * own[level] / sums)[:, tree.groups[level]]
    return np.asarray(mixed / mixed.sum(axis=1, keepdims=True))


def _rescaled(chances: Array, groups: Array, totals: Array) -> Array:
    return np.asarray(chances * (totals / (chances @ membership(groups)))[:, groups])


def likeliest_paths(tree: Tree, probabilities: Array, best: Array | None = None) -> Paths:
    """The paths to the `best` labels, or else those whose right levels are expected to be worth the most."""
    of_nodes = [probabilities @ membership(groups) for groups in tree.groups]
    if best is None:
        levels = zip(of_nodes, tree.groups, tree.worths, strict=True)
        best = np.asarray(sum((worth * own)[:, groups] for own, groups, worth in levels)).argmax(axis=1)
    rows, depths = np.arange(len(best)), tree.lengths[best]
    chances = np.column_stack([own[rows, groups[best]] for own, groups in zip(of_nodes, tree.groups, strict=True)])
    return Paths(best, np.minimum(chances, 1) * (np.arange(len(of_nodes)) < depths[:, None]), depths)
