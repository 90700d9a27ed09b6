"""Which methods and features a search tries."""

from collections.abc import Sequence

from sortal.errors import InputError, listed
from sortal.methods.base import Method
from sortal.methods.settings import Grid
from sortal.methods.table import METHODS
from sortal.reading.dataset import Dataset
from sortal.tuning.budget import tune_within_budget
from sortal.tuning.search import Search, Trial

_FOR_TEXT = ("squared-svm", "svm", "llsf", "logistic", "nnet")
_FOR_TABLES = ("logistic", "lda", "kde", "qda", "knn", "kernel-svm")
_MOST_ROWS_FOR_PAIRWISE_METHODS = 100_000

_WORK_FOR_OTHER_LOSSES = 1e8
_WORK_FOR_RICHER_FEATURES = 1e8
_LONGEST_MEAN_TEXT_FOR_CHARS = 400  # In longer texts, words say the same for a tenth of the cost.


def auto_methods(dataset: Dataset, given: Grid) -> list[Method]:
    """The first is the one to beat. If the user gave a method's setting, only methods that have it are tried."""
    wide = bool(dataset.texts) or (
        dataset.matrix is not None and hasattr(dataset.matrix, "nnz") and dataset.matrix.shape[1] > 300
    )
    names: Sequence[str] = _FOR_TEXT if wide else _FOR_TABLES
    if dataset.size > _MOST_ROWS_FOR_PAIRWISE_METHODS:
        names = tuple(name for name in names if name not in ("knn", "kernel-svm"))
    owned = {setting.name for method in METHODS.values() for setting in method.settings} & set(given)
    methods = [
        method
        for method in (METHODS[name] for name in names if name in METHODS)
        if method.unsuited_to(dataset) is None and owned <= {setting.name for setting in method.settings}
    ]
    if not methods:
        raise InputError(f"No method that auto tries on this data takes {listed(sorted(owned))}. Name a --method.")
    return methods


def explore(search: Search, methods: Sequence[Method], given: Grid) -> None:
    if not search.dataset.texts:
        for method in methods:
            tune_within_budget(search, method, given)
        return
    first, *others = methods
    best = tune_within_budget(search, first, given)
    if "features" not in given:
        best = _try_richer_features(search, best, given)

    shared = {name: values for name, values in best.grid.items() if name != "lam"}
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
    lam = next((setting for setting in method.settings if setting.name == "lam" and "lam" not in given), None)
    for features in richer:
        grid = best.grid | {"features": (features,)}
        if lam is not None:  # More features bear a lighter penalty.
            grid["lam"] += (lam.stepped(best.settings["lam"], up=False),)
        best = search.best([best, search.tune(method, grid, fixed=given)])
    return best
