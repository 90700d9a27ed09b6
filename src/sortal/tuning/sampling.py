"""Even out the classes among the rows that a fit sees. Held-out rows are never resampled."""

import numpy as np

from sortal.arrays import Array

SAMPLINGS = ("none", "under", "over")


def resample(rows: Array, classes: Array, sampling: str, seed: int) -> Array:
    """`rows`, with every class cut down to the size of the rarest, or repeated up to that of the commonest."""
    if sampling == "none":
        return rows
    random = np.random.default_rng(seed)
    by_class = [rows[classes[rows] == label] for label in np.unique(classes[rows])]
    size = (min if sampling == "under" else max)(map(len, by_class))
    return np.sort(np.concatenate([np.resize(random.permutation(members), size) for members in by_class]))
