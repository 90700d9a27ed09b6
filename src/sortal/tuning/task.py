"""What a search is asked to do."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sortal.arrays import Array, Sparse
from sortal.data.class_list import Guide
from sortal.data.dataset import LabelledData, Labels
from sortal.encoders.encoder import SentenceEncoder
from sortal.methods.base import Fold
from sortal.methods.settings import Settings
from sortal.metrics.scorecard import mean_one
from sortal.tuning.folds import Folds
from sortal.tuning.vectors import looks_like_vectors

SAMPLINGS = ("none", "under", "over")


@dataclass(frozen=True)
class Task:
    data: LabelledData
    folds: Folds
    metric: str
    positive: int | None
    """The class of interest, if the task is binary."""
    seed: int = 0
    deep_lists: bool = False
    """Whether labels far down a row's ranking matter, as they do for a target of recall."""
    encoder: SentenceEncoder | None = None
    store_rows: bool = False
    """Whether the model may hold training rows although no named method needs them."""
    guide: Guide | None = None

    @property
    def labels(self) -> Labels:
        return self.data.labels

    @cached_property
    def truth(self) -> Sparse:
        """The held-out rows' labels, in the folds' order."""
        return self.labels.matrix[self.folds.order]

    @cached_property
    def weights(self) -> Array | None:
        """The held-out rows' weights, in the same order."""
        return None if self.data.weights is None else mean_one(self.data.weights[self.folds.order])

    @cached_property
    def always_trained(self) -> Array:
        """A mask of the labels that every fold's fit has seen. A fit scores the others oddly, which marks the fold."""
        return np.asarray(np.all([self.labels.matrix[fold.training].sum(axis=0) > 0 for fold in self.folds.splits], 0))

    @cached_property
    def has_vectors(self) -> bool:
        return looks_like_vectors(self.data)

    def splits(self, settings: Settings) -> list[Fold]:
        """The folds, with their training rows resampled if the settings say so."""
        return [fold._replace(training=self._sampled(fold.training, settings)) for fold in self.folds.splits]

    def final_rows(self, settings: Settings) -> Array | None:
        """The rows of the final fit, if they are not simply all."""
        rows = self.folds.final_rows
        if settings.get("sampling", "none") == "none":
            return rows
        return self._sampled(np.arange(self.data.size) if rows is None else rows, settings)

    def _sampled(self, rows: Array, settings: Settings) -> Array:
        return resample(rows, self.labels.matrix.indices, settings.get("sampling", "none"), self.seed)


def resample(rows: Array, classes: Array, sampling: str, seed: int) -> Array:
    """`rows`, with every class cut down to the size of the rarest, or repeated up to that of the commonest."""
    if sampling == "none":
        return rows
    random = np.random.default_rng(seed)
    by_class = [rows[classes[rows] == label] for label in np.unique(classes[rows])]
    size = (min if sampling == "under" else max)(map(len, by_class))
    return np.sort(np.concatenate([np.resize(random.permutation(members), size) for members in by_class]))
