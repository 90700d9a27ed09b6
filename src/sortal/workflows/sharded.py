"""From a corpus that no process holds to a tuned model."""

from dataclasses import replace
from functools import partial

import numpy as np

from sortal.arrays import sparse
from sortal.data.schema import FEATURE_ROLES, positive_class
from sortal.diagnosis.diagnosis import Diagnosis, diagnose
from sortal.diagnosis.entities import repeating_column
from sortal.errors import InputError
from sortal.features.fitting import least_frequencies
from sortal.features.joined import JoinedView
from sortal.features.terms.view import TermView
from sortal.features.view import View
from sortal.messages import worded
from sortal.methods.base import Fold
from sortal.methods.linear import Linear
from sortal.methods.settings import Settings
from sortal.model.pipeline import Member
from sortal.options import TrainOptions
from sortal.reading.labelled import TrainingReader
from sortal.reading.raw.options import ReadOptions
from sortal.reading.raw.table import RawTable
from sortal.runners.progress import Unannounced
from sortal.runners.threads import Runner
from sortal.scaling.fitting import SHARDED_METHODS, ShardedFit
from sortal.scaling.penalty import lams_to_try
from sortal.scaling.shards import Chunks, Shard
from sortal.scaling.sizes import Shares
from sortal.scaling.survey import Survey, Withholding, drawn, survey
from sortal.scaling.terms import Frequencies, frequencies_in, with_all_terms
from sortal.tuning.choice import choose
from sortal.tuning.columns import beside_text
from sortal.tuning.folds import hold_out, related_rows
from sortal.tuning.held_out import HeldOutScores
from sortal.tuning.search import Search
from sortal.tuning.task import Task
from sortal.workflows.finish import Fitted
from sortal.workflows.plan import Plan
from sortal.workflows.recipe import Recipe

_FEWEST_ROWS_TO_TUNE_ON, _FEWEST_ROWS_TO_DIAGNOSE = 200, 1500


def fit_in_shards(chunks: Chunks, recipe: Recipe, runner: Runner, started: float) -> Fitted:
    shares, recipe, options = Shares(runner.memory), replace(recipe, among=SHARDED_METHODS), recipe.options
    has_dev = options.dev is not None
    found = survey(chunks, options.reading, shares.sample, options.seed, not has_dev, runner.progress.notice)
    diagnosis = _diagnosed(chunks, found, options, runner)
    if diagnosis.inferred or diagnosis.schema != found.reader.schema:
        # The rows to withhold depend on the groups and the time, so they are drawn again.
        reading, quiet = _as_diagnosed(options.reading, diagnosis), Unannounced(runner.progress)
        found = survey(chunks, reading, shares.sample, options.seed, not has_dev, quiet.notice)
    plan = _plan_for_sample(found, diagnosis, recipe, runner)
    del diagnosis
    tuned = plan.run(started)[0]
    best, beside, final_rows = tuned.log.best(), beside_text(tuned), tuned.task.folds.final_rows
    view, sampled = (
        tuned.examples.get(best.method, best.settings)[0],
        tuned.task.data.size if final_rows is None else len(final_rows),
    )
    sample = None if final_rows is None else tuned.task.data.take(final_rows)
    task = _withheld_task(tuned.task, found, positive_class(found.label_counts, plan.diagnosis.schema))
    final = Search.of(task, runner)
    final.log.scouted += tuned.log.scouted or tuned.log.trials
    fitted_on = len(tuned.task.folds.splits[0].training)
    plan = replace(plan, search=final)
    del tuned  # Its tokens and matrix are the largest things held.

    view = _for_all_rows(view, best.settings, chunks, found, shares.terms)
    shards = chunks.vectorised(partial(_shard, found.reader, found.withholding, view))
    withheld = Shard(sparse(view.transform(task.data, runner))[task.folds.order], task.truth)
    assert isinstance(best.method, Linear)
    counts = np.array(list(found.label_counts.values()))
    sharded = ShardedFit(
        shards, withheld, not has_dev, counts, found.rows, task.positive, best.method.loss, best.settings, options.seed
    )
    lams = _lams(best.settings["lam"], found.rows / fitted_on, sharded.most_lams, recipe)
    lam = sharded.chosen_lam(lams, len(np.unique(task.folds.groups)), runner)
    settings = best.settings | {"lam": min(lams, key=lambda one: abs(one - lam)) if "lam" in recipe.grid else lam}
    fit, shortlist = replace(sharded, settings=settings).run(final.judge.depth(settings), runner)

    final.record(best.method, view.name, [(settings, HeldOutScores(shortlist))])
    fit = fit._replace(facts={"rows_to_choose_settings": sampled, "rows_to_set_thresholds": task.data.size})
    members, whole = [Member(best.method.name, view, fit.scorer)], (found.rows, found.label_counts, found.fingerprints)
    return Fitted(plan, final, choose(final), members, [fit], *whole, beside, sample, in_shards=True)


def _diagnosed(chunks: Chunks, found: Survey, options: TrainOptions, runner: Runner) -> Diagnosis:
    """The diagnosis of the sample, or if a column's values may be entities, of as many rows in whole groups."""
    sample = found.dataset(found.sample, runner.progress.notice)
    if sample.size < _FEWEST_ROWS_TO_DIAGNOSE and len(sample.feature_names) + len(sample.unused) > 1:
        sample = found.dataset(drawn(chunks, _FEWEST_ROWS_TO_DIAGNOSE / found.rows, options.seed))
    if sample.groups is None and "group" not in options.not_inferred and (name := repeating_column(sample)):
        sample = found.dataset(drawn(chunks, sample.size / found.rows, options.seed, name))
    return diagnose(sample, found.reader.schema, options, runner)


def _as_diagnosed(options: ReadOptions, diagnosis: Diagnosis) -> ReadOptions:
    """The options that give every chunk the columns, the groups and the time that were found in the sample."""
    schema, found = diagnosis.schema, {one.kind: one.name for one in diagnosis.inferred}
    if copied := found.get("copies") or found.get("interpolated"):
        raise InputError(
            f"The class {copied!r} was over-sampled, which would flatter the estimate, and shards cannot undo that.",
            remedy=worded("Train on the rows as they were before, or pass {group:none} if they are real."),
        )
    time = (found["time"],) if "time" in found else options.time
    roles = {role: schema.columns(role) for role in FEATURE_ROLES}
    if time and schema.roles.get(str(time[0])) == "numeric":  # A time that is given is no feature.
        roles["numeric"] = tuple(name for name in roles["numeric"] if name != time[0])
    features = tuple(name for names in roles.values() for name in names)
    given = {"group": found.get("groups", options.group), "time": time, "use": features, **roles}
    return replace(options, **given)  # type: ignore[arg-type]


def _lams(lam: float, growth: float, most: int, recipe: Recipe) -> list[float]:
    """The values to try on all rows, the sample's first. A grid that the user gave is kept to."""
    if recipe.options.time_limit is not None:
        return [lam]
    if "lam" in recipe.grid:
        return [lam, *(other for other in recipe.grid["lam"] if other > lam)]
    return lams_to_try(lam, growth, most)


def _plan_for_sample(found: Survey, diagnosis: Diagnosis, recipe: Recipe, runner: Runner) -> Plan:
    """The plan for a sample, which shrinks if its terms and labels need too much memory."""
    while True:
        sample = replace(found.dataset(found.sample), unused={})
        plan = Plan.of(replace(diagnosis, data=sample, schema=found.reader.schema), recipe, runner)
        if len(found.sample) < 2 * _FEWEST_ROWS_TO_TUNE_ON or plan.fits_in_memory():
            return plan
        del plan
        found = found.halved()


def _withheld_task(tuned: Task, found: Survey, positive: int | None) -> Task:
    """The task of the withheld rows, which set the thresholds and the calibration."""
    before_dev = tuned.folds.final_rows
    if before_dev is None:
        rows = found.dataset(found.withheld)
        what = "hold-out" if found.withholding.from_time is None else "later period"
    else:
        rows, what = tuned.data.take(slice(len(before_dev), None)), "dev set"
    everyone = trained = np.arange(rows.size)  # As the training rows, they only say which labels can be scored.
    if before_dev is None and not rows.labels.kind.multi_label:
        all_withheld = np.array([count == found.label_counts[name] for name, count in rows.labels.counts.items()])
        trained = everyone[~all_withheld[rows.labels.matrix.indices]]
    folds = hold_out(Fold(trained, everyone), rows.labels.matrix, related_rows(rows, 5), tuned.seed, what)
    return replace(tuned, data=rows, folds=folds, positive=positive)


def _for_all_rows(view: View, settings: Settings, chunks: Chunks, found: Survey, most_terms: int) -> View:
    """The view with the whole corpus's terms. The sample is enough for the scales and categories of other columns."""
    if isinstance(view, JoinedView):
        return JoinedView(
            tuple(
                _for_all_rows(part, settings, chunks, found, most_terms // max(len(view.parts) - 1, 1))
                for part in view.parts
            )
        )
    if not isinstance(view, TermView):
        return view
    min_df = least_frequencies(settings, found.rows)
    count = partial(_frequencies, found.reader, view, tuple(min_df))
    counted = chunks.each("Counting terms", count)
    return replace(view, features=with_all_terms(view.features, counted, found.rows, min_df, most_terms))


def _frequencies(reader: TrainingReader, view: TermView, kinds: tuple[str, ...], table: RawTable) -> Frequencies:
    return frequencies_in(view.own(reader.read_chunk(table)[0]).documents(), view.features.tokeniser, kinds)


def _shard(reader: TrainingReader, withholding: Withholding, view: View, table: RawTable) -> Shard:
    dataset, table = reader.read_chunk(table)
    kept = np.flatnonzero(~withholding.picks(dataset, table, reader))
    return Shard(sparse(view.transform(dataset, Runner(1)))[kept], dataset.labels.matrix[kept])
