"""Gradient boosting by LightGBM, and its trees as plain arrays.

Problem: minimise Σ wᵢ·(logistic or softmax loss) + (lam/2)·Σ leaf², greedily, a tree at a time.
Stopping rule: a given number of rounds; or, across folds in step, once their pooled held-out loss has stopped falling.
"""

import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, partial
from itertools import product
from typing import Any, NamedTuple, Protocol

import numpy as np

from sortal.arrays import Array
from sortal.runners.threads import Runner, checkpoint

_ROUNDS_A_LOOK = 5
_LEAST_GAIN = 0.999  # A round count must beat the best so far by this factor for the search to go on.
_MANY_ROWS = 20_000
_MOST_ROWS_FROM_WEIGHTS = 10_000
FARTHEST = 1e300


@cache
def why_no_lightgbm() -> str | None:
    """Why LightGBM cannot be loaded, if it cannot."""
    try:
        import lightgbm  # noqa: F401
    except (ImportError, OSError) as error:
        remedy = (
            "brew install libomp"
            if sys.platform == "darwin"
            else "pip install lightgbm, and libgomp if that is missing"
        )
        return f"LightGBM does not load ({str(error).splitlines()[0][:120]}). Run: {remedy}"
    return None


class TreeRows(NamedTuple):
    cells: Array
    """NaN is missing, and a category is its number."""
    targets: Array
    """[rows, problems]: a class's number, for one problem of many classes or for each of several of two."""
    weights: Array

    def counted(self) -> "TreeRows":
        """Each distinct row as many times as its weight says. So a weight of 2 gives the very trees of a repeated row.

        The sizes of leaves and categories are counted in rows, so a row that stands for many must be many. Weights
        that add up to far more than the rows are shared among fewer copies.
        """
        keys = np.ascontiguousarray(np.hstack([self.cells + 0.0, self.targets]))
        keys[np.isnan(keys)] = np.nan
        _, firsts, copies = np.unique(keys.view(f"V{keys.strides[0]}").ravel(), return_index=True, return_inverse=True)
        weights = np.bincount(copies, self.weights)
        room = max(len(keys), _MOST_ROWS_FROM_WEIGHTS)
        times = np.maximum(weights * (room / max(weights.sum(), room)), 1).astype(np.intp)
        rows = firsts.repeat(times)
        return TreeRows(self.cells[rows], self.targets[rows], (weights / times).repeat(times))


class Booster(Protocol):
    def grow(self, rounds: int) -> None: ...

    def held_out_loss(self) -> float: ...

    def arrays(self, labels: Array, rounds: int | None = None) -> dict[str, Array]: ...


class Boosting:
    """One LightGBM booster for each problem. With one class, it fits a number by least squares."""

    def __init__(
        self,
        rows: TreeRows,
        classes: int,
        categorical: Array,
        settings: Mapping[str, Any],
        seed: int,
        held_out: TreeRows | None = None,
    ) -> None:
        import lightgbm

        rows = rows.counted()
        options = {
            "objective": {1: "regression", 2: "binary"}.get(classes, "multiclass"),
            "num_class": 1 if classes == 2 else classes,
            "learning_rate": settings["learning_rate"],
            "lambda_l2": settings["lam"],
            "num_leaves": settings["leaves"],
            "min_data_in_leaf": max(settings["leaf_rows"], 2),
            "bagging_fraction": settings["row_share"],
            "bagging_freq": 1,
            "feature_fraction_bynode": settings["column_share"],
            "extra_trees": bool(settings["random_cuts"]),
            "min_data_per_group": 20,
            "cat_smooth": 20,
            "min_data_in_bin": 1,
            "max_bin": 63 if len(rows.cells) < _MANY_ROWS else 255,
            "path_smooth": 30 * (classes > 1),
            "feature_pre_filter": False,
            "seed": seed % 2**31,
            "num_threads": 1,  # Its sums would depend on their number.
            "deterministic": True,
            "force_col_wise": True,
            "verbosity": -1,
        }
        self._classes, self._boosters, self._held_out = classes, list[Any](), held_out
        for problem, targets in enumerate(rows.targets.T):
            data = lightgbm.Dataset(
                rows.cells,
                targets.copy(),
                weight=rows.weights,
                categorical_feature=categorical.tolist(),
                params=options,
            )
            self._boosters.append(lightgbm.Booster(options, data))
            if held_out is not None:
                valid = data.create_valid(
                    held_out.cells, held_out.targets[:, problem].copy(), held_out.weights, params=options
                )
                self._boosters[-1].add_valid(valid, "held out")

    def grow(self, rounds: int) -> None:
        import lightgbm

        # Its log level belongs to the thread, and is set only by a call that takes parameters.
        lightgbm.Dataset(np.zeros((1, 1)), params={"verbosity": -1, "num_threads": 1}).construct()
        for booster, _ in product(self._boosters, range(rounds)):
            checkpoint()
            booster.update()

    def held_out_loss(self) -> float:
        assert self._held_out is not None
        return float(self._held_out.weights.sum() * sum(booster.eval_valid()[0][2] for booster in self._boosters))

    def arrays(self, labels: Array, rounds: int | None = None) -> dict[str, Array]:
        """The trees, as the fields of `sortal.scorers.forest.Trees`. `labels` has one for each class or problem."""
        texts = [one.model_to_string(rounds).partition("end of trees")[0] for one in self._boosters]
        counts = [text.count("\nTree=") for text in texts]
        owners = np.repeat(labels, counts) if self._classes == 2 else np.resize(labels, sum(counts))
        return _nodes("".join(texts)) | {"labels": owners.astype(np.int32)}


def grow_in_step(folds: Sequence[Booster], most: int, patience: int, runner: Runner) -> int:
    """The round count with the least pooled held-out loss. One count for all flatters no fold, as its own would."""

    def advanced(fold: Booster, rounds: int) -> float:
        fold.grow(rounds)
        return fold.held_out_loss()

    done, best, least, last_gain, bar = 0, 1, np.inf, 0, np.inf
    while done < min(most, last_gain + patience):
        step = min(_ROUNDS_A_LOOK * (1 + done // 100), most - done)
        loss, done = sum(runner.run([partial(advanced, fold, step) for fold in folds])), done + step
        if loss < least:
            best, least = done, loss
        if loss < bar:
            last_gain, bar = done, _LEAST_GAIN * loss
    return best


def _nodes(text: str) -> dict[str, Array]:
    """The trees of LightGBM's text format, end to end: each one's tests as they were made, and then its leaves."""
    lines = defaultdict[str, list[str]](list)
    for name, _, values in (line.partition("=") for line in text.splitlines()):
        lines[name].append(values)

    def numbers(name: str, dtype: type = np.int64) -> Array:
        return np.fromstring(" ".join(lines[name]).strip(), dtype, sep=" ")

    tests = numbers("num_leaves") - 1
    sizes = 2 * tests + 1
    roots = np.cumsum(sizes) - sizes
    root, first_leaf = np.repeat(roots, sizes), np.repeat(roots + tests, sizes)
    is_test = np.arange(len(root)) < first_leaf

    def by_node(of_tests: Array, of_leaves: Array | int) -> Array:
        found = np.empty(len(root), of_tests.dtype)
        found[is_test], found[~is_test] = of_tests, of_leaves
        return found

    # A tree that is a lone leaf may give no count.
    lines["leaf_count"] = [counts or "0" for counts in lines["leaf_count"]]
    sides, kinds = np.column_stack([numbers("left_child"), numbers("right_child")]), numbers("decision_type")
    sides = np.where(sides < 0, first_leaf[is_test, None] + ~sides, root[is_test, None] + sides)
    is_category, rows = kinds & 1 > 0, by_node(numbers("internal_count"), numbers("leaf_count"))[sides]
    # Where training had no missing cell, LightGBM would read one as 0. The way of most rows is a better guess.
    goes_right = np.where(kinds >> 2 == 2, kinds & 2 == 0, rows[:, 1] > rows[:, 0]) | is_category
    children = np.repeat(root[:, None], 3, axis=1)
    children[is_test] = np.column_stack([sides, np.where(goes_right, sides[:, 1], sides[:, 0])])
    set_sizes, steps = np.zeros(len(root), np.int64), np.diff(numbers("cat_boundaries"))
    set_sizes[np.flatnonzero(is_test)[is_category]] = steps[steps > 0]  # Each tree's boundaries start again at 0.
    return {
        "roots": roots.astype(np.int32),
        "features": by_node(numbers("split_feature"), -1).astype(np.int32),
        "thresholds": by_node(numbers("threshold", float).clip(-FARTHEST, FARTHEST), 0),
        "children": children.astype(np.int32),
        "values": by_node(numbers("internal_value", float), numbers("leaf_value", float)),
        "set_offsets": np.append(0, np.cumsum(set_sizes)),
        "sets": numbers("cat_threshold", np.uint32),
    }
