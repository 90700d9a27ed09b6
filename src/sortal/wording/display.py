"""Results as tables and sentences, for a terminal, `print` or a notebook. Users' text is never markup."""

import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any, TypeAlias

from sortal.errors import unknown_choice
from sortal.messages import Message, joined, with_flags

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

    from sortal.data.warnings import DataWarning

# Control characters, line separators, lone surrogates, and the marks that reverse the direction of text.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    """The text, with what a terminal would obey spelled out as escapes."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def shown(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.4f}" if abs(cell) < 1000 else f"{cell:,.0f}"
    if isinstance(cell, int):
        return f"{cell:,}"
    return "" if cell is None else printable(cell)


@dataclass(frozen=True)
class Table:
    title: str
    headers: Sequence[str]
    """Empty for a list of names and values."""
    rows: Sequence[Sequence[object]]

    def holds_numbers(self, column: int) -> bool:
        return bool(self.headers) and any(isinstance(row[column], int | float) for row in self.rows)


Part: TypeAlias = Table | str


class Caution(Message):
    """A paragraph that must stand out."""

    def coloured(self) -> "Text":
        from rich.text import Text

        return Text(printable(self), "yellow")


def cautions(warnings: Iterable["DataWarning"]) -> list[Message]:
    return [joined("", ("Warning: ", warning.message), Caution) for warning in warnings]


def in_flags(part: Part) -> Part:
    """A paragraph or a table as the command line words it."""
    if isinstance(part, Table):
        return Table(with_flags(part.title), part.headers, [with_flags(list(row)) for row in part.rows])
    return Caution(part.flags) if isinstance(part, Caution) else with_flags(part)


class Displayed:
    """A result that prints as tables."""

    def parts(self) -> list[Part]:
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        raise NotImplementedError

    def to_frame(self, library: str = "polars") -> Any:
        """Its main table, as a Polars frame or, with "pandas", a pandas one."""
        return as_frame(self._frame_rows(), library)

    def _frame_rows(self) -> list[dict[str, Any]]:
        table = next((part for part in self.parts() if isinstance(part, Table) and part.headers), None)
        return [] if table is None else [dict(zip(table.headers, row, strict=True)) for row in table.rows]

    def __repr__(self) -> str:
        from rich.console import Console

        written = io.StringIO()
        draw(self.parts(), Console(file=written, width=110, color_system=None, force_jupyter=False))
        return written.getvalue().rstrip("\n")

    def _repr_html_(self) -> str:
        return parts_html(self.parts())


def as_frame(rows: Sequence[Mapping[str, Any]], library: str) -> Any:
    import narwhals

    if library not in ("polars", "pandas"):
        raise unknown_choice("library", library, ("polars", "pandas"))
    names = dict.fromkeys(name for row in rows for name in row)
    columns = {name: [row.get(name) for row in rows] for name in names}
    return narwhals.from_dict(columns, backend="pandas" if library == "pandas" else "polars").to_native()


def draw(parts: Sequence[Part], console: "Console") -> None:
    from rich.segment import Segments
    from rich.table import Table as RichTable
    from rich.text import Text

    for index, part in enumerate(parts):
        if index:
            console.print()
        if isinstance(part, str):
            in_colour = console.color_system and not console.no_color and hasattr(part, "coloured")
            console.print(part.coloured() if in_colour else Text(printable(part)), soft_wrap=True)  # type: ignore[attr-defined]
            continue
        if part.title:
            console.print(Text(printable(part.title), "bold"), soft_wrap=True)
        if not (part.headers or part.rows):
            continue
        table = RichTable(box=None, show_header=bool(part.headers), header_style="dim", padding=(0, 0, 0, 2))
        for column, header in enumerate(part.headers or ("", "")):
            numbers = part.holds_numbers(column)
            justify = "right" if numbers else "left"
            table.add_column(Text(printable(header)), justify=justify, overflow="fold", no_wrap=numbers)  # type: ignore[arg-type]
        for row in part.rows:
            table.add_row(*(Text(shown(cell)) for cell in row))
        for line in console.render_lines(table, pad=False):
            while line and not line[-1].text.strip():  # Padding would leave spaces at the ends of lines.
                line.pop()
            console.print(Segments([*line[:-1], *(end._replace(text=end.text.rstrip()) for end in line[-1:])]))
            console.print()


def parts_html(parts: Sequence[Part]) -> str:
    return "".join(map(part_html, parts))


def part_html(part: Part) -> str:
    if isinstance(part, str):
        text = escape(printable(part))
        return f"<p><strong>{text}</strong></p>" if isinstance(part, Caution) else f"<p>{text}</p>"

    def row(tag: str, cells: Sequence[object]) -> str:
        sides = ("right" if part.holds_numbers(column) else "left" for column in range(len(cells)))
        pairs = zip(sides, cells, strict=True)
        return "<tr>" + "".join(f'<{tag} style="text-align:{s}">{escape(shown(c))}</{tag}>' for s, c in pairs) + "</tr>"

    body = "".join(row("td", cells) for cells in part.rows)
    return f"<table><caption>{escape(printable(part.title))}</caption>{row('th', part.headers)}{body}</table>"
