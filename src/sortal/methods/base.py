"""What a classifier must provide, for the tuner, the model file and the command line to know it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from sortal.arrays import Array, Arrays, Manifest, Sparse
from sortal.methods.settings import Grid, Setting, Settings
from sortal.reading.dataset import Labels
from sortal.runners.threads import Runner
from sortal.solvers.problem import Design


@dataclass(frozen=True)
class Examples:
    """Training rows as a matrix, with their labels."""

    matrix: Sparse
    labels: Labels
    positive: int | None
    """The class of interest, if the task is binary."""
    seed: int = 0

    @cached_property
    def design(self) -> Design:
        return Design(self.matrix, seed=self.seed)

    @cached_property
    def members(self) -> list[Array]:
        """The rows that have each label."""
        by_label = self.labels.matrix.tocsc()
        return np.split(by_label.indices, by_label.indptr[1:-1])

    @property
    def bytes_held(self) -> int:
        return int(16 * self.matrix.nnz + 64 * self.matrix.shape[0])


class Strips(NamedTuple):
    """Held-out scores. Strip s is for one candidate, one fold and one label, in the order of the fold's rows."""

    candidates: Array
    folds: Array
    labels: Array
    scores: Array
    """[strips, rows]. Where a fold is shorter than others, the end of its strip is ignored."""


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


class Method(ABC):
    name: str
    title: str
    settings: tuple[Setting, ...]
    weighting = "ltc"

    @abstractmethod
    def grid(self, labels: Labels) -> Grid:
        """The default values to try for each setting, the likeliest first."""

    @abstractmethod
    def work(self, examples: Examples) -> float:
        """About what one fit costs, in matrix entries that a squared-hinge block would solve meanwhile."""

    @abstractmethod
    def held_out(self, examples: Examples, folds: Sequence[Array], candidates: Sequence[Settings]) -> Plan:
        """Score each fold's rows by a fit on all other rows."""

    @abstractmethod
    def fit(self, examples: Examples, settings: Settings, runner: Runner) -> Fit: ...

    @abstractmethod
    def restore(self, manifest: Manifest, arrays: Arrays, features: int, labels: int) -> Scorer:
        """A saved scorer, with its shapes and indices checked."""
