import json

import numpy as np
import pytest

import sortal
from sortal.cli.main import run
from sortal.targets.registry import KINDS
from tests.extending.grades import ORDER
from tests.made_up import write_csv

SPLIT = "opinions are split"
"""A text whose likeliest grade is at one end, and whose median is in the middle."""


GRADES = [*ORDER * 40, *["poor"] * 48, *["fair"] * 30, *["good"] * 42]
TEXTS = [f"a {grade} stay" for grade in GRADES[:120]] + [SPLIT] * 120


@pytest.fixture
def files(monkeypatch, tmp_path):
    monkeypatch.setitem(KINDS, "grades", "tests.extending.grades:GRADES")
    return str(write_csv(tmp_path / "rows.csv", text=TEXTS, label=GRADES)), str(tmp_path / "grades.sortal")


@pytest.mark.filterwarnings("ignore::sortal.SortalWarning")
def test_one_file_and_one_line_add_a_kind_of_target_to_python(files):
    data, path = files
    sortal.train(data, task="grades", threads=1).save(path)
    model = sortal.load(path)
    assert (model.task, tuple(model.labels)) == ("grades", ORDER)
    assert model.predict(["a poor stay", "a good stay", SPLIT]) == ["poor", "good", "fair"]
    assert ORDER[np.argmax(model.predict_proba([SPLIT]))] != "fair"

    steps = np.mean([abs(ORDER.index(a) - ORDER.index(b)) for a, b in zip(model.predict(TEXTS), GRADES, strict=True)])
    found = model.evaluate(data)
    assert found.metric == "closeness"
    assert (found.mean_steps_off, found.closeness) == pytest.approx((steps, 1 - steps / 2))
    low, high = found.intervals["mean_steps_off"]
    assert low < steps < high


def test_the_command_line_trains_predicts_and_evaluates_with_it(files, capsys):
    data, path = files

    def printed(*arguments):
        assert run([*arguments, "--threads", "1"]) == 0
        return capsys.readouterr().out

    trained = json.loads(printed("train", data, "--task", "grades", "--metric", "closeness", "-o", path, "--json"))
    assert trained["task"] == "grades"
    assert trained["estimate"]["mean_steps_off"] == pytest.approx(0.4, abs=0.1)
    assert "fair" in printed("predict", path, data).splitlines()[-1]
    report = printed("evaluate", path, data)
    assert "Closeness" in report
    assert "Mean steps off" in report


def test_a_model_of_an_unknown_kind_is_refused_by_name(files, monkeypatch):
    data, path = files
    sortal.train(data, task="grades", method="llsf", threads=1).save(path)
    monkeypatch.delitem(KINDS, "grades")
    with pytest.raises(sortal.InputError, match="Unknown task 'grades'"):
        sortal.load(path)
