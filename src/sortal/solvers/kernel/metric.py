"""Learn how far apart two rows are, by stretching the directions in which a fitted function changes.

Each round fits a small radial network, and takes the mean outer product of its gradients as the next metric
(Radhakrishnan, Beaglehole, Pandit and Belkin 2024).
"""

import numpy as np

from sortal.arrays import Array, Sparse
from sortal.objective.kernels import Kernel, Points
from sortal.solvers.kernel.landmarks import distinct_rows, landmarks_of, rarest_labels

MOST_ROWS, MOST_LANDMARKS = 5000, 320
_ROWS_A_LANDMARK, _ROWS_FOR_GRADIENTS, _MOST_TARGETS = 12, 500, 32
_GAMMA, _LAM, _JITTER = 1.5, 0.05, 0.01  # For rows of unit variance.


def learned_projection(rows: Array, truth: Sparse, weights: Array, rounds: int, seed: int) -> Array:
    """[columns, columns]: a linear map that keeps the rows' variance, after which distance follows the labels."""
    random, width = np.random.default_rng(seed), rows.shape[1]
    if len(rows) > MOST_ROWS:
        sample = np.sort(random.choice(len(rows), MOST_ROWS, replace=False))
        rows, truth, weights = rows[sample], truth[sample], weights[sample]
    distinct, projection = distinct_rows(rows), np.eye(width, dtype=np.float32)
    variance = float(rows[distinct].var(axis=0, dtype=np.float64).sum())
    if not variance:
        return projection
    rows = ((rows - rows[distinct].mean(axis=0, dtype=np.float64)) / np.sqrt(variance)).astype(np.float32)
    labels, kinds, kernel = truth.shape[1], rarest_labels(truth[distinct]), Kernel("rbf", _GAMMA)
    # Random mixtures of many labels have about the same gradients.
    mixing = np.eye(labels) if labels <= _MOST_TARGETS else random.standard_normal((labels, _MOST_TARGETS))
    targets, roots = truth @ mixing, np.sqrt(weights)[:, None]
    targets = (targets - np.average(targets, axis=0, weights=weights)) * roots
    probes = random.permutation(distinct)[:_ROWS_FOR_GRADIENTS]
    count = min(len(distinct) // _ROWS_A_LANDMARK + 1, MOST_LANDMARKS)
    for _ in range(rounds):
        points = rows @ projection
        landmarks = Points.of(landmarks_of(points[distinct], kinds, count, 0, seed))
        values = kernel.block(Points.of(points), landmarks)
        weighted, penalty = values * roots, kernel.block(landmarks, landmarks) + _JITTER * np.eye(len(landmarks))
        coefficients = np.linalg.solve(weighted.T @ weighted + _LAM * penalty, weighted.T @ targets)
        near, products = values[probes], np.zeros((width, width))
        for own in coefficients.T:
            gradients = (near * own) @ landmarks.rows - (near @ own)[:, None] * points[probes]
            products += gradients.T @ gradients
        squares, axes = np.linalg.eigh(projection @ products @ projection.T)
        stretched = (axes * np.sqrt(squares.clip(0))) @ axes.T
        if not (spread := np.sqrt((rows[distinct] @ stretched).var(axis=0).sum())) > 1e-9:
            break
        projection = (stretched / spread).astype(np.float32)
    return projection
