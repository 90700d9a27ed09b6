"""Columns that put the rows in an order, which new rows will continue: dates, timestamps and rising references."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice

import numpy as np

from sortal.arrays import Array
from sortal.data.dataset import LabelledData
from sortal.diagnosis.probe import FOLDS, Probe
from sortal.errors import InputError
from sortal.reading.columns.order import times_in
from sortal.reading.columns.profiles import profile
from sortal.reading.raw.names import folded
from sortal.reading.raw.options import ReadOptions
from sortal.tuning.validation import later_rows

_FEWEST_ROWS, _FEWEST_TIMES = 100, 5
_MOST_PROBED = 3
_STANDARD_ERRORS = 2.5
_TIMESTAMPS = ((6e8, 2.3e9), (6e11, 2.3e12), (6e14, 2.3e15), (6e17, 2.3e18), (19_700_101, 20_501_231))
"""From 1989 to 2042 in seconds since 1970, or in finer units; and dates written as 20240331."""
_NAMES_OF_TIMES = re.compile(r"\b(time|timestamp|date|day|week|month|quarter|year|period|created|epoch)\b")
_NAMES_OF_REFERENCES = re.compile(
    r"\b(ref|reference|serial|sequence|seq|(ticket|order|case|invoice|record) (no|number))$"
)
_NAMES_OF_BIRTHDAYS = re.compile(r"birth|born|\bdob\b")


def sorted_references(data: LabelledData, known: Collection[str]) -> list[str]:
    """The features that only count the rows of a file that is sorted by class."""
    found = [
        name
        for name, numbers in data.numbers.items()
        if name not in known and _counts_rows(name, numbers) and _sorts_classes(numbers, data)
    ]
    return found if len(found) < len(data.feature_names) else []


def time_column(data: LabelledData, options: ReadOptions, probe: Probe) -> tuple[str, Array, bool] | None:
    """The column along which the probe does clearly worse on later rows than on random ones, with each row's time.

    The last item says whether the column, if it is a feature, helps to foretell later rows.
    """
    if data.size < _FEWEST_ROWS:
        return None
    sample, plain = probe.sample(data), None
    for name, times in islice(_orders(sample, options), _MOST_PROBED):
        with suppress(InputError):  # No row may be later than another group's, or a date beyond the sample may be bad.
            splits = later_rows(sample, times, FOLDS).splits
            if plain is None and not (folds := probe.folds(sample)):
                return None
            plain, later = plain or probe.losses(sample, folds), probe.losses(sample, splits)
            if later.exceed(
                plain, np.arange(sample.size) if sample.groups is None else sample.groups, _STANDARD_ERRORS
            ):
                helps = name in data.numbers and (
                    len(data.feature_names) == 1
                    or probe.losses(sample.without([name]), splits).brier.mean() > 1.02 * later.brier.mean()
                )
                return name, times if sample is data else _times(name, data, options), helps
    return None


def _orders(data: LabelledData, options: ReadOptions) -> Iterator[tuple[str, Array]]:
    """Each column that may be the rows' time, with its times. Dates come first."""
    dates = [name for name, cells in data.unused.items() if _is_dated(name, cells)]
    numbers = [name for name, own in data.numbers.items() if name not in data.sources and _is_a_time(name, own)]
    for name in (*dates, *numbers):
        with suppress(InputError):
            times = _times(name, data, options)
            is_usable = len(np.unique(times)) >= _FEWEST_TIMES and not _sorts_classes(times, data)
            if is_usable and (_rises(times) or not _restates_an_amount(times, data, numbers)):
                yield name, times


def _times(name: str, data: LabelledData, options: ReadOptions) -> Array:
    """A row with no time is put before the others, so it is only ever fitted on."""
    times = data.numbers[name] if name in data.numbers else times_in(data.unused[name], options)
    if np.isnan(times).mean() > 0.1:
        raise InputError(f"Column {name!r} has too many gaps.")
    return np.where(np.isnan(times), np.nanmin(times), times)


def _is_dated(name: str, cells: list[str]) -> bool:
    kind = profile(name, cells[:: len(cells) // 100 + 1]).kind
    return not _NAMES_OF_BIRTHDAYS.search(folded(name)) and (
        kind == "date" or (kind == "number" and _NAMES_OF_TIMES.search(folded(name)) is not None)
    )


def _is_a_time(name: str, numbers: Array) -> bool:
    known = numbers[~np.isnan(numbers)]
    if not len(known) or _NAMES_OF_BIRTHDAYS.search(folded(name)):
        return False
    if any(low <= known.min() and known.max() <= high for low, high in _TIMESTAMPS):
        return True
    return _counts_rows(name, numbers) or (_NAMES_OF_TIMES.search(folded(name)) is not None and _rises(known))


def _counts_rows(name: str, numbers: Array) -> bool:
    """Whether they are distinct whole numbers that are named as references, or run through the file at an even pace.

    A measurement that the file is sorted by has no even pace, since its extremes are rare.
    """
    is_named = _NAMES_OF_REFERENCES.search(folded(name)) is not None
    if len(numbers) < 20 or not (is_named or _rises(numbers) or _rises(-numbers)) or (numbers % 1 != 0).any():
        return False
    ordered = np.sort(numbers)
    if np.count_nonzero(np.diff(ordered)) < 0.9 * (len(ordered) - 1):
        return False
    gaps = np.array_split(np.diff(ordered), 10)
    paces = np.array([np.median(part) for part in gaps])
    return bool(is_named or max(paces[0], paces[-1]) <= 2 * np.median(paces) + 1)


def _rises(numbers: Array) -> bool:
    return bool(np.mean(np.diff(numbers) >= 0) >= 0.98)


def _sorts_classes(order: Array, data: LabelledData) -> bool:
    """Whether each class stands in one stretch of the order, or nearly so."""
    labels = data.labels.set_numbers[np.argsort(order, kind="stable")]
    shares, stretches = np.bincount(labels) / len(labels), np.count_nonzero(np.diff(labels)) + 1
    by_chance = len(labels) * (1 - np.square(shares).sum())
    return bool(stretches <= min(2 * np.count_nonzero(shares), by_chance / 3))


def _restates_an_amount(times: Array, data: LabelledData, other_times: Collection[str]) -> bool:
    """Whether a feature follows from it, as tenure does from the day of joining. New rows have all such dates."""
    ranks = np.argsort(np.argsort(times))
    amounts = (own for name, own in islice(data.numbers.items(), 300) if name not in other_times and np.ptp(own) > 0)
    return any(abs(np.corrcoef(ranks, np.argsort(np.argsort(own)))[0, 1]) > 0.95 for own in amounts)
