"""The forecast of `drift` holds, or there is none."""

import json

import numpy as np
import pytest

import sortal
from sortal.metrics.bootstrap import wilson, wilson_size
from tests.known_odds import TABLE, TEXT, numbers, texts
from tests.made_up import write_csv

pytestmark = pytest.mark.filterwarnings("ignore::sortal.SortalWarning")


def rows(count, seed):
    columns = numbers(count, seed)
    return columns | {"plan": np.where(columns.pop("x1") > 0.6, "gold", "basic"), "x1": np.zeros(count)}


@pytest.fixture(scope="module")
def model():
    return sortal.train(rows(1500, 0), **TABLE)


@pytest.mark.parametrize(
    "changed",
    [
        lambda new: {"x0": 30 * new["x0"] + 60},
        lambda new: {"x0": new["x0"] / 30},
        lambda new: {"x0": np.full(len(new["x0"]), np.nan)},
        lambda new: {"plan": np.char.add(new["plan"], " tier")},
    ],
)
def test_rows_unlike_any_in_training_get_no_forecast(cli, tmp_path, model, changed):
    model.save("a.sortal")
    new = rows(400, 1)
    path = write_csv(tmp_path / "new.csv", **new | changed(new))
    found = json.loads(cli("drift", "a.sortal", path, "--json", "--report", "a.html").out)
    assert (found["drifted"], found["expected"], found["expected_interval"]) == (True, None, None)
    for shown in (cli("drift", "a.sortal", path).out, (tmp_path / "a.html").read_text()):
        assert "too unlike the training rows" in " ".join(shown.split())
        assert "should be about" not in shown


def test_a_few_strange_rows_get_none_either(model):
    new = rows(8, 1)
    assert model.drift(new).expected is not None
    assert model.drift(new | {"x0": new["x0"] + 100}).expected is None


def test_texts_in_other_words_get_none():
    model, new = sortal.train(texts(400, 0), **TEXT), texts(300, 1)["text"]
    assert model.drift(new).expected is not None
    assert model.drift([text.replace("w", "v") for text in new]).expected is None


@pytest.mark.parametrize("count", [30, 600])
@pytest.mark.parametrize("strange", [0, 0.12])
def test_the_interval_holds_and_allows_for_some_strange_rows(model, count, strange):
    held = []
    for seed in range(1, 11):
        new = rows(count, seed)
        new["x0"][: int(strange * count)] += 50
        found = model.drift(new)
        low, high = found.expected_interval
        assert low < found.expected < high < low + (0.1 if count > 100 and not strange else 0.6)
        held.append(low <= model.evaluate(new).accuracy <= high)
    assert sum(held) >= 9


def test_the_answers_of_a_model_that_abstains_have_their_own_interval():
    careful, new = sortal.train(rows(1500, 0), **TABLE, min_accuracy=0.92), rows(1000, 1)
    low, high = careful.drift(new).accuracy_when_answered_interval
    assert low < careful.evaluate(new).accuracy_when_answered < high
    found = careful.drift(new | {"x0": new["x0"] + 50})
    assert (found.accuracy_when_answered, found.answered, "should be right" in found.verdict) == (None, 1, False)


def test_the_labels_of_eighteen_answers_are_not_told_from_chance():
    careful, new = sortal.train(numbers(4000, 0), **TABLE, min_accuracy=0.99), numbers(4000, 1)
    answers = np.array(careful.predict(new))
    kept = [*np.flatnonzero(answers == "yes")[:18], *np.flatnonzero(np.equal(answers, None))[:100]]
    batch = {name: cells[kept] for name, cells in new.items()}
    found = careful.drift(batch)
    assert found.label_shift > 0.6
    assert not any("mix of labels" in one.message for one in (*found.warnings, *careful.evaluate(batch).warnings))
    assert "cannot be told from chance in 18 answers" in found.notes[0]


def test_a_wilson_interval_gives_back_its_size():
    assert [wilson_size(rate, wilson(rate, 37)[0]) for rate in (0.2, 1)] == pytest.approx([37, 37])
