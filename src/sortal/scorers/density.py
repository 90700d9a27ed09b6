"""A rule that is a product of one density for each class and column."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from sortal.arrays import Array, Arrays, Manifest, require, stored
from sortal.runners.threads import checkpoint
from sortal.scorers.base import MEAN_DIFFERENCE, FeatureWeights
from sortal.scorers.density_bins import SHAPES, Bins
from sortal.scorers.labels import lead_over_others
from sortal.scorers.reduced import ReducedScorer

FLOOR = 1e-8
"""Added to every density, in units of one over its column's spread."""


@dataclass(frozen=True)
class DensityRule:
    kernel: str
    levels: Array
    log_priors: Array
    bins: Bins
    """A density for each class and then each numeric column."""
    floors: Array
    """For each numeric column. 0 marks one that is left out, as it was constant."""
    log_frequencies: Array
    """The categorical columns' levels, end to end, by classes."""
    is_quadratic: ClassVar[bool] = False

    @property
    def bandwidths(self) -> Array:
        """Classes by numeric columns."""
        return np.asarray(self.bins.steps.reshape(len(self.log_priors), -1) * SHAPES[self.kernel].steps)

    def densities(self, numeric: int, points: Array) -> Array:
        """[points, classes] for one of the numeric columns, before the floor.

        A class that had no value there takes the mean of the others' densities, weighted by their priors.
        """
        own = np.arange(numeric, len(self.bins.steps), len(self.floors))
        heights = np.array([self.bins.evaluate(density, SHAPES[self.kernel], points) for density in own.tolist()])
        known = self.bins.offsets[own + 1] > self.bins.offsets[own]
        if known.any() and not known.all():
            priors = np.exp(self.log_priors[known] - self.log_priors[known].max())
            heights[~known] = np.average(heights[known], axis=0, weights=priors)
        return heights.T

    def scores(self, matrix: Array) -> Array:
        """The log of prior times density. An unknown cell adds nothing."""
        totals, columns = np.tile(self.log_priors[:, None], len(matrix)), np.ascontiguousarray(matrix.T)
        for numeric, (column, floor) in enumerate(zip(np.flatnonzero(self.levels == 0), self.floors, strict=True)):
            checkpoint()
            if floor:
                logs = np.log(self.densities(numeric, columns[column]).T + floor)
                np.add(totals, logs, out=totals, where=~np.isnan(columns[column]))
        starts, table = np.cumsum(self.levels) - self.levels, np.pad(self.log_frequencies.T, ((0, 0), (0, 1)))
        for column in np.flatnonzero(self.levels):
            known = (columns[column] >= 0) & (columns[column] < self.levels[column])
            totals += table[:, np.where(known, starts[column] + columns[column], -1).astype(np.intp)]
        return np.ascontiguousarray(totals.T)

    def save(self) -> tuple[Manifest, Arrays]:
        tables = {name: getattr(self, name) for name in ("levels", "log_priors", "floors", "log_frequencies")}
        return {"kernel": self.kernel}, tables | self.bins._asdict()

    @classmethod
    def restore(cls, manifest: Manifest, arrays: Arrays, width: int, labels: int) -> Self:
        require(manifest["kernel"] in SHAPES, "the kernel is unknown")
        levels = stored(arrays, "levels", np.int64, width)
        floors = stored(arrays, "floors", np.float64, int((levels == 0).sum()))
        require((levels >= 0).all() and (floors >= 0).all(), "a count of levels or a floor is negative")
        return cls(
            manifest["kernel"],
            levels,
            stored(arrays, "log_priors", np.float64, labels),
            Bins.restore(arrays, labels * len(floors)),
            floors,
            stored(arrays, "log_frequencies", np.float64, sum(levels.tolist()), labels),
        )

    def feature_weights(self, label: int, as_lead: bool) -> FeatureWeights:
        bins, count = self.bins, len(self.log_priors)
        owners = np.repeat(np.arange(len(bins.steps)), np.diff(bins.offsets))
        means = bins.origins + bins.steps * np.bincount(owners, bins.masses * bins.places, len(bins.steps))
        means, known = means.reshape(count, -1), np.diff(bins.offsets).reshape(count, -1) > 0
        means = np.where(known, means, (means * known).sum(axis=0) / np.maximum(known.sum(axis=0), 1))
        shares = np.exp(self.log_frequencies.T)
        spreads = np.sqrt(np.maximum(shares.mean(axis=0) * (1 - shares.mean(axis=0)), 1e-12))
        return FeatureWeights(
            f"{MEAN_DIFFERENCE}, over the feature's spread",
            np.concatenate(
                [lead_over_others(means, label) * self.floors / FLOOR, lead_over_others(shares, label) / spreads]
            ),
            np.concatenate([np.flatnonzero(self.levels == 0), np.repeat(np.arange(len(self.levels)), self.levels)]),
            np.concatenate([np.full(len(self.floors), -1), *map(np.arange, self.levels)]),
        )


class DensityScorer(ReducedScorer):
    rule_type = DensityRule
    gives_rows_away = True  # Two bins place a lone value exactly.
