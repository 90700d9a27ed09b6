"""Rows of which any number have a label, from none to all."""

import os
import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sortal.data.class_list import ClassList, ListedClass
from sortal.data.dataset import Dataset, LabelledData, Labels
from sortal.data.schema import Schema
from sortal.errors import InputError
from sortal.messages import worded
from sortal.reading.formats.registry import TABLE_SUFFIXES
from sortal.reading.labelled import TrainingReader, is_path, read_chunks, read_raw
from sortal.reading.labels.matching import as_known
from sortal.reading.lists.class_list import nearest
from sortal.reading.raw.cells import is_blank
from sortal.reading.raw.names import LABEL_NAMES, folded, resolve
from sortal.reading.raw.options import ReadOptions
from sortal.reading.raw.table import LABEL_COLUMN, TEXT_COLUMN, Notify, RawTable, Request, joined
from sortal.reading.read import Inferred, infer
from sortal.reading.sources.matrices import is_matrix

_STAND_IN = "unlabelled"
_ABOUT_BLANK_LABELS = re.compile(r"^Left out .* with no label |read as having no labels\.$")


class Rows(NamedTuple):
    labelled: LabelledData
    """Their labels are only those that they have. There may be no rows."""
    everything: Dataset
    schema: Schema
    classes: ClassList


def read_rows(data: Any, labels: Any, classes: ClassList | None, options: ReadOptions, notify: Notify) -> Rows:
    """The rows, with labels spelled as they are listed. With no list, the labels make one."""
    if is_matrix(data):
        raise _no_text("A matrix")
    if labels is None:
        table = _whole_table(data, options, notify)
        columns = _label_columns(table, options, classes)
    else:
        raw = read_raw(data, labels, Request(options, notify))
        table, columns = raw.table, raw.given_labels
    cells = [cell for name in columns for cell in table.cells(name) if not is_blank(cell)]
    if classes is not None and len(columns) == 1 and options.task is None and _are_listed(cells, classes):
        options = replace(options, task="single-label")  # A listed name is whole, whatever marks it holds.
    if (columns and not cells) or (not columns and classes is not None):
        found = _without_labels(table, columns, options, notify)
    else:
        options = replace(options, label=tuple(columns)) if labels is None and table.label is None else options
        source = table if labels is None else replace(table, columns=_without(table, columns))
        found = infer(source, labels, options, lambda said: None if _ABOUT_BLANK_LABELS.search(said) else notify(said))
    if not found.schema.text_columns:
        raise _no_text(table.source)
    everything = TrainingReader(found.schema, options).columns(table).dataset(table)
    labelled = _labelled_rows(found)
    classes = classes or ClassList.of([ListedClass(name) for name in labelled.labels.names])
    return Rows(_as_listed(labelled, classes, table, notify), everything, found.schema, classes)


def _no_text(source: str) -> InputError:
    return InputError(
        f"{source} holds no text, and only a text can be matched with a class's name or with unlabelled rows.",
        remedy=worded("Name a column with {text}, or train without {classes} and {unlabelled}."),
    )


def _whole_table(data: Any, options: ReadOptions, notify: Notify) -> RawTable:
    request = Request(options, notify)
    if is_path(data) and not options.label:
        path = Path(os.fsdecode(data))
        suffix = Path(path.name.lower().removesuffix(".gz")).suffix
        has_folders = suffix == ".zip" or (path.is_dir() and any(one.is_dir() for one in path.iterdir()))
        if suffix not in TABLE_SUFFIXES and not has_folders:  # It may be bare texts, as for a prediction.
            request = Request(options, notify, Schema({TEXT_COLUMN: "text"}, "none"), predicting=True)
    table = joined(read_chunks(data, request))
    if not len(table):
        raise InputError(f"There are no rows in {table.source}. Give it some texts, with labels or without.")
    return table


def _label_columns(table: RawTable, options: ReadOptions, classes: ClassList | None) -> tuple[str, ...]:
    """Those that are named as such, or else the one that holds listed names. There may be none."""
    if table.label is not None:
        return (table.label,)
    given = {
        flag: [resolve(one, list(table.columns), flag, table.source) for one in options.columns[flag]]
        for flag in ("label", "text", "categorical", "use")
    }
    if given["label"] or classes is None:
        return tuple(given["label"])
    taken = {*given["text"], *given["categorical"], *given["use"], *map(str, options.ignore)}
    free = [name for name in table.columns if name not in taken] if len(table.columns) > 1 else []
    found = [name for name in free if _holds_classes(table.cells(name), classes)]
    named = [name for name in found or free if folded(name) in LABEL_NAMES]
    if len(found := named or found) > 1:
        raise InputError(f"The label in {table.source} could be any of {found}. " + worded("Choose one with {label}."))
    return tuple(found)


def _holds_classes(cells: list[Any], classes: ClassList) -> bool:
    names = {name.casefold() for name in classes.by_label}
    texts = [str(cell).strip().casefold() for cell in cells if not is_blank(cell)]
    known = sum(text in names or re.split("[,;|]", text)[0].strip("[]'\" ") in names for text in texts)
    return 2 * known > len(texts)


def _are_listed(cells: list[Any], classes: ClassList) -> bool:
    return bool(cells) and all(isinstance(cell, str) and cell.strip() in classes.by_label for cell in cells)


def _without(table: RawTable, columns: Collection[str]) -> dict[str, list[Any]]:
    return {name: cells for name, cells in table.columns.items() if name not in columns}


def _without_labels(table: RawTable, columns: tuple[str, ...], options: ReadOptions, notify: Notify) -> Inferred:
    """The columns' roles, as they would be if every row had a label, and no rows."""
    stand_ins, options = [_STAND_IN] * len(table), replace(options, target=())
    if table.naming == "none":
        found = infer(replace(table, columns=_without(table, columns)), stand_ins, options, notify)
    else:
        is_taken = LABEL_COLUMN in table.columns and LABEL_COLUMN not in options.ignore
        name = columns[0] if columns else LABEL_COLUMN + "'" * is_taken
        options = replace(options, label=(name,), ignore=tuple(one for one in options.ignore if one != name))
        if list(table.columns) == [TEXT_COLUMN] and not options.text:
            options = replace(options, text=(TEXT_COLUMN,))
        found = infer(replace(table, columns=table.columns | {name: stand_ins}), None, options, notify)
    none = found.dataset.take(slice(0)).labelled(Labels.of([], found.schema.kind))
    return replace(found, dataset=none)


def _labelled_rows(found: Inferred) -> LabelledData:
    """A blank cell is not labelled yet, though an empty list says that no label applies."""
    data, columns = found.dataset, found.schema.columns("label")
    if not data.size or not data.labels.kind.multi_label or data.draws is not None:
        return data
    rows = zip(*map(found.table.cells, columns), strict=True)
    data = data if data.places is not None else replace(data, places=np.arange(1, data.size + 1))
    return data.take(np.flatnonzero([not all(map(is_blank, row)) for row in rows]))


def _as_listed(data: LabelledData, classes: ClassList, table: RawTable, notify: Notify) -> LabelledData:
    names, matrix = data.labels.names, data.labels.matrix
    rows = [[names[at] for at in own] for own in np.split(matrix.indices, matrix.indptr[1:-1])][: data.size]
    spelled = as_known(rows, classes.by_label, notify)
    for at, row in enumerate(spelled):
        for name in (name for name in row if name not in classes.by_label):
            place = at if data.places is None else int(data.places[at]) - 1
            remedy = f"The nearest listed name is {nearest(name, classes)!r}. Correct the label, or list it."
            raise table.fault(place, None, f"the label {name!r} is not in the list of classes.", remedy, "classes")
    return data.labelled(Labels.of(spelled, data.labels.kind))
