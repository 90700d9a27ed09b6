import csv
import gzip
import io
import json
import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sortal.errors import InputError
from sortal.reading.description import describe
from sortal.reading.raw.options import ReadOptions

TEXTS = ["café, au lait", 'say "hi"; twice', "two\nlines here", "plain words"]
LABELS = ["a", "b", "a", "b"]


def delimited(texts=TEXTS, labels=LABELS, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows([("text", "label"), *zip(texts, labels, strict=True)])
    return out.getvalue()


def json_lines(texts=TEXTS, labels=LABELS, ensure_ascii=False):
    rows = ({"text": text, "label": label} for text, label in zip(texts, labels, strict=True))
    return "".join(json.dumps(row, ensure_ascii=ensure_ascii) + "\n" for row in rows)


SAVED = {
    "plain.csv": delimited(),
    "unended.csv": delimited(lineterminator="\n").rstrip(),
    "cr.csv": delimited().replace("\r\n", "\r"),
    "semicolons.csv": delimited(delimiter=";"),
    "bars.txt": delimited(delimiter="|"),
    "hinted.csv": "sep=;\r\n" + delimited(delimiter=";"),
    "title.csv": "Export,\n\n" + delimited(),
    "comment.csv": "# Made on Monday, by hand, twice\n" + delimited(),
    "single-quotes.csv": delimited(quotechar="'", quoting=csv.QUOTE_ALL),
    "blank-lines.csv": "\n" + delimited().replace("\r\n", "\r\n\r\n") + ",\r\n",
    "marked.csv": delimited(quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "wide.txt": delimited(delimiter="\t").encode("utf-16"),
    "western.csv": delimited().encode("cp1252"),
    "unmarked.csv": delimited().encode("utf-16-le"),
    "plain.tsv": delimited(delimiter="\t"),
    "packed.tsv.gz": gzip.compress(delimited(delimiter="\t").encode()),
    "secretly-packed.csv": gzip.compress(delimited().encode()),
    "plain.jsonl": json_lines(),
    "misnamed.csv": json_lines(),
    "packed": gzip.compress(json_lines().encode("utf-8-sig")),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_rows(reader, name):
    dataset, _ = reader.training(reader.file(SAVED[name], name))
    assert dataset.texts == {"text": TEXTS}
    assert reader.labels(dataset) == [[label] for label in LABELS]


@pytest.mark.parametrize("save", [delimited, json_lines])
@given(texts=st.lists(st.text(st.characters(codec="utf-8")), min_size=3, max_size=3))
def test_any_text_comes_back(reader, save, texts):
    texts = [*texts, "nul \0 and \u2028 and \x85 stay"]
    assert reader.training(reader.file(save(texts), "data"), text="text")[0].texts["text"] == texts


@pytest.mark.parametrize("name", ["plain.csv", "plain.tsv", "plain.jsonl", "packed", "wide.txt"])
@given(at=st.integers(0, 200), cut=st.integers(0, 5), junk=st.binary(max_size=3))
def test_damage_gives_whole_rows_or_a_message(reader, name, at, cut, junk):
    content = SAVED[name] if isinstance(SAVED[name], bytes) else SAVED[name].encode()
    at %= len(content)
    with suppress(InputError):
        dataset, _ = reader.training(reader.file(content[:at] + junk + content[at + cut :], name))
        assert {len(texts) for texts in dataset.texts.values()} == {dataset.labels.matrix.shape[0]}


def test_a_very_long_cell(reader):
    texts = ["word " * 100_000, *TEXTS[1:]]
    assert reader.training(reader.file(delimited(texts)))[0].texts["text"] == texts


def test_half_an_emoji_is_replaced(reader):
    content = json_lines(["cut \ud83d", "whole 😀", "c", "d"], ensure_ascii=True)
    assert reader.training(reader.file(content))[0].texts["text"][:2] == ["cut \ufffd", "whole 😀"]


def test_json_numbers_and_booleans_are_labels(reader):
    dataset, _ = reader.training(reader.file(json_lines(TEXTS * 2, [1, 1.0, "007", 7, True, 0, 0, None])))
    assert dataset.labels.counts == {"0": 2, "007": 1, "1": 2, "7": 1, "true": 1}


def test_a_named_encoding(reader):
    path = reader.file(delimited().encode("cp1252"))
    assert reader.training(path, encoding="cp1252")[0].texts["text"] == TEXTS


def test_stray_quotes_between_tabs_merge_no_rows(reader):
    texts = ['"Hello there', "how are you", 'fine, thanks"', '"Yes" she said']
    content = "".join(f"{label}\t{text}\n" for label, text in zip(LABELS, texts, strict=True))
    dataset, schema = reader.training(reader.file(content, "messages"))
    assert dataset.texts == {"2": texts}
    assert schema.roles == {"1": "label", "2": "text"}
    assert reader.noticed("read as data")


def test_stray_quotes_far_down_are_refused(reader):
    path = reader.file("label\ttext\n" + "a\tsome words\n" * 3000 + 'b\t"open\nb\tshut"\n', "data.tsv")
    with pytest.raises(InputError, match=r"lines 3002 to 3003.*--quote none"):
        reader.training(path)
    assert reader.training(path, quote="none")[0].size == 3002


def test_a_repeated_header_is_not_a_class(reader):
    assert reader.training(reader.file(delimited() * 2))[0].labels.counts == {"a": 4, "b": 4}
    assert reader.noticed("1 repeat of the header")


REFUSED = {
    "long row": ('text,label\n"a\nb",x\nc,d,y\n', "line 4: this row has 3 cells"),
    "short row": ("text,label\na b,x\nc d\n", "line 3: this row has 1 cell,"),
    "unclosed": ('text,label\na,x\n"b,y\nc,x\n', "line 3: .* never closed"),
    "undoubled": ('text,label\n"a "b" c",x\n', "line 2: .* after its closing quote"),
    "repeated marks": ("text,label,label\na,0,1\n", "line 1: more than one column is named 'label'"),
    "unsure": ("x,the first of the texts here\ny,the second one\ny,the third one\n", "--no-header"),
    "empty": ("", "is empty"),
    "header only": ("text,label\n", "no rows"),
    "mixed encodings": ("text,label\nné,x\n".encode("utf-8-sig") + b"caf\xe9,y\n", "line 3: .*--encoding"),
    "cut gzip": (gzip.compress(delimited().encode())[:-12], "cut short"),
    "zip": (b"PK\x03\x04rest", "cut short"),
    "cut array": ('[{"text": "a"},\n{"text": "b"}', "line 2: this is not JSON"),
    "bad json": ('{"text": "a"}\n\n{"text": b}\n', "line 3, character 10"),
    "not an object": ('{"text": "a"}\n[1]\n', "line 2: expected an object"),
    "repeated key": ('{"label": "a", "label": "b"}\n', "line 1: more than one column"),
    "deep": ('{"text": ' + "[" * 100_000, "line 1: .*too deep"),
    "nested label": ('{"text": "a", "label": {"b": {"c": 1}}}\n', "line 1, column 'label'"),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_a_fault_is_named_with_its_place(reader, fault):
    content, message = REFUSED[fault]
    with pytest.raises(InputError, match=message) as error:
        reader.training(reader.file(content))
    assert "data.csv" in str(error.value)


def test_paths_that_are_not_files(reader):
    with pytest.raises(InputError, match="no file"):
        reader.training(reader.folder / "absent.csv")
    with pytest.raises(InputError, match="holds no files"):
        reader.training(reader.folder)


def test_standard_input(reader, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SAVED["packed"])))
    assert reader.training("-")[0].texts["text"] == TEXTS
    assert not sys.stdin.closed


def test_describe_does_not_need_learnable_data(reader):
    path = reader.file(delimited(["same words", "same words", "", "other words"], ["a"] * 4, delimiter=";"))
    found = describe(path, ReadOptions(), reader.notices.append)
    assert (found.rows, found.task, found.labels) == (4, "single-label", {"a": 4})
    assert (found.duplicate_texts, found.empty_texts) == (1, 1)
    assert "semicolons" in found.format


def test_a_plain_file_loads_no_frame_library(reader):
    code = (
        "import sys; from sortal.reading.raw.options import ReadOptions; assert 'numpy' not in sys.modules;"
        "from sortal.reading.read import read_training;"
        "read_training(sys.argv[1], None, ReadOptions(), print);"
        "print({'narwhals', 'pandas', 'polars', 'sklearn'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", code, reader.file(delimited())]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "set()\n"


@pytest.mark.parametrize(
    ("path", "rows", "labels", "texts"),
    [
        ("data/reuters/train.jsonl.gz", 7769, 90, 1),
        ("samples/banking77/test.csv", 3080, 77, 1),
        ("samples/sms-spam/SMSSpamCollection", 2000, 2, 1),
        ("samples/ag_news_csv/test.csv", 600, 4, 2),
        ("samples/zh-online-shopping/online_shopping_10_cats.csv", 785, 2, 1),
    ],
)
def test_published_files(reader, shared, path, rows, labels, texts):
    dataset, _ = reader.training(shared / path)
    assert (dataset.size, len(dataset.labels.names), len(dataset.texts)) == (rows, labels, texts)


def test_published_lists_of_numbers_are_not_decimals(reader, shared):
    dataset, schema = reader.training(shared / "samples/goemotions/test.tsv", label=2, id=3)
    assert schema.kind.multi_label
    assert set(dataset.labels.names) <= {str(number) for number in range(28)}


def test_a_quoted_cell_whose_lines_all_look_like_rows_is_refused(reader):
    lines = [f"some words {row},{'ab'[row % 2]}\n" for row in range(30)]
    lines[5], lines[15] = '"open,a\n', 'a screen of 15",b\n'
    path = reader.file("text,label\n" + "".join(lines))
    with pytest.raises(InputError, match="lines 7 to 17"):
        reader.training(path)
    assert reader.training(path, quote='"')[0].size == 20
    assert reader.training(path, quote="none")[0].size == 30
