"""From a finished search to a model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sortal.arrays import Array
from sortal.data.dataset import Dataset
from sortal.data.fingerprints import fingerprints, to_keep
from sortal.decisions.shortlist import Shortlist
from sortal.decisions.softmax import Softmax
from sortal.drift.expectation import Expectation
from sortal.drift.summary import Summary
from sortal.errors import ConvergenceWarning, InputError, counted, listed
from sortal.messages import option
from sortal.methods.base import Convergence, Fit
from sortal.methods.registry import METHODS
from sortal.metrics.names import RANKING
from sortal.model.explainer import typical_terms
from sortal.model.known_rows import KnownRows
from sortal.model.model import Model
from sortal.model.pipeline import Member, Pipeline
from sortal.output.public import Evaluation, Training
from sortal.results.estimate import Estimate
from sortal.results.explanation import Term
from sortal.results.fits import BesideText, Candidate, Objective, SolverReport
from sortal.results.members import MemberReport
from sortal.targets.levels import Levels
from sortal.tuning.budget import last_fold
from sortal.tuning.choice import Choice, gains, refitted
from sortal.tuning.columns import beside_text
from sortal.tuning.folds import make_folds
from sortal.tuning.learning_curve import learning_curve_of
from sortal.tuning.search import Search
from sortal.tuning.trials import Trial, TrialLog
from sortal.wording.few_examples import few_examples_warnings
from sortal.workflows.decision_rules import DecisionRules, decision_rules
from sortal.workflows.importance import held_out_importance
from sortal.workflows.levels import FittedLevels, fit_levels
from sortal.workflows.plan import Plan
from sortal.workflows.recipe import Recipe

_FEWEST_ROWS_FOR_THRESHOLDS = 20
_FEWEST_ROWS_TO_JUDGE = 3
_ROWS_FOR_ONE_FOLD, _STRETCHES = 2500, 8


class Fitted(NamedTuple):
    """The final fits, whether made in memory or in shards, with the search that chose them."""

    plan: Plan
    search: Search
    choice: Choice
    members: Sequence[Member]
    fits: Sequence[Fit]
    rows: int
    label_counts: dict[str, int]
    trained_on: Array
    beside_text: BesideText | None
    sample: Dataset | None = None
    """Of the training rows, if the search's own are not."""
    in_shards: bool = False
    levels: FittedLevels | None = None


def fit_members(plan: Plan, search: Search, choice: Choice) -> Fitted:
    """The chosen trials, fitted on all rows. The thresholds and calibration stay those of the held-out scores."""
    task, beside = search.task, None if search.out_of_time() else beside_text(search)
    members, fits = zip(*(_fit_member(search, trial) for trial in choice.trials), strict=True)
    if task.labels.kind.multi_label and task.data.size < _FEWEST_ROWS_FOR_THRESHOLDS:
        search.runner.progress.notice(
            "There are too few rows for held-out scores to set thresholds, so the training scores set them."
        )
        scores = [member.scorer.scores(member.view.transform(task.data, search.runner)) for member in members]
        shortlist = Shortlist.of(choice.blend.scores(scores)[task.folds.order], choice.decider.depth)
        choice = replace(choice, decider=search.judge.verdict(shortlist, choice.trials[0].settings)[0].decider)
    if task.folds.prior_ratios is not None and isinstance(softmax := choice.decider.calibration, Softmax):
        raised = replace(softmax, offsets=softmax.offsets + np.log(task.folds.prior_ratios))
        choice = replace(choice, decider=replace(choice.decider, calibration=raised))
    used = np.arange(task.data.size) if task.folds.final_rows is None else task.folds.final_rows
    prints = to_keep(fingerprints(task.data, private=True)[used])
    fitted = Fitted(plan, search, choice, members, fits, len(used), task.labels.take(used).counts, prints, beside)
    if not isinstance(task.labels.kind, Levels):
        return fitted
    levels = fit_levels(search, choice, task.labels.kind)
    return fitted._replace(choice=replace(choice, card=levels.card), levels=levels)


def build_pipeline(fitted: Fitted) -> tuple[Pipeline, DecisionRules]:
    """The fitted members under the rules by which they answer, and those rules with their held-out answers."""
    plan, search, choice, task = fitted.plan, fitted.search, fitted.choice, fitted.search.task
    pipeline = Pipeline(
        plan.diagnosis.schema,
        tuple(fitted.label_counts),
        tuple(fitted.members),
        choice.blend,
        choice.decider,
        fitted.trained_on,
        levels=() if fitted.levels is None else fitted.levels.levels,
    )
    rules = decision_rules(
        search, choice, pipeline, plan.recipe, None if fitted.levels is None else fitted.levels.paths
    )
    expectation = Expectation(len(task.labels.names), task.labels.kind, task.metric, task.positive)
    expectation.add(*rules.card.answers, rules.card.paths)
    trained = task.data if task.folds.final_rows is None else task.data.take(task.folds.final_rows)
    return replace(
        pipeline,
        decider=rules.decider,
        familiarity=rules.familiarity,
        summary=Summary.of(fitted.sample or trained, expectation.facts()),
        known_rows=None if fitted.in_shards or fitted.levels else _known_rows(search, choice, plan.recipe),
    ), rules


def build_model(fitted: Fitted, data: object) -> Model:
    """The model, which is as private as the `data` that it was trained on."""
    pipeline, rules = build_pipeline(fitted)
    options = fitted.plan.options
    like = options.like.training.sources if isinstance(options.like, Model) else options.like
    return Model(pipeline, _record(fitted, pipeline, rules).made_from(data, options.dev, options.encoder, like))


def _known_rows(search: Search, choice: Choice, recipe: Recipe) -> KnownRows | None:
    """For `auto` on a plain table, if rows may be stored. A group, a time or a dev set says that none comes again."""
    data, folds = search.task.data, search.task.folds
    asked = (recipe.methods, recipe.options.dev, data.groups, data.times, data.weights)
    if data.texts or data.labels.kind.multi_label or any(one is not None for one in asked):
        return None
    chances = choice.card.answers.probabilities.multiply(choice.card.truth).sum(axis=1)
    known = KnownRows.of(data, folds.order, folds.groups, chances)
    if known is not None and not recipe.options.store_rows:
        search.runner.progress.notice(
            "Copies agree in their labels. If new rows will repeat old ones too, "
            + option("store_rows", True)
            + " answers those better, by keeping each row's label in the model."
        )
        return None
    if known is not None:
        search.runner.progress.notice(
            "Copies agree in their labels, so the model will answer an exact copy of a training row by that row's "
            "label. The estimate is for rows that are no such copy."
        )
    return known


def _fit_member(search: Search, trial: Trial) -> tuple[Member, Fit]:
    view, examples = search.examples.get(trial.method, trial.settings)
    rows, places = search.task.final_rows(trial.settings), search.task.data.places
    fit = trial.method.fit(examples if rows is None else examples.take(rows), trial.settings, search.runner)
    if rows is not None:
        places = rows + 1 if places is None else places[rows]
    return Member(trial.method.name, view, fit.scorer, places if fit.scorer.training_rows else None), fit


def _record(fitted: Fitted, pipeline: Pipeline, rules: DecisionRules) -> Training:
    """How the model was trained, and how good it should be."""
    search, choice, options, schema = fitted.search, fitted.choice, fitted.plan.options, pipeline.schema
    task, folds, names, card = search.task, search.task.folds, search.task.labels.names, rules.card
    diagnosis = fitted.plan.diagnosis
    held_out = Evaluation.of(
        card,
        names,
        len(names),
        task.metric,
        task.data,
        folds.order,
        _units(fitted)[folds.order],
        task.seed,
        cross_validated=len(folds.splits) > 1,
    )
    if task.positive is not None:
        held_out = _without_unsupported(held_out, fitted.label_counts)
    measured = {
        name: own
        for name, own in held_out.per_label.items()
        if own.support and fitted.label_counts[name] >= _FEWEST_ROWS_TO_JUDGE
    }
    chosen, fit = choice.trials[0], fitted.fits[0]
    statement = chosen.method.statement
    loss, penalty = (None, None) if fit.objective is None else fit.objective.sum(axis=0).tolist()
    solvers = [None if one.convergence is None else _solver_report(one.convergence, search) for one in fitted.fits]
    importance = [] if fitted.in_shards or search.out_of_time() else held_out_importance(search, choice, pipeline)
    curve = learning_curve_of(search, choice) if options.learning_curve else None
    if options.learning_curve and curve is None:
        search.runner.progress.notice("There are too few rows for a learning curve.")
    few = few_examples_warnings(fitted.label_counts, len(folds.order), task.labels.kind.multi_label)
    return Training(
        rows=fitted.rows,
        columns=schema.roles,
        label_counts=fitted.label_counts,
        method=choice.method,
        settings=chosen.settings,
        features=sum(member.view.width for member in fitted.members),
        seed=task.seed,
        estimate=Estimate(
            task.metric,
            held_out.metrics,
            held_out.intervals,
            card.kind,
            diagnosis.scheme(folds),
            diagnosis.inferred,
            _on_known_groups(fitted),
        ),
        candidates=candidates_of(search.log),
        solver=solvers[0],
        objective=None if statement is None else Objective(statement.loss, statement.penalty, loss, penalty),
        facts=fit.facts or {},
        recalls={name: scores.recall for name, scores in measured.items()},
        recall_intervals={name: ends for name, scores in measured.items() if (ends := scores.recall_interval)},
        target=rules.target,
        decision=rules.decision,
        beside_text=fitted.beside_text,
        members=list(map(_member_report, choice.trials, choice.shares, gains(search, choice))),
        left_out=[_member_report(trial, 0.0, None) for trial in choice.left_out],
        encoder=None if task.encoder is None else task.encoder.checkpoint.settings.name,
        reject_unfamiliar=options.reject_unfamiliar,
        typical_terms=_typical_terms(search, fitted.members),
        positive=held_out.positive,
        guess=held_out.guess,
        judged_counts={name: scores.support for name, scores in measured.items()},
        misses=held_out.misses,
        cheapest_guess=held_out.cheapest_guess,
        positive_labels=schema.positive_labels,
        held_out=held_out,
        importance=importance,
        learning_curve=curve,
        warnings=[*diagnosis.warnings, *folds.warnings, *few],
        options=options.record(),
    )


def _units(fitted: Fitted) -> Array:
    """For each row, what it is resampled with. Where the pattern changes, that is a stretch of time."""
    task = fitted.search.task
    if task.data.times is None or all(one.kind != "time" for one in fitted.plan.diagnosis.inferred):
        return task.folds.groups
    judged = np.sort(task.data.times[task.folds.order])
    return np.asarray(np.searchsorted(judged, task.data.times) * _STRETCHES // len(judged))


def _on_known_groups(fitted: Fitted) -> float | None:
    """The chosen members' score when a group's rows stand on both sides of a fold, if groups were inferred."""
    search, task = fitted.search, fitted.search.task
    if all(one.kind != "groups" for one in fitted.plan.diagnosis.inferred) or fitted.in_shards or search.out_of_time():
        return None
    plain = search.on(make_folds(replace(task.data, groups=None), task.labels.matrix, 5, task.seed))
    if len(task.folds.splits) == 1 or task.data.size > _ROWS_FOR_ONE_FOLD:
        plain = plain.on(last_fold(plain.task))
    card = refitted(plain, fitted.choice)
    return card.value(task.metric) if card.defines(task.metric) else None


def _without_unsupported(held_out: Evaluation, counts: dict[str, int]) -> Evaluation:
    """A binary estimate, less the figures about a class so rare that holding out a row leaves nothing to learn from."""
    rare = [name for name, count in counts.items() if count < _FEWEST_ROWS_TO_JUDGE]
    names = [*RANKING, *(("sensitivity", "precision", "recall") if held_out.positive in rare else ("specificity",))]
    blank = {name: None for name in names if rare and name in held_out.metrics}
    intervals = {name: ends for name, ends in held_out.intervals.items() if name not in blank}
    return replace(held_out, metrics=held_out.metrics | blank, intervals=intervals)


def _member_report(trial: Trial, share: float, gain: float | None) -> MemberReport:
    return MemberReport(trial.method.name, trial.view, share, trial.settings, trial.verdict.score, gain)


def _typical_terms(search: Search, members: Sequence[Member]) -> dict[str, list[Term]]:
    if any(not one.view.name.startswith("encoder") and one.scorer.feature_weights(0) for one in members):
        return {}
    try:
        view, examples = search.examples.get(METHODS["llsf"], {"features": "words"} if search.task.data.texts else {})
    except InputError:  # The texts have no words.
        return {}
    return typical_terms(view, examples.matrix, search.task.labels)


def candidates_of(log: TrialLog) -> list[Candidate]:
    candidates: list[Candidate] = []
    for trial in [*log.scouted, *log.trials]:
        verdict, scouted = trial.verdict, len(candidates) < len(log.scouted)
        loss, penalty = (None, None) if trial.objective is None else trial.objective.tolist()
        f1s = verdict.micro_f1, verdict.macro_f1
        candidates.append(Candidate(trial.method.name, trial.settings, verdict.score, loss, penalty, *f1s, scouted))
    return candidates


def _solver_report(convergence: Convergence, search: Search) -> SolverReport:
    unconverged = [search.task.labels.names[label] for label in convergence.labels[~convergence.converged]]
    worst = min(float(convergence.optimality.max()), 1e30)
    if unconverged:
        search.runner.progress.notice(
            f"The solver stopped short of its tolerance for {counted(len(unconverged), 'label')} "
            f"(optimality {worst:.2g} at worst): {listed(unconverged)}. A heavier penalty converges sooner.",
            ConvergenceWarning,
        )
    return SolverReport(convergence.tol, worst, int(convergence.iterations.max()), unconverged)
