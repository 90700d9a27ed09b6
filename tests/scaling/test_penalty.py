import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import sortal
from sortal.scaling.penalty import calibrated_loss, lams_to_try, likely_lam
from tests.made_up import single_label, write_csv

RANDOM = np.random.default_rng(0)
TRUTH = RANDOM.random(2000) < 0.3
SCORES = TRUTH[:, None] + RANDOM.normal(size=(2000, 1)) * [0.6, 0.8, 1.0]


def test_the_values_run_from_the_samples_to_that_in_proportion():
    assert lams_to_try(0.5, 8, 8) == [0.5, 1, 2, 4]
    assert lams_to_try(1, 1000, 4) == [1, 10, 100, 1000]
    assert (lams_to_try(2, 1.2, 8), lams_to_try(0, 50, 8)) == ([2], [0])


def test_the_loss_is_that_of_a_logistic_regression_on_the_scores():
    chances = LogisticRegression(C=1e6).fit(SCORES[:, :1], TRUTH).predict_proba(SCORES[:, :1])
    assert calibrated_loss(SCORES[:, 0] / 100, TRUTH) / 2000 == pytest.approx(log_loss(TRUTH, chances), rel=1e-3)


def test_many_groups_pick_the_best_and_few_stay_near_the_middle():
    many, few = (likely_lam([1, 4, 16], SCORES[:, :, None], TRUTH[:, None], groups) for groups in (2000, 2))
    assert many == 1
    assert 3 < few < 4


@pytest.mark.filterwarnings("ignore::sortal.SortalWarning")
def test_a_corpus_of_copies_gets_a_heavier_penalty_than_its_sample_unless_one_is_given(tmp_path):
    texts, labels = single_label(150, "ab", noise=0.5)
    path = write_csv(tmp_path / "rows.csv", text=texts * 30, label=labels * 30, source=list(range(150)) * 30)
    options = {"memory": "8MB", "group": "source", "method": "squared-svm", "features": "words"}
    training = sortal.train(path, **options).training
    sampled = max(training.candidates[:-1], key=lambda candidate: candidate.score)
    assert training.settings["lam"] > sampled.settings["lam"]
    assert sortal.train(path, **options, lam=[0.3, 7]).training.settings["lam"] in (0.3, 7)
