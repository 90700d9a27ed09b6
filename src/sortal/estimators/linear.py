"""The linear classifiers as one estimator."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from scipy.special import expit, log_expit, softmax
from sklearn.utils.metaestimators import available_if

from sortal.arrays import Array, Sparse, rows_by_column
from sortal.errors import counted, listed, unknown_choice
from sortal.estimators.conventions import Classifier, checked_weights, runner_for, warn_unconverged, zero_weights
from sortal.methods.common.one_vs_rest import OneVsRest, Problem
from sortal.methods.settings import at_least
from sortal.objective.losses import LOSSES
from sortal.solvers.linear.engine import BlockSolver, Stopping
from sortal.solvers.linear.problem import Design


@dataclass(repr=False, eq=False)
class LinearClassifier(Classifier):
    """Minimises Σ wᵢ·loss(yᵢ·xᵢβ) + lam·‖β‖² for each label against the rest.

    Parameters
    ----------
    loss : {"squared", "hinge", "squared_hinge", "logistic", "sigmoid_squared"}
    lam : float
        The penalty's weight, 0 or more. LIBLINEAR's `C` is 1 / (2·lam), and `Ridge`'s `alpha` is `lam`.
    fit_intercept : bool
        The intercept is the weight of a constant feature, so it is penalised too.
    class_weight : dict, "balanced" or None
        Multiplies each row's weight by its class's. With a label matrix, the classes are each label's 0 and 1.
    tol : float
        Stop when the duality gap is this share of the objective.
    max_iter : int
        The cap on each solver's passes over the rows.
    n_jobs : int or None
        Threads, where −1 is every core. They do not change the result.

    Attributes
    ----------
    coef_, intercept_ : arrays of shape (labels, features) and (labels,)
        Two classes have one row, for `classes_[1]`.
    training_loss_, penalty_ : arrays of shape (labels,)
        The two terms of the objective.
    optimality_ : array of shape (labels,)
        What `tol` was compared with when the solver stopped.
    n_iter_ : int
        The most passes that any label took.
    """

    loss: str = "squared_hinge"
    lam: float = 0.5
    _: KW_ONLY
    fit_intercept: bool = True
    class_weight: dict[Any, float] | str | None = None
    tol: float = Stopping.tol
    max_iter: int = Stopping.max_iterations
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if self.loss not in LOSSES:
            raise unknown_choice("loss", self.loss, LOSSES)
        lam, runner = at_least(0)("lam", self.lam), runner_for(self.n_jobs)
        stopping = Stopping(at_least(0)("tol", self.tol), at_least(1, int)("max_iter", self.max_iter))
        rows, truth = self._training_data(X, y)
        problems = self._problems(truth, checked_weights(sample_weight, rows.shape[0]))
        self.coef_ = zero_weights(len(problems), rows.shape[1], BlockSolver.bytes_needed(rows.shape[0], rows.shape[1]))
        design = Design(rows, bool(self.fit_intercept))
        solver = OneVsRest(design, LOSSES[self.loss], lam, problems, stopping)
        self.intercept_ = np.zeros(len(problems))
        for labels, solved in solver.blocks(runner):
            self.coef_[labels], self.intercept_[labels] = solved[:-1].T, solved[-1]

        self.training_loss_, self.penalty_ = solver.objective.T
        ended = solver.convergence
        self.optimality_, self.n_iter_ = ended.optimality, max(1, int(ended.iterations.max()))
        if not ended.converged.all():
            late = self.classes_[-len(problems) :][~ended.converged].tolist()
            warn_unconverged(
                f"{counted(len(late), 'label')} did not reach tol={self.tol:g}: {listed(late)}. "
                "Scale the columns, or raise lam or max_iter."
            )
        return self

    def _scores(self, X: Any) -> Array:
        return np.asarray(self._new_data(X) @ self.coef_.T + self.intercept_)

    @available_if(lambda self: self.loss in ("logistic", "sigmoid_squared"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        """The sigmoid of each score; with one class a row, scaled to sum to 1."""
        scores = self.decision_function(X)
        if scores.ndim == 1:
            return np.asarray(expit(np.column_stack([-scores, scores])))
        return np.asarray(expit(scores) if self.multi_label_ else softmax(log_expit(scores), axis=1))

    def _problems(self, truth: Sparse, weights: Array) -> list[Problem]:
        members = rows_by_column(truth)
        if self.multi_label_:
            uneven = _unless_all_one(weights)
            return [Problem(rows, *self._label_weights(rows, weights), uneven) for rows in members]
        weights = weights * self._class_weights(self.classes_, np.bincount(truth.indices, weights))[truth.indices]
        uneven = _unless_all_one(checked_weights(weights, len(weights)))
        return [Problem(rows, row_weights=uneven) for rows in members[len(members) == 2 :]]

    def _label_weights(self, positives: Array, weights: Array) -> tuple[float, float]:
        """The weights of one label's positive and negative rows."""
        own = weights[positives].sum()
        negative, positive = self._class_weights(np.arange(2), np.array([weights.sum() - own, own]))
        return positive, negative


def _unless_all_one(weights: Array) -> Array | None:
    return None if (weights == 1).all() else weights
