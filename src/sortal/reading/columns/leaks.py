"""Columns that nearly give the label away, as one does that is filled in after the event.

Each row's label is guessed from the other rows with its value, and the guesses are scored by Cohen's kappa.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from sortal.arrays import Array
from sortal.data.dataset import LabelledData, numbered_values
from sortal.data.warnings import DataWarning
from sortal.errors import listed
from sortal.messages import option

_KAPPA, _KAPPA_OF_A_MEASUREMENT = 0.8, 0.96  # A good measurement can honestly part two classes well.
_FALSE_ALARM_RATE = 0.01
_MOST_ROWS, _MOST_LABELS_ALONE, _MOST_NAMED = 10_000, 20, 5
_FEWEST_ROWS_OF_A_LABEL = 10
_MOST_NUMBERS, _ROWS_TO_SCREEN = 100, 1000


def leak_warnings(data: LabelledData) -> list[DataWarning]:
    """A warning for each such column, the worst first. A lone feature is the task, and no leak."""
    count = len(data.texts) + len(data.numbers) + len(data.categories)
    if count < 2:
        return []
    if data.size > _MOST_ROWS:
        data = data.take(np.sort(np.random.default_rng(0).choice(data.size, _MOST_ROWS, replace=False)))
    if len(data.numbers) > _MOST_NUMBERS:
        data = data.select({*data.texts, *data.categories, *_most_telling(data)})
    targets, least_evidence = list(_targets(data)), np.log(count / _FALSE_ALARM_RATE)
    found: dict[str, tuple[float, str]] = {}
    for feature, values, least_kappa, is_missingness in _codings(data):
        name = data.sources.get(feature, feature)
        for label, truth in targets:
            # A value may honestly mark one class among many, as feathers mark a bird.
            if label is None or is_missingness or data.labels.kind.multi_label:
                kappa, right, evidence = _guessed(values, truth)
                if kappa >= least_kappa and evidence > least_evidence and kappa > found.get(name, (0, ""))[0]:
                    found[name] = kappa, _message(name, label, right, is_missingness)
    ranked = sorted(found, key=lambda name: -found[name][0])
    warnings = [DataWarning("leak", (name,), found[name][1]) for name in ranked[:_MOST_NAMED]]
    if others := tuple(ranked[_MOST_NAMED:]):
        warnings.append(DataWarning("leak", others, f"The same holds for {listed(others)}."))
    return warnings


def _most_telling(data: LabelledData) -> list[str]:
    """The columns of numbers whose rank, or whose being empty, has the highest correlation with some label."""
    cells, names = np.array(list(data.numbers.values()))[:, :_ROWS_TO_SCREEN], list(data.numbers)
    truth = data.labels.matrix[:_ROWS_TO_SCREEN]
    truth = truth[:, np.argsort(-truth.sum(axis=0), kind="stable")[:_MOST_LABELS_ALONE]]
    marks, ordered = truth.toarray() - truth.toarray().mean(axis=0), np.sort(cells, axis=1)
    quartiles = ordered[:, [cells.shape[1] * quarter // 8 for quarter in (0, 2, 4, 6)]].T
    strengths = np.zeros(len(names))
    for coded in (np.isnan(cells) * 1.0, sum(1.0 * (cells > edge[:, None]) for edge in quartiles)):
        coded = coded - np.mean(coded, axis=1, keepdims=True)
        lengths = np.outer(np.linalg.norm(coded, axis=1), np.linalg.norm(marks, axis=0))
        strengths = np.maximum(strengths, (np.abs(coded @ marks) / np.maximum(lengths, 1e-12)).max(axis=1, initial=0))
    return [names[at] for at in np.argsort(-strengths, kind="stable")[:_MOST_NUMBERS]]


def _message(name: str, label: str | None, right: float, is_missingness: bool) -> str:
    how, which = "whether it is empty" if is_missingness else "its value", "" if label is None else f" {label!r}"
    return (
        f"Column {name!r} {'nearly ' * (right < 1)}gives the label{which} away: {how} alone is right for "
        f"{right:.1%} of rows. If it is filled in after the label is known, the score will not hold on new rows. "
        "Leave it out with " + option("ignore", name) + "."
    )


def _targets(data: LabelledData) -> Iterator[tuple[str | None, Array]]:
    """What to guess: the class, and each of the commonest labels alone."""
    labels = data.labels
    if not labels.kind.multi_label:
        yield None, labels.matrix.indices
    if labels.kind.multi_label or len(labels.names) > 2:
        counts = np.asarray(labels.matrix.sum(axis=0))
        for label in np.argsort(-counts, kind="stable")[:_MOST_LABELS_ALONE].tolist():
            if _FEWEST_ROWS_OF_A_LABEL <= counts[label] <= data.size - _FEWEST_ROWS_OF_A_LABEL:
                yield labels.names[label], labels.matrix[:, [label]].toarray()[:, 0].astype(np.int64)


def _codings(data: LabelledData) -> Iterator[tuple[str, Array, float, bool]]:
    """A column, its cells as small numbers, the kappa that is too good, and whether they only mark empty cells."""
    classes = len(data.labels.names)
    yield from (
        (name, empty.astype(np.int64), _KAPPA, True) for name, empty in data.empty_cells().items() if empty.any()
    )
    named: dict[str, Sequence[str | None]] = {**data.categories, **data.texts}
    for name, cells in named.items():
        values = numbered_values(cells)
        if values.max() < max(classes + 1, 0 if name in data.texts else data.size / 10):
            yield name, values, _KAPPA, False
    for name, numbers in data.numbers.items():
        distinct, values, sizes = np.unique(numbers, return_inverse=True, return_counts=True)
        if len(distinct) <= 2 * classes:
            yield name, values, _KAPPA, False
            continue
        if sizes.max() > data.size / 5:  # Such as a fee that is 0 unless something happened.
            yield name, (values == sizes.argmax()).astype(np.int64), _KAPPA, False
        yield name, (np.cumsum(sizes) * min(data.size // 4, 200) // data.size)[values], _KAPPA_OF_A_MEASUREMENT, False


def _guessed(values: Array, truth: Array) -> tuple[float, float, float]:
    """The kappa and the accuracy of leave-one-out guesses, and minus the log of a bound on their chance by luck."""
    classes, rows = int(truth.max()) + 1, len(truth)
    if classes * (values.max() + 1) > 100 * _MOST_ROWS:
        return 0.0, 0.0, 0.0
    counts = np.bincount(values * classes + truth, minlength=(values.max() + 1) * classes).reshape(-1, classes)
    if classes < 2 or counts.max(axis=1).sum() <= counts.sum(axis=0).max():
        return 0.0, 0.0, 0.0
    second, most = np.partition(counts, -2, axis=1)[:, -2:].T
    right = float(most[most - 1 > second].sum() / rows)
    guessed = np.bincount(counts.argmax(axis=1), counts.sum(axis=1), classes) / rows
    chance = float(guessed @ counts.sum(axis=0) / rows)
    wrong = max(1 - right, 1e-12)
    divergence = right * np.log(max(right, 1e-12) / chance) + wrong * np.log(wrong / (1 - chance))
    return (right - chance) / (1 - chance), right, rows * divergence
