"""Split one row's score for one label among its features, and among the training rows that a method keeps."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.sparse import issparse

from sortal.arrays import Array, Sparse
from sortal.errors import InputError
from sortal.methods.base import Scorer
from sortal.methods.kde import DensityRule
from sortal.methods.naive_bayes import BayesScorer
from sortal.methods.narrow import NarrowScorer
from sortal.methods.neighbours import NeighbourScorer
from sortal.methods.support_vectors import SupportVectors
from sortal.methods.weights import LinearScorer
from sortal.solvers.gram import Kernel, dense

_PATH_POINTS = 48
_ALONG_A_PATH = (
    "The kernel is not a sum, so each contribution is the score's slope in that feature, "
    "integrated along the line from an empty row to this one."
)
_BY_LEAVING_OUT = (
    "The components mix the features, so each contribution is what the score loses without that feature alone."
)


@dataclass(frozen=True)
class Question:
    """Why `label`? A method whose scores mean nothing alone compares it with `rival`, or else the average label."""

    row: Sparse
    """One row of the matrix that the scorer takes."""
    label: int
    rival: int | None

    def contrast(self, labels: int) -> Array:
        """A factor for each label, whose product with the labels' scores is the lead."""
        factors = np.full(labels, -1 / labels) if self.rival is None else -1.0 * (np.arange(labels) == self.rival)
        factors[self.label] += 1
        return factors


@dataclass(frozen=True)
class Witnesses:
    """Rows of the final fit."""

    rows: Array
    influences: Array
    truth: list[list[int]]
    vectors: Sparse
    columns: Array | None = None
    """The features that `vectors` has, if not all."""


@dataclass(frozen=True)
class Evidence:
    score: float
    intercept: float
    features: Array = field(default_factory=lambda: np.zeros(0, np.intp))
    amounts: Array = field(default_factory=lambda: np.zeros(0))
    is_lead: bool = False
    """Whether the score is the lead over the question's rival."""
    approximation: str | None = None
    witnesses: Witnesses | None = None


def evidence_for(scorer: Scorer, question: Question, most_witnesses: int | None) -> Evidence:
    match scorer:
        case LinearScorer():
            features, values = question.row.indices, question.row.data.astype(np.float64)
            amounts = values * dense(scorer.weights[features][:, [question.label]]).ravel()
            intercept = float(scorer.intercepts[question.label])
            return Evidence(intercept + float(amounts.sum()), intercept, features, amounts)
        case BayesScorer():
            return _bayes(scorer, question)
        case NeighbourScorer():
            return _neighbours(scorer, question, most_witnesses)
        case SupportVectors():
            return _kernel(scorer, question, most_witnesses)
        case NarrowScorer():
            return _narrow(scorer, question)
    raise InputError("This model's method gives no explanations.")


def rows_named(scorer: Scorer) -> int:
    """How many rows of the final fit, from the first, its witnesses are drawn from."""
    if isinstance(scorer, SupportVectors):
        return int(scorer.rows.max(initial=-1)) + 1
    return int(scorer.rows.shape[0]) if isinstance(scorer, NeighbourScorer) else 0


def _among(row: Sparse, columns: Array) -> tuple[Array, Array]:
    """The row's entries in some sorted columns: their places among those, and their values."""
    places = np.minimum(np.searchsorted(columns, row.indices), len(columns) - 1)
    kept = columns[places] == row.indices
    return places[kept], row.data[kept].astype(np.float64)


def _strongest(influences: Array, most: int | None) -> Array:
    return np.argsort(-np.abs(influences), kind="stable")[: np.count_nonzero(influences)][:most]


def _bayes(scorer: BayesScorer, question: Question) -> Evidence:
    contrast, (places, counts) = question.contrast(len(scorer.base)), _among(question.row, scorer.columns)
    amounts = counts * (contrast @ scorer.excess[:, places] + contrast @ scorer.base)
    intercept = float(contrast @ scorer.log_priors)
    return Evidence(intercept + float(amounts.sum()), intercept, scorer.columns[places], amounts, is_lead=True)


def _neighbours(scorer: NeighbourScorer, question: Question, most: int | None) -> Evidence:
    (near,), (votes,) = scorer.neighbours(question.row)
    truth, vectors = scorer.truth[near].toarray(), scorer.rows[near]
    sides = 2.0 * truth[:, question.label] - 1 if scorer.binary else 1.0 * truth[:, question.label]
    influences = sides * votes
    shown = _strongest(influences, most)
    labels = [np.flatnonzero(row).tolist() for row in truth[shown]]
    witnesses = Witnesses(near[shown], influences[shown], labels, vectors[shown], scorer.columns)
    found = Evidence(float(influences.sum()), 0.0, witnesses=witnesses)
    if scorer.distance != "cosine":  # A vote does not depend on any one feature.
        return found
    places, values = _among(question.row, scorer.columns)
    amounts = values / (np.linalg.norm(values) or 1) * (sides @ vectors[:, places])
    return replace(found, features=scorer.columns[places], amounts=amounts)


def problem_signs(scorer: SupportVectors, label: int, rival: int | None = None) -> Array:
    """For each two-class problem: 1 if the label is its positive side, −1 if its negative, else 0."""
    if scorer.classes is None:
        return np.asarray(1.0 * (np.arange(scorer.labels) == label))
    earlier, later = (scorer.classes[side] for side in np.triu_indices(len(scorer.classes), 1))
    signs = 1.0 * (later == label) - (earlier == label)
    return np.asarray(signs if rival is None else signs * ((earlier == rival) | (later == rival)))


def _kernel(scorer: SupportVectors, question: Question, most: int | None) -> Evidence:
    signs = problem_signs(scorer, question.label, question.rival)
    factors, bias = scorer.coefficients @ signs, float(scorer.intercepts @ signs)
    used = np.flatnonzero(factors)
    factors, vectors = factors[used], scorer.vectors[used].astype(np.float64)
    features, values = question.row.indices, question.row.data.astype(np.float64)
    shared = vectors[:, features]
    products, squares, square = shared @ values, (vectors * vectors).sum(axis=1), float(values @ values)

    # Integrated gradients (Sundararajan, Taly and Yan 2017), by Gauss–Legendre quadrature.
    nodes, weights = np.polynomial.legendre.leggauss(_PATH_POINTS)
    steps = np.concatenate([[0], (nodes + 1) / 2, [1]])[:, None]
    kernels, slopes = _along(scorer.kernel, steps * products, squares, steps**2 * square)
    pulls = factors * slopes[1:-1] * weights[:, None] / 2
    gradient = pulls.sum(axis=0) @ shared
    if scorer.kernel.name == "rbf":
        gradient = gradient - values * float((pulls * steps[1:-1]).sum())

    influences = factors * kernels[-1]
    shown = _strongest(influences, most)
    labels = [_labels_of_vector(scorer, vector) for vector in used[shown].tolist()]
    return Evidence(
        score=bias + float(influences.sum()),
        intercept=bias + float(factors @ kernels[0]),
        features=features,
        amounts=values * gradient,
        is_lead=scorer.classes is not None,
        approximation=None if scorer.kernel.name == "linear" else _ALONG_A_PATH,
        witnesses=Witnesses(scorer.rows[used[shown]], influences[shown], labels, vectors[shown]),
    )


def _along(kernel: Kernel, products: Array, squares: Array, own_squares: Array) -> tuple[Array, Array]:
    """The kernel's values, and their slopes in the dot product."""
    if kernel.name == "linear":
        return products, np.ones_like(products)
    if kernel.name == "poly":
        bases = kernel.gamma * products + kernel.coef0
        return bases**kernel.degree, kernel.degree * kernel.gamma * bases ** (kernel.degree - 1)
    values = np.exp(-kernel.gamma * np.maximum(squares + own_squares - 2 * products, 0))
    return values, 2 * kernel.gamma * values


def _labels_of_vector(scorer: SupportVectors, vector: int) -> list[int]:
    """As far as its coefficients tell: a multi-label row shows only the labels that it supports."""
    own = slice(*scorer.coefficients.indptr[vector : vector + 2])
    problems, positive = scorer.coefficients.indices[own], scorer.coefficients.data[own] > 0
    if scorer.classes is None:
        return sorted(problems[positive].tolist())
    return [int(scorer.classes[np.triu_indices(len(scorer.classes), 1)[int(positive[0])][problems[0]]])]


def _narrow(scorer: NarrowScorer, question: Question) -> Evidence:
    kept, axes, point = scorer.reduction.kept, scorer.reduction.axes, scorer.reduction.apply(question.row)
    labels = scorer.rule.scores(point).shape[1]
    contrast = question.contrast(labels) if scorer.probabilistic else np.eye(labels)[question.label]

    def score(points: Array) -> Array:
        return np.asarray(scorer.rule.scores(points) @ contrast)

    if issparse(question.row):
        (places, values), empty = _among(question.row, kept), np.zeros_like(point)
        moves = values[:, None] * (places[:, None] == np.arange(len(kept)) if axes is None else axes[places])
        without = point - moves
    else:  # A table's own columns, where a cell is left out by being unknown.
        places, empty = np.arange(len(kept)), np.full_like(point, np.nan)
        moves = without = np.where(np.eye(len(kept), dtype=bool), np.nan, point)
    whole, is_density = float(score(point)[0]), isinstance(scorer.rule, DensityRule)
    # A central difference halfway along is exact for a linear or a quadratic rule.
    amounts = whole - score(without) if is_density else score((point + moves) / 2) - score((point - moves) / 2)
    approximation = _BY_LEAVING_OUT if is_density and axes is not None else None
    return Evidence(whole, float(score(empty)[0]), kept[places], amounts, scorer.probabilistic, approximation)
