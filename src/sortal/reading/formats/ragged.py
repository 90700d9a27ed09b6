"""Rows that are not as wide as their table: by the habit of the program that wrote them, or as a footer."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

from sortal.errors import counted
from sortal.reading.raw.cells import as_texts, excerpt, is_blank
from sortal.reading.raw.table import Notify

Record: TypeAlias = tuple[int, Sequence[Any]]
"""A row, with the line that it starts on."""

_SHARE_OF_A_HABIT = 0.2
_FOOTER = re.compile(
    r"\s*(#|-{3}|\(?\d+ (rows?|records?)\b|(grand )?totals?\b[^,]{0,20}$|(source|notes?|count|rows|records):|(report )?"
    r"(generated|exported|printed) (on|at|by)\b|end of (report|file)|copyright\b|©)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Widths:
    """Which rows can be cut or filled to the table's width."""

    width: int
    fewest: int
    """A row with this many cells has left out empty ones at its end."""
    may_trail: bool
    """Whether empty cells past the last column mean nothing. Else they may show a delimiter inside a cell."""

    @classmethod
    def of(cls, sample: Sequence[Sequence[str]]) -> Self:
        first, *rows = sample
        width, counts = len(first), Counter(map(len, rows))
        usual = [size for size, count in counts.items() if size > 1 and count >= max(2, _SHARE_OF_A_HABIT * len(rows))]
        named = max((at for at, cell in enumerate(first, 1) if cell.strip()), default=width)
        may_trail = max(usual, default=0) > width or all(row[-1].strip() for row in rows if len(row) == width)
        return cls(width, min([width, *usual, *[named] * (not counts[width])]), may_trail and width > 1)

    def fitted(self, row: Sequence[Any]) -> Sequence[Any]:
        if self.fewest <= len(row) < self.width:
            return [*row, *[""] * (self.width - len(row))]
        is_trailing = len(row) > self.width and self.may_trail and all(map(is_blank, row[self.width :]))
        return row[: self.width] if is_trailing else row


def without_end(records: Iterable[Record], widths: Widths, source: str, notify: Notify) -> Iterator[Record]:
    """The rows, fitted, without a footer or the empty rows that a spreadsheet saves because they were formatted.

    Empty rows among the data stay, to keep the rest in line.
    """
    waiting: list[Record] = []
    is_apart = in_footer = False
    for line, given in records:
        if all(map(is_blank, row := widths.fitted(given))):
            waiting += [(line, row)] * (len(row) > 1)
            is_apart = True
            continue
        if is_apart or in_footer or len(row) != widths.width:
            is_worded, is_lone = _FOOTER.match(str(row[0])) is not None, all(map(is_blank, row[1:]))
            is_short = len(given) < widths.fewest
            in_footer = is_worded or (is_short and is_apart and is_lone) or (in_footer and (is_short or is_lone))
        is_apart = False
        waiting.append((line, row))
        if not in_footer:
            yield from waiting
            waiting.clear()
    if footer := [" ".join(as_texts(row)).strip() for _, row in waiting if not all(map(is_blank, row))]:
        notify(f"Skipped {counted(len(footer), 'row')} below the table in {source}, as a footer: {excerpt(footer[0])}.")
    elif waiting:
        notify(f"Skipped {counted(len(waiting), 'empty row')} at the end of {source}.")
