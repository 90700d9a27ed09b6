"""Labelling that starts from a list of classes."""

import csv

import pytest

import sortal
from sortal.cli.main import run
from tests.labelling.pages import ENTER, Server, app_of
from tests.workflows.test_class_lists import BOOK, rows

pytestmark = pytest.mark.filterwarnings("ignore::sortal.SortalWarning")
TEXTS, LABELS = rows(200)


def test_suggest_starts_from_synonyms_and_the_pool(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pool.txt").write_text("\n".join(TEXTS))
    (tmp_path / "list.csv").write_text("label,synonyms\n1,invoice|refund\n2,parcel|courier\n3,password|locked\n")
    assert run(["suggest", "pool.txt", "--classes", "list.csv", "-n", "200", "-o", "next.csv"]) == 0
    found = list(csv.reader((tmp_path / "next.csv").read_text("utf-8-sig").splitlines()))[1:]
    assert sum(int(row[-1]) == (int(row[0]) - 1) % 3 + 1 for row in found) > 180


def test_the_list_follows_a_renamed_class_into_the_model():
    labeller = sortal.Labeller(TEXTS, BOOK)
    labeller.rename_class("delivery", "shipping")
    for row in labeller.next(4):
        labeller.answer(row, LABELS[row].replace("delivery", "shipping"))
    assert len(labeller.next(3)) == 3
    assert labeller.train().predict(["the courier"]) == ["shipping"]


def test_the_page_describes_a_class_and_finds_it_by_synonym_or_parent(page):
    labeller = sortal.Labeller(TEXTS, BOOK)
    with Server(app_of(labeller)).running() as url:
        page.open(url)
        page.press(*"cour")
        assert page.text("described") == "Where a parcel is"
        page.press(ENTER, *"money", ENTER)
        assert list(labeller.answers.values()) == ["delivery", "billing"]
