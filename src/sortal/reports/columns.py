"""Which columns matter, and how."""

from collections.abc import Sequence

import numpy as np

from sortal.reports.figures import BLUE, FULL, GREY, HALF, Chart, drawing, plain
from sortal.reports.layout import Section
from sortal.results.importance import ColumnEffect, ColumnImportance

_MOST_BARS, _MOST_CURVES = 15, 4


def columns_section(columns: Sequence[ColumnEffect]) -> Section:
    if not columns:
        return Section("Columns", [])
    curves = [
        _effect_chart(column)
        for column in [column for column in columns if column.direction is not None][:_MOST_CURVES]
    ]
    return Section(
        "Columns", [_importance_chart(columns[:_MOST_BARS]), *curves, *ColumnImportance(list(columns)).parts()]
    )


def _importance_chart(columns: Sequence[ColumnEffect]) -> Chart:
    with drawing(FULL, 1.1 + 0.24 * len(columns)) as figure:
        axes = figure.subplots()
        axes.barh(range(len(columns)), [column.importance for column in columns], color=BLUE)
        axes.set_yticks(range(len(columns)), [plain(column.name) for column in columns])
        axes.set(title="What the model relies on", xlabel="Rise in log loss when the column is shuffled")
        axes.invert_yaxis()
        axes.grid(False, axis="y")
        return Chart.of(figure, "Strongly correlated columns are shuffled together, and share the rise.")


def _effect_chart(column: ColumnEffect) -> Chart:
    points, change = 100 * np.array(column.effects), f"Change in the chance of {plain(column.label, 14)}, in points"
    with drawing(HALF, 3.0) as figure:
        axes = figure.subplots()
        if column.direction == "varies":
            order = np.argsort(points)
            axes.barh(range(len(order)), points[order], color=BLUE)
            axes.set_yticks(range(len(order)), [plain(column.values[level], 20) for level in order])
            axes.axvline(0, color=GREY, lw=1)
            axes.set(xlabel=change)
        else:
            axes.plot(np.array(column.values), points, "o-", color=BLUE)
            axes.axhline(0, color=GREY, lw=1)
            axes.set(xlabel=plain(column.name), ylabel=change.replace(" of ", "\nof ", 1))
        axes.set(title=plain(column.name))
        return Chart.of(figure, f"{column.name}: {column.described()}.")
