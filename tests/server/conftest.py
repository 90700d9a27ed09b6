import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest

import sortal
from tests.browser import chromium
from tests.made_up import GRADES, QUICK, form, multi_label, single_label

SCRIPT = "<script>document.title='ran'</script>"


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """A folder with a model of each kind of input."""
    folder, random = tmp_path_factory.mktemp("models"), np.random.default_rng(0)
    texts, labels = single_label(names=("billing", "cards", SCRIPT), noise=0.1)
    sortal.train({"id": range(len(texts)), "body": texts, "label": labels}, **QUICK).save(folder / "text.sortal")
    sortal.train(*multi_label(), **QUICK).save(folder / "tags.sortal")
    age, plan = random.uniform(20, 80, 200), random.choice(["gold", "basic"], 200)
    stays = np.where(age + 20 * (plan == "gold") + random.normal(0, 5, 200) > 60, "stays", "leaves")
    sortal.train({"age": age, "plan": plan, "label": stays}, method="logistic").save(folder / "table.sortal")
    matrix = random.normal(size=(100, 3))
    sortal.train(matrix, np.where(matrix[:, 1] > 0, "up", "down"), method="logistic").save(folder / "matrix.sortal")
    return folder


@pytest.fixture(scope="session")
def ruled(models):
    """The same folder, with a model for each rule of deciding and some with other columns."""
    random = np.random.default_rng(1)
    age = random.uniform(20, 80, 400)
    risk = age + random.normal(0, 12, 400)
    two = {"age": age, "label": np.where(risk > 65, "ill", "well")}
    three = {"age": age, "label": np.where(risk > 72, "high", np.where(risk > 55, "middle", "low"))}
    for name, data, options in [
        ("accuracy", two, {"min_accuracy": 0.97}),
        ("recall", two, {"min_recall": 0.95}),
        ("threshold", two, {"threshold": 0.2}),
        ("cost", two, {"cost": {("ill", "well"): 9}}),
        ("costs", three, {"cost": {("high", "low"): 30}}),
        ("weights", three, {"metric": "balanced-accuracy"}),
        ("floor", three, {"threshold": 0.7}),
        ("unfamiliar", two, {"reject_unfamiliar": 0.05}),
        ("dated", two | {"seen": [f"2024-03-{day % 28 + 1:02}" for day in range(400)]}, {"date": "seen"}),
        ("wide", {f"measure {number}": random.normal(size=400) for number in range(60)} | two, {}),
    ]:
        sortal.train(data, method="logistic", **options).save(models / f"{name}.sortal")
    sortal.train(*multi_label(noise=0.15), metric="macro-f1", **QUICK).save(models / "noisy-tags.sortal")
    questions = {"target": ["area,topic", "mood"], "order": GRADES, "use": "text"}
    sortal.train(form(), **questions, **QUICK).save(models / "form.sortal")
    sortal.train(form(600), target="area,topic", use="text", min_accuracy=0.9, **QUICK).save(models / "levels.sortal")
    sortal.train(form()["text"], classes=["t0x1", "t1x1"]).save(models / "unchecked.sortal")
    for rule in ("rcut", "scut"):
        sortal.train(*multi_label(), set={"threshold_rule": rule}, **QUICK).save(models / f"{rule}.sortal")
    return models


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as driver:
        yield driver


@pytest.fixture(scope="session")
def serving():
    """Runs `sortal serve` on a free port of the loopback, and gives its address."""

    @contextmanager
    def run(model, *options, **environment):
        command = [sys.executable, "-m", "sortal", "serve", str(model), "--port", "0", "--json", *options]
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | environment) as process:
            try:
                yield json.loads(process.stdout.readline())["url"]
            finally:
                process.send_signal(signal.SIGINT)
                assert process.wait(20) == 130

    return run
