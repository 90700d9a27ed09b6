"""Rows that belong together: by `--group`, or by a repeated id."""

from collections.abc import Sequence
from contextlib import suppress

from sortal.arrays import Array
from sortal.data.dataset import numbered_values
from sortal.data.schema import Schema
from sortal.errors import InputError
from sortal.messages import worded
from sortal.reading.raw.answers import BOOKKEEPING
from sortal.reading.raw.cells import as_text, as_texts
from sortal.reading.raw.names import named, resolve
from sortal.reading.raw.options import Column, ReadOptions
from sortal.reading.raw.table import Notify, RawTable

SEPARATORS = "_-/:.#"
_MOST_COLUMNS, _LONGEST_NAME = 300, 100


def group_column(group: Column, table: RawTable) -> tuple[str, str]:
    """The column that `--group` names, and for `COL_*` the separator that ends the part of a cell that counts."""
    names = list(table.columns)
    is_pattern = isinstance(group, str) and len(group) > 2 and group[-1] == "*" and group[-2] in SEPARATORS
    if is_pattern and named(str(group), names) is None:
        return resolve(str(group)[:-2], names, "group", table.source), str(group)[-2]
    return resolve(group, names, "group", table.source), ""


def group_names(group: Column, table: RawTable) -> list[str]:
    """The name of each row's group, which is empty if it has none."""
    column, separator = group_column(group, table)
    names = [as_text(cell).strip() for cell in table.cells(column)]
    return first_parts(names, separator) if separator else names


def first_parts(names: Sequence[str], separator: str) -> list[str]:
    return [name.rpartition(separator)[0] or name for name in names]


def group_numbers(names: Sequence[str | None]) -> Array:
    """The same number for rows with the same name. A row with none is a group by itself."""
    return numbered_values(name or row for row, name in enumerate(names))


def given_groups(table: RawTable, schema: Schema, options: ReadOptions, notify: Notify) -> Array | None:
    """Each row's group, by `--group` or else by an id that repeats."""
    if options.group is not None:
        return group_numbers(group_names(options.group, table))
    for name in () if "group" in options.not_inferred else schema.columns("id"):
        groups = group_numbers(group_names(name, table))
        if groups.max() + 1 < len(groups):
            said = f"The id {name!r} repeats, so rows that share one stay in the same fold; "
            notify(said + worded("{group:none} turns that off."))
            return groups
    return None


def groups_as_in_training(table: RawTable, schema: Schema, options: ReadOptions) -> Array | None:
    """Each test row's group, if the rows have the column that grouped the training rows."""
    wanted = schema.group or next(iter(schema.columns("group")), None)
    if options.group is not None or wanted is not None:
        with suppress(InputError):
            return group_numbers(group_names(options.group or wanted or "", table))
    return None


def unused_cells(table: RawTable, schema: Schema) -> dict[str, list[str]]:
    """The cells of the dates, and of the other columns that are no feature, if they are short enough to be names."""
    found = {}
    for name in [name for name, role in schema.roles.items() if role in ("ignored", "id", "date")][:_MOST_COLUMNS]:
        cells = table.cells(name)
        is_plain = name not in BOOKKEEPING and not set(map(type, cells)) & {bytes, list, dict}
        if is_plain and all(len(as_text(cell)) <= _LONGEST_NAME for cell in cells[:: len(cells) // 50 + 1]):
            found[name] = [cell.strip() for cell in as_texts(cells)]
    return found
