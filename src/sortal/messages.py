"""Messages that name options, which are keywords in Python and flags on the command line."""

import shlex
from collections.abc import Iterable
from string import Formatter
from typing import Self, TypeVar, cast

Value = TypeVar("Value")
_VALUES = {"": None, "True": True, "False": False}


class Message(str):
    """As a string it is worded for Python. Build it with `+`, since an f-string keeps only that wording."""

    flags: str
    """The wording for the command line."""
    options: tuple[str, ...]
    """Those that it names, as keywords."""

    codes: tuple[tuple[str, str], ...]
    """Each option or command in it, in both wordings, for a page to set as code."""

    def __new__(cls, keywords: str, flags: str | None = None, options: tuple[str, ...] = ()) -> Self:
        message = super().__new__(cls, keywords)
        message.flags, message.options = keywords if flags is None else flags, options
        message.codes = ((keywords, flags),) if flags and flags.startswith(("--", "`")) else ()
        return message

    def __add__(self, other: str) -> "Message":
        return joined("", (self, other))

    def __radd__(self, other: str) -> "Message":
        return joined("", (other, self))


def option(name: str, value: object = None) -> Message:
    """An option by its keyword, perhaps with a value: `--date-order dmy`, or `date_order='dmy'`."""
    flag = f"--{'no-' * (value is False)}{name.replace('_', '-')}"
    if value is not None and not isinstance(value, bool):
        flag += f" {shlex.quote(str(value))}"
    return Message(f"{name}={'' if value is None else repr(value)}", flag, (name,))


def worded(template: str) -> Message:
    """Fixed words with options in braces, as in `"Pass {task:multi-label}, or drop {label}."`. Never a user's text."""
    parts = []
    for words, name, value, _ in Formatter().parse(template):
        parts += [words, option(name, _VALUES.get(value or "", value)) if name else ""]
    return joined("", parts)


def command(name: str, in_python: str) -> Message:
    """A command by its name, or what does the same in Python."""
    return Message(in_python, f"`sortal {name}`")


def joined(separator: str, parts: Iterable[str], kind: type[Message] = Message) -> Message:
    """As `separator.join(parts)`, in both wordings."""
    parts = list(parts)
    named = tuple(name for part in parts for name in options_in(part))
    whole = kind(separator.join(parts), separator.join(map(with_flags, parts)), named)
    whole.codes = tuple(code for part in parts if isinstance(part, Message) for code in part.codes)
    return whole


def with_flags(value: Value) -> Value:
    """A text as the command line words it, or the same of every text in some JSON."""
    if isinstance(value, dict):
        return cast(Value, {name: with_flags(one) for name, one in value.items()})
    if isinstance(value, list):
        return cast(Value, list(map(with_flags, value)))
    return cast(Value, value.flags) if isinstance(value, Message) else value


def options_in(text: str) -> tuple[str, ...]:
    return text.options if isinstance(text, Message) else ()
