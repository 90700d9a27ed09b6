"""Li and Yang's LLSF with a radial kernel: the loss (1 − m)², and the penalty lam·‖f‖² in the kernel's space."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
from scipy.sparse import eye_array

from sortal.arrays import Array, Matrix, Sparse, sparse, stacked
from sortal.methods.base import Examples, Fit, Fold, Method, Plan, ScoreBlock, Statement, grouped
from sortal.methods.settings import Grid, Setting, Settings, at_least, ladder
from sortal.objective.kernels import CELLS_FOR_AN_ENTRY, Kernel, dense_if_faster, is_faster_dense, stored_cells
from sortal.option_table import between
from sortal.runners.blas_threads import one_blas_thread
from sortal.runners.threads import Runner
from sortal.scorers.kernel_sum import KernelSum
from sortal.solvers.kernel.ridge import ridge_bytes, ridge_flops, solve_ridge

MOST_EXACT_ROWS = 16_000
LANDMARKS_BEYOND = 4096
_FEWEST_LANDMARKS = 64
FLOPS_A_UNIT = 900

LAM = Setting("lam", at_least(1e-9), 3, (0.01, 30))
GAMMA = Setting("gamma", between(1e-30, 1e30), 3, (0.01, 100))
LANDMARKS = Setting("landmarks", between(1, 1e9, int))
LABEL_NAMES = Setting("label_names", between(0, 1e6))


class KernelLLSF(Method):
    name, title = "kernel-llsf", "least squares fit with a radial kernel"
    settings = (LAM, GAMMA, LANDMARKS, LABEL_NAMES)
    statement = Statement("(1 − m)²", "lam·‖f‖²")
    pairwise, for_tables = True, True

    def grid(self, examples: Examples) -> Grid:
        """The default grid, for rows of about unit length."""
        named: Grid = {} if examples.label_rows is None else {"label_names": (1.0,)}
        return {"lam": ladder(0.3, 3, 3), "gamma": ladder(1.0, 3, 3), "landmarks": (_landmarks(examples),), **named}

    def work(self, examples: Examples) -> float:
        (rows, _), matrix = examples.matrix.shape, examples.matrix
        width = stored_cells(matrix) / rows * (1 if is_faster_dense(matrix) else 3 * CELLS_FOR_AN_ENTRY)
        return ridge_flops(rows, _landmarks(examples), width, len(examples.members)) / FLOPS_A_UNIT

    def held_out(self, examples: Examples, folds: Sequence[Fold], candidates: Sequence[Settings]) -> Plan:
        paths = grouped(candidates, lambda one: (one["gamma"], one["landmarks"], one.get("label_names")))

        def score(number: int, path: dict[int, Settings], threads: int) -> ScoreBlock:
            fold = folds[number]
            fits = dict(zip(path, _fits(examples, fold.training, list(path.values()), Runner(threads)), strict=True))
            # The candidates share their vectors, so one pass through the kernel scores them all.
            scorers = [scorer for scorer, _ in fits.values()]
            joined = replace(
                scorers[0],
                coefficients=np.hstack([scorer.coefficients for scorer in scorers]),
                intercepts=np.concatenate([scorer.intercepts for scorer in scorers]),
            )
            scores = np.hsplit(joined.scores(examples.matrix[fold.held_out], np.float32), len(scorers))
            objectives = {index: objective for index, (_, objective) in fits.items()}
            return ScoreBlock.of_fold(number, dict(zip(path, scores, strict=True)), objectives)

        landmarks, lams = max(settings["landmarks"] for settings in candidates), max(map(len, paths))
        needed = max(_bytes(examples, len(rows), len(others), landmarks, lams) for rows, others in folds)
        return Plan(sharing_threads(score, len(folds), paths, examples.threads), needed)

    def fit(self, examples: Examples, settings: Settings, runner: Runner) -> Fit:
        rows = examples.matrix.shape[0]
        runner.memory.require(
            "The final fit", examples.bytes_held + _bytes(examples, rows, 0, settings["landmarks"], 1)
        )
        runner.progress.start("Fitting on all rows")
        ((scorer, objective),) = _fits(examples, np.arange(rows), [settings], runner)
        return Fit(scorer, objective=objective, facts={"kernel_rows": len(scorer.rows)})


def sharing_threads(
    score: Callable[..., ScoreBlock], folds: int, groups: Sequence[dict[int, Settings]], threads: int
) -> list[Callable[[], ScoreBlock]]:
    """A task for each fold and group. The last ones share out the threads that would idle, which changes no result."""
    pairs = list(product(range(folds), groups))
    spare = len(pairs) % threads
    shares = [1] * (len(pairs) - spare) + [threads // max(spare, 1)] * spare
    return [partial(score, *pair, own) for pair, own in zip(pairs, shares, strict=True)]


def with_label_names(examples: Examples, rows: Array, weight: float | None) -> tuple[Matrix, Sparse, Array, Array]:
    """The matrix, labels, places and weights of these rows, and then of any labels' names, whose place is −1."""
    rows, weights = np.unique(rows), examples.uses(rows)[np.unique(rows)]
    matrix, truth = dense_if_faster(examples.matrix[rows]), examples.labels.matrix[rows]
    if not weight or examples.label_rows is None:
        return matrix, truth, rows, weights
    count = truth.shape[1]
    matrix, truth = stacked(matrix, examples.label_rows), stacked(truth, sparse(eye_array(count), bool))
    return matrix, truth, np.pad(rows, (0, count), constant_values=-1), np.append(weights, [weight] * count)


def _fits(
    examples: Examples, rows: Array, candidates: Sequence[Settings], runner: Runner
) -> list[tuple[KernelSum, Array]]:
    """The scorer and the objective of each candidate. They differ only in lam."""
    shared = candidates[0]
    matrix, truth, rows, weights = with_label_names(examples, rows, shared.get("label_names"))
    kernel, lams = Kernel("rbf", shared["gamma"]), [settings["lam"] for settings in candidates]
    with one_blas_thread():
        solutions = solve_ridge(matrix, truth, weights, kernel, lams, shared["landmarks"], examples.seed, runner)
    chosen = solutions[0].landmarks
    vectors, rows, truth = matrix if len(chosen) == len(rows) else matrix[chosen], rows[chosen], truth[chosen]
    return [
        (KernelSum(kernel.gamma, vectors, one.coefficients, one.intercepts, rows, truth), one.objective)
        for one in solutions
    ]


def _bytes(examples: Examples, rows: int, held_out: int, landmarks: int, lams: int) -> int:
    labels, cells = len(examples.members), stored_cells(examples.matrix) / examples.matrix.shape[0]
    return int(ridge_bytes(rows + labels, landmarks, labels, lams) + 16 * rows * cells + 12 * held_out * labels * lams)


def _landmarks(examples: Examples) -> int:
    """The most rows that the kernel is centred on: all of them, if the time and the memory allow."""
    rows, spare = examples.matrix.shape[0], examples.memory - 2 * examples.bytes_held
    landmarks = MOST_EXACT_ROWS if rows + len(examples.members) <= MOST_EXACT_ROWS else LANDMARKS_BEYOND
    while landmarks > _FEWEST_LANDMARKS and _bytes(examples, rows, rows // 2, landmarks, 3) > spare:
        landmarks = min(landmarks * 3 // 4, LANDMARKS_BEYOND)
    return landmarks


KERNEL_LLSF = KernelLLSF()
