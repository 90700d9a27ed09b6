"""Column names: the customary ones, and finding the one that the user means."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

from sortal.errors import InputError, counted, listed, unknown_choice
from sortal.messages import Message, option
from sortal.reading.raw.options import Column

LABEL_NAMES = frozenset({"label", "labels", "class", "target"})
TEXT_NAMES = frozenset(
    {"text", "body", "comment", "content", "description", "document", "message", "review", "sentence"}
    | {"subject", "summary", "title"}
)
_CUSTOMARY = LABEL_NAMES | TEXT_NAMES | {"id"}
_ID_NAME = re.compile(r"(^|[\s_.-])(?i:id)$|[a-z]I[dD]$|^(?i:id)[\s_-]")


@lru_cache(1 << 14)  # Each rule asks again about every column.
def folded(name: str) -> str:
    """The same for spellings that differ only in case or spacing."""
    return " ".join(name.replace("_", " ").casefold().split())


def is_id_name(name: str) -> bool:
    return _ID_NAME.search(name.strip()) is not None


def is_customary(name: str) -> bool:
    return folded(name) in _CUSTOMARY


def named(wanted: str, names: Iterable[str]) -> str | None:
    """The column of that name, or else the only one that is spelled almost so."""
    alike = [name for name in names if folded(name) == folded(wanted)]
    if wanted in alike:
        return wanted
    return alike[0] if len(alike) == 1 else None


def resolve(column: Column, names: Sequence[str], keyword: str, source: str) -> str:
    """The name of the column that the option with that keyword asks for."""
    if isinstance(column, str) and (name := named(column, names)) is not None:
        return name
    if isinstance(column, str) and not re.fullmatch("[0-9]{1,9}", column):
        what = Message(keyword, option(keyword).flags) + " column"
        is_part = keyword == "target" and any(column in map(str.strip, name.split(",")) for name in names)
        remedy = "A comma parts levels, so give such a column by its position, counted from 1." if is_part else ""
        problem = f"{source}: " + unknown_choice(what, column, names).message
        raise InputError(problem, remedy=remedy, option=keyword, column=column)
    position = int(column)
    if not 1 <= position <= len(names):
        raise InputError(
            option(keyword, position) + f" is out of range: {source} has {counted(len(names), 'column')}, "
            "and positions count from 1."
        )
    name = names[position - 1]
    if name != str(column) and str(column) in names:
        raise InputError(
            option(keyword, position) + f" could be a position in {source} or the name of a column. "
            f"Give the name as a string: {str(column)!r} or {name!r}."
        )
    return name


def refuse_repeats(names: Iterable[str], where: str) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"{where}: more than one column is named {listed(repeated)}. Give each its own name.", column=repeated[0]
        )
