"""What more labelled rows would add."""

from collections.abc import Sequence

from sortal.metrics.names import TITLES
from sortal.reports.figures import BLUE, Chart, drawing
from sortal.reports.layout import Section
from sortal.results.learning_curve import LearningCurve


def learning_section(curve: LearningCurve | None, notes: Sequence[str] = ()) -> Section:
    if curve is None:
        return Section("More labelled rows", [])
    with drawing() as figure:
        axes = figure.subplots()
        axes.plot(curve.sizes, curve.scores, "o-", color=BLUE)
        # The sentence counts its gain from all the rows, which is more than any fold was trained on.
        sizes, scores = [curve.rows, 2 * curve.rows], [curve.forecast - curve.gain, curve.forecast]
        axes.plot([curve.sizes[-1], *sizes], [curve.scores[-1], *scores], "--", color=BLUE)
        axes.plot(sizes, scores, "o", color=BLUE, markerfacecolor="white")
        axes.set(xscale="log", xlabel="Training rows", ylabel=TITLES[curve.metric], title="Learning curve")
        chart = Chart.of(
            figure,
            f"Filled dots were measured on held-out rows. The open ones are forecasts: {scores[0]:.3f} with all "
            f"{curve.rows:,} rows, and {scores[1]:.3f} with twice as many.",
        )
    return Section("More labelled rows", [curve.sentence(), *notes, chart])
