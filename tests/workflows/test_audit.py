from contextlib import nullcontext

import numpy as np
import pytest

import sortal
from tests.made_up import QUICK, multi_label, single_label


def test_changed_labels_come_first_with_the_true_label_suggested():
    texts, labels = single_label(300)
    changed = [3, 50, 120, 299]
    given = [
        ("travel" if label != "travel" else "cards") if row in changed else label for row, label in enumerate(labels)
    ]
    first = sortal.audit(texts, given).suspects[:4]
    assert {(found.row, *found.given, *found.suggested) for found in first} == {
        (row + 1, given[row], labels[row]) for row in changed
    }
    assert [found.score for found in first] == sorted((found.score for found in first), reverse=True)


def test_rows_keep_their_numbers_when_unlabelled_ones_are_left_out():
    texts, labels = single_label(200)
    labels[0] = labels[1] = None
    labels[100] = "travel" if labels[100] != "travel" else "cards"
    with pytest.warns(sortal.SortalWarning, match="Left out 2 rows"):
        first = sortal.audit(texts, labels, **QUICK).suspects[0]
    assert (first.row, first.text) == (101, texts[100])
    with pytest.warns(sortal.SortalWarning, match="Left out 2 rows"):
        model = sortal.train(texts, labels, method="knn", features="words")
    assert model.explain(texts[50]).reasons[0].training_rows[0].row == 51


def test_a_missing_and_a_surplus_label_are_found_among_several():
    texts, labels = multi_label(600, count=3)
    lacking = next(row for row, tags in enumerate(labels) if tags == ["tag0", "tag1"])
    surplus = next(row for row, tags in enumerate(labels) if tags == ["tag0"])
    labels[lacking], labels[surplus] = ["tag0"], ["tag0", "tag2"]
    first = sortal.audit(texts, labels, **QUICK).suspects[:2]
    assert {found.row: found.suggested for found in first} == {lacking + 1: ["tag0", "tag1"], surplus + 1: ["tag0"]}


def test_copies_that_disagree_and_labels_that_cannot_be_told_apart():
    texts, labels = single_label(400)
    coins = np.random.default_rng(0).random(400) < 0.5
    labels = ["trips" if label == "travel" and coin else label for label, coin in zip(labels, coins, strict=True)]
    found = sortal.audit([*texts, f" {texts[0].upper()}"], [*labels, "cards" if labels[0] != "cards" else "billing"])
    assert [(pair.first, pair.second) for pair in found.pairs] == [("travel", "trips")]
    assert [[copies.rows for copies in conflict.copies] for conflict in found.conflicts] == [[[1], [401]]]
    assert "cannot tell apart" in repr(found)


@pytest.mark.parametrize("scheme", ["group", "time", "dev"])
def test_every_row_is_judged_under_each_scheme(scheme):
    texts, labels = single_label(200)
    labels[0] = "travel" if labels[0] != "travel" else "cards"
    data = {"text": texts, "label": labels, "when": list(range(200))}
    how = {scheme: "when"}
    if scheme == "dev":
        how = {"dev": dict(zip(("text", "label"), single_label(60, seed=1), strict=True)), "ignore": "when"}
    with pytest.warns(sortal.SortalWarning) if scheme != "group" else nullcontext():
        assert sortal.audit(data, **how, **QUICK).suspects[0].row == 1
