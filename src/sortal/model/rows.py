"""Reshape a data set for a model to score."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from sortal.arrays import Sparse
from sortal.reading.dataset import Dataset, Labels


def slices(dataset: Dataset, size: int) -> Iterator[Dataset]:
    """Consecutive rows, without their labels."""
    for first in range(0, dataset.size, size):
        rows = slice(first, first + size)
        yield replace(
            dataset,
            size=min(size, dataset.size - first),
            texts={name: texts[rows] for name, texts in dataset.texts.items()},
            matrix=None if dataset.matrix is None else dataset.matrix[rows],
            numbers={name: cells[rows] for name, cells in dataset.numbers.items()},
            categories={name: cells[rows] for name, cells in dataset.categories.items()},
            labels=None,
            ids=dataset.ids and dataset.ids[rows],
            groups=None,
            kept={name: cells[rows] for name, cells in dataset.kept.items()},
        )


def in_columns(labels: Labels, names: Sequence[str]) -> Sparse:
    """The label matrix with a column for each of `names`, which include its own."""
    column_of = {name: column for column, name in enumerate(names)}
    columns = np.array([column_of[name] for name in labels.names], np.int32)
    old = labels.matrix
    matrix = csr_array((old.data.copy(), columns[old.indices], old.indptr), shape=(old.shape[0], len(names)))
    matrix.sort_indices()
    return matrix
