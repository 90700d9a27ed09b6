"""A model that abstains, or has a cost or a target, is described by the measure that its rule serves."""

import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import sortal
from sortal.messages import command, option
from sortal.reports.layout import Section, page
from sortal.results.learning_curve import LearningCurve
from sortal.wording.figures import percent
from tests.made_up import QUICK, multi_label, single_label, write_csv

pytestmark = pytest.mark.filterwarnings("ignore::sortal.SortalWarning")
TABLE = {"label": "left", "method": "logistic", "threads": 1}


def customers(rows=800, seed=0):
    random = np.random.default_rng(seed)
    months, plan = random.normal(0, 1, rows), random.choice(["basic", "plus"], rows)
    left = np.where(months + random.normal(0, 1.6, rows) > 1.3, "yes", "no")
    return {"months": months.tolist(), "plan": plan.tolist(), "left": left.tolist()}


@pytest.fixture(scope="module")
def plain():
    return sortal.train(customers(), **TABLE)


@pytest.fixture(scope="module")
def costed():
    return sortal.train(customers(), **TABLE, cost={("yes", "no"): 5}, learning_curve=True)


@pytest.fixture(scope="module")
def careful():
    return sortal.train(customers(), **TABLE, min_accuracy=0.9)


def reopened(model, folder):
    model.save(folder / "again.sortal")
    return sortal.load(folder / "again.sortal")


def test_drift_leads_with_the_answers_of_a_model_that_abstains(careful):
    drift, before = careful.drift(customers(300, 1)), careful.estimate.accuracy_when_answered
    assert f"The model answers {percent(drift.answered)} of them" in drift.verdict
    assert re.search(rf"should be right \(95% interval .+\), against {percent(before)} in training\.$", drift.verdict)
    assert re.search(rf"Accuracy when answered, expected +{before:.4f} ", repr(drift))
    assert "too unlike" in careful.drift(customers(300) | {"months": np.linspace(-9, -5, 300).tolist()}).verdict


def test_few_rows_are_not_said_to_show_no_drift(plain):
    assert plain.drift(customers(10)).verdict.startswith("There are too few rows")


def test_a_comparison_shows_the_figure_that_it_ranks_by(careful, plain):
    found = sortal.compare(test=customers(400, 1), model={"careful": careful, "plain": plain})
    first = found.results[0]
    assert found.score_tables()[0].rows[0][:2] == (first.method, first.accuracy_at_equal_coverage)
    chart = found.to_html().partition("</svg>")[0].partition("<svg")[2]
    assert "Accuracy at equal coverage" in chart
    assert f">{first.accuracy_at_equal_coverage:.3f}<" in chart
    assert "Always guessing the commonest class, 'no'" in found.lead
    assert ("lam=" in repr(found), "Resamples the rows" in repr(found)) == (False, True)
    assert "lam=" in found.details()[0].rows[0][1]
    blend = replace(first, settings={"method": "blend", "lam": 1, "members": "a + b"})
    assert replace(found, results=[blend]).details()[0].rows == [(first.method, "method=blend members=a + b")]


def test_each_drift_warning_of_a_comparison_names_its_model(careful, plain):
    moved = customers(300) | {"months": np.linspace(-9, -5, 300).tolist()}
    found = sortal.compare(test=moved, model={"careful": careful, "plain": plain})
    said = " ".join(warning.message for warning in found.warnings if warning.kind == "drift")
    assert re.findall(r"training data of (\w+)", said) == ["careful", "plain"]


def test_abstentions_are_counted_apart_from_wrong_answers(careful, tmp_path):
    rows = customers(400, 1)
    found, answers = careful.evaluate(rows, by="plan"), careful.predict(rows)
    none = sum(not answer for answer in answers)
    wrong = sum(bool(answer) and answer != truth for answer, truth in zip(answers, rows["left"], strict=True))
    assert np.sum(list(found.misses.values()), axis=0).tolist() == [wrong, none]
    assert f"{wrong} of 400 rows got a wrong answer, and {none} got no answer." in found.to_html()
    own = found.by["plus"]
    assert re.search(rf"plus +{own.rows} +{own.accuracy_when_answered:.4f} .* {own.coverage:.4f}", repr(found))
    assert re.search(r"yes .* {} +{}\n".format(*careful.training.misses["yes"]), repr(reopened(careful, tmp_path)))


def test_a_cost_leads_with_the_mean_cost_beside_the_cheapest_guess(costed, tmp_path):
    for rows, lead in (
        (customers(), reopened(costed, tmp_path).training.headline()),
        (customers(), replace(costed.training, cheapest_guess=None).headline()),
        (customers(300, 1), costed.evaluate(customers(300, 1)).headline()),
    ):
        assert re.search(r"a mean cost of 0\.\d+ \(", lead)
        assert f"'yes', the cheapest guess, costs {rows['left'].count('no') / len(rows['left']):.3g}." in lead


@pytest.mark.parametrize("rule", [{"min_recall": 0.9}, {"min_precision": 0.4}, {"threshold": 0.2}])
def test_a_cut_leads_with_recall_and_precision(rule):
    model = sortal.train(customers(), **TABLE, **rule)
    lead, share = model.training.headline(), customers()["left"].count("yes") / 800
    assert lead.startswith(f"On new rows, expect this model to find {percent(model.estimate.recall)} (")
    assert f"Always answering 'yes' finds them all, and is right for {percent(share)}." in lead
    assert "Sensitivity" not in repr(model)


def test_a_merged_positive_class_is_named(tmp_path):
    data = single_label()
    model = reopened(sortal.train(*data, **QUICK, positive="cards"), tmp_path)
    for result in (model.training, model.evaluate(*data)):
        assert "'positive' stands for 'cards'" in result.headline()


def test_the_learning_curve_says_what_it_leaves_out(costed):
    assert "The curve is measured without the model's costs" in repr(costed)
    assert "The curve is measured without" in costed.training.to_html()
    curve = costed.training.learning_curve
    assert curve.to_frame().rows() == list(zip(curve.sizes, curve.scores, strict=True))


def test_the_next_step_for_a_table_of_outcomes(plain, costed):
    assert "cost={(truth, answer): v} or min_recall=" in repr(plain).splitlines()[-1]
    flat = LearningCurve.of("accuracy", [151, 305, 607, 1200], [0.7947, 0.7807, 0.7893, 0.7933], 1500)
    assert flat.sentence().startswith("The curve has levelled off")
    assert "a new column" in replace(costed.training, learning_curve=flat).parts()[-1]


def test_a_useless_or_missed_target_is_called_so(careful):
    target, estimate = careful.training.target, careful.estimate
    assert f"of little use: it finds only {estimate.sensitivity:.1%} of the 'yes' rows" in repr(careful)
    assert "Next: ask for a lower target." in repr(careful)
    assert "misses the target" in replace(target, rate=0.999).sentence(estimate)
    assert "short of the target" in replace(target, rate=estimate.accuracy_when_answered + 0.002).sentence(estimate)
    assert "the target" not in replace(target, rate=0.5).sentence(estimate)


def test_an_explanation_gives_the_cut(plain, costed, careful):
    row = [{"months": 0.6, "plan": "plus"}]
    (by_cost,), (unsure,), (usual,) = (model.explain(row) for model in (costed, careful, plain))
    assert (by_cost.reasons[0].label, by_cost.reasons[0].cut) == ("yes", pytest.approx(1 / 6))
    assert by_cost.parts()[0].endswith("These costs put its cut at 0.1667.")
    assert f"not above the cut of {careful.training.target.cut:.4f}" in unsure.parts()[0]
    assert (usual.reasons[0].cut, usual.reasons[0].why) == (None, None)
    texts, labels = multi_label()
    for one in sortal.train(texts, labels, **QUICK).explain(texts[:20], for_label="tag0"):
        assert one.reasons[0].assigned == (one.reasons[0].probability > one.reasons[0].cut)


def test_one_figure_has_one_interval(plain):
    assert plain.training.recall_intervals["yes"] == plain.estimate.intervals["sensitivity"]
    found = plain.evaluate(customers(300, 1))
    assert found.per_label["no"].recall_interval == found.intervals["specificity"]


def test_labels_with_few_rows_are_not_called_the_weakest():
    texts, labels = single_label(400, [f"team{number}" for number in range(8)], noise=0.4)
    model = sortal.train(texts, labels, **QUICK)
    assert "No label has 5 rows here" in repr(model.evaluate(texts[:12], labels[:12]))
    kept = [row for row, label in enumerate(labels) if label not in ("team0", "team1")]
    assert "(the last 2 have no rows" in repr(model.evaluate([texts[at] for at in kept], [labels[at] for at in kept]))
    html = model.training.to_html()
    assert (
        html.index("Weakest by F1") < html.index("<h2>Labels") < html.index("<h2>Mistakes") < html.index("<h2>Tuning")
    )


def test_every_table_of_an_evaluation_is_a_frame(plain):
    found = plain.evaluate(customers(300, 1), by="plan")
    assert found.to_frame(table="gains").to_dicts() == found.gains
    assert found.to_frame("pandas", table="by").set_index("value").accuracy["plus"] == found.by["plus"].accuracy
    matrix = found.to_frame("pandas", table="confusion_matrix").set_index("truth")
    assert matrix.loc["yes", "no"] == found.confusion["false_negatives"]
    assert "correlated_with" in plain.explain(columns=True).to_frame().columns
    with pytest.raises(sortal.InputError, match="Did you mean 'gains'"):
        found.to_frame(table="gain")


def test_details_list_every_column():
    random = np.random.default_rng(0)
    model = sortal.train(customers(100) | {f"n{at}": random.random(100).tolist() for at in range(15)}, **TABLE)
    facts = dict(model.training.details()[0].rows)
    assert ("'n14'" in facts["Columns"], facts["Features"].endswith("made from 17 columns")) == (True, True)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: sortal.load("nope.sortal"), "make one with sortal.train."),
        (lambda: sortal.compare(test=customers(50)), "Give data to train the methods on, or test= with model="),
        (lambda: sortal.train(customers(), **TABLE, cost={("a", "no"): 2}), "Unknown class for cost= 'a'."),
        (lambda: sortal.train(customers(), **TABLE, positive="a"), "Unknown positive label 'a'."),
        (lambda: sortal.train(customers(), label="a"), "Unknown label column 'a'."),
    ],
)
def test_python_hears_of_no_commands(call, words):
    with pytest.raises(sortal.InputError, match=re.escape(words)):
        call()


def test_a_report_sets_commands_as_code_and_leaves_the_user_s_words():
    said = "Try " + command("audit", "sortal.audit") + " or " + option("encoder") + " on '`sortal x` <b>'."
    for flags, first, second in ((True, "sortal audit", "--encoder"), (False, "sortal.audit", "encoder=")):
        html = page("A", "B", [Section("C", [said])], flags=flags)
        assert f"<p>Try <code>{first}</code> or <code>{second}</code> on &#39;`sortal x` &lt;b&gt;&#39;.</p>" in html


def test_a_warning_shows_once_where_both_streams_are_one(plain, tmp_path):
    plain.save(tmp_path / "a.sortal")
    command = [sys.executable, "-m", "sortal", "evaluate", "a.sortal", write_csv(tmp_path / "a.csv", **customers())]
    joined = subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=True)
    apart = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
    assert [text.count(b"also occur") for text in (joined.stdout, apart.stdout, apart.stderr)] == [1, 1, 1]
