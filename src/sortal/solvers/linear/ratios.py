"""Scale each lane's features by their log-count ratios, as in NBSVM (Wang and Manning 2012).

A term that leans towards one class is made larger, and so is penalised less. Only the rows that a lane trains on
are counted.
"""

import numpy as np

from sortal.arrays import Array
from sortal.compiling import helper, kernel
from sortal.solvers.linear.lanes import (
    WIDTH,
    Lanes,
    any_lane,
    lane_array,
    larger,
    load,
    log,
    multiply_add,
    spread,
    store,
    where,
)
from sortal.solvers.linear.problem import Design
from sortal.solvers.linear.rows import Rows


def ratio_scales(design: Design, targets: Array, shares: Array) -> Array:
    """The scales. Lanes that train on the same rows, as a fold's do, share one count of those."""
    used = np.ascontiguousarray((targets != 0).T)
    keys = [np.packbits(rows).tobytes() for rows in used]
    firsts = sorted({keys.index(key) for key in keys})
    seen = np.stack([design.column_counts(used[lane]) for lane in firsts])
    sharing = np.array([[key == keys[lane] for key in keys] for lane in firsts], np.float32)
    return _scales(_counts(design.rows, targets), seen, sharing, design.column_squares / design.rows.height, shares)


def term_counts(rows: Rows, targets: Array) -> tuple[Array, Array]:
    """How many positive rows, and how many negative ones, hold each feature. The last row of each is its total."""
    return _counts(rows, targets), _counts(rows, -targets)


def scales_from(positives: Array, negatives: Array, mean_squares: Array, shares: Array) -> Array:
    """The scales, from `term_counts`. They take the place of `positives`."""
    seen = np.ascontiguousarray((positives + negatives).T)
    return _scales(positives, seen, np.eye(WIDTH, dtype=np.float32), mean_squares, shares)


def _counts(rows: Rows, targets: Array) -> Array:
    counts = lane_array(rows.features + 1)
    _count_positives(rows, targets, counts)
    return counts


def _scales(positives: Array, seen: Array, sharing: Array, mean_squares: Array, shares: Array) -> Array:
    """√(1 − share + share·r²) by feature and lane, with r scaled so that rows keep their mean square length.

    `seen` has the counts among several sets of rows, and `sharing` marks the lanes that train on each.
    """
    _square_scales(positives, seen, sharing, shares.astype(np.float32), mean_squares.astype(np.float32))
    positives[-1] = 1
    return np.sqrt(positives, out=positives)


@kernel
def _count_positives(rows: Rows, targets: Array, counts: Array) -> None:
    total = spread(0.0)
    for row in range(len(targets)):
        if any_lane(load(targets, row) > 0.0):
            first, last = rows.starts[row], rows.starts[row + 1]
            positive = where(load(targets, row) > 0.0, 1.0, 0.0)
            total = multiply_add(positive, last - first, total)
            for column in rows.columns[first:last]:
                store(counts, column, load(counts, column) + positive)
    store(counts, rows.features, total)


@helper
def _negatives(positives: Array, seen: Array, sharing: Array, feature: int) -> Lanes:
    count = spread(0.0)
    for which in range(len(seen)):
        count = multiply_add(load(sharing, which), seen[which, feature], count)
    return larger(count - load(positives, feature), 0.0)  # Totals too large for float32 to count may cross.


@kernel
def _square_scales(positives: Array, seen: Array, sharing: Array, shares: Array, mean_squares: Array) -> None:
    out, features = positives, len(positives) - 1
    positive_total = load(positives, features) + 1.0
    negative_total = _negatives(positives, seen, sharing, features) + 1.0
    # Two made-up occurrences, shared between the classes by their sizes, leave an unseen term at a ratio of 1.
    total = positive_total + negative_total
    per_positive, per_negative = total / positive_total, total / negative_total
    length = spread(1e-9)
    for feature in range(features):
        negatives = _negatives(positives, seen, sharing, feature)
        ratio = log((load(positives, feature) * per_positive + 2.0) / (negatives * per_negative + 2.0))
        store(out, feature, ratio * ratio)
        length = multiply_add(ratio * ratio, mean_squares[feature], length)
    share = load(shares, 0)
    factor = share / length
    for feature in range(features):
        store(out, feature, multiply_add(factor, load(out, feature), 1.0 - share))
