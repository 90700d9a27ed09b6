"""A review, from overlapping exports to the included papers."""

import json
from pathlib import Path

import pytest

import sortal
from sortal.cli.main import run
from tests.made_up import single_label

pytestmark = pytest.mark.filterwarnings("ignore::sortal.SortalWarning")
TEXTS, LABELS = single_label(60, ("exclude", "include"), priors=(0.8, 0.2))


def write_exports(folder):
    """Papers 0 to 39 as RIS, and 20 to 59 from PubMed, which words them otherwise. Even ones have a DOI."""
    ris, pubmed = folder / "export.ris", folder / "pubmed.nbib"
    ris.write_text(
        "".join(
            f"TY  - JOUR\nTI  - Trial {at} of {TEXTS[at][:40]}\nAU  - Roe, J.\nT2  - Trials\nPY  - 2020\nVL  - {at}\n"
            + (f"DO  - 10.1000/p{at}\n" if at % 2 == 0 else "")
            + f"AB  - {' '.join([TEXTS[at]] * 20)}\nER  - \n\n"
            for at in range(40)
        )
    )
    pubmed.write_text(
        "".join(
            f"PMID- {9000 + at}\nTI  - TRIAL {at} of {TEXTS[at][:40]}.\nAU  - Roe J\nJT  - Trials\nDP  - 2020 Mar\n"
            + (f"LID - 10.1000/P{at} [doi]\n" if at % 2 == 0 else "")
            + f"AB  - AIM: {' '.join([TEXTS[at]] * 20)}\n\n"
            for at in range(20, 60)
        )
    )
    return [ris, pubmed]


@pytest.fixture(autouse=True)
def _exports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_exports(tmp_path)


def papers(labeller):
    return {int(labeller.pool.cells(row)["title"].split()[1]): label for row, label in labeller.answers.items()}


def screened(pool=("export.ris", "pubmed.nbib"), rows=range(15, 45)):
    with sortal.Labeller(pool, ["include", "exclude"], find="include", path="export-labels.csv") as labeller:
        for row in rows:
            labeller.answer(row, LABELS[row])
        labeller.skip(0)
    return labeller


def test_duplicates_are_merged_and_counted_and_the_included_come_back_as_ris():
    labeller, included = screened(), [row for row in range(15, 45) if LABELS[row] == "include"]
    counts = {"found": 80, "duplicates": 20, "read": 30, "included": len(included), "unread": 30}
    assert labeller.status().review == counts
    text = labeller.to_ris("included.ris")
    assert text.count("KW  - Sortal: include\r\n") == text.count("ER  - ") == len(included)
    assert f"VL  - {included[0]}\r\n" in text
    assert papers(sortal.Labeller("included.ris", labelled="included.ris")) == dict.fromkeys(included, "include")
    assert labeller.to_ris(every_answer=True).count("ER  - ") == 30
    with pytest.raises(sortal.InputError, match="also an input"):
        labeller.to_ris("export.ris", overwrite=True)


def test_answers_stay_with_their_papers_when_an_export_is_added_or_put_first():
    first = screened("export.ris", range(15, 40))
    again = sortal.Labeller(["pubmed.nbib", "export.ris"], path="export-labels.csv")
    assert papers(again) == papers(first)


def test_the_command_writes_the_ris_file_from_the_answers_so_far(capsys):
    labeller, command = screened(), ["label", "export.ris", "pubmed.nbib", "-o", "included.ris", "--no-page"]
    assert run([*command, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["review"] == labeller.status().review
    assert Path("included.ris").read_bytes().decode() == labeller.to_ris()
    assert run(command) == 0
    assert f"included.ris has {labeller.status().found} papers" in capsys.readouterr().out
    assert run([*command[:-1], "-o", "other.csv", "--port", "0"]) == 2
    assert "would be emptied" in capsys.readouterr().err
    assert Path("included.ris").read_bytes().decode() == labeller.to_ris()


def test_rows_that_are_no_papers_are_not_written_as_ris():
    with pytest.raises(sortal.InputError, match="RIS is for papers"):
        sortal.Labeller(TEXTS).to_ris()
