"""Multinomial naive Bayes: θ = (α + F) / (αp + S), from a label's term counts F, their sum S and p terms.

With β = log θ, that minimises Li and Yang's formula 16 (α = 0) or 17 (α = 1).
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from sortal.arrays import Array, Sparse
from sortal.data.dataset import LabelledData
from sortal.errors import InputError
from sortal.features.view import Representation
from sortal.methods.base import Examples, Fit, Statement
from sortal.methods.common.closed_form import BlockScores, ClosedForm, memberships
from sortal.methods.common.selection import SELECTION_SETTINGS, SelectedTerms, Selector, selection_grid
from sortal.methods.settings import Grid, Setting, Settings, at_least, ladder
from sortal.runners.once import Once
from sortal.runners.threads import Runner
from sortal.scorers.labels import label_blocks
from sortal.scorers.naive_bayes import BayesScorer, LogNormaliser, compressed
from sortal.scorers.stored_rows import in_chosen_columns

ALPHA = Setting("alpha", at_least(0), 3, (1e-4, 30))
_FLOOR = 1e-10  # In place of θ = 0, which would give most texts a probability of zero under every label.
_LOG_PRIOR_OF_UNSEEN = -1e9


class TermCounts:
    """How often each label's rows hold each kept term. Every `alpha` starts from these."""

    def __init__(self, matrix: Sparse, truth: Sparse, selected: SelectedTerms, weights: Array | None = None) -> None:
        self.columns = selected.union(matrix.shape[1])
        rows, members = in_chosen_columns(matrix, self.columns).astype(np.float64), memberships(truth, weights)
        self._counts = members @ rows
        self._counts.eliminate_zeros()
        sizes = members.sum(axis=1)
        unseen = np.full(len(sizes), _LOG_PRIOR_OF_UNSEEN)
        self._log_priors = np.log(sizes / (sizes.sum() or 1), out=unseen, where=sizes > 0)
        self._own: Array | None = None
        if selected.ranked is not None and selected.by_label:
            self._own = np.searchsorted(self.columns, np.sort(selected.ranked, axis=1))
            self._overall = (np.ones(rows.shape[0]) if weights is None else weights) @ rows

    def estimate(self, alpha: float) -> tuple[BayesScorer, Array]:
        """The scorer, and each label's training loss and penalty."""
        if self._own is None:
            excess, base, objective = _log_thetas(self._counts, alpha)
            return BayesScorer(self.columns, excess, base, self._log_priors), objective
        # Likelihoods of different terms cannot be compared, but their ratios to all rows' likelihood can.
        labels, width = self._own.shape
        own_counts = self._counts[np.repeat(np.arange(labels), width), self._own.ravel()]
        excess, base, objective = _log_thetas(csr_array(np.reshape(own_counts, (labels, width))), alpha)
        usual_excess, usual_base, _ = _log_thetas(csr_array(self._overall[self._own]), alpha)
        ratios = (excess - usual_excess).toarray() + (base - usual_base)[:, None]
        weights = csr_array((ratios.ravel(), self._own.ravel(), width * np.arange(labels + 1)), self._counts.shape)
        return BayesScorer(self.columns, weights, np.zeros(labels), self._log_priors), objective


def _log_thetas(counts: Sparse, alpha: float) -> tuple[Sparse, Array, Array]:
    """`excess` and `base`, and each label's training loss and penalty. The floor plays no part in those two."""
    labels, width = counts.shape
    owners, masses = np.repeat(np.arange(labels), np.diff(counts.indptr)), alpha * width + counts.sum(axis=1)
    seen = np.log(counts.data + alpha) - np.log(masses[owners])
    base = np.log(alpha) - np.log(masses) if alpha else np.full(labels, np.log(_FLOOR))
    excess = csr_array((np.maximum(seen - base[owners], 0), counts.indices, counts.indptr), counts.shape)
    losses = -np.bincount(owners, counts.data * seen, labels)
    return excess, base, np.column_stack([losses, masses - alpha * (width * base + excess.sum(axis=1))])


class NaiveBayes(ClosedForm):
    name, title = "nb", "multinomial naive Bayes"
    settings = (ALPHA, *SELECTION_SETTINGS)
    representation = Representation.COUNTS
    statement = Statement("−m on positives", "(alpha·p + S)·‖e^β‖₁ + alpha·‖β‖₁")

    def unsuited_to(self, dataset: LabelledData) -> str | None:
        if dataset.matrix is not None:
            return "it needs counts, and the matrix has negative values" if dataset.matrix.min() < 0 else None
        if not dataset.texts:
            return "it counts terms, and there is no text"
        return "it counts terms, and cannot use numeric columns" if dataset.numbers else None

    def grid(self, examples: Examples) -> Grid:
        return {"alpha": ladder(0.1, 3), **selection_grid(examples, [4000, 1000])}

    def work(self, examples: Examples) -> float:
        return float(0.02 * len(examples.members) * (examples.entries + 30 * examples.matrix.shape[0]))

    def prepare(
        self, training: Examples, queries: Sparse, selected: SelectedTerms, candidates: Sequence[Settings]
    ) -> BlockScores:
        counts = _term_counts(training, selected)
        queries, fits = in_chosen_columns(queries, counts.columns), [counts.estimate(c["alpha"]) for c in candidates]
        rows, labels = queries.shape[0], training.labels.matrix.shape[1]

        def normaliser_of(scorer: BayesScorer) -> LogNormaliser:
            blocks = label_blocks(labels, rows + len(counts.columns))
            return LogNormaliser.among(rows, ((block, scorer.log_joint(queries, block)) for block in blocks))

        # Where the labels come in several blocks, normalising takes a pass of its own.
        normalisers = Once(lambda: [normaliser_of(scorer) for scorer, _ in fits])

        def score(block: slice) -> list[tuple[Array, Array | None]]:
            found: list[tuple[Array, Array | None]] = []
            for index, (scorer, objective) in enumerate(fits):
                joint = scorer.log_joint(queries, block)
                normaliser = (
                    LogNormaliser.among(rows, [(block, joint)]) if joint.shape[1] == labels else normalisers()[index]
                )
                found.append((compressed(normaliser.log_odds(block, joint)), objective[block]))
            return found

        return score

    def fit(self, examples: Examples, settings: Settings, runner: Runner) -> Fit:
        runner.memory.require("The final fit", 3 * examples.bytes_held)
        counts = _term_counts(examples, Selector(examples, [settings]).select(settings))
        scorer, objective = counts.estimate(settings["alpha"])
        return Fit(scorer, objective=objective)


def _term_counts(examples: Examples, selected: SelectedTerms) -> TermCounts:
    if examples.sparse.data.min(initial=0) < 0:
        raise InputError(
            "nb needs counts, and these features have negative values. Choose another method, such as kde."
        )
    return TermCounts(examples.sparse, examples.labels.matrix, selected, examples.weights)


NAIVE_BAYES = NaiveBayes()
