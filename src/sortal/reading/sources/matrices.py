"""Features that arrive ready-made, as a dense or sparse matrix."""

from numbers import Real
from typing import Any, cast

import numpy as np
from scipy.sparse import csr_array, issparse

from sortal.arrays import Matrix, Sparse, sparse
from sortal.errors import InputError


def is_matrix(data: Any) -> bool:
    if isinstance(data, np.ndarray):
        return data.ndim > 1 or (data.size > 0 and data.dtype.kind in "biufc")
    if isinstance(data, list | tuple) and data and isinstance(data[0], list | tuple | np.ndarray):
        return all(isinstance(value, Real | np.bool_) for value in np.asarray(data[0], dtype=object).flat)
    return bool(issparse(data))


def checked_matrix(data: Any, what: str = "the matrix") -> Matrix:
    """Finite float32 or float64 numbers: in C order, or as rows with sorted and unrepeated indices."""
    try:
        matrix: Any = data if issparse(data) else np.asarray(data)
        if matrix.dtype.kind not in "biufO":
            raise TypeError(f"its type is {matrix.dtype}")
        dtype = np.float32 if matrix.dtype == np.float32 else np.float64
        matrix = _sparse_rows(matrix, dtype) if issparse(matrix) else np.ascontiguousarray(matrix, dtype)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"Cannot read {what} as rows of numbers: {str(error).rstrip('.')}. Texts go in a flat list, or in a frame."
        ) from None
    if matrix.ndim != 2 or matrix.shape[1] == 0:
        raise InputError(
            f"Expected {what} to have rows and at least one column, but its shape is {matrix.shape}. "
            "Reshape it to (rows, columns)."
        )
    _refuse_non_finite(matrix, what)
    return cast(Matrix, matrix)


def _sparse_rows(data: Any, dtype: type) -> Sparse:
    matrix = sparse(data, dtype)
    matrix.check_format(full_check=True)  # Compiled loops will trust the indices.
    if not matrix.has_canonical_format:
        matrix = matrix.copy()  # The caller's arrays are not ours to reorder.
        matrix.sum_duplicates()
    return matrix


def _refuse_non_finite(matrix: Matrix, what: str) -> None:
    if np.isfinite(matrix.data if issparse(matrix) else matrix).all():
        return
    entries = csr_array(matrix).tocoo()
    at = np.flatnonzero(~np.isfinite(entries.data))[0]
    raise InputError(
        f"Row {entries.row[at] + 1}, column {entries.col[at] + 1} of {what} (counting from 1) "
        f"is {entries.data[at]}. Replace it with a finite number.",
        row=int(entries.row[at]) + 1,
        column=str(entries.col[at] + 1),
    )
