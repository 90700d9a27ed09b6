"""What the user says about how to read their data. Nothing here loads NumPy."""

import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self, TypeAlias, TypedDict

from sortal.errors import InputError, unknown_choice
from sortal.reading.raw.cells import as_text, plain
from sortal.reading.raw.limits import MAX_COLUMNS, MAX_DEPTH, MAX_DOCUMENT, parse_limit

Column: TypeAlias = str | int
"""A name, or a position counted from 1."""

TASKS = ("single-label", "multi-label")
NO_QUOTE = "none"
_SEVERAL_COLUMNS = ("label", "text", "numeric", "categorical", "date", "use", "ignore", "time")
_ONE_COLUMN = ("id", "group", "weight")
_DECIMAL_MARKS = {"point": ".", "comma": ",", ".": ".", ",": ","}
_DATE_ORDERS = ("dmy", "mdy", "ymd")
_SPELLED_CHARACTERS = {
    "\\t": "\t",
    "tab": "\t",
    "comma": ",",
    "semicolon": ";",
    "bar": "|",
    "space": " ",
    "newline": "\n",
}


class IfPresent(str):
    """The name of a column that the data need not have."""


class ReadKeywords(TypedDict, total=False):
    label: Column | Sequence[Column] | None
    label_separator: str | None
    class_names: bool | None
    task: str | None
    positive: str | int | Sequence[str | int] | None
    use: Column | Sequence[Column] | None
    ignore: Column | Sequence[Column] | None
    text: Column | Sequence[Column] | None
    numeric: Column | Sequence[Column] | None
    categorical: Column | Sequence[Column] | None
    date: Column | Sequence[Column] | None
    missing: str | float | Sequence[str | float] | None
    id: Column | None
    group: Column | None
    time: Column | Sequence[Column] | None
    weight: Column | None
    decimal: str | None
    date_order: str | None
    input_format: str | None
    delimiter: str | None
    quote: str | None
    encoding: str | None
    header: bool | None
    sheet: str | int | None
    max_document: int | str | None
    max_depth: int | str | None
    max_unpacked: int | str | None
    max_columns: int | str | None


@dataclass(frozen=True)
class ReadOptions:
    """Whatever is None or empty is inferred."""

    label: tuple[Column, ...] = ()
    label_separator: str | None = None
    class_names: bool = False
    task: str | None = None
    positive: tuple[str, ...] = ()
    use: tuple[Column, ...] = ()
    ignore: tuple[Column, ...] = ()
    text: tuple[Column, ...] = ()
    numeric: tuple[Column, ...] = ()
    categorical: tuple[Column, ...] = ()
    date: tuple[Column, ...] = ()
    missing: tuple[str, ...] = ()
    """Each as `[COL=]VALUE`."""
    id: Column | None = None
    group: Column | None = None
    time: tuple[Column, ...] = ()
    weight: Column | None = None
    decimal: str | None = None
    date_order: str | None = None
    input_format: str | None = None
    delimiter: str | None = None
    quote: str | None = None
    """One character, or `NO_QUOTE`."""
    encoding: str | None = None
    header: bool | None = None
    sheet: str | None = None
    max_document: int = MAX_DOCUMENT
    max_depth: int = MAX_DEPTH
    max_unpacked: int | None = None
    max_columns: int = MAX_COLUMNS

    @classmethod
    def of(cls, **keywords: Any) -> Self:
        known = [field.name for field in fields(cls)]
        given: dict[str, Any] = {}
        for name, value in keywords.items():
            if name not in known:
                raise unknown_choice("option", name, known)
            if values := _several(value):
                given[name] = _normalised(name, values)
        return cls(**given)

    @property
    def columns(self) -> dict[str, tuple[Column, ...]]:
        """Those that each option names."""
        several = {name: getattr(self, name) for name in _SEVERAL_COLUMNS}
        return several | {name: tuple(_several(getattr(self, name))) for name in _ONE_COLUMN}

    def __post_init__(self) -> None:
        if self.task == "single-label" and self.label_separator:
            raise InputError("--label-separator makes lists of labels, so drop it or --task single-label.")
        if self.task == "multi-label" and self.positive:
            raise InputError("--positive makes a binary task, so drop it or --task multi-label.")
        if self.delimiter == (self.quote or '"'):
            raise InputError(f"The delimiter and the quote are both {self.delimiter!r}. Change one of them.")


def columns_of(option: str, value: Any) -> tuple[Column, ...]:
    """One column or several, checked."""
    columns = _several(value)
    for column in columns:
        is_position = type(column) is int and column >= 1
        if not (is_position or isinstance(column, str)):
            raise InputError(f"{option} takes a column's name or its position from 1, not {column!r}.")
    return tuple(dict.fromkeys(columns))


def _several(value: Any) -> list[Any]:
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return [plain(item) for item in value]
    return [] if value is None else [plain(value)]


def _normalised(name: str, values: list[Any]) -> Any:
    flag = f"--{name.replace('_', '-')}"
    if name in _SEVERAL_COLUMNS:
        return columns_of(flag, values)
    if name in ("positive", "missing"):
        return tuple(dict.fromkeys(as_text(value).strip() for value in values))
    if len(values) > 1:
        raise InputError(f"{flag} takes one value, not {len(values)}.")
    value = values[0]
    if name in _ONE_COLUMN:
        return columns_of(flag, values)[0]
    if name.startswith("max_"):
        return parse_limit(flag, value)
    if name == "sheet":
        return str(value)
    if name in ("header", "class_names"):
        if not isinstance(value, bool):
            raise InputError(f"{name} is True, False or None, not {value!r}.")
        return value
    if not isinstance(value, str) or (not value and name != "quote"):
        raise InputError(f"{flag} takes a string that is not empty, not {value!r}.")
    return _checked_string(name, flag, value)


def _checked_string(name: str, flag: str, value: str) -> str:
    if name == "task":
        value = value.replace("_", "-")
        if value not in TASKS:
            raise unknown_choice("task", value, TASKS)
    elif name == "decimal":
        if value not in _DECIMAL_MARKS:
            raise unknown_choice("decimal mark", value, ("point", "comma"))
        return _DECIMAL_MARKS[value]
    elif name == "date_order" and value not in _DATE_ORDERS:
        raise unknown_choice("date order", value, _DATE_ORDERS)
    elif name == "encoding":
        try:
            io.TextIOWrapper(io.BytesIO(), encoding=value)  # Unlike a look-up, this refuses `base64`.
        except (LookupError, ValueError):
            raise InputError(f"Unknown encoding {value!r}. Usual ones are utf-8, cp1252, utf-16.") from None
    elif name == "quote" and value.lower() in ("", NO_QUOTE):
        return NO_QUOTE
    elif name in ("delimiter", "quote", "label_separator"):
        value = _SPELLED_CHARACTERS.get(value, value)
        if name != "label_separator" and (len(value) != 1 or value in "\r\n\0"):
            raise InputError(f"{flag} takes one character, not {value!r}.")
    return value
