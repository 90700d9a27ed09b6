"""What the options ask of a search, worked out before any data is read."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

from sortal.data.dataset import Dataset, Labels
from sortal.decisions.targets import Target
from sortal.encoders.encoder import SentenceEncoder
from sortal.encoders.hub import load_encoder, require_encoders_extra
from sortal.errors import InputError, unknown_choice
from sortal.messages import worded
from sortal.methods.base import Method
from sortal.methods.registry import METHODS, method_named
from sortal.methods.settings import Grid
from sortal.metrics.costs import Costs
from sortal.metrics.names import metric_named
from sortal.options import TARGETS, TrainOptions
from sortal.runners.progress import Callback, OncePerNotice, Progress, progress_for
from sortal.runners.threads import Runner
from sortal.targets.grades import Grades
from sortal.targets.registry import kind_named
from sortal.tuning.space import parse_grid

_COPIES_OF_A_VECTOR = 8  # In the cache, in the view, and in a fold's fit.


@dataclass(frozen=True)
class Recipe:
    options: TrainOptions
    methods: list[Method] | None
    """None leaves the choice to Sortal."""
    grid: Grid
    among: tuple[str, ...] | None = None
    """If set, the only methods that `auto` may choose."""

    @classmethod
    def of(cls, options: TrainOptions, names: Sequence[str] | None = None) -> "Recipe":
        """The recipe for the options' method, or for each of several that are to be compared."""
        names, given = [options.method] if names is None else names, dict(options.set)
        methods = [method_named(name) for name in dict.fromkeys(names) if name != "auto"] or None
        if options.encoder is not None:
            require_encoders_extra()
        elif needs_one := [name for name in given if name in ("layers", "label_names", "label-names")]:
            raise InputError(
                f"The setting {needs_one[0]} needs an encoder. Add " + worded("{encoder:auto}, or drop it.")
            )
        if options.features != "auto" and "features" in given:
            raise InputError(
                "The features are given twice, as an option and as a setting. Drop one.", option="features"
            )
        if given.setdefault("features", options.features) in ("auto", ["auto"]):
            del given["features"]
        metric_named(options.metric, Grades() if options.order else kind_named(options.task or "single-label"))
        any_method = METHODS.values() if given and (methods is None or "auto" in names) else ()
        owner = " or ".join(names) if methods else "auto"
        return cls(options, methods, parse_grid(given, [*(methods or ()), *any_method], owner))

    @property
    def target(self) -> Target | None:
        rates = ((name.removeprefix("min_"), getattr(self.options, name)) for name in TARGETS)
        return next((Target(kind, rate, self.options.confidence) for kind, rate in rates if rate), None)

    def costs_among(self, labels: Labels) -> Costs | None:
        """The costs, by the classes' numbers."""
        costs, names = self.options.cost, labels.names
        if costs and labels.kind.multi_label:
            others = worded("{threshold}, {min_precision} or {min_recall}")
            raise InputError(worded("{cost} needs one label a row. For lists of labels, use ") + others + ".")
        for name in (name for *pair, _ in costs for name in pair if name not in names):
            merged = worded(" ({positive} leaves two)") if set(names) == {"negative", "positive"} else ""
            raise unknown_choice(worded("class for {cost}") + merged, name, names)
        return Costs(tuple((names.index(a), names.index(b), cost) for a, b, cost in costs)) if costs else None

    def encoder_for(self, dataset: Dataset, runner: Runner) -> SentenceEncoder | None:
        if self.options.encoder is None:
            return None
        if not dataset.texts:
            remedy = worded("{encoder}, or name a column with {text}")
            raise InputError(f"{dataset.source} holds no text, so drop " + remedy + ".")
        encoder = runner.once(
            "encoder", partial(load_encoder, self.options.encoder, dataset.documents(), runner.progress)
        )
        weights = sum(array.nbytes for array in encoder.checkpoint.weights.values())
        vectors = _COPIES_OF_A_VECTOR * 8 * encoder.checkpoint.width * dataset.size
        runner.memory.require("Encoding the texts", 4 * weights + vectors)
        return encoder

    def with_cache(self, runner: Runner) -> Runner:
        """The runner, with the cache of vectors if there is an encoder."""
        if self.options.encoder is None or runner.cache is not None:
            return runner
        from sortal.runners.cache import VectorCache

        return replace(runner, cache=VectorCache.of_user(runner.progress, rough=True))

    @contextmanager
    def running(self, progress: bool | Callback | Progress | None) -> Iterator[Runner]:
        """A runner with the threads, the memory and any cluster that the options name."""
        with progress_for(progress) as reported:
            runner = Runner.of(self.options.threads, self.options.memory, OncePerNotice(reported))
            with self.with_cache(runner).joined_to(self.options.cluster) as joined:
                yield joined
