"""Tell a row that is unlike any class, with no example of such rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from sortal.arrays import Array, Arrays, Manifest, Matrix, Sparse, dense, require, saved_parts, sparse, under
from sortal.data.dataset import Dataset, LabelledData
from sortal.data.schema import Schema
from sortal.decisions.shortlist import Shortlist
from sortal.features.fitting import restore_view
from sortal.features.view import View
from sortal.methods.common.reduction import singular_axes
from sortal.objective.kernels import Kernel, Points, dense_if_faster
from sortal.runners.blas_threads import one_blas_thread
from sortal.runners.threads import Runner
from sortal.scorers.neighbour_search import at_unit_length
from sortal.scorers.stored_rows import restored_matrix, saved_matrix
from sortal.solvers.kernel.landmarks import GROUP_ROWS, distinct_rows, landmarks_of, neighbour_groups, rarest_labels

_FEWEST_CLASSES_FOR_SCORES = 5
_MOST_ROWS_KEPT = 2000
_ROWS_AT_ONCE = 1024
_PARTS, _AXES_TO_GROUP_ON = 5, 50


@dataclass(frozen=True)
class Familiarity:
    """A row is unfamiliar if its measure is under the `cut`.

    For texts in many classes, the measure is a member's top raw score, which a softmax would hide, lowered by the
    words that it does not know. Elsewhere a low score means only doubt,
    so the measure is the nearness of the nearest of some means of training rows, or of the rows themselves.
    """

    member: int
    cut: float
    floor: float = 0.0
    """The usual score of a label that a row lacks."""
    rows: Matrix | None = None
    table: View | None = None
    """The view that `rows` are in, if not the member's: a table's, or one beside trees that read raw cells."""
    are_means: bool = False
    """Whether each of `rows` is the mean of several training rows."""

    @property
    def stored_rows(self) -> int:
        """How many whole training rows it holds."""
        return 0 if self.rows is None or self.are_means else int(self.rows.shape[0])

    @staticmethod
    def goes_by_scores(data: LabelledData) -> bool:
        return bool(data.texts) and not data.labels.multi_label and len(data.labels.names) >= _FEWEST_CLASSES_FOR_SCORES

    @classmethod
    def of_scores(cls, member: int, held_out: Shortlist, share: float) -> tuple[Self, Array]:
        """The check that refuses this share of the held-out rows, and a mask of those."""
        floor = float(held_out.scores[:, -1].mean(dtype=np.float64))
        leads = held_out.scores[:, 0] - floor
        cut = float(np.quantile(leads, share))
        return cls(member, cut, floor), leads < cut

    @classmethod
    def of_rows(
        cls, member: int, matrix: Matrix, groups: Array, table: View | None, share: float, seed: int
    ) -> tuple[Self, Array]:
        """The check that refuses this share of the rows, each measured against other groups, and a mask of those."""
        kept = np.sort(np.random.default_rng(seed).permutation(len(groups))[:_MOST_ROWS_KEPT])
        check = cls(member, 0.0, 0.0, dense_if_faster(matrix[kept]), table)
        nearness = check.nearness(matrix, groups, groups[kept])
        cut = float(np.quantile(nearness, share))
        return replace(check, cut=cut), nearness < cut

    @classmethod
    def of_means(
        cls, member: int, matrix: Matrix, truth: Sparse, groups: Array, table: View | None, share: float, seed: int
    ) -> tuple["Familiarity", Array]:
        """The same with no row kept. Each row is measured against means that its own group had no part in."""
        random, (_, firsts, groups) = np.random.default_rng(seed), np.unique(groups, True, True)
        count = _PARTS * (2 if len(groups) < _MOST_ROWS_KEPT else 1)  # Of few rows, a part is missed more.
        parts, matrix = random.permutation(len(firsts))[groups] % count, dense_if_faster(matrix)
        # Near-copies share a group, and their mean would be one of them. A group that the user named may be large.
        kept = firsts if len(firsts) >= min(len(groups) / 2, _MOST_ROWS_KEPT) else distinct_rows(matrix)
        kept = random.permutation(kept)[: GROUP_ROWS * _MOST_ROWS_KEPT]
        blank, nearness = cls(member, 0.0, 0.0, None, table, are_means=True), np.zeros(len(groups), np.float32)
        rows, kinds = matrix[kept], rarest_labels(truth[kept])
        with one_blas_thread():
            places = rows if isinstance(rows, np.ndarray) else rows @ singular_axes(rows, _AXES_TO_GROUP_ON, seed)

        def of_some(own: Array) -> "Familiarity":
            with one_blas_thread():
                means = _means(rows[own], places[own], kinds[own], seed)
            return replace(blank, rows=_at_unit_length(means) if blank._kernel.name == "linear" else means)

        for part in np.unique(parts).tolist():
            if len(others := np.flatnonzero(parts[kept] != part)):
                nearness[parts == part] = of_some(others).nearness(matrix[parts == part])
        cut = float(np.quantile(nearness, share))
        return replace(of_some(np.arange(len(kept))), cut=cut), nearness < cut

    @property
    def _kernel(self) -> Kernel:
        return Kernel("linear" if self.table is None or "words" in self.table.name else "rbf")

    def unfamiliar(
        self, dataset: Dataset, views: Sequence[View], matrices: Sequence[Matrix], scores: Sequence[Array]
    ) -> Array:
        """A mask of the rows to refuse, from each member's view, matrix and scores."""
        if self.rows is None:
            return np.asarray(self.leads(dataset, views[self.member], scores[self.member]) < self.cut)
        matrix = matrices[self.member] if self.table is None else self.table.transform(dataset, Runner(1))
        return np.asarray(self.nearness(matrix) < self.cut)

    def leads(self, dataset: Dataset, view: View, scores: Array) -> Array:
        """Each row's top score over the floor, times the root of the share of its words that are known."""
        return np.asarray(np.maximum(scores.max(axis=1) - self.floor, 0) * np.sqrt(view.known_shares(dataset)))

    def nearness(self, matrix: Matrix, groups: Array | None = None, own_groups: Array | None = None) -> Array:
        """Each row's largest kernel with the rows that are kept, leaving out those of its own group."""
        assert self.rows is not None
        kernel, like = self._kernel, dense if isinstance(self.rows, np.ndarray) else sparse
        kept, found = Points.of(self.rows), np.empty(matrix.shape[0], np.float32)
        with one_blas_thread():
            for first in range(0, len(found), _ROWS_AT_ONCE):
                rows = slice(first, first + _ROWS_AT_ONCE)
                values = kernel.block(Points.of(like(matrix[rows])), kept)
                if groups is not None:
                    values[groups[rows, None] == own_groups] = 0
                found[rows] = values.max(axis=1)
        return found

    def save(self) -> tuple[Manifest, Arrays]:
        manifest, arrays = ({}, {}) if self.table is None else saved_parts(features=self.table)
        manifest |= {"member": self.member, "cut": self.cut, "floor": self.floor, "has_rows": self.rows is not None}
        manifest |= {"are_means": self.are_means}
        return manifest, arrays if self.rows is None else arrays | saved_matrix("rows", self.rows)

    @classmethod
    def restore(cls, manifest: Manifest, arrays: Arrays, schema: Schema, views: Sequence[View]) -> Self:
        member, cut, floor = int(manifest["member"]), float(manifest["cut"]), float(manifest["floor"])
        require(0 <= member < len(views) and np.isfinite(cut + floor), "the check for unfamiliar rows is out of range")
        table = (
            restore_view(manifest["features"], under("features", arrays), schema) if "features" in manifest else None
        )
        rows = restored_matrix(arrays, "rows", None, (table or views[member]).width) if manifest["has_rows"] else None
        require(rows is None or rows.shape[0], "the check for unfamiliar rows has no rows")
        return cls(member, cut, floor, rows, table, bool(manifest.get("are_means")))


def _means(rows: Matrix, places: Array, kinds: Array, seed: int) -> Matrix:
    """The means of groups of rows that are near in `places`.

    Sparse rows could be picked out of a mean by their own terms, so it keeps only the terms that several have.
    """
    if isinstance(rows, np.ndarray):
        return landmarks_of(rows, kinds, _MOST_ROWS_KEPT, 0, seed)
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
