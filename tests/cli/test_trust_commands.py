import csv
import json

from tests.made_up import single_label, write_csv

QUICK = ("--method", "squared-svm", "--features", "words")


def test_explain_lists_terms_and_highlights_a_text_or_a_row(cli, model, tickets):
    assert "t1x" in cli("explain", model, "--for-label", "cards").out
    shown = cli("explain", model, "--string", "w1 t2x1 \x1b[31m[bold] t2x2").out
    assert "[+t2x1] \\x1b[31m[bold] [+t2x2]" in shown
    (reasons,) = json.loads(cli("explain", model, tickets, "--row", 3, "--json").out)["reasons"]
    assert reasons["label"] == json.loads(cli("predict", model, tickets, "--json").out.splitlines()[2])["labels"][0]
    assert "no row 999" in cli("explain", model, tickets, "--row", 999).err


def test_predict_explains_every_row(cli, model):
    (row,) = csv.DictReader(cli("predict", model, "--string", "t0x1 w2", "--explain").out.splitlines())
    assert row["explanation"].startswith("billing: t0x1 (+")
    record = json.loads(cli("predict", model, "--string", "t0x1 w2", "--explain", "--json").out)
    assert record["explanation"]["reasons"][0]["contributions"][0]["places"] == [
        {"column": "body", "start": 0, "end": 4}
    ]


def test_an_abstention_reaches_predict_and_evaluate(cli, tmp_path):
    texts, labels = single_label(400)
    texts[:100] = [" ".join(word for word in text.split() if word[0] == "w") for text in texts[:100]]
    data = write_csv(tmp_path / "vague.csv", text=texts, label=labels)
    assert "it answers" in cli("train", data, "--min-accuracy", 0.97, *QUICK).out
    lines = cli(
        "predict", "vague.sortal", "--string", texts[0], "--string", "t0x1 t0x2 t0x3", "--json"
    ).out.splitlines()
    assert [(row["labels"], row["abstained"]) for row in map(json.loads, lines)] == [([], True), (["billing"], False)]
    scores = json.loads(cli("evaluate", "vague.sortal", data, "--json").out)
    assert scores["accuracy"] <= scores["coverage"] < 0.97 <= scores["accuracy_when_answered"]


def test_audit_prints_lines_of_json_and_writes_inert_cells(cli, tmp_path):
    texts, labels = single_label()
    texts[7], labels[7] = "=t0x1 t0x2 t0x3", "cards"
    data = write_csv(tmp_path / "noisy.csv", id=[f"T{row}" for row in range(240)], text=texts, label=labels)
    first = json.loads(cli("audit", data, "--json", *QUICK).out.splitlines()[0])
    assert (first["row"], first["id"], first["given"], first["suggested"]) == (8, "T7", ["cards"], ["billing"])
    assert "Wrote" in cli("audit", data, "-o", "suspects.csv", *QUICK).out
    assert next(csv.DictReader((tmp_path / "suspects.csv").read_text().splitlines()))["text"] == "'=t0x1 t0x2 t0x3"
    assert "End the name with .csv" in cli("audit", data, "-o", "suspects.xlsx").err
