"""Rocchio and Prototype: β is the centroid of a label's rows, less b times the centroid of the others.

That minimises Li and Yang's formula 4, and with b = 0 their formula 5. A row scores x·β/‖β‖, which orders each
label's rows as x·β does and also lets labels be compared.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sortal.arrays import Array, Sparse, squared
from sortal.methods.base import Examples, Fit, Statement
from sortal.methods.common.closed_form import BlockScores, ClosedForm, memberships
from sortal.methods.common.selection import SELECTION_SETTINGS, SelectedTerms, Selector, selection_grid
from sortal.methods.settings import Grid, Setting, Settings, ladder
from sortal.option_table import between
from sortal.runners.threads import Runner, checkpoint
from sortal.scorers.labels import as_leads, label_blocks
from sortal.scorers.linear import LinearScorer

B = Setting("b", between(0, 1e6), 2, (0.03, 32))


class Centroids(NamedTuple):
    """For a block of labels. Both centroids are [features, labels], and zero where there are no such rows."""

    positive: Array
    negative: Array
    positives: Array
    """The summed weight of each label's rows."""

    def prototypes(self, b: float) -> tuple[Array, Array, Array]:
        """β, each label's 1/‖β‖ (0 where β is 0), and its training loss and penalty."""
        weights = self.positive - b * self.negative
        squares = np.einsum("fl,fl->l", weights, weights)
        inverse_lengths = np.divide(1, np.sqrt(squares), out=np.zeros(len(squares)), where=squares > 0)
        # At the minimum, the loss is −N₊‖β‖².
        return weights, inverse_lengths, np.outer(self.positives * squares, [-1, 0.5])

    def midway(self, weights: Array) -> Array:
        """Each label's x·β at the point halfway between its centroids."""
        return np.asarray(np.einsum("fl,fl->l", weights, self.positive + self.negative) / 2)


class Sums:
    """Weighted rows, from which any block of labels takes its centroids."""

    def __init__(self, matrix: Sparse, truth: Sparse, selected: SelectedTerms, weights: Array | None = None) -> None:
        self._matrix, self._members, self._selected = matrix.astype(np.float64), memberships(truth, weights), selected
        weights = np.ones(matrix.shape[0]) if weights is None else weights
        self._total, self._size = weights @ self._matrix, weights.sum()

    def centroids(self, block: slice) -> Centroids:
        checkpoint()
        members = self._members[block]
        inside, positives = (members @ self._matrix).T.toarray(order="C"), members.sum(axis=1)
        outside, negatives = self._total[:, None] - inside, self._size - positives
        if self._selected.ranked is not None:
            mask = np.zeros(inside.shape, bool)
            for place, label in enumerate(range(block.start, block.stop)):
                mask[self._selected.of_label(label), place] = True
            inside *= mask
            outside *= mask
        inside /= np.where(positives > 0, positives, np.inf)
        outside /= np.where(negatives > 1e-12 * self._size, negatives, np.inf)
        return Centroids(inside, outside, positives)


class Rocchio(ClosedForm):
    name, title = "rocchio", "Rocchio's difference of centroids"
    settings: tuple[Setting, ...] = (B, *SELECTION_SETTINGS)
    statement = Statement("−m on positives, −(b·N₊/N₋)·m on negatives", "(N₊/2)·‖β‖²")

    def grid(self, examples: Examples) -> Grid:
        return {"b": ladder(1.0, 2), **selection_grid(examples, [2000])}

    def work(self, examples: Examples) -> float:
        return float(0.02 * len(examples.members) * (examples.entries + 10 * examples.matrix.shape[1]))

    def prepare(
        self, training: Examples, queries: Sparse, selected: SelectedTerms, candidates: Sequence[Settings]
    ) -> BlockScores:
        sums = Sums(training.sparse, training.labels.matrix, selected, training.weights)
        binary = training.positive is not None

        def score(block: slice) -> list[tuple[Array, Array | None]]:
            centroids = sums.centroids(block)
            towards, away = queries @ centroids.positive, queries @ centroids.negative
            found: list[tuple[Array, Array | None]] = []
            for b in (candidate.get("b", 0.0) for candidate in candidates):
                _, inverse_lengths, objective = centroids.prototypes(b)
                scores = (towards - b * away) * inverse_lengths
                found.append((as_leads(scores) if binary else scores, objective))
            return found

        return score

    def fit(self, examples: Examples, settings: Settings, runner: Runner) -> Fit:
        features, labels = examples.matrix.shape[1], len(examples.members)
        runner.memory.require("The final fit", 2 * examples.bytes_held + LinearScorer.bytes_needed(features, labels))
        sums = Sums(
            examples.sparse, examples.labels.matrix, Selector(examples, [settings]).select(settings), examples.weights
        )
        objective = np.zeros((labels, 2))

        def blocks() -> Iterator[tuple[Array, Array]]:
            for block in label_blocks(labels, features):
                weights, inverse_lengths, objective[block] = sums.centroids(block).prototypes(settings.get("b", 0.0))
                weights *= inverse_lengths
                weights = weights if examples.positive is None else as_leads(weights)
                yield np.arange(labels)[block], np.pad(weights.astype(np.float32), ((0, 1), (0, 0)))

        column_squares = np.append(squared(examples.sparse).sum(axis=0), 0)
        return Fit(LinearScorer.collect(blocks(), labels, column_squares), objective=objective)


class Prototype(Rocchio):
    name, title = "prototype", "the centroid of each label's rows"
    settings = SELECTION_SETTINGS
    statement = Statement("−m on positives", "(N₊/2)·‖β‖²")

    def grid(self, examples: Examples) -> Grid:
        return selection_grid(examples, [8000, 2000, 500])


ROCCHIO, PROTOTYPE = Rocchio(), Prototype()
