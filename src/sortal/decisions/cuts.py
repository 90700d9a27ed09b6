"""What every threshold rule comes down to, and how well a choice of it does on held-out rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sortal.arrays import Array
from sortal.decisions.shortlist import HeldOut, Shortlist
from sortal.metrics.tally import Tally
from sortal.targets.grades import Grades
from sortal.targets.kinds import TargetKind


@dataclass(frozen=True)
class Cuts:
    """Each label's cut, by which the kind of target decides."""

    values: Array
    on_probability: bool = False
    """If so, the cuts are on probabilities. Otherwise they are on scores."""
    top: int | None = None
    """If set, each row gets this many of its best labels instead."""
    on_mean: bool = False
    """If so, a grade's cut is the mean grade, in steps, above which a row gets at least that one."""

    def assign(self, shortlist: Shortlist, probabilities: Array, kind: TargetKind) -> Array:
        """A mask over the places of the shortlist."""
        labels, scores = shortlist
        if self.top is not None:
            return np.broadcast_to(np.arange(labels.shape[1]) < self.top, labels.shape)
        if self.on_mean:
            assert isinstance(kind, Grades)
            means = (probabilities * kind.steps[labels]).sum(axis=1)
            return np.asarray(labels == np.searchsorted(self.values[1:], means)[:, None])
        values = probabilities if self.on_probability else scores
        return kind.decide(labels, values, self.values[labels], self.on_probability)


@dataclass(frozen=True)
class TuningRows:
    """What a rule may look at: the rows of `held_out` in the mask `rows`."""

    held_out: HeldOut
    rows: Array
    probabilities: Array
    metric: str

    @cached_property
    def support(self) -> Array:
        return self.held_out.support(self.rows)

    def tally(self, cuts: Cuts) -> Tally:
        held_out = self.held_out
        assigned = cuts.assign(held_out.shortlist, self.probabilities, held_out.kind)
        places = np.flatnonzero(assigned)
        places = places[self.rows[places // assigned.shape[1]]]
        rows, labels = places // assigned.shape[1], held_out.shortlist.labels.take(places)
        right = held_out.hits.take(places)
        errors = np.bincount(rows, 1 - 2 * right, len(self.rows)) + np.diff(held_out.truth.indptr)
        weights = held_out.weighted(self.rows)
        return Tally(
            np.bincount(labels, weights[rows] * right, held_out.label_count),
            np.bincount(labels, weights[rows], held_out.label_count),
            self.support,
            np.asarray(weights.sum()),
            np.asarray(weights[errors == 0].sum()),
            held_out.kind,
        )

    def best(self, options: Iterable[Cuts]) -> Cuts:
        """The option that scores best. Of equals, the first."""
        return max(options, key=self._value)

    def _value(self, cuts: Cuts) -> float:
        held_out = self.held_out
        if self.metric not in held_out.kind.metrics:
            return float(self.tally(cuts).value(self.metric))
        weights = (
            cuts.assign(held_out.shortlist, self.probabilities, held_out.kind) * held_out.weighted(self.rows)[:, None]
        )
        confusion = held_out.truth.T @ held_out.shortlist.matrix(weights, held_out.label_count)
        return held_out.kind.metrics[self.metric].measure(confusion)
