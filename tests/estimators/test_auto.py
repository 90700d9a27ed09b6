import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.utils.estimator_checks import parametrize_with_checks

import sortal
from sortal.estimators import AutoClassifier
from tests import known_odds
from tests.made_up import multi_label, single_label

OTHER_FOLDS = {
    f"check_sample_weight_equivalence_on_{kind}_data": "Repeated rows fall into other folds, so the tuning differs."
    for kind in ("dense", "sparse")
}


@parametrize_with_checks([AutoClassifier("logistic", folds=2)], expected_failed_checks=lambda _: OTHER_FOLDS)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("form", [list, np.array, pd.Series, pl.Series])
def test_it_answers_as_train_does(form):
    (texts, labels), (new, _) = single_label(), single_label(seed=1)
    model, estimator = sortal.train(texts, labels), AutoClassifier().fit(form(texts), form(labels))
    assert estimator.predict(form(new)).tolist() == model.predict(new)
    np.testing.assert_allclose(estimator.predict_proba(form(new)), model.predict_proba(new))


def test_classes_keep_their_type_and_order():
    X = np.repeat(np.eye(12), 10, axis=0)
    y = np.repeat(np.arange(12) * 5 - 7, 10)
    estimator = AutoClassifier("logistic").fit(X, y)
    assert estimator.classes_.tolist() == sorted(set(y))
    assert (estimator.predict(X) == y).all()
    assert (estimator.classes_[estimator.predict_proba(X).argmax(axis=1)] == y).all()


def test_a_label_matrix_keeps_a_column_that_no_row_has():
    texts, labels = multi_label()
    y = np.insert(MultiLabelBinarizer().fit_transform(labels), 1, 0, axis=1)
    estimator = AutoClassifier().fit(texts, y)
    assert (estimator.predict(texts) == y).mean() > 0.95
    assert not estimator.predict_proba(texts)[:, 1].any()


def test_a_frame_of_mixed_columns_can_be_searched_and_pickled():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"age": random.normal(size=120), "plan": random.choice(["gold", "free"], 120)})
    y = (frame["age"] > 0) & (frame["plan"] == "gold")
    frame.loc[3, "age"] = np.nan
    search = GridSearchCV(AutoClassifier(), {"method": ["logistic", "lda"]}, cv=2).fit(frame, y)
    assert pickle.loads(pickle.dumps(search)).score(frame, y) > 0.85


@pytest.mark.parametrize("form", [np.asarray, lambda frame: frame.to_numpy().tolist()])
@pytest.mark.parametrize("names", [["age", "plan"], [0, 1]])
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_after_a_frame_an_array_is_read_by_position(form, names):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(dict(zip(names, [random.normal(size=60), random.choice(["gold", "free"], 60)], strict=True)))
    y = frame[names[0]] > 0
    frame.iloc[3, 0] = np.nan
    estimator = AutoClassifier("logistic", folds=2).fit(frame, y)
    np.testing.assert_array_equal(estimator.predict_proba(form(frame)), estimator.predict_proba(frame))
    with pytest.raises(ValueError, match="expecting 2 features"):
        estimator.predict(np.ones((4, 3)))


@pytest.mark.parametrize("columns", [0, [0, 1]], ids=["two classes", "two labels"])
def test_average_precision_scores_two_labels(columns):
    X = np.random.default_rng(0).normal(size=(80, 3))
    y = (X[:, columns] > 0).astype(int)
    scores = cross_val_score(AutoClassifier("logistic", folds=2), X, y, cv=2, scoring="average_precision")
    assert scores.min() > 0.9


def test_a_feature_named_label_is_a_feature_even_if_it_equals_y():
    y = np.arange(100) % 2
    frame = pd.DataFrame({"label": y, "noise": np.random.default_rng(0).normal(size=100)})
    with warnings.catch_warnings(action="ignore"):
        assert AutoClassifier("logistic", known="label").fit(frame, y).score(frame, y) == 1


@pytest.mark.parametrize("rule", [{"min_accuracy": 0.95}, {"reject_unfamiliar": 0.2}])
def test_an_abstention_is_none(rule):
    (texts, labels), new = known_odds.texts(400, 0).values(), known_odds.texts(240, 1)["text"]
    answers = AutoClassifier("logistic", **rule).fit(texts, labels).predict(new).tolist()
    assert None in answers
    assert answers == sortal.train(texts, labels, method="logistic", **rule).predict(new)


def test_like_stands_in_for_the_parameters_at_their_defaults():
    texts, labels = single_label()
    old = AutoClassifier("nb", folds=3, seed=7).fit(texts, labels).model_
    new = AutoClassifier(like=old, folds=4).fit(texts, labels).model_
    assert (new.method, new.training.seed, new.estimate.scheme[:6]) == ("nb", 7, "4-fold")


def test_a_target_for_two_classes_is_refused_for_more_in_its_own_terms():
    with pytest.raises(sortal.InputError, match="need two classes or a label matrix"):
        AutoClassifier(min_recall=0.8).fit(*single_label())
