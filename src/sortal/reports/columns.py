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
        colours = [GREY if column.noise else BLUE for column in columns]
        axes.barh(range(len(columns)), [column.importance for column in columns], color=colours)
        for place, column in enumerate(columns):
            if column.interval is not None:
                axes.plot(column.interval, [place, place], "|-", color="black", lw=1, ms=5)
            if column.interval is not None and column.noise:
                end = column.interval[1], place
                axes.annotate(column.described(), end, (6, 0), textcoords="offset points", va="center", color=GREY)
        axes.axvline(0, color=GREY, lw=1)
        axes.set_yticks(range(len(columns)), [plain(column.name) for column in columns])
        axes.set(title="What the model relies on", xlabel="Rise in log loss when the column is shuffled")
        axes.invert_yaxis()
        axes.grid(False, axis="y")
        lines = "Each line is a 95% interval. " if columns[0].interval else ""
        return Chart.of(figure, lines + "Strongly correlated columns are shuffled together, and share the rise.")


def _effect_chart(column: ColumnEffect) -> Chart:
    points, change = 100 * np.array(column.effects), f"Change in the chance of {plain(column.label, 14)}, in points"
    with drawing(HALF, max(3.0, 0.9 + 0.17 * len(points))) as figure:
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
