"""JSON Lines: one object a line, whose keys are the columns."""

import json
import re
from collections.abc import Iterator
from typing import Any

from sortal.errors import InputError
from sortal.reading.cells import encodable, excerpt
from sortal.reading.names import refuse_repeats
from sortal.reading.streams import Stream
from sortal.reading.table import Request, Table, batches, by_column

_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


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


def recognises(stream: Stream) -> bool:
    return re.match(r'\{\s*"', stream.opening) is not None


def read(stream: Stream, request: Request) -> Iterator[Table]:
    rows = (
        (number, _row(line, stream.source, number), len(line))
        for number, line in enumerate(stream.lines(), 1)
        if line.strip()
    )
    for lines, batch in batches(rows):
        yield Table(stream.source, f"JSON Lines, {stream.packaging}", by_column(batch), lines)


def _row(line: str, source: str, number: int) -> dict[str, Any]:
    try:
        row = _DECODER.decode(line.lstrip("\ufeff"))  # Files joined end to end keep their marks.
        if _ESCAPED_SURROGATE.search(line):
            row = json.loads(encodable(json.dumps(row, ensure_ascii=False)))
    except _RepeatedKeyError as error:
        refuse_repeats(error.args, f"{source}, line {number}")
        raise
    except json.JSONDecodeError as error:
        raise InputError(
            f"{source}, line {number}, character {min(error.pos, len(line.rstrip())) + 1}: this is not JSON "
            f"({error.msg.removesuffix(' at')}). Each line must hold one whole object."
        ) from None
    except (ValueError, RecursionError):
        raise InputError(
            f"{source}, line {number}: a number is too long, or the nesting too deep. Shorten or remove it."
        ) from None
    if not isinstance(row, dict):
        raise InputError(
            f'{source}, line {number}: expected an object such as {{"text": "...", "label": "..."}}, '
            f"but found {excerpt(row)}."
        )
    return row
