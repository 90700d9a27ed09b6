"""A system's answers beside the truth, from which any metric follows under any weighting of the rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from sortal.arrays import Array, Sparse
from sortal.metrics.costs import Costs
from sortal.metrics.names import RANKING
from sortal.metrics.ranking import Ranking
from sortal.metrics.tally import Tally, ratio
from sortal.targets.kinds import TargetKind
from sortal.targets.levels import Levels, Paths, Tree

RATES = ("coverage", "accuracy_when_answered", "precision", "recall", "sensitivity", "specificity")
"""Those that are one count over another."""


class Answers(NamedTuple):
    """Both are rows by labels. `probabilities` may hold only each row's likeliest labels."""

    assigned: Sparse
    probabilities: Sparse

    @classmethod
    def stacked(cls, parts: list["Answers"]) -> "Answers":
        return cls(*(vstack(matrices, format="csr") for matrices in zip(*parts, strict=True)))

    def take(self, rows: Array | slice) -> "Answers":
        return Answers(self.assigned[rows], self.probabilities[rows])


def mean_one(weights: Array | None) -> Array | None:
    return None if weights is None else weights / weights.mean()


class Weighting(NamedTuple):
    """Several ways to weight the rows: in way w, row r counts `weights[w, units[r]]` times."""

    units: Array
    weights: Array


@dataclass(frozen=True)
class Scorecard:
    truth: Sparse
    answers: Answers
    kind: TargetKind
    positive: int | None = None
    """The class of interest, if the task is binary."""
    rankable: Array | None = None
    """A mask of the labels that the ranking metrics average over, if not all."""
    target: str | None = None
    """The rate that the system was told to meet: accuracy, precision or recall."""
    rejects: bool = False
    """Whether it may give no answer, though it has no target of accuracy."""
    weights: Array | None = None
    """Each row's, with a mean of 1."""
    costs: Costs | None = None
    paths: Paths | None = None
    """If answers may stop above their labels. Only those that do not are among the `answers`."""

    def take(self, rows: Array) -> "Scorecard":
        weights = None if self.weights is None else mean_one(self.weights[rows])
        paths = None if self.paths is None else self.paths.take(rows)
        return replace(self, truth=self.truth[rows], answers=self.answers.take(rows), weights=weights, paths=paths)

    def along(self, paths: Paths) -> "Scorecard":
        """The card with these answers."""
        return replace(self, answers=Answers(paths.assigned(self.tree), self.answers.probabilities), paths=paths)

    @property
    def tree(self) -> Tree:
        assert isinstance(self.kind, Levels)
        return self.kind.tree

    @cached_property
    def by_level(self) -> tuple[Array, Array, Array]:
        """[rows, levels]: masks of where the truth is known, of where it is answered too, and of where rightly."""
        tree, truth, paths = self.tree, self.truth.indices, self.paths
        if paths is None:
            best = np.asarray(self.answers.assigned.argmax(axis=1)).ravel()
            paths = Paths(best, np.zeros(0), tree.lengths[best] * np.diff(self.answers.assigned.indptr))

        def reached(labels: Array, depths: Array) -> Array:
            is_final = (depths == tree.lengths[labels]) & ~tree.is_parent[labels]  # A leaf stands for all below it.
            return np.asarray((np.arange(len(tree.at)) < depths[:, None]) | is_final[:, None])

        known = reached(truth, tree.lengths[truth])
        answered = known & reached(paths.best, paths.depths)
        return known, answered, answered & paths.hits(tree, truth)

    @cached_property
    def row_weights(self) -> Array:
        return np.ones(self.truth.shape[0]) if self.weights is None else self.weights

    @cached_property
    def tally(self) -> Tally:
        whole = self._tallies(self._unweighted)
        counts = (whole.hits, whole.assigned, whole.support, whole.rows, whole.exact_rows)
        hits, assigned, support, rows, exact_rows = (count[0] for count in counts)
        return Tally(hits, assigned, support, rows, exact_rows, self.kind)

    def value(self, metric: str) -> float:
        return float(self.values(metric, self._unweighted)[0])

    def values(self, metric: str, weighting: Weighting) -> Array:
        each_way = (way[weighting.units] * self.row_weights for way in weighting.weights)
        if metric in RANKING:
            return np.array([self._ranking.mean_area(metric, way) for way in each_way])
        if metric in self.kind.metrics:
            weighted = (self.answers.assigned.multiply(way[:, None]) for way in each_way)
            return np.array([self.kind.metrics[metric].measure(self.truth.T @ answers) for answers in weighted])
        if metric in RATES:
            return ratio(*self.rate_counts(metric, weighting))
        if metric == "mean_cost":
            assert self.costs is not None
            costs = self.costs.of_rows(self.truth, self.answers.assigned)
            return ratio(self._in_all(costs, weighting), self._in_all(1.0, weighting))
        return self._tallies(weighting).value(metric)

    def rate_counts(self, rate: str, weighting: Weighting | None = None) -> tuple[Array, Array]:
        """The numerator and the denominator of one of `RATES`, under each weighting."""
        weighting = weighting or self._unweighted
        if self.paths is not None and rate in ("coverage", "accuracy_when_answered"):
            hits, given = self.paths.at_the_end(self.paths.hits(self.tree, self.truth.indices)), self.paths.depths > 0
            counts = (given, np.ones(len(given))) if rate == "coverage" else (hits, given)
            return self._in_all(counts[0], weighting), self._in_all(counts[1], weighting)
        above, below = {
            "coverage": (self.answers.assigned, None),
            "accuracy_when_answered": (self.hits, self.answers.assigned),
            "precision": (self.hits, self.answers.assigned),
        }.get(rate, (self.hits, self.truth))
        label = None
        if self.positive is not None and rate not in ("coverage", "accuracy_when_answered"):
            label = 1 - self.positive if rate == "specificity" else self.positive

        def total(matrix: Sparse | None) -> Array:
            if matrix is None:
                return self._in_all(1.0, weighting)
            return self._in_all(np.diff((matrix if label is None else matrix[:, [label]]).indptr), weighting)

        return total(above), total(below)

    def brier_scores(self, weighting: Weighting) -> Array:
        """The probabilities' squared error, for each true label."""
        errors = self.answers.probabilities - self.truth.astype(np.float64)
        squares, true = errors.multiply(errors).sum(axis=1), np.diff(self.truth.indptr)
        return ratio(self._in_all(squares, weighting), self._in_all(true, weighting))

    def metrics(self, tuned_for: str) -> dict[str, Any]:
        """The figures that every result carries, with None for those that this truth leaves undefined."""
        found: dict[str, Any] = {
            name: self.value(name) if self.defines(name) else None for name in self.metric_names(tuned_for)
        }
        if isinstance(self.kind, Levels):
            counts = zip(self.kind.levels, *((self.row_weights @ mask).tolist() for mask in self.by_level), strict=True)
            found["levels"] = [
                {
                    "name": name,
                    "accuracy": right / given if given else None,
                    "coverage": given / known if known else None,
                }
                for name, known, given, right in counts
            ]
        if self.positive is None:
            return found
        classes, tally = [self.positive, 1 - self.positive], self.tally
        called = (
            self.truth[:, classes].T @ self.answers.assigned[:, classes].multiply(self.row_weights[:, None])
        ).toarray()
        # A row of a class that the system does not know is neither.
        (true_positives, false_negatives), (false_positives, true_negatives) = called.round().astype(int).tolist()
        confusion = {
            "true_positives": true_positives,
            "false_positives": false_positives,
            "false_negatives": false_negatives,
            "true_negatives": true_negatives,
        }
        if "coverage" in found:
            unanswered = (tally.support[classes] - called.sum(axis=1)).round().astype(int).tolist()
            confusion |= dict(zip(("positives_not_answered", "negatives_not_answered"), unanswered, strict=True))
        return {**found, "confusion": confusion}

    def metric_names(self, tuned_for: str) -> list[str]:
        names = ["micro_f1", "macro_f1", "accuracy", tuned_for, *(() if self.positive is None else RANKING)]
        names += ["precision", "recall"] * (self.kind.multi_label or self.target in ("precision", "recall"))
        if self.target == "accuracy" or (self.rejects and not self.kind.multi_label):
            names += ["coverage", "accuracy_when_answered"]
        names += ["mean_cost"] * (self.costs is not None) + ["sensitivity", "specificity"] * (self.positive is not None)
        return list(dict.fromkeys([*names, *self.kind.metrics]))

    def defines(self, metric: str) -> bool:
        """Whether the metric has a value on these rows. A ranking needs rows both with and without a label."""
        if metric in RATES:
            return bool(self.rate_counts(metric)[1][0] > 0)
        support = self.tally.support[self._ranked]
        return metric not in RANKING or bool(((support > 0) & (support < self.tally.rows * (1 - 1e-9))).any())

    @cached_property
    def hits(self) -> Sparse:
        return self.truth.multiply(self.answers.assigned).tocsr()

    @cached_property
    def exact(self) -> Array:
        """For each row, whether its labels are all right and none is missing."""
        hits, assigned, true = (np.diff(matrix.indptr) for matrix in (self.hits, self.answers.assigned, self.truth))
        return np.asarray((hits == assigned) & (hits == true))

    @property
    def _unweighted(self) -> Weighting:
        return Weighting(np.zeros(self.truth.shape[0], np.intp), np.ones((1, 1)))

    @property
    def _ranked(self) -> Array:
        if self.positive is not None:
            return np.array([self.positive])
        return np.arange(self.truth.shape[1]) if self.rankable is None else np.flatnonzero(self.rankable)

    @cached_property
    def _ranking(self) -> Ranking:
        return Ranking(self.truth[:, self._ranked], self.answers.probabilities[:, self._ranked])

    def _in_all(self, amounts: Array | float, weighting: Weighting) -> Array:
        """The weighted sum of each row's amount, under each weighting."""
        units, weights = weighting
        return np.asarray((weights * np.bincount(units, amounts * self.row_weights, weights.shape[1])).sum(axis=1))

    def _tallies(self, weighting: Weighting) -> Tally:
        units, weights = weighting
        shape = (self.truth.shape[1], weights.shape[1])

        def by_label(matrix: Sparse) -> Array:
            owners, amounts = (np.repeat(each, np.diff(matrix.indptr)) for each in (units, self.row_weights))
            return np.asarray(csr_array((amounts, (matrix.indices, owners)), shape) @ weights.T).T

        hits, assigned, support = map(by_label, (self.hits, self.answers.assigned, self.truth))
        return Tally(
            hits, assigned, support, self._in_all(1.0, weighting), self._in_all(self.exact, weighting), self.kind
        )
