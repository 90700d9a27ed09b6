import json

import pytest
from fastapi.testclient import TestClient

import sortal
from sortal.cli.main import run
from sortal.methods.registry import LOCATIONS
from sortal.scorers.registry import SCORERS
from sortal.server.app import Limits, make_app
from sortal.server.watching import WatchedModel
from tests.made_up import single_label, write_csv


def test_one_file_and_two_lines_add_a_classifier_everywhere(monkeypatch, tmp_path, capsys):
    monkeypatch.setitem(LOCATIONS, "toy", "tests.extending.toy:TOY")
    monkeypatch.setitem(SCORERS, "toy", "tests.extending.toy:MeansScorer")

    texts, labels = single_label()
    data, path = str(write_csv(tmp_path / "rows.csv", text=texts, label=labels)), str(tmp_path / "toy.sortal")
    assert run(["train", data, "--method", "toy", "--set", "smoothing=1,2", "-o", path, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["estimate"]["accuracy"] > 0.9

    compared = sortal.compare(data, method=["toy", "nb"], model=path)
    assert {system.method for system in compared.results} == {"toy", "nb", path}

    model = sortal.load(path)
    assert model.predict(["t1x1 t1x2 w3"]) == ["cards"]
    (reasons,) = model.explain("t1x1 t1x2 w3").reasons
    assert reasons.contributions[0].name.startswith("t1x")
    assert reasons.rest == pytest.approx(0, abs=1e-6)
    assert all(model.explain().terms.values())  # It ranks none itself, so these are the typical ones.

    with TestClient(make_app(WatchedModel(path, print), Limits(max_body=5000, max_batch=10), None)) as client:
        (answer,) = client.post("/predict", json={"texts": ["t2x1 t2x2"], "explain": True}).json()["predictions"]
    assert answer["labels"] == ["travel"]
    assert answer["explanation"]["reasons"][0]["contributions"]
