"""Scale each lane's features by their log-count ratios, as in NBSVM (Wang and Manning 2012).

A term that leans towards one class is made larger, and so is penalised less. Only the rows that a lane trains on
are counted.
"""

import numpy as np

from sortal.arrays import Array
from sortal.compiling import kernel
from sortal.solvers.lanes import any_lane, lane_array, load, log, multiply_add, spread, store, where
from sortal.solvers.problem import Design
from sortal.solvers.rows import Rows


def ratio_scales(design: Design, targets: Array, shares: Array) -> Array:
    """√(1 − share + share·r²) by feature and lane, with r scaled so that rows keep their mean square length."""
    scales, negatives = lane_array(design.rows.features + 1), lane_array(design.rows.features)
    mean_squares = (design.column_squares / design.rows.height).astype(np.float32)
    _square_scales(design.rows, targets, shares.astype(np.float32), mean_squares, scales, negatives)
    scales[-1] = 1
    return np.sqrt(scales, out=scales)


@kernel
def _square_scales(
    rows: Rows, targets: Array, shares: Array, mean_squares: Array, out: Array, negatives: Array
) -> None:
    positives = out  # Each count is replaced by its result.
    positive_total = negative_total = spread(1.0)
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

    # Two made-up occurrences, shared between the classes by their sizes, leave an unseen term at a ratio of 1.
    total = positive_total + negative_total
    per_positive, per_negative = total / positive_total, total / negative_total
    length = spread(1e-9)
    for feature in range(rows.features):
        ratio = log((load(positives, feature) * per_positive + 2.0) / (load(negatives, feature) * per_negative + 2.0))
        store(out, feature, ratio * ratio)
        length = multiply_add(ratio * ratio, mean_squares[feature], length)
    share = load(shares, 0)
    factor = share / length
    for feature in range(rows.features):
        store(out, feature, multiply_add(factor, load(out, feature), 1.0 - share))
