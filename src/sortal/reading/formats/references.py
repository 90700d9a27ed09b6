"""Exports of bibliographic databases: RIS, PubMed's format, and Web of Science's tagged and tab-delimited files."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from sortal.errors import counted
from sortal.reading.formats import delimited
from sortal.reading.formats.dialect import unquoted
from sortal.reading.raw.limits import too_long
from sortal.reading.raw.options import NO_QUOTE
from sortal.reading.raw.references import COLUMNS, Field, as_row
from sortal.reading.raw.table import RawTable, Request, batches, by_column
from sortal.reading.storage.streams import Stream

# Each format's tags, and the tags that RIS has for the same fields.
_PUBMED_TAGS = {"PMID": "AN", "TI": "TI", "BTI": "BT", "AB": "AB", "OAB": "N2", "FAU": "AU", "AU": "AU", "CN": "AU"}
_PUBMED_TAGS |= {"DP": "DA", "JT": "T2", "TA": "J2", "VI": "VL", "IP": "IS", "PG": "SP", "IS": "SN", "LA": "LA"}
_PUBMED_TAGS |= {"AD": "AD", "MH": "KW", "OT": "KW", "PT": "M3", "PMC": "C2", "PB": "PB", "PL": "CY", "TT": "TT"}
_WOS_TAGS = {"UT": "AN", "TI": "TI", "AB": "AB", "AF": "AU", "AU": "AU", "CA": "AU", "PY": "PY", "SO": "T2", "JI": "J2"}
_WOS_TAGS |= {"VL": "VL", "IS": "IS", "BP": "SP", "EP": "EP", "AR": "C7", "SN": "SN", "EI": "SN", "BN": "SN"}
_WOS_TAGS |= {"DI": "DO", "DE": "KW", "ID": "KW", "LA": "LA", "C1": "AD", "DT": "M3", "PU": "PB", "PI": "CY"}
_WOS_TYPES = {"J": "JOUR", "B": "BOOK", "S": "SER", "C": "CPAPER", "P": "PAT"}
_PUBMED_LINE = re.compile(r"(?=[A-Z\d ]{4}-)([A-Z][A-Z\d]+) *-(?: |$)(.*)")
_LOOSE_RIS_TAG = re.compile(r"^\s*([A-Z][A-Z\d])\s{1,3}[-–](?:\s|$)")
_WOS_TAG = re.compile("[A-Z][A-Z0-9]")
_WOS_HEADER = re.compile(r"(?=(.*\t)?TI\b)(?=(.*\t)?(AB|SO)\b)(.*\t)?PT\t([A-Z][A-Z0-9]\t){2}")


@cache
def _parser(name: str) -> Any:
    import rispy

    return getattr(rispy, name)()


def _ris_line(line: str) -> tuple[str | None, str]:
    tag, value = _parser("RisParser").parse_line(line if line[2:6] == "  - " else _LOOSE_RIS_TAG.sub(r"\1  - ", line))
    return tag, value


def _pubmed_line(line: str) -> tuple[str | None, str]:
    found = _PUBMED_LINE.match(line.rstrip())
    return (found[1], found[2].strip()) if found else (None, line.strip())


def _wos_line(line: str) -> tuple[str | None, str]:
    return _parser("WokParser").parse_line(line) if _WOS_TAG.fullmatch(line[:3].rstrip()) else (None, line.strip())


def _from_pubmed(fields: list[Field]) -> list[Field]:
    tags = {tag for tag, _ in fields}
    wanted = _PUBMED_TAGS.keys() - ({"AU"} if "FAU" in tags else set())  # Each author is there twice.
    dois = [value.removesuffix("[doi]").strip() for tag, value in fields if tag in ("LID", "AID") and "[doi]" in value]
    return [
        ("TY", "JOUR" if "BTI" not in tags else "CHAP" if "TI" in tags else "BOOK"),
        *((_PUBMED_TAGS[tag], value) for tag, value in fields if tag in wanted),
        *(("DO", doi) for doi in dois[:1]),
    ]


def _from_wos(fields: list[Field]) -> list[Field]:
    given = dict(fields)
    return [("TY", _WOS_TYPES.get(given.get("PT", ""), "GEN"))] + [
        (_WOS_TAGS[tag], part.strip())
        for tag, value in fields
        if tag in _WOS_TAGS and (tag != "AU" or not given.get("AF"))
        for part in (value.split(";") if _WOS_TAGS[tag] in ("AU", "KW") else [value])
    ]


@dataclass(frozen=True)
class Tagged:
    """A format with a tag at the start of each field's first line."""

    name: str
    opening: str
    """A pattern for a record's first line and the tag after it."""
    split: Callable[[str], tuple[str | None, str]]
    """A line's tag, or None if it goes on from the line before; and its value."""
    first: str
    last: str | None
    """The tag that ends a record. With none, a blank line does."""
    listing: tuple[str, ...]
    """The tags under which each line is a value of its own."""
    as_ris: Callable[[list[Field]], list[Field]] = list
    frame: tuple[str, ...] = ()
    """The tags of the file itself."""

    def recognises(self, stream: Stream) -> bool:
        """Whether a record starts near the top. A table's cell may quote one, so the name of a table rules it out."""
        found = re.search(self.opening, "\n".join(stream.opening[:4000].splitlines()[:12]), re.MULTILINE)
        return found is not None and (not found.start() or stream.suffix not in (".csv", ".tsv"))

    def read(self, stream: Stream, request: Request) -> Iterator[RawTable]:
        rows = ((line, as_row(self.as_ris(fields)), size) for line, fields, size in self._records(stream, request))
        for lines, batch in batches(rows):
            yield _table(stream.source, f"{self.name}, {stream.packaging}", batch, lines)

    def _records(self, stream: Stream, request: Request) -> Iterator[tuple[int, list[Field], int]]:
        """Each record's first line, fields and size. rispy's own loop would drop a damaged one in silence."""
        fields: list[tuple[str, list[str]]] = []
        damaged, stray, limit = list[int](), list[int](), request.options.max_document
        start = size = 0
        after_blank = False

        def finished(is_closed: bool) -> Iterator[tuple[int, list[Field], int]]:
            if fields:
                if fields[0][0] != self.first or not (is_closed or self.last is None):
                    damaged.append(start)
                yield start, [(tag, " ".join(parts).strip()) for tag, parts in fields], size
                fields.clear()

        for number, line in enumerate(stream.lines(), 1):
            tag, value = self.split(line.lstrip("\ufeff"))
            if tag and (tag in (self.first, self.last) or (after_blank and self.last is None)):
                yield from finished(tag == self.last)
            after_blank = not (tag or value)
            if after_blank or (tag and tag in (self.last, *self.frame)):
                continue
            if not fields:
                start, size = number, 0
            if tag or (fields and fields[-1][0] in self.listing):
                fields.append((tag or fields[-1][0], [value]))
            elif fields:
                fields[-1][1].append(value)
            elif not value.rstrip(".").isdigit():  # Some exports number their records.
                stray.append(number)
            if (size := size + len(line)) > limit:
                raise too_long(f"{stream.source}, line {start}", limit)
        yield from finished(False)
        self._report(stream.source, damaged, stray, request)

    def _report(self, source: str, damaged: list[int], stray: list[int], request: Request) -> None:
        if damaged:
            request.notify(
                f"{source} has {counted(len(damaged), 'damaged record')}, with no {self.first} at the start"
                f"{f' or no {self.last} at the end' if self.last else ''}, on line {_numbers(damaged)}. "
                "What is there is read. If the file was cut short, export it again."
            )
        if stray:
            request.notify(f"Skipped {counted(len(stray), 'line')} outside the records of {source}: {_numbers(stray)}.")


RIS = Tagged(
    "RIS", r"^\s*TY[ \t]{1,3}-.*\n+\s*[A-Z][A-Z\d][ \t]{1,3}-", _ris_line, "TY", "ER", ("KW", "AU", "A1", "UR")
)
PUBMED = Tagged("PubMed records", r"^PMID- *\d+\s*\n[A-Z\d ]{4}- ", _pubmed_line, "PMID", None, (), _from_pubmed)
WOS = Tagged(
    "Web of Science records",
    r"^FN .*\nVR \d|^PT [A-Z]\n[A-Z][A-Z\d] ",
    _wos_line,
    "PT",
    "ER",
    ("AU", "AF", "CA", "C1"),
    _from_wos,
    ("FN", "VR", "EF"),
)


def recognises(stream: Stream) -> bool:
    return RIS.recognises(stream) or PUBMED.recognises(stream) or recognises_wos(stream)


def recognises_wos(stream: Stream) -> bool:
    return WOS.recognises(stream) or _is_wos_table(stream)


def read_wos(stream: Stream, request: Request) -> Iterator[RawTable]:
    if not _is_wos_table(stream):
        return WOS.read(stream, request)
    options, tags = request.options, set(filter(_WOS_TAG.fullmatch, stream.first_lines()[0].split()))
    if any(map(tags.intersection, (request.expected_names, *options.columns.values()))):
        return delimited.read_tsv(stream, request)  # Its columns are asked for by their own names.
    plain = replace(options, delimiter="\t", quote=options.quote or NO_QUOTE, header=True)
    return map(_from_wos_table, delimited.read_tsv(stream, Request(plain, request.notify)))


def _is_wos_table(stream: Stream) -> bool:
    return _WOS_HEADER.match(stream.opening[:2000]) is not None


def _from_wos_table(table: RawTable) -> RawTable:
    """The records, and beside them any columns that a person added."""
    columns = {name: list(map(unquoted, cells)) for name, cells in table.columns.items()}
    tags = list(filter(_WOS_TAG.fullmatch, columns))
    rows = [as_row(_from_wos([(tag, columns[tag][row]) for tag in tags])) for row in range(len(table))]
    records = _table(table.source, f"{WOS.name} as {table.form}", rows, table.lines)
    added = {name: cells for name, cells in columns.items() if name not in tags and not name.isdigit()}
    return replace(records, columns=records.columns | added)


def _table(source: str, form: str, rows: list[dict[str, object]], lines: Sequence[int]) -> RawTable:
    columns = {name: list[object]() for name in COLUMNS} | by_column(rows)
    return RawTable(source, form, columns, lines, ragged=True, is_typed=False)


def _numbers(lines: list[int]) -> str:
    return ", ".join(map(str, lines[:5])) + " and more" * (len(lines) > 5)
