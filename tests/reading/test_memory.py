import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from sortal.errors import InputError

TEXTS = ["one", "two", "three", "four"]
LABELS = ["a", "b", "a", "b"]
MARKS = np.array([[1, 0, 1], [0, 1, 0], [0, 0, 0], [1, 0, 0]])


def rows_of(columns):
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


@pytest.mark.parametrize(
    "make",
    [pd.DataFrame, lambda data: pd.DataFrame(data).convert_dtypes(), pl.DataFrame, pl.LazyFrame, rows_of],
)
def test_frames_and_rows(reader, make):
    dataset, _ = reader.training(make({"text": ["one", None, "three", "four"], "label": [1, 2, None, 1]}))
    assert dataset.texts == {"text": ["one", "", "four"]}
    assert reader.labels(dataset) == [["1"], ["2"], ["1"]]
    lists = [["a", "b"], ["a"], [], ["b"]]
    assert reader.labels(reader.training(make({"text": TEXTS, "tags": lists}))[0]) == lists


@pytest.mark.parametrize("make", [list, tuple, iter, np.array, pd.Series, pl.Series])
def test_texts_and_labels_in_any_sequence(reader, make):
    dataset, _ = reader.training(make(TEXTS), make([3, 10, 3, 10]))
    assert dataset.texts == {"text": TEXTS}
    assert dataset.labels.counts == {"10": 2, "3": 2}


@pytest.mark.parametrize("make", [np.array, np.ndarray.tolist, sparse.csr_array, sparse.coo_matrix])
def test_a_label_matrix_keeps_its_columns_in_order(reader, make):
    marks = np.tile(MARKS, 4)
    dataset, schema = reader.training(TEXTS, make(marks))
    assert schema.kind.multi_label
    np.testing.assert_array_equal(dataset.labels.matrix.toarray(), marks)


def test_labels_beside_a_frame(reader):
    dataset, _ = reader.training(pd.DataFrame({"body": TEXTS}), pd.DataFrame(MARKS, columns=list("xyz")))
    assert reader.labels(dataset) == [["x", "z"], ["y"], [], ["x"]]
    assert reader.training(TEXTS, np.array(LABELS)[:, None])[0].labels.counts == {"a": 2, "b": 2}


@pytest.mark.parametrize("make", [np.asfortranarray, np.ndarray.tolist, sparse.csc_matrix])
def test_a_matrix_loses_the_rows_with_no_label(reader, make):
    dataset, schema = reader.training(make(MARKS), ["a", None, "b", "a"])
    assert (schema.matrix_width, schema.text_columns) == (3, ())
    np.testing.assert_array_equal(sparse.csr_array(dataset.matrix).toarray(), MARKS[[0, 2, 3]])
    assert reader.test(make(MARKS), schema, LABELS).size == 4
    assert [part.size for part in reader.inputs(make(MARKS), schema)] == [4]
    with pytest.raises(InputError, match=r"has 2 columns.*trained on 3"):
        reader.inputs(make(MARKS[:, :2]), schema)
    with pytest.raises(InputError, match="trained on a matrix"):
        reader.inputs(TEXTS, schema)


@pytest.mark.parametrize(
    ("data", "labels", "message"),
    [
        (TEXTS, None, "labels are missing"),
        (TEXTS, LABELS[:3], "4 rows but 3 labels"),
        (TEXTS, "team", "label="),
        (TEXTS, MARKS * 2, "only 0 and 1"),
        ("data.csv", LABELS, "label=COL"),
        (set(TEXTS), LABELS, "Cannot read data from 'set'"),
        (None, LABELS, "Cannot read data"),
        ([text.split() for text in TEXTS], LABELS, "Row 1 must be one text"),
        ([1, 2, 3, 4], LABELS, "Expected texts"),
        (["", " ", None, ""], LABELS, "Every text"),
        (np.arange(4), LABELS, "Reshape"),
        ([[1, 2], [3], [4], [5]], LABELS, "rows of numbers"),
        (np.where(MARKS == 0, np.inf, 1), LABELS, "Row 1, column 2 .* is inf"),
        (sparse.csr_array(np.where(MARKS == 0, np.nan, 1)), LABELS, "Row 1, column 2 .* is nan"),
        ({"text": TEXTS, "label": LABELS[:2]}, None, "equally long"),
        ({"text": "one", "label": "a"}, None, "put the dict in a list"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), None, "unique"),
    ],
)
def test_what_cannot_be_read(reader, data, labels, message):
    with pytest.raises(InputError, match=message):
        reader.training(data, labels)
