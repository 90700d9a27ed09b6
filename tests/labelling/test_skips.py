"""A search for a rare class, in which rows are skipped."""

import numpy as np
import pytest

import sortal
from sortal.labelling.stopping import Reading, chance_of_missing
from sortal.results.labelling import LEVEL_TO_STOP
from tests.made_up import single_label

pytestmark = pytest.mark.filterwarnings("ignore::sortal.SortalWarning")
TEXTS, LABELS = single_label(600, ("exclude", "include"), priors=(0.85, 0.15))
RELEVANT = [row for row, label in enumerate(LABELS) if label == "include"]


def search(doubts, **options):
    """Reads until it may stop, and skips each row as many times as `doubts` says."""
    labeller, doubts = sortal.Labeller(TEXTS, ["include", "exclude"], find="include", **options), dict(doubts)
    labeller.answer(RELEVANT[0], "include")
    while not labeller.status().may_stop and (rows := labeller.next(30)):
        for row in rows:
            doubts[row] = doubts.get(row, 0) - 1
            labeller.skip(row) if doubts[row] >= 0 else labeller.answer(row, LABELS[row])
    return labeller


@pytest.mark.parametrize("doubted", [RELEVANT[1::5], RELEVANT[1:2], range(0, 600, 7)])
def test_skipped_rows_return_before_the_stop_and_do_not_cost_the_whole_pool(doubted):
    status = search(dict.fromkeys(doubted, 1)).status()
    assert (status.may_stop, status.found, status.skipped, status.to_read) == (True, len(RELEVANT), 0, 0)
    assert status.remaining > 50


def test_rows_that_stay_skipped_count_as_possibly_relevant():
    labeller = search(dict.fromkeys(RELEVANT[1::5], 9))
    status = labeller.status()
    assert (status.may_stop, status.remaining, status.p_value) == (False, 0, 1)
    assert f"Answer the {len(RELEVANT[1::5])} skipped rows" in status.verdict()
    for row in RELEVANT[1::5][:-2]:
        labeller.answer(row, "include")
    assert labeller.status().may_stop, "two rows cannot be 5% of the class"


def test_a_skip_keeps_its_place_through_an_undo_and_a_start_without_find(tmp_path):
    path = tmp_path / "labels.csv"
    with sortal.Labeller(TEXTS, ["include", "exclude"], find="include", path=path) as first:
        rows = first.next(4)
        for row in rows:
            first.skip(row) if row == rows[1] else first.answer(row, "exclude")
    again = sortal.Labeller(TEXTS, path=path)
    assert again.status() == first.status()
    again.answer(rows[1], "include")
    assert again.ledger.reading().hits.tolist() == [False, True, False, False]
    again.undo()
    assert again.ledger.reading().are_skipped.tolist() == [False, True, False, False]
    assert sortal.Labeller(TEXTS, path=path, find="none").status().find is None


def test_the_reading_still_needed_is_the_fewest_misses_that_pass_the_test():
    random = np.random.default_rng(0)
    for _ in range(15):
        hits, unread = random.random(150) < np.linspace(random.random(), -0.3, 150), int(random.integers(80))
        found = int(hits.sum())
        slow = next(
            more
            for more in range(unread + 1)
            if chance_of_missing(np.append(hits, [False] * more), found, unread - more) < LEVEL_TO_STOP
        )
        assert Reading(hits, np.zeros_like(hits), found, unread, 0).still_needed() == slow
