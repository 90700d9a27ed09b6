"""The kernel SVM as an estimator."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.utils.validation import check_is_fitted

from sortal.arrays import Array, Sparse, dense, rows_by_column
from sortal.errors import InputError, counted
from sortal.estimators.conventions import Classifier, checked_weights, runner_for, warn_unconverged
from sortal.methods.common.two_class import Sides, TwoClassProblems
from sortal.methods.kernel_svm import SETTINGS, kernel_of
from sortal.option_table import between
from sortal.scorers.support_vectors import votes
from sortal.solvers.kernel.dual import TOL


@dataclass(repr=False, eq=False)
class KernelSVMClassifier(Classifier):
    """Minimises ½‖w‖² + C·Σ wᵢ·(1 − yᵢ·(w·φ(xᵢ) + b))₊ for each pair of classes, or each label against the rest.

    Parameters
    ----------
    kernel : {"rbf", "poly", "linear"}
        exp(−gamma·‖x − z‖²), (gamma·x·z + coef0)^degree or x·z.
    C : float
        Infinity is the hard margin, which raises `InputError` if the classes cannot be separated.
    gamma : float or "scale"
        "scale" is 1 / (features · the variance of X's cells).
    degree : int
    coef0 : float
        0 or more.
    class_weight : dict, "balanced" or None
        Multiplies each row's cost by its class's. With a label matrix, the classes are each label's 0 and 1.
    tol : float
        Stop when no pair of rows violates the optimality conditions by more than this.
    n_jobs : int or None
        Threads, where −1 is every core. They do not change the result.

    Attributes
    ----------
    support_, support_vectors_ : arrays of shape (vectors,) and (vectors, features)
        The support vectors' row numbers, ascending, and the rows themselves.
    dual_coef_ : array of shape (problems, vectors)
        yᵢαᵢ. The problems are the pairs (0, 1), (0, 2), …, (1, 2), …, whose later class is +1; or the labels.
    intercept_, margin_ : arrays of shape (problems,)
        The margin is 2/‖w‖.
    coef_ : array of shape (problems, features)
        w, for the linear kernel.
    gamma_ : float
    n_iter_ : int
        The most working sets that any problem took.
    """

    kernel: str = "rbf"
    C: float = 1.0
    _: KW_ONLY
    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 1.0
    class_weight: dict[Any, float] | str | None = None
    tol: float = TOL
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        tol, runner = between(1e-10, 1)("tol", self.tol), runner_for(self.n_jobs)
        rows, truth = self._training_data(X, y)
        weights = checked_weights(sample_weight, rows.shape[0])
        scaled = {"gamma": _scaled_gamma(rows, weights)} if self.gamma == "scale" else {}
        settings = self._settings(SETTINGS, **scaled)
        problems, kernel = self._problems(rows, truth, weights), kernel_of(settings)
        solved = problems.solve_all(kernel, float(settings["C"]), tol, runner)

        self._machine = machine = problems.gather(kernel, solved)
        self.support_, self.intercept_, self.gamma_ = machine.rows, machine.intercepts, settings["gamma"]
        self.support_vectors_ = machine.vectors if issparse(X) else dense(machine.vectors)
        self.margin_ = np.array([one.solution.margin for one in solved])
        self.n_iter_ = max(1, *(one.solution.rounds for one in solved))
        if late := sum(not one.solution.converged for one in solved):
            warn_unconverged(
                f"{counted(late, 'two-class problem')} did not reach tol={tol:g}. Scale the columns, or lower C."
            )
        return self

    @property
    def dual_coef_(self) -> Array:
        check_is_fitted(self)
        return dense(self._machine.coefficients.T)

    @property
    def coef_(self) -> Array:
        check_is_fitted(self)
        if self._machine.kernel.name != "linear":
            raise AttributeError("Only the linear kernel has coef_.")
        return dense(self._machine.weights.T)

    def decision_function(self, X: Any) -> Array:
        """With more than two classes, the pairs that each wins, give or take a fraction for its confidence."""
        rows = self._new_data(X)
        decisions = self._machine.decisions(rows, runner_for(self.n_jobs))
        classes = self._machine.classes
        if classes is None or len(self.classes_) == 2:
            return decisions if self.multi_label_ else decisions[:, 0]
        scores = np.full((len(decisions), len(self.classes_)), -1.0)
        scores[:, classes] = votes(decisions, len(classes))
        return scores

    def _problems(self, rows: Sparse, truth: Sparse, weights: Array) -> TwoClassProblems:
        members = rows_by_column(truth)
        if not self.multi_label_:
            classes = self.classes_, np.bincount(truth.indices, weights)
            weights = weights * self._class_weights(*classes)[truth.indices]
            if len(np.unique(truth.indices[weights > 0])) < 2:
                raise InputError("Fewer than two classes have any weight. At least two are needed.")

        def class_costs(sides: Sides) -> tuple[float, float]:
            if not self.multi_label_:
                return 1.0, 1.0
            below, above = self._class_weights(np.arange(2), np.array([sides.negative_total, sides.positive_total]))
            return below, above

        return TwoClassProblems(rows, members, self.classes_.tolist(), self.multi_label_, weights, class_costs)


def _scaled_gamma(rows: Sparse, weights: Array) -> float:
    """A row counts by its weight, as if it were repeated."""
    shares = weights / (weights.sum() * rows.shape[1])
    entry_shares, values = np.repeat(shares, np.diff(rows.indptr)), rows.data.astype(np.float64)
    mean, zeros = entry_shares @ values, shares @ (rows.shape[1] - np.diff(rows.indptr))
    variance = entry_shares @ np.square(values - mean) + zeros * mean**2
    return float(np.clip(1 / (rows.shape[1] * variance), 1e-30, 1e30)) if variance > (1e-12 * mean) ** 2 else 1.0
