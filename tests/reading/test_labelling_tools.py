"""Labels as labelling tools and trackers export them. Where a message advises an option, the advice is followed."""

import csv
import io
import json
import re
import shlex
import unicodedata
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import sortal
from sortal.cli.main import run
from sortal.errors import InputError
from sortal.estimators import AutoClassifier
from sortal.reading.description import describe
from sortal.reading.labelled import read_chunks
from sortal.reading.raw.lists import split
from sortal.reading.raw.options import ReadOptions
from sortal.reading.raw.table import Request
from sortal.reading.sources.paths import Paths
from tests.made_up import QUICK, single_label, write_csv, write_jsonl

pytestmark = pytest.mark.filterwarnings("ignore::sortal.SortalWarning")
TEAMS = ["billing", "login", "shipping"]
ONE = [[team] for team in TEAMS] * 4
SEVERAL = [*ONE[:6], TEAMS[:2], TEAMS[1:], TEAMS[::2], TEAMS[:2], TEAMS[1:], TEAMS[::2]]
TEXTS = [f"please help me with matter number {row}" for row in range(12)]


def as_csv(**columns):
    written = io.StringIO()
    csv.writer(written).writerows([list(columns), *zip(*columns.values(), strict=True)])
    return written.getvalue()


def as_lines(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows)


def advised(reader, data, flag, **options):
    """The data, read with the value that its refusal gives for the flag."""
    with pytest.raises(InputError, match=flag) as refusal:
        reader.training(data, **options)
    value = shlex.split(str(refusal.value).split(f"{flag} ")[1].removesuffix("."))[0]
    return reader.training(data, **options | {flag[2:].replace("-", "_"): value})


@pytest.mark.parametrize("joint", ["#", " ", " / ", "+", "::", " and ", "_", "-", "\n", " & "])
def test_whatever_joins_labels_that_also_stand_alone_is_named(reader, joint):
    path = reader.file(as_csv(text=TEXTS, label=list(map(joint.join, SEVERAL))))
    assert reader.labels(advised(reader, path, "--label-separator")[0]) == SEVERAL
    assert len(reader.training(path, task="single-label")[0].labels.names) == 6


@pytest.mark.parametrize(
    "names", [("credit", "card", "credit card"), ("A", "A/B", "A/C", "D"), ("1", "5", "1.5", "5.1"), ("C", "C#", "C++")]
)
def test_a_class_may_be_named_after_others(reader, names):
    assert set(reader.training(TEXTS, (list(names) * 4)[:12])[0].labels.names) == set(names)


@pytest.mark.parametrize("spell", [json.dumps, repr])
@pytest.mark.parametrize("options", [{}, {"label_separator": ","}])
def test_choices_in_cells(reader, spell, options):
    cells = [row[0] if len(row) == 1 else spell({"choices": row}) for row in SEVERAL]
    noted = {"annotation_id": range(12), "annotator": [1, 2] * 6, "lead_time": np.arange(12) * 1.5}
    dataset, schema = reader.training(reader.file(as_csv(**noted, text=TEXTS, topic=cells)), label="topic", **options)
    assert (reader.labels(dataset), schema.feature_columns) == (SEVERAL, ("text",))


def test_no_split_leaves_a_bracket_or_a_quote_open():
    assert split('fees (late, early),"a, b",c {d,[e,f]}', [","]) == ["fees (late, early)", '"a, b"', "c {d,[e,f]}"]
    assert split("sad :(,late", [","]) == ["sad :(", "late"]


def test_commas_between_fasttext_labels(reader):
    lines = "".join(
        f"{', '.join(f'__label__{one}' for one in row)} {text}\n" for row, text in zip(SEVERAL, TEXTS, strict=True)
    )
    assert reader.labels(reader.training(reader.file(lines, "a.txt"))[0]) == SEVERAL


@pytest.mark.parametrize("truth", [ONE, SEVERAL])
def test_scores_by_label(reader, truth):
    rows = [
        {"text": text, "cats": {team: float(team in row) for team in TEAMS}}
        for text, row in zip(TEXTS, truth, strict=True)
    ]
    path = reader.file(as_lines([*rows, {"text": "nobody has seen this one", "cats": {}}]), "a.jsonl")
    dataset, schema = reader.training(path)
    assert (reader.labels(dataset), schema.kind.multi_label) == (truth, truth is SEVERAL)
    assert reader.noticed("Left out 1 row")
    assert reader.labels(reader.test(path, schema)) == truth


def annotation(cancelled=False, **answers):
    result = [
        {"value": {"choices": choices}, "from_name": name, "type": "choices"} for name, choices in answers.items()
    ]
    return {"id": 1, "result": result, "was_cancelled": cancelled}


def tasks(reader, annotations):
    rows = [
        {"id": row, "annotations": own, "data": {"text": TEXTS[row % 12]}, "total_annotations": row % 3, "meta": {}}
        for row, own in enumerate(annotations)
    ]
    return reader.file(json.dumps(rows), "tasks.json")


@pytest.mark.parametrize("truth", [ONE, SEVERAL])
def test_nested_annotations(reader, truth):
    path = tasks(reader, [*([annotation(True, topic=["x"]), annotation(topic=row)] for row in truth), []])
    dataset, schema = reader.training(path)
    assert (reader.labels(dataset), schema.kind.multi_label) == (truth, truth is SEVERAL)
    assert (dataset.texts, schema.feature_columns) == ({"data.text": TEXTS}, ("data.text",))
    assert reader.labels(reader.test(path, schema)) == truth
    for new in (reader.file(as_csv(text=TEXTS)), [{"data": {"text": text}} for text in TEXTS], TEXTS):
        assert reader.inputs(new, schema)[0].texts == dataset.texts


def test_several_questions_are_never_pooled(reader):
    dataset, schema = advised(
        reader, tasks(reader, [[annotation(urgency=["low"], topic=row)] for row in ONE]), "--label"
    )
    assert (reader.labels(dataset), schema.feature_columns) == (ONE, ("data.text",))


def test_any_column_may_be_a_dotted_path(reader):
    rows = [
        {"fields": {"body": text, "tags": [{"key": one} for one in row]}, "n": {"k": 1}}
        for text, row in zip(TEXTS, SEVERAL, strict=True)
    ]
    for data in (rows, reader.file(as_csv(id=range(12), fields=[json.dumps(row["fields"]) for row in rows]))):
        dataset, schema = reader.training(data, label="fields.tags.key", use="fields.body")
        assert (reader.labels(dataset), dataset.texts) == (SEVERAL, {"fields.body": TEXTS})
    assert reader.inputs(rows, schema, keep="n.k")[0].kept == {"n.k": [1] * 12}
    with pytest.raises(InputError, match=re.escape("Unknown --label column 'fields.tag'")):
        reader.training(rows, label="fields.tag")


def test_labels_that_are_objects(reader):
    rows = [
        {"title": text, "labels": [{"id": 5, "name": one} for one in row]}
        for text, row in zip(TEXTS, SEVERAL, strict=True)
    ]
    assert reader.labels(reader.training(rows)[0]) == SEVERAL
    rows = [{"title": text, "labels": [{"key": one} for one in row]} for text, row in zip(TEXTS, SEVERAL, strict=True)]
    assert reader.labels(advised(reader, rows, "--label")[0]) == SEVERAL


def test_several_columns_of_names_are_one_list(reader):
    path = reader.file(
        as_csv(text=TEXTS, first=[row[0] for row in SEVERAL], second=["".join(row[1:]) for row in SEVERAL])
    )
    dataset, schema = reader.training(path, label=["first", "second"])
    assert reader.labels(dataset) == reader.labels(reader.test(path, schema)) == SEVERAL


def test_verdicts_are_honoured(reader):
    answers = ["accept", "reject", "accept", "ignore"] * 3
    kept = [row for row, answer in enumerate(answers) if answer == "accept"]
    noted = {"text": TEXTS, "answer": answers, "_input_hash": np.arange(12) * 7}
    for columns, truth in (({"label": TEAMS * 4}, ONE), ({"accept": SEVERAL}, SEVERAL), ({"accept": ONE}, ONE)):
        dataset, schema = reader.training(noted | columns)
        assert (reader.labels(dataset), schema.feature_columns) == ([truth[row] for row in kept], ("text",))
        assert schema.kind.multi_label == (truth is SEVERAL)
    dataset, schema = reader.training(noted | {"label": ["BILLING"] * 12})
    assert reader.labels(dataset) == [["BILLING"], ["not BILLING"], ["BILLING"]] * 3
    assert reader.training(noted, label="answer")[0].labels.names == ("accept", "ignore", "reject")


def test_a_nearly_empty_column_is_not_offered_as_the_label(reader):
    stray = ["and so", "on then"] * 3 + [""] * 42
    assert reader.training({"v1": TEAMS * 16, "v2": TEXTS * 4, "v3": stray})[1].columns("label") == ("v1",)


@pytest.mark.parametrize(
    ("trained", "tested"),
    [
        (["False", "True"], [False, True]),
        (["0", "1"], ["FALSE", "TRUE"]),
        (["1.0", "2.5"], ["+1", "2.50"]),
        (["réclamation", "x"], [unicodedata.normalize("NFD", "réclamation"), "x"]),
    ],
)
def test_one_value_in_two_spellings(tmp_path, reader, trained, tested):
    texts, classes = single_label(80, (0, 1))
    first = write_csv(tmp_path / "a.csv", text=texts, label=[trained[one] for one in classes])
    second = write_jsonl(tmp_path / "b.jsonl", text=texts, label=[tested[one] for one in classes])
    model = sortal.train(first, **QUICK)
    assert model.evaluate(second).accuracy == 1
    assert sortal.train(first, dev=second, **QUICK).estimate.accuracy == 1
    found = sortal.compare(
        test=second,
        model=[model, sortal.train(second, **QUICK)],
        predictions={"p": {"predicted": [tested[one] for one in classes]}},
    )
    assert [system.accuracy for system in found.results] == [1, 1, 1]
    assert reader.training(Paths((str(first), str(second))))[0].labels.names == tuple(trained)


def test_two_spellings_in_one_training_file_differ_and_match_nothing_else():
    texts, labels = single_label(80, ("007", "7"))
    model = sortal.train(texts, labels, **QUICK)
    assert (model.labels, model.evaluate(texts, ["7.0"] * 80).unknown_labels) == (["007", "7"], ("7.0",))


def test_stored_class_names_are_the_labels(reader):
    (table,) = read_chunks({"text": TEXTS, "label": [0, 1, 2] * 3 + [0, 1, -1]}, Request(ReadOptions(), print))
    dataset, schema = reader.training(replace(table, class_names={"label": TEAMS}))
    assert reader.labels(dataset) == ONE[:11]
    assert reader.labels(reader.test(TEXTS, schema, [0, 1, 2] * 4)) == ONE


def test_rows_are_ordered_by_each_time_in_turn(reader):
    parts = {
        "y": [2020, 2019, 2020, 2019],
        "m": ["April", "March", "February", "March"],
        "at": ["1:00", "10:05", "2:00", "9:30"],
    }
    dataset, schema = reader.training({**parts, "text": TEXTS[:4], "label": list("abab")}, time=["y", "m", "at"])
    assert (dataset.times.tolist(), schema.feature_columns) == ([3, 1, 2, 0], ("text",))


def test_a_feature_may_be_named_label():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"label": random.normal(size=120), "other": random.normal(size=120)})
    y = frame["label"] > 0
    assert AutoClassifier("logistic").fit(frame, y).score(frame, y) > 0.95
    assert sortal.train(frame, y, method="logistic").evaluate(frame, y).accuracy > 0.95
    assert sortal.train(frame.assign(label=y), y, method="logistic").pipeline.schema.feature_columns == ("other",)


def test_inspect_counts_the_empty_cells_of_every_column():
    rows = {
        "cabin": ["C85 D2", "", "E46 F1", ""] * 3,
        "code": [f"x{row}" * (row % 2) for row in range(12)],
        "label": TEAMS * 4,
    }
    assert describe(rows, ReadOptions.of(text="cabin"), print).missing_cells == {"cabin": 6, "code": 6}


def test_inspect_shows_every_column_and_then_asks_for_the_label(tmp_path, capsys):
    path = write_csv(tmp_path / "a.csv", team=TEAMS * 4, urgent=["yes", "no"] * 6, amount=np.arange(12) * 1.5)
    assert run(["inspect", str(path)]) == 0
    shown = capsys.readouterr().out
    assert re.search(r"amount +number +0 +12 +0 to 16.5 +0.0, 1.5, 3.0", shown)
    assert shown.strip().endswith("could be any of 'team', 'urgent'. Choose one with --label.")
    assert run(["inspect", str(path), "--label", "team"]) == 0


def test_a_leak_is_found_among_thousands_of_columns():
    columns = {f"x{at}": cells for at, cells in enumerate(np.random.default_rng(0).normal(size=(2000, 60)))}
    found = describe(columns | {"fee": [0, 5.5] * 30, "label": ["a", "b"] * 30}, ReadOptions(), print)
    assert ["'fee' gives" in warning for warning in found.warnings] == [True]


def test_label_studio_with_two_questions_asks_which(reader):
    def answer(question, choice):
        return {"from_name": question, "type": "choices", "value": {"choices": [choice]}}

    rows = [
        {"data": {"text": text}, "annotations": [{"result": [answer("mood", "calm"), answer("team", row[0])]}]}
        for text, row in zip(TEXTS, SEVERAL, strict=True)
    ]
    with pytest.raises(InputError, match=re.escape("--label annotations.result.mood.value.choices")):
        reader.training(rows)
    dataset = reader.training(rows, label="annotations.0.result.team.value.choices")[0]
    assert reader.labels(dataset) == [row[:1] for row in SEVERAL]


@pytest.mark.parametrize(
    "others",
    [
        {"annotations": [{"by": "x"}], "data": {"source": "web"}},
        {"annotations": [], "data": {"source": "web"}},
        {"accept": ["en", "fr"]},
    ],
)
def test_a_key_that_a_tool_also_uses_does_not_make_a_file_that_tools(reader, others):
    texts, labels = single_label(60)
    rows = [{"text": text, "team": label, **others} for text, label in zip(texts, labels, strict=True)]
    _, schema = reader.training(reader.file(as_lines(rows), "data.jsonl"))
    assert (schema.columns("label"), schema.text_columns[0]) == (("team",), "text")
