"""The labelling page, on a laptop and on a phone."""

from contextlib import contextmanager

import pytest
from selenium.webdriver import ActionChains

import sortal
from tests.labelling.pages import DOWN, ENTER, ESCAPE, LEFT, RIGHT, Page, Server, app_of
from tests.labelling.test_review import write_exports
from tests.made_up import single_label

pytestmark = pytest.mark.filterwarnings("ignore::sortal.SortalWarning")
TEXTS = [f"{text} ticket" for text in single_label(50)[0]]


@contextmanager
def opened(page, classes, pool=TEXTS, **options):
    labeller = sortal.Labeller(pool, classes, **options)
    with Server(app_of(labeller)).running() as url:
        page.open(url)
        yield labeller, url


def test_undo_takes_back_only_the_tab_s_own_answer(page):
    with opened(page, ["a", "b"]) as (labeller, url):
        mine = page.row
        page.press("1")
        other = Page(page.browser, *page.size)
        other.open(url)
        other.press(LEFT)
        theirs = other.row
        other.press("2")
        other.close()
        assert labeller.answers == {mine: "a", theirs: "b"}
        page.browser.refresh()
        page.press(LEFT, LEFT)
        assert (labeller.answers, page.row) == ({theirs: "b"}, mine)


def test_after_a_restart_on_a_changed_pool_an_answer_goes_to_the_text_on_show(page, tmp_path):
    path = tmp_path / "labels.csv"
    server = Server(app_of(sortal.Labeller(TEXTS, ["a", "b"], path=path)))
    with server.running() as url:
        page.open(url)
        first = page.text("cells")
        page.press("1")
        second = page.text("cells")
        server.app = app_of(again := sortal.Labeller(pool := ["one more", *TEXTS], path=path))
        page.press("2")
        assert {pool[row]: label for row, label in again.answers.items()} == {first: "a", second: "b"}
        page.press(LEFT, LEFT)
        assert (again.answers, page.text("cells")) == ({}, first)
        server.app = app_of(last := sortal.Labeller([text for text in pool if text != first], path=path))
        page.press("1")
        assert (last.answers, "no longer in it" in page.text("problem")) == ({}, True)
        assert page.text("cells") != first


def test_a_double_tap_answers_one_row(page):
    with opened(page, ["a", "b"]) as (labeller, _):
        ActionChains(page.browser, 0).move_to_element(page.one("#choice0")).click().pause(0.15).click().perform()
        page.settle()
        ActionChains(page.browser, 0).send_keys("2").pause(0.15).send_keys("2").perform()
        page.settle()
        ActionChains(page.browser, 0).move_to_element(page.one("#skip")).click().pause(0.15).click().perform()
        page.settle()
        assert (list(labeller.answers.values()), labeller.status().skipped) == (["a", "b"], 1)


def test_classes_are_renamed_merged_and_removed_and_keep_their_keys(page):
    def edit(old, new, agree=None):
        page.click(f"#old option[value='{old}']")
        page.one("#new").send_keys(new)
        return page.click("#rename" if new else "#remove", agree)

    names = ["bills", "3", "cards", "2fa", "loans", "fees", "tax", "other", "spam"]
    keys = list(zip(names, "132456789", strict=True))
    with opened(page, names) as (labeller, _):
        assert (page.keys, page.fits()) == (keys, True)
        page.press("1", "3", "2")
        labeller.chooser.refit()
        page.press("9")
        assert (list(labeller.answers.values()), page.keys) == (["bills", "3", "cards", "spam"], keys)
        page.click("#editor summary")
        edit("spam", "junk")
        assert "with 1 answer," in edit("cards", "bills", agree=True)
        edit("3", "", agree=False)
        assert "3" in labeller.classes
        edit("3", "", agree=True)
        assert list(labeller.answers.values()) == ["bills", "bills", "junk"]
        assert page.keys == [keys[0], *keys[3:-1], ("junk", "9")]
        page.press(LEFT, "+", "4x4", ENTER)
        assert list(labeller.answers.values()) == ["bills", "bills", "4x4"]


def test_of_many_classes_every_one_can_be_tapped(page):
    with opened(page, [f"topic {number}" for number in range(40)]) as (labeller, _):
        assert page.fits()
        page.click("#others li:last-child")
        page.press("7")
        assert list(labeller.answers.values()) == ["topic 39", "topic 6"]


def test_unsaved_ticks_are_kept_or_asked_about(page):
    with opened(page, ["a", "b"], task="multi-label") as (labeller, _):
        page.press(ENTER, "1", ESCAPE)
        row = page.row
        assert "“a” is not saved" in page.press(RIGHT, agree=False)
        page.press(LEFT, agree=False)
        page.click("#rows button", agree=False)
        page.press("new", ENTER, ENTER)
        assert labeller.answers[row] == ["a", "new"]
        page.press("2", RIGHT, agree=True)
        assert (labeller.status().skipped, page.each("[aria-selected=true]")) == (1, [])


def test_a_search_gives_its_count_and_more_on_request(page):
    with opened(page, ["a", "b"]) as (labeller, _):
        page.press("/", "ticket")
        page.until(lambda: page.text("listed") == "50 rows have those words. The first 20:")
        for shown in (40, 50):
            page.click("#more")
            page.until(lambda shown=shown: len(page.each("#rows bdi")) == shown)
        assert page.each("#more") == []
        page.click("#rows li:last-child button")
        page.press("2")
        assert labeller.answers == {49: "b"}


def test_the_page_says_when_the_server_is_gone_and_goes_on_when_it_is_back(page):
    server = Server(app_of(labeller := sortal.Labeller(TEXTS, ["a", "b"], task="multi-label")))
    with server.running() as url:
        page.open(url)
        first = page.row
        page.press("1")
    page.press("/", "ticket")
    page.until(lambda: "Sortal does not answer" in page.text("problem"))
    page.until(lambda: page.text("listed") == "The search got no answer")
    with server.running():
        page.until(lambda: not page.text("problem") and page.text("listed").startswith("50 rows"))
        page.press(ESCAPE)
        server.hangs = True
        page.press(ENTER)
        assert "not confirmed" in page.text("problem")
        server.hangs = False
        page.until(lambda: not page.text("problem"))
        assert (labeller.answers, page.text("saved")) == ({first: ["a"]}, f"Saved row {first + 1}: a.")
        assert page.row != first


def test_a_reviewer_reads_papers_by_keyboard_and_saves_the_included(page, tmp_path):
    folder = {"behavior": "allow", "downloadPath": str(tmp_path)}
    page.browser.execute_cdp_cmd("Browser.setDownloadBehavior", folder)
    with opened(page, ["include", "exclude"], write_exports(tmp_path), find="include") as (labeller, _):
        paper = labeller.pool.cells(page.row)
        byline = " · ".join(paper[name] for name in ("authors", "journal", "year"))
        assert page.each("#cells > *")[:3] == [paper["title"], byline, paper["abstract"]]
        assert page.browser.execute_script("return cells.scrollHeight <= cells.clientHeight")
        assert (page.fits(), "TY  -" in page.text("cells")) == (True, False)
        page.click("#cells .prose")
        page.press(DOWN, ENTER, "1")
        page.click("#skip")
        page.press("2")
        assert list(labeller.answers.values()) == ["include", "exclude"]
        assert page.each("#review dd") == ["80", "20", "2", "1", "58"]
        assert f"the {labeller.status().to_read} still to read" in page.text("needed")
        assert page.one("#found").get_attribute("aria-label") == "1 included of 2 read"
        page.click("#ris-found")
        page.until((tmp_path / "included.ris").exists)
        assert (tmp_path / "included.ris").read_bytes().decode() == labeller.to_ris()
        page.click("#skipped")
        page.until(lambda: page.text("listed") == "1 skipped")
        page.click("#rows button")
        page.press("1")
        assert (labeller.status().found, labeller.status().skipped) == (2, 0)
