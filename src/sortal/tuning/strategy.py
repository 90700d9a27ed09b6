"""Which methods a search tries, and in what order it varies their features and settings."""

from collections.abc import Sequence

from sortal.errors import InputError, listed
from sortal.features.numbers import mostly_full
from sortal.methods.base import Method
from sortal.methods.settings import Grid
from sortal.methods.table import METHODS
from sortal.reading.dataset import Dataset
from sortal.tuning.budget import starting_grid, tune_within_budget
from sortal.tuning.folds import first_folds
from sortal.tuning.search import Search, Trial
from sortal.tuning.space import accepts

_FOR_TERMS = ("squared-svm", "logistic", "llsf", "svm", "nnet")
_FOR_TABLES = ("logistic", "lda", "kde", "qda", "knn", "kernel-svm")
_MOST_ROWS_FOR_PAIRWISE_METHODS = 100_000
_WIDEST_SPARSE_TABLE = 300

_WORK_FOR_SCOUTING = 2.5e8
_WORK_FOR_OTHER_LOSSES, _WORK_FOR_OTHER_LOSSES_ON_FEW_EXAMPLES = 2e6, 1e8
_FEW_ROWS_A_LABEL = 30
_WORK_FOR_RICHER_FEATURES = 1e8
_FITS_A_FOLD = 12  # About what one pass through the choices below costs.
LONGEST_MEAN_TEXT_FOR_CHARS = 400  # In longer texts, words say the same for a tenth of the cost.


def _has_terms(dataset: Dataset) -> bool:
    """Texts, or a wide and mostly empty matrix, which is much the same."""
    matrix = dataset.matrix
    return bool(dataset.texts) or (
        matrix is not None and matrix.shape[1] > _WIDEST_SPARSE_TABLE and not mostly_full(matrix)
    )


def _has_short_texts(dataset: Dataset) -> bool:
    return sum(sum(map(len, column)) for column in dataset.texts.values()) <= LONGEST_MEAN_TEXT_FOR_CHARS * dataset.size


def auto_methods(dataset: Dataset, given: Grid, among: Sequence[str] | None = None) -> list[Method]:
    """The first is the one to beat. If the user gave a method's setting, only methods that have it are tried."""
    assert dataset.labels is not None
    names: Sequence[str] = _FOR_TERMS if _has_terms(dataset) or dataset.labels.multi_label else _FOR_TABLES
    if dataset.size > _MOST_ROWS_FOR_PAIRWISE_METHODS:
        names = [name for name in names if name not in ("knn", "kernel-svm")]
    owned = {setting.name for method in METHODS.values() for setting in method.settings} & set(given)
    methods = [
        method
        for method in (METHODS[name] for name in names if among is None or name in among)
        if method.unsuited_to(dataset) is None
        and owned <= {setting.name for setting in method.settings}
        and accepts(method, given)
    ]
    if not methods:
        raise InputError(f"No method that auto tries on this data takes {listed(sorted(owned))}. Name a --method.")
    return methods


def explore_auto(search: Search, methods: Sequence[Method], given: Grid) -> None:
    search.steady = True
    if methods[0].name not in _FOR_TERMS or methods[-1].name not in _FOR_TERMS:
        for method in methods:
            if not search.out_of_time():
                tune_within_budget(search, method, given)
        return

    method, (start, variations) = methods[0], _recipes(search, given)
    grid, examples = starting_grid(search, method, start | given)
    # Where the whole search would be dear, it runs on the first folds, and only its winner meets the rest.
    affordable = int(_WORK_FOR_SCOUTING / (_FITS_A_FOLD * method.work(examples)))
    scout = search
    if affordable < len(search.folds.splits) - 1:
        scout = search.on(first_folds(search.folds, search.labels.matrix, max(affordable, 1), search.seed))
    if "positive_weight" not in given:
        variations += [{"positive_weight": (weight,)} for weight in grid["positive_weight"][1:]]
        grid["positive_weight"] = grid["positive_weight"][:1]
    if search.deadline is not None:  # One candidate on every fold, so that there is a model whenever time runs out.
        search.try_grid(method, {name: values[:1] for name, values in grid.items()})

    if not search.out_of_time():
        best = scout.tune(method, grid, fixed=given)
        for variation in variations:
            if not search.out_of_time():
                best = scout.best([best, *scout.try_grid(method, best.grid | variation)])
        _try_other_losses(scout, methods[1:], best, given)
    if scout is not search and scout.trials:
        search.scouted = scout.trials
        if not search.out_of_time():
            search.try_grid(scout.best().method, scout.best().grid)


def _recipes(search: Search, given: Grid) -> tuple[Grid, list[Grid]]:
    """Where to start, and the changes to try one after another. Each is kept if it helps."""
    start: Grid = {}
    short = _has_short_texts(search.dataset)
    variations: list[Grid] = []
    if search.dataset.texts:
        start = {"features": ("words+bigrams+chars" if short else "words+bigrams",), "opening": (0.0,)}
        if all("chars" in features for features in (start | given)["features"]):
            start |= {"idf_power": (0.75,), "char_weight": (2.0,)}
        variations = [{"opening": (0.6,)}] if short else [{"opening": (0.6,)}, {"features": ("words",)}]
    if _has_terms(search.dataset):
        start["nb_weight"] = (0.5,)
        # A binary task leaves lanes spare, so one more value costs it nothing.
        variations.append({"nb_weight": (0.0,) if search.positive is None else (0.8, 0.0)})
    if search.dataset.texts and not short and search.positive is not None:
        # They double the features, which only a single weight vector can afford.
        variations.append({"features": ("words+bigrams+trigrams",)})
    return start, [variation for variation in variations if not variation.keys() & given.keys()]


def _try_other_losses(search: Search, methods: Sequence[Method], best: Trial, given: Grid) -> None:
    """They seldom differ by more than noise, unless labels have few examples. Then one can gain a point."""
    rows, labels = search.labels.matrix.shape
    allowed = _WORK_FOR_OTHER_LOSSES_ON_FEW_EXAMPLES if rows < _FEW_ROWS_A_LABEL * labels else _WORK_FOR_OTHER_LOSSES
    shared, spent = {name: values for name, values in best.grid.items() if name != "lam"}, 0.0
    for method in methods:
        grid, examples = starting_grid(search, method, given | shared)
        grid["lam"] = given.get("lam", grid["lam"][:3])
        spent += len(grid["lam"]) * method.work(examples)
        if spent > allowed or search.out_of_time():
            return
        search.tune(method, grid, fixed=given)


def explore(search: Search, method: Method, given: Grid) -> None:
    """Tune one method on words, and then on richer features for as long as they help."""
    best = tune_within_budget(search, method, given)
    if not search.dataset.texts or "features" in given:
        return
    if method.work(search.encoded(method, best.settings)[1]) > _WORK_FOR_RICHER_FEATURES:
        return
    lam = next((setting for setting in method.settings if setting.name == "lam" and "lam" not in given), None)
    for features in ["words+bigrams", "words+bigrams+chars"][: 2 if _has_short_texts(search.dataset) else 1]:
        if search.out_of_time():
            return
        grid = best.grid | {"features": (features,)}
        if lam is not None:  # More features bear a lighter penalty.
            grid["lam"] += (lam.stepped(best.settings["lam"], up=False),)
        best = search.best([best, search.tune(method, grid, fixed=given)])
