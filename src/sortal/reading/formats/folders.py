"""A file a document, in a folder for each class, or all in one folder if they have no labels."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeAlias

from sortal.errors import InputError, counted, listed
from sortal.messages import worded
from sortal.reading.formats.lines import foreign_kind
from sortal.reading.formats.mail import MailReader, is_mbox
from sortal.reading.raw.limits import too_long
from sortal.reading.raw.table import LABEL_COLUMN, TEXT_COLUMN, RawTable, Request, batches, by_column
from sortal.reading.storage.encodings import ASCII, encoding_of_text, is_legacy
from sortal.reading.storage.entries import Entry
from sortal.reading.storage.streams import Stream

Row: TypeAlias = dict[str, Any]

_SPLITS = {"train", "training", "test", "testing", "dev", "val", "valid", "validation"}


def read(entries: Sequence[Entry], source: str, request: Request, are_mail: bool = False) -> Iterator[RawTable]:
    has_classes = len(entries[0].parts) > 1
    if has_classes and not request.predicting:
        _refuse_splits(entries, source)
    guessed: defaultdict[str, list[str]] = defaultdict(list)
    mails = MailReader(request)

    def rows_of(stream: Stream, name: str) -> Iterable[Row]:
        if what := foreign_kind(stream.head):
            raise InputError(f"{stream.source} seems to be {what}, not text. Save it as plain text, or move it away.")
        if are_mail or stream.suffix == ".eml" or is_mbox(stream):
            return mails.rows(stream, name)
        return [{"id": name, TEXT_COLUMN: _text(stream, name, request, guessed)}]

    form, label = ("a folder a class", LABEL_COLUMN) if has_classes else ("a file a document", None)
    form = form if not are_mail else "mail, a folder a class" if has_classes else "mail"
    rows = enumerate(_rows(entries, rows_of, has_classes, request), 1)
    for numbers, batch in batches((number, row, len(row[1][TEXT_COLUMN])) for number, row in rows):
        columns = {"id": list[Any](), TEXT_COLUMN: []} | by_column([row for _, row in batch])
        files = [file for file, _ in batch]
        yield RawTable(source, form, columns, numbers, "file", "format", label=label, files=files)
    mails.report()
    for encoding, names in guessed.items():
        request.notify(
            f"Read {counted(len(names), 'file')} as {encoding}, not being UTF-8: {listed(names, most=3)}. "
            + worded("If that is wrong, pass {encoding}.")
        )


def _refuse_splits(entries: Sequence[Entry], source: str) -> None:
    folders = sorted({entry.parts[0] for entry in entries})
    are_splits = all(folder.lower().replace("_", "-").rpartition("-")[2] in _SPLITS for folder in folders)
    if are_splits or (len(folders) == 1 and all(len(entry.parts) > 2 for entry in entries)):
        raise InputError(
            f"The folders in {source} ({listed(folders)}) seem to be parts of a data set rather than classes. "
            "Give the folder that holds a folder for each class."
        )


def _rows(
    entries: Sequence[Entry], rows_of: Callable[[Stream, str], Iterable[Row]], has_classes: bool, request: Request
) -> Iterator[tuple[str, Row]]:
    """The folder's rows, each with its file.

    A file that is in several classes' folders, by name and content, is one row with all their labels.
    """
    namesakes = defaultdict(list)
    for entry in entries:
        namesakes[entry.parts[has_classes:]].append(entry)
    for same_name in namesakes.values():
        copies: dict[str, tuple[str, Row]] = {}
        for entry in same_name:
            with entry.stream(request) as stream:
                for row in rows_of(stream, name := "/".join(entry.parts)):
                    if row["id"] != name:  # One of the mails in an mbox.
                        yield entry.source, row | ({LABEL_COLUMN: [entry.parts[0]]} if has_classes else {})
                        continue
                    _, first = copies.setdefault(row[TEXT_COLUMN], (entry.source, row))
                    if has_classes:
                        first.setdefault(LABEL_COLUMN, []).append(entry.parts[0])
        yield from copies.values()


def _text(stream: Stream, name: str, request: Request, guessed: defaultdict[str, list[str]]) -> str:
    """The document. If its encoding had to be guessed, its name is added to `guessed`."""
    options, data, encoding = request.options, stream.whole(), stream.encoding
    if encoding == ASCII and not stream.stated_encoding and not data.isascii():
        encoding = encoding_of_text(data)
    if is_guess := is_legacy(encoding) and not stream.stated_encoding:
        guessed[encoding].append(name)
    try:
        text = data.decode(encoding, errors="replace" if is_guess else "strict")
    except UnicodeError:
        remedy = worded("Correct or drop {encoding}" if options.encoding else "Name its encoding with {encoding}")
        raise InputError(f"{stream.source} is not {encoding} text. " + remedy + ", or move it away.") from None
    if len(text) > options.max_document:
        raise too_long(stream.source, options.max_document)
    return text.lstrip("\ufeff")
