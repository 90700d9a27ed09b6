"""Each input column's importance by permutation, and its effect by accumulated local effects (Apley and Zhu 2020).

Both stay near real rows. Strongly correlated columns are shuffled together, and share the result by the size of their
effects. An effect adds up small moves of a number, and never sets it to a value that its row could not have.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import filterfalse, pairwise, starmap
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import coo_array

from sortal.arrays import Array, dense
from sortal.data.dataset import LabelledData
from sortal.data.schema import Schema, date_part
from sortal.encoders.encoder import unit_length
from sortal.features.tables.columns import numbered
from sortal.model.pipeline import Pipeline
from sortal.results.importance import ColumnEffect
from sortal.runners.threads import Runner

MOST_COLUMNS = 300
_STRONG_CORRELATION = 0.8
_STEPS, _MOST_LEVELS, _MOST_EFFECTS = 8, 12, 16
_LARGEST_SHARE_AGAINST = 0.2  # Of a curve's movement, if it is still to be called rising or falling.
_LEAST_EFFECT = 0.005
_MOST_REPEATS, _FEWEST_ROWS = 4, 250


class InputColumn(NamedTuple):
    """An input column, and the features of a data set that stand for it."""

    name: str
    features: tuple[str, ...]


def input_columns(schema: Schema) -> list[InputColumn]:
    dates = {
        name: tuple(date_part(name, part) for part in ("month", "weekday", "hour")) for name in schema.columns("date")
    }
    own = [
        *schema.text_columns,
        *schema.numeric_features,
        *schema.categorical_features,
        *numbered(schema.matrix_width or 0),
    ]
    parts = {part for its in dates.values() for part in its}
    return [*(InputColumn(name, (name,)) for name in own if name not in parts), *starmap(InputColumn, dates.items())]


def column_effects(
    judged: Sequence[tuple[Pipeline, LabelledData]], positive: int | None, budget: int, runner: Runner, seed: int = 0
) -> list[ColumnEffect]:
    """The columns, most important first. Each pipeline comes with rows that it did not see.

    `budget` is about how many rows may be predicted in all.
    """
    columns, random = input_columns(judged[0][0].schema), np.random.default_rng(seed)
    affordable = max(_FEWEST_ROWS, budget // (len(columns) + min(len(columns), _MOST_EFFECTS) + 1))
    probe = _Probe(
        [(one, data.take(random.permutation(data.size)[: affordable // len(judged)])) for one, data in judged], runner
    )
    groups, repeats = _correlated_groups(probe, columns), min(max(affordable // probe.size, 1), _MOST_REPEATS)
    orders = [random.permutation(probe.size) for _ in range(repeats)]
    rises = list(runner.run([partial(probe.rise_in_loss, group, orders) for group in groups]))

    found: list[ColumnEffect] = []
    for rise, group in sorted(zip(rises, groups, strict=True), key=lambda pair: -pair[0]):
        wanted = rise > 0 and len(found) < _MOST_EFFECTS
        effects = [
            _effect(probe, column, positive) if wanted else (ColumnEffect(column.name, 0.0), 0.0) for column in group
        ]
        sizes = np.array([size for _, size in effects]) + 1e-12
        for (effect, _), share in zip(effects, sizes / sizes.sum(), strict=True):
            others = [column.name for column in group if column.name != effect.name]
            found.append(replace(effect, importance=float(max(rise, 0) * share), correlated_with=others))
    return sorted(found, key=lambda effect: -effect.importance)


class _Probe:
    """Predicts some held-out rows again, with cells changed."""

    def __init__(self, judged: Sequence[tuple[Pipeline, LabelledData]], runner: Runner) -> None:
        self._pipelines, self._sizes = [pipeline for pipeline, _ in judged], [data.size for _, data in judged]
        self._runner, self.names = Runner(1, cache=runner.cache), judged[0][0].labels
        data = reduce(LabelledData.concat, (data for _, data in judged))
        self._data, self.size = data, data.size
        self.cells: dict[str, Any] = {**data.texts, **data.categories, **data.numbers}
        if data.matrix is not None:
            self.cells = dict(zip(numbered(data.matrix.shape[1]), dense(data.matrix).T, strict=True))
        self.probabilities = self.with_cells({})

    def with_cells(self, changed: Mapping[str, Any]) -> Array:
        """[rows, labels]: the probabilities."""
        data, cells = self._data, {**self.cells, **changed}
        if data.matrix is not None:
            data = replace(data, matrix=np.column_stack(list(cells.values())))
        else:
            kinds: dict[str, Any] = {
                kind: {name: cells[name] for name in getattr(data, kind)} for kind in ("texts", "numbers", "categories")
            }
            data = replace(data, **kinds)
        edges = pairwise(np.cumsum([0, *self._sizes]).tolist())
        parts = zip(self._pipelines, (data.take(slice(*ends)) for ends in edges), strict=True)
        return np.vstack([pipeline.decider.decide(pipeline.scores(rows, self._runner))[1] for pipeline, rows in parts])

    def rise_in_loss(self, group: Sequence[InputColumn], orders: Sequence[Array]) -> float:
        def shuffled(cells: Any, order: Array) -> Any:
            return [cells[row] for row in order.tolist()] if isinstance(cells, list) else cells[order]

        names = [name for column in group for name in column.features]
        losses = [
            self._loss(self.with_cells({name: shuffled(self.cells[name], order) for name in names})) for order in orders
        ]
        return float(np.mean(losses)) - self._loss(self.probabilities)

    def is_text(self, name: str) -> bool:
        return name in self._data.texts

    def _loss(self, probabilities: Array) -> float:
        truth = self._data.labels.matrix.toarray()
        chances = np.where(truth, probabilities, 1 - probabilities if self._data.labels.multi_label else 1)
        return float(np.average(-np.log(chances.clip(1e-6)).sum(axis=1), weights=self._data.weights))


def _correlated_groups(probe: _Probe, columns: Sequence[InputColumn]) -> list[list[InputColumn]]:
    """The columns in groups. Each joins the first group with all of whose members it is strongly correlated."""
    ranks, levels = {}, {}
    for name, (feature, *others) in columns:
        if not others and not probe.is_text(feature):
            cells = probe.cells[feature]
            is_number = isinstance(cells, np.ndarray)
            _, places, sizes = np.unique(
                cells if is_number else np.array(list(map(str, cells))), return_inverse=True, return_counts=True
            )
            middle = (np.cumsum(sizes) - sizes / 2)[places] / len(places)
            levels[name] = (middle * _STEPS).astype(int) if is_number else places
            if is_number:
                ranks[name] = unit_length(middle - middle.mean())

    def strength(a: str, b: str) -> float:
        if a in ranks and b in ranks:
            return abs(float(ranks[a] @ ranks[b]))
        return _cramers_v(levels[a], levels[b]) if a in levels and b in levels else 0.0

    groups: list[list[InputColumn]] = []
    for column in columns:
        home = next(
            (group for group in groups if all(strength(column.name, one.name) >= _STRONG_CORRELATION for one in group)),
            None,
        )
        groups.append([column]) if home is None else home.append(column)
    return groups


def _cramers_v(a: Array, b: Array) -> float:
    """Cramér's V of two columns of levels, less what chance would give (Bergsma 2013)."""
    counts = coo_array((np.ones(len(a)), (a, b))).tocsr().tocoo()
    rows, columns = np.bincount(a), np.bincount(b)
    freedoms = np.count_nonzero(rows) - 1, np.count_nonzero(columns) - 1
    if not 0 < min(freedoms) <= max(freedoms) < len(a) / 10:
        return 0.0
    excess = (counts.data**2 / (rows[counts.row] * columns[counts.col])).sum() - 1 - math.prod(freedoms) / (len(a) - 1)
    return math.sqrt(max(excess, 0) / min(freedoms))


def _effect(probe: _Probe, column: InputColumn, positive: int | None) -> tuple[ColumnEffect, float]:
    """The column's effect, and its variance over the rows. A date gets that of its strongest part."""
    found = [(ColumnEffect(column.name, 0.0), 0.0)]
    for feature in filterfalse(probe.is_text, column.features):
        cells = probe.cells[feature]
        is_number = isinstance(cells, np.ndarray)
        values, shares, curves = (_accumulated if is_number else _by_level)(probe, feature)
        if len(values) < 2:
            continue
        curves -= shares @ curves
        variances = shares @ np.square(curves)
        label = int(variances.argmax()) if positive is None else positive
        curve, moves = curves[:, label], np.diff(curves[:, label])
        against = min(moves.clip(0).sum(), -moves.clip(None, 0).sum()) / max(np.abs(moves).sum(), 1e-12)
        direction = "mixed" if against > _LARGEST_SHARE_AGAINST else "rises" if moves.sum() > 0 else "falls"
        effect = ColumnEffect(
            column.name, 0.0, direction if is_number else "varies", probe.names[label], values, curve.tolist()
        )
        found.append((effect if np.ptp(curve) >= _LEAST_EFFECT else found[0][0], float(variances.sum())))
    return max(found, key=lambda pair: pair[1])


def _accumulated(probe: _Probe, name: str) -> tuple[list[Any], Array, Array]:
    """Some quantiles of a number, the share of rows at each, and the [quantiles, labels] effect."""
    cells = probe.cells[name]
    known = ~np.isnan(cells)
    edges = (
        np.unique(np.quantile(cells[known], np.linspace(0.02, 0.98, _STEPS + 1), method="nearest"))
        if known.any()
        else cells[:0]
    )
    if len(edges) < 2:
        return [], edges, edges
    # A row that lies on an edge, as whole numbers do, speaks for the step above it or the one below by turns.
    below, above = (np.searchsorted(edges, np.nan_to_num(cells), side) for side in ("left", "right"))
    steps = np.where(np.arange(len(cells)) % 2, below, above).clip(1, len(edges) - 1)
    lower, upper = (probe.with_cells({name: np.where(known, edges[steps - down], np.nan)}) for down in (1, 0))
    moves = [
        (upper - lower)[own].sum(axis=0) / max(own.sum(), 1)
        for own in (known & (steps == step) for step in range(len(edges)))
    ]
    sizes = np.bincount(np.r_[steps[known], steps[known] - 1], minlength=len(edges))
    return edges.tolist(), sizes / sizes.sum(), np.cumsum(moves, axis=0)


def _by_level(probe: _Probe, name: str) -> tuple[list[Any], Array, Array]:
    """The commonest categories, their shares, and for each the mean change from giving its rows the commonest one."""
    cells = probe.cells[name]
    common = Counter(filter(None, cells)).most_common(_MOST_LEVELS)
    if len(common) < 2:
        return [], np.zeros(0), np.zeros(0)
    changes, cells = (
        probe.probabilities - probe.with_cells({name: [common[0][0]] * len(cells)}),
        np.array(cells, object),
    )
    sizes = np.array([size for _, size in common])
    return (
        [level for level, _ in common],
        sizes / sizes.sum(),
        np.array([changes[cells == level].mean(axis=0) for level, _ in common]),
    )
