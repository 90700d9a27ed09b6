"""How each label fared."""

import numpy as np

from sortal.reports.figures import BLUE, FULL, RED, Chart, drawing, plain
from sortal.reports.layout import Section
from sortal.results.display import Table
from sortal.results.evaluation import EvaluationResult, unknown_labels_notice

_MOST_NAMED = 20
_MOST_LISTED = 5000


def labels_section(evaluation: EvaluationResult, title: str = "Labels") -> Section:
    scores = sorted(evaluation.per_label.items(), key=lambda item: -item[1].support)
    rows = [(name, s.support, s.precision, s.recall, s.f1) for name, s in scores[:_MOST_LISTED]]
    heading = "Every label" if len(rows) == len(scores) else f"The {len(rows):,} commonest of {len(scores):,} labels"
    unknown = evaluation.unknown_labels
    missed = [name for name in unknown if evaluation.per_label[name].support]
    known = evaluation.judged.names[: len(evaluation.judged.names) - len(unknown)]
    return Section(
        title,
        [
            unknown_labels_notice(missed, known) if missed else None,
            frequency_chart(evaluation),
            Table(heading, ("label", "rows", "precision", "recall", "F1"), rows),
        ],
    )


def frequency_chart(evaluation: EvaluationResult) -> Chart | None:
    """F1 against frequency: named bars for a few labels, and a cloud with its trend for many."""
    present = [(name, scores.support, scores.f1) for name, scores in evaluation.per_label.items() if scores.support]
    if not present:
        return None
    names, support, f1 = zip(*sorted(present, key=lambda label: -label[1]), strict=True)
    if len(names) <= _MOST_NAMED:
        with drawing(FULL, 0.75 + 0.28 * len(names)) as figure:
            quality, frequency = figure.subplots(1, 2, sharey=True, width_ratios=(2, 1))
            places = range(len(names))
            quality.bar_label(quality.barh(places, f1, 0.65, color=BLUE), fmt="%.3f", padding=3)
            frequency.bar_label(frequency.barh(places, support, 0.65, color="#b8c2cc"), fmt="{:,.0f}", padding=3)
            quality.set_yticks(places, [plain(name) for name in names])
            quality.set(xlabel="F1", xlim=(0, 1.13), ylim=(len(names) - 0.4, -0.6))
            frequency.set(xlabel="Rows with the label", xlim=(0, 1.3 * support[0]), xticks=[])
            frequency.spines["bottom"].set_visible(False)
            for axes in (quality, frequency):
                axes.tick_params(axis="y", length=0)
                axes.grid(False, axis="y")
            return Chart.of(figure, "F1 against label frequency, from the commonest label to the rarest.")

    sizes, values = np.array(support), np.array(f1)
    with drawing(FULL, 3.8) as figure:
        axes = figure.subplots()
        # Labels that would land on one spot share a larger dot, which also bounds the size of the file.
        spots, counts = np.unique(np.round([np.log10(sizes), values], 2), axis=1, return_counts=True)
        areas = np.minimum(18 * np.sqrt(counts), 200)
        axes.scatter(10 ** spots[0], spots[1], areas, color=BLUE, alpha=0.45, linewidths=0)
        octaves = np.log2(sizes).astype(int)
        bands = [octaves == octave for octave in np.unique(octaves)]
        axes.plot([sizes[band].mean() for band in bands], [values[band].mean() for band in bands], "D-", color=RED)
        axes.set(xscale="log", xlabel="Rows with the label", ylabel="F1", ylim=(-0.05, 1.05))
        axes.set_xlim(sizes.min() / 1.5, sizes.max() * 1.5)
        return Chart.of(
            figure,
            f"F1 against label frequency, for the {len(names):,} labels that occur in these rows. A larger dot holds "
            "several labels. The line is the mean F1 within each doubling of frequency.",
        )
