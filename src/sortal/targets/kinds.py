"""What a kind of target must say, and the two plain ones. Another extends one of those, and joins the registry."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from sortal.arrays import Array, Sparse


class Metric(NamedTuple):
    measure: Callable[[Sparse], float]
    """From the confusion matrix: true labels by assigned ones, in weighted rows."""
    is_score: bool = True
    """A score is best at 1, and can be tuned for. Any other metric is a loss, which is best at 0."""


@dataclass(frozen=True)
class TargetKind(ABC):
    name: ClassVar[str]
    multi_label: ClassVar[bool]
    """Whether a row may have several labels, or none."""
    calibration: ClassVar[str]
    """Where to import the `Calibration` that turns its scores into probabilities."""
    default_metric: ClassVar[str]
    cut_metric: ClassVar[str]
    """What the cuts are chosen for, if the metric does not follow from counts of right and wrong answers."""

    @property
    def metrics(self) -> Mapping[str, Metric]:
        """Its own, which every result carries beside the common ones."""
        return {}

    def among(self, names: Sequence[str]) -> Self:
        """The kind for a matrix whose columns are these labels, if it must know how they are related."""
        return self

    def save(self) -> dict[str, Any]:
        return {"kind": self.name}

    def ordered(self, names: Collection[str]) -> tuple[str, ...]:
        """The labels in the order of their columns."""
        return tuple(sorted(names))

    def coded(self, rows: Sequence[Sequence[str]]) -> tuple[tuple[str, ...], Sparse]:
        """The labels' names and the label matrix. No row may repeat a label."""
        names = self.ordered(set(chain.from_iterable(rows)))
        position = {name: at for at, name in enumerate(names)}
        indices = np.array([position[name] for row in rows for name in row], dtype=np.int32)
        starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
        matrix = csr_array((np.ones(len(indices), dtype=bool), indices, starts), shape=(len(rows), len(names)))
        return names, matrix.sorted_indices()

    @abstractmethod
    def calibration_depth(self, truth: Sparse) -> int:
        """Long enough a list to hold all but a trace of a row's probability, and every label that it may get."""

    @abstractmethod
    def decide(self, labels: Array, values: Array, cuts: Array, on_probability: bool) -> Array:
        """A mask of the labels to assign. All are [rows, places], and `values` are probabilities or else scores."""


class SingleLabel(TargetKind):
    name = "single-label"
    multi_label = False
    calibration = "sortal.decisions.softmax:Softmax"
    default_metric = cut_metric = "accuracy"

    def calibration_depth(self, truth: Sparse) -> int:
        return int(min(truth.shape[1], 16))

    def decide(self, labels: Array, values: Array, cuts: Array, on_probability: bool) -> Array:
        """The label that is furthest above its cut, which for probabilities is by ratio."""
        lead = values / cuts if on_probability else values - cuts
        return np.asarray(np.arange(labels.shape[1]) == lead.argmax(axis=1)[:, None])


class MultiLabel(TargetKind):
    name = "multi-label"
    multi_label = True
    calibration = "sortal.decisions.second_stage:SecondStage"
    default_metric = cut_metric = "mean_f1"

    def calibration_depth(self, truth: Sparse) -> int:
        labels, sizes = truth.shape[1], np.diff(truth.indptr)
        usual = math.ceil(3 * sizes.mean() + math.log2(labels))
        return int(min(labels, max(8, usual, np.quantile(sizes, 0.999) + 2)))

    def decide(self, labels: Array, values: Array, cuts: Array, on_probability: bool) -> Array:
        """Every label that is above its cut."""
        return np.asarray(values > cuts)


SINGLE_LABEL, MULTI_LABEL = SingleLabel(), MultiLabel()


def plain_kind(has_lists: bool) -> TargetKind:
    """The kind of labels for which nobody named one."""
    return MULTI_LABEL if has_lists else SINGLE_LABEL
