"""Put one-against-the-rest problems into the solvers' lanes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from sortal.arrays import Array
from sortal.methods.base import Convergence
from sortal.objective.losses import Loss
from sortal.objective.value import training_loss
from sortal.runners.threads import Runner
from sortal.solvers.linear.engine import BlockSolver, Stopping
from sortal.solvers.linear.lanes import WIDTH, lane_array
from sortal.solvers.linear.problem import Design, Solution
from sortal.solvers.linear.ratios import ratio_scales


@dataclass(frozen=True)
class Problem:
    positives: Array
    positive_weight: float = 1.0
    negative_weight: float = 1.0
    row_weights: Array | None = None
    columns: Array | None = None
    """The only columns that may have a weight, if there is a selection."""
    nb_weight: float = 0.0
    """How far the columns are scaled by their log-count ratios, from 0 to 1."""


def targets_for(problems: Sequence[Problem], height: int) -> Array:
    """Class times weight, by row and lane. Spare lanes are left empty."""
    targets = lane_array(height)
    negatives = [-problem.negative_weight for problem in problems] + [0] * (WIDTH - len(problems))
    targets[:] = np.array(negatives, np.float32)
    for lane, problem in enumerate(problems):
        targets[problem.positives, lane] = problem.positive_weight
        if problem.row_weights is not None:
            targets[:, lane] *= problem.row_weights
    return targets


def scales_for(problems: Sequence[Problem], design: Design, targets: Array) -> Array | None:
    """The columns' scales, by feature and lane; None if all are 1."""
    shares, scales = np.resize([problem.nb_weight for problem in problems], WIDTH), None
    if any(problem.columns is not None for problem in problems):
        scales = lane_array(design.rows.features + 1)
        scales[-1] = 1
        for lane, problem in enumerate(problems):
            scales[slice(None) if problem.columns is None else problem.columns, lane] = 1
    if not shares.any():
        return scales
    ratios = ratio_scales(design, targets, shares)
    return ratios if scales is None else scales * ratios


def labels_to_solve(counts: Sequence[int] | Array, positive: int | None = None) -> Array:
    """A binary task's positive class, or else all labels, commonest first: like ones need like numbers of sweeps."""
    return np.argsort(np.negative(counts), kind="stable") if positive is None else np.array([positive])


def in_blocks(labels: Array) -> list[Array]:
    return np.split(labels, range(WIDTH, len(labels), WIDTH))


@dataclass
class OneVsRest:
    """Solves a problem for each label. `convergence` and `objective` fill in as `blocks` is consumed."""

    design: Design
    loss: Loss
    lam: float
    problems: Sequence[Problem]
    stopping: Stopping

    def __post_init__(self) -> None:
        count = len(self.problems)
        self.objective = np.zeros((count, 2))
        self.convergence = Convergence(
            np.arange(count), np.zeros(count), np.zeros(count, int), np.zeros(count, bool), self.stopping.tol
        )

    def blocks(self, runner: Runner) -> Iterator[tuple[Array, Array]]:
        """Problem numbers, and their weights with the intercept in the last row."""
        blocks = in_blocks(labels_to_solve([len(problem.positives) for problem in self.problems]))
        tasks = [partial(self._solve, block) for block in blocks]
        for block, (solution, objective) in zip(blocks, runner.stage("Fitting on all rows", tasks), strict=True):
            used = slice(len(block))
            self.convergence.optimality[block] = solution.optimality[used]
            self.convergence.iterations[block] = solution.iterations[used]
            self.convergence.converged[block] = solution.converged[used]
            self.objective[block] = objective[used]
            yield block, solution.weights[:, used]

    def _solve(self, block: Array) -> tuple[Solution, Array]:
        problems = [self.problems[number] for number in block]
        targets = targets_for(problems, self.design.rows.height)
        scales = scales_for(problems, self.design, targets)
        solution = BlockSolver(self.design, self.loss, targets, scales).solve(self.lam, self.stopping)
        losses = solution.objective - solution.penalty
        if (losses < solution.penalty / 100).any():  # The difference would be mostly rounding.
            losses = training_loss(self.loss, solution.scores, targets)[0]
        return solution, np.column_stack([losses, solution.penalty])
