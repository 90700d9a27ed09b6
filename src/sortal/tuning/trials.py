"""The record of what a search has tried."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from sortal.arrays import Array
from sortal.decisions.shortlist import Shortlist
from sortal.methods.base import Method
from sortal.methods.settings import Grid, Settings
from sortal.metrics.scorecard import Answers
from sortal.tuning.judge import Verdict

_LEAST_GAIN = 1e-9


@dataclass(frozen=True, eq=False)
class Trial:
    method: Method
    settings: Settings
    view: str
    """The name of the view that it read."""
    verdict: Verdict
    objective: Array | None
    """As in `HeldOutScores`."""

    @property
    def grid(self) -> Grid:
        return {name: (value,) for name, value in self.settings.items()}


def best_of(trials: Iterable[Trial], without_part: int | None = None) -> Trial:
    """The trial that does best on all held-out rows, or on all but one part of them. Of equals, the first."""
    place = 0 if without_part is None else without_part + 1
    best, *others = trials
    for trial in others:
        if trial.verdict.criteria[place] > best.verdict.criteria[place] + _LEAST_GAIN:
            best = trial
    return best


class TrialLog:
    """Trials on one set of folds, with the held-out scores and answers of those that may yet be chosen."""

    def __init__(self, parts: Array) -> None:
        self.trials: list[Trial] = []
        self.scouted: list[Trial] = []
        """Trials that were made on only some of the folds."""
        self._parts = parts
        self._held_out: dict[Trial, tuple[Shortlist, Answers]] = {}

    def add(self, trial: Trial, scores: Shortlist, answers: Answers) -> None:
        self.trials.append(trial)
        self._held_out[trial] = scores, answers
        left_out = (None, *range(len(trial.verdict.criteria) - 1))
        leaders = {best_of(group, part) for group in (self.trials, *self.families()) for part in left_out}
        self._held_out = {trial: kept for trial, kept in self._held_out.items() if trial in leaders}

    def best(self, without_part: int | None = None) -> Trial:
        return best_of(self.trials, without_part)

    def families(self) -> list[list[Trial]]:
        """The trials, grouped by family of method and by view."""
        groups = defaultdict(list)
        for trial in self.trials:
            groups[trial.method.family(trial.settings), trial.view].append(trial)
        return list(groups.values())

    def scores(self, trial: Trial) -> Shortlist:
        """The held-out scores of a trial that leads its family, on all the parts or on all but one."""
        return self._held_out[trial][0]

    def cross_fitted(self) -> Answers:
        """Each part's answers from the trial that does best on the other parts."""
        parts = range(int(self._parts.max()) + 1)
        return Answers.stacked([self._held_out[self.best(part)][1].take(self._parts == part) for part in parts])
