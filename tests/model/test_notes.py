import json

import numpy as np
import pytest
from fastapi.testclient import TestClient

import sortal
from sortal.cli.main import run
from sortal.server.app import Limits, make_app
from sortal.server.watching import WatchedModel
from tests.compatibility.keep import HERE
from tests.made_up import QUICK, multi_label, single_label, write_csv
from tests.tiny_encoder import write_encoder

pytestmark = pytest.mark.filterwarnings("ignore::sortal.SortalWarning")
UNKNOWN, EMPTY = "The model knows none of the words of the text.", "The text is empty."


def notes(model, data):
    return [one.notes for one in model.explain(data)]


def table(rows=400, seed=0):
    random = np.random.default_rng(seed)
    age, income = random.integers(18, 80, rows) * 1.0, random.lognormal(10, 1, rows)
    visits = np.where(random.random(rows) < 0.2, np.nan, random.poisson(3, rows))
    columns = {"age": age, "income": income, "visits": visits, "plan": random.choice(["gold", "basic"], rows)}
    return columns, np.where(age + 20 * random.normal(size=rows) > 50, "yes", "no")


@pytest.mark.parametrize(
    "options",
    [QUICK, {"method": "squared-svm", "features": "words+bigrams+chars"}, {"method": "nb"}, {"method": "knn"}],
    ids=str,
)
@pytest.mark.parametrize("data", [single_label(), multi_label()], ids=["classes", "tags"])
def test_a_text_with_no_known_word_is_noted_though_its_characters_match(options, data):
    texts = ["t0x1 w3", "t0x1y w3t", "", " \n", "?!", "体育", "zzz " * 50 + "w3"]
    assert notes(sortal.train(*data, **options), texts) == [[], [UNKNOWN], [EMPTY], [EMPTY], [UNKNOWN], [UNKNOWN], []]


@pytest.mark.parametrize("method", ["logistic", "trees", "auto"])
def test_far_numbers_new_categories_and_unusual_gaps_are_noted(method):
    model, usual = (
        sortal.train(*table(), method=method, threads=1),
        {"age": 40, "income": 30_000, "visits": 2, "plan": "gold"},
    )
    changes = [{}, {"age": 85}, {"visits": None}, {"age": 400}, {"age": -90, "plan": "tin"}, {"income": 1e9}]
    assert notes(model, [usual | change for change in [*changes, {"age": None, "plan": None}]]) == [
        *[[]] * 3,
        ["'age' is 400, far above its usual values in training."],
        [
            "'age' is -90, far below its usual values in training.",
            "'plan' is 'tin', which was rare or absent in training.",
        ],
        ["'income' is 1000000000, far above its usual values in training."],
        ["'plan', 'age' are empty, unlike in training."],
    ]
    assert not any(notes(model, table()[0]))
    assert sum(map(bool, notes(model, table(seed=1)[0]))) <= 2


@pytest.mark.parametrize("method", ["logistic", "trees"])
def test_a_text_beside_columns_is_noted_by_its_column(method):
    texts, labels = single_label()
    model = sortal.train({"body": texts, "size": np.arange(240) % 7}, labels, method=method, threads=1)
    rows = {"body": ["t0x1 w3", "t0x1y w3t", "", "zzz " * 50 + "w3", "w3"], "size": [1, 1, 1, 1, 99]}
    assert notes(model, rows) == [
        [],
        ["The model knows none of the words of the text in 'body'."],
        ["The text in 'body' is empty."],
        [],
        ["'size' is 99, far above its usual values in training."],
    ]


def test_a_text_that_training_often_lacked_may_be_empty():
    texts, labels = single_label()
    rows = {"body": texts[:150] + [""] * 90, "size": np.arange(240) % 7}
    model = sortal.train(rows, labels, method="logistic", text="body", numeric="size")
    assert notes(model, [{"body": "", "size": 1}]) == [[]]


def test_an_encoder_notes_what_it_cannot_read(tmp_path):
    model = sortal.train(*single_label(), encoder=write_encoder(tmp_path / "encoder"), method="kernel-llsf")
    assert notes(model, ["t0x1 w3", "", "?!", "体育 zzz", "w1"]) == [[], [EMPTY], [UNKNOWN], [UNKNOWN], []]
    assert notes(model, ["w1 " * 5000]) == [["The text is too long for the encoder, which missed its end."]]
    with pytest.warns(sortal.SortalWarning, match="missed the end of 1 text"):
        model.predict(["w1 " * 5000, "w1"])


def test_a_matrix_notes_its_far_numbers():
    X = np.random.default_rng(0).normal(size=(200, 3))
    model = sortal.train(X, X[:, 0] > 0, method="logistic")
    assert notes(model, np.array([[0, 1, 0], [0, 50.0, 0]])) == [
        [],
        ["'column 2' is 50, far above its usual values in training."],
    ]


@pytest.mark.parametrize("name", ["format-1/table-lda", "format-1/table-knn", "format-2/table-blend"])
def test_older_tables_note_what_they_can_tell(name):
    row = json.loads((HERE / f"{name}.json").read_text())["inputs"][1]
    usual, strange = notes(sortal.load(HERE / f"{name}.sortal"), [row, row | {"age": 900, "plan": "unheard of"}])
    assert (usual, [note.split()[0] for note in strange]) == ([], ["'age'", "'plan'"])


@pytest.mark.parametrize("name", ["format-1/text-svm", "format-1/text-rich", "format-2/text-trees"])
def test_older_text_models_note_unknown_words(name):
    assert notes(sortal.load(HERE / f"{name}.sortal"), ["qqq zzz", ""]) == [[UNKNOWN], [EMPTY]]


def test_every_json_answer_has_its_own_rows_notes_and_no_key_without(tmp_path, capsys):
    path, texts = str(tmp_path / "m.sortal"), ["t0x1 t0x2", "zzz", "t1x1 t1x2", ""]
    sortal.train(*single_label(), **QUICK).save(path)
    data, expected = str(write_csv(tmp_path / "new.csv", id="abcd", text=texts)), [None, [UNKNOWN], None, [EMPTY]]

    def printed(*arguments):
        assert run(list(arguments)) == 0
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    for flags in ([], ["--rank", "cards"]):
        records = sorted(printed("predict", path, data, "--json", *flags), key=lambda record: record["row"])
        assert [record.get("notes") for record in records] == expected
        assert "notes" not in records[0]
    assert [printed("explain", path, "--json", f"--string={text}")[0].get("notes") for text in texts] == expected
    assert run(["explain", path, "--string", "zzz"]) == 0
    assert UNKNOWN in capsys.readouterr().out
    client = TestClient(make_app(WatchedModel(path, print), Limits(max_body=5000, max_batch=10), None))
    assert [
        one.get("notes") for one in client.post("/predict", json={"texts": texts}).json()["predictions"]
    ] == expected
    assert "notes" in client.get("/openapi.json").json()["components"]["schemas"]["Prediction"]["properties"]
