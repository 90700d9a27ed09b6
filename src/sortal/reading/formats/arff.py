"""ARFF files: numbers alone become a sparse matrix, and anything else becomes columns."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from sortal.arrays import Sparse
from sortal.errors import InputError, listed
from sortal.messages import worded
from sortal.reading.formats.arff_dates import with_iso_dates
from sortal.reading.formats.arff_syntax import Attribute, Row, read_header, read_row
from sortal.reading.formats.svmlight import sparse_rows
from sortal.reading.raw.cells import NUMBER, excerpt
from sortal.reading.raw.limits import refuse_too_wide
from sortal.reading.raw.names import LABEL_NAMES, folded, is_id_name, resolve
from sortal.reading.raw.table import RawTable, Request, batches
from sortal.reading.storage.streams import Stream


def recognises(stream: Stream) -> bool:
    return re.match(r"(%[^\r\n]*+|\s)*+@relation\s", stream.opening, re.IGNORECASE) is not None


def read(stream: Stream, request: Request) -> Iterator[RawTable]:
    source, schema = stream.source, request.schema
    stripped = enumerate(map(str.strip, stream.lines()), 1)
    lines = ((number, line) for number, line in stripped if line and not line.startswith("%"))
    relation, attributes = read_header(lines, source)
    first = list(islice(lines, 1))
    if first and not first[0][1].startswith("{"):
        refuse_too_wide(len(attributes), source, request.options.max_columns)
    labels = {at: attributes[at] for at in _label_positions(relation, attributes, stream, request)}
    features = {at: attribute for at, attribute in enumerate(attributes) if at not in labels}
    rows = (
        (number, read_row(line, attributes, f"{source}, line {number}"), 8 * len(line))
        for number, line in chain(first, lines)
    )
    chunks: Iterable[tuple[list[int], list[Row]]] = batches(rows)
    if schema is None:
        chunks = list(chunks)
        every = [row for _, batch in chunks for row in batch]
        if every and (unused := _unused_classes(every, labels)):
            request.notify(f"{source} declares {listed(unused)} among its labels, but has no such row.")
        has_gaps = any(value is None and at in features for row in every for at, value in row.items())
        as_matrix = not has_gaps and _suits_a_matrix(features.values(), request)
    elif as_matrix := schema.matrix_width is not None:
        features = {at: attribute for at, attribute in features.items() if attribute.is_number}
    if not as_matrix:  # Then every cell of a sparse row is held too.
        refuse_too_wide(len(attributes), source, request.options.max_columns)

    start = 0
    for numbers, batch in chunks:
        table = RawTable(source, f"ARFF, {stream.packaging}", {}, numbers, start=start)
        columns, start = _label_column(batch, labels, attributes, table), start + len(batch)
        table = replace(table, columns=columns, label=next(iter(columns), None))
        if as_matrix:
            names = tuple(attribute.name for attribute in features.values())
            yield replace(table, matrix=_matrix(batch, features, table), matrix_columns=names)
        else:
            cells = {found.name: [row.get(at, found.zero) for row in batch] for at, found in features.items()}
            cells |= columns
            merged = {found.name: cells[found.name] for found in attributes if found.name in cells} | cells
            table = replace(table, columns=merged, kinds={found.name: found.kind for found in features.values()})
            yield with_iso_dates(table, attributes, request)


def _unused_classes(rows: Sequence[Row], labels: dict[int, Attribute]) -> list[str]:
    """The labels that the header declares and no row has."""
    if len(labels) == 1:
        ((at, attribute),) = labels.items()
        used = {row.get(at, attribute.zero) for row in rows}
        return [value for value in attribute.values if value and value not in used]
    marked = {at for row in rows for at, value in row.items() if value == "1"}
    return [attribute.name for at, attribute in labels.items() if at not in marked and attribute.zero != "1"]


def _suits_a_matrix(features: Iterable[Attribute], request: Request) -> bool:
    """Whether the rows can be read as a matrix.

    A matrix has no columns for an option to name, and none to be the id.
    """
    features, options = list(features), request.options
    if options.missing or any(columns for option, columns in options.columns.items() if option != "label"):
        return False
    is_id = (attribute.kind == "number" and is_id_name(attribute.name) for attribute in features[:1])
    return bool(features) and all(attribute.is_number for attribute in features) and not any(is_id)


def _label_positions(relation: str, attributes: Sequence[Attribute], stream: Stream, request: Request) -> list[int]:
    position = {attribute.name: at for at, attribute in enumerate(attributes)}
    names, schema = list(position), request.schema
    wanted = [resolve(column, names, "label", stream.source) for column in request.options.label]
    wanted = wanted or (_mulan_labels(stream.path, set(names)) if stream.path else [])
    if not wanted and (meka := re.search(r"\s-C\s+(-?[0-9]{1,9})", relation)):
        wanted = names[: int(meka[1])] if int(meka[1]) > 0 else names[int(meka[1]) :]
    if not wanted and schema is not None and (known := {*schema.matrix_columns, *schema.feature_columns}):
        wanted = [name for name in schema.columns("label") if name in position and name not in known]
        if not wanted and schema.label_lists:
            wanted = [name for name in names if name not in known and name not in schema.roles]
        return [position[name] for name in wanted]
    wanted = wanted or [name for name in names if folded(name) in LABEL_NAMES][-1:]
    if not wanted:
        wanted = names[-1:]
        request.notify(
            f"The last attribute, {wanted[0]!r}, is read as the label. " + worded("To choose another, use {label}.")
        )
    return [position[name] for name in wanted]


def _mulan_labels(path: Path, names: set[str]) -> list[str]:
    """Mulan names the label attributes in an XML file beside the data, such as `yeast.xml` for `yeast-test.arff`."""
    beside = sorted(path.parent.glob("*.xml"), key=lambda other: -len(other.name))
    for other in beside:
        if path.name.startswith(other.stem) or len(beside) == 1:
            with suppress(ElementTree.ParseError, OSError, ValueError, LookupError):
                elements = ElementTree.parse(other).iter()
                labels = [found.get("name", "") for found in elements if found.tag.rpartition("}")[2] == "label"]
                if labels and names.issuperset(labels):
                    return labels
            if path.name.startswith(other.stem):
                raise InputError(
                    f"{other} does not list attributes of {path.name} as labels. " + worded("Mend it, or use {label}.")
                )
    return []


def _label_column(
    rows: Sequence[Row], labels: dict[int, Attribute], attributes: Sequence[Attribute], table: RawTable
) -> dict[str, list[Any]]:
    if len(labels) < 2:
        return {found.name: [row.get(at, found.zero) for row in rows] for at, found in labels.items()}
    cells, on_unless_given = [], {at: "1" for at, found in labels.items() if found.zero == "1"}
    for number, row in enumerate(rows):
        marks = on_unless_given | {at: value for at, value in row.items() if at in labels}
        for at, value in marks.items():
            if value not in ("0", "1", None):
                problem = f"one of several labels must be 0 or 1, not {excerpt(value)}."
                raise table.fault(number, labels[at].name, problem)
        cells.append([labels[at].name for at, value in marks.items() if value == "1"])
    name = "labels"
    while any(attribute.name == name for attribute in attributes):
        name = f"all {name}"
    return {name: cells}


def _matrix(rows: Sequence[Row], features: dict[int, Attribute], table: RawTable) -> Sparse:
    column_of = {at: column for column, at in enumerate(features)}
    counts, indices, values = [], [], []
    for number, row in enumerate(rows):
        given = [at for at, value in row.items() if at in column_of and value != "0"]
        for at in given:
            if (value := row[at]) is None or not NUMBER.fullmatch(value):
                problem = f"expected a number, but found {excerpt(value or '?')}. Fill it in."
                remedy = worded("For a model that takes missing values, train with {missing:?}.")
                raise table.fault(number, features[at].name, problem, remedy)
            indices.append(column_of[at])
            values.append(float(value))
        counts.append(len(given))
    return sparse_rows(counts, np.array(indices, np.int64), np.array(values), len(features), table)
