"""Multinomial naive Bayes: θ = (α + F) / (αp + S), from a label's term counts F, their sum S and p terms.

With β = log θ, that minimises Li and Yang's formula 16 (α = 0) or 17 (α = 1).
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sortal.arrays import Array, Arrays, Manifest, Sparse, stored
from sortal.errors import InputError
from sortal.methods.base import Examples, Fit, Scorer, Statement
from sortal.methods.closed_form import BlockScores, ClosedForm, label_blocks, memberships
from sortal.methods.once import Once
from sortal.methods.selection import SELECTION_SETTINGS, Kept, Selector, selection_grid
from sortal.methods.settings import Grid, Setting, Settings, ladder, number
from sortal.methods.stored_rows import in_chosen_columns, restored_columns, restored_rows, saved_rows
from sortal.reading.dataset import Dataset
from sortal.runners.threads import Runner, checkpoint

ALPHA = Setting("alpha", number("alpha", 0), 3, (1e-4, 30))
_FLOOR = 1e-10  # In place of θ = 0, which would give most texts a probability of zero under every label.
_LOG_PRIOR_OF_UNSEEN = -1e9
_DENSE_FROM = 0.03  # The share of nonzero weights from which a dense product is the faster one.


class Rivals(NamedTuple):
    """For each row: its likeliest label, that label's log joint probability, and the log of the others' sum."""

    leader: Array
    best: Array
    rest: Array

    @classmethod
    def among(cls, rows: int, blocks: Iterable[tuple[slice, Array]]) -> "Rivals":
        leader, best, rest = np.zeros(rows, np.intp), np.full(rows, -np.inf), np.full(rows, -np.inf)
        for block, joint in blocks:
            places, highest, others = joint.argmax(axis=1), joint.max(axis=1), joint.copy()
            others[np.arange(rows), places] = np.minimum(best, highest)
            leader, best = np.where(highest > best, places + block.start, leader), np.maximum(best, highest)
            shift = np.maximum(others.max(axis=1), np.finfo(float).min)
            total = np.exp(others - shift[:, None]).sum(axis=1)
            rest = np.logaddexp(rest, shift + np.log(total, out=np.full(rows, -np.inf), where=total > 0))
        return cls(leader, best, np.where(np.isfinite(rest), rest, best))  # A lone label has no rival.

    def log_odds(self, block: slice, joint: Array) -> Array:
        """log(P / (1 − P)) of the normalised posterior P, exact even where P rounds to 0 or 1."""
        log_posterior = joint - np.logaddexp(self.best, self.rest)[:, None]
        # Only the leader can have more than a half.
        odds = log_posterior - np.log1p(-np.minimum(np.exp(log_posterior), 0.5))
        leads = self.leader[:, None] == np.arange(block.start, block.stop)
        return np.where(leads, (self.best - self.rest)[:, None], odds)


@dataclass(frozen=True)
class BayesScorer:
    """log θ is `base` for a term that the label has not seen, and `excess` more for one that it has."""

    columns: Array
    excess: Sparse
    """Labels by `columns`."""
    base: Array
    log_priors: Array

    def log_joint(self, counts: Sparse, block: slice) -> Array:
        """From counts that are already cut down to `columns`."""
        checkpoint()
        excess = self.excess[block].T
        if excess.nnz >= _DENSE_FROM * excess.shape[0] * excess.shape[1]:
            seen = counts @ excess.toarray(order="C")
        else:
            seen = (counts @ excess).toarray()
        lengths = counts @ np.ones(counts.shape[1])
        return np.asarray(seen + np.outer(lengths, self.base[block]) + self.log_priors[block])

    def log_odds(self, matrix: Sparse) -> Array:
        counts, labels = in_chosen_columns(matrix, self.columns), len(self.base)
        joint = np.hstack([self.log_joint(counts, block) for block in label_blocks(labels, len(self.columns))])
        return Rivals.among(len(joint), [(slice(0, labels), joint)]).log_odds(slice(0, labels), joint)

    def scores(self, matrix: Sparse) -> Array:
        return _as_scores(self.log_odds(matrix))

    def save(self) -> tuple[Manifest, Arrays]:
        own = {"columns": self.columns, "base": self.base, "log_priors": self.log_priors}
        return {}, own | saved_rows("excess", self.excess)


def _as_scores(log_odds: Array) -> Array:
    """Log-odds grow with a text's length. This keeps their order and sign, and suits one calibration curve."""
    return np.asarray(np.arcsinh(log_odds), np.float32)


class TermCounts:
    """How often each label's rows hold each kept term. Every `alpha` starts from these."""

    def __init__(self, matrix: Sparse, truth: Sparse, kept: Kept, weights: Array | None = None) -> None:
        self.columns = kept.union(matrix.shape[1])
        rows, members = in_chosen_columns(matrix, self.columns).astype(np.float64), memberships(truth, weights)
        self._counts = members @ rows
        self._counts.eliminate_zeros()
        sizes = members.sum(axis=1)
        unseen = np.full(len(sizes), _LOG_PRIOR_OF_UNSEEN)
        self._log_priors = np.log(sizes / (sizes.sum() or 1), out=unseen, where=sizes > 0)
        self._own: Array | None = None
        if kept.ranked is not None and kept.by_label:
            self._own = np.searchsorted(self.columns, np.sort(kept.ranked, axis=1))
            self._overall = (np.ones(rows.shape[0]) if weights is None else weights) @ rows

    def estimate(self, alpha: float) -> tuple[BayesScorer, Array]:
        """The scorer, and each label's training loss and penalty."""
        if self._own is None:
            excess, base, terms = _log_thetas(self._counts, alpha)
            return BayesScorer(self.columns, excess, base, self._log_priors), terms
        # Likelihoods of different terms cannot be compared, but their ratios to all rows' likelihood can.
        labels, width = self._own.shape
        own_counts = self._counts[np.repeat(np.arange(labels), width), self._own.ravel()]
        excess, base, terms = _log_thetas(csr_array(np.reshape(own_counts, (labels, width))), alpha)
        usual_excess, usual_base, _ = _log_thetas(csr_array(self._overall[self._own]), alpha)
        ratios = (excess - usual_excess).toarray() + (base - usual_base)[:, None]
        weights = csr_array((ratios.ravel(), self._own.ravel(), width * np.arange(labels + 1)), self._counts.shape)
        return BayesScorer(self.columns, weights, np.zeros(labels), self._log_priors), terms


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
    weighting = "counts"
    statement = Statement("−m on positives", "(alpha·p + S)·‖e^β‖₁ + alpha·‖β‖₁")

    def unsuited_to(self, dataset: Dataset) -> str | None:
        if dataset.matrix is not None:
            return "it needs counts, and the matrix has negative values" if dataset.matrix.min() < 0 else None
        if not dataset.texts:
            return "it counts terms, and there is no text"
        return "it counts terms, and cannot use numeric columns" if dataset.numbers else None

    def grid(self, examples: Examples) -> Grid:
        return {"alpha": ladder(0.1, 3), **selection_grid(examples, [4000, 1000])}

    def work(self, examples: Examples) -> float:
        return float(0.02 * len(examples.members) * (examples.entries + 30 * examples.matrix.shape[0]))

    def prepare(self, training: Examples, queries: Sparse, kept: Kept, candidates: Sequence[Settings]) -> BlockScores:
        counts = _term_counts(training, kept)
        queries, fits = in_chosen_columns(queries, counts.columns), [counts.estimate(c["alpha"]) for c in candidates]
        rows, labels = queries.shape[0], training.labels.matrix.shape[1]

        def rivals_under(scorer: BayesScorer) -> Rivals:
            blocks = label_blocks(labels, rows + len(counts.columns))
            return Rivals.among(rows, ((block, scorer.log_joint(queries, block)) for block in blocks))

        # Where the labels come in several blocks, normalising takes a pass of its own.
        all_rivals = Once(lambda: [rivals_under(scorer) for scorer, _ in fits])

        def score(block: slice) -> list[tuple[Array, Array | None]]:
            found: list[tuple[Array, Array | None]] = []
            for index, (scorer, terms) in enumerate(fits):
                joint = scorer.log_joint(queries, block)
                rivals = Rivals.among(rows, [(block, joint)]) if joint.shape[1] == labels else all_rivals()[index]
                found.append((_as_scores(rivals.log_odds(block, joint)), terms[block]))
            return found

        return score

    def fit(self, examples: Examples, settings: Settings, runner: Runner) -> Fit:
        runner.memory.require("The final fit", 3 * examples.bytes_held)
        counts = _term_counts(examples, Selector(examples, [settings]).kept(settings))
        scorer, terms = counts.estimate(settings["alpha"])
        return Fit(scorer, terms=terms)

    def restore(self, manifest: Manifest, arrays: Arrays, features: int, labels: int) -> Scorer:
        columns = restored_columns(arrays, features)
        excess = restored_rows(arrays, "excess", np.float64, labels, len(columns))
        base, log_priors = (stored(arrays, name, np.float64, labels) for name in ("base", "log_priors"))
        return BayesScorer(columns, excess, base, log_priors)


def _term_counts(examples: Examples, kept: Kept) -> TermCounts:
    if examples.matrix.data.min(initial=0) < 0:
        raise InputError(
            "nb needs counts, and these features have negative values. Choose another method, such as kde."
        )
    return TermCounts(examples.matrix, examples.labels.matrix, kept)
