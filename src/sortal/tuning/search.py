"""Try candidates on held-out rows."""

import math
import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

from sortal.arrays import Array
from sortal.decisions.shortlist import Shortlist
from sortal.methods.base import SCOUTING, Method
from sortal.methods.settings import Grid, Settings
from sortal.runners.threads import Runner
from sortal.tuning.examples import ExampleCache
from sortal.tuning.folds import Folds
from sortal.tuning.held_out import HeldOutScores, bytes_to_tune, score_held_out
from sortal.tuning.judge import Judge
from sortal.tuning.space import DEFAULT_FBRS, VIEW_SETTINGS
from sortal.tuning.task import Task
from sortal.tuning.trials import Trial, TrialLog, best_of

_NOISE_OF_A_SCOUT = 0.002  # A smaller lead is no reason to go further, to take twice the time, or to change a setting.
_OUTER = (*VIEW_SETTINGS, "sampling")
"""The settings that change the rows or the matrix, and not the method."""


@dataclass(frozen=True)
class Search:
    """Makes trials on one set of folds. It knows of a method only that it gives held-out scores."""

    judge: Judge
    log: TrialLog
    examples: ExampleCache
    runner: Runner
    deadline: float | None = None
    """On the clock of `time.monotonic`."""

    @classmethod
    def of(cls, task: Task, runner: Runner) -> "Search":
        return cls(Judge(task), TrialLog(task.folds.parts), ExampleCache(task, runner), runner)

    @property
    def task(self) -> Task:
        return self.judge.task

    def on(self, folds: Folds) -> "Search":
        """A search with no trials yet, which shares this one's features."""
        return replace(self, judge=replace(self.judge, task=replace(self.task, folds=folds)), log=TrialLog(folds.parts))

    def scouting(self, labels: Array | None) -> "Search":
        """This search as one that only ranks candidates, on all the labels or on these."""
        task = self.task
        if labels is not None:
            names = tuple(task.labels.names[label] for label in labels)
            fewer = replace(task.labels, names=names, matrix=task.labels.matrix[:, labels])
            task = replace(task, data=replace(task.data, labels=fewer))
        return replace(self, judge=replace(self.judge, task=task, scouts=True))

    def out_of_time(self) -> bool:
        """Whether the deadline has passed, and there is a trial to choose."""
        return self.deadline is not None and bool(self.log.trials) and time.monotonic() > self.deadline

    def bytes_needed(self, method: Method, grid: Grid) -> int:
        """The least memory in which the grid can be tried."""
        candidates = combinations(grid, [setting.name for setting in method.settings])
        depth = self._depth(grid)
        return max(
            bytes_to_tune(method, self.examples.get(method, outer)[1], self.task.splits(outer), candidates, depth)
            for outer in combinations(grid, _OUTER)
        )

    def tune(self, method: Method, grid: Grid, fixed: Collection[str]) -> Trial:
        """The best of a grid, which goes further while the winner is at the edge of a setting that is not fixed."""
        trials = self.try_grid(method, grid)
        while True:
            best = best_of(trials)
            others = [trial.verdict.criteria[0] for trial in trials if trial is not best]
            if self.judge.scouts and others and best.verdict.criteria[0] - max(others) < _NOISE_OF_A_SCOUT:
                return best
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
        """A trial for each combination in the grid."""
        candidates, rules = combinations(grid, [setting.name for setting in method.settings]), _rules(grid)
        depth, trials = self._depth(grid), []
        asked = [candidate | {SCOUTING: True} for candidate in candidates] if self.judge.scouts else candidates
        for outer in combinations(grid, _OUTER):
            (view, examples), splits = self.examples.get(method, outer), self.task.splits(outer)
            examples = examples.with_labels(self.task.labels, self.task.positive)
            stage = f"Tuning {method.name}" + f" on {outer.get('features', view.name)}"
            results = zip(
                candidates, score_held_out(method, examples, splits, asked, depth, self.runner, stage), strict=True
            )
            scored = [
                (outer | candidate | (scores.settled or {}) | rule, scores)
                for candidate, scores in results
                for rule in rules
            ]
            trials += self.record(method, view.name, scored, examples.entries)
        return trials

    def held_out_scores(self, method: Method, settings: Settings) -> Shortlist:
        """One candidate's, which are not logged."""
        examples = self.examples.get(method, settings)[1]
        depth = self._depth({name: (value,) for name, value in settings.items()})
        own = {setting.name: settings[setting.name] for setting in method.settings if setting.name in settings}
        splits = self.task.splits(settings)
        return score_held_out(method, examples, splits, [own], depth, self.runner, "Checking the estimate")[0].shortlist

    def _depth(self, grid: Grid) -> int:
        """How many scores to keep for a row. A blend needs more, as a label may be high on only one member's list."""
        depth = max(map(self.judge.depth, _rules(grid)))
        return min(2 * depth, len(self.task.labels.names)) if self.judge.blends else depth

    def record(
        self, method: Method, view: str, scored: Sequence[tuple[Settings, HeldOutScores]], entries: int = 1
    ) -> list[Trial]:
        """A trial for each candidate's held-out scores, judged and logged."""
        tasks = [partial(self.judge.verdict, scores.shortlist, settings) for settings, scores in scored]
        trials, verdicts = [], self.runner.local.stage("Setting thresholds", tasks)
        for (settings, scores), (verdict, answers) in zip(scored, verdicts, strict=True):
            if self.judge.scouts:
                first = self.log.trials[0].settings if self.log.trials else settings
                verdict = verdict._replace(criteria=verdict.criteria - _handicap(settings, first, entries))
            trials.append(Trial(method, settings, view, verdict, scores.objective))
            self.log.add(trials[-1], scores.shortlist, answers)
        return trials


def _handicap(settings: Settings, first: Settings, entries: int) -> float:
    """What a scouted candidate must make up, for its time and for each departure from the likeliest settings."""
    time_taken = max(entries, 1) / min(max(settings.get("lam", 1), 1e-9), 1) ** 0.5  # A light penalty is slow.
    departures = sum(value != first.get(name) for name, value in settings.items() if name not in ("lam", "features"))
    return _NOISE_OF_A_SCOUT * (math.log2(time_taken) + departures)


def combinations(grid: Grid, names: Iterable[str]) -> list[Settings]:
    present = [name for name in names if name in grid]
    return [dict(zip(present, values, strict=True)) for values in product(*(grid[name] for name in present))]


def _rules(grid: Grid) -> list[Settings]:
    rules: list[Settings] = []
    for rule in grid.get("threshold_rule", ("auto",)):
        extras = [{"fbr": fbr} for fbr in grid.get("fbr", DEFAULT_FBRS)] if rule == "scut-fbr" else [{}]
        rules += [{"threshold_rule": rule, **extra} for extra in extras]
    return rules
