import pytest

from tests.browser import visit
from tests.server.conftest import SCRIPT
from tests.server.pages import shown


def test_a_typed_text_gets_its_label_probabilities_and_evidence(browser, serving, models):
    with serving(models / "text.sortal") as url:
        messages, asked = visit(browser, f"{url}/")
        # ChromeDriver cannot type an emoji, which takes two places in JavaScript and one in Python.
        browser.execute_script("arguments[0].value = '🙂 <b>w1</b> '", shown(browser, "textarea")[0])
        shown(browser, "textarea")[0].send_keys("t2x1 t2x2 t2x3")
        shown(browser, "#ask button")[0].click()
        assert shown(browser, "#answer h2")[0].text == SCRIPT
        assert {"t2x1", "t2x2", "t2x3"} <= {mark.text for mark in shown(browser, "mark.for")}
        assert shown(browser, ".text")[0].text == "🙂 <b>w1</b> t2x1 t2x2 t2x3"
        chances = [float(cell.text.rstrip("%")) for cell in shown(browser, ".chances td:last-child")]
        assert sum(chances) == pytest.approx(100, abs=0.2)
        assert browser.title == "Sortal"
        assert messages + browser.get_log("browser") == []
        assert all(address.startswith(f"{url}/") for address in asked)


def test_a_row_is_filled_in_behind_a_token_and_a_bad_cell_is_named(browser, serving, models):
    with serving(models / "table.sortal", SORTAL_TOKEN="sésame") as url:
        browser.get(url)
        shown(browser, "#token")[0].send_keys("wrong\n")
        assert shown(browser, "#problem")[0].text == "That token is wrong."
        shown(browser, "#token")[0].clear()
        shown(browser, "#token")[0].send_keys("sésame\n")
        age, plan = shown(browser, "#fields input")
        plan.send_keys("gold")
        age.send_keys("old\n")
        assert "'old'" in shown(browser, "#problem")[0].text
        age.clear()
        age.send_keys("75\n")
        assert shown(browser, "#answer h2")[0].text == "stays"
        assert "age = 75" in shown(browser, "#answer")[0].text
