"""Pearson's test of whether a table's rows and columns are independent."""

import numpy as np

from sortal.arrays import Array
from sortal.metrics.tally import ratio


def pearson(counts: Array) -> tuple[float, int]:
    """χ² and its degrees of freedom. Empty rows and columns do not count."""
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / max(counts.sum(), 1)
    freedom = max((counts.any(axis=1).sum() - 1) * (counts.any(axis=0).sum() - 1), 1)
    return float(ratio(np.square(counts - expected), expected).sum()), int(freedom)
