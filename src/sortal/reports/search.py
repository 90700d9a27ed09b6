"""What training tried: quality against each setting and against the rows, and training loss against penalty."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sortal.metrics.names import TITLES
from sortal.reports.figures import BLUE, INK, Chart, add_legend, drawing, plain, series
from sortal.reports.layout import Block, Folded, Section
from sortal.results.fits import Candidate
from sortal.results.learning_curve import LearningCurve
from sortal.wording.display import Table
from sortal.wording.figures import settings_text

_MOST_PATHS = 7
_BACKING = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1}
Paths = dict[str, list[Candidate]]
Chosen = tuple[str, dict[str, Any]]
"""A method and its settings."""


def search_blocks(candidates: Sequence[Candidate], metric_title: str, chosen: Chosen | None = None) -> list[Block]:
    """Charts of the search, with `chosen` ringed. By default, that is the candidate with the highest score."""
    if not candidates:
        return []
    # Scores from some of the folds and from all of them never share a chart or a table.
    scouted = [tried for tried in candidates if tried.scouted]
    in_full = [tried for tried in candidates if not tried.scouted]
    drawn = scouted or in_full
    best = max(drawn, key=lambda tried: ((tried.method, tried.settings) == chosen, tried.score))
    ring = "the chosen candidate" if (best.method, best.settings) == chosen else "the highest score"
    names = sorted({name for tried in drawn for name in tried.settings}, key=lambda name: (name != "lam", name))
    blocks: list[Block] = []
    for name in names:
        if paths := paths_along(name, drawn):
            blocks.append(_quality_chart(name, paths, best, ring, metric_title))
            if name == "lam" and (chart := _terms_chart(paths, best)):
                blocks.append(chart)
    groups = {"Scores on every fold" if scouted else "": in_full, "Scores on some of the folds": scouted}
    tables = [_table(title, group, metric_title) for title, group in groups.items() if group]
    return [*blocks, Folded(f"Every candidate ({len(candidates):,})", tables)]


def _table(title: str, candidates: Sequence[Candidate], metric_title: str) -> Table:
    rows = [
        (tried.method, tried.score, tried.training_loss, tried.penalty, settings_text(tried.settings))
        for tried in sorted(candidates, key=lambda candidate: -candidate.score)
    ]
    return Table(title, ("method", metric_title, "training loss", "penalty", "settings"), rows)


def paths_along(setting: str, candidates: Sequence[Candidate]) -> Paths:
    """Runs of candidates that differ only in this setting: the best for each method and feature set, best first."""
    runs: dict[object, list[Candidate]] = defaultdict(list)
    for tried in candidates:
        value = tried.settings.get(setting)
        if isinstance(value, int | float) and math.isfinite(value):
            others = sorted((name, str(other)) for name, other in tried.settings.items() if name != setting)
            runs[tried.method, *others].append(tried)
    paths: Paths = {}
    for run in sorted(runs.values(), key=lambda run: -max(tried.score for tried in run)):
        if len(run) > 1:
            name = ", ".join(filter(None, (run[0].method, run[0].settings.get("features"))))
            paths.setdefault(name, sorted(run, key=lambda tried: tried.settings[setting]))
    # Where not all fit, each method keeps a line before any has a second.
    leaders = {path[0].method: name for name, path in reversed(paths.items())}.values()
    kept = sorted(paths, key=lambda name: name not in leaders)[:_MOST_PATHS]
    return {name: path for name, path in paths.items() if name in kept}


def _quality_chart(setting: str, paths: Paths, best: Candidate, ring: str, metric_title: str) -> Chart:
    with drawing(height=_height(paths)) as figure:
        axes = figure.subplots()
        lines = []
        for index, path in enumerate(paths.values()):
            lines += axes.plot([t.settings[setting] for t in path], [t.score for t in path], **series(index))
        ringed = any(best in path for path in paths.values())
        if ringed:
            axes.plot(best.settings[setting], best.score, "o", markersize=12, markerfacecolor="none", color=INK)
        values = sorted({tried.settings[setting] for path in paths.values() for tried in path})
        positive = [value for value in values if value > 0]
        if len(positive) > 1 and values[0] >= 0 and positive[-1] >= 8 * positive[0]:
            if values[0] > 0:
                axes.set_xscale("log")
            else:
                axes.set_xscale("symlog", linthresh=10 ** math.floor(math.log10(positive[0])))
        axes.set(title=f"Quality against {plain(setting)}", xlabel=plain(setting), ylabel=metric_title)
        add_legend(axes, lines, list(paths), always=True)
        rows = "the held-out rows of some of the folds" if best.scouted else "held-out rows"
        key = f" The ring marks {ring}." if ringed else ""
        return Chart.of(figure, f"Scores on {rows}. Along each line, only {setting} changes.{key}")


def _terms_chart(paths: Paths, best: Candidate) -> Chart | None:
    # Logarithmic axes have no place for a term of zero.
    kept = {name: [t for t in path if min(t.penalty or 0, t.training_loss or 0) > 0] for name, path in paths.items()}
    if not any(len(path) > 1 for path in kept.values()):
        return None
    with drawing(height=_height(paths)) as figure:
        axes = figure.subplots()
        lines: dict[str, Any] = {}
        for index, (name, path) in enumerate(kept.items()):
            points = [(tried.penalty or 0, tried.training_loss or 0) for tried in path]
            if not points:
                continue
            (line,) = axes.plot(*zip(*points, strict=True), **series(index))
            for end in () if lines else (0, -1):
                label = f"lam {path[end].settings['lam']:g}"
                offset = (0, 8 if end else -14)
                axes.annotate(label, points[end], offset, textcoords="offset points", ha="center", bbox=_BACKING)
            if best in path:
                axes.plot(*points[path.index(best)], "o", markersize=12, markerfacecolor="none", color=INK)
            lines[name] = line
        axes.set(xscale="log", yscale="log", xlabel="Penalty", ylabel="Training loss")
        axes.set_title("Training loss against penalty")
        axes.margins(0.14)
        add_legend(axes, list(lines.values()), list(lines), always=True)
        return Chart.of(
            figure,
            "The two terms of the objective as lam changes, summed over the labels and averaged over the folds. "
            "A larger lam accepts more loss for smaller weights. Each method measures loss in its own way.",
        )


def _height(paths: Paths) -> float:
    return 3.3 + 0.2 * math.ceil(len(paths) / 2)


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
