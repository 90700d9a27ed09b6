"""What an analyst asks of a customer table."""

import csv
import io
import json
import re
import zipfile
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score

import sortal
from sortal.estimators import AutoClassifier
from tests.made_up import QUICK, multi_label, single_label, write_csv

LINEAR = ("--method", "logistic")


def customers(rows=900, seed=0):
    random = np.random.default_rng(seed)
    months, plan = random.integers(1, 60, rows), random.choice(["gold", "basic", "basic"], rows)
    leaves = 0.2 - months / 20 + (plan == "basic") + random.logistic(size=rows) > 0.7
    columns = {"id": [f"C{row}" for row in range(rows)], "months": months, "plan": plan}
    return pd.DataFrame(columns | {"value": random.integers(1, 6, rows), "label": np.where(leaves, "Yes", "No")})


@pytest.fixture
def test(cli):
    customers().to_csv("train.csv", index=False)
    customers(3000, 1).to_csv("test.csv", index=False)
    assert cli("train", "train.csv", *LINEAR, "-o", "plain.sortal").status == 0
    return customers(3000, 1)


def evaluated(cli, *arguments):
    return json.loads(cli("evaluate", *arguments, "--json").out)


def chances(path, test):
    return sortal.load(path).predict_proba(test)[:, 1]


def test_a_cost_gives_the_cut_that_it_implies_and_says_what_that_costs(cli, test):
    ran = cli("train", "train.csv", *LINEAR, "--cost", "Yes", "No", 5)
    assert re.search(r"mean cost of a row goes from .* accuracy goes from", ran.out)
    flagged, leaves = np.equal(sortal.load("train.sortal").predict(test), "Yes"), test["label"] == "Yes"
    assert np.array_equal(flagged, chances("train.sortal", test) > 1 / 6)
    assert evaluated(cli, "train.sortal", "test.csv")["mean_cost"] == pytest.approx(
        np.where(leaves, 5 * ~flagged, flagged).mean()
    )


def test_with_many_classes_the_answer_has_the_least_expected_cost():
    texts, labels = single_label(names=(1, 2, 3), noise=0.6)
    model = sortal.train(texts, labels, cost={(1, 2): 9, (3, 1): 0.2}, **QUICK)
    expected = model.predict_proba(texts) @ np.array([[0, 9, 1], [1, 0, 1], [0.2, 1, 0]])
    assert model.predict(texts) == [str(1 + answer) for answer in expected.argmin(axis=1)]
    fitted = AutoClassifier("squared-svm", features="words", cost={(1, 2): 9, (3, 1): 0.2}).fit(texts, labels)
    assert fitted.predict(texts).tolist() == (1 + expected.argmin(axis=1)).tolist()


def test_a_threshold_is_the_same_in_train_predict_and_evaluate(cli, test):
    assert (
        "With the cut at probability 0.3, the share of 'Yes' rows found"
        in cli("train", "train.csv", *LINEAR, "--threshold", 0.3).out
    )
    rows = cli("predict", "plain.sortal", "test.csv", "--threshold", 0.3).out
    assert rows == cli("predict", "train.sortal", "test.csv").out
    assert np.array_equal(pd.read_csv(io.StringIO(rows))["predicted"] == "Yes", chances("plain.sortal", test) > 0.3)
    assert evaluated(cli, "plain.sortal", "test.csv", "--threshold", 0.3) == evaluated(cli, "train.sortal", "test.csv")


def test_a_threshold_cuts_every_label_of_a_list_and_makes_many_classes_abstain():
    texts, labels = multi_label(noise=0.1)
    tags = sortal.train(texts, labels, threshold=0.7, **QUICK)
    assert list(map(len, tags.predict(texts))) == (tags.predict_proba(texts) > 0.7).sum(axis=1).tolist()
    texts, labels = single_label(noise=0.5)
    model = sortal.train(texts, labels, **QUICK)
    assert [one is None for one in model.predict(texts, threshold=0.7)] == (
        model.predict_proba(texts).max(axis=1) <= 0.7
    ).tolist()


def test_weights_move_the_fit_and_the_metrics_and_are_never_a_feature(cli, test):
    training = customers()
    training["value"] = np.where(training["label"] == "Yes", 4, 1)
    training.to_csv("train.csv", index=False)
    assert "Rows count by 'value'" in cli("train", "train.csv", *LINEAR, "--weight", "value").out
    found, answers = chances("train.sortal", test.drop(columns="value")), sortal.load("train.sortal").predict(test)
    odds = [np.mean(np.log(own / (1 - own))) for own in (found, chances("plain.sortal", test))]
    assert odds[0] - odds[1] == pytest.approx(np.log(4), abs=0.2)
    scores, weights = evaluated(cli, "train.sortal", "test.csv"), {"sample_weight": test["value"]}
    assert scores["accuracy"] == pytest.approx(accuracy_score(test["label"], answers, **weights))
    assert scores["macro_f1"] == pytest.approx(f1_score(test["label"], answers, average="macro", **weights))
    assert scores["roc_auc"] == pytest.approx(roc_auc_score(test["label"], found, **weights), abs=1e-6)
    assert scores["per_label"]["Yes"]["support"] == (test["label"] == "Yes").sum()
    fitted = AutoClassifier("logistic").fit(training[["months", "plan"]], training["label"], training["value"])
    assert np.allclose(fitted.predict_proba(test[["months", "plan"]])[:, 1], found)


def test_a_row_of_no_weight_is_left_out_and_the_scale_of_survey_weights_does_not_matter():
    rows = customers(300).assign(value=lambda frame: frame["value"] - 1)
    with pytest.warns(sortal.SortalWarning, match="with a weight of 0"):
        small, large = (sortal.train(rows.assign(value=rows["value"] * by), weight="value") for by in (1e3, 1e6))
    assert small.training.rows == (rows["value"] > 0).sum()
    assert np.allclose(small.predict_proba(rows), large.predict_proba(rows), atol=0.02)


@pytest.mark.parametrize(
    ("value", "options", "message"),
    [
        (-1, ["--weight", "value"], "line 4, column 'value': the weight is negative"),
        (None, ["--weight", "value"], "line 4, column 'value': the weight is missing"),
        (1, ["--weight", "value", "--method", "knn"], "cannot weigh rows"),
        (1, ["--cost", "yes", "No", "5"], "Unknown class for --cost 'yes'"),
        (1, ["--cost", "Yes", "No", "-5"], "--cost takes costs of at least 0"),
        (1, ["--threshold", "0.3", "--min-recall", "0.9"], "--threshold and --min-recall each decide"),
        (1, ["--threshold", "0.3", "--cost", "Yes", "No", "5"], "--cost and --threshold each decide"),
        (1, ["--threshold", "30"], "between 0 and 1"),
    ],
)
def test_a_bad_rule_gets_one_clear_message(cli, value, options, message):
    rows = customers(50)
    rows.loc[2, "value"] = value
    rows.to_csv("rows.csv", index=False)
    ran = cli("train", "rows.csv", "-q", *options)
    assert (ran.status, ran.err.count("\n")) == (2, 1)
    assert message in ran.err


def test_rank_sorts_by_one_class_across_chunks_and_a_workbook_keeps_numbers(cli, test, monkeypatch):
    monkeypatch.setattr("sortal.model.predicting._SCORES_A_CHUNK", 700)
    monkeypatch.setattr("sortal.results.predictions.CHUNK_ROWS", 900)
    assert "--probabilities or --rank Yes" in cli("predict", "plain.sortal", "test.csv").err
    ran = cli("predict", "plain.sortal", "test.csv", "--rank", "Yes", "--keep", "months")
    found, order = pd.read_csv(io.StringIO(ran.out)), np.argsort(-chances("plain.sortal", test), kind="stable")
    assert (list(found), ran.err) == (["id", "months", "predicted", "probability", "rank", "probability_Yes"], "")
    assert found[["id", "months"]].equals(test[["id", "months"]].iloc[order].reset_index(drop=True))
    assert found["rank"].tolist() == list(range(1, 3001))
    first = json.loads(cli("predict", "plain.sortal", "test.csv", "--rank", "Yes", "--json").out.splitlines()[0])
    assert (first["rank"], first["row"]) == (1, order[0] + 1)
    assert cli("predict", "plain.sortal", "test.csv", "--rank", "Yes", "--keep", "all", "-o", "out.xlsx").status == 0
    sheet = zipfile.ZipFile("out.xlsx").read("xl/worksheets/sheet1.xml").decode()
    assert f"<v>{test['months'][order[0]]}</v>" in sheet.split("</row>")[1]
    assert "Unknown label 'yes'" in cli("predict", "plain.sortal", "test.csv", "--rank", "yes").err


def test_probabilities_adds_a_column_for_each_label_and_ranked_reasons_can_all_favour_it(cli, test):
    found = pd.read_csv(io.StringIO(cli("predict", "plain.sortal", "test.csv", "--probabilities").out))
    assert np.allclose(
        found[["probability_No", "probability_Yes"]], sortal.load("plain.sortal").predict_proba(test), atol=1e-4
    )
    test[:40].to_csv("few.csv", index=False)
    every, favouring = (
        [
            row["explanation"]
            for row in csv.DictReader(
                io.StringIO(cli("predict", "plain.sortal", "few.csv", "--rank", "Yes", "--explain", *more).out)
            )
        ]
        for more in ([], ["--favouring"])
    )
    assert any("(-" in cell for cell in every)
    assert all(cell.startswith("Yes: ") and "(-" not in cell for cell in favouring)


@pytest.mark.parametrize("labels", [(0, 1), (False, True), (0.5, 2.0), ("007", "7"), ("0", "1")])
def test_predict_frame_keeps_the_kind_the_index_and_the_labels_type(tmp_path, labels):
    rows = customers(200).set_index("id")
    rows["label"] = [labels[left] for left in (rows["label"] == "Yes").tolist()]
    sortal.train(rows, method="lda").save(tmp_path / "m.sortal")
    model = sortal.load(tmp_path / "m.sortal")
    found = model.predict_frame(rows[::-1])
    assert list(found) == ["predicted", *(f"probability_{name}" for name in model.labels)]
    assert (found["predicted"].dtype, list(found.index)) == (rows["label"].dtype, list(rows.index[::-1]))
    for data in (rows.to_dict("records"), pl.DataFrame(rows.to_dict("list"))):
        assert model.predict_frame(data)["predicted"].to_list() == found["predicted"].tolist()[::-1]
        assert isinstance(model.predict_frame(data), pl.DataFrame)


def test_predict_frame_holds_abstentions_and_lists():
    texts, labels = single_label(names=(1, 2, 3), noise=0.5)
    found = sortal.train(texts, labels, **QUICK).predict_frame(pd.Series(texts), threshold=0.7)["predicted"]
    assert (str(found.dtype), found.isna().any()) == ("Int64", True)
    tags = sortal.train(*multi_label(), **QUICK)
    assert tags.predict_frame(texts)["predicted"].to_list() == tags.predict(texts)


def test_evaluate_gives_gains_and_each_values_own_scores(cli, test):
    found, leaves = evaluated(cli, "plain.sortal", "test.csv", "--by", "PLAN"), (test["label"] == "Yes").to_numpy()
    gain = leaves[np.argsort(-chances("plain.sortal", test))[:300]].sum() / leaves.sum()
    assert found["gains"][1] == pytest.approx({"share": 0.1, "found": gain, "lift": 10 * gain}, rel=0.02)
    gold = sortal.load("plain.sortal").evaluate(test[test["plan"] == "gold"]).to_dict()
    assert list(found["by"]) == ["basic", "gold"]
    assert found["by"]["gold"] == {name: gold[name] for name in found["by"]["gold"]}
    assert {"rows", "accuracy", "intervals"} <= found["by"]["gold"].keys()
    assert "By plan" in cli("evaluate", "plain.sortal", "test.csv", "--by", "plan", "--report", "r.html").out
    assert all(text in Path("r.html").read_text() for text in ("By plan", "The likeliest tenth"))
    assert "at most 200 values" in cli("evaluate", "plain.sortal", "test.csv", "--by", "id").err


def test_dates_give_the_weekday_and_the_days_between_and_their_order_is_remembered(cli):
    random = np.random.default_rng(0)
    ordered = [date(2023, 1, 1) + timedelta(days) for days in random.integers(700, size=500).tolist()]
    waits = random.integers(20, size=500).tolist()
    labels = ["late" if wait > 12 or day.weekday() == 6 else "fine" for day, wait in zip(ordered, waits, strict=True)]
    sent = [f"{day + timedelta(wait):%d/%m/%Y} 10:30" for day, wait in zip(ordered, waits, strict=True)]
    write_csv(Path("rows.csv"), ordered=ordered, sent=["", *sent[1:]], x=random.random(500), label=labels)
    assert "use --date," in cli("train", "rows.csv", "--method", "lda").err
    assert (
        json.loads(cli("train", "rows.csv", "--date", "ordered", "--date", "sent", "--time", "ordered", "--json").out)[
            "estimate"
        ]["accuracy"]
        > 0.97
    )
    model = sortal.load("rows.sortal")
    new = [
        {"ordered": day, "sent": f"0{at}/03/2024", "x": 0.5}
        for day, at in (("2024-03-01", 4), ("2024-03-03", 4), ("2024-02-12", 1))
    ]
    assert model.predict(new) == ["fine", "late", "late"]
    assert {column.name for column in model.explain(columns=True).columns[:2]} == {
        "ordered",
        "days from ordered to sent",
    }
    with pytest.raises(sortal.InputError, match="'soon' is not a date"):
        model.predict([new[0] | {"sent": "soon"}])


def test_whole_numbers_that_are_codes_draw_a_notice_and_amounts_do_not(cli):
    random = np.random.default_rng(0)
    office, age, zone = random.integers(30, size=(3, 2000))
    labels = 3 * random.permutation(30)[office] / 30 + age / 10 + random.logistic(size=2000) > 3
    write_csv(Path("rows.csv"), office=office, age=age, ZoneCode=zone, label=labels)
    assert (
        "'office', 'ZoneCode' look like codes. If they have no order, use --categorical"
        in cli("inspect", "rows.csv").err
    )
    assert "codes" not in cli("inspect", "rows.csv", "--categorical", "office", "--numeric", "ZoneCode").err
