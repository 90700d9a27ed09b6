"""Drift, training again, and the check before a release."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.metrics import average_precision_score, roc_auc_score

import sortal
from sortal.drift.expectation import Expectation
from sortal.metrics.significance import sign_test
from sortal.targets.kinds import SINGLE_LABEL
from tests import known_odds
from tests.cli.test_warnings import FAST, churn, trained
from tests.made_up import QUICK, multi_label, single_label, write_csv, write_jsonl

pytestmark = pytest.mark.filterwarnings("ignore::sortal.SortalWarning")


@pytest.fixture
def table_model(cli, tmp_path):
    trained(cli, write_csv(tmp_path / "churn.csv", **churn(600)), "--method", "logistic")
    return "churn.sortal"


def notices(ran):
    return [line for line in ran.err.splitlines() if "do not sort by it" not in line]


@pytest.mark.parametrize("factor", [30, 1 / 12])
def test_a_changed_unit_draws_one_notice_that_names_the_column(cli, tmp_path, table_model, factor):
    rows = churn(40_000, seed=1)
    assert notices(cli("predict", table_model, write_csv(tmp_path / "same.csv", **rows))) == []
    path = write_csv(tmp_path / "new.csv", months=rows["months"] * factor, plan=rows["plan"])
    (notice,) = notices(cli("predict", table_model, path))
    assert "'months'" in notice
    found = json.loads(cli("drift", table_model, path, "--json", "--report", "drift.html").out)
    assert (found["drifted"], found["rows"], found["columns"][0]["name"]) == (True, 40_000, "months")
    assert [(warning["kind"], warning["columns"]) for warning in found["warnings"]] == [("drift", ["months"])]
    assert 'class="warning"' in (tmp_path / "drift.html").read_text()


@pytest.mark.parametrize("rows", [1, 20, 50, 300])
def test_samples_of_the_same_kind_show_no_drift(table_model, rows):
    model = sortal.load(table_model)
    assert not any(model.drift(churn(rows, seed)).drifted for seed in range(1, 30))


def test_a_renamed_category_and_a_renamed_column_are_named(cli, tmp_path, table_model):
    rows = churn(200, seed=1)
    path = write_csv(tmp_path / "new.csv", months=rows["months"], plan=np.where(rows["plan"] == "a", "basic", "b"))
    assert "'basic' is in 5" in cli("predict", table_model, path).err.replace("in 4", "in 5")
    assert "'a' is gone" in cli("drift", table_model, path).out
    assert "New: 'gold'" in cli("predict", table_model, write_csv(path, months=[3], plan=["gold"])).err
    ran = cli("predict", table_model, write_csv(path, tenure=rows["months"], plan=rows["plan"]))
    assert "rename it back: 'tenure' to 'months'" in ran.err


@pytest.mark.parametrize("metric", ["accuracy", "macro-f1", "roc-auc", "average-precision", "balanced-accuracy"])
def test_the_expected_score_is_near_the_true_one(metric):
    model, new = sortal.train(churn(3000), method="logistic", metric=metric), churn(3000, seed=1)
    assert model.drift(new).expected == pytest.approx(model.evaluate(new).metrics[model.estimate.metric], abs=0.04)


@pytest.mark.parametrize(
    ("metric", "theirs"), [("roc_auc", roc_auc_score), ("average_precision", average_precision_score)]
)
def test_expected_areas_are_those_of_rows_split_by_their_probabilities(metric, theirs):
    chances, expectation = np.random.default_rng(0).beta(1, 3, 2000), Expectation(2, SINGLE_LABEL, metric, 1)
    for part in np.split(np.column_stack([1 - chances, chances]), 4):
        expectation.add(csr_array(part > 0.5), part)
    split = theirs(np.repeat([1, 0], 2000), np.tile(chances, 2), sample_weight=np.append(chances, 1 - chances))
    assert expectation.facts()["metric"] == pytest.approx(split, abs=0.003)


def test_new_topics_and_new_words_are_drift():
    model = sortal.train(*single_label(600), **QUICK)
    assert not model.drift(single_label(300, seed=1)[0]).drifted
    found = model.drift(single_label(300, "abcde", seed=1)[0])
    assert found.drifted
    spam = model.drift([f"{text} unsubscribe" for text in single_label(300, seed=1)[0]])
    assert [(one.word, one.before, one.after) for one in spam.words] == [("unsubscribe", 0, 1)]


def test_lists_of_labels_matrices_and_abstentions():
    tags, (texts, truth) = sortal.train(*multi_label(600, noise=0.03), **QUICK), multi_label(600, seed=1, noise=0.03)
    assert tags.drift(texts).expected == pytest.approx(tags.evaluate(texts, truth).mean_f1, abs=0.05)
    X = np.random.default_rng(0).normal(size=(400, 3))
    careful = sortal.train(X[:200], X[:200, 0] + X[200:, 1] > 0, method="logistic", min_accuracy=0.85)
    assert careful.drift(X[200:]).answered == np.mean([one is not None for one in careful.predict(X[200:])]) < 1
    assert careful.drift(X[200:] + np.array([0, 0, 5])).columns[0].name == "column 3"


@pytest.mark.parametrize("name", ["table-logistic", "table-kde", "text-squared-svm", "mixed", "tags-nb", "matrix"])
def test_a_released_model_gets_what_its_file_allows(name):
    path = Path(__file__).parents[1] / f"compatibility/format-1/{name}.sortal"
    model, inputs = sortal.load(path), json.loads(path.with_suffix(".json").read_text())["inputs"]
    found = model.drift(np.array(inputs) if name == "matrix" else inputs)
    assert 0 <= found.expected <= 1
    assert "holds no summary" in repr(found)
    if name == "table-logistic":
        column = model.pipeline.schema.columns("numeric")[0]
        assert model.drift([row | {column: 1e6} for row in inputs] * 20).warnings[0].columns[0] == column


def test_the_summary_holds_nothing_that_only_one_row_has():
    (texts, labels), ages = single_label(200), np.random.default_rng(0).random(200) * 80
    rows = {"text": ["secret " + texts[0], *texts[1:]], "age": ages, "town": ["Tiny", *["Big"] * 199], "label": labels}
    saved = json.dumps(sortal.train(rows, numeric="age", categorical="town", **QUICK).pipeline.summary.save()[0])
    assert not any(part in saved for part in ("secret", "Tiny", *map(repr, ages.tolist())))


def test_no_rows_to_check(cli, tmp_path, table_model):
    ran = cli("drift", table_model, write_csv(tmp_path / "none.csv", months=[], plan=[]))
    assert (ran.status, "no rows" in ran.err) == (2, True)


def test_several_files_are_read_as_one(cli, tmp_path):
    texts, labels = single_label(noise=0.2)
    whole = trained(cli, write_csv(tmp_path / "all.csv", text=texts, label=labels), *FAST)
    parts = (
        write_csv(tmp_path / "a.csv", text=texts[:99], label=labels[:99]),
        write_jsonl(tmp_path / "b.jsonl", label=labels[99:], text=texts[99:]),
    )
    assert (
        trained(cli, *parts, *FAST)["estimate"] == whole["estimate"] == sortal.train(parts, **QUICK).estimate.to_dict()
    )
    assert "given twice" in cli("train", parts[0], parts[0]).err
    other = write_csv(tmp_path / "c.csv", text=texts[99:], label=labels[99:], note=labels[99:])
    assert "c.csv has the columns" in cli("train", parts[0], other).err
    assert trained(cli, parts[0], other, *FAST, "--ignore", "note")["rows"] == 240


def test_like_repeats_the_options_and_gives_way_to_new_ones(cli, tmp_path):
    rows = churn() | {"region": np.arange(400) % 7, "note": np.arange(400) % 3}
    path = write_csv(tmp_path / "a.csv", **{name.replace("label", "left"): cells for name, cells in rows.items()})
    flags = ["--label", "left", "--categorical", "region", "--ignore", "note", "--method", "svm", "--set", "lam=2"]
    trained(cli, path, *flags, "--min-recall", 0.8, "--confidence", 0.9, "--folds", 3, "--seed", 4, "-o", "old.sortal")
    trained(cli, path, "--like", "old.sortal")
    assert (tmp_path / "a.sortal").read_bytes() == (tmp_path / "old.sortal").read_bytes()
    new = trained(cli, path, "--like", "old.sortal", "--cost", "yes", "no", 4, "--numeric", "region", "--seed", 0)
    assert (new["target"], new["seed"], new["settings"]["lam"]) == (None, 0, 2)
    assert (new["columns"]["region"], new["columns"]["note"]) == ("numeric", "ignored")
    assert sortal.train(path, like="a.sortal", method="lda").training.decision.costs == [("yes", "no", 4)]


def test_like_a_released_model():
    old = sortal.load(Path(__file__).parents[1] / "compatibility/format-1/text-abstaining.sortal")
    assert sortal.train(*single_label(), like=old).training.target.rate == old.training.target.rate


def test_the_learning_curve_rises_then_levels_off(cli, tmp_path):
    texts, labels = single_label(200, [f"c{at}" for at in range(40)])
    curve = trained(
        cli, write_csv(tmp_path / "a.csv", text=texts, label=labels), *FAST, "--learning-curve", "--report", "a.html"
    )["learning_curve"]
    assert curve["sizes"] == [20, 40, 80, 160]
    assert [*curve["scores"], curve["forecast"]] == sorted([*curve["scores"], curve["forecast"]])
    assert "would probably add" in cli("inspect", "a.sortal").out
    assert "Learning curve" in (tmp_path / "a.html").read_text()
    assert sortal.train(*single_label(600), learning_curve=True).training.learning_curve.has_levelled_off
    assert len(sortal.train(churn(), learning_curve=True).training.learning_curve.sizes) == 4


def test_a_release_check_passes_only_what_is_shown_to_be_no_worse(cli, tmp_path):
    texts, labels = single_label(1600, noise=0.1)
    sortal.train(texts[:600], labels[:600], **QUICK).save("good.sortal")
    sortal.train(texts[:600], [label.replace("cards", "travel") for label in labels[:600]], **QUICK).save("bad.sortal")
    check = ("compare", "--test", write_csv(tmp_path / "test.csv", text=texts[600:], label=labels[600:]), "--model")
    failed = cli(*check, "bad.sortal", "--baseline", "good.sortal", "--json", "--report", "a.html")
    assert failed.status == 3
    assert json.loads(failed.out)["release"]["worse_labels"][0]["label"] == "cards"
    assert "Release check failed" in (tmp_path / "a.html").read_text()
    assert cli(*check, "bad.sortal", "--baseline", "good.sortal", "--no-worse-than", 0.5).status == 0
    assert cli(*check, "good.sortal", "--baseline", "bad.sortal").status == 0
    assert cli(*check, "good.sortal", "--baseline", "good.sortal").status == 0
    assert cli(*check, "good.sortal", "--no-worse-than", 0.1).status == 2


def test_a_careful_model_does_not_lose_to_its_twin():
    rows, test = known_odds.texts(500, 0), known_odds.texts(600, 1)
    models = {"careful": sortal.train(rows, **QUICK, min_accuracy=0.95), "plain": sortal.train(rows, **QUICK)}
    found = sortal.compare(test=test, model=models)
    careful, plain = sorted(found.results, key=lambda system: system.method)
    assert found.equal_coverage == careful.coverage < 1 == plain.coverage
    assert careful.accuracy_when_answered == plain.accuracy_at_equal_coverage
    assert "cannot be told apart" in found.verdict
    assert "at equal coverage" in found.to_html()


def test_the_sign_test_counts_a_group_once(tmp_path):
    texts, labels = single_label(60, ("a", "b"))
    rows = {"id": list(range(60)), "text": texts, "label": labels, "author": [row // 10 for row in range(60)]}
    wrong = [{"a": "b", "b": "a"}[label] if row < 20 else label for row, label in enumerate(labels)]
    systems = {name: {"id": rows["id"], "predicted": own} for name, own in (("right", labels), ("wrong", wrong))}
    for options, wins in (({"group": "author"}, 2), ({"ignore": "author"}, 20)):
        found = sortal.compare(test=rows, predictions=systems, **options)
        assert found.test("right", "wrong", "micro-sign").p_value == sign_test(wins, 0)


def test_a_release_check_on_a_ranking_also_judges_the_answers(cli, tmp_path):
    rows, test = churn(1500), write_csv(tmp_path / "test.csv", **churn(1500, seed=1))
    for name, options in (("old", {}), ("same", {}), ("shy", {"min_accuracy": 0.97}), ("cut", {"threshold": 0.99})):
        sortal.train(rows, method="logistic", metric="roc-auc", **options).save(f"{name}.sortal")
    check = ("compare", "--test", test, "--baseline", "old.sortal", "--model")
    assert [cli(*check, f"{name}.sortal").status for name in ("same", "shy", "cut")] == [0, 3, 3]


def test_like_gives_way_to_whatever_is_given_now():
    rows = churn(300) | {"note": [f"n{row % 3}" for row in range(300)], "size": np.arange(300) % 4 + 1}
    old = sortal.train(rows, method="lda", folds=3, seed=4, ignore="note", weight="size")
    again = sortal.train(rows, like=old, method="logistic", folds=5, seed=0, ignore="size")
    assert (again.training.seed, again.estimate.scheme[:6], again.training.columns["size"]) == (0, "5-fold", "ignored")
    assert sortal.train(rows, like=old, use=["note", "plan"]).training.columns["note"] == "categorical"
    assert "note" not in sortal.train({k: v for k, v in rows.items() if k != "note"}, like=old).training.columns
    narrow = sortal.train(rows, method="lda", use=["months", "plan"])
    assert sortal.train(rows, like=narrow, ignore="plan").training.columns["plan"] == "ignored"


def test_a_date_is_named_as_the_user_knows_it_and_one_month_is_no_drift():
    rows = churn(600)
    label = next(name for name in rows if name not in ("months", "plan"))
    days = [f"2024-{row % 12 + 1:02}-{row % 27 + 1:02}" for row in range(600)]
    model = sortal.train(rows | {"on": days}, method="lda", date="on")
    assert not model.drift(churn(600, seed=1) | {"on": [f"2025-01-{row % 27 + 1:02}" for row in range(600)]}).drifted
    closed = [day if answer == rows[label][0] else None for day, answer in zip(days, rows[label], strict=True)]
    with pytest.raises(sortal.InputError, match="ignore='closed'"):
        sortal.train(rows | {"closed": closed}, method="lda", date="closed")
    assert not sortal.train(rows | {"closed": closed}, method="lda", date="closed", ignore="closed").training.warnings


def test_drift_of_a_weighted_model_expects_a_weighted_score():
    def weighted(seed):
        rows = churn(2000, seed)
        label = next(name for name in rows if name not in ("months", "plan"))
        values, counts = np.unique(rows[label], return_counts=True)
        return rows | {"size": np.where((rows[label] == values[counts.argmin()]) & (rows["plan"] == "a"), 9, 1)}

    model = sortal.train(weighted(0), method="logistic", weight="size")
    assert model.drift(weighted(1)).expected == pytest.approx(model.evaluate(weighted(1)).accuracy, abs=0.04)


def test_a_batch_of_one_class_among_many_has_drifted():
    model = sortal.train(*single_label(800, "abcdefgh"), **QUICK)
    assert "The mix of labels has changed" in model.drift(single_label(200, "a", seed=1)[0]).warnings[0].message


def test_a_release_check_judges_the_cost_where_there_is_one(cli, tmp_path):
    sortal.train(churn(800), method="logistic", cost={("yes", "no"): 8}).save("priced.sortal")
    sortal.train(churn(800), method="logistic").save("plain.sortal")
    check = ("compare", "--json", "--test", write_csv(tmp_path / "test.csv", **churn(2000, seed=1)), "--model")
    truth, costs = churn(2000, seed=1)["label"], {}
    for name in ("priced", "plain"):
        wrong = np.array(sortal.load(f"{name}.sortal").predict("test.csv")) != truth
        costs[name] = np.mean(wrong * np.where(truth == "yes", 8, 1))
    failed = cli(*check, "plain.sortal", "--baseline", "priced.sortal")
    release = json.loads(failed.out)["release"]
    assert (failed.status, release["metric"]) == (3, "mean_cost")
    assert release["difference"] == pytest.approx(costs["priced"] - costs["plain"])
    assert cli(*check, "priced.sortal", "--baseline", "plain.sortal").status == 0
    assert cli(*check, "priced.sortal", "--baseline", "plain.sortal", "--metric", "accuracy").status == 3


def test_a_refusal_says_that_an_option_came_from_like():
    old = sortal.train(churn(200) | {"shop": np.arange(200) // 4}, method="lda", group="shop")
    with pytest.raises(sortal.InputError, match=r"group= comes from the model in like="):
        sortal.train(churn(200), like=old)


def test_one_file_may_join_the_labels_that_another_lists(tmp_path):
    texts, labels = multi_label()
    half = len(texts) // 2
    joined = write_csv(tmp_path / "a.csv", text=texts[:half], labels=["|".join(row) for row in labels[:half]])
    listed = write_jsonl(tmp_path / "b.jsonl", text=texts[half:], labels=labels[half:])
    expected = sortal.train(texts, labels, **QUICK).training.label_counts
    assert sortal.train([joined, listed], **QUICK).training.label_counts == expected


def test_files_that_differ_in_their_order_of_dates_say_so(cli, tmp_path):
    first = write_csv(tmp_path / "a.csv", **churn(40), when=["25/03/2024"] * 40)
    second = write_csv(tmp_path / "b.csv", **churn(40), when=["03/26/2024"] * 40)
    assert "rows or files differ in their order" in cli("train", first, second, "--date", "when").err
