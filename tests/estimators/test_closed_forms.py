import pickle

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.datasets import make_classification, make_multilabel_classification
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.utils.estimator_checks import parametrize_with_checks

from sortal import InputError
from sortal.estimators import (
    ChiSquareSelector,
    NaiveBayesClassifier,
    NeighborsClassifier,
    PrototypeClassifier,
    RocchioClassifier,
    TextVectorizer,
)
from tests.made_up import multi_label, single_label

COUNTS, LABELS = make_multilabel_classification(120, 30, n_classes=4, random_state=0)
CLASSES = LABELS.argmax(axis=1)

EXPECTED_FAILURES = {
    NeighborsClassifier: {
        "check_classifiers_multilabel_output_format_predict_proba": "It allows no 0 or 1, and a vote can be unanimous."
    },
    NaiveBayesClassifier: {"check_decision_proba_consistency": "It fits on negative values, despite the tag."},
}


@parametrize_with_checks(
    [ChiSquareSelector(2), RocchioClassifier(), PrototypeClassifier(), NeighborsClassifier(), NaiveBayesClassifier()],
    expected_failed_checks=lambda estimator: EXPECTED_FAILURES.get(type(estimator), {}),
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("classifier", "grid"),
    [
        (RocchioClassifier(), {"rocchioclassifier__b": [0.5, 2]}),
        (PrototypeClassifier(), {}),
        (NeighborsClassifier(), {"neighborsclassifier__k": [3, 9]}),
        (NaiveBayesClassifier(), {"naivebayesclassifier__alpha": [0, 1]}),
    ],
    ids=repr,
)
def test_a_pipeline_can_be_searched_and_pickled(classifier, grid):
    pipeline = make_pipeline(TextVectorizer(), ChiSquareSelector(), classifier)
    search = GridSearchCV(pipeline, {"chisquareselector__k": [2, 18], **grid}, cv=2).fit(*single_label())
    assert search.best_params_["chisquareselector__k"] == 18
    assert pickle.loads(pickle.dumps(search)).score(*single_label(seed=1)) > 0.95


@pytest.mark.parametrize("classifier", [RocchioClassifier(), PrototypeClassifier(), NeighborsClassifier()], ids=repr)
def test_a_label_matrix_is_learnt(classifier):
    texts, labels = multi_label(count=4)
    truth = np.c_[MultiLabelBinarizer().fit_transform(labels), np.zeros(len(texts), int)]
    pipeline = make_pipeline(TextVectorizer(), ChiSquareSelector(6, "per-label"), classifier)
    assigned = pipeline.fit(texts[:200], truth[:200]).predict(texts[200:])
    assert f1_score(truth[200:], assigned, average="micro") > 0.8
    assert not assigned[:, -1].any()


@pytest.mark.parametrize("alpha", [0.01, 1])
@pytest.mark.parametrize("y", [CLASSES, CLASSES > 0], ids=["classes", "binary"])
def test_naive_bayes_agrees_with_scikit_learn(alpha, y):
    weights = 1 + np.arange(len(y)) % 3
    ours = NaiveBayesClassifier(alpha).fit(csr_array(COUNTS), y, weights)
    theirs = MultinomialNB(alpha=alpha).fit(COUNTS, y, weights)
    assert ours.predict_log_proba(COUNTS) == pytest.approx(theirs.predict_log_proba(COUNTS), abs=1e-9)


def test_neighbours_agree_with_scikit_learn_on_any_threads():
    X, y = make_classification(800, 8, n_informative=5, n_classes=3, random_state=0)
    ours = NeighborsClassifier(7, n_jobs=2).fit(X[:200], y[:200])
    assert ours.distance_ == "euclidean"
    assert ours.predict_proba(X) == pytest.approx(KNeighborsClassifier(7).fit(X[:200], y[:200]).predict_proba(X))

    theirs = KNeighborsClassifier(7, metric="cosine", weights=lambda distances: 1 - distances).fit(X[:200], y[:200])
    ours = NeighborsClassifier(7, "cosine").fit(X[:200], y[:200])
    assert ours.predict_proba(X) == pytest.approx(theirs.predict_proba(X), abs=1e-5)
    assert ours.predict_proba(np.zeros((1, 8)))[0] == pytest.approx(np.bincount(y[:200]) / 200)


def test_a_selection_for_each_label_joins_those_of_the_labels_alone():
    alone = [ChiSquareSelector(3).fit(COUNTS, column).get_support() for column in LABELS.T]
    together = ChiSquareSelector(3, "per-label").fit(COUNTS, csr_array(LABELS))
    assert np.array_equal(together.get_support(), np.any(alone, axis=0))
    assert ChiSquareSelector("all").fit_transform(COUNTS, LABELS).shape == COUNTS.shape


@pytest.mark.parametrize(
    ("estimator", "name"),
    [
        (ChiSquareSelector(0), "k takes"),
        (ChiSquareSelector(combine="sum"), "combine"),
        (RocchioClassifier(-1), "b takes"),
        (NeighborsClassifier(1.5), "k takes"),
        (NeighborsClassifier(distance="manhattan"), "distance"),
        (NaiveBayesClassifier("x"), "alpha"),
    ],
    ids=repr,
)
def test_bad_parameters_are_named(estimator, name):
    with pytest.raises(InputError, match=name):
        estimator.fit(COUNTS, CLASSES)
