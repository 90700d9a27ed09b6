"""A radial basis function network (Moody and Darken 1989): kernel LLSF on landmarks that are no training rows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from sortal.arrays import Array, Matrix, dense, sparse
from sortal.methods.base import Examples, Fit, Fold, Method, Plan, ScoreBlock, Statement, grouped
from sortal.methods.kernel_llsf import (
    FLOPS_A_UNIT,
    GAMMA,
    LABEL_NAMES,
    LAM,
    LANDMARKS,
    sharing_threads,
    with_label_names,
)
from sortal.methods.settings import Grid, Setting, Settings, ladder
from sortal.objective.kernels import Kernel, is_faster_dense
from sortal.option_table import between
from sortal.runners.blas_threads import one_blas_thread
from sortal.runners.threads import Runner
from sortal.scorers.rbf_network import RadialNetwork
from sortal.scorers.stored_rows import in_chosen_columns
from sortal.solvers.kernel import metric
from sortal.solvers.kernel.landmarks import GROUP_ROWS, distinct_rows, landmarks_of, rarest_labels
from sortal.solvers.kernel.ridge import ridge_bytes, ridge_flops, solve_on_landmarks

_NARROW = 128  # In more columns, a metric is dear to learn, and a point drawn at random is near no row.
_MOST_SPARSE_COLUMNS = 512
_FEWEST_LANDMARKS, _MOST_LANDMARKS, _MOST_IF_NARROW = 64, 3500, 2048
_LANDMARKS_A_ROW = 0.4  # With more, a fit would take longer than one on the rows themselves.
_WORK_TO_GROUP_A_ROW = 20

_SETTINGS = (
    replace(LAM, reach=(0.003, 30)),
    GAMMA,
    LANDMARKS,
    Setting("metric_rounds", between(0, 20, int)),
    Setting("linear", between(0, 1e6)),
    LABEL_NAMES,
)


class RBFNetwork(Method):
    name, title = "rbf-network", "radial basis function network"
    settings = _SETTINGS
    statement = Statement("(1 − m)²", "lam·‖f‖²")
    pairwise, for_tables = True, True

    def grid(self, examples: Examples) -> Grid:
        """The default grid, for rows of about unit length."""
        # A name has a unit to itself and a row has not, so at equal weights the rows would be followed too closely.
        named: Grid = {} if examples.label_rows is None else {"label_names": (3.0,)}
        rounds = (2, 0) if 1 < _width(examples.matrix) <= _NARROW else (0,)
        own: Grid = {"landmarks": (_most_landmarks(examples),), "metric_rounds": rounds, "linear": (0.0,)}
        return {"lam": ladder(0.1, 3, 3), "gamma": ladder(1.0, 3, 3), **own, **named}

    def work(self, examples: Examples) -> float:
        rows, width = examples.matrix.shape[0], _width(examples.matrix)
        flops = ridge_flops(rows, _units(examples, _most_landmarks(examples)), width, len(examples.members))
        return float(flops / FLOPS_A_UNIT / 2 + _WORK_TO_GROUP_A_ROW * rows)

    def held_out(self, examples: Examples, folds: Sequence[Fold], candidates: Sequence[Settings]) -> Plan:
        layouts = grouped(candidates, lambda one: (one["landmarks"], one["metric_rounds"], one.get("label_names")))

        def score(number: int, layout: dict[int, Settings], threads: int) -> ScoreBlock:
            training, held_out = folds[number]
            scores, objectives, matrix = dict[int, Array](), dict[int, Array](), examples.matrix[held_out]
            for indices, scorer, objective in _fits(examples, training, layout, Runner(threads)):
                scores |= zip(indices, np.hsplit(scorer.scores(matrix, np.float32), len(indices)), strict=True)
                objectives |= zip(indices, np.vsplit(objective, len(indices)), strict=True)
            return ScoreBlock.of_fold(number, scores, objectives)

        landmarks, lams = max(one["landmarks"] for one in candidates), len({one["lam"] for one in candidates})
        is_linear = any(one["linear"] for one in candidates)
        needed = max(_bytes(examples, len(rows), len(others), landmarks, lams, is_linear) for rows, others in folds)
        return Plan(sharing_threads(score, len(folds), layouts, examples.threads), needed)

    def fit(self, examples: Examples, settings: Settings, runner: Runner) -> Fit:
        rows = examples.matrix.shape[0]
        needed = _bytes(examples, rows, 0, settings["landmarks"], 1, bool(settings["linear"]))
        runner.memory.require("The final fit", examples.bytes_held + needed)
        runner.progress.start("Fitting on all rows")
        ((_, scorer, objective),) = _fits(examples, np.arange(rows), {0: settings}, runner)
        return Fit(scorer, objective=objective, facts={"landmarks_used": len(scorer.landmarks)})


def _fits(
    examples: Examples, rows: Array, candidates: dict[int, Settings], runner: Runner
) -> Iterator[tuple[list[int], RadialNetwork, Array]]:
    """For each set of candidates that differ only in lam: their numbers, and their networks and objectives as one.

    All the candidates share their metric and their landmarks.
    """
    shared, paths = next(iter(candidates.values())), defaultdict(list)
    for index, settings in candidates.items():
        paths[settings["gamma"], settings["linear"]].append(index)
    matrix, truth, places, weights = with_label_names(examples, rows, shared.get("label_names"))
    columns, count = _commonest_columns(matrix, _width(examples.matrix)), np.count_nonzero(places >= 0)
    points, projection = dense(in_chosen_columns(matrix, columns)), None
    distinct = distinct_rows(points[:count])
    with one_blas_thread():
        if shared["metric_rounds"]:
            projection = metric.learned_projection(points, truth, weights, shared["metric_rounds"], examples.seed)
            points = points @ projection
        least = min(shared["landmarks"], int(_LANDMARKS_A_ROW * len(distinct))) if len(columns) <= _NARROW else 0
        means = landmarks_of(
            points[distinct], rarest_labels(truth[distinct]), shared["landmarks"], least, examples.seed
        )
    landmarks = np.vstack([means, points[count:][: shared["landmarks"] - len(means)]])
    if np.abs(landmarks).max() < 2:  # Unit vectors lose nothing that matters in float16, and take half the room.
        landmarks = landmarks.astype(np.float16).astype(np.float32)
    for (gamma, linear), indices in paths.items():
        lams = [candidates[index]["lam"] for index in indices]
        with one_blas_thread():
            found = solve_on_landmarks(points, landmarks, truth, weights, Kernel("rbf", gamma), linear, lams, runner)
        coefficients, slopes, intercepts, objectives = zip(*found, strict=True)
        parts = np.hstack(coefficients), np.hstack(slopes) if linear else None, np.concatenate(intercepts)
        yield indices, RadialNetwork(gamma, columns, projection, landmarks, *parts), np.vstack(objectives)


def _width(matrix: Matrix) -> int:
    """How many columns the network reads. Landmarks are dense, so of a wide and sparse matrix it reads only some."""
    return int(matrix.shape[1] if is_faster_dense(matrix) else min(matrix.shape[1], _MOST_SPARSE_COLUMNS))


def _commonest_columns(matrix: Matrix, count: int) -> Array:
    if count == matrix.shape[1]:
        return np.arange(count, dtype=np.int32)
    uses = np.bincount(sparse(matrix).indices, minlength=matrix.shape[1])
    return np.sort(np.argsort(-uses, kind="stable")[:count]).astype(np.int32)


def _units(examples: Examples, most: int) -> int:
    """About how many landmarks a fit on all the rows has."""
    rows, names = examples.matrix.shape[0], 0 if examples.label_rows is None else len(examples.members)
    return int(
        min(most, rows * (_LANDMARKS_A_ROW if _width(examples.matrix) <= _NARROW else 1 / GROUP_ROWS) + names + 1)
    )


def _bytes(examples: Examples, rows: int, held_out: int, landmarks: int, lams: int, is_linear: bool) -> int:
    labels, width = len(examples.members), _width(examples.matrix)
    size = _units(examples, landmarks) + width * is_linear
    for_metric = 20 * min(rows, metric.MOST_ROWS) * min(size, metric.MOST_LANDMARKS) * (width <= _NARROW)
    solving = max(ridge_bytes(size + 1, size, labels, lams), for_metric)
    return int(solving + 16 * (rows + size) * width + 12 * held_out * labels * lams)


def _most_landmarks(examples: Examples) -> int:
    """As many as the time and the memory allow."""
    rows, spare = examples.matrix.shape[0], examples.memory - 2 * examples.bytes_held
    landmarks = _MOST_IF_NARROW if _width(examples.matrix) <= _NARROW else _MOST_LANDMARKS
    while landmarks > _FEWEST_LANDMARKS and _bytes(examples, rows, rows // 2, landmarks, 3, True) > spare:
        landmarks = landmarks * 3 // 4
    return landmarks


RBF_NETWORK = RBFNetwork()
