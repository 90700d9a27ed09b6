"""Columns that put the rows in an order, which new rows will continue: dates, timestamps and rising references."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import numpy as np

from sortal.arrays import Array
from sortal.data.dataset import LabelledData
from sortal.diagnosis.probe import FOLDS, Probe
from sortal.errors import InputError
from sortal.metrics.chi_square import pearson
from sortal.reading.columns.order import times_in
from sortal.reading.columns.profiles import profile
from sortal.reading.raw.names import folded
from sortal.reading.raw.options import ReadOptions
from sortal.tuning.validation import later_rows

_FEWEST_ROWS, _FEWEST_TIMES = 100, 5
_MOST_PROBED = 3
_STANDARD_ERRORS, _SHARE_FITTED = 2.75, 0.75
_STRETCHES, _MOST_LABELS, _FALSE_ALARM_RATE = 16, 10, 1e-4
_TIMESTAMPS = ((6e8, 2.3e9), (6e11, 2.3e12), (6e14, 2.3e15), (6e17, 2.3e18), (19_700_101, 20_501_231))
"""From 1989 to 2042 in seconds since 1970, or in finer units; and dates written as 20240331."""
_NAMES_OF_TIMES = re.compile(r"\b(time|timestamp|date|day|week|month|quarter|year|period|created|epoch)\b")
_NAMES_OF_REFERENCES = re.compile(r"\b(ref|reference|serial|sequence|seq|no|nr|num|number|ticket|order|invoice|entry)$")
_NAMES_OF_AMOUNTS = re.compile(r"score|amount|price|cost|income|salary|area|size|weight|\bcount\b|total|value|balance")
_NAMES_OF_PERIODS = re.compile(r"\b(date|month|week|quarter|period)$")
_PERIOD = re.compile(r"(19|20)\d\d[-/. ]?(Q[1-4]|W?\d\d)", re.IGNORECASE)
_PERIODS = ((197_001, 205_053), (25_569, 55_000))
"""Months or weeks written as 202403, and a spreadsheet's days."""
_NAMES_OF_BIRTHDAYS = re.compile(r"birth|born|\bdob\b")


def sorted_references(data: LabelledData, known: Collection[str]) -> list[str]:
    """The features that only count the rows of a file that is sorted by class."""
    found = [
        name
        for name, numbers in data.numbers.items()
        if name not in known and _may_count_rows(name, numbers) and _sorts_classes(numbers, data)
    ]
    return found if len(found) < len(data.feature_names) else []


class Order(NamedTuple):
    name: str
    times: Array | None
    """Each row's, if the probe does clearly worse on later rows than on random ones."""
    helps: bool
    """Whether the column, as a feature, helps to foretell later rows."""


def orders_of(data: LabelledData, options: ReadOptions, probe: Probe) -> Iterator[Order]:
    """The columns that order the rows, up to the first along which the pattern changes."""
    sample = probe.sample(data)
    candidates = list(islice(_orders(sample, options), _MOST_PROBED)) if data.size >= _FEWEST_ROWS else []
    if not candidates or not (folds := probe.folds(sample)):
        return
    # Fits on earlier rows have fewer, which must not pass for a change.
    random, groups = (
        np.random.default_rng(probe.seed),
        np.arange(sample.size) if sample.groups is None else sample.groups,
    )
    fewer = [one._replace(training=one.training[random.random(len(one.training)) < _SHARE_FITTED]) for one in folds]
    plain = probe.losses(sample, fewer)
    for name, times in candidates:
        with suppress(InputError):  # No row may be later than another group's, or a date beyond the sample may be bad.
            later = probe.losses(sample, splits := later_rows(sample, times, FOLDS, with_gap=True).splits)
            helps = name in data.numbers and (
                len(data.feature_names) == 1
                or probe.losses(sample.without([name]), splits).exceed(later, groups, _STANDARD_ERRORS)
            )
            changes = later.exceed(plain, groups, 0 if _classes_shift(times, sample) else _STANDARD_ERRORS)
            yield Order(name, _times(name, data, options) if changes else None, helps)
            if changes:
                return


def _classes_shift(times: Array, data: LabelledData) -> bool:
    """Whether the commonest labels' shares differ beyond doubt between stretches of time. Then a fall is no noise."""
    from scipy.special import chdtrc

    rows = np.arange(data.size) if data.groups is None else np.unique(data.groups, return_index=True)[1]
    stretches = np.searchsorted(np.sort(times[rows]), times[rows]) * _STRETCHES // len(rows)
    labels = data.labels.matrix[rows]
    truth = labels[:, np.argsort(-labels.sum(axis=0), kind="stable")[:_MOST_LABELS]].toarray()
    chi_square, freedom = pearson(np.array([truth[stretches == one].sum(axis=0) for one in np.unique(stretches)]))
    return bool(chdtrc(freedom, chi_square) < _FALSE_ALARM_RATE)


def _orders(data: LabelledData, options: ReadOptions) -> Iterator[tuple[str, Array]]:
    """Each column that may be the rows' time, with its times. Dates come first."""
    dates = [name for name, cells in data.unused.items() if _is_dated(name, cells)]
    dates += [
        name for name in (*data.unused, *data.categories) if name not in dates and periods(name, data) is not None
    ]
    numbers = [name for name, own in data.numbers.items() if name not in data.sources and _is_a_time(name, own)]
    for name in (*dates, *numbers):
        with suppress(InputError):
            times = _times(name, data, options)
            is_usable = len(np.unique(times)) >= _FEWEST_TIMES and not _sorts_classes(times, data)
            if is_usable and (_rises(times) or not _restates_an_amount(times, data, numbers)):
                yield name, times


def _times(name: str, data: LabelledData, options: ReadOptions) -> Array:
    """A row with no time is put before the others, so it is only ever fitted on."""
    times = data.numbers[name] if name in data.numbers else periods(name, data)
    times = times_in(data.unused[name], options) if times is None else times
    if np.isnan(times).mean() > 0.1:
        raise InputError(f"Column {name!r} has too many gaps.")
    return np.where(np.isnan(times), np.nanmin(times), times)


def periods(name: str, data: LabelledData) -> Array | None:
    """The ranks of cells such as 2024-03 or 2024 Q1, which sort as texts."""
    cells = data.unused.get(name) or data.categories.get(name)
    if not cells or name in data.sources or not all(_PERIOD.fullmatch(cell or "") for cell in cells):
        return None
    return np.unique(np.array(cells), return_inverse=True)[1].astype(np.float64)


def _is_dated(name: str, cells: list[str]) -> bool:
    kind = profile(name, cells[:: len(cells) // 100 + 1]).kind
    return not _NAMES_OF_BIRTHDAYS.search(folded(name)) and (
        kind == "date" or (kind == "number" and _NAMES_OF_TIMES.search(folded(name)) is not None)
    )


def _is_a_time(name: str, numbers: Array) -> bool:
    known = numbers[~np.isnan(numbers)]
    if not len(known) or _NAMES_OF_BIRTHDAYS.search(folded(name)):
        return False
    ranges = _TIMESTAMPS + _PERIODS * bool(_NAMES_OF_PERIODS.search(folded(name)))
    if any(low <= known.min() and known.max() <= high for low, high in ranges):
        return True
    if _NAMES_OF_TIMES.search(folded(name)) and (_rises(known) or _rises(-known)):
        return True
    if not _may_count_rows(name, numbers):
        return False
    steps = np.diff(np.sort(numbers))  # Those of a sorted measurement vary as much as their mean.
    return bool(_NAMES_OF_REFERENCES.search(folded(name)) or steps.std() < 0.75 * steps.mean())


def _may_count_rows(name: str, numbers: Array) -> bool:
    """Whether they are distinct whole numbers that are named as references, or run through the file at an even pace.

    Most measurements that a file is sorted by have no even pace, since their extremes are rare.
    """
    is_named = _NAMES_OF_REFERENCES.search(folded(name)) is not None
    if len(numbers) < 20 or not (is_named or _rises(numbers) or _rises(-numbers)) or (numbers % 1 != 0).any():
        return False
    steps = np.diff(np.sort(numbers))
    if np.mean(steps > 0) < 0.9 or (not is_named and _NAMES_OF_AMOUNTS.search(folded(name))):
        return False
    paces = np.array([np.median(part) for part in np.array_split(steps, 10)])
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
