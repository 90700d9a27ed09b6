"""Merge identical columns, such as the n-grams of one rare word.

Under a ridge penalty, k copies of a column get equal weights. So one copy, √k times as large, gives the same fit.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sortal.arrays import Array, Sparse
from sortal.compiling import kernel
from sortal.solvers.linear.rows import Rows


class Merged(NamedTuple):
    matrix: Sparse
    owners: Array
    """For each of the original columns, and for the intercept, the merged one."""
    shares: Array
    """And what it takes of that one's weight."""

    @classmethod
    def of(cls, matrix: Sparse) -> "Merged":
        rows, hashes = Rows.of(matrix), np.zeros(matrix.shape[1], np.uint64)
        _hash_columns(rows, np.random.default_rng(0).integers(2**64, size=rows.height, dtype=np.uint64), hashes)
        _, firsts, groups, sizes = np.unique(hashes, return_index=True, return_inverse=True, return_counts=True)
        kept = np.zeros(len(hashes), np.float32)
        kept[firsts] = np.sqrt(sizes)
        owners = (np.cumsum(kept > 0) - 1).astype(np.uint32)[firsts[groups]]  # The commonest still come first.
        out = Rows(np.zeros_like(rows.starts), np.empty_like(rows.columns), np.empty_like(rows.values), 0, 0.0)
        _copy_kept(rows, owners, kept, out)
        used, shape = slice(int(out.starts[-1])), (rows.height, len(sizes))
        starts = out.starts.astype(matrix.indptr.dtype)
        merged = csr_array((out.values[used], out.columns[used].view(np.int32), starts), shape=shape)
        return cls(merged, np.append(owners, len(sizes)), np.append(sizes[groups] ** -0.5, 1).astype(np.float32))

    def spread(self, weights: Array) -> Array:
        """The original columns' weights, from the merged ones'. The intercept is last in both."""
        taken: Array = weights.take(self.owners, axis=0)
        taken *= self.shares[:, None]
        return taken


@kernel
def _hash_columns(rows: Rows, salts: Array, hashes: Array) -> None:
    bits = rows.values.view(np.uint32)
    for row in range(len(salts)):
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            mixed = (salts[row] ^ np.uint64(bits[entry])) * np.uint64(0x9E3779B97F4A7C15)
            hashes[rows.columns[entry]] += mixed ^ (mixed >> np.uint64(29))


@kernel
def _copy_kept(rows: Rows, owners: Array, factors: Array, out: Rows) -> None:
    size = np.uint64(0)
    for row in range(len(rows.starts) - 1):
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            column = rows.columns[entry]
            out.columns[size], out.values[size] = owners[column], rows.values[entry] * factors[column]
            size += np.uint64(factors[column] > 0)
        out.starts[row + 1] = size
