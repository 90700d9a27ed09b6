"""Split a task into two-class problems for the kernel solver, and gather their solutions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sortal.arrays import Array, Sparse
from sortal.objective.kernels import Kernel
from sortal.runners.blas_threads import one_blas_thread
from sortal.runners.threads import Runner
from sortal.scorers.support_vectors import SupportVectors
from sortal.solvers.kernel.dual import CACHE_BYTES, DualSolution, InseparableError, KernelDual

_SHARE_FOR_CACHES = 0.75  # Of the memory that nothing else has claimed.


class Sides(NamedTuple):
    """A problem's two labels, with their total weights. The negative one is None if it is all the other rows."""

    negative: int | None
    positive: int
    negative_total: float
    positive_total: float


class Solved(NamedTuple):
    support: Array
    solution: DualSolution
    """With coefficients for the rows in `support` alone."""


@dataclass(frozen=True)
class TwoClassProblems:
    """Every pair of classes that have rows; for multi-label work, every label against the rest."""

    matrix: Sparse
    members: Sequence[Array]
    names: Sequence[object]
    multi_label: bool
    weights: Array
    """Each row's share of C. A row with none is left out."""
    class_costs: Callable[[Sides], tuple[float, float]]
    """What multiplies the weights on the negative side and on the positive."""

    @cached_property
    def classes(self) -> Array | None:
        return None if self.multi_label else np.flatnonzero([self.weights[rows].any() for rows in self.members])

    @cached_property
    def pairs(self) -> Sequence[tuple[int | None, int]]:
        if self.classes is None:
            return [(None, label) for label in range(len(self.members))]
        return list(combinations(self.classes.tolist(), 2))

    def solve_all(self, kernel: Kernel, cost: float, tol: float, runner: Runner, held: int = 0) -> list[Solved]:
        """Every problem's solution.

        Many problems take a thread each. A few take all the threads in turn, and the whole cache.
        """
        each = KernelDual.bytes_needed(self.matrix)
        outer = runner.within_memory("The final fit", held, each)
        side_by_side = len(self.pairs) >= 2 * outer.threads
        outer, inner = (outer, replace(runner, threads=1)) if side_by_side else (replace(runner, threads=1), runner)
        inner = Runner(inner.threads, inner.memory)  # With no terminal or cluster, a task can be sent away.
        spare = _SHARE_FOR_CACHES * (runner.memory.limit - held - outer.threads * each)
        cache_bytes = int(min(CACHE_BYTES, spare) / outer.threads)
        tasks = [partial(self.solve, pair, kernel, [cost], tol, cache_bytes, inner) for pair in self.pairs]
        with one_blas_thread():
            return [path[0] for path in outer.stage("Fitting on all rows", tasks)]

    def solve(
        self,
        pair: tuple[int | None, int],
        kernel: Kernel,
        costs: Sequence[float],
        tol: float,
        cache_bytes: int,
        runner: Runner,
    ) -> list[Solved]:
        """One problem at each C in turn, starting from the last."""
        negative, positive = pair
        sides = np.full(len(self.weights), -1.0 if negative is None else 0.0)
        if negative is not None:
            sides[self.members[negative]] = -1
        sides[self.members[positive]] = 1
        rows = np.flatnonzero(sides * self.weights)
        signs, weights = sides[rows], self.weights[rows]
        below, above = self.class_costs(Sides(*pair, weights[signs < 0].sum(), weights[signs > 0].sum()))
        weights = weights * np.where(signs > 0, above, below)

        solver, path = KernelDual(self.matrix[rows], signs, kernel, cache_bytes, runner), []
        for cost in costs:
            try:
                solution = solver.solve(weights * np.where(weights > 0, cost, 0), tol)
            except InseparableError as error:
                other = "the rest" if negative is None else repr(self.names[negative])
                raise InseparableError(error.reason, f"{self.names[positive]!r} from {other}") from None
            used = solution.coefficients != 0
            path.append(Solved(rows[used], replace(solution, coefficients=solution.coefficients[used], weights=None)))
        return path

    def gather(self, kernel: Kernel, solved: Sequence[Solved]) -> SupportVectors:
        """One scorer for all the problems. A row that supports several problems is kept once."""
        support = np.concatenate([np.zeros(0, np.int64), *(one.support for one in solved)])
        values = np.concatenate([np.zeros(0), *(one.solution.coefficients for one in solved)])
        rows, places = np.unique(support, return_inverse=True)
        problems = np.repeat(np.arange(len(solved)), [len(one.support) for one in solved])
        coefficients = csr_array((values, (places, problems)), shape=(len(rows), len(solved)))
        intercepts = np.array([one.solution.intercept for one in solved], np.float64)
        vectors = self.matrix[rows]
        return SupportVectors(kernel, vectors, rows, coefficients, intercepts, len(self.members), self.classes)
