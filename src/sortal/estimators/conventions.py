"""scikit-learn's conventions for input and for threads, shared by the estimators."""

import warnings
from collections.abc import Iterable
from typing import Any, cast

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from sortal.arrays import Array, Matrix, Sparse, sparse
from sortal.errors import InputError, MemoryLimitError, counted
from sortal.methods.settings import Setting, Settings
from sortal.runners.memory import Memory, readable_size
from sortal.runners.threads import Runner, usable_cores


def runner_for(n_jobs: int | None) -> Runner:
    """A runner for `n_jobs`. None is one thread, −1 is every core, −2 all but one, and so on."""
    if n_jobs is not None and (not hasattr(n_jobs, "__index__") or n_jobs == 0):
        raise InputError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}.")
    return Runner.of(1 if n_jobs is None else n_jobs if n_jobs > 0 else max(1, usable_cores() + 1 + n_jobs))


def as_rows(X: Matrix) -> Sparse:
    """Compressed rows with no entry twice and no index out of range, leaving `X` as it was."""
    rows = csr_array(X)
    rows.check_format(full_check=True)
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    return rows


def warn_unconverged(message: str) -> None:
    warnings.warn(message, ConvergenceWarning, stacklevel=3)


def zero_weights(labels: int, features: int, working_bytes: int = 0) -> Array:
    """A `coef_` to fill in. One that would not fit is refused before the work."""
    needed, limit = 8 * features * labels + working_bytes, Memory.of_this_machine().limit
    if needed > limit:
        raise MemoryLimitError(
            f"Fitting {counted(features, 'feature')} by {counted(labels, 'label')} needs about {readable_size(needed)} "
            f"of memory, and there is {readable_size(limit)}. Use fewer features, or fewer labels at a time."
        )
    return np.zeros((labels, features))


def checked_weights(sample_weight: Any, rows: int) -> Array:
    if sample_weight is None or np.isscalar(sample_weight):
        sample_weight = np.full(rows, 1.0 if sample_weight is None else sample_weight)
    weights: Array = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (rows,):
        raise InputError(f"sample_weight has shape {weights.shape}, and there are {rows} rows.")
    if (weights < 0).any():
        raise InputError("Negative values in sample_weight have no meaning.")
    if not weights.any():
        raise InputError("Every sample weight is zero. At least one must be a non-zero number.")
    return weights


def label_matrix(y: Matrix) -> Sparse:
    """A `y` of several columns, as booleans."""
    refusal = InputError("A y with several columns must hold only 0 and 1.")
    if y.dtype.kind not in "biuf":
        raise refusal
    if not issparse(y):  # SciPy's own conversion takes longer than a fit.
        places = np.divmod(np.flatnonzero(y != 0), y.shape[1])
        y = csr_array((y[places], places), shape=y.shape)
    truth = csr_array(y)
    if not np.isin(truth.data, (0, 1)).all():
        raise refusal
    return sparse(truth != cast(Any, 0))


def class_matrix(y: Matrix) -> tuple[Array, Sparse]:
    """The sorted classes, and a matrix of booleans whose columns follow them."""
    column = column_or_1d(csr_array(y).toarray() if issparse(y) else y, warn=True)
    check_classification_targets(column)
    classes, places = np.unique(column, return_inverse=True)
    return classes, csr_array((np.ones(len(places), bool), places, np.arange(len(places) + 1)))


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Takes dense or sparse `X`, and for `y` either classes or a 0/1 matrix of labels."""

    _takes_label_matrix, _takes_nan = True, False
    _subtracts_first_class = False
    """Whether the second of two classes has a score that means nothing without the first's."""

    def predict(self, X: Any) -> Array:
        scores = self.decision_function(X)
        if self.multi_label_:
            return np.asarray(scores > 0, self._label_dtype)
        return np.asarray(self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)])

    def decision_function(self, X: Any) -> Array:
        """Rows by labels. Two classes have one score a row, which is positive for `classes_[1]`."""
        scores: Array = self._scores(X)
        if not self._is_binary:
            return scores
        return np.asarray(scores[:, 1] - scores[:, 0]) if self._subtracts_first_class else scores[:, -1]

    @property
    def _is_binary(self) -> bool:
        return len(self.classes_) == 2 and not self.multi_label_

    def _class_weights(self, classes: Array, totals: Array) -> Array:
        """What `class_weight` gives classes whose rows have these total weights."""
        if self.class_weight == "balanced":
            return np.asarray(totals.mean() / np.where(totals > 0, totals, 1))
        weights: Array = compute_class_weight(self.class_weight, classes=classes, y=classes)
        if not (np.isfinite(weights) & (weights >= 0)).all():
            raise InputError(f"class_weight must hold finite numbers of 0 or more, not {self.class_weight!r}.")
        return weights

    def _settings(self, settings: Iterable[Setting], **instead: Any) -> Settings:
        """The checked values of the settings that are parameters."""
        given = self.get_params() | instead
        return {one.name: one.parse(given[one.name]) for one in settings if one.name in given}

    def _training_data(self, X: Any, y: Any) -> tuple[Sparse, Sparse]:
        """The rows, and their labels as a matrix whose columns follow `classes_`."""
        X, y = validate_data(self, X, y, multi_output=True, **self._checks())
        self.multi_label_ = y.ndim == 2 and y.shape[1] > 1
        if self.multi_label_:
            self.classes_, self._label_dtype = np.arange(y.shape[1]), y.dtype
            return as_rows(X), label_matrix(y)
        self.classes_, truth = class_matrix(y)
        if len(self.classes_) < 2:
            raise InputError(f"y holds only one class, {self.classes_.tolist()[0]!r}. At least two are needed.")
        return as_rows(X), truth

    def _new_data(self, X: Any) -> Matrix:
        check_is_fitted(self)
        rows = validate_data(self, X, reset=False, **self._checks())
        return rows if isinstance(rows, np.ndarray) else as_rows(rows)

    def _checks(self) -> dict[str, Any]:
        finite = "allow-nan" if self._takes_nan else True
        return {"accept_sparse": "csr", "dtype": [np.float64, np.float32], "ensure_all_finite": finite}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.allow_nan = True, self._takes_nan
        tags.classifier_tags.multi_label = self._takes_label_matrix
        return tags


class TakesTexts:
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


def checked_texts(X: Any) -> list[str]:
    """The texts as a list. A missing text is an empty one."""
    if isinstance(X, str | bytes) or not isinstance(X, Iterable) or len(getattr(X, "shape", ())) > 1:
        raise InputError(f"X must be a flat collection of texts, such as a list, not one {type(X).__name__}.")
    texts = list(X)
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            if not (text is None or type(text).__name__ == "NAType" or (isinstance(text, float) and text != text)):
                raise InputError(f"X[{row}] is of type {type(text).__name__}, and texts must be strings.")
            texts[row] = ""
    return texts
