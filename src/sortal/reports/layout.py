"""One HTML file from sections of prose, tables and charts. It needs nothing outside itself."""

import re
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from importlib.resources import files
from itertools import groupby
from typing import TypeAlias

from sortal.data.warnings import DataWarning
from sortal.remedies import QUOTED
from sortal.reports.figures import HALF, Chart
from sortal.wording.display import Caution, Table, cautions, printable, shown

_VALUE = r" (?:auto|macro-f1|TRUTH ANSWER V)\b"
# What stands in quotes is the user's own, and is passed over.
_CODE = rf"(?<!\w)(?:{QUOTED})|`(?P<command>sortal [a-z]+)`|(?<![^\s(])(?P<flag>--[a-z][a-z-]{{1,20}}(?:{_VALUE})?)"


@dataclass(frozen=True)
class Folded:
    """Detail that shows when its summary is clicked, and in print."""

    summary: str
    blocks: Sequence["Block"]


Block: TypeAlias = str | Table | Chart | Folded


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block | None]
    """A string is a paragraph. None is left out, and so is a section with nothing else."""


def page(title: str, lead: str, sections: Sequence[Section], warnings: Sequence[DataWarning] = ()) -> str:
    """The HTML. Every string is shown as text, never read as markup."""
    from jinja2 import Environment, StrictUndefined

    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"printable": printable, "shown": shown, "runs": _runs, "pieces": _pieces}
    environment.tests["quantity"] = lambda cell: isinstance(cell, int | float)
    script = _asset("page.js")
    return environment.from_string(_asset("page.html.jinja")).render(
        title=title,
        lead=lead,
        cautions=cautions(warnings),
        sections=[section for section in sections if any(section.blocks)],
        half=HALF,
        style=_asset("page.css"),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _runs(blocks: Sequence[Block | None]) -> list[tuple[str, list[Block]]]:
    """The blocks in runs of one kind. Neighbours of one kind go together, so that charts can share a line.

    Warnings are left out, as they stand under the lead.
    """
    return [(kind.__name__, list(run)) for kind, run in groupby(filter(None, blocks), type) if kind is not Caution]


def _pieces(text: str) -> list[tuple[str, str]]:
    """The text as pairs of prose and the command or flag that follows it, which must not be broken across lines."""
    pieces, at = [], 0
    for found in re.finditer(_CODE, text):
        if code := found["command"] or found["flag"]:
            pieces.append((text[at : found.start()], code))
            at = found.end()
    return [*pieces, (text[at:], "")]


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")
