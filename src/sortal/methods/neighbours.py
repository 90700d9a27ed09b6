"""kNN. A query x has its own βₓ for each label: the sum of the label's rows among the k nearest to x.

That minimises Li and Yang's formula 7, and under the cosine the score x·βₓ is the sum of those rows' cosines.
Under the Euclidean distance a dot product says nothing of nearness, so each neighbour has one vote.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from sortal.arrays import Array, Arrays, Manifest, Sparse, require
from sortal.methods.base import Examples, Fit, Scorer, Statement
from sortal.methods.closed_form import BlockScores, ClosedForm, as_leads
from sortal.methods.neighbour_search import DISTANCES, Index, at_unit_length
from sortal.methods.selection import SELECTION_SETTINGS, Kept, Selector, looks_like_terms, selection_grid
from sortal.methods.settings import Grid, Setting, Settings, choice, number
from sortal.methods.stored_rows import in_chosen_columns, restored_columns, restored_rows, saved_rows
from sortal.runners.threads import Runner, checkpoint

K = Setting("k", number("k", 1, 1e9, whole=True), 2, (1, 400))
DISTANCE = Setting("distance", choice("distance", DISTANCES))
_USUAL_KS = (20, 40, 10, 80, 5, 3, 1)
_NEIGHBOURS_A_CHUNK = 1 << 21


@dataclass(frozen=True)
class NeighbourScorer:
    columns: Array
    rows: Sparse
    """The training rows in `columns`; under the cosine, at unit length."""
    truth: Sparse
    k: int
    distance: str
    binary: bool

    @classmethod
    def of(cls, matrix: Sparse, truth: Sparse, kept: Kept, k: int, distance: str, binary: bool) -> "NeighbourScorer":
        """All labels share one set of neighbours, so selections made for each label are joined."""
        columns = kept.union(matrix.shape[1])
        return cls(columns, _comparable(matrix, columns, distance), truth, k, distance, binary)

    @cached_property
    def index(self) -> Index:
        return Index.of(self.rows, self.distance == "euclidean")

    def neighbours(self, matrix: Sparse) -> tuple[Array, Array]:
        """Each query's nearest training rows, nearest first, and their votes."""
        found, closeness = self.index.nearest(_comparable(matrix, self.columns, self.distance), self.k)
        return found, closeness if self.distance == "cosine" else np.ones_like(closeness)

    def tally(self, found: Array, votes: Array, truth: Sparse) -> Array:
        """Queries by the labels of `truth`."""
        count, k = found.shape
        ballots = csr_array((votes.ravel(), found.ravel(), k * np.arange(count + 1)), (count, truth.shape[0]))
        totals: Array = (ballots @ truth).toarray()
        return as_leads(totals) if self.binary else totals

    def scores(self, matrix: Sparse) -> Array:
        scores = np.empty((matrix.shape[0], self.truth.shape[1]), np.float32)
        for part in self.chunks(len(scores)):
            scores[part] = self.tally(*self.neighbours(matrix[part]), self.truth)
        return scores

    def terms_at(self, matrix: Sparse) -> Array:
        """[queries, labels, 2]: the training loss and the penalty at βₓ, which are −‖βₓ‖² and ½‖βₓ‖²."""
        squares = np.zeros((matrix.shape[0], self.truth.shape[1]))
        for part in self.chunks(len(squares)):
            for query, near in enumerate(self.neighbours(matrix[part])[0], part.start):
                checkpoint()
                squares[query] = (self.truth[near].T @ self.rows[near].astype(np.float64)).power(2).sum(axis=1)
        return np.stack([0 - squares, squares / 2], axis=-1)

    def chunks(self, queries: int) -> list[slice]:
        step = max(1, _NEIGHBOURS_A_CHUNK // min(self.k, self.rows.shape[0]))
        return [slice(first, first + step) for first in range(0, queries, step)]

    def save(self) -> tuple[Manifest, Arrays]:
        arrays = saved_rows("rows", self.rows) | saved_rows("truth", self.truth.astype(np.uint8))
        return {"k": self.k, "distance": self.distance, "binary": self.binary}, arrays | {"columns": self.columns}


def usual_distance(matrix: Sparse) -> str:
    return "cosine" if looks_like_terms(matrix) else "euclidean"


def _comparable(matrix: Sparse, columns: Array, distance: str) -> Sparse:
    chosen = in_chosen_columns(matrix, columns)
    return at_unit_length(chosen) if distance == "cosine" else chosen.astype(np.float32, copy=False)


class Neighbours(ClosedForm):
    name, title = "knn", "k nearest neighbours"
    settings = (K, DISTANCE, *SELECTION_SETTINGS)
    statement = Statement("−m on the positives among the k nearest", "½·‖βₓ‖²")

    def grid(self, examples: Examples) -> Grid:
        ks = tuple(k for k in _USUAL_KS if k == 1 or 2 * k <= examples.matrix.shape[0])
        return {"k": ks, "distance": (usual_distance(examples.matrix),), **selection_grid(examples, [2000])}

    def work(self, examples: Examples) -> float:
        rows, sizes = examples.matrix.shape[0], np.bincount(examples.matrix.indices).astype(np.float64)
        # A fifth of the rows are queries, and a step costs about a fiftieth of an entry of a block of lanes.
        return float((np.minimum(sizes, rows / 8) @ sizes + rows * rows) / 250)

    def bytes_a_query(self, examples: Examples, candidates: Sequence[Settings]) -> int:
        return int(24 * min(max(candidate["k"] for candidate in candidates), examples.matrix.shape[0]))

    def prepare(self, training: Examples, queries: Sparse, kept: Kept, candidates: Sequence[Settings]) -> BlockScores:
        searches = {}
        for distance in {candidate["distance"] for candidate in candidates}:
            most = max(candidate["k"] for candidate in candidates if candidate["distance"] == distance)
            scorer = _scorer(training, kept, most, distance)
            searches[distance] = scorer, *scorer.neighbours(queries)

        def score(block: slice) -> list[tuple[Array, Array | None]]:
            truth = training.labels.matrix[:, block]
            tallies: list[tuple[Array, Array | None]] = []
            for candidate in candidates:
                (scorer, found, votes), k = searches[candidate["distance"]], candidate["k"]
                tallies.append((scorer.tally(found[:, :k], votes[:, :k], truth), None))
            return tallies

        return score

    def fit(self, examples: Examples, settings: Settings, runner: Runner) -> Fit:
        runner.memory.require("The final fit", 3 * examples.bytes_held)
        kept = Selector(examples, [settings]).kept(settings)
        return Fit(_scorer(examples, kept, settings["k"], settings["distance"]))

    def restore(self, manifest: Manifest, arrays: Arrays, features: int, labels: int) -> Scorer:
        columns, k, binary = restored_columns(arrays, features), int(manifest["k"]), bool(manifest["binary"])
        rows = restored_rows(arrays, "rows", np.float32, None, len(columns))
        truth = restored_rows(arrays, "truth", np.uint8, rows.shape[0], labels).astype(bool)
        require(k >= 1 and rows.shape[0] >= 1, "there are no neighbours")
        require(manifest["distance"] in DISTANCES, "the distance is unknown")
        require(labels == 2 or not binary, "its task is in doubt")
        return NeighbourScorer(columns, rows, truth, k, manifest["distance"], binary)


def _scorer(examples: Examples, kept: Kept, k: int, distance: str) -> NeighbourScorer:
    return NeighbourScorer.of(examples.matrix, examples.labels.matrix, kept, k, distance, examples.positive is not None)
