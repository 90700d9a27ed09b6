"""Whether a row of later data is the header, as the model's columns show from that row alone."""

from collections.abc import Sequence

from sortal.reading.raw.names import folded, is_customary
from sortal.reading.raw.numbers import is_no_number, readings
from sortal.reading.raw.table import Request

_FEWEST_NAMES_TO_MISS_ONE = 4
_MOST_WORDS_IN_A_NAME = 2


def names_features(row: Sequence[str], request: Request) -> bool:
    """Whether the row has the names of the columns that the model reads. Of several, a few may be lacking."""
    schema = request.schema
    if schema is None or schema.naming == "position" or not schema.feature_columns:
        return False
    cells = [folded(cell) for cell in row if cell.strip()]
    given = [folded(name) for name in request.options.text if isinstance(name, str) and not name.isdigit()]
    wanted = {folded(name) for name in schema.feature_columns if not (given and schema.roles[name] == "text")}
    lacking = wanted.union(given).difference(cells)
    may_lack = len(wanted) // _FEWEST_NAMES_TO_MISS_ONE if len(set(cells)) == len(cells) else 0
    return len(lacking) <= may_lack


def counts_columns(row: Sequence[str]) -> bool:
    """Whether the row numbers the columns, as pandas does from 0. A few numbers from 1 may well be data."""
    cells = [cell.strip() for cell in row if cell.strip()]
    return any(
        len(cells) >= fewest and all(cell == str(at) for at, cell in enumerate(cells, first))
        for first, fewest in ((0, 2), (1, 5))
    )


def is_header(row: Sequence[str], request: Request) -> bool | None:
    """True if the row names the model's columns, False if it holds values for them, and None if it shows neither."""
    if names_features(row, request):
        return True
    schema = request.schema
    layout = None if schema is None else schema.layout(len(row))
    if schema is None or layout is None or schema.naming not in ("header", "position") or counts_columns(row):
        return None
    numbers, texts = (
        [cell.strip() for name, cell in zip(layout, row, strict=True) if schema.roles[name] == role]
        for role in ("numeric", "text")
    )
    numbers = [cell for cell in numbers if not is_no_number(cell)]
    if numbers and all(map(readings, numbers)):
        names = {folded(name) for name in request.expected_names if not readings(name)}
        return None if names.intersection(map(folded, row)) else False
    if schema.naming == "position" and texts:
        if all(map(is_customary, texts)):
            return True
        if not numbers and any(len(text.split()) > _MOST_WORDS_IN_A_NAME for text in texts):
            return False
    return None
