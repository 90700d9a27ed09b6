import numpy as np
import pytest

import sortal
from sortal.cli.main import run
from tests.made_up import single_label, write_csv

pytestmark = pytest.mark.filterwarnings("ignore::sortal.SortalWarning")


def rows(seed):
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, 200))
    return {
        "a": a,
        "b": b,
        "w": random.integers(4, size=200),
        "label": np.where(a + random.normal(size=200) > 0, "Yes", "No"),
    }


@pytest.fixture(scope="module")
def models():
    return {
        "plain": sortal.train(rows(0), method="logistic", ignore="w"),
        "weighted": sortal.train(rows(0), method="logistic", weight="w"),
    }


def accuracies(comparison):
    return {system.method: system.evaluation.accuracy for system in comparison.results}


def test_the_order_of_the_models_does_not_decide_whether_rows_are_weighted(models):
    test = rows(1)
    expected = {
        name: np.average(np.equal(model.predict(test), test["label"]), weights=test["w"])
        for name, model in models.items()
    }
    for order in (models, dict(reversed(models.items()))):
        with pytest.warns(sortal.SortalWarning, match="figures are weighted"):
            assert accuracies(sortal.compare(test=test, model=order)) == pytest.approx(expected)


def test_a_models_ranked_predictions_are_joined_though_some_rows_weigh_nothing(models, tmp_path):
    test, ranked = write_csv(tmp_path / "test.csv", **rows(1)), tmp_path / "ranked.csv"
    models["weighted"].save(tmp_path / "m.sortal")
    assert run(["predict", str(tmp_path / "m.sortal"), str(test), "--rank", "Yes", "-o", str(ranked)]) == 0
    found = accuracies(sortal.compare(test=test, model={"model": models["weighted"]}, predictions={"file": ranked}))
    assert found["file"] == found["model"]


def test_a_weight_that_swamps_the_rest_draws_a_notice():
    with pytest.warns(sortal.SortalWarning, match="200 rows tell as much as 1 equal"):
        sortal.train(rows(0) | {"w": [1e6, *[1] * 199]}, method="logistic", weight="w")


def test_columns_are_not_ranked_on_labels_that_the_model_lacks(models):
    with pytest.raises(sortal.InputError, match="knows none of the labels"):
        models["plain"].explain(rows(1) | {"label": ["yes", "no"] * 100}, columns=True)


def test_an_explanation_says_that_a_row_is_unfamiliar_or_that_nothing_favours_a_label():
    model = sortal.train(rows(0), method="logistic", use="a", reject_unfamiliar=0.05)
    assert "unfamiliar" in str(model.explain({"a": 1000}))
    assert "unfamiliar" not in str(model.explain({"a": 0.5}))
    assert model.explain({"a": -1}, for_label="Yes", favouring=True).summary() == "Yes: nothing that favours it"


@pytest.mark.parametrize("method", ["auto", "trees"])
def test_unfamiliar_rows_of_text_beside_columns_with_missing_cells(tmp_path, method):
    random, (texts, _) = np.random.default_rng(0), single_label(300)
    size = random.normal(size=300)
    rows = {"text": texts, "size": np.where(random.random(300) < 0.2, np.nan, size)}
    labels = np.where(np.isnan(rows["size"]) | (abs(size) > 1), "odd", "even")
    sortal.train(rows | {"label": labels}, method=method, reject_unfamiliar=0.1).save(tmp_path / "model")
    model = sortal.load(tmp_path / "model")
    assert model.predict({"text": ["zzz qqq xxx"], "size": [0.0]}) == [None]
    assert model.predict(rows).count(None) < 45
