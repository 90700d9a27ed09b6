"""Tell a few rows of vectors, such as embeddings or spectra, from a table whose columns each mean something."""

import numpy as np

from sortal.arrays import Array, Sparse, dense
from sortal.data.dataset import LabelledData
from sortal.features.tables.numbers import mostly_full

_FEWEST_COLUMNS, _MOST_ROWS_A_COLUMN = 100, 4
_CELLS_A_BLOCK = 1 << 18
_DEVIATIONS_BEYOND_CHANCE = 2


def looks_like_vectors(data: LabelledData) -> bool:
    """Whether there are few rows of many numbers, none of which says far more of the label than the others do."""
    width = len(data.numbers) if data.matrix is None else data.matrix.shape[1]
    if data.texts or data.categories or width < max(_FEWEST_COLUMNS, data.size / _MOST_ROWS_A_COLUMN):
        return False
    if data.matrix is not None and not mostly_full(data.matrix):
        return False
    columns = list(data.numbers.values()) if data.matrix is None else dense(data.matrix).T
    step = max(1, _CELLS_A_BLOCK // data.size)
    blocks = (np.array(columns[first : first + step]) for first in range(0, width, step))
    # The cube root of a χ² is close to normal, and the largest of n normals is about √(2 ln n) deviations out.
    roots = np.cbrt(np.hstack([strengths(block, data.labels.matrix) for block in blocks]))
    low, middle, high = np.quantile(roots, [1 / 6, 1 / 2, 5 / 6], axis=1)
    reach = np.sqrt(2 * np.log(width)) + _DEVIATIONS_BEYOND_CHANCE
    return bool((roots.max(axis=1) <= middle + reach * (high - low) / 2).all())


def strengths(columns: Array, truth: Sparse) -> Array:
    """[2, columns]: Kruskal and Wallis's χ² of the labels on a column's ranks, and on their distance from the middle.

    Ties go in a random order, so the order of the rows says nothing.
    """
    order = np.random.default_rng(0).permutation(columns.shape[1])
    places, members = np.argsort(columns[:, order], axis=1, kind="stable"), truth[order].T.astype(np.float64)
    sizes, found = np.maximum(members.sum(axis=1), 1), []
    ranks = np.arange(len(order)) - (len(order) - 1) / 2
    for values in (ranks, np.abs(ranks) - np.abs(ranks).mean()):
        coded = np.empty(columns.shape)
        np.put_along_axis(coded, places, values / (values.std() or 1), axis=1)
        found.append((1 / sizes) @ np.square(members @ coded.T))
    return np.array(found)
