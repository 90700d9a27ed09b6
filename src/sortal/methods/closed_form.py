"""Held-out scores for the methods that need no solver: Rocchio, Prototype, kNN and naive Bayes."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array

from sortal.arrays import Array, Sparse
from sortal.methods.base import Examples, Fold, Method, Plan, Strips
from sortal.methods.once import Once
from sortal.methods.selection import Kept, Selector, selection_of
from sortal.methods.settings import Settings

_CELLS_A_BLOCK = 1 << 22

BlockScores: TypeAlias = Callable[[slice], list[tuple[Array, Array | None]]]
"""For a block of labels, each candidate's [rows, labels] scores, and its [labels, 2] terms if it has any."""


def label_blocks(labels: int, cells_a_label: int) -> list[slice]:
    """Blocks small enough to hold densely. The two classes of a binary task stay together."""
    step = max(2, _CELLS_A_BLOCK // max(cells_a_label, 1))
    return [slice(first, min(first + step, labels)) for first in range(0, labels, step)]


def memberships(truth: Sparse, weights: Array | None = None) -> Sparse:
    """Labels by rows: each row's weight where it has the label."""
    members = csr_array(truth.T, dtype=np.float64)
    if weights is not None:
        members.data *= weights[members.indices]
    return members


def as_leads(pair: Array) -> Array:
    """Each of two columns less the other. A binary task has one boundary, so its scores must mirror each other."""
    return np.asarray(pair - pair[:, ::-1])


class ClosedForm(Method):
    """Candidates that keep the same terms share all that `prepare` does on a fold."""

    @abstractmethod
    def prepare(self, training: Examples, queries: Sparse, kept: Kept, candidates: Sequence[Settings]) -> BlockScores:
        """Do the work that blocks of labels share."""

    def bytes_a_query(self, examples: Examples, candidates: Sequence[Settings]) -> int:
        """What `prepare` keeps for each held-out row."""
        return 24 * len(candidates)

    def held_out(self, examples: Examples, folds: Sequence[Fold], candidates: Sequence[Settings]) -> Plan:
        groups: dict[object, list[int]] = defaultdict(list)
        for index, candidate in enumerate(candidates):
            groups[selection_of(candidate)].append(index)
        selectors = [Selector(examples, candidates, fold.training) for fold in folds]
        longest, labels = max(len(fold.held_out) for fold in folds), examples.labels.matrix.shape[1]
        cells_a_label = longest * max(map(len, groups.values())) + examples.matrix.shape[1]
        blocks = label_blocks(labels, cells_a_label)

        def prepare(number: int, group: list[Settings]) -> BlockScores:
            fold, kept = folds[number], selectors[number].kept(group[0])
            return self.prepare(examples.take(fold.training), examples.matrix[fold.held_out], kept, group)

        tasks: list[Callable[[], Strips]] = []
        for indices in groups.values():
            group = [candidates[index] for index in indices]
            prepared = [Once(partial(prepare, number, group), len(blocks)) for number in range(len(folds))]
            # Folds vary fastest, so that threads prepare different ones rather than wait for one.
            tasks += [
                partial(_strips, fold, indices, block, once) for block in blocks for fold, once in enumerate(prepared)
            ]
        a_fold = 2 * examples.bytes_held + longest * self.bytes_a_query(examples, candidates)
        return Plan(tasks, a_fold * (len(folds) if len(blocks) > 1 else 1) + 48 * blocks[0].stop * cells_a_label)


def _strips(fold: int, candidates: list[int], block: slice, prepared: Once[BlockScores]) -> Strips:
    found = dict(zip(candidates, prepared()(block), strict=True))
    strips = Strips.of_fold(
        fold,
        {candidate: scores for candidate, (scores, _) in found.items()},
        {candidate: terms for candidate, (_, terms) in found.items() if terms is not None},
    )
    return strips._replace(labels=strips.labels + block.start)
