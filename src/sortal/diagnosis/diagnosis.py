"""What the rows call for, before any search is made."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sortal.data.dataset import LabelledData
from sortal.data.schema import Schema, positive_class
from sortal.data.warnings import DataWarning
from sortal.diagnosis.noise import noise_columns
from sortal.diagnosis.probe import Probe
from sortal.errors import listed
from sortal.messages import option, worded
from sortal.options import TrainOptions
from sortal.reading.columns.leaks import leak_warnings
from sortal.reading.raw.names import named
from sortal.runners.threads import Runner

_LEAST_FALL = 0.02


@dataclass(frozen=True)
class Diagnosis:
    data: LabelledData
    schema: Schema
    """Both without the columns that are left out."""
    warnings: Sequence[DataWarning] = ()


def diagnose(data: LabelledData, schema: Schema, options: TrainOptions, runner: Runner) -> Diagnosis:
    probe = Probe(positive_class(data.labels.counts, schema), options.seed, runner)
    repeats = [] if options.dev is not None or data.draws is not None else _repeats(data, probe)
    repeating = {column for warning in repeats for column in warning.columns}
    leaks = [warning for warning in leak_warnings(data) if not repeating.issuperset(warning.columns)]
    if noise := noise_columns(data, _unnamed_columns(schema, options), probe):
        remedy = worded("To keep a column, name it with {numeric} or {categorical}.")
        runner.progress.notice(
            f"Left out {listed(noise)}, as the model does better on held-out rows without. " + remedy
        )
        data = data.select({*data.texts, *data.numbers, *data.categories}.difference(noise))
        schema = replace(schema, roles=schema.roles | dict.fromkeys(noise, "ignored"))
    return Diagnosis(data, schema, [*leaks, *repeats])


def _unnamed_columns(schema: Schema, options: TrainOptions) -> list[str]:
    """The numbers and categories that no option names."""
    asked = [str(name) for names in options.columns.values() for name in names]
    return [
        name
        for place, (name, role) in enumerate(schema.roles.items(), 1)
        if role in ("numeric", "categorical") and not (named(name, asked) or str(place) in asked)
    ]


def _repeats(data: LabelledData, probe: Probe) -> list[DataWarning]:
    """A warning for the first column that, as the group, lowers the probe's score beyond noise."""
    for group, groups in data.entities.items():
        sample = data.take(rows := probe.sample(data, groups))
        seen, new = (probe.losses(sample, probe.folds(sample, own)).right.mean() for own in (None, groups[rows]))
        if seen - new >= max(_LEAST_FALL, 2 * np.sqrt(seen * (1 - seen) / sample.size)):
            message = (
                f"Rows repeat: {data.size:,} rows share {groups.max() + 1:,} values of {group!r}. A quick model is "
                f"right for {seen:.3f} on values that it has seen, but {new:.3f} on new ones. If it will meet new "
                f"ones, train with {option('group', group).flags}."
            )
            return [DataWarning("repeats", (group.removesuffix("*").rstrip("_-/:.#"),), message)]
    return []
