"""Columns that may be filled in only once the label is known. No file can settle that, so the user is asked."""

from collections.abc import Collection

import numpy as np

from sortal.data.dataset import LabelledData
from sortal.data.warnings import DataWarning
from sortal.diagnosis.probe import Losses, Probe
from sortal.errors import InputError, listed
from sortal.messages import Message, joined, option
from sortal.reading.columns.leaks import leak_warnings

_MOST_LOSS_LEFT = 0.4  # With the column, as a share of the Brier score without.
_NEAR_PERFECT = 0.95  # An honest column may well be right nine times in ten.
_FEWEST_ROWS, _FEWEST_VALUES = 40, 20
_SPARSE = 6  # Times the usual step from one value to the next.
_STANDARD_ERRORS = 3


def check_hindsight(data: LabelledData, known: Collection[str], probe: Probe) -> list[DataWarning]:
    """A warning for each column that nearly gives the label away. If the score hinges on those, it stops instead."""
    warnings = [one for one in leak_warnings(data) if not set(one.columns) <= set(known)]
    telling = [name for one in warnings for name in one.columns if not _is_a_cut_measurement(name, data)]
    suspects = [name for name in dict.fromkeys([*telling, *_ranks(data)]) if name not in known]
    if not suspects or data.size < _FEWEST_ROWS or not (folds := probe.folds(sample := probe.sample(data))):
        return warnings
    rest = sample.without(suspects)
    if not rest.feature_names:  # They are the task.
        return warnings
    having, lacking = probe.losses(sample, folds), probe.losses(rest, folds)
    groups = np.arange(sample.size) if sample.groups is None else sample.groups
    is_near_perfect = (
        having.right.mean() >= _NEAR_PERFECT and having.brier.sum() <= _MOST_LOSS_LEFT * lacking.brier.sum()
    )
    if is_near_perfect and lacking.exceed(having, groups, _STANDARD_ERRORS):
        raise _question(suspects, having, lacking)
    return warnings if data.groups is None else []  # Within groups, much gives the label away that cannot across them.


def _is_a_cut_measurement(name: str, data: LabelledData) -> bool:
    """Whether its values run on through the borders between classes. Those that follow from the label leave a gap."""
    numbers = data.numbers.get(name)
    if numbers is None or np.isnan(numbers).any() or len(np.unique(numbers)) < _FEWEST_VALUES:
        return False
    order, side = np.argsort(numbers), max(3, data.size // 100)
    values, labels = numbers[order], data.labels.set_numbers[order]
    if np.mean(values == np.median(values)) > 0.2 or max(np.mean(values == end) for end in values[[0, -1]]) > 0.2:
        return False
    # The ends of runs of one class, so that a stray label marks no border.
    steady = np.flatnonzero([len(set(labels[at : at + 3])) == 1 for at in range(data.size - 2)]) + 1
    borders = np.flatnonzero(np.diff(labels[steady]))
    before, after = np.maximum(steady[borders] - side, 0), np.minimum(steady[borders + 1] + side, data.size - 1)
    widths = (values[after] - values[before]) / (after - before)
    return bool((widths < _SPARSE * np.ptp(np.quantile(values, [0.1, 0.9])) / data.size).all())


def _ranks(data: LabelledData) -> list[str]:
    """The features that number the rows from first to last, as a screening tool's ranking does."""
    return [
        name
        for name, numbers in data.numbers.items()
        if np.ptp(numbers) < 1.25 * data.size and not (numbers % 1).any() and len(np.unique(numbers)) == data.size
    ]


def _question(columns: list[str], having: Losses, lacking: Losses) -> InputError:
    it, is_ = ("it", "is") if len(columns) == 1 else ("them", "are")

    def given_to(name: str) -> Message:
        each = [option(name, column) for column in columns]
        return Message(option(name, columns) if len(columns) > 1 else each[0], joined(" ", each).flags, (name,))

    return InputError(
        f"The score hinges on {listed(columns)}: a quick model is right for {having.right.mean():.1%} of rows with "
        f"{it}, and for {lacking.right.mean():.1%} without. The file cannot show whether that is known in time.",
        remedy=f"If {'it' if is_ == 'is' else 'they'} {is_} filled in after the label is known, pass "
        + given_to("ignore")
        + f". If you will have {it} when you predict, pass "
        + given_to("known")
        + ".",
        option="known",
        column=columns[0],
    )
