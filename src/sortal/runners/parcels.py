"""Pack work for other processes with its large arrays apart, so that each of those need travel only once."""

import hashlib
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

    def __init__(self, pickled: bytes, places: list[int]) -> None:
        """`places` says which of the arrays each of the pickle's outside buffers is."""
        self._pickled, self._places, self._lock = pickled, places, threading.Lock()
        self._opened: list[Any] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return Parcel, (self._pickled, self._places)

    def __sizeof__(self) -> int:
        return len(self._pickled)

    def open(self, arrays: Sequence[Array]) -> Any:
        with self._lock:
            if not self._opened:
                # Numba would compile every kernel again for a read-only array.
                writable = [np.require(array, requirements="W") for array in arrays]
                self._opened.append(pickle.loads(self._pickled, buffers=[writable[place] for place in self._places]))
            return self._opened[0]


def pack(value: Any) -> tuple[Parcel, dict[str, Array]]:
    """The parcel, and the bytes of its large arrays by their digests, in the order that `open` wants them."""
    contents, digests = dict[str, Array](), list[str]()

    def stays_inside(buffer: pickle.PickleBuffer) -> bool:
        content = np.asarray(buffer.raw())
        if content.nbytes < _SMALLEST_SENT_APART:
            return True
        digests.append(hashlib.sha256(content.data).hexdigest())
        contents.setdefault(digests[-1], content)
        return False

    pickled = cloudpickle.dumps(value, protocol=5, buffer_callback=stays_inside)
    return Parcel(pickled, list(map(list(contents).index, digests))), contents
