"""The properties of a task that decide which steps of a preset apply."""

from enum import Flag, auto

from sortal.data.dataset import Dataset
from sortal.features.tables.numbers import mostly_full
from sortal.methods.base import THOUSANDS_OF_LABELS
from sortal.methods.settings import Grid
from sortal.tuning.task import Task

_WIDEST_SPARSE_TABLE = 300
_MOST_TEXT_SCORES = 30
_LONG = 20_000
LONGEST_MEAN_TEXT_FOR_CHARS = 400  # In longer texts, words say the same for a tenth of the cost.


class Trait(Flag):
    ANY = 0
    TERMS = auto()
    """Texts, or a wide and mostly empty matrix, which is much the same."""
    TEXTS = auto()
    SHORT_TEXTS = auto()
    LONG_TEXTS = auto()
    CHARS = auto()
    """Every feature set that will be tried has character n-grams."""
    BINARY = auto()
    NOT_BINARY = auto()
    LONG_AND_BINARY = auto()
    TEXT_BESIDE_COLUMNS = auto()
    """With few labels and no order in time, so that the text's held-out scores can be columns too."""


def traits_of(task: Task, given: Grid) -> Trait:
    data = task.data
    traits = Trait.NOT_BINARY if task.positive is None else Trait.BINARY
    if data.size > _LONG and task.positive is not None:
        traits |= Trait.LONG_AND_BINARY
    few_labels = len(task.labels.names) <= _MOST_TEXT_SCORES
    if data.texts and (data.numbers or data.categories) and few_labels and data.times is None:
        traits |= Trait.TEXT_BESIDE_COLUMNS
    if has_terms(data):
        traits |= Trait.TERMS
    if data.texts:
        short = sum(sum(map(len, column)) for column in data.texts.values()) <= LONGEST_MEAN_TEXT_FOR_CHARS * data.size
        traits |= Trait.TEXTS
        # Each kind of term is paid for by every label, so there are only words.
        if len(task.labels.used) >= THOUSANDS_OF_LABELS:
            return traits
        traits |= Trait.SHORT_TEXTS if short else Trait.LONG_TEXTS
        if all("chars" in features for features in given["features"]) if "features" in given else short:
            traits |= Trait.CHARS
    return traits


def has_terms(dataset: Dataset) -> bool:
    matrix = dataset.matrix
    return bool(dataset.texts) or (
        matrix is not None and matrix.shape[1] > _WIDEST_SPARSE_TABLE and not mostly_full(matrix)
    )
