"""A release check passes only what the test rows show."""

import numpy as np
import pytest

import sortal
from sortal.metrics.names import TITLES
from tests.known_odds import TABLE, numbers
from tests.made_up import QUICK, multi_label, single_label, write_csv

pytestmark = pytest.mark.filterwarnings("ignore::sortal.SortalWarning")
COST = {("yes", "no"): 8, ("no", "yes"): 4}


@pytest.fixture(scope="module")
def faultless():
    return sortal.train(*single_label(), **QUICK)


@pytest.mark.parametrize("metric", TITLES)
def test_six_right_rows_show_nothing_and_the_rows_that_it_asks_for_do(faultless, metric):
    def check(rows):
        texts, labels = single_label(4 * rows + 30, seed=1)
        kept = [at for name in set(labels) for at in np.flatnonzero(np.array(labels) == name)[: -(-rows // 3)]]
        test = [texts[at] for at in kept], [labels[at] for at in kept]
        return sortal.compare(test=test, model=faultless, baseline=faultless, metric=metric).release

    few = check(6)
    assert (few.passed, few.difference) == (False, 0)
    assert "is not shown" in few.sentence()
    assert f"about {few.rows_needed:,} test rows" in few.sentence()
    assert check(few.rows_needed).passed
    assert not check(few.rows_needed - 6).passed
    assert metric != "accuracy" or few.rows_needed == 299  # The first power of .99 under .05.


def test_a_group_is_one_trial():
    def rows(count, seed):
        return numbers(count, seed) | {"shop": np.arange(count) // 20}

    model = sortal.train(rows(400, 0), **TABLE, group="shop")
    release = sortal.compare(test=rows(1000, 1), model=model, baseline=model).release
    assert (release.passed, release.rows_needed) == (False, pytest.approx(20 * 299, abs=20))


def test_two_models_with_costs_get_a_verdict(cli, tmp_path):
    for seed, name in enumerate(("old", "new")):
        sortal.train(numbers(600, seed), **TABLE, cost=COST).save(f"{name}.sortal")
    test = write_csv(tmp_path / "test.csv", **numbers(1000, 2))
    check = ("compare", "--test", test, "--model", "new.sortal", "--baseline", "old.sortal", "--report", "a.html")
    for margin, status, verdict in ((0.5, 0, "passed"), (0.001, 3, "failed")):
        ran = cli(*check, "--no-worse-than", margin)
        assert (ran.status, f"Release check {verdict}" in ran.out) == (status, True)
        assert "Mean cost changes by" in (tmp_path / "a.html").read_text()


@pytest.mark.parametrize("metric", [*TITLES, None])
def test_a_model_cannot_pass_by_answering_less(metric):
    rows = numbers(1000, 0)
    plain = sortal.train(rows, **TABLE, cost=None if metric else COST)
    shy = sortal.train(rows, **TABLE, min_accuracy=0.88)
    release = sortal.compare(test=numbers(3000, 1), model=shy, baseline=plain, metric=metric).release
    assert (release.passed, release.rows_needed) == (False, None)
    assert release.difference < -0.03


def test_lists_of_labels_gain_nothing_by_refusing_the_rows_that_they_get_wrong():
    rows, (texts, labels) = multi_label(400), multi_label(600, seed=1)
    odd = [" ".join(f"t{topic}x{row % 6}" for topic in range(3, 8)) for row in range(300)]
    texts, labels = [*texts, *odd], [*labels, *[[]] * 300]
    plain, wary = (sortal.train(*rows, **QUICK, reject_unfamiliar=share) for share in (None, 0.05))
    assert wary.evaluate(texts, labels).micro_f1 > plain.evaluate(texts, labels).micro_f1
    assert sortal.compare(test=(texts, labels), model=wary, baseline=plain, metric="micro-f1").release.difference <= 0
