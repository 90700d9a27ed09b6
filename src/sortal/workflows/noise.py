"""Leave out the columns that stand beside a text and only get in its way."""

from dataclasses import replace

import numpy as np

from sortal.arrays import Array
from sortal.data.dataset import LabelledData, numbered_values
from sortal.data.schema import Schema
from sortal.errors import listed
from sortal.metrics.scorecard import Weighting
from sortal.metrics.tally import ratio
from sortal.reading.raw.names import named
from sortal.reading.raw.options import ReadOptions
from sortal.runners.progress import Unannounced
from sortal.tuning.choice import Choice, choose
from sortal.tuning.columns import with_only
from sortal.tuning.search import Search
from sortal.tuning.trials import best_of
from sortal.workflows.recipe import Recipe, searched

_STANDARD_ERRORS = 3
_RANGES, _MOST_LABELS = 5, 30


def without_noise(
    search: Search, choice: Choice, schema: Schema, reading: ReadOptions, recipe: Recipe
) -> tuple[Search, Choice, Schema]:
    """A search without the columns that look unrelated to the label, if it does as well; or else what was given.

    A column that the user named stays.
    """
    data, asked = search.task.data, [str(name) for names in reading.columns.values() for name in names]
    if not data.texts or search.out_of_time():
        return search, choice, schema
    noise = [
        name
        for place, (name, role) in enumerate(schema.roles.items(), 1)
        if role in ("numeric", "categorical")
        and not (named(name, asked) or str(place) in asked)
        and _looks_unrelated(name, data)
    ]
    if not noise:
        return search, choice, schema
    quiet = replace(search, runner=replace(search.runner, progress=Unannounced(search.runner.progress)))
    rest = [name for name in (*data.texts, *data.numbers, *data.categories) if name not in noise]
    best = best_of(trial for trial in search.log.trials if "text_lam" not in trial.settings)
    probe = with_only(quiet, rest)
    if probe.try_grid(best.method, best.grid)[0].verdict.criteria[0] < best.verdict.criteria[0]:
        return search, choice, schema
    fewer = replace(searched(replace(with_only(quiet, rest), deadline=search.deadline), recipe), runner=search.runner)
    its_choice = choose(fewer)
    # Trees may have found a use for the columns together, or with the text.
    if _worth(fewer, its_choice) < _worth(search, choice):
        return search, choice, schema
    search.runner.progress.notice(
        f"Left out {listed(noise)}, as the model does better on held-out rows without. To keep a column, name it with "
        "--numeric or --categorical."
    )
    return fewer, its_choice, replace(schema, roles=schema.roles | dict.fromkeys(noise, "ignored"))


def _worth(search: Search, choice: Choice) -> float:
    """The metric less the Brier score."""
    everything = Weighting(np.zeros(choice.card.truth.shape[0], np.intp), np.ones((1, 1)))
    return choice.card.value(search.task.metric) - float(choice.card.brier_scores(everything)[0])


def _looks_unrelated(name: str, data: LabelledData) -> bool:
    """Whether the χ² between the column and the commonest labels is within what chance gives."""
    values = numbered_values(data.categories[name]) if name in data.categories else _ranges(data.numbers[name])
    truth = data.labels.matrix[:, np.argsort(-data.labels.matrix.sum(axis=0), kind="stable")[:_MOST_LABELS]].tocoo()
    counts = np.zeros((values.max() + 1, truth.shape[1]))
    np.add.at(counts, (values[truth.row], truth.col), 1)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / max(counts.sum(), 1)
    freedom = max((counts.any(axis=1).sum() - 1) * (counts.any(axis=0).sum() - 1), 1)
    chi_square = ratio(np.square(counts - expected), expected).sum()
    # The cube root of a χ² is close to normal (Wilson and Hilferty).
    return bool(
        (chi_square / freedom) ** (1 / 3) < 1 - 2 / (9 * freedom) + _STANDARD_ERRORS * (2 / (9 * freedom)) ** 0.5
    )


def _ranges(numbers: Array) -> Array:
    ranks = np.searchsorted(np.sort(numbers), numbers)
    return np.where(np.isnan(numbers), _RANGES, ranks * _RANGES // len(numbers))
