"""What training needs of a corpus that is held in pieces, wherever they are."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol, TypeVar

from sortal.arrays import Array, Sparse, rows_by_column
from sortal.methods.common.one_vs_rest import Problem, targets_for
from sortal.reading.raw.table import RawTable
from sortal.solvers.linear.rows import Rows

Result = TypeVar("Result")


class Shard(NamedTuple):
    matrix: Sparse
    truth: Sparse
    """With a column for every label of the corpus."""

    @property
    def rows(self) -> Rows:
        return Rows.of(self.matrix)

    def targets(self, labels: Array, positive_weights: Array) -> Array:
        """Class times weight, with a lane for each of the labels."""
        problems = list(map(Problem, rows_by_column(self.truth[:, labels]), positive_weights.tolist()))
        return targets_for(problems, self.matrix.shape[0])


class Shards(Protocol):
    def each(self, function: Callable[[Shard], Result]) -> Iterator[Result]:
        """Always in the same order, so that sums repeat exactly."""


class Chunks(Protocol):
    """Rows as they were read. Each chunk's `places` number its rows among all."""

    rows: int
    training_bytes: int

    def each(self, stage: str, function: Callable[[RawTable], Result]) -> Iterator[Result]: ...

    def vectorised(self, function: Callable[[RawTable], Shard]) -> Shards:
        """The rows as shards of a matrix. The chunks are let go."""
