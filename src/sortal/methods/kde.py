"""Naive Bayes with a kernel density for each class and numeric column, and smoothed frequencies for categories."""

from collections.abc import Iterator, Sequence

import numpy as np

from sortal.arrays import Array, dense
from sortal.errors import counted
from sortal.features.view import Representation
from sortal.methods.base import Examples, Facts, Fit
from sortal.methods.common.bandwidths import RULES, Values
from sortal.methods.common.reduced import ReducedMethod, RuleFit, Sample
from sortal.methods.common.selection import TOP_FEATURES
from sortal.methods.settings import Grid, Setting, Settings, choice, ladder, or_word
from sortal.option_table import between
from sortal.runners.threads import Runner
from sortal.scorers.density import FLOOR, DensityRule
from sortal.scorers.density_bins import SHAPES

KERNEL = Setting("kernel", choice(SHAPES))
BANDWIDTH = Setting("bandwidth", or_word(between(1e-100, 1e100), **{rule: rule for rule in RULES}))
BANDWIDTH_SCALE = Setting("bandwidth_scale", between(1e-6, 1e6), step=2, reach=(0.03, 16))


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
    """Each level's log frequency in each class, with Laplace's smoothing.

    A level that none of these rows has is unknown, and adds nothing.
    """
    tables = [np.zeros((0, sample.count))]
    for column in np.flatnonzero(sample.levels):
        known = ~np.isnan(sample.rows[:, column])
        cells = sample.rows[known, column].astype(np.intp) * sample.count + sample.classes[known]
        counts = np.bincount(cells, minlength=sample.levels[column] * sample.count).reshape(-1, sample.count)
        seen = counts.any(axis=1, keepdims=True)
        tables.append(np.log((counts + 1) / (counts.sum(axis=0) + max(seen.sum(), 1))) * seen)
    return np.concatenate(tables)


class KernelDensity(ReducedMethod):
    name, title = "kde", "naive Bayes with kernel densities"
    settings = (BANDWIDTH_SCALE, BANDWIDTH, KERNEL, TOP_FEATURES)
    representation = Representation.RAW
    components, takes_weights = 50, False

    def grid(self, examples: Examples) -> Grid:
        has_numbers = examples.levels is None or not examples.levels.all()
        scales = ladder(1.0, 2) if has_numbers else (1.0,)
        own: Grid = {"bandwidth_scale": scales, "bandwidth": ("silverman",), "kernel": ("gaussian",)}
        return own | self.reduction_grid(examples)

    def fit(self, examples: Examples, settings: Settings, runner: Runner) -> Fit:
        if settings["bandwidth"] == "cv" and examples.levels is not None:
            tied = Values(dense(examples.matrix)[:, examples.levels == 0], examples.members).mostly_repeats.sum()
            if tied:
                runner.progress.notice(
                    f"Values mostly repeat in {counted(int(tied), 'column')}, where cross-validation would choose the "
                    "narrowest bandwidth. Silverman's rule is used there."
                )
        return super().fit(examples, settings, runner)

    def rule_work(self, rows: int, width: int, labels: int) -> float:
        return width * (rows * (2 + labels / 10) + 500 * labels)

    def rule_bytes(self, rows: int, width: int, labels: int) -> int:
        return 8 * rows * (10 * width + 4 * labels)

    def fit_rules(self, sample: Sample, candidates: Sequence[Settings]) -> Iterator[RuleFit]:
        for rule in density_rules(sample, candidates):
            widths, facts = rule.bandwidths[:, rule.floors > 0], Facts()
            if widths.size:
                facts = {
                    "narrowest_bandwidth": float(widths.min()),
                    "median_bandwidth": float(np.median(widths)),
                    "widest_bandwidth": float(widths.max()),
                }
            yield RuleFit(rule, facts=facts)


KDE = KernelDensity()
