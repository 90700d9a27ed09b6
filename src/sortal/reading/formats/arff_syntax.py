"""The declarations and the rows of Weka's ARFF. SciPy's reader knows neither sparse rows nor strings."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sortal.errors import InputError, counted
from sortal.reading.raw.cells import excerpt
from sortal.reading.raw.limits import RowError
from sortal.reading.raw.names import refuse_repeats

Row = dict[int, str | None]
"""By the attribute's position. None is a missing value, and a sparse row leaves out its zeros."""

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_VALUE = re.compile(rf"""\s*+({_QUOTED}|(?:[^,'"%\t][^,%\t]*+)?)[ ]*+(,|\t|$|%.*)""")
_WORD = re.compile(rf"""{_QUOTED}|[^\s,'"%]++""")
_SPACED = re.compile(rf"\s*+((?:(?:{_WORD.pattern})(?:\s++|$))++)(?:%.*)?")
_INDEX = re.compile(r"\s*+([0-9]{1,9})\s+")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]++)\s*(.+)", re.IGNORECASE)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_KINDS = {"numeric": "number", "real": "number", "integer": "number", "string": "text", "date": "date"}


@dataclass(frozen=True)
class Attribute:
    name: str
    kind: str
    """As in `Profile`."""
    values: tuple[str, ...] = ()
    date_format: str = ""
    """As declared, in the notation of Java's SimpleDateFormat."""

    @property
    def is_number(self) -> bool:
        return self.kind == "number" or self.values == ("0", "1")

    @property
    def zero(self) -> str:
        """What a sparse row means by leaving it out."""
        return self.values[0] if self.values else "0" if self.kind == "number" else ""


def read_header(lines: Iterator[tuple[int, str]], source: str) -> tuple[str, list[Attribute]]:
    """The relation's name and the attributes, up to `@data`."""
    relation, attributes = "", list[Attribute]()
    for number, line in lines:
        where = f"{source}, line {number}"
        if line.lower().startswith("@relation"):
            relation = line
        elif line.lower().startswith("@data") and attributes:
            refuse_repeats((attribute.name for attribute in attributes), source)
            return relation, attributes
        elif found := _ATTRIBUTE.fullmatch(line):
            attributes.append(_attribute(_unquoted(found[1]), found[2], where))
        else:
            raise InputError(f"{where}: expected @attribute NAME TYPE, and then @data, but found {excerpt(line)}.")
    raise InputError(f"{source} has no @data line. It may be cut short.")


def _attribute(name: str, declared: str, where: str) -> Attribute:
    if declared.startswith("{") and "}" in declared:
        inside = declared[1 : declared.rindex("}")]
        values = _spaced_values(inside) or [value for _, value in _values(inside, where)]
        return Attribute(name, "category", tuple(value or "" for value in values))
    kind = _KINDS.get(re.split(r"[\s%\[(]", declared.lower())[0])
    if kind is None:
        raise InputError(f"{where}: the type {excerpt(declared)} is not numeric, string, date or a {{list}}.")
    pattern = re.match(rf"date\s+({_QUOTED}|[^\s%]+)", declared, re.IGNORECASE)
    return Attribute(name, kind, date_format=_unquoted(pattern[1]) if pattern else "")


def read_row(line: str, attributes: Sequence[Attribute], where: str) -> Row:
    if re.search(r",\s*\{[\d.\s]+\}$", line[-40:]):
        raise RowError(f"{where}: Sortal does not read row weights. Remove the one in braces at the end.")
    if not line.startswith("{"):
        spaced = _spaced_values(line)
        row = dict(enumerate(spaced) if len(spaced) == len(attributes) else _values(line, where))
        if len(row) != len(attributes):
            raise RowError(
                f"{where}: this row has {counted(len(row), 'value')}, but {counted(len(attributes), 'attribute')} "
                "are declared. Give each a value, or ? if it is missing."
            )
        return row
    inside, brace, after = line[1:].rpartition("}")
    if not brace or after.strip()[:1] not in ("", "%"):
        raise RowError(f"{where}: a row that starts with a brace must end with one.")
    pairs = list(_values(inside, where, indexed=True)) if inside.strip() else []
    row = dict(pairs)
    if len(row) < len(pairs) or max(row, default=0) >= len(attributes):
        raise RowError(f"{where}: each index must be given once, and be below {len(attributes)}.")
    return row


def _spaced_values(text: str) -> list[str | None]:
    """The values, if only spaces part them, as Weka allows; or else none."""
    found = _SPACED.fullmatch(text)
    return [None if word == "?" else _unquoted(word) for word in _WORD.findall(found[1])] if found else []


def _values(text: str, where: str, indexed: bool = False) -> Iterator[tuple[int, str | None]]:
    at = position = 0
    while True:
        index = _INDEX.match(text, at) if indexed else None
        found = _VALUE.match(text, index.end() if index else at)
        if found is None or (indexed and index is None):
            wanted = "an index and a value" if indexed else "a value"
            raise RowError(f"{where}: expected {wanted} at {excerpt(text[at:])}. Check its quotes and commas.")
        value = found[1].strip()
        yield int(index[1]) if index else position, None if value in ("?", "") else _unquoted(value)
        if found[2] not in (",", "\t"):
            return
        at, position = found.end(), position + 1


def _unquoted(text: str) -> str:
    if not text.startswith(("'", '"')):
        return text
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), text[1:-1])
