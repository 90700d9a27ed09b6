"""Meet a stated accuracy, precision or recall, with a cut chosen on held-out probabilities."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sortal.arrays import Array, Sparse, sparse
from sortal.decisions.cuts import Cuts
from sortal.decisions.decider import Decider
from sortal.decisions.guarantees import effective_sizes, last_proven, lower_bounds
from sortal.errors import InputError
from sortal.messages import option, worded
from sortal.metrics.scorecard import Answers, Scorecard
from sortal.targets.kinds import TargetKind

_FEWEST_ANSWERS = 10  # A rate met by fewer is luck.
_SMALLEST = 1e-300
_MOST_CUTS_TESTED = 20_000


class Outcome(NamedTuple):
    decider: Decider
    card: Scorecard
    """Each part's answers under the cut that the other parts chose."""
    cut: float
    reachable: bool


@dataclass(frozen=True)
class Target:
    kind: str
    """accuracy (by abstaining), precision or recall."""
    rate: float
    confidence: float | None = None
    """With None, the rate is met on average."""

    def check_task(self, labels: TargetKind, positive: int | None) -> None:
        if self.kind == "accuracy" and labels.multi_label:
            raise InputError(worded("{min_accuracy} needs one label a row. Use {min_precision} or {min_recall}."))
        if self.kind != "accuracy" and not labels.multi_label and positive is None:
            raise InputError(
                option(f"min_{self.kind}") + " needs a class of interest.", remedy=worded("Name it with {positive}.")
            )

    @property
    def binary_metric(self) -> str | None:
        """What to tune a binary task for. Accuracy would judge a cut that is not going to be used."""
        return {"precision": "average_precision", "recall": "roc_auc"}.get(self.kind)

    def meet(self, decider: Decider, card: Scorecard, parts: Array, groups: Array) -> Outcome:
        """The cut and what it gives, from a card of cross-fitted answers."""
        truth, chances = card.truth, card.answers.probabilities
        if self.kind == "accuracy":
            chances = chances.multiply(card.answers.assigned)
        elif card.positive is not None:
            truth, chances = (_column_alone(matrix, card.positive) for matrix in (truth, chances))
        if self.kind != "accuracy" and len(np.unique(parts[np.diff(truth.indptr) > 0])) < 2:
            raise InputError(
                option(f"min_{self.kind}")
                + " cannot be set, as too few of the held-out rows or periods have a positive label.",
                remedy=worded("Give {dev} a file with positive rows in it, or drop the target."),
            )
        pairs = chances.tocoo()
        hits, support = np.asarray(truth[pairs.row, pairs.col], bool), np.diff(truth.indptr) * card.row_weights

        def cut_on(rows: Array) -> tuple[float, bool]:
            own, positives = rows[pairs.row], rows & (support > 0)
            owners, worth = pairs.row[own], effective_sizes(groups[positives], support[positives])[-1:].sum()
            weights = card.row_weights[owners]
            if len(owners) and card.weights is not None:
                worth = min(worth, support[rows].sum() / card.row_weights.max())
            return self._cut(pairs.data[own], hits[own], weights, groups[owners], float(support[rows].sum()), worth)

        cuts = np.array([cut_on(parts != part)[0] for part in range(parts.max() + 1)])
        kept = pairs.data > cuts[parts[pairs.row]]
        rows: Array = pairs.row[kept]
        labels: Array = pairs.col[kept]
        if self.kind != "accuracy" and card.positive is not None:
            labels = np.where(np.isin(np.arange(len(parts)), rows), card.positive, 1 - card.positive)
            rows = np.arange(len(parts))
        assigned = csr_array((np.ones(len(rows), bool), (rows, labels)), shape=truth.shape)
        cut, reachable = cut_on(np.ones(len(parts), bool))
        answered = replace(card, answers=Answers(assigned, card.answers.probabilities), target=self.kind)
        return Outcome(self._with_cut(decider, cut, card.positive), answered, cut, reachable)

    def _cut(
        self, chances: Array, hits: Array, weights: Array, groups: Array, support: float, worth: float
    ) -> tuple[float, bool]:
        """The cut that meets the rate at the least cost, or else the one that comes closest.

        `support` is the weight of the true labels, and `worth` is how many independent ones they are as good as.
        """
        if len(chances) == 0:
            return 0.5, False
        order = np.argsort(-chances, kind="stable")
        chances, right = np.append(chances[order], 0), np.cumsum((hits * weights)[order])
        ends = np.flatnonzero(chances[:-1] > chances[1:])  # No cut can part equal probabilities.
        if self.confidence is not None and self.kind == "recall":
            bounds = lower_bounds(right[ends] / support, np.array(worth), self.confidence)
            reachable = bounds[-1] >= self.rate
            end = ends[np.argmax(bounds >= min(self.rate, bounds[-1]))]
        elif self.confidence is not None:
            weights, ends = weights[order], ends[:: len(ends) // _MOST_CUTS_TESTED + 1]
            totals, expected = np.cumsum(weights)[ends], np.cumsum(chances[:-1] * weights)[ends]
            # A heavy row may yet turn up among the answers, though none has.
            sizes = np.minimum(effective_sizes(groups[order], weights)[ends], totals / weights.max())
            place, reachable = last_proven(right[ends] / totals, expected / totals, sizes, self.rate, self.confidence)
            end = ends[place]
        elif self.kind == "recall":
            # One more than the share, since a new positive falls below all n known ones with chance 1 / (n + 1).
            needed = min(math.ceil(self.rate * (support + 1) - 1e-9), right[-1])
            end, reachable = ends[np.argmax(right[ends] >= needed)], right[-1] >= self.rate * support
        else:
            ends = ends[ends >= min(_FEWEST_ANSWERS - 1, ends[-1])]
            rates = right[ends] / np.cumsum(weights[order])[ends]
            end, reachable = ends[rates >= min(self.rate, rates.max())][-1], rates.max() >= self.rate
        return max(float(chances[end] + chances[end + 1]) / 2, _SMALLEST), bool(reachable)

    def _with_cut(self, decider: Decider, cut: float, positive: int | None) -> Decider:
        if self.kind == "accuracy":
            return replace(decider, abstain_below=cut)
        return with_threshold(decider, cut, positive)


def with_threshold(decider: Decider, cut: float, positive: int | None) -> Decider:
    """The decider with one cut: on the positive class, or on every label. Of many classes, none may pass it."""
    values, picks_one = np.full(len(decider.cuts.values), cut), positive is None and not decider.kind.multi_label
    if positive is not None:
        values[1 - positive] = max(1 - cut, _SMALLEST)
    return replace(decider, cuts=Cuts(values, on_probability=True), abstain_below=cut * picks_one, costs=None)


def above_threshold(card: Scorecard, cut: float) -> Sparse:
    """The answers that `with_threshold` gives, from a card's probabilities."""
    chances = card.answers.probabilities
    if card.kind.multi_label:
        return sparse(chances > cut)
    answers, answered = np.asarray(chances.argmax(axis=1)).ravel(), chances.max(axis=1).toarray().ravel() > cut
    if card.positive is not None:
        answers = np.where(chances[:, [card.positive]].toarray()[:, 0] > cut, card.positive, 1 - card.positive)
        answered[:] = True
    return csr_array((answered[answered], (np.flatnonzero(answered), answers[answered])), shape=chances.shape)


def rates_under_a_threshold(kind: TargetKind, positive: int | None) -> str:
    """The kind of target whose rates a threshold trades."""
    return "precision" if kind.multi_label or positive is not None else "accuracy"


def _column_alone(matrix: Sparse, column: int) -> Sparse:
    alone = csr_array(matrix, copy=True)
    alone.data[alone.indices != column] = 0
    alone.eliminate_zeros()
    return alone
