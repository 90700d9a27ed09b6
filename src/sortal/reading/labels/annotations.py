"""Labels that a tool spreads out: over several annotators, or over a score for each label."""

from collections import Counter
from itertools import chain, combinations
from typing import TypeAlias

from sortal.errors import counted
from sortal.reading.raw.cells import as_text, as_texts
from sortal.reading.raw.nesting import follow, unpacked
from sortal.reading.raw.table import Notify, RawTable

Labels: TypeAlias = list[str | list[str] | None]
"""Each row's label or labels, or None if it is not labelled."""


def negation(label: str) -> str:
    """The other class, where a file only says of one label whether it applies."""
    return f"not {label}"


def by_majority(table: RawTable, column: str, notify: Notify) -> Labels | None:
    """What most of each row's annotators chose in Label Studio, or None if no row has several."""
    if not column.startswith("annotations.result.") or not column.endswith("choices"):
        return None
    path = column.split(".")[1:]
    votes = [
        [vote for one in unpacked(cell) or () if (vote := frozenset(as_texts(chain(*follow([one], path)))))]
        for cell in table.cells("annotations")
    ]
    if not (pairs := [one == other for row in votes for one, other in combinations(row, 2)]):
        return None
    are_lists, labels = any(len(vote) > 1 for vote in chain(*votes)), Labels()
    for row in votes:
        counts = Counter(chain(*row))
        most = max(counts.values(), default=0)
        chosen = [name for name, count in counts.items() if (2 * count > len(row) if are_lists else count == most)]
        is_tie = len(row) / 2 in counts.values() if are_lists else len(chosen) > 1
        labels.append(None if is_tie or not row else chosen if are_lists else chosen[0])
    ties = sum(bool(row) and label is None for row, label in zip(votes, labels, strict=True))
    notify(
        f"Rows of {table.source} with several annotators get the majority's label. Ties, which are left out: {ties:,}. "
        f"Two annotators of a row agree {sum(pairs) / len(pairs):.0%} of the time."
    )
    return labels


def _is_score(value: object) -> bool:
    return isinstance(value, int | float | None)


def by_scores(table: RawTable, column: str, notify: Notify) -> Labels | None:
    """The labels of spaCy's `cats`, or None for any other column.

    Among exclusive classes, one that a row leaves out has the score 0. Otherwise it is unknown, unless the file lists
    only the labels that apply.
    """
    if column.rpartition(".")[2] != "cats":
        return None
    cells = [unpacked(cell) or {} for cell in table.cells(column)]
    if not all(isinstance(cell, dict) and all(map(_is_score, cell.values())) for cell in cells):
        return None
    rows = [
        {as_text(name).strip(): score >= 0.5 for name, score in cell.items() if score is not None} for cell in cells
    ]
    names, chosen = set(chain(*rows)), [[name for name in row if row[name]] for row in rows]
    if len(names) == 1:
        return [(own[0] if own else negation(*row)) if row else None for row, own in zip(rows, chosen, strict=True)]
    are_exclusive = not any(
        len(own) > 1 or (not own and len(row) == len(names)) for row, own in zip(rows, chosen, strict=True)
    )
    may_omit = are_exclusive or all(all(row.values()) for row in rows)
    known = [len(row) == len(names) or (may_omit and bool(own)) for row, own in zip(rows, chosen, strict=True)]
    if partial := sum(bool(row) and not is_known for row, is_known in zip(rows, known, strict=True)):
        notify(
            f"In {counted(partial, 'row')} of {table.source}, {column!r} leaves some labels unknown. To learn from "
            "those rows, give each label a score of 0 or 1."
        )
    return [
        (own[0] if are_exclusive else own) if is_known else None for own, is_known in zip(chosen, known, strict=True)
    ]
