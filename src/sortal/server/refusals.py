"""A reader's complaint, put in the terms of a request. Whoever sends one has no options to pass."""

from typing import Any

from sortal.errors import InputError

_REMEDIES = {
    "missing": "Give a number, or leave it empty if it is unknown.",
    "decimal": "Write the one that you mean, as it is shown here.",
    "date_order": "Write it as 2024-03-31 or 2024-03-31 14:05.",
    "text": 'Use that name as a key in "rows".',
    "data": 'so send "rows" with those keys, and not "texts".',
    "max_columns": "Send only the columns that the model reads.",
}


def refusal_of(error: InputError) -> dict[str, Any]:
    """The body of a 422: `detail`, and if one cell is at fault, its `row`, its `column` and the `problem` alone."""
    remedy = error.remedy if error.option is None else _REMEDIES.get(error.option, "")
    problem = f"{error.problem} {remedy}".rstrip()
    detail = f"{error.place}: {problem}" if error.place else problem
    if error.row is None or error.column is None:
        return {"detail": detail}
    return {"detail": detail, "row": error.row, "column": error.column, "problem": problem}
