"""Recognise rows that a model was trained on, without keeping them."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

import numpy as np

from sortal.arrays import Array, sparse
from sortal.data.dataset import Dataset
from sortal.data.identifiers import without_identifiers
from sortal.data.warnings import DataWarning
from sortal.errors import counted

_MOST_KEPT = 500_000  # 4 MB.


def fingerprints(dataset: Dataset, private: bool = False) -> Array:
    """64 bits for each row's features. Model files hold them, so the recipe may not change.

    `private` ones leave out addresses and long numbers, which could otherwise be solved for.
    """
    rows = _rows(dataset, without_identifiers if private else bytes)
    return np.fromiter((zlib.crc32(row) << 32 | zlib.adler32(row) for row in rows), np.uint64, dataset.size)


def to_keep(prints: Array) -> Array:
    """All, or of very many the lowest, which are a fair sample."""
    ordered = np.sort(prints)  # np.unique would hash them, which for so many takes twenty times as long.
    return np.delete(ordered, np.flatnonzero(ordered[1:] == ordered[:-1]))[:_MOST_KEPT]


def overlap_warnings(kept: Array, test: Dataset, model: str = "") -> list[DataWarning]:
    """A warning if some test rows are among the training rows, by either kind of print. Empty rows do not count."""
    found = test.take(np.flatnonzero(np.isin([fingerprints(test), fingerprints(test, private=True)], kept).any(axis=0)))
    shared = int(found.filled_rows().sum())
    if not shared:
        return []
    rows = ("At least " if len(kept) == _MOST_KEPT else "") + counted(shared, "row")
    message = (
        f"{rows} of {test.source} ({shared / test.size:.1%}) also occur{'s' * (shared == 1)} in the training data"
        f"{model and f' of {model}'}, which can flatter the scores."
    )
    return [DataWarning("overlap", (), message)]


def _rows(dataset: Dataset, kept_of: Callable[[bytes], bytes]) -> Iterator[bytes]:
    if dataset.matrix is not None:
        matrix = sparse(dataset.matrix, np.float64, copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        entries = np.column_stack([matrix.indices, matrix.data]).astype("<f8")
        return (entries[start:end].tobytes() for start, end in pairwise(matrix.indptr.tolist()))

    def encoded(cells: Iterable[str | None]) -> Iterator[bytes]:
        return (kept_of((cell or "").encode("utf-8", "surrogatepass")) for cell in cells)

    columns = [
        *map(encoded, dataset.texts.values()),
        *(map(str.encode, map(repr, cells.tolist())) for cells in dataset.numbers.values()),
        *map(encoded, dataset.categories.values()),
    ]
    return map(b"\0".join, zip(*columns, strict=True))
