"""Naive Bayes with a kernel density for each class and numeric column, and smoothed frequencies for categories."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from sortal.arrays import Array, Arrays, Manifest, require, stored
from sortal.errors import InputError, listed
from sortal.methods.base import Examples, Fit, Scorer
from sortal.methods.density.bandwidths import FLOOR, RULES, Values
from sortal.methods.density.bins import SHAPES, Bins
from sortal.methods.narrow import TOP_FEATURES, Facts, NarrowMethod, Sample
from sortal.methods.settings import Grid, Setting, Settings, choice, ladder, number
from sortal.runners.threads import checkpoint


def _bandwidth(value: Any) -> float | str:
    if str(value).lower() in RULES:
        return str(value).lower()
    with suppress(InputError):
        return number("bandwidth", 1e-100, 1e100)(value)
    raise InputError(f"bandwidth must be a positive number or one of {listed(RULES)}, not {value!r}.")


KERNEL = Setting("kernel", choice("kernel", SHAPES))
BANDWIDTH = Setting("bandwidth", _bandwidth)
BANDWIDTH_SCALE = Setting("bandwidth_scale", number("bandwidth_scale", 1e-6, 1e6), step=2, reach=(0.03, 16))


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


def density_rules(sample: Sample, candidates: Sequence[Settings]) -> Iterator[DensityRule]:
    """A rule for each candidate. Rows are sorted once, and each way to find the bandwidths is followed once."""
    levels = sample.levels.astype(np.int64)
    values = Values(sample.rows[:, levels == 0], sample.members)
    floors, frequencies = FLOOR / values.spreads * values.varies, _log_frequencies(sample)
    found: dict[tuple[str, float | str], Array] = {}
    for settings in candidates:
        kernel, rule = way = settings["kernel"], settings["bandwidth"]
        shape = SHAPES[kernel]
        if way not in found:
            found[way] = values.bandwidths(rule, shape) if rule in RULES else np.full(values.sizes.shape, float(rule))
        bins = values.binned(found[way] * settings["bandwidth_scale"], shape)
        yield DensityRule(kernel, levels, sample.log_priors, bins, floors, frequencies)


def _log_frequencies(sample: Sample) -> Array:
    """With Laplace's smoothing. A level that none of these rows has is unknown, and adds nothing."""
    tables = [np.zeros((0, sample.count))]
    for column in np.flatnonzero(sample.levels):
        known = ~np.isnan(sample.rows[:, column])
        cells = sample.rows[known, column].astype(np.intp) * sample.count + sample.classes[known]
        counts = np.bincount(cells, minlength=sample.levels[column] * sample.count).reshape(-1, sample.count)
        seen = counts.any(axis=1, keepdims=True)
        tables.append(np.log((counts + 1) / (counts.sum(axis=0) + max(seen.sum(), 1))) * seen)
    return np.concatenate(tables)


class KernelDensity(NarrowMethod):
    name, title = "kde", "naive Bayes with kernel densities"
    settings = (BANDWIDTH_SCALE, BANDWIDTH, KERNEL, TOP_FEATURES)
    weighting = "raw"
    components = 50

    def grid(self, examples: Examples) -> Grid:
        has_numbers = examples.levels is None or not examples.levels.all()
        scales = ladder(1.0, 2) if has_numbers else (1.0,)
        own: Grid = {"bandwidth_scale": scales, "bandwidth": ("silverman",), "kernel": ("gaussian",)}
        return own | self.reduction_grid(examples)

    def rule_work(self, rows: int, width: int, labels: int) -> float:
        return width * (rows * (2 + labels / 10) + 500 * labels)

    def rule_bytes(self, rows: int, width: int, labels: int) -> int:
        return 8 * rows * (10 * width + 4 * labels)

    def fit_rules(self, sample: Sample, candidates: Sequence[Settings]) -> Iterator[Fit]:
        for rule in density_rules(sample, candidates):
            widths, facts = rule.bandwidths[:, rule.floors > 0], Facts()
            if widths.size:
                facts = {
                    "narrowest_bandwidth": float(widths.min()),
                    "median_bandwidth": float(np.median(widths)),
                    "widest_bandwidth": float(widths.max()),
                }
            yield Fit(rule, facts=facts)

    def restore_rule(self, manifest: Manifest, arrays: Arrays, width: int, labels: int) -> Scorer:
        require(manifest["kernel"] in SHAPES, "the kernel is unknown")
        levels = stored(arrays, "levels", np.int64, width)
        floors = stored(arrays, "floors", np.float64, int((levels == 0).sum()))
        require((levels >= 0).all() and (floors >= 0).all(), "a count of levels or a floor is negative")
        return DensityRule(
            manifest["kernel"],
            levels,
            stored(arrays, "log_priors", np.float64, labels),
            Bins.restore(arrays, labels * len(floors)),
            floors,
            stored(arrays, "log_frequencies", np.float64, sum(levels.tolist()), labels),
        )
