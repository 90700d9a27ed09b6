"""Columns that share a name, as trackers write a field that has several values."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

from sortal.errors import InputError, listed
from sortal.messages import option
from sortal.reading.raw.cells import as_text, is_blank
from sortal.reading.raw.names import LABEL_NAMES, folded
from sortal.reading.raw.table import Request

_MARKS = {"", "0", "1", "true", "false", "yes", "no"}


@dataclass(frozen=True)
class Repeats:
    names: Sequence[str]
    """For each column, a name of its own: `Comment`, `Comment (2)` and so on."""
    lists: Sequence[Sequence[str]] = ()
    """The sets of columns that are one list of labels."""
    texts: Sequence[Sequence[str]] = ()
    """Those that are one text."""
    keeps_places: bool = False
    """Whether a set leaves empty columns behind, so that those after it keep their positions."""

    def columns(self, rows: Sequence[Sequence[Any]]) -> dict[str, list[Any]]:
        """The rows by column, each set under its first name."""
        columns = (
            dict(zip(self.names, map(list, zip(*rows, strict=True)), strict=True))
            if rows
            else {name: [] for name in self.names}
        )
        for group in (*self.lists, *self.texts):
            each = zip(*(columns[name] for name in group), strict=True)
            filled = [[as_text(cell) for cell in cells if not is_blank(cell)] for cells in each]
            columns[group[0]] = filled if group in self.lists else ["\n".join(cells) for cells in filled]
        spent = {name for group in (*self.lists, *self.texts) for name in group[1:]}
        # An empty one is renamed, or a model would expect these columns to stand apart in later files.
        return {
            f"{name}, joined" if name in spent else name: [""] * len(rows) if name in spent else cells
            for name, cells in columns.items()
            if self.keeps_places or name not in spent
        }


def find_repeats(given: Sequence[str], sample: Sequence[Sequence[str]], request: Request, where: str) -> Repeats:
    """What to do with each repeated name. Columns that are asked for by it are joined, and the rest numbered."""
    places = defaultdict(list)
    for at, name in enumerate(given):
        places[name].append(at)
    names, lists, texts, apart = list(given), [], [], []
    for name, ats in places.items():
        if len(ats) == 1:
            continue
        free = (numbered for number in count(2) if (numbered := f"{name} ({number})") not in places)
        for at in ats[1:]:
            names[at] = next(free)
        group = [names[at] for at in ats]
        role = _role(group, request)
        if role is None:
            apart += group
        elif role in ("text", "ignore", "ignored"):
            texts.append(group)
        elif role == "label" and _hold_names(sample, ats):
            lists.append(group)
        else:
            raise InputError(
                f"{where}: more than one column is named {name!r}. Give the position of each that is meant, as in "
                + option(role, ats[0] + 1)
                + ", or give each its own name.",
                column=name,
            )
    if apart:
        request.notify(f"{where}: columns that share a name are numbered: {listed(apart)}.")
    for groups, what in ((lists, "list of labels"), (texts, "text")):
        for group in groups:
            request.notify(f"{where}: the {len(group)} columns named {group[0]!r} are read as one {what}.")
    by_place = any(str(column).isdigit() for columns in request.options.columns.values() for column in columns)
    return Repeats(names, lists, texts, keeps_places=by_place)


def _role(group: Sequence[str], request: Request) -> str | None:
    """The option, or the role in the model, that asks for these columns by their shared name."""
    options, roles = request.options, request.schema.roles if request.schema else {}
    asked = {folded(name): role for name, role in roles.items()} | {
        folded(str(column)): flag
        for flag, columns in sorted(options.columns.items(), key=lambda item: item[0] != "use")  # The least specific.
        for column in columns
    }
    if any(folded(name) in asked for name in group[1:]):
        return None
    is_label = folded(group[0]) in LABEL_NAMES and not options.label and not roles
    return asked.get(folded(group[0]), "label" if is_label else None)


def _hold_names(sample: Iterable[Sequence[str]], ats: Sequence[int]) -> bool:
    """Whether the cells are not just marks, which would lose their meaning in a list."""
    cells = {row[at].strip().lower() for row in sample for at in ats if at < len(row)}
    return not cells <= _MARKS or cells <= {""}
