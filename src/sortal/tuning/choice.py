"""What a finished search settles on: its best trial, or a blend of the best of each family."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from sortal.arrays import Array
from sortal.decisions.blend import Blend
from sortal.decisions.decider import Decider
from sortal.decisions.shortlist import Shortlist
from sortal.decisions.stacking import Stack
from sortal.methods.settings import Settings
from sortal.metrics.scorecard import Scorecard
from sortal.tuning.folds import Folds
from sortal.tuning.search import Search
from sortal.tuning.trials import Trial, best_of


@dataclass(frozen=True)
class Choice:
    trials: tuple[Trial, ...]
    """One for each member, the heaviest first."""
    blend: Blend
    decider: Decider
    card: Scorecard
    """Each part's answers from the choice that the other parts make."""
    shares: tuple[float, ...] = (1.0,)
    """The members' weights on scores of equal spread, which sum to 1."""
    left_out: tuple[Trial, ...] = ()
    """The leaders of the families that did not earn a place."""

    @property
    def method(self) -> str:
        return self.trials[0].method.name if len(self.trials) == 1 else "blend"


def choose(search: Search) -> Choice:
    log, judge = search.log, search.judge
    if not judge.blends or len(log.families()) == 1:
        return Choice((log.best(),), Blend(), log.best().verdict.decider, judge.scorecard(log.cross_fitted()))
    search.runner.progress.start("Blending")
    parts, rule, families = search.task.folds.parts, log.best().settings, log.families()
    stack_of = lru_cache(2)(lambda trials: Stack([judge.held_out(log.scores(trial)) for trial in trials]))

    leaders = tuple(map(best_of, families))
    weights = stack_of(leaders).weights(np.ones(len(parts), bool))
    shares = weights * stack_of(leaders).spreads

    # Each part is scored by the members and the weights that the other parts choose.
    cross_fitted = Shortlist.empty(len(parts), judge.depth(rule))
    for part in np.unique(parts).tolist():
        trials, rows = tuple(best_of(family, part) for family in families), parts == part
        scores = _blended(search, trials, stack_of(trials).weights(~rows), rule, rows)
        cross_fitted.labels[rows], cross_fitted.scores[rows] = scores
    card = judge.scorecard(judge.verdict(cross_fitted, rule)[1])

    kept = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
    members = tuple(leaders[member] for member in kept)
    left_out = tuple(trial for trial in leaders if trial not in members)
    if len(members) == 1:
        return Choice(members, Blend(), members[0].verdict.decider, card, left_out=left_out)
    decider = judge.verdict(_blended(search, members, weights[kept], rule), rule)[0].decider
    blend = Blend(tuple(weights[kept].tolist()))
    return Choice(members, blend, decider, card, tuple((shares[kept] / shares.sum()).tolist()), left_out)


def gains(search: Search, choice: Choice) -> list[float | None]:
    """How much of the held-out metric is lost without each member. None for a lone one."""
    if len(choice.trials) == 1:
        return [None]

    def score(weights: Array) -> float:
        rule = choice.trials[0].settings
        return search.judge.verdict(_blended(search, choice.trials, weights, rule), rule)[0].score

    weights = np.array(choice.blend.weights)
    whole = score(weights)
    return [whole - score(weights * others) for others in 1 - np.eye(len(weights))]


def refitted(search: Search, choice: Choice) -> Scorecard:
    """The held-out answers of a choice's members, with their settings and weights, on this search's folds."""
    scores = [search.held_out_scores(trial.method, trial.settings) for trial in choice.trials]
    rule = choice.trials[0].settings
    return search.judge.scorecard(
        search.judge.verdict(choice.blend.shortlist(scores, search.judge.depth(rule)), rule)[1]
    )


def judged_on(search: Search, choice: Choice, folds: Folds) -> tuple[Search, Choice]:
    """The same members and weights, with their decisions and their estimate made on other held-out rows."""
    other, rule = search.on(folds), choice.trials[0].settings
    other.log.scouted += [*search.log.scouted, *search.log.trials]
    trials = tuple(other.try_grid(trial.method, trial.grid)[0] for trial in choice.trials)
    verdict, answers = other.judge.verdict(_blended(other, trials, np.array(choice.blend.weights), rule), rule)
    return other, replace(choice, trials=trials, decider=verdict.decider, card=other.judge.scorecard(answers))


def _blended(
    search: Search, trials: Sequence[Trial], weights: Array, rule: Settings, rows: Array | None = None
) -> Shortlist:
    used = np.flatnonzero(weights).tolist()
    scores = [search.log.scores(trials[member]).take(slice(None) if rows is None else rows) for member in used]
    return Blend(tuple(weights[used].tolist())).shortlist(scores, search.judge.depth(rule))
