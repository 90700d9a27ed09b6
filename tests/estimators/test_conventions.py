import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from sortal import InputError
from sortal.estimators import LinearClassifier, TextVectorizer
from sortal.objective.losses import LOSSES
from tests.made_up import single_label

_FLOAT32 = "The check wants seven digits, and the solvers work in float32. Weights are checked against Ridge."


def expected_failures(estimator):
    return {f"check_sample_weight_equivalence_on_{form}_data": _FLOAT32 for form in ("dense", "sparse")}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks([LinearClassifier(loss) for loss in LOSSES], expected_failed_checks=expected_failures)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_pipeline_can_be_searched_and_pickled():
    texts, labels = single_label()
    grid = {"textvectorizer__features": ["words", "words+chars"], "linearclassifier__lam": [0.1, 1]}
    search = GridSearchCV(make_pipeline(TextVectorizer(), LinearClassifier()), grid, cv=3).fit(pd.Series(texts), labels)
    assert pickle.loads(pickle.dumps(search)).score(*single_label(seed=1)) > 0.95


def test_the_vectoriser_names_its_columns_and_takes_missing_texts_as_empty():
    vectoriser = TextVectorizer("words+bigrams", "counts", stemmer="porter", stop_words="english", min_df=0.4)
    matrix = vectoriser.fit_transform(iter(["The cards arrived", "card arriving, card lost", None, np.nan]))
    assert list(vectoriser.get_feature_names_out()) == ["card", "arriv", "card arriv"]
    assert matrix.toarray().tolist() == [[1, 1, 1], [2, 1, 1], [0, 0, 0], [0, 0, 0]]
    assert vectoriser.vocabulary_["arriv"] == 1


@pytest.mark.parametrize("texts", ["one text", [1, 2], pd.DataFrame({"text": ["a"]}), [], ["", " "]], ids=repr)
def test_the_vectoriser_refuses_what_is_not_texts(texts):
    with pytest.raises(InputError, match="text"):
        TextVectorizer().fit(texts)
