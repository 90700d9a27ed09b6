"""Which system is best, and which differences are more than chance."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sortal.metrics.significance import LEVEL, PairTest
from sortal.reports.figures import BLUE, FULL, GREY, HALF, INK, NARROW, PALE, RED, Chart, drawing, plain
from sortal.reports.layout import Folded, Section
from sortal.results.comparison import ComparisonResult, p_text
from sortal.wording.display import Table
from sortal.wording.figures import METRIC_TITLES, interval_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_CELLS_WITH_FIGURES = 4  # Across a phone.


def ranking_section(comparison: ComparisonResult, title: str = "Ranking") -> Section:
    return Section(title, [ranking_chart(comparison), *comparison.score_tables(), *comparison.remarks()])


def significance_section(comparison: ComparisonResult, title: str = "Which differences are real") -> Section:
    if not comparison.tests:
        return Section(title, [])
    headers = ("first", "second", "test", "of", "difference", "95% interval", "p", "corrected p")
    rows = [
        (t.a, t.b, t.test, t.metric, t.difference, interval_text(t.interval), p_text(t.p_value), p_text(t.p_holm))
        for t in comparison.tests
    ]
    return Section(
        title,
        [
            "All systems answered the same rows, so they are tested in pairs. That is keener than comparing their "
            "intervals: two can overlap although one system is reliably ahead.",
            _significance_chart(comparison),
            comparison.leader_table(),
            comparison.tests_table(),
            Folded("Every test of every pair", [Table("", headers, rows)]),
        ],
    )


def ranking_chart(comparison: ComparisonResult) -> Chart:
    systems, (title, figures) = comparison.results, comparison.ranked_by()
    with drawing(FULL, 0.8 + 0.3 * len(systems)) as figure:
        axes = figure.subplots()
        for place, (system, (value, ends)) in enumerate(zip(systems, figures, strict=True)):
            test = comparison.test(systems[0].method, system.method)
            behind = test is not None and test.p_holm < LEVEL
            colour = GREY if behind else BLUE
            axes.plot(ends or (value, value), (place, place), color=colour, lw=2)
            axes.plot(value, place, "o", color=colour, markersize=7, markerfacecolor="white" if behind else colour)
            axes.text(1.02, place, f"{value:.3f}", transform=axes.get_yaxis_transform(), va="center")
        axes.set_yticks(range(len(systems)), [plain(system.method) for system in systems])
        axes.set(ylim=(len(systems) - 0.4, -0.6), xlabel=title)
        axes.set_xlim(max(axes.get_xlim()[0], -0.005), min(axes.get_xlim()[1], 1.005))
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
        key = " Filled dots are the leader and those that cannot be told apart from it." if comparison.tests else ""
        return Chart.of(figure, f"Each system's score, with its 95% interval.{key}")


def _significance_chart(comparison: ComparisonResult) -> Chart:
    """A cell for each pair."""
    tests = [test for test in comparison.tests if test.test == "bootstrap"]
    place = {system.method: index for index, system in enumerate(comparison.results)}
    names, side = [plain(name, 22) for name in place], len(place) - 1
    longest = 0.075 * max(map(len, names))
    slanted = max(map(len, names[1:])) > 7
    width = max(HALF, 0.4 + longest * (1.7 if slanted else 1) + 0.64 * side)
    metric = METRIC_TITLES.get(tests[0].metric, "the share of right decisions")
    key = f"Coloured cells have p below {LEVEL:g}. In grey cells, chance could explain the lead."
    caption = (
        f"How far the row's system leads the column's ({metric}), above the bootstrap test's p-value with Holm's "
        f"correction. {key}"
    )
    narrow = None
    if width > HALF:
        figures = side <= _MOST_CELLS_WITH_FIGURES
        bare = f"Whether the row's system leads the column's, by the bootstrap test with Holm's correction. {key}"
        with drawing(NARROW, 0.5 + (0.44 if figures else 0.28) * (side + 1)) as figure:
            numbers = [str(index + 1) for index in range(side + 1)]
            down = [f"{plain(name, 18)} {number}" for name, number in zip(place, numbers, strict=True)]
            _draw_cells(figure.subplots(), tests, place, down, numbers[1:], figures)
            narrow = Chart.of(figure, f"{caption if figures else bare} The columns are numbered as the rows are.")
    with drawing(width, 0.5 + 0.44 * side + (0.6 * longest if slanted else 0)) as figure:
        _draw_cells(figure.subplots(), tests, place, names[:-1], names[1:], figures=True)
        return Chart.of(figure, caption, narrow)


def _draw_cells(
    axes: "Axes", tests: Sequence[PairTest], place: dict[str, int], down: list[str], across: list[str], figures: bool
) -> None:
    from matplotlib.patches import Rectangle

    for test in tests:
        row, column, real = place[test.a], place[test.b] - 1, test.p_holm < LEVEL
        fill, ink = ((BLUE if test.difference >= 0 else RED), "white") if real else (PALE, INK)
        axes.add_patch(Rectangle((column - 0.5, row - 0.5), 1, 1, facecolor=fill, edgecolor="white", lw=2))
        if figures:
            weight = "bold" if real else "normal"
            axes.text(column, row, f"{test.difference:+.3f}", ha="center", va="bottom", c=ink, size=9, weight=weight)
            axes.text(column, row + 0.06, p_text(test.p_holm), ha="center", va="top", c=ink, size=9)
    axes.xaxis.tick_top()
    slant = {"rotation": 35, "ha": "left", "rotation_mode": "anchor"} if max(map(len, across)) > 7 else {}
    axes.set_xticks(range(len(across)), across, minor=False, **slant)
    axes.set_yticks(range(len(down)), down)
    axes.set(xlim=(-0.5, max(len(across), 3) - 0.5), ylim=(len(down) - 0.5, -0.5), frame_on=False)
    axes.tick_params(length=0)
    axes.grid(False)
