"""The reports on a phone and on a laptop: everything is in view, and large enough to read."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.metrics import f1_score

import sortal
from sortal.metrics.scorecard import Answers, Scorecard
from sortal.output.public import Evaluation
from sortal.reports.figures import FULL, Chart, drawing
from sortal.reports.layout import Section, page
from sortal.reports.search import search_blocks
from sortal.results.fits import Candidate
from sortal.targets.kinds import SINGLE_LABEL
from tests.browser import visit
from tests.made_up import QUICK, single_label, write_csv
from tests.results.reading import faults, label_table, rows_of, table_under, visible_texts

pytestmark = pytest.mark.filterwarnings("ignore::sortal.SortalWarning")

NAMES = [f"card_payment_wrong_rate_{number}" for number in range(80)]
MARKUP = "</title><img src=absent.png>"
METHODS = ["squared-svm", "logistic", "llsf", "prototype", "rocchio", "knn"]


def evaluation_of(names, present):
    """An evaluation in which later labels are weaker, and only the first `present` have rows. And each one's F1."""
    random = np.random.default_rng(0)
    truth = np.repeat(np.arange(present), random.integers(20, 90, present))
    wrong = random.random(len(truth)) < 0.05 + 0.5 * (truth / present) ** 6
    given = np.where(wrong, (truth + present // 2) % present, truth)
    matrices = [np.eye(len(names), dtype=bool)[labels] for labels in (truth, given)]
    card = Scorecard(
        csr_array(matrices[0]), Answers(csr_array(matrices[1]), csr_array(0.8 * matrices[1])), SINGLE_LABEL
    )
    scores = dict(zip(names, f1_score(truth, given, average=None), strict=False))
    return Evaluation.of(card, names, len(names), "accuracy"), scores


@pytest.fixture(scope="module")
def many():
    return evaluation_of([MARKUP, *NAMES[1:]], 77)


@pytest.fixture(scope="module")
def comparison():
    return sortal.compare(*single_label(150, noise=0.3), method=METHODS, features="words", folds=2)


@pytest.fixture(scope="module")
def pages(tmp_path_factory, many, comparison):
    folder, random = tmp_path_factory.mktemp("screens"), np.random.default_rng(0)
    for name, shift in (("old", 0), ("new", 2)):
        months, plan = random.normal(shift, 1, 300), random.choice(["month to month, by cheque", "two years"], 300)
        left = np.where(months + (plan == "two years") + random.normal(0, 1, 300) > 1, "left", "stayed")
        write_csv(folder / f"{name}.csv", months_since_the_last_complaint=months, plan=plan, label=left)
    model = sortal.train(folder / "old.csv", method="logistic", folds=2, learning_curve=True)
    tried = [
        Candidate(method, {"features": features, "lam": lam}, 0.8 + lam / 100, 1 + lam, 1 / lam)
        for method in ("squared-svm", "complement-bayes")
        for features in ("words", "words+bigrams", "words+bigrams+chars")
        for lam in (0.1, 1, 10)
    ]
    with drawing(FULL) as figure:
        for axes in figure.subplots(1, 2):
            axes.set(title="The share of new rows that are given the same label", xlabel="Overlap")
        lines = [axes.plot([0, 1], [0, rise])[0] for rise in range(4)]
        figure.legend(lines, NAMES[:4], loc="outside lower center", ncols=4)
        panels = Chart.of(figure, "Two panels.")
    written = {
        "many": many[0].to_html(),
        "few": evaluation_of(NAMES[:12], 12)[0].to_html(),
        "comparison": comparison.to_html(quote_rows=True),
        "table": model.training.to_html(),
        "drift": model.drift(folder / "new.csv").to_html(),
        "tuning": page("Tuning", "A lead.", [Section("Tuning", search_blocks(tried, "Accuracy"))]),
        "panels": page("A study", "A lead.", [Section("Panels", [panels])]),
    }
    for name, html in written.items():
        (folder / f"{name}.html").write_text(html, encoding="utf-8")
    return {name: (folder / f"{name}.html").as_uri() for name in written}


@pytest.fixture(params=[390, 1366])
def screen(request, browser):
    size = {"width": request.param, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    yield browser
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


@pytest.mark.parametrize("name", ["many", "few", "comparison", "table", "drift", "tuning", "panels"])
def test_nothing_is_cut_off_or_too_small_to_read(screen, pages, name):
    assert visit(screen, pages[name]) == ([], [])
    assert visible_texts(screen, "svg text")
    assert faults(screen) == []


def test_a_label_and_its_f1_are_in_view_together(screen, pages):
    screen.get(pages["few"])
    scores = evaluation_of(NAMES[:12], 12)[1]
    assert {*scores, *(f"{f1:.3f}" for f1 in scores.values())} <= set(visible_texts(screen, "svg text"))
    name, *_, f1 = label_table(screen).find_elements("css selector", "tbody tr:first-child td")
    assert f1.rect["y"] == name.rect["y"]
    assert f1.rect["x"] + f1.rect["width"] <= screen.execute_script("return innerWidth")


def test_tuning_legends_give_whole_names(screen, pages):
    screen.get(pages["tuning"])
    assert visible_texts(screen, "svg text").count("complement-bayes, words+bigrams+chars") == 2


def test_the_weakest_of_many_labels_are_named(screen, pages, many):
    screen.get(pages["many"])
    weakest = sorted(many[1], key=many[1].get)[:10]
    rows = rows_of(screen, table_under(screen, "The 10 weakest labels by F1"))
    assert [row[:2] for row in rows] == [[name, f"{many[1][name]:.4f}"] for name in weakest]
    number = NAMES.index(weakest[0])
    assert rows[0][3].startswith(f"{NAMES[(number + 38) % 77]} (")
    assert set(weakest[:5]) <= set(visible_texts(screen, "svg text"))


def test_every_dot_gives_its_name_as_text(screen, pages, many):
    screen.get(pages["many"])
    tips = " ".join(visible_texts(screen, ".dot"))
    assert [name for name, f1 in many[1].items() if f"{name}: F1 {f1:.3f}" not in tips] == []
    assert screen.find_elements("css selector", "img, svg a") == []
    weakest = min(many[1], key=many[1].get)
    dots = screen.find_elements("xpath", f"//*[@class='dot'][contains(., '{weakest}:')]")
    next(dot for dot in dots if dot.is_displayed()).click()
    assert weakest in visible_texts(screen, ".picked-name")[0]


def test_every_label_is_on_the_page_and_those_without_rows_are_blank_and_last(screen, pages, many):
    screen.get(pages["many"])
    table, blank = label_table(screen), [[name, "0", "", "", ""] for name in NAMES[77:]]
    assert screen.execute_script("return [...arguments[0].rows].filter(row => row.offsetHeight).length", table) == 81
    assert rows_of(screen, table)[77:] == blank
    for _ in ("ascending", "descending"):
        table.find_elements("css selector", "th button")[-1].click()
        assert rows_of(screen, table)[77:] == blank
    assert sum(int(row[1]) for row in rows_of(screen, table)) == many[0].rows
    told = f"The {many[0].rows:,} rows that it was tested on had 77 labels. The other 3 of the 80 had no rows"
    assert told in visible_texts(screen, "main")[0]


def test_a_comparison_leads_with_its_scores(screen, pages, comparison):
    screen.get(pages["comparison"])
    (lead,), (first, second, *_) = visible_texts(screen, ".lead"), comparison.results
    assert lead.startswith(f"Accuracy is {first.accuracy:.3f} for {first.method} (95% interval ")
    guess = f"Always guessing the commonest class, 'travel', is right for {first.guess.right:.0%}."
    verdict = comparison.to_dict()["verdict"]
    assert lead.endswith(f"{second.accuracy:.3f} for {second.method}, the next best. {verdict} {guess}")


def test_at_equal_coverage_the_lead_gives_the_scores_that_were_ranked(comparison):
    held = [replace(one, accuracy_at_equal_coverage=0.99 - at / 100) for at, one in enumerate(comparison.results[:2])]
    lead = replace(comparison, results=held, equal_coverage=0.5).lead
    assert lead.startswith(f"Accuracy at equal coverage is 0.990 for {held[0].method}, and 0.980 for {held[1].method}.")


def test_the_learning_curve_gives_both_ends_of_its_forecast(screen, pages):
    screen.get(pages["table"])
    assert "with all 300 rows, and" in " ".join(visible_texts(screen, "figcaption"))


def test_a_warning_stands_on_the_first_screen(screen, pages):
    screen.get(pages["drift"])
    assert screen.find_element("css selector", ".warning").rect["y"] < 700


def test_with_weights_a_confusion_is_still_a_share_of_rows(browser, tmp_path):
    texts, labels = single_label(noise=0.4)
    path = write_csv(tmp_path / "a.csv", text=texts, label=labels, worth=np.arange(len(texts)) % 9 + 1)
    sortal.train(path, weight="worth", **QUICK).evaluate(path).to_html(tmp_path / "a.html")
    browser.get((tmp_path / "a.html").as_uri())
    for truth, _, rows, share, *_ in rows_of(browser, table_under(browser, "The commonest confusions")):
        assert float(share) == pytest.approx(int(rows) / labels.count(truth), abs=1e-4)
