"""Fit the check for unfamiliar rows to means of the training rows. Predicting needs none of this."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from sortal.arrays import Array, Matrix, Sparse, dense, sparse
from sortal.features.view import View
from sortal.methods.common.reduced import singular_axes
from sortal.model.familiarity import MOST_ROWS_KEPT, Familiarity
from sortal.objective.kernels import dense_if_faster
from sortal.runners.blas_threads import one_blas_thread
from sortal.scorers.neighbour_search import at_unit_length
from sortal.solvers.kernel.landmarks import GROUP_ROWS, distinct_rows, landmarks_of, neighbour_groups, rarest_labels

_PARTS, _AXES_TO_GROUP_ON = 5, 50


def familiarity_of_means(
    member: int, matrix: Matrix, truth: Sparse, groups: Array, table: View | None, share: float, seed: int
) -> tuple[Familiarity, Array]:
    """As `Familiarity.of_rows`, with no row kept.

    Each row is measured against means that its own group had no part in.
    """
    random, (_, firsts, groups) = np.random.default_rng(seed), np.unique(groups, True, True)
    count = _PARTS * (2 if len(groups) < MOST_ROWS_KEPT else 1)  # Of few rows, a part is missed more.
    parts, matrix = random.permutation(len(firsts))[groups] % count, dense_if_faster(matrix)
    # Near-copies share a group, and their mean would be one of them. A group that the user named may be large.
    kept = firsts if len(firsts) >= min(len(groups) / 2, MOST_ROWS_KEPT) else distinct_rows(matrix)
    kept = random.permutation(kept)[: GROUP_ROWS * MOST_ROWS_KEPT]
    blank, nearness = Familiarity(member, 0.0, 0.0, None, table, are_means=True), np.zeros(len(groups), np.float32)
    rows, kinds = matrix[kept], rarest_labels(truth[kept])
    with one_blas_thread():
        places = rows if isinstance(rows, np.ndarray) else rows @ singular_axes(rows, _AXES_TO_GROUP_ON, seed)

    def of_some(own: Array) -> Familiarity:
        with one_blas_thread():
            means = _means(rows[own], places[own], kinds[own], seed)
        return replace(blank, rows=_at_unit_length(means) if blank.kernel.name == "linear" else means)

    for part in np.unique(parts).tolist():
        if len(others := np.flatnonzero(parts[kept] != part)):
            nearness[parts == part] = of_some(others).nearness(matrix[parts == part])
    cut = float(np.quantile(nearness, share))
    return replace(of_some(np.arange(len(kept))), cut=cut), nearness < cut


def _means(rows: Matrix, places: Array, kinds: Array, seed: int) -> Matrix:
    """The means of groups of rows that are near in `places`.

    Sparse rows could be picked out of a mean by their own terms, so it keeps only the terms that several have.
    """
    if isinstance(rows, np.ndarray):
        return landmarks_of(rows, kinds, MOST_ROWS_KEPT, 0, seed)
    groups = neighbour_groups(places, kinds, GROUP_ROWS) or [np.zeros(0, int)]
    sizes = np.array(list(map(len, groups)))
    entries = np.ones(sizes.sum(), np.float32), np.concatenate(groups), np.append(0, sizes.cumsum())
    members = csr_array(entries, (len(groups), rows.shape[0]))
    shared = (members @ rows).multiply(members @ sparse(sparse(rows, bool), np.float32) > 1)
    return sparse(shared.multiply(1 / np.maximum(sizes, 1)[:, None]))


def _at_unit_length(rows: Matrix) -> Matrix:
    """So that a tight group is no nearer to every row than a loose one."""
    scaled = at_unit_length(sparse(rows))
    return dense(scaled) if isinstance(rows, np.ndarray) else scaled
