"""A report of an evaluation says what was scored on what."""

from pathlib import Path

import sortal
from sortal.cli.main import run
from tests.made_up import QUICK, single_label, write_csv


def test_the_report_names_the_model_and_the_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model, (texts, labels) = sortal.train(*single_label(120), **QUICK), single_label(45, seed=1)
    model.save("march.sortal")
    write_csv(Path("april.csv"), text=texts, label=labels)
    assert run(["evaluate", "march.sortal", "april.csv", "--report", "report.html"]) == 0
    described = f"{model.method}, trained on 120 rows with 3 labels"
    for html in (Path("report.html").read_text(), sortal.load("march.sortal").evaluate("april.csv").to_html()):
        assert "<h1>An evaluation of march.sortal on april.csv</h1>" in html
        assert f">march.sortal: {described}<" in html
        assert ">april.csv: 45 rows<" in html
    assert f">{described}<" in model.evaluate(texts, labels).to_html()
