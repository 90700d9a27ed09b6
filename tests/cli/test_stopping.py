"""A command that is stopped, or cannot write, says one line and leaves nothing."""

import os
import signal
import subprocess
import sys
import time

import pytest

import sortal
from tests.made_up import QUICK, single_label, write_csv

resource = pytest.importorskip("resource")
SORTAL = [sys.executable, "-m", "sortal"]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder, (texts, labels) = tmp_path_factory.mktemp("inputs"), single_label()
    model = sortal.train(texts, labels, **QUICK)
    model.save(folder / "model.sortal")
    model.predict(texts)  # Compiled now, while files may be large.
    write_csv(folder / "rows.csv", text=texts, label=labels)
    return folder


@pytest.mark.parametrize(("work", "name"), [("shards", "SIGTERM"), ("writing", "SIGHUP")])
def test_a_signal_leaves_no_file(inputs, tmp_path, work, name):
    arguments, sign = {
        "shards": (["train", "-", "--memory", "1MB", "-o", "new.sortal"], "sortal-*/chunk-0"),
        "writing": (["predict", inputs / "model.sortal", "-", "-o", "out.csv"], ".*.part"),
    }[work]
    header, _, rows = (inputs / "rows.csv").read_bytes().partition(b"\n")
    number = getattr(signal, name)
    with subprocess.Popen(
        [*SORTAL, *arguments, "--input-format", "csv", "-q"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),  # The tests may run under nohup.
    ) as process:
        process.stdin.write(header + b"\n")
        while not list(tmp_path.glob(sign)):  # The input never ends, so the work cannot.
            process.stdin.write(rows * 20)
            time.sleep(0.01)
        process.send_signal(number)
        assert process.communicate(timeout=60)[1] == b"Interrupted.\n"
    assert process.returncode == 128 + number
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["out.xlsx", "out.parquet"])
def test_a_failed_write_is_one_line(inputs, tmp_path, name):
    ran = subprocess.run(
        [sys.executable, "-B", *SORTAL[1:], "predict", inputs / "model.sortal", inputs / "rows.csv", "-o", name, "-q"],
        capture_output=True,
        text=True,
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)),
    )
    assert (ran.returncode, ran.stderr.count("\n")) == (1, 1), ran.stderr
    assert "File too large" in ran.stderr
    assert not list(tmp_path.iterdir())
