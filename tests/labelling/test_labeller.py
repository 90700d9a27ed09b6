"""What is offered, and what is made of the answers."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy.stats import hypergeom

import sortal
from sortal.labelling.stopping import chance_of_missing
from sortal.results.labelling import LEVEL_TO_STOP
from tests.made_up import multi_label, single_label
from tests.tiny_encoder import write_encoder

pytestmark = pytest.mark.filterwarnings("ignore::sortal.SortalWarning")


def labelled(labeller, labels, count, step=10):
    while len(labeller.answers) < count:
        for row in labeller.next(step):
            labeller.answer(row, labels[row])
    return labeller


def test_every_row_is_offered_once_and_none_that_is_answered_or_skipped():
    texts, labels = single_label(60)
    texts[7], texts[9] = texts[3], ""
    labeller, seen = sortal.Labeller(texts), []
    while rows := labeller.next(7):
        assert len(rows) == min(7, 60 - len(seen))
        for row in rows:
            labeller.skip(row) if row % 10 == 0 else labeller.answer(row, labels[row])
        seen += rows
    status = labeller.status()
    assert (sorted(seen), status.answered, status.skipped, status.remaining) == (list(range(60)), 54, 6, 0)
    assert 9 in seen[-4:], "an empty row teaches nothing"


def test_undo_goes_back_through_answers_changes_and_skips():
    labeller = sortal.Labeller(single_label(30)[0], ["a", "b"])
    labeller.answer(4, "a")
    labeller.answer(4, "b")
    labeller.skip(5)
    assert (labeller.undo(), labeller.status().skipped, labeller.answers) == (5, 0, {4: "b"})
    assert (labeller.undo(), labeller.answers) == (4, {4: "a"})
    assert (labeller.undo(), labeller.answers, labeller.undo()) == (4, {}, None)


def test_the_same_seed_offers_the_same_rows():
    texts, labels = single_label(200)
    first, again, other = (list(labelled(sortal.Labeller(texts, seed=seed), labels, 40).answers) for seed in (1, 1, 2))
    assert first == again != other


def test_rare_classes_are_met_and_not_starved():
    names, priors = list("abcdefgh"), np.array([60, 30, 3, 2, 2, 1, 1, 1]) / 100
    texts, labels = single_label(2000, names, priors=priors)
    counts = Counter(labelled(sortal.Labeller(texts), labels, 150).answers.values())
    assert min(counts[name] for name in names) >= 6, "at random, the rarest would have one or two"


def test_near_copies_wait_until_last():
    texts, labels = single_label(100)
    pool = [f"{text} ref {10_000 + 3 * row + copy}" for row, text in enumerate(texts) for copy in range(3)]
    assert len({row // 3 for row in labelled(sortal.Labeller(pool), np.repeat(labels, 3), 80).answers}) == 80


def test_the_estimate_is_from_the_random_rows_and_the_chosen_ones_would_mislead():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(6000, 2)), columns=["x", "y"])
    labels = np.where(frame.x + frame.y + random.normal(0, 0.4, 6000) > 0, "up", "down")
    labeller = labelled(sortal.Labeller(frame[:4000]), labels, 420, step=30)
    status, model = labeller.status(), labeller.train()
    truth, (low, high) = model.evaluate(frame[4000:], labels[4000:]).accuracy, status.estimate.intervals["accuracy"]
    assert (status.random, model.estimate.scheme) == (60, "60 rows drawn at random, cross-fitted")
    assert model.estimate.accuracy == status.estimate.accuracy
    rows = list(labeller.answers)
    assert sortal.train(frame.iloc[rows], labels[rows]).estimate.accuracy < low <= truth <= high
    assert len(status.learning_curve.sizes) == 4


def test_a_curve_that_has_levelled_off_says_so():
    texts, labels = single_label(1200)
    labeller = labelled(sortal.Labeller(texts), labels, 50)
    assert not labeller.status().may_stop
    assert "No estimate yet" in repr(labeller)
    assert [one.kind for one in labeller.train().training.warnings if one.kind != "few-examples"] == ["chosen-rows"]
    assert labelled(labeller, labels, 750, step=100).status().may_stop


def test_several_labels_a_row():
    texts, labels = multi_label(600)
    labeller = labelled(sortal.Labeller(texts, task="multi-label"), labels, 200, step=20)
    assert labeller.answers == {row: labels[row] for row in labeller.answers}
    assert labeller.train().evaluate(*multi_label(seed=1)).micro_f1 > 0.9


@pytest.mark.parametrize("with_encoder", [False, True])
def test_class_names_rank_the_classes_before_any_answer(tmp_path, monkeypatch, with_encoder):
    monkeypatch.setenv("SORTAL_CACHE", "off")
    texts, labels = single_label(90)
    texts[0] = "query"  # The one real word that the tiny encoder knows.
    labeller = sortal.Labeller(
        texts, ["billing", "query", "travel"], encoder=write_encoder(tmp_path / "e") if with_encoder else None
    )
    labeller.next()
    assert labeller.chooser.likeliest(0)[0] == "query"
    assert (labelled(labeller, labels, 30).train().training.encoder is not None) == with_encoder


def test_rows_that_are_labelled_already_teach_and_are_not_offered():
    (texts, labels), others = single_label(80), single_label(30, seed=1)
    labeller = sortal.Labeller(texts, labelled=(texts[:10] + others[0], labels[:10] + others[1]))
    assert sorted(labeller.next(100)) == list(range(10, 80))
    assert np.mean([labeller.chooser.likeliest(row)[0] == labels[row] for row in range(80)]) > 0.9
    assert labeller.train(method="llsf", lam=2).training.rows == 40


def test_find_meets_the_rare_class_early_and_says_when_to_stop():
    texts, labels = single_label(1500, ("exclude", "include"), priors=(0.95, 0.05))
    labeller = sortal.Labeller(texts, ["include", "exclude"], find="include")
    labeller.answer(labels.index("include"), "include")
    labelled(labeller, labels, 140)
    assert (labeller.status().found, labeller.status().may_stop) == (labels.count("include"), False)
    while not labeller.status().may_stop:
        labelled(labeller, labels, len(labeller.answers) + 50, step=50)
    assert labeller.status().remaining > 300
    assert labeller.train().evaluate(texts, labels).positive == "include"


def test_the_stopping_test_is_the_least_p_value_over_every_run():
    random = np.random.default_rng(0)
    for _ in range(20):
        latest, unread = random.random(300) < np.linspace(0.6, -0.6, 300), int(random.integers(5, 400))
        left = next(more for more in range(1, 99) if latest.sum() / (latest.sum() + more) < 0.95)
        slow = min(hypergeom.cdf(latest[-n:].sum(), unread + n, left + latest[-n:].sum(), n) for n in range(1, 301))
        assert chance_of_missing(latest, int(latest.sum()), unread) == pytest.approx(slow)


def test_in_random_order_the_rule_seldom_stops_too_soon_though_asked_at_every_row():
    random, early = np.random.default_rng(0), 0
    for _ in range(100):
        hits = random.permutation(2000) < 300
        before_hits = np.flatnonzero(hits)[270:285]  # Where the p-value is lowest, and under 95% is found.
        early += min(chance_of_missing(hits[:n], int(hits[:n].sum()), 2000 - n) for n in before_hits) < LEVEL_TO_STOP
    assert early <= 5


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda texts: sortal.Labeller(texts).answer(30, "a"), "row takes a whole number"),
        (lambda texts: sortal.Labeller(texts).answer(0, ["a", "b"]), "multi-label"),
        (lambda texts: sortal.Labeller(texts).answer(0, " "), "A class is a name"),
        (lambda texts: sortal.Labeller(texts).answer(0, '["a"]'), "brackets"),
        (lambda texts: sortal.Labeller(texts).train(), "No row has a label"),
        (lambda texts: sortal.Labeller(texts, "a,b"), "a list of names"),
        (lambda texts: sortal.Labeller(texts, ["keep", "drop"], find="kep"), "Did you mean 'keep'"),
        (lambda texts: sortal.Labeller([]), "no rows"),
        (lambda texts: sortal.Labeller(np.eye(3)), "as a frame"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(sortal.InputError, match=message):
        call(single_label(30)[0])
