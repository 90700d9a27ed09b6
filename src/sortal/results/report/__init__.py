"""Self-contained HTML reports, and the parts from which to make others.

with drawing() as figure:
    figure.subplots().plot(lams, scores, label=plain(name), **series(0))
    chart = Chart.of(figure, "A caption.")
written(page("A title", "The finding.", [Section("A heading", ["Prose.", table, chart])]), path)
"""

from sortal.results.comparison import Comparison
from sortal.results.evaluation import Evaluation
from sortal.results.report.figures import BLUE, FULL, GREY, HALF, PALETTE, RED, Chart, drawing, plain, series
from sortal.results.report.layout import Folded, Section, page, written
from sortal.results.report.ranking import ranking_chart, ranking_section, significance_chart, significance_section
from sortal.results.training import Training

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
    "comparison_report",
    "drawing",
    "evaluation_report",
    "page",
    "plain",
    "ranking_chart",
    "ranking_section",
    "series",
    "significance_chart",
    "significance_section",
    "training_report",
    "written",
]


def training_report(training: Training) -> str:
    return page("Training", training.method, [Section("Model", training.parts())])


def evaluation_report(evaluation: Evaluation) -> str:
    return page("Evaluation", f"{evaluation.rows:,} rows", [Section("Quality", evaluation.parts())])


def comparison_report(comparison: Comparison) -> str:
    return page("Comparison", comparison.verdict, [ranking_section(comparison), significance_section(comparison)])
