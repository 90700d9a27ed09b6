"""From pairs of linked rows to groups."""

import numpy as np

from sortal.arrays import Array
from sortal.compiling import kernel


def components(size: int, first: Array, second: Array) -> Array:
    """For each of `size` rows, the lowest row that a chain of links joins it to."""
    roots = np.arange(size, dtype=np.int64)
    _join(roots, np.ascontiguousarray(first, np.int64), np.ascontiguousarray(second, np.int64))
    return roots


def sizes_of(groups: Array) -> Array:
    """For each row, how many rows its group has."""
    return np.asarray(np.bincount(groups)[groups])


def first_rows(keys: Array) -> Array:
    """For each row, the first that has its key."""
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    return firsts[places]


@kernel
def _join(roots: Array, first: Array, second: Array) -> None:
    """Union-find, with path halving."""
    for link in range(len(first)):
        one, other = first[link], second[link]
        while roots[one] != one:
            roots[one] = roots[roots[one]]
            one = roots[one]
        while roots[other] != other:
            roots[other] = roots[roots[other]]
            other = roots[other]
        roots[max(one, other)] = min(one, other)
    for row in range(len(roots)):
        roots[row] = roots[roots[row]]
