"""How far a number may lie from the training rows before it is far, from what a model keeps for other ends."""

import math

from sortal.drift.summary import Histogram
from sortal.features.joined import JoinedView
from sortal.features.tables.columns import TableFeatures
from sortal.features.tables.view import TableView
from sortal.model.pipeline import Pipeline

_MARGIN, _MARGIN_OF_ONE_ROW, _MARGIN_OF_A_LONG_TAIL = 0.15, 20, 3


def usual_ranges(pipeline: Pipeline) -> dict[str, tuple[float, float]]:
    """The bounds of each number of which the model can tell them."""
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
