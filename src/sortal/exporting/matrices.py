"""A view's matrix in a graph, as blocks side by side. ONNX has no sparse product, so gathers and sums make one."""

from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sortal.arrays import Array, Matrix, dense, sparse
from sortal.exporting.graph import Value


class Cells(NamedTuple):
    values: Value
    """[rows, width]."""
    width: int

    def times(self, weights: Matrix) -> Value:
        return self.values.to(np.float64) @ self.values.graph.constant(dense(weights)).to(np.float64)

    def squares(self) -> Value:
        return (self.values.to(np.float64) * self.values.to(np.float64)).sum()


class Entries(NamedTuple):
    rows: Value
    columns: Value
    values: Value
    """In float32."""
    height: Value
    width: int

    def times(self, weights: Matrix) -> Value:
        graph, count = self.values.graph, weights.shape[1]
        if isinstance(weights, np.ndarray):
            terms = graph.constant(weights, np.float32)[self.columns] * self.values.column()
            return terms.row_sums_by(self.rows, self.height, count).to(np.float64)
        weights = sparse(weights, np.float32)
        starts = graph.constant(weights.indptr, np.int32)
        first = starts[self.columns].to(np.int64)
        owners, steps = graph.repeats(starts[self.columns + 1].to(np.int64) - first)
        places = first[owners] + steps
        targets = graph.constant(weights.indices, np.min_scalar_type(count))[places].to(np.int64)
        terms = graph.constant(weights.data)[places] * self.values[owners]
        sums = terms.sums_by(self.rows[owners] * count + targets, self.height * count)
        return sums.reshaped(-1, count).to(np.float64)

    def squares(self) -> Value:
        return (self.values * self.values).sums_by(self.rows, self.height).column().to(np.float64)


@dataclass(frozen=True)
class Blocks:
    parts: tuple[Cells | Entries, ...]
    known_shares: Value | None = None
    """[rows, 1]: as `View.known_shares`, unless they are all 1."""

    @property
    def width(self) -> int:
        return sum(part.width for part in self.parts)

    def times(self, weights: Matrix) -> Value:
        """[rows, the weights' columns], in float64."""
        ends = np.cumsum([part.width for part in self.parts])
        return reduce(
            add, (one.times(weights[end - one.width : end]) for one, end in zip(self.parts, ends, strict=True))
        )

    def squares(self) -> Value:
        """[rows, 1]: each row's square length."""
        return reduce(add, (part.squares() for part in self.parts))

    def in_columns(self, columns: Array) -> Value:
        """[rows, columns], in float64. They are in rising order."""
        found, first = [], 0
        for part in self.parts:
            own = columns[(columns >= first) & (columns < first + part.width)].astype(np.int64) - first
            if isinstance(part, Cells) and len(own):
                found.append((part.values if len(own) == part.width else part.values.take(own, 1)).to(np.float64))
            elif len(own):
                found.append(
                    part.times(csr_array((np.ones(len(own)), (own, np.arange(len(own)))), (part.width, len(own))))
                )
            first += part.width
        return found[0].graph.joined(found, 1)
