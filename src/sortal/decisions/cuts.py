"""What every threshold rule comes down to, and how well a choice of it does on held-out rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sortal.arrays import Array
from sortal.decisions.shortlist import HeldOut, Shortlist
from sortal.metrics.tally import Tally


@dataclass(frozen=True)
class Cuts:
    """A label is assigned if it is above its cut. With one label a row, the one furthest above is."""

    values: Array
    on_probability: bool = False
    """If so, the cuts are on probabilities, and "furthest above" is by ratio. Otherwise they are on scores."""
    top: int | None = None
    """If set, each row gets this many of its best labels instead."""

    def assign(self, shortlist: Shortlist, probabilities: Array, multi_label: bool) -> Array:
        """A mask over the places of the shortlist."""
        places = np.arange(shortlist.labels.shape[1])
        if self.top is not None:
            return np.broadcast_to(places < self.top, shortlist.labels.shape)
        cuts = self.values[shortlist.labels]
        if multi_label:
            return np.asarray((probabilities if self.on_probability else shortlist.scores) > cuts)
        lead = probabilities / cuts if self.on_probability else shortlist.scores - cuts
        return np.asarray(places == lead.argmax(axis=1)[:, None])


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
        assigned = cuts.assign(held_out.shortlist, self.probabilities, held_out.multi_label)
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
            held_out.multi_label,
        )

    def best(self, options: Iterable[Cuts]) -> Cuts:
        """The option that scores best. Of equals, the first."""
        return max(options, key=lambda cuts: float(self.tally(cuts).value(self.metric)))
