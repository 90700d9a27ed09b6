"""Rearranging a figure so that all of it fits its width."""

import math
import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_LONGEST_TICK = 17
_MOST_UPRIGHT_CHARACTERS = 36
_PANEL_HEIGHT, _SMALL_PANEL_HEIGHT = 2.9, 2.0


def fit_legends(figure: "Figure") -> None:
    """Give a legend that is wider than the figure fewer columns, and the figure the height that this takes."""
    for legend in list(figure.legends):
        entries = [(mark, text) for mark, text in zip(legend.legend_handles, legend.get_texts(), strict=True) if mark]
        handles, names = [mark for mark, _ in entries], [text.get_text() for _, text in entries]
        height = legend.get_window_extent().height
        for columns in range(min(len(names), 3), 0, -1):
            if legend.get_window_extent().width <= 0.97 * figure.bbox.width:
                break
            figure.legends.remove(legend)  # In a copied figure, `legend.remove` would look in the original.
            legend = figure.legend(handles, names, loc="outside lower center", ncols=columns, columnspacing=1)
        figure.set_figheight(figure.get_figheight() + (legend.get_window_extent().height - height) / figure.dpi)


def wrap_titles(figure: "Figure") -> None:
    """The layout makes room for the height of titles and axis labels, but not for their width."""
    from matplotlib.text import Text

    for axes in figure.axes:
        titles = {axes.get_title(side) for side in ("left", "center", "right")} - {""}
        for child in (axes.xaxis.label, *axes.get_children()):
            if isinstance(child, Text) and (child is axes.xaxis.label or child.get_text() in titles):
                child.set_wrap(True)


def make_narrow(figure: "Figure", width: float) -> None:
    """Shrink the figure to `width` while its text keeps its size: panels go under each other, and long names wrap."""
    panels, height = figure.axes, figure.get_figheight()
    if len(panels) > 1 and all(axes.get_subplotspec() for axes in panels):
        columns = 1 if len(panels) <= 3 else 2
        grid = figure.add_gridspec(math.ceil(len(panels) / columns), columns)
        for place, axes in enumerate(panels):
            axes.set_subplotspec(grid[divmod(place, columns)])
            if columns > 1:
                axes.set_title(wrapped(axes.get_title("left"), _LONGEST_TICK), loc="left")
        height = grid.nrows * (_PANEL_HEIGHT if columns == 1 else _SMALL_PANEL_HEIGHT) + 0.5 * len(figure.legends)
    for axes in panels:
        height = max(height, _wrap_row_names(axes))
        _space_out_ticks(axes)
    figure.set_size_inches(width, height)


def wrapped(name: str, most: int) -> str:
    """The name in lines of about `most` characters, broken after spaces and punctuation where it has them."""
    lines = [""]
    for piece in re.findall(rf"[^ _/+-]{{1,{most}}}[ _/+-]?|.", name):
        if lines[-1] and len((lines[-1] + piece).rstrip()) > most:
            lines.append("")
        lines[-1] += piece
    return "\n".join(line.strip() for line in lines)


def _wrap_row_names(axes: "Axes") -> float:
    """The height that the axes need once their names are wrapped."""
    names = [label.get_text() for label in axes.get_yticklabels()]
    if max(map(len, names), default=0) <= _LONGEST_TICK:
        return 0
    names = [wrapped(name, _LONGEST_TICK) for name in names]
    axes.set_yticks(axes.get_yticks(), names)
    return 0.9 + len(names) * (0.22 + 0.17 * max(name.count("\n") for name in names))


def _space_out_ticks(axes: "Axes") -> None:
    from matplotlib.ticker import AutoLocator, FixedLocator

    locator, labels = axes.xaxis.get_major_locator(), axes.get_xticklabels()
    if isinstance(locator, AutoLocator):
        locator.set_params(nbins=4)
    elif isinstance(locator, FixedLocator):
        longest = max((len(label.get_text()) for label in labels), default=0)
        if longest * len(labels) > _MOST_UPRIGHT_CHARACTERS:
            for label in labels:
                label.set(rotation=45, horizontalalignment="right", rotation_mode="anchor")
            for value in axes.texts:  # Those on top of bars are as crowded as the ticks.
                value.set(rotation=90, verticalalignment="bottom")
