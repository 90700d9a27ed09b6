"""What the rows call for, before any search is made.

Repeats, drift, sorted files and over-sampling are one fault: held-out rows have relatives among the training rows, and
new rows will have none. Cheap tests propose a stricter split, which is taken if a quick model does worse on it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sortal.data.dataset import LabelledData
from sortal.data.inferences import Inference
from sortal.data.schema import Schema, positive_class
from sortal.data.warnings import DataWarning
from sortal.diagnosis.entities import entity_column
from sortal.diagnosis.hindsight import check_hindsight
from sortal.diagnosis.noise import noise_columns
from sortal.diagnosis.order import orders_of, periods, sorted_references
from sortal.diagnosis.oversampling import copied_class, interpolated_rows
from sortal.diagnosis.probe import Probe
from sortal.errors import listed
from sortal.messages import worded
from sortal.options import TrainOptions
from sortal.reading.raw.names import named, resolve
from sortal.runners.progress import Progress
from sortal.runners.threads import Runner
from sortal.tuning.folds import Folds


@dataclass(frozen=True)
class Diagnosis:
    data: LabelledData
    """With any groups and times that were inferred, and without the rows and columns that are left out."""
    schema: Schema
    inferred: tuple[Inference, ...] = ()
    warnings: Sequence[DataWarning] = ()

    def noting(self, inference: Inference) -> "Diagnosis":
        return replace(self, inferred=(*self.inferred, inference))

    def announce(self, progress: Progress) -> None:
        """Say what was inferred, for a job whose result has no estimate to say it."""
        for inference in self.inferred:
            progress.notice(inference.sentence())

    def scheme(self, folds: Folds) -> str:
        """The folds in words, with the columns that they respect."""
        said = {one.kind: f"{phrase} (inferred)" for one in self.inferred if (phrase := one.scheme())}
        if self.data.groups is not None and "copies" not in said:
            name = self.schema.group or self.schema.columns("id")[0]
            said.setdefault("groups", f"grouped by {name!r}" + " (inferred)" * (self.schema.group is None))
        if self.data.times is not None and folds.final_rows is None:
            said.setdefault("time", f"ordered by {listed(self.schema.columns('time') or self.schema.columns('date'))}")
        return ", ".join([folds.scheme, *said.values()])

    def without(self, names: Sequence[str], role: str = "ignored") -> "Diagnosis":
        """The same, in which these columns have a role that is no feature."""
        schema = replace(self.schema, roles=self.schema.roles | dict.fromkeys(names, role))
        return replace(self, data=self.data.without(names), schema=schema)


def diagnose(data: LabelledData, schema: Schema, options: TrainOptions, runner: Runner) -> Diagnosis:
    """The rows as the search is to see them. It stops if only the user can tell whether a column is known in time."""
    probe, found = Probe(positive_class(data.labels.counts, schema), options.seed, runner), Diagnosis(data, schema)
    known = [resolve(column, list(schema.roles), "known", data.source) for column in options.known]
    if "time" not in options.not_inferred:
        for name in sorted_references(data, known):
            found = found.without([name]).noting(Inference("reference", name))
    # A dev set, or rows drawn at random for labelling, already stand for new rows.
    if options.dev is None and data.draws is None and data.times is None:
        if data.groups is None and "group" not in options.not_inferred:
            found = _with_groups(found, probe)
        if "time" not in options.not_inferred:
            found = _with_time(found, options, probe)
    found = replace(found, warnings=check_hindsight(found.data, known, probe))
    if noise := noise_columns(found.data, _unnamed_columns(found.schema, options), probe):
        remedy = worded("To keep a column, name it with {numeric} or {categorical}.")
        runner.progress.notice(
            f"Left out {listed(noise)}, as the model does better on held-out rows without. " + remedy
        )
        found = found.without(noise)
    return replace(found, data=replace(found.data, unused={}))


def _with_groups(found: Diagnosis, probe: Probe) -> Diagnosis:
    data, schema = found.data, found.schema
    if len(made := interpolated_rows(data)):
        places = np.arange(1, data.size + 1) if data.places is None else data.places
        label = data.labels.names[np.bincount(data.labels.matrix.indices[made]).argmax()]
        data = replace(data, places=places).take(np.delete(np.arange(data.size), made))
        found = replace(found, data=data).noting(Inference("interpolated", label, len(made)))
    if copied := copied_class(data, probe):
        return replace(found, data=replace(data, groups=copied[1])).noting(Inference("copies", copied[0]))
    # New rows come from later months, and not from months between the known ones.
    if not (entity := entity_column(data, probe)) or periods(entity[0], data) is not None:
        return found
    name, groups = entity
    found = replace(found, data=replace(data, groups=groups), schema=replace(schema, group=name))
    # A name tells nothing of a new entity. A number may be a real trait of it.
    is_a_name = schema.roles.get(name) == "ignored" or (name in data.categories and len(data.feature_names) > 1)
    return (found.without([name], "group") if is_a_name else found).noting(Inference("groups", name))


def _with_time(found: Diagnosis, options: TrainOptions, probe: Probe) -> Diagnosis:
    idle = []
    for name, times, helps in orders_of(found.data, options.reading, probe):
        role = found.schema.roles[name]
        if times is not None:
            found = replace(found, data=replace(found.data, times=times)).noting(Inference("time", name))
            is_a_feature = role == "categorical" and len(found.data.feature_names) == 1
            if role in ("numeric", "categorical", "ignored") and not (helps or is_a_feature):
                found = found.without([name], "time")
        elif role == "numeric" and not helps and name in _unnamed_columns(found.schema, options):
            idle.append(name)
    if idle and len(idle) < len(found.data.feature_names):
        said = f"Left out {listed(idle)}, which only orders the rows, and which new rows will run past. "
        probe.runner.progress.notice(said + worded("To keep it, name it with {numeric}."))
        found = found.without(idle)
    return found


def _unnamed_columns(schema: Schema, options: TrainOptions) -> list[str]:
    """The numbers and categories that no option names."""
    asked = [str(name) for names in (*options.columns.values(), options.known) for name in names]
    return [
        name
        for place, (name, role) in enumerate(schema.roles.items(), 1)
        if role in ("numeric", "categorical") and not (named(name, asked) or str(place) in asked)
    ]
