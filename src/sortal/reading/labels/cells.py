"""One cell, of any shape, as a label or a list of labels."""

from typing import Any

from sortal.messages import option
from sortal.reading.labels.annotations import negation
from sortal.reading.raw.cells import LIST_TYPES, as_text, excerpt
from sortal.reading.raw.nesting import unpacked
from sortal.reading.raw.table import RawTable

_KEYS_OF_A_NAME = ("choices", "labels", "label", "name")


def label_cells(table: RawTable, column: str) -> list[str | list[str]]:
    """Each row's label, or its list of them."""
    found: list[str | list[str]] = []
    for row, cell in enumerate(table.cells(column)):
        if type(cell) is str and "{" not in cell:
            found.append(as_text(cell).replace("\ufeff", "").strip())
        elif (labels := _labels(unpacked(cell))) is not None:
            found.append(labels)
        else:
            inner = unpacked(cell)
            inner = next((item for item in inner if isinstance(item, dict)), None) if isinstance(inner, list) else inner
            remedy = "Use a string, a number or a flat list of them"
            if isinstance(inner, dict):
                remedy += ", or point inside it, as in " + option("label", f"{column}.{next(iter(inner))}")
            raise table.fault(row, column, f"{excerpt(cell)} is not a label.", remedy + ".", option="label")
    return found


def _labels(cell: Any) -> str | list[str] | None:
    """None if the cell's shape is unknown."""
    if isinstance(cell, LIST_TYPES):
        items = [
            None if isinstance(item, LIST_TYPES) else _name_in(item) if isinstance(item, dict) else item
            for item in cell
            if item is not None
        ]
        return (
            None
            if any(item is None or isinstance(item, (*LIST_TYPES, dict)) for item in items)
            else [as_text(item).strip() for item in items]
        )
    if not isinstance(cell, dict):
        return as_text(cell).strip()
    names: str | list[str] | None
    if all(
        score is None or (isinstance(score, int | float) and 0 <= score <= 1) for score in cell.values()
    ) and not cell.keys() & set(_KEYS_OF_A_NAME):
        names = [as_text(name).strip() for name, score in cell.items() if (score or 0) >= 0.5]
        names = names or ([negation(as_text(*cell).strip())] if len(cell) == 1 else names if cell else [""])
    else:
        names = None if _name_in(cell) is None else _labels(_name_in(cell))
    return names[0] if isinstance(names, list) and len(names) == 1 else names


def _name_in(item: dict[Any, Any]) -> Any:
    return next((item[key] for key in _KEYS_OF_A_NAME if key in item), None)
