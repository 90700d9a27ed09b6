"""Curves of one system's probabilities, or of the leading few."""

from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from sortal.metrics import curves
from sortal.metrics.curves import Curve
from sortal.metrics.scorecard import Scorecard
from sortal.reports.figures import BLUE, GREY, HALF, PALETTE, Chart, add_legend, drawing, series, thinned
from sortal.reports.layout import Block, Section
from sortal.results.evaluation import EvaluationResult
from sortal.wording.display import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DASHES = ("-", "--", "-.", ":")
_MOST_CURVES = len(_DASHES)
_UNIT = (-0.02, 1.02)
_DOT = "A dot marks the labels that were in fact assigned."


def probabilities_section(evaluations: Mapping[str, EvaluationResult]) -> Section:
    """The curves. `evaluations` are of the same rows, by name, best first."""
    cards = {name: found.judged.card for name, found in evaluations.items()}
    cards = {name: card for name, card in cards.items() if curves.has_probabilities(card)}
    if not cards:
        return Section("Probabilities", [])
    drawn = dict(list(cards.items())[:_MOST_CURVES])
    card, positive = next(iter(cards.values())), next(iter(evaluations.values())).positive
    blocks: list[Block] = []
    if len(drawn) < len(evaluations):
        blocks.append(f"The charts show the best systems that give probabilities: {', '.join(drawn)}.")
    if positive is not None and card.defines("roc_auc"):
        blocks += [
            _roc_chart(drawn, positive),
            _precision_recall_chart(drawn, positive),
            *_gains_charts(drawn, positive),
        ]
    blocks.append(_reliability_chart(drawn))
    # With a target, these two are drawn in its own section.
    if not card.kind.multi_label and card.target != "accuracy":
        blocks.append(_coverage_chart(drawn))
    elif card.kind.multi_label and card.target is None:
        blocks.append(_precision_recall_chart(drawn, None))
    if len(cards) > 1:
        errors = [(name, curves.expected_calibration_error(card)) for name, card in cards.items()]
        blocks.append(Table("Expected calibration error (lower is better)", ("system", "error"), errors))
    return Section("Probabilities", blocks)


def _roc_chart(cards: dict[str, Scorecard], positive: str) -> Chart:
    def in_use(card: Scorecard) -> tuple[float, float]:
        tally, label = card.tally, card.positive
        false_alarms = tally.assigned[label] - tally.hits[label]
        return float(false_alarms / (tally.rows - tally.support[label])), float(tally.recall[label])

    with drawing() as figure:
        axes = figure.subplots()
        axes.plot((0, 1), (0, 1), color=GREY, lw=1, ls=":")
        _draw(axes, cards, curves.roc_curve, in_use)
        axes.set(title="ROC curve", xlabel="False positive rate", ylabel="True positive rate", ylim=_UNIT)
        area = _each(cards, lambda card: card.value("roc_auc"))
        return Chart.of(figure, f"Finding “{positive}”. The area under the curve is {area}. {_DOT}")


def _precision_recall_chart(cards: dict[str, Scorecard], positive: str | None) -> Chart:
    def in_use(card: Scorecard) -> tuple[float, float]:
        tally, labels = card.tally, slice(None) if card.positive is None else card.positive
        hits = tally.hits[labels].sum()
        return hits / max(1, tally.support[labels].sum()), hits / max(1, tally.assigned[labels].sum())

    with drawing() as figure:
        axes = figure.subplots()
        _draw(axes, cards, curves.precision_recall_curve, in_use, drawstyle="steps-pre")
        axes.set(title="Precision against recall", xlabel="Recall", ylabel="Precision", ylim=_UNIT)
        if positive is None:
            axes.set(xlabel="Micro recall", ylabel="Micro precision")
            return Chart.of(figure, f"What each cut on probability would give, if all labels shared it. {_DOT}")
        area = _each(cards, lambda card: card.value("average_precision"))
        return Chart.of(figure, f"Finding “{positive}”. The average precision is {area}. {_DOT}")


def _gains_charts(cards: dict[str, Scorecard], positive: str) -> Iterator[Chart]:
    shares, tenth = np.linspace(0.02, 1, 50), np.array([0.1])
    for is_lift in (False, True):
        with drawing() as figure:
            axes, lines = figure.subplots(), list[Any]()
            axes.plot((0, 1), (1, 1) if is_lift else (0, 1), color=GREY, lw=1, ls=":")
            for index, card in enumerate(cards.values()):
                heights = curves.gains(card, shares) / (shares if is_lift else 1)
                lines += axes.plot(shares, heights, linestyle=_DASHES[index], color=PALETTE[index])
            add_legend(axes, lines, list(cards))
            title, height = (
                ("Lift", "Times as many as at random") if is_lift else ("Gains", "Share of the positives found")
            )
            axes.set(
                title=title, xlabel="Share of rows taken, likeliest first", ylabel=height, xlim=_UNIT, ylim=(0, None)
            )
            first = float(curves.gains(next(iter(cards.values())), tenth)[0])
            found = f"{10 * first:.1f} times as many as a random tenth" if is_lift else f"{first:.0%} of them"
            yield Chart.of(figure, f"Finding “{positive}”. The likeliest tenth of the rows holds {found}.")


def _coverage_chart(cards: dict[str, Scorecard]) -> Chart:
    with drawing() as figure:
        axes = figure.subplots()
        _draw(axes, cards, curves.coverage_curve, None)
        axes.set(title="Answering only the surest rows", xlabel="Share of rows answered", ylabel="Accuracy on those")
        axes.set_ylim(max(_UNIT[0], min(axes.get_ylim()[0], 0.95)), None)
        axes.set_ylim(None, min(axes.get_ylim()[1], 1 + 0.03 * (1 - axes.get_ylim()[0])))
        return Chart.of(figure, "The accuracy that could be had by leaving the least sure rows to a person.")


def _reliability_chart(cards: dict[str, Scorecard]) -> Chart:
    first = next(iter(cards.values()))
    with drawing(HALF, 3.5) as figure:
        axes, below = figure.subplots(2, sharex=True, height_ratios=(5, 1))
        axes.plot((0, 1), (0, 1), color=GREY, lw=1, ls=":")
        lines = []
        for index, card in enumerate(cards.values()):
            bins = curves.reliability(card)
            lines += axes.plot(bins.stated, bins.observed, **series(index), lw=1.2, zorder=9 - index)
        add_legend(axes, lines, list(cards))
        axes.set(title="Reliability", ylabel="Share that was right", xlim=_UNIT, ylim=_UNIT)
        bins = curves.reliability(first)
        edges = np.linspace(0, 1, curves.BINS + 1)
        below.hist(bins.stated, edges.tolist(), weights=bins.counts, color=BLUE, alpha=0.55, rwidth=0.9)
        most = int(bins.counts.max(initial=1))
        below.set_yticks([most], [f"{most:,}"])
        below.set(xlabel="Probability stated")
        below.grid(False)
        what = "each row's most probable class"
        if first.kind.multi_label:
            what = f"each pair of a row and a label above {curves.SMALLEST_PROBABILITY:g}"
        whose = "" if len(cards) == 1 else f" for {next(iter(cards))}"
        return Chart.of(
            figure,
            f"The probability of {what}, in {curves.BINS} bins. Points under the diagonal are too sure. Bars give the "
            f"bins' sizes{whose}, and small bins are noisy. "
            f"The expected calibration error is {_each(cards, curves.expected_calibration_error)}.",
        )


def _draw(
    axes: "Axes",
    cards: dict[str, Scorecard],
    curve_of: Callable[[Scorecard], Curve],
    in_use: Callable[[Scorecard], tuple[float, float]] | None,
    **style: Any,
) -> None:
    lines = []
    for index, card in enumerate(cards.values()):
        look: dict[str, Any] = {"color": PALETTE[index], "zorder": 9 - index}
        lines += axes.plot(*thinned(*curve_of(card)[:2]), linestyle=_DASHES[index], **look, **style)
        if in_use is not None:
            axes.plot(*in_use(card), "o", markersize=7, markeredgecolor="white", **look)
    axes.set_xlim(_UNIT)
    add_legend(axes, lines, list(cards))


def _each(cards: dict[str, Scorecard], measure: Callable[[Scorecard], float]) -> str:
    return ", ".join(f"{measure(card):.3f}{f' for {name}' if len(cards) > 1 else ''}" for name, card in cards.items())
