"""Raw rows, between a format's reader and the choice of roles."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Self, TypeAlias

from sortal.reading.options import ReadOptions

Notify: TypeAlias = Callable[[str], None]

CHUNK_ROWS = 16_384
CHUNK_CHARACTERS = 8_000_000


@dataclass(frozen=True)
class Request:
    """What a format's reader is told."""

    options: ReadOptions
    notify: Notify
    expected_names: tuple[str, ...] = ()
    """A model's columns. One of them in the first row shows that it is a header."""
    expects_no_header: bool = False


@dataclass(frozen=True)
class Table:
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

    def __len__(self) -> int:
        return len(self.lines)

    def cells(self, name: str | None) -> list[Any]:
        return self.columns[name] if name is not None and name in self.columns else [None] * len(self)

    def place(self, row: int, column: str) -> str:
        return f"{self.source}, {self.unit} {self.lines[row]}, column {column!r}"

    def only(self, wanted: Sequence[bool]) -> Self:
        columns = {name: list(compress(cells, wanted)) for name, cells in self.columns.items()}
        return replace(self, columns=columns, lines=list(compress(self.lines, wanted)))


def joined(chunks: Iterable[Table]) -> Table:
    parts = list(chunks)
    names = dict.fromkeys(name for part in parts for name in part.columns)
    columns = {name: [cell for part in parts for cell in part.cells(name)] for name in names}
    return replace(parts[0], columns=columns, lines=[line for part in parts for line in part.lines])


def batches(rows: Iterable[tuple[int, Any, int]]) -> Iterator[tuple[list[int], list[Any]]]:
    """Gather (line, row, characters) into lines and rows of bounded size. There is always one batch."""
    lines: list[int] = []
    batch: list[Any] = []
    held = 0
    for line, row, characters in rows:
        if len(batch) >= CHUNK_ROWS or held >= CHUNK_CHARACTERS:
            yield lines, batch
            lines, batch, held = [], [], 0
        lines.append(line)
        batch.append(row)
        held += characters
    yield lines, batch


def by_column(rows: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name) for row in rows] for name in names}
