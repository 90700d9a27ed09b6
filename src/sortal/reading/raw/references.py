"""Bibliographic records as rows: the columns that every format of them gives, and merging the duplicates."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeAlias
from urllib.parse import unquote

from sortal.reading.raw.cells import as_texts, is_blank
from sortal.reading.raw.table import LABEL_COLUMN, RawTable

Field: TypeAlias = tuple[str, str]
"""A tag and its value."""

TAGS = {
    "title": ("TI", "T1", "CT", "BT"),
    "abstract": ("AB", "N2"),
    "authors": ("AU", "A1"),
    "year": ("PY", "Y1", "DA"),
    "journal": ("T2", "JF", "JO", "JA", "J2"),
    "doi": ("DO", "DI"),
    "keywords": ("KW",),
}
"""Each column, and the RIS tags that may hold it, best first."""
TEXTS, LISTS = ("title", "abstract"), ("authors", "keywords")
RIS = "ris"
"""The column with the record's lines of RIS, but for `TI`, `AB` and the decision."""
COLUMNS = (*TAGS, RIS)
DECISION, PROBABILITY = "Sortal: ", "Sortal's probability: "
"""How the keyword with a decision starts, and the note on a prediction."""
_DOI = re.compile(r"10\.\d{4,9}/\S+")
_FEWEST_WORDS_WITHOUT_A_YEAR = 5


def are_references(table: RawTable) -> bool:
    """Whether the rows are records, from an export or from a table that was made of one."""
    return table.columns.keys() >= set(COLUMNS)


def as_row(fields: Sequence[Field]) -> dict[str, object]:
    """The cells of a record with RIS tags. Its decisions are its label."""
    values: dict[str, list[str]] = {}
    lines, decisions = [], []
    for tag, value in fields:
        if tag == "KW" and value.startswith(DECISION):
            decisions.append(value.removeprefix(DECISION))
        elif value and not value.startswith(PROBABILITY):
            values.setdefault(tag, []).append(value)
            if tag not in ("TI", "AB"):
                lines.append(f"{tag}  - {value}")
    row = {
        name: ("; " if name in LISTS else " ").join(next((values[tag] for tag in tags if tag in values), ()))
        for name, tags in TAGS.items()
    }
    year, doi = re.search(r"\d{4}", row["year"]), _DOI.search(unquote(" ".join([row["doi"], *_links(values)])))
    row |= {"year": year[0] if year else "", "doi": doi[0] if doi else "", RIS: "\n".join(lines)}
    return {**row, **({LABEL_COLUMN: decisions if decisions[1:] else decisions[0]} if decisions else {})}


def _links(values: dict[str, list[str]]) -> list[str]:
    return [link for link in values.get("UR", ()) if "doi.org/" in link]


def without_duplicates(table: RawTable) -> tuple[RawTable, int]:
    """One row for each paper, and how many rows were merged away. A paper's first row stays, with its gaps filled.

    Rows are of one paper if they share a DOI, or else a title and a year. Different DOIs are different papers. Where a
    row has no year, a title of several words is enough.
    """
    dois = [doi.casefold().rstrip(".") for doi in as_texts(table.cells("doi"))]
    titles, years = list(map(_words, as_texts(table.cells("title")))), as_texts(table.cells("year"))
    known: dict[object, int] = {}
    papers = list(range(len(table)))
    for row in sorted(papers, key=lambda row: (not dois[row], not years[row])):
        doi, title, year = dois[row], "".join(titles[row]), years[row]
        keys: list[object] = [doi] if doi else [(title, year)] if title and year else []
        if not doi and len(titles[row]) >= _FEWEST_WORDS_WITHOUT_A_YEAR:
            keys.append((title, "" if year else None))
        papers[row] = next((known[key] for key in keys if key in known), row)
        for key in (doi, (title, year), (title, None)):
            known.setdefault(key, papers[row])
    columns, firsts = {name: list(cells) for name, cells in table.columns.items()}, dict[int, int]()
    for row, paper in enumerate(papers):
        if (first := firsts.setdefault(paper, row)) != row:
            for cells in columns.values():
                cells[first] = cells[row] if is_blank(cells[first]) else cells[first]
    merged = replace(table, columns=columns).only([firsts[paper] == row for row, paper in enumerate(papers)])
    return replace(merged, places=None), len(table) - len(firsts)


def _words(title: str) -> list[str]:
    """The words, without the case, accents, markup and punctuation in which databases differ."""
    plain = unicodedata.normalize("NFKD", re.sub(r"</?\w+>", "", title)).casefold()
    return re.findall(r"[^\W_]+", re.sub("[\u0300-\u036f]", "", plain))
