"""Sortal beside a peer, on the same work and one thread."""

import numpy as np
from liblinear import liblinearutil
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge

from benchmarks.data import label_matrix
from benchmarks.timing import Contest, DisagreementError
from sortal.estimators import LinearClassifier, TextVectorizer
from sortal.objective.losses import LOSSES

LAM = 0.5
_LIBLINEAR_SOLVERS = {"squared_hinge": 1, "hinge": 3}


def solver(texts: list[str], labels: list[list[str]], loss: str) -> Contest:
    """Both sides get the same sublinear TF-IDF and no intercept. The peer's copy of it is made untimed."""
    X, Y = TfidfVectorizer(sublinear_tf=True).fit_transform(texts), label_matrix(labels)
    X.sort_indices()
    signs = 2.0 * Y - 1

    def ours() -> np.ndarray:
        return LinearClassifier(loss, LAM, fit_intercept=False).fit(X, Y if Y.shape[1] > 1 else Y[:, 0]).coef_

    def ridge() -> np.ndarray:
        return np.atleast_2d(Ridge(LAM, fit_intercept=False).fit(X, signs).coef_)

    problem = liblinearutil.problem(signs[:, 0], X)

    def liblinear() -> np.ndarray:
        weights = np.empty((Y.shape[1], X.shape[1]))
        for label, column in enumerate(signs.T):
            np.ctypeslib.as_array(problem.y, column.shape)[:] = column
            model = liblinearutil.train(
                problem, liblinearutil.parameter(f"-s {_LIBLINEAR_SOLVERS[loss]} -c {0.5 / LAM} -q")
            )
            weights[label] = np.ctypeslib.as_array(model.w, weights.shape[1:]) * model.get_labels()[0]
        return weights

    def same_objective(*both: np.ndarray) -> str:
        mine, theirs = (LOSSES[loss].value(signs * (X @ w.T)).sum(axis=0) + LAM * (w * w).sum(axis=1) for w in both)
        summed, worst = mine.sum() / theirs.sum() - 1, (mine / theirs).max() - 1
        agreement = f"objective {summed:+.3%}, worst label {worst:+.3%}"
        if summed > 0.001 or worst > 0.02:
            raise DisagreementError(agreement)
        return agreement

    return Contest(ours, ridge if loss == "squared" else liblinear, same_objective)


def word_tfidf(texts: list[str], labels: list[list[str]]) -> Contest:
    """The tokenisers differ at the edges: scikit-learn drops words of one letter."""

    def same_words(*fitted: object) -> str:
        mine, theirs = (set(vectoriser.get_feature_names_out()) for vectoriser in fitted)
        share = len(mine & theirs) / len(theirs)
        if share < 0.99:
            raise DisagreementError(f"only {share:.2%} of the peer's words were found")
        return f"{share:.2%} of the peer's words"

    def fitted(vectoriser: object) -> object:
        vectoriser.fit_transform(texts)
        return vectoriser

    return Contest(lambda: fitted(TextVectorizer()), lambda: fitted(TfidfVectorizer(sublinear_tf=True)), same_words)
