"""Raw rows, between a format's reader and the choice of roles."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import chain, compress
from operator import iadd
from typing import Any, Self, TypeAlias

import numpy as np
from scipy.sparse import vstack

from sortal.arrays import Sparse, widened
from sortal.data.schema import Schema
from sortal.errors import InputError
from sortal.reading.raw.limits import RowError
from sortal.reading.raw.options import ReadOptions

Notify: TypeAlias = Callable[[str], None]

TEXT_COLUMN, LABEL_COLUMN = "text", "label"
CHUNK_ROWS = 16_384
CHUNK_CHARACTERS = 8_000_000


@dataclass(frozen=True)
class Request:
    """What a format's reader is told."""

    options: ReadOptions
    notify: Notify
    schema: Schema | None = None
    """The model's, unless this is data to train on."""
    predicting: bool = False

    @property
    def expected_names(self) -> tuple[str, ...]:
        """The model's column names. One of them in the first row shows that it is a header."""
        return tuple(self.schema.roles) if self.schema is not None and self.schema.naming == "header" else ()

    @property
    def expects_no_header(self) -> bool:
        return self.schema is not None and self.schema.naming == "position"


@dataclass(frozen=True)
class RawTable:
    """Consecutive rows of one source. A reader yields one or more, the first even if there are no rows."""

    source: str
    form: str
    """The format and dialect, in words."""
    columns: dict[str, list[Any]]
    """Built-in values; None where a row has none. Later chunks may bring other columns."""
    lines: Sequence[int]
    """Where each row starts, from 1."""
    unit: str = "line"
    naming: str = "header"
    """As in `Schema`."""
    may_have_decimal_commas: bool = False
    """Whether the dialect is that of countries where `1.234` is over a thousand."""
    quote: str = '"'
    label: str | None = None
    """The column that the format itself marks as the label. Its cells are never split."""
    kinds: Mapping[str, str] = field(default_factory=dict)
    """What the format declares its columns to hold, as in `Profile`."""
    matrix: Sparse | None = None
    """The features, where the format holds them ready-made."""
    matrix_columns: tuple[str, ...] = ()
    """Their names. With none, a column's position is the index that the file gave it."""
    ragged: bool = False
    """Whether a row may simply leave out a column."""
    files: Sequence[str] | None = None
    """Each row's file, if the source has several."""
    places: Sequence[int] | None = None
    """Each row's number in the input, from 1, once some have been left out."""
    class_names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For a column of class numbers from 0, the names that the file stores for them."""
    is_typed: bool = True
    """Whether the format can tell the number 1 from the text "1"."""
    start: int = 0
    """How many rows of the input come before this chunk."""

    def __len__(self) -> int:
        return len(self.lines)

    def cells(self, name: str | None) -> list[Any]:
        return self.columns[name] if name is not None and name in self.columns else [None] * len(self)

    def stored_classes(self, columns: Iterable[str]) -> tuple[str, ...]:
        """The names that the file stores for the class numbers in one of these columns."""
        return next((tuple(self.class_names[name]) for name in columns if name in self.class_names), ())

    def place(self, row: int, column: str | None = None) -> str:
        file = self.source if self.files is None else self.files[row]
        if self.unit == "file":
            return file
        return f"{file}, {self.unit} {self.lines[row]}" + ("" if column is None else f", column {column!r}")

    def row_number(self, row: int) -> int:
        """Its number among the rows of the whole input, from 1."""
        return self.start + int(row + 1 if self.places is None else self.places[row])

    def fault(
        self, row: int, column: str | None, problem: str, remedy: str = "", option: str | None = None
    ) -> InputError:
        """The error for one row or cell. Advice that names an option is the `remedy`, which a server words anew."""
        place, number = self.place(row, column), self.row_number(row)
        return InputError(problem, remedy=remedy, place=place, option=option, column=column, row=number)

    def only(self, wanted: Sequence[bool]) -> Self:
        return replace(
            self,
            columns={name: list(compress(cells, wanted)) for name, cells in self.columns.items()},
            lines=list(compress(self.lines, wanted)),
            matrix=None if self.matrix is None else self.matrix[np.flatnonzero(wanted)],
            files=None if self.files is None else list(compress(self.files, wanted)),
            places=list(compress(self.places or range(1, len(self) + 1), wanted)),
        )


def joined(chunks: Iterable[RawTable]) -> RawTable:
    parts = list(chunks)
    if len(parts) == 1:
        return parts[0]
    names = dict.fromkeys(name for part in parts for name in part.columns)
    matrices = [part.matrix for part in parts if part.matrix is not None]
    width = max((matrix.shape[1] for matrix in matrices), default=0)
    # The last chunk's form is the one that knows the encoding.
    return replace(
        parts[-1],
        start=parts[0].start,
        columns={name: reduce(iadd, (part.cells(name) for part in parts), []) for name in names},
        lines=[line for part in parts for line in part.lines],
        matrix=vstack([widened(matrix, width) for matrix in matrices], format="csr") if matrices else None,
        files=[file for part in parts for file in part.files or ()] or None,
        places=[place for part in parts for place in part.places or ()] or None,
    )


def batches(rows: Iterable[tuple[int, Any, int]]) -> Iterator[tuple[list[int], list[Any]]]:
    """Gather (line, row, characters) into lines and rows of bounded size. There is always one batch."""
    lines: list[int] = []
    batch: list[Any] = []
    held = count = 0
    try:
        for line, row, characters in rows:
            if len(batch) >= CHUNK_ROWS or held >= CHUNK_CHARACTERS:
                yield lines, batch
                lines, batch, held = [], [], 0
            lines.append(line)
            batch.append(row)
            held, count = held + characters, count + 1
    except RowError as error:
        error.row = count + 1
        raise
    yield lines, batch


def in_sequence(files: Iterable[Iterable[RawTable]]) -> Iterator[RawTable]:
    """The chunks of one file after another, with their rows, and those that errors name, counted across them all."""
    start = 0
    for chunks in files:
        earlier = start
        try:
            for table in chunks:
                yield replace(table, start=start)
                start += len(table)
        except InputError as error:
            error.row = error.row and earlier + error.row
            raise


def by_column(rows: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    names = dict.fromkeys(chain.from_iterable(rows))
    return {name: [row.get(name) for row in rows] for name in names}
