"""The reports as a reader meets them: in a browser."""

import re
from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn import metrics as reference

import sortal
from sortal.cli.main import run
from sortal.metrics.scorecard import Answers, Scorecard
from sortal.output.public import Evaluation
from sortal.reports.figures import thinned
from sortal.reports.search import search_blocks
from sortal.results.fits import Candidate
from sortal.targets.kinds import MULTI_LABEL
from tests.browser import visit
from tests.made_up import QUICK, multi_label, single_label, write_csv
from tests.results.reading import faults, label_table, rows_of, texts_of, visible_texts

SCRIPT = "<script>alert(1)</script>"
IMAGE = "</td></svg><img src=absent.png onerror=alert(2)>"
AWKWARD = (SCRIPT, "$5 & $\\up {{7*7}}", "_退款 🙂")
FLAGS = ("--features", "words", "--folds", "3", "--quiet")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("reports")


@pytest.fixture(scope="module")
def reports(folder):
    """What the three commands write, for data whose labels, texts and file name are markup."""
    for name, seed in (("train", 0), ("test", 1)):
        texts, labels = single_label(names=AWKWARD, noise=0.3, seed=seed)
        write_csv(folder / f"<b>{name}.csv", text=[f"{IMAGE} {text}" for text in texts], label=labels)
    train, test, model = folder / "<b>train.csv", folder / "<b>test.csv", folder / "<i>.sortal"
    methods = ("--method", "llsf", "--method", "prototype", "--model", model)
    calls = {
        "train": (train, "-o", model, "--method", "squared-svm", *FLAGS),
        "evaluate": (model, test),
        "compare": (train, "--test", test, *methods, *FLAGS),
    }
    for command, arguments in calls.items():
        assert run([command, *map(str, arguments), "--quote-rows", "--report", str(folder / f"{command}.html")]) == 0
    return {command: folder / f"{command}.html" for command in calls}


@pytest.fixture
def show(browser, tmp_path):
    """Opens a result's report, which must be quiet, and returns its text."""

    def open_report(result):
        path = tmp_path / "report.html"
        assert result.to_html(path, quote_rows=True) == path.read_text(encoding="utf-8")
        assert visit(browser, path.as_uri()) == ([], [])
        return texts_of(browser, "body")[0]

    return open_report


@pytest.mark.parametrize("command", ["train", "evaluate", "compare"])
def test_a_report_is_quiet_and_self_contained_and_shows_markup_as_text(browser, reports, command):
    assert visit(browser, reports[command].as_uri()) == ([], [])
    assert {row[0] for row in rows_of(browser, label_table(browser))} == set(AWKWARD)
    assert set(AWKWARD) <= set(texts_of(browser, "svg text"))
    assert any(cell.startswith(IMAGE) for cell in texts_of(browser, "td"))
    assert "<b>" in browser.title
    assert len(texts_of(browser, "script")) == 1
    assert texts_of(browser, "img, b, i") == []


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("train", ["Quality against lam", "Training loss against penalty"]),
        ("evaluate", ["Answering only the surest rows"]),
        ("compare", ["with its 95% interval", "Holm's correction", "Quality against lam", "loss against penalty"]),
    ],
)
def test_each_command_draws_its_figures(browser, reports, command, expected):
    browser.get(reports[command].as_uri())
    figures = " ".join(texts_of(browser, "figure"))
    common = ["Reliability", "expected calibration error", "F1 against label frequency", "by true class and answer"]
    assert [name for name in expected + common if name not in figures] == []
    assert "The commonest confusions" in texts_of(browser, "h3")


def test_a_phone_needs_no_sideways_scrolling(browser, reports):
    phone = {"width": 375, "height": 700, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    try:
        for path in reports.values():
            browser.get(path.as_uri())
            assert browser.execute_script("return document.documentElement.scrollWidth") <= phone["width"]
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_700_labels_make_a_short_page_whose_table_sorts(browser, show):
    random, shape = np.random.default_rng(0), (2500, 700)
    truth = random.random(shape) < 0.6 / np.arange(1, 701) ** 0.8
    chances = np.where(truth | (random.random(shape) < 0.002), random.random(shape), 0)
    card = Scorecard(csr_array(truth), Answers(csr_array(chances > 0.4), csr_array(chances)), MULTI_LABEL)
    evaluation = Evaluation.of(card, [f"tag{label}" for label in range(700)], 700, "macro_f1")
    show(evaluation)
    assert browser.execute_script("return document.documentElement.scrollHeight") < 6000
    assert len(texts_of(browser, "svg text")) < 100

    table = label_table(browser)
    by_name, by_support, *_, by_f1 = table.find_elements("css selector", "th button")
    by_f1.click()
    expected = np.sort(reference.f1_score(truth, chances > 0.4, average=None, zero_division=0))
    assert [float(row[4]) for row in rows_of(browser, table)] == pytest.approx(expected, abs=1e-4)
    by_support.click()
    by_support.click()
    assert [row[1] for row in rows_of(browser, table)] == [f"{n:,}" for n in np.sort(truth.sum(axis=0))[::-1]]
    by_name.click()
    assert [row[0] for row in rows_of(browser, table)] == [f"tag{label}" for label in range(700)]
    assert "tag699" not in visible_texts(browser, "td")
    browser.find_element("xpath", "//button[.='Show all 700 rows']").click()
    assert "tag699" in visible_texts(browser, "td")
    assert faults(browser) == []
    assert browser.get_log("browser") == []


def test_a_binary_report_gives_the_areas_that_scikit_learn_finds(show):
    kind = {"names": ("ham", "spam"), "priors": (0.8, 0.2), "noise": 0.3}
    model, (texts, labels) = sortal.train(*single_label(**kind), **QUICK), single_label(**kind, seed=1)
    text, given = show(model.evaluate(texts, labels)), (np.array(labels) == "spam", model.predict_proba(texts)[:, 1])
    assert f"Finding “spam”. The area under the curve is {reference.roc_auc_score(*given):.3f}." in text
    assert f"The average precision is {reference.average_precision_score(*given):.3f}." in text
    # With one class absent there is no curve to draw.
    assert "ROC curve" not in show(model.evaluate(texts[:5], ["ham"] * 5))


@pytest.mark.parametrize(
    ("kind", "data", "cost"),
    [
        ("accuracy", single_label, "Share of rows answered"),
        ("recall", lambda **how: single_label(names=("ham", "spam"), **how), "Precision"),
        ("precision", multi_label, "Recall"),
    ],
)
def test_a_target_is_drawn_against_its_cost(browser, show, kind, data, cost):
    model = sortal.train(*data(noise=0.1), **QUICK, **{f"min_{kind}": 0.7})
    for result in (model.training, model.evaluate(*data(noise=0.1, seed=1))):
        assert (
            f"For 70.0% {kind} with 90% confidence, the model cuts at probability {model.training.target.cut:.3g}"
            in show(result)
        )
        assert {"What the target costs", "target 70.0%", cost} <= set(texts_of(browser, "svg text"))


def test_the_examples_are_rows_that_were_confused_in_that_way(browser, show):
    model, (texts, labels) = sortal.train(*single_label(), **QUICK), single_label(noise=0.3, seed=1)
    show(model.evaluate(texts, labels))
    answers, headings = model.predict(texts), browser.find_elements("xpath", "//h3[contains(., 'taken for')]")
    assert len(headings) == 6
    for heading in headings:
        pair = tuple(re.findall("“(.*?)”", heading.get_attribute("textContent")))
        assert f"({list(zip(labels, answers, strict=True)).count(pair)} row" in heading.get_attribute("textContent")
        for number, _, content in rows_of(browser, heading.find_element("xpath", "following::table")):
            row = int(number) - 1
            assert (labels[row], answers[row], texts[row]) == (*pair, content)


def test_a_saved_model_reports_its_search_and_no_rows(show, reports, folder):
    text = show(sortal.load(folder / "<i>.sortal").training)
    assert "Quality against lam" in text
    assert IMAGE not in text


def test_the_same_result_gives_the_same_file(reports, folder):
    evaluation = sortal.load(folder / "<i>.sortal").evaluate(folder / "<b>test.csv")
    assert evaluation.to_html(quote_rows=True) == reports["evaluate"].read_text(encoding="utf-8")


def test_a_report_never_replaces_an_input(reports, folder, capsys):
    data = folder / "<b>test.csv"
    before = data.read_bytes()
    assert run(["evaluate", str(folder / "<i>.sortal"), str(data), "--report", str(data)]) == 2
    assert data.name in capsys.readouterr().err
    assert data.read_bytes() == before


def test_scores_from_some_folds_are_kept_apart_from_those_of_all():
    scouted = [Candidate("llsf", {"lam": lam}, score, scouted=True) for lam, score in ((0.1, 0.5), (1, 0.6), (9, 0.4))]
    chart, folded = search_blocks([*scouted, replace(scouted[1], score=0.9, scouted=False)], "Accuracy")
    assert "some of the folds" in chart.caption
    assert chart == search_blocks(scouted, "Accuracy")[0]
    assert {table.title: [row[1] for row in table.rows] for table in folded.blocks} == {
        "Scores on every fold": [0.9],
        "Scores on some of the folds": [0.6, 0.5, 0.4],
    }


def test_a_long_curve_keeps_its_shape_in_few_points():
    x = np.linspace(0, 1, 200_000)
    y = x**0.2
    few_x, few_y = thinned(x, y)
    assert len(few_x) < 1000
    assert np.abs(np.interp(x, few_x, few_y) - y).max() < 0.005
