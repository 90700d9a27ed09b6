"""The file of labels, and suggestions that come back as one."""

import csv
import errno
import json
import os
from datetime import timedelta
from pathlib import Path

import pytest

import sortal
from sortal.cli.main import run
from sortal.reading.raw.options import ReadOptions
from sortal.reading.read import infer
from tests.labelling.test_labeller import labelled
from tests.made_up import QUICK, multi_label, single_label, write_csv

pytestmark = pytest.mark.filterwarnings("ignore::sortal.SortalWarning")
TEXTS, LABELS = single_label(400)


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rows_of(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def save(path, rows, encoding="utf-8", delimiter=","):
    with Path(path).open("w", encoding=encoding, errors="replace", newline="") as stream:
        writer = csv.DictWriter(stream, rows[0], delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)


@pytest.mark.parametrize("path", ["labels.csv", "labels.tsv", "labels.jsonl"])
@pytest.mark.parametrize("several", [False, True])
def test_train_audit_and_a_later_labeller_read_the_file(path, several):
    (texts, labels), task = (multi_label(400), "multi-label") if several else ((TEXTS, LABELS), None)
    with labelled(sortal.Labeller(texts, path=path, task=task), labels, 210, step=70) as first:
        first.skip(skipped := first.next()[0])
        first.add_class("unused")
    model = sortal.train(path, **QUICK)
    assert (model.training.rows, model.estimate.scheme) == (210, "30 rows drawn at random, cross-fitted")
    assert model.pipeline.schema.feature_columns == ("text",)
    assert model.predict(texts) == first.train(**QUICK).predict(texts)
    assert sortal.audit(path, **QUICK).rows == 210
    again = sortal.Labeller(texts, path=path)
    assert (again.answers, again.classes, again.status().random) == (first.answers, first.classes, 30)
    assert skipped not in again.next(400)
    assert again.undo() == list(first.answers)[-1]


def test_text_stays_text_in_a_spreadsheet_and_comes_back_unchanged():
    texts = ["=1+1 is the sum", "'=quoted already here", "@you said so", 'two\nlines, "quoted" 体育', "-5"]
    names = ["=cmd()", "a, b", "a", "b", "007"]
    labeller = sortal.Labeller(
        {"text": texts, "+plan": ["-", "+x"] * 2 + ["-"]}, path="l.csv", text="text", categorical="+plan"
    )
    for row, name in enumerate(names):
        labeller.answer(row, name)
    assert not [cell for row in rows_of("l.csv") for cell in (*row, *row.values()) if cell[:1] in ("=", "+", "@")]
    assert sortal.Labeller({"text": texts, "+plan": ["-", "+x"] * 2 + ["-"]}, path="l.csv").answers == dict(
        enumerate(names)
    )
    read = infer("l.csv", None, ReadOptions.of(text="text", categorical="+plan"), print).dataset
    assert (read.texts["text"], read.labels.names, read.categories["+plan"][:2]) == (
        texts,
        tuple(sorted(names)),
        ["-", "+x"],
    )


def test_a_file_that_a_spreadsheet_saved_again_resumes_with_its_edits():
    pool = [f"体育 café {text}" for text in TEXTS]
    first = labelled(sortal.Labeller(pool, path="l.csv"), LABELS, 20)
    rows = sorted(({**row, "note": "seen"} for row in rows_of("l.csv")), key=lambda row: row["label"])
    rows[0]["label"], rows[1]["label"] = "other", ""
    save("l.csv", rows, "cp1252", ";")
    with pytest.raises(sortal.InputError, match="Something else has changed"):
        first.answer(first.next()[0], "cards")
    again, (changed, emptied) = sortal.Labeller(pool, path="l.csv"), (int(row["sortal_row"]) - 1 for row in rows[:2])
    assert again.answers == {row: label for row, label in first.answers.items() if row != emptied} | {changed: "other"}
    again.answer(emptied, "cards")
    assert [row["note"] for row in rows_of("l.csv")] == ["seen"] * 20


def test_a_changed_pool_is_noticed_and_no_answer_is_lost_or_moved():
    first = labelled(sortal.Labeller(TEXTS, path="l.csv"), LABELS, 20)
    pool = [text for text in reversed(TEXTS) if text != TEXTS[next(iter(first.answers))]]
    with pytest.warns(sortal.SortalWarning, match="has changed .* with 1 for rows that are no longer there"):
        again = sortal.Labeller(pool, path="l.csv")
    assert len(again.answers) == 19
    assert all(LABELS[TEXTS.index(pool[row])] == label for row, label in again.answers.items())
    assert again.train().training.rows == len(rows_of("l.csv")) == 20
    with pytest.warns(sortal.SortalWarning, match="has changed"):
        sortal.Labeller([*pool, "one more"], path="l.csv")


def test_a_full_disk_changes_nothing(monkeypatch):
    labeller = labelled(sortal.Labeller(TEXTS, path="l.csv"), LABELS, 10)
    before, (row,) = Path("l.csv").read_bytes(), labeller.next()

    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patched:
        patched.setattr(os, "fsync", full)
        for change in (lambda: labeller.answer(row, "cards"), labeller.undo, lambda: labeller.skip(row)):
            with pytest.raises(OSError, match="No space"):
                change()
    assert (Path("l.csv").read_bytes(), len(labeller.answers), labeller.next()) == (before, 10, [row])
    assert not list(Path().glob(".*.part"))


def test_other_files_are_never_overwritten():
    pool = write_csv(Path("pool.csv"), text=TEXTS)
    old = write_csv(Path("old.csv"), text=TEXTS, label=LABELS)
    for path, message in ((pool, "also an input"), (old, "labelled="), ("l.xlsx", ".csv")):
        with pytest.raises(sortal.InputError, match=message):
            sortal.Labeller(pool, path=path)
    assert len(rows_of(old)) == len(rows_of(pool)) == 400


def test_given_rows_are_taken_in_once():
    old = write_csv(Path("old.csv"), body=[*TEXTS[:5], "outside", "outside"], team=[*LABELS[:5], "cards", "cards"])
    pool = write_csv(Path("pool.csv"), id=range(400), body=TEXTS, team=[""] * 400)
    for _ in range(2):
        sortal.Labeller(pool, path="l.csv", labelled=old).close()
    assert [(row["label"], row["sortal_draw"]) for row in rows_of("l.csv")] == [
        (row["team"], "given") for row in rows_of(old)
    ]


def test_a_pool_s_own_labels_are_no_feature_and_a_text_a_line_is_a_pool():
    with pytest.warns(sortal.SortalWarning, match="'label' .* is not read"):
        assert list(sortal.Labeller({"text": TEXTS, "label": LABELS}).pool.table.columns) == ["text"]
    Path("pool.txt").write_text("\n".join(TEXTS))
    assert sortal.Labeller("pool.txt").pool.dataset.documents() == TEXTS


def test_suggestions_go_round_through_a_spreadsheet(capsys):
    write_csv(Path("pool.csv"), id=range(400), body=TEXTS)
    write_csv(Path("old.csv"), id=range(12), body=TEXTS[:12], team=LABELS[:12])
    files, seen = ["old.csv"], set(range(12))
    for name in ("a.csv", "b.csv"):
        assert run(["suggest", "pool.csv", *(f"--from={file}" for file in files), "-n", "98", "-o", name]) == 0
        rows = rows_of(name)
        assert (len(rows), {row["team"] for row in rows}) == (98, {""})
        assert sum(row["sortal_suggested"] == LABELS[int(row["id"])] for row in rows) > 50
        assert seen.isdisjoint(int(row["id"]) for row in rows)
        save(name, [row | {"team": LABELS[int(row["id"])]} for row in rows], delimiter=";")
        files, seen = [*files, name], seen | {int(row["id"]) for row in rows}
    capsys.readouterr()
    assert run(["train", *files, "--json"]) == 0
    said = json.loads(capsys.readouterr().out)
    assert (said["rows"], said["estimate"]["scheme"]) == (208, "28 rows drawn at random, cross-fitted")
    assert run(["suggest", "pool.csv", "--from", "old.csv", "-o", "a.csv"]) == 2, "it would erase the labels"
    for name in ("c.xlsx", "c.parquet", "c.jsonl", "c.json"):
        assert run(["suggest", "pool.csv", "--from", "old.csv", "--find", "cards", "-n", "5", "-o", name]) == 0
        assert len(sortal.Labeller(name, text="body").pool) == 5


def test_another_tool_s_verdicts_and_odd_cells_erase_nothing():
    pool = {"text": TEXTS, "answer": ["accept", "reject"] * 200, "blob": [b"\xff"] * 400}
    pool["wait"] = [timedelta(hours=row) for row in range(400)]
    first = labelled(sortal.Labeller(pool, path="l.csv"), LABELS, 20)
    assert sortal.Labeller(pool, path="l.csv").answers == first.answers
    assert first.train(**QUICK).training.rows == sortal.train("l.csv", **QUICK).training.rows == 20


def test_an_answer_never_moves_to_a_row_with_another_id():
    pool = {"id": ["T1", "T2", "T3"], "text": ["the same words", "the same words", "other words here"]}
    first = sortal.Labeller(pool, path="l.csv")
    first.answer(0, "a")
    first.answer(1, "b")
    later = {name: cells[1:] for name, cells in pool.items()}
    assert sortal.Labeller(later, path="l.csv").answers == {0: "b"}
    assert sortal.Labeller(later | {"plan": ["x", "y"]}, path="l.csv").answers == {0: "b"}
    assert sortal.Labeller(
        pool, labelled={"id": ["T9", "T3"], "text": pool["text"][1:], "label": ["a", "b"]}
    ).answers == {2: "b"}


def test_sorting_the_file_does_not_move_the_stopping_rule():
    labels = ["yes" if row % 4 == 0 else "no" for row in range(400)]
    before = (
        labelled(sortal.Labeller(TEXTS, ["yes", "no"], find="yes", path="l.csv"), labels, 280, step=70).status().p_value
    )
    save("l.csv", sorted(rows_of("l.csv"), key=lambda row: row["label"], reverse=True))
    assert sortal.Labeller(TEXTS, find="yes", path="l.csv").status().p_value == before > 0.1


def test_a_half_labelled_pool_is_its_own_start():
    texts, labels = multi_label(60)
    pool = write_csv(Path("pool.csv"), text=texts, tags=[json.dumps(row) for row in labels[:12]] + [""] * 48)
    first = sortal.Labeller(pool, labelled=pool, label="tags", path="l.csv")
    assert first.answers == dict(enumerate(labels[:12]))
    first.clear(0)
    first.answer(1, ["other"])
    with pytest.warns(sortal.SortalWarning, match="disagrees .* 1 row"):
        assert sortal.Labeller(pool, labelled=pool, label="tags", path="l.csv").answers == first.answers
    again = sortal.Labeller(pool, path="l.csv")
    assert (again.answers, list(again.pool.table.columns)) == (first.answers, ["text"])


def test_the_pool_s_dialect_is_not_that_of_sortal_s_own_file():
    Path("pool.csv").write_text("".join(f"{text};x\n" for text in TEXTS))
    first = labelled(sortal.Labeller("pool.csv", path="l.csv", delimiter=";", header=False), LABELS, 10)
    assert sortal.Labeller("pool.csv", labelled="l.csv", delimiter=";", header=False).answers == first.answers
