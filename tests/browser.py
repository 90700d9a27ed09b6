"""Headless Chromium, for the tests of pages."""

import json
import os
import shutil
from contextlib import contextmanager

import pytest

# Without these, Chromium calls its maker's servers at every start.
_FLAGS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)


@contextmanager
def chromium(profile):
    """A Selenium driver. Where there is no browser the test skips, or in CI, fails."""
    binary, driver = shutil.which("chromium") or shutil.which("chromium-browser"), shutil.which("chromedriver")
    give_up = pytest.fail if os.environ.get("CI") else pytest.skip
    if not (binary and driver):
        give_up("chromium and chromedriver are not on PATH: apt-get install chromium chromium-driver")
    try:
        from selenium import webdriver
    except ImportError:
        give_up("selenium is not installed: pip install -e '.[dev]'")

    options = webdriver.ChromeOptions()
    options.binary_location = binary
    for flag in (*_FLAGS, f"--user-data-dir={profile}"):
        options.add_argument(flag)
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # As root, Chromium will not start with its sandbox.
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


def visit(browser, url):
    """Open a page, and return its console messages and the addresses that it asked for, beside its own."""
    browser.get("about:blank")
    for log in ("browser", "performance"):
        browser.get_log(log)
    browser.get(url)
    events = (json.loads(entry["message"])["message"] for entry in browser.get_log("performance"))
    asked = [event["params"]["request"]["url"] for event in events if event["method"] == "Network.requestWillBeSent"]
    assert url in asked, "requests are not being logged"
    return browser.get_log("browser"), [other for other in asked if other != url and not other.startswith("data:")]
