"""A file a document, in a folder for each class, or all in one folder if they have no labels."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from sortal.errors import InputError, counted, listed
from sortal.reading.formats.lines import foreign_kind
from sortal.reading.raw.limits import too_long
from sortal.reading.raw.table import LABEL_COLUMN, TEXT_COLUMN, RawTable, Request, batches, by_column
from sortal.reading.storage.encodings import WESTERN, marked_encoding, unmarked_encoding
from sortal.reading.storage.entries import Entry
from sortal.reading.storage.streams import Stream

_SPLITS = {"train", "training", "test", "testing", "dev", "val", "valid", "validation"}
_MOST_BYTES_A_CHARACTER = 4


def read(entries: Sequence[Entry], source: str, request: Request) -> Iterator[RawTable]:
    has_classes = len(entries[0].parts) > 1
    if has_classes and not request.predicting:
        _refuse_splits(entries, source)
    fallbacks: list[str] = []
    form, label = ("a folder a class", LABEL_COLUMN) if has_classes else ("a file a document", None)
    for numbers, rows in batches(_rows(entries, request, has_classes, fallbacks)):
        files = [f"{source}/{row['id']}" for row in rows]
        yield RawTable(source, form, by_column(rows), numbers, "file", "format", label=label, files=files)
    if fallbacks:
        request.notify(
            f"Read {counted(len(fallbacks), 'file')} as {WESTERN}, not being UTF-8: {listed(fallbacks, most=3)}. "
            "If that is wrong, pass --encoding."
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
    entries: Sequence[Entry], request: Request, has_classes: bool, fallbacks: list[str]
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
            copies[_text(entry, request, fallbacks)].append(entry.parts)
        for text, places in copies.items():
            number += 1
            row: dict[str, object] = {"id": "/".join(places[0]), TEXT_COLUMN: text}
            yield number, row | ({LABEL_COLUMN: [parts[0] for parts in places]} if has_classes else {}), len(text)


def _text(entry: Entry, request: Request, fallbacks: list[str]) -> str:
    options = request.options
    with entry.open() as file:
        content, blocks, size = Stream(file, entry.source, request).content, [], 0
        while size <= _MOST_BYTES_A_CHARACTER * options.max_document and (block := content.read(1 << 16)):
            blocks.append(block)
            size += len(block)
    data = b"".join(blocks)
    if what := foreign_kind(data):
        raise InputError(f"{entry.source} seems to be {what}, not text. Save it as plain text, or move it away.")
    encoding = marked_encoding(data) or unmarked_encoding(data[:4096])
    try:
        text = data.decode(marked_encoding(data) or options.encoding or encoding)
    except UnicodeError:
        if size > _MOST_BYTES_A_CHARACTER * options.max_document:
            raise too_long(entry.source, options.max_document) from None
        if options.encoding:
            raise InputError(f"{entry.source} is not {options.encoding} text. Correct or drop --encoding.") from None
        fallbacks.append("/".join(entry.parts))
        text = data.decode(WESTERN, errors="replace")
    if len(text) > options.max_document:
        raise too_long(entry.source, options.max_document)
    return text.lstrip("\ufeff")
