"""How a model's answer moves with one column: its partial dependence (Friedman 2001).

A model file keeps these curves, so their points are rounded numbers, and categories that the model itself can name.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from sortal.arrays import Array, dense
from sortal.data.dataset import Dataset
from sortal.features.tables.columns import numbered
from sortal.features.tables.numbers import LARGEST
from sortal.model.pipeline import Pipeline
from sortal.results.importance import ColumnEffect
from sortal.runners.threads import Runner

_POINTS, _MOST_LEVELS = 9, 30
_FEWEST_ROWS, _MOST_DIGITS = 5, 4
_LARGEST_SHARE_AGAINST = 0.2  # Of a curve's movement, if it is still to be called rising or falling.
_LEAST_EFFECT = 0.005
_ROWS_A_CALL = 3000


def cells_of(data: Dataset) -> dict[str, Any]:
    """Each feature's cells: an array of numbers, or a list."""
    if data.matrix is not None:
        return dict(zip(numbered(data.matrix.shape[1]), dense(data.matrix).T.astype(float), strict=True))
    return {**data.texts, **data.categories, **data.numbers}


class Probe:
    """Predicts some rows again, with cells changed. Each pipeline answers its own rows."""

    def __init__(self, judged: Sequence[tuple[Pipeline, Dataset]], runner: Runner) -> None:
        self._pipelines, self._sizes = [pipeline for pipeline, _ in judged], [data.size for _, data in judged]
        self._runner, self.pipeline = Runner(1, cache=runner.cache), judged[0][0]
        self._data = reduce(Dataset.concat, (data.features() for _, data in judged))
        self.size, self.cells = self._data.size, cells_of(self._data)
        self.weights = np.concatenate([np.ones(one.size) if one.weights is None else one.weights for _, one in judged])

    def is_text(self, name: str) -> bool:
        return name in self._data.texts

    def with_cells(self, changes: Sequence[Mapping[str, Any]]) -> Iterator[Array]:
        """[rows, labels]: the probabilities under each set of changes. Small sets share a call."""
        step = max(1, _ROWS_A_CALL // self.size)
        for first in range(0, len(changes), step):
            versions, scores = list(map(self._changed, changes[first : first + step])), []
            for pipeline, end, size in zip(self._pipelines, np.cumsum(self._sizes).tolist(), self._sizes, strict=True):
                rows = reduce(Dataset.concat, (data.take(slice(end - size, end)) for data in versions))
                scores.append(np.split(pipeline.scores(rows, self._runner), len(versions)))
            for parts in zip(*scores, strict=True):
                yield self.pipeline.decider.decide(np.vstack(parts))[1]

    def _changed(self, changed: Mapping[str, Any]) -> Dataset:
        data, cells = self._data, {**self.cells, **changed}
        if data.matrix is not None:
            return replace(data, matrix=np.column_stack(list(cells.values())))
        kinds: dict[str, Any] = {
            kind: {name: cells[name] for name in getattr(data, kind)} for kind in ("texts", "numbers", "categories")
        }
        return replace(data, **kinds)


class _Curves(NamedTuple):
    values: list[Any]
    changes: Array
    """[values, labels]: in the probabilities, from their averages."""
    variances: Array
    """Of each label's change, over the rows."""


def with_effect(
    column: ColumnEffect, features: Sequence[str], probe: Probe, cells: Mapping[str, Any], positive: int | None
) -> ColumnEffect:
    """The column with its curve, if that is not flat. A date gets the curve of its strongest part.

    The points are chosen from `cells`, which may hold more rows than the probe.
    """
    found = [_curves(probe, name, cells[name]) for name in features if not probe.is_text(name)]
    if not any(found):
        return column
    values, changes, variances = max(filter(None, found), key=lambda curves: curves.variances.sum())
    label = int(variances.argmax()) if positive is None else positive
    curve, moves = changes[:, label], np.diff(changes[:, label])
    if np.ptp(curve) < _LEAST_EFFECT:
        return column
    against = min(moves.clip(0).sum(), -moves.clip(None, 0).sum()) / np.abs(moves).sum()
    direction = "mixed" if against > _LARGEST_SHARE_AGAINST else "rises" if moves.sum() > 0 else "falls"
    return replace(
        column,
        direction="varies" if isinstance(values[0], str) else direction,
        label=probe.pipeline.labels[label],
        values=values,
        effects=curve.round(5).tolist(),
    )


def _curves(probe: Probe, name: str, cells: Any) -> _Curves | None:
    """The mean probabilities when every row is given each value in turn. None if there are not two values."""
    values: list[Any]
    if is_number := isinstance(cells, np.ndarray):
        known = cells[~np.isnan(cells)].clip(-LARGEST, LARGEST)
        values = _rounded_quantiles(np.sort(known))
        sizes = np.bincount(np.searchsorted(np.add(values[:-1], values[1:]) / 2, known), minlength=len(values))
    else:
        values = _named_levels(probe.pipeline, name)
        counts = Counter(cells)
        sizes = np.array([counts[value] for value in values])
    if len(values) < 2:
        return None
    filled = [{name: np.full(probe.size, value) if is_number else [value] * probe.size} for value in values]
    means = np.array([np.average(chances, 0, probe.weights) for chances in probe.with_cells(filled)])
    shares = sizes + 1e-9  # These rows may have none of the values.
    changes = means - np.average(means, 0, shares)
    return _Curves(values, changes, np.average(np.square(changes), 0, shares))


def _named_levels(pipeline: Pipeline, name: str) -> list[str]:
    """The column's commonest categories. The summary names only those that several rows had."""
    common = pipeline.categories[name].common[:_MOST_LEVELS] if name in pipeline.categories else ()
    shares = None if pipeline.summary is None else pipeline.summary.columns.get(name)
    return [level for level in common if shares is None or level in shares.names]


def _rounded_quantiles(ordered: Array) -> list[float]:
    """Points that span the sorted numbers, and give away no one row's value."""
    inner = ordered[_FEWEST_ROWS - 1 : len(ordered) - _FEWEST_ROWS + 1]
    if len(ordered) < 2 * _FEWEST_ROWS or inner[0] == inner[-1]:
        return []
    points = np.unique(np.quantile(ordered, np.linspace(0.02, 0.98, _POINTS), method="nearest").clip(*inner[[0, -1]]))
    points = points if len(points) > 1 else inner[[0, -1]]  # Nearly all rows have one value, as with a rare flag.
    gaps = np.minimum(np.diff(points, prepend=-np.inf), np.diff(points, append=np.inf))
    places = -np.floor(np.log10(gaps / 3)).astype(int)
    shared = np.searchsorted(ordered, points, "right") - np.searchsorted(ordered, points) >= _FEWEST_ROWS
    rounded = np.where(shared, points, list(map(round, points.tolist(), places.tolist())))
    return sorted({float(f"{point:.{_MOST_DIGITS}g}") + 0.0 for point in rounded})
