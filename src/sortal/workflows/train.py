"""From labelled data to a tuned model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from sortal.decisions.shortlist import Shortlist
from sortal.errors import ConvergenceWarning, InputError, counted, listed
from sortal.features.encoding import Encodings
from sortal.methods.base import Convergence, Method
from sortal.methods.settings import Grid, number
from sortal.methods.table import METHODS, method_named
from sortal.metrics.names import metric_named
from sortal.model.model import Model, positive_class
from sortal.reading.dataset import Dataset
from sortal.reading.options import ReadOptions
from sortal.reading.read import read_training
from sortal.reading.schema import Schema
from sortal.results.evaluation import Evaluation
from sortal.results.training import Candidate, Estimate, Objective, SolverReport, Training
from sortal.runners.threads import Runner
from sortal.tuning.budget import affordable_folds
from sortal.tuning.folds import make_folds
from sortal.tuning.held_out import Scored
from sortal.tuning.search import Search
from sortal.tuning.space import TEXT_SETTINGS, parse_grid
from sortal.tuning.strategy import auto_methods, explore

_FEWEST_ROWS_FOR_THRESHOLDS = 20


@dataclass(frozen=True)
class Recipe:
    """What the user asked of the search, checked before any data is read."""

    methods: list[Method] | None
    """None leaves the choice to Sortal."""
    grid: Grid
    metric: str | None
    folds: int
    seed: int

    @classmethod
    def of(
        cls,
        names: Sequence[str],
        metric: str | None,
        features: str,
        settings: Mapping[str, Any],
        folds: int,
        seed: int,
    ) -> "Recipe":
        methods = None if list(names) in ([], ["auto"]) else [method_named(name) for name in dict.fromkeys(names)]
        given = dict(settings)
        if features != "auto" and "features" in given:
            raise InputError("The features are given twice, as an option and as a setting. Drop one.")
        if given.setdefault("features", features) in ("auto", ["auto"]):
            del given["features"]
        return cls(
            methods,
            parse_grid(given, methods or list(METHODS.values()), owner=" or ".join(names) if methods else "auto"),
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
    reading, settings = split_keywords(options, set)
    recipe = Recipe.of([method], metric, features, settings, folds, seed)
    return train_with(data, labels, reading, recipe, Runner.of(threads, memory))


def split_keywords(options: Mapping[str, Any], settings: Any) -> tuple[ReadOptions, dict[str, Any]]:
    """Those that say how to read the data, and the rest, which join the settings."""
    if not isinstance(settings, Mapping | None):
        raise InputError(f"set takes a dict such as {{'lam': [0.1, 1]}}, not {settings!r}.")
    if "labels" in options:
        raise InputError("Give the labels as the second argument, with no name. label= names a column.")
    reading = [field.name for field in fields(ReadOptions)]
    rest = {name: value for name, value in options.items() if name not in reading}
    return ReadOptions.of(**{name: options[name] for name in reading if name in options}), {**(settings or {}), **rest}


def train_with(data: Any, labels: Any, reading: ReadOptions, recipe: Recipe, runner: Runner) -> Model:
    runner.progress.start("Reading")
    dataset, schema = read_training(data, labels, reading, runner.progress.notice)
    search = start_search(dataset, schema, recipe, runner)
    methods = suited_methods(recipe, dataset)
    search = search.on(affordable_folds(search, methods, recipe.grid))
    explore(search, methods, recipe.grid)
    return finish(search, schema)


def suited_methods(recipe: Recipe, dataset: Dataset) -> list[Method]:
    if recipe.methods is None:
        return auto_methods(dataset, recipe.grid)
    for method in recipe.methods:
        if reason := method.unsuited_to(dataset):
            raise InputError(f"{method.name} does not suit {dataset.source}: {reason.rstrip('.')}.")
    return recipe.methods


def start_search(dataset: Dataset, schema: Schema, recipe: Recipe, runner: Runner) -> Search:
    labels = dataset.labels
    assert labels is not None
    for_text = [setting.name for setting in TEXT_SETTINGS if setting.name in recipe.grid]
    if for_text and not dataset.texts:
        raise InputError(f"{dataset.source} holds no text, so drop {listed(for_text)}.")
    if labels.multi_label and set(recipe.grid.get("sampling", ())) - {"none"}:
        raise InputError("sampling needs one label a row. For multi-label data, set positive_weight or balance.")
    folds = make_folds(dataset, labels.matrix, recipe.folds, recipe.seed)
    if len(folds.splits) < recipe.folds:
        runner.progress.notice(
            f"There are too few distinct rows for {recipe.folds} folds, so {len(folds.splits)} are used."
        )
    metric = metric_named(recipe.metric, labels.multi_label)
    positive = positive_class(labels.counts, schema)
    return Search(dataset, positive, folds, metric, recipe.seed, runner, Encodings(dataset, runner))


def finish(search: Search, schema: Schema) -> Model:
    """Fit the best trial on all rows. Its thresholds and calibration stay those of the held-out scores."""
    chosen = search.best()
    encoder, examples = search.encoded(chosen.method, chosen.settings)
    rows = search.final_rows(chosen.settings)
    fit = chosen.method.fit(examples if rows is None else examples.take(rows), chosen.settings, search.runner)
    held_out, statement = held_out_evaluation(search), chosen.method.statement
    terms = (None, None) if fit.terms is None else fit.terms.sum(axis=0).tolist()
    training = Training(
        rows=search.dataset.size,
        columns=schema.roles,
        label_counts=search.labels.counts,
        method=chosen.method.name,
        settings=chosen.settings,
        features=encoder.width,
        seed=search.seed,
        estimate=Estimate(
            search.metric, held_out.metrics, held_out.intervals, search.folds.scheme, held_out.multi_label
        ),
        candidates=candidates_of(search),
        solver=None if fit.convergence is None else _solver_report(fit.convergence, search),
        objective=None if statement is None else Objective(statement.loss, statement.penalty, *terms),
        facts=fit.facts or {},
        held_out=held_out,
    )
    decider = chosen.decider
    if search.labels.multi_label and search.dataset.size < _FEWEST_ROWS_FOR_THRESHOLDS:
        search.runner.progress.notice(
            "There are too few rows for held-out scores to set thresholds, so the training scores set them."
        )
        scores = Shortlist.of(fit.scorer.scores(examples.matrix)[search.folds.order], decider.depth)
        decider = search.judge(chosen.method, chosen.settings, Scored(scores)).decider
    return Model(schema, encoder, fit.scorer, decider, training)


def held_out_evaluation(search: Search) -> Evaluation:
    folds, names = search.folds, search.labels.names
    groups = folds.groups[folds.order]
    return Evaluation.of(
        search.cross_fitted(), names, len(names), search.metric, search.dataset, folds.order, groups, search.seed
    )


def candidates_of(search: Search) -> list[Candidate]:
    return [
        Candidate(
            trial.method.name, trial.settings, trial.score, *(() if trial.terms is None else trial.terms.tolist())
        )
        for trial in search.trials
    ]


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
