"""A table's cells as the texts, numbers and categories that a model reads."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, product
from typing import Any

from sortal.data.dataset import Dataset
from sortal.data.schema import EVERY_FEATURE, Schema, date_part, days_between
from sortal.reading.columns.times import date_features, read_dates
from sortal.reading.raw.cells import NUMBER, as_text, as_texts
from sortal.reading.raw.decimals import LaterNumberReader, NumberReader
from sortal.reading.raw.names import folded, resolve
from sortal.reading.raw.options import ReadOptions
from sortal.reading.raw.table import RawTable


def missing_spellings(
    options: ReadOptions, names: Sequence[str], source: str, labels: Sequence[str] = (), classes: Collection[str] = ()
) -> tuple[tuple[str, str], ...]:
    """Each `[COL=]VALUE` as a column and a value. A bare word holds for the `labels` too, unless it is a class.

    A bare number does not, as 0 or -1 is often both a missing measurement and a class.
    """
    pairs = (given.split("=", 1) if "=" in given else (EVERY_FEATURE, given) for given in options.missing)
    words = [word for word in options.missing if "=" not in word and not NUMBER.fullmatch(word) and word not in classes]
    spellings = ((column and resolve(column, names, "missing", source), value.strip()) for column, value in pairs)
    return (*spellings, *product(labels, words))


def without_missing(
    table: RawTable, spellings: Iterable[tuple[str, str]], features: Collection[str | None]
) -> RawTable:
    """The table, with None for each cell that is spelled as missing.

    A spelling with no column applies to the `features`.
    """
    columns = dict(table.columns)
    for column, value in spellings:
        for name in columns.keys() & (features if column == EVERY_FEATURE else {column}):
            columns[name] = [None if is_spelled(cell, value) else cell for cell in columns[name]]
    return replace(table, columns=columns)


def is_spelled(cell: Any, value: str) -> bool:
    text = as_text(cell).strip()
    return text == value or bool(NUMBER.fullmatch(value) and NUMBER.fullmatch(text) and float(text) == float(value))


class ColumnReader:
    """Reads the feature columns of one source, a chunk at a time."""

    def __init__(
        self,
        schema: Schema,
        columns: Mapping[str, str | None],
        options: ReadOptions,
        first: RawTable,
        numbers: NumberReader | None = None,
    ) -> None:
        """`columns` has the source's name for each of the schema's features, or None to leave it empty.

        Unless a reader of `numbers` is given, the schema is settled, and no row bears on how another is read.
        """
        self._schema, self.columns = schema, columns
        self.numbers = numbers or LaterNumberReader(options.decimal, schema)
        self._date_orders = {
            name: options.date_order or dict(schema.date_orders).get(name) for name in self._of("date")
        }
        remembered = ((columns.get(name) or name, value) for name, value in schema.missing)
        self._missing = {*remembered, *missing_spellings(options, list(first.columns), first.source)}

    def dataset(self, table: RawTable) -> Dataset:
        table = without_missing(self._with_respelled_keys(table), self._missing, self.columns.values())
        dates = {name: read_dates(table, column, self._date_orders[name]) for name, column in self._of("date").items()}
        numbers, categories = date_features(dates)
        return Dataset(
            table.source,
            len(table),
            texts={name: as_texts(table.cells(column)) for name, column in self._of("text").items()},
            numbers=self.numbers.read(table, self._of("numeric")) | numbers,
            categories={name: _categories(table.cells(column)) for name, column in self._of("categorical").items()}
            | categories,
            sources={date_part(name, part): name for name in dates for part in ("month", "weekday", "hour")}
            | {days_between(*pair): pair[1] for pair in combinations(dates, 2)},
        )

    def _with_respelled_keys(self, table: RawTable) -> RawTable:
        """The table, with each feature's gaps filled from the keys that some rows spell another way."""
        taken = {*self.columns.values(), *(self._schema.roles.keys() - self.columns.keys())}
        features = {folded(column): column for column in self.columns.values() if column is not None}
        for key, theirs in table.columns.items():
            if key not in taken and (column := features.get(folded(key))):
                cells = [its if cell is None else cell for cell, its in zip(table.cells(column), theirs, strict=True)]
                table = replace(table, columns=table.columns | {column: cells})
        return table

    def _of(self, role: str) -> dict[str, str | None]:
        return {name: self.columns[name] for name in self._schema.columns(role)}


def _categories(cells: Sequence[Any]) -> list[str | None]:
    texts = [cell if type(cell) is str else as_text(cell) for cell in cells]
    names = {text: category_name(as_text(text).strip()) for text in set(texts)}
    return [names[text] for text in texts]


def category_name(text: str) -> str | None:
    """The category's name, or None if missing.

    One category keeps one name, though programs write it as `3` or `3.0`, and `TRUE` or `True`.
    """
    if text in ("", "?"):
        return None
    if text.lower() in ("true", "false"):
        return text.lower()
    return text[:-2] if text.endswith((".0", ",0")) and NUMBER.fullmatch(text[:-2]) else text
