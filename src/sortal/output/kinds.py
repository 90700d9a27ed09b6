"""The kinds of output, and how an earlier one is known by its form."""

import csv
import gzip
import json
import re
import zipfile
from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import chain, pairwise, takewhile
from pathlib import Path
from typing import Any, TypeAlias

from sortal.output.files import Kind
from sortal.reading.raw.answers import DRAW, KEY, ROW, SUGGESTED, TURN, escaped
from sortal.reading.raw.options import ReadOptions
from sortal.reading.raw.table import Request
from sortal.reading.sources.paths import read_path
from sortal.reading.storage.streams import DAMAGE

Row: TypeAlias = Mapping[str, Any]

_HEAD_BYTES = 1 << 16
_AFTER_THE_ANSWER = re.compile(r"label_\d+|probability_.*|rank|reason|best_guess|explanation|notes", re.DOTALL)
_ANSWER_KEYS = {"row", "labels", "abstained", "probabilities"}
_OTHER_ANSWER_KEYS = {
    "rank",
    "id",
    "reason",
    "best_guess",
    "kept",
    "explanation",
    "notes",
    "path",
    "path_probabilities",
}
_PROBABILITIES = re.compile(r"([01]\.\d{4}([;|][01]\.\d{4})*)?|\[.*\]")
_SUSPECT_COLUMNS = ["row", "given", "suggested", "score", "add", "drop", "read"]
# A spreadsheet program adds such parts when it saves.
_SAVED_BY_HAND = re.compile(r"xl/(sharedStrings|comments|worksheets/sheet(?!1\.))")


def opening_with(name: str, pattern: bytes, is_editable: bool = True) -> Kind:
    """The kind of the files whose first bytes match."""

    def recognises(path: Path) -> bool:
        with path.open("rb") as file:
            return re.match(pattern, file.read(_HEAD_BYTES), re.DOTALL) is not None

    return Kind(name, recognises, is_editable)


MODEL = opening_with("model", rb'.{8}\{"__metadata__":\{"sortal":', is_editable=False)
REPORT = opening_with("report", rb'<!doctype html>\n.*</head>\n<body>\n<header>\n<p class="maker">Sortal</p>')
STUDY = opening_with("record of a study", rb'\{"study": "[\w-]+", "seed": \d+, "answer": ')


def answers(known: Collection[str] | None = None) -> Kind:
    """What `predict` writes. A column before the answer may be a person's, unless it is `known`. None passes any."""

    def is_own(row: Row) -> bool:
        if row.keys() >= _ANSWER_KEYS:
            return row.keys() <= _ANSWER_KEYS | _OTHER_ANSWER_KEYS
        if "targets" in row:
            parts = row["targets"].values() if isinstance(row["targets"], dict) else [None]
            are_own = all(isinstance(one, dict) and "targets" not in one and is_own(one) for one in parts)
            return are_own and row.keys() <= {"row", "id", "kept", "targets"}
        # Each level and each question has a pair of its own, such as predicted_team and probability_team.
        ends = [a[9:] for a, b in pairwise(row) if re.match("predicted(_|$)", a) and b == f"probability{a[9:]}"]
        if not ends:
            return False
        before = list(takewhile(f"predicted{ends[0]}".__ne__, row))
        heads = "predicted", "probability", "reason", "best_guess", "explanation", "label"
        of_a_pair = re.compile(f"({'|'.join(heads)})({'|'.join(map(re.escape, ends))})(_\\d+)?")
        own = [name for name in list(row)[len(before) :] if not _AFTER_THE_ANSWER.fullmatch(name)]
        if not before or not all(of_a_pair.fullmatch(name) and not re.fullmatch(r"label\D*", name) for name in own):
            return False
        is_spelled_so = not isinstance(chance := row[f"probability{ends[0]}"], str) or _PROBABILITIES.fullmatch(chance)
        return bool(is_spelled_so) and (known is None or _are_among(before, ["row", "id", *known]))

    return _table("file of answers", is_own)


def suggestions(known: Collection[str] | None = None) -> Kind:
    """What `suggest` writes, so long as no label is filled in, and every column is `known`. None passes any."""

    def is_own(row: Row) -> bool:
        names = list(row)
        if len(names) < 6 or [names[0], *names[-4:]] != [ROW, DRAW, TURN, KEY, SUGGESTED]:
            return False
        return row[names[-5]] in (None, "") and (known is None or _are_among(names, known))

    return _table("file of suggestions", is_own)


def _are_among(names: Collection[str], known: Collection[str]) -> bool:
    return {*names} <= {*known, *map(escaped, known)}


def _table(name: str, is_own: Callable[[Row], bool]) -> Kind:
    def recognises(path: Path) -> bool:
        try:
            return all(isinstance(row, dict) and is_own(row) for row in _rows(path))
        except (ValueError, RecursionError, csv.Error, *DAMAGE):
            return False

    return Kind(name, recognises)


SUSPECTS = _table(
    "list of suspect rows",
    lambda row: [name for name in row if name not in ("id", "text", "target")] == _SUSPECT_COLUMNS,
)


def _rows(path: Path) -> Iterator[Any]:
    """The rows of a file in any format that Sortal writes, whatever its name. A header gives a row with no cells."""
    with path.open("rb") as file:
        magic = file.read(4)
    if magic in (b"PK\x03\x04", b"PAR1"):
        yield from _binary_rows(path, is_workbook=magic != b"PAR1")
        return
    with (gzip.open if magic.startswith(b"\x1f\x8b") else open)(path, "rt", encoding="utf-8-sig", newline="") as text:
        first = text.readline(1 << 24)
        if first.startswith("["):
            yield from json.loads(first + text.read())
        elif first.startswith("{"):
            yield from map(json.loads, chain([first], text))
        elif first:
            csv.field_size_limit(max(csv.field_size_limit(), ReadOptions().max_document))
            lines = csv.reader(chain([first], text), delimiter=max(",\t", key=first.count))
            yield dict.fromkeys(header := next(lines))
            yield from (dict(zip(header, cells, strict=True)) for cells in lines)


def _binary_rows(path: Path, is_workbook: bool) -> Iterator[Row]:
    if is_workbook:
        with zipfile.ZipFile(path) as book:
            if "xl/workbook.xml" not in book.namelist() or any(map(_SAVED_BY_HAND.match, book.namelist())):
                raise ValueError("Another program saved it.")
    for table in read_path(str(path.absolute()), Request(ReadOptions(header=True), lambda _: None)):
        yield dict.fromkeys(table.columns)
        yield from (dict(zip(table.columns, cells, strict=True)) for cells in zip(*table.columns.values(), strict=True))
