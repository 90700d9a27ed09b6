"""Why a row's answer deserves less trust. A note depends on the model and on that row alone."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from sortal.arrays import dense
from sortal.data.dataset import Dataset
from sortal.drift.summary import Histogram
from sortal.errors import listed
from sortal.features.joined import JoinedView
from sortal.features.tables.columns import TableFeatures, numbered
from sortal.features.tables.view import TableView
from sortal.model.pipeline import Pipeline
from sortal.model.unknowns import Unknowns

_SELDOM = 0.01
_LONGEST_CELL = 60
_MARGIN, _MARGIN_OF_ONE_ROW, _MARGIN_OF_A_LONG_TAIL = 0.15, 20, 3


def row_notes(pipeline: Pipeline, dataset: Dataset, unknowns: Unknowns) -> dict[int, list[str]]:
    """The sentences on each row that has any, by its place from 0."""
    notes, shares = defaultdict[int, list[str]](list), {} if pipeline.summary is None else pipeline.summary.columns
    for found in (
        _on_texts(dataset, unknowns, shares),
        _on_numbers(pipeline, dataset),
        _on_categories(pipeline, dataset, unknowns),
        _on_empty_cells(dataset, unknowns, shares),
    ):
        for row, sentence in found:
            notes[row].append(sentence)
    return dict(notes)


def _on_texts(dataset: Dataset, unknowns: Unknowns, shares: Mapping[str, Histogram]) -> Iterator[tuple[int, str]]:
    names = unknowns.text_columns
    beside = len(dataset.texts) > len(names) or bool(dataset.numbers or dataset.categories)
    subject = f"text in {listed(names)}" if beside else "text"
    is_optional = beside and all(name in shares and shares[name].shares[-1] >= _SELDOM for name in names)
    for row in unknowns.wordless:
        if any(dataset.texts[name][row].strip() for name in names):
            yield row, f"The model knows none of the words of the {subject}."
        elif not is_optional:
            yield row, f"The {subject} is empty."
    yield from ((row, "The text is too long for the encoder, which missed its end.") for row in unknowns.cut)


def _on_numbers(pipeline: Pipeline, dataset: Dataset) -> Iterator[tuple[int, str]]:
    numbers, ranges = dataset.numbers, usual_ranges(pipeline)
    if dataset.matrix is not None and ranges:
        numbers = dict(zip(numbered(dataset.matrix.shape[1]), dense(dataset.matrix).T, strict=True))
    for name, (low, high) in ranges.items():
        cells = numbers.get(name, np.zeros(0))
        for side, far in (("below", cells < low), ("above", cells > high)):
            for row in np.flatnonzero(far).tolist():
                yield row, f"{name!r} is {cells[row]:.10g}, far {side} its usual values in training."


def _on_categories(pipeline: Pipeline, dataset: Dataset, unknowns: Unknowns) -> Iterator[tuple[int, str]]:
    for name in unknowns.unseen:
        cells = dataset.categories[name]
        new = pipeline.categories[name].unseen(cells)
        said = {cell: f"{name!r} is {cell[:_LONGEST_CELL]!r}, which was rare or absent in training." for cell in new}
        yield from ((row, said[cell]) for row, cell in enumerate(cells) if cell in said)


def _on_empty_cells(dataset: Dataset, unknowns: Unknowns, shares: Mapping[str, Histogram]) -> Iterator[tuple[int, str]]:
    """Only of columns that were always filled. Otherwise the model has learnt what an empty cell means."""
    empty = defaultdict[int, list[str]](list)
    filled = [name for name in unknowns.missing if name in shares and shares[name].shares[-1] == 0]
    for name, mask in dataset.select(filled).empty_cells().items():
        for row in np.flatnonzero(mask).tolist():
            empty[row].append(name)
    for row, names in empty.items():
        yield row, f"{listed(names)} {'is' if len(names) == 1 else 'are'} empty, unlike in training."


def usual_ranges(pipeline: Pipeline) -> dict[str, tuple[float, float]]:
    """The bounds beyond which each number is far from the training rows, where the model can tell them."""
    ranges: dict[str, tuple[float, float]] = {}
    for member in pipeline.members:
        view = member.view.parts[-1] if isinstance(member.view, JoinedView) else member.view
        if isinstance(view, TableView) and isinstance(view.features, TableFeatures):
            ranges = _from_scaling(view.features) | ranges
    if (summary := pipeline.summary) is not None:
        ranges |= {name: _from_histogram(one, summary.rows) for name, one in summary.columns.items() if one.edges}
    return ranges


def _from_histogram(histogram: Histogram, rows: int) -> tuple[float, float]:
    """Beyond the outer edges by a share of their span, which is larger if the rows were few or some lay beyond."""
    edges, (below, *_, above, empty) = histogram.edges, histogram.shares
    span, usual = edges[-1] - edges[0], _MARGIN + _MARGIN_OF_ONE_ROW / max(rows * (1 - empty), 1)
    # If all but a few rows had one value, nothing tells how far those few lay.
    tail = max(_MARGIN_OF_A_LONG_TAIL, usual) * span if len(edges) > 2 else math.inf
    return edges[0] - (tail if below else usual * span), edges[-1] + (tail if above else usual * span)


def _from_scaling(table: TableFeatures) -> dict[str, tuple[float, float]]:
    """Beyond the middle 98% of the values by its own span, for a column that has no summary."""
    scaling, ranges = table.scaling, {}
    bounds = zip(table.columns.numeric, scaling.lows.tolist(), scaling.highs.tolist(), scaling.centres, strict=True)
    for name, low, high, centre in bounds:
        # As counts, the bounds are the values' own. Otherwise they are fences, three spans beyond the middle.
        margin = high - low if centre == low else -2 / 7 * (high - low)
        if low < high:
            ranges[name] = low - margin, high + margin
    return ranges
