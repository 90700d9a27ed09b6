"""When a search for a rare class may stop: a hypergeometric test, after Callaghan and Müller-Hansen (2020).

Suppose that less than 95% of the class has been found. Then the latest rows were taken from among so many of the class
that even a random draw would have met more than they did. Taking the likeliest first only makes that surer.
"""

import numpy as np

from sortal.arrays import Array

RECALL = 0.95


def chance_of_missing(latest: Array, found: int, unread: int) -> float:
    """The p-value of having found less than `RECALL`.

    `latest` says of each row that the ranking offered, in order, whether it was of the class.
    """
    from scipy.stats import hypergeom

    fewest_left = found * round(100 - 100 * RECALL) // round(100 * RECALL) + 1
    if fewest_left > unread:
        return 0.0
    # A run says most if it starts just after a hit.
    starts = np.append(0, np.flatnonzero(latest) + 1)
    lengths, hits = len(latest) - starts, np.arange(len(starts))[::-1]
    chances = hypergeom.cdf(hits, unread + lengths, fewest_left + hits, lengths)
    return float(np.min(chances, where=lengths > 0, initial=1))
