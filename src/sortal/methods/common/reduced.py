"""What the methods that need a few dense columns share: a reduction fitted on their own rows."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, cast

import numpy as np
from scipy.sparse import csr_array, issparse

from sortal.arrays import Array, Matrix, Sparse
from sortal.data.dataset import LabelledData
from sortal.features.terms.chi_square import term_scores, top_terms
from sortal.methods.base import Convergence, Examples, Facts, Fit, Fold, Method, Plan, ScoreBlock, grouped
from sortal.methods.settings import Grid, Settings
from sortal.runners.blas_threads import one_blas_thread
from sortal.runners.threads import Runner, checkpoint
from sortal.scorers.reduced import ReducedScorer, Reduction, Rule
from sortal.scorers.registry import scorer_of

NEVER = -1e30
"""The log prior of a class that a fit did not see."""

_FEATURES_BY_CHI_SQUARE = 500
_FEATURES_FOR_SVD = 20_000  # Its axes are saved, and rarer terms barely move them.
_SPARE_AXES = 10
_POWER_ITERATIONS = 3


@dataclass(frozen=True)
class Sample:
    """Dense rows, each of one of `count` classes. A class may have no row."""

    rows: Array
    classes: Array
    count: int
    weights: Array
    levels: Array
    """As in `Examples`."""

    @classmethod
    def of(
        cls, rows: Array, classes: Array, count: int, weights: Array | None = None, levels: Array | None = None
    ) -> "Sample":
        levels = np.zeros(rows.shape[1], int) if levels is None else levels
        if weights is None:
            return cls(rows, classes, count, np.ones(len(rows)), levels)
        return cls(rows[weights > 0], classes[weights > 0], count, weights[weights > 0], levels)

    @property
    def members(self) -> list[Array]:
        return [np.flatnonzero(self.classes == label) for label in range(self.count)]

    @property
    def log_priors(self) -> Array:
        shares = np.bincount(self.classes, self.weights, self.count) / self.weights.sum()
        return np.asarray(np.log(shares, out=np.full(self.count, NEVER), where=shares > 0))


class RuleFit(NamedTuple):
    rule: Rule
    convergence: Convergence | None = None
    facts: Facts | None = None


class ReducedMethod(Method):
    for_tables = True
    components = 200
    """How many the SVD keeps."""

    @abstractmethod
    def fit_rules(self, sample: Sample, candidates: Sequence[Settings]) -> Iterator[RuleFit]:
        """A fit for each candidate, in order."""

    @abstractmethod
    def rule_work(self, rows: int, width: int, labels: int) -> float: ...

    def rule_bytes(self, rows: int, width: int, labels: int) -> int:
        return 8 * (4 * rows * width + 6 * width * width + 4 * rows * labels)

    def widest(self, labels: int) -> int:
        """The most columns that it takes as they are."""
        return 1000

    def unsuited_to(self, dataset: LabelledData) -> str | None:
        if dataset.labels.kind.multi_label:
            return "it needs one class a row, and these rows have lists of labels"
        return None

    def reduction_grid(self, examples: Examples) -> Grid:
        """The values of `top_features` to try. For a wide matrix, the search chooses between χ² alone and an SVD."""
        features, widest = examples.matrix.shape[1], self.widest(len(examples.members))
        if features <= widest or examples.levels is not None:
            return {"top_features": ("all",)}
        many = _FEATURES_FOR_SVD if features > _FEATURES_FOR_SVD else "all"
        return {"top_features": (many, min(_FEATURES_BY_CHI_SQUARE, widest))}

    def work(self, examples: Examples) -> float:
        (rows, features), labels = examples.matrix.shape, len(examples.members)
        width, reducing = features, 0.0
        if features > self.widest(labels) and examples.levels is None:
            width = min(self.components, self.widest(labels))
            reducing = width * (examples.entries / 10 + min(features, _FEATURES_FOR_SVD) * width / 200)
        return reducing + self.rule_work(rows, width, labels)

    def held_out(self, examples: Examples, folds: Sequence[Fold], candidates: Sequence[Settings]) -> Plan:
        def score(number: int, group: dict[int, Settings]) -> ScoreBlock:
            fold = folds[number]
            fits, rows = self._fits(examples.take(fold.training), list(group.values())), examples.matrix[fold.held_out]
            with one_blas_thread():
                scores = {index: fit.scorer.scores(rows) for index, fit in zip(group, fits, strict=True)}
            return ScoreBlock.of_fold(number, scores)

        groups = grouped(candidates, lambda one: one["top_features"])
        tasks = [partial(score, number, group) for group in groups for number in range(len(folds))]
        return Plan(tasks, max(self._bytes_needed(examples, one["top_features"]) for one in candidates))

    def fit(self, examples: Examples, settings: Settings, runner: Runner) -> Fit:
        runner.within_memory(
            "The final fit", examples.bytes_held, self._bytes_needed(examples, settings["top_features"])
        )
        runner.progress.start("Fitting on all rows")
        with one_blas_thread():
            return next(self._fits(examples, [settings]))

    def _fits(self, examples: Examples, candidates: Sequence[Settings]) -> Iterator[Fit]:
        """A fit for each candidate. They all have the same `top_features`."""
        labels = examples.labels.matrix.shape[1]
        widest = self.widest(labels)
        reduction = fit_reduction(examples, candidates[0]["top_features"], widest, min(self.components, widest))
        levels = None if examples.levels is None else examples.levels[reduction.kept]
        sample = Sample.of(
            reduction.apply(examples.matrix), examples.labels.matrix.indices, labels, examples.weights, levels
        )
        scorer = cast(type[ReducedScorer], scorer_of(self.name))
        for fit in self.fit_rules(sample, candidates):
            checkpoint()
            facts: Facts = {**(fit.facts or {}), "reduction": reduction.described(examples.matrix.shape[1])}
            yield Fit(scorer(reduction, fit.rule), fit.convergence, facts=facts)

    def _bytes_needed(self, examples: Examples, top_features: int | str) -> int:
        (rows, features), labels = examples.matrix.shape, len(examples.members)
        width, reducing = features if isinstance(top_features, str) else min(features, top_features), 0
        if width > self.widest(labels) and examples.levels is None:
            width, reducing = min(self.components, self.widest(labels)), 40 * self.components * width
        return int(2 * examples.bytes_held + reducing + self.rule_bytes(rows, width, labels))


def singular_axes(matrix: Matrix, count: int, seed: int) -> Array:
    """The leading right singular vectors, as columns, by subspace iteration (Halko, Martinsson and Tropp 2011)."""
    matrix = matrix.astype(np.float64)
    images = np.random.default_rng(seed).standard_normal((matrix.shape[0], min(count + _SPARE_AXES, *matrix.shape)))
    for _ in range(1 + _POWER_ITERATIONS):
        checkpoint()
        basis = np.linalg.qr(matrix.T @ images).Q
        images = matrix @ basis
    squares, turns = np.linalg.eigh(images.T @ images)
    rank = max(1, int((squares > 1e-10 * squares[-1]).sum()))
    return np.asarray(basis @ turns[:, ::-1][:, : min(count, rank)])


def _presence(matrix: Matrix) -> Sparse:
    """Which features each row has, for χ².

    χ² counts rows that have a feature. A number is never absent, so it counts where it is above its mean.
    """
    if issparse(matrix):
        return matrix > 0
    return csr_array(matrix > np.nansum(matrix, axis=0) / np.maximum((~np.isnan(matrix)).sum(axis=0), 1))


def fit_reduction(examples: Examples, top_features: int | str, widest: int, components: int) -> Reduction:
    """The reduction, in which more than `widest` columns become `components`, unless they are a table's own."""
    matrix = examples.matrix
    kept = np.arange(matrix.shape[1])
    if not isinstance(top_features, str) and top_features < len(kept):
        kept = top_terms(term_scores(_presence(matrix), examples.labels.matrix), top_features)
    if len(kept) <= widest or examples.levels is not None:
        return Reduction(kept)
    return Reduction(kept, singular_axes(matrix[:, kept], components, examples.seed).astype(np.float32))
