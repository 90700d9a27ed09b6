"""Estimates that would flatter, and the warnings that stand beside them."""

import csv
import gzip
import json

import numpy as np
import pytest

import sortal
from tests.made_up import QUICK, multi_label, single_label, write_csv

pytestmark = pytest.mark.filterwarnings("ignore::sortal.SortalWarning")
FAST = ("--method", "squared-svm", "--features", "words")


def trained(cli, *arguments):
    ran = cli("train", *arguments, "--json")
    assert ran.status == 0, ran.err
    return json.loads(ran.out)


def of_kind(result, kind):
    return [warning for warning in result["warnings"] if warning["kind"] == kind]


def churn(rows=400, seed=0):
    random = np.random.default_rng(seed)
    months = random.integers(1, 60, rows)
    label = np.where(random.random(rows) < 1 / (1 + np.exp((months - 15) / 8)), "yes", "no")
    return {"months": months, "plan": random.choice(["a", "b"], rows), "label": label}


def test_copies_of_rows_with_coin_flip_labels_score_at_chance(cli, tmp_path):
    random = np.random.default_rng(0)
    columns = {f"c{at}": random.choice(list("abcdefgh"), 200) for at in range(5)}
    columns |= {"x": random.integers(70, size=200), "label": random.choice(["yes", "no"], 200)}
    path = write_csv(tmp_path / "copies.csv", **{name: np.tile(cells, 3) for name, cells in columns.items()})
    ran = cli("train", path, "--json")
    assert json.loads(ran.out)["estimate"]["accuracy"] < 0.6
    assert "400 of the 600 rows are copies" in ran.err


def test_texts_that_differ_by_a_reference_score_as_new_texts_do():
    texts, labels = single_label(1100, noise=0.6)
    copies = [f"{text} ref {50_000 + row}" for row, text in enumerate(texts[:100] * 3)]
    model = sortal.train(copies, labels[:100] * 3)
    assert model.estimate.accuracy == pytest.approx(model.evaluate(texts[100:], labels[100:]).accuracy, abs=0.12)


def test_one_column_can_be_both_time_and_group(cli, tmp_path):
    path = write_csv(tmp_path / "a.csv", **churn(), when=np.arange(400) // 4)
    result = trained(cli, path, "--time", "when", "--group", "when", "--method", "logistic")
    assert "later periods" in result["estimate"]["scheme"]


def test_columns_at_chance_are_no_leak_however_many(cli, tmp_path):
    random = np.random.default_rng(0)
    columns = {f"c{at}": random.choice(["a", "b"], 14) for at in range(400)}
    assert not of_kind(
        trained(cli, write_csv(tmp_path / "a.csv", **columns, label=list("xy") * 7), "--method", "llsf"), "leak"
    )


def test_noise_beside_text_is_left_out_unless_it_is_named(cli, tmp_path):
    (texts, labels), random = single_label(200, noise=0.2), np.random.default_rng(0)
    noise = {f"n{at}": random.normal(size=200) for at in range(6)} | {"c": random.choice(list("abcdefgh"), 200)}
    path = write_csv(tmp_path / "a.csv", text=texts, **noise, label=labels)
    ran = cli("train", path, "--json")
    assert "Left out 'n0', 'n1'" in ran.err
    assert "--ignore" not in ran.err + ran.out
    assert sortal.load("a.sortal").predict(texts) == sortal.train(texts, labels).predict(texts)
    assert trained(cli, path, *FAST, "--numeric", "n0")["columns"]["n0"] == "numeric"


def test_one_positive_row_supports_no_figure_about_positives(cli, tmp_path):
    path = write_csv(tmp_path / "a.csv", text=single_label(11)[0], label=["no"] * 10 + ["yes"])
    result = trained(cli, path)
    assert [warning["kind"] for warning in result["warnings"]] == ["few-examples"]
    assert [result["estimate"][name] for name in ("roc_auc", "average_precision", "sensitivity")] == [None] * 3
    assert "--metric" not in cli("train", path, "--report", "a.html").out


@pytest.mark.parametrize("size", [15, 40])
def test_macro_f1_s_interval_covers_the_truth_on_few_rows(shared, size):
    with gzip.open(shared / "data/trec/train.jsonl.gz", "rt") as lines:
        rows, covered = [json.loads(line) for line in lines], []
    for seed in range(40):
        drawn = [rows[at] for at in np.random.default_rng(seed).permutation(len(rows))[: size + 600]]
        model = sortal.train(drawn[:size], **QUICK)
        low, high = model.estimate.intervals["macro_f1"]
        covered.append(low <= model.evaluate(drawn[size:]).macro_f1 <= high)
    assert np.mean(covered) >= 0.85


def test_empty_texts_are_no_overlap():
    texts, labels = single_label(120)
    model = sortal.train([*texts[:60], "", " "], labels[:62], **QUICK)
    assert model.evaluate([*texts[62:], "", " "], labels[60:]).warnings == []
    assert [warning.kind for warning in model.evaluate(texts[59:], labels[59:]).warnings] == ["overlap"]


def test_the_audit_says_what_to_change_where_to_stop_and_not_to_copy_it(cli, tmp_path):
    texts, labels = multi_label(400, 4)
    row = next(row for row, own in enumerate(labels) if own == ["tag0"])
    labels[row] = ["tag1"]
    path = write_csv(tmp_path / "a.csv", text=texts, labels=[";".join(own) for own in labels])
    shown = cli("audit", path, *FAST, "-o", "out.csv").out
    assert "Stop reading after the first" in shown
    assert "the estimate rises, while the score on new rows falls" in shown
    first = next(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [first[name] for name in ("row", "add", "drop", "read")] == [str(row + 1), "tag0", "tag1", "yes"]


def test_a_class_weight_points_to_costs(cli, tmp_path):
    assert "--cost" in cli("train", write_csv(tmp_path / "a.csv", **churn()), "--set", "positive_weight=5").err


@pytest.mark.parametrize(("share", "noise"), [(0.4, 0.2), (0.15, 0.0), (0.6, 0.4)])
def test_a_class_that_first_appears_in_the_last_period_is_found_as_with_plain_folds(share, noise):
    priors, scores = [(1 - share) / 3] * 3 + [share], []
    for seed in range(12):
        early, late = single_label(540, "abc", seed, noise), single_label(60, "abcd", seed + 10, noise, priors)
        rows = {"text": early[0] + late[0], "label": early[1] + late[1], "when": list(range(600))}
        new = single_label(1000, "abcd", seed + 20, noise, priors)
        models = sortal.train(rows, time="when", **QUICK), sortal.train(rows, ignore="when", **QUICK)
        scores.append([model.evaluate(*new).accuracy for model in models])
    by_time, plain = np.mean(scores, axis=0)
    assert by_time >= plain - 0.01


def test_cross_validated_bandwidths_fall_back_on_tied_values(cli, tmp_path):
    random = np.random.default_rng(0)
    classes = random.integers(2, size=60)
    path = write_csv(tmp_path / "a.csv", x=np.repeat(random.normal(3 * classes), 3), label=np.repeat(classes, 3))
    options = ("--method", "kde", "--set", "bandwidth_scale=1")
    ran = cli("train", path, *options, "--set", "bandwidth=cv", "--json")
    assert ran.err.count("Silverman's rule is used") == 1
    assert json.loads(ran.out)["facts"] == trained(cli, path, *options)["facts"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--confidence", 0.9], "needs a target"),
        (["--min-accuracy", 0.9, "--confidence", 95], "from 0.5 to under 1"),
        (["--min-accuracy", 1, "--confidence", 0.9], "No sample can prove"),
    ],
)
def test_a_bad_confidence(cli, tickets, flags, message):
    ran = cli("train", tickets, *flags)
    assert ran.status == 2
    assert message in ran.err


def test_a_row_that_comes_again_gets_its_label_and_the_estimate_is_for_others(tmp_path):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(400, 6)), random.choice(["a", "b", "c"], 400)
    again = np.append(np.arange(300), np.arange(60))
    sortal.train(X[again], y[again], store_rows=True).save(tmp_path / "a.sortal")
    model = sortal.load(tmp_path / "a.sortal")
    assert model.estimate.accuracy < 0.42
    assert model.predict(X[:300]) == y[:300].tolist()
    assert model.predict_proba(X[300:]).max() < 0.7
    assert ["is a copy" in repr(one) for one in model.explain(X[299:301])] == [True, False]


def test_a_table_s_class_that_first_appears_in_the_last_period_is_not_slighted():
    def table(classes):
        return dict(
            zip("abc", (2 * np.eye(3)[classes] + random.normal(size=(len(classes), 3))).T, strict=True), label=classes
        )

    random, mix = np.random.default_rng(1), [0.25, 0.25, 0.5]
    rows = table(np.append(random.integers(2, size=900), random.choice(3, 100, p=mix))) | {"when": np.arange(1000)}
    new = table(random.choice(3, 2000, p=mix))
    by_time, plain = (sortal.train(rows, **{option: "when"}).evaluate(new).accuracy for option in ("time", "ignore"))
    assert by_time >= plain - 0.01
