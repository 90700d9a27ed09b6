"""A list of classes, from names with commas between them, a file, or data in memory."""

import csv
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from sortal.data.class_list import ClassList, ListedClass
from sortal.errors import InputError, listed
from sortal.reading.formats.registry import TABLE_SUFFIXES
from sortal.reading.labelled import is_path, read_chunks
from sortal.reading.raw.cells import LIST_TYPES, as_text, as_texts, is_blank
from sortal.reading.raw.lists import is_written_list, split
from sortal.reading.raw.names import LABEL_NAMES, folded
from sortal.reading.raw.options import ReadOptions
from sortal.reading.raw.table import Notify, RawTable, Request, joined

_CELL = re.compile(r'"[^"]*"|[^,;\t|]+')
_DETAILS = ("description", "synonyms", "parent")
_HEADINGS = (*LABEL_NAMES, "name", "names", "classes")
_PLAIN_SUFFIXES, _DELIMITED_SUFFIXES = ("", ".txt"), (".csv", ".tsv", ".tab")


def read_class_list(given: Any, notify: Notify) -> ClassList:
    """The classes, or an error that names the line at fault."""
    if isinstance(given, ClassList):
        return given
    table = _table(given, notify)
    rows = dict(_classes(table, notify))
    found, first = ClassList.of(list(rows.values())), dict[str, int]()
    for row, one in rows.items():
        if first.setdefault(one.label, row) != row:
            problem = f"the class {one.label!r} is listed again, after {table.unit} {table.lines[first[one.label]]}."
            raise _fault(table, row, problem, "Keep one.")
        if not any(map(str.isalnum, one.label)) or not any(map(str.isalpha, "".join(text for _, text in one.texts))):
            raise _fault(table, row, f"the name {one.label!r} has no words in it.", "Say in words what the class is.")
        if one.parent is not None and one.parent not in found.by_label:
            problem = f"the parent {one.parent!r} is not listed."
            raise _fault(table, row, problem, f"The nearest listed name is {nearest(one.parent, found)!r}.")
    rooted: set[str | None] = {None}
    for label in found.by_label:
        path: dict[str, None] = {}
        above: str | None = label
        while above is not None and above not in rooted:
            if above in path:
                circle = list(path)[list(path).index(above) :]
                raise _fault(table, first[above], f"the parents of {listed(circle)} go in a circle.", "Clear one.")
            path[above], above = None, found.by_label[above].parent
        rooted.update(path)
    if len(found.leaves) < 2:
        raise InputError(f"{table.source} must have at least two classes to choose among.", option="classes")
    return found


def nearest(name: str, classes: ClassList) -> str:
    by_folded = {label.casefold(): label for label in classes.by_label}
    return by_folded[get_close_matches(name.casefold(), by_folded, n=1, cutoff=0)[0]]


def names_a_file(given: Any) -> bool:
    """Whether it is meant as a path. Otherwise a string holds the names themselves."""
    if not isinstance(given, str):
        return is_path(given)
    is_named_so = "," not in given and _suffix(given) in {*TABLE_SUFFIXES, ".txt"}
    return is_named_so or os.path.isfile(given)  # noqa: PTH113 (Unlike Path, it takes a string of any length.)


def _suffix(path: Any) -> str:
    return Path(os.fsdecode(path).lower().removesuffix(".gz")).suffix


def _fault(table: RawTable, row: int, problem: str, remedy: str) -> InputError:
    return table.fault(row, None, problem, remedy, "classes")


def _table(given: Any, notify: Notify) -> RawTable:
    def read(**options: Any) -> RawTable:
        return joined(read_chunks(given, Request(ReadOptions.of(**options), notify)))

    if not names_a_file(given):
        if isinstance(given, str):
            given = [name for row in csv.reader(given.splitlines(), skipinitialspace=True) for name in row]
        if isinstance(given, LIST_TYPES) and not any(isinstance(one, dict) for one in given):
            return RawTable("The list of classes", "names", {"label": list(given)}, range(1, len(given) + 1), "name")
        return read()
    if _suffix(given) in (*_PLAIN_SUFFIXES, *_DELIMITED_SUFFIXES):
        # A file of bare names has no header to lose, and its names may hold commas.
        lines = read(input_format="lines")
        (cells,) = lines.columns.values()
        filled = [cell for cell in cells if cell.strip()]
        heading = {folded(cell.strip('" ')) for first in filled[:1] for cell in _CELL.findall(first)}
        is_headed = not heading.isdisjoint((*_HEADINGS, *_DETAILS))
        if len(heading) <= 1 or (_suffix(given) in _PLAIN_SUFFIXES and not is_headed):
            names = [re.sub(r'^"(.*)"$', lambda found: found[1].replace('""', '"'), cell.strip()) for cell in cells]
            if (is_headed and _suffix(given) in _DELIMITED_SUFFIXES) or heading == {"label"}:
                names[cells.index(filled[0])] = ""
            return replace(lines, columns={"label": names})
        if not is_headed:
            remedy = f"Start it with a line that names the columns: label, and any of {listed(_DETAILS)}."
            raise InputError(f"{lines.source} has several columns and no header.", remedy=remedy, option="classes")
        return read(header=True)
    return read()


def _classes(table: RawTable, notify: Notify) -> Iterator[tuple[int, ListedClass]]:
    columns = {folded(name): name for name in table.columns}
    label = columns.get("label") or next((name for name in table.columns if folded(name) not in _DETAILS), None)
    details = [columns.get(name) or columns.get(name.removesuffix("s")) for name in _DETAILS]
    if unused := [name for name in table.columns if name not in (label, *details)]:
        notify(f"Left out of {table.source}: {listed(unused)}. A list's other columns are {listed(_DETAILS)}.")
    for row, (name, description, synonyms, parent) in enumerate(zip(*map(table.cells, (label, *details)), strict=True)):
        if not all(map(is_blank, (name, description, synonyms, parent))):
            name, description, parent = (text.strip() for text in as_texts((name, description, parent)))
            others = tuple(dict.fromkeys(one for one in map(str.strip, _synonyms(synonyms)) if one and one != name))
            yield row, ListedClass(name, description, others, parent or None)


def _synonyms(cell: Any) -> Sequence[str]:
    if isinstance(cell, LIST_TYPES):
        return as_texts(cell)
    text = as_text(cell).strip()
    return split(text, ()) if is_written_list(text) else re.split(r"[|\r\n]", text)
