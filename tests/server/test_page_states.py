"""Each state of the page, on a phone and on a laptop."""

from functools import cache

import numpy as np
import pytest

import sortal
from tests.made_up import multi_label
from tests.server.pages import Page, Stage

INVALID = "[aria-invalid=true]"


@pytest.fixture(scope="module")
def server(ruled):
    stage = Stage(ruled)
    with stage.serving() as url:
        yield stage, url


@pytest.fixture(params=[(390, 700), (1366, 650)], ids=["390", "1366"])
def page(request, browser, server):
    size = dict(zip(("width", "height"), request.param, strict=True))
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size | {"deviceScaleFactor": 1, "mobile": False})
    server[0].gate.set()
    yield Page(browser, *server)
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert [entry for entry in browser.get_log("browser") if entry["source"] != "network"] == []


@cache
def odd_age(path):
    """An age at which the model's answer is not its likeliest label, with both of those."""
    model, ages = sortal.load(path), {"age": np.arange(20, 81)}
    likeliest = [model.labels[at] for at in model.predict_proba(ages).argmax(axis=1)]
    odd = [one for one in zip(ages["age"], model.predict(ages), likeliest, strict=True) if one[1] != one[2]]
    return odd[len(odd) // 4]


def test_an_abstention_shows_the_cut_and_its_target(page, ruled):
    cut = f"{page.open('accuracy')['abstain_below']:.1%}"
    age, _, guess = odd_age(ruled / "accuracy.sortal")
    heading, reason = page.ask(age)
    assert heading == "Too unsure to answer"
    assert f"The best guess, “{guess}”, is at {page.chances()[guess][0]}, not above the cut of {cut}" in reason
    assert "97% of the answers are right" in reason
    assert page.chances()[guess][1] == cut
    assert f"answer {page.stage.description['estimate']['coverage']:.1%} of new rows" in page.one("#about").text
    heading, reason = page.ask(20)
    assert (heading, f"%, above the cut of {cut}" in reason) == ("well", True)


@pytest.mark.parametrize("name", ["cost", "costs"])
def test_a_model_with_costs_is_described_by_its_mean_cost(page, name):
    page.open(name)
    said, known = page.one("#about").text, page.stage.description
    assert said.startswith(f"Expect a mean cost of {known['estimate']['mean_cost']:.3g} a row, against ")
    assert f"for always answering “{known['cost_baseline']['label']}”" in said


def test_a_threshold_on_many_classes_is_a_floor(page, ruled):
    page.open("floor")
    heading, reason = page.ask(odd_age(ruled / "floor.sortal")[0])
    assert heading == "Too unsure to answer"
    assert "not above the cut of 70.0%" in reason


@pytest.mark.parametrize(("name", "why"), [("recall", "95% of the “ill” rows are found"), ("threshold", "whoever")])
def test_the_less_likely_class_wins_by_its_cut(page, ruled, name, why):
    page.open(name)
    cut = (page.stage.description["target"] or {"cut": 0.2})["cut"]
    heading, reason = page.ask(odd_age(ruled / f"{name}.sortal")[0])
    assert heading == "ill"
    assert f"%, above its cut of {cut:.1%}, so the answer is “ill” though it is the less likely" in reason
    assert why in reason
    tick, track = page.one(".assigned .cut").rect, page.one(".assigned .track").rect
    assert tick["x"] + 1 - track["x"] == pytest.approx(cut * track["width"], abs=1.5)


@pytest.mark.parametrize(("name", "why"), [("cost", "cut for “ill” at 10.0%"), ("costs", "“high” costs 30")])
def test_costs_are_worked_through(page, ruled, name, why):
    page.open(name)
    age, cheapest, likeliest = odd_age(ruled / f"{name}.sortal")
    heading, reason = page.ask(age)
    costs = {label: float(figures[1]) for label, figures in page.chances().items()}
    assert heading == cheapest == min(costs, key=costs.get)
    assert f"lowest expected cost, though “{likeliest}” is likelier" in reason
    assert why in reason


def test_weights_for_rare_classes_are_shown(page, ruled):
    weights = page.open("weights")["weights"]
    age, answer, _ = odd_age(ruled / "weights.sortal")
    heading, reason = page.ask(age)
    assert (heading, "Rarer labels weigh more" in reason) == (answer, True)
    assert page.chances()[answer][-1] == f"{weights[answer]:.2f}"


def test_an_unfamiliar_row_is_told_why(page):
    page.open("unfamiliar")
    heading, reason = page.ask(900)
    assert heading.startswith("None of these")
    assert "about 5% of ordinary rows" in reason


def test_each_label_shows_its_own_cut(page, ruled):
    cuts = page.open("noisy-tags")["cuts"]
    model, texts = sortal.load(ruled / "noisy-tags.sortal"), multi_label(seed=1, noise=0.15)[0]
    for text, given, row in zip(texts, model.predict(texts), model.predict_proba(texts), strict=True):  # noqa: B007
        chances = dict(zip(model.labels, row, strict=True))
        passed_over = max(chances.keys() - given, key=chances.get)
        if given and chances[passed_over] > chances[given[-1]]:
            break
    heading, reason = page.ask(text)
    assert heading == ", ".join(given)
    assert f"“{passed_over}” is at {chances[passed_over]:.1%}, and needs more than {cuts[passed_over]:.1%}" in reason
    assert all(cut == f"{cuts[label]:.1%}" for label, (_, cut) in page.chances().items())
    page.open("tags")
    heading, reason = page.ask("w1 w2 w3")
    assert (heading, reason.startswith("No label is above its cut.")) == ("No label", True)


@pytest.mark.parametrize(("name", "why"), [("rcut", "always gives its"), ("scut", "decides by raw scores")])
def test_a_rule_on_scores_shows_no_cut_on_probability(page, name, why):
    page.open(name)
    assert why in page.ask("t1x1 t1x2 t1x3")[1]
    assert page.each(".cut") == []


def test_a_token_is_asked_for(page):
    page.stage.use("text")
    with page.stage.serving("secret") as url:
        page.browser.get(url)
        assert "needs a token" in page.seen("#problem", "#token")[0]
        page.one("#token").send_keys("secret\n")
        page.one("#field-0")  # The form comes only once the token is accepted.
        assert page.ask("t1x1 t1x2")[0] == "cards"
        assert page.each("#problem, #unlock", "hidden") == [True, True]


@pytest.mark.parametrize(("field", "name"), [(0, "measure 0"), (60, "age")])
def test_on_a_long_form_the_bad_field_and_the_answer_come_into_view(page, field, name):
    page.open("wide")
    page.fill("old", field)
    page.press()
    problem, _ = page.seen("#problem", INVALID)
    assert problem == f"{name}: 'old' is not a number. Give a number, or leave it empty if it is unknown."
    assert page.each(INVALID, "id") == [f"field-{field}"]
    page.fill(1, field)
    page.one(f"#field-{field}").send_keys("\n")
    assert page.seen("#answer h2", ".chances", "#answer .note")[2].endswith("52 more are empty, unlike in training.")
    assert page.each(INVALID) == []


def test_no_old_answer_stands_under_new_text(page):
    page.open("text")
    assert page.ask("t1x1 t1x2")[0] == "cards"
    page.fill("t0x1 t0x2")
    assert page.seen("#status") == ["Edited since this answer."]
    assert page.each("#answer", "className") == ["stale"]
    page.stage.gate.clear()
    page.press()
    assert page.seen("#status") == ["Classifying…"]
    assert page.each("#answer *") == []
    page.stage.gate.set()
    assert page.seen("#answer h2") == ["billing"]


def test_an_answer_that_comes_after_an_edit_is_dropped(page):
    page.open("text")
    page.fill("t1x1 t1x2")
    page.stage.gate.clear()
    page.stage.asked.clear()
    page.press()
    assert page.stage.asked.wait(60)
    page.fill("t0x1")
    page.stage.gate.set()
    page.browser.execute_async_script(
        """const look = () => performance.getEntriesByName(`${location}predict`).length
             ? setTimeout(arguments[0], 50) : setTimeout(look, 10);
           look();"""
    )
    assert page.each("#answer *") == []


@pytest.mark.parametrize(("name", "message"), [("text", "Type a text"), ("table", "Fill in at least one field")])
def test_nothing_typed_gets_no_label(page, name, message):
    page.open(name)
    page.fill("  ")
    page.press()
    assert page.seen("#problem") == [f"{message} first."]
    assert page.each("#answer *") == []


def test_too_long_a_text_is_told_to_be_shorter(page):
    page.open("text")
    page.browser.execute_script("arguments[0].value = 'word '.repeat(2000)", page.one("textarea"))
    page.press()
    assert page.seen("#problem", INVALID)[0] == "This is past the server’s limit of 5,000 bytes. Shorten the text."


def test_a_swap_keeps_what_was_typed_and_says_so(page):
    page.open("table")
    page.fill("gold", 1)
    page.ask(70)
    page.stage.use("dated")
    page.press()
    assert "kept in “age”. It does not read “plan” (gold). New: “seen”." in page.seen("#swap")[0]
    assert (page.each("#fields input", "value"), page.each("#answer *")) == (["70", ""], [])
    page.stage.use("table")
    page.press()
    assert "kept in “age” and “plan”" in page.seen("#swap")[0]
    assert page.each("#fields input", "value") == ["70", "gold"]


def test_a_lone_text_moves_to_a_column_of_another_name(page):
    page.open("text")
    page.fill("t1x1 t1x2 t1x3")
    page.stage.use("tags")
    page.press()
    assert "What you typed is kept" in page.seen("#swap")[0]
    page.press()
    assert page.seen("#answer h2") == ["tag1"]


def test_a_swap_with_the_same_fields_answers_by_the_new_rule(page):
    page.open("recall")
    page.stage.use("threshold")
    assert "its cut of 20.0%" in page.ask(70)[1]
    assert "The model was replaced" in page.one("#swap").text


def test_every_colour_has_a_key(page):
    page.open("text")
    page.ask("t1x1 t1x2 t1x3 t0x1")
    assert page.each(".key span") == ["The answer", "Not given", "Speaks for “cards”", "Speaks against it"]
    pairs = {".given": ".assigned", ".for": ".for", ".against": ".against", "[class='']": "[class='']"}
    for swatch, row in pairs.items():
        one, other = (page.one(selector) for selector in (f".key i{swatch}", f"tr{row} .bar"))
        assert one.value_of_css_property("background-color") == other.value_of_css_property("background-color")


def test_each_question_has_its_answer_and_a_path_is_shown_whole(page):
    page.open("form")
    page.fill("t0x1 t0x2 t13x1 t13x2")
    page.press()
    page.seen("#answer h2")
    assert page.each("#answer h2") == ["money › refund", "great"]
    assert "mean of the grades" in page.each("#reason-1")[0]
    page.open("levels")
    heading, reason = page.ask("t0x1 t1x1")
    assert (heading, "above the cut" in reason) == ("money", True)


def test_a_model_with_no_estimate_says_so(page):
    page.open("unchecked")
    assert "unchecked" in page.one("#about").text
    assert page.ask("t1x1 w1")[0] == "t1x1"
