"""One HTML file from sections of prose, tables and charts. It needs nothing outside itself."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from importlib.resources import files
from itertools import groupby
from typing import TypeAlias

from sortal.data.warnings import DataWarning
from sortal.messages import Message, with_flags
from sortal.reports.figures import HALF, Chart
from sortal.wording.display import Caution, Table, cautions, printable, shown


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


Page: TypeAlias = tuple[str, str, Sequence[Section], Sequence[DataWarning]]
"""What `page` takes."""


def page(
    title: str, lead: str, sections: Sequence[Section], warnings: Sequence[DataWarning] = (), flags: bool = True
) -> str:
    """The HTML, worded for the command line or else for Python. Every string is shown as text, never as markup."""
    from jinja2 import Environment, StrictUndefined

    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"printable": printable, "runs": _runs, "pieces": partial(_pieces, flags=flags)}
    environment.filters["shown"] = lambda cell: shown(with_flags(cell) if flags else cell)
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
    return [(kind.__name__, list(run)) for kind, run in groupby(filter(None, blocks), _kind) if kind is not Caution]


def _kind(block: Block) -> type:
    return str if type(block) is Message else type(block)


def _pieces(text: str, flags: bool) -> list[tuple[str, str]]:
    """The text as pairs of prose and the command or option that follows it, which must not be broken across lines."""
    pieces, rest = [], with_flags(text) if flags else text
    for wordings in text.codes if isinstance(text, Message) else ():
        words, code, rest = rest.partition(wordings[flags])
        pieces.append((printable(words), printable(code.strip("`"))))
    return [*pieces, (printable(rest), "")]


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")
