"""Rank terms by χ², over the whole 2 × 2 table of document counts (Yang and Pedersen 1997)."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from sortal.arrays import Array, Sparse

COMBINATIONS = ("max", "mean")
SELECTIONS = (*COMBINATIONS, "per-label")
_CELLS_A_BLOCK = 1 << 20


def chi_squares(matrix: Sparse, truth: Sparse) -> Iterator[tuple[slice, Array]]:
    """Blocks of labels, with their χ² as [labels, terms]. A term is in a row wherever its value is not zero."""
    present = csr_array(((matrix.data != 0).astype(np.float64), matrix.indices, matrix.indptr), matrix.shape)
    (rows, terms), by_label = matrix.shape, truth.T.tocsr().astype(np.float64)
    with_term, with_label = present.sum(axis=0), by_label.sum(axis=1)
    term_scale, label_scale = (_inverse(count * (rows - count)) for count in (with_term, with_label))
    step = max(1, _CELLS_A_BLOCK // max(terms, 1))
    for first in range(0, truth.shape[1], step):
        labels = slice(first, first + step)
        # In the table [[A, B], [C, D]], AD − BC is N·A less the product of A's two margins.
        excess = rows * (by_label[labels] @ present).toarray() - with_label[labels, None] * with_term
        yield labels, excess * excess * term_scale * (rows * label_scale[labels, None])


def term_scores(matrix: Sparse, truth: Sparse, combine: str = "max") -> Array:
    """Each term's highest χ² over the labels, or its mean weighted by their priors."""
    priors, scores = truth.sum(axis=0) / max(int(truth.sum()), 1), np.zeros(matrix.shape[1])
    for labels, values in chi_squares(matrix, truth):
        if combine == "max":
            np.maximum(scores, values.max(axis=0), out=scores)
        else:
            scores += (values * priors[labels, None]).sum(axis=0)
    return scores


def top_terms(scores: Array, count: int) -> Array:
    """The columns of the best terms, in rising order. Of equals, the earlier column is kept."""
    return np.sort(_best_first(scores, count))


def ranked_terms(matrix: Sparse, truth: Sparse, selection: str, count: int) -> Array:
    """The columns of the best terms, best first: a row for each label, or one row that all labels share."""
    if selection != "per-label":
        return _best_first(term_scores(matrix, truth, selection), count)[None]
    return np.array([_best_first(scores, count) for _, block in chi_squares(matrix, truth) for scores in block])


def _best_first(scores: Array, count: int) -> Array:
    least = np.partition(scores, -count)[-count] if count < len(scores) else -np.inf
    contenders = np.flatnonzero(scores >= least).astype(np.int32)
    return contenders[np.argsort(-scores[contenders], kind="stable")[:count]]


def _inverse(values: Array) -> Array:
    return np.asarray(np.divide(1, values, out=np.zeros(len(values)), where=values > 0))
