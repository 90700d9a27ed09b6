"""Names beside the dots of a chart, where they cover neither a dot nor each other."""

from collections.abc import Sequence
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from sortal.arrays import Array
from sortal.reports.figures import GREY

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_GAP, _LINE = 7, 13  # In points.
_LINES_AWAY = (0, -1, 1, -2, 2, -3, -4, -5, -6)


def name_dots(axes: "Axes", named: Sequence[tuple[str, float, float]], dots: Array) -> None:
    """Write each name at the nearest free place, if there is one. Call it last, as it lays the figure out."""
    from matplotlib.transforms import Bbox

    figure = axes.get_figure()
    assert figure is not None
    figure.draw_without_rendering()  # type: ignore[union-attr]
    scale, frame = figure.dpi / 72, axes.get_window_extent()
    centres, taken = axes.transData.transform(dots), list[Bbox]()
    for name, x, y in named:
        probe = axes.text(x, y, name, size=9)
        width, height = probe.get_window_extent().size
        probe.remove()
        across, up = axes.transData.transform((x, y))
        centred = np.clip(across - width / 2, frame.x0 + scale, frame.x1 - width - scale)
        for lines, left in product(_LINES_AWAY, (across + _GAP * scale, across - _GAP * scale - width, centred)):
            box = Bbox.from_bounds(left, up + lines * _LINE * scale - height / 2, width, height)
            inside = frame.contains(box.x0, box.y0) and frame.contains(box.x1, box.y1)
            if not inside or box.count_overlaps(taken) or box.padded(3 * scale).count_contains(centres):
                continue
            taken.append(box.padded(scale))
            # Anchored at the end nearest the dot, since the browser's font may be narrower.
            side, end = ("right", box.x1) if box.x1 < across else ("left", box.x0)
            if left == centred:
                side, end = "center", left + width / 2
            pointer = {"arrowstyle": "-", "color": GREY, "lw": 0.7, "shrinkA": 0, "shrinkB": 3} if lines else None
            offset = ((end - across) / scale, lines * _LINE)
            note = axes.annotate(
                name, (x, y), offset, textcoords="offset points", arrowprops=pointer, ha=side, va="center", size=9
            )
            note.set_in_layout(False)
            break
