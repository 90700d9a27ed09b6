"""From a finished search to a model."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sortal.arrays import Array
from sortal.decisions.shortlist import Shortlist
from sortal.decisions.targets import Target
from sortal.errors import ConvergenceWarning, counted, listed
from sortal.features.encoding import Encoder
from sortal.methods.base import Convergence, Fit
from sortal.methods.evidence import rows_named
from sortal.model.fingerprints import fingerprints, to_keep
from sortal.model.model import Model
from sortal.reading.schema import Schema
from sortal.results.evaluation import Evaluation
from sortal.results.training import BesideText, Candidate, Estimate, Objective, SolverReport, TargetReport, Training
from sortal.tuning.held_out import Scored
from sortal.tuning.search import Search

_FEWEST_ROWS_FOR_THRESHOLDS = 20


class Fitted(NamedTuple):
    encoder: Encoder
    fit: Fit
    rows: int
    label_counts: dict[str, int]
    trained_on: Array
    places: Array | None = None
    """As `fitted_rows` in `Model`."""


def finish(search: Search, schema: Schema, target: Target | None = None, beside: BesideText | None = None) -> Model:
    """Fit the best trial on all rows. Its thresholds and calibration stay those of the held-out scores."""
    chosen, folds, dataset = search.best(), search.folds, search.dataset
    encoder, examples = search.encoded(chosen.method, chosen.settings)
    rows = search.final_rows(chosen.settings)
    fit = chosen.method.fit(examples if rows is None else examples.take(rows), chosen.settings, search.runner)
    if search.labels.multi_label and dataset.size < _FEWEST_ROWS_FOR_THRESHOLDS:
        search.runner.progress.notice(
            "There are too few rows for held-out scores to set thresholds, so the training scores set them."
        )
        scores = Shortlist.of(fit.scorer.scores(examples.matrix)[folds.order], chosen.decider.depth)
        chosen.decider = search.judge(chosen.method, chosen.settings, Scored(scores)).decider

    used, places = np.arange(dataset.size) if folds.final_rows is None else folds.final_rows, dataset.places
    if rows is not None:
        places = rows + 1 if places is None else places[rows]
    counts = replace(search.labels, matrix=search.labels.matrix[used]).counts
    prints = to_keep(fingerprints(dataset)[used])
    fitted = Fitted(encoder, fit, len(used), counts, prints, places if rows_named(fit.scorer) else None)
    return model_of(fitted, search, schema, target, beside)


def model_of(fitted: Fitted, search: Search, schema: Schema, target: Target | None, beside: BesideText | None) -> Model:
    """The search gives the thresholds, the calibration and the estimate."""
    chosen, folds, names, notify = search.best(), search.folds, search.labels.names, search.runner.progress.notice
    fit, decider, card, aimed = fitted.fit, chosen.decider, search.cross_fitted(), None
    if target is not None:
        decider, card, cut, reachable = target.meet(decider, card, folds.parts)
        aimed = TargetReport(target.kind, target.rate, cut, reachable)
        if not reachable:
            notify(f"No cut reaches {target.rate:.1%} {target.kind} on held-out rows, so the closest one is used.")

    held_out = Evaluation.of(
        card, names, len(names), search.metric, search.dataset, folds.order, folds.groups[folds.order], search.seed
    )
    statement, terms = chosen.method.statement, (None, None) if fit.terms is None else fit.terms.sum(axis=0).tolist()
    training = Training(
        rows=fitted.rows,
        columns=schema.roles,
        label_counts=fitted.label_counts,
        method=chosen.method.name,
        settings=chosen.settings,
        features=fitted.encoder.width,
        seed=search.seed,
        estimate=Estimate(search.metric, held_out.metrics, held_out.intervals, folds.scheme, card.multi_label),
        candidates=candidates_of(search),
        solver=None if fit.convergence is None else _solver_report(fit.convergence, search),
        objective=None if statement is None else Objective(statement.loss, statement.penalty, *terms),
        facts=fit.facts or {},
        recalls={name: scores.recall for name, scores in held_out.per_label.items() if scores.support},
        target=aimed,
        beside_text=beside,
        held_out=held_out,
    )
    return Model(schema, fitted.encoder, fit.scorer, decider, training, fitted.trained_on, fitted.places)


def candidates_of(search: Search) -> list[Candidate]:
    candidates: list[Candidate] = []
    for trial in [*search.scouted, *search.trials]:
        scouted = len(candidates) < len(search.scouted)
        loss, penalty = (None, None) if trial.terms is None else trial.terms.tolist()
        candidates.append(Candidate(trial.method.name, trial.settings, trial.score, loss, penalty, *trial.f1s, scouted))
    return candidates


def _solver_report(convergence: Convergence, search: Search) -> SolverReport:
    unconverged = [search.labels.names[label] for label in convergence.labels[~convergence.converged]]
    worst = min(float(convergence.optimality.max()), 1e30)
    if unconverged:
        search.runner.progress.notice(
            f"The solver stopped short of its tolerance for {counted(len(unconverged), 'label')} "
            f"(optimality {worst:.2g} at worst): {listed(unconverged)}. A heavier penalty converges sooner.",
            ConvergenceWarning,
        )
    return SolverReport(convergence.tol, worst, int(convergence.iterations.max()), unconverged)
