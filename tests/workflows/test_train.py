import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import csr_array
from sklearn.metrics import f1_score

import sortal
from sortal.decisions.decider import RULES
from sortal.methods.registry import METHODS
from sortal.metrics.names import TITLES
from sortal.model import predicting
from tests.made_up import QUICK, multi_label, single_label, write_csv

TASKS = {
    "binary": lambda **keywords: single_label(names=("ham", "spam"), priors=(0.8, 0.2), **keywords),
    "multi-class": single_label,
    "multi-label": multi_label,
}


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("method", METHODS)
def test_every_method_learns_every_task_or_says_why_not(method, task, tmp_path):
    if task == "multi-label" and method in ("covariance-svm", "kde", "lda", "qda"):
        with pytest.raises(sortal.InputError, match="one class a row"):
            sortal.train(*TASKS[task](), method=method)
        return
    sortal.train(*TASKS[task](), method=method, features="words").save(tmp_path / "m")
    model = sortal.load(tmp_path / "m")
    assert model.method == method
    assert model.evaluate(*TASKS[task](seed=1)).macro_f1 > 0.9


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(
    "option", [{"threshold_rule": rule} for rule in RULES] + [{"metric": m} for m in TITLES], ids=str
)
def test_every_rule_and_metric_suits_every_task(option, task):
    model = sortal.train(*TASKS[task](), **QUICK, **option)
    found = model.evaluate(*TASKS[task](seed=1))
    fixed_count = task == "multi-label" and option.get("threshold_rule") == "rcut"
    assert found.micro_f1 > (0.6 if fixed_count else 0.9)
    assert found.metrics[model.estimate.metric] == pytest.approx(model.estimate.metrics[found.metric], abs=0.1)


def test_files_frames_and_lists_give_one_model(tmp_path):
    texts, labels = single_label(noise=0.3)
    columns = {"body": texts, "team": labels}
    expected = sortal.train(texts, labels, **QUICK).predict_proba(texts)
    for data in (write_csv(tmp_path / "t.csv", **columns), pd.DataFrame(columns), pl.DataFrame(columns)):
        model = sortal.train(data, label="team", **QUICK)
        assert np.array_equal(model.predict_proba(data), expected)
        assert np.array_equal(model.predict_proba(texts), expected)


@pytest.mark.parametrize("density", [0.2, 1])
def test_a_matrix_dense_or_sparse_on_any_scale(density, tmp_path):
    random = np.random.default_rng(0)
    X = random.normal(size=(400, 10)) * (random.random((400, 10)) < density)
    y = X.sum(axis=1) > 0
    X = X * 1e6 if density < 1 else X * np.logspace(0, 6, 10) + 1000
    dense, sparse = (sortal.train(form, y, method="logistic") for form in (X, csr_array(X)))
    assert dense.estimate.accuracy > 0.9
    sparse.save(tmp_path / "m")
    assert sortal.load(tmp_path / "m").predict_proba(X) == pytest.approx(dense.predict_proba(csr_array(X)))


@pytest.mark.parametrize("task", TASKS)
def test_threads_change_nothing(task, tmp_path):
    for threads in (1, 2):
        sortal.train(*TASKS[task](noise=0.1), threads=threads).save(tmp_path / str(threads))
    assert (tmp_path / "1").read_bytes() == (tmp_path / "2").read_bytes()


@pytest.mark.parametrize("task", TASKS)
def test_rows_score_the_same_alone_and_in_chunks(task, monkeypatch):
    texts, labels = TASKS[task](noise=0.1)
    model = sortal.train(texts, labels, **QUICK)
    together, evaluation = model.predict_proba(texts), model.evaluate(texts, labels)
    assert np.array_equal(model.predict_proba(texts[7:8])[0], together[7])
    monkeypatch.setattr(predicting, "_SCORES_A_CHUNK", 100)
    assert np.array_equal(model.predict_proba(texts), together)
    assert model.evaluate(texts, labels) == evaluation


def test_evaluate_agrees_with_scikit_learn_and_counts_unknown_labels_as_misses():
    model = sortal.train(*single_label(noise=0.3), **QUICK)
    texts, labels = single_label(seed=1, noise=0.3)
    labels = ["Cards" if label == "cards" else label for label in labels]
    with pytest.warns(sortal.SortalWarning, match=r"'Cards' \(close to 'cards'\)"):
        found = model.evaluate(texts, labels)
    expected = f1_score(labels, model.predict(texts), average="macro", labels=sorted(set(labels)))
    assert found.macro_f1 == pytest.approx(expected)
    assert (found.labels_averaged, found.unknown_labels, found.per_label["Cards"].recall) == (3, ("Cards",), 0)


def test_the_positive_class_is_the_rarer_unless_named():
    data = TASKS["binary"](noise=0.3)
    rarer, named = (sortal.train(*data, **QUICK, positive=name).evaluate(*data) for name in (None, "ham"))
    assert (rarer.positive, named.positive) == ("spam", "ham")
    assert rarer.sensitivity == rarer.per_label["spam"].recall
    assert named.sensitivity == named.per_label["ham"].recall


@pytest.mark.filterwarnings("ignore:There are too few")
@pytest.mark.parametrize("method", ["auto", "logistic"])
@pytest.mark.parametrize(
    "labels", [["a", "a", "b"], ["a", "a", "a", "b", "b", "c"], [["a"], ["a", "b"], ["b"], ["c"], []]], ids=str
)
def test_a_handful_of_rows_is_learned(labels, method):
    texts = ["red apple", "green pear", "fast car", "slow train", "old boat", "cold rain"][: len(labels)]
    model = sortal.train(texts, labels, method=method)
    assert [sorted(row) for row in model.predict(texts)] == [sorted(row) for row in labels]


def test_empty_and_unknown_texts_get_finite_answers_and_a_notice():
    model = sortal.train(*single_label(), **QUICK)
    with pytest.warns(sortal.SortalWarning) as notices:
        probabilities = model.predict_proba(["", None, "never seen", "w1"])
    assert probabilities.sum(axis=1) == pytest.approx([1] * 4)
    assert any("none of the terms in 1 text." in str(notice.message) for notice in notices)
    assert (model.predict([]), model.predict_proba([]).shape) == ([], (0, 3))


@pytest.mark.filterwarnings("ignore::sortal.ConvergenceWarning")
@pytest.mark.parametrize("method", ["llsf", "svm", "squared-svm", "logistic", "nnet"])
@pytest.mark.parametrize("lam", [0, 1e12])
def test_any_lam_gives_finite_probabilities(method, lam):
    texts, labels = multi_label(100)
    assert np.isfinite(sortal.train(texts, labels, method=method, features="words", lam=lam).predict_proba(texts)).all()


def test_one_warning_names_the_labels_that_did_not_converge():
    with pytest.warns(sortal.ConvergenceWarning, match="'billing'") as warned:
        model = sortal.train(*single_label(600, noise=0.9), method="svm", features="words", lam=0)
    assert len(warned) == 1
    assert "billing" in model.training.solver.unconverged


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"method": "svn"}, "Did you mean 'svm'"),
        ({"metric": "f1"}, "'macro-f1'"),
        ({"features": "words+nouns"}, "'nouns'"),
        ({"method": "svm", "set": {"C": 1}}, "'lam', 'positive_weight'"),
        ({"lam": -1}, "not -1"),
        ({"lam": "nan"}, "not 'nan'"),
        ({"lam": []}, "no value"),
        ({"set": "lam=1"}, "takes a dict"),
        ({"threshold_rule": "zero", "fbr": 0.1}, "scut-fbr"),
        ({"folds": 1}, "from 2"),
        ({"seed": -1}, "seed"),
        ({"threads": 0}, "threads"),
        ({"memory": "10kB"}, "needs about .* Raise memory="),
    ],
    ids=str,
)
def test_bad_options_are_named(keywords, message):
    with pytest.raises(sortal.InputError, match=message):
        sortal.train(*single_label(), **keywords)


def test_the_library_prints_nothing_and_its_results_print_as_tables(capfd):
    data = single_label(names=("<script>", "[red]x\x1b[0m"))
    model = sortal.train(*data, **QUICK)
    evaluation = model.evaluate(*data)
    assert capfd.readouterr() == ("", "")
    assert "Expected on new rows" in repr(model)
    assert r"[red]x\x1b[0m" in str(evaluation)
    assert "&lt;script&gt;" in evaluation._repr_html_()
    assert "<script>" not in evaluation._repr_html_()
