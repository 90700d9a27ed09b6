"""After `sortal prepare`, nothing is left to compile, even where nothing can be written."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import sortal
from sortal.cli.main import run
from tests.made_up import multi_label, single_label, write_csv, write_jsonl
from tests.read_only import WITHOUT_PRIVILEGE, read_only

# In a process of its own, where no other test has called a kernel.
PREPARE_AND_USE = """
import importlib, json, pathlib, shlex, sys
sys.modules["sklearn"] = None
import sortal
from sortal.cli.main import run
from sortal.compiling import KERNELS

def signatures():
    return {f"{one.py_func.__module__}.{one.__name__}": list(map(str, one.signatures)) for one in KERNELS}

assert run(["prepare"]) == 0
root = pathlib.Path(sortal.__file__).parent
for file in root.rglob("*.py"):
    if b"sortal.compiling" in file.read_bytes():
        importlib.import_module(".".join(file.relative_to(root.parent).with_suffix("").parts))
prepared = signatures()
for command in sys.argv[1:]:
    assert run(shlex.split(command)) == 0, command
pathlib.Path("signatures.json").write_text(json.dumps([prepared, signatures()]))
"""
COMMANDS = [
    "train texts.csv -o texts.sortal --folds 2",
    "predict texts.sortal texts.csv --explain",
    "drift texts.sortal texts.csv",
    "suggest texts.csv --from few.csv -n 3",
    "train tags.jsonl -o tags.sortal --method logistic --folds 2",
    "evaluate tags.sortal tags.jsonl",
    "train table.csv -o table.sortal --method kernel-svm --folds 2",
    "explain table.sortal table.csv --row 1",
    "train texts.csv -o encoder.sortal --method logistic --folds 2 --encoder '{encoder}'",
]
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has other permissions")


def test_no_kernel_is_missed_and_a_read_only_install_compiles_nothing(tmp_path, tiny):
    (texts, labels), random = single_label(), np.random.default_rng(1)
    write_csv(tmp_path / "texts.csv", text=texts, label=labels)
    write_csv(tmp_path / "few.csv", text=texts[:30], label=labels[:30])
    write_csv(
        tmp_path / "table.csv", x=random.normal(size=len(labels)), y=random.normal(size=len(labels)), label=labels
    )
    texts, tags = multi_label()
    write_jsonl(tmp_path / "tags.jsonl", text=texts, labels=tags)
    commands = [command.format(encoder=tiny) for command in COMMANDS]
    ran = subprocess.run([sys.executable, "-c", PREPARE_AND_USE, *commands], cwd=tmp_path, capture_output=True)
    assert ran.returncode == 0, ran.stderr.decode()
    prepared, used = json.loads((tmp_path / "signatures.json").read_text())
    assert not [name for name, signatures in prepared.items() if not signatures], "Add a job to workflows/rehearsal.py"
    assert used == prepared, "Add a job to workflows/rehearsal.py"

    install = tmp_path / "install"
    shutil.copytree(Path(sortal.__file__).parent, install / "sortal")

    def notices(*arguments, **variables):
        environment = os.environ | dict.fromkeys(("PYTHONPATH", "HOME", "XDG_CACHE_HOME"), str(install)) | variables
        with read_only(install):
            command = [*WITHOUT_PRIVILEGE, sys.executable, "-m", "sortal", *arguments]
            return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    predicted = notices("predict", "texts.sortal", "--string", texts[0])
    assert (predicted.returncode, "Compiling" in predicted.stderr) == (0, False)
    assert "nowhere to keep compiled code" in notices("prepare").stderr


def test_the_notice_promises_no_reuse_where_nothing_can_be_kept(monkeypatch):
    from sortal.cli import terminal

    monkeypatch.setattr("sortal.compiling.cache_folders", lambda: {None})
    assert "every start" in terminal._why_compiling()
    assert "sortal prepare" in terminal._why_compiling()


def test_the_encoder_is_fetched(tiny, monkeypatch, capsys):
    monkeypatch.setattr("sortal.workflows.prepare.rehearsals", lambda _: [])
    monkeypatch.setattr("sortal.workflows.prepare.mark_prepared", lambda _: None)
    assert run(["prepare", "--encoder", tiny, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["encoders"] == [tiny]
    assert run(["prepare", "--encoder", f"{tiny}/absent"]) == 2
