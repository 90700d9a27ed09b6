"""Tell a row that is unlike any class, with no example of such rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sortal.arrays import Array, Arrays, Manifest, Matrix, dense, require, saved_parts, sparse, under
from sortal.data.dataset import Dataset, LabelledData
from sortal.data.schema import Schema
from sortal.decisions.shortlist import Shortlist
from sortal.features.fitting import restore_view
from sortal.features.view import View
from sortal.objective.kernels import Kernel, Points, dense_if_faster
from sortal.runners.blas_threads import one_blas_thread
from sortal.runners.threads import Runner
from sortal.scorers.stored_rows import restored_matrix, saved_matrix

_FEWEST_CLASSES_FOR_SCORES = 5
MOST_ROWS_KEPT = 2000
_ROWS_AT_ONCE = 1024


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
        return (
            bool(data.texts)
            and not data.labels.kind.multi_label
            and len(data.labels.names) >= _FEWEST_CLASSES_FOR_SCORES
        )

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
        kept = np.sort(np.random.default_rng(seed).permutation(len(groups))[:MOST_ROWS_KEPT])
        check = cls(member, 0.0, 0.0, dense_if_faster(matrix[kept]), table)
        nearness = check.nearness(matrix, groups, groups[kept])
        cut = float(np.quantile(nearness, share))
        return replace(check, cut=cut), nearness < cut

    @property
    def kernel(self) -> Kernel:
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
        kernel, like = self.kernel, dense if isinstance(self.rows, np.ndarray) else sparse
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
