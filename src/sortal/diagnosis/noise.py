"""Columns that stand beside a text and only get in its way."""

import numpy as np

from sortal.arrays import Array
from sortal.data.dataset import LabelledData, numbered_values
from sortal.diagnosis.probe import Probe
from sortal.metrics.chi_square import pearson

_STANDARD_ERRORS = 3
_RANGES, _MOST_LABELS = 5, 30


def noise_columns(data: LabelledData, names: list[str], probe: Probe) -> list[str]:
    """Those of these columns that look unrelated to the label, if the probe does as well without them.

    The choice must come out the same with any one fold set aside, so no held-out row has a say in how it is judged.
    """
    noise = [name for name in names if data.texts and _looks_unrelated(name, data)]
    if not noise:
        return []
    folds = probe.folds(sample := probe.sample(data))
    fitted_on = [sample.take(fold.training) for fold in folds]
    noise = [name for name in noise if all(_looks_unrelated(name, rows) for rows in fitted_on)]
    if not noise or not folds:
        return []
    rest = sample.without(noise)
    gains = probe.losses(sample, folds).brier - probe.losses(rest, folds).brier
    return noise if all(gains[fold.training].sum() >= 0 for fold in folds) else []


def _looks_unrelated(name: str, data: LabelledData) -> bool:
    """Whether the χ² between the column and the commonest labels is within what chance gives."""
    values = numbered_values(data.categories[name]) if name in data.categories else _ranges(data.numbers[name])
    truth = data.labels.matrix[:, np.argsort(-data.labels.matrix.sum(axis=0), kind="stable")[:_MOST_LABELS]].tocoo()
    counts = np.zeros((values.max() + 1, truth.shape[1]))
    np.add.at(counts, (values[truth.row], truth.col), 1)
    chi_square, freedom = pearson(counts)
    # The cube root of a χ² is close to normal (Wilson and Hilferty).
    return bool(
        (chi_square / freedom) ** (1 / 3) < 1 - 2 / (9 * freedom) + _STANDARD_ERRORS * (2 / (9 * freedom)) ** 0.5
    )


def _ranges(numbers: Array) -> Array:
    ranks = np.searchsorted(np.sort(numbers), numbers)
    return np.where(np.isnan(numbers), _RANGES, ranks * _RANGES // len(numbers))
