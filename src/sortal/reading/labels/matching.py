"""One label, as different files spell it."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from itertools import groupby

from sortal.errors import listed
from sortal.reading.raw.cells import NUMBER
from sortal.reading.raw.table import Notify

_TRUTH_VALUES = {"true": "1", "false": "0"}


def known_spellings(names: Iterable[str], known: Collection[str]) -> dict[str, str]:
    """For each name that is not known, the one known label of equal value, if there is just one."""
    by_value = defaultdict(list)
    for label in known:
        by_value[value_of(label)].append(label)
    return {
        name: same[0] for name in sorted(set(names).difference(known)) if len(same := by_value[value_of(name)]) == 1
    }


def value_of(name: str) -> Hashable:
    """The same for equal truth values, for equal numbers, and for a text in any Unicode form."""
    name = unicodedata.normalize("NFKC", name).rstrip(",")
    name = _TRUTH_VALUES.get(name.lower(), name)
    with suppress(InvalidOperation):
        return Decimal(name) if NUMBER.fullmatch(name) else name
    return name


def as_known(rows: Sequence[Sequence[str]], known: Collection[str], notify: Notify) -> Sequence[Sequence[str]]:
    """The rows' labels, each spelled as the known label of equal value."""
    spellings = known_spellings({name for row in rows for name in row}, known)
    if not spellings:
        return rows
    notify(f"Read {listed(spellings)} as {listed(spellings.values())}, which is the same value.")
    return [sorted({spellings.get(name, name) for name in row}) for row in rows]


def one_spelling_each(rows: Sequence[Sequence[str]], notify: Notify) -> Sequence[Sequence[str]]:
    """The rows' labels, each in the commonest spelling of its value."""
    rarest_first = Counter(name for row in rows for name in row).most_common()[::-1]
    return as_known(rows, {value_of(name): name for name, _ in rarest_first}.values(), notify)


def across_files(rows: Sequence[Sequence[str]], files: Sequence[str], notify: Notify) -> Sequence[Sequence[str]]:
    """The rows' labels, each spelled as in the first file that has its value. Within a file, spellings stay apart."""
    matched: list[Sequence[str]] = []
    known: set[str] = set()
    for _, own in groupby(files):
        part = rows[len(matched) : len(matched) + len(list(own))]
        names = {name for row in part for name in row}
        matched += part if names <= known else as_known(part, known - names, notify)
        known |= {name for row in matched[-len(part) :] for name in row}
    return matched
