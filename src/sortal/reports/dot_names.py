"""Names beside the dots of a chart, where they cover neither a dot nor each other."""

from collections.abc import Sequence
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from sortal.arrays import Array
from sortal.reports.figures import GREY, number_log_axes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_GAP, _LINE, _CLEARANCE = 7, 15, 12  # In points.
_LINES_AWAY = (0, -1, 1, -2, 2, *range(-3, -24, -1))
_ANCHORS = {"left": 0.0, "center": 0.5, "right": 1.0}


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
