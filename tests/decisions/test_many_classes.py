"""Probabilities where there are more classes than a shortlist holds."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.sparse import csr_array
from scipy.special import softmax

import sortal
from sortal.decisions import softmax as calibration
from sortal.decisions.decider import Decider, cross_fit
from sortal.decisions.newton import Derivatives
from sortal.decisions.shortlist import HeldOut, Shortlist
from sortal.targets.kinds import SINGLE_LABEL

ROWS = 3000


def calibration_error(stated, right):
    return np.abs(np.bincount(np.minimum(stated * 15, 14).astype(int), stated - right)).sum() / len(right)


def scored(classes, seed):
    """As from one classifier a class: most scores are near -1, and the true class stands out in only some rows."""
    random, shares = np.random.default_rng(seed), 1 / np.arange(3, classes + 3)
    truth = random.choice(classes, ROWS, p=shares / shares.sum())
    scores = random.exponential(0.05, (ROWS, classes)) - 1
    scores[np.arange(ROWS), truth] += random.uniform(0, 2, ROWS) * (random.random(ROWS) < 0.6)
    scores[np.arange(ROWS), random.integers(classes, size=ROWS)] += random.exponential(0.3, ROWS)
    return scores.astype(np.float32), truth


@cache
def fitted(classes, depth=16):
    scores, truth = scored(classes, 0)
    matrix = csr_array((np.ones(ROWS, bool), truth, np.arange(ROWS + 1)), scores.shape)
    held_out = HeldOut(Shortlist.of(scores, min(classes, depth)), matrix, SINGLE_LABEL)
    return cross_fit(held_out, np.arange(ROWS) % 5, "auto", 0, "accuracy")


@pytest.mark.parametrize("classes", [17, 100, 2000])
def test_the_top_class_is_right_as_often_as_it_says_on_new_rows_and_in_the_estimate(classes):
    (decider, answers), (scores, truth) = fitted(classes), scored(classes, 1)
    probabilities = decider.decide(scores)[1]
    assert np.allclose(probabilities.sum(axis=1), 1)
    assert calibration_error(probabilities.max(axis=1), probabilities.argmax(axis=1) == truth) < 0.05
    stated = answers.probabilities.max(axis=1).toarray().ravel()
    assert calibration_error(stated, answers.assigned.indices == scored(classes, 0)[1]) < 0.05


@pytest.mark.parametrize("depth", [16, 64])
def test_a_shortlist_in_tuning_gets_the_probabilities_that_prediction_gives_it(depth):
    decider, scores = fitted(2000, depth)[0], scored(2000, 1)[0][:200]
    listed = Shortlist.of(scores, depth)
    in_tuning = decider.calibration.probabilities(*listed, listed.first(16))
    assert np.abs(np.take_along_axis(decider.decide(scores)[1], listed.labels, 1) - in_tuning).max() < 1e-3


@pytest.mark.parametrize("classes", [17, 100])
def test_of_classes_with_equal_offsets_a_higher_score_is_never_less_probable(classes):
    manifest, arrays = fitted(classes)[0].save()
    decider = Decider.restore(manifest, arrays | {"calibration.offsets": np.zeros(classes)}, classes, SINGLE_LABEL)
    random = np.random.default_rng(0)
    scores = -np.sort(random.normal(size=(300, classes)).round(1) * 10.0 ** random.integers(-3, 6, (300, 1)))
    scores[0] = 0
    probabilities = decider.decide(scores)[1]
    assert np.allclose(probabilities.sum(axis=1), 1)
    assert (np.diff(probabilities) <= 1e-12).all()


@pytest.mark.parametrize("classes", [2, 8, 60])
@pytest.mark.parametrize("noise", [0, 0.3])
def test_sureness_is_corrected_only_where_noisy_labels_put_a_ceiling_on_it(classes, noise):
    random = np.random.default_rng(0)
    scores = (random.normal(size=(2 * ROWS, classes)) * random.uniform(0, 4, (2 * ROWS, 1))).astype(np.float32)
    truth = (3 * scores + random.gumbel(size=scores.shape)).argmax(axis=1)
    truth = np.where(random.random(2 * ROWS) < noise, random.integers(classes, size=2 * ROWS), truth)
    held_out = HeldOut(
        Shortlist.of(scores[:ROWS], min(classes, 16)), csr_array(np.eye(classes)[truth[:ROWS]]), SINGLE_LABEL
    )
    decider = Decider.restore(
        *cross_fit(held_out, np.zeros(ROWS), "auto", 0, "accuracy")[0].save(), classes, SINGLE_LABEL
    )
    assert (decider.calibration.sureness is not None) == bool(noise)
    probabilities = decider.decide(scores[ROWS:])[1]
    assert calibration_error(probabilities.max(axis=1), probabilities.argmax(axis=1) == truth[ROWS:]) < 0.05
    assert np.allclose(probabilities.sum(axis=1), 1)
    plain = replace(decider, calibration=replace(decider.calibration, sureness=None)).decide(scores[ROWS:])[1]
    assert (np.diff(np.take_along_axis(probabilities, plain.argsort(axis=1), 1)) >= 0).all()


def test_other_evidence_multiplies_the_odds():
    decider, scores = fitted(100)[0], scored(100, 1)[0][:50]
    lift = np.random.default_rng(0).exponential(2, scores.shape)
    assigned, lifted = decider.decide(scores, lift=lift)
    assert np.allclose(lifted, softmax(np.log(decider.decide(scores)[1]) + lift, axis=1))
    assert np.array_equal(assigned.indices, lifted.argmax(axis=1))


def test_the_gradient_is_that_of_the_loss():
    scores, truth = (own[:200] for own in scored(30, 0))
    data = *Shortlist.of(scores, 16), truth.astype(np.int32), np.linspace(0, 2, 200), np.array([-0.8, -0.3, 0.5]), 2.0

    def derivatives(point):
        out = Derivatives(np.zeros(5), np.zeros((5, 5)), np.zeros(30), np.zeros(30), np.zeros((30, 5)))
        return calibration._add_derivatives(*data, point[:5], point[5:], out), out

    point = np.random.default_rng(0).normal(0, 0.3, 35)
    out = derivatives(point)[1]
    slow = approx_fprime(point, lambda one: derivatives(one)[0], 1e-6)
    assert np.allclose(np.r_[out.gradient, out.offset_gradient], slow, atol=1e-3)
    assert np.allclose(out.hessian, approx_fprime(point, lambda one: derivatives(one)[1].gradient)[:, :5], rtol=0.02)


def titles(rows, seed):
    """Of 400 trades, most of them rare. Some titles name their own trade, some a neighbour's, and some none."""
    random, shares = np.random.default_rng(seed), 1 / np.arange(2, 402)
    trades = random.choice(400, rows, p=shares / shares.sum())
    named = np.where(random.random(rows) < 0.8, trades, trades ^ 1)
    words = np.where(random.random(rows) < 0.75, np.char.add("trade", named.astype(str)), "worker")
    return [f"{word} w{random.integers(60)} w{random.integers(60)}" for word in words], trades.astype(str)


@pytest.mark.parametrize("method", ["squared-svm", "nb"])
def test_a_saved_model_of_many_rare_classes_states_how_often_it_is_right(tmp_path, method):
    sortal.train(*titles(1500, 0), method=method, features="words", threads=1).save(tmp_path / "m.sortal")
    model, (texts, truth) = sortal.load(tmp_path / "m.sortal"), titles(3000, 1)
    probabilities = model.predict_proba(texts)
    right = np.array(model.labels)[probabilities.argmax(axis=1)] == truth
    assert calibration_error(probabilities.max(axis=1), right) < 0.08  # The final fit is surer than a fold's.
