"""A scorer that reduces a wide matrix to a few dense columns, and applies a rule to those."""

from dataclasses import dataclass
from typing import ClassVar, Protocol, Self

import numpy as np

from sortal.arrays import Array, Arrays, Manifest, Matrix, dense, require, sparse, stored
from sortal.runners.blas_threads import one_blas_thread
from sortal.runners.threads import checkpoint
from sortal.scorers.base import Attribution, FeatureWeights, Query, Scorer, entries_in
from sortal.scorers.stored_rows import in_chosen_columns

_CELLS_A_BLOCK = 1 << 21
PLAIN_GAP, WIDEST_GAP = 10.0, 1e4
_BY_LEAVING_OUT = (
    "The components mix the features, so each contribution is what the score loses without that feature alone."
)


@dataclass(frozen=True)
class Reduction:
    kept: Array
    """Columns, in rising order."""
    axes: Array | None = None
    """Kept columns by components."""

    @property
    def width(self) -> int:
        return len(self.kept) if self.axes is None else int(self.axes.shape[1])

    def apply(self, matrix: Matrix) -> Array:
        rows = in_chosen_columns(matrix, self.kept)
        if self.axes is not None:
            rows = rows @ self.axes
        return np.asarray(dense(rows), np.float64)

    def described(self, features: int) -> str:
        steps = [f"χ² keeps {len(self.kept):,} of {features:,} features"] if len(self.kept) < features else []
        steps += [] if self.axes is None else [f"truncated SVD to {self.width:,} components"]
        return ", then ".join(steps) or "none"


class Rule(Protocol):
    """Scores dense rows."""

    is_quadratic: ClassVar[bool]
    """Whether its score is a polynomial of degree 2 at most. If not, it is a sum over the columns."""

    def scores(self, matrix: Array) -> Array: ...

    def feature_weights(self, label: int, as_lead: bool) -> FeatureWeights: ...

    def save(self) -> tuple[Manifest, Arrays]: ...

    @classmethod
    def restore(cls, manifest: Manifest, arrays: Arrays, width: int, labels: int) -> Self: ...


@dataclass(frozen=True)
class ReducedScorer(Scorer):
    reduction: Reduction
    rule: Rule
    rule_type: ClassVar[type[Rule]]
    probabilistic: ClassVar[bool] = True
    """Whether the rule gives the log of prior times density."""

    def scores(self, matrix: Matrix) -> Array:
        step, blocks = max(1, _CELLS_A_BLOCK // self.reduction.width), []
        with one_blas_thread():
            for first in range(0, max(matrix.shape[0], 1), step):
                checkpoint()
                blocks.append(self.rule.scores(self.reduction.apply(matrix[first : first + step])))
        scores = np.concatenate(blocks)
        return _compressed_log_odds(scores) if self.probabilistic else scores

    def save(self) -> tuple[Manifest, Arrays]:
        manifest, arrays = self.rule.save()
        kept, axes = self.reduction.kept.astype(np.int64), self.reduction.axes
        reduction = {"reduction.kept": kept} | ({} if axes is None else {"reduction.axes": axes})
        return {**manifest, "svd": axes is not None}, {**arrays, **reduction}

    @classmethod
    def restore(cls, manifest: Manifest, arrays: Arrays, features: int, labels: int) -> Self:
        kept = stored(arrays, "reduction.kept", np.int64, None)
        in_order = len(kept) and kept[0] >= 0 and kept[-1] < features and (kept[1:] > kept[:-1]).all()
        require(in_order, "the kept features are out of order")
        axes = stored(arrays, "reduction.axes", np.float32, len(kept), None) if manifest["svd"] else None
        reduction = Reduction(kept, axes)
        return cls(reduction, cls.rule_type.restore(manifest, arrays, reduction.width, labels))

    def attribute(self, query: Query) -> Attribution:
        row = query.row
        kept, axes, point = self.reduction.kept, self.reduction.axes, self.reduction.apply(row)
        labels = self.rule.scores(point).shape[1]
        contrast = query.contrast(labels) if self.probabilistic else np.eye(labels)[query.label]

        def score(points: Array) -> Array:
            return np.asarray(self.rule.scores(points) @ contrast)

        if self.rule.is_quadratic or not isinstance(row, np.ndarray):
            (places, values), empty = entries_in(sparse(row), kept), np.zeros_like(point)
            moves = values[:, None] * (places[:, None] == np.arange(len(kept)) if axes is None else axes[places])
            without = point - moves
        else:  # A table's own columns, where a cell is left out by being unknown.
            places, empty = np.arange(len(kept)), np.full_like(point, np.nan)
            moves = without = np.where(np.eye(len(kept), dtype=bool), np.nan, point)
        whole, is_sum = float(score(point)[0]), not self.rule.is_quadratic
        # A central difference halfway along is exact for a linear or a quadratic rule.
        amounts = whole - score(without) if is_sum else score((point + moves) / 2) - score((point - moves) / 2)
        approximation = _BY_LEAVING_OUT if is_sum and axes is not None else None
        return Attribution(whole, float(score(empty)[0]), kept[places], amounts, self.probabilistic, approximation)

    def feature_weights(self, label: int) -> FeatureWeights:
        found = self.rule.feature_weights(label, self.probabilistic)
        kept = self.reduction.kept
        axes = self.reduction.axes
        if axes is not None:
            return FeatureWeights(found.measure, axes @ found.weights, kept)
        return found._replace(features=kept if found.features is None else kept[found.features])


def _compressed_log_odds(log_joints: Array) -> Array:
    """Log odds whose tails grow slowly, so that one confident mistake cannot flatten the calibration.

    Zero lies midway between a row's two best classes.
    """
    gaps = np.minimum(log_joints.max(axis=1, keepdims=True) - log_joints, WIDEST_GAP)
    gaps = PLAIN_GAP * np.log1p(gaps / PLAIN_GAP)
    return np.asarray(np.partition(gaps, 1, axis=1)[:, 1:2] / 2 - gaps)
