"""Label columns to the labels of each row."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress, repeat

from sortal.errors import InputError, counted, listed
from sortal.messages import worded
from sortal.reading.labels.annotations import by_majority, by_scores, negation
from sortal.reading.labels.cells import label_cells
from sortal.reading.labels.exports import never_labelled, verdicts
from sortal.reading.labels.questions import refuse_questions
from sortal.reading.raw.answers import DRAW
from sortal.reading.raw.cells import LIST_TYPES, NUMBER, as_text, excerpt
from sortal.reading.raw.lists import are_marks, find_separators, is_written_list, position_names, split, split_among
from sortal.reading.raw.table import LABEL_COLUMN, Notify, RawTable

_MARKS = dict.fromkeys(["1", "1.0", "true", "yes", "y", "x"], True)
_MARKS |= dict.fromkeys(["0", "0.0", "false", "no", "n", ""], False)
_MARKS_OR_NAMES = worded(
    "Several label columns hold either a mark for each label, or names. If each is a question of its own, train a "
    "model for each, with one {label} and {ignore} for the others."
)


@dataclass(frozen=True)
class RowLabels:
    rows: Sequence[Sequence[str]]
    """For each row, its labels. Unless they are `lists`, none means that the label is missing."""
    lists: bool
    separators: tuple[str, ...] = ()
    skipped: Sequence[bool] = ()
    """If the file marks any, the rows that nobody gave a label, or whose label a person turned down."""

    @property
    def present(self) -> list[bool]:
        """For each row, whether it is labelled."""
        return [
            (bool(row) or self.lists) and not skip
            for row, skip in zip(self.rows, self.skipped or repeat(False), strict=False)
        ]


def parse_labels(
    table: RawTable,
    columns: Sequence[str],
    notify: Notify,
    lists: bool | None = None,
    separators: tuple[str, ...] = (),
    known: Collection[str] = (),
) -> RowLabels:
    """Whether the cells are `lists`, and by which `separators`, is inferred where it is not given.

    With a model's `known` labels, each cell's separator is found from that cell alone.
    """
    column, skipped = columns[0], list[bool]()
    if len(columns) > 1 and _are_indicators(table, columns):
        parsed = RowLabels(_from_indicators(table, columns, notify), lists=True)
    elif len(columns) > 1:
        each = [
            _from_cells(label_cells(table, name), table.source, name, lambda _: None, True, separators or ("\0",)).rows
            for name in columns
        ]
        if lists is None:
            refuse_questions(dict(zip(columns, each, strict=True)), table.source)
        parsed = RowLabels([list(chain.from_iterable(parts)) for parts in zip(*each, strict=True)], True, separators)
    else:
        cells, skipped = _judged(table, column, notify)
        if lists is False:
            parsed = RowLabels(_marked([[cell] if isinstance(cell, str) else cell for cell in cells]), False)
        else:
            if table.files is not None and lists is None and not separators:
                separators = _separators_beside_lists(cells, table.source, column, notify)
            if known and not separators:
                names = frozenset(known)
                parts = {text: split_among(text, names) for text in {cell for cell in cells if isinstance(cell, str)}}
                cells = [parts[cell] if isinstance(cell, str) and cell else cell for cell in cells]
            parsed = _from_cells(cells, table.source, column, notify, lists, separators, sum(skipped))
    rows = [sorted(set(filter(None, row))) if len(row) != 1 or not row[0] else row for row in parsed.rows]
    if lists is False:
        for row, found in enumerate(rows):
            if len(found) > 1:
                problem = f"this row has the labels {listed(found)}, but the task is single-label."
                remedy = worded("Give each row one label, or train with {task:multi-label}.")
                raise table.fault(row, column, problem, remedy)
    return RowLabels(rows, parsed.lists and lists is not False, parsed.separators, skipped if any(skipped) else ())


def without_unfinished(table: RawTable, column: str, parsed: RowLabels, notify: Notify) -> RowLabels:
    """The labels, where empty lists may be rows that nobody has labelled yet, as doccano exports them."""
    cells, is_doccano = table.cells(column), "Comments" in table.columns
    empty = [row for row, cell in enumerate(cells) if cell in ([], "[]")]
    if not parsed.lists or parsed.skipped or DRAW in table.columns or table.label or not empty:
        return parsed
    where, are_many = (
        f"{table.source} has {counted(len(empty), 'row')} with an empty list of labels",
        len(empty) >= max(5, len(cells) / 10),
    )
    if max(map(len, parsed.rows)) == 1 and (are_many or is_doccano):
        notify(f"{where}, read as not labelled yet. " + worded("If no label applies to them, pass {task:multi-label}."))
        return replace(parsed, lists=False)
    if any(parsed.rows) and (is_doccano or (are_many and empty[0] == len(cells) - len(empty))):
        remedy = worded("If they are not labelled yet, remove them. If no label applies, pass {task:multi-label}.")
        raise InputError(f"{where}, the first at {table.place(empty[0])}.", remedy=remedy, column=column)
    return parsed


def _judged(table: RawTable, column: str, notify: Notify) -> tuple[list[str | list[str]], list[bool]]:
    """The column's labels under the file's own verdicts on them, and which rows are to be skipped."""
    if found := by_majority(table, column, notify) or by_scores(table, column, notify):
        cells, skipped = ["" if cell is None else cell for cell in found], [cell is None for cell in found]
    else:
        cells, skipped = label_cells(table, column), never_labelled(table, column)
    if table.naming == "format":  # As in `__label__a, __label__b`.
        cells = [[name.rstrip(",") or name for name in cell] if isinstance(cell, list) else cell for cell in cells]
    # In Sortal's own file, any verdicts are about another tool's labels.
    if DRAW in table.columns or (answers := verdicts(table, [column])) is None:
        return cells, skipped
    if column == "accept" and LABEL_COLUMN in table.columns:  # A row that offered no choice offered its `label`.
        rows = zip(cells, label_cells(table, LABEL_COLUMN), strict=True)
        cells = [label if cell == "" else cell for cell, label in rows]
    offered = {cell if isinstance(cell, str) else None for cell in cells}
    if len(offered) == 1 and (label := offered.pop()):
        notify(f"By the column 'answer' of {table.source}, a rejected row has the class {negation(label)!r}.")
        cells, wanted = [negation(label) if answer == "reject" else label for answer in answers], ("accept", "reject")
    else:
        notify(
            f"By the column 'answer' of {table.source}, only accepted rows have a label. Rejecting one names no other."
        )
        wanted = ("accept", "accept")
    skipped = [answer not in wanted for answer in answers]
    if all(len(cell) == 1 for cell, skip in zip(cells, skipped, strict=True) if not skip):  # One choice a row.
        cells = [cell[0] if isinstance(cell, list) and cell else cell for cell in cells]
    return ["" if skip else cell for cell, skip in zip(cells, skipped, strict=True)], skipped


def _are_indicators(table: RawTable, columns: Sequence[str]) -> bool:
    """Whether most filled cells are marks such as 0 and 1. Otherwise the columns hold names."""
    filled = [text for name in columns for cell in table.cells(name) if (text := as_text(cell).strip().lower())]
    return 2 * sum(text in _MARKS for text in filled) >= len(filled)


def _separators_beside_lists(
    cells: Sequence[str | list[str]], source: str, column: str, notify: Notify
) -> tuple[str, ...]:
    """The marks that join labels in one file's plain cells, where another file has real lists."""
    texts = {cell for cell in cells if isinstance(cell, str) and cell}
    lists = [cell for cell in cells if isinstance(cell, list)] + [
        split(text, ()) for text in texts if is_written_list(text)
    ]
    names = set(chain.from_iterable(lists))
    if not lists or not (plain := {text for text in texts - names if not is_written_list(text)}):
        return ()
    # A mark that stands inside a listed label joins nothing.
    found = find_separators(plain | names, source, column, must_be_lists=True)
    if found := tuple(mark for mark in found if not any(mark in name for name in names)):
        notify(f"{source}, column {column!r} has lists of labels, so its plain cells are split at {listed(found)}.")
    return found


def _from_cells(
    cells: Sequence[str | list[str]],
    source: str,
    column: str,
    notify: Notify,
    lists: bool | None,
    separators: tuple[str, ...],
    skipped: int = 0,
) -> RowLabels:
    texts = {cell for cell in cells if isinstance(cell, str)}
    written = {text for text in texts if is_written_list(text)}
    has_lists = bool(written) or any(isinstance(cell, list) for cell in cells)
    if not separators and not has_lists:
        separators = find_separators(texts - {""}, source, column, must_be_lists=bool(lists))
        if separators:
            notify(
                f"{source}, column {column!r} is read as lists of labels, split at {listed(separators)}. "
                + worded("To keep each cell whole, train with {task:single-label}.")
            )
    if not (lists or has_lists or separators):
        return RowLabels([[cell] for cell in cells if isinstance(cell, str)], lists=False)
    if empty := cells.count("") - skipped:
        notify(f"{source}, column {column!r} is empty in {counted(empty, 'row')}, read as having no labels.")
    parts = {text: [part.strip() for part in split(text, separators)] for text in texts}
    return RowLabels(_marked([parts[cell] if isinstance(cell, str) else cell for cell in cells]), True, separators)


def _marked(rows: list[list[str]]) -> list[list[str]]:
    """The rows of a 0/1 matrix as the names of their marked positions. Other lists stay as they are."""
    filled = [row for row in rows if any(row)]
    if not are_marks(filled):
        return rows
    names = position_names(len(filled[0]))
    return [list(compress(names, map(_MARKS.get, row))) for row in rows]


def _from_indicators(table: RawTable, columns: Sequence[str], notify: Notify) -> list[list[str]]:
    rows: list[list[str]] = [[] for _ in range(len(table))]
    for column in columns:
        for row, cell in enumerate(table.cells(column)):
            mark = _MARKS.get(as_text(cell).strip().lower())
            if mark is None:
                raise table.fault(row, column, f"expected 0 or 1, but found {excerpt(cell)}.", _MARKS_OR_NAMES)
            if mark:
                rows[row].append(column)
    if unused := sorted(set(columns).difference(chain.from_iterable(rows))):
        notify(f"No row of {table.source} is marked {listed(unused)}.")
    return rows


def label_type(table: RawTable, columns: Sequence[str], names: Collection[str]) -> str:
    """The Python type of the labels as they were given. In a delimited file, plain whole numbers count as `int`."""
    cells = table.cells(columns[0]) if len(columns) == 1 else []
    kinds = {type(item) for cell in cells for item in (cell if isinstance(cell, LIST_TYPES) else [cell])} - {type(None)}
    are_whole = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", name) for name in names)
    if kinds == {bool} and set(names) <= {"true", "false"}:
        return "bool"
    if float in kinds and kinds <= {int, float} and all(map(NUMBER.fullmatch, names)):
        return "float"
    return "int" if are_whole and (kinds == {int} or not table.is_typed) else "str"
