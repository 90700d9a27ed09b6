"""Formats and frames that carry types, structure or declarations of their own."""

import io
import json
import os
import time
import zipfile
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import polars
import pytest
from xlsxwriter import Workbook

import sortal
from sortal.cli.main import run
from sortal.errors import InputError
from sortal.reading.description import describe
from sortal.reading.raw.options import ReadOptions
from tests.saving import WRITERS, rows_of, zipped

MUTATIONS = int(os.environ.get("SORTAL_MUTATIONS", "150"))
TEAMS = ["billing", "login", "shipping"] * 10
TEXTS = [f"my {team} trouble is {'very ' * (row % 4)}bad in case {row}" for row, team in enumerate(TEAMS)]
PAIRS = list(zip(TEXTS, TEAMS, strict=True))


def classes(reader, dataset):
    return [label for (label,) in reader.labels(dataset)]


def sheet_of(fill):
    out = io.BytesIO()
    with Workbook(out, {"in_memory": True}) as book:
        book.add_worksheet("empty")
        fill(book.add_worksheet("rows"), book)
    return out.getvalue()


def arff(header, rows):
    return "\n".join(["@relation r", *(f"@attribute {line}" for line in header), "@data", *rows])


def test_json_lines_keep_their_values_past_the_first_row(reader):
    cells = ["1", "1.0", '"007"', str(10**30), "NaN", "Infinity", '"a\tb"', '"\\ud83d"', '{"a": [1, null]}', "true"]
    schema = reader.training({"text": TEXTS, "label": TEAMS})[1]
    path = reader.file("".join(f'{{"text": "a", "x": {cell}}}\n\n' for cell in ["0", *cells]), "rows.jsonl")
    expected = [0, 1, 1.0, "007", 10**30, None, float("inf"), "a\tb", "\ufffd", {"a": [1, None]}, True]
    assert repr(reader.inputs(path, schema, keep="x")[0].kept["x"]) == repr(expected)


@pytest.mark.parametrize("depth", [70, 100_000])
def test_a_later_line_may_be_too_deep(reader, depth):
    with pytest.raises(InputError, match=r"line 2: .*--max-depth"):
        reader.training(reader.file('{"a": 1}\n{"a": ' + "[" * depth + "]" * depth + "}\n", "rows.jsonl"))


@pytest.mark.parametrize("rows", [PAIRS, [{"text": text, "label": team} for text, team in PAIRS]])
def test_json_with_several_sets_of_rows(reader, rows):
    path = reader.file(json.dumps({"train": rows, "val": rows[:6], "test": rows[:9]}), "splits.json")
    with pytest.raises(InputError, match=r"several sets of rows.*--sheet train"):
        reader.training(path)
    dataset, schema = reader.training(path, sheet="train")
    assert (list(dataset.texts.values()), classes(reader, dataset)) == ([TEXTS], TEAMS)
    assert reader.test(path, schema, sheet="test").size == 9


def test_a_label_and_then_a_text(reader):
    path = reader.file("".join(f"TEAM:{team} {text}\n" for text, team in PAIRS), "questions.label")
    with pytest.raises(InputError, match="--input-format label-first"):
        reader.training(path)
    dataset, schema = reader.training(path, input_format="label-first")
    assert (dataset.texts["text"], classes(reader, dataset)) == (TEXTS, [f"TEAM:{team}" for team in TEAMS])
    assert reader.test(path, schema, input_format="label-first").size == 30
    table = reader.file("text,label\n" + "".join(f"{text},{team}\n" for text, team in PAIRS), "table.txt")
    assert reader.training(table)[0].size == 30


@pytest.mark.parametrize(("top", "left"), [(0, 0), (2, 3)])
def test_a_merged_label_belongs_to_each_of_its_rows(reader, top, left):
    def fill(sheet, book):
        if top:
            sheet.merge_range(0, left, 1, left + 1, "Tickets")
        sheet.write_row(top, left, ["label", "text"])
        sheet.write_column(top + 1, left + 1, TEXTS)
        for at, team in enumerate(TEAMS[:3]):
            sheet.merge_range(top + 1 + 10 * at, left, top + 10 + 10 * at, left, team)

    assert classes(reader, reader.training(reader.file(sheet_of(fill), "merged.xlsx"))[0]) == sorted(TEAMS)
    assert reader.noticed("27 merged cells")


def test_a_far_cell_counts_only_if_it_has_a_value(reader):
    def saved(value):
        def fill(sheet, book):
            for row, cells in enumerate([("text", "label"), *PAIRS]):
                sheet.write_row(row, 0, cells)
            sheet.write("N1048576", value, book.add_format({"border": 1}))

        return reader.file(sheet_of(fill), "far.xlsx")

    assert reader.training(saved(None))[0].size == 30
    with pytest.raises(InputError, match="reach N1048576"):
        reader.training(saved("note"))


@pytest.mark.parametrize("error", ["#DIV/0!", "#SPILL!", "#CALC!"])
def test_an_error_cell_is_missing_and_named(reader, error):
    def fill(sheet, book):
        for row, cells in enumerate([("x", "label"), *((row % 7, team) for row, team in enumerate(TEAMS))]):
            sheet.write_row(row, 0, cells)
        sheet.write_formula("A5", "=1/0", None, "#DIV/0!")

    opened = zipfile.ZipFile(io.BytesIO(sheet_of(fill)))
    content = zipped(**{name: opened.read(name).replace(b"#DIV/0!", error.encode()) for name in opened.namelist()})
    dataset, _ = reader.training(reader.file(content, "error.xlsx"))
    assert np.flatnonzero(np.isnan(dataset.numbers["x"])).tolist() == [3]
    assert reader.noticed(f"{error} in A5")


def test_svmlight_labels_are_numbers(reader):
    path = reader.file("".join(f"{label} 1:1 2:3\n" for label in ("+1", "-1", "1", "1.0", "-1.0")), "signs.svm")
    assert reader.training(path)[0].labels.counts == {"+1": 3, "-1": 2}
    assert reader.noticed("'1' in")


@pytest.mark.parametrize("padding", range(10))
def test_svmlight_with_no_suffix_and_a_long_first_line(reader, padding):
    pairs = " ".join(f"{index}:0.5" for index in range(1, 9000))
    path = reader.file(f"1 {' ' * padding}{pairs}\n2 1:1\n1 2:1\n", "data")
    assert reader.training(path)[0].matrix.shape == (3, 8999)


@pytest.mark.parametrize("wrap", [lambda item: item, lambda item: {"feature": item, "_type": "Sequence"}])
def test_class_names_stored_in_parquet(reader, wrap):
    features = {"text": {"_type": "Value"}, "label": wrap({"names": TEAMS[:3], "_type": "ClassLabel"})}
    path, frame = reader.folder / "hub.parquet", polars.DataFrame({"text": TEXTS, "label": [0, 1, 2] * 10})
    frame.write_parquet(path, metadata={"huggingface": json.dumps({"info": {"features": features}})})
    assert reader.training(path, class_names=False)[0].labels.names == ("0", "1", "2")
    assert classes(reader, reader.training(path)[0]) == TEAMS
    frame.write_parquet(path, metadata={"huggingface": "[oops"})
    assert reader.training(path)[0].size == 30


@pytest.mark.parametrize("name", ["uuid", "id"])
def test_a_column_of_bytes_is_left_out_by_name(reader, name):
    path = reader.folder / "bytes.parquet"
    columns = {"text": [text.encode() for text in TEXTS], "label": TEAMS, name: [bytes([255, at]) for at in range(30)]}
    polars.DataFrame(columns).write_parquet(path)
    for data in (path, columns):
        dataset, schema = reader.training(data)
        assert (dataset.texts, schema.roles[name]) == ({"text": TEXTS}, "ignored")
        assert reader.inputs(data, schema)[0].size == 30
    assert reader.noticed(repr(name))
    assert describe(path, ReadOptions(), reader.notices.append).rows == 30


def test_durations_are_seconds(reader):
    took, path = [None, *(timedelta(hours=7 * row) for row in range(1, 30))], reader.folder / "took.parquet"
    columns = {"took": took, "label": TEAMS}
    polars.DataFrame(columns).write_parquet(path)
    arrays = [columns | {"took": np.array(took, f"m8[{unit}]")} for unit in ("s", "ns")]
    for data in (path, columns, pd.DataFrame(columns), polars.DataFrame(columns), *arrays):
        seconds = reader.training(data)[0].numbers["took"]
        np.testing.assert_array_equal(seconds, [np.nan, *(25_200 * row for row in range(1, 30))])
    assert describe(path, ReadOptions(), reader.notices.append).rows == 30
    assert reader.training(columns, categorical="took")[0].categories["took"][1] == "7:00:00"


@pytest.mark.parametrize("unit", ["D", "s", "ns"])
def test_numpy_dates_are_dates(reader, unit):
    days = np.arange("2024-01-01", "2024-01-31", dtype="M8[D]")
    data = {"text": TEXTS, "when": days.astype(f"M8[{unit}]"), "label": TEAMS}
    assert reader.training(data)[1].roles["when"] == "ignored"
    assert reader.noticed("'when' (dates)")
    assert reader.training(data, time="when")[0].times[0] == datetime(2024, 1, 1, tzinfo=UTC).timestamp()


def test_a_categorical_of_integers(reader):
    plain = pd.DataFrame({"region": [1, 2, 30, 2, 1] * 6, "label": TEAMS})
    frame = plain.astype({"region": "category"})
    for data in (frame, dict(frame.items())):
        assert reader.training(data)[0].categories["region"][:3] == ["1", "2", "30"]
    assert reader.inputs(frame, reader.training(plain)[1])[0].numbers["region"][:3].tolist() == [1, 2, 30]


def test_a_model_that_took_numpy_dates_as_numbers_still_reads_them(reader):
    when = np.arange("2024-01-01", "2024-01-31", dtype="M8[D]").astype("M8[ns]")
    dataset, schema = reader.training({"when": when.tolist(), "label": TEAMS})
    np.testing.assert_array_equal(reader.inputs({"when": when}, schema)[0].numbers["when"], dataset.numbers["when"])


DAYS = [datetime(2021, 1, 1, tzinfo=UTC) + timedelta(17 * row) for row in range(30)]
SECONDS = [day.timestamp() for day in DAYS]


@pytest.mark.parametrize("mark", "/-.")
def test_a_short_year_may_come_first(reader, mark):
    def data(*fields):
        return {"text": TEXTS, "when": [day.strftime(mark.join(fields)) for day in DAYS], "label": TEAMS}

    with pytest.raises(InputError, match="--date-order ymd"):
        reader.training(data("%y", "%m", "%d"), time="when")
    assert reader.training(data("%y", "%m", "%d"), time="when", date_order="ymd")[0].times.tolist() == SECONDS
    assert reader.training(data("%d", "%m", "%y"), time="when")[0].times.tolist() == SECONDS


@pytest.mark.parametrize(
    ("declared", "form"),
    [("yy-MM-dd", "%y-%m-%d"), ("ddMMyyyy", "%d%m%Y"), ("d MMM yy 'at' hh:mm a Z", "%d %b %y at %I:%M %p %z")],
)
def test_a_declared_date_format_is_obeyed(reader, declared, form):
    header = [f'when date "{declared}"', "text string", "class {billing,login,shipping}"]
    rows = [f"'{day.strftime(form)}','{text}',{team}" for day, (text, team) in zip(DAYS, PAIRS, strict=True)]
    assert reader.training(reader.file(arff(header, rows), "a.arff"), time="when")[0].times.tolist() == SECONDS
    with pytest.raises(InputError, match=r"line 36.*declared format"):
        reader.training(reader.file(arff(header, [*rows, "soon,a,login"]), "a.arff"), time="when")


@pytest.fixture(params=["UTC0", "PST8PDT", "CST-8"])
def machine_zone(request):
    if not hasattr(time, "tzset"):
        pytest.skip("The zone cannot be set here.")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", request.param)
        time.tzset()
        yield
    time.tzset()


def test_zones_mean_the_same_on_every_machine(reader, machine_zone):
    def times(clocks):
        data = {"text": TEXTS[:6], "when": [f"Mon Apr 06 2009 {clock}" for clock in clocks], "label": TEAMS[:6]}
        return reader.training(data, time="when")[0].times

    clocks = ["10:00 GMT+0300", "00:00 PDT", "10:00:00 GMT+0300 (Moscow Time)", "2:00 AM UTC-5", "07:00 GMT", "07:00"]
    assert set(times(clocks)) == {datetime(2009, 4, 6, 7, tzinfo=UTC).timestamp()}
    with pytest.raises(InputError, match=r"zone CST.*offset"):
        times(["10:00 CST"] * 6)
    assert set(times(["12:30 +05:30"] * 6)) == set(times(clocks))


def test_arff_values_parted_by_spaces(reader):
    header = ["mass numeric", "text string", "class {run row}"]
    rows = ["58.8 'a, b'  run ", "? 'c d' row % note", "7\tword run", "8,two words,row"]
    dataset, _ = reader.training(reader.file(arff(header, rows), "spaces.arff"))
    assert dataset.texts["text"] == ["a, b", "c d", "word", "two words"]
    assert classes(reader, dataset) == ["run", "row", "run", "row"]
    assert not reader.noticed("declares")
    with pytest.raises(InputError, match="has 2 values"):
        reader.training(reader.file(arff(header, [*rows, "8,two run"]), "spaces.arff"))


def test_audit_names_a_declared_class_with_no_rows(reader, capsys):
    rows = [f"'{text}',{team}" for text, team in PAIRS if team != "shipping"]
    path = reader.file(arff(["text string", "class {billing,login,shipping}"], rows), "declared.arff")
    assert run(["audit", str(path), "--method", "logistic"]) == 0
    assert "declares 'shipping'" in capsys.readouterr().err


def test_kept_numbers_are_numbers_in_a_workbook(reader):
    model, out = reader.folder / "model.sortal", reader.folder / "out.xlsx"
    sortal.train(TEXTS, TEAMS, method="logistic").save(model)
    path = reader.file("text,tenure,code\nmy login,12,007\nmy billing,3.5,120\nmy shipping,,8\n")
    arguments = ["predict", model, path, "--keep", "tenure", "--keep", "code", "-o", out]
    assert run(list(map(str, arguments))) == 0
    assert polars.read_excel(out).select("tenure", "code").rows() == [(12, "007"), (3.5, "120"), (None, "8")]


@pytest.mark.parametrize("form", ["jsonl", "json", "parquet", "arff", "xlsx", "frame", "columns", "rows"])
def test_too_many_columns_are_refused(reader, form):
    columns = {f"x{at}": [1.5, 2.5, 4.0] * 10 for at in range(9)} | {"label": TEAMS}
    held = {"frame": pd.DataFrame(columns), "columns": columns, "rows": pd.DataFrame(columns).to_dict("records")}
    data = held[form] if form in held else reader.file(WRITERS[form](rows_of(columns)), f"wide.{form}")
    with pytest.raises(InputError, match=r"more than 9 columns.*--max-columns"):
        reader.training(data, max_columns=9)
    assert reader.training(data, max_columns=10)[0].size == 30


def mutated(whole, count):
    random = np.random.default_rng(0)
    for at, other, size, cut in random.integers([len(whole), len(whole), 9, 4], size=(count, 4)):
        yield whole[:at] + (random.bytes(size % 3) if other % 2 else whole[other : other + size]) + whole[at + cut :]


def test_a_mutated_sheet_in_a_sound_archive_gives_rows_or_a_message(reader):
    def fill(sheet, book):
        sheet.write_column(0, 0, ["text", *TEXTS[:4]])
        sheet.write_column(0, 1, ["label", "a"])
        sheet.merge_range(2, 1, 4, 1, "b")
        sheet.write_formula("A3", "=1/0", None, "#DIV/0!")

    opened = zipfile.ZipFile(io.BytesIO(sheet_of(fill)))
    members = {name: opened.read(name) for name in opened.namelist()}
    for name in ("xl/worksheets/sheet2.xml", "xl/workbook.xml"):
        for content in mutated(members[name], MUTATIONS // 3):
            with suppress(InputError):
                assert reader.training(reader.file(zipped(**members | {name: content}), "data.xlsx"))[0].size


@pytest.mark.parametrize("declared", ["", '"yy/MM/dd HH:mm Z"'])
def test_mutated_dates_give_times_or_a_message(reader, declared):
    rows = ["'21/01/18 10:00 +0300',a", "'21/02/04 22:19 -0700',b", "'22/03/01 09:00 +0000',a"]
    rows += [] if declared else ["'Apr 06 2009 22:19 PDT',b", "'6 Apr 2009 10:00 GMT+0300 (MSK)',b"]
    whole = arff([f"when date {declared}", "class {a,b}", "x real"], [f"{row},1" for row in rows]).encode()
    assert reader.training(reader.file(whole, "data.arff"), time="when", date_order="ymd")[0].size == len(rows)
    for turn, content in enumerate(mutated(whole, MUTATIONS)):
        with suppress(InputError):
            dataset, _ = reader.training(
                reader.file(content, "data.arff"), time="when", date_order=[None, "ymd"][turn % 2]
            )
            assert np.isfinite(dataset.times).all()
