"""JSON Lines, and JSON that holds rows. An object's keys are the columns."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from sortal.errors import InputError
from sortal.reading.raw.cells import encodable, excerpt
from sortal.reading.raw.limits import past_limit, too_long
from sortal.reading.raw.names import is_customary, refuse_repeats
from sortal.reading.raw.table import TEXT_COLUMN, RawTable, Request, batches, by_column
from sortal.reading.storage.streams import Stream

_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_SPACE = re.compile(r"[\s\ufeff]*")  # Files joined end to end keep their byte order marks.
_PIECE = 1 << 16
_LONGEST_LITERAL = 16


class _RepeatedKeyError(Exception):
    """Carries an object's keys. Left alone, `json` would keep the last value and say nothing."""


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    row = dict(pairs)
    if len(row) < len(pairs):
        raise _RepeatedKeyError(*(key for key, _ in pairs))
    return row


_DECODER = json.JSONDecoder(
    object_pairs_hook=_object,
    parse_constant=lambda name: None if name == "NaN" else float(name),
    strict=False,
)


def recognises_lines(stream: Stream) -> bool:
    is_open = re.match(r"[^\r\n]*[,\[{][ \t]*[\r\n]", stream.opening)
    return stream.suffix != ".json" and re.match(r'\{[ \t]*"', stream.opening) is not None and not is_open


def recognises(stream: Stream) -> bool:
    return re.match(r'(\[\s*)?\{\s*"', stream.opening) is not None


def read_lines(stream: Stream, request: Request) -> Iterator[RawTable]:
    def rows() -> Iterator[tuple[int, Any, int]]:
        for number, line in enumerate(stream.lines(), 1):
            if text := line.lstrip("\ufeff \t").rstrip():
                try:
                    row, end = _decoded(text, 0, stream.source, number, request)
                    if end < len(text):
                        raise json.JSONDecodeError("Extra data", text, end)
                except json.JSONDecodeError as error:
                    where = f"{stream.source}, line {number}, character {error.pos + 1}"
                    raise _not_json(where, error, "Each line must hold one whole object.") from None
                yield number, row, len(line)

    return _tables(rows(), stream, "JSON Lines")


def read(stream: Stream, request: Request) -> Iterator[RawTable]:
    is_array = stream.opening.startswith("[")
    rows = _Values(stream, request).all()
    first = list(islice(rows, 2))
    if len(first) == 1 and not is_array and (inner := _wrapped_rows(first[0][1], request)) is not None:
        yield from _tables(((number, row, 0) for number, row in enumerate(inner, 1)), stream, "JSON", "row")
    elif is_array and first and isinstance(first[0][1], str):
        texts = (
            (line, row if isinstance(row, list) else {TEXT_COLUMN: row}, size) for line, row, size in chain(first, rows)
        )
        yield from _tables(texts, stream, "a JSON array of texts", naming="format")
    else:
        yield from _tables(chain(first, rows), stream, "a JSON array" if is_array else "JSON")


def _tables(
    rows: Iterable[tuple[int, Any, int]], stream: Stream, form: str, unit: str = "line", naming: str = "header"
) -> Iterator[RawTable]:
    for lines, batch in batches(rows):
        for line, row in zip(lines, batch, strict=True):
            if not isinstance(row, dict):
                raise InputError(
                    f'{stream.source}, {unit} {line}: expected an object such as {{"text": "...", "label": "..."}}, '
                    f"but found {excerpt(row)}."
                )
        yield RawTable(stream.source, f"{form}, {stream.packaging}", by_column(batch), lines, unit, naming, ragged=True)


def _wrapped_rows(whole: Any, request: Request) -> list[Any] | None:
    """The rows inside a lone object, as pandas and web services write them. None if it is itself a row."""
    if not isinstance(whole, dict) or not whole:
        return None
    parts, names, data = list(whole.values()), whole.get("columns"), whole.get("data")
    if isinstance(names, list) and isinstance(data, list):
        if len(set(map(str, names))) < len(names) or any(
            not isinstance(row, list) or len(row) != len(names) for row in data
        ):
            return data
        return [dict(zip(map(str, names), row, strict=True)) for row in data]
    if all(isinstance(part, dict) and part for part in parts):
        if all(key.isdigit() for key in whole):
            return parts
        if all(part.keys() == parts[0].keys() for part in parts):
            return [{name: cells[key] for name, cells in whole.items()} for key in parts[0]]
    lists = [part for part in parts if isinstance(part, list) and part and isinstance(part[0], dict)]
    if len(lists) == 1 and not any(is_customary(key) or key in request.expected_names for key in whole):
        return lists[0]
    if all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
        return [dict(zip(whole, row, strict=True)) for row in zip(*parts, strict=True)]
    return None


class _Values:
    """The items of an array, or values one after another, without holding the whole file."""

    def __init__(self, stream: Stream, request: Request) -> None:
        self._source, self._request = stream.source, request
        self._pieces = stream.pieces(_PIECE)
        self._text, self._at, self._line = "", 0, 1

    def all(self) -> Iterator[tuple[int, Any, int]]:
        if not self._takes("["):
            while self._has_more():
                yield self._value()
            return
        if not self._takes("]"):
            yield self._value()
            while self._takes(","):
                yield self._value()
            if not self._takes("]"):
                raise InputError(f"{self._source}, line {self._line}: this is not JSON. Expected a comma or ']'.")
        if self._has_more():
            raise InputError(f"{self._source}, line {self._line}: there is more after the array's end. Remove it.")

    def _value(self) -> tuple[int, Any, int]:
        self._has_more()
        limit = self._request.options.max_document
        while True:
            try:
                value, end = _decoded(self._text, self._at, self._source, self._line, self._request)
                if end < len(self._text) or not self._extend():
                    break
            except json.JSONDecodeError as error:
                may_go_on = error.pos > len(self._text) - _LONGEST_LITERAL or error.msg.startswith("Unterminated")
                if may_go_on and len(self._text) - self._at > limit:
                    raise too_long(f"{self._source}, line {self._line}", limit) from None
                if not (may_go_on and self._extend()):
                    self._move(error.pos)
                    raise _not_json(f"{self._source}, line {self._line}", error, "Mend it, or save it again.") from None
        line, size = self._line, end - self._at
        if size > limit:
            raise too_long(f"{self._source}, line {line}", limit)
        self._move(end)
        return line, value, size

    def _takes(self, mark: str) -> bool:
        found = self._has_more() and self._text[self._at] == mark
        self._at += found
        return found

    def _has_more(self) -> bool:
        while True:
            space = _SPACE.match(self._text, self._at)
            self._move(space.end() if space else self._at)
            if self._at < len(self._text):
                return True
            if not self._extend():
                return False

    def _move(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _extend(self) -> bool:
        """Whether more text could be read. Doubles what is held, so that a long value is parsed only a few times."""
        more, wanted = [], max(_PIECE, len(self._text) - self._at)
        while wanted > 0 and (piece := next(self._pieces, None)) is not None:
            more.append(piece)
            wanted -= len(piece)
        if more:
            self._text, self._at = "".join([self._text[self._at :], *more]), 0
        return bool(more)


def _decoded(text: str, start: int, source: str, line: int, request: Request) -> tuple[Any, int]:
    deepest = request.options.max_depth
    try:
        value, end = _DECODER.raw_decode(text, start)
        if text.count("[", start, end) + text.count("{", start, end) > deepest and _is_deeper(value, deepest):
            raise RecursionError
        if _ESCAPED_SURROGATE.search(text, start, end):
            value = json.loads(encodable(json.dumps(value, ensure_ascii=False)))
    except _RepeatedKeyError as error:
        refuse_repeats(error.args, f"{source}, line {line}")
        raise
    except json.JSONDecodeError:
        raise
    except RecursionError:
        raise past_limit(
            f"{source}, line {line}", "the nesting is too deep,", deepest, "levels", "--max-depth"
        ) from None
    except ValueError:
        raise InputError(f"{source}, line {line}: a number is too long. Put it in quotes, or remove it.") from None
    return value, end


def _is_deeper(value: Any, limit: int) -> bool:
    level = [value]
    for _ in range(limit):
        level = [
            item
            for part in level
            if isinstance(part, list | dict)
            for item in (part.values() if isinstance(part, dict) else part)
        ]
    return any(isinstance(part, list | dict) for part in level)


def _not_json(where: str, error: json.JSONDecodeError, remedy: str) -> InputError:
    return InputError(f"{where}: this is not JSON ({error.msg.removesuffix(' at')}). {remedy}")
