"""Gradient boosting of symmetric trees, for two classes. All the nodes of a level make the same cut.

Problem: that of `boosting`. A cut must pay over all the rows, so noise in one leaf seldom chooses it.
Stopping rule: that of `boosting`.
Source: Prokhorenkova, Gusev, Vorobev, Dorogush and Gulin (2018), CatBoost.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from sortal.arrays import Array
from sortal.compiling import helper, kernel
from sortal.runners.threads import checkpoint
from sortal.solvers.boosting import FARTHEST, TreeRows

_BINS = 255
_DEEPEST = 8
_FEWEST_ROWS_OF_A_CATEGORY = 30


class _Coding(NamedTuple):
    """A column's way to its bins. Bin 0 is for missing numbers."""

    edges: Array
    """The largest value in each bin but the last."""
    effects: Array | None
    """For categories, the number that stands for each, and lastly for an unknown one."""
    usual: int
    """The bin that a missing cell follows."""

    @classmethod
    def fit(cls, cells: Array, is_category: bool, rows: TreeRows) -> "_Coding":
        known, effects = ~np.isnan(cells), None
        values = cells[known]
        if is_category:  # By how far each moves the label. The rare ones would only fit their own noise.
            levels, weights, targets = values.astype(np.intp), rows.weights[known], rows.targets[:, 0]
            moves = np.bincount(levels, weights * (targets[known] - np.average(targets, weights=rows.weights)))
            is_common = np.bincount(levels) >= _FEWEST_ROWS_OF_A_CATEGORY
            effects = np.append(is_common * moves / np.maximum(np.bincount(levels, weights), 1e-300), 0)
            values = np.append(effects[levels], np.zeros(len(cells) - len(levels)))
        distinct = np.unique(values)
        places = np.arange(len(distinct) - 1)
        if len(distinct) >= _BINS:
            quantiles = np.sort(values)[np.arange(1, _BINS - 1) * len(values) // (_BINS - 1)]
            places = np.unique(np.searchsorted(distinct, quantiles).clip(None, len(distinct) - 2))
        edges = np.append(-FARTHEST, distinct[places] / 2 + distinct[places + 1] / 2)
        usual = 0.0 if is_category else np.median(values) if known.all() else -np.inf
        return cls(edges, effects, int(np.searchsorted(edges, usual)))

    def bins(self, cells: Array) -> Array:
        values = cells
        if self.effects is not None:
            values = self.effects[np.fmin(cells, len(self.effects) - 1).astype(np.intp)]
        return np.where(np.isnan(cells), self.usual, np.searchsorted(self.edges, values)).astype(np.uint8)

    def left_set(self, cut: int, levels: int) -> Array:
        """The bits of the categories that go left. A column of numbers has none."""
        if self.effects is None:
            return np.zeros(0, np.uint32)
        goes_left = self.bins(np.arange(-(-levels // 32) * 32.0)) <= cut
        return np.packbits(goes_left, bitorder="little").view("<u4").astype(np.uint32)


class SymmetricBoosting:
    def __init__(
        self, rows: TreeRows, levels: Array, settings: Mapping[str, Any], seed: int, held_out: TreeRows | None = None
    ) -> None:
        """`levels` has each column's number of categories, or 0."""
        rows = rows.counted()
        self._codings = [_Coding.fit(cells, own > 0, rows) for cells, own in zip(rows.cells.T, levels, strict=True)]
        self._levels, self._settings, self._random = levels, settings, np.random.default_rng(seed)
        self._depth = min(int(settings["leaves"]).bit_length() - 1, _DEEPEST)
        share = np.clip(np.average(rows.targets[:, 0], weights=rows.weights), 1e-9, 1 - 1e-9)
        self._prior, self._trees = float(np.log(share / (1 - share))), list[tuple[Array, Array]]()
        self._parts = [self._part(own) for own in (rows, held_out) if own is not None]

    @staticmethod
    def bytes_needed(width: int, leaves: int) -> int:
        """For the histograms."""
        return 16 * _BINS * width * min(leaves, 1 << _DEEPEST)

    def _part(self, rows: TreeRows) -> "_Part":
        sums = np.full(len(rows.weights), self._prior)
        return _Part(self._bins(rows.cells), rows.targets[:, 0].copy(), rows.weights, sums)

    def _bins(self, cells: Array) -> Array:
        return np.array([coding.bins(column) for coding, column in zip(self._codings, cells.T, strict=True)])

    def log_odds(self, cells: Array, rounds: int | None = None) -> Array:
        """The sum of the trees for each row, some ten times sooner than by walking them."""
        bins, sums = self._bins(cells), np.full(len(cells), self._prior)
        for cuts, values in self._trees[:rounds]:
            sums += values[len(values) // 2 :][_leaves(bins, cuts)]
        return sums

    def grow(self, rounds: int) -> None:
        (bins, targets, weights, sums), settings = self._parts[0], self._settings
        sizes = np.array([len(coding.edges) for coding in self._codings])
        offered = max(1, round(settings["column_share"] * len(bins)))
        for _ in range(rounds):
            checkpoint()
            chances = expit(sums)
            slopes, curves = weights * (chances - targets), weights * chances * (1 - chances)
            seen = np.flatnonzero(self._random.random(len(sums), np.float32) < settings["row_share"])
            columns = np.argsort(self._random.random((self._depth, len(bins))))[:, :offered].copy()
            cuts, lam = np.zeros((self._depth, 2), np.int64), max(float(settings["lam"]), 1e-3)
            _choose_cuts(bins, sizes, seen, slopes, curves, lam, columns, cuts)
            leaves = _leaves(bins, cuts)
            totals = np.array([np.bincount(leaves, own, 1 << self._depth) for own in (slopes, curves)])
            values = -settings["learning_rate"] * totals[0] / (totals[1] + lam)
            self._trees.append((cuts, _with_inner_nodes(values, totals[1] + 1e-12)))
            sums += values[leaves]
            for part in self._parts[1:]:
                part.sums[:] += values[_leaves(part.bins, cuts)]

    def held_out_loss(self) -> float:
        _, targets, weights, sums = self._parts[1]
        return float((weights * np.logaddexp(0, (1 - 2 * targets) * sums)).sum())

    def arrays(self, labels: Array, rounds: int | None = None) -> dict[str, Array]:
        """The trees, as the fields of `sortal.scorers.forest.Trees`. Node n has the children 2n + 1 and 2n + 2."""
        cuts, values = (np.array(own) for own in zip(*self._trees[:rounds], strict=True))
        (count, size), codings = values.shape, self._codings
        values[0] += self._prior
        tests, roots = size // 2, np.arange(count) * size
        distinct, kinds = np.unique(cuts.reshape(-1, 2), axis=0, return_inverse=True)
        kinds = kinds.reshape(count, -1)[:, np.log2(np.arange(tests) + 1).astype(int)]
        sets = [codings[column].left_set(cut, self._levels[column]) for column, cut in distinct]
        thresholds = np.array([codings[column].edges[cut] for column, cut in distinct])
        missing_goes_right = np.array([codings[column].usual > cut for column, cut in distinct])
        lefts, leaves = roots[:, None] + 2 * np.arange(tests) + 1, ((0, 0), (0, size - tests))
        children = np.stack([np.pad(lefts + side, leaves) for side in (0, 1, missing_goes_right[kinds])], axis=-1)
        return {
            "roots": roots.astype(np.int32),
            "labels": np.full(count, labels[0], np.int32),
            "features": np.pad(distinct[kinds, 0], leaves, constant_values=-1).ravel().astype(np.int32),
            "thresholds": np.pad(thresholds[kinds], leaves).ravel(),
            "children": children.reshape(-1, 3).astype(np.int32),
            "values": values.ravel(),
            "set_offsets": np.append(0, np.pad(np.array(list(map(len, sets)))[kinds], leaves).cumsum()),
            "sets": np.concatenate([sets[kind] for kind in kinds.ravel().tolist()]),
        }


class _Part(NamedTuple):
    """The training rows, or the held-out ones."""

    bins: Array
    """[columns, rows]."""
    targets: Array
    weights: Array
    sums: Array


def _leaves(bins: Array, cuts: Array) -> Array:
    leaves = np.zeros(bins.shape[1], np.uint8)
    for column, cut in cuts.tolist():
        leaves += leaves
        leaves += bins[column] > cut
    return leaves.astype(np.intp)


def _with_inner_nodes(values: Array, weights: Array) -> Array:
    """Every node's value, from the root down: the weighted mean of its leaves'."""
    shapes = [(1 << level, -1) for level in range(len(values).bit_length() - 1)]
    means = [(values * weights).reshape(shape).sum(axis=1) / weights.reshape(shape).sum(axis=1) for shape in shapes]
    return np.concatenate([*means, values])


@kernel
def _choose_cuts(
    bins: Array, sizes: Array, seen: Array, slopes: Array, curves: Array, lam: float, columns: Array, cuts: Array
) -> None:
    """Fill in each level's column and its last bin on the left, with the greatest gain among the level's `columns`."""
    sums = np.zeros((len(bins), 1 << (len(cuts) - 1), _BINS, 2))
    leaves, moved = np.zeros(bins.shape[1], np.uint8), np.empty(len(seen), np.uint32)
    pairs, starts = np.empty((len(seen), 2)), np.empty(len(seen), np.uint32)
    for level in range(len(cuts)):
        # Only the rows on the smaller side of the last cut move to new leaves, whose sums leave their parents'.
        count, half = 0, (1 << level) >> 1
        last, cut = bins[cuts[max(level - 1, 0), 0]], cuts[max(level - 1, 0), 1] if level else -1
        rights = 0
        for place in range(0, len(seen), 64):
            rights += 1 if last[seen[place]] > cut else -1
        side = level == 0 or rights < 0
        for row in seen:
            moved[count] = row
            count += (last[np.uint32(row)] > cut) == side
        for place in range(count):
            row = moved[place]
            leaves[row] += half
            starts[place], pairs[place, 0], pairs[place, 1] = leaves[row], slopes[row], curves[row]
        for column in range(len(bins)):
            own, cells = sums[column], bins[column]
            for place in range(count):
                leaf, cell = starts[place], cells[moved[place]]
                own[leaf, cell, 0] += pairs[place, 0]
                own[leaf, cell, 1] += pairs[place, 1]
            for parent in range(half):
                for at in range(sizes[column] + 1):
                    own[parent, at, 0] -= own[parent + half, at, 0]
                    own[parent, at, 1] -= own[parent + half, at, 1]
        most = -np.inf
        for column in columns[level]:
            gains = _gains(sums[column], 1 << level, sizes[column], lam)
            for at in range(len(gains)):
                if gains[at] > most:
                    most, cuts[level, 0], cuts[level, 1] = gains[at], column, at


@helper
def _gains(sums: Array, leaves: int, size: int, lam: float) -> Array:
    """For each cut of a column, Σ slope² / (curve + lam) over both sides of every leaf."""
    gains = np.zeros(size)
    for leaf in range(leaves):
        slope = curve = left_slope = left_curve = 0.0
        for at in range(size + 1):
            slope, curve = slope + sums[leaf, at, 0], curve + sums[leaf, at, 1]
        for at in range(size):
            left_slope, left_curve = left_slope + sums[leaf, at, 0], left_curve + sums[leaf, at, 1]
            gains[at] += left_slope**2 / (left_curve + lam) + (slope - left_slope) ** 2 / (curve - left_curve + lam)
    return gains
