"""Find a study's files, and read the layouts that their publishers use."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from sortal.arrays import Array
from sortal.errors import InputError, counted, listed
from sortal.methods.base import Fold
from sortal.reading.raw.options import ReadOptions
from sortal.reading.raw.table import Request
from sortal.reading.read import read_training
from sortal.reading.storage.streams import Stream
from sortal.tuning.folds import stratify


class NoDataError(InputError):
    """The path is not the study's data. Directions to the real thing are added to the message."""


@dataclass(frozen=True)
class Rows:
    inputs: Any
    """A list of texts, a dict of columns or a matrix."""
    labels: list[Any]

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: Array) -> "Rows":
        def taken(cells: Any) -> Any:
            if isinstance(cells, dict):
                return {name: taken(column) for name, column in cells.items()}
            return [cells[row] for row in rows] if isinstance(cells, list) else cells[rows]

        return Rows(taken(self.inputs), taken(self.labels))

    @property
    def groups(self) -> Array:
        """Copies of one text share a group. Equal rows of a table do not."""
        if not isinstance(self.inputs, list):
            return np.arange(len(self))
        first_with: dict[str, int] = {}
        return np.array([first_with.setdefault(text, row) for row, text in enumerate(self.inputs)])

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
            raise NoDataError(f"The study needs two classes or more, with {fewest} rows of each. {path} has {found}.")
        return self


def find(path: Path, *names: str, under: Sequence[str] = ()) -> Path | None:
    """The first of `names`, plain or gzipped, in the folder `path` or in one of its folders `under`."""
    if not path.exists():
        raise NoDataError(f"{path} does not exist.")
    places = (path / folder / f"{name}{end}" for folder in ("", *under) for name in names for end in ("", ".gz"))
    return next((place for place in places if place.exists()), None)


def required(path: Path, *names: str, under: Sequence[str] = ()) -> Path:
    found = find(path, *names, under=under)
    if found is None:
        raise NoDataError(f"Cannot find {listed(names)} in {path}.")
    return found


def json_lines(path: Path) -> Rows:
    """With `text`, and `label` or `labels`."""
    if path.suffix not in (".jsonl", ".gz") or path.name.endswith(".tar.gz"):
        raise NoDataError(f"{path} is neither a folder nor a .jsonl file.")
    dataset, _ = read_training(str(path), None, ReadOptions.of(use="text", text="text"), lambda *_: None)
    names, matrix = dataset.labels.names, dataset.labels.matrix
    lists = [[names[label] for label in row] for row in np.split(matrix.indices, matrix.indptr[1:-1])]
    return Rows(dataset.texts["text"], lists if dataset.labels.multi_label else [labels[0] for labels in lists])


def text_of(path: Path) -> str:
    """These collections mix UTF-8 and Latin-1."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise NoDataError(f"Cannot read {path}: {error.strerror}.") from None
    try:
        return content.decode()
    except UnicodeDecodeError:
        return content.decode("latin-1")


def class_folders(folders: Mapping[str, Path]) -> Rows:
    files = [(file, label) for label, folder in folders.items() for file in sorted(folder.glob("*.txt"))]
    return Rows([text_of(file) for file, _ in files], [label for _, label in files])


def records(path: Path, width: int) -> Iterator[tuple[str, list[str]]]:
    """Where each line of comma-separated cells is, and its cells. ARFF's header and comments are passed over."""
    if not path.is_file():
        raise NoDataError(f"{path} is not a file.")
    with path.open("rb") as file:
        stream = Stream(file, str(path), Request(ReadOptions(encoding="latin-1"), lambda _: None), path)
        for number, line in enumerate(stream.lines(), 1):
            if line.strip() and line[0] not in "@%":
                cells, where = [cell.strip().strip("'\"") for cell in line.split(",")], f"{path}, line {number}"
                if len(cells) != width:
                    raise NoDataError(f"{where} has {counted(len(cells), 'cell')}, and the study needs {width}.")
                yield where, cells


def numbers(cells: Sequence[str], where: str, missing: str | None = None) -> list[float]:
    def parsed(cell: str) -> float:
        try:
            if np.isfinite(value := float(cell)):
                return value
        except ValueError:
            pass
        raise NoDataError(f"{where}: {cell[:40]!r} is not a number.")

    return [np.nan if cell == missing else parsed(cell) for cell in cells]
