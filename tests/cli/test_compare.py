import json

import numpy as np
import pytest

import sortal
from sortal.methods.registry import METHODS
from tests.made_up import QUICK, multi_label, single_label, write_csv, write_jsonl

WORDS = ("--features", "words")


@pytest.fixture
def new_tickets(tmp_path):
    texts, labels = single_label(200, seed=1, noise=0.1)
    return write_csv(tmp_path / "new.csv", id=[f"N{row}" for row in range(200)], body=texts, team=labels), labels


def results_of(ran):
    assert ran.status == 0, ran.err
    found = json.loads(ran.out)
    return found, {result["method"]: result for result in found["results"]}


def test_every_suited_method_runs_on_the_folds_that_train_uses(cli, tickets):
    found, results = results_of(cli("compare", tickets, *WORDS, "--json"))
    assert results.keys() == {"auto", *METHODS}
    accuracies = [result["accuracy"] for result in found["results"]]
    assert accuracies == sorted(accuracies, reverse=True)
    assert results[found["chosen"]]["accuracy"] == accuracies[0]
    alone = json.loads(cli("train", tickets, "--method", "svm", *WORDS, "--json").out)
    assert (results["svm"]["accuracy"], results["svm"]["settings"]) == (
        alone["estimate"]["accuracy"],
        alone["settings"],
    )
    assert list(found["tests"][0]) == ["a", "b", "test", "metric", "difference", "interval", "p_value", "p_holm"]
    assert sum(test["test"] == "bootstrap" for test in found["tests"]) == len(results) * (len(results) - 1) / 2


def test_the_test_file_judges_but_does_not_choose(cli, tickets, new_tickets):
    call = ("compare", tickets, *WORDS, "--method", "llsf", "--method", "logistic", "--json")
    on_folds, _ = results_of(cli(*call))
    on_test, results = results_of(cli(*call, "--test", new_tickets[0]))
    assert (on_test["chosen"], on_test["rows"]) == (on_folds["chosen"], 200)
    assert (
        results["llsf"]["accuracy"]
        == sortal.train(tickets, method="llsf", features="words").evaluate(new_tickets[0]).accuracy
    )


def test_models_and_predictions_are_joined_by_id(cli, model, new_tickets, tmp_path):
    path, labels = new_tickets
    cli("predict", model, path, "-o", "ours.csv")
    shuffled = np.random.default_rng(0).permutation(200)
    write_csv(tmp_path / "oracle.csv", guess=[labels[row] for row in shuffled], ID=[f"N{row}" for row in shuffled])
    call = ["compare", "--test", path, "--model", model.name, "--predictions", "ours=ours.csv"]
    found, results = results_of(cli(*call, "--predictions", "oracle=oracle.csv", "--json"))
    assert (found["chosen"], results["oracle"]["accuracy"]) == (None, 1)
    assert results["ours"]["accuracy"] == results[model.name]["accuracy"] < 1
    assert found["verdict"].startswith("oracle is ahead of")
    assert "cannot be told apart from ours" in cli(*call).out


@pytest.mark.parametrize("name", ["ours.csv", "ours.jsonl"])
def test_our_own_multi_label_predictions_read_back(cli, tmp_path, name):
    texts, labels = multi_label(noise=0.05)
    data = write_jsonl(tmp_path / "tags.jsonl", id=list(range(300)), text=texts, labels=labels)
    sortal.train(data, **QUICK).save("m")
    cli("predict", "m", data, "-o", name)
    _, results = results_of(cli("compare", data, "--model", "m", "--predictions", f"ours={name}", "--json"))
    assert results.keys() == {"m", "ours"}
    assert results["m"]["mean_f1"] == results["ours"]["mean_f1"]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"id": ["N0"], "predicted": ["cards"]}, "no prediction for 199 ids"),
        ({"id": [f"N{row % 200}" for row in range(201)], "predicted": ["cards"] * 201}, "more than one prediction"),
        ({"predicted": ["cards"]}, "Give both an id column"),
        ({"id": ["N0"], "a": ["x"], "b": ["y"]}, "no column named 'predicted'"),
    ],
)
def test_predictions_that_do_not_fit_are_refused(cli, model, new_tickets, tmp_path, columns, message):
    write_csv(tmp_path / "theirs.csv", **columns)
    ran = cli("compare", "--test", new_tickets[0], "--model", model, "--predictions", "theirs=theirs.csv")
    assert (ran.status, message in ran.err) == (2, True)


def test_a_method_that_fails_is_reported_and_the_rest_go_on(monkeypatch):
    monkeypatch.setattr(METHODS["svm"], "held_out", lambda *_: 1 / 0)
    with pytest.warns(sortal.SortalWarning, match="svm failed"):
        found = sortal.compare(*single_label(), test=single_label(seed=1), method=["svm", "llsf"], features="words")
    assert [system.method for system in found.results] == ["llsf"]
    assert found.results[0].accuracy > 0.9
    assert "ZeroDivisionError" in found.failures["svm"]
    assert "Failed" in str(found)


@pytest.mark.parametrize("call", ["compare", "compare --test tickets.csv", "compare tickets.csv --predictions x"])
def test_a_call_with_nothing_to_compare_is_refused(cli, tickets, call):
    assert cli(*call.split()).status == 2


@pytest.mark.parametrize("trains", [True, False])
def test_a_model_with_other_positives_is_refused(tickets, new_tickets, trains):
    model, data = sortal.train(tickets, **QUICK), [tickets] * trains
    with pytest.raises(sortal.InputError, match="what counts as positive"):
        sortal.compare(*data, test=new_tickets[0], model=model, positive="cards")
    merged = sortal.train(tickets, **QUICK, positive="cards")
    found = sortal.compare(*data, test=new_tickets[0], model=merged, positive="cards", method=["nb"] * trains)
    assert all(system.evaluation.accuracy > 0.8 for system in found.results)


def test_without_ids_predictions_are_joined_by_their_row_numbers():
    texts, labels = single_label(60)
    backwards = {"row": list(range(60, 0, -1)), "predicted": labels[::-1]}
    assert sortal.compare(test=(texts, labels), predictions={"x": backwards}).results[0].evaluation.accuracy == 1


def test_repeated_ids_in_another_order_are_noticed():
    (texts, labels), ids = single_label(60), [f"p{row // 2}" for row in range(60)]
    test, backwards = {"id": ids, "text": texts, "label": labels}, {"id": ids[::-1], "predicted": labels[::-1]}
    with pytest.warns(sortal.SortalWarning, match="may be mismatched"):
        sortal.compare(test=test, predictions={"x": backwards})


def test_probabilities_cut_short_are_noticed_where_the_metric_needs_them():
    texts, labels = single_label(60)
    answers = [{"predicted": label, "probabilities": {label: 0.6}} for label in labels]
    with pytest.warns(sortal.SortalWarning, match="Predict with predict_frame"):
        sortal.compare(test=(texts, labels), predictions={"x": answers}, metric="roc-auc")


def test_the_default_recipe_is_compared_and_scores_as_train_does():
    data, test = single_label(150, noise=0.4), single_label(200, noise=0.4, seed=1)
    found = {system.method: system for system in sortal.compare(*data, test=test, method=["auto", "nb"]).results}
    model = sortal.train(*data)
    assert set(found) == {"auto", "nb"}
    assert found["auto"].settings == {"method": model.method, **model.settings}
    assert found["auto"].accuracy == model.evaluate(*test).accuracy
