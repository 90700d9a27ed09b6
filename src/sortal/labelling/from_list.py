"""A list of classes, as the start of the ranking while the answers are few."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from sortal.arrays import Array, Matrix
from sortal.data.class_list import ClassList, Guide, ListedClass
from sortal.data.dataset import Dataset, Labels, in_columns
from sortal.encoders.encoder import SentenceEncoder
from sortal.labelling.answer_file import Notes
from sortal.labelling.learner import TrainingSet
from sortal.methods.base import Examples
from sortal.methods.class_list import FROM_THE_LIST
from sortal.methods.pool import Pool
from sortal.reading.lists.class_list import names_a_file, read_class_list
from sortal.reading.raw.cells import LIST_TYPES
from sortal.reading.raw.table import Notify
from sortal.runners.progress import Progress, Unannounced
from sortal.runners.threads import Runner
from sortal.tuning.guided import guided_view, most_pool_rows

ANSWERS_A_CLASS = 3
"""From here on, the answers alone rank the pool."""
_ROWS_TO_SCALE_BY = 200


def described_classes(classes: Any, notify: Notify) -> ClassList | None:
    """The list, if it is a file or a table, and not bare names."""
    has_records = isinstance(classes, LIST_TYPES) and any(isinstance(one, dict) for one in classes)
    is_table = has_records or hasattr(classes, "columns") or names_a_file(classes)
    return read_class_list(classes, notify) if is_table else None


def as_it_stands(listed: ClassList, notes: Notes) -> ClassList:
    """The classes of now, with what the list says of them. They may have been added, renamed or removed since."""
    known = {notes.renamed.get(label): one for label, one in listed.by_label.items()} | listed.by_label
    own = [replace(known.get(name, ListedClass(name)), label=name) for name in notes.classes]
    above = {name for one in own if one.parent in listed.by_label for name in listed.branch(one.parent)}
    return ClassList.of([*(one for name, one in listed.by_label.items() if name in above), *own])


class ListRanker:
    def __init__(self, rows: Dataset, listed: ClassList, encoder: SentenceEncoder | None, runner: Runner) -> None:
        self._rows, self._listed, self._encoder = rows, listed, encoder
        self._runner = replace(runner, progress=Unannounced(Progress()))
        self._made: dict[tuple[str, ...], tuple[Matrix, Pool]] = {}

    def fit(self, training: TrainingSet, notes: Notes) -> tuple[tuple[str, ...], Callable[[Array], Array]]:
        """Every class, and a function from rows to their scores, which are above 0 for a likely class."""
        names, count = tuple(sorted({*notes.classes, *training.labels.names})), len(training.rows)
        labels = Labels(names, in_columns(training.labels, names)[:count], training.labels.kind)
        if names not in self._made:
            none = self._rows.take(slice(0)).labelled(labels.take(slice(0)))
            guide = Guide(as_it_stands(self._listed, replace(notes, classes=list(names))), self._rows.documents())
            pool = guided_view(none, guide, self._encoder, self._runner)[2]
            some = np.random.default_rng(0).permutation(self._rows.size)[: most_pool_rows(len(names))]
            self._made = {names: (pool.matrix, replace(pool, matrix=pool.matrix[some]))}
        matrix, pool = self._made[names]
        examples = Examples(matrix[training.rows], labels, None, pool=pool)
        settings = {name: values[0] for name, values in FROM_THE_LIST.grid(examples).items()}
        scorer = FROM_THE_LIST.fit(examples, settings, self._runner).scorer
        usual = float(np.abs(scorer.scores(pool.matrix[:_ROWS_TO_SCALE_BY]).max(axis=1)).mean()) or 1.0
        return names, lambda rows: 1.5 * scorer.scores(matrix[rows]) / usual - 1
