"""Find doubtful labels, given the probabilities from models that did not see the rows."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from operator import ne
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, triu

from sortal.arrays import Array, Sparse
from sortal.data.dataset import Dataset, Labels
from sortal.data.fingerprints import fingerprints
from sortal.features.terms.characters import fold
from sortal.results.audit import LabelPair
from sortal.runners.threads import checkpoint
from sortal.targets.levels import Levels

_FEWEST_ROWS_A_SIDE = 5
_LEAST_OVERLAP = 0.1  # The mean probability that one label's rows give to the other.
_POOR_SEPARATION = 0.8


class Doubt(NamedTuple):
    row: int
    suggested: list[int]
    score: float


def doubts(labels: Labels, probabilities: Sparse) -> list[Doubt]:
    """The strongest first."""
    found = (_label_changes if labels.kind.multi_label else _likelier_classes)(labels.matrix, probabilities)
    if isinstance(kind := labels.kind, Levels):  # A label that stops at a parent does not contradict its children.
        nodes, given = kind.tree.nodes, labels.matrix.indices
        found = (one for one in found if any(map(ne, nodes[given[one.row]], nodes[one.suggested[0]])))
    return sorted(found, key=lambda doubt: -doubt.score)


def _likelier_classes(truth: Sparse, probabilities: Sparse) -> Iterator[Doubt]:
    """The rows that suit another class better, scored by how improbable the given class is.

    A confident rival says less: it is often just a near neighbour.
    """
    best, highest = np.asarray(probabilities.argmax(axis=1)), probabilities.max(axis=1).toarray().ravel()
    given = np.asarray(probabilities.multiply(truth).sum(axis=1))
    rows = np.flatnonzero(highest > given)
    rows = rows[np.argsort(-highest[rows], kind="stable")]  # For the classes too improbable to have been listed.
    return (Doubt(row, [int(best[row])], float(1 - given[row])) for row in rows.tolist())


def _label_changes(truth: Sparse, probabilities: Sparse) -> Iterator[Doubt]:
    """The rows whose labels should change. A label is added if it is likelier than not, and dropped if it is not.

    Missing a label that the model seldom finds anywhere says nothing, so a drop is discounted by the label's mean
    probability on its own rows, and is not suggested at all where that is under a half.
    """
    held = csr_array(probabilities.multiply(truth))
    usual = held.sum(axis=0) / np.maximum(truth.sum(axis=0), 1)
    additions, drops = csr_array(probabilities - held), csr_array(truth.astype(np.float64) - 2 * held)
    additions.data = 2 * additions.data - 1
    drops.data *= np.where(usual >= 0.5, usual, 0)[drops.indices]
    changes = csr_array(additions.maximum(0) + drops.maximum(0))
    changes.eliminate_zeros()
    for row in np.flatnonzero(np.diff(changes.indptr)).tolist():
        suggested = np.setxor1d(labels_of(truth, row), labels_of(changes, row))
        yield Doubt(row, suggested.tolist(), float(changes.data[changes.indptr[row] : changes.indptr[row + 1]].max()))


def labels_of(matrix: Sparse, row: int) -> list[int]:
    return list(matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]].tolist())


def conflicting_copies(dataset: Dataset, truth: Sparse) -> list[list[list[int]]]:
    """For each text that has several labellings, the rows under each. With no text, whole rows are compared."""
    keys: Sequence[Hashable]
    if dataset.texts:
        rows = zip(*dataset.texts.values(), strict=True)
        keys = [" ".join(fold(" ".join(texts)).lower().split()) for texts in rows]
    else:
        keys = fingerprints(dataset).tolist()
    copies: dict[Hashable, list[int]] = defaultdict(list)
    for row, key in enumerate(keys):
        copies[key].append(row)
    copies.pop("", None)
    conflicts = []
    for same in (same for same in copies.values() if len(same) > 1):
        by_labels: dict[tuple[int, ...], list[int]] = defaultdict(list)
        for row in same:
            by_labels[tuple(labels_of(truth, row))].append(row)
        if len(by_labels) > 1:
            conflicts.append(sorted(by_labels.values(), key=len, reverse=True))
    return sorted(conflicts, key=lambda conflict: -sum(map(len, conflict)))


def inseparable_pairs(labels: Labels, probabilities: Sparse) -> list[LabelPair]:
    """Labels that are mistaken for each other nearly as often as by chance, or that only ever occur together."""
    truth, by_label = labels.matrix.tocsc(), probabilities.tocsc()
    members, sizes = np.split(truth.indices, truth.indptr[1:-1]), np.diff(truth.indptr)
    overlap = csr_array((truth.T @ probabilities).multiply(1 / np.maximum(sizes, 1)[:, None]))
    pairs = []
    for first, second in zip(*triu(overlap.maximum(overlap.T) >= _LEAST_OVERLAP, k=1).nonzero(), strict=True):
        checkpoint()
        ours, theirs = np.setdiff1d(members[first], members[second]), np.setdiff1d(members[second], members[first])
        if min(len(ours), len(theirs)) >= _FEWEST_ROWS_A_SIDE:
            both = by_label[:, [first, second]].tocsr()[np.concatenate([ours, theirs])].toarray() + 1e-12
            odds = both[:, 0] / both[:, 1]
            separation = _area_under_curve(odds[: len(ours)], odds[len(ours) :])
        elif len(ours) == len(theirs) == 0 and sizes[first] >= _FEWEST_ROWS_A_SIDE:
            separation = 0.5
        else:
            continue
        if separation < _POOR_SEPARATION:
            rows = int(sizes[first]) + len(theirs)
            pairs.append(LabelPair(labels.names[first], labels.names[second], rows, separation))
    return sorted(pairs, key=lambda pair: (pair.separation, pair.first, pair.second))


def _area_under_curve(higher: Array, lower: Array) -> float:
    ordered = np.sort(lower)
    beaten = np.searchsorted(ordered, higher, side="left") + np.searchsorted(ordered, higher, side="right")
    return float(beaten.mean() / (2 * len(lower)))
