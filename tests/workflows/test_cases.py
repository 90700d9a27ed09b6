"""Awkward data, from the file to the prediction."""

import tracemalloc

import numpy as np
import pytest

import sortal
from sortal.cli.main import run
from tests.made_up import QUICK, single_label, write_csv

pytestmark = pytest.mark.filterwarnings("ignore::sortal.SortalWarning")


def test_awkward_labels_survive_training_saving_and_predicting(tmp_path):
    texts, labels = single_label(names=("credit card", "R&D, misc", "体育", "007", "7", "NA"))
    rows = write_csv(tmp_path / "rows.csv", text=texts, label=labels)
    sortal.train(rows, task="single-label", **QUICK).save(tmp_path / "m.sortal")
    assert sortal.load(tmp_path / "m.sortal").predict(texts) == labels


@pytest.mark.parametrize(
    "hints",
    [
        ("足球比赛", "股票市场"),
        ("サッカー", "けいざい"),
        ("ฟุตบอล", "ตลาดหุ้น"),
        ("किताब", "कातिब"),
        ("كرة", "سوق"),
        "😀😡",
        "ab",
    ],
)
def test_each_script_gives_useful_features_by_default(hints):
    between = "" if hints[0][0] in "足サฟ" else " "
    texts = [between.join(["x" * (row % 7 + 2), hints[row % 2], str(row)]) for row in range(10, 70)]
    assert sortal.train(texts, ["even", "odd"] * 30).predict(list(hints)) == ["even", "odd"]


@pytest.mark.parametrize("method", ["auto", "knn", "nb", "kernel-svm", "lda"])
def test_a_class_of_one_row_is_kept(method):
    texts, labels = single_label(60)
    model = sortal.train([*texts, "quite unlike the rest"], [*labels, "alone"], method=method, features="words")
    assert model.labels == ["alone", "billing", "cards", "travel"]
    assert model.estimate.accuracy > 0.7


def test_a_hundred_thousand_rows_by_fifty_thousand_labels_are_refused_with_the_estimate():
    pairs = np.random.default_rng(0).integers(50_000, size=(100_000, 2)).tolist()
    texts, labels = [f"w{a} w{b}" for a, b in pairs], [[f"t{a}", f"t{b}"] for a, b in pairs]
    tracemalloc.start()
    with pytest.raises(sortal.InputError, match=r"needs about [\d.]+ [MG]B of memory, and the limit is 300 MB"):
        sortal.train(texts, labels, memory="300MB", features="words")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300e6


def test_a_hard_margin_on_mixed_classes_ends_with_a_message(tmp_path, capsys):
    random = np.random.default_rng(0)
    rows = write_csv(tmp_path / "rows.csv", x=random.random(200), y=random.random(200), label=["a", "b"] * 100)
    assert run(["train", str(rows), "--method=kernel-svm", "--set=kernel=linear", "--set=C=inf"]) == 2
    assert "hard margin" in capsys.readouterr().err


def test_a_time_limit_gives_the_best_model_so_far():
    texts, labels = single_label()
    with pytest.warns(sortal.SortalWarning, match="The time limit ended the search"):
        hurried = sortal.train(texts, labels, time_limit=0)
    assert len(hurried.training.candidates) == 1
    assert hurried.evaluate(*single_label(seed=1)).accuracy > 0.95


def test_the_search_finds_that_a_text_s_opening_matters():
    random = np.random.default_rng(0)
    words = [random.permutation(12) for _ in range(400)]
    texts, labels = [" ".join(f"w{word}" for word in row) for row in words], [str(row[0] < 6) for row in words]
    model = sortal.train([f"{text} only{row}" for row, text in enumerate(texts)], labels, features="words", idf_power=0)
    assert model.settings["opening"] > 0
    assert model.estimate.accuracy > 0.58


def test_a_rate_of_a_binary_task_is_tuned_for_by_its_ranking():
    made = single_label(names="ab", noise=0.3)
    assert sortal.train(*made, min_recall=0.9, **QUICK).estimate.metric == "roc_auc"
    assert sortal.train(*made, min_precision=0.7, **QUICK).estimate.metric == "average_precision"
    assert sortal.train(*made, min_recall=0.9, metric="macro-f1", **QUICK).estimate.metric == "macro_f1"
