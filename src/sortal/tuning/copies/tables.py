"""Table rows that are too alike for chance.

Near-copies agree in every category, and in every number to a tenth of its spread, references aside. A table of a few
categories repeats itself by chance, and so will new rows. So rows count as copies only where independent columns
would hardly have brought them together.
"""

import numpy as np

from sortal.arrays import Array, Matrix, dense, sparse
from sortal.data.dataset import Dataset, numbered_values
from sortal.data.fingerprints import fingerprints
from sortal.features.tables.numbers import LARGEST, mostly_full
from sortal.tuning.copies.links import components, first_rows, sizes_of

_TOLERANCE, _HALO = 0.1, 3
_ROUNDS, _COLUMNS_A_ROUND, _NEIGHBOURS = 4, 8, 2
_MOST_NEAR_COPIES = 30  # A longer chain is a dense region, and not one record.
_MOST_COLUMNS = 256
_DISTINCT_SHARE_OF_A_REFERENCE = 0.95


def row_copies(dataset: Dataset, largest: int) -> Array:
    """For each row, the first of its copies and near-copies, in sets of at most `largest`."""
    groups = np.arange(dataset.size)
    if dataset.matrix is not None and not mostly_full(dataset.matrix):
        same = first_rows(fingerprints(dataset))
        return np.where(_is_no_chance(same, _log_chances_of_entries(dataset.matrix), largest), same, groups)
    columns = _in_tolerances(dataset)
    if not len(columns):
        return groups
    same = first_rows(_keys(columns.view(np.uint64)))
    distinct = np.flatnonzero(same == groups)
    first, second = distinct[_near_pairs(columns[:, distinct])]
    near = components(dataset.size, np.append(groups, first), np.append(same, second))
    linked, log_chances = np.flatnonzero(sizes_of(near) > 1), np.zeros(dataset.size)
    for column in columns if len(linked) else ():
        ordered, own = np.sort(column), column[linked]
        within = np.searchsorted(ordered, own + 1, "right") - np.searchsorted(ordered, own - 1)
        log_chances[linked] += np.log(within / dataset.size)
    groups = np.where(_is_no_chance(same, log_chances, largest), same, groups)
    return np.where(_is_no_chance(near, log_chances, min(largest, _MOST_NEAR_COPIES)), near, groups)


def _is_no_chance(sets: Array, log_chances: Array, largest: int) -> Array:
    """A mask of the rows whose set chance would not explain. A large set needs more evidence, as columns correlate."""
    sizes = sizes_of(sets)
    return np.asarray((sizes <= largest) & (log_chances[sets] + np.log(len(sets) * sizes**2.0) < 0))


def _log_chances_of_entries(matrix: Matrix) -> Array:
    is_set = sparse(sparse(matrix, bool), np.float32)
    return np.asarray(is_set @ np.log(np.maximum(is_set.sum(axis=0), 1) / matrix.shape[0]))


def _in_tolerances(dataset: Dataset) -> Array:
    """[columns, rows], in units such that near-copies differ by at most 1."""
    numbers = list(dataset.numbers.values())
    if dataset.matrix is not None:
        numbers = list(dense(dataset.matrix[:, :: -(-dataset.matrix.shape[1] // _MOST_COLUMNS)]).T)
    columns = [100.0 * numbered_values(cells) for cells in list(dataset.categories.values())[:_MOST_COLUMNS]]
    for cells in numbers[:: len(numbers) // _MOST_COLUMNS + 1]:
        cells = np.clip(cells.astype(np.float64), -LARGEST, LARGEST)
        known = np.sort(cells[~np.isnan(cells)])
        distinct = np.count_nonzero(np.diff(known)) + 1
        if not len(known) or (distinct >= _DISTINCT_SHARE_OF_A_REFERENCE * len(cells) and not (known % 1).any()):
            continue
        low, middle, high = known[[len(known) // 6, len(known) // 2, -1 - len(known) // 6]]
        spread = (high - low) / 2 or known.std() or 1
        scaled = np.clip((cells - middle) / max(_TOLERANCE * spread, 1 / LARGEST), -1e12, 1e12)
        columns.append(np.nan_to_num(scaled, nan=1e13) + 0.0)  # Adding zero makes -0.0 the same bits as 0.0.
    return np.array(columns)


def _keys(columns: Array) -> Array:
    """A hash of each row, from [columns, rows] of 64 bits."""
    keys = np.zeros(columns.shape[1], np.uint64)
    for column in columns:
        keys = (keys ^ column) * np.uint64(0x9E3779B97F4A7C15)
        keys ^= keys >> np.uint64(29)
    return keys


def _near_pairs(columns: Array) -> Array:
    """[2, pairs]. Each round lays a coarse random grid over some columns, and compares the neighbours in a cell."""
    random, pairs = np.random.default_rng(0), []
    for _ in range(_ROUNDS):
        some = columns[random.permutation(len(columns))[:_COLUMNS_A_ROUND]]
        cells = _keys(np.floor(some / 10 + random.random((len(some), 1))).view(np.uint64))
        order = np.lexsort(((some * random.normal(size=(len(some), 1))).sum(axis=0), cells))
        pairs += [np.stack([order[lag:], order[:-lag]]) for lag in range(1, _NEIGHBOURS + 1)]
    close = np.hstack(pairs)
    gaps = np.zeros(close.shape[1])
    for column in columns:
        gaps = np.maximum(gaps, np.abs(column[close[0]] - column[close[1]]))
        close, gaps = close[:, gaps <= _HALO], gaps[gaps <= _HALO]
    # Copies stand apart from other rows. If more pairs are a little further off, the rows are merely dense.
    return close[:, gaps <= (2 * np.count_nonzero(gaps <= 1) >= len(gaps))]
