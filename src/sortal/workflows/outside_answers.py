"""Another system's predictions, read from a file and joined to the rows that they are for."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from sortal.arrays import Sparse, sparse
from sortal.data.dataset import LabelledData
from sortal.data.schema import Schema
from sortal.errors import InputError, counted, listed
from sortal.metrics.scorecard import Answers
from sortal.reading.labelled import read_chunks
from sortal.reading.labels.parsing import parse_labels
from sortal.reading.raw.cells import as_texts
from sortal.reading.raw.options import ReadOptions
from sortal.reading.raw.table import Notify, RawTable, Request, joined
from sortal.targets.levels import Levels

_LABEL_COLUMNS = ("predicted", "prediction", "predictions", "labels", "label")


@dataclass(frozen=True)
class OutsideAnswers:
    """For each of the judged rows."""

    labels: list[list[str]]
    probabilities: list[dict[str, float]] | None

    def in_columns(self, names: Sequence[str]) -> Answers:
        """The answers, with a column for each name.

        With no probabilities given, an assigned label counts as certain.
        """
        assigned = _matrix([dict.fromkeys(row, 1.0) for row in self.labels], names)
        return Answers(
            sparse(assigned, bool), assigned if self.probabilities is None else _matrix(self.probabilities, names)
        )


def read_answers(data: Any, judged: LabelledData, schema: Schema, notify: Notify) -> OutsideAnswers:
    table = joined(read_chunks(data, Request(ReadOptions.of(header=True), notify)))
    by_name = {name.strip().casefold(): name for name in table.columns}
    id_names = [*(name.casefold() for name in schema.columns("id")), "id"]
    id_column = next((by_name[name] for name in id_names if name in by_name), None)
    label_names = [*_LABEL_COLUMNS, *(name.casefold() for name in schema.columns("label"))]
    others = [name for name in table.columns if name != id_column]
    column = next((by_name[name] for name in label_names if name in by_name), others[0] if len(others) == 1 else None)
    if column is None:
        raise InputError(f"{table.source} has no column named 'predicted'. Its columns are {listed(table.columns)}.")

    rows = _rows_for(table, id_column, judged, notify)
    # In a spreadsheet-safe file, a label that looks like a formula has an apostrophe before it.
    known = set(judged.labels.names)
    separators = _separators(table, column, known) if schema.kind.multi_label else ()
    parsed = parse_labels(table, [column], notify, schema.kind.multi_label, separators).rows
    labels = [[_unescaped(name, known) for name in parsed[row]] for row in rows]
    if isinstance(kind := judged.labels.kind, Levels):  # A child's own name may not tell which parent's it is.
        own = [by_name.get(f"predicted_{name.casefold()}") for name in kind.levels]
        steps = [as_texts(table.cells(name)) for name in own if name is not None]
        for at, row in enumerate(rows if all(own) else ()):
            branch = tuple(cells[row] for cells in steps if cells[row])
            labels[at] = [kind.names[branch]] if branch in kind.names else labels[at]
    if schema.positive_labels:
        merged = dict.fromkeys(schema.positive_labels, "positive") | dict.fromkeys(schema.negative_labels, "negative")
        labels = [[merged.get(name, name) for name in row] for row in labels]
    return OutsideAnswers(labels, _probabilities(table, by_name, rows, labels, known))


def _rows_for(table: RawTable, id_column: str | None, judged: LabelledData, notify: Notify) -> list[int]:
    if id_column is None or judged.ids is None:
        numbers = as_texts(table.columns.get("row", ()))  # As `predict` writes them, where there is no id.
        place_of = {number: row for row, number in enumerate(numbers)}
        places = as_texts(range(1, judged.size + 1) if judged.places is None else judged.places.tolist())
        if len(table) > judged.size and judged.places is not None and place_of.keys() >= set(places):
            return [place_of[number] for number in places]  # Some rows lacked a label or a weight.
        if len(table) != judged.size:
            raise InputError(
                f"{table.source} has {counted(len(table), 'row')} and {judged.source} has {judged.size:,} to judge. "
                "Give both an id column, so that they can be joined."
            )
        wanted_numbers = as_texts(range(1, len(table) + 1))
        if place_of.keys() == set(wanted_numbers):
            return [place_of[number] for number in wanted_numbers]
        notify(f"{table.source} and {judged.source} share no id, so their rows are matched in order.")
        return list(range(len(table)))
    wanted = set(judged.ids)
    rows_of: dict[str, list[int]] = defaultdict(list)  # An id that repeats is matched in order.
    for row, name in reversed(list(enumerate(as_texts(table.cells(id_column))))):
        rows_of[_unescaped(name, wanted)].append(row)
    rows = [rows_of[name].pop() if rows_of[name] else -1 for name in judged.ids]
    if missing := [name for name, row in zip(judged.ids, rows, strict=True) if row < 0]:
        raise InputError(
            f"{table.source} has no prediction for {counted(len(missing), 'id')} of {judged.source}: "
            f"{listed(missing)}. Every system must answer the same rows."
        )
    if twice := [name for name, left in rows_of.items() if left and name in wanted]:
        raise InputError(f"{table.source} has more than one prediction for {listed(twice)}. Keep one for each row.")
    if len(wanted) < len(rows) and rows != sorted(rows):
        notify(f"Ids repeat in {judged.source}, and {table.source} is in another order, so its rows may be mismatched.")
    if len(table) > len(rows):
        notify(f"Ignored {counted(len(table) - len(rows), 'row')} of {table.source} that {judged.source} lacks.")
    return rows


def _separators(table: RawTable, column: str, known: set[str]) -> tuple[str, ...]:
    cells = "".join(cell for cell in table.cells(column) if isinstance(cell, str) and not cell.startswith("["))
    return tuple(mark for mark in ";|," if mark in cells and mark not in "".join(known))


def _unescaped(name: str, known: set[str]) -> str:
    return name[1:] if name not in known and name.startswith("'") and name[1:] in known else name


def _probabilities(
    table: RawTable, by_name: dict[str, str], rows: list[int], labels: list[list[str]], known: set[str]
) -> list[dict[str, float]] | None:
    """Each row's probabilities: from `probabilities`, by label; or for two classes, from the `probability` of the one
    predicted.
    """
    column = by_name.get("probabilities") or (by_name.get("probability") if len(known) == 2 else None)
    if column is None:
        return None
    cells, found = table.cells(column), []
    for row, assigned in zip(rows, labels, strict=True):
        cell = cells[row]
        try:
            if isinstance(cell, dict):
                chances = {str(name): float(chance) for name, chance in cell.items()}
            elif len(assigned) == 1 and column == by_name.get("probability"):
                chances = {name: float(cell) if name in assigned else 1 - float(cell) for name in known}
            else:
                return None
        except (TypeError, ValueError):
            chances = {"": np.nan}
        if not all(0 <= chance <= 1 for chance in chances.values()):
            raise InputError(f"{table.place(row, column)}: {cell!r} is not a probability from 0 to 1.")
        found.append(chances)
    return found


def _matrix(rows: list[dict[str, float]], names: Sequence[str]) -> Sparse:
    column_of = {name: column for column, name in enumerate(names)}
    kept = [sorted((column_of[name], value) for name, value in row.items() if name in column_of) for row in rows]
    columns, values = np.array([entry for row in kept for entry in row]).reshape(-1, 2).T
    starts = np.cumsum([0, *map(len, kept)])
    return csr_array((values, columns.astype(np.int64), starts), shape=(len(rows), len(names)))
