"""From labelled data to a tuned model."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from sortal.decisions.shortlist import Shortlist
from sortal.errors import ConvergenceWarning, InputError, counted, listed
from sortal.methods.base import Convergence, Method
from sortal.methods.settings import Grid, number
from sortal.metrics.bootstrap import intervals
from sortal.metrics.names import metric_named
from sortal.model.model import Model, positive_class
from sortal.reading.dataset import Dataset
from sortal.reading.options import ReadOptions
from sortal.reading.read import read_training
from sortal.reading.schema import Schema
from sortal.results.training import Candidate, Estimate, SolverReport, Training
from sortal.runners.threads import Runner
from sortal.tuning.folds import make_folds
from sortal.tuning.search import Search, Trial
from sortal.tuning.space import TEXT_SETTINGS, parse_grid
from sortal.tuning.strategy import explore, methods_for

_FEWEST_ROWS_FOR_THRESHOLDS = 20


@dataclass(frozen=True)
class Recipe:
    """What the user asked of the search, checked before any data is read."""

    methods: list[Method]
    grid: Grid
    metric: str | None
    folds: int
    seed: int

    @classmethod
    def of(
        cls,
        method: str,
        metric: str | None,
        features: str,
        settings: Mapping[str, Any],
        folds: int,
        seed: int,
    ) -> "Recipe":
        methods = methods_for(method)
        given = dict(settings)
        if features != "auto" and "features" in given:
            raise InputError("The features are given twice, as an option and as a setting. Drop one.")
        if given.setdefault("features", features) in ("auto", ["auto"]):
            del given["features"]
        return cls(
            methods,
            parse_grid(given, methods, owner=method),
            metric and metric_named(metric, multi_label=False),
            int(number("folds", 2, 1000, whole=True)(folds)),
            int(number("seed", 0, 2**32 - 1, whole=True)(seed)),
        )


def train(
    data: Any,
    labels: Any = None,
    /,
    *,
    method: str = "auto",
    metric: str | None = None,
    features: str = "auto",
    set: Mapping[str, Any] | None = None,
    folds: int = 5,
    seed: int = 0,
    threads: int | None = None,
    memory: int | str | None = None,
    **options: Any,
) -> Model:
    """Tune a classifier by cross-validation, and fit it on all the rows.

    `data` is a path or a pandas or Polars frame; or texts, an array or a sparse matrix, with their `labels`.
    Keywords mirror the flags of `sortal train`, such as `label="team"`. `set` fixes settings or gives their
    grids, as in `set={"lam": [0.1, 1]}`; a setting may also be a keyword of its own, as in `lam=0.5`.
    """
    if not isinstance(set, Mapping | None):
        raise InputError(f"set takes a dict such as {{'lam': [0.1, 1]}}, not {set!r}.")
    reading, settings = split_keywords(options)
    recipe = Recipe.of(method, metric, features, {**(set or {}), **settings}, folds, seed)
    return train_with(data, labels, reading, recipe, Runner.of(threads, memory))


def split_keywords(options: Mapping[str, Any]) -> tuple[ReadOptions, dict[str, Any]]:
    """Those that say how to read the data, and the rest."""
    if "labels" in options:
        raise InputError("Give the labels as the second argument, with no name. label= names a column.")
    reading = [field.name for field in fields(ReadOptions)]
    rest = {name: value for name, value in options.items() if name not in reading}
    return ReadOptions.of(**{name: options[name] for name in reading if name in options}), rest


def train_with(data: Any, labels: Any, reading: ReadOptions, recipe: Recipe, runner: Runner) -> Model:
    runner.progress.start("Reading")
    dataset, schema = read_training(data, labels, reading, runner.progress.notice)
    search = start_search(dataset, schema, recipe, runner)
    explore(search, recipe.methods, recipe.grid)
    return finish(search, search.best(), schema)


def start_search(dataset: Dataset, schema: Schema, recipe: Recipe, runner: Runner) -> Search:
    labels = dataset.labels
    assert labels is not None
    for_text = [setting.name for setting in TEXT_SETTINGS if setting.name in recipe.grid]
    if for_text and not dataset.texts:
        raise InputError(f"{dataset.source} holds no text, so drop {listed(for_text)}.")
    folds = make_folds(dataset, labels.matrix, recipe.folds, recipe.seed)
    if len(folds) < recipe.folds:
        runner.progress.notice(f"There are too few distinct rows for {recipe.folds} folds, so {len(folds)} are used.")
    metric = metric_named(recipe.metric, labels.multi_label)
    return Search(dataset, positive_class(labels.counts, schema), folds, metric, recipe.seed, runner)


def finish(search: Search, chosen: Trial, schema: Schema) -> Model:
    """Fit the chosen trial on all rows. Its thresholds and calibration stay those of the held-out scores."""
    encoder, examples = search.encoded(chosen.method, chosen.settings)
    fit = chosen.method.fit(examples, chosen.settings, search.runner)
    training = Training(
        rows=search.dataset.size,
        columns=schema.roles,
        label_counts=search.labels.counts,
        method=chosen.method.name,
        settings=chosen.settings,
        features=encoder.width,
        seed=search.seed,
        estimate=_estimate(search),
        candidates=[Candidate(trial.method.name, trial.settings, trial.score) for trial in search.trials],
        solver=None if fit.convergence is None else _solver_report(fit.convergence, search),
    )
    decider = chosen.decider
    if search.labels.multi_label and search.dataset.size < _FEWEST_ROWS_FOR_THRESHOLDS:
        search.runner.progress.notice(
            "There are too few rows for held-out scores to set thresholds, so the training scores set them."
        )
        scores = fit.scorer.scores(examples.matrix)[search.folds.order]
        decider = search.judge(chosen.method, chosen.settings, Shortlist.of(scores, decider.depth)).decider
    return Model(schema, encoder, fit.scorer, decider, training)


def _estimate(search: Search) -> Estimate:
    card, folds = search.cross_fitted(), search.folds
    spans = intervals(card, search.metric, folds.groups[folds.order], search.seed)
    scheme = f"{len(folds)}-fold, cross-fitted"
    return Estimate(search.metric, card.metrics(search.metric), spans, scheme, card.multi_label)


def _solver_report(convergence: Convergence, search: Search) -> SolverReport:
    unconverged = [search.labels.names[label] for label in convergence.labels[~convergence.converged]]
    worst = min(float(convergence.optimality.max()), 1e30)
    if unconverged:
        search.runner.progress.notice(
            f"The solver stopped short of its tolerance for {counted(len(unconverged), 'label')} "
            f"(optimality {worst:.2g} at worst): {listed(unconverged)}. A larger lam converges sooner.",
            ConvergenceWarning,
        )
    return SolverReport(convergence.tol, worst, int(convergence.iterations.max()), unconverged)
