"""Tables and archives as trackers, survey tools, Spark and file managers write them."""

import gzip
import io
import json
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sortal.errors import InputError
from tests.saving import WRITERS, delimited, zipped

TEAMS = ["billing", "login", "shipping"] * 15
TEXTS = [f"please help with {team} in case number {row}" for row, team in enumerate(TEAMS)]
COUNTS = {"billing": 15, "login": 15, "shipping": 15}
ROWS = [["text", "label"], *zip(TEXTS, TEAMS, strict=True)]


def jira(*names, cells):
    rows = ([TEXTS[row], f"AB-{row}", *cells(row)] for row in range(45))
    return [["Summary", "Issue key", *names], *rows]


WATCHED = jira("Issue Type", "Watchers", "Watchers", cells=lambda row: [TEAMS[row], "ann", "bob" * (row % 2)])
TAGGED = jira("Labels", "Labels", "Votes", cells=lambda row: [TEAMS[row], TEAMS[row - 1] * (row % 5 == 0), row % 7])
TAGS = [sorted({TEAMS[row], TEAMS[row - (row % 5 == 0)]}) for row in range(45)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_a_mark_on_each_line_is_no_part_of_a_label(reader, encoding):
    content = "".join(f"\ufeff{team}\t{text}\n" for text, team in ROWS[1:]).encode(encoding)
    assert reader.training(reader.file(content, "data.tsv"), header=False)[0].labels.counts == COUNTS


def archive_named_in(encoding, *names):
    """An archive without the flag for UTF-8, which `zipfile` cannot be asked to write."""
    stand_ins = {letter * len(name.encode(encoding)): name for letter, name in zip("QZ", names, strict=True)}
    content = zipped(**{f"data/{folder}/{folder[0]}{at}": TEXTS[at] for folder in stand_ins for at in range(3)})
    for stand_in, name in stand_ins.items():
        content = content.replace(f"/{stand_in}/".encode(), f"/{name}/".encode(encoding))
    return content


@pytest.mark.parametrize(("encoding", "other"), [("utf-8", "体育"), ("cp437", "größe")])
def test_accented_folders_in_an_archive(reader, encoding, other):
    dataset, _ = reader.training(reader.file(archive_named_in(encoding, "réclamation", other), "data.zip"))
    assert dataset.labels.counts == {"réclamation": 3, other: 3}
    assert reader.noticed("names are encoded") == (encoding != "utf-8")


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_repeated_names_among_unused_columns(reader, suffix):
    path = reader.file(WRITERS[suffix](WATCHED), f"data.{suffix}")
    dataset, schema = reader.training(path, label="Issue Type", use="Summary")
    assert (dataset.labels.counts, dataset.texts) == (COUNTS, {"Summary": TEXTS})
    assert reader.noticed("'Watchers (2)'")
    assert reader.test(path, schema).size == 45


def test_a_repeated_name_stands_for_all_its_columns(reader):
    path = reader.file(delimited(WATCHED))
    assert reader.training(path, label="Issue Type", ignore="Watchers")[1].feature_columns == ("Summary",)
    dataset, schema = reader.training(path, label="Issue Type", text="Watchers")
    assert dataset.texts["Watchers"][:2] == ["ann", "ann\nbob"]
    assert reader.inputs(path, schema)[0].texts == dataset.texts


def test_one_of_the_repeated_columns_is_chosen_by_position(reader):
    path = reader.file(delimited(WATCHED))
    with pytest.raises(InputError, match=r"named 'Watchers'.*--categorical 4"):
        reader.training(path, label="Issue Type", categorical="Watchers")
    schema = reader.training(path, label="Issue Type", categorical=4)[1]
    assert schema.roles["Watchers"] == "categorical"
    assert reader.inputs(path, schema)[0].size == 45


@pytest.mark.parametrize("options", [{}, {"label": "Labels"}, {"label": [3, 4]}, {"label": "Labels", "numeric": 5}])
def test_repeated_label_columns_are_one_list(reader, options):
    path = reader.file(delimited(TAGGED))
    dataset, schema = reader.training(path, **options)
    assert schema.kind.multi_label
    assert schema.roles["Votes"] == "numeric"
    assert reader.labels(dataset) == reader.labels(reader.test(path, schema)) == TAGS


@pytest.mark.parametrize("options", [{}, {"numeric": 5}])
@pytest.mark.parametrize("count", [1, 3])
def test_a_later_export_may_have_more_label_columns_or_fewer(reader, count, options):
    schema = reader.training(reader.file(delimited(TAGGED)), label="Labels", **options)[1]
    later = jira(*["Labels"] * count, "Votes", cells=lambda row: [*TEAMS[:count], row])
    assert reader.labels(reader.test(reader.file(delimited(later)), schema)) == [TEAMS[:count]] * 45


@pytest.mark.parametrize(("suffix", "headers"), [("csv", 3), ("tsv", 3), ("csv", 2), ("xlsx", 2)])
def test_a_surveys_further_header_rows_are_not_data(reader, suffix, headers):
    names = ["StartDate", "Progress", "ResponseId", "Q1", "Q2"]
    questions = ["Start Date", "Progress", "Response ID", "Which team did you need?", "Tell us what went wrong."]
    top = [names, questions, [json.dumps({"ImportId": name}) for name in names]][:headers]
    rows = [["2024-03-01 10:00:00", 100, f"R_{row}", TEAMS[row], TEXTS[row]] for row in range(45)]
    dataset, schema = reader.training(reader.file(WRITERS[suffix](top + rows), f"data.{suffix}"), label="Q1")
    assert (dataset.labels.counts, dataset.texts["Q2"], schema.roles["Progress"]) == (COUNTS, TEXTS, "numeric")
    assert reader.noticed(f"Skipped {headers - 1} more header row")


def as_spark_writes(texts, delimiter=","):
    def cell(text):
        is_quoted = set(text) & {delimiter, '"', "\n"}
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"' if is_quoted else text

    return f"label{delimiter}text\n" + "".join(
        f"{TEAMS[at % 3]}{delimiter}{cell(text)}\n" for at, text in enumerate(texts)
    )


@pytest.mark.parametrize("delimiter", [",", "\t", ";"])
@given(texts=st.lists(st.text('a ,"\\\n').map("<{}>".format), max_size=4))
def test_backslashes_before_quotes(reader, delimiter, texts):
    texts = [*TEXTS[:6], 'it said "try later", so I did', r"see C:\temp", *texts]
    dataset, _ = reader.training(reader.file(as_spark_writes(texts, delimiter)), text="text")
    assert dataset.texts["text"] == texts


def test_a_first_backslashed_quote_far_down(reader):
    texts = [*TEXTS * 60, 'it said "try later",\nso I did', *TEXTS]
    assert reader.training(reader.file(as_spark_writes(texts)))[0].texts["text"] == texts
    assert reader.noticed("From line 2702")


def test_a_backslash_before_a_doubled_or_closing_quote_is_text(reader):
    texts = ["look in, say, C:\\", 'print(\\"a\\")', *TEXTS[2:]]
    dataset, _ = reader.training(reader.file(delimited([ROWS[0], *zip(texts, TEAMS, strict=True)])))
    assert dataset.texts["text"] == texts


@pytest.mark.parametrize("suffix", ["csv", "tsv"])
def test_a_table_that_is_too_wide_is_refused_by_its_first_row(reader, suffix):
    rows = [[*(f"x{at}" for at in range(30)), "label"], *([*range(row, row + 30), TEAMS[row]] for row in range(9))]
    content = WRITERS[suffix](rows)
    with pytest.raises(InputError, match=r"more than 20 columns.*--max-columns"):
        reader.training(reader.file(content + b'"never closed', f"data.{suffix}"), max_columns=20)
    assert reader.training(reader.file(content, f"data.{suffix}"), max_columns=31)[0].size == 9


SENTENCES = {
    "cp1252": "Ma commande n’est pas arrivée, déjà payée 20 €",
    "cp1251": "Мой заказ до сих пор не пришёл, верните деньги",
    "cp932": "注文した商品がまだ届いていません",
    "gb18030": "我的订单还没有到，请给我退款",
    "utf-16": "我的订单还没有到",
    "utf-16-le": "Мой заказ не пришёл",
    "utf-16-be": "déjà payée",
    "utf-32": "déjà payée",
}


@pytest.mark.parametrize("encoding", SENTENCES)
def test_an_encoding_is_detected(reader, encoding):
    texts = [f"{SENTENCES[encoding]} {row}" for row in range(10)]
    dataset, _ = reader.training(reader.file(delimited([ROWS[0], *zip(texts, TEAMS, strict=False)], encoding)))
    assert dataset.texts["text"] == texts
    assert reader.noticed("is not UTF-8") != encoding.startswith("utf")


@pytest.mark.parametrize("word", ["città", "déjà vu", "£5", "größe", "não", "niño", "it’s", "très", "æble"])
@pytest.mark.parametrize("times", [1, 20])
def test_one_western_word_however_often_it_comes(reader, word, times):
    rows = [*ROWS, *((text, word) for text in TEXTS[:10] * times)]
    assert word in reader.training(reader.file(delimited(rows, "cp1252")))[0].labels.names


@pytest.mark.parametrize("cell", ["£{}", "{} €", "{}°", "{}°C", "§{}", "{}½", "café {}", "déjà vu", "Zoë", "à", "Ä"])
@pytest.mark.parametrize("count", [3, 900])
def test_a_western_table_with_no_prose(reader, cell, count):
    rows = [["text", "label"], *([cell.format(row), "ab"[row % 2]] for row in range(count))]
    dataset, _ = reader.training(reader.file(delimited(rows, "cp1252")), text="text")
    assert dataset.texts["text"] == [row[0] for row in rows[1:]]
    assert reader.noticed("read as cp1252")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_first_accent_far_down_a_packed_pipe(reader, monkeypatch, encoding):
    content = delimited([*ROWS, *ROWS[1:] * 400, ["un café", "login"]], encoding)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(content))))
    assert reader.training("-")[0].texts["text"][-1] == "un café"


def test_a_bad_byte_far_down_is_named_by_its_line(reader):
    content = delimited([*ROWS, ["un café", "login"], *ROWS[1:] * 400]) + b"caf\xe9,login\n"
    with pytest.raises(InputError, match=r"line 18048: this is not UTF-8"):
        reader.training(reader.file(content))


@pytest.mark.parametrize(("encoding", "word"), [("cp1251", "доставка"), ("cp1250", "błąd")])
def test_a_guessed_encoding_is_shown_and_can_be_overruled(reader, encoding, word):
    path = reader.file(delimited([*ROWS, [word, "login"]], encoding))
    reader.training(path)
    assert reader.noticed(f"such as {word!r}. If that is wrong, pass --encoding")
    assert reader.training(path, encoding=encoding)[0].texts["text"][-1] == word


def test_a_folder_of_small_files_in_several_encodings(reader):
    saved = {
        "J'ai déjà payé cette facture, où est mon reçu ?": "latin-1",
        "Non so perché il pacco è arrivato così tardi.": "latin-1",
        "Ok c ü\x1a": "latin-1",
        "né": "utf-8",
        "où": "utf-16",
    }
    files = {f"{'ab'[at % 2]}/{at}.txt": text.encode(saved[text]) for at, text in enumerate(saved)}
    assert sorted(reader.training(reader.file(zipped(**files), "data.zip"))[0].texts["text"]) == sorted(saved)
    assert reader.noticed("Read 3 files as cp1252")
