"""Labels that are more than names: paths through the columns of several levels, and grades."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from sortal.errors import listed
from sortal.reading.labels.matching import as_known, known_spellings
from sortal.reading.labels.parsing import RowLabels, parse_labels
from sortal.reading.raw.options import NUMERIC
from sortal.reading.raw.table import Notify, RawTable
from sortal.targets.grades import Grades
from sortal.targets.levels import Branch, Levels

_MOST_NAMED = 3


def grades_in(order: tuple[str, ...], names: Collection[str]) -> Grades:
    """The grades of this order, spelled as these labels are."""
    spellings = known_spellings(order, names)
    return Grades(() if order == NUMERIC else tuple(dict.fromkeys(spellings.get(one, one) for one in order)))


def parse_levels(table: RawTable, columns: Sequence[str], kind: Levels, notify: Notify) -> tuple[RowLabels, Levels]:
    """Each row's label, which names its path; and the kind, with any paths that it lacked."""
    cells = []
    for level, column in enumerate(columns):
        known = {branch[level] for branch in kind.names if len(branch) > level}
        rows = as_known(parse_labels(table, [column], notify, lists=False).rows, known, notify)
        cells.append([row[0] if row else "" for row in rows])
    written = list(zip(*cells, strict=True))
    branches = {row: row[: max((at + 1 for at, cell in enumerate(row) if cell), default=0)] for row in written}
    whole = {one[:length] for one in (*branches.values(), *kind.names) for length in range(len(one) + 1)}
    by_end = defaultdict[tuple[int, Branch], list[Branch]](list)
    for branch in sorted(one for one in whole if all(one)):
        by_end[len(branch), branch[-1:]].append(branch)
    for row, branch in branches.items():
        if not all(branch):  # A parent that is written only once, as under a merged cell, follows from its child.
            fitting = by_end[len(branch), branch[-1:]]
            fitting = [one for one in fitting if all(a in ("", b) for a, b in zip(branch, one, strict=True))]
            if len(fitting) != 1:
                problem = f"it is empty, and the other rows do not show which one {branch[-1]!r} lies under."
                raise table.fault(written.index(row), columns[branch.index("")], problem, "Fill it in.")
            branches[row] = fitting[0]
    if not kind.branches:
        _report_shared_children([group for group in by_end.values() if len(group) > 1], notify)
    kind = kind.with_branches(filter(None, branches.values()))
    return RowLabels([[kind.names[branches[row]]] if branches[row] else [] for row in written], lists=False), kind


def _report_shared_children(groups: Sequence[Sequence[Branch]], notify: Notify) -> None:
    said = [f"{one[0][-1]!r} is under {listed(branch[-2] for branch in one)}" for one in groups[:_MOST_NAMED]]
    more = f", and {len(groups) - len(said):,} more are like that" * (len(groups) > len(said))
    if said:
        notify(f"A child has more than one parent: {'; '.join(said)}{more}. Each is treated as a path of its own.")
