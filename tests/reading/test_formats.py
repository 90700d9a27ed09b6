import gzip
import io
import os
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from sortal.errors import InputError
from tests.saving import WRITERS, delimited, rows_of, workbook, zipped

MUTATIONS = int(os.environ.get("SORTAL_MUTATIONS", "150"))
NAMES = ["credit card", "R&D, misc", "体育", "007", "7", "NA"]
ROLES = {"text": "text", "numeric": "amount", "task": "single-label"}
TEXTS = st.text(st.characters(codec="utf-8", exclude_categories=["Cc", "Cn"]) | st.sampled_from("\n\t\"',;\\"))
TABLE = {"text": ["café, au lait", 'say "hi"', "two\nlines", "plain"], "amount": [1.5, -2.0, 0.0, 7.25]}
TABLE["label"] = list("abab")
SAMPLES = {name: write(rows_of(TABLE)) for name, write in WRITERS.items()} | {
    "svm": b"1,2 qid:3 1:0.5 4:-2e3 # note\n2 2:1\n1 3:7 4:1\n",
    "txt": b"__label__a __label__b some words\n__label__b other words\n__label__a more\n",
    "sparse.arff": b"@relation 'x: -C 2'\n@attribute a {0,1}\n@attribute b {0,1}\n@attribute c numeric\n@data\n"
    b"{0 1,2 0.5}\n{1 1}\n{0 1,1 1,2 3}\n",
    "spark.csv": b'label,text\na,"say \\"hi\\", twice"\nb,"two\nlines \\\\"\na,C:\\x\nb,plain words\n',
    "jira.csv": b"text,Labels,Labels,Seen,Seen\none two,a,b,x,y\nthree four,b,,x,\nfive six,a,,,\n",
    "survey.csv": b"StartDate,EndDate,text,label\nStart Date,End Date,What?,Who?\n"
    + b",".join([b'"{""ImportId"":""x""}"'] * 4)
    + b"\n1,2,one two,a\n3,4,three four,b\n5,7,five six,a\n",
    "western.csv": delimited(rows_of(TABLE), "cp1252"),
    "wide.csv": delimited(rows_of(TABLE), "utf-16"),
    "spaces.arff": b"@relation r\n@attribute when date \"yy-MM-dd 'at' HH\"\n@attribute x real\n"
    b"@attribute class {a b c}\n@data\n'21-01-18 at 09' 1.5 a\n'21-02-04 at 10' ? b % note\n'22-03-01 at 11' 2 a\n",
    "parts.json": b'{"train": [["some words here", "a"], ["other words", "b"], ["more of the words", "a"]]}',
    "folders.zip": zipped(**{"a/1.txt": "one", "a/2.txt": "two", "b/3.txt": "three"}),
}


@pytest.mark.parametrize("suffix", WRITERS)
@settings(max_examples=25)
@given(rows=st.lists(st.tuples(TEXTS, st.floats(-1e12, 1e12), st.sampled_from(NAMES)), max_size=6))
def test_a_random_table_comes_back(reader, suffix, rows):
    rows = [*[("some words", 0.25, "007"), ("more words", 1.0, "7")] * 3, *rows]
    rows = [(f"<{text}>", float(f"{amount:.15g}"), label) for text, amount, label in rows]  # A sheet keeps 15 digits.
    dataset, _ = reader.training(reader.file(WRITERS[suffix]([list(TABLE), *rows]), f"data.{suffix}"), **ROLES)
    found = zip(dataset.texts["text"], dataset.numbers["amount"].tolist(), reader.labels(dataset), strict=True)
    assert list(found) == [(text, amount, [label]) for text, amount, label in rows]


@given(seed=st.integers(0, 1000), zero_based=st.booleans(), multilabel=st.booleans())
def test_svmlight_is_read_as_scikit_learn_reads_it(reader, seed, zero_based, multilabel):
    random, out = np.random.default_rng(seed), io.BytesIO()
    X, Y = random.normal(size=(12, 7)) * (random.random((12, 7)) < 0.4), random.random((12, 3)) < 0.5
    X[0], Y[:2] = 1, [[True, True, True], [False, False, False]]
    dump_svmlight_file(X, Y * 1 if multilabel else Y[:, 0] * 1, out, zero_based=zero_based, multilabel=multilabel)
    dataset, schema = reader.training(reader.file(out.getvalue(), "data"))
    np.testing.assert_allclose(dataset.matrix.toarray(), X)
    assert (dataset.labels.matrix.toarray() == (Y if multilabel else np.column_stack([~Y[:, 0], Y[:, 0]]))).all()
    assert schema.first_index == (not zero_based)


@given(
    st.lists(st.tuples(st.text("abc é体,\"'", min_size=1).map(str.strip), st.sets(st.sampled_from("xyz"), min_size=1)))
)
def test_fasttext_lines_come_back(reader, rows):
    rows = [("one", {"x", "y"}), ("two", {"x"}), ("three", {"z"}), *rows]
    content = "".join(f"{' '.join(f'__label__{tag}' for tag in tags)} {text}\n" for text, tags in rows)
    dataset, _ = reader.training(reader.file(content, "data.txt"))
    assert list(zip(dataset.texts["text"], map(set, reader.labels(dataset)), strict=True)) == rows


@given(st.lists(st.tuples(TEXTS, st.sampled_from(NAMES)), max_size=5))
def test_a_folder_a_class_comes_back(reader, rows):
    rows = [(f"<{text}>", label) for text, label in [*[("one", "7"), ("two", "007")] * 3, *rows]]
    content = zipped(**{f"{label}/{row}.txt": text for row, (text, label) in enumerate(rows)})
    dataset, _ = reader.training(reader.file(content, "data.zip"))
    found = zip(dataset.texts["text"], reader.labels(dataset), strict=True)
    assert sorted(found) == sorted((text, [label]) for text, label in rows)


@pytest.mark.parametrize("suffix", SAMPLES)
def test_mutated_bytes_give_whole_rows_or_a_message(reader, suffix):
    random, whole = np.random.default_rng(0), SAMPLES[suffix]
    schema = reader.training(reader.file(whole, f"data.{suffix}"))[1]
    for _ in range(MUTATIONS):
        content = whole
        for at, other, cut in random.integers([len(whole), len(whole), 4], size=(random.integers(1, 4), 3)):
            junk = random.bytes(random.integers(3)) if other % 2 else whole[other : other + random.integers(9)]
            content = content[:at] + junk + content[at + cut :]
        path = reader.file(content, f"data.{suffix}")
        with suppress(InputError):
            dataset, _ = reader.training(path)
            assert dataset.labels.matrix.shape[0] == dataset.size
        with suppress(InputError):
            assert all(chunk.size for chunk in reader.inputs(path, schema))


def test_shards_are_read_in_their_natural_order(reader):
    for part in (10, 2, 1):
        reader.file(f"text,label\nfirst of {part},a\nsecond of {part},b\n", f"part-{part}.csv")
    dataset, _ = reader.training(reader.folder / "part-*.csv")
    assert dataset.texts["text"][::2] == ["first of 1", "first of 2", "first of 10"]
    reader.file("words,label\nother words,a\n", "part-11.csv")
    with pytest.raises(InputError, match=r"part-11\.csv has the columns"):
        reader.training(reader.folder / "part-*.csv")


def test_prediction_takes_a_document_a_line(reader):
    schema = reader.training(reader.file(SAMPLES["csv"]), use="text")[1]
    (chunk,) = reader.inputs(reader.file("Hello, is it you\n\nNo, it is not, sorry\n", "new.txt"), schema)
    assert chunk.texts == {"text": ["Hello, is it you", "", "No, it is not, sorry"]}


@pytest.mark.parametrize(
    ("name", "content", "flag", "low"),
    [
        ("long.csv", b"text,label\n" + b"word " * 400 + b",a\nb c,b\nc d,b\nd e,a\n", "document", 1000),
        ("long.jsonl", SAMPLES["jsonl"].replace(b"plain", b"word " * 400), "document", 1000),
        ("long.zip", zipped(**{"a/1": "word " * 400, "a/2": "two", "b/3": "three"}), "document", 1000),
        ("deep.jsonl", SAMPLES["jsonl"].replace(b"1.5", b"[" * 70 + b"]" * 70), "depth", None),
        ("bomb.csv.gz", gzip.compress(b"text,label\n" + b"some words,a\nother words,b\n" * 4000), "unpacked", 1000),
        ("bomb.zip", zipped(**{"a.csv": b"text,label\n" + b"some words,a\nother words,b\n" * 4000}), "unpacked", 1000),
        ("far.xlsx", workbook(rows_of(TABLE)), "unpacked", 100),
        ("wide.svm", b"1 1:1 20000000:1\n2 2:1\n1 2:1\n", "columns", None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_limit_is_named_and_can_be_raised(reader, name, content, flag, low):
    path, use = reader.file(content, name), {"use": "text"} if "json" in name else {}
    with pytest.raises(InputError, match=f"past the limit of .* raise it with --max-{flag}"):
        reader.training(path, **{f"max_{flag}": low}, **use)
    assert reader.training(path, **{f"max_{flag}": 100 if flag == "depth" else "30M"}, **use)[0].size >= 3


@pytest.mark.parametrize("path", ["bbc", "20news-bydate/20news-bydate-train", "aclImdb/train"])
def test_published_folders_give_every_document(reader, shared, path):
    folder = shared / "samples" / path
    files = [file for file in folder.glob("*/*") if file.is_file()]
    dataset, _ = reader.training(folder)
    assert dataset.labels.matrix.sum() == len(files)
    assert dataset.labels.names == tuple(sorted({file.parent.name for file in files}))
    others = sum(file.read_bytes() != file.read_bytes().decode(errors="ignore").encode() for file in files)
    assert reader.noticed(f"Read {others} file") == bool(others)


def test_a_published_file_in_several_folders_is_one_row(reader, shared):
    folder = shared / "samples/ohsumed-first-20000-docs/training"
    dataset, schema = reader.training(folder)
    assert schema.kind.multi_label
    assert dataset.size == len({file.name for file in folder.glob("*/*")}) < dataset.labels.matrix.sum()


def test_published_svmlight_keeps_its_columns(reader, shared):
    dataset, schema = reader.training(shared / "samples/a9a/a9a")
    test = reader.test(shared / "samples/a9a/a9a.t", schema)
    for ours, name in ((dataset, "a9a"), (test, "a9a.t")):
        theirs = load_svmlight_file(shared / "samples/a9a" / name, n_features=123, zero_based=False)[0]
        assert (ours.matrix != theirs[:, : schema.matrix_width]).nnz == 0


def test_published_lists_of_labels(reader, shared):
    path = shared / "samples/cooking/cooking.stackexchange.txt"
    dataset, schema = reader.training(path)
    assert schema.kind.multi_label
    assert dataset.labels.matrix.sum() == path.read_text().count("__label__")
    dataset, schema = reader.training(shared / "samples/bibtex/bibtex-test.arff")
    assert (schema.kind.multi_label, schema.matrix_width) == (True, 1836)
    assert all(name.startswith("TAG_") for name in dataset.labels.names)


def test_published_single_quotes_give_a_row_a_line(reader, shared):
    path = shared / "samples/de-10kgnad/test.csv"
    dataset, _ = reader.training(path)
    assert (dataset.size, len(dataset.labels.names)) == (path.read_bytes().count(b"\n"), 9)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("block", [16, 100, 1 << 18])
def test_json_lines_give_the_same_rows_and_line_numbers_wherever_a_block_ends(reader, monkeypatch, ending, block):
    monkeypatch.setattr("sortal.reading.storage.streams._BUFFER_BYTES", block)
    texts = [f"row {row} says 体育 {'and more ' * (row % 5)}".strip() for row in range(40)]
    lines = [f'{{"text": "{text}", "label": "{"ab"[row % 2]}"}}' for row, text in enumerate(texts)]
    lines[20:20] = ["", "  "]
    dataset, _ = reader.training(reader.file(ending.join(lines), "rows.jsonl"))
    assert dataset.texts["text"] == texts
    lines[34] = lines[34][:-1]
    with pytest.raises(InputError, match="line 35, character"):
        reader.training(reader.file(ending.join(lines), "rows.jsonl"))
