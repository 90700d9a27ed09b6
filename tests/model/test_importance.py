import json
from dataclasses import replace

import numpy as np
import pytest

import sortal
from sortal.cli.main import run
from sortal.results.importance import ColumnEffect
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


def with_known_effects(rows, seed):
    random = np.random.default_rng(seed)
    names = ["strong", "middling", "weak", *(f"noise{at}" for at in range(6))]
    columns = dict(zip(names, random.normal(size=(len(names), rows)), strict=True))
    plan = random.choice(["monthly", "yearly", "family"], rows)
    odds = columns["strong"] + 0.6 * columns["middling"] + 0.3 * columns["weak"] + 2.0 * (plan == "monthly")
    return columns | {"plan": plan, "label": np.where(odds + random.logistic(size=rows) > 1, "yes", "no")}


@pytest.mark.parametrize("seed", range(4))
def test_a_weak_column_outranks_noise_under_any_seed_and_noise_says_so(seed):
    ranking = sortal.train(with_known_effects(1500, 0), method="logistic", seed=seed).explain(columns=True)
    names, (real, rest) = [one.name for one in ranking.columns], (ranking.columns[:4], ranking.columns[4:])
    assert (set(names[:2]), names[2:4]) == ({"plan", "strong"}, ["middling", "weak"])
    assert all(0 < one.interval[0] < one.importance < one.interval[1] and not one.noise for one in real)
    assert all(one.interval[0] <= 0 and one.noise and not (one.direction or one.effects) for one in rest)
    assert (repr(ranking).count("cannot be told from noise"), "95% interval" in repr(ranking)) == (6, True)
    assert ranking.to_frame()["low"][0] == ranking.to_dict()["columns"][0]["interval"][0]


@pytest.mark.filterwarnings("ignore::sortal.SortalWarning")
def test_the_interval_holds_the_rise_that_many_rows_give():
    model, many = sortal.train(with_known_effects(500, 0), method="logistic"), with_known_effects(20_000, 1)

    def loss(rows):
        return -np.log(model.predict_proba(rows)[np.arange(20_000), (rows["label"] == "yes").astype(int)]).mean()

    truth = {name: loss(many | {name: many[name][::-1]}) - loss(many) for name in ("strong", "weak", "plan")}
    draws = [model.explain(with_known_effects(300, seed), columns=True, threads=1).columns for seed in range(2, 22)]
    held = [one.interval[0] <= truth[one.name] <= one.interval[1] for own in draws for one in own if one.name in truth]
    assert np.mean(held) >= 0.88


@pytest.mark.filterwarnings("ignore::sortal.SortalWarning")
def test_repeated_rows_of_a_group_do_not_narrow_the_interval():
    rows = with_known_effects(200, 0) | {"who": np.arange(200)}
    repeated = {name: np.repeat(cells, 6) for name, cells in rows.items()}
    models = (sortal.train(data, method="logistic", group="who") for data in (rows, repeated))
    once, often = (next(one for one in model.training.importance if one.name == "strong") for model in models)
    assert np.ptp(often.interval) > 0.7 * np.ptp(once.interval)


@pytest.mark.filterwarnings("ignore::sortal.SortalWarning")
@pytest.mark.parametrize("method", ["logistic", "trees"])
def test_effects_are_the_partial_dependence_with_correlated_columns_and_rare_categories(method):
    random = np.random.default_rng(0)
    plan = random.choice(["basic", "gold", "trial", "staff"], 2000, p=[0.6, 0.2, 0.185, 0.015])
    spend = random.normal(size=2000) + 4 * (plan == "gold")  # Gold's own rows are all but sure, whatever their plan.
    twin, flag = spend + 0.5 * random.normal(size=2000), (random.random(2000) < 0.3) * 1.0
    odds = 1.5 * spend + flag - 2 * (plan == "gold") + 2 * (plan == "trial") + 3 * (plan == "staff")
    rows = {"plan": plan, "spend": spend, "twin": twin, "flag": flag}
    model = sortal.train(rows, np.where(odds + random.logistic(size=2000) > 1, "yes", "no"), method=method, threads=1)
    found = {one.name: one for one in model.training.importance if one.direction}
    assert (set(found) >= {"plan", "spend", "flag"}, set(found["plan"].values)) == (True, set(plan))
    for name, one in found.items():
        label = model.labels.index(one.label)
        slow = [model.predict_proba(rows | {name: np.full(2000, value)})[:, label].mean() for value in one.values]
        assert one.effects - np.mean(one.effects) == pytest.approx(slow - np.mean(slow), abs=0.025)


def test_the_stored_curves_give_away_no_row():
    random = np.random.default_rng(0)
    amount, account = random.lognormal(8, 1, 150), 4111_2222_3333_0000 + random.permutation(9000)[:150]
    town = [*["north", "south"] * 73, "Hidden", "Hidden", "Lone", "Apart"]
    odds = np.log(amount) - 8 + (account - account.mean()) / 2500 + np.tile([1, -1], 75)
    rows = {"amount": amount, "account": account.astype(float), "town": town, "label": odds > 0}
    model = sortal.train(rows, method="logistic", numeric="account", categorical="town")
    found = {one.name: one for one in model.training.importance}
    assert (found["town"].values, found["account"].values) == (["north", "south"], ())
    points = found["amount"].values
    assert all(amount.min() < point < amount.max() and point == float(f"{point:.3g}") for point in points)
    assert len(points) == 9


def test_a_rare_flag_has_a_curve():
    random = np.random.default_rng(0)
    flag, size = np.arange(1500) < 25, random.normal(size=1500)
    rows = {"flag": 7.5 * flag, "size": size, "label": size + 8 * flag + random.logistic(size=1500) > 2}
    found = sortal.train(rows, method="logistic", numeric="flag").training.importance
    assert [(one.direction, one.values) for one in found if one.name == "flag"] == [("rises", [0, 7.5])]


def test_intervals_are_saved_and_older_models_print_without_them(model, tmp_path):
    model.save(tmp_path / "m.sortal")
    before, after = (one.explain(columns=True) for one in (model, sortal.load(tmp_path / "m.sortal")))
    assert [one.interval for one in after.columns] == [one.interval for one in before.columns]
    older = sortal.load(HERE / "format-2/table-blend.sortal")
    older.training = replace(older.training, importance=[ColumnEffect("age", 0.2, "rises", "a", [1, 2], [-0.1, 0.1])])
    assert "no intervals" in repr(older.explain(columns=True))
    assert older.explain(columns=True).to_dict()["columns"][0]["interval"] is None
    assert "What the model relies on" in older.training.to_html()
