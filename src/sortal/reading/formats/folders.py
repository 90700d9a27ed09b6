"""A file a document, in a folder for each class, or all in one folder if they have no labels."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from sortal.errors import InputError, counted, listed
from sortal.messages import worded
from sortal.reading.formats.lines import foreign_kind
from sortal.reading.raw.limits import too_long
from sortal.reading.raw.table import LABEL_COLUMN, TEXT_COLUMN, RawTable, Request, batches, by_column
from sortal.reading.storage.encodings import ASCII, encoding_of_words, is_legacy, telling_words
from sortal.reading.storage.entries import Entry
from sortal.reading.storage.streams import Stream

_SPLITS = {"train", "training", "test", "testing", "dev", "val", "valid", "validation"}
_MOST_BYTES_A_CHARACTER = 4


def read(entries: Sequence[Entry], source: str, request: Request) -> Iterator[RawTable]:
    has_classes = len(entries[0].parts) > 1
    if has_classes and not request.predicting:
        _refuse_splits(entries, source)
    guessed: defaultdict[str, list[str]] = defaultdict(list)
    form, label = ("a folder a class", LABEL_COLUMN) if has_classes else ("a file a document", None)
    for numbers, rows in batches(_rows(entries, request, has_classes, guessed)):
        files = [f"{source}/{row['id']}" for row in rows]
        yield RawTable(source, form, by_column(rows), numbers, "file", "format", label=label, files=files)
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
    entries: Sequence[Entry], request: Request, has_classes: bool, guessed: defaultdict[str, list[str]]
) -> Iterator[tuple[int, dict[str, object], int]]:
    """The folder's rows.

    A file that is in several classes' folders, by name and content, is one row with all their labels.
    """
    namesakes = defaultdict(list)
    for entry in entries:
        namesakes[entry.parts[has_classes:]].append(entry)
    number = 0
    for same_name in namesakes.values():
        copies = defaultdict(list)
        for entry in same_name:
            copies[_text(entry, request, guessed)].append(entry.parts)
        for text, places in copies.items():
            number += 1
            row: dict[str, object] = {"id": "/".join(places[0]), TEXT_COLUMN: text}
            yield number, row | ({LABEL_COLUMN: [parts[0] for parts in places]} if has_classes else {}), len(text)


def _text(entry: Entry, request: Request, guessed: defaultdict[str, list[str]]) -> str:
    """The document. If its encoding had to be guessed, its name is added to `guessed`."""
    options = request.options
    with entry.open() as file:
        stream, blocks, size = Stream(file, entry.source, request), [], 0
        while size <= _MOST_BYTES_A_CHARACTER * options.max_document and (block := stream.content.read(1 << 16)):
            blocks.append(block)
            size += len(block)
    data = b"".join(blocks)
    if what := foreign_kind(data):
        raise InputError(f"{entry.source} seems to be {what}, not text. Save it as plain text, or move it away.")
    if size > _MOST_BYTES_A_CHARACTER * options.max_document:
        raise too_long(entry.source, options.max_document)
    encoding = stream.encoding
    if encoding == ASCII and not stream.stated_encoding and not data.isascii():
        encoding = encoding_of_words(telling_words(data))
    if is_guess := is_legacy(encoding) and not stream.stated_encoding:
        guessed[encoding].append("/".join(entry.parts))
    try:
        text = data.decode(encoding, errors="replace" if is_guess else "strict")
    except UnicodeError:
        remedy = (
            worded("Correct or drop {encoding}") if options.encoding else worded("Name its encoding with {encoding}")
        )
        raise InputError(f"{entry.source} is not {encoding} text. " + remedy + ", or move it away.") from None
    if len(text) > options.max_document:
        raise too_long(entry.source, options.max_document)
    return text.lstrip("\ufeff")
