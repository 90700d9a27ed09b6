"""The table of file formats, and the choice among them."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from sortal.errors import InputError, unknown_choice
from sortal.reading.formats import delimited, json_lines
from sortal.reading.streams import Stream, opened
from sortal.reading.table import Request, Table


@dataclass(frozen=True)
class Format:
    read: Callable[[Stream, Request], Iterator[Table]]
    suffixes: tuple[str, ...]
    recognises: Callable[[Stream], bool] | None = None
    """For a format that its first bytes give away, whatever the file is called."""


FORMATS = {
    "csv": Format(delimited.read_csv, (".csv",)),
    "tsv": Format(delimited.read_tsv, (".tsv", ".tab")),
    "jsonl": Format(json_lines.read, (".jsonl", ".ndjson", ".json"), json_lines.recognises),
}

# Read as delimited text, these would give a puzzling message, or rows of nonsense.
_FOREIGN_OPENINGS = {
    "a zip archive or an Excel workbook": rb"PK\x03\x04",
    "an Excel workbook": rb"\xd0\xcf\x11\xe0",
    "a Parquet file": rb"PAR1[\x00-\x1f]",
    "compressed by other means than one gzip": rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|\x1f\x8b",
    "a tar archive": rb"(?s:.{257})ustar[\x00 ]",
    "a PDF document": rb"%PDF-",
    "a JSON array": rb"(\xef\xbb\xbf)?\s*\[\s*\{",
    "in fastText's format": rb"__label__\S+ ",
    "in svmlight's format": rb"[-+\d.,]+( \d+:[-+\d.eE]+){2}",
    "in ARFF": rb"(%[^\n]*\n|\s)*@(?i:relation)\s",
}


def read_file(path: str, request: Request) -> Iterator[Table]:
    wanted = request.options.input_format
    if wanted is not None and wanted not in FORMATS:
        raise unknown_choice("input format", wanted, FORMATS)
    with opened(path, request.options.encoding) as stream:
        yield from (FORMATS[wanted] if wanted else _format_of(stream)).read(stream, request)


def _format_of(stream: Stream) -> Format:
    for known in FORMATS.values():
        if known.recognises and known.recognises(stream):
            return known
    for what, opening in _FOREIGN_OPENINGS.items():
        if re.match(opening, stream.head):
            raise InputError(
                f"{stream.source} seems to be {what}, which Sortal cannot read. "
                "Save it as CSV, TSV or JSON Lines; if it is one of those, say so with --input-format."
            )
    by_name = (known for known in FORMATS.values() if stream.suffix in known.suffixes)
    return next(by_name, FORMATS["csv"])
