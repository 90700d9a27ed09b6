"""The file of labels: an ordinary table, which is whole on disk after every answer.

Beside it, a hidden JSON file keeps what is no label: the classes, the skipped rows and the pool's digest.
"""

import csv
import glob
import io
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from sortal.errors import InputError
from sortal.labelling.pool import FROM, cell_text
from sortal.messages import Message
from sortal.output.access import NOBODY, Sources
from sortal.output.files import Kind, Output, PathLike, state_of
from sortal.reading.labelled import read_chunks
from sortal.reading.labels.parsing import parse_labels
from sortal.reading.raw.answers import (
    BOOKKEEPING,
    CHOSEN,
    DRAW,
    DRAWS,
    GIVEN,
    KEY,
    ROW,
    SEARCHED,
    TURN,
    escaped,
)
from sortal.reading.raw.cells import as_text
from sortal.reading.raw.lists import is_written_list
from sortal.reading.raw.options import ReadOptions
from sortal.reading.raw.table import LABEL_COLUMN, Notify, Request, joined

FORMAT = 2
_DELIMITERS = {".csv": ",", ".tsv": "\t", ".jsonl": None}
# Both files are read first, which refuses any that is not Sortal's. What they hold is then written again, and not lost.
_CONTINUED = Kind("file of labels", lambda _: True, is_editable=False)


@dataclass(frozen=True, eq=False)
class Answer:
    row: int | None
    """Its position in the pool, if it is there."""
    labels: tuple[str, ...] | None
    """None where someone has emptied the cell in the file."""
    draw: str
    cells: Mapping[str, str]
    """The row as the file has it, with any columns that a person added."""


def turn_of(answer: Answer) -> int:
    """The answer's number in the order of answering, which outlives a sort of the file; or 0."""
    turn = answer.cells.get(TURN, "")
    return int(turn) if turn.isdecimal() else 0


def in_turn(answers: Iterable[Answer]) -> list[Answer]:
    """The answers in order. One that has lost its number says nothing of how well the ranking did."""
    ordered = sorted(answers, key=turn_of)
    return [replace(one, draw=SEARCHED) if one.draw == CHOSEN and not turn_of(one) else one for one in ordered]


class Skip(NamedTuple):
    key: str
    turn: int = 0
    """In a search, its place among the rows that the ranking offered; or 0."""
    is_final: bool = False
    """Whether it came back, and was skipped again."""


@dataclass(frozen=True)
class Notes:
    classes: list[str] = field(default_factory=list)
    multi_label: bool | None = None
    pool: str | None = None
    skipped: dict[str, Skip] = field(default_factory=dict)
    """By the row's number from 1."""
    ranked_from: int = 0
    """How many answers came before the present search of the present pool. The stopping rule starts there."""
    find: str | None = None
    label_columns: list[str] = field(default_factory=list)
    """Those that held the given labels. In the pool they are no features."""
    keys: dict[str, str] = field(default_factory=dict)
    """By class, the digit that gives it on the page."""
    renamed: dict[str, str | None] = field(default_factory=dict)
    """What became of classes that are gone, so that the command that named them does not bring them back."""
    format: int = FORMAT


def labels_output(path: PathLike, sources: Sources) -> Output:
    return Output(path, _CONTINUED, sources)


class AnswerFile:
    def __init__(self, path: PathLike, sources: Sources) -> None:
        """Takes the file's lock, which the system frees when the process ends."""
        self.name, self._path = os.fspath(path), Path(path).resolve()
        if self._path.suffix.lower() not in _DELIMITERS:
            endings = ", ".join(_DELIMITERS) + Message(". `to_ris` writes RIS.", ", .ris.")
            raise InputError(f"Cannot keep labels in {self.name}. End the name with one of " + endings)
        # The caller has checked that it is no input, which takes long for a folder.
        self._sources = replace(sources, names=())
        self._notes_path = self._path.with_name(f".{self._path.name}.json")
        private: dict[str, Any] = {"mode": 0o600} if sources.readers == NOBODY else {}
        self._lock = FileLock(self._notes_path.with_suffix(".lock"), thread_local=False, is_singleton=True, **private)
        try:
            self._lock.acquire(timeout=0)
        except Timeout:
            raise InputError(f"Another process is labelling into {self.name}. Stop it, or use another file.") from None
        for name in (self._path.name, self._notes_path.name):  # What a killed process was writing.
            for unfinished in self._path.parent.glob(f".{glob.escape(name[:40])}.{'?' * 8}.part"):
                unfinished.unlink()
        self._seen, self._columns, self._lines = state_of(self._path), list[str](), dict[Answer, bytes]()

    def close(self) -> None:
        self._lock.release()

    def read(self, notify: Notify) -> tuple[list[Answer], Notes]:
        """The answers in the order that they were given in, not yet placed in a pool."""
        notes = self.read_notes()
        if not self._path.exists() or not self._path.stat().st_size:
            return [], notes
        table = joined(read_chunks(self.name, Request(ReadOptions(header=True), notify)))
        if not table.columns.keys() >= {DRAW, LABEL_COLUMN}:
            raise InputError(
                f"{self.name} is not a file of Sortal's labels. Write to another, and to start from this, add "
                + FROM
                + "."
            )
        cells = table.cells(LABEL_COLUMN)
        lists = any(isinstance(cell, list) or is_written_list(as_text(cell)) for cell in cells)
        parsed = parse_labels(table, [LABEL_COLUMN], notify, lists)
        rows = [{name: cell_text(its[row]) for name, its in table.columns.items()} for row in range(len(table))]
        answers = [
            Answer(None, tuple(labels) if present else None, row[DRAW] if row[DRAW] in DRAWS else GIVEN, row)
            for row, labels, present in zip(rows, parsed.rows, parsed.present, strict=True)
            if any(row.values())
        ]
        return in_turn(answers), replace(notes, multi_label=lists) if any(parsed.present) else notes

    def write(self, answers: Sequence[Answer], pool_columns: Sequence[str], multi_label: bool) -> None:
        """Returns once the answers are on disk. If it raises, the file is as it was."""
        if state_of(self._path) != self._seen:
            raise InputError(f"Something else has changed {self.name}. Start again, to go on from what it holds now.")
        delimiter = _DELIMITERS[self._path.suffix.lower()]
        if not self._columns:
            own = dict.fromkeys([*pool_columns, *(name for answer in answers for name in answer.cells)])
            rest = [name for name in own if name not in (*BOOKKEEPING, LABEL_COLUMN)]
            self._columns = [ROW, *rest, LABEL_COLUMN, DRAW, TURN, KEY]
        lines = {one: self._lines.get(one) or self._line(one, delimiter, multi_label) for one in answers}
        # Without the mark, Excel would take UTF-8 for the local code page.
        header = b"" if delimiter is None else "\ufeff".encode() + _delimited(self._columns, delimiter)
        labels_output(self._path, self._sources).write(header + b"".join(lines.values()))
        self._seen, self._lines = state_of(self._path), lines
        with suppress(OSError):  # So that the new name outlives a power cut. Windows cannot open a folder.
            folder = os.open(self._path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)

    def write_notes(self, notes: Notes) -> None:
        labels_output(self._notes_path, Sources.of(self._sources, self._path)).write(json.dumps(asdict(notes)).encode())

    def read_notes(self) -> Notes:
        if not self._notes_path.exists():
            return Notes()
        try:
            notes = Notes(**json.loads(self._notes_path.read_bytes()))
            stored: dict[str, Any] = notes.skipped
            skipped = {row: Skip(one) if notes.format == 1 else Skip(*one) for row, one in stored.items()}
        except (ValueError, TypeError, AttributeError):
            notes = Notes(format=0)
        if notes.format not in (1, FORMAT):
            raise InputError(f"{self._notes_path} is damaged, or from a later Sortal. It holds no labels: delete it.")
        # Whoever deletes the labels means to start afresh.
        return replace(notes, skipped=skipped, format=FORMAT) if self._path.exists() else Notes()

    def _line(self, answer: Answer, delimiter: str | None, multi_label: bool) -> bytes:
        labels = None if answer.labels is None else list(answer.labels) if multi_label else answer.labels[0]
        own = {ROW: "" if answer.row is None else answer.row + 1, LABEL_COLUMN: labels, DRAW: answer.draw}
        cells = {name: own[name] if name in own else answer.cells.get(name, "") for name in self._columns}
        if delimiter is None:
            return f"{json.dumps(cells)}\n".encode()
        return _delimited(list(map(cell_text, cells.values())), delimiter)


def _delimited(cells: Sequence[str], delimiter: str) -> bytes:
    line = io.StringIO()
    csv.writer(line, delimiter=delimiter).writerow(map(escaped, cells))
    return line.getvalue().encode()
