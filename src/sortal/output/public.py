"""The results as users get them: the plain ones of `sortal.results`, which can also draw themselves as a page."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

from sortal.output.access import Sources
from sortal.output.files import Output, PathLike
from sortal.output.kinds import REPORT
from sortal.results.comparison import ComparisonResult
from sortal.results.drift import DriftResult
from sortal.results.evaluation import EvaluationResult
from sortal.results.questions import ByQuestionResult
from sortal.results.training import TrainingResult


@dataclass(frozen=True, repr=False, eq=False)
class Reported:
    sources: Sources = field(default_factory=Sources, compare=False, kw_only=True)

    def to_html(self, path: PathLike | None = None, *, quote_rows: bool = False, overwrite: bool = False) -> str:
        """A self-contained page, which is also written to `path` if one is given.

        It quotes rows only with `quote_rows`, and replaces a file that is no report only with `overwrite`.
        """
        return write_report(self, path, quote_rows, overwrite, flags=False)

    def made_from(self, *inputs: Any) -> Self:
        """The same result, noting the files among these, so that what is saved of it is as private as they are."""
        sources = Sources.of(self.sources, *inputs)

        def noted(part: Any) -> Any:
            return part.made_from(sources) if isinstance(part, Reported) else part

        return replace(self, sources=sources, **self._inner(noted))

    def _inner(self, noted: Callable[[Any], Any]) -> dict[str, Any]:
        """The fields that hold results of their own, with each one `noted`."""
        return {}


@dataclass(frozen=True, repr=False, eq=False)
class Training(Reported, TrainingResult):
    """How a model was trained, and how good it should be."""

    def _inner(self, noted: Callable[[Any], Any]) -> dict[str, Any]:
        return {"held_out": noted(self.held_out)}


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation(Reported, EvaluationResult):
    """How a model did on labelled rows."""

    def _inner(self, noted: Callable[[Any], Any]) -> dict[str, Any]:
        return {"by": {value: noted(own) for value, own in self.by.items()}}


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Reported, ComparisonResult):
    """Several systems on the same rows, and which of them can be told apart."""

    def _inner(self, noted: Callable[[Any], Any]) -> dict[str, Any]:
        return {"results": [replace(one, evaluation=noted(one.evaluation)) for one in self.results]}


@dataclass(frozen=True, repr=False, eq=False)
class Drift(Reported, DriftResult):
    """How new rows differ from a model's training data, and how good it should be on them."""


@dataclass(frozen=True, repr=False, eq=False)
class ByQuestion(Reported, ByQuestionResult):
    """A result for each of several questions: `result.targets[name]`, or `result[name]`."""

    def _inner(self, noted: Callable[[Any], Any]) -> dict[str, Any]:
        return {"targets": {name: noted(own) for name, own in self.targets.items()}}


def write_report(result: Reported, path: PathLike | None, quote_rows: bool, overwrite: bool, flags: bool) -> str:
    """The page, worded for the command line or else for Python."""
    from sortal.reports.reports import report_of  # Only now, so that predicting loads no report.

    if path is None:
        return report_of(result, quote_rows, flags)
    with Output(path, REPORT, result.sources, overwrite).open() as stream:
        stream.write((html := report_of(result, quote_rows, flags)).encode())
    return html
