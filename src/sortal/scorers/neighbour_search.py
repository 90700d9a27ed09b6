"""Exact nearest neighbours, a few queries at a time.

Rare columns are an inverted index. Common ones (a table's, or the commonest words) are kept whole, so that vector
instructions sweep them. Of equally near rows, the earlier is the nearer.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sortal.arrays import Array, Sparse, squared
from sortal.compiling import helper, kernel
from sortal.runners.threads import checkpoint

DISTANCES = ("cosine", "euclidean")
_COMMON_SHARE = 1 / 8
_QUERIES, _TILE = 8, 1024  # Their product, in float32, fits the fastest cache.
_STEPS_A_CALL = 300_000_000
_LAST_ROW = 0xFFFFFFFF


def at_unit_length(matrix: Sparse) -> Sparse:
    lengths = np.sqrt(squared(matrix).sum(axis=1))
    values = matrix.data / np.repeat(np.where(lengths > 0, lengths, 1), np.diff(matrix.indptr))
    return csr_array((values.astype(np.float32), matrix.indices.copy(), matrix.indptr), matrix.shape)


class Index(NamedTuple):
    common: Array
    """[common columns, rows]."""
    places: Array
    """Each column's place in `common`, or −1."""
    starts: Array
    rows: Array
    values: Array
    """With `starts` and `rows`, the rare columns."""
    initial: Array
    """Each row's closeness before any column is seen."""
    euclidean: bool

    @classmethod
    def of(cls, matrix: Sparse, euclidean: bool) -> "Index":
        by_column, height = matrix.tocsc().astype(np.float32, copy=False), matrix.shape[0]
        sizes = np.diff(by_column.indptr)
        is_common = sizes >= _COMMON_SHARE * height
        rare = np.repeat(~is_common, sizes)
        rows, values = by_column.indices[rare], by_column.data[rare]
        squares = np.bincount(rows, np.square(values, dtype=np.float64), height) if euclidean else np.zeros(height)
        return cls(
            np.ascontiguousarray(by_column[:, is_common].T.toarray()),
            np.where(is_common, np.cumsum(is_common) - 1, -1).astype(np.int64),
            np.append(0, np.cumsum(sizes * ~is_common)).astype(np.uint64),
            rows.astype(np.uint32),
            values,
            (0 - squares).astype(np.float32),
            euclidean,
        )

    def nearest(self, queries: Sparse, k: int) -> tuple[Array, Array]:
        """The nearest rows, nearest first, and their closeness. Both are [queries, k], or all rows if there are fewer.

        Closeness is the dot product, or else minus the squared distance, up to a constant for each query.
        """
        count, height = queries.shape[0], len(self.initial)
        found, closeness = (np.empty((count, min(k, height)), dtype) for dtype in (np.int32, np.float32))
        starts, columns = queries.indptr.astype(np.int64), queries.indices.astype(np.int32)
        values = queries.data.astype(np.float32)
        step = _QUERIES * max(1, _STEPS_A_CALL // (_QUERIES * height * (len(self.common) + 20)))
        for first in range(0, count, step):
            checkpoint()
            part = slice(first, first + step)
            _search(self, starts[first : first + step + 1], columns, values, found[part], closeness[part])
        return found, closeness


@helper
def _add_common(index: Index, asked: Array, totals: Array) -> None:
    """Differences are taken before squaring, so columns far from zero lose nothing to cancellation."""
    for first in range(0, totals.shape[1], _TILE):
        for place in range(len(index.common)):
            column = index.common[place, first : first + _TILE]
            for query in range(len(asked)):
                value, total = asked[query, place], totals[query, first : first + _TILE]
                if index.euclidean:
                    for row in range(len(column)):
                        total[row] -= (column[row] - value) * (column[row] - value)
                elif value != 0:
                    for row in range(len(column)):
                        total[row] += column[row] * value


@helper
def _in_order(bits: int) -> int:
    """A float's bits as an integer that sorts as the float does."""
    return bits ^ ((bits >> 31) & 0x7FFFFFFF)


@helper
def _replace_least(heap: Array, size: int, key: int) -> None:
    """`heap[size]` must not be less than any key, so that a last child with no sibling needs no test."""
    place, child = 0, 1
    while child < size:
        child += heap[child + 1] < heap[child]
        if heap[child] >= key:
            break
        heap[place] = heap[child]
        place, child = child, 2 * child + 1
    heap[place] = key


@helper
def _select(bits: Array, heap: Array, found: Array) -> None:
    """A key holds closeness above the row's number reversed, so that one comparison also settles ties."""
    size, extreme = len(found), np.iinfo(np.int64)
    heap[:size], heap[size] = extreme.min, extreme.max
    least = extreme.min
    for row in range(len(bits)):
        closeness = _in_order(bits[row])
        if closeness > least:
            _replace_least(heap, size, (closeness << 32) | (_LAST_ROW - row))
            least = heap[0] >> 32 if row + 1 >= size else extreme.min
    for last in range(size - 1, -1, -1):
        found[last] = _LAST_ROW - (heap[0] & _LAST_ROW)
        key, heap[last] = heap[last], extreme.max
        _replace_least(heap, last, key)


@kernel
def _search(index: Index, starts: Array, columns: Array, values: Array, found: Array, closeness: Array) -> None:
    totals, heap = np.empty((_QUERIES, len(index.initial)), np.float32), np.empty(found.shape[1] + 1, np.int64)
    rare_rows, rare_values, factor = index.rows, index.values, np.float32(2 if index.euclidean else 1)
    for first in range(0, len(found), _QUERIES):
        asked = np.zeros((min(_QUERIES, len(found) - first), len(index.common)), np.float32)
        for query in range(len(asked)):
            total = totals[query]
            for row in range(len(total)):
                total[row] = index.initial[row]
            for entry in range(starts[first + query], starts[first + query + 1]):
                column, value = columns[entry], factor * values[entry]
                if index.places[column] >= 0:
                    asked[query, index.places[column]] = values[entry]
                for posting in range(index.starts[column], index.starts[column + 1]):
                    total[rare_rows[posting]] += value * rare_values[posting]
        _add_common(index, asked, totals)
        for query in range(len(asked)):
            _select(totals[query].view(np.int32), heap, found[first + query])
            for place in range(found.shape[1]):
                closeness[first + query, place] = totals[query, found[first + query, place]]
