"""How much worse than an old system a new one may be, given their answers on the same rows."""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from sortal.arrays import Array, Sparse, sparse
from sortal.decisions.guarantees import effective_sizes, lower_bounds
from sortal.metrics.bootstrap import most_evidence, resampling
from sortal.metrics.scorecard import Scorecard

_CONFIDENCE = 0.95
_RESAMPLES = 1000
_MOST_ROWS = 10**9


@dataclass(frozen=True)
class Lead:
    """A difference, as the shares of some trials that the new system wins and loses.

    For accuracy the trials are the rows. For any other metric the shares are those that give the paired bootstrap's
    variance. Unlike that variance, an exact bound on each share allows for losses that happen not to be in the sample.
    """

    wins: float
    losses: float
    trials: float
    stake: float
    """What a trial is worth: 1, or the dearest mistake."""
    rows: int

    @classmethod
    def of(cls, new: Scorecard, old: Scorecard, metric: str, groups: Array, seed: int) -> Self:
        stake, rows = 1.0, len(groups)
        if metric == "mean_cost" and new.costs is not None:
            stake = max(1.0, *(cost for *_, cost in new.costs.listed))
            new, old = old, new
        trials = min(most_evidence(old, metric) / rows, 1) * float(effective_sizes(groups, old.row_weights)[-1])
        resamples = resampling(groups, seed, _RESAMPLES)
        variance = float((new.values(metric, resamples) - old.values(metric, resamples)).var(ddof=1)) / stake**2
        lead = (new.value(metric) - old.value(metric)) / stake
        differing = max(min(variance * trials + lead**2, 1), abs(lead))
        return cls((differing + lead) / 2, (differing - lead) / 2, max(trials, 1), stake, rows)

    @property
    def difference(self) -> float:
        return self.stake * (self.wins - self.losses)

    def lower_bound(self, rows: int | None = None) -> float:
        """What the lead is at least, with 95% confidence, on these rows or on so many like them.

        The bounds of the two shares are joined by Zou and Donner's (2008) recovery of variances.
        """
        trials = np.array(self.trials * (rows or self.rows) / self.rows)
        shares = np.clip([self.wins, 1 - self.losses], 0, 1)
        fewer_wins, more_losses = shares - lower_bounds(shares, trials, _CONFIDENCE)
        # A trial that is won is not lost, so the two shares err in opposite ways.
        opposed = math.sqrt(self.wins * self.losses / max((1 - self.wins) * (1 - self.losses), 1e-12))
        doubt = math.sqrt(fewer_wins**2 + more_losses**2 + 2 * min(opposed, 1) * fewer_wins * more_losses)
        return self.difference - self.stake * doubt

    def rows_needed(self, margin: float) -> int | None:
        """The fewest rows like these that would show the lead to be at least -`margin`. None if no number would."""
        needed = bisect_left(range(_MOST_ROWS), True, 1, key=lambda rows: self.lower_bound(rows) >= -margin)
        return needed if needed < _MOST_ROWS else None


def abstentions_as_mistakes(card: Scorecard, withheld: Sparse | None = None) -> Scorecard:
    """The card with a wrong answer in place of each abstention, so that no metric can gain by one.

    With one label a row, that is the dearest wrong class if there are costs, and else the likeliest. With lists, it
    is the wrong ones among the labels that were `withheld`.
    """
    assigned, count = card.answers.assigned, card.truth.shape[1]
    if card.kind.multi_label:
        wrong = csr_array(assigned.shape, dtype=bool) if withheld is None else withheld > card.truth
    else:
        rows = np.flatnonzero(np.diff(assigned.indptr) == 0)
        truth, chances = card.truth.indices[rows], card.answers.probabilities[rows]
        labels = np.asarray((chances - chances.multiply(card.truth[rows])).argmax(axis=1)).ravel()
        labels = np.where(labels == truth, (truth + 1) % count, labels)
        if card.costs is not None:
            dearest = card.costs.expected(np.eye(count)) - np.diag(np.full(count, np.inf))
            labels = dearest.argmax(axis=1)[truth]
        wrong = csr_array((np.ones(len(rows), bool), (rows, labels)), shape=assigned.shape)
    return replace(card, answers=card.answers._replace(assigned=sparse(assigned + wrong)))
