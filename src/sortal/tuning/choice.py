"""What a finished search settles on."""

from dataclasses import dataclass

from sortal.decisions.blend import Blend
from sortal.decisions.decider import Decider
from sortal.metrics.scorecard import Scorecard
from sortal.tuning.search import Search
from sortal.tuning.trials import Trial


@dataclass(frozen=True)
class Choice:
    trials: tuple[Trial, ...]
    """One for each member."""
    blend: Blend
    decider: Decider
    card: Scorecard
    """Each part's answers from the choice that the other parts make."""


def choose(search: Search) -> Choice:
    best = search.log.best()
    return Choice((best,), Blend(), best.verdict.decider, search.judge.scorecard(search.log.cross_fitted()))
