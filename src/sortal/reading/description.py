"""How training would read some data, and what in it deserves a second look."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress, islice, pairwise
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from sortal.arrays import Array, Sparse
from sortal.errors import InputError, counted, listed
from sortal.messages import Message
from sortal.reading.columns.leaks import leak_warnings
from sortal.reading.columns.profiles import profile
from sortal.reading.columns.roles import LabelInDoubtError
from sortal.reading.labelled import read_chunks
from sortal.reading.raw.cells import as_text, is_blank
from sortal.reading.raw.numbers import readings
from sortal.reading.raw.options import ReadOptions
from sortal.reading.raw.table import Notify, RawTable, Request, joined
from sortal.reading.read import Inferred, infer, refuse_untrainable

_FEWEST_ROWS_OF_A_LABEL = 5
_FEWEST_ROWS_FOR_PATTERNS = 50
MOST_PROFILES, _PROFILES_OF_MORE, _LONGEST_EXAMPLE = 200, 20, 40
_GARBLED = re.compile("\ufffd|Ã[\u00a0-\u00bf]|â€")  # As UTF-8 looks after being read as Windows-1252.


@dataclass(frozen=True)
class DataDescription:
    source: str
    format: str
    """With its dialect, in words."""
    rows: int
    """Those that training would use."""
    task: str | None
    """None, like the roles and the labels, if the label's column is in doubt."""
    columns: dict[str, str]
    matrix_width: int | None
    labels: dict[str, int]
    duplicate_texts: int
    """Rows whose text is that of an earlier row."""
    duplicate_rows: int
    """Rows whose features are all those of an earlier row."""
    conflicting_rows: int
    """Rows with the same features as another row, but other labels."""
    empty_texts: int
    missing_cells: dict[str, int]
    warnings: list[str]
    profiles: dict[str, dict[str, Any]]
    """Each column's `kind`, its `distinct` and `missing` counts, its `range` if it holds numbers, and `examples`."""


def describe(data: Any, options: ReadOptions, notify: Notify) -> DataDescription:
    """A description of the data. Describes even data that training would refuse, with the reason among the warnings."""
    table = joined(read_chunks(data, Request(options, notify)))
    try:
        found = infer(table, None, options, notify)
    except LabelInDoubtError as doubt:
        profiles = _profiles(table, {})
        missing = {name: one["missing"] for name, one in profiles.items() if one["missing"]}
        roles = dict.fromkeys(table.columns, "unknown")
        return DataDescription(
            table.source, table.form, len(table), None, roles, None, {}, 0, 0, 0, 0, missing, [doubt.message], profiles
        )
    dataset, profiles = found.dataset, _profiles(found.table, found.dataset.numbers)
    empty = {name: one["missing"] for name, one in profiles.items() if one["missing"]}
    texts = [row for row in zip(*dataset.texts.values(), strict=True) if any(map(str.strip, row))]
    copies = _copies(found)
    labels = _rows_of(found.dataset.labels.matrix)
    conflicts = [rows for rows in copies if len({labels[row] for row in rows}) > 1]
    return DataDescription(
        source=dataset.source,
        format=found.table.form,
        rows=dataset.size,
        task=found.schema.kind.name,
        columns=found.schema.roles,
        matrix_width=found.schema.matrix_width,
        labels=found.dataset.labels.counts,
        duplicate_texts=len(texts) - len(set(texts)),
        duplicate_rows=sum(len(rows) - 1 for rows in copies),
        conflicting_rows=sum(map(len, conflicts)),
        empty_texts=found.blanks.rows,
        missing_cells=empty | found.blanks.cells,
        profiles=profiles,
        warnings=[*_refusal(found, options), *_about_copies(found, copies, conflicts), *_oddities(found)],
    )


def _profiles(table: RawTable, numbers: Mapping[str, Array]) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for name, cells in islice(
        table.columns.items(), MOST_PROFILES if len(table.columns) <= MOST_PROFILES else _PROFILES_OF_MORE
    ):
        own = profile(name, cells)
        texts = dict.fromkeys(str(cell or "") if own.kind == "bytes" else as_text(cell).strip() for cell in cells)
        values = numbers.get(name, np.empty(0))
        if name not in numbers and own.kind == "number":
            values = np.array([next(iter(readings(text).values()), np.nan) for text in texts])
        known = values[np.isfinite(values)]
        found[name] = {
            "kind": own.kind,
            "distinct": len(texts.keys() - {""}),
            "missing": int(np.isnan(values).sum()) if name in numbers else sum(map(is_blank, cells)),
            "range": [float(known.min()), float(known.max())] if len(known) else None,
            "examples": [text[:_LONGEST_EXAMPLE] for text in islice(filter(None, texts), 3)],
        }
    return found


def _rows_of(matrix: Sparse) -> list[Hashable]:
    indices, values = matrix.indices, matrix.data
    return [(indices[a:b].tobytes(), values[a:b].tobytes()) for a, b in pairwise(matrix.indptr.tolist())]


def _numbers(found: Inferred) -> Array:
    """[columns, rows], in which equal cells have equal bytes. A missing one is infinite."""
    cells = np.array(list(found.dataset.numbers.values())).reshape(-1, found.dataset.size)
    return np.where(np.isnan(cells), np.inf, cells + 0.0)


def _copies(found: Inferred) -> list[list[int]]:
    """Each set of rows with the same features."""
    matrix = found.dataset.matrix
    named: list[Sequence[Hashable]] = [*found.dataset.texts.values(), *found.dataset.categories.values()]
    by_columns = zip(*named, map(np.ndarray.tobytes, _numbers(found).T), strict=True)
    keys = by_columns if matrix is None else _rows_of(csr_array(matrix))
    rows = defaultdict(list)
    for row, key in enumerate(keys):
        rows[key].append(row)
    return [same for same in rows.values() if len(same) > 1]


def _refusal(found: Inferred, options: ReadOptions) -> Iterator[str]:
    try:
        refuse_untrainable(found, options)
    except InputError as error:
        yield "Training would stop. " + error.message


def _about_copies(found: Inferred, copies: list[list[int]], conflicts: list[list[int]]) -> Iterator[str]:
    place = found.table.place
    if copies:
        count = counted(sum(len(rows) - 1 for rows in copies), "row")
        yield f"An earlier row is repeated in {count}: {place(copies[0][1])} repeats {place(copies[0][0])}."
    if conflicts:
        count, labels = counted(sum(map(len, conflicts)), "row"), _rows_of(found.dataset.labels.matrix)
        first, *others = conflicts[0]
        other = next(row for row in others if labels[row] != labels[first])
        yield f"The same features have different labels in {count}, such as {place(first)} and {place(other)}."


def _oddities(found: Inferred) -> Iterator[str]:
    size, labels = found.dataset.size, found.dataset.labels
    yield from (warning.message for warning in leak_warnings(found.dataset))
    if rare := [name for name, count in labels.counts.items() if count < _FEWEST_ROWS_OF_A_LABEL]:
        yield f"Fewer than {_FEWEST_ROWS_OF_A_LABEL} rows have the label {listed(rare)}, which is little to learn from."
    cells, named = _numbers(found), found.dataset.texts | found.dataset.categories
    constant = [name for name, own in named.items() if len(set(own)) == 1]
    if size > 1 and (constant := constant + list(compress(found.dataset.numbers, (cells == cells[:, :1]).all(axis=1)))):
        yield f"Column {listed(constant)} is the same in every row."
    if sparse := [name for name, count in found.blanks.cells.items() if count > size / 2]:
        yield f"Column {listed(sparse)} is missing in most rows."
    for name, texts in found.dataset.texts.items():
        if garbled := [row for row, text in enumerate(texts) if not text.isascii() and _GARBLED.search(text)]:
            yield (
                f"Some characters look garbled by a wrong encoding in {counted(len(garbled), 'row')}, "
                f"such as {found.table.place(garbled[0], name)}."
            )
    if size < _FEWEST_ROWS_FOR_PATTERNS:
        return
    lowest, highest = (
        extreme(cells, axis=1, where=cells < 0, initial=start) for extreme, start in ((np.min, 0), (np.max, -np.inf))
    )
    for name, only in compress(zip(found.dataset.numbers, lowest, strict=True), lowest == highest):
        if re.fullmatch(r"-9+", code := f"{only:.0f}"):
            remedy = Message(f"missing={code}", f"--missing={code}", ("missing",))
            yield f"The only negative number in column {name!r} is {code}. If it means unknown, pass " + remedy + "."
    if not labels.kind.multi_label and np.count_nonzero(np.diff(labels.matrix.indices)) == len(labels.names) - 1 > 0:
        yield "The rows are sorted by label. Training shuffles them, but do not cut a test set from either end."
