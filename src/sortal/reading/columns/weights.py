"""The column that gives each row's weight."""

import numpy as np

from sortal.arrays import Array
from sortal.errors import InputError
from sortal.messages import worded
from sortal.reading.raw.decimals import NumberReader
from sortal.reading.raw.table import Notify, RawTable

_USUAL_MEANS = (0.25, 8.0)


def read_weights(table: RawTable, column: str, numbers: NumberReader, name: str | None = None) -> Array:
    """Each row's weight, which may be 0. `name` is the column's in training, if that differs."""
    advice = worded("Correct it, or name a column of numbers with {weight}.")
    (weights,) = numbers.read(table, {name or column: column}, advice).values()
    if len(bad := np.flatnonzero(~(weights >= 0))):
        what = "missing" if np.isnan(weights[bad[0]]) else f"negative ({weights[bad[0]]:g})"
        raise table.fault(
            bad[0], column, f"the weight is {what}. Give every row a weight of 0 or more.", option="weight"
        )
    if not weights.any():
        raise InputError(
            f"Every weight in {table.source}, column {column!r}, is 0. At least some must be more.",
            option="weight",
            column=column,
        )
    return weights


def for_fitting(weights: Array | None) -> Array | None:
    """The weights as they are, so that 2 is a repeated row; or if they are on quite another scale, with a mean of 1."""
    return (
        weights if weights is None or _USUAL_MEANS[0] <= weights.mean() <= _USUAL_MEANS[1] else weights / weights.mean()
    )


def report_dominance(weights: Array, source: str, notify: Notify) -> None:
    """Gives notice if Kish's effective sample size is under a tenth of the rows."""
    if len(weights) and (effective := 1 / np.square(weights / weights.sum()).sum()) < len(weights) / 10:
        notify(
            f"A few heavy rows of {source} outweigh the rest: its {len(weights):,} rows tell as much as "
            f"{effective:,.0f} equal ones, so the figures may be far off. Capping the weights would steady them."
        )
