"""Rows to label in a spreadsheet or another tool, in a file that can come back as labelled rows."""

import csv
from typing import Any, TextIO

from sortal.labelling.labeller import Labeller
from sortal.labelling.pool import cell_text
from sortal.output.binary_tables import write_parquet, write_workbook
from sortal.output.files import Output
from sortal.output.writing import BINARY_FORMATS, text_output, to_json
from sortal.reading.raw.answers import DRAW, KEY, ROW, SUGGESTED, TURN, escaped
from sortal.reading.raw.table import LABEL_COLUMN
from sortal.wording.display import printable


def label_column(labeller: Labeller) -> str:
    """The given rows' own name for it, so that the files can be read as one."""
    names = labeller.ledger.notes.label_columns
    return names[0] if len(names) == 1 and not names[0].isdecimal() else LABEL_COLUMN


def suggestions(labeller: Labeller, count: int) -> dict[str, list[Any]]:
    """By column: the pool's cells, an empty label, and the bookkeeping, with the likeliest class last."""
    labeller.chooser.refit()
    pool, offered, first = (
        labeller.pool,
        labeller.chooser.offer(count),
        labeller.ledger.next_turn(labeller.ledger.answers),
    )
    return {
        ROW: [row + 1 for row in offered],
        **{name: [cell_text(cells[row]) for row in offered] for name, cells in pool.table.columns.items()},
        label_column(labeller): [None] * len(offered),
        DRAW: list(offered.values()),
        TURN: list(range(first, first + len(offered))),
        KEY: [pool.keys[row] for row in offered],
        SUGGESTED: [next(iter(labeller.chooser.likeliest(row)), None) for row in offered],
    }


def save_suggestions(columns: dict[str, list[Any]], output: Output, output_format: str) -> None:
    if output_format not in BINARY_FORMATS:
        with text_output(output) as text:
            text.write("\ufeff" * (output_format in ("csv", "tsv")))  # For Excel.
            write_suggestions(columns, text, output_format)
        return
    with output.open() as stream:
        write_workbook([columns], stream) if output_format == "xlsx" else write_parquet(
            [columns], stream, {ROW: int, TURN: int}
        )


def write_suggestions(columns: dict[str, list[Any]], stream: TextIO, output_format: str) -> None:
    rows = list(zip(*columns.values(), strict=True))
    if output_format in ("csv", "tsv"):
        shown = printable if stream.isatty() else str
        cells = ([shown(escaped(cell_text(cell))) for cell in row] for row in (columns, *rows))
        csv.writer(stream, delimiter="," if output_format == "csv" else "\t").writerows(cells)
        return
    records = [dict(zip(columns, row, strict=True)) for row in rows]
    stream.writelines(f"{to_json(one)}\n" for one in (records if output_format == "jsonl" else [records]))
