"""The labelling page as a person uses it, and a server that a test can stop, hold up and start again."""

import asyncio
import threading
from contextlib import contextmanager

import uvicorn
from selenium.webdriver.support.wait import WebDriverWait

from sortal.labelling.desk import Desk
from sortal.server.labelling import make_labelling_app
from sortal.server.running import listening
from tests.browser import visit

ENTER, LEFT, RIGHT, DOWN, ESCAPE = "\ue007", "\ue012", "\ue014", "\ue015", "\ue00c"


class Server:
    """While `hangs`, replies are held back, though the work is done."""

    def __init__(self, app):
        self.app, self.hangs, self.port = app, False, 0

    async def __call__(self, scope, receive, send):
        async def held_back(message):
            while self.hangs:
                await asyncio.sleep(0.02)
            await send(message)

        await self.app(scope, receive, held_back)

    @contextmanager
    def running(self):
        server = uvicorn.Server(uvicorn.Config(self, log_config=None, lifespan="off", ws="none"))
        with listening("127.0.0.1", self.port) as listener:
            self.port = listener.getsockname()[1]
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            try:
                yield f"http://127.0.0.1:{self.port}/"
            finally:
                self.hangs, server.should_exit = False, True
                thread.join()


def app_of(labeller):
    labeller.chooser.refit()
    return make_labelling_app(Desk(labeller, print), None)


class Page:
    def __init__(self, browser, width, height):
        """A new tab of this size."""
        self.browser, self.size, self._before = browser, (width, height), browser.current_window_handle
        browser.switch_to.new_window("tab")
        self.tab = browser.current_window_handle
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)

    def close(self):
        self.browser.switch_to.window(self.tab)
        self.browser.close()
        self.browser.switch_to.window(self._before)

    def one(self, selector):
        return self.browser.find_element("css selector", selector)

    def text(self, name):
        return self.one(f"#{name}").text

    def each(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((one) => one.textContent)"
        return self.browser.execute_script(script, selector)

    def until(self, condition):
        WebDriverWait(self.browser, 60, 0.02).until(lambda _: condition())

    def settle(self):
        self.until(lambda: self.browser.execute_script("return document.body.ariaBusy") == "false")

    def press(self, *keys, agree=None):
        """Keys go to whatever has the focus, as a person's do. The last may raise a question, to `agree` to or not."""
        for key in keys:
            self.settle()
            self.browser.switch_to.active_element.send_keys(key)
        return self._reply(agree)

    def click(self, selector, agree=None):
        self.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", found := self.one(selector))
        found.click()
        return self._reply(agree)

    def _reply(self, agree):
        question = None if agree is None else (alert := self.browser.switch_to.alert).text
        if question:
            alert.accept() if agree else alert.dismiss()
        self.settle()
        return question

    def open(self, url):
        home = f"{str(url).rstrip('/')}/"
        assert all(url.startswith(home) for url in visit(self.browser, home)[1])
        self.settle()

    @property
    def row(self):
        return int(self.text("title").split()[1].rstrip(",:")) - 1

    @property
    def keys(self):
        """Each class beside the row with its key, in the order shown."""
        return list(zip(self.each("#choices bdi"), self.each("#choices kbd"), strict=True))

    def fits(self):
        """Whether the classes and the buttons are in view, and nothing sticks out at the side."""
        return self.browser.execute_script(
            "const inView = (one) => { const box = one.getBoundingClientRect();"
            " return one.contains(document.elementFromPoint(box.left + box.width / 2, box.bottom - 3)) };"
            "return document.documentElement.scrollWidth <= innerWidth"
            " && [...document.querySelectorAll('#choices li, #skip')].every(inView)"
        )
