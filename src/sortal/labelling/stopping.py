"""When a search for a rare class may stop: a hypergeometric test, after Callaghan and Müller-Hansen (2020).

Suppose that less than 95% of the class has been found. Then the latest rows were taken from among so many of the class
that even a random draw would have met more than they did. Taking the likeliest first only makes that surer.
"""

from dataclasses import dataclass

import numpy as np

from sortal.arrays import Array
from sortal.results.labelling import LEVEL_TO_STOP

RECALL = 0.95


@dataclass(frozen=True)
class Reading:
    """What a search has met so far."""

    hits: Array
    """Of each row that the ranking offered, in order: whether it was of the class."""
    are_skipped: Array
    """Of the same rows. One that is answered later keeps its place, as the test is on the order of the ranking."""
    found: int
    unread: int
    """Rows that are neither answered nor skipped."""
    skipped: int

    def p_value(self) -> float:
        """At the worst: people skip the rows that they doubt, so every skipped row may be of the class."""
        return chance_of_missing(self.hits | self.are_skipped, self.found, self.unread, self.skipped)

    def is_enough_but_for_skips(self) -> bool:
        return chance_of_missing(self.hits, self.found, self.unread) < LEVEL_TO_STOP

    def still_needed(self) -> int:
        """How many of the unread rows the test needs, if no more of the class turn up among them or the skipped."""
        left, (lengths, hits) = _fewest_left(self.found), _runs(self.hits)
        low, high = 0, max(0, self.unread - left + 1)
        while low < high:
            more = (low + high) // 2
            passes = _chances(lengths + more, hits, left, self.unread - more) < LEVEL_TO_STOP
            if passes.any():  # A run that fails here fails with fewer rows too.
                high, lengths, hits = more, lengths[passes], hits[passes]
            else:
                low = more + 1
        return high


def chance_of_missing(latest: Array, found: int, unread: int, lost: int = 0) -> float:
    """The p-value of having found less than `RECALL`, if `lost` rows of the class were met and passed over.

    `latest` says of each row that the ranking offered, in order, whether it was of the class.
    """
    left = _fewest_left(found) - lost
    if not 0 < left <= unread:
        return float(left <= 0)
    return float(_chances(*_runs(latest), left, unread).min())


def _fewest_left(found: int) -> int:
    """How many rows of the class must be missed, for less than `RECALL` to be found."""
    return found * round(100 - 100 * RECALL) // round(100 * RECALL) + 1


def _runs(latest: Array) -> tuple[Array, Array]:
    """The lengths of the latest runs, and their hits. A run says most if it starts just after a hit."""
    starts = np.append(0, np.flatnonzero(latest) + 1)
    return len(latest) - starts, np.arange(len(starts))[::-1]


def _chances(lengths: Array, hits: Array, left: int, unread: int) -> Array:
    from scipy.stats import hypergeom

    return np.asarray(hypergeom.cdf(hits, unread + lengths, left + hits, lengths))
