"""Files as ordinary programs export them give the same rows as a tidy file, or a stop that names the cause."""

import json
import sys
from datetime import date

import pandas as pd
import polars
import pytest

from sortal.data.schema import Schema
from sortal.errors import InputError

TEAMS = ["billing", "login", "shipping"] * 4
TEXTS = [f"please help me with matter number {row}" for row in range(12)]
ROWS = [f"{text},{team}" for text, team in zip(TEXTS, TEAMS, strict=True)]
ONE = [[team] for team in TEAMS]


def lines(*rows):
    return "".join(f"{row if isinstance(row, str) else json.dumps(row)}\n" for row in rows)


def jsonl(reader, **columns):
    rows = zip(TEXTS, *columns.values(), strict=True)
    return reader.file(lines(*(dict(zip(["text", *columns], row, strict=True)) for row in rows)), "a.jsonl")


UNTIDY = {
    "trailing delimiters": (lines("Anliegen,Team", *(f"{row},," for row in ROWS)), None),
    "one trailing delimiter": (lines("text,label", f"{ROWS[0]},", *ROWS[1:]), None),
    "a header that trails": (lines("text,label,", *ROWS), "end early"),
    "short rows": (lines("text,label,approve,reject", *ROWS[:-1], f"{ROWS[-1]},,"), "end early"),
    "a footer set apart": (lines("text,label", *ROWS, "", "Zeilen: 12", "Seite 1"), "'Zeilen: 12'"),
    "a footer close below": (lines("text,label", *ROWS, "(12 rows)"), "'(12 rows)'"),
    "a spreadsheet's footer": (lines("text,label", *ROWS, ",", "Total,12", ","), "'Total 12'"),
}


@pytest.mark.parametrize("delimiter", ",\t;")
@pytest.mark.parametrize("name", UNTIDY)
def test_uneven_rows_and_footers(reader, name, delimiter):
    content, notice = UNTIDY[name]
    data, _ = reader.training(reader.file(content.replace(",", delimiter)))
    assert (list(data.texts.values()), reader.labels(data)) == ([TEXTS], ONE)
    assert reader.noticed(notice) if notice else not reader.notices


@pytest.mark.parametrize(
    "rows",
    [["cut off", *ROWS], ["Total rows: 12", *ROWS], ["a comma, and no label,", "none either,", *ROWS], ["cut off"]],
)
def test_a_lone_uneven_row_is_named(reader, rows):
    with pytest.raises(InputError, match="line 14: this row has"):
        reader.training(reader.file(lines("text,label", *ROWS, *rows)))


@pytest.mark.parametrize("gap", [1, 2, 5])
def test_stray_quotes_stop_the_run(reader, gap):
    rows = [f'"{ROWS[0]}', *ROWS[1:gap], ROWS[gap].replace(",", '",'), *ROWS[gap + 1 :]]
    path = reader.file(lines("text,label", *rows, *ROWS))
    with pytest.raises(InputError, match=f"lines 2 to {2 + gap}.*--quote none"):
        reader.training(path)
    assert reader.training(path, quote="none")[0].size == 24


def test_a_quoted_cell_may_have_a_comma_and_a_break(reader):
    assert reader.training(reader.file(lines("text,label", '"Hello, Bob\nthanks",login', *ROWS)))[0].size == 13


@pytest.mark.parametrize("header", [["ticket"], ["Customer note"], []])
def test_one_column_is_the_text(reader, header):
    [rows] = reader.inputs(reader.file(lines(*header, *TEXTS)), Schema({"text": "text", "label": "label"}))
    assert rows.texts == {"text": TEXTS}


def test_signs_may_stand_apart_from_money(reader):
    amounts = ["+ £1,100.00", "- £2.50", "£ - 3.25", "– 4.75 €"] * 3
    data, _ = reader.training({"amount": amounts, "label": TEAMS})
    assert data.numbers["amount"].tolist() == [1100, -2.5, -3.25, -4.75] * 3


def test_a_missing_word_is_no_label(reader):
    path = reader.file(lines("text,tag1,tag2", *(f"{row},NULL" for row in ROWS)))
    data, schema = reader.training(path, label=["tag1", "tag2"], missing="NULL")
    assert reader.labels(data) == reader.labels(reader.test(path, schema)) == ONE
    assert reader.training({"x": range(12), "label": [0, 1] * 6}, missing="0")[0].size == 12


@pytest.mark.parametrize("word", ["déjà", "доставка", "é"])
def test_one_line_in_another_encoding_is_named(reader, word):
    content = lines("text,label", *(f"{word} {row}" for row in ROWS)).encode() + "café,login\n".encode("cp1252")
    with pytest.raises(InputError, match="line 14"):
        reader.training(reader.file(content))


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "Objednávka ještě nepřišla"),
        ("cp1250", "Proszę o zwrot pieniędzy, hasło wygasło"),
        ("cp1254", "Şifremi unuttum, giriş yapamıyorum"),
        ("cp1257", "Mans pasūtījums vēl nav pienācis"),
        ("cp1252", "très"),
        ("cp1252", "Non so perché è così"),
    ],
)
def test_a_few_words_show_their_code_page(reader, encoding, text):
    data, _ = reader.training(reader.file(lines("text,label", f'"{text}",login', *ROWS).encode(encoding)))
    assert data.texts["text"][0] == text


@pytest.mark.parametrize(
    "form", ["{d}. {m}. {y}", "{d}. {m}. {y}.", "{d} / {m} / {y}", "{d} {m} {y}", "{d}. {m}. {yy}", "{y}. {m}. {d}."]
)
def test_spaced_dates(reader, form):
    days = [date(2024, 4, day) for day in range(1, 13)]
    written = [form.format(d=day.day, m=day.month, y=day.year, yy=24) for day in days]
    spaced, plain = (
        reader.training({"when": when, "label": TEAMS}, date="when", date_order="dmy")[0] for when in (written, days)
    )
    assert spaced.categories == plain.categories


def test_two_digit_years_run_from_1969(reader):
    when = ["1 Jan 69", "2/1/69", "1 Jan 75", "1 Jan 00", "1 Jan 68", "2/1/68"] * 2
    times = reader.training({"when": when, "text": TEXTS, "label": TEAMS}, time="when", date_order="dmy")[0].times
    assert times[:6].argsort().tolist() == list(range(6))


def test_rows_not_labelled_yet(reader):
    path = jsonl(reader, label=[*ONE[:6], *[[]] * 6])
    data, schema = reader.training(path)
    assert (reader.labels(data), schema.kind.multi_label) == (ONE[:6], False)
    assert reader.training(path, task="multi-label")[0].size == 12
    path = jsonl(reader, label=[TEAMS[:2], [], *ONE[2:]], Comments=[[]] * 12)
    with pytest.raises(InputError, match=r"line 2.*--task multi-label"):
        reader.training(path)
    assert reader.training(jsonl(reader, label=[TEAMS[:2], [], *ONE[2:]]))[0].size == 12


@pytest.mark.parametrize("row", ['{"text": "a", "label": "x", "label" : "y"}', '{"text": "a", "m": {"k": 1, "k": 2}}'])
def test_a_repeated_key_is_named_on_any_line(reader, row):
    with pytest.raises(InputError, match="line 21: more than one"):
        reader.training(reader.file(lines(*[{"text": 'a "b"', "label": "x"}] * 20, row), "a.jsonl"))


def test_keys_of_single_rows_are_no_columns(reader):
    rows = [{"text": TEXTS[row % 12], "label": TEAMS[row % 3], f"k{row}": 1} for row in range(1200)]
    path = reader.file(lines(*rows), "a.jsonl")
    assert list(reader.training(path)[1].roles) == ["text", "label"]
    assert reader.noticed("1,200 keys")
    with pytest.raises(InputError, match="--max-columns"):
        reader.training(path, max_columns=1000)


def test_annotators_vote(reader):
    def annotated(*votes):
        return [{"result": [{"from_name": "team", "value": {"choices": list(vote)}}]} for vote in votes]

    def read(*votes):
        rows = [{"data": {"text": text}, "annotations": one} for text, one in zip(TEXTS, votes * 3, strict=True)]
        return reader.labels(reader.training(reader.file(lines(*rows), "a.jsonl"))[0])

    assert read(annotated(*"abb"), annotated(*"aaa"), annotated(*"ab"), annotated("c")) == [["b"], ["a"], ["c"]] * 3
    assert reader.noticed("Ties, which are left out: 3. Two annotators of a row agree 57%")
    assert read(annotated("ab", "a", "abc"), annotated("ab", "a"), annotated("c"), []) == [["a", "b"], ["c"]] * 3


@pytest.mark.parametrize(
    ("cats", "labels"),
    [
        ([{"name": 1, "age": 0}, {"name": 0, "age": 1}, {"age": 1}, {"age": 0}], [["name"], ["age"], ["age"]]),
        ([{"a": 1, "b": 1}, {"a": 0, "b": 0}, {"a": 1}, {"a": 1, "b": 0}], [["a", "b"], [], ["a"]]),
        ([{"a": 1, "b": 1}, {"a": True}, {"b": 1}, {}], [["a", "b"], ["a"], ["b"]]),
        ([{"label": 1}, {"label": 0}, {"label": 1.0}, {}], [["label"], ["not label"], ["label"]]),
    ],
)
def test_cats_as_spacy_defines_them(reader, cats, labels):
    assert reader.labels(reader.training(jsonl(reader, cats=cats * 3))[0]) == labels * 3


def test_a_choice_outranks_a_stale_label(reader):
    path = jsonl(reader, label=["login", "old"] * 6, accept=ONE, answer=["accept"] * 12)
    data, schema = reader.training(path)
    assert (reader.labels(data), schema.feature_columns) == (ONE, ("text",))
    assert reader.labels(reader.test(path, schema)) == ONE


@pytest.mark.parametrize("names", [TEAMS[:3], ["1", "2", "3"]])
def test_stored_names_are_the_labels(reader, names):
    features = {"label": {"names": names, "_type": "ClassLabel"}}
    path, frame = reader.folder / "a.parquet", polars.DataFrame({"text": TEXTS, "label": [0, 1, 2, -1] * 3})
    frame.write_parquet(path, metadata={"huggingface": json.dumps({"info": {"features": features}})})
    data, schema = reader.training(path)
    expected, plain = [[name] for name in names] * 3, Schema({"text": "text", "label": "label"})
    assert reader.labels(data) == reader.labels(reader.test(path, schema)) == expected
    assert reader.labels(reader.test(path, plain, known=names)) == expected
    assert reader.training(path, class_names=False)[0].labels.names == ("-1", "0", "1", "2")


@pytest.mark.parametrize(("suffix", "program"), [("sav", "SPSS"), ("dta", "Stata")])
def test_value_labels_of_spss_and_stata(reader, monkeypatch, suffix, program):
    write, path = getattr(pytest.importorskip("pyreadstat"), f"write_{suffix}"), reader.folder / "survey"
    frame = pd.DataFrame({"team": [1, 2, 3] * 4, "age": [*range(30, 40), 99, None], "text": TEXTS})
    write(frame, path, variable_value_labels={"team": dict(enumerate(TEAMS[:3], 1)), "age": {99: "99 or more"}})
    data, schema = reader.training(path)
    assert (reader.labels(data), data.texts, schema.roles["age"]) == (ONE, {"text": TEXTS}, "numeric")
    with pytest.raises(InputError, match=f"not a readable {program} file"):
        reader.training(reader.file(path.read_bytes()[:300], f"cut.{suffix}"))
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(InputError, match=f"{program}.*stats extra"):
        reader.training(path)
