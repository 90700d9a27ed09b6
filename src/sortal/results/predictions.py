"""A model's answers for some rows, as records and as the cells of a table."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from sortal.arrays import Array, Sparse
from sortal.data.dataset import Dataset
from sortal.decisions.shortlist import Shortlist
from sortal.results.explanation import Explanation


@dataclass(frozen=True)
class Predictions:
    names: Sequence[str]
    inputs: Dataset
    first_row: int
    """Counted from 1."""
    assigned: Sparse
    probabilities: Array
    multi_label: bool = False
    """If so, no label is an answer like any other. Otherwise it is an abstention."""
    unfamiliar: Array | None = None
    """A mask of the rows that were refused for being unlike any class."""
    explanations: Sequence[Explanation] | None = None

    def labels(self) -> list[list[str]]:
        """Each row's labels, most probable first."""
        return [[self.names[label] for label, _ in row] for row in self._assigned()]

    def records(self, top: int) -> Iterator[dict[str, Any]]:
        """A record for each row, as `predict --json` prints them."""
        ids, kept, names = self.inputs.ids, self.inputs.kept, self.names
        for index, (assigned, likeliest) in enumerate(zip(self._assigned(), self._likeliest(top), strict=True)):
            record: dict[str, Any] = {"row": self.first_row + index}
            if ids is not None:
                record["id"] = ids[index]
            record["labels"] = [names[label] for label, _ in assigned]
            unfamiliar = self.unfamiliar is not None and bool(self.unfamiliar[index])
            record["abstained"] = unfamiliar or not (assigned or self.multi_label)
            if record["abstained"]:
                record["reason"] = "unfamiliar" if unfamiliar else "unsure"
            record["probabilities"] = {names[label]: chance for label, chance in (*likeliest, *assigned)}
            if kept:
                record["kept"] = {name: cells[index] for name, cells in kept.items()}
            if self.explanations is not None:
                record["explanation"] = self.explanations[index].to_dict()
            yield record

    def columns(self, top: int, id_name: str) -> dict[str, Sequence[Any]]:
        """The id or row, the kept columns, the prediction, and the `top` likeliest labels."""
        ids, assigned, join = self.inputs.ids, self._assigned(), _joiner(self.names)
        ours: dict[str, Sequence[Any]] = {
            "predicted": [join([self.names[label] for label, _ in row]) for row in assigned],
            "probability": [join([f"{chance:.4f}" for _, chance in row]) for row in assigned],
        }
        for rank, pairs in enumerate(zip(*self._likeliest(top), strict=True), 1):
            ours[f"label_{rank}"] = [self.names[label] for label, _ in pairs]
            ours[f"probability_{rank}"] = [f"{chance:.4f}" for _, chance in pairs]
        if self.explanations is not None:
            ours["explanation"] = [explanation.summary() for explanation in self.explanations]
        rows = range(self.first_row, self.first_row + self.inputs.size)
        columns: dict[str, Sequence[Any]] = {"row": rows} if ids is None else {id_name: ids}
        for name, cells in self.inputs.kept.items():
            if ids is None or name != id_name:
                while name in columns or name in ours:
                    name = f"input_{name}"
                columns[name] = cells
        return columns | ours

    def _assigned(self) -> list[list[tuple[int, float]]]:
        starts, labels = self.assigned.indptr, self.assigned.indices
        rows = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        chances = self.probabilities[rows, labels]
        order = np.lexsort((-chances, rows))
        pairs = list(zip(labels[order].tolist(), chances[order].tolist(), strict=True))
        return [pairs[start:end] for start, end in pairwise(starts.tolist())]

    def _likeliest(self, top: int) -> list[list[tuple[int, float]]]:
        if top == 0:
            return [[]] * len(self.probabilities)
        labels = Shortlist.of(self.probabilities, min(top, len(self.names))).labels
        chances = np.take_along_axis(self.probabilities, labels, axis=1)
        return [list(zip(*row, strict=True)) for row in zip(labels.tolist(), chances.tolist(), strict=True)]


def _joiner(names: Sequence[str]) -> Any:
    """Joins a row's labels with a mark that none of them holds, so that the cell can be split again."""
    everything = "".join(names)
    for mark in ";|":
        if mark not in everything:
            return mark.join
    return lambda items: items[0] if len(items) == 1 else json.dumps(items, ensure_ascii=False)
