"""Gradient-boosted trees: the logistic or softmax loss, and the penalty (lam/2)·Σ leaf² on each tree."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from sortal.arrays import Array, dense
from sortal.data.dataset import LabelledData
from sortal.errors import InputError
from sortal.features.view import Representation
from sortal.methods.base import SCOUTING, Examples, Fit, Fold, Method, Plan, ScoreBlock, Statement
from sortal.methods.common.ordered import ORDERED, steps_of
from sortal.methods.common.reduced import fit_reduction
from sortal.methods.common.selection import TOP_FEATURES
from sortal.methods.settings import Grid, Setting, Settings, at_least, or_word
from sortal.option_table import between
from sortal.runners.threads import Runner
from sortal.scorers.forest import Forest, Trees, as_scores
from sortal.scorers.stored_rows import in_chosen_columns
from sortal.solvers.boosting import Booster, Boosting, TreeRows, grow_in_step, why_no_lightgbm
from sortal.solvers.symmetric import SymmetricBoosting

_MOST_COLUMNS = 1000
_FEWEST_ROUNDS_ALLOWED, _MOST_ROUNDS, _PATIENCE = 50, 1000, 15
_PATIENCE_WHEN_SYMMETRIC = 100  # Each of them gains less, for longer.
_WORK_FOR_A_FIT = 1.2e8
_USUAL_ROUNDS = 120
_WORK_AT_THE_USUAL_RATE = 3e7
_REFINEMENT, _MOST_ROWS_TO_REFINE = 3, 20_000  # On more rows, the final fit is already much of the time.


SETTINGS = (
    Setting("lam", at_least(0)),
    Setting("learning_rate", between(1e-4, 1)),
    Setting("rounds", or_word(between(1, 1e5, int), auto="auto")),
    Setting("refinement", between(1, 100, int)),
    Setting("leaves", between(2, 4096, int)),
    Setting("leaf_rows", between(1, 1e9, int)),
    Setting("row_share", between(0.01, 1)),
    Setting("column_share", between(0.001, 1)),
    Setting("random_cuts", between(0, 1, int)),
    Setting("symmetric", between(0, 1, int)),
    ORDERED,
    TOP_FEATURES,
)
DEFAULTS: Settings = {
    "lam": 3.0,
    "learning_rate": 0.1,
    "leaves": 24,
    "leaf_rows": 10,
    "row_share": 0.8,
    "column_share": 0.4,
    "random_cuts": 0,
}


class BoostedTrees(Method):
    name, title = "trees", "gradient-boosted trees"
    settings = SETTINGS
    representation = Representation.RAW
    statement = Statement("−log of the true class's probability", "(lam/2)·Σ leaf²")
    for_tables = True

    def family(self, settings: Settings) -> str:
        if kinds := [name for name in ("symmetric", "ordered") if settings.get(name)]:
            return f"{kinds[0]} {self.name}"
        return f"{self.name} with random cuts" if settings["random_cuts"] else self.name

    def unsuited_to(self, dataset: LabelledData) -> str | None:
        return why_no_lightgbm()

    def grid(self, examples: Examples) -> Grid:
        """One candidate. Where a round is dear it takes longer steps, so the work grows only as the size's root."""
        rate = min(DEFAULTS["learning_rate"] * _learning_rate_factor(examples), 0.3)
        leaves = DEFAULTS["leaves"] * int(np.clip(math.sqrt(examples.matrix.shape[0] / 4000), 1, 6))
        wide = examples.levels is None and examples.matrix.shape[1] > _MOST_COLUMNS
        chosen = {
            "learning_rate": round(rate, 2),
            "leaves": leaves,
            "rounds": "auto",
            "top_features": _MOST_COLUMNS if wide else "all",
        }
        return {name: (value,) for name, value in (DEFAULTS | chosen).items()}

    def work(self, examples: Examples) -> float:
        return _work_a_round(examples) * _USUAL_ROUNDS / min(_learning_rate_factor(examples), 4)

    def held_out(self, examples: Examples, folds: Sequence[Fold], candidates: Sequence[Settings]) -> Plan:
        def score(candidate: int) -> ScoreBlock:
            settings, runner = candidates[candidate], Runner(examples.threads)

            def started(fold: Fold) -> tuple[Booster, Array]:
                columns = _columns(examples.take(fold.training), settings)
                rows, held_out = (_tree_rows(examples.take(own), columns, settings) for own in fold)
                return _boosting(examples, rows, columns, settings, held_out), held_out.cells

            boosters, queries = zip(*runner.run([partial(started, fold) for fold in folds]), strict=True)
            if (rounds := settings["rounds"]) == "auto":
                patience = _PATIENCE_WHEN_SYMMETRIC if settings.get("symmetric") else _PATIENCE
                rounds = grow_in_step(boosters, _most_rounds(examples), patience, runner)
            else:
                list(runner.run([partial(booster.grow, rounds) for booster in boosters]))
            scores = [
                as_scores(_sums(examples, booster, cells, rounds), examples.positive)
                if isinstance(booster, SymmetricBoosting)
                else _forest(examples, booster, np.arange(cells.shape[1]), settings, rounds).scores(cells)
                for booster, cells in zip(boosters, queries, strict=True)
            ]
            refines = settings["rounds"] == "auto" and examples.matrix.shape[0] <= _MOST_ROWS_TO_REFINE
            settled = {"rounds": rounds, "refinement": settings.get("refinement", _REFINEMENT if refines else 1)}
            return ScoreBlock.of_folds(candidate, scores)._replace(settled={candidate: settled})

        tasks = [partial(score, candidate) for candidate in range(len(candidates))]
        width, leaves = examples.matrix.shape[1], [own["leaves"] for own in candidates if own.get("symmetric")]
        histograms = SymmetricBoosting.bytes_needed(min(width, _MOST_COLUMNS), max(leaves, default=0))
        return Plan(tasks, len(folds) * (_bytes(examples) // 2 + histograms) + _bytes(examples))

    def bytes_to_fit(self, examples: Examples) -> int:
        return examples.bytes_held + _bytes(examples)

    def fit(self, examples: Examples, settings: Settings, runner: Runner) -> Fit:
        rounds = _USUAL_ROUNDS if settings["rounds"] == "auto" else settings["rounds"]
        # Shorter steps along the same path give a smoother function, but would make the search as many times as slow.
        refinement = 1 if SCOUTING in settings else settings.get("refinement", 1)
        rounds, settings = rounds * refinement, settings | {"learning_rate": settings["learning_rate"] / refinement}
        columns = _columns(examples, settings)
        runner.progress.start("Fitting on all rows", rounds)
        rows = _tree_rows(examples, columns, settings)
        booster = _boosting(examples, rows, columns, settings)
        for done in range(0, rounds, 10):
            booster.grow(step := min(10, rounds - done))
            runner.progress.advance(step)
        forest = _forest(examples, booster, columns, settings)
        sums = (
            _sums(examples, booster, rows.cells)
            if isinstance(booster, SymmetricBoosting)
            else forest.sums(examples.matrix)
        )
        objective = None if settings.get("ordered") else _objective(forest, sums, examples, settings)
        return Fit(forest, objective=objective, facts={"trees": len(forest.trees.roots)})


def _outputs(examples: Examples) -> Array:
    """The labels that get trees."""
    return np.arange(len(examples.members)) if examples.positive is None else np.array([examples.positive])


def _work_a_round(examples: Examples) -> float:
    rows, width = examples.matrix.shape
    width = min(width, _MOST_COLUMNS)
    return float(len(_outputs(examples)) * (rows * (8 + width / 3) + 1500 * width))


def _learning_rate_factor(examples: Examples) -> float:
    return float(max(1, _work_a_round(examples) * _USUAL_ROUNDS / _WORK_AT_THE_USUAL_RATE) ** 0.5)


def _most_rounds(examples: Examples) -> int:
    work = _WORK_FOR_A_FIT * max(examples.matrix.shape[0] / 5000, 1) ** 0.8
    return int(np.clip(work / _work_a_round(examples), _FEWEST_ROUNDS_ALLOWED, _MOST_ROUNDS))


def _bytes(examples: Examples) -> int:
    rows, width = examples.matrix.shape
    width = width if examples.levels is not None else min(width, _MOST_COLUMNS)
    return int(rows * (32 * width + (width + 60) * len(_outputs(examples))))


def _columns(examples: Examples, settings: Settings) -> Array:
    top = settings.get("top_features", "all")
    return fit_reduction(examples, top, widest=examples.matrix.shape[1], components=0).kept.astype(np.int32)


def _tree_rows(examples: Examples, columns: Array, settings: Settings) -> TreeRows:
    truth, matrix = examples.labels.matrix, examples.matrix
    one_problem = not examples.labels.kind.multi_label and examples.positive is None
    targets = truth.indices[:, None] if one_problem else truth[:, _outputs(examples)].toarray()
    if settings.get("ordered"):
        targets = steps_of(examples)[truth.indices, None]
    cells = dense(in_chosen_columns(matrix, columns))
    return TreeRows(cells.astype(np.float64, copy=False), targets.astype(np.float64), examples.row_weights)


def _boosting(
    examples: Examples,
    rows: TreeRows,
    columns: Array,
    settings: Settings,
    held_out: TreeRows | None = None,
) -> Booster:
    if settings.get("symmetric"):
        if examples.positive is None or settings.get("ordered"):
            raise InputError("Symmetric trees need two classes, and no order. Drop the setting symmetric.")
        levels = np.zeros(len(columns), int) if examples.levels is None else examples.levels[columns]
        return SymmetricBoosting(rows, levels, settings, examples.seed, held_out)
    classes = 2 if examples.labels.kind.multi_label else len(examples.members)
    categorical = np.zeros(0, int) if examples.levels is None else np.flatnonzero(examples.levels[columns])
    return Boosting(rows, 1 if settings.get("ordered") else classes, categorical, settings, examples.seed, held_out)


def _forest(
    examples: Examples, booster: Booster, columns: Array, settings: Settings, rounds: int | None = None
) -> Forest:
    if settings.get("ordered"):
        trees = Trees(**booster.arrays(np.zeros(1, int), rounds))
        return Forest(trees, columns, len(examples.members), None, steps_of(examples))
    return Forest(
        Trees(**booster.arrays(_outputs(examples), rounds)), columns, len(examples.members), examples.positive
    )


def _sums(examples: Examples, booster: SymmetricBoosting, cells: Array, rounds: int | None = None) -> Array:
    """[rows, labels]: the sum of each label's trees, from the cells of the columns that they were grown on."""
    return np.outer(booster.log_odds(cells, rounds), np.arange(2) == examples.positive)


def _objective(forest: Forest, sums: Array, examples: Examples, settings: Settings) -> Array:
    """[labels, 2]: the training loss and the penalty. A row's softmax loss goes to its own class."""
    truth, trees = examples.labels.matrix.toarray(), forest.trees
    if examples.labels.kind.multi_label:
        losses = np.logaddexp(0, np.where(truth, -sums, sums))
    else:
        losses = truth * (np.logaddexp.reduce(sums, axis=1, keepdims=True) - sums)
    sizes = np.diff(trees.roots, append=len(trees.values))
    # A label's first tree also holds its prior, which is not penalised.
    priors = np.zeros(len(sizes))
    firsts = np.unique(trees.labels, return_index=True)[1]
    priors[firsts] = trees.values[trees.roots[firsts]]
    squares = np.square(trees.values - np.repeat(priors, sizes)) * (trees.features < 0)
    penalties = settings["lam"] / 2 * np.bincount(np.repeat(trees.labels, sizes), squares, forest.labels)
    return np.column_stack([examples.row_weights @ losses, penalties])


TREES = BoostedTrees()
