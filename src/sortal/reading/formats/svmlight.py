"""The sparse format of SVMlight and LIBSVM: a row's labels, then `index:value` for each feature."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal, InvalidOperation

import numpy as np
from scipy.sparse import csr_array

from sortal.arrays import Array, Sparse
from sortal.errors import InputError
from sortal.messages import worded
from sortal.reading.raw.cells import NUMBER, excerpt
from sortal.reading.raw.limits import RowError, past_limit
from sortal.reading.raw.table import LABEL_COLUMN, Notify, RawTable, Request, batches
from sortal.reading.storage.streams import Stream

_PAIR = rf"\d{{1,15}}:(?>{NUMBER.pattern})"
_ROW = re.compile(
    rf"\s*+(?P<labels>[^\s:,]++(?:, ?[^\s:,]++)*+(?!:))?+\s*+(?:qid:\d++\s*+)?(?P<pairs>(?:{_PAIR}(?:\s++|$))*+)",
    re.ASCII,
)
_SHORTEST_CUT_SAMPLE = 10_000
_COUNTS = re.compile(r"\d+ \d+ \d+\s*")  # Extreme classification sets start with their rows, features and labels.


def recognises(stream: Stream) -> bool:
    if stream.suffix in (".csv", ".tsv"):
        return False
    # The sample of a large file ends anywhere, even within the first line, so its last word may be half a pair.
    sample = stream.start if len(stream.start) < _SHORTEST_CUT_SAMPLE else "".join(stream.start.rsplit(None, 1)[:1])
    lines = [text for line in sample.splitlines()[:20] if (text := line.partition("#")[0].strip())]
    rows = [_ROW.fullmatch(line) for line in lines[:5] if not _COUNTS.fullmatch(line)]
    # A text such as `at 10:30` has a row's form too.
    has_numbers = all(row and re.fullmatch(r"[-+\d.,eE ]*", row["labels"] or "") for row in rows)
    return has_numbers and sum(row["pairs"].count(":") for row in rows if row) > 1


def read(stream: Stream, request: Request) -> Iterator[RawTable]:
    spellings, start = _Spellings(stream.source, request.notify), 0
    for lines, rows in batches(_rows(stream)):
        # A label is a number, so a comma can only part two of them.
        labels = [[spellings[label] for label in row["labels"].split(",")] if row["labels"] else [] for row in rows]
        pairs = [row["pairs"] for row in rows]
        numbers = np.array(" ".join(pairs).replace(":", " ").split(), np.float64)
        counts = [text.count(":") for text in pairs]
        indices, limit = numbers[0::2].astype(np.int64), request.options.max_columns
        form, columns = f"svmlight, {stream.packaging}", {LABEL_COLUMN: labels}
        table = RawTable(stream.source, form, columns, lines, naming="format", label=LABEL_COLUMN, start=start)
        if len(beyond := np.flatnonzero(indices > limit)):
            row = int(np.repeat(range(len(rows)), counts)[beyond[0]])
            message = past_limit(table.place(row), f"feature {indices[beyond[0]]} is", limit, "columns", "max_columns")
            raise InputError(message, row=start + row + 1)
        width, start = int(indices.max(initial=0)) + 1, start + len(rows)
        yield replace(table, matrix=sparse_rows(counts, indices, numbers[1::2], width, table))


class _Spellings(dict[str, str]):
    """Each label as the file first wrote its value, since `+1`, `1` and `1.0` are one number."""

    def __init__(self, source: str, notify: Notify) -> None:
        self._source, self._notify = source, notify
        self._by_value: dict[Decimal, str] = {}

    def __missing__(self, label: str) -> str:
        first = text = label.strip()
        with suppress(InvalidOperation):
            first = self._by_value.setdefault(Decimal(text), text) if NUMBER.fullmatch(text) else text
        if first != text:
            self._notify(f"Read the label {text!r} in {self._source} as {first!r}, which is the same number.")
        self[label] = first
        return first


def _rows(stream: Stream) -> Iterator[tuple[int, re.Match[str], int]]:
    for number, line in enumerate(stream.lines(), 1):
        text = line.partition("#")[0]
        # Spaces alone are how a row with no labels and no features is written.
        if not text.strip("\r\n") or (text.isspace() and "#" in line) or (number == 1 and _COUNTS.fullmatch(text)):
            continue
        row = _ROW.match(text)
        assert row is not None  # Every part is optional.
        if row.end() < len(text):
            raise RowError(
                f"{stream.source}, line {number}: expected INDEX:VALUE with a finite number, such as 3:0.5, but found "
                f"{excerpt(text[row.end() :].split(' ')[0].strip())}. "
                + worded("If this is not svmlight, pass {input_format}.")
            )
        yield number, row, 4 * len(text)  # A number weighs more in memory than its few characters.


def sparse_rows(counts: Sequence[int], indices: Array, values: Array, width: int, table: RawTable) -> Sparse:
    """Checked, with sorted indices. Zeros that were written out are kept."""
    matrix = csr_array((values.copy(), indices, np.cumsum([0, *counts])), shape=(len(counts), width))
    matrix.sort_indices()
    row_of = np.repeat(np.arange(len(counts)), counts)
    repeated = np.flatnonzero((np.diff(matrix.indices) == 0) & (np.diff(row_of) == 0))
    for found, fault in ((repeated, "is given twice"), (np.flatnonzero(~np.isfinite(matrix.data)), "is not finite")):
        if len(found):
            problem = f"feature {matrix.indices[found[0]]} {fault}. Give it one finite value."
            raise table.fault(row_of[found[0]], None, problem)
    return matrix
