"""Names for the array types that pass between layers, and checks for arrays read from a file."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array, vstack

Array: TypeAlias = NDArray[Any]
if TYPE_CHECKING:  # Older releases of SciPy cannot subscript it.
    Sparse: TypeAlias = csr_array[Any, Any]
else:
    Sparse = csr_array
Matrix: TypeAlias = Array | Sparse
Arrays: TypeAlias = Mapping[str, Array]
Manifest: TypeAlias = Mapping[str, Any]


def dense(matrix: "Matrix | csc_array[Any]") -> Array:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def sparse(matrix: Any, dtype: Any = None, *, copy: bool = False) -> Sparse:
    """Any dense or sparse matrix as compressed rows."""
    if isinstance(matrix, csr_array) and dtype is None and not copy:
        return matrix
    return csr_array(matrix, dtype=dtype, copy=copy)


def stacked(top: Matrix, bottom: Matrix) -> Any:
    """One array above another, sparse if either is."""
    if isinstance(top, np.ndarray) and isinstance(bottom, np.ndarray):
        return np.concatenate([top, bottom])
    return vstack([sparse(top), sparse(bottom)], format="csr")


def squared(matrix: Sparse) -> Sparse:
    """The matrix with each entry squared. SciPy's `power` would sort the entries in place, under a solver."""
    return csr_array((np.square(matrix.data, dtype=np.float64), matrix.indices, matrix.indptr), matrix.shape)


def rows_by_column(matrix: Sparse) -> list[Array]:
    """The rows that have an entry in each column."""
    by_column = matrix.tocsc()
    return np.split(by_column.indices, by_column.indptr[1:-1])


def require(condition: object, what: str) -> None:
    """Refuse a saved value before any compiled loop trusts it."""
    if not condition:
        raise ValueError(what)


def stored(arrays: Arrays, name: str, dtype: type, *shape: int | None) -> Array:
    """A saved array of this type and shape (None allows any length), with no NaN or infinity."""
    array = arrays[name]
    require(array.dtype == dtype and array.ndim == len(shape), f"{name} has the wrong type")
    fits = all(wanted in (None, found) for wanted, found in zip(shape, array.shape, strict=True))
    require(fits, f"{name} has the wrong shape")
    require(array.dtype.kind != "f" or np.isfinite(array).all(), f"{name} is not finite")
    return array


def stored_offsets(arrays: Arrays, name: str, pieces: int | None, total: int) -> Array:
    """Saved offsets that cut `total` items into consecutive pieces."""
    offsets = stored(arrays, name, np.int64, None if pieces is None else pieces + 1)
    spans_all = len(offsets) > 0 and offsets[0] == 0 and offsets[-1] == total
    require(spans_all and (offsets[1:] >= offsets[:-1]).all(), f"{name} is out of order")
    return offsets


def rounded_outward(low: Array, high: Array) -> tuple[Array, Array]:
    """The ends of ranges, to about a hundredth of their widths, so that they give away no row's exact value."""
    widths = np.where(high > low, high - low, 1)
    steps = 10.0 ** np.clip(np.floor(np.log10(widths)) - 2, -300, 300)
    return np.floor(low / steps) * steps, np.ceil(high / steps) * steps


def prefixed(prefix: str, arrays: Arrays) -> dict[str, Array]:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Arrays) -> dict[str, Array]:
    """The inverse of `prefixed`."""
    start = f"{prefix}."
    return {name.removeprefix(start): array for name, array in arrays.items() if name.startswith(start)}


class Saveable(Protocol):
    def save(self) -> tuple[Manifest, Arrays]: ...


def saved_parts(**parts: Saveable) -> tuple[dict[str, Any], dict[str, Array]]:
    """One manifest with a key for each part, and all their arrays, each prefixed by its part's name."""
    manifest, arrays = {}, dict[str, Array]()
    for name, part in parts.items():
        manifest[name], its_arrays = part.save()
        arrays |= prefixed(name, its_arrays)
    return manifest, arrays


def widened(matrix: Sparse, width: int) -> Sparse:
    return csr_array((matrix.data, matrix.indices, matrix.indptr), (matrix.shape[0], max(width, matrix.shape[1])))


def without_rows(matrix: Sparse, mask: Array) -> Sparse:
    """A copy in which the rows of a mask are empty."""
    emptied = sparse(matrix, copy=True)
    emptied.data[np.repeat(mask, np.diff(emptied.indptr))] = 0
    emptied.eliminate_zeros()
    return emptied
