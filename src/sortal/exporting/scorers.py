"""Each scorer's converter."""

import numpy as np
from onnx import numpy_helper

from sortal.arrays import Array, Matrix, sparse
from sortal.exporting.graph import Value
from sortal.exporting.matrices import Blocks, Cells
from sortal.scorers.base import Scorer
from sortal.scorers.class_list import ListScorer
from sortal.scorers.discriminant import LinearRule
from sortal.scorers.forest import LARGEST_SCORE, Forest, Trees
from sortal.scorers.kernel_sum import KernelSum
from sortal.scorers.linear import LinearScorer
from sortal.scorers.rbf_network import RadialNetwork
from sortal.scorers.reduced import PLAIN_GAP, WIDEST_GAP, ReducedScorer


def has_converter(scorer: Scorer) -> bool:
    if isinstance(scorer, ReducedScorer):
        return isinstance(scorer.rule, LinearRule)
    return isinstance(scorer, LinearScorer | ListScorer | RadialNetwork | KernelSum | Forest)


def scores_of(scorer: Scorer, matrix: Blocks) -> Value:
    """[rows, labels], in float64."""
    match scorer:
        case LinearScorer():
            return matrix.times(scorer.weights) + scorer.intercepts
        case ListScorer():
            scores = scores_of(scorer.linear, matrix)
            return scores + _nearest_cosines(scorer, matrix) * scorer.nearness if scorer.nearness else scores
        case RadialNetwork():
            return _of_network(scorer, matrix)
        case KernelSum():
            return _times(radial(matrix, scorer.vectors, scorer.gamma), scorer.coefficients) + scorer.intercepts
        case Forest():
            return _of_forest(scorer, matrix)
    assert isinstance(scorer, ReducedScorer)
    return _of_discriminant(scorer, matrix)


def radial(matrix: Blocks, centres: Matrix, gamma: float) -> Value:
    """[rows, centres]: exp(−gamma·‖row − centre‖²)."""
    squares = sparse(centres, np.float64).power(2).sum(axis=1)
    return ((matrix.times(transposed(centres)) * 2 - matrix.squares() - squares).at_most(0) * gamma).then("Exp")


def transposed(rows: Matrix) -> Matrix:
    return rows.T if isinstance(rows, np.ndarray) else sparse(rows.T)


def _times(values: Value, weights: Array) -> Value:
    return Cells(values, len(weights)).times(weights)


def _nearest_cosines(scorer: ListScorer, matrix: Blocks) -> Value:
    cosines, starts = matrix.times(transposed(scorer.texts.matrix)), scorer.texts.starts
    owners = cosines.graph.constant(np.repeat(np.arange(len(starts) - 1), np.diff(starts)))
    owners = owners.then("Expand", cosines.then("Shape", dtype=np.int64))
    return cosines.take(starts[:-1], 1).then("ScatterElements", owners, cosines, axis=1, reduction="max")


def _of_network(network: RadialNetwork, matrix: Blocks) -> Value:
    points = matrix.in_columns(network.columns)
    points = points if network.projection is None else _times(points, network.projection)
    units = radial(Blocks((Cells(points, len(network.columns)),)), network.landmarks, network.gamma)
    scores = _times(units, network.coefficients) + network.intercepts
    return scores if network.slopes is None else scores + _times(points, network.slopes)


def _of_discriminant(scorer: ReducedScorer, matrix: Blocks) -> Value:
    assert isinstance(scorer.rule, LinearRule)
    points, axes = matrix.in_columns(scorer.reduction.kept), scorer.reduction.axes
    scores = _times(points if axes is None else _times(points, axes), scorer.rule.weights) + scorer.rule.intercepts
    if not scorer.probabilistic:
        return scores

    def compressed(own: Value) -> Value:
        return ((scores.max() - own).at_most(WIDEST_GAP) / PLAIN_GAP + 1).then("Log") * PLAIN_GAP

    return compressed(scores.top(2)[0].part(1, axis=1)) / 2 - compressed(scores)


def _of_forest(forest: Forest, matrix: Blocks) -> Value:
    trees = forest.trees
    cells, features, thresholds = _with_sets_as_columns(trees, matrix.in_columns(forest.columns), len(forest.columns))
    owners = np.repeat(np.arange(len(trees.roots)), np.diff(trees.roots, append=len(features)))
    numbers, is_test = np.arange(len(features)) - trees.roots[owners], features >= 0
    left, right, missing = ((trees.children - trees.roots[owners, None]) * is_test[:, None]).T
    sums = cells.then(
        "TreeEnsembleRegressor",
        dtype=np.float32,
        n_targets=forest.labels,
        nodes_treeids=owners.tolist(),
        nodes_nodeids=numbers.tolist(),
        nodes_modes=np.where(is_test, "BRANCH_LEQ", "LEAF").tolist(),
        nodes_featureids=np.maximum(features, 0).tolist(),
        nodes_values_as_tensor=numpy_helper.from_array(thresholds),
        nodes_truenodeids=left.tolist(),
        nodes_falsenodeids=right.tolist(),
        nodes_missing_value_tracks_true=(is_test & (missing == left)).astype(int).tolist(),
        target_treeids=owners[~is_test].tolist(),
        target_nodeids=numbers[~is_test].tolist(),
        target_ids=trees.labels[owners[~is_test]].tolist(),
        target_weights_as_tensor=numpy_helper.from_array(trees.values[~is_test]),
    ).to(np.float64)
    if forest.steps is not None:
        middle = float(forest.steps.mean())
        away = cells.graph.constant(forest.steps - middle)
        return (sums.part(0, 1, axis=1) - middle) * away - away * away / 2
    if forest.positive is not None:
        sums = (sums - sums.take([1, 0], 1)) / 2
    return sums.clip(-LARGEST_SCORE, LARGEST_SCORE)


def _with_sets_as_columns(trees: Trees, cells: Value, width: int) -> tuple[Value, Array, Array]:
    """The cells, and each node's column and threshold, where a set of categories is a column: 0 if the row is in it."""
    features, thresholds, parts = trees.features.copy(), trees.thresholds.copy(), [cells]
    has_set = np.diff(trees.set_offsets) > 0
    for column in np.unique(trees.features[has_set]).tolist():
        nodes = np.flatnonzero(has_set & (trees.features == column))
        words = np.zeros((len(nodes), np.diff(trees.set_offsets)[nodes].max() + 1), "<u4")
        for own, first, end in zip(words, trees.set_offsets[nodes], trees.set_offsets[nodes + 1], strict=True):
            own[: end - first] = trees.sets[first:end]
        sets, which = np.unique(words, axis=0, return_inverse=True)
        outside = 1 - np.unpackbits(sets.view(np.uint8), axis=1, bitorder="little").T
        levels = cells.take(column, 1)
        is_known = ~levels.then("IsNaN", dtype=bool)
        own = cells.graph.constant(outside)[levels.where(is_known, 0).at_most(len(outside) - 1).to(np.int64)]
        parts.append(own.to(np.float64).where(is_known.column(), np.nan))
        features[nodes], thresholds[nodes], width = width + which.ravel(), 0.5, width + len(sets)
    return cells.graph.joined(parts, 1), features, thresholds
