"""The table of file formats, and the choice among them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from sortal.errors import InputError, unknown_choice
from sortal.messages import worded
from sortal.reading.formats import (
    arff,
    delimited,
    json_rows,
    lines,
    mail,
    parquet,
    references,
    statistics,
    svmlight,
    workbook,
)
from sortal.reading.raw.table import RawTable, Request
from sortal.reading.storage.streams import Stream


@dataclass(frozen=True)
class Format:
    read: Callable[[Stream, Request], Iterator[RawTable]]
    suffixes: tuple[str, ...] = ()
    recognises: Callable[[Stream], bool] | None = None
    """For a format that its first bytes give away, whatever the file is called."""


FORMATS = {
    "csv": Format(delimited.read_csv, (".csv",)),
    "tsv": Format(delimited.read_tsv, (".tsv", ".tab")),
    "parquet": Format(parquet.read, (".parquet",), parquet.recognises),
    "jsonl": Format(json_rows.read_lines, (".jsonl", ".ndjson"), json_rows.recognises_lines),
    "json": Format(json_rows.read, (".json",), json_rows.recognises),
    "xlsx": Format(workbook.refuse_other_content, (".xlsx", ".xlsm")),
    "spss": Format(statistics.read_spss, (".sav", ".zsav"), statistics.recognises_spss),
    "stata": Format(statistics.read_stata, (".dta",), statistics.recognises_stata),
    "mail": Format(mail.read, (), lambda stream: mail.is_mbox(stream) or mail.is_mail(stream)),
    "ris": Format(references.RIS.read, (".ris",), references.RIS.recognises),
    "pubmed": Format(references.PUBMED.read, (".nbib", ".medline"), references.PUBMED.recognises),
    "wos": Format(references.read_wos, (".ciw",), references.recognises_wos),
    "fasttext": Format(lines.read_fasttext, (), lines.recognises_fasttext),
    "arff": Format(arff.read, (".arff",), arff.recognises),
    "svmlight": Format(svmlight.read, (".svm", ".svmlight", ".libsvm"), svmlight.recognises),
    "label-first": Format(lines.read_label_first),
    "lines": Format(lines.read),
}
TABLE_SUFFIXES = {suffix for known in FORMATS.values() for suffix in known.suffixes}


def format_of(stream: Stream, request: Request) -> Format:
    wanted = request.options.input_format
    if wanted is not None:
        if wanted not in FORMATS:
            raise InputError(unknown_choice("input format", wanted, FORMATS).message, option="input_format")
        return FORMATS[wanted]
    for known in FORMATS.values():
        if known.recognises and known.recognises(stream):
            return known
    if what := lines.foreign_kind(stream.head):
        raise InputError(
            f"{stream.source} seems to be {what}, which Sortal cannot read. "
            + worded(
                "Save it as CSV, .xlsx or JSON Lines; if it is text after all, say which kind with {input_format}."
            )
        )
    for known in FORMATS.values():
        if stream.suffix in known.suffixes:
            return known
    if request.schema is not None and request.schema.first_index is not None:
        return FORMATS["svmlight"]
    if lines.seem_label_first(stream, request):
        raise InputError(
            f"{stream.source} seems to hold a label, a space and then a text on each line. "
            + worded("If so, pass {input_format:label-first}. If it is a table, pass {input_format:csv}.")
        )
    return FORMATS["lines" if lines.are_documents(stream, request) else "csv"]
