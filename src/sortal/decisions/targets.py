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
from sortal.targets.levels import Paths

ON_AVERAGE = 0.5
_FEWEST_ANSWERS = 10  # A rate met by fewer is luck.
_FEWEST_TO_LEVEL = 30
_SMALLEST = 1e-300
_MOST_CUTS_TESTED = 20_000


class Cut(NamedTuple):
    value: float
    """On the probability. If the target is out of reach, it is the cut that comes closest."""
    reachable: bool
    highest: float
    """The highest rate that is within reach."""


class Offers(NamedTuple):
    """The answers that a cut may let through, likeliest first."""

    rows: Array
    labels: Array
    chances: Array
    hits: Array
    """What each adds to the right answers. One that goes deeper in a tree adds none, and may take one away."""
    before: Array
    """The probability of the answer that it replaces, a level up, or else 0."""

    @property
    def are_new(self) -> Array:
        return np.asarray(self.before == 0)

    def take(self, kept: Array) -> "Offers":
        return Offers(*(part[kept] for part in self))


@dataclass(frozen=True)
class Target:
    kind: str
    """accuracy (by abstaining), precision or recall."""
    rate: float
    confidence: float
    """That the true rate meets it. With `ON_AVERAGE`, nothing is proven."""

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

    def check_parts(self, card: Scorecard, parts: Array) -> None:
        if self.kind != "accuracy" and len(np.unique(parts[self.support(card) > 0])) < 2:
            raise InputError(
                option(f"min_{self.kind}")
                + " cannot be set, as too few of the held-out rows or periods have a positive label.",
                remedy=worded("Give {dev} a file with positive rows in it, or drop the target."),
            )

    def offers(self, card: Scorecard) -> Offers:
        if card.paths is not None:
            return _steps_down(card, card.paths)
        chances = card.answers.probabilities
        if self.kind == "accuracy":
            chances = sparse(chances.multiply(card.answers.assigned))
        pairs = self._of_interest(chances, card).tocoo()
        hits = np.asarray(card.truth[pairs.row, pairs.col], bool) if pairs.nnz else np.zeros(0, bool)
        offers = Offers(pairs.row, pairs.col, pairs.data, hits, np.zeros(pairs.nnz))
        return offers.take(np.argsort(-pairs.data, kind="stable"))

    def levelled(self, card: Scorecard, parts: Array) -> Scorecard:
        """The card with only its offers' probabilities, which each part takes from the parts' mean quantiles.

        A part is calibrated on the others, so the one with the most mistakes is made the surest. Where probabilities
        are nearly tied, that alone would rank the rows, and the wrong way round.
        """
        offers = self.offers(card)
        places = [np.flatnonzero(parts[offers.rows] == part) for part in np.unique(parts)]
        if min(map(len, places)) < _FEWEST_TO_LEVEL:
            return card
        rising, ranks = [offers.chances[own][::-1] for own in places], np.empty(len(offers.rows))
        for own, values in zip(places, rising, strict=True):
            # Ties share their mean rank.
            ranks[own[::-1]] = (values.searchsorted(values) + values.searchsorted(values, "right")) / 2 / len(own)
        chances: Array = np.mean([np.interp(ranks * len(own) - 0.5, np.arange(len(own)), own) for own in rising], 0)
        levelled = csr_array((chances, (offers.rows, offers.labels)), shape=card.truth.shape)
        return replace(card, answers=Answers(card.answers.assigned, levelled))

    def support(self, card: Scorecard) -> Array:
        """For each row, the weight of its true labels that the rate is about."""
        return np.asarray(np.diff(self._of_interest(card.truth, card).indptr) * card.row_weights)

    def cut(self, card: Scorecard, groups: Array) -> Cut:
        """The cut that meets the rate on a card of held-out answers, at the least cost."""
        return self._cut(self.offers(card), self.support(card), card.row_weights, groups)

    def stricter(self, first: float, second: float) -> float:
        """Of two cuts, the one that is safer for the rate."""
        return min(first, second) if self.kind == "recall" else max(first, second)

    def cross_fitted(self, card: Scorecard, parts: Array, groups: Array, limit: float | None = None) -> Scorecard:
        """Each part's answers under the cut that the other parts choose, or under `limit` if that is stricter."""
        offers, support, cuts = self.offers(card), self.support(card), []
        for part in range(parts.max() + 1):
            others = parts != part
            cut = self._cut(offers.take(others[offers.rows]), support * others, card.row_weights, groups).value
            cuts.append(cut if limit is None else self.stricter(cut, limit))
        if card.paths is not None:
            return replace(card.along(card.paths.above(np.array(cuts)[parts])), target=self.kind)
        rows, labels, *_ = offers.take(offers.chances > np.array(cuts)[parts[offers.rows]])
        if self.kind != "accuracy" and card.positive is not None:
            labels = np.where(np.isin(np.arange(len(parts)), rows), card.positive, 1 - card.positive)
            rows = np.arange(len(parts))
        assigned = csr_array((np.ones(len(rows), bool), (rows, labels)), shape=card.truth.shape)
        return replace(card, answers=Answers(assigned, card.answers.probabilities), target=self.kind)

    def with_cut(self, decider: Decider, cut: float, positive: int | None) -> Decider:
        if self.kind == "accuracy":
            return replace(decider, abstain_below=cut)
        return with_threshold(decider, cut, positive)

    def _of_interest(self, matrix: Sparse, card: Scorecard) -> Sparse:
        return matrix if self.kind == "accuracy" or card.positive is None else _column_alone(matrix, card.positive)

    def _cut(self, offers: Offers, support: Array, row_weights: Array, groups: Array) -> Cut:
        chances, weights, total = np.append(offers.chances, 0), row_weights[offers.rows], float(support.sum())
        ends = np.flatnonzero(chances[:-1] > chances[1:])  # No cut can part equal probabilities.
        if len(ends) == 0 or total == 0:
            return Cut(0.5, False, 0.0)
        right, proves = np.cumsum(offers.hits * weights), self.confidence > ON_AVERAGE
        given = weights * offers.are_new
        if self.kind == "recall" and proves:
            # A heavy row may yet turn up among the mistakes, though none has.
            worth = min(effective_sizes(groups[support > 0], support[support > 0])[-1], total / row_weights.max())
            bounds = lower_bounds(right[ends] / total, np.array(worth), self.confidence)
            end, highest = ends[np.argmax(bounds >= min(self.rate, bounds[-1]))], bounds[-1]
        elif proves:
            ends = ends[:: -(len(ends) // _MOST_CUTS_TESTED + 1)][::-1]
            totals, expected = np.cumsum(given)[ends], np.cumsum((offers.chances - offers.before) * weights)[ends]
            sizes = np.minimum(effective_sizes(groups[offers.rows], given)[ends], totals / weights.max())
            place, highest = last_proven(right[ends] / totals, expected / totals, sizes, self.rate, self.confidence)
            end = ends[place]
        elif self.kind == "recall":
            # One more than the share, since a new positive falls below all n known ones with chance 1 / (n + 1).
            needed = min(math.ceil(self.rate * (total + 1) - 1e-9), right[ends[-1]])
            end, highest = ends[np.argmax(right[ends] >= needed)], right[-1] / total
        else:
            counts = np.cumsum(offers.are_new)[ends]
            ends = ends[counts >= min(_FEWEST_ANSWERS, counts[-1])]
            rates = right[ends] / np.cumsum(given)[ends]
            end, highest = ends[rates >= min(self.rate, rates.max())][-1], rates.max()
        value = max(float(chances[end] + chances[end + 1]) / 2, _SMALLEST)
        return Cut(value, bool(highest >= self.rate - 1e-12), float(highest))


def _steps_down(card: Scorecard, paths: Paths) -> Offers:
    """An offer for each step of each path. The first answers the row, and each further one replaces that answer."""
    rows, levels = np.nonzero(np.arange(paths.chances.shape[1]) < paths.depths[:, None])
    chances = np.minimum.accumulate(paths.chances, axis=1)
    hits = np.diff(paths.hits(card.tree, card.truth.indices).astype(np.int64), prepend=0)
    before = np.pad(chances, ((0, 0), (1, 0)))
    offers = Offers(rows, paths.best[rows], *(part[rows, levels] for part in (chances, hits, before)))
    return offers.take(np.argsort(-offers.chances, kind="stable"))


def with_threshold(decider: Decider, cut: float, positive: int | None) -> Decider:
    """The decider with one cut: on the positive class, or on every label. Of many classes, none may pass it."""
    values, picks_one = np.full(len(decider.cuts.values), cut), positive is None and not decider.kind.multi_label
    if positive is not None:
        values[1 - positive] = max(1 - cut, _SMALLEST)
    return replace(
        decider, cuts=Cuts(values, on_probability=True), abstain_below=cut * picks_one, costs=None, deepest=None
    )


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
