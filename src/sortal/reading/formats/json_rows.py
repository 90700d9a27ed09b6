"""JSON Lines, and JSON that holds rows. An object's keys are the columns."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, count, islice
from typing import Any

import msgspec
import numpy as np

from sortal.errors import InputError, counted, listed, unknown_choice
from sortal.messages import option
from sortal.reading.raw.cells import encodable, excerpt
from sortal.reading.raw.limits import RowError, past_limit, refuse_too_wide, too_long
from sortal.reading.raw.names import folded, is_customary, named, refuse_repeats
from sortal.reading.raw.options import ReadOptions
from sortal.reading.raw.table import TEXT_COLUMN, RawTable, Request, batches, by_column
from sortal.reading.storage.streams import Stream

_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_SPACE = re.compile(r"[\s\ufeff]*")  # Files joined end to end keep their byte order marks.
_LONGEST_LITERAL = 16
_CELLS_ALWAYS_HELD, _MOST_CELLS_A_VALUE, _MOST_ROWS_OF_A_RARE_KEY = 250_000, 100, 4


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
    return _tables(_line_values(stream, request), stream, request, "JSON Lines")


def _line_values(stream: Stream, request: Request) -> Iterator[tuple[int, Any, int]]:
    """Each line's number, value and length.

    msgspec is quick but strict. What it declines goes to `json`, which takes NaN, raw tabs and half an emoji, and
    says where a fault is.
    """
    number = 1
    for block in stream.blocks():
        if read := _plain_lines(block, request.options):
            yield from zip(count(number), *read)
            number += len(read[0])
            continue
        for line in map(bytes.decode, block.splitlines(keepends=True)):
            if len(line) > request.options.max_document:
                raise too_long(f"{stream.source}, line {number}", request.options.max_document)
            if text := line.lstrip("\ufeff \t").rstrip():
                yield number, _line_value(text, stream.source, number, request), len(line)
            number += 1


def _plain_lines(block: bytes, options: ReadOptions) -> tuple[list[Any], list[int]] | None:
    """The lines' values and lengths, if each holds one value in strict JSON and is within the limits."""
    if b"\r" in block and block.count(b"\r") != block.count(b"\r\n"):  # Lines are counted here by LF alone.
        return None
    try:
        rows = msgspec.json.Decoder().decode_lines(block)
        if msgspec.json.encode(rows).count(b'"') != block.count(b'"'):  # Of a repeated key, it has kept only the last.
            return None
    except (msgspec.DecodeError, RecursionError):
        return None
    codes = np.frombuffer(block, np.uint8)
    edges = np.concatenate([[0], np.flatnonzero(codes[:-1] == ord("\n")) + 1, [len(codes)]])
    if len(rows) != len(edges) - 1 or np.diff(edges).max() > options.max_document:
        return None
    brackets = np.diff(np.searchsorted(np.flatnonzero((codes == ord("[")) | (codes == ord("{"))), edges))
    if any(_is_too_deep(rows[row], options.max_depth) for row in np.flatnonzero(brackets > options.max_depth)):
        return None
    return rows, np.diff(edges).tolist()


def _line_value(text: str, source: str, number: int, request: Request) -> Any:
    try:
        row, end = _decoded(text, 0, source, number, request)
        if end < len(text):
            raise json.JSONDecodeError("Extra data", text, end)
    except json.JSONDecodeError as error:
        where = f"{source}, line {number}, character {error.pos + 1}"
        raise _not_json(where, error, "Each line must hold one whole object.") from None
    return row


def read(stream: Stream, request: Request) -> Iterator[RawTable]:
    is_array = stream.opening.startswith("[")
    rows = _Values(stream, request).all()
    first = list(islice(rows, 2))
    whole = first[0][1] if len(first) == 1 and not is_array else None
    if parts := _parts(whole, request):
        yield from _part(parts, stream, request)
    elif (inner := _wrapped_rows(whole, request)) is not None:
        yield from _tables(_numbered(inner), stream, request, "JSON", "row")
    elif is_array and first and isinstance(first[0][1], str):
        texts = (
            (line, row if isinstance(row, list) else {TEXT_COLUMN: row}, size) for line, row, size in chain(first, rows)
        )
        yield from _tables(texts, stream, request, "a JSON array of texts", naming="format")
    else:
        yield from _tables(chain(first, rows), stream, request, "a JSON array" if is_array else "JSON")


def _numbered(rows: Iterable[Any]) -> Iterator[tuple[int, Any, int]]:
    return ((number, row, 0) for number, row in enumerate(rows, 1))


def _tables(
    rows: Iterable[tuple[int, Any, int]],
    stream: Stream,
    request: Request,
    form: str,
    unit: str = "line",
    naming: str = "header",
) -> Iterator[RawTable]:
    seen: set[str] = set()
    start = 0
    for lines, batch in batches(rows):
        for number, (line, row) in enumerate(zip(lines, batch, strict=True), start + 1):
            if not isinstance(row, dict):
                wanted = 'expected an object such as {"text": "...", "label": "..."}'
                raise InputError(f"{stream.source}, {unit} {line}: {wanted}, but found {excerpt(row)}.", row=number)
        start += len(batch)
        seen.update(chain.from_iterable(batch))
        refuse_too_wide(len(seen), stream.source, request.options.max_columns)
        columns = _columns(batch, stream.source, request)
        yield RawTable(stream.source, f"{form}, {stream.packaging}", columns, lines, unit, naming, ragged=True)


def _columns(rows: list[dict[str, Any]], source: str, request: Request) -> dict[str, list[Any]]:
    """The rows by column. Where keys grow with the rows, so that the cells would grow as their square, rare ones go."""
    counts, options = Counter(chain.from_iterable(rows)), request.options
    if len(rows) * len(counts) <= max(_CELLS_ALWAYS_HELD, _MOST_CELLS_A_VALUE * counts.total()):
        return by_column(rows)
    names = list(map(str, chain(request.expected_names, *options.columns.values())))
    asked = {folded(part) for name in names for part in (name, name.partition(".")[0])}
    kept = [key for key, count in counts.items() if count > _MOST_ROWS_OF_A_RARE_KEY or folded(key) in asked]
    if rare := sorted(counts.keys() - kept):
        request.notify(f"Left out {counted(len(rare), 'key')} that hardly any row of {source} has: {listed(rare)}.")
    return {key: [row.get(key) for row in rows] for key in kept}


def _parts(whole: Any, request: Request) -> dict[str, list[Any]]:
    """The sets of rows in a lone object that holds several, such as `train` and `test`; or else nothing."""
    if not isinstance(whole, dict) or any(is_customary(key) or key in request.expected_names for key in whole):
        return {}
    parts = {
        key: part for key, part in whole.items() if isinstance(part, list) and part and isinstance(part[0], list | dict)
    }
    # Lists of one length may be a table's columns.
    are_uneven = len(parts) == len(whole) and len(set(map(len, parts.values()))) > 1
    return parts if are_uneven or named("train", parts) or request.options.sheet in parts else {}


def _part(parts: dict[str, list[Any]], stream: Stream, request: Request) -> Iterator[RawTable]:
    """The rows of the part that `--sheet` names. Rows that are lists have their columns known by position."""
    options = request.options
    if options.sheet is None and len(parts) > 1:
        raise InputError(
            f"{stream.source} holds several sets of rows: {listed(parts)}. "
            "Choose one, as in " + option("sheet", named("train", parts) or next(iter(parts)))
        )
    if (name := named(options.sheet or next(iter(parts)), parts)) is None:
        raise InputError(f"{stream.source}: {unknown_choice('part', str(options.sheet), parts)}", option="sheet")
    rows, naming = parts[name], "header"
    if isinstance(first := rows[0], list):
        names = list(map(str, first))
        if options.header or (options.header is None and all(map(is_customary, names))):
            refuse_repeats(names, stream.source)
            rows = rows[1:]
        else:
            names, naming = [str(at) for at in range(1, len(first) + 1)], "position"
        for number, row in enumerate(rows, 1):
            if not isinstance(row, list) or len(row) != len(names):
                raise InputError(
                    f"{stream.source}, row {number} of {name!r}: expected a list of {len(names)} cells, as in the "
                    f"first row, but found {excerpt(row)}.",
                    row=number,
                )
        rows = [dict(zip(names, row, strict=True)) for row in rows]
    return _tables(_numbered(rows), stream, request, f"the part {name!r} of JSON", "row", naming)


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
        self._pieces = map(bytes.decode, stream.as_utf8())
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
        more, wanted = [], max(1, len(self._text) - self._at)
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
        if text.count("[", start, end) + text.count("{", start, end) > deepest and _is_too_deep(value, deepest):
            raise RecursionError
        if _ESCAPED_SURROGATE.search(text, start, end):
            value = json.loads(encodable(json.dumps(value, ensure_ascii=False)))
    except _RepeatedKeyError as error:
        refuse_repeats(error.args, f"{source}, line {line}")
        raise
    except json.JSONDecodeError:
        raise
    except RecursionError:
        where = f"{source}, line {line}"
        raise RowError(past_limit(where, "the nesting is too deep,", deepest, "levels", "max_depth")) from None
    except ValueError:
        raise RowError(f"{source}, line {line}: a number is too long. Put it in quotes, or remove it.") from None
    return value, end


def _is_too_deep(value: Any, limit: int) -> bool:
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
    return RowError(f"{where}: this is not JSON ({error.msg.removesuffix(' at')}). {remedy}")
