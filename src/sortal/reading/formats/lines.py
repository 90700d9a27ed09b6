"""A document a line: bare, after its label, or with fastText's `__label__` marks."""

import re
from collections import Counter
from collections.abc import Iterator

from sortal.messages import worded
from sortal.reading.formats.dialect import find_dialect, rows_above
from sortal.reading.raw.names import is_customary, named
from sortal.reading.raw.table import LABEL_COLUMN, TEXT_COLUMN, RawTable, Request, batches
from sortal.reading.storage.streams import Stream

_LABEL = re.compile(r"(?<!\S)__label__(\S+)")
_WORD_THEN_TEXT = re.compile(r"""([^\s,;|"']++) ++[^\s"',;|][^\t]*+""")
_SAMPLE_LINES = 500
# Read as text, these would give a puzzling message, or rows of nonsense.
_FOREIGN_OPENINGS = {
    "a zip archive or an Office document": rb"PK\x03\x04",
    "an Outlook message, or an old or password-protected Office document": rb"\xd0\xcf\x11\xe0",
    "compressed by other means than zip or one gzip": rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|\x1f\x8b|7z\xbc\xaf",
    "a tar archive": rb"(?s:.{257})ustar[\x00 ]",
    "a PDF document": rb"%PDF-",
    "an image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a",
    "a mailbox of Outlook": rb"!BDN",
    "a database": rb"SQLite format 3\x00",
    "a pickle or a NumPy file": rb"\x80[\x04\x05]\x95|\x93NUMPY",
}


def foreign_kind(head: bytes) -> str | None:
    return next((what for what, opening in _FOREIGN_OPENINGS.items() if re.match(opening, head)), None)


def are_documents(stream: Stream, request: Request) -> bool:
    """Whether input for a model of text, with no telling name, is a document a line rather than a table."""
    schema, options = request.schema, request.options
    if not request.predicting or schema is None or not schema.text_columns:
        return False
    if options.delimiter or options.quote or options.header or options.text or options.id is not None:
        return False
    sample = stream.first_lines()
    dialect = find_dialect(sample, request, "\t")
    rows = dialect.rows(sample, most=100)
    rows = rows[rows_above(rows, request) :]
    if not rows:
        return True
    first = rows[0]
    if len(first) == 1:
        is_header = len(rows) > 1 and named(first[0], (*request.expected_names, TEXT_COLUMN)) is not None
        if is_header:
            request.notify(
                f"{first[0]!r} is read as a header. " + worded("If it is a text, pass {input_format:lines}.")
            )
        return not is_header
    is_even = sum(len(row) == len(first) for row in rows) >= 0.9 * len(rows)
    names = sum(named(cell, request.expected_names) is not None or is_customary(cell) for cell in first)
    if names > 1 or (names and not dialect.padded):
        return False
    if dialect.delimiter == "\t":
        return not is_even
    # In prose a space follows each comma, and the lines differ in how many they have.
    is_like_training = schema.naming == "position" and len(first) == len(schema.roles)
    return not is_even or dialect.padded or dialect.delimiter == " " or (len(rows) == 1 and not is_like_training)


def read(stream: Stream, request: Request) -> Iterator[RawTable]:
    rows = ((number, line.rstrip("\r\n"), len(line)) for number, line in enumerate(stream.lines(), 1))
    for numbers, texts in batches(rows):
        form = f"a document a line, {stream.packaging}"
        yield RawTable(stream.source, form, {TEXT_COLUMN: texts}, numbers, naming="format")


def seem_label_first(stream: Stream, request: Request) -> bool:
    """Whether labelled input with no telling name is no table, but prose whose lines start with a few same words."""
    if request.predicting or request.options.delimiter or request.options.quote:
        return False
    sample = [line for line in stream.first_lines()[:_SAMPLE_LINES] if line.strip()]
    starts = [found[1] for line in sample if (found := _WORD_THEN_TEXT.fullmatch(line))]
    if len(starts) < 0.9 * len(sample) or not 0 < len(set(starts)) <= len(starts) / 2:
        return False
    widths = Counter(map(len, find_dialect(sample, request, "\t").rows(sample)))
    return not any(width > 1 and count >= 0.9 * len(sample) for width, count in widths.items())


def read_label_first(stream: Stream, request: Request) -> Iterator[RawTable]:
    rows = ((number, line.split(None, 1), len(line)) for number, line in enumerate(stream.lines(), 1) if line.strip())
    for numbers, pairs in batches(rows):
        columns = {
            LABEL_COLUMN: [pair[0] for pair in pairs],
            TEXT_COLUMN: ["".join(pair[1:]).strip() for pair in pairs],
        }
        form = f"a label and then a text on each line, {stream.packaging}"
        yield RawTable(stream.source, form, columns, numbers, naming="format", label=LABEL_COLUMN)


def recognises_fasttext(stream: Stream) -> bool:
    lines = [line for line in stream.first_lines()[:20] if line.strip()]
    if stream.suffix in (".csv", ".tsv"):  # A table's label column may keep the marks.
        return bool(lines) and re.match(r"__label__[^\s,;]+ ", lines[0]) is not None
    return bool(lines) and 2 * sum(_LABEL.search(line) is not None for line in lines) >= len(lines)


def read_fasttext(stream: Stream, request: Request) -> Iterator[RawTable]:
    rows = ((number, line, len(line)) for number, line in enumerate(stream.lines(), 1) if line.strip())
    for numbers, lines in batches(rows):
        columns: dict[str, list[str] | list[list[str]]] = {
            LABEL_COLUMN: [_LABEL.findall(line) for line in lines],
            TEXT_COLUMN: [_LABEL.sub("", line).strip() for line in lines],
        }
        form = f"fastText lines, {stream.packaging}"
        yield RawTable(stream.source, form, dict(columns), numbers, naming="format", label=LABEL_COLUMN)
