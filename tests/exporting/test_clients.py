"""The examples, as their users run them. They install their own packages, so only SORTAL_TEST_CLIENTS=1 runs them."""

import json
import os
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from selenium.webdriver.support.wait import WebDriverWait

import sortal
from tests.browser import chromium
from tests.made_up import single_label
from tests.server.pages import shown

pytestmark = [
    pytest.mark.skipif(
        not os.environ.get("SORTAL_TEST_CLIENTS"), reason="it installs packages: set SORTAL_TEST_CLIENTS=1"
    ),
    pytest.mark.filterwarnings("ignore::sortal.SortalWarning"),
]
ROWS = [
    {"text": "T0X1 ｔ0x2 Straße 中文 🇩🇪", "age": 31.5, "plan": "gold"},
    {"text": "t2x1", "age": None, "plan": "new"},
]


@pytest.fixture
def folder(tmp_path):
    """A copy of the examples with a model in each, and that model's answers."""
    texts, labels = single_label(noise=0.3)
    ages = np.random.default_rng(0).normal([10 * len(label) for label in labels], 5)
    model = sortal.train(
        {"text": texts, "age": ages, "plan": ["gold", "basic"] * 120, "label": labels},
        categorical="plan",
        numeric="age",
    )
    shutil.copytree(Path(__file__).parents[2] / "examples", tmp_path, dirs_exist_ok=True)
    for client in ("python", "js"):
        model.export(tmp_path / client / "model.onnx")
    chances = model.predict_proba(ROWS).max(axis=1)
    return tmp_path, [pytest.approx({a: b}, abs=1e-4) for a, b in zip(model.predict(ROWS), chances, strict=True)]


def ran(place, *command):
    usual = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return subprocess.run(command, cwd=place, env=usual, stdout=subprocess.PIPE, check=True).stdout


def test_the_python_client_needs_no_sortal(folder):
    run, python = partial(ran, folder[0] / "python"), "env/bin/python"
    run(sys.executable, "-m", "venv", "--without-pip", "env")
    run(sys.executable, "-m", "pip", "--python", python, "install", "--quiet", "--no-compile", "-r", "requirements.txt")
    assert run(python, "-c", "import importlib.util as u; print(u.find_spec('sortal'))").strip() == b"None"
    assert json.loads(run(python, "handler.py", "model.onnx", *map(json.dumps, ROWS))) == folder[1]


def test_the_node_client_and_the_page(folder):
    run = partial(ran, place := folder[0] / "js")
    run("npm", "install", "--ignore-scripts", "--no-audit", "--no-fund")
    assert json.loads(run("node", "node.js", "model.onnx", *map(json.dumps, ROWS))) == folder[1]
    files = partial(SimpleHTTPRequestHandler, directory=place)
    with ThreadingHTTPServer(("127.0.0.1", 0), files) as server, chromium(folder[0] / "profile") as browser:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        browser.get(f"http://127.0.0.1:{server.server_port}/")
        shown(browser, "textarea")[0].send_keys(ROWS[1]["text"])
        ((label, chance),) = folder[1][1].expected.items()
        browser.find_element("name", "plan").send_keys("new")
        WebDriverWait(browser, 20).until(lambda _: shown(browser, "output")[0].text == f"{label} ({chance:.0%})")
        server.shutdown()
