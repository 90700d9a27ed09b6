"""kNN as an estimator."""

from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from sortal.arrays import Array, Sparse
from sortal.estimators.conventions import Classifier, as_rows, runner_for
from sortal.methods.neighbours import K, usual_distance
from sortal.methods.settings import choice
from sortal.scorers.neighbour_search import DISTANCES
from sortal.scorers.neighbours import NeighbourScorer

_QUERIES_A_TASK = 512


@dataclass(repr=False, eq=False)
class NeighborsClassifier(Classifier):
    """The `k` nearest training rows vote: each with its cosine, or equally under the Euclidean distance.

    With a label matrix, a row gets the labels that have more than half of the vote.

    Parameters
    ----------
    k : int
        If there are fewer training rows, all of them vote.
    distance : {"auto", "cosine", "euclidean"}
        "auto" is the cosine if no value is negative, and the rows have unit length or 1,000 columns or more.
    n_jobs : int or None
        Threads, where −1 is every core. They do not change the result.

    Attributes
    ----------
    distance_ : str
        The one in use.
    """

    k: int = 5
    distance: str = "auto"
    _: KW_ONLY
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any) -> Self:
        k, distance = K.parse(self.k), choice(("auto", *DISTANCES))("distance", self.distance)
        rows, truth = self._training_data(X, y)
        self.distance_ = usual_distance(rows) if distance == "auto" else distance
        self._scorer = NeighbourScorer.of(rows, truth, np.arange(rows.shape[1]), k, self.distance_, binary=False)
        _ = self._scorer.index  # Built once here, not by each thread.
        return self

    def predict_proba(self, X: Any) -> Array:
        """Each label's share of the vote. A negative cosine is no vote, and with no votes the share is the prior."""
        rows = as_rows(self._new_data(X))
        firsts = range(0, rows.shape[0], _QUERIES_A_TASK)
        tasks = (partial(self._shares, rows[first : first + _QUERIES_A_TASK]) for first in firsts)
        return np.concatenate(list(runner_for(self.n_jobs).run(tasks)))

    def _scores(self, X: Any) -> Array:
        """Each label's share of the vote, less a half."""
        return self.predict_proba(X) - 0.5

    def training_loss(self, X: Any) -> Array:
        """Queries by labels. kNN has an objective for each query, and this is its first term."""
        return self._terms(X)[..., 0]

    def penalty(self, X: Any) -> Array:
        """Queries by labels: the second term."""
        return self._terms(X)[..., 1]

    def _terms(self, X: Any) -> Array:
        rows = as_rows(self._new_data(X))
        return self._scorer.objective_at(rows)

    def _shares(self, rows: Sparse) -> Array:
        found, votes = self._scorer.neighbours(rows)
        votes, truth = np.maximum(votes, 0, dtype=np.float64), self._scorer.truth
        totals = votes.sum(axis=1, keepdims=True)
        shares = self._scorer.tally(found, votes, truth) / np.where(totals > 0, totals, 1)
        return np.where(totals > 0, np.minimum(shares, 1), truth.sum(axis=0) / truth.shape[0])
