"""The labels that a model misses most."""

from collections.abc import Mapping
from typing import NamedTuple

from sortal.wording.display import Part, Table
from sortal.wording.figures import interval_text

MOST_WEAKEST = 5
FEWEST_ROWS_TO_BE_WEAK = 5


class Recall(NamedTuple):
    share: float
    rows: int | None
    """That it was measured on, if the model file says."""
    interval: tuple[float, float] | None


class Misses(NamedTuple):
    """Of one class's rows."""

    wrong: int
    unanswered: int


def weakest_labels(recalls: Mapping[str, Recall], misses: Mapping[str, Misses], abstains: bool) -> Part:
    """A table of the labels that are missed most, or a sentence if all have too few rows to tell.

    They go by the top of the interval, so that a label with one unlucky row does not head the list.
    """
    title, judged = "Each label, the weakest first", recalls
    if len(recalls) > MOST_WEAKEST:
        judged = {name: one for name, one in recalls.items() if one.rows is None or one.rows >= FEWEST_ROWS_TO_BE_WEAK}
        title = "The weakest labels" + f" with {FEWEST_ROWS_TO_BE_WEAK} rows or more" * (len(judged) < len(recalls))
    if not judged:
        return f"No label has {FEWEST_ROWS_TO_BE_WEAK} rows here, so the weakest cannot be told from chance."
    ranked = sorted(judged.items(), key=lambda item: (item[1].interval or (0, item[1].share))[1])[:MOST_WEAKEST]
    rows = [
        (name, one.rows, one.share, interval_text(one.interval), *(misses.get(name, (None, None)) if misses else ()))
        for name, one in sorted(ranked, key=lambda item: item[1].share)
    ]
    headers = ("label", "rows", "recall", "95% interval", *(("wrong", "not answered") if misses else ()))
    key = "recall is the share of its rows that were found" + ", so abstaining lowers it" * abstains
    return Table(f"{title} ({key})", headers, rows)
