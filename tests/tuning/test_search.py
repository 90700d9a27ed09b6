from dataclasses import replace

import numpy as np
import pytest

import sortal
from sortal.diagnosis.diagnosis import Diagnosis
from sortal.options import TrainOptions
from sortal.reading.raw.options import ReadOptions
from sortal.reading.read import read_training
from sortal.runners.threads import Runner
from sortal.workflows.plan import Plan
from sortal.workflows.recipe import Recipe
from tests.made_up import QUICK, multi_label, single_label


def tried(model, name):
    return sorted({candidate.settings[name] for candidate in model.training.candidates})


def test_the_default_grid_has_five_lams_and_two_positive_weights():
    model = sortal.train(*multi_label(noise=0.05), **QUICK)
    assert len(tried(model, "lam")) >= 5
    assert len(tried(model, "positive_weight")) >= 2
    best = max(model.training.candidates, key=lambda candidate: candidate.score)
    assert model.settings == best.settings


def test_the_grid_goes_further_when_its_edge_wins():
    # One tiny column decides the class, so only a light penalty lets it through.
    random = np.random.default_rng(0)
    shared = random.normal(size=400)
    X = np.c_[shared, shared + 0.02 * random.normal(size=400)]
    model = sortal.train(X, X[:, 1] > X[:, 0], method="squared-svm")
    assert model.settings["lam"] < 0.25
    assert model.estimate.accuracy > 0.9


def test_a_given_grid_is_tried_as_it_is():
    model = sortal.train(*multi_label(), **QUICK, set={"lam": [0.3, 30], "positive_weight": 2})
    assert (tried(model, "lam"), tried(model, "positive_weight")) == ([0.3, 30], [2])


def test_auto_tries_every_loss_and_variation_on_small_data():
    model = sortal.train(*single_label(noise=0.3))
    assert {c.method for c in model.training.candidates} >= {"llsf", "svm", "squared-svm", "logistic", "nnet"}
    assert len(tried(model, "opening")) == len(tried(model, "nb_weight")) == 2


@pytest.mark.parametrize("classes", [2, 5])
def test_on_shuffled_labels_the_estimate_is_at_chance(classes):
    estimates, winners, commonest = [], [], []
    for seed in range(6):
        texts, labels = single_label(300, tuple("abcde"[:classes]), seed)
        model = sortal.train(texts, np.random.default_rng(seed).permutation(labels), features="words", seed=seed)
        estimates.append(model.estimate.accuracy)
        winners.append(max(candidate.score for candidate in model.training.candidates))
        commonest.append(max(map(labels.count, labels)) / 300)
    # Chance is the share of the commonest class, which a model can always answer.
    assert np.mean(estimates) == pytest.approx(np.mean(commonest), abs=0.03)
    assert np.mean(estimates) < np.mean(winners)


def test_on_shuffled_label_lists_the_estimate_is_at_chance():
    excess = []
    for seed in range(5):
        texts, labels = multi_label(1000, 12, seed)
        shuffled = [labels[row] for row in np.random.default_rng(seed).permutation(1000)]
        recipe = Recipe.of(TrainOptions.of(method="squared-svm", features="words", seed=seed))
        found = (
            Plan.of(Diagnosis(*read_training(texts, shuffled, ReadOptions(), print)), recipe, Runner())
            .run()[1]
            .card.tally
        )
        chance = replace(found, hits=found.assigned * found.support / found.rows)
        excess.append([found.micro_f1 - chance.micro_f1, found.macro_f1 - chance.macro_f1])
    assert np.mean(excess, axis=0) == pytest.approx([0, 0], abs=0.01)


def test_repeated_texts_do_not_flatter_the_estimate():
    texts, labels = single_label(200, ("a", "b"), noise=1)
    assert sortal.train(texts * 3, labels * 3, **QUICK).estimate.accuracy < 0.6


def test_the_interval_covers_the_score_on_fresh_rows():
    model = sortal.train(*single_label(900, noise=0.3), **QUICK)
    low, high = model.estimate.intervals["accuracy"]
    assert low < model.evaluate(*single_label(5000, seed=1, noise=0.3)).accuracy < high < low + 0.07


def test_labels_of_one_row_do_not_lift_the_area_under_the_curve_above_chance():
    texts, _ = single_label(300)
    labels = [[f"rare{row}" if row < 100 else f"common{row % 10}"] for row in range(300)]
    model = sortal.train(texts, labels, **QUICK, task="multi-label", metric="roc-auc")
    assert model.estimate.roc_auc == pytest.approx(0.5, abs=0.06)


def test_many_labels_with_few_examples_try_other_losses():
    names = [f"kind{number}" for number in range(60)]
    model = sortal.train(*single_label(600, names))
    assert "logistic" in {candidate.method for candidate in model.training.candidates}
