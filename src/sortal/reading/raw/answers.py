"""The columns that `label` and `suggest` add to a file, and what they mean to the reader."""

import re
from dataclasses import replace

import numpy as np

from sortal.arrays import Array
from sortal.reading.raw.table import RawTable

BOOKKEEPING = ("sortal_row", "sortal_draw", "sortal_turn", "sortal_key", "sortal_suggested")
ROW, DRAW, TURN, KEY, SUGGESTED = BOOKKEEPING
RANDOM, CHOSEN, SEARCHED, GIVEN = DRAWS = ("random", "chosen", "searched", "given")
"""How a row came to be labelled: drawn at random, chosen by Sortal, picked by the person, or brought along."""

_LIKE_A_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?")


def escaped(text: str) -> str:
    """A cell that a spreadsheet will show rather than run, and that `unescaped` gives back exactly."""
    return f"'{text}" if _LIKE_A_FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _unescaped(cell: object) -> object:
    return cell[1:] if isinstance(cell, str) and cell.startswith("'") and _LIKE_A_FORMULA.match(cell) else cell


def unescaped(table: RawTable) -> RawTable:
    """The table as it was before it was made safe for spreadsheets, if Sortal wrote it as CSV."""
    if DRAW not in table.columns or table.is_typed:
        return table
    return replace(
        table, columns={str(_unescaped(name)): [*map(_unescaped, its)] for name, its in table.columns.items()}
    )


def draws(table: RawTable) -> Array | None:
    """How each row came to be labelled, if Sortal chose any."""
    cells = [cell if cell in DRAWS else GIVEN for cell in table.cells(DRAW)] if DRAW in table.columns else []
    return np.array(cells) if CHOSEN in cells or SEARCHED in cells else None
