"""Reduce a wide matrix to a few dense columns: the best by χ², and if those are still too many, a truncated SVD."""

import numpy as np
from scipy.sparse import csr_array, issparse

from sortal.arrays import Array, Matrix, Sparse
from sortal.features.terms.chi_square import term_scores, top_terms
from sortal.methods.base import Examples
from sortal.runners.threads import checkpoint
from sortal.scorers.reduced import Reduction

_SPARE_AXES = 10
_POWER_ITERATIONS = 3


def singular_axes(matrix: Matrix, count: int, seed: int) -> Array:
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


def _presence(matrix: Matrix) -> Sparse:
    """Which features each row has, for χ².

    χ² counts rows that have a feature. A number is never absent, so it counts where it is above its mean.
    """
    if issparse(matrix):
        return matrix > 0
    return csr_array(matrix > np.nansum(matrix, axis=0) / np.maximum((~np.isnan(matrix)).sum(axis=0), 1))


def fit_reduction(examples: Examples, top_features: int | str, widest: int, components: int) -> Reduction:
    """The reduction, in which more than `widest` columns become `components`, unless they are a table's own."""
    matrix = examples.matrix
    kept = np.arange(matrix.shape[1])
    if not isinstance(top_features, str) and top_features < len(kept):
        kept = top_terms(term_scores(_presence(matrix), examples.labels.matrix), top_features)
    if len(kept) <= widest or examples.levels is not None:
        return Reduction(kept)
    return Reduction(kept, singular_axes(matrix[:, kept], components, examples.seed).astype(np.float32))
