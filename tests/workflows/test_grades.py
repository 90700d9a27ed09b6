import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

import sortal
from sortal.estimators import AutoClassifier
from tests.made_up import GRADES, QUICK, form

pytestmark = pytest.mark.filterwarnings("ignore::sortal.SortalWarning")
MOOD = {"label": "mood", "use": "text", "order": GRADES}


def table(rows, seed):
    random = np.random.default_rng(seed)
    cells = random.normal(size=(rows, 6))
    return cells, np.rint(8 + cells[:, :3].sum(axis=1) + random.normal(0, 1, rows)).clip(5, 11).astype(int)


def test_the_figures_agree_with_scikit_learn_though_training_lacked_a_grade(tmp_path):
    rows, new = form(), form(seed=1)
    rows["mood"] = [None if mood == "fair" else mood for mood in rows["mood"]]
    sortal.train(rows, **MOOD).save(tmp_path / "model.sortal")
    model = sortal.load(tmp_path / "model.sortal")
    found = model.evaluate(new)
    truth, answers = (np.array([GRADES.index(one) for one in own]) for own in (new["mood"], model.predict(new)))
    assert (model.labels, model.estimate.metric) == (["poor", "good", "great"], "quadratic_kappa")
    assert found.quadratic_kappa == pytest.approx(cohen_kappa_score(truth, answers, weights="quadratic"))
    assert found.mean_absolute_error == pytest.approx(np.abs(truth - answers).mean())
    assert tuple(found.confusion_matrix) == tuple(found.per_label) == GRADES
    assert "mean grade" in model.explain(new["text"][0]).reasons[0].why


def test_the_order_pays_on_a_table_and_numbers_sort_as_numbers():
    new, truth = table(2000, 1)
    plain, graded = (sortal.train(*table(200, 0), order=order) for order in (None, "numeric"))
    kappas = [cohen_kappa_score(truth, np.array(one.predict(new), int), weights="quadratic") for one in (plain, graded)]
    assert graded.labels == [str(grade) for grade in range(5, 12)]
    assert kappas[1] > kappas[0] + 0.02
    assert graded.estimate.quadratic_kappa == pytest.approx(kappas[1], abs=0.08)
    assert ["order='numeric'" in repr(one) for one in (plain, graded)] == [True, False]


@pytest.mark.parametrize("method", ["logistic", "trees"])
def test_an_ordered_fit_rises_with_the_grade_and_its_reasons_add_up(method, tmp_path):
    sortal.train(*table(300, 0), order="numeric", method=method, ordered=1).save(tmp_path / "model.sortal")
    model, rising = sortal.load(tmp_path / "model.sortal"), np.linspace(-1, 1, 3)[:, None] * np.ones(6)
    assert (np.diff(model.predict_proba(rising) @ np.arange(7)) > 1).all()
    (reasons,) = model.explain(rising[:1], top="all")[0].reasons
    (member,) = model.pipeline.members
    scores = member.scorer.scores(member.view.transform(sortal.data.dataset.Dataset("", 1, matrix=rising[:1]), None))[0]
    lead = scores[model.labels.index(reasons.label)] - (
        scores[model.labels.index(reasons.against)] if reasons.against else 0
    )
    assert (reasons.score, reasons.rest) == pytest.approx((lead, 0), abs=1e-4)


def test_ordered_least_squares_is_ridge_on_each_step():
    from sklearn.linear_model import Ridge

    cells, grades = table(100, 0)
    (member,) = sortal.train(cells, grades, order="numeric", method="llsf", lam=2, ordered=1).pipeline.members
    matrix = member.view.transform(sortal.data.dataset.Dataset("", 100, matrix=cells), None)
    design, above = np.c_[matrix.toarray(), np.ones(100)], 2.0 * (grades[:, None] > np.arange(5, 11)) - 1
    expected = Ridge(2, fit_intercept=False).fit(design, above).predict(design)
    assert np.allclose(np.diff(member.scorer.scores(matrix)), expected, atol=0.05)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"order": GRADES[1:]}, "'poor' is not among the grades"),
        ({"order": "numeric"}, "'fair' is no number"),
        ({"order": "poor,poor"}, "different grades"),
        ({"order": None, "metric": "quadratic-kappa"}, "Kappa is for grades"),
        ({"order": None, "method": "svm", "ordered": 1}, "ordered is for grades"),
        ({"task": "multi-label"}, "one class a row"),
    ],
)
def test_what_does_not_fit_the_grades_is_named(options, said):
    with pytest.raises(sortal.InputError, match=said):
        sortal.train(form(), **MOOD | options)


def test_grades_go_with_a_target_a_list_labelling_and_scikit_learn():
    rows = form(600)
    careful = sortal.train(rows, min_accuracy=0.8, **MOOD, **QUICK)
    assert careful.evaluate(form(seed=1)).accuracy_when_answered > 0.78
    assert sortal.train(rows, classes=sorted(GRADES), **MOOD).labels == list(GRADES)
    labeller = sortal.Labeller(rows["text"], order=GRADES)
    for row in range(40):
        labeller.answer(row, rows["mood"][row])
    assert labeller.classes == labeller.train().labels == list(GRADES)
    fitted = AutoClassifier(order=GRADES, **QUICK).fit(rows["text"], rows["mood"])
    assert fitted.model_.estimate.quadratic_kappa > 0.8
    assert fitted.score(rows["text"], rows["mood"]) > 0.75


def test_two_spellings_of_one_number_are_one_grade():
    rows = form()
    stars = [f"{GRADES.index(mood) + 1}{'.0' * (at % 3 == 0)}" for at, mood in enumerate(rows["mood"])]
    assert list(sortal.train(rows["text"], stars, order="numeric", **QUICK).labels) == ["1", "2", "3", "4"]
