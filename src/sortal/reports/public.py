"""The results as users get them: the plain ones of `sortal.results`, which can also draw themselves as a page."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

from sortal.output.access import Sources
from sortal.output.files import Output, PathLike
from sortal.output.kinds import REPORT
from sortal.reports.drift import drift_report
from sortal.reports.reports import comparison_report, evaluation_report, training_report
from sortal.results.comparison import ComparisonResult
from sortal.results.drift import DriftResult
from sortal.results.evaluation import EvaluationResult
from sortal.results.training import TrainingResult


@dataclass(frozen=True, repr=False, eq=False)
class _Reported:
    sources: Sources = field(default_factory=Sources, compare=False, kw_only=True)

    def to_html(self, path: PathLike | None = None, *, quote_rows: bool = False, overwrite: bool = False) -> str:
        """A self-contained page, which is also written to `path` if one is given.

        It quotes rows only with `quote_rows`, and replaces a file that is no report only with `overwrite`.
        """
        if path is None:
            return self._page(quote_rows)
        with Output(path, REPORT, self.sources, overwrite).open() as stream:
            stream.write((html := self._page(quote_rows)).encode())
        return html

    def made_from(self, *inputs: Any) -> Self:
        """The same result, noting the files among these, so that what is saved of it is as private as they are."""
        sources = Sources.of(self.sources, *inputs)

        def noted(part: Any) -> Any:
            return part.made_from(sources) if isinstance(part, _Reported) else part

        return replace(self, sources=sources, **self._inner(noted))

    def _inner(self, noted: Callable[[Any], Any]) -> dict[str, Any]:
        """The fields that hold results of their own, with each one `noted`."""
        return {}

    def _page(self, quote_rows: bool) -> str:
        raise NotImplementedError


@dataclass(frozen=True, repr=False, eq=False)
class Training(_Reported, TrainingResult):
    """How a model was trained, and how good it should be."""

    def _inner(self, noted: Callable[[Any], Any]) -> dict[str, Any]:
        return {"held_out": noted(self.held_out)}

    def _page(self, quote_rows: bool) -> str:
        return training_report(self, quote_rows)


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation(_Reported, EvaluationResult):
    """How a model did on labelled rows."""

    def _inner(self, noted: Callable[[Any], Any]) -> dict[str, Any]:
        return {"by": {value: noted(own) for value, own in self.by.items()}}

    def _page(self, quote_rows: bool) -> str:
        return evaluation_report(self, quote_rows)


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(_Reported, ComparisonResult):
    """Several systems on the same rows, and which of them can be told apart."""

    def _inner(self, noted: Callable[[Any], Any]) -> dict[str, Any]:
        return {"results": [replace(one, evaluation=noted(one.evaluation)) for one in self.results]}

    def _page(self, quote_rows: bool) -> str:
        return comparison_report(self, quote_rows)


@dataclass(frozen=True, repr=False, eq=False)
class Drift(_Reported, DriftResult):
    """How new rows differ from a model's training data, and how good it should be on them."""

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in super().to_dict().items() if name != "sources"}

    def _page(self, quote_rows: bool) -> str:
        return drift_report(self)
