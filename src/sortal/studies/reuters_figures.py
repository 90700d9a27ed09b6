"""Li and Yang's four figures, from this run."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes

from sortal.objective.losses import HINGE, LOGISTIC, SIGMOID_SQUARED, SQUARED
from sortal.reports.figures import BLUE, FULL, GREY, RED, Chart, add_legend, drawing, series
from sortal.results.comparison import System
from sortal.studies.reuters_claims import UNPENALISED, Sweep

_METRICS = {"micro_f1": "Micro-F1", "macro_f1": "Macro-F1"}


def losses() -> Chart:
    margins = np.linspace(-2, 3, 251)
    smooth = {"LLSF": SQUARED, "LR": LOGISTIC, "NNet": SIGMOID_SQUARED, "SVM": HINGE}
    curves = {name: loss.value(margins) for name, loss in smooth.items()}
    curves |= {"Rocchio; positives in Prototype and NB": -margins, "Negatives in Prototype and NB": 0 * margins}
    with drawing(FULL, 4.4) as figure:
        axes = figure.subplots()
        axes.plot(margins, margins < 0, color="black", drawstyle="steps-post", lw=2.4, label="0-1 loss")
        for index, (name, curve) in enumerate(curves.items()):
            axes.plot(margins, curve, color=series(index)["color"], ls="-" if name in smooth else "--", label=name)
        axes.set(xlabel="Margin m = y·xβ", ylabel="Loss", xlim=(-2, 3), ylim=(-1.5, 4))
        figure.legend(loc="outside lower center", ncols=4)
        return Chart.of(figure, "Figure 1. What one training row costs. Rocchio is drawn with b = N₋/N₊.")


def eight(systems: Mapping[str, System], for_micro: Sequence[System]) -> Chart:
    with drawing(FULL, 3.8) as figure:
        axes = figure.subplots()
        _bars(axes, for_micro, "micro_f1", -0.2, BLUE, "Micro-F1")
        _bars(axes, list(systems.values()), "macro_f1", 0.2, RED, "Macro-F1")
        axes.set_xticks(range(len(systems)), list(systems))
        figure.legend(loc="outside lower center", ncols=2)
        return Chart.of(figure, "Figure 2. The eight classifiers on the test set, with 95% intervals.")


def sweeps(found: Mapping[str, Sweep], papers: Mapping[str, float]) -> Chart:
    with drawing(FULL, 3.8) as figure:
        for axes, (metric, title) in zip(figure.subplots(1, 2), _METRICS.items(), strict=True):
            lines = []
            for index, (name, sweep) in enumerate(found.items()):
                values, penalties = [point[metric] for point in sweep], [point["penalty"] for point in sweep]
                lines += axes.plot(values, **series(index))
                chosen = penalties.index(papers[name])
                axes.plot(chosen, values[chosen], "o", color=series(index)["color"], fillstyle="none", markersize=11)
            axes.set_xticks(range(len(penalties)), [f"{p:.0e}".replace("e-0", "e-") if p else "0" for p in penalties])
            axes.set(title=title, xlabel="λ")
        add_legend(axes, lines, list(found))
        return Chart.of(
            figure,
            "Figure 3. Quality against λ, on a third of the training rows that was held out. Rings mark the paper's "
            "choices. Near λ = 0 the solver stops at its iteration cap, which itself acts as a mild penalty.",
        )


def with_and_without(systems: Mapping[str, System]) -> Chart:
    with drawing(FULL, 3.4) as figure:
        for axes, (metric, title) in zip(figure.subplots(1, 2), _METRICS.items(), strict=True):
            _bars(axes, [systems[name] for name in UNPENALISED.values()], metric, -0.2, GREY, "λ = 0")
            _bars(axes, [systems[name] for name in UNPENALISED], metric, 0.2, BLUE, "The paper's λ")
            axes.set(title=title, xticks=range(len(UNPENALISED)), xticklabels=UNPENALISED)
        figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)
        return Chart.of(
            figure,
            "Figure 4. With and without the penalty, on the test set. The paper set its runs against other authors' "
            "published scores. Our own runs at λ = 0 stand in for those.",
        )


def _bars(axes: Axes, systems: Sequence[System], metric: str, shift: float, colour: str, label: str) -> None:
    places, values = np.arange(len(systems)) + shift, [system.metrics[metric] for system in systems]
    lows, highs = np.transpose([system.intervals[metric] for system in systems])
    axes.bar(places, values, 0.38, color=colour, label=label)
    axes.vlines(places, lows, highs, color="black", lw=1)
    for place, value, high in zip(places, values, highs, strict=True):
        axes.text(place, max(value, high) + 0.012, f"{value:.3f}", ha="center", size=8)
    axes.set_ylim(0, 1.05)
    axes.grid(False, axis="x")
