"""A radial network on means of the pool's rows, fitted to the labels and to its teacher's guesses for the pool.

The teacher is kernel LLSF on the labelled rows and the anchors. It is not kept, so the model holds no row.
"""

import numpy as np

from sortal.arrays import Array, dense
from sortal.methods.base import Examples, Fit, Method
from sortal.methods.pool import GAMMA, radial, soft_labels, spread
from sortal.methods.settings import Grid, Settings
from sortal.runners.blas_threads import one_blas_thread
from sortal.runners.threads import Runner, checkpoint
from sortal.scorers.rbf_network import RadialNetwork
from sortal.scorers.registry import POOL_NETWORK
from sortal.targets.kinds import TargetKind

_FEWEST_POOL_ROWS, _MOST_LABELLED_ROWS = 500, 3000
_TEACHER_S_LAM, _WEIGHT_OF_A_LABEL = 0.1, 5
_ROUNDS, _KEPT_OF_THE_TEACHER = 2, 0.3


class PoolNetwork(Method):
    name, title = POOL_NETWORK, "radial basis function network on the unlabelled rows"
    settings = ()

    @staticmethod
    def suits(labelled_rows: int, classes: int, kind: TargetKind, pool_rows: int) -> bool:
        """The pool must have clusters to show, and the labels be few enough for those to matter."""
        are_few = labelled_rows + classes <= _MOST_LABELLED_ROWS
        return are_few and pool_rows >= max(_FEWEST_POOL_ROWS, 10 * classes) and not kind.multi_label

    def grid(self, examples: Examples) -> Grid:
        return {}

    def bytes_to_fit(self, examples: Examples) -> int:
        assert examples.pool is not None
        return int(200_000_000 + examples.pool.matrix.shape[0] * (8000 + 32 * len(examples.labels.names)))

    def fit(self, examples: Examples, settings: Settings, runner: Runner) -> Fit:
        pool, classes = examples.pool, len(examples.labels.names)
        assert pool is not None
        runner.progress.start("Learning from the unlabelled rows")
        known = np.vstack([dense(examples.matrix), dense(pool.anchors)])
        targets = np.vstack([examples.labels.matrix.toarray(), np.eye(classes)]) - 1 / classes
        weights = np.append(examples.row_weights, np.ones(classes))
        with one_blas_thread():
            alphas = np.linalg.solve(radial(known, known) + np.diag(_TEACHER_S_LAM / weights), targets)
            first = scores = radial(dense(pool.matrix), known) @ alphas.astype(np.float32)
            landmarks, units, squares = pool.network
            own = radial(known, landmarks).astype(np.float64)
            weighted = _WEIGHT_OF_A_LABEL * own.T * weights
            inverse, evenness = np.linalg.inv(squares + weighted @ own), pool.evenness(first)[1]
            for _ in range(_ROUNDS):
                checkpoint()
                mixed = pool.smoothed(_KEPT_OF_THE_TEACHER * first + (1 - _KEPT_OF_THE_TEACHER) * scores, len(known))
                guesses = soft_labels(mixed, evenness) - np.float32(1 / classes)
                coefficients: Array = (inverse @ (units.T @ guesses + weighted @ targets)).astype(np.float32)
                scores = units @ coefficients
                scores *= spread(first) / spread(scores)
        columns, intercepts = np.arange(known.shape[1], dtype=np.int32), np.zeros(classes, np.float32)
        network = RadialNetwork(GAMMA, columns, None, landmarks, coefficients, None, intercepts)
        return Fit(network, facts={"landmarks_used": len(landmarks)})


POOL_NETWORK_METHOD = PoolNetwork()
