"""Which candidates a search tries. Budgets count work, not time, so that every run tries the same ones."""

from collections.abc import Sequence

from sortal.methods.base import Method
from sortal.methods.settings import Grid
from sortal.methods.table import METHODS, method_named
from sortal.tuning.search import Search, Trial

_AUTO = ("squared-svm", "svm", "llsf", "logistic", "nnet")
"""The first is tuned in full. The others follow for as long as the budget lasts."""

_WORK_FOR_OTHER_LOSSES = 1e8
_WORK_FOR_RICHER_FEATURES = 1e8
_LONGEST_MEAN_TEXT_FOR_CHARS = 400  # In longer texts, words say the same for a tenth of the cost.


def methods_for(name: str) -> list[Method]:
    return [METHODS[known] for known in _AUTO] if name == "auto" else [method_named(name)]


def explore(search: Search, methods: Sequence[Method], given: Grid) -> None:
    """Tune the first method and choose its features; then give the other methods a try on those features."""
    first, *others = methods
    text: Grid = {"features": ("words",)} if search.dataset.texts else {}
    examples = search.encoded(first, {name: values[0] for name, values in (text | given).items()})[1]
    best = search.tune(first, text | first.grid(examples) | given, fixed=given)
    if text and "features" not in given:
        best = _try_richer_features(search, best, given)

    shared = {name: (value,) for name, value in best.settings.items() if name != "lam"}
    spent = 0.0
    for method in others:
        examples = search.encoded(method, best.settings)[1]
        grid = {"lam": method.grid(examples)["lam"][:3]} | given | shared
        spent += len(grid["lam"]) * method.work(examples)
        if spent > _WORK_FOR_OTHER_LOSSES:
            break
        search.tune(method, grid, fixed=given)


def _try_richer_features(search: Search, best: Trial, given: Grid) -> Trial:
    method = best.method
    if method.work(search.encoded(method, best.settings)[1]) > _WORK_FOR_RICHER_FEATURES:
        return best
    characters = sum(sum(map(len, column)) for column in search.dataset.texts.values())
    richer = ["words+bigrams"]
    if characters <= _LONGEST_MEAN_TEXT_FOR_CHARS * search.dataset.size:
        richer.append("words+bigrams+chars")
    for features in richer:
        grid: Grid = {name: (value,) for name, value in best.settings.items()} | {"features": (features,)}
        leading = method.settings[0]
        if leading.step is not None and leading.name not in given:
            # More features bear a lighter penalty.
            grid[leading.name] += (leading.stepped(best.settings[leading.name], up=False),)
        best = search.best([best, search.tune(method, grid, fixed=given)])
    return best
