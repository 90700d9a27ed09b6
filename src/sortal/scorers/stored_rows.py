"""Sparse rows and chosen columns in a model file."""

from typing import TypeVar, cast

import numpy as np
from scipy.sparse import csr_array

from sortal.arrays import Array, Arrays, Matrix, Sparse, prefixed, require, stored, stored_offsets, under

_Rows = TypeVar("_Rows", bound=Matrix)


def saved_rows(name: str, rows: Sparse) -> dict[str, Array]:
    offsets, columns = rows.indptr.astype(np.int64), rows.indices.astype(np.int32)
    return prefixed(name, {"offsets": offsets, "columns": columns, "values": rows.data})


def restored_rows(arrays: Arrays, name: str, dtype: type, height: int | None, width: int) -> Sparse:
    own = under(name, arrays)
    values = stored(own, "values", dtype, None)
    columns = stored(own, "columns", np.int32, len(values))
    offsets = stored_offsets(own, "offsets", height, len(values))
    require(((columns >= 0) & (columns < width)).all(), f"a column of {name} is out of range")
    return csr_array((values.copy(), columns.copy(), offsets.copy()), shape=(len(offsets) - 1, width))


def restored_columns(arrays: Arrays, features: int) -> Array:
    columns = stored(arrays, "columns", np.int32, None)
    in_range = len(columns) > 0 and columns[0] >= 0 and columns[-1] < features
    require(in_range and (columns[1:] > columns[:-1]).all(), "the chosen columns are out of order")
    return columns


def in_chosen_columns(matrix: _Rows, columns: Array) -> _Rows:
    return matrix if len(columns) == matrix.shape[1] else cast(_Rows, matrix[:, columns])


def saved_matrix(name: str, matrix: Matrix) -> dict[str, Array]:
    """The arrays of a float32 matrix, dense or sparse. A dense one is kept in float16 if that loses nothing."""
    if not isinstance(matrix, np.ndarray):
        return saved_rows(name, matrix)
    with np.errstate(over="ignore"):
        halved = matrix.astype(np.float16)
    return {name: halved if np.array_equal(halved, matrix) else matrix}


def restored_matrix(arrays: Arrays, name: str, height: int | None, width: int) -> Matrix:
    if name not in arrays:
        return restored_rows(arrays, name, np.float32, height, width)
    dtype = np.float16 if arrays[name].dtype == np.float16 else np.float32
    return stored(arrays, name, dtype, height, width).astype(np.float32)
