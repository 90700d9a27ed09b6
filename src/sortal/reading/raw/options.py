"""What the user says about how to read their data. Nothing here loads NumPy."""

import csv
import io
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

from sortal.errors import InputError, unknown_choice
from sortal.messages import option, worded
from sortal.option_table import Check, Options, declared, refusal, switch
from sortal.reading.raw.cells import as_text, plain
from sortal.reading.raw.limits import MAX_COLUMNS, MAX_DEPTH, MAX_DOCUMENT, parse_limit
from sortal.targets.registry import kind_named

Column: TypeAlias = str | int
"""A name, or a position counted from 1."""

NO_QUOTE = NONE = "none"
NUMERIC = ("numeric",)
READING = ("labels", "roles", "columns", "dialect")
"""The groups of `ReadOptions`."""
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


def columns_of(name: str, value: Any) -> tuple[Column, ...]:
    """One column or several, checked."""
    columns = _several(value)
    for column in columns:
        if not (isinstance(column, str) or (type(column) is int and column >= 1)):
            raise refusal(name, "a column's name or its position from 1", column)
    return tuple(dict.fromkeys(columns))


def _several(value: Any) -> list[Any]:
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return [plain(item) for item in value]
    return [] if value is None else [plain(value)]


def _one(check: Check) -> Check:
    def one(name: str, value: Any) -> Any:
        if len(values := _several(value)) > 1:
            raise refusal(name, "one value", len(values))
        return check(name, values[0]) if values else None

    return one


def _cells(name: str, value: Any) -> tuple[str, ...]:
    return tuple(dict.fromkeys(as_text(one).strip() for one in _several(value)))


def _items(value: Any) -> list[Any]:
    """Those of a list, or of a string, in which quotes keep a comma from parting them."""
    if not isinstance(value, str):
        return _several(value)
    return [item.strip() for item in next(csv.reader([" ".join(value.splitlines())], skipinitialspace=True), [])]


def _targets(name: str, value: Any) -> tuple[tuple[Column, ...], ...]:
    given = list(value) if isinstance(value, list | tuple) else _several(value)
    targets = tuple(dict.fromkeys(columns_of(name, _items(one)) for one in given))
    if not all(targets) or any("" in columns for columns in targets):
        raise refusal(name, "a column, or a question's columns from the top level down", value)
    return targets


def _order(name: str, value: Any) -> tuple[str, ...]:
    grades = tuple(as_text(one).strip() for one in _items(value))
    if grades != NUMERIC and value != () and (len(grades) < 2 or len({*grades, ""}) <= len(grades)):
        raise refusal(name, "two or more different grades, lowest first, or the word numeric", value)
    return grades


_column = _one(lambda name, value: columns_of(name, value)[0])
_limit = _one(parse_limit)
_sheet = _one(lambda _, value: str(value))


@_one
def _string(name: str, value: Any) -> str:
    if not isinstance(value, str) or not value:
        raise refusal(name, "a string that is not empty", value)
    return value


def _among(what: str, choices: Mapping[str, str]) -> Check:
    """The check of a word, which gives what that stands for. What it gives passes too."""

    def check(name: str, value: Any) -> str:
        word = _string(name, value).replace("_", "-")
        if word not in choices and word not in choices.values():
            raise InputError(str(unknown_choice(what, word, choices)), option=name)
        return str(choices.get(word, word))

    return _one(check)


@_one
def _encoding(name: str, value: Any) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding=_string(name, value))  # Unlike a look-up, this refuses `base64`.
    except (LookupError, ValueError):
        raise InputError(f"Unknown encoding {value!r}. Usual ones are utf-8, cp1252, utf-16.", option=name) from None
    return str(value)


@_one
def _separator(name: str, value: Any) -> str:
    return str(_SPELLED_CHARACTERS.get(_string(name, value), value))


@_one
def _character(name: str, value: Any) -> str:
    if name == "quote" and str(value).lower() in ("", NO_QUOTE):
        return NO_QUOTE
    if len(value := _separator(name, value)) != 1 or value in "\r\n\0":
        raise refusal(name, "one character", value)
    return str(value)


def _columns(group: str, help: str) -> tuple[Column, ...]:
    return declared((), group, columns_of, "COL", help, multiple=True)


_task = _one(lambda name, value: kind_named(_string(name, value).replace("_", "-")).name)
_decimal = _among("decimal mark", {"point": ".", "comma": ","})
_date_order = _among("date order", {order: order for order in ("dmy", "mdy", "ymd")})


@dataclass(frozen=True)
class ReadOptions(Options):
    """Whatever is None or empty is inferred."""

    label: tuple[Column, ...] = _columns(
        "labels", "The label's column: a name, a dotted path or a position from 1. Repeated: 0/1 columns, or names."
    )
    label_separator: str | None = declared(None, "labels", _separator, "S", "Split each label cell on this.")

    target: tuple[tuple[Column, ...], ...] = declared(
        (),
        "roles",
        _targets,
        "COL[,COL...]",
        "In place of a label: its columns are levels, top first. Repeated, each is a question of its own.",
        multiple=True,
    )
    order: tuple[str, ...] = declared(
        (), "roles", _order, "A,B,C|numeric", "The classes are grades, in this order, lowest first."
    )
    class_names: bool | None = declared(
        None, "roles", switch, None, "Whether the names that a Parquet file stores for class numbers are the labels."
    )
    task: str | None = declared(None, "roles", _task, "TASK", "single-label or multi-label.")
    positive: tuple[str, ...] = declared(
        (), "roles", _cells, "LABEL", "The class of interest; makes the task binary.", multiple=True
    )
    weight: Column | None = declared(None, "roles", _column, "COL", "Each row's weight; never a feature.")
    time: tuple[Column, ...] = _columns(
        "roles", "Validate on later rows. Repeated: by one, then the next. none infers no order."
    )
    group: Column | None = declared(
        None, "roles", _column, "COL", "Rows that share a value stay in one fold. none infers no groups."
    )

    use: tuple[Column, ...] = _columns("columns", "Only these columns are features.")
    ignore: tuple[Column, ...] = _columns("columns", "All columns but these are features.")
    numeric: tuple[Column, ...] = _columns("columns", "Read this column as numbers.")
    categorical: tuple[Column, ...] = _columns("columns", "Read this column as categories.")
    date: tuple[Column, ...] = _columns(
        "columns", "Learn from its month, weekday and hour, and the days between dates."
    )

    text: tuple[Column, ...] = _columns("dialect", "Read this column as text.")
    missing: tuple[str, ...] = declared(
        (), "dialect", _cells, "[COL=]VALUE", "Another spelling of a missing cell.", multiple=True
    )
    decimal: str | None = declared(
        None, "dialect", _decimal, "point|comma", "The decimal mark, where 1,234 could be either."
    )
    date_order: str | None = declared(None, "dialect", _date_order, "dmy|mdy|ymd", "Where 01/02/2024 could be either.")
    id: Column | None = declared(None, "dialect", _column, "COL", "Carried through to the output; never a feature.")
    input_format: str | None = declared(
        None,
        "dialect",
        _string,
        "FORMAT",
        "csv, tsv, json, jsonl, parquet, xlsx, fasttext, label-first, svmlight, arff, lines, ris, pubmed, wos, mail, "
        "spss or stata.",
    )
    delimiter: str | None = declared(None, "dialect", _character, "CHAR")
    quote: str | None = declared(None, "dialect", _character, "CHAR", f"The quote character, or {NO_QUOTE}.")
    encoding: str | None = declared(None, "dialect", _encoding, "NAME")
    header: bool | None = declared(None, "dialect", switch, None, "Whether the first row names the columns.")
    sheet: str | None = declared(
        None, "dialect", _sheet, "NAME", "A sheet by name or position, or a JSON file's part.  [default: the first]"
    )
    max_document: int = declared(
        MAX_DOCUMENT, "dialect", _limit, "SIZE", "The most characters in a row.  [default: 50M]"
    )
    max_depth: int = declared(MAX_DEPTH, "dialect", _limit, "N", "The deepest nesting in JSON or mail.  [default: 64]")
    max_unpacked: int | None = declared(
        None, "dialect", _limit, "SIZE", "The most that a file may unpack to.  [default: 200 times its size, or 100MB]"
    )
    max_columns: int = declared(
        MAX_COLUMNS, "dialect", _limit, "N", "The most columns.  [default: 100,000, or in svmlight 10M]"
    )

    not_inferred: tuple[str, ...] = ()
    """Those of `group` and `time` that were given as none."""

    @classmethod
    def values_of(cls, keywords: Mapping[str, Any]) -> dict[str, Any]:
        values = cls.checked(keywords)
        if "target" in values:
            if "label" in values:
                raise InputError(worded("{target} stands in place of {label}. Drop one of them."))
            values["label"] = tuple(dict.fromkeys(column for columns in values["target"] for column in columns))
        off = tuple(name for name in ("group", "time") if _several(values.get(name)) == [NONE])
        return {name: one for name, one in values.items() if name not in off} | {"not_inferred": off}

    @classmethod
    def of(cls, **keywords: Any) -> Self:
        return cls(**cls.values_of(keywords))

    @property
    def columns(self) -> dict[str, tuple[Column, ...]]:
        """Those that each option names."""
        specs = ReadOptions.specs().items()
        return {name: tuple(_several(getattr(self, name))) for name, spec in specs if spec.metavar == "COL"}

    def __post_init__(self) -> None:
        if self.task and not kind_named(self.task).multi_label and self.label_separator:
            raise InputError(
                option("label_separator") + " makes lists of labels, so drop it or " + option("task", self.task) + "."
            )
        if self.task and kind_named(self.task).multi_label and self.positive:
            raise InputError(
                option("positive") + " makes a binary task, so drop it or " + option("task", self.task) + "."
            )
        is_one = len(self.target) < 2  # Of several questions, each takes the options that suit it.
        has_levels = any(len(columns) > 1 for columns in self.target)
        if is_one and (has_levels or self.order):
            for_lists = self.task and kind_named(self.task).multi_label
            others = {"task": for_lists, "label_separator": self.label_separator, "positive": self.positive}
            for name in (name for name, given in (others | {"order": has_levels and self.order}).items() if given):
                what = "Levels" if has_levels else "Grades"
                raise InputError(f"{what} are one class a row, and do not go with " + option(name) + ". Drop that.")
        if self.delimiter == (self.quote or '"'):
            both = f"The delimiter and the quote are both {self.delimiter!r}. Change one of them."
            raise InputError(both, option="delimiter")
