"""Rows that belong together: by `--group`, by a repeated id, or perhaps by a column that the user did not think of."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from sortal.arrays import Array
from sortal.data.dataset import LabelledData, numbered_values
from sortal.data.schema import Schema
from sortal.errors import InputError
from sortal.reading.raw.answers import BOOKKEEPING
from sortal.reading.raw.cells import as_text, is_raw_bytes
from sortal.reading.raw.names import named, resolve
from sortal.reading.raw.options import Column, ReadOptions
from sortal.reading.raw.table import Notify, RawTable

_SEPARATORS = "_-/:.#"
_FEWEST_ENTITIES, _FEWEST_AMONG_FEATURES = 10, 20
_LEAST_AGREEMENT, _AGREEMENT_OF_A_SORTED_FILE = 0.3, 0.8
_MOST_COLUMNS, _MOST_CANDIDATES = 300, 3
_LONGEST_NAME = 100


def group_column(group: Column, table: RawTable) -> tuple[str, str]:
    """The column that `--group` names, and for `COL_*` the separator that ends the part of a cell that counts."""
    names = list(table.columns)
    is_pattern = isinstance(group, str) and len(group) > 2 and group[-1] == "*" and group[-2] in _SEPARATORS
    if is_pattern and named(str(group), names) is None:
        return resolve(str(group)[:-2], names, "group", table.source), str(group)[-2]
    return resolve(group, names, "group", table.source), ""


def group_names(group: Column, table: RawTable) -> list[str]:
    """The name of each row's group, which is empty if it has none."""
    column, separator = group_column(group, table)
    names = [as_text(cell).strip() for cell in table.cells(column)]
    return [name.rpartition(separator)[0] or name for name in names] if separator else names


def group_numbers(names: Sequence[str]) -> Array:
    """The same number for rows with the same name. A row with none is a group by itself."""
    return numbered_values(name or row for row, name in enumerate(names))


def given_groups(table: RawTable, schema: Schema, options: ReadOptions, notify: Notify) -> Array | None:
    """Each row's group, by `--group` or else by an id that repeats."""
    if options.group is not None:
        return group_numbers(group_names(options.group, table))
    for name in schema.columns("id"):
        groups = group_numbers(group_names(name, table))
        if groups.max() + 1 < len(groups):
            notify(f"The id {name!r} repeats, so rows that share one stay in the same fold.")
            return groups
    return None


def groups_as_in_training(table: RawTable, schema: Schema, options: ReadOptions) -> Array | None:
    """Each test row's group, if the rows have the column that grouped the training rows."""
    wanted = schema.group or next(iter(schema.columns("group")), None)
    if options.group is not None or wanted is not None:
        with suppress(InputError):
            return group_numbers(group_names(options.group or wanted or "", table))
    return None


def possible_entities(table: RawTable, schema: Schema, data: LabelledData) -> dict[str, Array]:
    """The groups of the columns whose many values each hold a few rows that agree in their labels, most so first.

    Each is under the value that `--group` would take.
    """
    labels = data.labels.set_numbers
    found, agreements = {}, {}
    for name in [
        name for name, role in schema.roles.items() if role not in ("label", "weight") and name not in BOOKKEEPING
    ][:_MOST_COLUMNS]:
        is_feature = schema.roles[name] in ("text", "numeric", "categorical")
        for group, groups in _groupings(name, table, data, is_feature):
            sizes = np.bincount(groups)
            fewest = _FEWEST_AMONG_FEATURES if is_feature else _FEWEST_ENTITIES
            # With no more values than classes, it restates the label, as a folder's name in an id does.
            if (sizes > 1).sum() >= max(
                fewest, 2 * len(data.labels.names) * (not data.labels.kind.multi_label)
            ) and sizes[sizes > 1].sum() >= data.size / 5 >= sizes.max():
                found[group], agreements[group] = groups, _agreement(groups, labels)
                # An amount's neighbouring values agree too, and a case number's do not, unless the file is sorted.
                if name in data.numbers and agreements[group] < _AGREEMENT_OF_A_SORTED_FILE:
                    agreements[group] = 1.5 * (agreements[group] - _agreement(groups // 3, labels))
    ranked = sorted(found, key=lambda group: -agreements[group])[:_MOST_CANDIDATES]
    return {group: found[group] for group in ranked if agreements[group] >= _LEAST_AGREEMENT}


def _groupings(name: str, table: RawTable, data: LabelledData, is_feature: bool) -> Iterator[tuple[str, Array]]:
    """The groups by a column's values, and if those are codes such as `309_1`, by their first parts."""
    if name in data.numbers:
        numbers = data.numbers[name]
        if not np.nan_to_num(numbers % 1).any():
            yield name, np.unique(numbers, return_inverse=True, equal_nan=False)[1]
        return
    if not is_feature and any(is_raw_bytes(cell) for cell in table.cells(name) if type(cell) is not str):
        return
    sample = [as_text(cell) for cell in table.cells(name)[:: len(table) // 50 + 1]]
    is_the_text = name in data.texts and len(data.texts) == 1  # Its copies stay in one fold already.
    if is_the_text or max(map(len, sample)) > _LONGEST_NAME:
        return
    groups = group_numbers(group_names(name, table))
    yield name, groups
    if not is_feature and groups.max() >= len(groups) / 2 and not any(" " in cell.strip() for cell in sample):
        for separator in _SEPARATORS:
            if all(separator in cell for cell in sample if cell):
                yield f"{name}{separator}*", group_numbers(group_names(f"{name}{separator}*", table))


def _agreement(groups: Array, labels: Array) -> float:
    """How far beyond chance a row's label is that of another row of its group, as a kappa."""
    others = np.bincount(groups)[groups] - 1
    _, cells, counts = np.unique(groups * (labels.max() + 1) + labels, return_inverse=True, return_counts=True)
    observed = np.mean((counts[cells] - 1)[others > 0] / others[others > 0])
    chance = np.square(np.bincount(labels[others > 0]) / np.count_nonzero(others)).sum()
    return float((observed - chance) / (1 - chance)) if chance < 1 else 0.0
