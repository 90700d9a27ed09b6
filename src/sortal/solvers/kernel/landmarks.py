"""Points that stand for the rows without being any of them: means of small groups of neighbours.

That is microaggregation (Defays and Nanopoulos 1993). No row is in two groups, so the means give fewer equations than
there are rows, and copies of a row count once.
"""

from collections.abc import Iterator

import numpy as np

from sortal.arrays import Array, Matrix, Sparse
from sortal.compiling import kernel
from sortal.runners.threads import checkpoint

GROUP_ROWS, FEWEST_ROWS = 5, 3
_TOO_NEAR, _LEAST_SCATTER = 0.02, 0.05  # As shares of the rows' variance.
_POWER_ITERATIONS = 4


def distinct_rows(matrix: Matrix) -> Array:
    """The place of the first copy of each row, in order."""
    if isinstance(matrix, np.ndarray):
        keys = [hash(row.tobytes()) for row in matrix]
    else:
        spans = map(slice, matrix.indptr[:-1], matrix.indptr[1:])
        keys = [hash(matrix.indices[span].tobytes() + matrix.data[span].tobytes()) for span in spans]
    return np.sort(np.unique(keys, return_index=True)[1])


def rarest_labels(truth: Sparse) -> Array:
    """Each row's rarest label, or −1 if it has none."""
    owners, counts = np.repeat(np.arange(truth.shape[0]), np.diff(truth.indptr)), truth.sum(axis=0)
    by_rarity = truth.indices[np.lexsort((truth.indices, counts[truth.indices], owners))]
    return np.where(np.diff(truth.indptr), np.append(by_rarity, -1)[truth.indptr[:-1]], -1)


def neighbour_groups(rows: Array, kinds: Array, size: int) -> list[Array]:
    """Disjoint groups of about `size` near rows of one kind. Kinds too rare for a group are pooled."""
    _, kinds, counts = np.unique(kinds, return_inverse=True, return_counts=True)
    kinds = np.where(counts[kinds] < FEWEST_ROWS, -1, kinds)
    rows, order = np.ascontiguousarray(rows, np.float32), np.argsort(kinds, kind="stable")
    parts = np.split(order, np.flatnonzero(np.diff(kinds[order])) + 1)
    return [group for part in parts if len(part) >= FEWEST_ROWS for group in _halved(rows, part, size)]


def _halved(rows: Array, places: Array, size: int) -> Iterator[Array]:
    """The groups that come of cutting across the principal axis again and again (Boley 1998)."""
    waiting = [places]
    while waiting:
        checkpoint()
        places = waiting.pop()
        if (count := len(places) // size) < 2:
            yield places
            continue
        along = _along_principal_axis(rows, places)
        least = max(count // 8, 1)  # Outliers must not be peeled off a group at a time.
        cut = size * min(max(round(np.count_nonzero(along < 0) / size), least), count - least)
        ordered = places[np.argsort(along, kind="stable")]
        waiting += [ordered[:cut], ordered[cut:]]


@kernel
def _along_principal_axis(rows: Array, places: Array) -> Array:
    """Where these rows lie on it, by power iteration from the one that is farthest from their mean."""
    width, along = rows.shape[1], np.zeros(len(places))
    mean, axis = np.zeros(width), np.zeros(width)
    for place in places:
        for j in range(width):
            mean[j] += rows[place, j] / len(places)
    farthest, longest = 0, 0.0
    for i in range(len(places)):
        square = 0.0
        for j in range(width):
            square += (rows[places[i], j] - mean[j]) ** 2
        if square > longest:
            farthest, longest = i, square
    along[farthest] = 1.0
    for _ in range(1 + _POWER_ITERATIONS):
        for j in range(width):
            axis[j] = 0.0
        for i in range(len(places)):
            row, factor = rows[places[i]], along[i] / (longest or 1.0)
            for j in range(width):
                axis[j] += factor * (row[j] - mean[j])
        for i in range(len(places)):
            row, total = rows[places[i]], 0.0
            for j in range(width):
                total += axis[j] * (row[j] - mean[j])
            along[i] = total
    return along


@kernel
def _summarise(rows: Array, group: Array, mean: Array, variances: Array) -> float:
    """The squared distance from the group's mean to its nearest row. It fills `mean`, and adds to `variances`."""
    for j in range(len(mean)):
        total, present = 0.0, 0
        for place in group:
            total, present = total + rows[place, j], present + (rows[place, j] != 0)
        mean[j] = total / len(group) if present > 1 else 0.0
    nearest = np.inf
    for place in group:
        distance = 0.0
        for j in range(len(mean)):
            square = (rows[place, j] - mean[j]) ** 2
            distance += square
            variances[j] += square / len(group)
        nearest = min(nearest, distance)
    return nearest


def landmarks_of(rows: Array, kinds: Array, most: int, least: int, seed: int) -> Array:
    """[landmarks, columns] for distinct rows: their groups' means, and up to `least`, points drawn around those.

    A feature that one row of a group alone has is left out of the mean, as it would mark that row.
    A mean that falls almost on one of its rows, as that of near-copies does, is moved at random too.
    """
    rows = np.ascontiguousarray(rows, np.float32)
    random, variances = np.random.default_rng(seed), rows.var(axis=0)
    groups = neighbour_groups(rows, kinds, max(GROUP_ROWS, -(-len(rows) // most)))
    groups = [groups[place] for place in random.permutation(len(groups))[:most]]
    means, within = np.empty((len(groups), rows.shape[1]), np.float32), np.zeros(rows.shape[1])
    nearest = np.array([_summarise(rows, *pair, within) for pair in zip(groups, means, strict=True)])
    if not groups:  # One or two distinct rows, which even their mean would give away.
        return np.zeros((1, rows.shape[1]), np.float32)
    count = max(len(means), least)
    landmarks, moves = means[np.arange(count) % len(means)], np.ones(count, bool)
    moves[: len(means)] = nearest < _TOO_NEAR * variances.sum()
    spreads = np.sqrt(np.maximum(within / len(groups), _LEAST_SCATTER * variances))
    landmarks[moves] += spreads * random.standard_normal((np.count_nonzero(moves), rows.shape[1]), np.float32)
    return landmarks
