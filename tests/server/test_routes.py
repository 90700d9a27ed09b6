import json
import shutil

import numpy as np
import pytest
from fastapi.testclient import TestClient

import sortal
from sortal.cli.main import run
from sortal.server.app import Limits, make_app
from sortal.server.watching import WatchedModel
from tests.made_up import multi_label


def client_for(path, token=None, notify=print):
    watched = WatchedModel(str(path), notify)
    return TestClient(make_app(watched, Limits(max_body=5000, max_batch=10), token)), watched


@pytest.fixture(scope="module")
def client(models):
    return client_for(models / "text.sortal")[0]


@pytest.mark.parametrize("name", ["text", "tags"])
@pytest.mark.parametrize(("extra", "flags"), [({}, []), ({"top": "all", "explain": True}, ["--top=all", "--explain"])])
def test_predictions_are_those_of_the_command(models, capsys, name, extra, flags):
    texts = ["t0x1 t0x2 w3", "t1x1\0\u2028 体育", "", "t1x4", "t2x2 t2x3"]
    assert run(["predict", str(models / f"{name}.sortal"), "--json", *flags, *(f"--string={t}" for t in texts)]) == 0
    expected = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    reply = client_for(models / f"{name}.sortal")[0].post("/predict", json={"texts": texts, **extra})
    assert reply.json()["predictions"] == expected


def test_rows_go_by_name_and_keep_their_ids(client):
    found = client.post("/predict", json={"rows": [{"id": 7, "Body": "t1x1 t1x2", "other": 1}], "top": 0}).json()
    (prediction,) = found["predictions"]
    assert (prediction["id"], prediction["labels"], list(prediction["probabilities"])) == ("7", ["cards"], ["cards"])


def test_a_text_that_names_a_file_is_a_text(client, models):
    found = client.post("/predict", json={"texts": [str(models / "text.sortal")]}).json()
    assert len(found["predictions"]) == 1


@pytest.mark.parametrize("name", ["text", "table", "matrix"])
def test_an_empty_batch_has_no_predictions(models, name):
    assert client_for(models / f"{name}.sortal")[0].post("/predict", json={"rows": []}).json() == {"predictions": []}


def test_a_table_model_describes_its_form_and_counts_unknown_cells(models):
    client = client_for(models / "table.sortal")[0]
    age, plan = client.get("/model").json()["inputs"]
    assert age == {"name": "age", "kind": "numeric"}
    assert sorted(plan["choices"]) == ["basic", "gold"]
    found = client.post("/predict", json={"rows": [{"age": 79, "plan": "tin"}, {"age": "21", "plan": "basic"}]}).json()
    assert [row["labels"] for row in found["predictions"]] == [["stays"], ["leaves"]]
    assert "1 unseen category value" in found["notices"][0]


def test_a_matrix_model_takes_numbered_features(models):
    found = client_for(models / "matrix.sortal")[0].post("/predict", json={"rows": [{"2": 0.1, "1": 1}]}).json()
    expected = sortal.load(models / "matrix.sortal").predict_proba(np.array([[1, 0.1, 0]]))
    assert found["predictions"][0]["probabilities"]["up"] == pytest.approx(expected[0, 1])


@pytest.mark.parametrize(
    ("name", "body", "status", "cause"),
    [
        ("text", b"", 422, "Invalid JSON"),
        ("text", b"\xff\xfe{", 422, "UTF-8"),
        ("text", b"[" * 4000, 422, "recursion limit"),
        ("text", b'["a"]', 422, "JSON object"),
        ("text", b"{}", 422, "exactly one of texts and rows"),
        ("text", b'{"texts": [], "rows": []}', 422, "exactly one of texts and rows"),
        ("text", b'{"text": "a"}', 422, "Unknown key 'text'"),
        ("text", b'{"texts": "a"}', 422, "texts must be a list of strings."),
        ("text", b'{"texts": ["a", 2]}', 422, "item 2 is not"),
        ("text", b'{"rows": [{"body": ["a"]}]}', 422, "item 1 is not"),
        ("text", b'{"texts": ["a"], "top": -1}', 422, "top must be"),
        ("text", b'{"rows": [{"title": "a"}]}', 422, "no column 'body'"),
        ("text", json.dumps({"texts": ["a"] * 11}), 413, "--max-batch"),
        ("text", json.dumps({"texts": ["a" * 5000]}), 413, "--max-body"),
        ("table", b'{"texts": ["a"]}', 422, "and no text"),
        ("table", b'{"rows": [{"age": "old", "plan": "gold"}]}', 422, "'old'"),
        ("table", b'{"rows": [{"age": 1e999, "plan": "gold"}]}', 422, "'age'"),
        ("table", b'{"rows": [{"age": 1' + b"0" * 400 + b', "plan": "gold"}]}', 422, "'age'"),
        ("matrix", b'{"texts": ["a"]}', 422, "no text"),
        ("matrix", b'{"rows": [{"4": 1}]}', 422, "no feature '4'"),
        ("matrix", b'{"rows": [{"1": "x"}]}', 422, "not a number"),
        ("matrix", b'{"rows": [{"1": "inf"}]}', 422, "inf"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_is_told_the_cause(models, name, body, status, cause):
    reply = client_for(models / f"{name}.sortal")[0].post("/predict", content=body)
    assert reply.status_code == status
    assert cause in reply.json()["detail"]


def test_a_body_with_no_declared_length_is_limited_too(client):
    assert client.post("/predict", content=iter([b" " * 3000] * 3)).status_code == 413


def test_the_token_guards_the_model_and_not_its_health(models):
    client = client_for(models / "text.sortal", token="sésame")[0]
    for header, status in [(b"", 401), (b"Bearer other", 401), (b"Basic x", 401), ("Bearer sésame".encode(), 200)]:
        assert client.get("/model", headers={"Authorization": header}).status_code == status
        assert client.post("/predict", json={"texts": []}, headers={"Authorization": header}).status_code == status
    assert [client.get(route).status_code for route in ("/health", "/", "/openapi.json")] == [200] * 3


def test_a_damaged_or_absent_file_leaves_the_old_model_and_a_good_one_takes_over(models, tmp_path):
    path, notices = tmp_path / "live.sortal", []
    shutil.copy(models / "text.sortal", path)
    client, watched = client_for(path, notify=notices.append)
    first = client.get("/health").json()
    for spoil in (lambda: path.write_bytes(path.read_bytes()[:-9]), path.unlink):
        spoil()
        watched.look()
        assert client.get("/health").json() == first | {"stale": True}
        assert client.post("/predict", json={"texts": ["t1x1 t1x2"]}).json()["predictions"][0]["labels"] == ["cards"]
    shutil.copy(models / "tags.sortal", path)
    watched.look()
    assert client.get("/model").json()["task"] == "multi-label"
    assert client.get("/health").json()["model"] != first["model"]
    assert not client.get("/health").json()["stale"]
    assert ["is damaged" in notices[0], "Now serving" in notices[1], len(notices)] == [True, True, 2]


@pytest.mark.parametrize(
    ("name", "row", "column", "remedy"),
    [
        ("table", {"age": "old", "plan": "gold"}, "age", "Give a number, or leave it empty"),
        ("table", {"Age": "inf", "plan": "gold"}, "Age", "or leave it empty"),
        ("table", {"age": "1,234", "plan": "gold"}, "age", "Write the one that you mean"),
        ("dated", {"age": 1, "seen": "soon"}, "seen", "Write it as 2024-03-31"),
        ("dated", {"age": 1, "seen": "03/04/2024"}, "seen", "Write it as 2024-03-31"),
        ("dated", {"age": 1, "seen": "03/04/05"}, "seen", "Write it as 2024-03-31"),
        ("matrix", {"2": "nan"}, "2", "leave it empty for 0"),
        ("text", {"title": "a"}, None, 'as a key in "rows"'),
        ("table", "a text", None, 'send "rows"'),
    ],
)
def test_a_refusal_names_the_cell_and_a_remedy_that_needs_no_flag(ruled, name, row, column, remedy):
    body = {"texts" if isinstance(row, str) else "rows": [row]}
    refusal = client_for(ruled / f"{name}.sortal")[0].post("/predict", json=body).json()
    assert remedy in refusal["detail"]
    assert "--" not in refusal["detail"]
    assert (refusal.get("column"), refusal.get("row")) == (column, column and 1)


def test_a_cell_that_reads_like_advice_is_quoted_as_it_is(models):
    rows = [{"age": 1, "plan": "gold"}, {"age": "Pass --decimal point", "plan": "gold"}]
    refusal = client_for(models / "table.sortal")[0].post("/predict", json={"rows": rows}).json()
    assert (refusal["row"], refusal["problem"].startswith("'Pass --decimal point' is not a number.")) == (2, True)


def test_too_many_columns_are_refused_without_a_flag(models):
    client = TestClient(make_app(WatchedModel(str(models / "table.sortal"), print), Limits(10**7, 10)))
    refusal = client.post("/predict", json={"rows": [dict.fromkeys(map(str, range(100_001)))]}).json()
    assert refusal["detail"].endswith("columns. Send only the columns that the model reads.")


@pytest.mark.parametrize("name", ["accuracy", "recall", "threshold", "cost", "costs", "weights", "floor", "noisy-tags"])
def test_the_rule_gives_the_answers_from_the_probabilities(ruled, name):
    served = WatchedModel(str(ruled / f"{name}.sortal"), print).current
    rule, rows = served.description["rule"], [{"age": age} for age in range(20, 81)]
    texts = multi_label(100, seed=1, noise=0.15)[0] if rule["kind"] == "cuts" else None
    for found in served.answer(texts, rows, "all", explain=False)["predictions"]:
        chances = found["probabilities"]
        expected = [label for label, cut in rule.get("cuts", {}).items() if chances[label] > cut]
        if rule["kind"] != "cuts" and rule.get("cuts"):
            expected = expected or list(chances.keys() - rule["cuts"])
        elif rule["kind"] != "cuts":
            worth = {label: chance * rule.get("weights", {}).get(label, 1) for label, chance in chances.items()}
            for truth, answer, cost in rule.get("costs", ()):
                worth[answer] -= chances[truth] * (cost - 1)
            expected = [max(worth, key=worth.get)]
        assert set(found["labels"]) == {label for label in expected if chances[label] > (rule["abstain_below"] or 0)}


def test_a_reply_names_the_model_that_gave_it(client):
    assert client.post("/predict", json={"texts": []}).headers["Sortal-Model"] == client.get("/health").json()["model"]
