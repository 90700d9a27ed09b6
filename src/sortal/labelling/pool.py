"""The rows that may be labelled, and the rows that are labelled already."""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from sortal.data.dataset import Dataset
from sortal.data.fingerprints import fingerprints
from sortal.data.schema import FEATURE_ROLES, Schema
from sortal.errors import InputError, listed
from sortal.reading.columns.matching import match_features
from sortal.reading.columns.values import ColumnReader
from sortal.reading.formats.registry import TABLE_SUFFIXES
from sortal.reading.labelled import is_path, read_chunks
from sortal.reading.raw.answers import BOOKKEEPING, KEY, ROW
from sortal.reading.raw.cells import as_text
from sortal.reading.raw.names import LABEL_NAMES, folded, named
from sortal.reading.raw.options import ReadOptions
from sortal.reading.raw.table import LABEL_COLUMN, TEXT_COLUMN, Notify, RawTable, Request, joined
from sortal.reading.read import infer
from sortal.reading.sources.matrices import is_matrix

_STAND_IN = "\0label"
_A_LINE_A_TEXT = Schema({TEXT_COLUMN: "text"}, "none")


def cell_text(cell: Any) -> str:
    return json.dumps(cell, ensure_ascii=False, default=str) if isinstance(cell, list | dict) else as_text(cell)


class LabelledRows(NamedTuple):
    table: RawTable
    labels: list[tuple[str, ...]]
    label_columns: tuple[str, ...]
    multi_label: bool

    @classmethod
    def read(cls, data: Any, options: ReadOptions, notify: Notify) -> "LabelledRows":
        """The rows that have a label, from any DATA or from a pair of texts and labels."""
        rows, labels = data if isinstance(data, tuple) and len(data) == 2 else (data, None)
        # The pool decides the other columns' roles.
        roles: dict[str, Any] = dict.fromkeys(
            ("use", "ignore", "text", "numeric", "categorical", "date", "missing"), ()
        )
        found = infer(rows, labels, replace(options, id=None, **roles), _only_about_rows(notify))
        names, matrix = found.dataset.labels.names, found.dataset.labels.matrix.tolil()
        own = [tuple(names[label] for label in row) for row in matrix.rows]
        return cls(found.table, own, found.schema.columns("label"), found.schema.multi_label)


def _only_about_rows(notify: Notify) -> Notify:
    return lambda message: None if message.startswith(("Left out:", "Left out as")) else notify(message)


@dataclass(frozen=True)
class Pool:
    table: RawTable
    """Without any column of labels."""
    schema: Schema
    dataset: Dataset
    options: ReadOptions
    label_column: str
    """What the answers' column is called."""

    @classmethod
    def read(cls, data: Any, options: ReadOptions, given: LabelledRows | None, notify: Notify) -> "Pool":
        table = _read_table(data, options, notify)
        label_columns = () if given is None else given.label_columns
        features = [str(name) for role in ("use", *FEATURE_ROLES) for name in getattr(options, role)]
        labels = [
            name
            for name in table.columns
            if name == table.label
            or named(name, [*label_columns, *map(str, options.label)])
            or (folded(name) in LABEL_NAMES and not named(name, features))
        ]
        if given is None and (filled := [name for name in labels if any(table.cells(name))]):
            notify(f"The column {listed(filled)} of {table.source} is not read. To start from it, add --from with it.")
        columns = {name: cells for name, cells in table.columns.items() if name not in (*labels, *BOOKKEEPING)}
        if table.naming in ("none", "format") and TEXT_COLUMN in columns:
            options = replace(options, text=(TEXT_COLUMN,))
        naming = "position" if table.naming == "position" else "header"
        table = replace(table, columns=columns, label=None, naming=naming)
        # With a label that stands in, the columns get the roles that training would give them.
        stand_in = replace(table, columns=columns | {_STAND_IN: ["?!"] * len(table)})
        found = infer(stand_in, None, replace(options, label=(_STAND_IN,), label_separator=None, task=None), notify)
        if not found.schema.feature_columns:
            raise InputError(
                f"{table.source} has nothing to learn from among its columns, {listed(columns)}. "
                "Name a feature with --text, --numeric or --categorical."
            )
        wanted = label_columns if len(label_columns) == 1 and not label_columns[0].isdecimal() else ()
        if LABEL_COLUMN in columns:
            raise InputError(f"The column {LABEL_COLUMN!r} of {table.source} would pass for the answers. Rename it.")
        return cls(table, found.schema, found.dataset.features(), options, (*wanted, LABEL_COLUMN)[0])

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

    def in_own_columns(self, table: RawTable, label_columns: Collection[str]) -> list[dict[str, str]]:
        """Another table's rows, with the cells that the pool has a column for."""
        rest = {name: cells for name, cells in table.columns.items() if name not in label_columns}
        matched = match_features(replace(table, columns=rest), self.schema, ReadOptions())
        columns = {name: table.cells(matched.get(name) or named(name, rest)) for name in self.table.columns}
        return [{name: cell_text(cells[row]) for name, cells in columns.items()} for row in range(len(table))]

    def table_of(self, rows: Sequence[Mapping[str, Any]]) -> RawTable:
        columns = {name: [row.get(name) for row in rows] for name in self.table.columns}
        return replace(self.table, columns=columns, lines=range(1, len(rows) + 1), unit="row", files=None, places=None)

    def features_of(self, rows: Sequence[Mapping[str, Any]]) -> Dataset:
        table, own = self.table_of(rows), {name: name for name in self.schema.feature_columns}
        return ColumnReader(self.schema, own, self.options, table).dataset(table)

    def locate(self, rows: Sequence[Mapping[str, str]], taken: Collection[int] = ()) -> list[int | None]:
        """Each row's position in the pool, by its key or else by its features. No position is given twice."""
        if not rows:
            return []
        places: dict[object, dict[int, None]] = defaultdict(dict)
        prints = fingerprints(self.dataset).tolist()
        for row in set(range(len(self))).difference(taken):
            places[self.keys[row]][row] = places[prints[row]][row] = None
        found: list[int | None] = []
        for cells, content in zip(rows, fingerprints(self.features_of(rows)).tolist(), strict=True):
            free, number = places[cells.get(KEY)] or places[content], cells.get(ROW, "")
            place = int(number) - 1 if number.isdecimal() and int(number) - 1 in free else min(free, default=None)
            if place is not None:
                del places[self.keys[place]][place], places[prints[place]][place]
            found.append(place)
        return found

    def search(self, words: str, most: int) -> list[int]:
        """The first rows that hold all the words, in any case."""
        wanted = words.casefold().split()
        found = (row for row, text in enumerate(self._searchable) if all(word in text for word in wanted))
        return list(islice(found, most)) if wanted else []

    @cached_property
    def _searchable(self) -> list[str]:
        return [" ".join(map(cell_text, row)).casefold() for row in zip(*self.table.columns.values(), strict=True)]


def _read_table(data: Any, options: ReadOptions, notify: Notify) -> RawTable:
    if is_matrix(data):
        raise InputError("A pool is texts or a table that a person can read. Give the matrix as a frame.")
    # Only a file that may be a text a line is read with a model's eyes. Any other is read as training would.
    is_plain = is_path(data) and Path(os.fsdecode(data).removesuffix(".gz")).suffix.lower() not in TABLE_SUFFIXES
    table = joined(read_chunks(data, Request(options, notify, _A_LINE_A_TEXT if is_plain else None, predicting=True)))
    if table.matrix is not None:
        raise InputError(f"A pool is texts or a table that a person can read, and {table.source} is {table.form}.")
    if not len(table):
        raise InputError(f"There are no rows in {table.source}, so there is nothing to label.")
    return table
