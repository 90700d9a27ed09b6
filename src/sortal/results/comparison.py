"""Several systems on the same rows, and which of them can be told apart."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from sortal.data.warnings import DataWarning
from sortal.errors import counted
from sortal.metrics.names import TITLES
from sortal.metrics.significance import LEVEL, PairTest
from sortal.results.evaluation import EvaluationResult
from sortal.results.fits import Candidate
from sortal.results.records import as_json
from sortal.results.release import ReleaseCheck
from sortal.wording.display import Displayed, Part, Table, cautions
from sortal.wording.figures import interval_text, metric_title, settings_text
from sortal.wording.headline import guess_sentence

TESTS = {
    "bootstrap": "Resamples the rows, and compares the metric that the systems are ranked by.",
    "micro-sign": "Counts the decisions on which just one of the two is right.",
    "macro-sign": "Counts the labels on which each has the higher F1.",
    "macro-t": "A paired t-test of the labels' F1.",
    "macro-rank-t": "The same t-test, on the ranks of those F1 values.",
}


@dataclass(frozen=True)
class System:
    """One row of a comparison. Its metrics are attributes too."""

    method: str
    """A method's name, a model's path, or the name given to a file of predictions."""
    settings: dict[str, Any]
    seconds: float | None
    evaluation: EvaluationResult
    candidates: Sequence[Candidate] = ()
    accuracy_at_equal_coverage: float | None = None
    interval_at_equal_coverage: tuple[float, float] | None = None

    def __getattr__(self, name: str) -> Any:
        if "evaluation" not in vars(self):
            raise AttributeError(name)
        return getattr(self.evaluation, name)

    def to_dict(self) -> dict[str, Any]:
        head = {"method": self.method, "settings": self.settings, "seconds": self.seconds}
        if self.accuracy_at_equal_coverage is not None:
            head["accuracy_at_equal_coverage"] = self.accuracy_at_equal_coverage
        return head | self.evaluation.metrics | {"intervals": as_json(self.evaluation.intervals)}


@dataclass(frozen=True, repr=False)
class ComparisonResult(Displayed):
    source: str
    scheme: str
    """What the systems were judged on."""
    metric: str
    results: list[System]
    """Best first."""
    tests: list[PairTest]
    """In each, `a` is the system that ranks higher."""
    chosen: str | None
    """The method that won on the training data alone."""
    failures: dict[str, str]
    skipped: dict[str, str]
    warnings: list[DataWarning] = field(default_factory=list)
    equal_coverage: float | None = None
    """If some systems abstain, the share of rows that each was held to, for the ranking and the tests."""
    release: ReleaseCheck | None = None

    @property
    def verdict(self) -> str:
        if self.equal_coverage is None:
            return self._ranking_verdict()
        held = f"When each answers only the {self.equal_coverage:.1%} of rows that it is surest of"
        return f"{held}, {self._ranking_verdict()}"

    @property
    def lead(self) -> str:
        """The scores of the best two, the verdict or the outcome of the release check, and what guessing gives."""
        scores, found = self._scores_sentence(), self.results[0].evaluation
        said = f"{scores} {self.verdict}" if self.release is None else f"{self.release.sentence()} {scores}"
        return f"{said} {guess_sentence(found.guess, found.kind)}"

    def ranked_by(self) -> tuple[str, list[tuple[float, tuple[float, float] | None]]]:
        """The title of the figure that the systems are ranked by, and each one's value and interval."""
        if self.equal_coverage is not None:
            held = [(one.accuracy_at_equal_coverage or 0.0, one.interval_at_equal_coverage) for one in self.results]
            return "Accuracy at equal coverage", held
        found = [one.evaluation for one in self.results]
        title = metric_title(self.metric, found[0].kind)
        return title, [(one.metrics[self.metric], one.intervals.get(self.metric)) for one in found]

    def _scores_sentence(self) -> str:
        title, figures = self.ranked_by()
        best, values, ends = self.results[:2], [value for value, _ in figures[:2]], figures[0][1]
        scores = [f"{value:.3f} for {one.method}" for value, one in zip(values, best, strict=True)]
        scores[0] += f" (95% interval {interval_text(ends)})" if ends else ""
        return f"{title} is {', and '.join(scores)}{', the next best' * (len(self.results) > 2)}."

    def _ranking_verdict(self) -> str:
        leader, *others = (system.method for system in self.results)
        if not others:
            return f"Only {leader} has a result, so there is nothing to compare it with."
        alike = [test.b for test in self.tests if (test.a, test.test) == (leader, "bootstrap") and test.p_holm >= LEVEL]
        behind = [name for name in others if name not in alike]
        if not alike:
            return f"{leader} is ahead of {_in_words(behind)} by more than chance would explain."
        rest = f" It is ahead of {_in_words(behind)}." if behind else ""
        return f"{leader} ranks first, but on these rows it cannot be told apart from {_in_words(alike, 'or')}.{rest}"

    def test(self, a: str, b: str, name: str = "bootstrap") -> PairTest | None:
        """That test of two systems, in whichever order they rank."""
        return next((test for test in self.tests if test.test == name and {test.a, test.b} == {a, b}), None)

    def to_dict(self) -> dict[str, Any]:
        return {
            "chosen": self.chosen,
            "results": [system.to_dict() for system in self.results],
            "tests": as_json(self.tests),
            "metric": self.metric,
            "scheme": self.scheme,
            "rows": self.results[0].evaluation.rows,
            "verdict": self.verdict,
            "failures": self.failures,
            "skipped": self.skipped,
            "warnings": as_json(self.warnings),
            "equal_coverage": self.equal_coverage,
            "release": self.release and self.release.to_dict(),
        }

    def parts(self) -> list[Part]:
        parts: list[Part] = [self.lead, *cautions(self.warnings), *self.score_tables(with_settings=False)]
        if self.tests:
            parts += [self.leader_table(), self.tests_table()]
        return parts + self.remarks() + (self.release.parts() if self.release else [])

    def remarks(self) -> list[Part]:
        """The methods that have no result, and the choice on the training data if that is not the leader."""
        absent = (("Failed", self.failures), ("Not run", self.skipped))
        parts: list[Part] = [Table(title, (), list(reasons.items())) for title, reasons in absent if reasons]
        if self.chosen not in (None, self.results[0].method):
            parts.append(f"On the training data alone, the choice among the methods is {self.chosen}.")
        return parts

    def details(self) -> list[Part]:
        """Each system's settings."""
        rows = [(one.method, text) for one in self.results if (text := _settings_text(one.settings))]
        return [Table("Settings", (), rows)] if rows else []

    def _frame_rows(self) -> list[dict[str, Any]]:
        return [
            {name: cell for name, cell in one.to_dict().items() if not isinstance(cell, dict)} for one in self.results
        ]

    def score_tables(self, with_settings: bool = True) -> list[Table]:
        """The systems' scores. The first table leads with the figure that they are ranked by."""
        tables = [self.ranking_table(with_settings), *self.coverage_tables()]
        return tables if self.equal_coverage is None else tables[::-1]

    def coverage_tables(self) -> list[Table]:
        """One, if some systems abstain."""
        names, is_held = ("coverage", "accuracy_when_answered"), self.equal_coverage is not None
        if names[0] not in self.results[0].evaluation.metrics:
            return []
        rows = [
            (
                one.method,
                *(one.accuracy_at_equal_coverage, interval_text(one.interval_at_equal_coverage)) * is_held,
                *(one.evaluation.metrics[name] for name in names),
                *(interval_text(one.evaluation.intervals.get(names[1])),) * (not is_held),
            )
            for one in self.results
        ]
        own = ("rows answered", "accuracy when answered")
        if not is_held:
            return [
                Table(
                    "Above, an abstention counts as a mistake. Here it does not", ("method", *own, "95% interval"), rows
                )
            ]
        title = f"On the {self.equal_coverage:.1%} of rows that each is surest of, and then as each answers by itself"
        return [Table(title, ("method", "accuracy at equal coverage", "95% interval", *own), rows)]

    def ranking_table(self, with_settings: bool = True) -> Table:
        first = self.results[0].evaluation
        others = [name for name in ("micro_f1" if first.multi_label else "accuracy", "macro_f1") if name != self.metric]
        rows = [
            (
                system.method,
                system.evaluation.metrics[self.metric],
                interval_text(system.evaluation.intervals.get(self.metric)),
                *(system.evaluation.metrics[name] for name in others),
                None if system.seconds is None else f"{system.seconds:7.1f}",
                *[_settings_text(system.settings)] * with_settings,
            )
            for system in self.results
        ]
        headers = ("method", TITLES[self.metric], "95% interval", *(TITLES[name] for name in others))
        title = f"{counted(first.rows, 'row')} ({self.scheme})"
        title += ", with an abstention as a mistake" * (self.equal_coverage is not None)
        return Table(title, (*headers, "seconds", *["settings"] * with_settings), rows)

    def tests_table(self) -> Table:
        made = {test.test for test in self.tests}
        title = f"Each test gives a p-value. Below {LEVEL:g}, the gap is more than chance would explain"
        return Table(title, (), [fact for fact in TESTS.items() if fact[0] in made])

    def leader_table(self) -> Table:
        leader, *others = (system.method for system in self.results)
        names = list(dict.fromkeys(test.test for test in self.tests))
        rows = []
        for other in others:
            tests = [test for test in self.tests if (test.a, test.b) == (leader, other)]
            shown = (p_text(test.p_holm) for test in tests)
            rows.append((other, tests[0].difference, interval_text(tests[0].interval), *shown))
        held = " at equal coverage" * (self.equal_coverage is not None)
        title = f"How far each is behind {leader}{held}, with p-values corrected for all pairs"
        return Table(title, ("method", "behind", "95% interval", *names), rows)


def _settings_text(settings: dict[str, Any]) -> str:
    """Of a blend, only its members, since the other settings are those of one member."""
    names = ("method", "members") if "members" in settings else settings
    return settings_text({name: settings[name] for name in names if settings.get(name, "auto") != "auto"})


def p_text(p_value: float) -> str:
    return "<0.001" if p_value < 0.001 else f"{p_value:.3f}"


def _in_words(names: Sequence[str], joint: str = "and") -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} {joint} {names[-1]}"
