"""Sortal's parts beside a peer's, on the same work and one thread."""

from contextlib import suppress
from functools import partial

import numpy as np
from liblinear import liblinearutil
from scipy.sparse import csr_matrix
from sklearn.datasets import load_svmlight_file
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.neighbors import KernelDensity, KNeighborsClassifier
from sklearn.preprocessing import MultiLabelBinarizer, normalize
from sklearn.svm import SVC

from benchmarks.data import as_lists, cells, data_file, read, shared_file, sized
from benchmarks.timing import Contest, DisagreementError, timed
from sortal import estimators
from sortal.objective.losses import LOSSES

_LIBLINEAR_SOLVERS = {"squared_hinge": (1,), "hinge": (3,), "logistic": (0, 7)}


def terms(name: str) -> tuple:
    """Sublinear word TF-IDF, and a column for each one-against-the-rest problem, so a binary task has one."""
    texts, labels = read(data_file(name))
    Y = MultiLabelBinarizer().fit_transform(as_lists(labels))
    return TfidfVectorizer(sublinear_tf=True).fit_transform(texts).sorted_indices(), Y[:, 1:] if Y.shape[1] == 2 else Y


def bookmarks() -> tuple:
    X, labels = load_svmlight_file(str(shared_file("delicious/train.svm.gz")), multilabel=True)
    return normalize(X), MultiLabelBinarizer().fit_transform(labels)


def embeddings(name: str) -> tuple:
    """A random projection of the terms to 384 dense columns, which stands in for a sentence encoder."""
    X, Y = terms(name)
    return normalize(X @ np.random.default_rng(0).normal(size=(X.shape[1], 384))), Y


def solver(problem: tuple, loss: str, lam: float = 0.5, to_the_peer: bool = False) -> Contest:
    """Neither side has an intercept. The peer's copy of the matrix is made untimed.

    With `to_the_peer`, Sortal gets the fewest passes, of a doubling series, that reach the peer's objective.
    """
    X, Y = problem
    signs = 2.0 * Y - 1

    def ours(passes: int = 1000) -> np.ndarray:
        classifier = estimators.LinearClassifier(loss, lam, fit_intercept=False, max_iter=passes)
        return classifier.fit(X, Y if Y.shape[1] > 1 else Y[:, 0]).coef_

    def ridge() -> np.ndarray:
        return np.atleast_2d(Ridge(lam, fit_intercept=False).fit(X, signs).coef_)

    loaded = liblinearutil.problem(signs[:, 0], csr_matrix(X))

    def liblinear(number: int) -> np.ndarray:
        weights = np.empty((Y.shape[1], X.shape[1]))
        for label, column in enumerate(signs.T):
            np.ctypeslib.as_array(loaded.y, column.shape)[:] = column
            model = liblinearutil.train(loaded, liblinearutil.parameter(f"-s {number} -c {0.5 / lam} -q"))
            weights[label] = np.ctypeslib.as_array(model.w, weights.shape[1:]) * model.get_labels()[0]
        return weights

    def same_objective(*both: np.ndarray) -> str:
        mine, theirs = (LOSSES[loss].value(signs * (X @ w.T)).sum(axis=0) + lam * (w * w).sum(axis=1) for w in both)
        summed, worst = mine.sum() / theirs.sum() - 1, (mine / theirs).max() - 1
        agreement = f"objective {summed:+.3%}, worst label {worst:+.3%}"
        if summed > 0.001 or worst > 0.02:
            raise DisagreementError(agreement)
        return agreement

    peers = [partial(liblinear, number) for number in _LIBLINEAR_SOLVERS.get(loss, ())] or [ridge]
    if to_the_peer:
        reached = peers[0]()
        for passes in (62, 125, 250, 500, 1000):
            with suppress(DisagreementError):
                same_objective(ours(passes), reached)
                break
        return Contest(partial(ours, passes), peers[0], same_objective)
    return Contest(ours, min(peers, key=lambda peer: timed(peer)[1]) if peers[1:] else peers[0], same_objective)


def word_tfidf(name: str) -> Contest:
    """The tokenisers differ at the edges: scikit-learn drops words of one letter."""
    texts = read(data_file(name))[0]

    def same_words(*fitted: object) -> str:
        mine, theirs = (set(vectoriser.get_feature_names_out()) for vectoriser in fitted)
        return _at_least(0.99, len(mine & theirs) / len(theirs), "of the peer's words found")

    def fitted(kind: type, **settings: object) -> object:
        vectoriser = kind(**settings)
        vectoriser.fit_transform(texts)
        return vectoriser

    peer = partial(fitted, TfidfVectorizer, sublinear_tf=True)
    return Contest(partial(fitted, estimators.TextVectorizer), peer, same_words)


def neighbours(name: str, k: int = 85) -> Contest:
    """Both weigh a neighbour's vote by its cosine, and give each document the set's first label."""
    (texts, labels), vectoriser = read(data_file(name)), TfidfVectorizer(sublinear_tf=True)
    X, test = vectoriser.fit_transform(texts), vectoriser.transform(read(data_file(name, "test"))[0])
    y = [min(row, default="") for row in as_lists(labels)]
    peer = partial(KNeighborsClassifier, k, metric="cosine", weights=lambda distances: 1 - distances + 1e-12)
    return Contest(
        lambda: estimators.NeighborsClassifier(k, "cosine").fit(X, y).predict(test),
        lambda: peer().fit(X, y).predict(test),
        _same_predictions,
    )


def radial_svm(intelex: bool, threads: int = 1) -> Contest:
    """Fit on 20,000 one-hot boards of Connect-4, and predict every fifth row of the file."""
    table = np.array(cells("connect-4/connect-4.data.gz"))
    X, y = (table[:, :-1, None] == ["b", "o", "x"]).reshape(len(table), -1).astype(np.float64), table[:, -1]
    held_out, settings, peer = np.arange(len(y)) % 5 == 4, {"kernel": "rbf", "C": 8, "gamma": 1 / 16}, SVC
    sample = np.random.default_rng(0).permutation(np.flatnonzero(~held_out))[: sized(20_000, 200)]
    training, test = (X[sample], np.unique(y, return_inverse=True)[1][sample]), X[held_out]
    if intelex:
        from sklearnex import svm

        peer = partial(svm.SVC, n_jobs=threads)
    return Contest(
        lambda: estimators.KernelSVMClassifier(**settings, n_jobs=threads).fit(*training).predict(test),
        lambda: peer(**settings).fit(*training).predict(test),
        _same_predictions,
        slow=not intelex,
    )


def densities() -> Contest:
    """On Adult's six numeric columns. The peer is given the bandwidths that Sortal found."""
    training, test = (np.array(cells(f"adult/adult.{part}.gz")) for part in ("data", "test"))
    X, new = (table[:, [0, 2, 4, 10, 11, 12]].astype(float) for table in (training, test))
    y = np.unique(training[:, -1], return_inverse=True)[1]
    bandwidths = estimators.KernelDensityClassifier().fit(X, y).bandwidths_

    def peer() -> np.ndarray:
        logs = np.tile(np.log(np.bincount(y)), (len(new), 1))
        for (label, column), bandwidth in np.ndenumerate(bandwidths):
            density = KernelDensity(bandwidth=bandwidth).fit(X[y == label, column, None])
            logs[:, label] += density.score_samples(new[:, column, None])
        return logs.argmax(axis=1)

    return Contest(lambda: estimators.KernelDensityClassifier().fit(X, y).predict(new), peer, _same_predictions, True)


def _same_predictions(mine: np.ndarray, theirs: np.ndarray) -> str:
    return _at_least(0.995, float(np.mean(mine == theirs)), "of predictions equal")


def _at_least(least: float, share: float, what: str) -> str:
    if share < least:
        raise DisagreementError(f"only {share:.2%} {what}")
    return f"{share:.2%} {what}"
