"""A user's text with some words marked as being for or against a label."""

from collections.abc import Iterable
from html import escape
from typing import TYPE_CHECKING, Self

from sortal.wording.display import printable

if TYPE_CHECKING:
    from rich.text import Text

_TERMINAL_STYLES = {0: "", 1: "bold green", -1: "underline red"}
_PAGE_STYLES = {1: "background:#b7e4c7;color:#000", -1: "background:#ffd0c7;color:#000;text-decoration:underline"}


class Highlighted(str):
    """As a string it reads `my [+card] has [-not] come`, which needs no colour."""

    pieces: list[tuple[str, int]]
    """The whole text, in runs that are for (1), against (−1) or unmarked (0)."""

    @classmethod
    def of(cls, text: str, marks: Iterable[tuple[int, int, int]]) -> Self:
        """The marked text, from (start, end, sign).

        Marks of one sign that touch are joined, as Chinese characters are.
        """
        pieces: list[tuple[str, int]] = []
        done = 0
        for start, end, sign in sorted(marks):
            if end <= done:
                continue
            if start > done:
                pieces.append((text[done:start], 0))
            before = pieces.pop()[0] if pieces and pieces[-1][1] == sign else ""
            pieces.append((before + text[max(start, done) : end], sign))
            done = end
        pieces.append((text[done:], 0))
        made = cls("".join(f"[{'+' if sign > 0 else '-'}{run}]" if sign else run for run, sign in pieces))
        made.pieces = pieces
        return made

    def coloured(self) -> "Text":
        from rich.text import Text

        return Text.assemble(*((printable(run), _TERMINAL_STYLES[sign]) for run, sign in self.pieces))

    def html(self) -> str:
        runs = (("<br>".join(escape(printable(line)) for line in run.split("\n")), sign) for run, sign in self.pieces)
        marked = (f'<mark style="{_PAGE_STYLES[sign]}">{run}</mark>' if sign else run for run, sign in runs)
        # The classes keep a notebook from reading $…$ as mathematics.
        return f'<p dir="auto" class="tex2jax_ignore mathjax_ignore">{"".join(marked)}</p>'
