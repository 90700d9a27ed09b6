"""The SVM with a kernel and a free intercept, with a soft or a hard margin."""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from sortal.arrays import Array
from sortal.methods.base import Convergence, Examples, Fit, Fold, Method, Plan, ScoreBlock, grouped
from sortal.methods.common.two_class import Sides, Solved, TwoClassProblems
from sortal.methods.settings import Grid, Setting, Settings, at_least, choice, ladder, or_word
from sortal.objective.kernels import CELLS_FOR_AN_ENTRY, KERNELS, Kernel, is_faster_dense, stored_cells
from sortal.option_table import between
from sortal.runners.threads import Runner
from sortal.scorers.support_vectors import MOST_DEGREE
from sortal.solvers.kernel.dual import TOL, KernelDual

HARD = "inf"
"""The C of a hard margin. It is a string because JSON has no infinity."""

_TOL_WHILE_TUNING = 1e-2
_CACHE_WHILE_TUNING = 600_000_000


class _Cost(Setting):
    def beyond(self, best: Any, tried: Iterable[Any]) -> Any:
        return None if HARD in tried else super().beyond(best, tried)


SETTINGS = (
    Setting("kernel", choice(KERNELS)),
    _Cost("C", or_word(at_least(1e-9), inf=HARD, infinity=HARD), 4, (0.01, 1000)),
    Setting("gamma", between(1e-30, 1e30), 3, (0.01, 100)),
    Setting("degree", between(1, MOST_DEGREE, int)),
    Setting("coef0", at_least(0)),  # Below 0 the polynomial is no kernel.
    Setting("positive_weight", between(1e-6, 1e6), 2, (0.5, 16)),
    Setting("balance", between(0, 1)),
)


def kernel_of(settings: Settings) -> Kernel:
    """The kernel, without the settings that it ignores, so that equal kernels compare equal."""
    used = {"linear": (), "rbf": ("gamma",), "poly": ("gamma", "degree", "coef0")}[settings["kernel"]]
    return Kernel(settings["kernel"], **{name: settings[name] for name in used})


class KernelSVM(Method):
    name = "kernel-svm"
    title = "kernel SVM"
    settings = SETTINGS
    pairwise = for_tables = True

    def grid(self, examples: Examples) -> Grid:
        """The default grid, for rows of about unit length."""
        return {
            "kernel": ("rbf",),
            "C": ladder(2.0, 4, 3),
            "gamma": ladder(1.0, 3, 3),
            "degree": (3,),
            "coef0": (1.0,),
            "positive_weight": (1.0,),
            "balance": (0.25 if examples.labels.kind.multi_label else 0.0,),
        }

    def work(self, examples: Examples) -> float:
        """A problem of n rows computes about n² kernel values, reads twice as many, and takes 5n steps."""
        rows, sizes = examples.matrix.shape[0], np.array([len(rows) for rows in examples.members], np.float64)
        if examples.labels.kind.multi_label:
            problems, total, squares = len(sizes), len(sizes) * rows, len(sizes) * rows**2
        else:
            problems, total = math.comb(len(sizes), 2), (len(sizes) - 1) * rows
            squares = (len(sizes) - 2) * (sizes @ sizes) + rows**2
        cells = stored_cells(examples.sparse) / rows * (1 if is_faster_dense(examples.sparse) else CELLS_FOR_AN_ENTRY)
        return float(squares * (0.1 + cells / 2000) + 200 * total + 30_000 * problems)

    def held_out(self, examples: Examples, folds: Sequence[Fold], candidates: Sequence[Settings]) -> Plan:
        paths = grouped(candidates, lambda one: (kernel_of(one), one["positive_weight"], one["balance"]))
        cache_bytes = min(_CACHE_WHILE_TUNING, 8 * max(len(fold.training) for fold in folds) ** 2)
        tasks = [
            partial(_score_path, examples, place, fold, path, cache_bytes)
            for path in paths
            for place, fold in enumerate(folds)
        ]
        scores = 12 * max(map(len, paths)) * len(examples.members) * max(len(fold.held_out) for fold in folds)
        return Plan(tasks, KernelDual.bytes_needed(examples.sparse) + cache_bytes + scores)

    def fit(self, examples: Examples, settings: Settings, runner: Runner) -> Fit:
        problems, kernel = _problems(examples, settings, examples.row_weights), kernel_of(settings)
        solved = problems.solve_all(kernel, float(settings["C"]), TOL, runner, examples.bytes_held)
        scorer = problems.gather(kernel, solved)
        facts: dict[str, float | int | str] = {"support_vectors": len(scorer.rows)}
        margins = [one.solution.margin for one in solved if math.isfinite(one.solution.margin)]
        if margins:
            facts["margin" if len(solved) == 1 else "narrowest_margin"] = min(margins)
        return Fit(scorer, _convergence(problems, solved), facts=facts)


def _problems(examples: Examples, settings: Settings, uses: Array) -> TwoClassProblems:
    def class_costs(sides: Sides) -> tuple[float, float]:
        """A positive row weighs positive_weight·(N₋/N₊)^balance.

        Of several classes, the rarer of each pair is the positive one.
        """
        below, above = max(sides.negative_total, 1), max(sides.positive_total, 1)
        if examples.positive is not None:
            swapped = examples.positive == sides.negative
        else:
            swapped = sides.negative is not None and below < above
        weight = settings["positive_weight"] * (above / below if swapped else below / above) ** settings["balance"]
        return (weight, 1.0) if swapped else (1.0, weight)

    labels = examples.labels
    return TwoClassProblems(examples.sparse, examples.members, labels.names, labels.kind.multi_label, uses, class_costs)


def _score_path(examples: Examples, place: int, fold: Fold, path: dict[int, Settings], cache_bytes: int) -> ScoreBlock:
    """Candidates that differ only in C. A repeated row is solved once, at a multiple of its cost."""
    shared = next(iter(path.values()))
    uses = examples.uses(fold.training)
    problems, kernel = _problems(examples, shared, uses), kernel_of(shared)
    costs = sorted({float(settings["C"]) for settings in path.values()})
    solved = [problems.solve(pair, kernel, costs, _TOL_WHILE_TUNING, cache_bytes, Runner(1)) for pair in problems.pairs]
    held_out = examples.sparse[fold.held_out]
    scores = {
        cost: problems.gather(kernel, [steps[step] for steps in solved]).scores(held_out)
        for step, cost in enumerate(costs)
    }
    return ScoreBlock.of_fold(place, {index: scores[float(settings["C"])] for index, settings in path.items()})


def _convergence(problems: TwoClassProblems, solved: Sequence[Solved]) -> Convergence:
    """For each label, the worst of its problems."""
    count = len(problems.members)
    worst, rounds = np.zeros(count), np.zeros(count, int)
    for pair, (_, solution) in zip(problems.pairs, solved, strict=True):
        labels = [label for label in pair if label is not None]
        worst[labels] = np.maximum(worst[labels], solution.violation)
        rounds[labels] = np.maximum(rounds[labels], solution.rounds)
    return Convergence(np.arange(count), worst, rounds, worst <= TOL, TOL)


KERNEL_SVM = KernelSVM()
