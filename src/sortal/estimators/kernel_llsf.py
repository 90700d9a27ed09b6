"""Least squares with a radial kernel, as an estimator."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np

from sortal.arrays import Array
from sortal.estimators.conventions import Classifier, checked_weights, runner_for
from sortal.methods.kernel_llsf import GAMMA, LAM, LANDMARKS, LANDMARKS_BEYOND, MOST_EXACT_ROWS
from sortal.objective.kernels import Kernel, dense_if_faster
from sortal.runners.blas_threads import one_blas_thread
from sortal.scorers.kernel_sum import KernelSum
from sortal.solvers.kernel.ridge import ridge_bytes, solve_ridge


@dataclass(repr=False, eq=False)
class KernelLLSFClassifier(Classifier):
    """Minimises Σ wᵢ·(1 − yᵢ·f(xᵢ))² + lam·‖f‖² for each label, with the kernel exp(−gamma·‖x − z‖²).

    Parameters
    ----------
    lam, gamma : float
        The defaults suit rows of about unit length, such as `TextEncoder` gives.
    landmarks : int or None
        With more rows than this, the kernel is centred on a sample of this size. None is exact up to 16,000 rows,
        and takes 4,096 beyond.
    seed : int
        For that sample.
    n_jobs : int or None
        Threads, where −1 is every core. They do not change the result.

    Attributes
    ----------
    training_loss_, penalty_ : array of shape (labels,)
        The two terms of the objective.
    """

    lam: float = 0.1
    gamma: float = 0.5
    _: KW_ONLY
    landmarks: int | None = None
    seed: int = 0
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        lam, kernel, runner = LAM.parse(self.lam), Kernel("rbf", GAMMA.parse(self.gamma)), runner_for(self.n_jobs)
        matrix, truth = self._training_data(X, y)
        weights = checked_weights(sample_weight, matrix.shape[0])
        rows = np.flatnonzero(weights)
        usual = MOST_EXACT_ROWS if len(rows) <= MOST_EXACT_ROWS else LANDMARKS_BEYOND
        landmarks = LANDMARKS.parse(usual if self.landmarks is None else self.landmarks)
        runner.memory.require("KernelLLSFClassifier", ridge_bytes(len(rows), landmarks, truth.shape[1]))
        vectors, truth = dense_if_faster(matrix[rows]), truth[rows]
        with one_blas_thread():
            (found,) = solve_ridge(vectors, truth, weights[rows], kernel, [lam], landmarks, self.seed, runner)
        chosen = found.landmarks
        self._scorer = KernelSum(
            kernel.gamma, vectors[chosen], found.coefficients, found.intercepts, rows[chosen], truth[chosen]
        )
        self.training_loss_, self.penalty_ = found.objective.T
        return self

    def _scores(self, X: Any) -> Array:
        rows = self._new_data(X)
        return self._scorer.scores(rows)
