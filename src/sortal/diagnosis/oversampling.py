"""Rows that were made from other rows of their class, to even the classes out."""

import numpy as np

from sortal.arrays import Array, dense
from sortal.data.dataset import LabelledData, numbered_values
from sortal.data.fingerprints import fingerprints
from sortal.diagnosis.probe import Probe
from sortal.features.tables.numbers import LARGEST, mostly_full
from sortal.runners.threads import checkpoint

_MOST_CLASSES, _FEWEST_ROWS, _MOST_COLUMNS = 20, 30, 64
_LEAST_EXCESS, _LEAST_SHARE_COPIED = 2.5, 0.4
_NEIGHBOURS, _ROWS_TO_TEST, _ROWS_AT_ONCE = 24, 40, 256
_FINEST_STEP, _TIMES_CHANCE, _FEWEST_ORIGINALS = 1e-4, 2, 6
_LEAST_SHARE_BETWEEN, _LEAST_COSINE = 0.25, 0.9


def copied_class(data: LabelledData, probe: Probe) -> tuple[str, Array] | None:
    """A class whose rows repeat far more than another's do and than chance explains, and the groups of equal rows.

    Other copies stay in one fold anyway. In a table of few categories, only this contrast tells them from chance.
    """
    if not _applies(data):
        return None
    classes = _classes(sample := probe.sample(data))
    rows, excesses = np.unique(fingerprints(sample), return_inverse=True)[1], {}
    distinct = {label: len(np.unique(rows[own])) / len(own) for label, own in classes.items()}
    if len(classes) < 2 or min(distinct.values()) > 0.7 or max(distinct.values()) < 0.4:
        return None
    numbers = [*sample.numbers.values(), *_matrix_columns(sample)]
    columns = [
        *map(numbered_values, sample.categories.values()),
        *(np.unique(one, return_inverse=True)[1] for one in numbers),
    ]
    for label, own in classes.items():
        by_chance = sum(np.log(_collisions(column[own])) for column in columns)
        excesses[label] = np.log(_collisions(rows[own])) - max(by_chance, -2 * np.log(len(own)))
    copied, plain = min(distinct, key=distinct.__getitem__), max(distinct, key=distinct.__getitem__)
    counts = np.unique(rows[classes[copied]], return_counts=True)[1]
    if np.mean(counts > 1) < _LEAST_SHARE_COPIED:  # A few common rows, such as all zeros, are no copies.
        return None
    if excesses[copied] - max(excesses[plain], 0) < np.log(_LEAST_EXCESS) or distinct[copied] > 0.75 * distinct[plain]:
        return None
    return data.labels.names[copied], np.unique(fingerprints(data), return_inverse=True)[1]


def interpolated_rows(data: LabelledData) -> Array:
    """The rows that lie on the segment between two others of their class, as SMOTE's do, if one class has many such.

    In three or more dimensions, real rows do not.
    """
    cells, rounding = _measurements(data) if _applies(data) else (None, 0.0)
    if cells is None:
        return np.zeros(0, int)
    found, random, classes = [np.zeros(0, int)], np.random.default_rng(0), list(_classes(data).values())
    samples = [random.permutation(len(own))[:_ROWS_TO_TEST] for own in classes]
    shares = [_are_between(cells[own], tested, rounding).mean() for own, tested in zip(classes, samples, strict=True)]
    for own, tested, share in zip(classes, samples, shares, strict=True):
        # Dense or tightly related measurements line up by chance: in every class, and still when they are nudged.
        if share < _LEAST_SHARE_BETWEEN or (len(shares) > 1 and share < _TIMES_CHANCE * min(shares)):
            continue
        if share < _TIMES_CHANCE * _are_between(_nudged(cells[own], 2 * rounding, random), tested, rounding).mean():
            continue
        made, kept = list[Array](), own
        # A segment's ends may not be among a row's neighbours until the rows between them are gone.
        while len(kept) > 2 and (between := _are_between(cells[kept], np.arange(len(kept)), rounding)).any():
            made, kept = [*made, kept[between]], kept[~between]
        found += made if len(kept) >= _FEWEST_ORIGINALS else []
    return np.sort(np.concatenate(found))


def _nudged(cells: Array, distance: float, random: np.random.Generator) -> Array:
    """Equal values move together, since rows that share some values have fewer dimensions to differ in."""
    places = (np.unique(column, return_inverse=True)[1] for column in cells.T)
    return cells + np.column_stack([random.normal(0, distance, len(cells))[place] for place in places])


def _applies(data: LabelledData) -> bool:
    is_table = not data.texts and (data.matrix is None or mostly_full(data.matrix))
    return is_table and not data.labels.kind.multi_label and len(data.labels.names) <= _MOST_CLASSES


def _classes(data: LabelledData) -> dict[int, Array]:
    """The rows of each class that has enough to judge by."""
    rows = (np.flatnonzero(data.labels.matrix.indices == label) for label in range(len(data.labels.names)))
    return {label: own for label, own in enumerate(rows) if len(own) >= _FEWEST_ROWS}


def _matrix_columns(data: LabelledData) -> list[Array]:
    return [] if data.matrix is None else list(dense(data.matrix[:, :_MOST_COLUMNS]).T)


def _collisions(values: Array) -> float:
    """The chance that two of the rows have the same value."""
    counts = np.bincount(values)
    return float(max((counts * (counts - 1.0)).sum(), 1) / (len(values) * (len(values) - 1.0)))


def _measurements(data: LabelledData) -> tuple[Array | None, float]:
    """[rows, columns] of the finely measured numbers, standardised, and how far rounding may have moved a row.

    On a coarse grid, real rows line up too.
    """
    step = data.size // 300 + 1
    columns = [
        np.clip(one.astype(np.float64), -LARGEST, LARGEST)
        for one in [*data.numbers.values(), *_matrix_columns(data)][:_MOST_COLUMNS]
        if len(np.unique(one[::step])) > len(one[::step]) / 2 and not np.isnan(one).any()
    ]
    if len(columns) < 3:
        return None, 0.0
    columns = [(one - one.mean()) / one.std() for one in columns]
    return np.column_stack(columns), float(np.linalg.norm([_step(one) for one in columns]))


def _step(numbers: Array) -> float:
    """About the unit that they were rounded to."""
    return float(np.clip(np.diff(np.unique(numbers)).min(), _FINEST_STEP, None))


def _are_between(cells: Array, tested: Array, rounding: float) -> Array:
    """For each tested row, whether it lies on a segment between two of its neighbours, but for rounding."""
    found, squares, count = [], np.square(cells).sum(axis=1), min(_NEIGHBOURS + 1, len(cells) - 1)
    for some in np.split(tested, range(_ROWS_AT_ONCE, len(tested), _ROWS_AT_ONCE)):
        checkpoint()
        nearest = np.argpartition(squares - 2 * cells[some] @ cells.T, count, axis=1)[:, : count + 1]
        arms = cells[nearest] - cells[some, None]
        products = arms @ arms.transpose(0, 2, 1)
        lengths = np.einsum("rii->ri", products)
        one, other = lengths[:, :, None], lengths[:, None, :]
        # The square of the row's distance from the line is (one·other − product²) / segment², by the triangle's area.
        is_on_line = one * other - products**2 <= rounding**2 * (one + other - 2 * products)
        found.append((is_on_line & (products < -_LEAST_COSINE * np.sqrt(one * other))).any(axis=(1, 2)))
    return np.concatenate(found)
