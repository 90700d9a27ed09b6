"""How mail programs lay out their folders: Maildir, Maildir++, and the mbox files of Thunderbird and Apple Mail."""

import re
from collections.abc import Sequence
from dataclasses import replace

from sortal.reading.formats import mail
from sortal.reading.raw.table import Request
from sortal.reading.storage.entries import Entry

_INDEX = re.compile(r".*\.msf|table_of_contents|Info\.plist|msgFilterRules\.dat|popstate\.dat")
_SAMPLE_FILES = 40


def mail_entries(entries: Sequence[Entry], request: Request) -> list[Entry] | None:
    """The files of mail, each with its mailbox as the first part of its path. None if most files are no mail."""
    maildirs = {entry.parts[:-2] for entry in entries if _is_in_maildir(entry)}
    if maildirs:  # What else lies in a Maildir is a server's index, or a mail that is still being delivered.
        entries = [
            one
            for one in entries
            if one.parts[:-1] not in maildirs and not (one.parts[-2:-1] == ("tmp",) and one.parts[:-2] in maildirs)
        ]
    indexed = {entry.source.removesuffix(".msf") for entry in entries if entry.source.endswith(".msf")}
    entries = [
        one for one in entries if not _INDEX.fullmatch(one.parts[-1]) and not (one.source in indexed and _is_empty(one))
    ]
    sample = entries[:: len(entries) // _SAMPLE_FILES + 1]
    is_told = maildirs or request.options.input_format == "mail"
    if not is_told and 2 * sum(_holds_mail(entry, request) for entry in sample) <= len(sample):
        return None
    return [replace(entry, parts=_in_mailbox(entry, maildirs, request)) for entry in entries]


def _is_in_maildir(entry: Entry) -> bool:
    if entry.parts[-2:-1] not in (("cur",), ("new",)):
        return False
    if entry.path is None:
        return re.match(r"\d{9}.*\.", entry.parts[-1]) is not None  # Its name starts with the time of delivery.
    return all((entry.path.parent.parent / name).is_dir() for name in ("cur", "new")) or ":2," in entry.parts[-1]


def _is_empty(entry: Entry) -> bool:
    with entry.open() as file:
        return not file.read(1)


def _holds_mail(entry: Entry, request: Request) -> bool:
    with entry.stream(request) as stream:
        return mail.is_mbox(stream) or mail.is_mail(stream)


def _in_mailbox(entry: Entry, maildirs: set[tuple[str, ...]], request: Request) -> tuple[str, ...]:
    first, *rest = [part for part in entry.parts if not part.endswith(".sbd")] or entry.parts
    if entry.parts[:-2] in maildirs:
        if len(rest) == 1:
            return ("INBOX", first, *rest) if len(maildirs) > 1 else (f"{first}/{rest[0]}",)
        return (first.removeprefix("."), *rest)
    if not rest:
        with entry.stream(request) as stream:
            rest = [first] * mail.is_mbox(stream)
    return (re.sub(r"(?i)(?<=.)\.mbo?x(\.gz)?$", "", first) if rest else first, *rest)
