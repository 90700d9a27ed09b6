"""Names for the array types that pass between layers, and checks for arrays read from a file."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse, vstack

Array: TypeAlias = NDArray[Any]
Sparse: TypeAlias = Any  # A scipy.sparse.csr_array; SciPy ships no types.
Arrays: TypeAlias = Mapping[str, Array]
Manifest: TypeAlias = Mapping[str, Any]


def stacked(top: Any, bottom: Any) -> Any:
    """One array above another, sparse if either is."""
    return vstack([top, bottom], format="csr") if issparse(top) or issparse(bottom) else np.concatenate([top, bottom])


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


def prefixed(prefix: str, arrays: Arrays) -> dict[str, Array]:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Arrays) -> dict[str, Array]:
    """The inverse of `prefixed`."""
    start = f"{prefix}."
    return {name.removeprefix(start): array for name, array in arrays.items() if name.startswith(start)}
