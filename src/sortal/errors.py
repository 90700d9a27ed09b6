"""The exceptions and warnings that Sortal raises."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib.util import find_spec
from typing import Self

from sortal.messages import Message, joined, options_in


class InputError(ValueError):
    """Bad data, a bad option or a bad model file. The message says what, where, and what to do.

    `option`, `column` and `row` say what it is about, or are None. `option` is a keyword, such as `date_order`.
    """

    def __init__(
        self,
        problem: str,
        *,
        remedy: str = "",
        place: str = "",
        option: str | None = None,
        column: str | None = None,
        row: int | None = None,
    ) -> None:
        self.problem, self.remedy, self.place, self.column, self.row = problem, remedy, place, column, row
        self.option = option or next(iter((*options_in(remedy), *options_in(problem))), None)
        super().__init__(self.message)

    @property
    def message(self) -> Message:
        """The place, the problem and the remedy, worded both for Python and for the command line."""
        return joined(" ", filter(None, (self.place and self.place + ":", self.problem, self.remedy)))

    def at(self, place: str, *, column: str | None = None, row: int | None = None) -> Self:
        """The same error, said of a place."""
        return type(self)(self.problem, remedy=self.remedy, place=place, option=self.option, column=column, row=row)

    def __str__(self) -> str:
        return str(self.message)


class MemoryLimitError(InputError):
    """The work would not fit the memory allowed."""


class TargetError(InputError):
    """A target is out of reach. The message shows what each cut gives, and which call would succeed."""

    @property
    def message(self) -> Message:
        return joined("\n\n", (self.problem, self.remedy))


class SortalWarning(UserWarning):
    """Something about the data or the fit that the user should know."""


class ConvergenceWarning(SortalWarning):
    """A solver reached its iteration cap before its tolerance."""


def message_of(error: BaseException) -> str:
    """What the error says, in both wordings if it has them."""
    return error.message if isinstance(error, InputError) else str(error)


def listed(names: Iterable[object], most: int = 8) -> str:
    """Names for a message, quoted so that spaces and control characters show."""
    quoted = [repr(name) for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def require_extra(extra: str, what: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise InputError(f"{what} needs the {extra} extra. In Sortal's checkout, run: pip install '.[{extra}]'")


def unknown_choice(what: str, received: object, allowed: Iterable[str]) -> InputError:
    choices = list(allowed)
    close = get_close_matches(str(received), choices, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return InputError("Unknown " + what + f" {received!r}.{hint} Choose from: {listed(choices, most=40)}.")
