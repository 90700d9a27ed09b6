"""What a classifier must provide, for the tuner, the model file and the command line to know it."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product
from typing import NamedTuple, TypeAlias

import numpy as np

from sortal.arrays import Array, Matrix, Sparse, rows_by_column, sparse
from sortal.data.dataset import LabelledData, Labels
from sortal.features.view import Representation
from sortal.methods.pool import Pool
from sortal.methods.settings import Grid, Setting, Settings
from sortal.runners.threads import Runner
from sortal.scorers.base import Scorer
from sortal.solvers.linear.merging import Merged
from sortal.solvers.linear.problem import Design

THOUSANDS_OF_LABELS = 2000
SCOUTING = "scouting"
"""Among a candidate's settings, it says that a rough fit will do."""

Facts: TypeAlias = dict[str, float | int | str]


@dataclass(frozen=True)
class Examples:
    """Training rows as a matrix, with their labels."""

    matrix: Matrix
    """In float32, unless it is a table's own columns."""
    labels: Labels
    positive: int | None
    """The class of interest, if the task is binary."""
    seed: int = 0
    levels: Array | None = None
    """For a table's own columns: how many categories each has, or 0 if it holds numbers. NaN is missing."""
    label_rows: Array | None = None
    """Each label's own name as one more row, if the view knows what names mean."""
    memory: int = 2**62
    """The limit, for a method that can trade accuracy for room."""
    weights: Array | None = None
    """Each row's, if they are not all 1."""
    threads: int = 1
    """For a method whose folds must be fitted in step, inside one task."""
    pool: Pool | None = None
    """A list's texts and the unlabelled rows, for the method that learns from them."""

    @property
    def row_weights(self) -> Array:
        return np.ones(self.matrix.shape[0]) if self.weights is None else self.weights

    def uses(self, rows: Array) -> Array:
        """Each row's weight in a fit on `rows`, which may repeat some and lack others."""
        return np.asarray(np.bincount(rows, minlength=self.matrix.shape[0]) * self.row_weights)

    @cached_property
    def sparse(self) -> Sparse:
        return sparse(self.matrix)

    @cached_property
    def design(self) -> Design:
        return Design(self.sparse, seed=self.seed)

    @cached_property
    def merged(self) -> tuple[Merged, Design]:
        """The same problem with identical columns merged."""
        merged = Merged.of(self.sparse)
        return merged, Design(merged.matrix, seed=self.seed)

    @cached_property
    def members(self) -> list[Array]:
        """The rows that have each label."""
        return rows_by_column(self.labels.matrix)

    @property
    def entries(self) -> int:
        return int(self.matrix.size)

    @property
    def bytes_held(self) -> int:
        return int(
            (8 if isinstance(self.matrix, np.ndarray) and self.levels is None else 16) * self.entries
            + 64 * self.matrix.shape[0]
        )

    def with_labels(self, labels: Labels, positive: int | None) -> "Examples":
        """The same rows with these labels, which may be fewer. Work on the matrix alone is not done again."""
        if len(labels.names) == len(self.labels.names):
            return self
        fewer = replace(self, labels=labels, positive=positive, label_rows=None)
        vars(fewer).update({name: one for name, one in vars(self).items() if name in ("sparse", "design", "merged")})
        return fewer

    def take(self, rows: Array) -> "Examples":
        """These rows. Every label keeps its column, even if none of them has it."""
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, matrix=self.matrix[rows], labels=self.labels.take(rows), weights=weights)


class Fold(NamedTuple):
    training: Array
    """The rows to fit on. They need not be all the others, and over-sampling repeats some."""
    held_out: Array


class ScoreBlock(NamedTuple):
    """Held-out scores, as columns. Each is for one candidate, fold and label, in the order of the fold's rows."""

    candidates: Array
    folds: Array
    labels: Array
    scores: Array
    """[columns, rows], in float32. Where a fold is shorter than others, the end of its column is ignored."""
    objective: Array | None = None
    """[columns, 2]: the training loss and the penalty of the fit behind each column, if the method has them."""

    settled: dict[int, Settings] | None = None
    """By candidate, settings that its fits found for themselves."""

    @classmethod
    def of_folds(cls, candidate: int, scores: Sequence[Array]) -> "ScoreBlock":
        """A block from one candidate's [rows, labels] scores on each fold."""
        count, longest = scores[0].shape[1], max(map(len, scores))
        columns = np.concatenate([np.pad(own, ((0, longest - len(own)), (0, 0))).T for own in scores], dtype=np.float32)
        folds, labels = np.divmod(np.arange(len(columns)), count)
        return cls(np.full(len(columns), candidate), folds, labels, np.ascontiguousarray(columns))

    @classmethod
    def of_fold(cls, fold: int, scores: dict[int, Array], objective: dict[int, Array] | None = None) -> "ScoreBlock":
        """A block from each candidate's [rows, labels] scores on one fold, and its [labels, 2] losses and penalties."""
        count = next(iter(scores.values())).shape[1]
        return cls(
            np.repeat(list(scores), count),
            np.full(len(scores) * count, fold),
            np.tile(np.arange(count), len(scores)),
            np.ascontiguousarray(np.concatenate([block.T for block in scores.values()]), np.float32),
            np.concatenate([objective[candidate] for candidate in scores]) if objective else None,
        )


class Plan(NamedTuple):
    """Tasks that between them give a column of scores for every candidate, fold and label."""

    tasks: Sequence[Callable[[], ScoreBlock]]
    task_bytes: int


def grouped(candidates: Iterable[Settings], key: Callable[[Settings], object]) -> list[dict[int, Settings]]:
    """The candidates by their numbers, in groups that have the same key and so can share work."""
    groups = defaultdict[object, dict[int, Settings]](dict)
    for number, settings in enumerate(candidates):
        groups[key(settings)][number] = settings
    return list(groups.values())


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
    objective: Array | None = None
    """[labels, 2]: each label's training loss and penalty. A binary task solved as one problem has one at 0."""
    facts: Facts | None = None
    """What else the user should see, such as the number of support vectors."""


class Statement(NamedTuple):
    """A method as Li and Yang write it: what a row costs at margin m, and what the weights cost."""

    loss: str
    penalty: str


class Method(ABC):
    name: str
    title: str
    settings: tuple[Setting, ...]
    representation = Representation.TF_IDF
    statement: Statement | None = None
    pairwise = False
    """Whether it compares rows with rows, and so is slow on many."""
    takes_weights = True
    for_tables = False
    """If so, it can take terms, but on any real amount of text it is slow and no better."""

    def family(self, settings: Settings) -> str:
        """The name of a candidate's family. A blend takes at most one member from each family on each view."""
        return self.name

    def unsuited_to(self, dataset: LabelledData) -> str | None:
        """Why it cannot learn from this data, if it cannot."""
        return None

    def bytes_to_fit(self, examples: Examples) -> int:
        """The least memory for `fit`, where that may be more than tuning takes, so that a refusal comes first."""
        return 0

    @abstractmethod
    def grid(self, examples: Examples) -> Grid:
        """The default values to try for each setting, the likeliest first."""

    def work(self, examples: Examples) -> float:
        """About what one fit costs. Squared hinge on one block of lanes costs 1 for each entry of the matrix."""
        return examples.entries

    def held_out(self, examples: Examples, folds: Sequence[Fold], candidates: Sequence[Settings]) -> Plan:
        """Tasks that score each fold's held-out rows by a fit on its training rows, which may lack some labels.

        This default makes each fit on its own. A method overrides it to share work among them.
        """

        def score(number: int, candidate: int) -> ScoreBlock:
            fit = self.fit(examples.take(folds[number].training), candidates[candidate], Runner(1))
            scores = {candidate: fit.scorer.scores(examples.matrix[folds[number].held_out])}
            return ScoreBlock.of_fold(number, scores, None if fit.objective is None else {candidate: fit.objective})

        pairs = product(range(len(folds)), range(len(candidates)))
        return Plan([partial(score, *pair) for pair in pairs], max(self.bytes_to_fit(examples), examples.bytes_held))

    @abstractmethod
    def fit(self, examples: Examples, settings: Settings, runner: Runner) -> Fit: ...
