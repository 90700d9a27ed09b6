"""The page, when the server is gone or hangs."""

import pytest
from selenium.webdriver.support.wait import WebDriverWait

from sortal.server.app import Limits, make_app
from tests.labelling.pages import Server
from tests.server.pages import Page, Stage


@pytest.mark.parametrize("width", [390, 1366])
def test_it_says_that_the_server_does_not_answer_and_goes_on_when_it_does(browser, models, width):
    def gives_up():
        page.press()
        assert page.seen("#problem") == ["The server does not answer. This page will go on when it does."]
        assert page.each("#status", "textContent") == [""]

    def goes_on():
        assert page.one("#answer h2").text
        WebDriverWait(browser, 60, 0.02).until(lambda _: page.each("#problem", "hidden") == [True])

    size = {"width": width, "height": 700, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    stage = Stage(models)
    stage.gate.set()
    server = Server(make_app(stage, Limits(max_body=5000, max_batch=10)))
    with server.running() as url:
        page = Page(browser, stage, url)
        page.open("text")
        page.fill("my card")
    gives_up()
    with server.running():
        goes_on()
        server.hangs = True
        gives_up()
        server.hangs = False
        goes_on()
