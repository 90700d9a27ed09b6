"""The classes of a task: merging them into two, and refusing those that cannot be learned."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from sortal.data.dataset import Labels
from sortal.data.schema import NEGATIVE, POSITIVE, Schema
from sortal.errors import InputError, counted, listed, unknown_choice
from sortal.messages import Message, worded
from sortal.reading.columns.profiles import MOST_POINTS_ON_A_SCALE
from sortal.reading.raw.cells import NUMBER
from sortal.reading.raw.names import named
from sortal.reading.raw.options import ReadOptions
from sortal.reading.raw.table import Notify, RawTable
from sortal.targets.kinds import SINGLE_LABEL


def with_positive(schema: Schema, rows: Sequence[Sequence[str]], wanted: Sequence[str]) -> Schema:
    names = sorted({name for row in rows for name in row})
    chosen, by_number = set(), {str(at): name for at, name in enumerate(schema.class_names) if name in names}
    for label in wanted:
        name = named(label, names) or named(label.strip("'"), names) or by_number.get(label)
        if name is None:
            raise unknown_choice(Message("positive", "--positive", ("positive",)) + " label", label, names)
        chosen.add(name)
    if len(chosen) == 1 and len(names) <= 2 and not schema.kind.multi_label:
        return replace(schema, positive=chosen.pop())
    return replace(
        schema,
        kind=SINGLE_LABEL,
        positive=POSITIVE,
        positive_labels=tuple(sorted(chosen)),
        negative_labels=tuple(name for name in names if name not in chosen),
    )


def merged(rows: Sequence[Sequence[str]], schema: Schema, notify: Notify) -> Sequence[Sequence[str]]:
    """The rows' labels as the model knows them."""
    if not schema.positive_labels:
        return rows
    unseen = {name for row in rows for name in row}.difference(schema.positive_labels, schema.negative_labels)
    positives = {*schema.positive_labels, *(unseen & {POSITIVE})}
    if unseen := unseen - {POSITIVE, NEGATIVE}:
        notify(f"Counted as {NEGATIVE!r}, though not seen in training: {listed(sorted(unseen))}.")
    return [[NEGATIVE if positives.isdisjoint(row) else POSITIVE] for row in rows]


def why_unlearnable(labels: Labels, task_is_given: bool) -> str | None:
    """What is wrong with the labels as a whole, and the remedy; or None."""
    names, rows = labels.names, labels.matrix.shape[0]
    if not names:
        return worded("no row has a label. Fill them in, or choose another column with {label}.")
    if len(names) == 1:
        return f"there is only one class, {names[0]!r}. A classifier needs rows of at least two."
    if not (labels.kind.multi_label or task_is_given) and _is_continuous(names, rows):
        return (
            f"the labels look like a continuous quantity ({len(names):,} different numbers, such as {listed(names[:3])}"
            "), and Sortal predicts classes. "
            + worded(
                "Group them into ranges, choose another column with {label}, or pass {task:single-label} if each "
                "number is a class."
            )
        )
    if labels.matrix.nnz == len(names):
        return f"the label differs on every row ({counted(rows, 'row')}), leaving nothing to learn. " + worded(
            "Add more rows of each class, or choose another column with {label}."
        )
    return None


def _is_continuous(names: Sequence[str], rows: int) -> bool:
    if not all(NUMBER.fullmatch(name.replace(",", ".", 1)) for name in names):
        return False
    many, seldom_repeated = len(names) > MOST_POINTS_ON_A_SCALE, len(names) > rows / 2
    if all(re.fullmatch(r"[-+]?\d+([.,]0*)?", name) for name in names):
        return many and seldom_repeated and len(names) < rows
    return many or seldom_repeated


def report_lookalikes(names: Sequence[str], notify: Notify) -> None:
    spellings = defaultdict(list)
    for name in names:
        key = unicodedata.normalize("NFKC", name).casefold().rstrip(".,;")
        spellings[re.sub(r"^(-?\d+)\.0+$", r"\1", key)].append(name)
    if alike := [name for group in spellings.values() if len(group) > 1 for name in group]:
        notify(f"These labels differ only in case or form, and are kept apart: {listed(alike)}.")


def with_class_names(table: RawTable, schema: Schema, options: ReadOptions) -> Schema:
    """The schema, with any names that the file stores for its class numbers."""
    names = table.stored_classes(schema.columns("label"))
    if options.class_names and not names:
        raise InputError(f"{table.source} stores no names for its classes. " + worded("Drop {class_names:True}."))
    return schema if options.class_names is False else replace(schema, class_names=names)


def by_class_names(rows: Sequence[Sequence[str]], schema: Schema, table: RawTable) -> Sequence[Sequence[str]]:
    """The rows' labels, with class numbers as their names. In such files, −1 marks a row with no label."""
    if not schema.class_names:
        return rows
    stored = table.stored_classes(schema.columns("label"))
    names = {
        str(at): name
        for at, name in enumerate(stored or schema.class_names)
        if stored or str(at) not in schema.class_names
    }
    return [sorted({names.get(label, label) for label in row if label != "-1"}) for row in rows]
