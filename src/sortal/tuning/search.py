"""Try candidates on held-out rows, and keep what is needed to choose among them and to judge the choice."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np

from sortal.arrays import Array
from sortal.decisions.decider import Decider, cross_fit, list_depth
from sortal.decisions.shortlist import HeldOut, Shortlist
from sortal.features.encoding import Encoder, Encodings
from sortal.methods.base import Examples, Method
from sortal.methods.settings import Grid, Settings
from sortal.metrics.scorecard import Answers, Scorecard, Weighting
from sortal.reading.dataset import Dataset
from sortal.runners.threads import Runner
from sortal.tuning.folds import Folds
from sortal.tuning.held_out import shortlists
from sortal.tuning.space import DEFAULT_FBRS, TEXT_SETTINGS

_LEAST_GAIN = 1e-9


@dataclass
class Trial:
    method: Method
    settings: Settings
    score: float
    scores_without: Array
    """The metric with each fold left out in turn."""
    decider: Decider
    answers: Answers | None
    """For the held-out rows. Dropped once the trial can no longer be chosen."""


class Search:
    """Trials on one set of folds. It knows of a method only that it gives held-out scores."""

    def __init__(
        self, dataset: Dataset, positive: int | None, folds: Folds, metric: str, seed: int, runner: Runner
    ) -> None:
        assert dataset.labels is not None
        self.dataset, self.labels = dataset, dataset.labels
        self.positive, self.folds, self.metric, self.seed, self.runner = positive, folds, metric, seed, runner
        self.trials: list[Trial] = []
        self.truth = self.labels.matrix[folds.order]
        # A fit that saw none of a label's rows scores it oddly, and so marks the fold that holds them.
        seen = [self.labels.matrix[fold.training].sum(axis=0) > 0 for fold in folds.splits]
        self._always_trained = np.all(seen, axis=0)
        self._encodings = Encodings(dataset, runner)
        self._encoded: tuple[object, Encoder, Examples] | None = None

    def best(self, among: Iterable[Trial] | None = None, without_fold: int | None = None) -> Trial:
        """Of equals, the one tried first."""
        best, highest = None, -np.inf
        for trial in self.trials if among is None else among:
            score = trial.score if without_fold is None else trial.scores_without[without_fold]
            if score > highest + _LEAST_GAIN:
                best, highest = trial, score
        assert best is not None
        return best

    def cross_fitted(self) -> Scorecard:
        """Each fold's answers from the trial that does best on the other folds."""
        parts = []
        for fold in range(len(self.folds)):
            answers = self.best(without_fold=fold).answers
            assert answers is not None
            parts.append(answers.take(self.folds.fold_of == fold))
        return self._scorecard(Answers.stacked(parts))

    def encoded(self, method: Method, settings: Settings) -> tuple[Encoder, Examples]:
        """Only the latest is kept, as a matrix is the largest thing that a search holds."""
        key = (method.weighting, *(settings.get(setting.name) for setting in TEXT_SETTINGS))
        if self._encoded is None or self._encoded[0] != key:
            self._encoded = None
            self.runner.progress.start("Finding features")
            encoder, matrix = self._encodings.fit(settings, method.weighting)
            self._encoded = key, encoder, Examples(matrix, self.labels, self.positive, self.seed, encoder.levels)
        return self._encoded[1:]

    def tune(self, method: Method, grid: Grid, fixed: Collection[str]) -> Trial:
        """Try a grid, and go further for as long as the winner is at the edge of a setting that is not fixed."""
        trials = self.try_grid(method, grid)
        while True:
            best = self.best(trials)
            for setting in method.settings:
                further = setting.beyond(best.settings[setting.name], {t.settings[setting.name] for t in trials})
                if further is not None and setting.name not in fixed:
                    around_best = {name: (value,) for name, value in best.settings.items()}
                    trials += self.try_grid(method, around_best | {setting.name: (further,)})
                    break
            else:
                return best

    def try_grid(self, method: Method, grid: Grid) -> list[Trial]:
        candidates = _combinations(grid, [setting.name for setting in method.settings])
        rules = _rules(grid)
        depth = max(self._depth(rule) for rule in rules)
        trials = []
        for text in _combinations(grid, [setting.name for setting in TEXT_SETTINGS]):
            examples = self.encoded(method, text)[1]
            stage = f"Tuning {method.name}" + (f" on {text['features']}" if text else "")
            lists = shortlists(method, examples, self.folds, candidates, depth, self.runner, stage)
            tasks: list[Callable[[], Trial]] = [
                partial(self.judge, method, text | candidate | rule, shortlist)
                for candidate, shortlist in zip(candidates, lists, strict=True)
                for rule in rules
            ]
            for trial in self.runner.stage("Setting thresholds", tasks):
                trials.append(trial)
                self._record(trial)
        return trials

    def _depth(self, rule: Settings) -> int:
        return list_depth(self.truth, self.labels.multi_label, rule["threshold_rule"], self.metric)

    def judge(self, method: Method, settings: Settings, shortlist: Shortlist) -> Trial:
        held_out = HeldOut(shortlist.first(self._depth(settings)), self.truth, self.labels.multi_label, self.positive)
        rule, fbr = settings["threshold_rule"], settings.get("fbr", 0.0)
        decider, answers = cross_fit(held_out, self.folds.fold_of, rule, fbr, self.metric)
        all_then_all_but_one = 1 - np.eye(len(self.folds) + 1, len(self.folds), k=-1)
        scores = self._scorecard(answers).values(self.metric, Weighting(self.folds.fold_of, all_then_all_but_one))
        return Trial(method, settings, float(scores[0]), scores[1:], decider, answers)

    def _scorecard(self, answers: Answers) -> Scorecard:
        return Scorecard(self.truth, answers, self.labels.multi_label, self.positive, self._always_trained)

    def _record(self, trial: Trial) -> None:
        self.trials.append(trial)
        leaders = {id(self.best(without_fold=fold)) for fold in (None, *range(len(self.folds)))}
        for earlier in self.trials:
            if id(earlier) not in leaders:
                earlier.answers = None


def _combinations(grid: Grid, names: list[str]) -> list[Settings]:
    present = [name for name in names if name in grid]
    return [dict(zip(present, values, strict=True)) for values in product(*(grid[name] for name in present))]


def _rules(grid: Grid) -> list[Settings]:
    rules: list[Settings] = []
    for rule in grid.get("threshold_rule", ("auto",)):
        extras = [{"fbr": fbr} for fbr in grid.get("fbr", DEFAULT_FBRS)] if rule == "scut-fbr" else [{}]
        rules += [{"threshold_rule": rule, **extra} for extra in extras]
    return rules
