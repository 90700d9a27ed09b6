"""Reading data for a model that is already trained."""

import pytest

from sortal.errors import InputError
from sortal.reading.raw import table
from sortal.reading.raw.options import ReadOptions
from sortal.reading.read import read_inputs


@pytest.fixture
def schema(reader, tickets):
    return reader.training(tickets, ignore="Amount")[1]


@pytest.fixture
def bare_schema(reader):
    return reader.training(["one", "two", "three"], ["a", "b", "a"])[1]


def test_columns_are_matched_by_name(reader, schema):
    path = reader.file("TEAM, details,ticket_id,Subject\nlegal,the body,007,the top\n")
    for dataset in (reader.test(path, schema), *reader.inputs(path, schema)):
        assert list(dataset.texts.items()) == [("Subject", ["the top"]), ("Details", ["the body"])]
        assert dataset.ids == ["007"]
    assert reader.test(path, schema).labels.names == ("legal",)


def test_a_missing_column_is_named(reader, schema):
    data = {"Subject": ["the top"], "Notes": ["the body"]}
    with pytest.raises(InputError, match="no column 'Details'"):
        reader.inputs(data, schema)
    assert reader.inputs(data, schema, text="Notes")[0].texts["Details"] == ["the body"]
    with pytest.raises(InputError, match="no label column 'Team'"):
        reader.test(data, schema, text="Notes")


def test_a_column_that_arrives_empty_is_named(reader, schema):
    reader.inputs({"Subject": ["the top"], "Details": [None]}, schema)
    assert reader.noticed("'Details' is empty in every row")


def test_plain_texts_go_in_the_first_column(reader, schema):
    assert reader.inputs(["a", None], schema)[0].texts == {"Subject": ["a", ""], "Details": ["", ""]}
    assert not reader.noticed("'Details'")
    assert reader.inputs([], schema) == []


def test_a_model_of_bare_texts_finds_the_obvious_column(reader, bare_schema, tickets):
    with pytest.raises(InputError, match="--text"):
        reader.inputs(tickets, bare_schema)
    del tickets["Subject"]
    dataset = reader.test(tickets, bare_schema)
    assert dataset.texts == {"text": tickets["Details"]}
    assert dataset.labels.names == ("billing", "returns", "shipping")


def test_files_with_no_header_are_matched_by_position(reader):
    _, schema = reader.training(reader.file("a,the first one\nb,the second one\na,the third one\n"))
    for content in ("c,new words\n", "new words\n", "text\nnew words\n"):
        assert reader.inputs(reader.file(content), schema)[0].texts == {"2": ["new words"]}


def test_empty_rows_keep_their_place(reader, schema, bare_schema):
    [dataset] = reader.inputs(reader.file("text\none\n\nthree\n\n"), bare_schema)
    assert dataset.texts == {"text": ["one", "", "three"]}
    [dataset] = reader.inputs(reader.file("Subject,Details\na,b\n,\nc,d\n"), schema)
    assert dataset.texts["Subject"] == ["a", "", "c"]


def test_kept_columns_are_as_they_were_read(reader, bare_schema):
    path = reader.file('{"text": "a", "n": 1.5, "more": {"x": [1]}}\n{"text": "b"}\n')
    assert reader.inputs(path, bare_schema, keep=["n"])[0].kept == {"n": [1.5, None]}
    assert reader.inputs(path, bare_schema, keep="all")[0].kept["more"] == [{"x": [1]}, None]
    with pytest.raises(InputError, match="--keep column 'm'"):
        reader.inputs(path, bare_schema, keep=["m"])


@pytest.mark.parametrize(("limit", "value"), [("CHUNK_ROWS", 4), ("CHUNK_CHARACTERS", 50)])
def test_chunks_are_bounded_and_in_order(reader, bare_schema, monkeypatch, limit, value):
    monkeypatch.setattr(table, limit, value)
    texts = [f"row {row}" for row in range(10)]
    parts = reader.inputs(reader.file("text\n" + "\n".join(texts)), bare_schema)
    assert [part.texts["text"] for part in parts] == [texts[:4], texts[4:8], texts[8:]]


def test_a_file_is_not_read_ahead_of_its_chunk(reader, bare_schema):
    path = reader.file("text\n" + "words\n" * (2 * table.CHUNK_ROWS) + "one,too many\n")
    parts = read_inputs(path, bare_schema, ReadOptions(), reader.notices.append)
    assert next(parts).size == table.CHUNK_ROWS
    with pytest.raises(InputError, match="2 cells"):
        list(parts)


def test_a_file_with_no_header_and_another_layout_is_refused(reader):
    _, schema = reader.training(reader.file("a,the first one\nb,the second one\na,the third one\n"))
    path = reader.file("some new words,a\n")
    with pytest.raises(InputError, match="--text"):
        reader.inputs(path, schema)
    dataset = reader.test(path, schema, text=1)
    assert (dataset.texts, dataset.labels.names) == ({"2": ["some new words"]}, ("a",))
