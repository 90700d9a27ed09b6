import pytest

from tests.browser import chromium
from tests.labelling.pages import Page


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as driver:
        yield driver


@pytest.fixture(params=[(1366, 700), (390, 750)], ids=["laptop", "phone"])
def page(request, browser):
    page = Page(browser, *request.param)
    yield page
    assert [entry for entry in browser.get_log("browser") if entry["source"] != "network"] == []
    page.close()
