"""Rows that come with their labels."""

import os
import re
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

from sortal.reading.labelled import is_path
from sortal.reading.raw.answers import ROW
from sortal.reading.raw.cells import is_blank
from sortal.reading.raw.options import ReadOptions
from sortal.reading.raw.table import LABEL_COLUMN, Notify, RawTable
from sortal.reading.read import infer
from sortal.reading.sources.paths import Paths
from sortal.workflows.plan import rows_and_labels

_POOL_OPTIONS = ("use", "ignore", "text", "numeric", "categorical", "date", "missing")


class LabelledRows(NamedTuple):
    table: RawTable
    labels: list[tuple[str, ...]]
    label_columns: tuple[str, ...]
    multi_label: bool


def read_given(data: Any, options: ReadOptions, notify: Notify) -> list[LabelledRows]:
    """The labelled rows of each file, of a frame, or of a pair of texts and labels."""
    if isinstance(data, Paths):
        return [_read(name, None, options, notify) for name in data.names]
    return [] if data is None else [_read(*rows_and_labels(data), options, notify)]


def _read(rows: Any, labels: Any, options: ReadOptions, notify: Notify) -> LabelledRows:
    unset: dict[str, Any] = dict.fromkeys(_POOL_OPTIONS, ())
    options = replace(options, id=None, **unset)
    if names := _own_header(rows):  # However the pool is written, Sortal wrote this.
        label = () if LABEL_COLUMN in names else options.label
        options = ReadOptions(label=label, label_separator=options.label_separator, task=options.task)
    found = infer(
        rows, labels, options, lambda said: None if said.startswith(("Left out:", "Left out as")) else notify(said)
    )
    table, names, columns = found.table, found.dataset.labels.names, found.schema.columns("label")
    own = [tuple(names[label] for label in row) for row in found.dataset.labels.matrix.tolil().rows]
    filled = [not all(map(is_blank, cells)) for cells in zip(*map(table.cells, columns), strict=True)]
    if not all(filled):
        notify(f"In {table.source}, {filled.count(False):,} empty cells are not yet labelled. For none, write [].")
    return LabelledRows(table.only(filled), list(compress(own, filled)), columns, found.schema.kind.multi_label)


def _own_header(data: Any) -> tuple[str, ...]:
    """The words of a file's first line, if it opens as Sortal's files of labels do."""
    if not (is_path(data) and os.path.isfile(data)):  # noqa: PTH113
        return ()
    with Path(os.fsdecode(data)).open("rb") as file:
        words = tuple(re.findall(r"\w+", file.readline(1 << 16).decode("ascii", "ignore")))
    return words if words[:1] == (ROW,) else ()
