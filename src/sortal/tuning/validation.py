"""Choose the held-out rows that make an estimate hold in real use."""

from dataclasses import replace

import numpy as np

from sortal.arrays import Array
from sortal.data.dataset import LabelledData, Labels, in_columns
from sortal.data.fingerprints import fingerprints, overlap_warnings, to_keep
from sortal.data.warnings import DataWarning
from sortal.errors import InputError, counted, listed
from sortal.messages import option
from sortal.methods.base import Fold
from sortal.reading.raw.answers import RANDOM
from sortal.reading.raw.table import Notify
from sortal.tuning.folds import Folds, hold_out, make_folds, related_rows, stratify

FEWEST_RANDOM_ROWS = 20
_FEWEST_OF_A_CLASS, _FEWEST_OF_A_NEW_CLASS = 2, 4
_LARGEST_PRIOR_RATIO = 3


def later_rows(dataset: LabelledData, times: Array, count: int, with_gap: bool = False) -> Folds:
    """The later half of the rows, in periods that are each judged by a fit on everything before them.

    `with_gap` keeps the last period before it out of each fit, since a model is used for longer than one period.
    """
    ordered = np.sort(times)
    starts = np.unique(ordered[np.linspace(len(times) / 2, len(times), count, endpoint=False).astype(int)])
    starts = starts[starts > ordered[0]]
    if len(starts) == 0:
        starts = np.unique(times)[1:2]
    groups, splits = related_rows(dataset, count), []
    known = _with_late_classes_known(dataset.labels, times, starts[0]) if len(starts) else times
    ratios = _prior_ratios(dataset.labels, times, known, starts[0]) if (known != times).any() else None
    times = known
    for start, end in zip(starts, [*starts[1:], np.inf], strict=False):
        held_out = np.flatnonzero((times >= start) & (times < end))
        gap = with_gap * len(times) // (2 * count)
        earlier = times < max(ordered[max(np.searchsorted(ordered, start) - gap, 0)], np.nextafter(ordered[0], np.inf))
        if dataset.groups is not None:
            earlier &= ~np.isin(dataset.groups, dataset.groups[held_out])
        if earlier.any() and len(held_out):
            splits.append(Fold(np.flatnonzero(earlier), held_out))
    if not splits:
        raise InputError(
            f"No row of {dataset.source} is later than another group's, so " + option("time") + " cannot be used."
        )
    if len(splits) == 1:
        return hold_out(splits[0], dataset.labels.matrix, groups, 0, "later period")
    parts = np.repeat(np.arange(len(splits)), [len(fold.held_out) for fold in splits])
    return Folds(splits, parts, groups, f"{len(splits)} later periods, cross-fitted", prior_ratios=ratios)


def _with_late_classes_known(labels: Labels, times: Array, start: float) -> Array:
    """The times, with the earlier half of each class that first appears after `start` put before everything.

    The final model will know such a class. Fits that cannot would bend the settings and the calibration against it.
    """
    if labels.kind.multi_label:
        return times
    classes, moved = labels.matrix.indices, times.copy()
    late = np.setdiff1d(classes, classes[times < start])
    if 2 * np.isin(classes, late).sum() > np.count_nonzero(times >= start):  # The file is sorted by class.
        return times
    for own in (np.flatnonzero(classes == label) for label in late):
        moved[own[np.argsort(times[own], kind="stable")[: len(own) // 2]]] = -np.inf
    return moved


def _prior_ratios(labels: Labels, times: Array, known: Array, start: float) -> Array:
    """The periods before a class existed say nothing of how common it will be. A few rows could come late by chance."""
    ratios, classes = np.ones(len(labels.names)), labels.matrix.indices
    for label in np.flatnonzero(np.bincount(classes[known != times]) >= _FEWEST_OF_A_NEW_CLASS):
        ratios[label] = min(
            (times >= start).sum() / (times >= times[classes == label].min()).sum(), _LARGEST_PRIOR_RATIO
        )
    return ratios


def with_dev(training: LabelledData, dev: LabelledData, seed: int, notify: Notify) -> tuple[LabelledData, Folds]:
    """Both sets as one, and the hold-out. Labels that training lacks are dropped."""
    names = training.labels.names
    unknown = sorted(set(dev.labels.names) - set(names))
    if unknown:
        notify(f"Tuning leaves out {counted(len(unknown), 'label')} that only {dev.source} has: {listed(unknown)}.")
    truth = in_columns(dev.labels, [*names, *unknown])[:, : len(names)]
    usable = np.flatnonzero(training.labels.kind.multi_label | (np.diff(truth.indptr) > 0))
    if len(usable) < 2:
        raise InputError(f"{dev.source} has too few rows with the labels of {training.source} to tune on.")
    absent = sorted(set(names) - set(dev.labels.names))
    if absent and not training.labels.kind.multi_label:
        notify(f"{dev.source} has no row of {listed(absent)}, so tuning and the estimate leave that out.")
    dev = replace(dev, labels=replace(training.labels, matrix=truth)).take(usable)
    overlap = overlap_warnings(to_keep(fingerprints(training)), dev)
    if training.weights is not None and dev.weights is None:
        dev = replace(dev, weights=np.full(dev.size, training.weights.mean()))
    both = training.concat(replace(dev, places=np.arange(1, dev.size + 1)))
    split = Fold(np.arange(training.size), np.arange(training.size, both.size))
    folds = hold_out(split, both.labels.matrix, related_rows(both, 5), seed, "dev set")
    return both, replace(folds, final_rows=split.training, warnings=overlap)


def from_random_rows(dataset: LabelledData, count: int, seed: int) -> Folds:
    """Folds that hold out only the rows drawn at random, or if those are too few, any row and a warning.

    Rows that were chosen for being hard make a model look worse than it is.
    """
    assert dataset.draws is not None
    plain, drawn = make_folds(dataset, dataset.labels.matrix, count, seed), np.flatnonzero(dataset.draws == RANDOM)
    counts = np.sort(dataset.labels.matrix[drawn].sum(axis=0))
    if len(np.unique(plain.groups[drawn])) < FEWEST_RANDOM_ROWS or counts[-2:][0] < _FEWEST_OF_A_CLASS:
        message = (
            f"Only {len(drawn):,} of the {dataset.size:,} rows were drawn at random, which is too few or too alike to "
            "judge by. The estimate is from all the rows, which are unlike new ones, so it may be far off."
        )
        return replace(plain, warnings=[DataWarning("chosen-rows", (), message)])
    parts = stratify(dataset.labels.matrix[drawn], plain.groups[drawn], count, seed)
    held_out = [drawn[parts == part] for part in np.unique(parts)]
    splits = [Fold(np.flatnonzero(~np.isin(plain.groups, plain.groups[rows])), rows) for rows in held_out]
    return Folds(
        splits, np.sort(parts), plain.groups, f"{len(drawn):,} rows drawn at random, cross-fitted", plain=plain
    )
