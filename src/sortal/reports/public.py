"""The results as users get them: the plain ones of `sortal.results`, which can also draw themselves as a page."""

from sortal.reports.drift import drift_report
from sortal.reports.layout import written
from sortal.reports.reports import comparison_report, evaluation_report, training_report
from sortal.results.comparison import ComparisonResult
from sortal.results.drift import DriftResult
from sortal.results.evaluation import EvaluationResult
from sortal.results.files import PathLike
from sortal.results.training import TrainingResult


class Training(TrainingResult):
    """How a model was trained, and how good it should be."""

    def to_html(self, path: PathLike | None = None) -> str:
        """A self-contained page, which is also written to `path` if one is given."""
        return written(training_report(self), path)


class Evaluation(EvaluationResult):
    """How a model did on labelled rows."""

    def to_html(self, path: PathLike | None = None) -> str:
        """A self-contained page, which is also written to `path` if one is given."""
        return written(evaluation_report(self), path)


class Comparison(ComparisonResult):
    """Several systems on the same rows, and which of them can be told apart."""

    def to_html(self, path: PathLike | None = None) -> str:
        """A self-contained page, which is also written to `path` if one is given."""
        return written(comparison_report(self), path)


class Drift(DriftResult):
    """How new rows differ from a model's training data, and how good it should be on them."""

    def to_html(self, path: PathLike | None = None) -> str:
        """A self-contained page, which is also written to `path` if one is given."""
        return written(drift_report(self), path)
