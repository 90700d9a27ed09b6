"""What a stated accuracy, precision or recall costs, and what other cuts would give."""

from typing import NamedTuple

import numpy as np

from sortal.arrays import Array
from sortal.metrics import curves
from sortal.reports.figures import BLUE, GREY, INK, RED, Chart, add_legend, drawing, thinned
from sortal.reports.layout import Section
from sortal.results.estimate import TargetReport
from sortal.results.evaluation import EvaluationResult
from sortal.wording.display import Table

_OTHER_RATES = (0.5, 0.7, 0.8, 0.9, 0.95, 0.97, 0.99)
_FEWEST_ANSWERS = 10


class _Rate(NamedTuple):
    title: str
    by_cut: Array
    in_use: float | None


def target_section(evaluation: EvaluationResult, target: TargetReport | None) -> Section:
    """Empty for a model without a target. Without `target`, the stated rate and the cut are not marked."""
    card, found = evaluation.judged.card, evaluation.metrics
    if card.target is None:
        return Section("The target", [])
    if card.target == "accuracy":
        curve = curves.coverage_curve(card)
        aim = _Rate("Accuracy when answered", curve.y, found["accuracy_when_answered"])
        cost = _Rate("Share of rows answered", curve.x, found["coverage"])
    else:
        curve = curves.precision_recall_curve(card)
        rates = _Rate("Precision", curve.y, found["precision"]), _Rate("Recall", curve.x, found["recall"])
        aim, cost = rates if card.target == "precision" else rates[::-1]
    if not len(curve.thresholds):
        return Section("The target", [outcome_sentence(evaluation, target)])
    return Section(
        "The target",
        [
            outcome_sentence(evaluation, target),
            _trade_off_chart(aim, cost, target),
            _cut_chart(curve.thresholds, aim, cost, target),
            _other_targets(curve, aim, cost),
        ],
    )


def outcome_sentence(evaluation: EvaluationResult, target: TargetReport | None) -> str:
    kind = evaluation.judged.card.target

    def rate(name: str) -> str:
        value = evaluation.metrics[name]
        return "undefined" if value is None else f"{value:.1%}"

    if kind == "accuracy":
        outcome = f"It answers {rate('coverage')} of these rows, with accuracy {rate('accuracy_when_answered')}."
    else:
        outcome = f"On these rows, its precision is {rate('precision')} and its recall {rate('recall')}."
    if target is None:
        return f"The model was trained to meet a stated {kind}. {outcome}"
    aim, cut = target.wording, f"probability {target.cut:.3g}"
    if target.reachable:
        return f"For {aim}, the model cuts at {cut}. {outcome}"
    return f"In training, {aim} was out of reach, and the closest cut was at {cut}. {outcome}"


def _trade_off_chart(aim: _Rate, cost: _Rate, target: TargetReport | None) -> Chart:
    with drawing() as figure:
        axes = figure.subplots()
        marks = {"every cut": axes.plot(*thinned(cost.by_cut, aim.by_cut), color=BLUE)[0]}
        if target is not None:
            marks[f"target {target.rate:.1%}"] = axes.axhline(target.rate, color=GREY, lw=1.2, ls="--")
        if aim.in_use is not None and cost.in_use is not None:
            (marks["the model"],) = axes.plot(cost.in_use, aim.in_use, "o", color=RED, markersize=8, mec="white")
        low = min(max(axes.get_ylim()[0], -0.02), 0.95)
        axes.set(title="What the target costs", xlabel=cost.title, ylabel=aim.title)
        axes.set(xlim=(-0.02, 1.02), ylim=(low, 1 + 0.03 * (1 - low)))
        add_legend(axes, list(marks.values()), list(marks), columns=3)
        return Chart.of(
            figure, "The dot is what the model's answers gave. Its cut came from other rows, so it may miss the target."
        )


def _cut_chart(cuts: Array, aim: _Rate, cost: _Rate, target: TargetReport | None) -> Chart:
    with drawing() as figure:
        axes = figure.subplots()
        marks = {
            rate.title: axes.plot(*thinned(cuts, rate.by_cut), color=colour, ls=dashes)[0]
            for rate, colour, dashes in ((aim, BLUE, "-"), (cost, RED, "--"))
        }
        if target is not None:
            marks[f"The model's cut, {target.cut:.3g}"] = axes.axvline(target.cut, color=INK, lw=1.2, ls=":")
        axes.set(title="Moving the cut", xlabel="Cut on probability", xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        if target is not None and 1e-9 < target.cut < 0.05:  # On an even scale, it would lie along the axis.
            axes.set(xscale="log", xlim=(target.cut / 20, 1.1))
        add_legend(axes, list(marks.values()), list(marks))
        return Chart.of(figure, "Both rates, if every answer at or above a probability were accepted.")


def _other_targets(curve: curves.Curve, aim: _Rate, cost: _Rate) -> Table | None:
    """For each round rate, the cut that meets it at the least cost."""
    rows = {}
    for rate in _OTHER_RATES:
        meeting = np.flatnonzero((aim.by_cut >= rate) & (curve.accepted >= _FEWEST_ANSWERS))
        if len(meeting):
            at = meeting[np.argmax(cost.by_cut[meeting])]
            rows[at] = (f"{rate:.0%}", float(aim.by_cut[at]), float(cost.by_cut[at]), f"{curve.thresholds[at]:.3g}")
    headers = ("target", aim.title.lower(), cost.title.lower(), "cut")
    return Table("Other targets, with cuts chosen in hindsight", headers, list(rows.values())) if rows else None
