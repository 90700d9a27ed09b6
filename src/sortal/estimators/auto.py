"""`sortal.train` as an estimator."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from scipy.sparse import issparse
from scipy.special import logit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from sortal.arrays import Array, sparse
from sortal.errors import InputError, unknown_choice
from sortal.estimators.conventions import checked_weights, class_matrix, label_matrix, runner_for
from sortal.reading.labelled import SeparateLabels, WeightedLabels
from sortal.reading.raw.lists import position_names
from sortal.workflows.train import train

_LEAST_CHANCE = 1e-15


@dataclass(repr=False, eq=False)
class AutoClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Chooses features, settings and thresholds by cross-validation inside `fit`.

    `X` is a list of texts, a pandas or Polars frame, or a dense or sparse matrix. `y` holds classes, or is a 0/1
    matrix of labels. The parameters are those of `sortal.train`. The fitted `sortal.Model` is `model_`, and it
    names each label by its position in `classes_`. `threshold` and the targets are about `classes_[1]`. Where the model
    abstains, `predict` gives None. `like` is a model that an `AutoClassifier` made, or its path.
    `order` lists grades, lowest first, or is "numeric".
    """

    method: str = "auto"
    metric: str | None = None
    _: KW_ONLY
    features: str = "auto"
    encoder: str | None = None
    folds: int = 5
    time_limit: float | None = None
    cost: Mapping[tuple[Any, Any], float] | None = None
    threshold: float | None = None
    min_accuracy: float | None = None
    min_precision: float | None = None
    min_recall: float | None = None
    confidence: float | None = None
    reject_unfamiliar: float | None = None
    store_rows: bool | None = None
    learning_curve: bool = False
    like: Any = None
    unlabelled: Any = None
    order: Any = None
    date: Any = None
    group: Any = None
    time: Any = None
    known: Any = None
    seed: int = 0
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "AutoClassifier":
        if y is None:
            raise InputError("AutoClassifier requires y to be passed, but the target y is None.")
        self._takes_matrix = not hasattr(X, "columns") and not _is_texts(X)
        self._columns = list(map(str, X.columns)) if hasattr(X, "columns") else None
        if self._takes_matrix:
            X, y = validate_data(self, X, y, accept_sparse="csr", dtype=[np.float64, np.float32], multi_output=True)
        else:
            validate_data(self, X, skip_check_array=True)
            y = y if issparse(y) else np.asarray(y)
            check_consistent_length(X, y)
        self.multi_label_ = y.ndim == 2 and y.shape[1] > 1
        cuts = any(rule is not None for rule in (self.threshold, self.min_precision, self.min_recall))
        if self.multi_label_:
            self.classes_, truth, self._label_dtype = np.arange(y.shape[1]), label_matrix(y), y.dtype
        else:
            self.classes_, truth = class_matrix(y)
            if len(self.classes_) < 2:
                raise InputError(f"y holds only one class, {self.classes_.tolist()[0]!r}. At least two are needed.")
            if cuts and len(self.classes_) > 2:
                raise InputError(
                    "threshold, min_precision and min_recall need two classes or a label matrix. For more classes, "
                    "use cost or min_accuracy."
                )
        names = np.array(position_names(len(self.classes_)))
        labels: Any = truth if self.multi_label_ else names[truth.indices].tolist()
        labels = SeparateLabels(labels)
        name_of = dict(zip(self.classes_.tolist(), names.tolist(), strict=True))
        for unknown in (one for pair in self.cost or () for one in pair if one not in name_of):
            raise unknown_choice("class in cost", unknown, map(str, name_of))
        self.model_ = train(
            X,
            labels if sample_weight is None else WeightedLabels(labels, checked_weights(sample_weight, truth.shape[0])),
            cost={(name_of[true], name_of[answer]): cost for (true, answer), cost in (self.cost or {}).items()},
            order=None if self.order is None else self._grades(name_of),
            positive=names[1] if cuts and len(names) == 2 and not self.multi_label_ else None,
            threads=runner_for(self.n_jobs).threads,
            task="multi-label" if self.multi_label_ else "single-label",
            **self._keywords(),
        )
        return self

    def _grades(self, name_of: dict[Any, str]) -> list[str]:
        order = sorted(name_of, key=float) if isinstance(self.order, str) and self.order == "numeric" else self.order
        for unknown in (one for one in name_of if one not in list(order)):
            raise InputError(f"The class {unknown!r} is not in order. List every grade, lowest first.", option="order")
        return [name_of.get(one, f"absent {place}") for place, one in enumerate(order)]

    def predict(self, X: Any) -> Array:
        X = self._new_data(X)
        answers = self.model_.predict(X, threads=runner_for(self.n_jobs).threads)
        if not self.multi_label_:
            classes = np.array([*self.classes_.tolist(), None], object) if None in answers else self.classes_
            return np.asarray(classes[[-1 if answer is None else int(answer) for answer in answers]])
        assigned = np.zeros((len(answers), len(self.classes_)), self._label_dtype)
        for row, names in enumerate(answers):
            assigned[row, np.array(names, int)] = 1
        return assigned

    def predict_proba(self, X: Any) -> Array:
        """Rows by `classes_`. A label that no training row had gets 0."""
        X = self._new_data(X)
        known = self.model_.predict_proba(X, threads=runner_for(self.n_jobs).threads)
        probabilities = np.zeros((len(known), len(self.classes_)))
        probabilities[:, np.array(self.model_.labels, int)] = known
        return probabilities

    # Without it, scikit-learn's scorers take two labels for two classes, and keep one column of `predict_proba`.
    @available_if(lambda self: getattr(self, "multi_label_", False))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Array:
        """Each label's log-odds, after a fit on a label matrix. `predict` cuts at tuned thresholds, and not at 0."""
        return np.asarray(logit(np.clip(self.predict_proba(X), _LEAST_CHANCE, 1 - _LEAST_CHANCE)))

    def _keywords(self) -> dict[str, Any]:
        """Those for `train`. One that is at its default is left out, so that `like` may stand in for it."""
        usual = vars(AutoClassifier())
        own = {name: getattr(self, name) for name in usual if name not in ("cost", "n_jobs", "order")}
        return {name: value for name, value in own.items() if repr(value) != repr(usual[name])}

    def _new_data(self, X: Any) -> Any:
        check_is_fitted(self)
        if self._takes_matrix:
            return validate_data(self, X, accept_sparse="csr", dtype=[np.float64, np.float32], reset=False)
        if self._columns is None or hasattr(X, "columns") or not _is_grid(X):
            return validate_data(self, X, skip_check_array=True, reset=False)
        # An array's columns stand for the frame's, in order.
        cells = sparse(X).toarray() if issparse(X) else X if isinstance(X, np.ndarray) else np.array(X, object)
        cells = validate_data(self, cells, dtype=None, ensure_all_finite=False, reset=False)
        return {name: column.tolist() for name, column in zip(self._columns, cells.T, strict=True)}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_label = True
        return tags


def _is_grid(X: Any) -> bool:
    if isinstance(X, list | tuple):
        return bool(X) and isinstance(X[0], list | tuple | np.ndarray)
    return getattr(X, "ndim", 0) == 2


def _is_texts(X: Any) -> bool:
    flat = isinstance(X, list | tuple) or getattr(X, "ndim", 0) == 1 or hasattr(X, "to_frame")
    return flat and any(isinstance(item, str) for item in X)
