"""Rows whose structure would flatter an estimate, and ordinary rows that must be left alone."""

import json
import re
import shlex

import numpy as np
import pytest

import sortal
from benchmarks import structures
from benchmarks.structures import World
from sortal.estimators import AutoClassifier
from tests.cli.test_warnings import churn, trained
from tests.made_up import QUICK, multi_label, single_label, write_csv, write_jsonl

pytestmark = pytest.mark.filterwarnings("ignore::sortal.SortalWarning")


def world(seed=0, rows=500, **form):
    made = World(seed, **form)
    made.rows = rows
    return made


def columns_of(rows):
    return {name: [row[name] for row in rows] for name in rows[0]}


def kinds(model):
    return [one.kind for one in model.estimate.inferred]


def visits(name="patient", cell="P{entity}", entities=80, each=5):
    random, owners = np.random.default_rng(0), np.repeat(np.arange(entities), each)
    numbers = random.normal(size=(entities, 6))[owners] + random.normal(0, 0.1, (len(owners), 6))
    names = [cell.format(entity=one, row=row, day=one % 28 + 1, hour=one // 28) for row, one in enumerate(owners)]
    columns = {f"x{at}": column for at, column in enumerate(numbers.T)}
    age, label = random.integers(20, 80, entities)[owners], random.choice(["a", "b"], entities)[owners]
    return {name: names, **columns, "age": age, "label": label}


@pytest.mark.parametrize(
    ("name", "cell", "group"),
    [
        ("seen", "2024-01-{day:02} {hour:02}:00", "seen"),
        ("SampleID", "{entity}_{row}", "SampleID_*"),
        ("patient", "P{entity}", "patient"),
        ("case", "{entity}", "case"),
    ],
)
def test_repeated_entities_are_held_out_whole_unless_that_is_turned_off(cli, tmp_path, name, cell, group):
    path = write_csv(tmp_path / "visits.csv", **visits(name, cell))
    ran = cli("train", path, "--method", "knn", "--set", "k=3")
    estimate = sortal.load(tmp_path / "visits.sortal").estimate
    assert estimate.on_known_groups > 0.85 > 0.65 > estimate.accuracy
    assert f"grouped by {group!r} (inferred)" in estimate.scheme
    _, inferred, known, *_ = ran.out.split("\n\n")
    assert inferred.endswith("; --group none turns that off.")
    assert f"{estimate.on_known_groups:.1%}" in known
    assert "group='none' turns that off" in " ".join(repr(estimate).split())
    assert "look like codes" not in ran.err or name == "case"
    plain = trained(cli, path, "--method", "knn", "--group", "none", "--time", "none")
    assert plain["estimate"]["accuracy"] > 0.85
    assert trained(cli, path, "--like", "visits.sortal")["estimate"]["scheme"] == plain["estimate"]["scheme"]


def test_an_entitys_age_is_no_code(cli, tmp_path):
    assert "look like codes" not in cli("inspect", write_csv(tmp_path / "a.csv", **visits(entities=150, each=8))).err


def test_every_face_respects_inferred_groups(cli, tmp_path):
    path = write_csv(tmp_path / "visits.csv", **(columns := visits()))
    compared = cli("compare", path, "--method", "knn", "--json")
    assert "'patient' (inferred)" in json.loads(compared.out)["scheme"]
    assert "--group none" in compared.err
    assert "--group none" in cli("audit", path, "--method", "knn").err
    assert (
        len(sortal.audit(path, method="knn").suspects)
        > 100
        > len(sortal.audit(path, method="knn", group="none").suspects)
    )
    cli("train", path, "--method", "knn", "--report", "a.html")
    assert "Rows come in groups" in (tmp_path / "a.html").read_text()
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(columns)
    assert AutoClassifier("knn").fit(frame.drop(columns="label"), frame["label"]).model_.estimate.accuracy < 0.65


@pytest.mark.parametrize(
    ("name", "group", "most"), [("police-force", "response_datetime", 0.68), ("mice-protein", "MouseID_*", 0.8)]
)
def test_repeats_in_public_tables(shared, name, group, most):
    estimate = sortal.train(shared / f"data/tables/{name}/all.csv.gz", method="logistic").estimate
    assert (estimate.inferred[0].name, estimate.accuracy < most) == (group, True)


@pytest.mark.parametrize(
    ("maker", "form", "kind", "off"),
    [
        (structures.entities, {"as_text": True}, "groups", {"group": "none"}),
        (structures.drifting, {}, "time", {"time": "none"}),
        (structures.drifting, {"as_text": True}, "time", {"time": "none"}),
        (structures.sorted_by_class, {}, "reference", {"known": "entry"}),
    ],
)
def test_the_headline_is_the_score_on_new_rows(maker, form, kind, off):
    old, new = maker(world(1, 800, **form))
    method = QUICK if form else {"method": "trees"}
    model, flattered = sortal.train(old, **method), sortal.train(old, **method, **off)
    assert (kinds(model), kinds(flattered)) == ([kind], [])
    assert model.estimate.intervals["accuracy"][0] < model.evaluate(new).accuracy
    assert flattered.estimate.accuracy > model.estimate.accuracy + 0.05


@pytest.mark.parametrize(("maker", "kind"), [(structures.copied, "copies"), (structures.interpolated, "interpolated")])
def test_over_sampled_coin_flips_score_at_chance(maker, kind):
    made = world(classes=2)
    made.width, made.weights = 5, np.zeros((5, 2))
    model = sortal.train(maker(made)[0], method="trees")
    assert kinds(model) == [kind]
    assert "over-sampling" in repr(model)
    assert model.estimate.roc_auc < 0.65


def test_rows_that_line_up_since_their_other_columns_stand_still_are_kept():
    random = np.random.default_rng(0)
    rows, labels = random.normal(size=(3000, 5)).round(3), random.choice(["up", "down"], 3000)
    rows[(labels == "up") & (random.random(3000) < 0.8), 2:] = 0.5
    assert not kinds(sortal.train(rows, labels, method="logistic"))


@pytest.mark.parametrize("kind", structures.WITHOUT_STRUCTURE)
def test_ordinary_rows_train_as_if_nothing_were_inferred(kind):
    old, new = kind[0](world(as_text=kind[1]))
    model, plain = (sortal.train(old, method="logistic", **off) for off in ({}, {"group": "none", "time": "none"}))
    assert not kinds(model)
    if "reference" in old[0]:  # It only counts the rows, so it is left out.
        assert model.evaluate(new).accuracy > plain.evaluate(new).accuracy - 0.01
    else:
        assert np.array_equal(model.predict_proba(new[:50]), plain.predict_proba(new[:50]))


@pytest.mark.parametrize(
    ("maker", "kind"), [(structures.entities, "groups"), (structures.sorted_by_class, "reference")]
)
def test_shards_are_diagnosed_on_the_sample(tmp_path, maker, kind):
    old, new = maker(world(1, 3000, as_text=True))
    model = sortal.train(write_jsonl(tmp_path / "rows.jsonl", **columns_of(old)), memory="4MB", **QUICK)
    assert ("rows_to_choose_settings" in model.training.facts, kinds(model)) == (True, [kind])
    assert model.estimate.accuracy < model.evaluate(new).accuracy + 0.08


@pytest.mark.parametrize("leak", ["empty", "zero", "value", "number", "text", "comment", "rank"])
def test_a_score_that_hinges_on_one_column_stops_with_both_figures_and_both_remedies(cli, tmp_path, leak):
    columns, random = churn(), np.random.default_rng(1)
    left = (columns["label"] == "yes") ^ (random.random(400) < 0.025 * (leak != "number"))
    fees = random.integers(10, 500, 400).astype(str)
    cells = {
        "empty": np.where(left, fees, ""),
        "zero": np.where(left, fees, "0"),
        "value": np.where(left, "closed", "open"),
        "comment": np.where(left, "the case was passed on to the team for leavers", "the case is still open with us"),
        "number": left * 10 + random.random(400),
        "text": np.where(left, single_label(400)[0], ""),
        "rank": np.argsort(np.argsort(random.random(400) - left)),
    }
    path = write_csv(tmp_path / "a.csv", **columns, **{"after it": cells[leak]})
    stopped = cli("train", path, "--method", "logistic")
    having, lacking = map(float, re.findall(r"([\d.]+)%", stopped.err))
    assert (stopped.status, having > 92, lacking < 85, (tmp_path / "a.sortal").exists()) == (2, True, True, False)
    ignoring, knowing = (
        trained(cli, path, "--method", "logistic", *shlex.split(advice))
        for advice in re.findall(r"--\w+ '.*?'", stopped.err)
    )
    assert ignoring["estimate"]["accuracy"] < 0.85 < knowing["estimate"]["accuracy"]
    assert ignoring["warnings"] == knowing["warnings"] == []


@pytest.mark.parametrize("job", [sortal.train, sortal.compare, sortal.audit])
def test_every_job_stops_before_its_search(job):
    columns, stages = churn(), []
    with pytest.raises(sortal.InputError, match=r"ignore='closed'.*known='closed'") as stopped:
        job(columns | {"closed": columns["label"] == "yes"}, progress=lambda stage, *_: stages.append(stage))
    assert (stopped.value.option, stopped.value.column) == ("known", "closed")
    assert not any("logistic" in stage for stage in stages)


@pytest.mark.parametrize("shape", ["sorted by an amount", "many zeros", "tight proportions", "a strong category"])
def test_what_only_resembles_structure_is_left_alone(shape):
    random = np.random.default_rng(0)
    label, cells = random.random(400) < 0.5, random.normal(size=(3, 400))
    if shape == "sorted by an amount":
        cells[0] = np.sort(random.integers(20_000, 120_000, 400))
        label = cells[0] + random.normal(0, 20_000, 400) > 70_000
    elif shape == "many zeros":
        cells[:, label & (random.random(400) < 0.7)] = 0
    elif shape == "tight proportions":
        cells[1:, label] = cells[0, label] + 0.03 * cells[1:, label]
    columns = {f"x{at}": own.round(2) for at, own in enumerate(cells)} | {"label": label}
    columns |= {"kind": np.where(label ^ (random.random(400) < 0.08), "p", "q")} if shape == "a strong category" else {}
    model = sortal.train(columns, method="logistic")
    assert (kinds(model), model.training.rows, "ignored" in model.training.columns.values()) == ([], 400, False)


def test_a_numbered_entity_is_found_in_a_shuffled_file():
    random = np.random.default_rng(1)
    columns = {"mrn": random.permutation(9000)[:80].repeat(5), "x": random.random(400), "label": visits()["label"]}
    order = random.permutation(400)
    assert kinds(sortal.train({name: cells[order] for name, cells in columns.items()}, method="trees")) == ["groups"]


def test_months_written_as_text_are_an_order():
    old, _ = structures.drifting(world(1, 800))
    ranks = np.argsort(np.argsort([row.pop("created") for row in old])) // 34
    rows = structures.with_column(old, "month", [f"{2020 + one // 12}-{1 + one % 12:02}" for one in ranks])
    assert "ordered by 'month' (inferred)" in sortal.train(rows, method="logistic").estimate.scheme


def test_a_telling_column_that_the_score_does_not_hinge_on_draws_a_warning():
    texts, labels = multi_label()
    with pytest.warns(sortal.SortalWarning, match="'queue' gives the label 'tag1' away"):
        sortal.train(
            {"text": texts, "queue": ["x" if "tag1" in row else "y" for row in labels], "labels": labels}, **QUICK
        )


def test_measurements_and_matrices_never_stop():
    from sklearn.datasets import load_iris

    iris = load_iris(as_frame=True)
    assert not kinds(sortal.train(iris.frame, method="lda"))
    cells = np.random.default_rng(0).normal(size=(300, 4))
    cut = sortal.train({"x": cells[:, 0], "z": cells[:, 1], "label": cells[:, 0] > 0}, method="lda")
    assert [warning.kind for warning in cut.training.warnings] == ["leak"]
    assert sortal.train(cells, cells[:, 0] > 0, method="lda").estimate.accuracy > 0.9


def test_public_tables_stop_or_do_not(cli, shared):
    assert "--known reservation_status" in cli("train", shared / "data/tables/hotel-bookings/all.csv.gz").err
    titanic = cli("train", shared / "data/tables/titanic/train.csv.gz", "--method", "logistic")
    assert (titanic.status, "--ignore" in titanic.out + titanic.err) == (0, False)


def test_a_comparison_gives_auto_the_recipe_and_the_figure_of_train():
    texts, labels = single_label(300, noise=0.4)
    random = np.random.default_rng(0)
    rows = {"text": texts, **{f"n{at}": random.normal(size=300) for at in range(6)}, "label": labels}
    model = sortal.train(rows)
    auto = next(one for one in sortal.compare(rows, method=["auto", "llsf"]).results if one.method == "auto")
    assert auto.accuracy == model.estimate.accuracy
