"""Self-contained HTML reports, and the parts from which to make others.

with drawing() as figure:
    figure.subplots().plot(lams, scores, label=plain(name), **series(0))
    chart = Chart.of(figure, "A caption.")
html = page("A title", "The finding.", [Section("A heading", ["Prose.", table, chart])])
"""

from sortal.reports.figures import BLUE, FULL, GREY, HALF, PALETTE, RED, Chart, drawing, plain, series
from sortal.reports.labels import labels_section
from sortal.reports.layout import Folded, Section, page
from sortal.reports.mistakes import mistakes_section
from sortal.reports.probabilities import probabilities_section
from sortal.reports.ranking import ranking_chart, ranking_section, significance_chart, significance_section

__all__ = [
    "BLUE",
    "FULL",
    "GREY",
    "HALF",
    "PALETTE",
    "RED",
    "Chart",
    "Folded",
    "Section",
    "drawing",
    "labels_section",
    "mistakes_section",
    "page",
    "plain",
    "probabilities_section",
    "ranking_chart",
    "ranking_section",
    "series",
    "significance_chart",
    "significance_section",
]
