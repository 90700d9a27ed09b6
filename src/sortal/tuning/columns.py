"""What a row's other columns add to its text. A field filled in after the label is the usual leak."""

from dataclasses import replace
from typing import Any

from sortal.features.encoding import Encodings
from sortal.methods.settings import Grid
from sortal.methods.table import METHODS
from sortal.reading.dataset import Dataset
from sortal.results.training import BesideText
from sortal.tuning.search import Search

_MOST_COLUMNS_TRIED_ALONE = 30


def beside_text(search: Search) -> BesideText | None:
    dataset, best = search.dataset, search.best()
    others = [*dataset.categories, *dataset.numbers]
    if not dataset.texts or not others:
        return None
    text_alone = _only(search, list(dataset.texts)).try_grid(best.method, best.grid)[0].score
    plain = METHODS["llsf"]
    grid: Grid = {"lam": (1.0,), "positive_weight": (1.0,), "balance": (0.0,)}
    alone = {name: _only(search, [name]).try_grid(plain, grid)[0].score for name in others[:_MOST_COLUMNS_TRIED_ALONE]}
    strongest = max(alone, key=alone.__getitem__)
    return BesideText(text_alone, best.score, strongest, alone[strongest])


def _only(search: Search, names: list[str]) -> Search:
    """The same folds, with just these columns."""

    def kept(columns: dict[str, Any]) -> dict[str, Any]:
        return {name: cells for name, cells in columns.items() if name in names}

    whole = search.dataset
    part: Dataset = replace(
        whole, texts=kept(whole.texts), numbers=kept(whole.numbers), categories=kept(whole.categories)
    )
    return Search(
        part, search.positive, search.folds, search.metric, search.seed, search.runner, Encodings(part, search.runner)
    )
