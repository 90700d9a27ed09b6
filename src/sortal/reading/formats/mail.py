"""Mails, alone or in an mbox: the subject and the body as a person reads them, without attachments."""

import email
import email.policy
import mailbox
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from email.errors import InvalidBase64LengthDefect
from email.message import Message as Part
from email.utils import parsedate_to_datetime
from typing import Any

from sortal.errors import InputError, counted, listed
from sortal.reading.raw.cells import encodable
from sortal.reading.raw.limits import MOST_BYTES_A_CHARACTER, RowError, past_limit, too_long
from sortal.reading.raw.table import TEXT_COLUMN, RawTable, Request, batches, by_column
from sortal.reading.storage.encodings import encoding_of_text
from sortal.reading.storage.streams import Stream

HEADERS = ("subject", "from", "date")
"""The columns beside the text. They are no features unless they are asked for."""
_HEADER = rb"[!-9;-~]++:[^\n]*+\n(?:[ \t][^\n]*+\n)*+"
_OF_TRANSPORT = rb"(?i:mime-version|content-type|content-transfer-encoding|received|return-path|message-id):"
_MAIL = re.compile(rb"(?:\xef\xbb\xbf)?(?=(?:%s){2})(?:%s)*?%s" % (_HEADER, _HEADER, _OF_TRANSPORT))
_ENVELOPE = re.compile(rb"\s*From [^\n]*\n[!-9;-~]+:")
_DATED_ENVELOPE = re.compile(rb"\s*From [^\n]* \d\d?:\d\d[^\n]*\n")
_LONGEST_HEADER = 4000
_UNSEEN = {"script", "style", "title", "template"}
_INLINE = {"a", "b", "big", "em", "font", "i", "mark", "s", "small", "span", "strong", "sub", "sup", "u", "wbr"}
# Mail programs write the larger character set under the name of the smaller.
_SUPERSETS = {"iso-8859-1": "cp1252", "gb2312": "gb18030", "shift_jis": "cp932", "ks_c_5601-1987": "cp949"}


class _AsWritten(email.policy.Compat32):
    """Leaves headers unparsed. The default policy parses each one at every look, which takes most of the time."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        return value[:_LONGEST_HEADER].strip()


def is_mail(stream: Stream) -> bool:
    return stream.suffix == ".eml" or _MAIL.match(stream.head) is not None


def is_mbox(stream: Stream) -> bool:
    is_enveloped = _ENVELOPE.match(stream.head) and _DATED_ENVELOPE.match(stream.head)
    return stream.source.lower().endswith((".mbox", ".mbox/mbox")) or (stream.suffix != ".eml" and bool(is_enveloped))


def read(stream: Stream, request: Request) -> Iterator[RawTable]:
    reader = MailReader(request)
    rows = enumerate(reader.rows(stream, stream.source), 1)
    for numbers, batch in batches((number, row, len(row[TEXT_COLUMN])) for number, row in rows):
        columns = {name: list[Any]() for name in ("id", TEXT_COLUMN, *HEADERS)} | by_column(batch)
        yield RawTable(stream.source, "mail", columns, numbers, "mail", "format")
    reader.report()


class MailReader:
    """Reads mails from any number of files, and then names those that it could not read whole."""

    def __init__(self, request: Request) -> None:
        self._options, self._notify = request.options, request.notify
        self._most_bytes = MOST_BYTES_A_CHARACTER * request.options.max_document
        self._faults: defaultdict[str, dict[str, None]] = defaultdict(dict)

    def rows(self, stream: Stream, name: str) -> Iterator[dict[str, str]]:
        """A row for each mail. Its id is the file's `name`, or in an mbox its Message-ID."""
        if not is_mbox(stream) and not (self._options.input_format and _ENVELOPE.match(stream.head)):
            yield self._row(stream.whole(), stream.source) | {"id": name}
            return
        for number, data in enumerate(self._split(stream), 1):
            row = self._row(re.sub(rb"\n>(>*From )", rb"\n\1", data), f"{stream.source}, mail {number}")
            yield row | {"id": row["id"] or f"{name}#{number}"}

    def report(self) -> None:
        for fault, places in self._faults.items():
            self._notify(f"Found {counted(len(places), 'mail')} {fault}: {listed(places, most=5)}.")

    def _split(self, stream: Stream) -> Iterator[bytes]:
        if stream.head.strip() and not re.match(rb"([\r\n]*\n)?From ", stream.head):
            raise InputError(
                f"{stream.source} does not start with 'From ', as an mbox does. Export it again, or if it is one mail, "
                "end its name with .eml."
            )
        held = bytearray()
        with stream.on_disk() as path, closing(mailbox.mbox(path, create=False)) as box:
            for key in box.iterkeys():
                data = box.get_file(key, from_=True).read(self._most_bytes + 1)
                # `mailbox` also splits at a sentence that starts with "From", which some programs leave unescaped.
                if held and (_ENVELOPE.match(data) or _DATED_ENVELOPE.match(data)):
                    yield bytes(held)
                    held.clear()
                held += data
                if len(held) > self._most_bytes:
                    break  # It is refused as too long.
        if held:
            yield bytes(held)

    def _row(self, data: bytes, place: str) -> dict[str, str]:
        options = self._options
        if len(data) > self._most_bytes:
            raise too_long(place, options.max_document)
        try:
            mail = email.message_from_bytes(data.removeprefix(b"\xef\xbb\xbf").lstrip(b"\r\n"), policy=_AsWritten())
            body = self._body(mail, place, 1)
        except RecursionError:
            raise RowError(past_limit(place, "its parts nest", options.max_depth, "levels", "max_depth")) from None
        row = {name: self._header(mail, name, place) for name in HEADERS}
        with suppress(ValueError, OverflowError):
            row["date"] = parsedate_to_datetime(row["date"]).isoformat()
        text = encodable(f"{row['subject']}\n\n{body}".replace("\r\n", "\n").strip())
        if len(text) > options.max_document:
            raise too_long(place, options.max_document)
        if not body.strip():
            self._faults["with no text beside the subject (attachments are not read)"][place] = None
        return {"id": self._header(mail, "message-id", place), TEXT_COLUMN: text, **row}

    def _header(self, mail: Part, name: str, place: str) -> str:
        text = " ".join(mail.get(name, "").split())
        if not text.isascii():
            text = self._decoded(text.encode("ascii", "surrogateescape"), mail.get_content_charset(), place)
        return encodable(str(email.policy.default.header_factory("subject", text))) if "=?" in text else text

    def _body(self, part: Part, place: str, depth: int) -> str:
        if depth > self._options.max_depth:
            raise RecursionError
        text, kind = "", part.get_content_type()
        if part.get_content_disposition() == "attachment" or (depth > 1 and part.get_filename()):
            return text
        if part.is_multipart():
            parts: list[Any] = list(part.get_payload())
            if kind == "multipart/alternative":
                parts.sort(key=lambda one: one.get_content_type() != "text/plain")
            texts = filter(str.strip, (self._body(one, place, depth + 1) for one in parts))
            text = next(texts, "") if kind == "multipart/alternative" else "\n".join(texts)
        elif kind in ("text/plain", "text/html", "text/enriched"):
            text = self._decoded(_content(part), part.get_content_charset(), place)
            text = text if kind == "text/plain" else _visible(text)
        if part.defects or (depth == 1 and not len(part)):
            self._faults["damaged or cut short, and read what could be read"][place] = None
        return text

    def _decoded(self, data: bytes, charset: str | None, place: str) -> str:
        charset = charset or self._options.encoding or "utf-8"
        with suppress(LookupError, ValueError):
            return data.decode(_SUPERSETS.get(charset, charset))
        self._faults["with a wrong or missing character set, which is guessed"][place] = None
        return data.decode(self._options.encoding or encoding_of_text(data), errors="replace")


def _content(part: Part) -> bytes:
    data: Any = part.get_payload(decode=True)
    if any(isinstance(defect, InvalidBase64LengthDefect) for defect in part.defects):  # It was left as base64.
        part.set_payload(re.sub(rb"[^A-Za-z0-9+/]", b"", data)[:-1].decode())
        data = part.get_payload(decode=True)
    return bytes(data)


def _visible(html: str) -> str:
    """The text that a browser would show, a block a line."""
    from lxml import etree

    parser = etree.HTMLParser(target=_Text(), huge_tree=True)
    parser.feed(encodable(html).replace("\0", "") or " ")
    return "\n".join(filter(None, (" ".join(block.split()) for block in parser.close().split("\0"))))


class _Text:
    """A target for lxml's parser, which gathers the text with a NUL between blocks."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._is_seen = True

    def start(self, tag: str, _: object = None) -> None:
        self._is_seen = tag not in _UNSEEN
        self._pieces.append("" if tag in _INLINE else "\0")

    def end(self, tag: str) -> None:
        self._is_seen = True
        self._pieces.append("" if tag in _INLINE else "\0")

    def data(self, text: str) -> None:
        self._pieces.append(text if self._is_seen else "")

    def close(self) -> str:
        return "".join(self._pieces)
