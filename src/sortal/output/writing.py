"""Write predictions, a chunk at a time, in the format that a file's name implies."""

import csv
import gzip
import io
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TextIO

from sortal.errors import InputError
from sortal.messages import option
from sortal.output.binary_tables import Columns, write_parquet, write_workbook
from sortal.output.files import Output
from sortal.output.ris import write_ris
from sortal.reading.raw.cells import encodable
from sortal.reading.raw.numbers import is_no_number
from sortal.results.predictions import Answered, Layout
from sortal.wording.display import printable

_FORMATS = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".xlsx": "xlsx",
    ".parquet": "parquet",
}
BINARY_FORMATS = ("xlsx", "parquet")
_NOT_WRITTEN = (".xls", ".xlsm", ".ods", ".zip", ".sortal", ".ris", ".nbib", ".mbox", ".eml", ".sav", ".dta")
_LARGEST_EXACT_IN_A_SHEET = 10**15
_MOST_DIGITS = 17
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_FORMULA_AFTER_NUL = re.compile(f"\0(?:{_FORMULA.pattern})")
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?")


def format_for(path: str | None, as_json: bool, may_be_ris: bool = False) -> str:
    suffix = Path((path or "").lower().removesuffix(".gz")).suffix
    if suffix == ".ris" and may_be_ris and not as_json:
        return "ris"
    if suffix in _NOT_WRITTEN:
        raise InputError(f"Cannot write rows as {suffix}. End the name with one of {', '.join(_FORMATS)}.")
    if _FORMATS.get(suffix) in BINARY_FORMATS and str(path).lower().endswith(".gz"):
        raise InputError(f"A {suffix} file is compressed already. Drop .gz from the name.")
    if as_json and _FORMATS.get(suffix) not in ("json", "jsonl", None):
        raise InputError(option("json", True) + f" does not suit the name {path}. Drop one of them.")
    return "jsonl" if as_json else _FORMATS.get(suffix, "csv")


def text_format_for(path: str | None, as_json: bool) -> str:
    if (output_format := format_for(path, as_json)) in BINARY_FORMATS:
        raise InputError(f"Cannot write {path} as {output_format}. End the name with .csv, .tsv, .jsonl or .json.")
    return output_format


@contextmanager
def text_output(output: Output) -> Iterator[TextIO]:
    with ExitStack() as stack:
        stream: Any = stack.enter_context(output.open())
        if str(output.path).lower().endswith(".gz"):
            stream = stack.enter_context(gzip.GzipFile("", "wb", 6, stream, mtime=0))
        text = io.TextIOWrapper(stream, "utf-8", "backslashreplace", newline="")
        try:
            yield text
        finally:
            text.detach()


def write_predictions(chunks: Iterable[Answered], stream: TextIO, output_format: str, layout: Layout) -> None:
    if output_format in ("csv", "tsv"):
        _write_table(chunks, stream, "," if output_format == "csv" else "\t", layout)
        return
    if output_format == "ris":
        write_ris(chunks, stream, layout.labels)
        return
    lines = (
        to_json(record)
        for chunk in chunks
        for record in chunk.records(5 if layout.top is None else layout.top, layout.labels)
    )
    if output_format == "jsonl":
        stream.writelines(f"{line}\n" for line in lines)
    else:
        stream.write("[")
        stream.writelines(f"{',' if index else ''}\n{line}" for index, line in enumerate(lines))
        stream.write("\n]\n")


def write_binary(chunks: Iterable[Answered], output: Output, output_format: str, layout: Layout) -> None:
    """Row numbers and probabilities are stored as numbers, except the lists that go with lists of labels."""
    types: dict[str, type] = {name: float for name in _header_alone(layout) if name.startswith("probability")}
    typed_cell = _sheet_cell if output_format == "xlsx" else _text_or_none

    def tables() -> Iterator[Columns]:
        table: Columns = {name: [] for name in _header_alone(layout)}
        for chunk in chunks:
            columns, kept = chunk.columns(layout), list(map(id, chunk.inputs.kept.values()))
            own = [name for name, cells in columns.items() if id(cells) not in kept]
            types.clear()
            types.update(dict.fromkeys(chunk.probability_columns(own), float))
            types.update({"row": int} if chunk.inputs.ids is None else {})
            types.update({} if chunk.ranked_rows is None else {"rank": int})
            numeric = _numeric_columns(columns, chunk, layout) if output_format == "xlsx" else set()
            table = {
                name: [types[name](cell) if cell else None for cell in cells]
                if name in types
                else [typed_cell(_as_number(cell) if name in numeric else cell) for cell in cells]
                for name, cells in columns.items()
            }
            yield table
        if not any(table.values()):
            yield table

    with output.open() as stream:
        if output_format == "xlsx":
            write_workbook(tables(), stream)
        else:
            write_parquet(tables(), stream, types)


def _numeric_columns(columns: Columns, chunk: Answered, layout: Layout) -> set[str]:
    """The model's numeric features, and the other kept columns that hold only plain numbers.

    A column with a code such as `007` stays text throughout. So does one of labels, to compare with the predicted.
    """
    numeric = set(layout.numeric)
    for name, cells in columns.items():
        if any(cells is kept for kept in chunk.inputs.kept.values()):
            texts = {cell for cell in cells if isinstance(cell, str) and not is_no_number(cell)}
            if all(map(_PLAIN_NUMBER.fullmatch, texts)) and not texts.issubset(chunk.names):
                numeric.add(name)
    return numeric


def _as_number(cell: Any) -> Any:
    """The number that a cell spells plainly, or else the cell. One with more digits than a float stays text."""
    is_plain = isinstance(cell, str) and _PLAIN_NUMBER.fullmatch(cell)
    return float(cell) if is_plain and len(cell.replace(".", "").strip("-0")) <= _MOST_DIGITS else cell


def _sheet_cell(cell: Any) -> Any:
    fits = type(cell) in (int, float) and abs(cell) < _LARGEST_EXACT_IN_A_SHEET
    return cell if fits else _text_or_none(cell)


def _text_or_none(cell: Any) -> str | None:
    return None if cell is None else encodable(_as_cell(cell))


def _as_cell(cell: Any) -> str:
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return "" if cell is None else str(cell)


def to_json(value: Any) -> str:
    """One line of ASCII, which no terminal obeys and every reader of lines keeps whole."""
    try:
        return json.dumps(value, allow_nan=False, default=str)
    except ValueError:
        return json.dumps(_finite(value), default=str)


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _finite(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def inert(cell: Any) -> str:
    """A cell that a spreadsheet will show rather than run."""
    text = cell if isinstance(cell, str) else _as_cell(cell)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _write_table(chunks: Iterable[Answered], stream: TextIO, delimiter: str, layout: Layout) -> None:
    safe: Callable[[Any], str] = (lambda cell: printable(inert(cell))) if stream.isatty() else inert

    def write(rows: Iterable[Iterable[Any]]) -> None:
        # Before Python 3.13, csv quotes a carriage return only if lines end with one.
        lines: list[str] = []
        csv.writer(SimpleNamespace(write=lines.append), delimiter=delimiter, lineterminator="\r\n").writerows(rows)
        stream.write("".join([f"{line[:-2]}\n" for line in lines]))

    written = False
    for chunk in chunks:
        columns = chunk.columns(layout)
        if not written:
            write([map(safe, columns)])
        write(zip(*(_each(safe, cells) for cells in columns.values()), strict=True))
        written = True
    if not written:
        write([map(safe, _header_alone(layout))])


def _each(safe: Callable[[Any], str], cells: Sequence[Any]) -> Iterable[Any]:
    """The cells made safe, each distinct text only once."""
    if isinstance(cells, range):
        return cells
    if set(map(type, cells)) != {str}:
        return map(safe, cells)
    if safe is inert and not _FORMULA_AFTER_NUL.search("\0" + "\0".join(cells)):
        return cells
    return map({text: safe(text) for text in set(cells)}.get, cells)


def _header_alone(layout: Layout) -> list[str]:
    """The columns of an output that has no rows."""
    if layout.questions:
        return ["row", *(f"{column}_{name}" for name in layout.questions for column in ("predicted", "probability"))]
    added = [*(f"probability_{label}" for label in layout.labels), *["reason", "best_guess"] * layout.abstentions]
    return ["row", "predicted", "probability", *added]
