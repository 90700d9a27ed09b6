"""Pack work for other processes with its large arrays apart, so that each of those need travel only once."""

import hashlib
import io
import pickle
import threading
from collections.abc import Sequence
from typing import Any

import cloudpickle
import numpy as np

from sortal.arrays import Array

_SMALLEST_SENT_APART = 1 << 15


class Parcel:
    """A pickled value. The tasks that open it in one process get the same objects, as threads would."""

    def __init__(self, pickled: bytes) -> None:
        self._pickled, self._lock = pickled, threading.Lock()
        self._opened: list[Any] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return Parcel, (self._pickled,)

    def __sizeof__(self) -> int:
        return len(self._pickled)

    def open(self, arrays: Sequence[Array]) -> Any:
        with self._lock:
            if not self._opened:
                self._opened.append(_Unpacker(self._pickled, arrays).load())
            return self._opened[0]


def pack(value: Any) -> tuple[Parcel, dict[str, Array]]:
    """The parcel, and the bytes of its large arrays by their digests, in the order that `open` wants them."""
    stream = io.BytesIO()
    packer = _Packer(stream)
    packer.dump(value)
    return Parcel(stream.getvalue()), packer.contents


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream, protocol=5)
        self.contents: dict[str, Array] = {}
        self._places: dict[str, int] = {}
        self._seen: dict[int, tuple[Array, int]] = {}

    def persistent_id(self, value: Any) -> tuple[int, str, tuple[int, ...], bool] | None:
        if type(value) is not np.ndarray or value.nbytes < _SMALLEST_SENT_APART or value.dtype.kind not in "biuf":
            return None
        by_column = value.flags.f_contiguous and not value.flags.c_contiguous
        if id(value) not in self._seen:
            content = value.ravel("F" if by_column else "C").view(np.uint8)
            digest = hashlib.sha256(content.data).hexdigest()
            self.contents.setdefault(digest, content)
            # The array is held too, or another might take its id.
            self._seen[id(value)] = value, self._places.setdefault(digest, len(self._places))
        return self._seen[id(value)][1], value.dtype.str, value.shape, by_column


class _Unpacker(pickle.Unpickler):
    def __init__(self, pickled: bytes, arrays: Sequence[Array]) -> None:
        super().__init__(io.BytesIO(pickled))
        # Numba would compile every kernel again for a read-only array.
        self._arrays = [np.require(array, requirements="W") for array in arrays]

    def persistent_load(self, reference: tuple[int, str, tuple[int, ...], bool]) -> Array:
        place, kind, shape, by_column = reference
        return self._arrays[place].view(kind).reshape(shape, order="F" if by_column else "C")
