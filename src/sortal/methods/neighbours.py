"""kNN. A query x has its own βₓ for each label: the sum of the label's rows among the k nearest to x.

That minimises Li and Yang's formula 7, and under the cosine the score x·βₓ is the sum of those rows' cosines.
Under the Euclidean distance a dot product says nothing of nearness, so each neighbour has one vote.
"""

from collections.abc import Sequence

import numpy as np

from sortal.arrays import Array, Sparse
from sortal.methods.base import Examples, Fit, Statement
from sortal.methods.common.closed_form import BlockScores, ClosedForm
from sortal.methods.common.selection import (
    SELECTION_SETTINGS,
    SelectedTerms,
    Selector,
    looks_like_terms,
    selection_grid,
)
from sortal.methods.settings import Grid, Setting, Settings, choice
from sortal.option_table import between
from sortal.runners.threads import Runner
from sortal.scorers.neighbour_search import DISTANCES
from sortal.scorers.neighbours import NeighbourScorer

K = Setting("k", between(1, 1e9, int), 2, (1, 400))
DISTANCE = Setting("distance", choice(DISTANCES))
_USUAL_KS = (20, 40, 10, 80, 5, 3, 1)


def usual_distance(matrix: Sparse) -> str:
    return "cosine" if looks_like_terms(matrix) else "euclidean"


class Neighbours(ClosedForm):
    name, title = "knn", "k nearest neighbours"
    settings = (K, DISTANCE, *SELECTION_SETTINGS)
    pairwise, takes_weights = True, False
    statement = Statement("−m on the positives among the k nearest", "½·‖βₓ‖²")

    def grid(self, examples: Examples) -> Grid:
        ks = tuple(k for k in _USUAL_KS if k == 1 or 2 * k <= examples.matrix.shape[0])
        return {"k": ks, "distance": (usual_distance(examples.sparse),), **selection_grid(examples, [2000])}

    def work(self, examples: Examples) -> float:
        rows, sizes = examples.matrix.shape[0], np.bincount(examples.sparse.indices).astype(np.float64)
        # A fifth of the rows are queries, and a step costs about a fiftieth of an entry of a block of lanes.
        return float((np.minimum(sizes, rows / 8) @ sizes + rows * rows) / 250)

    def bytes_a_query(self, examples: Examples, candidates: Sequence[Settings]) -> int:
        return int(24 * min(max(candidate["k"] for candidate in candidates), examples.matrix.shape[0]))

    def prepare(
        self, training: Examples, queries: Sparse, selected: SelectedTerms, candidates: Sequence[Settings]
    ) -> BlockScores:
        searches = {}
        for distance in {candidate["distance"] for candidate in candidates}:
            most = max(candidate["k"] for candidate in candidates if candidate["distance"] == distance)
            scorer = _scorer(training, selected, most, distance)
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
        selected = Selector(examples, [settings]).select(settings)
        return Fit(_scorer(examples, selected, settings["k"], settings["distance"]))


def _scorer(examples: Examples, selected: SelectedTerms, k: int, distance: str) -> NeighbourScorer:
    columns = selected.union(examples.matrix.shape[1])  # All labels share one set of neighbours.
    return NeighbourScorer.of(
        examples.sparse, examples.labels.matrix, columns, k, distance, examples.positive is not None
    )


KNN = Neighbours()
