"""What more labelled rows would add."""

from sortal.metrics.names import TITLES
from sortal.reports.figures import BLUE, Chart, drawing
from sortal.reports.layout import Section
from sortal.results.learning_curve import LearningCurve


def learning_section(curve: LearningCurve | None) -> Section:
    if curve is None:
        return Section("More labels", [])
    with drawing() as figure:
        axes = figure.subplots()
        axes.plot(curve.sizes, curve.scores, "o-", color=BLUE)
        axes.plot([curve.sizes[-1], 2 * curve.rows], [curve.scores[-1], curve.forecast], "--", color=BLUE)
        axes.plot(2 * curve.rows, curve.forecast, "o", color=BLUE, markerfacecolor="white")
        axes.set(xscale="log", xlabel="Training rows", ylabel=TITLES[curve.metric], title="Learning curve")
        chart = Chart.of(figure, "Filled dots were measured on held-out rows. The open one is a forecast.")
    return Section("More labels", [curve.sentence(), chart])
