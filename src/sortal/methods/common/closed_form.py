"""Held-out scores for the methods that need no solver: Rocchio, Prototype, kNN and naive Bayes."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np

from sortal.arrays import Array, Sparse, sparse
from sortal.methods.base import Examples, Fold, Method, Plan, ScoreBlock, grouped
from sortal.methods.common.selection import SelectedTerms, Selector, selection_of
from sortal.methods.settings import Settings
from sortal.runners.once import Once
from sortal.scorers.labels import label_blocks

BlockScores: TypeAlias = Callable[[slice], list[tuple[Array, Array | None]]]
"""For a block of labels: each candidate's [rows, labels] scores, and any [labels, 2] losses and penalties."""


def memberships(truth: Sparse, weights: Array | None = None) -> Sparse:
    """Labels by rows: each row's weight where it has the label."""
    members = sparse(truth.T, np.float64)
    if weights is not None:
        members.data *= weights[members.indices]
    return members


class ClosedForm(Method):
    """Candidates that keep the same terms share all that `prepare` does on a fold."""

    @abstractmethod
    def prepare(
        self, training: Examples, queries: Sparse, selected: SelectedTerms, candidates: Sequence[Settings]
    ) -> BlockScores:
        """Do the work that blocks of labels share."""

    def bytes_a_query(self, examples: Examples, candidates: Sequence[Settings]) -> int:
        """What `prepare` keeps for each held-out row."""
        return 24 * len(candidates)

    def held_out(self, examples: Examples, folds: Sequence[Fold], candidates: Sequence[Settings]) -> Plan:
        groups = grouped(candidates, selection_of)
        selectors = [Selector(examples, candidates, fold.training) for fold in folds]
        longest, labels = max(len(fold.held_out) for fold in folds), examples.labels.matrix.shape[1]
        cells_a_label = longest * max(map(len, groups)) + examples.matrix.shape[1]
        blocks = label_blocks(labels, cells_a_label)

        def prepare(number: int, group: list[Settings]) -> BlockScores:
            fold, selected = folds[number], selectors[number].select(group[0])
            return self.prepare(examples.take(fold.training), examples.sparse[fold.held_out], selected, group)

        tasks: list[Callable[[], ScoreBlock]] = []
        for numbered in groups:
            indices, group = list(numbered), list(numbered.values())
            prepared = [Once(partial(prepare, number, group), len(blocks)) for number in range(len(folds))]
            # Folds vary fastest, so that threads prepare different ones rather than wait for one.
            tasks += [
                partial(_score_block, fold, indices, block, once)
                for block in blocks
                for fold, once in enumerate(prepared)
            ]
        a_fold = 2 * examples.bytes_held + longest * self.bytes_a_query(examples, candidates)
        return Plan(tasks, a_fold * (len(folds) if len(blocks) > 1 else 1) + 48 * blocks[0].stop * cells_a_label)


def _score_block(fold: int, candidates: list[int], block: slice, prepared: Once[BlockScores]) -> ScoreBlock:
    found = dict(zip(candidates, prepared()(block), strict=True))
    scored_block = ScoreBlock.of_fold(
        fold,
        {candidate: scores for candidate, (scores, _) in found.items()},
        {candidate: objective for candidate, (_, objective) in found.items() if objective is not None},
    )
    return scored_block._replace(labels=scored_block.labels + block.start)
