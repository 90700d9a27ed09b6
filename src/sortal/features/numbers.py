"""A ready-made matrix, brought to rows of about unit length, which is what the default grids suit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from sortal.arrays import Array, Arrays, Manifest, Sparse, stored

_FARTHEST = 1e9  # Keeps the scores of wild values finite.


@dataclass(frozen=True)
class NumberFeatures:
    centres: Array
    scales: Array

    @property
    def width(self) -> int:
        return len(self.scales)

    @classmethod
    def fit(cls, matrix: Any) -> "NumberFeatures":
        """Mostly full columns are standardised. Mostly empty ones keep their zeros and their relative sizes."""
        rows, width = matrix.shape
        values = matrix.data if issparse(matrix) else matrix
        if 2 * np.count_nonzero(values) < rows * width:
            length = np.sqrt(np.square(values, dtype=np.float64).sum() / rows)
            return cls(np.zeros(width), np.full(width, 1 / (length or 1)))
        full = np.asarray(matrix.toarray() if issparse(matrix) else matrix, np.float64)
        varies = np.ptp(full, axis=0) > 0
        spreads = np.where(varies, full.std(axis=0), np.inf)
        return cls(full.mean(axis=0), 1 / (spreads * np.sqrt(max(varies.sum(), 1))))

    def transform(self, matrix: Any) -> Sparse:
        if self.centres.any():
            matrix = (matrix.toarray() if issparse(matrix) else matrix) - self.centres
        scaled = csr_array(matrix, dtype=np.float64, copy=True)
        scaled.sum_duplicates()
        scaled.data = np.clip(scaled.data * self.scales[scaled.indices], -_FARTHEST, _FARTHEST)
        return scaled.astype(np.float32)

    def save(self) -> tuple[Manifest, Arrays]:
        return {}, {"centres": self.centres, "scales": self.scales}

    @classmethod
    def restore(cls, arrays: Arrays, width: int) -> "NumberFeatures":
        return cls(stored(arrays, "centres", np.float64, width), stored(arrays, "scales", np.float64, width))
