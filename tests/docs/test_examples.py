"""The commands of the README and of the task pages work as written, in their order."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from sortal.cli.main import run
from tests.made_up import single_label, write_csv

ROOT = Path(__file__).parents[2]
TEAMS = ("billing", "login", "shipping")


def the_reader_s_files():
    for seed, name in enumerate(("tickets", "new", "today", "january", "february", "test", "march")):
        texts, labels = single_label(150, TEAMS, seed)
        write_csv(Path(f"{name}.csv"), text=texts, label=labels)
    texts, labels = single_label(200, TEAMS, 9)
    write_csv(Path("inbox.csv"), text=texts)
    write_csv(Path("inbox-labels.csv"), text=texts[:60], label=labels[:60])
    for seed, name in enumerate(("customers", "held-back", "current")):
        random = np.random.default_rng(seed)
        tenure, contract = random.integers(72, size=200), random.choice(["Month-to-month", "Two year"], 200)
        churn = np.where(tenure + random.normal(0, 15, 200) < 20, "Yes", "No")
        write_csv(Path(f"{name}.csv"), tenure=tenure, Contract=contract, Churn=churn)
    assert run(["train", "tickets.csv"]) == 0


@pytest.mark.parametrize(
    "page",
    ["README.md", *(f"docs/{name}.md" for name in ("analyst", "labelling", "next-month", "shipping", "encoders"))],
)
def test_every_command_runs(page, tmp_path, monkeypatch, tiny, capsys):
    """Those that serve until they are stopped have tests of their own."""
    monkeypatch.chdir(tmp_path)
    if page == "README.md":
        assert run(["demo"]) == 0
    else:
        the_reader_s_files()
    text = (ROOT / page).read_text(encoding="utf-8")
    commands = [shlex.split(line, comments=True) for line in re.findall(r"(?m)^(?:\$ )?sortal (\w.*)", text)]
    assert commands
    for words in commands:
        if words[0] not in ("label", "serve"):
            assert run([tiny if word == "auto" else word for word in words]) == 0, capsys.readouterr().err
    if page == "README.md":
        exec(re.search(r"(?s)```python\n(.*?)```", text)[1], {})
