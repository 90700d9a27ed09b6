"""The commands and the Python of the user docs work as written, in their order.

Not run here: shell lines other than `sortal`, the Dockerfile, and the commands in `ELSEWHERE`.
"""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from sortal.cli.main import run
from tests.made_up import form, single_label, write_csv

ROOT = Path(__file__).parents[2]
TEAMS = ("billing", "login", "shipping")
EXAMPLE = re.compile(r"(?ms)^(?:\$ )?sortal (\w[^\n]*)|^```python\n(.*?)^```")
PAGES = [
    page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if EXAMPLE.search(page.read_text("utf-8"))
]
ELSEWHERE = {"label", "serve", "study", "--cluster"}
"""These serve until they are stopped, take long or need a cluster, and have tests of their own."""


def the_reader_s_files(page):
    """Writes them, and gives the variables that the Python examples take for granted."""
    label = "team" if re.search('label[ =]"?team', page) else "label"
    named = {"subject": ["Help", "A question", "Urgent"] * 50} if "subject" in page else {}
    for seed, name in enumerate(("tickets", "new", "today", "january", "february", "test", "march")):
        texts, labels = single_label(150, TEAMS, seed)
        write_csv(Path(f"{name}.csv"), **named, text=texts, **{label: labels})
    write_csv(Path("teams.csv"), label=TEAMS, synonyms=["invoice|refund", "password", "parcel"])
    write_csv(Path("forms.csv"), **{name: cells for name, cells in form(150).items() if name != "urgent"})
    write_csv(Path("answers.csv"), predicted=single_label(150, TEAMS, 5)[1])
    texts, labels = single_label(200, TEAMS, 9)
    write_csv(Path("inbox.csv"), text=texts)
    write_csv(Path("inbox-labels.csv"), text=texts[:60], label=labels[:60])
    for seed, name in enumerate(("customers", "held-back", "current")):
        random = np.random.default_rng(seed)
        tenure, contract = random.integers(72, size=200), random.choice(["Month-to-month", "Two year"], 200)
        churn = np.where(tenure + random.normal(0, 15, 200) < 20, "Yes", "No")
        write_csv(Path(f"{name}.csv"), tenure=tenure, Contract=contract, Churn=churn)
    is_sick = random.random(200) < 0.4
    pulse, fever = random.normal(70 + 30 * is_sick, 4).round(1), random.normal(37 + 2 * is_sick, 0.3).round(2)
    write_csv(Path("patients.csv"), pulse=pulse, fever=fever, label=np.where(is_sick, "sick", "well"))
    for name in ("tickets", "patients"):
        if f"{name}.sortal" in page:
            assert run(["train", f"{name}.csv"]) == 0
    for at, (text, team) in enumerate(zip(texts[:45], labels, strict=False) if "mail.sortal" in page else ()):
        Path("mail", team).mkdir(parents=True, exist_ok=True)
        Path("mail", team, f"{at}.eml").write_text(mail := f"From: a@b.org\nSubject: Help\n\n{text}\n")
        Path("new.mbox").write_text(f"From a@b.org Mon Jan  1 00:00:00 2024\n{mail}")
    if "screen.sortal" in page:
        Path("screened").mkdir()
        for name, team in zip(("include", "exclude"), TEAMS, strict=False):
            records = (
                f"TY  - JOUR\nTI  - {text}\nER  - \n\n" for text, own in zip(texts, labels, strict=True) if own == team
            )
            Path("screened", f"{name}.ris").write_text("".join(records))
        Path("new.nbib").write_text("".join(f"PMID- {at}\nTI  - {text}\n\n" for at, text in enumerate(texts[:5], 1)))
    answers = iter(TEAMS * 2)
    return {"texts": texts, "labels": labels, "input": lambda question: next(answers)}


@pytest.mark.filterwarnings("ignore::sortal.SortalWarning")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_example_runs(page, tmp_path, monkeypatch, tiny, capsys):
    monkeypatch.chdir(tmp_path)
    text, variables = page.read_text(encoding="utf-8"), {}
    if page.name == "README.md":
        assert run(["demo"]) == 0
    else:
        variables = the_reader_s_files(text)
    for line, code in EXAMPLE.findall(text):
        words = shlex.split(line, comments=True)
        if code:
            exec(code, variables)
        elif not ELSEWHERE.intersection(words):
            assert run([tiny if word == "auto" else word for word in words]) == 0, (line, capsys.readouterr().err)
