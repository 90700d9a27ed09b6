"""Each class starts at its listed texts, moves towards its labelled rows, and then towards the pool's rows like it.

It is no choice for `--method`: it joins any search that has a list or a pool.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sortal.arrays import Array, Matrix, dense, sparse
from sortal.methods.base import Examples, Fit, Fold, Method, Plan, ScoreBlock
from sortal.methods.pool import Pool, shares_of, soft_labels, spread, unit_rows
from sortal.methods.settings import Grid, Setting, Settings
from sortal.option_table import between
from sortal.runners.blas_threads import one_blas_thread
from sortal.runners.threads import Runner, checkpoint
from sortal.scorers.class_list import ListScorer
from sortal.scorers.linear import LinearScorer
from sortal.scorers.registry import CLASS_LIST

_ROUNDS, _KEPT_OF_THE_START = 4, 0.3
_RIDGE_ON_GUESSES, _RIDGE_WITH_LABELS = 8.0, 1.5  # In mean squares of a column.
_FEWEST_ROWS = 3  # A class that took fewer from the pool would give them away.
_GUESSES_A_LABEL = 4
_ANCHOR_LENGTH, _PULL_OF_ANCHORS = 0.3, 0.5


class _Learned(NamedTuple):
    start: Matrix
    """[classes, features], from the list and the labelled rows."""
    pooled: Matrix
    """The same, from the pool."""
    trust: float
    """From 0 to 1. In a skewed pool, the small classes would share out the rows of the large."""
    log_shares: Array

    def scorer(self, pool: Pool, settings: Settings) -> ListScorer:
        share = self.trust * settings["pool_weight"]
        weights = (1 - share) * (1 - pool.nearness) * self.start
        weights = (weights + share * self.pooled if share else weights).T.astype(np.float32)
        weights = np.ascontiguousarray(weights) if isinstance(weights, np.ndarray) else sparse(weights)
        linear = LinearScorer(weights, (settings["share_weight"] * self.log_shares).astype(np.float32))
        return ListScorer(linear, pool.texts, float((1 - share) * pool.nearness))


class FromTheList(Method):
    name, title = CLASS_LIST, "the list of classes and the unlabelled rows"
    settings = (Setting("pool_weight", between(0, 1)), Setting("share_weight", between(0, 1)))

    def grid(self, examples: Examples) -> Grid:
        return {"pool_weight": (0.8, 0.0)[not _pool(examples).matrix.shape[0] :], "share_weight": (0.025, 0.06)}

    def held_out(self, examples: Examples, folds: Sequence[Fold], candidates: Sequence[Settings]) -> Plan:
        pool = _pool(examples)

        def score(number: int) -> ScoreBlock:
            learned, rows = _learn(examples.take(folds[number].training)), examples.matrix[folds[number].held_out]
            nearest = pool.nearness and pool.texts.cosines(rows)
            unshifted: dict[float, Array] = {}
            for weight in {one["pool_weight"] for one in candidates}:
                scorer = learned.scorer(pool, {"pool_weight": weight, "share_weight": 0})
                unshifted[weight] = scorer.linear.scores(rows) + scorer.nearness * nearest
            scores = (unshifted[one["pool_weight"]] + one["share_weight"] * learned.log_shares for one in candidates)
            return ScoreBlock.of_fold(number, dict(enumerate(scores)))

        cells = max(len(fold.held_out) for fold in folds) * len(examples.labels.names) * (len(candidates) + 1)
        return Plan([partial(score, number) for number in range(len(folds))], self.bytes_to_fit(examples) + 12 * cells)

    def bytes_to_fit(self, examples: Examples) -> int:
        return int(32 * _pool(examples).matrix.shape[0] * len(examples.labels.names))

    def fit(self, examples: Examples, settings: Settings, runner: Runner) -> Fit:
        runner.progress.start("Learning from the list")
        learned = _learn(examples)
        share = round(learned.trust * settings["pool_weight"], 3)
        return Fit(learned.scorer(_pool(examples), settings), facts={"share_of_the_pool": share})


def _pool(examples: Examples) -> Pool:
    assert examples.pool is not None
    return examples.pool


def _learn(examples: Examples) -> _Learned:
    pool, classes = _pool(examples), len(examples.labels.names)
    with one_blas_thread():
        start, trust = _start(examples), 0.0
        guessed: Array = np.zeros(classes)
        pooled = start
        if pool.matrix.shape[0]:
            scores = (1 - pool.nearness) * _products(pool.matrix, start) + pool.nearest
            guessed, trust = pool.evenness(scores)
            trust *= bool(guessed.sum() >= _FEWEST_ROWS * classes)
            pooled = _from_pool(examples, start, scores) if trust else start
    shares = shares_of(guessed + _GUESSES_A_LABEL * examples.labels.matrix.sum(axis=0))
    # Without labels, nothing says how common each of a row's several labels is.
    is_known = not examples.labels.kind.multi_label or examples.matrix.shape[0] > 0
    return _Learned(start, pooled, trust, (np.log(shares * classes) * is_known).astype(np.float32))


def _start(examples: Examples) -> Matrix:
    """The anchors, moved by the labelled rows: for vectors by least squares, and for terms by Rocchio's rule."""
    anchors, rows = _pool(examples).anchors, examples.matrix
    if not rows.shape[0]:
        return anchors
    weights = examples.row_weights.astype(np.float32)[:, None]
    sums = sparse(examples.labels.matrix.multiply(weights).T, np.float32) @ rows
    if not isinstance(rows, np.ndarray):
        return unit_rows(anchors + sums)
    squares = (weights * rows).T @ rows + _PULL_OF_ANCHORS * np.eye(rows.shape[1], dtype=np.float32)
    found = np.linalg.solve(squares, dense(sums + _PULL_OF_ANCHORS * _ANCHOR_LENGTH * anchors).T).T
    return np.asarray(found * spread(_products(rows, anchors)) / spread(rows @ found.T), np.float32)


def _products(rows: Matrix, weights: Matrix) -> Array:
    return dense(rows @ (weights.T if isinstance(weights, np.ndarray) else sparse(weights.T)))


def _from_pool(examples: Examples, start: Matrix, first: Array) -> Matrix:
    """Weights that fit the pool's own guessed labels. They are made anew in each round, never far from the first."""
    pool, scores, weights = _pool(examples), first, start
    for _ in range(_ROUNDS):
        checkpoint()
        mixed = pool.smoothed(_KEPT_OF_THE_START * first + (1 - _KEPT_OF_THE_START) * scores)
        sure = np.flatnonzero(np.ptp(mixed, axis=1) > 0)
        best = mixed.argmax(axis=1)[sure]
        enough = np.bincount(best, minlength=first.shape[1]) >= _FEWEST_ROWS
        if isinstance(start, np.ndarray):
            weights = _least_squares(examples, soft_labels(mixed, 1.0) * enough, start * ~enough[:, None])
        else:
            taken = csr_array((enough[best].astype(np.float32), (best, sure)), first.shape[::-1])
            weights = unit_rows(sparse(start + unit_rows(taken @ sparse(pool.matrix))))
        scores = _products(pool.matrix, weights)
        scale = spread(first) / spread(scores)
        weights, scores = scale * weights, scale * scores
    return weights


def _least_squares(examples: Examples, guesses: Array, stand_ins: Array) -> Array:
    """Ridge regression on the guesses and the labels, with every class's scores at the same spread."""
    pool, rows = _pool(examples), dense(examples.matrix)
    squares, sums = pool.squares + rows.T @ rows, guesses.T @ pool.matrix + examples.labels.matrix.T @ rows + stand_ins
    ridge = (_RIDGE_WITH_LABELS if len(rows) >= len(sums) else _RIDGE_ON_GUESSES) * np.trace(squares) / len(squares)
    weights = np.linalg.solve(squares + (ridge or 1) * np.eye(len(squares), dtype=np.float32), sums.T).T
    return np.asarray(weights / np.sqrt(((weights @ squares) * weights).sum(axis=1, keepdims=True) + 1e-20), np.float32)


FROM_THE_LIST = FromTheList()
