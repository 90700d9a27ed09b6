"""The report of `drift`."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING

import numpy as np

from sortal.reports.figures import BLUE, GREY, HALF, RED, Chart, add_legend, drawing, plain
from sortal.reports.fitting import wrapped
from sortal.reports.layout import Page, Section
from sortal.results.drift import DriftResult

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_BARS = 12


def drift_report(drift: DriftResult) -> Page:
    words = [(one.word, one.before, one.after) for one in drift.words]
    labels = [(one.label, one.before, one.after) for one in drift.labels[:_MOST_BARS]]
    charts = [_columns_chart(drift), _shares_chart("Words that moved", words), _shares_chart("Labels given", labels)]
    sections = [Section("What moved", charts), Section("Figures", drift.details())]
    return (f"Drift in {PurePath(drift.source).name}", drift.verdict, sections, drift.warnings)


def _columns_chart(drift: DriftResult) -> Chart | None:
    columns = drift.columns[:_MOST_BARS]
    if len(columns) < 2:
        return None
    with drawing(HALF, 1.1 + 0.26 * len(columns)) as figure:
        axes = figure.subplots()
        axes.barh(
            range(len(columns)), [one.shift for one in columns], color=[RED if one.drifted else GREY for one in columns]
        )
        axes.set_yticks(range(len(columns)), [plain(one.name, 20) for one in columns])
        axes.set(title="Columns", xlabel="Share of rows that moved", xlim=(0, 1))
        _count_in_percent(axes)
        axes.invert_yaxis()
        axes.grid(False, axis="y")
        return Chart.of(figure, "Orange columns have moved far, and beyond chance. Grey ones have not.")


def _shares_chart(title: str, shares: Sequence[tuple[str, float, float]]) -> Chart | None:
    if not shares:
        return None
    (names, before, after), places = zip(*shares, strict=True), np.arange(len(shares))
    with drawing(HALF, 1.4 + 0.4 * len(shares)) as figure:
        axes = figure.subplots()
        bars = [axes.barh(places - 0.2, before, 0.4, color=GREY)[0], axes.barh(places + 0.2, after, 0.4, color=BLUE)[0]]
        axes.set_yticks(places, [wrapped(plain(name, 34), 22) for name in names])
        axes.set(title=title, xlabel="Share of rows")
        _count_in_percent(axes)
        axes.invert_yaxis()
        axes.grid(False, axis="y")
        add_legend(axes, bars, ["training", "now"])
        return Chart.of(figure, f"{title}, the most changed first.")


def _count_in_percent(axes: "Axes") -> None:
    axes.locator_params(axis="x", nbins=5)
    axes.xaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
