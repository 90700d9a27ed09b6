"""However a file was saved, the answers are those of the clean file."""

import gzip
import json

import numpy as np
import pytest

import sortal
from tests.made_up import QUICK, single_label
from tests.saving import WRITERS, delimited, rows_of, zipped

TEXTS, LABELS = single_label(60, names=("café", "R&D, misc", "007"), noise=0.2)
AMOUNTS = np.random.default_rng(0).uniform(10, 9000, 60).round(2).tolist()
ROWS = rows_of({"Déjà text": [f"{text}, né" for text in TEXTS], "amount": AMOUNTS, "label": LABELS})


def numbers_as(spell):
    return [ROWS[0], *([text, spell(amount), label] for text, amount, label in ROWS[1:])]


LAYOUTS = {
    "clean": ROWS,
    "another case": [[name.upper() for name in ROWS[0]], *ROWS[1:]],
    "padded names": [[f" {name} " for name in ROWS[0]], *ROWS[1:]],
    "another order": [row[::-1] for row in ROWS],
    "decimal commas": numbers_as(lambda amount: f"{amount:,.2f}".translate({44: ".", 46: ","})),
    "thousands": numbers_as(lambda amount: f"{amount:,.2f}"),
}
GRIDS = {
    "a title": [["Export of tickets"], [], *ROWS],
    "empty lines": [*ROWS[:9], [], *ROWS[9:], []],
    "empty rows below": [*ROWS, ["", "", ""], ["", "", ""]],
    "empty columns": [[*row, "", ""] for row in ROWS],
    "a pandas index": [[number - 1 if number else "", *row] for number, row in enumerate(ROWS)],
}
SAVED = {
    f"{how}.{suffix}": WRITERS[suffix](rows)
    for how, rows in LAYOUTS.items()
    for suffix in ("csv", "tsv", "jsonl", "xlsx")
}
SAVED |= {f"{how}.{suffix}": WRITERS[suffix](rows) for how, rows in GRIDS.items() for suffix in ("csv", "tsv", "xlsx")}
SAVED |= {f"résumé 1.{suffix}": write(ROWS) for suffix, write in WRITERS.items()}
SAVED |= {f"{name}.csv": delimited(ROWS, delimiter=mark) for name, mark in (("semicolons", ";"), ("bars", "|"))}
SAVED["hinted.csv"] = b"sep=;\r\n" + delimited(LAYOUTS["decimal commas"], delimiter=";")
for suffix in ("csv", "tsv", "jsonl"):
    text = SAVED[f"clean.{suffix}"].decode().replace("\r\n", "\n")
    SAVED |= {f"{name}.{suffix}": text.encode(name) for name in ("utf-8-sig", "utf-16", "cp1252")}
    SAVED |= {f"{name}.{suffix}": text.replace("\n", end).encode() for name, end in (("crlf", "\r\n"), ("cr", "\r"))}
    SAVED |= {f"unended.{suffix}": text.rstrip().encode(), f"packed.{suffix}.gz": gzip.compress(text.encode())}
    SAVED[f"{suffix}.zip"] = zipped(**{f"export/rows.{suffix}": text})


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    path = tmp_path_factory.mktemp("clean") / "clean.csv"
    path.write_bytes(SAVED["clean.csv"])
    model = sortal.train(path, lam=1, **QUICK)
    return model, model.predict_proba(path)


@pytest.mark.filterwarnings("ignore::sortal.SortalWarning")
@pytest.mark.parametrize("name", SAVED)
def test_it_trains_and_is_predicted_as_the_clean_file_is(clean, tmp_path, name):
    (tmp_path / name).write_bytes(SAVED[name])
    model, chances = clean
    np.testing.assert_allclose(model.predict_proba(tmp_path / name), chances, atol=1e-6)
    again = sortal.train(tmp_path / name, lam=1, **QUICK)
    assert again.labels == model.labels
    np.testing.assert_allclose(again.predict_proba(tmp_path / name), chances, atol=1e-4)


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_predictions_join_back_from_a_binary_table(cli, model, tickets, suffix):
    import polars

    assert cli("predict", model, tickets, "--keep", "team", "-o", f"out.{suffix}").status == 0
    table = (polars.read_excel if suffix == "xlsx" else polars.read_parquet)(f"out.{suffix}")
    records = [json.loads(line) for line in cli("predict", model, tickets, "--json").out.splitlines()]
    assert table.select("id", "predicted").rows() == [(record["id"], *record["labels"]) for record in records]


def test_labels_that_end_in_a_full_stop_are_named_as_close(cli, shared):
    assert cli("train", shared / "samples/adult/adult.data", "--label", 15, "--method", "logistic").status == 0
    ran = cli("evaluate", "adult.sortal", shared / "samples/adult/adult.test")
    assert "'<=50K.' (close to '<=50K')" in ran.err
