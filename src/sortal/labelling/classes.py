"""The names of classes, and their keys on the page."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sortal.errors import InputError
from sortal.reading.raw.cells import LIST_TYPES, as_text, excerpt
from sortal.reading.raw.lists import is_written_list
from sortal.reading.raw.nesting import unpacked

_LONGEST_CLASS = 200


def class_name(label: Any) -> str:
    """A label as the file will give it back."""
    name = as_text(label).strip()
    if not name or len(name) > _LONGEST_CLASS or isinstance(label, (*LIST_TYPES, dict)):
        raise InputError(f"A class is a name of 1 to {_LONGEST_CLASS} characters, not {excerpt(label)}.")
    if is_written_list(name) or unpacked(name) is not name:
        raise InputError(f"The class {name!r} would be read back as a list. Leave out the brackets.")
    return str(name)


def renamed(names: Iterable[str], changes: Mapping[str, str | None]) -> list[str]:
    """The names after these changes, each once. None removes one."""
    return list(dict.fromkeys(new for name in names if (new := changes.get(name, name)) is not None))


def with_keys(classes: Sequence[str], earlier: Mapping[str, str]) -> dict[str, str]:
    """A digit for as many classes as can have one. A class keeps its own, and one named by a digit gets that."""
    keys = {name: key for name, key in earlier.items() if name in classes}
    # Whoever types 12 for the class of that name must not answer with the key 1.
    taken = {*keys.values(), *(name[0] for name in classes if len(name) > 1 and name.isdecimal())}
    keys |= {name: name for name in classes if name in {*"0123456789"} - taken and name not in keys}
    free = [digit for digit in "123456789" if digit not in {*taken, *keys.values()}]
    return keys | dict(zip((name for name in classes if name not in keys), free, strict=False))
