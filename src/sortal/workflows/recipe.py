"""What the user asked of a search, and the search that follows from it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

from sortal.data.dataset import Dataset, LabelledData, Labels
from sortal.data.schema import Schema, positive_class
from sortal.decisions.targets import Target, checked_threshold
from sortal.encoders.encoder import SentenceEncoder
from sortal.encoders.hub import load_encoder, require_encoders_extra
from sortal.errors import InputError, listed, unknown_choice
from sortal.features.view import Representation
from sortal.methods.base import Method
from sortal.methods.registry import METHODS, method_named
from sortal.methods.settings import Grid, number
from sortal.metrics.costs import Costs
from sortal.metrics.names import metric_named
from sortal.reading.raw.cells import as_text
from sortal.reading.raw.options import ReadOptions
from sortal.reading.read import read_test
from sortal.runners.threads import Runner
from sortal.solvers.boosting import why_no_lightgbm
from sortal.tuning.folds import make_folds
from sortal.tuning.search import Search
from sortal.tuning.space import TEXT_SETTINGS, parse_grid
from sortal.tuning.strategy import (
    SearchPlan,
    bytes_to_start,
    on_affordable_folds,
    plans_for,
    run_plans,
    worth_trying,
)
from sortal.tuning.task import Task
from sortal.tuning.traits import has_terms
from sortal.tuning.validation import from_random_rows, later_rows, with_dev

_SHARE_OF_COPIES_TO_MENTION = 0.1
_COPIES_OF_A_VECTOR = 8  # In the cache, in the view, and in a fold's fit.


@dataclass(frozen=True)
class Recipe:
    """What the user asked of the search, checked before any data is read."""

    methods: list[Method] | None
    """None leaves the choice to Sortal."""
    grid: Grid
    metric: str | None
    folds: int
    seed: int
    dev: Any = None
    target: Target | None = None
    time_limit: float | None = None
    among: tuple[str, ...] | None = None
    """If set, the only methods that `auto` may choose."""
    memory_for_trees: str | None = None
    """If they were left out for lack of room, the limit that they need."""
    encoder: str | None = None
    reject_unfamiliar: float | None = None
    costs: Mapping[tuple[str, str], float] = field(default_factory=dict)
    """By true class and answer."""
    threshold: float | None = None
    learning_curve: bool = False
    with_auto: bool = True
    """Whether a comparison includes the default search."""
    store_rows: bool = False

    @classmethod
    def of(
        cls,
        names: Sequence[str],
        metric: str | None,
        features: str,
        settings: Mapping[str, Any],
        folds: int,
        seed: int,
        dev: Any = None,
        encoder: Any = None,
    ) -> "Recipe":
        methods = [method_named(name) for name in dict.fromkeys(names) if name != "auto"] or None
        with_auto = methods is None or "auto" in names
        given, encoder = dict(settings), None if encoder == "none" else encoder
        if encoder is None and (
            needs_one := [name for name in given if name in ("layers", "label_names", "label-names")]
        ):
            raise InputError(f"The setting {needs_one[0]} needs an encoder. Add --encoder auto, or drop it.")
        if encoder is not None:
            if not isinstance(encoder, str | os.PathLike) or not os.fspath(encoder):
                raise InputError(f"--encoder takes auto, a Hugging Face name or a folder, not {encoder!r}.")
            require_encoders_extra()
        if features != "auto" and "features" in given:
            raise InputError("The features are given twice, as an option and as a setting. Drop one.")
        if given.setdefault("features", features) in ("auto", ["auto"]):
            del given["features"]
        return cls(
            methods,
            parse_grid(
                given,
                [*(methods or ()), *(METHODS.values() if with_auto and given else ())],
                owner=" or ".join(names) if methods else "auto",
            ),
            metric and metric_named(metric, multi_label=False),
            int(number("folds", 2, 1000, whole=True)(folds)),
            int(number("seed", 0, 2**32 - 1, whole=True)(seed)),
            dev,
            encoder=None if encoder is None else os.fspath(encoder),
            with_auto=with_auto,
        )

    def within(
        self, time_limit: float | None, target: Target | None, reject_unfamiliar: float | None = None
    ) -> "Recipe":
        seconds = None if time_limit is None else number("the time limit", 0, 1e9)(time_limit)
        share = None if reject_unfamiliar is None else number("--reject-unfamiliar", 0.0001, 0.5)(reject_unfamiliar)
        return replace(self, time_limit=seconds, target=target, reject_unfamiliar=share)

    def deciding_by(self, costs: Any, threshold: Any) -> "Recipe":
        """This recipe with the costs of mistakes, or with a fixed cut."""
        rules = {"--cost": bool(costs), "--threshold": threshold is not None}
        rules |= {} if self.target is None else {f"--min-{self.target.kind}": True}
        if len(given := [flag for flag, is_given in rules.items() if is_given]) > 1:
            raise InputError(f"{given[0]} and {given[1]} each decide where to cut. Drop one of them.")
        if costs and not (
            isinstance(costs, Mapping) and all(isinstance(key, tuple) and len(key) == 2 for key in costs)
        ):
            raise InputError(f"cost takes a dict such as {{('yes', 'no'): 5}}, by truth and answer, not {costs!r}.")
        checked = {
            (as_text(a).strip(), as_text(b).strip()): number("A cost", 0)(cost)
            for (a, b), cost in (costs or {}).items()
        }
        return replace(self, costs=checked, threshold=None if threshold is None else checked_threshold(threshold))

    def costs_among(self, labels: Labels) -> Costs | None:
        """The costs, by the classes' numbers."""
        if self.costs and labels.multi_label:
            raise InputError(
                "--cost needs one label a row. For lists of labels, use --threshold, --min-precision or --min-recall."
            )
        for name in (name for pair in self.costs for name in pair if name not in labels.names):
            merged = set(labels.names) == {"negative", "positive"}
            raise unknown_choice("class for --cost" + " (--positive leaves two)" * merged, name, labels.names)
        return (
            Costs(tuple((labels.names.index(a), labels.names.index(b), cost) for (a, b), cost in self.costs.items()))
            if self.costs
            else None
        )


def split_keywords(options: Mapping[str, Any], settings: Any) -> tuple[ReadOptions, dict[str, Any]]:
    """The keywords that say how to read the data, and the rest, which join the settings."""
    if not isinstance(settings, Mapping | None):
        raise InputError(f"set takes a dict such as {{'lam': [0.1, 1]}}, not {settings!r}.")
    if "labels" in options:
        raise InputError("Give the labels as the second argument, with no name. label= names a column.")
    reading = [field.name for field in fields(ReadOptions)]
    rest = {name: value for name, value in options.items() if name not in reading}
    return ReadOptions.of(**{name: options[name] for name in reading if name in options}), {**(settings or {}), **rest}


def searched(search: Search, recipe: Recipe, started: float | None = None) -> Search:
    """The search with its trials made, on folds that the methods can afford. The time limit counts from `started`."""
    if recipe.time_limit is not None and started is not None:
        # The final fit still has to come, and costs about a fifth of a short search.
        search = replace(search, deadline=started + 0.8 * recipe.time_limit)
    plans, data = _plans(recipe, search.task), search.task.data
    if (
        recipe.methods is None
        and (data.numbers or data.categories or not has_terms(data))
        and "trees" in worth_trying(search.task, recipe.grid, recipe.among)
        and (reason := why_no_lightgbm())
    ):
        search.runner.progress.notice(f"Going on without trees. {reason}")
    search = run_plans(on_affordable_folds(search, plans), plans)
    if search.out_of_time():
        search.runner.progress.notice(
            "The time limit ended the search, so the model is the best found by then. Its fit on all rows remains, "
            "as there is no model without it."
        )
    return search


def fits_in_memory(search: Search, recipe: Recipe) -> bool:
    """Whether the search can be made within the limit. The features that it counts are kept for the search."""
    return bytes_for_search(search, recipe) <= search.runner.memory.limit


def bytes_for_search(search: Search, recipe: Recipe) -> int:
    """The least memory for its first step."""
    return bytes_to_start(search, _plans(recipe, search.task))


def _plans(recipe: Recipe, task: Task) -> list[SearchPlan]:
    named = None if recipe.methods is None else recipe.methods[0]
    if named is not None and (reason := why_unsuited(named, task)):
        raise InputError(f"{named.name} does not suit {task.data.source}: {reason.rstrip('.')}.")
    return plans_for(task, named, recipe.grid, recipe.among, may_scout=True)


def why_unsuited(method: Method, task: Task) -> str | None:
    if task.encoder is not None and method.representation == Representation.COUNTS:
        return "it counts terms, and cannot use the vectors of --encoder"
    if task.data.weights is not None and not method.takes_weights:
        return "it cannot weigh rows. Drop --weight, or choose another method"
    return method.unsuited_to(task.data)


def with_cache(runner: Runner, recipe: Recipe) -> Runner:
    """The runner, with the cache of vectors if the recipe has an encoder."""
    if recipe.encoder is None or runner.cache is not None:
        return runner
    from sortal.runners.cache import VectorCache

    return replace(runner, cache=VectorCache.of_user(runner.progress))


def encoder_for(recipe: Recipe, dataset: Dataset, runner: Runner) -> SentenceEncoder | None:
    if recipe.encoder is None:
        return None
    if not dataset.texts:
        raise InputError(f"{dataset.source} holds no text, so drop --encoder, or name a column with --text.")
    encoder = load_encoder(recipe.encoder, dataset.documents(), runner.progress)
    weights = sum(array.nbytes for array in encoder.checkpoint.weights.values())
    runner.memory.require(
        "Encoding the texts", 4 * weights + _COPIES_OF_A_VECTOR * 8 * encoder.checkpoint.width * dataset.size
    )
    return encoder


def rows_and_labels(data: Any) -> tuple[Any, Any]:
    """The rows and any labels beside them, from a path, a frame, or a pair of texts and labels."""
    return data if isinstance(data, tuple) and len(data) == 2 else (data, None)


def make_task(dataset: LabelledData, schema: Schema, reading: ReadOptions, recipe: Recipe, runner: Runner) -> Task:
    """The task that the recipe sets: its folds, its metric and its class of interest."""
    labels, notify = dataset.labels, runner.progress.notice
    for_text = [setting.name for setting in TEXT_SETTINGS if setting.name in recipe.grid]
    if for_text and not dataset.texts:
        raise InputError(f"{dataset.source} holds no text, so drop {listed(for_text)}.")
    if labels.multi_label and set(recipe.grid.get("sampling", ())) - {"none"}:
        raise InputError("sampling needs one label a row. For multi-label data, set positive_weight or balance.")
    if not labels.multi_label and len(weights := recipe.grid.get("positive_weight", ())) == 1 and weights[0] != 1:
        notify(
            "positive_weight changes the fit, but the cut is chosen afterwards and undoes most of it. To make one "
            "mistake dearer than another, use --cost TRUTH ANSWER V."
        )
    if recipe.dev is not None:
        dev = read_test(*rows_and_labels(recipe.dev), schema, reading, notify, labels.names)
        dataset, folds = with_dev(dataset, dev, recipe.seed, notify)
    elif dataset.times is not None:
        folds = later_rows(dataset, dataset.times, recipe.folds)
    elif dataset.draws is not None:
        folds = from_random_rows(dataset, recipe.folds, recipe.seed)
    else:
        folds = make_folds(dataset, labels.matrix, recipe.folds, recipe.seed)
        if len(folds.splits) < recipe.folds:
            notify(f"There are too few distinct rows for {recipe.folds} folds, so {len(folds.splits)} are used.")
        copies = dataset.size - folds.groups.max() - 1
        if dataset.groups is None and copies >= _SHARE_OF_COPIES_TO_MENTION * dataset.size:
            notify(f"{copies:,} of the {dataset.size:,} rows are copies or near-copies. Each set stays in one fold.")
    positive, named = positive_class(labels.counts, schema), recipe.metric
    if recipe.target is not None:
        recipe.target.check_task(labels.multi_label, positive)
        named = named or (None if positive is None else recipe.target.binary_metric)
    metric = metric_named(named, labels.multi_label)
    deep_lists = recipe.costs_among(labels) is not None or (
        recipe.target is not None and recipe.target.kind == "recall"
    )
    encoder = encoder_for(recipe, dataset, runner)
    return Task(dataset, folds, metric, positive, recipe.seed, deep_lists, encoder, recipe.store_rows)


def start_search(dataset: LabelledData, schema: Schema, reading: ReadOptions, recipe: Recipe, runner: Runner) -> Search:
    return Search.of(make_task(dataset, schema, reading, recipe, runner), runner)
