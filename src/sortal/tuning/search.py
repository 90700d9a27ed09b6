"""Try candidates on held-out rows, and keep what is needed to choose among them and to judge the choice."""

import time
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import product

import numpy as np

from sortal.arrays import Array, Sparse, stacked
from sortal.decisions.decider import Decider, cross_fit, list_depth
from sortal.decisions.shortlist import HeldOut
from sortal.features.encoding import Encoder, Encodings
from sortal.methods.base import Examples, Method
from sortal.methods.settings import Grid, Settings
from sortal.metrics.scorecard import Answers, Scorecard, Weighting
from sortal.reading.dataset import Dataset, Labels
from sortal.runners.threads import Runner
from sortal.tuning.folds import Folds
from sortal.tuning.held_out import Scored, score_held_out
from sortal.tuning.sampling import resample
from sortal.tuning.space import DEFAULT_FBRS, TEXT_SETTINGS

_LEAST_GAIN = 1e-9


@dataclass
class Trial:
    method: Method
    settings: Settings
    score: float
    merits: Array
    """What it is chosen by: on all held-out rows, and then with each part of them left out in turn."""
    decider: Decider
    answers: Answers | None
    """For the held-out rows. Dropped once the trial can no longer be chosen."""
    terms: Array | None
    f1s: tuple[float, float]
    """Micro and macro."""

    @property
    def grid(self) -> Grid:
        return {name: (value,) for name, value in self.settings.items()}


@dataclass
class Search:
    """Trials on one set of folds. It knows of a method only that it gives held-out scores."""

    dataset: Dataset
    positive: int | None
    folds: Folds
    metric: str
    seed: int
    runner: Runner
    encodings: Encodings
    dev: Dataset | None = None
    """The last rows of `dataset`, which the features are not fitted on."""
    deep_lists: bool = False
    steady: bool = False
    """Choose by the metric less the Brier score. Among many close candidates, the metric alone follows noise."""
    deadline: float | None = None
    """On the clock of `time.monotonic`."""
    scouted: list[Trial] = field(default_factory=list)
    """Trials that were made on only some of the folds."""
    trials: list[Trial] = field(default_factory=list)
    _encoded: dict[object, tuple[Encoder, Examples]] = field(default_factory=dict)

    def on(self, folds: Folds) -> "Search":
        """A search with no trials yet, which shares this one's features."""
        return replace(self, folds=folds, trials=[], scouted=[])

    @property
    def labels(self) -> Labels:
        assert self.dataset.labels is not None
        return self.dataset.labels

    @cached_property
    def truth(self) -> Sparse:
        return self.labels.matrix[self.folds.order]

    def out_of_time(self) -> bool:
        """Never before there is a trial to choose."""
        return self.deadline is not None and bool(self.trials) and time.monotonic() > self.deadline

    def best(self, among: Iterable[Trial] | None = None, without_part: int | None = None) -> Trial:
        """Of equals, the one tried first."""
        best, highest = None, -np.inf
        for trial in self.trials if among is None else among:
            score = trial.merits[0 if without_part is None else without_part + 1]
            if score > highest + _LEAST_GAIN:
                best, highest = trial, score
        assert best is not None
        return best

    def cross_fitted(self) -> Scorecard:
        """Each part's answers from the trial that does best on the other parts."""
        parts = []
        for part in range(self.folds.part_count):
            answers = self.best(without_part=part).answers
            assert answers is not None
            parts.append(answers.take(self.folds.parts == part))
        return self._scorecard(Answers.stacked(parts))

    def encoded(self, method: Method, settings: Settings) -> tuple[Encoder, Examples]:
        """Only the latest is kept, as a matrix is the largest thing that a search holds."""
        key = (method.weighting, *(settings.get(setting.name) for setting in TEXT_SETTINGS))
        if key not in self._encoded:
            self._encoded.clear()
            self.runner.progress.start("Finding features")
            encoder, matrix = self.encodings.fit(settings, method.weighting)
            if self.dev is not None:
                matrix = stacked(matrix, encoder.transform(self.dev, self.runner))
            self._encoded[key] = encoder, Examples(matrix, self.labels, self.positive, self.seed, encoder.levels)
        return self._encoded[key]

    def final_rows(self, settings: Settings) -> Array | None:
        """The rows of the final fit, if they are not simply all."""
        rows = self.folds.final_rows
        if settings.get("sampling", "none") == "none":
            return rows
        return self._sampled(np.arange(self.dataset.size) if rows is None else rows, settings)

    def tune(self, method: Method, grid: Grid, fixed: Collection[str]) -> Trial:
        """Try a grid, and go further for as long as the winner is at the edge of a setting that is not fixed."""
        trials = self.try_grid(method, grid)
        while True:
            best = self.best(trials)
            for setting in method.settings:
                if setting.name in fixed or setting.name not in best.settings or self.out_of_time():
                    continue
                further = setting.beyond(best.settings[setting.name], {t.settings[setting.name] for t in trials})
                if further is not None:
                    trials += self.try_grid(method, best.grid | {setting.name: (further,)})
                    break
            else:
                return best

    def try_grid(self, method: Method, grid: Grid) -> list[Trial]:
        candidates = combinations(grid, [setting.name for setting in method.settings])
        rules = _rules(grid)
        depth = max(self.depth(rule) for rule in rules)
        trials = []
        for outer in combinations(grid, [*(setting.name for setting in TEXT_SETTINGS), "sampling"]):
            examples = self.encoded(method, outer)[1]
            splits = [fold._replace(training=self._sampled(fold.training, outer)) for fold in self.folds.splits]
            stage = f"Tuning {method.name}" + (f" on {outer['features']}" if "features" in outer else "")
            results = score_held_out(method, examples, splits, candidates, depth, self.runner, stage)
            tasks: list[Callable[[], Trial]] = [
                partial(self.judge, method, outer | candidate | rule, scored)
                for candidate, scored in zip(candidates, results, strict=True)
                for rule in rules
            ]
            for trial in self.runner.local.stage("Setting thresholds", tasks):
                trials.append(trial)
                self._record(trial)
        return trials

    def judge(self, method: Method, settings: Settings, scored: Scored) -> Trial:
        shortlist, parts = scored.shortlist.first(self.depth(settings)), self.folds.parts
        held_out = HeldOut(shortlist, self.truth, self.labels.multi_label, self.positive, self._always_trained)
        decider, answers = cross_fit(held_out, parts, settings["threshold_rule"], settings.get("fbr", 0.0), self.metric)
        all_then_all_but_one = 1 - np.eye(self.folds.part_count + 1, self.folds.part_count, k=-1)
        card = self._scorecard(answers)
        f1s = float(card.tally.micro_f1), float(card.tally.macro_f1)
        weighting = Weighting(parts, all_then_all_but_one)
        scores = card.values(self.metric, weighting)
        merits = scores - card.brier_scores(weighting) if self.steady else scores
        return Trial(method, settings, float(scores[0]), merits, decider, answers, scored.terms, f1s)

    def _sampled(self, rows: Array, settings: Settings) -> Array:
        return resample(rows, self.labels.matrix.indices, settings.get("sampling", "none"), self.seed)

    def depth(self, rule: Settings) -> int:
        return list_depth(self.truth, self.labels.multi_label, rule["threshold_rule"], self.metric, self.deep_lists)

    @cached_property
    def _always_trained(self) -> Array:
        """A fit that saw none of a label's rows scores it oddly, and so marks the fold that holds them."""
        return np.asarray(np.all([self.labels.matrix[fold.training].sum(axis=0) > 0 for fold in self.folds.splits], 0))

    def _scorecard(self, answers: Answers) -> Scorecard:
        return Scorecard(self.truth, answers, self.labels.multi_label, self.positive, self._always_trained)

    def _record(self, trial: Trial) -> None:
        self.trials.append(trial)
        leaders = {id(self.best(without_part=part)) for part in (None, *range(self.folds.part_count))}
        for earlier in self.trials:
            if id(earlier) not in leaders:
                earlier.answers = None


def combinations(grid: Grid, names: Iterable[str]) -> list[Settings]:
    present = [name for name in names if name in grid]
    return [dict(zip(present, values, strict=True)) for values in product(*(grid[name] for name in present))]


def _rules(grid: Grid) -> list[Settings]:
    rules: list[Settings] = []
    for rule in grid.get("threshold_rule", ("auto",)):
        extras = [{"fbr": fbr} for fbr in grid.get("fbr", DEFAULT_FBRS)] if rule == "scut-fbr" else [{}]
        rules += [{"threshold_rule": rule, **extra} for extra in extras]
    return rules
