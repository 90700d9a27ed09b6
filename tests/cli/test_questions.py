import csv
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from fastapi.testclient import TestClient

import sortal
from sortal.encoders.encoder import SentenceEncoder
from sortal.server.app import Limits, make_app
from sortal.server.watching import WatchedModel
from tests.made_up import GRADES, QUICK, form, write_csv

pytestmark = pytest.mark.filterwarnings("ignore::sortal.SortalWarning")
TARGETS = [["area", "topic"], "mood", "urgent"]
NAMES = ["topic", "mood", "urgent"]


def with_gaps():
    rows = form()
    return rows | {"urgent": [one * (at % 3 > 0) for at, one in enumerate(rows["urgent"])]}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("form")
    sortal.train(write_csv(folder / "form.csv", **with_gaps()), target=TARGETS, order=GRADES, **QUICK).save(
        folder / "form.sortal"
    )
    return folder / "form.sortal", write_csv(folder / "new.csv", **form(60, 1))


def test_each_question_is_the_model_that_it_would_be_alone(saved):
    model, new = sortal.load(saved[0]), form(60, 1)
    for name, options in (
        ("topic", {"target": "area,topic"}),
        ("mood", {"label": "mood", "order": GRADES}),
        ("urgent", {"label": "urgent"}),
    ):
        alone = sortal.train(with_gaps(), use="text", group="none", **options, **QUICK)
        assert np.allclose(model.predict_proba(new)[name], alone.predict_proba(new))
        assert [row[name] for row in model.predict(new)] == alone.predict(new) == model[name].predict(new)
        assert model.evaluate(new)[name].metrics == alone.evaluate(new).metrics
        assert model[name].pipeline.schema.feature_columns == ("text",)
    assert model["urgent"].training.rows == 200
    frame = model.predict_frame(pd.DataFrame(new, index=range(5, 65)))
    assert (frame.index[0], "probability_mood_good" in frame) == (5, True)
    assert [one.to_dict()["targets"].keys() for one in model.explain(new["text"][:2])] == [set(NAMES)] * 2
    assert set(model.evaluate(new).to_frame()["target"]) == set(NAMES)
    assert model.predict([]) == []


def test_the_commands_answer_by_question(cli, saved):
    model, new = saved
    trained = cli("train", new, "--target", "area,topic", "--target", "mood", "--json", "--report", "train.html")
    assert [len(json.loads(trained.out)["targets"][name]["labels"]) for name in NAMES[:2]] == [6, 4]
    assert "topic: Summary" in Path("train.html").read_text()
    assert "The question 'urgent'" in cli("train", new, "--like", model, "-v").out
    for command in (
        ["evaluate", model, new, "--report", "a.html"],
        ["drift", model, new, "--report", "b.html"],
        ["inspect", model],
        ["explain", model],
        ["explain", model, new, "--row", 2],
    ):
        assert list(json.loads(cli(*command, "--json").out)["targets"]) == NAMES
        assert "The question 'mood'" in cli(*command).out
    assert list(
        json.loads(cli("explain", model, "--string", "t0x1", "--for-label", "money", "--json").out)["targets"]
    ) == ["topic"]
    suspects = cli("audit", new, "--target", "topic", "--target", "mood", "--use", "text", "--json").out.splitlines()
    assert {json.loads(line)["target"] for line in suspects} == {"topic", "mood"}


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
def test_answers_are_written_and_may_be_written_again(cli, saved, suffix):
    flags = "--keep", "text", "--top", 2, "--probabilities", "--explain", "--abstentions"
    assert [cli("predict", *saved, "-o", f"answers.{suffix}", *flags).status for _ in range(2)] == [0, 0]
    if suffix == "parquet":
        assert pl.read_parquet("answers.parquet")["probability_mood"].dtype == pl.Float64
    if suffix == "csv":
        pd.read_csv("answers.csv").assign(label_mood="mine").to_csv("mine.csv", index=False)
        assert cli("predict", *saved, "-o", "mine.csv", *flags).status == 2


def test_a_table_has_a_pair_of_columns_for_each_level_and_question(cli, saved):
    table = list(csv.DictReader(io.StringIO(cli("predict", *saved).out)))
    found = [json.loads(line)["targets"] for line in cli("predict", *saved, "--json").out.splitlines()]
    assert list(table[0]) == ["row", *(f"{a}_{b}" for b in ("area", *NAMES) for a in ("predicted", "probability"))]
    assert [[row["predicted_area"], row["predicted_topic"]] for row in table] == [one["topic"]["path"] for one in found]
    with TestClient(make_app(WatchedModel(str(saved[0]), print), Limits(10**6, 100)), "http://localhost") as client:
        served = client.post("/predict", json={"texts": form(60, 1)["text"]}).json()["predictions"]
        assert [one["targets"] for one in served] == found
        assert client.get("/model").json()["targets"]["mood"]["rule"]["kind"] == "mean"
        assert 'label="urgent: yes"' in client.get("/metrics").text


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--target", "area,topic", "--target", "area"], "in two questions"),
        (["--target", "topic", "--target", "urgent", "--order", "a,b"], "fits the classes of none"),
        (["--target", "topic", "--target", "urgent", "--min-recall", "0.9"], "For the question 'topic'"),
        (["--target", "topic", "--target", "mod"], "mood"),
        (["--target", "topic", "--target", "mood", "--classes", "a,b"], "is for one question"),
    ],
)
def test_a_run_that_cannot_work_is_refused_before_the_search(cli, saved, flags, said):
    ran = cli("train", saved[1], *flags)
    assert (ran.status, said in ran.err) == (2, True), ran.err


def test_what_takes_one_question_says_so(cli, saved):
    model, new = saved
    for command in (
        ["predict", model, new, "--rank", "yes"],
        ["compare", new, "--target", "mood", "--target", "topic"],
        ["compare", "--test", new, "--model", model],
    ):
        ran = cli(*command)
        assert (ran.status, "one question" in ran.err) == (2, True), ran.err


def test_the_questions_share_an_encoder_in_training_in_the_file_and_in_answering(tiny, tmp_path, monkeypatch):
    read, original = [], SentenceEncoder._read
    monkeypatch.setattr(
        SentenceEncoder, "_read", lambda self, texts, *rest: read.append(len(texts)) or original(self, texts, *rest)
    )
    model = sortal.train(form(), target=["topic", "mood"], use="text", encoder=tiny, method="rbf-network")
    model.save(tmp_path / "both.sortal")
    assert sum(read) < 1.1 * 300
    assert sum("encoder.weights.words" in name for name in model.saved()[1]) == 1
    read.clear()
    assert sortal.load(tmp_path / "both.sortal").predict(["t0x1", "t1x1"]) == model.predict(["t0x1", "t1x1"])
    assert read == [2, 2]
