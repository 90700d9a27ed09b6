"""Options declared once, as the fields of a frozen dataclass. Keywords, checks and flags all follow from them."""

import inspect
import math
import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, TypeAlias, TypeVar

from sortal.errors import InputError, unknown_choice
from sortal.messages import Message, option

Check: TypeAlias = Callable[[str, Any], Any]
"""From an option's name and what was given, to its value. It raises `InputError`."""
Value = TypeVar("Value")
Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Spec:
    group: str
    """Commands and functions take their options by group."""
    check: Check
    metavar: str | None
    """None makes it a switch."""
    help: str
    flag: Mapping[str, Any]
    """Anything else that Click must know, such as `multiple`."""
    kept: bool
    """Whether a model records it, for `like`."""


def declared(
    default: Value, group: str, check: Check, metavar: str | None, help: str = "", kept: bool = True, **flag: Any
) -> Value:
    return field(default=default, metadata={Spec: Spec(group, check, metavar, help, flag, kept)})


@dataclass(frozen=True)
class Options:
    @classmethod
    def specs(cls, *wanted: str) -> dict[str, Spec]:
        """Those of these groups or names, in that order, or else all."""
        found = {one.name: one.metadata[Spec] for one in fields(cls) if one.metadata}
        return {name: one for key in wanted for name, one in found.items() if key in (name, one.group)} or found

    @classmethod
    def checked(cls, keywords: Mapping[str, Any]) -> dict[str, Any]:
        """The values of the keywords that say something, as None and an empty list do not."""
        specs = cls.specs()
        for name in (name for name in keywords if name not in specs):
            raise unknown_choice("option", name, specs)
        values = {name: specs[name].check(name, one) for name, one in keywords.items() if one is not None}
        return {name: one for name, one in values.items() if not (one is None or (type(one) is tuple and not one))}


def taking(table: type[Options], *wanted: str) -> Callable[[Function], Function]:
    """A decorator that lists these options in the signature of a function with `**keywords`, for `help` and editors."""

    def sign(function: Function) -> Function:
        signature, types = inspect.signature(function), {one.name: one.type for one in fields(table)}
        *own, rest = signature.parameters.values()
        added = [
            inspect.Parameter(name, rest.KEYWORD_ONLY, default=getattr(table, name), annotation=types[name])
            for name in table.specs(*wanted)
            if name not in signature.parameters
        ]
        vars(function)["__signature__"] = signature.replace(parameters=[*own, *added, rest])
        return function

    return sign


def refusal(name: str, wanted: str, value: Any) -> InputError:
    flag = option(name)
    return InputError(Message(name, flag.flags, flag.options) + f" takes {wanted}, not {value!r}.")


def as_given(name: str, value: Any) -> Any:
    return value


def switch(name: str, value: Any) -> bool:
    if isinstance(value, str | Collection) or value not in (True, False):  # The string "no" must not count as yes.
        raise refusal(name, "True or False", value)
    return bool(value)


def name_or_path(name: str, value: Any) -> str:
    if not isinstance(value, str | os.PathLike) or not os.fspath(value):
        raise refusal(name, "a name or a path", value)
    return os.fsdecode(value)


def number(wanted: str, fits: Callable[[float], bool], kind: type = float) -> Check:
    """The check of a number, which `wanted` describes to the user."""

    def check(name: str, value: Any) -> Any:
        try:
            parsed = float(value)
        except (TypeError, ValueError):
            parsed = math.nan
        if isinstance(value, bool) or not (math.isfinite(parsed) and fits(parsed) and kind(parsed) == parsed):
            raise refusal(name, wanted, value)
        return kind(parsed)

    return check


def between(low: float, high: float, kind: type = float) -> Check:
    wanted = f"a {'whole ' * (kind is int)}number from {low:g} to {high:.10g}"
    return number(wanted, lambda value: low <= value <= high, kind)


probability = number("a probability between 0 and 1, such as 0.3", lambda value: 0 < value < 1)
