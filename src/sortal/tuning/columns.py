"""What a row's other columns add to its text."""

from dataclasses import replace

from sortal.methods.registry import METHODS
from sortal.methods.settings import Grid
from sortal.results.fits import BesideText
from sortal.tuning.judge import Judge
from sortal.tuning.search import Search
from sortal.tuning.trials import best_of

_MOST_COLUMNS_TRIED_ALONE = 30


def beside_text(search: Search) -> BesideText | None:
    dataset, best = search.task.data, best_of(trial for trial in search.log.trials if "text_lam" not in trial.settings)
    others = [*dataset.categories, *dataset.numbers]
    if not dataset.texts or not others:
        return None
    text_alone = with_only(search, list(dataset.texts)).try_grid(best.method, best.grid)[0].verdict.score
    plain = METHODS["llsf"]
    grid: Grid = {"lam": (1.0,), "positive_weight": (1.0,), "balance": (0.0,)}
    alone = {
        name: with_only(search, [name]).try_grid(plain, grid)[0].verdict.score
        for name in others[:_MOST_COLUMNS_TRIED_ALONE]
    }
    strongest = max(alone, key=alone.__getitem__)
    return BesideText(text_alone, best.verdict.score, strongest, alone[strongest])


def with_only(search: Search, names: list[str]) -> Search:
    """A search on the same folds and by the same criterion, with just these columns."""
    task = replace(search.task, data=search.task.data.select(names))
    return replace(Search.of(task, search.runner), judge=Judge(task, search.judge.subtracts_brier))
