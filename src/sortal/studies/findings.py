"""What a study found, and the words that all studies use for a difference."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sortal.metrics.significance import LEVEL
from sortal.output.public import Comparison
from sortal.reports.figures import BLUE, FULL, GREY, Chart, drawing
from sortal.reports.layout import Section
from sortal.results.comparison import p_text
from sortal.wording.display import Displayed, Part, Table
from sortal.wording.figures import interval_text


@dataclass(frozen=True, repr=False)
class Findings(Displayed):
    title: str
    answer: str
    """To the study's question, in words."""
    tables: Sequence[Table]
    """The few that a terminal shows."""
    sections: Sequence[Section]
    record: dict[str, Any]
    files: Sequence[Path] = ()
    terms: str = ""
    """Defines the study's own words, and so comes before the answer and the tables."""

    def to_dict(self) -> dict[str, Any]:
        return self.record

    def parts(self) -> list[Part]:
        wrote = f"Wrote {' and '.join(map(str, self.files))}."
        return [*filter(None, (self.title, self.terms)), *self.tables, self.answer, wrote]


@dataclass(frozen=True)
class Gain:
    """How far one system is ahead of another, by a test that was planned and so is not corrected for other pairs."""

    of: str
    over: str
    difference: float
    interval: tuple[float, float]
    p_value: float

    @classmethod
    def between(cls, comparison: Comparison, of: str, over: str, test_name: str = "bootstrap") -> "Gain":
        test = comparison.test(of, over, test_name)
        assert test is not None
        assert test.interval is not None
        low, high = test.interval
        if test.a == of:
            return cls(of, over, test.difference, (low, high), test.p_value)
        return cls(of, over, 0 - test.difference, (0 - high, 0 - low), test.p_value)

    @property
    def real(self) -> bool:
        return self.p_value < LEVEL

    def worded(self, ahead: str, level: str, behind: str) -> str:
        return level if not self.real else ahead if self.difference > 0 else behind

    def __str__(self) -> str:
        return f"{self.difference:+.3f} (95% interval {self.interval[0]:+.3f} to {self.interval[1]:+.3f})"


def gains_table(title: str, gains: Sequence[Gain]) -> Table:
    rows = [(g.of, g.over, g.difference, interval_text(g.interval), p_text(g.p_value)) for g in gains]
    return Table(title, ("system", "against", "gain", "95% interval", "uncorrected p"), rows)


def gains_chart(gains: Mapping[str, Gain], metric: str) -> Chart:
    with drawing(FULL, 1 + 0.4 * len(gains)) as figure:
        axes = figure.subplots()
        axes.axvline(0, color=GREY)
        for place, gain in enumerate(gains.values()):
            colour = BLUE if gain.real else GREY
            axes.plot(gain.interval, (place, place), color=colour, lw=2)
            axes.plot(gain.difference, place, "o", color=colour, markersize=7, mfc=colour if gain.real else "white")
        axes.set_yticks(range(len(gains)), list(gains))
        axes.set(ylim=(len(gains) - 0.5, -0.5), xlabel=f"Change in {metric}")
        return Chart.of(figure, "Each change with its 95% interval. Filled dots are more than chance would explain.")
