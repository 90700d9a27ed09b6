"""The column that gives each row's weight."""

import numpy as np

from sortal.arrays import Array
from sortal.errors import InputError
from sortal.reading.raw.numbers import NumberReader
from sortal.reading.raw.options import ReadOptions
from sortal.reading.raw.table import RawTable

_USUAL_MEANS = (0.25, 8.0)


def read_weights(table: RawTable, column: str, options: ReadOptions) -> Array:
    """Each row's weight, which may be 0."""
    weights = NumberReader(options.decimal).read(table, {column: column})[column]
    if len(bad := np.flatnonzero(~(weights >= 0))):
        what = "missing" if np.isnan(weights[bad[0]]) else f"negative ({weights[bad[0]]:g})"
        raise InputError(f"{table.place(bad[0], column)}: the weight is {what}. Give every row a weight of 0 or more.")
    if not weights.any():
        raise InputError(f"Every weight in {table.source}, column {column!r}, is 0. At least some must be more.")
    return weights


def for_fitting(weights: Array | None) -> Array | None:
    """The weights as they are, so that 2 is a repeated row; or if they are on quite another scale, with a mean of 1."""
    return (
        weights if weights is None or _USUAL_MEANS[0] <= weights.mean() <= _USUAL_MEANS[1] else weights / weights.mean()
    )
