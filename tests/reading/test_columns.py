"""Numbers, categories and times."""

from datetime import UTC, datetime

import numpy as np
import pytest

from sortal.errors import InputError

LABELS = ["a", "b", "a", "b"]


def test_a_table_with_no_text_is_typed_in_training_and_later(reader):
    path = reader.file("age,home town,label\n31,New York,a\n?,Oslo,b\n4.5,?,a\nNA, Oslo ,b\n7,New York,a\n")
    training, schema = reader.training(path)
    assert schema.roles == {"age": "numeric", "home town": "categorical", "label": "label"}
    for dataset in (training, reader.test(path, schema), *reader.inputs(path, schema)):
        np.testing.assert_array_equal(dataset.numbers["age"], [31, np.nan, 4.5, np.nan, 7])
        assert dataset.categories == {"home town": ["New York", "Oslo", None, "Oslo", "New York"]}
    assert reader.noticed("3 missing cells")
    with pytest.raises(InputError, match="no column 'age'"):
        reader.inputs({"home town": ["Oslo"]}, schema)
    with pytest.raises(InputError, match="no text"):
        reader.inputs(["words"], schema)
    reader.inputs({"age": [None], "home town": ["Oslo"]}, schema)
    assert reader.noticed("'age' is empty in every row")


@pytest.mark.parametrize(
    "cells",
    [
        [1234.5, -0.25, 1000, 7],
        ["1234.5", "-.25", "1e3", "+7"],
        ["1,234.5", "-0.25", "1,000", "7"],
        ["1.234,5", "-0,25", "1.000", "7"],
        ["1\u202f234,50 €", "−0,25 €", "1 000 €", "7 €"],
        ["$1,234.50", "($0.25)", "$1,000", "$7"],
        ["1'234.5", "-25%", "1'000", " 7 "],
    ],
)
def test_numbers_as_people_write_them(reader, cells):
    assert reader.training({"x": cells, "label": LABELS})[0].numbers["x"].tolist() == [1234.5, -0.25, 1000, 7]


def test_a_doubtful_mark_is_settled_by_a_neighbour_an_option_or_the_model(reader):
    data = {"x": ["1,234", "5", "6", "7"], "label": LABELS}
    with pytest.raises(InputError, match=r"row 1, column 'x': '1,234' could be 1234 or 1.234.*--decimal"):
        reader.training(data)
    assert reader.training(data | {"y": ["0,5", "1", "2", "3"]})[0].numbers["x"][0] == 1.234
    _, schema = reader.training(data, decimal="point")
    assert reader.inputs({"x": ["2,500"]}, schema)[0].numbers["x"][0] == 2500
    with pytest.raises(InputError, match=r"'2,500' could be 2500 or 2.5, as '0,5' \(row 2, column 'x'\)"):
        reader.inputs({"x": ["2,500", "0,5"]}, schema)
    assert reader.training(reader.file("x,label\n1.234,a\n5,b\n6,a\n"))[0].numbers["x"][0] == 1.234
    with pytest.raises(InputError, match="--decimal"):
        reader.training(reader.file("x;label\n1.234;a\n5;b\n6;a\n"))


@pytest.mark.parametrize(
    ("cell", "fault"), [("inf", "infinite"), (-np.inf, "infinite"), (10**400, "infinite"), ("1_0", "not a number")]
)
def test_a_bad_number_is_named(reader, cell, fault):
    with pytest.raises(InputError, match=f"row 2, column 'x': .* is {fault}"):
        reader.training({"x": [1, cell, 2, 3], "label": LABELS}, numeric="x")


def test_options_set_types_and_missing_cells_are_remembered(reader):
    data = {"x": [-9.0, 0, 2, 3], "y": [0, "-9", 1, 2], "code": [1, "1.0", 2, 2], "label": [0, -9, 0, -9]}
    training, schema = reader.training(data, categorical="code", missing=[-9, "y=0"])
    for dataset in (training, *reader.inputs(data, schema)):
        np.testing.assert_array_equal([*dataset.numbers.values()], [[np.nan, 0, 2, 3], [np.nan, np.nan, 1, 2]])
        assert dataset.categories == {"code": ["1", "1", "2", "2"]}
    assert training.labels.names == ("-9", "0")


def test_row_numbers_and_unique_codes_are_not_features(reader):
    rows = "".join(f"{row * 2},K{row},0{row % 3}1,{row % 5},{row % 2}\n" for row in range(30))
    _, schema = reader.training(reader.file(f",key,zip,size,label\n{rows}"))
    assert list(schema.roles.values()) == ["ignored", "ignored", "categorical", "numeric", "label"]
    assert reader.noticed("'key' (codes that seldom repeat)")


@pytest.mark.parametrize(
    "form",
    ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y %I:%M %p", "%d.%m.%Y", "%b %d, %Y", "%Y/%m/%d", "%Y-%m-%dT%H:%M:%SZ", None],
)
def test_dates_become_seconds(reader, form):
    days = [datetime(2024, month, day, tzinfo=UTC) for month, day in ((3, 1), (1, 3), (2, 20), (1, 1))]
    data = {"x": [1, 5, 2, 4], "when": [day.strftime(form) if form else day for day in days], "label": LABELS}
    dataset, schema = reader.training(data, time="when")
    assert dataset.times.tolist() == [day.timestamp() for day in days]
    assert (schema.roles["when"], list(dataset.numbers)) == ("time", ["x"])


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("03/04/2024", "row 1.*--date-order"),
        ("", "row 4.*missing"),
        ("soon", "row 4.*not a date"),
        ("May", "row 4.*not a date"),
    ],
)
def test_times_that_give_no_order(reader, cell, message):
    others = "01/02/2024" if "/" in cell else "2024-02-01"
    with pytest.raises(InputError, match=message):
        reader.training({"x": [1, 5, 2, 4], "when": [others] * 3 + [cell], "label": LABELS}, time="when")


def test_times_may_be_numbers_and_follow_the_rows_that_are_kept(reader):
    data = {"x": [1, 5, 2, 4], "year": ["2021", "", "1999", "2005.5"], "label": ["a", "", "a", "b"]}
    assert reader.training(data, time="year")[0].times.tolist() == [2021, 1999, 2005.5]


@pytest.mark.parametrize(
    ("path", "label", "rows", "numbers", "categories", "first_label"),
    [
        ("heart-disease/processed.cleveland.data", 14, 303, 13, 0, "0"),
        ("heart-disease/processed.hungarian.data", 14, 294, 13, 0, "0"),
        ("heart-disease/processed.switzerland.data", 14, 123, 13, 0, "0"),
        ("heart-disease/processed.va.data", 14, 200, 13, 0, "0"),
        ("connect-4/connect-4.data.gz", 43, 67557, 0, 42, "draw"),
        ("mammography/mammography.csv", 7, 11183, 6, 0, "-1"),
        ("adult/adult.data.gz", 15, 32561, 6, 8, "<=50K"),
        ("adult/adult.test.gz", 15, 16281, 6, 8, "<=50K."),
    ],
)
def test_published_tables(reader, shared, path, label, rows, numbers, categories, first_label):
    dataset, _ = reader.training(shared / "data" / path, label=label)
    assert (dataset.size, len(dataset.numbers), len(dataset.categories)) == (rows, numbers, categories)
    assert dataset.labels.names[0] == first_label
