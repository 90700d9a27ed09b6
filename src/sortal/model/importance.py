"""Each input column's importance: how much the log loss of held-out rows rises when the column is shuffled.

Strongly correlated columns are shuffled together, which keeps the rows realistic, and share the rise.
"""

import math
from collections.abc import Sequence
from functools import partial, reduce
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import coo_array

from sortal.arrays import Array
from sortal.data.dataset import LabelledData
from sortal.data.schema import Schema, date_part
from sortal.encoders.encoder import unit_length
from sortal.features.tables.columns import numbered
from sortal.model.effects import Probe, cells_of, with_effect
from sortal.model.pipeline import Pipeline
from sortal.results.importance import ColumnEffect
from sortal.runners.threads import Runner

MOST_COLUMNS = 300
_STRONG_CORRELATION = 0.8
_STEPS, _MOST_EFFECTS = 8, 16
_FEWEST_ROWS, _FEWEST_ROWS_A_CURVE = 250, 100
_BUDGET_TO_CURVE_ROWS = 20  # Of the budget, this fraction is the rows behind all the curves together.
_MOST_INTERVALS_AT_ONCE = 10
_SMALL_MARGIN, _SMALL_RELATIVE_MARGIN = 0.003, 0.4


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
    judged: Sequence[tuple[Pipeline, LabelledData]],
    positive: int | None,
    budget: int,
    runner: Runner,
    seed: int = 0,
    final: Pipeline | None = None,
) -> list[ColumnEffect]:
    """The columns, most important first. Each pipeline comes with rows that it did not see.

    `budget` is about how many shuffled rows may be predicted, before the doubtful columns are shuffled again.
    The curves are the `final` pipeline's, if given.
    """
    columns, random = input_columns(judged[0][0].schema), np.random.default_rng(seed)

    def sample(count: int) -> list[tuple[Pipeline, LabelledData]]:
        share = count / sum(data.size for _, data in judged)
        return [(one, data.take(random.permutation(data.size)[: math.ceil(share * data.size)])) for one, data in judged]

    affordable = max(_FEWEST_ROWS, budget // len(columns))
    shuffler = _Shuffler(sample(affordable), affordable, len(columns), runner, random)
    groups = _correlated_groups(shuffler.probe, columns)
    shares = runner.run([partial(_importances, shuffler, group) for group in groups])
    found = sorted((one for share in shares for one in share), key=lambda one: (one.noise, -one.importance))

    wanted, features = [one for one in found[:_MOST_EFFECTS] if not one.noise], dict(columns)
    few = shuffler.typical_rows(max(_FEWEST_ROWS_A_CURVE, budget // (_BUDGET_TO_CURVE_ROWS * max(len(wanted), 5))))
    probe = Probe(few if final is None else [(final, _joined(few))], runner)
    cells = cells_of(_joined(sample(budget // 2)))
    drawn = runner.run([partial(with_effect, one, features[one.name], probe, cells, positive) for one in wanted])
    return sorted([*drawn, *found[len(wanted) :]], key=lambda one: -one.importance)


def _joined(judged: Sequence[tuple[Pipeline, LabelledData]]) -> LabelledData:
    return reduce(LabelledData.concat, (data for _, data in judged))


class _Rise(NamedTuple):
    mean: float
    margin: float
    """Half the width of its interval."""

    @property
    def is_clear(self) -> bool:
        return self.mean > self.margin


class _Shuffler:
    def __init__(
        self,
        judged: Sequence[tuple[Pipeline, LabelledData]],
        rows: int,
        columns: int,
        runner: Runner,
        random: np.random.Generator,
    ) -> None:
        """`rows` is about how many may be predicted for each of the `columns`."""
        self.probe, self._judged, data = Probe(judged, runner), judged, _joined(judged)
        self._truth, self._multi_label = data.labels.matrix.toarray(), data.labels.kind.multi_label
        self._groups = np.unique(np.arange(data.size) if data.groups is None else data.groups, return_inverse=True)[1]
        (self._chances,) = self.probe.with_cells([{}])
        self._before = self._losses(self._chances)
        # The intervals hold together (Bonferroni), or else one of several useless columns would often pass as useful.
        self._level = 1 - 0.025 / min(columns, _MOST_INTERVALS_AT_ONCE)
        # A row gets the cell of a random rank, and next that of the opposite rank, so that most of the luck cancels.
        first, last = random.permutation(data.size), data.size - 1
        turned = (first + data.size // 2) % data.size
        self._ranks = [first, last - first, turned, last - turned][: 4 if rows >= 4 * data.size else 2]

    def typical_rows(self, count: int) -> list[tuple[Pipeline, LabelledData]]:
        """At most so many of the rows, spread evenly over the model's answers and how sure it is of them."""
        order, chosen = np.lexsort((self._chances.max(axis=1), self._chances.argmax(axis=1))), np.zeros(self.probe.size)
        chosen[order[((np.arange(count) + 0.5) * len(order) / count).astype(int)]] = 1
        masks = np.split(chosen, np.cumsum([data.size for _, data in self._judged])[:-1])
        pairs = zip(self._judged, masks, strict=True)
        return [(pipeline, data.take(np.flatnonzero(mask))) for (pipeline, data), mask in pairs if mask.any()]

    def rise(self, columns: Sequence[InputColumn]) -> _Rise:
        """The rise in log loss when these columns are shuffled together."""

        def shuffled(cells: Any, order: Array) -> Any:
            return [cells[row] for row in order.tolist()] if isinstance(cells, list) else cells[order]

        own = {name: self.probe.cells[name] for column in columns for name in column.features}
        keys = next(iter(own.values()))
        by_rank = np.argsort(np.array(list(map(str, keys)), object) if isinstance(keys, list) else keys, kind="stable")
        changes = [{name: shuffled(cells, by_rank[ranks]) for name, cells in own.items()} for ranks in self._ranks]
        losses = list(map(self._losses, self.probe.with_cells(changes[:1])))
        if (rise := self._rise(losses)).margin <= max(_SMALL_MARGIN, _SMALL_RELATIVE_MARGIN * rise.mean):
            return rise
        return self._rise([*losses, *map(self._losses, self.probe.with_cells(changes[1:]))])

    def _rise(self, losses: Sequence[Array]) -> _Rise:
        rises, weights = np.mean([after - self._before for after in losses], axis=0), self.probe.weights
        mean = float(np.average(rises, weights=weights))
        # Rows of one group are not independent, so each group counts once.
        errors = np.bincount(self._groups, (rises - mean) * weights / weights.sum())
        if len(errors) < 2:
            return _Rise(mean, abs(mean))
        variance = np.square(errors).sum() * len(errors) / (len(errors) - 1)
        from scipy.special import stdtrit  # It is slow to import.

        return _Rise(mean, float(stdtrit(len(errors) - 1, self._level) * np.sqrt(variance)))

    def _losses(self, probabilities: Array) -> Array:
        chances = np.where(self._truth, probabilities, 1 - probabilities if self._multi_label else 1)
        return np.asarray(-np.log(chances.astype(float).clip(1e-6)).sum(axis=1))


def _importances(shuffler: _Shuffler, group: Sequence[InputColumn]) -> list[ColumnEffect]:
    """The group's rise, shared among its columns by what each does when it is shuffled alone."""
    whole = shuffler.rise(group)
    alone = [shuffler.rise([column]) for column in group] if len(group) > 1 and whole.is_clear else [whole] * len(group)
    total, found = sum(max(one.mean, 0) for one in alone), []
    for column, own in zip(group, alone, strict=True):
        share = max(own.mean, 0) / total if total else 1 / len(group)
        rise = _Rise(share * whole.mean, share * whole.margin)
        if not own.is_clear and any(one.is_clear for one in alone):  # It may only be keeping the others company.
            rise = rise._replace(margin=own.margin * whole.mean / total)
        found.append(
            ColumnEffect(
                column.name,
                max(rise.mean, 0.0),
                correlated_with=[other.name for other in group if other != column],
                interval=(rise.mean - rise.margin, max(rise.mean + rise.margin, 0.0)),
                noise=not rise.is_clear,
            )
        )
    return found


def _correlated_groups(probe: Probe, columns: Sequence[InputColumn]) -> list[list[InputColumn]]:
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
