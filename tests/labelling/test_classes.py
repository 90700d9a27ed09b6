"""Renaming, merging and removing classes, and their keys."""

import pytest

import sortal
from sortal.labelling.classes import with_keys
from tests.made_up import multi_label, single_label

pytestmark = pytest.mark.filterwarnings("ignore::sortal.SortalWarning")
TEXTS = single_label(40)[0]


def test_the_same_command_does_not_bring_back_a_class_that_is_gone(tmp_path):
    def start():
        given = (["an old text", TEXTS[9]], ["b", "c"])
        return sortal.Labeller(TEXTS, list("abcd"), find="a", labelled=given, path=tmp_path / "l.csv")

    first = start()
    for row, name in enumerate("abcd"):
        first.answer(row, name)
    first.rename_class("a", "x")
    first.rename_class("x", "keep")
    first.rename_class("b", "d")
    first.remove_class("c")
    with pytest.raises(sortal.InputError, match="being looked for"):
        first.remove_class("keep")
    assert {2, 9} < set(first.next(40))
    again = start()
    assert again.answers == first.answers == {0: "keep", 1: "d", 3: "d"}
    assert (again.status().counts, again.status().find) == ({"keep": 1, "d": 3}, "keep")
    assert again.ledger.notes.keys == {"keep": "1", "d": "4"}


def test_several_labels_are_merged_and_an_undo_gives_the_new_name():
    labeller = sortal.Labeller(TEXTS, task="multi-label")
    labeller.answer(0, ["a", "b"])
    labeller.answer(0, ["c"])
    labeller.rename_class("a", "b")
    labeller.remove_class("c")
    assert labeller.answers == {0: []}
    labeller.undo()
    assert (labeller.answers, labeller.classes) == ({0: ["b"]}, ["b"])


def test_a_digit_is_the_key_of_its_own_class_unless_it_starts_a_longer_number():
    assert with_keys(["none", "2", "0", "1"], {}) == {"0": "0", "1": "1", "2": "2", "none": "3"}
    assert with_keys(["2", "12", "other"], {}) == {"2": "2", "12": "3", "other": "4"}
    assert with_keys(["a", "1"], {"a": "1"}) == {"a": "1", "1": "2"}


@pytest.mark.parametrize("classes", [None, ["urgent"], ["urgent", "money", "legal"]])
def test_the_first_rows_of_a_multi_label_task_come_from_all_over_the_file(classes):
    labeller, rows = sortal.Labeller(sorted(multi_label(400)[0]), classes, task="multi-label"), []
    for _ in range(16):
        rows += labeller.next()
        labeller.answer(rows[-1], [])
    assert len({row // 100 for row in rows}) == 4
    assert len({row // 20 for row in rows}) >= 8
