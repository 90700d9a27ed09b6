"""Narrow a wide matrix to a few dense columns: the best by χ², and if those are still too many, a truncated SVD."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, issparse

from sortal.arrays import Array, Arrays, Sparse, require, stored
from sortal.features.chi_square import term_scores, top_terms
from sortal.methods.base import Examples
from sortal.runners.threads import checkpoint

_SPARE_AXES = 10
_POWER_ITERATIONS = 3


@dataclass(frozen=True)
class Reduction:
    kept: Array
    """Columns, in rising order."""
    axes: Array | None = None
    """Kept columns by components."""

    @property
    def width(self) -> int:
        return len(self.kept) if self.axes is None else int(self.axes.shape[1])

    @classmethod
    def fit(cls, examples: Examples, top_features: int | str, widest: int, components: int) -> "Reduction":
        """More than `widest` columns become `components`, unless they are a table's own."""
        matrix = examples.matrix
        kept = np.arange(matrix.shape[1])
        if not isinstance(top_features, str) and top_features < len(kept):
            kept = top_terms(term_scores(_presence(matrix), examples.labels.matrix), top_features)
        if len(kept) <= widest or examples.levels is not None:
            return cls(kept)
        return cls(kept, singular_axes(matrix[:, kept], components, examples.seed).astype(np.float32))

    def apply(self, matrix: Sparse) -> Array:
        rows = matrix if len(self.kept) == matrix.shape[1] else matrix[:, self.kept]
        if self.axes is not None:
            rows = rows @ self.axes
        return np.asarray(rows.toarray() if issparse(rows) else rows, np.float64)

    def described(self, features: int) -> str:
        steps = [f"χ² keeps {len(self.kept):,} of {features:,} features"] if len(self.kept) < features else []
        steps += [] if self.axes is None else [f"truncated SVD to {self.width:,} components"]
        return ", then ".join(steps) or "none"

    def save(self) -> Arrays:
        return {"kept": self.kept.astype(np.int64)} | ({} if self.axes is None else {"axes": self.axes})

    @classmethod
    def restore(cls, arrays: Arrays, features: int, has_axes: bool) -> "Reduction":
        kept = stored(arrays, "kept", np.int64, None)
        in_order = len(kept) and kept[0] >= 0 and kept[-1] < features and (kept[1:] > kept[:-1]).all()
        require(in_order, "the kept features are out of order")
        return cls(kept, stored(arrays, "axes", np.float32, len(kept), None) if has_axes else None)


def singular_axes(matrix: Sparse, count: int, seed: int) -> Array:
    """The leading right singular vectors, as columns, by subspace iteration (Halko, Martinsson and Tropp 2011)."""
    matrix = matrix.astype(np.float64)
    images = np.random.default_rng(seed).standard_normal((matrix.shape[0], min(count + _SPARE_AXES, *matrix.shape)))
    for _ in range(1 + _POWER_ITERATIONS):
        checkpoint()
        basis = np.linalg.qr(matrix.T @ images).Q
        images = matrix @ basis
    squares, turns = np.linalg.eigh(images.T @ images)
    rank = max(1, int((squares > 1e-10 * squares[-1]).sum()))
    return np.asarray(basis @ turns[:, ::-1][:, : min(count, rank)])


def _presence(matrix: Array | Sparse) -> Sparse:
    """χ² counts rows that have a feature. A number is never absent, so it counts where it is above its mean."""
    if issparse(matrix):
        return matrix > 0
    return csr_array(matrix > np.nansum(matrix, axis=0) / np.maximum((~np.isnan(matrix)).sum(axis=0), 1))
