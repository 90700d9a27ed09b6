"""Each label's F1 against its frequency."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sortal.arrays import Array
from sortal.errors import counted
from sortal.reports.figures import BLUE, FULL, GREY, NARROW, RED, Chart, drawing, number_log_axes, plain, tip_links
from sortal.results.evaluation import EvaluationResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_BARS = 20
_MOST_DOTS_NAMED = 5
_MOST_IN_A_TIP = 5
_GAP, _LINE, _CLEARANCE = 7, 15, 12  # In points.
_LINES_AWAY = (0, -1, 1, -2, 2, *range(-3, -24, -1))
_ANCHORS = {"left": 0.0, "center": 0.5, "right": 1.0}


class _Label(NamedTuple):
    name: str
    rows: int
    f1: float


def frequency_chart(evaluation: EvaluationResult, weakest: Sequence[str] = ()) -> Chart | None:
    """Named bars for a few labels. For many, a cloud with its trend, in which the first of `weakest` are named."""
    present = {name: _Label(name, one.support, one.f1) for name, one in evaluation.per_label.items() if one.support}
    labels = sorted(present.values(), key=lambda label: -label.rows)
    if not labels:
        return None
    if len(labels) <= MOST_BARS:
        return _bars(labels, FULL, narrow=_bars(labels, NARROW))
    named = [present[name] for name in weakest[:_MOST_DOTS_NAMED]]
    return _cloud(labels, named, FULL, narrow=_cloud(labels, named, NARROW))


def _bars(labels: Sequence[_Label], width: float, narrow: Chart | None = None) -> Chart:
    names, support, f1 = zip(*labels, strict=True)
    beside = width > NARROW  # On a phone, each name stands above its bar.
    with drawing(width, 0.75 + (0.28 if beside else 0.42) * len(names)) as figure:
        quality, frequency = figure.subplots(1, 2, sharey=True, width_ratios=(2 if beside else 2.6, 1))
        places, thickness = range(len(names)), 0.65 if beside else 0.36
        quality.bar_label(quality.barh(places, f1, thickness, color=BLUE), fmt="%.3f", padding=3)
        frequency.bar_label(frequency.barh(places, support, thickness, color="#b8c2cc"), fmt="{:,.0f}", padding=3)
        if beside:
            quality.set_yticks(places, [plain(name, 36) for name in names])
        else:
            quality.set_yticks([])
            for place, name in enumerate(names):
                quality.text(0.015, place - 0.22, plain(name, 34), va="bottom", in_layout=False)
        quality.set(xlabel="F1", xlim=(0, 1.13 if beside else 1.2), ylim=(len(names) - 0.4, -0.6 if beside else -0.8))
        quality.set_xticks(np.linspace(0, 1, 6 if beside else 3))
        frequency.set(xlabel="Rows with the label" if beside else "Rows", xticks=[])
        frequency.set_xlim(0, (1.3 if beside else 2) * support[0])
        frequency.spines["bottom"].set_visible(False)
        for axes in (quality, frequency):
            axes.tick_params(axis="y", length=0)
            axes.grid(False, axis="y")
        return Chart.of(figure, "F1 against label frequency, from the commonest label to the rarest.", narrow)


def _cloud(labels: Sequence[_Label], named: Sequence[_Label], width: float, narrow: Chart | None = None) -> Chart:
    sizes, values = np.array([label.rows for label in labels]), np.array([label.f1 for label in labels])
    # Labels that would land on one spot share a larger dot, which also bounds the size of the file.
    spots = defaultdict(list)
    for label in labels:
        spots[round(float(np.log10(label.rows)), 2), round(label.f1, 2)].append(label)
    shown = [next((label for label in named if label in spot), spot[0]) for spot in spots.values()]
    dots = np.array([(label.rows, label.f1) for label in shown])
    with drawing(width, 4.2 if width > NARROW else 4.8) as figure:
        axes = figure.subplots()
        octaves = np.log2(sizes).astype(int)
        bands = [octaves == octave for octave in np.unique(octaves)]
        trend = [sizes[band].mean() for band in bands], [values[band].mean() for band in bands]
        axes.plot(*trend, "-", color=GREY, zorder=0.9)
        areas = np.minimum(30 * np.sqrt([len(spot) for spot in spots.values()]), 200)
        colours = [(RED, 1.0) if label in named else (BLUE, 0.45) for label in shown]
        axes.scatter(dots[:, 0], dots[:, 1], areas, facecolors=colours, linewidths=0, urls=tip_links(len(dots)))
        span = max(1 - values.min(), 0.1)
        axes.set(xscale="log", xlabel="Rows with the label", ylabel="F1")
        low = 1 - span * (1.3 if width > NARROW else 1.45)  # The space under the lowest dot is for names.
        axes.set(xlim=(sizes.min() / 1.5, sizes.max() * 1.5), ylim=(low, 1 + 0.05 * span))
        axes.set_yticks([tick for tick in axes.get_yticks() if max(0, low) - 1e-9 <= tick <= 1 + 1e-9])
        name_dots(figure, [(plain(label.name, 40), label.rows, label.f1) for label in named], dots)
        return Chart.of(
            figure,
            f"F1 against label frequency, for the {len(labels):,} labels that occur in these rows. "
            + ("The weakest are orange. " if named else "")
            + "Point at a dot, or tap it, for its name. A larger dot holds several labels. The line is the mean F1 "
            "within each doubling of frequency.",
            narrow,
            [_tip(spot) for spot in spots.values()],
        )


def _tip(labels: Sequence[_Label]) -> str:
    told = [f"{one.name}: F1 {one.f1:.3f}, {counted(one.rows, 'row')}" for one in labels[:_MOST_IN_A_TIP]]
    return "; ".join(told) + (f"; and {len(labels) - len(told):,} more" if len(labels) > len(told) else "")


def name_dots(figure: "Figure", named: Sequence[tuple[str, float, float]], dots: Array) -> None:
    """Write each name at the nearest free place, if there is one. Call it last, as it lays the figure out."""
    from matplotlib.transforms import Bbox

    (axes,) = figure.axes
    number_log_axes(figure)
    figure.draw_without_rendering()
    scale, frame = figure.dpi / 72, axes.get_window_extent()
    centres, taken, pointers = axes.transData.transform(dots), list[Bbox](), np.empty((0, 2))
    for name, x, y in sorted(named, key=lambda one: -one[2]):  # Pointers run down, so high dots have least room.
        probe = axes.text(x, y, name, size=9)
        width, height = probe.get_window_extent().size
        probe.remove()
        dot = axes.transData.transform((x, y))
        centred = np.clip(dot[0] - width / 2, frame.x0 + scale, frame.x1 - width - scale)
        lefts = {"left": dot[0] + _GAP * scale, "right": dot[0] - _GAP * scale - width, "center": centred}
        places, others = [], centres[np.hypot(*(centres - dot).T) > scale]
        for lines, (side, left) in product(_LINES_AWAY, lefts.items()):
            box = Bbox.from_bounds(left, dot[1] + lines * _LINE * scale - height / 2, width, height)
            inside = frame.contains(box.x0, box.y0) and frame.contains(box.x1, box.y1)
            if inside and not box.count_overlaps(taken) and not box.padded(3 * scale).count_contains(centres):
                # Anchored at the end nearest the dot, since the browser's font may be narrower.
                anchor = np.array([left + _ANCHORS[side] * width, box.y0 + height / 2])
                pointer = np.linspace(dot, anchor, 30)
                crosses = box.count_contains(pointers) or any(other.count_contains(pointer) for other in taken)
                # With no pointer, a name is read as that of the nearest dot.
                crowded = box.padded(_CLEARANCE * scale).count_contains(others)
                if lines or not crowded:
                    places.append(((bool(crosses), bool(crowded)), lines, side, box, pointer))
        if not places:
            continue
        _, lines, side, box, pointer = min(places, key=lambda place: place[0])
        taken.append(box)
        pointers = np.concatenate([pointers, pointer])
        look = {"arrowstyle": "-", "color": GREY, "lw": 0.7, "shrinkB": 3, "relpos": (_ANCHORS[side], 0.5)}
        offset = tuple((pointer[-1] - dot) / scale)
        note = axes.annotate(name, (x, y), offset, textcoords="offset points", arrowprops=look if lines else None)
        note.set(ha=side, va="center", size=9, in_layout=False)
