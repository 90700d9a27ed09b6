import csv
import gzip
import io
import json
import shlex
from pathlib import Path

import pytest

from tests.made_up import multi_label, single_label, write_csv, write_jsonl


def rows_of(text, delimiter=","):
    return list(csv.DictReader(io.StringIO(text, newline=""), delimiter=delimiter))


def test_train_alone_finds_the_columns_names_the_model_and_says_when_it_replaces_one(cli, tickets):
    first, second = cli("train", tickets), cli("train", tickets)
    assert (first.status, first.err) == (0, "")
    assert all(said in first.out for said in ("learned 'team' from 'body'", "95% interval", "Saved tickets.sortal"))
    assert "Replaced the earlier tickets.sortal" in second.err
    assert cli("train", tickets, "--quiet").err == ""


def test_the_json_of_train_evaluate_and_inspect(cli, tickets):
    trained = json.loads(cli("train", tickets, "-o", "m", "--method", "svm", "--set", "lam=1,2", "--json").out)
    expected = {"model": "m", "task": "single-label", "rows": 240, "labels": ["billing", "cards", "travel"]}
    assert trained.items() >= (expected | {"method": "svm"}).items()
    assert trained["settings"]["lam"] in (1, 2)
    assert trained["estimate"].keys() >= {"scheme", "micro_f1", "macro_f1", "accuracy"}
    assert json.loads(cli("inspect", "m", "--json").out)["estimate"] == trained["estimate"]

    scored = json.loads(cli("evaluate", "m", tickets, "--json").out)
    assert (scored["rows"], scored["labels_averaged"]) == (240, 3)
    assert scored["accuracy"] > 0.9
    assert list(scored["per_label"]["cards"])[:4] == ["precision", "recall", "f1", "support"]

    found = json.loads(cli("inspect", tickets, "--json").out)
    assert found["columns"] == {"id": "id", "body": "text", "team": "label"}
    assert found["labels"] == {name: scores["support"] for name, scores in scored["per_label"].items()}


def test_the_tables_of_evaluate_and_inspect(cli, model, tickets):
    assert "precision" in cli("evaluate", model, tickets).out
    assert "optimality" in cli("inspect", model).out
    assert "Repeated texts" in cli("inspect", tickets).out


def test_predict_gives_a_row_for_each_row_in_every_format(cli, model, tickets):
    records = [json.loads(line) for line in cli("predict", model, tickets, "--json", "--top", "2").out.splitlines()]
    assert [(record["row"], record["id"]) for record in records] == [(row + 1, f"T{row}") for row in range(240)]
    assert all(r["labels"] == list(r["probabilities"])[:1] and len(r["probabilities"]) == 2 for r in records)
    assert not any(record["abstained"] for record in records)

    table = rows_of(cli("predict", model, tickets, "--keep", "team").out)
    assert list(table[0]) == ["id", "team", "predicted", "probability"]
    assert [[row["predicted"]] for row in table] == [record["labels"] for record in records]

    for name in ("out.tsv.gz", "out.json"):
        assert cli("predict", model, tickets, "--top", "2", "-o", name) == (0, "", "")
    assert json.loads(Path("out.json").read_text()) == records
    wide = rows_of(gzip.decompress(Path("out.tsv.gz").read_bytes()).decode(), "\t")
    assert [row["label_2"] for row in wide] == [list(record["probabilities"])[1] for record in records]


def test_predict_on_strings_with_several_labels(cli, tmp_path):
    texts, labels = multi_label()
    cli("train", write_jsonl(tmp_path / "tags.jsonl", text=texts, labels=labels), "--features", "words")
    strings = ["--string", "t0x1 t0x2 t0x3 t1x1 t1x2 t1x3 w1 w2", "--string", "w1 w2 w3 w4"]
    both, none = rows_of(cli("predict", "tags.sortal", *strings).out)
    assert sorted(both["predicted"].split(";")) == ["tag0", "tag1"]
    assert none == {"row": "2", "predicted": "", "probability": ""}
    record = json.loads(cli("predict", "tags.sortal", *strings[:2], "--json", "--top", "all").out)
    assert ("id" in record, len(record["probabilities"])) == (False, 8)


def test_users_text_stays_text(cli, tmp_path):
    names = ("=SUM(A1)", "-1", "[bold]\x1b[31mx")
    texts, labels = single_label(names=names)
    texts[0] = f"@{texts[0]}\rmore\u2028lines"
    data = write_csv(tmp_path / "odd.csv", text=texts, label=labels)
    cli("train", data, "--features", "words")
    table = rows_of(cli("predict", "odd.sortal", data, "--keep", "text").out)
    assert {row["predicted"] for row in table} == {"'=SUM(A1)", *names[1:]}
    assert (len(table), table[0]["text"]) == (240, f"'{texts[0]}")
    shown = cli("evaluate", "odd.sortal", data).out
    assert r"[bold]\x1b[31mx" in shown
    assert "\x1b" not in shown + cli("inspect", data).out


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("train absent.csv -o tickets.sortal", "absent.csv"),
        ("train ragged.csv -o tickets.sortal", "line 3"),
        ("train tickets.csv --label nowhere", "'nowhere'"),
        ("train tickets.csv --set lam", "NAME=VALUE"),
        ("train tickets.csv --folds many", "--folds"),
        ("train tickets.csv --colour", "--colour"),
        ("train tickets.csv -o tickets.csv", "also an input"),
        ("train tickets.csv -o absent/m.sortal", "folder does not exist"),
        ("train tickets.csv -o ragged.csv", "not an earlier model"),
        ("train tickets.csv --features words --set features=chars", "given twice"),
        ("predict tickets.sortal tickets.csv --json -o out.csv", "--json"),
        ("train tickets.csv -o .", "is a folder"),
        ("predict tickets.sortal tickets.csv -o tickets.sortal", "Cannot write"),
        ("predict tickets.sortal tickets.csv --top x", "--top"),
        ("predict tickets.sortal tickets.csv --string x", "not both"),
        ("predict tickets.csv tickets.sortal", "not a Sortal model"),
        ("evaluate absent.sortal tickets.csv", "no model at absent.sortal"),
        ("demo -o tickets.csv", "Cannot make the folder"),
        ("fly", "fly"),
    ],
)
def test_bad_input_gets_one_message_and_status_2_and_changes_no_file(cli, model, tmp_path, call, message):
    (tmp_path / "ragged.csv").write_text("text,label\none two,a\nthree,four,b\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    ran = cli(*call.split())
    assert (ran.status, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert message in ran.err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_the_demo_learns_and_its_commands_can_be_repeated(cli):
    ran = cli("demo", "-o", "my demo")
    assert (ran.status, ran.err) == (0, "")
    _, evaluate, predict = (shlex.split(line)[2:] for line in ran.out.splitlines() if line.startswith("$ sortal"))
    assert json.loads(cli(*evaluate, "--json").out)["accuracy"] > 0.8
    assert cli(*predict).out in ran.out
