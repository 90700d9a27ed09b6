import pytest

import sortal
from sortal.cli.main import run
from tests.made_up import GRADES, QUICK, form, write_csv

pytestmark = pytest.mark.filterwarnings("ignore::sortal.SortalWarning")


@pytest.fixture(scope="module")
def model():
    options = {"order": GRADES, "cost": {("yes", "no"): 2}}
    return sortal.train(form(), target=["area,topic", "mood", "urgent"], **options, **QUICK)


def test_a_question_cannot_be_used_as_a_feature():
    with pytest.raises(sortal.InputError, match="'urgent' is a question"):
        sortal.train(form(), target=["mood", "urgent"], use="urgent")


def test_a_stray_cell_among_grades_is_refused_by_name():
    rows = form()
    rows["mood"][4] = "so-so"
    with pytest.raises(sortal.InputError, match="'so-so' is not among the grades"):
        sortal.train(rows, target=["mood", "urgent"], order=GRADES, use="text")


def test_evaluate_scores_the_questions_that_the_file_answers(model):
    rows = form(60, seed=1) | {"urgent": [""] * 60}
    del rows["mood"]
    with pytest.warns(sortal.SortalWarning, match="Left out 'mood', 'urgent'"):
        assert list(model.evaluate(rows).to_dict()["targets"]) == ["topic"]
    with pytest.raises(sortal.InputError, match="has no answer to"):
        model.evaluate({"text": rows["text"]})


@pytest.mark.parametrize("name", ["topic", "mood", "urgent"])
def test_one_question_is_trained_again_alone(model, name):
    again = sortal.train(form(seed=1), like=model[name])
    assert (again.labels, again.training.columns) == (model[name].labels, model[name].training.columns)


def test_a_comma_in_a_question_s_name_gets_advice_that_works():
    rows = {"text": form()["text"], "Well, then?": form()["urgent"]}
    with pytest.raises(sortal.InputError, match="by its position"):
        sortal.train(rows, target="Well, then?")
    assert list(sortal.train(rows, target="2", **QUICK).labels) == ["no", "yes"]


def test_no_column_of_answers_replaces_another(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rows = form() | {"topic_1": form()["urgent"]}
    sortal.train(rows, target=["area,topic", "topic_1"], use="text", **QUICK).save("m.sortal")
    assert run(["predict", "m.sortal", "--string", "t1x1", "--top", "2"]) == 2
    assert "Two columns would be named 'probability_topic_1'" in capsys.readouterr().err


def test_compare_reads_the_paths_of_a_file_of_answers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, seed in (("rows.csv", 0), ("test.csv", 1)):
        write_csv(tmp_path / name, **{column: form(seed=seed)[column] for column in ("text", "area", "urgent")})
    sortal.train("rows.csv", target="area,urgent", **QUICK).save("m.sortal")
    assert run(["predict", "m.sortal", "test.csv", "-o", "own.csv"]) == 0
    found = sortal.compare(test="test.csv", model="m.sortal", predictions={"own": "own.csv"}).to_dict()
    first, second = (one["accuracy"] for one in found["results"])
    assert first == second > 0.8
