"""A target holds on new rows, or there is no model."""

import re

import numpy as np
import pytest

import sortal
from tests.known_odds import TABLE, TEXT, numbers, rate_and_price, tags, texts, tiers, visits, weighted
from tests.made_up import QUICK, multi_label, single_label, write_csv

pytestmark = pytest.mark.filterwarnings("ignore::sortal.SortalWarning")


@pytest.mark.parametrize(
    ("make", "kind", "rate", "options", "draws"),
    [
        (numbers, "accuracy", 0.95, TABLE, 30),
        (tiers, "precision", 0.95, TABLE | {"known": "tier"}, 6),
        (numbers, "recall", 0.9, TABLE, 6),
        (visits, "accuracy", 0.9, TABLE | {"group": "patient"}, 6),
        (weighted, "accuracy", 0.9, TABLE | {"weight": "size"}, 6),
        (tags, "precision", 0.9, TEXT, 6),
    ],
)
def test_a_target_is_met_on_new_rows_in_five_draws_of_six(make, kind, rate, options, draws):
    new, met = make(4000, 1000), 0
    for seed in range(draws):
        try:
            model = sortal.train(make(800, seed), **options, **{f"min_{kind}": rate})
        except sortal.TargetError:
            continue
        met += rate_and_price(model, new, kind)[0] >= rate
    assert met >= draws * 5 / 6
    assert model.training.target.confidence == 0.9


def test_nearly_tied_probabilities_do_not_hide_a_target_that_all_the_rows_meet():
    new = single_label(1000, noise=0.3, seed=100)  # Every text is as easy as another, and four in five are right.
    for seed in range(4):
        model = sortal.train(*single_label(500, noise=0.3, seed=seed), **QUICK, min_accuracy=0.7)
        assert model.evaluate(*new).accuracy_when_answered > 0.7


def test_the_final_fit_answers_the_share_that_was_estimated_though_it_is_surer():
    models, new = [sortal.train(texts(300, seed), **TEXT, min_accuracy=0.9) for seed in range(5)], texts(2000, 100)
    assert abs(np.mean([one.evaluate(new).coverage - one.estimate.coverage for one in models])) < 0.05


def test_rows_that_the_final_fit_ties_are_not_let_through_together():
    def tied(rows, seed):
        return {name: cells for name, cells in tiers(rows, seed).items() if name != "x"}

    for seed in range(4):
        model = sortal.train(tied(2000, seed), **TABLE, known="tier", min_accuracy=0.96)
        assert model.evaluate(tied(4000, 100)).accuracy_when_answered >= 0.955


def test_a_target_out_of_reach_gives_no_model_but_a_table_and_a_call_that_works(cli, tmp_path):
    random = np.random.default_rng(0)
    columns = {name: random.choice(list("abcd"), 360) for name in "pqrst"}
    call = ("train", write_csv(tmp_path / "a.csv", **columns, label=random.choice(["yes", "no"], 360)))
    ran = cli(*call, "--method", "logistic", "--min-accuracy", 0.97)
    assert (ran.status, ran.out, (tmp_path / "a.sortal").exists()) == (3, "", False)
    assert re.search(r"rows answered +accuracy\n(.*\n)+ +100% +[45]\d\.\d%\n", ran.err)
    assert "--confidence" not in ran.err
    (advice,) = re.findall(r"--min-accuracy \S+", ran.err)
    assert cli(*call, "--method", "logistic", *advice.split()).status == 0


@pytest.mark.parametrize(
    ("rows", "kind", "confidence"),
    [
        (single_label(60), "accuracy", 0.9),
        (single_label(noise=1), "accuracy", 0.5),
        (single_label(200, ("a", "b"), noise=0.5), "precision", 0.99),
        (single_label(60, ("a", "b")), "recall", 0.9),
        (multi_label(80, noise=0.1), "precision", 0.9),
        (multi_label(80, noise=0.1), "recall", 0.9),
    ],
)
def test_every_piece_of_advice_works(rows, kind, confidence):
    options = QUICK | {f"min_{kind}": 0.99, "confidence": confidence}
    with pytest.raises(sortal.TargetError, match=r"rows answered +accuracy|recall +precision") as caught:
        sortal.train(*rows, **options)
    advice = re.findall(r"(\w+)=([\d.]+)", str(caught.value))
    assert advice[0][0] == caught.value.option == f"min_{kind}"
    for name, value in advice:
        assert sortal.train(*rows, **options | {name: float(value)}).training.target.reachable


def test_too_few_rows_are_named_as_the_cause():
    with pytest.raises(sortal.TargetError, match=r"(?s)at least 45 held-out answers.*confidence=0.5"):
        sortal.train(*single_label(30), **QUICK, min_accuracy=0.95)


@pytest.mark.parametrize(
    "rule",
    [{"min_accuracy": 0.86, "confidence": 0.5}, {"min_accuracy": 0.8}, {"min_recall": 0.9}, {"cost": {("a", "b"): 3}}],
)
def test_every_figure_has_an_interval_that_holds_it(rule):
    model = sortal.train(*single_label(400, ("a", "b"), noise=0.3), **QUICK, **rule)
    for scores in (model.estimate, model.evaluate(*single_label(200, ("a", "b"), seed=1, noise=0.3))):
        assert scores.intervals.keys() == scores.metrics.keys() - {"confusion"}
        assert all(low <= scores.metrics[name] <= high and low < high for name, (low, high) in scores.intervals.items())


def test_abstentions_have_a_column_of_their_own():
    model, new = sortal.train(numbers(800, 0), **TABLE, min_accuracy=0.9), numbers(300, 1)
    found, pairs = model.evaluate(new), list(zip(new["label"], model.predict(new), strict=True))
    assert found.confusion["false_positives"] == pairs.count(("no", "yes"))
    assert found.confusion["negatives_not_answered"] == pairs.count(("no", None)) > 0
    assert sum(found.confusion.values()) == 300
    assert "not answered" in repr(found)
