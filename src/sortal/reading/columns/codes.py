"""Notice whole numbers that are names, such as a branch or a product, and not amounts."""

import re
from collections.abc import Iterable
from itertools import chain, islice

import numpy as np

from sortal.arrays import Array
from sortal.data.dataset import LabelledData, numbered_values
from sortal.errors import listed
from sortal.messages import worded
from sortal.reading.raw.names import folded
from sortal.reading.raw.table import Notify

_NAMES_OF_CODES = re.compile(r"(^| )(code|zip|zipcode|postcode|region|type|category|branch|store|agent|sku)$")
_MOST_COLUMNS = 300
_FEWEST_VALUES, _FEWEST_VALUES_TO_TEST, _FEWEST_ROWS_A_VALUE = 5, 12, 5


def report_codes(data: LabelledData, names: Iterable[str], notify: Notify) -> None:
    marks = (
        data.labels.matrix[:, np.argsort(-data.labels.matrix.sum(axis=0), kind="stable")[:1]].toarray().sum(axis=1) > 0
    )
    codes = [name for name in names if _looks_like_codes(name, data.numbers[name], marks)]
    # A patient's rows agree with each other, which makes the label's rate jump from one age to the next.
    firsts = {name: _one_row_an_entity(data.numbers[name], data) for name in codes}
    if codes := [
        name for name, rows in firsts.items() if _looks_like_codes(name, data.numbers[name][rows], marks[rows])
    ]:
        notify(
            f"The whole numbers in {listed(codes)} look like codes. "
            + worded("If they have no order, use {categorical}.")
        )


def _one_row_an_entity(cells: Array, data: LabelledData) -> Array:
    """The first row of each value of a finer column that repeats and settles these cells, or else of each run."""
    named = (numbered_values(own) for cells_by_name in (data.unused, data.categories) for own in cells_by_name.values())
    for values in chain(named, islice(data.numbers.values(), _MOST_COLUMNS)):
        _, firsts, groups = np.unique(values, return_index=True, return_inverse=True)
        is_finer = 1.2 * len(np.unique(cells)) < len(firsts) < 0.7 * data.size
        if is_finer and np.mean(cells == cells[firsts[groups]]) > 0.95:
            return firsts
    runs = np.flatnonzero(np.diff(cells, prepend=np.nan) != 0)
    return runs if len(runs) > 1.2 * len(np.unique(cells)) else np.arange(data.size)


def _looks_like_codes(name: str, cells: Array, marks: Array) -> bool:
    """Whether it is named as codes are, or the label's rate jumps about from each value to the next."""
    is_named = _NAMES_OF_CODES.search(folded(name if name.islower() else re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))
    if not is_named and len(cells) < 2 * _FEWEST_VALUES_TO_TEST * _FEWEST_ROWS_A_VALUE:
        return False
    known = ~np.isnan(cells)
    if (cells[known] % 1).any():
        return False
    _, places, sizes = np.unique(cells[known], return_inverse=True, return_counts=True)
    if not _FEWEST_VALUES <= len(sizes) <= known.sum() / 2:
        return False
    if is_named:
        return True
    marks, common = marks[known], sizes >= _FEWEST_ROWS_A_VALUE
    if common.sum() < _FEWEST_VALUES_TO_TEST or marks.var() == 0:
        return False
    rates, sizes = (np.bincount(places, marks) / sizes)[common], sizes[common]
    # The median squared z-score between neighbours is 0.45 by chance, and a few real steps barely move it.
    return bool(np.median(np.square(np.diff(rates)) / (marks.var() * (1 / sizes[1:] + 1 / sizes[:-1]))) > 1.5)
