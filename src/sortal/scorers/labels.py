"""Scores by label: in blocks that fit in memory, and mirrored where there are only two classes."""

import numpy as np

from sortal.arrays import Array

_CELLS_A_BLOCK = 1 << 22


def label_blocks(labels: int, cells_a_label: int) -> list[slice]:
    """Blocks small enough to hold densely. The two classes of a binary task stay together."""
    step = max(2, _CELLS_A_BLOCK // max(cells_a_label, 1))
    return [slice(first, min(first + step, labels)) for first in range(0, labels, step)]


def as_leads(pair: Array) -> Array:
    """Each of two columns less the other. A binary task has one boundary, so its scores must mirror each other."""
    return np.asarray(pair - pair[:, ::-1])


def mirrored(positive: int, values: Array) -> tuple[Array, Array]:
    """Both classes, the positive first, and their weights or scores: the [n, 1] `values`, and then their negatives."""
    return np.array([positive, 1 - positive]), np.hstack([values, -values])


def lead_over_others(by_label: Array, label: int) -> Array:
    """One label's row, less the mean of the others'."""
    return np.asarray((by_label[label] - by_label.mean(axis=0)) * len(by_label) / max(len(by_label) - 1, 1))


def mean_difference(own: Array) -> Array:
    """A factor for each row, whose product with the rows is the mean of those in a mask, less that of the others."""
    return np.asarray(own / max(own.sum(), 1) - ~own / max((~own).sum(), 1))
