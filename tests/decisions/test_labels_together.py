"""Evidence for one label must not take away another that its own score supports."""

from functools import cache

import numpy as np
import pytest
from scipy.sparse import csr_array

from sortal.decisions.decider import Decider, cross_fit
from sortal.decisions.shortlist import HeldOut, Shortlist
from sortal.targets.kinds import MULTI_LABEL

ROWS, LABELS = 3000, 30


@cache
def decider_for(seed):
    """Fitted on rows of one label each, where a strong rival is the best sign that a label is wrong."""
    random = np.random.default_rng(seed)
    truth = np.eye(LABELS, dtype=bool)[random.integers(LABELS, size=ROWS)]
    scores = random.normal(size=truth.shape) + truth * random.uniform(0, 6, (ROWS, 1))
    held_out = HeldOut(Shortlist.of(scores, 8), csr_array(truth), MULTI_LABEL)
    decider = cross_fit(held_out, np.arange(ROWS) % 5, "auto", 0, "mean_f1")[0]
    return Decider.restore(*decider.save(), LABELS, MULTI_LABEL)


@pytest.fixture(autouse=True)
def short_lists(monkeypatch):
    monkeypatch.setattr("sortal.targets.kinds.MultiLabel.calibration_depth", lambda *_: 8)


@pytest.mark.parametrize("listed_only", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_a_supported_label_keeps_its_probability_and_its_place_whatever_the_others_score(seed, listed_only):
    decider, random = decider_for(seed), np.random.default_rng(seed)
    alone = random.normal(-1, 0.3, (500, LABELS))
    alone[:, 0] = decider.calibration.supported_from + 0.01 + random.exponential(size=500)
    together = alone + random.exponential(10, alone.shape) * (random.random(alone.shape) < random.random((500, 1)))
    together[:, 0] = alone[:, 0]
    before, after = decider.decide(alone, listed_only), decider.decide(together, listed_only)
    assert np.array_equal(before[1][:, 0], after[1][:, 0])
    assert after[0].toarray()[:, 0].all()


def test_the_better_third_of_true_labels_are_supported():
    random = np.random.default_rng(5)
    of_true_labels = random.normal(size=ROWS) + random.uniform(0, 6, ROWS)
    assert (of_true_labels > decider_for(0).calibration.supported_from).mean() > 1 / 3


def test_a_strong_rival_counts_no_more_for_being_stronger():
    scores = np.full((3, LABELS), -1.0)
    scores[:, 0], scores[:, 1] = 2.5, (-1, 7, 70)
    alone, beside_strong, beside_stronger = decider_for(0).decide(scores)[1][:, 0]
    assert alone > beside_strong == beside_stronger


@pytest.mark.parametrize("listed_only", [False, True])
def test_a_row_with_more_supported_labels_than_the_list_holds_changes_no_other_row(listed_only):
    scores = np.random.default_rng(0).normal(2, 1, (50, LABELS))
    scores[0] = 9
    (assigned, probabilities), apart = (decider_for(0).decide(own, listed_only) for own in (scores, scores[1:]))
    assert assigned.toarray()[0].all()
    assert np.array_equal(assigned.toarray()[1:], apart[0].toarray())
    assert np.array_equal(probabilities[1:], apart[1])
