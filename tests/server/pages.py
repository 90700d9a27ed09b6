"""A server whose model a test can swap or hold up, and the page as a person uses it."""

import threading
from contextlib import contextmanager
from functools import cache

import uvicorn
from selenium.webdriver.support.wait import WebDriverWait

import sortal
from sortal.server.app import Limits, make_app
from sortal.server.running import listening
from sortal.server.served import Served

_CUT_OFF = """
const width = document.documentElement.clientWidth;
return [...document.querySelectorAll("body, body *")].filter((one) => {
  const box = one.getBoundingClientRect();
  const spills = !one.matches("input, textarea, .track") && one.scrollWidth > one.clientWidth + 1;
  return box.width && (box.left < 0 || box.right > width + 0.5 || spills);
}).map((one) => one.outerHTML.slice(0, 80));
"""
_IN_VIEW = """
const box = arguments[0].getBoundingClientRect();
const uppermost = document.elementFromPoint(box.left + box.width / 2, box.top + box.height / 2);
return box.top >= -1 && box.bottom <= innerHeight + 1 && arguments[0].contains(uppermost);
"""


def shown(browser, selector):
    """The displayed elements. Waits until there is one."""
    script = "return [...document.querySelectorAll(arguments[0])].filter((one) => one.checkVisibility())"
    return WebDriverWait(browser, 60, 0.02).until(lambda _: browser.execute_script(script, selector))


class Stage:
    """Stands in for the watched file and for its model. Answers wait while `gate` is clear."""

    is_stale = False

    def __init__(self, folder):
        self.gate, self.asked = threading.Event(), threading.Event()
        self._open = cache(lambda name: Served(sortal.load(folder / f"{name}.sortal")))
        self.current = self

    def use(self, name):
        self._served = self._open(name)
        self.description = self._served.description

    def answer(self, *request):
        served = self._served
        self.asked.set()
        assert self.gate.wait(60)
        return served.answer(*request)

    @contextmanager
    def serving(self, token=None):
        app = make_app(self, Limits(max_body=5000, max_batch=10), token)
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off", ws="none"))
        with listening("127.0.0.1", 0) as listener:
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            try:
                yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
            finally:
                self.gate.set()
                server.should_exit = True
                thread.join()


class Page:
    def __init__(self, browser, stage, url):
        self.browser, self.stage, self.url = browser, stage, url

    def open(self, model):
        """The model's rule, once its form is there."""
        self.stage.use(model)
        self.browser.get(self.url)
        self.one("#ask button")
        return self.stage.description.get("rule")

    def one(self, selector):
        return shown(self.browser, selector)[0]

    def each(self, selector, attribute="innerText"):
        script = "return [...document.querySelectorAll(arguments[0])].map((one) => one[arguments[1]])"
        return self.browser.execute_script(script, selector, attribute)

    def fill(self, value, field=0):
        """Type over what is there, all at once, as key by key is slow."""
        self.browser.execute_script(
            "const box = document.getElementById(arguments[0]); box.focus(); box.select()", f"field-{field}"
        )
        self.browser.execute_cdp_cmd("Input.insertText", {"text": str(value)})

    def press(self):
        self.one("#ask button").click()

    def ask(self, value, field=0):
        """The heading and the reason, which are in view."""
        self.fill(value, field)
        self.press()
        return self.seen("#answer h2", "#reason", ".chances")[:2]

    def chances(self):
        """Each label's figures."""
        rows = (row.split() for row in self.each(".chances tr:has(td)"))
        return {name: figures for name, *figures in rows}

    def seen(self, *selectors):
        """Their texts. Fails unless they are in view together, on a page with nothing cut off."""
        found = list(map(self.one, selectors))
        assert [one.text for one in found if not self.browser.execute_script(_IN_VIEW, one)] == []
        assert self.browser.execute_script(_CUT_OFF) == []
        return [one.text for one in found]
