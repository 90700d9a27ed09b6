"""Fit a linear method over shards, a block of labels at a time.

Each block is fitted first without the withheld rows, which it then scores, and goes on from there with them.
"""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sortal.arrays import Array
from sortal.decisions.shortlist import Shortlist, offer_block
from sortal.methods.base import Convergence, Fit, Method
from sortal.methods.common.one_vs_rest import in_blocks, labels_to_solve
from sortal.methods.linear import FINALLY, WHILE_TUNING, positive_weight
from sortal.methods.settings import Grid, Settings
from sortal.objective.losses import Loss
from sortal.objective.value import ridge_penalty
from sortal.runners.threads import Runner
from sortal.scaling.on_disk import MappedShards
from sortal.scaling.penalty import MOST_LAMS, likely_lam
from sortal.scaling.shards import Result, Shard, Shards
from sortal.scorers.labels import mirrored
from sortal.scorers.linear import LinearScorer
from sortal.solvers.linear.engine import SMALLEST_DUAL_LAM, BlockSolver, Stopping
from sortal.solvers.linear.lanes import WIDTH, lane_array
from sortal.solvers.linear.primal import Descent, minimise_scaled, value_and_gradient
from sortal.solvers.linear.ratios import scales_from, term_counts
from sortal.solvers.linear.streamed import StreamedDual

SHARDED_METHODS = ("squared-svm", "logistic", "llsf")
_MOST_DUAL_PASSES = 40
_LABELS_TO_CHOOSE_LAM = 4


def why_not_in_shards(methods: Sequence[Method] | None, grid: Grid) -> str | None:
    """A clause that ends with the remedy. `methods` is None for `auto`."""
    for method in methods or ():
        if method.name not in SHARDED_METHODS:
            return f"{method.name} cannot be fitted in shards. Choose squared-svm, logistic or llsf"
    for name, neutral in (("top_features", "all"), ("sampling", "none"), ("ordered", 0)):
        if set(grid.get(name, ())) - {neutral}:
            return f"{name} cannot be used in shards. Drop that setting"
    return None


class _Lanes(NamedTuple):
    """A block's problems, as a worker needs them. Only the lanes in use travel."""

    loss: Loss
    labels: Array
    positive_weights: Array
    lams: Array
    """For all the lanes, spare ones too."""

    def targets(self, shard: Shard) -> Array:
        return shard.targets(self.labels, self.positive_weights)

    def counts(self, shard: Shard) -> tuple[Array, ...]:
        return tuple(map(self.used, term_counts(shard.rows, self.targets(shard))))

    def evaluate(self, weights: Array, shard: Shard) -> tuple[Array, Array]:
        value, gradient = value_and_gradient(shard.rows, self.loss, self.targets(shard), _widened(weights))
        return value, self.used(gradient)

    def used(self, array: Array) -> Array:
        return np.ascontiguousarray(array[:, : len(self.labels)])


@dataclass(frozen=True)
class ShardedFit:
    shards: Shards
    withheld: Shard
    keeps_withheld: bool
    """Whether the withheld rows are training rows, or a dev set."""
    label_counts: Array
    rows: int
    positive: int | None
    loss: Loss
    settings: Settings
    seed: int

    def run(self, depth: int, runner: Runner) -> tuple[Fit, Shortlist]:
        """The fit, and the withheld rows' shortlists from before it saw them."""
        count, height = len(self.label_counts), self.withheld.matrix.shape[0]
        labels = labels_to_solve(self.label_counts, self.positive)
        blocks, squares = in_blocks(labels), self._column_squares
        best, objective, ends = Shortlist.empty(height, depth), np.zeros((count, 2)), np.zeros((2, count))
        lowest = best.scores[:, -1].copy()

        def weights() -> Iterator[tuple[Array, Array]]:
            tasks = [partial(self._solve, block) for block in blocks]
            solved = self._within_memory(runner.local, len(squares)).stage("Fitting on all rows", tasks)
            for block, (descent, penalties, scores) in zip(blocks, solved, strict=True):
                found, used = descent.weights, slice(len(block))
                objective[block] = np.column_stack([np.maximum(descent.objective - penalties, 0), penalties])[used]
                ends[:, block] = descent.optimality[used], descent.iterations[used]
                if self.positive is not None:
                    (block, found), scores = mirrored(self.positive, found), mirrored(self.positive, scores)[1]
                firsts, columns = np.zeros(len(block), np.int64), np.ascontiguousarray(scores.T, np.float32)
                offer_block(firsts, firsts + height, block, columns, *best, lowest)
                yield block, found

        scorer = LinearScorer.collect(weights(), count, squares)
        optimality, passes = ends[:, labels]
        return Fit(
            scorer, Convergence(labels, optimality, passes, optimality <= FINALLY.tol, FINALLY.tol), objective
        ), best

    @property
    def most_lams(self) -> int:
        """How many `chosen_lam` can try in one block of lanes."""
        return min(WIDTH // len(self._commonest), MOST_LAMS)

    def chosen_lam(self, lams: Sequence[float], groups: int, runner: Runner) -> float:
        """A value in their range that suits the commonest labels on the withheld rows, which form so many `groups`."""
        if len(lams) == 1:
            return lams[0]
        self._within_memory(runner, len(self._column_squares))
        runner.progress.start("Choosing lam on all rows")
        labels, scores = self._commonest, []
        for first in range(0, len(lams), self.most_lams):
            some = lams[first : first + self.most_lams]
            lanes = self._lanes(np.tile(labels, len(some)), np.repeat(some, len(labels)))
            weights = self._descend(lanes, self._scales(lanes, with_withheld=False), False, WHILE_TUNING, None).weights
            scores.append(self._withheld_scores(lanes, weights).reshape(-1, len(some), len(labels)))
        return likely_lam(lams, np.hstack(scores), self.withheld.truth[:, labels].toarray(), groups)

    @property
    def _commonest(self) -> Array:
        return labels_to_solve(self.label_counts, self.positive)[:_LABELS_TO_CHOOSE_LAM]

    def _lanes(self, labels: Array, lams: Array | float) -> _Lanes:
        weights = [positive_weight(self.settings, count, self.rows) for count in self.label_counts[labels].tolist()]
        return _Lanes(self.loss, labels, np.array(weights), np.resize(np.asarray(lams, np.float64), WIDTH))

    def _withheld_scores(self, lanes: _Lanes, weights: Array) -> Array:
        return np.asarray(self.withheld.matrix @ lanes.used(weights[:-1]) + lanes.used(weights[-1:]))

    def _within_memory(self, runner: Runner, features: int) -> Runner:
        """Blocks on disk run side by side. A cluster's workers are busy enough with one."""
        each = BlockSolver.bytes_needed(0, features)
        runner = runner.within_memory("The final fit", 0, each)
        return runner if isinstance(self.shards, MappedShards) else replace(runner, threads=1)

    def _each(self, function: Callable[[Shard], Result], with_withheld: bool) -> Iterator[Result]:
        return chain(self.shards.each(function), map(function, [self.withheld] * with_withheld))

    @cached_property
    def _column_squares(self) -> Array:
        return np.append(sum(self._each(_column_squares, self.keeps_withheld)), self.rows)

    def _solve(self, labels: Array) -> tuple[Descent, Array, Array]:
        """The final descent with just the used lanes' weights, its penalties, and the withheld rows' scores."""
        lanes, lam = self._lanes(labels, self.settings["lam"]), self.settings["lam"]
        if not (self.keeps_withheld and self.settings.get("nb_weight")):
            scales = first_scales = self._scales(lanes, with_withheld=False)
        else:  # Ratios that had counted the withheld rows would flatter their scores.
            first_scales, scales = self._scales(lanes, with_withheld=False), self._scales(lanes, with_withheld=True)
        first = self._descend(lanes, first_scales, False, WHILE_TUNING if self.keeps_withheld else FINALLY, None)
        scores = self._withheld_scores(lanes, first.weights)
        final = self._descend(lanes, scales, True, FINALLY, first.weights) if self.keeps_withheld else first
        penalties = ridge_penalty(lam, final.weights / np.where(scales != 0, scales, 1))
        return final._replace(weights=lanes.used(final.weights)), penalties, scores

    def _scales(self, lanes: _Lanes, with_withheld: bool) -> Array:
        share, squares = self.settings.get("nb_weight", 0), self._column_squares
        if not share:
            return np.ones((len(squares), WIDTH), np.float32)
        positives, negatives = _summed(self._each(lanes.counts, with_withheld))
        return scales_from(_widened(positives), _widened(negatives), squares / self.rows, np.full(WIDTH, share))

    def _descend(
        self, lanes: _Lanes, scales: Array, with_withheld: bool, stopping: Stopping, start: Array | None
    ) -> Descent:
        """The minimum.

        On disk the dual takes far fewer passes. The primal needs only sums, and finishes what the dual cannot.
        """
        lams, shards = lanes.lams, self.shards
        if isinstance(shards, MappedShards) and lams.min() >= SMALLEST_DUAL_LAM:

            def problem(number: int) -> tuple[Any, Array]:
                shard = shards[number] if number < len(shards) else self.withheld
                return shard.rows, lanes.targets(shard)

            with tempfile.TemporaryDirectory(dir=shards.folder) as folder:
                solver = StreamedDual(problem, self.loss, lams, scales, Path(folder), self.seed)
                descent = solver.solve(len(shards) + with_withheld, stopping.tol, _MOST_DUAL_PASSES)
            if (descent.optimality <= stopping.tol).all():
                return descent
            start = descent.weights

        def evaluate(weights: Array) -> tuple[Array, Array]:
            value, gradient = _summed(self._each(partial(lanes.evaluate, lanes.used(weights)), with_withheld))
            return value, _widened(gradient)

        caps = stopping.max_iterations * (np.arange(WIDTH) < len(lanes.labels))
        squares, lean = self._column_squares, np.float32  # The diagonal is as large as the weights.
        return minimise_scaled(evaluate, self.loss, lams, squares, scales, start, stopping.tol, caps, lean)[0]


def _column_squares(shard: Shard) -> Array:
    matrix = shard.matrix
    return np.bincount(matrix.indices, np.square(matrix.data), minlength=matrix.shape[1])


def _summed(parts: Iterator[tuple[Array, ...]]) -> tuple[Array, ...]:
    totals = tuple(np.array(array) for array in next(parts))
    for part in parts:
        for total, array in zip(totals, part, strict=True):
            total += array
    return totals


def _widened(used: Array) -> Array:
    lanes = lane_array(len(used))
    lanes[:, : used.shape[1]] = used
    return lanes
