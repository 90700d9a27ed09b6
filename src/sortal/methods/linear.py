"""The five classifiers that minimise a loss of the margin plus lam·‖β‖². They differ only in the loss."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sortal.arrays import Array
from sortal.errors import InputError
from sortal.methods.base import SCOUTING, THOUSANDS_OF_LABELS, Examples, Fit, Fold, Method, Plan, ScoreBlock, Statement
from sortal.methods.common.one_vs_rest import (
    OneVsRest,
    Problem,
    labels_to_solve,
    scales_for,
    targets_for,
)
from sortal.methods.common.ordered import ORDERED, by_step, summed_plan, summed_scorer
from sortal.methods.common.selection import SELECTION_SETTINGS, SelectedTerms, Selector
from sortal.methods.settings import Grid, Setting, Settings, at_least, ladder
from sortal.objective.losses import HINGE, LOGISTIC, SIGMOID_SQUARED, SQUARED, SQUARED_HINGE, Loss
from sortal.objective.value import RIDGE_FORMULA
from sortal.option_table import between
from sortal.runners.threads import Runner
from sortal.scorers.labels import mirrored
from sortal.scorers.linear import LinearScorer
from sortal.solvers.linear.engine import BlockSolver, Stopping
from sortal.solvers.linear.lanes import WIDTH
from sortal.solvers.linear.problem import Design

# Held-out scores settle long before the objective does.
WHILE_TUNING = Stopping(tol=3e-2, max_iterations=200)
WHILE_SCOUTING = Stopping(tol=1e-1, max_iterations=200)  # Enough to rank candidates, but not to set thresholds.
_WORK_WORTH_MERGING = 3e6
_FEWEST_TO_FILL_A_SHORTLIST = 256
FINALLY = Stopping()


class _Lane(NamedTuple):
    label: int
    fold: int
    settings: Settings
    lams: tuple[float, ...]
    """Solved in turn, largest first, each starting from the last."""
    candidates: tuple[int, ...]


class Linear(Method):
    def family(self, settings: Settings) -> str:
        return "ordered linear" if settings.get("ordered") else "linear"

    def __init__(self, name: str, title: str, loss: Loss, typical_lam: float, lam_step: float, effort: float) -> None:
        self.name, self.title, self.loss = name, title, loss
        self.statement = Statement(loss.formula, RIDGE_FORMULA)
        self._lams, self._effort = ladder(typical_lam, lam_step), effort
        self.settings = (
            Setting("lam", at_least(0), lam_step, (typical_lam / 300, typical_lam * 300)),
            Setting("positive_weight", between(1e-6, 1e6), 2, (0.5, 16)),
            Setting("balance", between(0, 1)),
            Setting("nb_weight", between(0, 1)),
            ORDERED,
            *SELECTION_SETTINGS,
        )

    def grid(self, examples: Examples) -> Grid:
        if examples.labels.kind.multi_label:
            # Rare labels, and positives weighted up, both call for a heavier penalty.
            return {"lam": tuple(2 * lam for lam in self._lams), "positive_weight": (1.0, 2.0), "balance": (0.25,)}
        return {"lam": self._lams, "positive_weight": (1.0,), "balance": (0.0,)}

    def work(self, examples: Examples) -> float:
        (rows, features), labels = examples.matrix.shape, len(_worth_solving(examples))
        blocks = labels / WIDTH
        return float(self._effort * blocks * (examples.sparse.nnz + 30 * rows + 4 * features))

    def held_out(self, examples: Examples, folds: Sequence[Fold], candidates: Sequence[Settings]) -> Plan:
        if len(orders := {one.get("ordered", 0) for one in candidates}) > 1:
            raise InputError("The setting ordered takes one value at a time. Give it 0 or 1.")
        if orders == {1}:
            steps = self.held_out(by_step(examples), folds, [one | {"ordered": 0} for one in candidates])
            return summed_plan(steps, examples, folds, len(candidates))
        labels = _worth_solving(examples)
        labels = labels[labels_to_solve([len(examples.members[label]) for label in labels])]
        # With too few problems to fill a block, the values of lam take lanes of their own.
        in_turn = len(labels) * len(folds) >= WIDTH
        paths: dict[object, list[int]] = defaultdict(list)
        for index in sorted(range(len(candidates)), key=lambda index: -candidates[index]["lam"]):
            all_but_lam = tuple(item for item in candidates[index].items() if item[0] != "lam")
            paths[all_but_lam if in_turn else index].append(index)

        # A label's folds lean on nearly the same rows, so side by side they skip the most.
        by_length: dict[int, list[_Lane]] = defaultdict(list)
        for label in labels:
            for path in paths.values():
                lams = tuple(candidates[index]["lam"] for index in path)
                for fold in range(len(folds)):
                    by_length[len(path)].append(_Lane(label, fold, candidates[path[0]], lams, tuple(path)))
        design = examples.merged[1] if self._merges(examples, candidates) else examples.design
        uses = [examples.uses(fold.training).astype(np.float32) for fold in folds]
        selectors = [Selector(examples, candidates, fold.training) for fold in folds]
        tasks = [
            partial(self._score_block, examples, design, folds, uses, selectors, lanes[first : first + WIDTH])
            for lanes in by_length.values()
            for first in range(0, len(lanes), WIDTH)
        ]
        return Plan(tasks, BlockSolver.bytes_needed(*examples.matrix.shape))

    def bytes_to_fit(self, examples: Examples) -> int:
        scorer = LinearScorer.bytes_needed(examples.matrix.shape[1], len(examples.members))
        return examples.bytes_held + scorer + BlockSolver.bytes_needed(*examples.matrix.shape)

    def fit(self, examples: Examples, settings: Settings, runner: Runner) -> Fit:
        if settings.get("ordered"):
            steps = self.fit(by_step(examples), settings | {"ordered": 0}, runner)
            assert isinstance(steps.scorer, LinearScorer)
            return steps._replace(scorer=summed_scorer(steps.scorer))
        (rows, features), count = examples.matrix.shape, len(examples.members)
        a_block = BlockSolver.bytes_needed(rows, features)
        runner = runner.within_memory("The final fit", self.bytes_to_fit(examples) - a_block, a_block)
        labels = _worth_solving(examples)
        selected = Selector(examples, [settings]).select(settings)
        problems = [_problem(examples, label, settings, selected, examples.weights) for label in labels.tolist()]
        # Such a model keeps only each label's largest weights, which moves the scores more than a closer fit would.
        is_cut_down = len(labels) >= THOUSANDS_OF_LABELS
        merged, design = examples.merged if self._merges(examples, [settings]) else (None, examples.design)
        stopping = WHILE_TUNING if is_cut_down or SCOUTING in settings else FINALLY
        solver = OneVsRest(design, self.loss, settings["lam"], problems, stopping)
        blocks, squares = solver.blocks(runner), design.column_squares
        if merged is not None:
            blocks = ((block, merged.spread(weights)) for block, weights in blocks)
            squares = squares[merged.owners] * np.square(merged.shares)
        if examples.positive is not None:
            blocks = (mirrored(examples.positive, weights) for _, weights in blocks)
        else:
            blocks = ((labels[block], weights) for block, weights in blocks)
        scorer = LinearScorer.collect(blocks, count, squares, len(labels))
        objective = np.zeros((count, 2))
        objective[labels] = solver.objective
        return Fit(scorer, replace(solver.convergence, labels=labels), objective)

    def _merges(self, examples: Examples, candidates: Sequence[Settings]) -> bool:
        """Whether to merge identical columns. That takes a few passes, and a copy of the matrix."""
        selects = any(setting.name in settings for settings in candidates for setting in SELECTION_SETTINGS)
        is_roomy = 4 * self.bytes_to_fit(examples) < examples.memory and not isinstance(examples.matrix, np.ndarray)
        return is_roomy and not selects and examples.positive is None and self.work(examples) > _WORK_WORTH_MERGING

    def _score_block(
        self,
        examples: Examples,
        design: Design,
        folds: Sequence[Fold],
        uses: list[Array],
        selectors: list[Selector],
        lanes: list[_Lane],
    ) -> ScoreBlock:
        problems = [
            _problem(examples, lane.label, lane.settings, selectors[lane.fold].select(lane.settings), uses[lane.fold])
            for lane in lanes
        ]
        targets = targets_for(problems, examples.matrix.shape[0])
        solver = BlockSolver(design, self.loss, targets, scales_for(problems, design, targets))
        places = np.zeros((len(lanes), max(len(fold.held_out) for fold in folds)), np.intp)
        for index, lane in enumerate(lanes):
            rows = folds[lane.fold].held_out
            places[index, : len(rows)] = rows * WIDTH + index
        steps = np.array([lane.lams for lane in lanes]).T
        scores, objective = [], []
        for step in steps:
            lams = np.resize(step, WIDTH)
            solution = solver.solve(lams, WHILE_SCOUTING if SCOUTING in lanes[0].settings else WHILE_TUNING)
            scores.append(solution.scores.take(places))
            penalties = solution.penalty
            objective.append(np.column_stack([np.maximum(solution.objective - penalties, 0), penalties])[: len(lanes)])
        scored_block = ScoreBlock(
            np.array([lane.candidates for lane in lanes]).T.ravel(),
            np.tile([lane.fold for lane in lanes], len(steps)),
            np.tile([lane.label for lane in lanes], len(steps)),
            np.concatenate(scores),
            np.concatenate(objective),
        )
        if examples.positive is None:
            return scored_block
        other_class = scored_block._replace(
            labels=1 - scored_block.labels,
            scores=-scored_block.scores,
            objective=np.zeros((len(scored_block.labels), 2)),
        )
        pairs: Iterable[Any] = zip(scored_block[:5], other_class[:5], strict=True)
        candidates, its_folds, labels, both, objectives = map(np.concatenate, pairs)
        return ScoreBlock(candidates, its_folds, labels, both, objectives)


def _worth_solving(examples: Examples) -> Array:
    """A binary task's positive class, or else the labels, less those of a long list that no row has."""
    if examples.positive is not None:
        return np.array([examples.positive])
    used = examples.labels.used
    return used if len(used) >= _FEWEST_TO_FILL_A_SHORTLIST else np.arange(len(examples.members))


def positive_weight(settings: Settings, positives: float, rows: float) -> float:
    """A positive row's weight: positive_weight·(N₋/N₊)^balance."""
    return float(
        settings["positive_weight"] * float(max(rows - positives, 1) / max(positives, 1)) ** settings["balance"]
    )


def _problem(
    examples: Examples, label: int, settings: Settings, selected: SelectedTerms, uses: Array | None = None
) -> Problem:
    """One label against the rest. `uses` says how often the fit sees each row."""
    positives, weight = examples.members[label], settings["positive_weight"]
    if settings["balance"]:
        seen, rows = (len(positives), examples.matrix.shape[0]) if uses is None else (uses[positives].sum(), uses.sum())
        weight = positive_weight(settings, seen, rows)
    return Problem(
        positives, weight, row_weights=uses, columns=selected.of_label(label), nb_weight=settings.get("nb_weight", 0)
    )


# Each typical lam suits rows of unit length.
LLSF = Linear("llsf", "linear least squares fit", SQUARED, typical_lam=1.0, lam_step=2, effort=4)
SVM = Linear("svm", "linear SVM, hinge loss", HINGE, typical_lam=1.0, lam_step=2, effort=2)
SQUARED_SVM = Linear(
    "squared-svm", "linear SVM, squared hinge loss", SQUARED_HINGE, typical_lam=1.0, lam_step=2, effort=1
)
LOGISTIC_REGRESSION = Linear("logistic", "logistic regression", LOGISTIC, typical_lam=0.03, lam_step=3, effort=5)
NNET = Linear("nnet", "sigmoid network with no hidden layer", SIGMOID_SQUARED, typical_lam=0.01, lam_step=3, effort=25)
