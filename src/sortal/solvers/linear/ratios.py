"""Scale each lane's features by their log-count ratios, as in NBSVM (Wang and Manning 2012).

A term that leans towards one class is made larger, and so is penalised less. Only the rows that a lane trains on
are counted.
"""

import numpy as np

from sortal.arrays import Array
from sortal.compiling import kernel
from sortal.solvers.linear.lanes import any_lane, lane_array, load, log, multiply_add, spread, store, where
from sortal.solvers.linear.problem import Design
from sortal.solvers.linear.rows import Rows


def ratio_scales(design: Design, targets: Array, shares: Array) -> Array:
    return scales_from(*term_counts(design.rows, targets), design.column_squares / design.rows.height, shares)


def term_counts(rows: Rows, targets: Array) -> tuple[Array, Array]:
    """How many positive rows, and how many negative ones, hold each feature. The last row of each is its total."""
    positives, negatives = lane_array(rows.features + 1), lane_array(rows.features + 1)
    _count(rows, targets, positives, negatives)
    return positives, negatives


def scales_from(positives: Array, negatives: Array, mean_squares: Array, shares: Array) -> Array:
    """√(1 − share + share·r²) by feature and lane, with r scaled so that rows keep their mean square length.

    The result takes the place of `positives`.
    """
    _square_scales(positives, negatives, shares.astype(np.float32), mean_squares.astype(np.float32))
    positives[-1] = 1
    return np.sqrt(positives, out=positives)


@kernel
def _count(rows: Rows, targets: Array, positives: Array, negatives: Array) -> None:
    positive_total = negative_total = spread(0.0)
    for row in range(len(targets)):
        target, first, last = load(targets, row), rows.starts[row], rows.starts[row + 1]
        positive, negative = where(target > 0.0, 1.0, 0.0), where(target < 0.0, 1.0, 0.0)
        positive_total = multiply_add(positive, last - first, positive_total)
        negative_total = multiply_add(negative, last - first, negative_total)
        if any_lane(target > 0.0):
            for column in rows.columns[first:last]:
                store(positives, column, load(positives, column) + positive)
        if any_lane(target < 0.0):
            for column in rows.columns[first:last]:
                store(negatives, column, load(negatives, column) + negative)
    store(positives, rows.features, positive_total)
    store(negatives, rows.features, negative_total)


@kernel
def _square_scales(positives: Array, negatives: Array, shares: Array, mean_squares: Array) -> None:
    out, features = positives, len(positives) - 1
    positive_total, negative_total = load(positives, features) + 1.0, load(negatives, features) + 1.0
    # Two made-up occurrences, shared between the classes by their sizes, leave an unseen term at a ratio of 1.
    total = positive_total + negative_total
    per_positive, per_negative = total / positive_total, total / negative_total
    length = spread(1e-9)
    for feature in range(features):
        ratio = log((load(positives, feature) * per_positive + 2.0) / (load(negatives, feature) * per_negative + 2.0))
        store(out, feature, ratio * ratio)
        length = multiply_add(ratio * ratio, mean_squares[feature], length)
    share = load(shares, 0)
    factor = share / length
    for feature in range(features):
        store(out, feature, multiply_add(factor, load(out, feature), 1.0 - share))
