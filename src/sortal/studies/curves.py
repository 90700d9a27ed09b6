"""Scores against a quantity that a study varies, as a chart, a table and a record."""

from collections.abc import Sequence
from dataclasses import dataclass

from matplotlib.artist import Artist
from matplotlib.axes import Axes

from sortal.reports.figures import FULL, Chart, add_legend, drawing, series
from sortal.results.comparison import System
from sortal.wording.display import Table
from sortal.wording.figures import interval_text


@dataclass(frozen=True)
class Point:
    line: str
    at: float
    value: float
    interval: tuple[float, float]

    @classmethod
    def of(cls, line: str, at: float, system: System) -> "Point":
        found = system.evaluation
        return cls(line, at, found.metrics[found.metric], found.intervals[found.metric])

    def __str__(self) -> str:
        return f"{self.value:.3f} (95% interval {interval_text(self.interval)})"


def lines_of(points: Sequence[Point]) -> dict[str, list[Point]]:
    names = dict.fromkeys(point.line for point in points)
    return {name: sorted((point for point in points if point.line == name), key=lambda p: p.at) for name in names}


def draw_lines(axes: Axes, points: Sequence[Point]) -> list[Artist]:
    drawn: list[Artist] = []
    for index, line in enumerate(lines_of(points).values()):
        places, look = [point.at for point in line], series(index)
        lows, highs = zip(*(point.interval for point in line), strict=True)
        axes.fill_between(places, lows, highs, color=look["color"], alpha=0.12, lw=0)
        drawn += axes.plot(places, [point.value for point in line], **look)
    return drawn


def curves_chart(points: Sequence[Point], across: str, caption: str) -> Chart:
    """Accuracy, on a logarithmic axis that is marked at the values tried."""
    with drawing(FULL, 4) as figure:
        axes = figure.subplots()
        lines, places = draw_lines(axes, points), sorted({point.at for point in points})
        axes.set(xscale="log", xlabel=across, ylabel="Accuracy")
        axes.set_xticks(places, [f"{place:,.0f}" if place >= 1 else f"1/{1 / place:.0f}" for place in places])
        axes.minorticks_off()
        add_legend(axes, lines, list(lines_of(points)), columns=len(lines) if len(lines) <= 4 else 3)
        return Chart.of(figure, f"{caption} Bands are 95% intervals.")


def curves_table(title: str, points: Sequence[Point], across: str) -> Table:
    lines = {name: {point.at: point.value for point in line} for name, line in lines_of(points).items()}
    places = sorted({point.at for point in points})
    return Table(title, (across, *lines), [(at, *(line.get(at) for line in lines.values())) for at in places])


def doublings(smallest: int, whole: int) -> list[int]:
    """Sizes that double, and then `whole`. None is so near to it that their marks would collide."""
    sizes = (smallest << step for step in range(whole.bit_length()))
    return [*(size for size in sizes if 1.4 * size <= whole), whole]
