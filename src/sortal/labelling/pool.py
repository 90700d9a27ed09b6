"""The rows that may be labelled, and the rows that are labelled already."""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

from sortal.data.dataset import Dataset
from sortal.data.schema import FEATURE_ROLES, Schema
from sortal.errors import InputError, counted, listed
from sortal.messages import Message
from sortal.reading.columns.matching import match_features
from sortal.reading.columns.values import ColumnReader
from sortal.reading.formats.registry import TABLE_SUFFIXES
from sortal.reading.labelled import is_path, read_chunks
from sortal.reading.raw.answers import BOOKKEEPING, DRAW, KEY, ROW
from sortal.reading.raw.cells import NUMBER, as_text, is_raw_bytes
from sortal.reading.raw.names import LABEL_NAMES, folded, named
from sortal.reading.raw.options import ReadOptions
from sortal.reading.raw.references import RIS, are_references, without_duplicates
from sortal.reading.raw.table import LABEL_COLUMN, TEXT_COLUMN, Notify, RawTable, Request, joined
from sortal.reading.read import infer, no_features
from sortal.reading.sources.matrices import is_matrix
from sortal.reading.sources.paths import Paths

FROM = Message("labelled=", "--from", ("labelled",))
_STAND_IN = "sortal_label"
_NAMING_A_PAPER = ("doi", "title", "year")
_A_LINE_A_TEXT = Schema({TEXT_COLUMN: "text"}, "none")


def cell_text(cell: Any) -> str:
    """A cell as a file of labels holds it."""
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return cell.hex() if is_raw_bytes(cell) else as_text(cell.total_seconds() if isinstance(cell, timedelta) else cell)


def _comparable(text: str) -> str | float:
    return float(text) if NUMBER.fullmatch(text := text.strip()) else text


@dataclass(frozen=True)
class Pool:
    table: RawTable
    """Without any column of labels."""
    schema: Schema
    dataset: Dataset
    options: ReadOptions
    duplicates: int = 0
    """How many records were merged into another of the same paper."""

    @classmethod
    def read(cls, data: Any, options: ReadOptions, label_columns: Sequence[str], notify: Notify) -> "Pool":
        """The pool, without those columns or any other that is named like a label."""
        table, duplicates = _read_table(data, options, notify), 0
        if are_references(table) or (isinstance(data, Paths) and table.columns.keys() >= {"title", "abstract"}):
            table, duplicates = without_duplicates(table)
        if duplicates:
            notify(f"Merged {counted(duplicates, 'duplicate')}, which leaves {counted(len(table), 'paper')}.")
        features = [str(name) for role in ("use", *FEATURE_ROLES) for name in getattr(options, role)]
        labels = [
            name
            for name in table.columns
            if name == table.label
            or named(name, [*label_columns, *map(str, options.label)])
            or (folded(name) in LABEL_NAMES and not named(name, features))
        ]
        if not label_columns and (filled := [name for name in labels if any(table.cells(name))]):
            unread = f"The column {listed(filled)} of {table.source} is not read."
            notify(unread + " To start from it, add " + FROM + " with it.")
        columns = {name: cells for name, cells in table.columns.items() if name not in (*labels, *BOOKKEEPING)}
        if table.naming in ("none", "format") and TEXT_COLUMN in columns:
            options = replace(options, text=(TEXT_COLUMN,))
        naming = "position" if table.naming == "position" else "header"
        table = replace(table, columns=columns, label=None, naming=naming)
        # With a label that stands in, the columns get the roles that training would give them.
        stand_in = replace(table, columns=columns | {_STAND_IN: ["any"] * len(table), DRAW: [None] * len(table)})
        found = infer(
            stand_in, None, replace(options, label=(_STAND_IN,), label_separator=None, task=None, order=()), notify
        )
        if not found.schema.feature_columns:
            raise no_features(table.source, columns)
        if LABEL_COLUMN in columns:
            raise InputError(
                f"The column {LABEL_COLUMN!r} of {table.source} would pass for the answers. Rename it.",
                column=LABEL_COLUMN,
            )
        return cls(table, found.schema, found.dataset.features(), options, duplicates)

    def __len__(self) -> int:
        return len(self.table)

    @cached_property
    def keys(self) -> list[str]:
        """A name for each row's content, which a spreadsheet leaves alone. Files of labels hold it."""
        rows = zip(*(map(cell_text, self.table.columns[name]) for name in sorted(self.table.columns)), strict=True)
        return ["k" + hashlib.blake2b("\0".join(row).encode(), digest_size=8).hexdigest() for row in rows]

    @cached_property
    def digest(self) -> str:
        return hashlib.blake2b("".join(self.keys).encode(), digest_size=8).hexdigest()

    def cells(self, row: int) -> dict[str, str]:
        return {name: cell_text(cells[row]) for name, cells in self.table.columns.items()}

    @cached_property
    def shown(self) -> list[str]:
        """The columns that are for a person to read."""
        return [name for name in self.table.columns if name != RIS or not are_references(self.table)]

    def in_own_columns(self, table: RawTable, label_columns: Collection[str]) -> list[dict[str, str]]:
        """Another table's rows, with the cells that the pool has a column for, and any bookkeeping."""
        rest = {name: cells for name, cells in table.columns.items() if name not in label_columns}
        rest = {name.rpartition(".")[2]: cells for name, cells in rest.items()} | rest  # `data.text` is `text`.
        own = replace(
            self.schema, roles={name: role for name, role in self.schema.roles.items() if name in self.table.columns}
        )
        matched = match_features(replace(table, columns=rest), own, ReadOptions())
        sources = {name: matched.get(name) or named(name, rest) for name in (*self.table.columns, *BOOKKEEPING)}
        columns = {name: rest[source] for name, source in sources.items() if source is not None}
        return [{name: cell_text(cells[row]) for name, cells in columns.items()} for row in range(len(table))]

    def table_of(self, rows: Sequence[Mapping[str, Any]]) -> RawTable:
        columns = {name: [row.get(name) for row in rows] for name in self.table.columns}
        return replace(self.table, columns=columns, lines=range(1, len(rows) + 1), unit="row", files=None, places=None)

    def features_of(self, rows: Sequence[Mapping[str, Any]]) -> Dataset:
        table, own = self.table_of(rows), {name: name for name in self.schema.feature_columns}
        return ColumnReader(self.schema, own, self.options, table).dataset(table)

    def locate(self, rows: Sequence[Mapping[str, str]]) -> list[int | None]:
        """Each row's position in the pool, by its key, its id and features, or its paper. None is given twice."""
        found: list[int | None] = [None] * len(rows)
        _pair_up([cells.get(KEY) for cells in rows], self.keys, rows, found)
        if None in found and (names := self._shared(rows)):
            own = zip(
                *([_comparable(cell_text(cell)) for cell in self.table.columns[name]] for name in names), strict=True
            )
            _pair_up(self.contents(rows), own, rows, found)
        if None in found and are_references(self.table):
            _pair_up(self._same_papers(rows), range(len(self)), rows, found)
        return found

    def _same_papers(self, rows: Sequence[Mapping[str, str]]) -> list[int | None]:
        """Where the pool has each row's paper, though another export may word it otherwise."""
        columns = {name: [*(row.get(name) for row in rows), *self.table.columns[name]] for name in _NAMING_A_PAPER}
        # Merging fills a row's gaps from its duplicate, and so brings the duplicate's place along.
        columns |= {"row": [*range(len(rows)), *[None] * len(self)], "place": [*[None] * len(rows), *range(len(self))]}
        merged, _ = without_duplicates(RawTable("", "", columns, range(len(rows) + len(self))))
        places = dict(zip(merged.columns["row"], merged.columns["place"], strict=True))
        return [places.get(row) for row in range(len(rows))]

    def contents(self, rows: Sequence[Mapping[str, str]], like: Sequence[Mapping[str, str]] = ()) -> list[Hashable]:
        """For each row, its id and features: those that it, or else the rows `like` it, share with the pool."""
        names = self._shared(like or rows)
        return [tuple(_comparable(cells.get(name, "")) for name in names) for cells in rows]

    def _shared(self, rows: Sequence[Mapping[str, str]]) -> list[str]:
        return [name for name in (*self.schema.columns("id"), *self.schema.feature_columns) if rows and name in rows[0]]

    def search(self, words: str) -> list[int]:
        """The rows that hold all the words, in any case."""
        wanted = words.casefold().split()
        return [row for row, text in enumerate(self._searchable) if wanted and all(word in text for word in wanted)]

    @cached_property
    def _searchable(self) -> list[str]:
        rows = zip(*map(self.table.cells, self.shown), strict=True)
        return [" ".join(map(cell_text, row)).casefold() for row in rows]


def as_pool(data: Any) -> Any:
    """The data, with a list of files told from a list of texts."""
    if not isinstance(data, list | tuple) or not all(map(is_path, data)):
        return data
    are_named_so = all(not isinstance(one, str) or _suffix(one) in (*TABLE_SUFFIXES, ".txt") for one in data)
    if not (are_named_so and any(not isinstance(one, str) or os.path.isfile(one) for one in data)):  # noqa: PTH113
        return data
    return Paths(tuple(map(os.fsdecode, data))) if data[1:] else data[0]


def _suffix(path: Any) -> str:
    return Path(os.fsdecode(path).removesuffix(".gz")).suffix.lower()


def _pair_up(
    wanted: Sequence[Hashable], held: Iterable[Hashable], rows: Sequence[Mapping[str, str]], found: list[int | None]
) -> None:
    """Give rows that have no place yet a free one with their mark: where they were, or else the first."""
    places, taken = defaultdict[Hashable, dict[int, None]](dict), set(found)
    for place, mark in enumerate(held if None in found else ()):
        if place not in taken:
            places[mark][place] = None
    for stays in (True, False):
        for row, (mark, cells) in enumerate(zip(wanted, rows, strict=True)):
            number, free = cells.get(ROW, ""), places[mark]
            place = int(number) - 1 if stays and number.isdecimal() else -1 if stays else next(iter(free), -1)
            if found[row] is None and place in free:
                found[row] = place
                del free[place]


def _read_table(data: Any, options: ReadOptions, notify: Notify) -> RawTable:
    if is_matrix(data):
        raise InputError("A pool is texts or a table that a person can read. Give the matrix as a frame.")
    # Only a file that may be a text a line is read with a model's eyes. Any other is read as training would.
    is_plain = is_path(data) and _suffix(data) not in TABLE_SUFFIXES
    table = joined(read_chunks(data, Request(options, notify, _A_LINE_A_TEXT if is_plain else None, predicting=True)))
    if table.matrix is not None:
        raise InputError(f"A pool is texts or a table that a person can read, and {table.source} is {table.form}.")
    if not len(table):
        raise InputError(f"There are no rows in {table.source}, so there is nothing to label.")
    return table
