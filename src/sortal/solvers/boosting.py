"""Gradient boosting by LightGBM, and its trees as plain arrays.

Problem: minimise Σ wᵢ·(logistic or softmax loss) + (lam/2)·Σ leaf², greedily, a tree at a time.
Stopping rule: a given number of rounds; or, across folds in step, once their pooled held-out loss has stopped falling.
"""

import sys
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
    """One LightGBM booster for each problem."""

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
            "objective": "binary" if classes == 2 else "multiclass",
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
            "path_smooth": 30,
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
        trees, owners = list[dict[str, Array]](), list[int]()
        for problem, booster in enumerate(self._boosters):
            texts = booster.model_to_string(rounds).partition("end of trees")[0].split("\nTree=")[1:]
            trees += map(_nodes, texts)
            owners += [labels[problem if self._classes == 2 else place % self._classes] for place in range(len(texts))]
        sizes = np.array([len(tree["features"]) for tree in trees])
        roots = np.cumsum(sizes) - sizes
        joined = {name: np.concatenate([tree[name] for tree in trees]) for name in trees[0]}
        joined["children"] = (joined["children"] + np.repeat(roots, sizes)[:, None]).astype(np.int32)
        joined["set_offsets"] = np.append(0, np.cumsum(joined.pop("set_sizes"))).astype(np.int64)
        return joined | {"roots": roots.astype(np.int32), "labels": np.array(owners, np.int32)}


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
    """One tree of LightGBM's text format: its tests in the order that they were made, and then its leaves."""
    fields = dict(line.split("=", 1) for line in text.splitlines() if "=" in line)

    def numbers(name: str, dtype: type = np.int64) -> Array:
        return np.array(fields.get(name, "").split(), dtype)

    features, kinds, thresholds = numbers("split_feature"), numbers("decision_type"), numbers("threshold", float)
    tests, leaves = len(features), numbers("leaf_value", float)
    children = np.zeros((tests + len(leaves), 3), np.int64)
    children[:tests, :2] = np.column_stack([numbers("left_child"), numbers("right_child")])
    children = np.where(children < 0, tests + ~children, children)
    is_category, rows = kinds & 1 > 0, np.append(numbers("internal_count"), numbers("leaf_count"))[children[:tests, :2]]
    # Where training had no missing cell, LightGBM would read one as 0. The way of most rows is a better guess.
    goes_right = np.where(kinds >> 2 == 2, kinds & 2 == 0, rows[:, 1] > rows[:, 0]) | is_category
    children[:tests, 2] = children[np.arange(tests), goes_right.astype(int)]
    set_sizes = np.zeros(len(children), np.int64)
    set_sizes[np.flatnonzero(is_category)] = np.diff(numbers("cat_boundaries"))
    return {
        "features": np.append(features, np.full(len(leaves), -1)).astype(np.int32),
        "thresholds": np.append(thresholds.clip(-FARTHEST, FARTHEST), np.zeros(len(leaves))),
        "children": children,
        "values": np.append(numbers("internal_value", float), leaves),
        "set_sizes": set_sizes,
        "sets": numbers("cat_threshold", np.uint32),
    }
