"""What an output may replace, who may read it, and what a report or a workbook holds."""

import gzip
import json
import os
import shutil
import stat
import zipfile
from pathlib import Path

import polars
import pytest

import sortal
from sortal.output import binary_tables
from sortal.output.access import Sources
from sortal.output.files import Output
from sortal.output.kinds import REPORT
from tests.made_up import QUICK, single_label, write_csv

pytestmark = pytest.mark.filterwarnings("ignore::sortal.SortalWarning")

FAST = ("--method", "nb", "--features", "words", "--threads", "1")
FORMATS = ("csv", "tsv", "json", "jsonl", "csv.gz", "jsonl.gz", "xlsx", "parquet")
WRITERS = {
    "train": ("train", "rows.csv", *FAST, "-o"),
    "train report": ("train", "rows.csv", *FAST, "--report"),
    "predict": ("predict", "m.sortal", "rows.csv", "-o"),
    "audit": ("audit", "rows.csv", *FAST, "-o"),
    "suggest": ("suggest", "rows.csv", "--use", "body", "-n", "5", "-o"),
    "evaluate": ("evaluate", "m.sortal", "rows.csv", "--report"),
    "compare": ("compare", "--test", "rows.csv", "--model", "m.sortal", "--report"),
    "drift": ("drift", "m.sortal", "rows.csv", "--report"),
}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder, (texts, labels) = tmp_path_factory.mktemp("made"), single_label(90, noise=0.3)
    ids, texts = [f"case-{row}-z" for row in range(90)], [f"secret{row}z {text}" for row, text in enumerate(texts)]
    write_csv(folder / "rows.csv", id=ids, body=texts, label=labels)
    sortal.train(folder / "rows.csv", **QUICK, threads=1).save(folder / "m.sortal")
    return folder


@pytest.fixture(autouse=True)
def here(made, tmp_path, monkeypatch):
    mask = os.umask(0o022)
    monkeypatch.chdir(tmp_path)
    for name in ("rows.csv", "m.sortal"):
        shutil.copyfile(made / name, name)
    yield
    os.umask(mask)


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


def unsealed(name):
    """The same bytes with no attribute, as an earlier release left them, or a copy does."""
    content = Path(name).read_bytes()
    Path(name).unlink()
    Path(name).write_bytes(content)


def assert_refused(cli, *call):
    before, ran = Path(call[-1]).read_bytes(), cli(*call)
    assert (ran.status, Path(call[-1]).read_bytes()) == (2, before)
    assert "--overwrite" in ran.err


@pytest.mark.parametrize("call", WRITERS.values(), ids=WRITERS)
def test_every_command_keeps_to_the_rule(cli, call):
    Path("rows.csv").chmod(0o600)
    shutil.copyfile("rows.csv", "out.csv")
    Path("link.csv").symlink_to("out.csv")
    assert_refused(cli, *call, "out.csv")
    assert_refused(cli, *call, "link.csv")
    os.link("rows.csv", "alias.csv")
    assert "also an input" in cli(*call, "alias.csv", "--overwrite").err
    assert cli(*call, "out.csv", "--overwrite").status == 0
    assert mode("out.csv") == 0o600
    unsealed("out.csv")
    assert cli(*call, "link.csv").status == 0
    assert Path("link.csv").is_symlink()


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("command", ["predict", "suggest"])
def test_an_empty_file_and_an_earlier_output_are_replaced_but_not_another_kind(cli, command, suffix):
    name = f"out.{suffix}"
    Path(name).touch()
    assert cli(*WRITERS[command], name, *["--keep", "body", "--top", "2"] * (command == "predict")).status == 0
    unsealed(name)
    assert_refused(cli, *WRITERS["suggest" if command == "predict" else "predict"], name)
    assert cli(*WRITERS[command], name).status == 0
    assert cli(*WRITERS[command], name).status == 0
    assert mode(name) == 0o644


@pytest.mark.parametrize("command", ["predict", "audit", "suggest"])
@pytest.mark.parametrize("place", [1, 99])
def test_a_column_that_a_person_added_is_kept(cli, command, place):
    assert cli(*WRITERS[command], "out.csv").status == 0
    table = polars.read_csv("out.csv", infer_schema=False)
    table.insert_column(min(place, table.width), polars.Series("checked", ["billing"] * len(table)))
    Path("out.csv").write_text(table.write_csv())
    assert_refused(cli, *WRITERS[command], "out.csv")
    unsealed("out.csv")
    assert_refused(cli, *WRITERS[command], "out.csv")


@pytest.mark.parametrize("command", ["predict", "suggest"])
def test_a_label_given_to_the_last_row_is_kept(cli, command):
    assert cli(*WRITERS[command], "out.jsonl").status == 0
    *rows, last = map(json.loads, Path("out.jsonl").read_text().splitlines())
    Path("out.jsonl").unlink()
    Path("out.jsonl").write_text("\n".join(map(json.dumps, [*rows, last | {"label": "cards"}])))
    assert_refused(cli, *WRITERS[command], "out.jsonl")


@pytest.mark.skipif(not hasattr(os, "setxattr"), reason="Only the seal can show this.")
def test_an_answer_that_was_corrected_in_place_is_kept(cli):
    assert cli(*WRITERS["predict"], "out.csv").status == 0
    Path("out.csv").write_text(Path("out.csv").read_text().replace("cards", "travel", 1))
    assert_refused(cli, *WRITERS["predict"], "out.csv")


def test_files_that_only_resemble_an_output_are_kept(cli):
    with sortal.Labeller("rows.csv", use="body", path="labels.csv") as labeller:
        labeller.answer(0, "cards")
    write_csv(Path("a.csv"), text=["hello"], predicted=["cards"])
    write_csv(Path("b.csv"), id=[1], label=["cards"], predicted=["cards"], probability=["0.5000"])
    write_csv(Path("c.csv"), id=[1], predicted=["rain"], probability=["high"])
    Path("d.csv.gz").write_bytes(gzip.compress(Path("rows.csv").read_bytes()))
    Path("e.csv.gz").write_bytes(b"\x1f\x8b cut short")
    Path("f.json").write_text("[1, 2]")
    polars.read_csv("rows.csv").write_parquet("g.parquet")
    polars.DataFrame({"row": [1], "predicted": ["cards"], "probability": [0.5]}).write_excel("h.xlsx")
    with zipfile.ZipFile("i.xlsx", "w") as archive:
        archive.writestr("notes.txt", "mine")
    for name in ["labels.csv", *map(str, Path().glob("[a-i].*"))]:
        assert_refused(cli, *WRITERS["predict"], name)
    Path("mine.html").write_text("<!doctype html>\n<h1>Notes on Sortal</h1>")
    assert_refused(cli, *WRITERS["drift"], "mine.html")
    Path("notes.sortal").write_text("mine")
    assert_refused(cli, *WRITERS["train"], "notes.sortal")


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (["demo"], "customers.csv"),
        (["demo"], "docstrings-test.csv"),
        (["study", "svm-lda-qda"], "results.json"),
        (["study", "svm-lda-qda"], "report.html"),
    ],
)
def test_a_folder_of_outputs_is_checked_before_any_is_written(cli, call, name):
    Path("folder").mkdir()
    Path("folder", name).write_text("text,label\r\nmine,yes\r\n")
    assert "--overwrite" in cli(*call, "-o", "folder").err
    assert [path.name for path in Path("folder").iterdir()] == [name]


def test_a_device_is_written(cli):
    assert cli(*WRITERS["predict"], os.devnull).status == 0


def test_python_keeps_to_the_rule():
    Path("rows.csv").chmod(0o600)
    model, public = sortal.train("rows.csv", **QUICK), sortal.load("m.sortal")
    comparison = sortal.compare(test="rows.csv", model=public)
    writers = [
        model.save,
        model.training.to_html,
        public.evaluate("rows.csv").to_html,
        public.drift("rows.csv").to_html,
        comparison.to_html,
        comparison.results[0].evaluation.to_html,
        sortal.audit("rows.csv", **QUICK).save,
    ]
    for write in writers:
        Path("out.csv").unlink(missing_ok=True)
        Path("out.csv").write_text("mine")
        with pytest.raises(sortal.InputError, match="overwrite=True"):
            write("out.csv")
        with pytest.raises(sortal.InputError, match="also an input"):
            write("rows.csv", overwrite=True)
        write("out.csv", overwrite=True)
        assert mode("out.csv") == 0o600


def test_a_private_model_stays_private_and_may_succeed_itself(cli):
    Path("m.sortal").chmod(0o600)
    model = sortal.load("m.sortal")
    model.save("m.sortal")
    assert cli("predict", "m.sortal", "--string", "hello", "-o", "out.csv").status == 0
    assert cli("train", "rows.csv", "--like", "m.sortal", "-o", "m.sortal").status == 0
    Path("m.sortal").unlink()
    model.save("copy.sortal")
    assert mode("copy.sortal") == mode("out.csv") == 0o600


def test_the_labelling_tool_keeps_a_private_pool_private():
    Path("rows.csv").chmod(0o600)
    with sortal.Labeller("rows.csv", use="body", path="labels.csv") as labeller:
        for row in range(12):
            labeller.answer(row, "ab"[row % 2])
        labeller.train(**QUICK).save("own.sortal")
    assert mode("labels.csv") == mode("own.sortal") == 0o600
    assert {mode(path) for path in Path().glob(".labels.csv.*")} == {0o600}


def written_mode(*inputs, path="out.html"):
    with Output(path, REPORT, Sources.of(*inputs)).open():
        (temporary,) = Path(path).parent.glob(".*.part")
        meanwhile = mode(temporary)
    assert mode(path) == meanwhile
    Path(path).unlink()
    return meanwhile


@pytest.mark.parametrize(("given", "expected"), [(0o644, 0o644), (0o444, 0o644), (0o640, 0o640), (0o400, 0o600)])
def test_the_narrowest_of_the_inputs_and_the_earlier_file_decides(given, expected):
    Path("folder/inner").mkdir(parents=True)
    Path("folder/inner/part-1.csv").touch()
    Path("folder/inner/part-2.csv").touch(given)
    for name in ("folder", "folder/*/part-*.csv", "folder/inner/part-2.csv"):
        assert written_mode("rows.csv", name, ["a text"], None) == expected
    Path("out.html").touch(given | 0o200)
    assert written_mode("rows.csv") == expected


def test_a_private_folder_makes_its_files_private():
    Path("closed").mkdir(0o700)
    shutil.copyfile("rows.csv", "closed/rows.csv")
    assert written_mode("closed") == 0o600
    sources = Sources.of("closed/rows.csv")
    assert sources.readers_in(Path("/")) == Sources.of("closed").readers
    assert written_mode(sources, path="closed/out.html") == 0o644


@pytest.mark.skipif(os.geteuid() != 0, reason="It takes root to give a file to any group.")
def test_another_group_is_not_let_in():
    os.chown("rows.csv", -1, 4321)
    Path("rows.csv").chmod(0o640)
    assert written_mode("rows.csv") == 0o600
    Path("out.html").touch(0o640)
    os.chown("out.html", -1, 4321)
    Output("out.html", REPORT, Sources.of("rows.csv")).write(b"new")
    assert (mode("out.html"), Path("out.html").stat().st_gid) == (0o640, 4321)


def test_a_file_that_appears_during_the_work_is_kept():
    with pytest.raises(sortal.InputError, match="overwrite"), Output("out.html", REPORT).open():
        Path("out.html").write_text("mine")
    assert Path("out.html").read_text() == "mine"


@pytest.mark.parametrize("command", ["train report", "evaluate", "compare"])
def test_a_report_quotes_rows_only_on_request(cli, command):
    assert cli(*WRITERS[command], "a.html").status == 0
    html = Path("a.html").read_text()
    assert "secret" not in html
    assert "case-" not in html
    assert "--quote-rows" in html
    assert cli(*WRITERS[command], "a.html", "--quote-rows").status == 0
    assert all(part in Path("a.html").read_text() for part in ("secret", "case-"))


def test_a_report_names_rare_values_of_by_only_on_request():
    evaluation = sortal.load("m.sortal").evaluate("rows.csv", by="id")
    assert "case-" not in (html := evaluation.to_html())
    assert "quote_rows=True" in html
    assert "case-89-z" in evaluation.to_html(quote_rows=True)


@pytest.mark.parametrize("cell", ["x" * 32_768, "😀" * 16_384, f"<r>{'😀' * 16_384}</r>"], ids=["x", "emoji", "markup"])
def test_a_cell_too_long_for_a_workbook_is_refused(cli, cell):
    write_csv(Path("long.csv"), body=["short", cell])
    for call in (["predict", "m.sortal", "long.csv", "--keep", "all"], ["suggest", "long.csv", "--text", "body"]):
        ran = cli(*call, "-o", "out.xlsx")
        assert (ran.status, Path("out.xlsx").exists()) == (2, False)
        assert ("Row 2" if call[0] == "predict" else "Row") in ran.err
        assert ".csv" in ran.err


def test_a_workbook_keeps_every_digit_of_a_long_number(cli):
    write_csv(Path("long.csv"), body=["a", "b"], account=["1.5", "123456789012345.678901"])
    assert cli("predict", "m.sortal", "long.csv", "--keep", "account", "-o", "out.xlsx").status == 0
    with zipfile.ZipFile("out.xlsx") as book:
        assert b">123456789012345.678901<" in book.read("xl/worksheets/sheet1.xml")


@pytest.mark.parametrize("limit", ["_MOST_ROWS", "_MOST_COLUMNS"])
def test_a_table_too_large_for_a_workbook_is_refused(cli, monkeypatch, limit):
    monkeypatch.setattr(binary_tables, limit, 2)
    assert "A sheet holds" in cli(*WRITERS["predict"], "out.xlsx").err
    assert not Path("out.xlsx").exists()
