"""A reader's complaint, put in the terms of a request. Whoever sends one has no flags to pass."""

import re
from ast import literal_eval
from typing import Any

from sortal.errors import InputError

_CELL = re.compile(r"""(?:the data, r|R)ow (\d+), (?:column|feature) ('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"): """)
_AS_ISO = "Write it as 2024-03-31 or 2024-03-31 14:05."
# Each matches only a message's end, as a cell or a column's name that is quoted before it may hold anything.
_REMEDIES = {
    r"Correct it or declare it with --missing[^'\"]*": "Give a number, or leave it empty if it is unknown.",
    r"or declare it missing with --missing\.": "or leave it empty if it is unknown.",
    r"Pass --decimal [^'\"]*": "Write the one that you mean, as it is shown here.",
    r"(Pass|Write every time as [^'\"]*) --date-order[^'\"]*": _AS_ISO,
    r"Rename one, or point to it with --text\.": 'Use that name as a key in "rows".',
    r"so give it a table of them\.": 'so send "rows" with those keys, and not "texts".',
    r"If they are meant, raise --max-columns[^'\"]*": "Send only the columns that the model reads.",
}


def refusal_of(error: InputError) -> dict[str, Any]:
    """The body of a 422: `detail`, and if one cell is at fault, its `row`, its `column` and the `problem` alone."""
    detail = str(error.args[0])  # With its flags, wherever the server runs.
    for advice, remedy in _REMEDIES.items():
        detail = re.sub(rf"{advice}\Z", remedy, detail)
    if (cell := _CELL.match(detail)) is None:
        return {"detail": detail}
    return {"detail": detail, "row": int(cell[1]), "column": literal_eval(cell[2]), "problem": detail[cell.end() :]}
