"""The labels of a table's training rows, by fingerprint, for data in which rows come again.

Copies stay in one fold, so tuning is for new rows and gains nothing by memorising. This puts back what is known of an
old one: its probabilities are the model's, as a Dirichlet prior, updated by the labels of its copies.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from sortal.arrays import Array, Arrays, Manifest, require, stored
from sortal.data.dataset import Dataset, LabelledData
from sortal.data.fingerprints import fingerprints

_LEAST_SHARE, _FEWEST_COPIES, _MOST_ROWS = 0.05, 50, 500_000
_STRENGTHS = (0.05, 0.1, 0.2, 0.5, 1.0, 2.0)
_LEAST_GAIN = 0.1  # In nats a copy.


@dataclass(frozen=True)
class KnownRows:
    prints: Array
    """Sorted."""
    classes: Array
    strength: float
    """How many copies the model's own opinion is worth."""

    @property
    def stored_rows(self) -> int:
        """How many training rows it holds the fingerprint and the label of."""
        return len(self.prints)

    @classmethod
    def of(cls, data: LabelledData, held_out: Array, groups: Array, own_chances: Array) -> Self | None:
        """The rows, if copies are common and each one's label is told better by the others than by the model.

        `own_chances` is the probability that each of the `held_out` rows got for its class.
        """
        if data.size > _MOST_ROWS or data.size - groups.max() < _FEWEST_COPIES / 2:
            return None
        prints, classes = fingerprints(data), data.labels.matrix.indices.astype(np.int32)
        sets = np.unique(np.column_stack([prints.view(np.int64), groups]), axis=0, return_inverse=True)[1].ravel()
        cells = np.unique(sets * len(data.labels.names) + classes, return_inverse=True)[1]
        others, agreeing = ((np.bincount(each)[each] - 1)[held_out] for each in (sets, cells))
        has_copy, chances = others > 0, np.maximum(own_chances, 1e-6)
        if has_copy.sum() < max(_FEWEST_COPIES, _LEAST_SHARE * len(held_out)):
            return None
        gains = [np.log((one + agreeing / chances) / (one + others))[has_copy].mean() for one in _STRENGTHS]
        order = np.argsort(prints, kind="stable")
        return cls(prints[order], classes[order], _STRENGTHS[np.argmax(gains)]) if max(gains) >= _LEAST_GAIN else None

    def counts(self, dataset: Dataset, labels: int) -> Array:
        """[rows, labels]: how many training rows of each class each row is a copy of."""
        prints = fingerprints(dataset)
        first, last = np.searchsorted(self.prints, prints), np.searchsorted(self.prints, prints, "right")
        starts = np.append(0, np.cumsum(last - first))
        found = self.classes[np.repeat(first - starts[:-1], last - first) + np.arange(starts[-1])]
        return csr_array((np.ones(len(found)), found, starts), (dataset.size, labels)).toarray()

    def log_ratios(self, dataset: Dataset, probabilities: Array) -> Array:
        """What to add to the logs of the probabilities, up to a constant in each row."""
        return np.log1p(
            self.counts(dataset, probabilities.shape[1]) / (self.strength * np.maximum(probabilities, 1e-12))
        )

    def save(self) -> tuple[Manifest, Arrays]:
        return {"strength": self.strength}, {"prints": self.prints, "classes": self.classes}

    @classmethod
    def restore(cls, manifest: Manifest, arrays: Arrays, labels: int) -> Self:
        prints, strength = stored(arrays, "prints", np.uint64, None), float(manifest["strength"])
        classes = stored(arrays, "classes", np.int32, len(prints))
        in_order = (prints[1:] >= prints[:-1]).all()
        require(
            in_order and ((classes >= 0) & (classes < labels)).all() and strength > 1e-9, "the known rows are in doubt"
        )
        return cls(prints, classes, strength)
