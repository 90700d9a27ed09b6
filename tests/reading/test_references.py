"""Exports of bibliographic databases: read alike, merged, and written back as RIS."""

import gzip
import shutil
import subprocess
import sys
import textwrap

import pytest
import rispy

from sortal.errors import InputError
from sortal.output.ris import DECIDED, PREDICTED, ris_record
from sortal.reading.labelled import read_chunks
from sortal.reading.raw.options import ReadOptions
from sortal.reading.raw.references import COLUMNS, TAGS, TEXTS, without_duplicates
from sortal.reading.raw.table import Request, joined
from sortal.reading.sources.paths import Paths

TOPICS = {"include": "sleep naps rest dreams", "exclude": "soil crops rain harvest"}
PAPERS = [
    {
        "title": f'"{TOPICS[label].split()[at // 2 % 4]}" in Zürich: trial number {at} of many',
        "abstract": f"We looked at {TOPICS[label]} for {at} weeks. " * 3 + "It helped.",
        "authors": "Meier, Anna; Roth, Ben",
        "year": str(2001 + at % 2),
        "journal": f"Annals of {label}",
        "doi": f"10.1234/abc.{at}",
        "keywords": "first term; second",
    }
    for at, label in enumerate([*TOPICS] * 12)
]


def ris(paper, more=""):
    return (
        "TY  - JOUR\nT1  - {title}\nAU  - Meier, Anna\nAU  - Roth, Ben\nPY  - {year}/03/01/\nJF  - {journal}\n"
        "DO  - https://doi.org/{doi}\nKW  - first term\nsecond\nVL  - 7\nZZ  - own\n".format(**paper)
        + f"AB  - {textwrap.fill(paper['abstract'], 60)}\n{more}ER  - \n\n"
    )


def pubmed(paper):
    return (
        "PMID- 123\nDP  - {year} Mar 1\nTI  - {title}\nLID - S01 [pii]\nLID - {doi} [doi]\nFAU - Meier, Anna\n"
        "AU  - Meier A\nFAU - Roth, Ben\nAU  - Roth B\nJT  - {journal}\nMH  - first\n      term\nOT  - second\n"
    ).format(**paper) + f"AB  - {textwrap.fill(paper['abstract'], 60, subsequent_indent=' ' * 6)}\n\n"


def wos(paper):
    return (
        "PT J\nAU Meier, A\n   Roth, B\nAF Meier, Anna\n   Roth, Ben\nTI {title}\nSO {journal}\nDE first\n"
        "   term; second\nAB {abstract}\nPY {year}\nDI {doi}\nER\n\n"
    ).format(**paper)


def wos_row(paper):
    return "J\t{authors}\t\t{title}\t{journal}\t{keywords}\t{abstract}\t{year}\t{doi}\n".format(**paper)


EXPORTS = {
    "a.ris": "".join(map(ris, PAPERS)),
    "numbered.txt": "".join(f"{at}.\n{ris(paper)}" for at, paper in enumerate(PAPERS, 1)),
    "one-space.ris": "".join(map(ris, PAPERS)).replace("  - ", " - "),
    "pasted.ris": "".join(map(ris, PAPERS)).replace("AB  - ", "AB\xa0\xa0–\xa0"),
    "a.nbib": "".join(map(pubmed, PAPERS)),
    "pubmed-set.txt": "\n" + "".join(map(pubmed, PAPERS)),
    "savedrecs.txt": "FN Clarivate Analytics Web of Science\nVR 1.0\n" + "".join(map(wos, PAPERS)) + "EF",
    "tabs.txt": "PT\tAU\tBA\tTI\tSO\tDE\tAB\tPY\tDI\n" + "".join(map(wos_row, PAPERS)),
}
DECISIONS = "".join(ris(paper, f"KW  - Sortal: {label}\n") for paper, label in zip(PAPERS, [*TOPICS] * 12, strict=True))


def table_of(reader, data, **options):
    return joined(read_chunks(data, Request(ReadOptions.of(**options), reader.notices.append, predicting=True)))


def rows_of(table):
    return [{name: table.columns[name][row] for name in TAGS} for row in range(len(table))]


@pytest.mark.parametrize("name", EXPORTS)
@pytest.mark.parametrize(("encoding", "ending"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r")])
def test_every_export_gives_the_same_rows(reader, name, encoding, ending):
    table = table_of(reader, reader.file(EXPORTS[name].replace("\n", ending).encode(encoding), name))
    assert (tuple(table.columns), rows_of(table), reader.notices) == (COLUMNS, PAPERS, [])


def test_only_title_and_abstract_are_features_and_other_exports_fit(reader):
    data, schema = reader.training(reader.file(DECISIONS, "decided.ris"))
    assert (schema.feature_columns, data.labels.names) == (("title", "abstract"), ("exclude", "include"))
    for name, text in EXPORTS.items():
        [rows] = reader.inputs(reader.file(gzip.compress(text.encode()), name + ".gz"), schema)
        assert rows.texts == data.texts
    assert "journal" in reader.training(reader.folder / "decided.ris", categorical="journal")[1].feature_columns


def test_a_bibliographic_field_is_never_taken_for_the_label(reader):
    with pytest.raises(InputError, match="Cannot find a label"):
        reader.training(reader.file(EXPORTS["a.ris"], "a.ris"))
    assert reader.training(reader.folder / "a.ris", label="journal")[0].size == 24


def test_a_model_of_one_text_reads_title_and_abstract(reader):
    _, schema = reader.training(reader.file("text,label\nsome words here,a\nother words there,b\nmore of them,a\n"))
    [rows] = reader.inputs(reader.file(EXPORTS["a.nbib"], "a.nbib"), schema)
    assert rows.texts["text"][0] == "{title}\n{abstract}".format(**PAPERS[0])


def test_a_tab_delimited_export_keeps_added_columns_and_its_own_names(reader):
    lines = zip(EXPORTS["tabs.txt"].splitlines(), ["label", *[*TOPICS] * 12], strict=True)
    path = reader.file("".join(f"{line}\t{label}\n" for line, label in lines), "tabs.txt")
    assert reader.training(path)[1].feature_columns == ("title", "abstract")
    assert reader.training(path, use="AB")[1].feature_columns == ("AB",)


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("a.ris", ris(PAPERS[0]).replace("ER  - \n", "") + ris(PAPERS[1]), 1),
        ("a.ris", ris(PAPERS[0]) + ris(PAPERS[1]).replace("TY  - JOUR\n", ""), 17),
        ("a.ris", ris(PAPERS[0]) + ris(PAPERS[1]).replace("ER  - \n", ""), 17),
        ("a.nbib", pubmed(PAPERS[0]) + pubmed(PAPERS[1]).replace("PMID- 123\n", ""), 18),
        ("a.txt", wos(PAPERS[0]) + wos(PAPERS[1]).replace("ER\n", ""), 15),
    ],
    ids=range(5),
)
def test_a_damaged_record_is_read_and_named(reader, name, text, line):
    assert rows_of(table_of(reader, reader.file(text, name))) == PAPERS[:2]
    assert reader.noticed("1 damaged record")
    assert reader.noticed(f"on line {line}.")


def test_a_record_of_many_short_lines_is_held_to_the_limit(reader):
    with pytest.raises(InputError, match=r"line 17.*--max-document"):
        table_of(reader, reader.file(ris(PAPERS[0]) + ris(PAPERS[1], "more\n" * 300), "a.ris"), max_document=1000)


def test_duplicates_are_merged_by_doi_or_by_title_and_year(reader):
    first, second, third, fourth = PAPERS[:4]
    ours = [first | {"abstract": ""}, second | {"doi": ""}, third, fourth]
    theirs = [
        first | {"title": "Another title", "doi": first["doi"].upper()},
        second | {"title": second["title"].upper().replace("Ü", "U") + "."},
        third | {"doi": "10.1234/other"},
        third | {"doi": "", "year": "1990"},
        fourth | {"doi": "", "year": ""},
        *[first | {"title": "", "doi": ""}] * 2,
    ]
    files = reader.file("".join(map(ris, ours)), "a.ris"), reader.file("".join(map(pubmed, theirs)), "b.nbib")
    table, merged = without_duplicates(table_of(reader, Paths(tuple(map(str, files)))))
    assert (merged, rows_of(table)) == (3, [*PAPERS[:4], *theirs[2:4], *theirs[5:]])
    [written] = rispy.loads(ris_record({name: cells[1] for name, cells in table.columns.items()}, ["include"]))
    assert written["doi"] == second["doi"]


@pytest.mark.parametrize("name", EXPORTS)
def test_written_records_read_back_with_their_decisions(reader, name):
    table = table_of(reader, reader.file(EXPORTS[name], name))
    rows = [{name: cells[row] for name, cells in table.columns.items()} for row in range(len(table))]
    path = reader.file("".join(ris_record(row, ["in\nER  - "]) for row in rows), "out.ris")
    again = table_of(reader, path)
    assert (rows_of(again), set(again.columns["label"])) == (PAPERS, {"in ER  -"})
    assert [record["year"][:4] for record in rispy.load(path, encoding="utf-8")] == [one["year"] for one in PAPERS]
    assert (DECIDED.recognises(path), PREDICTED.recognises(path)) == (True, False)


def test_predictions_keep_the_fields_and_train_again(reader, monkeypatch):
    monkeypatch.chdir(reader.folder)
    reader.file(DECISIONS, "decided.ris")
    reader.file(EXPORTS["a.ris"], "new.ris")

    def run(call):
        return subprocess.run([sys.executable, "-m", "sortal", *call.split()], capture_output=True, text=True)

    assert run("train decided.ris -o m.sortal --method nb --threads 1").returncode == 0
    assert run("predict m.sortal new.ris -o out.ris").returncode == 0
    before, after = (rispy.load(reader.folder / name, encoding="utf-8") for name in ("new.ris", "out.ris"))
    for old, new, label in zip(before, after, [*TOPICS] * 12, strict=True):
        assert new.pop("notes")[0].startswith(f"Sortal's probability: {label} ")
        assert new == old | {"keywords": [*old["keywords"], f"Sortal: {label}"]}
    assert reader.labels(reader.training("out.ris")[0]) == [[label] for label in [*TOPICS] * 12]
    assert PREDICTED.recognises(shutil.copyfile("out.ris", reader.folder / "copy.ris"))
    assert "--overwrite" in run("predict m.sortal new.ris -o decided.ris").stderr


def test_a_folder_of_exports_has_a_class_a_file(reader):
    reader.file("".join(map(ris, PAPERS[::2])), "include.ris")
    reader.file("".join(map(wos, PAPERS[1::2])), "exclude.txt")
    data, schema = reader.training(reader.folder)
    assert (reader.labels(data), schema.feature_columns) == ([["exclude"]] * 12 + [["include"]] * 12, TEXTS)
