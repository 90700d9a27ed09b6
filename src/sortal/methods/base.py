"""What a classifier must provide, for the tuner, the model file and the command line to know it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from scipy.sparse import issparse

from sortal.arrays import Array, Arrays, Manifest, Sparse
from sortal.methods.settings import Grid, Setting, Settings
from sortal.reading.dataset import Dataset, Labels
from sortal.runners.threads import Runner
from sortal.solvers.problem import Design


@dataclass(frozen=True)
class Examples:
    """Training rows as a matrix, with their labels."""

    matrix: Sparse
    """Compressed float32 rows; under the weighting "raw", a table's own columns as a dense array."""
    labels: Labels
    positive: int | None
    """The class of interest, if the task is binary."""
    seed: int = 0
    levels: Array | None = None
    """For a table's own columns: how many categories each has, or 0 if it holds numbers. NaN is missing."""

    @cached_property
    def design(self) -> Design:
        return Design(self.matrix, seed=self.seed)

    @cached_property
    def members(self) -> list[Array]:
        """The rows that have each label."""
        by_label = self.labels.matrix.tocsc()
        return np.split(by_label.indices, by_label.indptr[1:-1])

    @property
    def entries(self) -> int:
        return int(self.matrix.nnz if issparse(self.matrix) else self.matrix.size)

    @property
    def bytes_held(self) -> int:
        return int(16 * self.entries + 64 * self.matrix.shape[0])

    def take(self, rows: Array) -> "Examples":
        """Every label keeps its column, even if none of these rows has it."""
        return replace(self, matrix=self.matrix[rows], labels=replace(self.labels, matrix=self.labels.matrix[rows]))


class Fold(NamedTuple):
    training: Array
    """The rows to fit on. They need not be all the others, and over-sampling repeats some."""
    held_out: Array


class Strips(NamedTuple):
    """Held-out scores. Strip s is for one candidate, one fold and one label, in the order of the fold's rows."""

    candidates: Array
    folds: Array
    labels: Array
    scores: Array
    """[strips, rows], in float32. Where a fold is shorter than others, the end of its strip is ignored."""
    terms: Array | None = None
    """[strips, 2]: the training loss and the penalty of the fit behind each strip, if the method has them."""

    @classmethod
    def of_fold(cls, fold: int, scores: dict[int, Array], terms: dict[int, Array] | None = None) -> "Strips":
        """From each candidate's [rows, labels] scores on one fold, and its [labels, 2] terms."""
        count = next(iter(scores.values())).shape[1]
        return cls(
            np.repeat(list(scores), count),
            np.full(len(scores) * count, fold),
            np.tile(np.arange(count), len(scores)),
            np.ascontiguousarray(np.concatenate([block.T for block in scores.values()]), np.float32),
            np.concatenate([terms[candidate] for candidate in scores]) if terms else None,
        )


class Plan(NamedTuple):
    """Tasks that between them give a strip for every candidate, fold and label."""

    tasks: list[Callable[[], Strips]]
    task_bytes: int


class Scorer(Protocol):
    def scores(self, matrix: Sparse) -> Array:
        """[rows, labels], finite, and higher where the label is more likely."""

    def save(self) -> tuple[Manifest, Arrays]: ...


@dataclass(frozen=True)
class Convergence:
    """How an iterative solver ended, for each of the `labels` that it solved for."""

    labels: Array
    optimality: Array
    iterations: Array
    converged: Array
    tol: float


class Fit(NamedTuple):
    scorer: Scorer
    convergence: Convergence | None = None
    terms: Array | None = None
    """[labels, 2]: each label's training loss and penalty. A binary task solved as one problem has one at 0."""
    facts: dict[str, float | int | str] | None = None
    """What else the user should see, such as the number of support vectors."""


class Statement(NamedTuple):
    """A method as Li and Yang write it: what a row costs at margin m, and what the weights cost."""

    loss: str
    penalty: str


class Method(ABC):
    name: str
    title: str
    settings: tuple[Setting, ...]
    weighting = "ltc"
    """How it wants texts: "ltc" or "counts". With "raw" it wants a table's own columns, and texts under ltc."""
    statement: Statement | None = None

    def unsuited_to(self, dataset: Dataset) -> str | None:
        """Why it cannot learn from this data, if it cannot."""
        return None

    def bytes_to_fit(self, examples: Examples) -> int:
        """The least memory for `fit`, where that may be more than tuning takes, so that a refusal comes first."""
        return 0

    @abstractmethod
    def grid(self, examples: Examples) -> Grid:
        """The default values to try for each setting, the likeliest first."""

    @abstractmethod
    def work(self, examples: Examples) -> float:
        """About what one fit costs. Squared hinge on one block of lanes costs 1 for each entry of the matrix."""

    @abstractmethod
    def held_out(self, examples: Examples, folds: Sequence[Fold], candidates: Sequence[Settings]) -> Plan:
        """Score each fold's held-out rows by a fit on its training rows, which may lack some labels."""

    @abstractmethod
    def fit(self, examples: Examples, settings: Settings, runner: Runner) -> Fit: ...

    @abstractmethod
    def restore(self, manifest: Manifest, arrays: Arrays, features: int, labels: int) -> Scorer:
        """A saved scorer, with its shapes and indices checked."""
