"""Dotted paths, such as `data.text`, into the objects and lists that cells hold."""

import ast
import json
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from sortal.reading.raw.cells import LIST_TYPES
from sortal.reading.raw.names import named
from sortal.reading.raw.table import RawTable

_LONGEST_LITERAL = 100_000


def unpacked(cell: Any) -> Any:
    """The object, or the list of objects, that a text spells as JSON or Python does; or else the cell."""
    if isinstance(cell, str) and cell.lstrip("[ \n").startswith("{") and len(cell) <= _LONGEST_LITERAL:
        for parse in (json.loads, ast.literal_eval):
            with (
                suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
                warnings.catch_warnings(action="ignore"),
            ):
                if isinstance(found := parse(cell.strip()), dict | list):
                    return found
    return cell


def follow(cell: Any, path: Sequence[str]) -> Iterator[Any]:
    """The values at the end of a path.

    In a list, a number picks that item, from 0. A name goes into every item, or picks those that have it as a value.
    Items that are marked as cancelled do not count.
    """
    if not path or cell is None:
        yield from () if cell is None else [cell]
    elif isinstance(cell, dict):
        yield from follow(cell.get(path[0]), path[1:])
    elif isinstance(cell, list | tuple):
        objects = [item for item in cell if isinstance(item, dict) and not item.get("was_cancelled")]
        if path[0].isdecimal() and path[0].isascii():
            kept = [item for item in cell if not isinstance(item, dict) or item in objects]
            items, path = kept[int(path[0]) :][:1], path[1:]
        elif any(path[0] in item for item in objects):
            items = objects
        else:
            items, path = [item for item in objects if path[0] in item.values()], path[1:]
        for item in items:
            yield from follow(item, path)


def branches(table: RawTable, path: str) -> list[list[Any]] | None:
    """For each row, the values that a dotted path reaches. None if it starts at no column."""
    parts = path.split(".")
    for end in range(len(parts) - 1, 0, -1):
        if (root := named(".".join(parts[:end]), table.columns)) is not None:
            return [list(follow(unpacked(cell), parts[end:])) for cell in table.columns[root]]
    return None


def with_paths(table: RawTable, paths: Iterable[object], always: bool = False) -> RawTable:
    """The table, with a column for each path that reaches a value, or `always` for each that starts at a column.

    One value is the cell. Several are a list, and so is none, where a list was reached.
    """
    added = {}
    for path in paths:
        is_new = (
            isinstance(path, str) and "." in path and path not in table.columns and named(path, table.columns) is None
        )
        if is_new and (found := branches(table, str(path))) is not None and (always or any(found)):
            added[str(path)] = list(map(_cell, found))
    return replace(table, columns=table.columns | added) if added else table


def _cell(values: list[Any]) -> Any:
    items = [item for value in values for item in (value if isinstance(value, LIST_TYPES) else [value])]
    return items[0] if len(items) == 1 else items if values else None


def paths_under(table: RawTable, column: str) -> list[str]:
    """The path of each key that a column's objects have."""
    keys = dict.fromkeys(key for cell in table.cells(column) if isinstance(cell, dict) for key in cell)
    return [f"{column}.{key}" for key in keys]
