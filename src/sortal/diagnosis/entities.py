"""Columns that name a patient, an incident or an author with several rows, where new rows will be of new ones."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from sortal.arrays import Array
from sortal.data.dataset import LabelledData, numbered_values
from sortal.diagnosis.probe import Probe
from sortal.reading.columns.groups import SEPARATORS, first_parts, group_numbers
from sortal.reading.raw.names import folded

_FEWEST_ENTITIES, _FEWEST_AMONG_FEATURES = 8, 15
_LEAST_AGREEMENT, _AGREEMENT_OF_A_SORTED_FILE = 0.1, 0.8
_MOST_COLUMNS, _MOST_PROBED = 300, 3
_FEW_ROWS, _MOST_ROWS = 8, 100
_LONGEST_NAME = 100
_NAMES_OF_ENTITIES = re.compile(
    r"\b(patient|subject|participant|person|customer|client|user|account|household|student|author|speaker|session"
    r"|incident|thread|conversation)( ?(id|no|number|code|name))?$"
)


def entity_column(data: LabelledData, probe: Probe) -> tuple[str, Array] | None:
    """The column whose values flatter the probe when they stand on both sides of a fold, and its groups.

    It is named as `group` would take it.
    """
    labels, ranked = data.labels.set_numbers, []
    # With no more values than classes, a column restates the label, as a folder's name in an id does.
    fewest = 0 if data.labels.kind.multi_label else 2 * len(data.labels.names)
    for name, groups, is_feature in _groupings(data):
        sizes = np.bincount(groups)
        repeats = sizes[sizes > 1]
        if len(repeats) < max(fewest, _FEWEST_AMONG_FEATURES if is_feature else _FEWEST_ENTITIES):
            continue
        if not repeats.sum() >= data.size / 5 >= sizes.max():
            continue
        agreement = _agreement(groups, labels)
        # An amount's neighbouring values agree too, and a case number's do not, unless the file is sorted.
        if name in data.numbers and agreement < _AGREEMENT_OF_A_SORTED_FILE:
            agreement = min(1.5 * (agreement - _agreement(groups // 3, labels)), agreement)
        if _is_beyond_chance(agreement, sizes) and (not is_feature or _is_no_category(name, groups, data)):
            # A patient's height makes the same groups as the patient's number, and is the worse name for them.
            ranked.append((agreement - 0.05 * (name in data.numbers and not _is_named_so(name)), name, groups))
    ranked.sort(key=lambda one: -one[0])
    return next(((name, groups) for _, name, groups in ranked[:_MOST_PROBED] if probe.flatters(data, groups)), None)


def repeating_column(sample: LabelledData) -> str | None:
    """The column whose few repeats in a thin sample agree best in their labels. It takes whole groups to judge it."""
    found: dict[str, float] = {}
    for name, groups, _ in _groupings(sample):
        sizes = np.bincount(groups)
        if np.count_nonzero(sizes > 1) >= _FEWEST_AMONG_FEATURES and len(sizes) > sample.size / _FEW_ROWS:
            agreement = _agreement(groups, sample.labels.set_numbers)
            found |= {name: agreement} if _is_beyond_chance(agreement, sizes) else {}
    return max(found, key=found.__getitem__, default=None)


def _is_beyond_chance(agreement: float, sizes: Array) -> bool:
    return bool(agreement >= max(_LEAST_AGREEMENT, 3 / np.sqrt((sizes * (sizes - 1) / 2).sum())))


def _groupings(data: LabelledData) -> Iterator[tuple[str, Array, bool]]:
    """Each column's groups and whether it is a feature; for codes such as `309_1`, by their first parts too."""
    for name, numbers in list(data.numbers.items())[:_MOST_COLUMNS]:
        if name not in data.sources:
            yield name, np.unique(numbers, return_inverse=True, equal_nan=False)[1], True
    texts = data.texts if len(data.texts) > 1 else {}  # A lone text's copies stay in one fold already.
    named: dict[str, Sequence[str | None]] = {**data.unused, **data.categories, **texts}
    for name, cells in list(named.items())[:_MOST_COLUMNS]:
        sample = [cell for cell in cells[:: len(cells) // 50 + 1] if cell]
        if name in data.sources or max(map(len, sample), default=0) > _LONGEST_NAME:
            continue
        groups = group_numbers(cells)
        yield name, groups, name not in data.unused
        if name in data.unused and groups.max() >= len(groups) / 2 and not any(" " in cell for cell in sample):
            for separator in (one for one in SEPARATORS if sample and all(one in cell for cell in sample)):
                yield f"{name}{separator}*", group_numbers(first_parts(data.unused[name], separator)), False


def _is_no_category(name: str, groups: Array, data: LabelledData) -> bool:
    """Whether new values will keep arriving. An ordinary category also does worse on new ones, but seldom meets them.

    Its rows are drawn one by one, so they are scattered, uneven in number, and share nothing else. An entity's are not.
    """
    sizes = np.bincount(groups)
    usual = np.median(sizes[groups])
    if usual > _MOST_ROWS:
        return False
    if _is_named_so(name):
        return True
    if name in data.numbers and _stands_in_order(data.numbers[name]):
        return False
    if np.mean(groups[1:] == groups[:-1]) > (1 - len(sizes) / len(groups)) / 2:
        return True
    if usual <= _FEW_ROWS or sizes.var() < sizes.mean() / 3:
        return True
    return _has_a_companion(name, groups, data)


def _is_named_so(name: str) -> bool:
    return _NAMES_OF_ENTITIES.search(folded(name)) is not None


def _stands_in_order(numbers: Array) -> bool:
    """Whether the file is sorted by an amount of few values, such as an age."""
    steps = np.diff(numbers)
    return bool(((steps >= 0).all() or (steps <= 0).all()) and len(np.unique(numbers)) * _FEW_ROWS * 2 < len(numbers))


def _has_a_companion(name: str, groups: Array, data: LabelledData) -> bool:
    """Whether another number, of many values, is the same throughout each group, as a patient's height is."""
    firsts = np.unique(groups, return_index=True)[1]
    followers = np.flatnonzero(firsts[groups] != np.arange(len(groups)))[:1000]
    for other, numbers in list(data.numbers.items())[:_MOST_COLUMNS]:
        if other != name and np.mean(numbers[followers] == numbers[firsts[groups[followers]]]) > 0.95:
            values = numbered_values(numbers[firsts].tolist())
            is_a_function = name in data.numbers and _in_step(data.numbers[name][firsts], numbers[firsts])
            if np.bincount(values).max() < len(firsts) / 4 and not is_a_function:
                return True
    return False


def _in_step(one: Array, other: Array) -> bool:
    """Whether one rises or falls with the other, as a birth year does with an age."""
    steps = np.diff(other[np.argsort(one)])
    return bool(max(np.mean(steps >= 0), np.mean(steps <= 0)) > 0.9)


def _agreement(groups: Array, labels: Array) -> float:
    """How far beyond chance a row's label is that of another row of its group, as a kappa."""
    others = np.bincount(groups)[groups] - 1
    _, cells, counts = np.unique(groups * (labels.max() + 1) + labels, return_inverse=True, return_counts=True)
    observed = np.mean((counts[cells] - 1)[others > 0] / others[others > 0])
    chance = np.square(np.bincount(labels[others > 0]) / np.count_nonzero(others)).sum()
    return float((observed - chance) / (1 - chance)) if chance < 1 else 0.0
