import pytest

from sortal.errors import InputError


def table(cells):
    return {"text": [f"text number {row}" for row in range(len(cells))], "label": cells}


def test_labels_come_back_unchanged(reader):
    names = ["credit card", "R&D, misc", "体育", "007", "7", "NA", "[bug]", "(1)"]
    content = "text,label\n" + "".join(f'some words,"{name}"\n' for name in names * 2)
    dataset, schema = reader.training(reader.file(content))
    assert not schema.kind.multi_label
    assert reader.labels(dataset) == [[name] for name in names * 2]


@pytest.mark.parametrize(
    "both",
    ["a, b", "b;a", "a|b", "['a', 'b']", '["b","a"]', "['a' 'b']", "[a, b]", "{'a', 'b'}", ["b", "a", "a"]],
)
def test_evident_lists(reader, both):
    dataset, schema = reader.training(table(["a", "b", both, ""]))
    assert schema.kind.multi_label
    assert reader.labels(dataset) == [["a"], ["b"], ["a", "b"], []]
    assert reader.labels(reader.test(table([both]), schema)) == [["a", "b"]]


def test_cells_that_could_be_either(reader):
    data = table(["Hardware|Printer", "Hardware|Laptop", "Software"] * 2)
    with pytest.raises(InputError, match=r"--label-separator '\|'.*--task single-label"):
        reader.training(data)
    assert "Hardware|Laptop" in reader.training(data, task="single-label")[0].labels.names
    for options in ({"label_separator": "|"}, {"task": "multi-label"}):
        assert reader.training(data, **options)[0].labels.counts["Hardware"] == 4


def test_tags_joined_by_spaces_are_not_taken_for_classes(reader):
    data = table([*"abcde", *(f"{one} {other}" for one in "abcde" for other in "abcde" if one < other)])
    with pytest.raises(InputError, match="--label-separator ' '"):
        reader.training(data)
    assert reader.training(data, label_separator=" ")[0].labels.names == tuple("abcde")


def test_indicator_columns(reader):
    data = {"text": list("pqrs"), "rude": [1, 0, 1, 0], "angry": ["yes", "", "no", "TRUE"]}
    dataset, schema = reader.training(data, label=["rude", "angry"])
    expected = [["angry", "rude"], [], ["rude"], ["angry"]]
    assert reader.labels(dataset) == reader.labels(reader.test(data, schema)) == expected
    with pytest.raises(InputError, match="row 2, column 'rude': expected 0 or 1"):
        reader.training(data | {"rude": [1, 2, 1, 0]}, label=["rude", "angry"])


def test_a_single_label_task_refuses_several(reader):
    assert not reader.training(table([["a"], ["b"], ["a"]]), task="single-label")[1].kind.multi_label
    with pytest.raises(InputError, match=r"row 3.*'a', 'b'"):
        reader.training(table([["a"], ["b"], ["a", "b"]]), task="single-label")


def test_spaces_are_trimmed_and_case_is_noticed(reader):
    assert reader.training(table([" spam", "spam ", "Spam", "ham"]))[0].labels.counts["spam"] == 2
    assert reader.noticed("'Spam', 'spam'")


def test_missing_labels_and_texts(reader):
    data = {"text": ["one", "two", None, "four", float("nan")], "label": ["a", None, "b", " ", "a"]}
    assert reader.training(data)[0].texts["text"] == ["one", "", ""]
    assert reader.noticed("Left out 2 rows")
    assert reader.noticed("empty in 2 rows")


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["a"] * 4, "only one class, 'a'"),
        ([], "no rows"),
        ([None] * 4, "has a label"),
        ([[]] * 4, "no row has a label"),
        (list("abcd"), "differs on every row"),
        ([row / 7 for row in range(30)] * 3, "continuous"),
        ([*range(100, 140), 100], "continuous"),
    ],
)
def test_labels_that_cannot_be_learned(reader, cells, message):
    with pytest.raises(InputError, match=message):
        reader.training(table(cells))


def test_numbered_classes_are_not_continuous(reader):
    assert len(reader.training(table(list(range(77)) * 3))[0].labels.names) == 77
    assert len(reader.training(table([0.5, 1, 1.5] * 3))[0].labels.names) == 3


def test_the_positive_of_two_classes_keeps_its_name(reader):
    dataset, schema = reader.training(table(["ham", "spam"] * 2), positive="spam")
    assert (schema.positive, dataset.labels.names) == ("spam", ("ham", "spam"))
    with pytest.raises(InputError, match="Did you mean 'spam'"):
        reader.training(table(["ham", "spam"] * 2), positive="spm")


def test_positives_among_more_classes_make_a_binary_task(reader):
    dataset, schema = reader.training(table([0, 1, 2, 0]), positive=[1, 2])
    assert (schema.positive, dataset.labels.counts) == ("positive", {"negative": 2, "positive": 2})
    tested = reader.test(table([2, 9, "positive"]), schema)
    assert reader.labels(tested) == [["positive"], ["negative"], ["positive"]]
    assert reader.noticed("not seen in training: '9'")


def test_a_positive_among_lists_makes_a_binary_task(reader):
    data = table([["a", "b"], ["b"], [], ["a"]])
    dataset, schema = reader.training(data, positive="a")
    assert not schema.kind.multi_label
    expected = [["positive"], ["negative"], ["negative"], ["positive"]]
    assert reader.labels(dataset) == reader.labels(reader.test(data, schema)) == expected
