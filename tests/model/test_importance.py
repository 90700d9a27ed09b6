import json

import numpy as np
import pytest

import sortal
from sortal.cli.main import run
from tests.compatibility.keep import HERE
from tests.made_up import QUICK, single_label, write_csv


def simulated(rows, seed):
    """`shadow` and `follower` only move with `up`. `masked` lowers the odds, though alone it seems to raise them."""
    random = np.random.default_rng(seed)
    up, down, hump, noise, *own = random.normal(size=(7, rows))
    shadow, follower, masked = (r * up + (1 - r * r) ** 0.5 * its for r, its in zip((0.9, 0.6, 0.7), own, strict=True))
    plan = random.choice(["gold", "basic", "trial"], rows)
    odds = 2.5 * up - 1.2 * masked - 1.2 * down - 0.9 * hump**2 + 1.5 * (plan == "trial") - (plan == "gold")
    columns = {"up": up, "down": down, "hump": hump, "noise": noise, "shadow": shadow, "follower": follower}
    return columns | {
        "masked": masked,
        "plan": plan,
        "label": np.where(odds + random.logistic(size=rows) > 0, "yes", "no"),
    }


@pytest.fixture(scope="module", params=[0, 1])
def model(request):
    return sortal.train(simulated(3000, request.param), positive="yes")


@pytest.mark.parametrize("data", [None, simulated(3000, 9)], ids=["in training", "on new rows"])
def test_the_right_columns_and_directions_are_found_among_correlated_ones(model, data):
    found = {column.name: column for column in model.explain(data, columns=True).columns}
    real = {"up": "rises", "masked": "falls", "down": "falls", "hump": "mixed", "plan": "varies"}
    assert {name: found[name].direction for name in list(found)[:5]} == real
    assert next(iter(found)) == "up"
    assert max(found[name].importance for name in found.keys() - real) < 0.5 * min(
        found[name].importance for name in real
    )
    assert found["up"].correlated_with == ["shadow"]
    assert "likeliest with trial, and least with gold" in found["plan"].described()


def test_two_copies_of_a_column_share_its_importance_and_neither_looks_useless():
    rows = simulated(1500, 0)
    alone, twice = (
        sortal.train(rows | more, method="logistic").explain(columns=True).columns
        for more in ({}, {"copy": 12 * rows["down"]})
    )
    whole = next(column.importance for column in alone if column.name == "down")
    assert [one.importance for one in twice if one.name in ("down", "copy")] == pytest.approx([whole / 2] * 2, rel=0.25)


def test_the_command_and_the_report_show_it_from_the_saved_model(model, tmp_path, capsys):
    model.save(tmp_path / "m.sortal")
    assert run(["explain", str(tmp_path / "m.sortal"), "--columns", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["columns"][0]["name"] == "up"
    assert (
        run(
            [
                "explain",
                str(tmp_path / "m.sortal"),
                str(write_csv(tmp_path / "new.csv", **simulated(300, 5))),
                "--columns",
            ]
        )
        == 0
    )
    assert "'yes' rises by" in capsys.readouterr().out
    assert "What the model relies on" in sortal.load(tmp_path / "m.sortal").training.to_html()


def test_a_text_counts_as_a_column_and_what_cannot_be_ranked_says_why():
    texts, labels = single_label()
    mixed = sortal.train({"body": texts, "x": np.arange(240) % 7}, labels, **QUICK)
    assert mixed.explain(columns=True).columns[0].name == "body"
    with pytest.raises(sortal.InputError, match="only one text"):
        sortal.train(texts, labels, **QUICK).explain(columns=True)
    released = sortal.load(HERE / "format-1/table-lda.sortal")
    with pytest.raises(sortal.InputError, match="Give labelled rows"):
        released.explain(columns=True)
    rows = {"age": [30, 20, 31, 19] * 9, "plan": ["x"] * 36, "label": ["007", "体育"] * 18}
    assert released.explain(rows, columns=True).columns[0].name == "age"
