"""Later data in another style than the training file, wholly or in one odd row."""

import json
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pytest

from sortal.data.schema import Schema
from sortal.errors import InputError
from tests.saving import delimited, workbook

SMALL, LARGE = [1.25, 2.5, 1.041, 0.75], [1250, 980.5, 45000, 12]
GERMAN = {44: ".", 46: ","}


def trained(reader, **columns):
    schema = reader.training(columns | {"label": list("abab")})[1]
    return Schema.restore(json.loads(json.dumps(schema.save())))


def as_stored_long_ago(schema):
    saved = {key: part for key, part in schema.save().items() if key not in ("decimals", "thousands", "quote")}
    return Schema.restore(saved)


def numbers(reader, data, schema, name="x", **options):
    return [value for chunk in reader.inputs(data, schema, **options) for value in chunk.numbers[name].tolist()]


@pytest.mark.parametrize("age", [replace, as_stored_long_ago])
@pytest.mark.parametrize("names", ["123456", "12", ["2019", "2020"], ["0.5", "1.5"], "7"])
def test_a_header_of_numbers_is_no_row(reader, names, age):
    schema = age(trained(reader, **dict.fromkeys(names, SMALL)))
    rows = [[value] * len(names) for value in SMALL] + [list(names)] * (len(names) > 1)
    expected = [float(row[0]) for row in rows]
    assert numbers(reader, reader.file(delimited([names, *rows])), schema, names[0]) == expected
    assert numbers(reader, reader.file(workbook([names, *rows]), "new.xlsx"), schema, names[0]) == expected
    assert numbers(reader, reader.file(delimited([row[::-1] for row in (names, *rows)])), schema, names[0]) == expected
    assert numbers(reader, reader.file(delimited(rows[:4])), schema, names[0]) == SMALL
    labelled = reader.file(delimited([[*names, "label"], *([*row, "a"] for row in rows)]))
    assert reader.test(labelled, schema).size == len(rows)


def test_a_header_of_numbers_that_lacks_one_is_refused(reader):
    schema = trained(reader, **dict.fromkeys("23456", SMALL))
    with pytest.raises(InputError, match="no column '6'"):
        reader.inputs(reader.file("2,3,4,5,9\n1,1,1,1,1\n"), schema)


def test_a_cell_that_spells_a_name_moves_no_header(reader):
    schema = trained(reader, x=SMALL, kind=list("ppqq"))
    assert numbers(reader, reader.file("x,kind\n1,kind\n2,p\n"), schema) == [1, 2]
    bare = reader.training(reader.file("1.5,comment,a\n2,title,b\n3,comment,a\n4,title,b\n"), label=3)[1]
    assert numbers(reader, reader.file("1.5,comment\n2,title\n"), bare, "1") == [1.5, 2]


def test_an_odd_cell_is_read_alone_or_named(reader):
    odd = reader.file('x\n1.250\n1.100\n"0,5"\n')
    assert numbers(reader, odd, trained(reader, x=SMALL)) == [1.25, 1.1, 0.5]
    for schema in (trained(reader, x=LARGE), as_stored_long_ago(trained(reader, x=SMALL))):
        with pytest.raises(InputError, match=r"line 2.*'1.250' could be 1.25 or 1250, as '0,5' \(line 4.*--decimal"):
            reader.inputs(odd, schema)
        assert numbers(reader, odd, schema, decimal="point") == [1.25, 1.1, 0.5]
        assert numbers(reader, odd, schema, decimal="comma") == [1250, 1100, 0.5]


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("marks", [{}, GERMAN], ids=["points", "commas"])
@pytest.mark.parametrize("training_marks", [{}, GERMAN], ids=["from points", "from commas"])
@pytest.mark.parametrize("age", [replace, as_stored_long_ago])
def test_a_file_wholly_in_one_style_is_read_rightly_or_stops(reader, delimiter, marks, training_marks, age):
    def saved(marks, delimiter):
        rows = [[f"{one:,}".translate(marks) for one in pair] for pair in zip(SMALL, LARGE, strict=True)]
        labelled = ([*row, label] for row, label in zip(rows, "abab", strict=True))
        return reader.file(delimited([["x", "y", "label"], *labelled], delimiter=delimiter))

    schema = age(reader.training(saved(training_marks, ";" if training_marks else ","))[1])
    path, options = saved(marks, delimiter), {}
    is_usual = (delimiter == ";") == bool(marks) and not training_marks and age is replace
    try:
        reader.inputs(path, schema)
    except InputError as error:
        options = {"decimal": "comma" if marks else "point"}
        assert f"--decimal {options['decimal']}" in str(error)  # noqa: PT017
        assert not is_usual
        assert marks != training_marks or (delimiter == ";" and not marks)
    assert [numbers(reader, path, schema, name, **options) for name in "xy"] == [SMALL, LARGE]


@pytest.mark.parametrize("age", [replace, as_stored_long_ago])
def test_semicolons_and_decimal_commas_need_no_option(reader, age):
    schema = age(trained(reader, x=SMALL, y=SMALL))
    assert numbers(reader, reader.file("x;y\n1,041;0,5\n2,34;1\n"), schema) == [1.041, 2.34]
    assert numbers(reader, reader.file("x;y\n1.041;0.5\n2.34;1\n"), schema) == [1.041, 2.34]


def test_each_column_keeps_its_own_mark(reader):
    schema = trained(reader, x=["1.250", "0,5", "3", "4"], y=["1,250", "0.5", "3", "4"])
    assert [numbers(reader, {"x": ["2.500"], "y": ["2,500"]}, schema, name) for name in "xy"] == [[2500], [2500]]


def test_a_typed_number_is_what_it_is_beside_any_text(reader):
    schema = trained(reader, x=["1.250", "0,5", "3", "4"])
    assert numbers(reader, {"x": [Decimal("1.251"), "0,5"]}, schema) == [1.251, 0.5]
    book = reader.file(workbook([["x"], [1.251], ["0,5"]]), "new.xlsx")
    assert numbers(reader, book, schema) == [1.251, 0.5]
    assert numbers(reader, reader.file(workbook([["x"], ["1.251"]]), "new.xlsx"), schema) == [1251]


def test_weights_are_read_as_in_training(reader):
    data = {"x": SMALL, "w": ["1.250", "1.5", "1", "2"], "label": list("abab")}
    schema = reader.training(data, weight="w")[1]
    assert reader.test(data | {"w": ["1.250", "0,5", "1", "2"]}, schema).weights.tolist() == [1.25, 0.5, 1, 2]


def test_a_date_shows_its_own_order_or_takes_the_model_s(reader):
    def months(cells, schema, **options):
        return reader.inputs({"when": cells}, schema, **options)[0].categories["when (month)"]

    iso = reader.training({"when": ["2024-03-04"] * 4, "label": list("abab")}, date="when")[1]
    assert months(["25/04/2024", "03/25/2024", "2024-05-01"], iso) == ["April", "March", "May"]
    assert months(["3.4.2024"], iso) == ["April"]
    for cells in (["03/04/2024", "25/04/2024"], ["03.04.2024", "04.25.2024"]):
        with pytest.raises(InputError, match=r"row 1.*--date-order dmy"):
            months(cells, iso)
    assert months(["03/04/2024", "25/04/2024"], iso, date_order="dmy") == ["April", "April"]
    dmy = reader.training({"when": ["25/03/2024"] * 4, "label": list("abab")}, date="when")[1]
    assert months(["03/04/2024"], dmy) == ["April"]


def test_rows_may_spell_a_key_each_their_own_way(reader):
    assert numbers(reader, [{"X": 1}, {"x": 2}, {"x ": 3}], trained(reader, x=SMALL)) == [1, 2, 3]


def test_quotes_in_one_row_leave_the_others_alone(reader):
    schema = trained(reader, x=SMALL, text=["some words"] * 4)
    path = reader.file('x\ttext\n1\t"say ""hi"""\n2\t"Yes" she said\n', "new.tsv")
    assert reader.inputs(path, schema)[0].texts["text"] == ['say "hi"', '"Yes" she said']
    path = reader.file("x,text\n1,'tis the dogs'\n2,'a, b'\n")
    with pytest.raises(InputError, match=r"line 2: apostrophes.*--quote"):
        reader.inputs(path, schema)
    assert reader.inputs(path, schema, quote="'")[0].texts["text"] == ["tis the dogs", "a, b"]


@pytest.mark.parametrize("other", ["a", '["a", "b"]', "a|b", "b, c"])
def test_a_cell_of_true_labels_is_split_alone(reader, other):
    schema = reader.training({"x": SMALL, "label": [["a", "b"], ["c"], ["a"], ["x, y"]]})[1]
    data = {"x": SMALL, "label": ["a;c", "x, y", "a#b", other]}
    dataset = reader.test(data, schema, known=["a", "b", "c", "x, y"])
    assert reader.labels(dataset)[:3] == [["a", "c"], ["x, y"], ["a", "b"]]
    assert np.isin(dataset.labels.names, ["a", "b", "c", "x, y"]).all()
