"""Matplotlib figures in one style, as SVG whose text stays text."""

import io
import re
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any
from unicodedata import east_asian_width

import numpy as np

from sortal.arrays import Array
from sortal.reports.fitting import fit_legends, make_narrow, wrap_titles
from sortal.wording.display import printable

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay apart under colour blindness. Their yellow is too pale for a line.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
BLUE, RED = PALETTE[:2]
INK, GREY, PALE = "#1f2933", "#7b8794", "#e9ecef"
HALF, FULL = 4.6, 8.0
"""Widths in inches. Two charts of half width share a line where the screen allows."""
NARROW = 4.0
"""The width at which a chart wider than `HALF` is drawn again, for a phone."""

_MOST_POINTS = 400
_MARKERS = "osD^vPX*"
_DASHES = ("-", "--", ":")
_STYLE = {
    "svg.fonttype": "none",  # The browser draws the text, so every script has its glyphs.
    "text.parse_math": False,
    "font.size": 9.5,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": "medium",
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.formatter.useoffset": False,
    "grid.color": PALE,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "lines.linewidth": 1.6,
    "lines.markersize": 4.5,
    "legend.frameon": False,
    "legend.fontsize": 9,
}
_ONE_AT_A_TIME = threading.RLock()  # Matplotlib's settings belong to the whole process.


@contextmanager
def drawing(width: float = HALF, height: float = 3.5) -> Iterator["Figure"]:
    """An empty figure. Draw on it and call `Chart.of` inside the block, where the style holds."""
    from matplotlib.figure import Figure

    with _styled():
        yield Figure((width, height), layout="constrained")


@dataclass(frozen=True)
class Chart:
    svg: str
    caption: str
    width: float
    narrow: "Chart | None" = None
    """What a phone shows instead."""

    @classmethod
    def of(cls, figure: "Figure", caption: str, narrow: "Chart | None" = None, tips: Sequence[str] = ()) -> "Chart":
        """The chart. A wide figure is also rearranged for a phone, unless `narrow` was drawn for that."""
        width = float(figure.get_figwidth())
        if narrow is None and width > HALF:
            with _styled():
                small = deepcopy(figure)
                number_log_axes(small)
                make_narrow(small, NARROW)
            narrow = cls.of(small, caption, tips=tips)
        return cls(_svg(figure, caption + " narrow" * (width == NARROW), tips), caption, width, narrow)


def series(index: int) -> dict[str, Any]:
    """Keywords for `plot` that tell up to 21 lines apart, in grey print too."""
    turn, place = divmod(index, len(PALETTE))
    marker, dashes = _MARKERS[index % len(_MARKERS)], _DASHES[turn % len(_DASHES)]
    return {"color": PALETTE[place], "marker": marker, "linestyle": dashes}


def add_legend(
    axes: "Axes", lines: Sequence["Artist"], names: Sequence[str], always: bool = False, columns: int | None = None
) -> None:
    """Under the figure, where it hides no data. A single line needs none, unless `always`."""
    if always or len(lines) > 1:
        labels = [plain(name, 44) for name in names]
        columns = columns or (2 if max(map(len, labels)) > 8 else 4)
        axes.figure.legend(lines, labels, loc="outside lower center", ncols=columns, columnspacing=1)


def tip_links(count: int) -> list[str]:
    """The `urls` for a scatter of `count` dots, which `Chart.of` replaces with its `tips`."""
    return [f"#tip-{index}" for index in range(count)]


def thinned(x: Array, y: Array) -> tuple[Array, Array]:
    """Points evenly spaced along a curve, so that a million rows make no larger a file than a thousand."""
    if len(x) <= _MOST_POINTS:
        return x, y
    along = np.append(0, np.cumsum(np.hypot(np.diff(x), np.diff(y))))
    kept = np.searchsorted(along, np.linspace(0, along[-1], _MOST_POINTS))
    kept = np.unique(np.concatenate([kept, np.maximum(kept - 1, 0), [len(along) - 1]]))
    return x[kept], y[kept]


def plain(text: object, most: int = 28) -> str:
    """A user's text for a figure: control characters as escapes, and its middle cut out if it is too wide."""
    whole = printable(text)
    width = sum(2 if east_asian_width(character) in "WF" else 1 for character in whole)
    if width <= most:
        return whole
    kept = max(1, (most - 1) * len(whole) // width // 2)
    return f"{whole[:kept]}…{whole[-kept:]}"


def _svg(figure: "Figure", salt: str, tips: Sequence[str]) -> str:
    written = io.StringIO()
    # A salt makes the ids repeatable, and keeps them apart from those of other charts on a page.
    with _styled({"svg.hashsalt": printable(salt)}):
        number_log_axes(figure)
        fit_legends(figure)
        wrap_titles(figure)
        figure.savefig(written, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    svg = written.getvalue()
    svg = re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :])
    return re.sub(
        r'(?s)<a [^>]*href="#tip-(\d+)"[^>]*>(.*?)</a>',
        lambda link: f'<g class="dot"><title>{escape(printable(tips[int(link[1])]))}</title>{link[2]}</g>',
        svg,
    )


@contextmanager
def _styled(extra: dict[str, Any] | None = None) -> Iterator[None]:
    from matplotlib import rcsetup, style

    colours = {"axes.prop_cycle": rcsetup.cycler(color=PALETTE)}
    with _ONE_AT_A_TIME, style.context(["default", _STYLE | colours | (extra or {})]), warnings.catch_warnings():
        # Matplotlib's own font only measures the text.
        warnings.filterwarnings("ignore", r"(?s)Glyph \d+ .*missing from|Matplotlib currently does not support")
        yield


def number_log_axes(figure: "Figure") -> None:
    """Label logarithmic axes with plain numbers. Their usual labels are mathtext, which is switched off."""
    from matplotlib.ticker import FuncFormatter, LogFormatter, LogLocator, NullFormatter

    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        if not isinstance(axis.get_major_formatter(), LogFormatter):
            continue
        axis.set_major_formatter(FuncFormatter(lambda value, _: _tick_text(value)))
        axis.set_minor_formatter(NullFormatter())
        low, high = sorted(axis.get_view_interval())
        if axis.get_scale() == "log" and high < 200 * low:
            axis.set_major_locator(LogLocator(subs=(1, 2, 5)))


def _tick_text(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e6 else re.sub(r"e\+?(-?)0*", r"e\1", f"{value:g}")
