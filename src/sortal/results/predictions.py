"""A model's answers for some rows, as records and as the cells of a table."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy.sparse import vstack

from sortal.arrays import Array, Sparse, sparse
from sortal.data.dataset import Dataset
from sortal.decisions.shortlist import Shortlist
from sortal.errors import InputError
from sortal.reading.raw.table import CHUNK_ROWS
from sortal.results.explanation import Explanation
from sortal.targets.kinds import SINGLE_LABEL, TargetKind
from sortal.targets.levels import Levels, Paths


class Layout(NamedTuple):
    """What to write beside the answers."""

    top: int | None = None
    """How many of the likeliest labels. None is the format's default."""
    id_name: str = "id"
    labels: Sequence[str] = ()
    """Those that get a column of their probability."""
    numeric: Collection[str] = ()
    """Input columns that a workbook should hold as numbers."""
    abstentions: bool = False
    """Whether to give each abstention's reason and best guess."""
    questions: Sequence[str] = ()
    """Their names, if there are several."""


@dataclass(frozen=True)
class Predictions:
    names: Sequence[str]
    inputs: Dataset
    first_row: int
    """Counted from 1."""
    assigned: Sparse
    probabilities: Array
    kind: TargetKind = SINGLE_LABEL
    unfamiliar: Array | None = None
    """A mask of the rows that were refused for being unlike any class."""
    explanations: Sequence[Explanation] | None = None
    ranked_rows: Array | None = None
    """If the rows are ranked, their numbers in the input. `first_row` is then the first one's rank."""
    notes: Mapping[int, list[str]] = field(default_factory=dict)
    """Why an answer deserves less trust, by the row's place here, from 0. Most rows have none."""
    paths: Paths | None = None
    """If the labels lie in a tree. An answer that stops above its label is not `assigned`."""

    @property
    def multi_label(self) -> bool:
        """If so, no label is an answer like any other. Otherwise it is an abstention."""
        return self.kind.multi_label

    @cached_property
    def steps(self) -> list[list[tuple[str, float]]]:
        """If the labels lie in a tree, each row's answer at each level, top first, with its probability."""
        if self.paths is None or not isinstance(self.kind, Levels):
            return []
        rows, nodes = zip(*(part.tolist() for part in self.paths), strict=True), self.kind.tree.nodes
        return [list(zip(nodes[best][:depth], chances, strict=False)) for best, chances, depth in rows]

    @property
    def rows(self) -> Sequence[int]:
        """Each row's number in the input."""
        return self._places if self.ranked_rows is None else self.ranked_rows.tolist()

    @property
    def _places(self) -> range:
        return range(self.first_row, self.first_row + self.inputs.size)

    @property
    def abstained(self) -> Array:
        """A mask of the rows that got no answer."""
        given = np.diff(self.assigned.indptr) if self.paths is None else self.paths.depths
        unsure = (given == 0) & (not self.multi_label)
        return np.asarray(unsure if self.unfamiliar is None else unsure | self.unfamiliar)

    def labels(self) -> list[list[str]]:
        """Each row's labels, most probable first."""
        return [[name for name, _ in row] for row in self.given()]

    def given(self) -> list[list[tuple[str, float]]]:
        """The same, each with its probability."""
        if self.paths is not None:
            return [steps[-1:] for steps in self.steps]
        return [[(self.names[label], chance) for label, chance in row] for row in self._assigned()]

    def answers(self) -> list[Any]:
        """For each row, its label or None, or if multi-label its list of them."""
        return self.labels() if self.multi_label else [row[0] if row else None for row in self.labels()]

    def records(self, top: int, labels: Sequence[str] = ()) -> Iterator[dict[str, Any]]:
        """A record for each row, as `predict --json` prints them."""
        ids, kept, names, rows = self.inputs.ids, self.inputs.kept, self.names, self.rows
        wanted = list(map(names.index, labels))
        for index, (assigned, likeliest) in enumerate(zip(self._assigned(), self._likeliest(top), strict=True)):
            record: dict[str, Any] = {"row": rows[index]}
            if self.ranked_rows is not None:
                record["rank"] = self.first_row + index
            if ids is not None:
                record["id"] = ids[index]
            record["labels"] = [names[label] for label, _ in assigned]
            if self.paths is not None:
                record["path"], record["path_probabilities"] = ([one[at] for one in self.steps[index]] for at in (0, 1))
                record["labels"] = record["path"][-1:]
            unfamiliar = self.unfamiliar is not None and bool(self.unfamiliar[index])
            record["abstained"] = unfamiliar or not (record["labels"] or self.multi_label)
            if record["abstained"]:
                record["reason"] = "unfamiliar" if unfamiliar else "unsure"
                record["best_guess"] = names[int(self.probabilities[index].argmax())]
            record["probabilities"] = {names[label]: chance for label, chance in (*likeliest, *assigned)}
            record["probabilities"] |= {names[label]: float(self.probabilities[index, label]) for label in wanted}
            if record["labels"] and not assigned:  # It stops at a parent.
                record["probabilities"] = dict(self.steps[index][-1:]) | record["probabilities"]
            if index in self.notes:
                record["notes"] = self.notes[index]
            if kept:
                record["kept"] = {name: cells[index] for name, cells in kept.items()}
            if self.explanations is not None:
                record["explanation"] = self.explanations[index].to_dict()
            yield record

    def columns(self, layout: Layout) -> dict[str, Sequence[Any]]:
        """The id or row, the kept columns, the prediction, and the `top` likeliest labels."""
        return _after_the_inputs(self.own_columns(layout), self.inputs, self.rows, layout.id_name)

    def probability_columns(self, names: Iterable[str]) -> list[str]:
        """Those of its own columns that hold one probability a row."""
        return [
            one for one in names if one.startswith("probability_") or (one == "probability" and not self.multi_label)
        ]

    def own_columns(self, layout: Layout) -> dict[str, Sequence[Any]]:
        top, (labels, chances), names = layout.top or 0, self._in_order(), np.array(self.names, object)
        ours: dict[str, Sequence[Any]] = {
            "predicted": self._cells(names[labels]),
            "probability": self._cells(_spelled(chances)),
        }
        if isinstance(self.kind, Levels):
            levels = {f"_{name}": slice(at, at + 1) for at, name in enumerate(self.kind.levels)}
            for suffix, place in ({"": slice(-1, None)} | levels).items():
                ours[f"predicted{suffix}"] = ["".join(name for name, _ in steps[place]) for steps in self.steps]
                ours[f"probability{suffix}"] = ["".join(f"{p:.4f}" for _, p in steps[place]) for steps in self.steps]
        for rank, pairs in enumerate(zip(*self._likeliest(top), strict=True), 1):
            ours[f"label_{rank}"] = [self.names[label] for label, _ in pairs]
            _add(ours, f"probability_{rank}", [f"{chance:.4f}" for _, chance in pairs])
        if self.ranked_rows is not None:
            ours["rank"] = self._places
        for name in layout.labels:
            _add(ours, f"probability_{name}", _spelled(self.probabilities[:, self.names.index(name)]).tolist())
        if layout.abstentions:
            reasons = np.where(False if self.unfamiliar is None else self.unfamiliar, "unfamiliar", "unsure")
            ours["reason"] = np.where(self.abstained, reasons, "").tolist()
            ours["best_guess"] = np.where(self.abstained, names[self.probabilities.argmax(axis=1)], "").tolist()
        if self.explanations is not None:
            ours["explanation"] = [explanation.summary() for explanation in self.explanations]
        return ours

    def _in_order(self) -> tuple[Array, Array]:
        """The assigned labels and their probabilities, row after row, each row's most probable first."""
        starts, labels = self.assigned.indptr, self.assigned.indices
        rows = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        chances = self.probabilities[rows, labels]
        order = np.lexsort((-chances, rows))
        return labels[order], chances[order]

    def _assigned(self) -> list[list[tuple[int, float]]]:
        pairs = list(zip(*(part.tolist() for part in self._in_order()), strict=True))
        return [pairs[start:end] for start, end in pairwise(self.assigned.indptr.tolist())]

    def _cells(self, items: Array) -> list[str]:
        """A cell for each row, from a string for each assigned label. Only a row with several needs a new one."""
        starts, join = self.assigned.indptr, _joiner(self.names)
        sizes, cells = np.diff(starts), np.full(len(starts) - 1, join([]), object)
        cells[sizes == 1] = items[starts[:-1][sizes == 1]]
        several, listed = np.flatnonzero(sizes > 1), items.tolist()
        cells[several] = [
            join(listed[a:b]) for a, b in zip(starts[several].tolist(), starts[several + 1].tolist(), strict=True)
        ]
        return list(cells)

    def _likeliest(self, top: int) -> list[list[tuple[int, float]]]:
        if top == 0:
            return [[]] * len(self.probabilities)
        labels = Shortlist.of(self.probabilities, min(top, len(self.names))).labels
        chances = np.take_along_axis(self.probabilities, labels, axis=1)
        return [list(zip(*row, strict=True)) for row in zip(labels.tolist(), chances.tolist(), strict=True)]


@dataclass(frozen=True)
class QuestionPredictions:
    """The answers to several questions about the same rows."""

    targets: dict[str, Predictions]
    ranked_rows = None

    @property
    def inputs(self) -> Dataset:
        return next(iter(self.targets.values())).inputs

    @property
    def names(self) -> list[str]:
        return [name for own in self.targets.values() for name in own.names]

    def records(self, top: int, labels: Sequence[str] = ()) -> Iterator[dict[str, Any]]:
        wanted = set(labels)
        each = (own.records(top, [name for name in own.names if name in wanted]) for own in self.targets.values())
        for records in zip(*each, strict=True):
            shared = {key: records[0][key] for key in ("row", "id", "kept") if key in records[0]}
            own = ({key: part for key, part in record.items() if key != "kept"} for record in records)
            yield shared | {"targets": dict(zip(self.targets, own, strict=True))}

    def columns(self, layout: Layout) -> dict[str, Sequence[Any]]:
        rows = next(iter(self.targets.values())).rows
        return _after_the_inputs(self.own_columns(layout), self.inputs, rows, layout.id_name)

    def probability_columns(self, names: Iterable[str]) -> list[str]:
        of_lists = {f"probability_{name}" for name, own in self.targets.items() if own.multi_label}
        return [one for one in names if one.startswith("probability_") and one not in of_lists]

    def own_columns(self, layout: Layout) -> dict[str, Sequence[Any]]:
        """Each question's, with its name in theirs. A question with levels is named after its last."""
        ours, wanted = dict[str, Sequence[Any]](), set(layout.labels)
        for name, own in self.targets.items():
            levels = own.kind.levels if isinstance(own.kind, Levels) else ()
            labels = [label for label in own.names if label in wanted]
            for column, cells in own.own_columns(layout._replace(labels=labels)).items():
                head, _, rest = column.partition("_")
                if rest in levels or (rest and head in ("label", "probability")):
                    _add(ours, column if rest in levels else f"{head}_{name}_{rest}", cells)
                elif not levels or column not in ("predicted", "probability"):
                    _add(ours, f"{column}_{name}", cells)
        return ours


def _add(columns: dict[str, Sequence[Any]], name: str, cells: Sequence[Any]) -> None:
    if name in columns:
        raise InputError(f"Two columns would be named {name!r}. Ask for fewer probabilities, or write JSON.")
    columns[name] = cells


def _after_the_inputs(
    ours: dict[str, Sequence[Any]], inputs: Dataset, rows: Sequence[int], id_name: str
) -> dict[str, Sequence[Any]]:
    columns: dict[str, Sequence[Any]] = {"row": rows} if inputs.ids is None else {id_name: inputs.ids}
    for name, cells in inputs.kept.items():
        if inputs.ids is None or name != id_name:
            while name in columns or name in ours:
                name = f"input_{name}"
            columns[name] = cells
    return columns | ours


Answered: TypeAlias = Predictions | QuestionPredictions


def ranked(chunks: Iterable[Predictions], label: str) -> Iterator[Predictions]:
    """The same answers, sorted by the label's probability, highest first. All are held until the last has come."""
    parts = [
        replace(one, inputs=Dataset("", one.inputs.size, ids=one.inputs.ids, kept=one.inputs.kept)) for one in chunks
    ]
    if not parts:
        return

    def joined(lists: Iterable[Any]) -> list[Any]:
        return list(chain.from_iterable(cells or () for cells in lists))

    first, probabilities = parts[0], np.vstack([part.probabilities for part in parts])
    kept = {name: joined(part.inputs.kept[name] for part in parts) for name in first.inputs.kept}
    inputs = Dataset("", len(probabilities), ids=joined(part.inputs.ids for part in parts) or None, kept=kept)
    assigned = sparse(vstack([part.assigned for part in parts]))
    explanations = joined(part.explanations for part in parts)
    unfamiliar = np.concatenate(
        [np.zeros(part.inputs.size, bool) if part.unfamiliar is None else part.unfamiliar for part in parts]
    )
    starts = np.cumsum([0, *(part.inputs.size for part in parts[:-1])]).tolist()
    notes = {start + at: said for start, part in zip(starts, parts, strict=True) for at, said in part.notes.items()}
    paths = None if first.paths is None else Paths.stacked([part.paths for part in parts if part.paths is not None])
    order = np.argsort(-probabilities[:, first.names.index(label)], kind="stable")
    for start in range(0, len(order), CHUNK_ROWS):
        rows = order[start : start + CHUNK_ROWS]
        reasons = [explanations[row] for row in rows] if explanations else None
        answers = assigned[rows], probabilities[rows], first.kind, unfamiliar[rows]
        noted = {at: notes[row] for at, row in enumerate(rows.tolist()) if row in notes}
        yield Predictions(
            first.names,
            inputs.take(rows),
            start + 1,
            *answers,
            reasons,
            rows + 1,
            noted,
            None if paths is None else paths.take(rows),
        )


def _joiner(names: Sequence[str]) -> Any:
    """Joins a row's labels with a mark that none of them holds, so that the cell can be split again."""
    everything = "".join(names)
    for mark in ";|":
        if mark not in everything:
            return mark.join
    return lambda items: items[0] if len(items) == 1 else json.dumps(items, ensure_ascii=False)


def _spelled(chances: Array) -> Array:
    """Probabilities to four places. Equal ones share a string."""
    distinct, places = np.unique(np.rint(chances * 1e4), return_inverse=True)
    return np.array([f"{value / 1e4:.4f}" for value in distinct.tolist()], object)[places]
