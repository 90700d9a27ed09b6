import json

import pytest

from sortal.data.schema import Schema
from sortal.errors import InputError
from sortal.reading.raw.options import ReadOptions


def test_an_export_needs_no_options(reader, tickets):
    dataset, schema = reader.training(tickets)
    assert list(schema.roles.values()) == ["id", "ignored", "text", "text", "numeric", "label"]
    assert dataset.ids == tickets["Ticket ID"]
    assert dataset.groups is None
    [notice] = reader.notices
    assert "'Opened' (dates)" in notice


def test_two_plausible_labels_are_listed(reader, tickets):
    tickets["Category"] = ["bug", "question"] * 6
    with pytest.raises(InputError, match=r"'Team', 'Category'.*--label"):
        reader.training(tickets)
    for options in ({"label": "team"}, {"label": 6}, {"label": "6"}, {"ignore": "Category"}):
        assert reader.training(tickets, **options)[1].columns("label") == ("Team",)


def test_a_label_is_taken_by_its_name(reader, tickets):
    assert reader.training(tickets | {"Class": ["x", "y"] * 6})[1].columns("label") == ("Class",)


@pytest.mark.parametrize(
    ("options", "texts"),
    [
        ({"use": "Details"}, ("Details",)),
        ({"ignore": "Details"}, ("Subject",)),
        ({"text": "Amount"}, ("Subject", "Details", "Amount")),
    ],
)
def test_choosing_features(reader, tickets, options, texts):
    assert reader.training(tickets, **options)[1].text_columns == texts


def test_a_repeating_id_is_the_group(reader, tickets):
    tickets["Ticket ID"] = ["a", "a", "b", "c", "", "", "d", "e", "f", "g", "b", "h"]
    assert reader.training(tickets)[0].groups.tolist() == [0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 1, 9]


def test_a_named_group(reader, tickets):
    dataset, schema = reader.training(tickets | {"Customer": ["ann", "bo"] * 6}, group="Customer")
    assert schema.roles["Customer"] == "group"
    assert dataset.groups.tolist() == [0, 1] * 6


def test_an_id_of_the_class_is_not_the_group(reader, tickets):
    del tickets["Ticket ID"]
    dataset, schema = reader.training(tickets | {"team_id": [1, 2, 3] * 4})
    assert schema.roles["team_id"] == "ignored"
    assert dataset.groups is None


def test_a_code_is_not_text(reader, tickets):
    paths = [f"{team}/{row}.txt" for row, team in enumerate(tickets["Team"])]
    assert reader.training(tickets | {"file": paths})[1].roles["file"] == "ignored"


@pytest.mark.parametrize(
    "texts",
    [["where is my card", "close my account"] * 3, list("abcdef"), [f"很好的书{n}" for n in range(6)]],
)
def test_short_texts_are_still_texts(reader, texts):
    _, schema = reader.training({"said": texts, "intent": ["x", "y"] * 3})
    assert schema.roles == {"said": "text", "intent": "label"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "Teem"}, "Did you mean 'Team'"),
        ({"label": 7}, "has 6 columns"),
        ({"label": "Team", "text": "Team"}, "both --label and --text"),
        ({"ignore": ["Subject", "Details", "Amount"]}, "nothing to learn from"),
        ({"ignore": ["Team", "Amount"]}, "Cannot find a label"),
        ({"lable": "Team"}, "Did you mean 'label'"),
        ({"label": 0}, "position from 1"),
        ({"id": ["a", "b"]}, "one value"),
        ({"task": "both"}, "Unknown task"),
        ({"delimiter": "::"}, "one character"),
        ({"encoding": "base64"}, "Unknown encoding"),
        ({"header": "yes"}, "True or False"),
        ({"task": "single-label", "label_separator": ","}, "drop it"),
    ],
)
def test_wrong_options(reader, tickets, options, message):
    with pytest.raises(InputError, match=message):
        reader.training(tickets, **options)


def test_options_are_normalised():
    options = ReadOptions.of(label="a", use=["b", 2], text=(), id=None, positive=1, delimiter="\\t")
    assert options == ReadOptions(label=("a",), use=("b", 2), positive=("1",), delimiter="\t")


def test_a_schema_survives_json(reader, tickets):
    _, schema = reader.training(tickets, positive="billing")
    restored = Schema.restore(json.loads(json.dumps(schema.save(), sort_keys=True)))
    assert restored == schema
    assert restored.text_columns == ("Subject", "Details")


@pytest.mark.parametrize("nonsense", [-1, [[1]], {"a": "b"}, [["a", "b", "c"]]])
def test_a_schema_refuses_nonsense(reader, tickets, nonsense):
    saved = reader.training(tickets)[1].save()
    for key in saved:
        with pytest.raises((ValueError, KeyError, TypeError)):
            Schema.restore(saved | {key: nonsense})
