"""Find a study's files, and read the layouts that their publishers use."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from sortal.arrays import Array
from sortal.errors import InputError, counted, listed
from sortal.methods.base import Fold
from sortal.reading.labelled import silent
from sortal.reading.raw.options import ReadOptions
from sortal.reading.read import read_training
from sortal.tuning.copies.texts import identical_texts
from sortal.tuning.folds import stratify


@dataclass(frozen=True)
class Rows:
    inputs: Any
    """A list of texts, a frame or a matrix."""
    labels: list[Any]

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: Array) -> "Rows":
        inputs = [self.inputs[row] for row in rows] if isinstance(self.inputs, list) else self.inputs[rows]
        return Rows(inputs, [self.labels[row] for row in rows])

    @property
    def groups(self) -> Array:
        """Copies of one text share a group. Equal rows of a table do not."""
        return identical_texts(self.inputs, len(self)) if isinstance(self.inputs, list) else np.arange(len(self))

    def folds(self, count: int, seed: int) -> list[Fold]:
        """Stratified, with each group in one fold."""
        lists = [labels if isinstance(labels, list) else [labels] for labels in self.labels]
        columns = np.unique([label for labels in lists for label in labels], return_inverse=True)[1]
        truth = csr_array((np.ones(len(columns), bool), columns, np.cumsum([0, *map(len, lists)])))
        fold_of = stratify(truth, self.groups, count, seed)
        return [Fold(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)) for fold in np.unique(fold_of)]

    def shuffled(self, seed: int) -> "Rows":
        """In an order of which every opening stretch has the classes in proportion, so samples can be nested."""
        random, classes, places = np.random.default_rng(seed), np.array(self.labels), np.zeros(len(self))
        for label in np.unique(classes):
            members = random.permutation(np.flatnonzero(classes == label))
            places[members] = np.arange(len(members)) / len(members)
        return self.take(np.argsort(places, kind="stable"))

    def first(self, count: int) -> "Rows":
        return self.take(np.arange(min(count, len(self))))

    def with_at_least(self, fewest: int, path: Path) -> "Rows":
        counts = Counter(self.labels)
        if len(counts) < 2 or min(counts.values()) < fewest:
            found = ", ".join(f"{count:,} of {label!r}" for label, count in counts.most_common()[-5:]) or "none"
            raise InputError(f"The study needs two classes or more, with {fewest} rows of each. {path} has {found}.")
        return self


def find(path: Path, *names: str, under: Sequence[str] = ()) -> Path | None:
    """The first of `names`, plain or gzipped, in the folder `path` or in one of its folders `under`."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    places = (path / folder / f"{name}{end}" for folder in ("", *under) for name in names for end in ("", ".gz"))
    return next((place for place in places if place.exists()), None)


def required(path: Path, *names: str, under: Sequence[str] = ()) -> Path:
    found = find(path, *names, under=under)
    if found is None:
        raise InputError(f"Cannot find {listed(names)} in {path}.")
    return found


def json_lines(path: Path) -> Rows:
    """With `text`, and `label` or `labels`."""
    if path.suffix not in (".jsonl", ".gz") or path.name.endswith(".tar.gz"):
        raise InputError(f"{path} is neither a folder nor a .jsonl file.")
    dataset, _ = read_training(str(path), None, ReadOptions.of(use="text", text="text"), silent)
    names, matrix = dataset.labels.names, dataset.labels.matrix
    lists = [[names[label] for label in row] for row in np.split(matrix.indices, matrix.indptr[1:-1])]
    return Rows(dataset.texts["text"], lists if dataset.labels.kind.multi_label else [labels[0] for labels in lists])


def text_of(path: Path) -> str:
    """These collections mix UTF-8 and Latin-1."""
    content = path.read_bytes()
    try:
        return content.decode()
    except UnicodeDecodeError:
        return content.decode("latin-1")


def class_folders(folders: Mapping[str, Path]) -> Rows:
    files = [(file, label) for label, folder in folders.items() for file in sorted(folder.glob("*.txt"))]
    return Rows([text_of(file) for file, _ in files], [label for _, label in files])


def cells_of(path: Path, width: int) -> Array:
    """A file's comma-separated cells, as strings. ARFF's header and comments are passed over."""
    cells = np.loadtxt(path, object, comments=("@", "%"), delimiter=",", encoding="latin-1", ndmin=2).astype(str)
    if cells.shape[1] != width:
        raise InputError(f"{path} has {counted(cells.shape[1], 'column')}, and the study needs {width}.")
    return np.char.strip(cells, " '\"").astype(object)
