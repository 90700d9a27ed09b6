"""A file's bytes, unpacked, and those as lines of text."""

import codecs
import gzip
import io
import lzma
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np

from sortal.errors import InputError
from sortal.messages import worded
from sortal.reading.raw.cells import excerpt
from sortal.reading.raw.limits import MOST_BYTES_A_CHARACTER, check_unpacked, too_long, unpacked_limit
from sortal.reading.raw.table import Request
from sortal.reading.storage.encodings import ASCII, MARKS, encoding_of, encoding_of_text, is_legacy

_HEAD_BYTES = 1 << 16
_BUFFER_BYTES = 1 << 18
_SAMPLE_LINES = 2000
_SAMPLE_CHARACTERS = 1_000_000
_GZIP_MAGIC = b"\x1f\x8b"
DAMAGE = (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, lzma.LZMAError)


class Stream:
    def __init__(self, file: Any, source: str, request: Request, path: Path | None = None) -> None:
        self.source, self._request = source, request
        self.path = path
        """Where it lies, if it is an ordinary file."""
        self.suffix = Path(source.lower().removesuffix(".gz")).suffix
        raw = _Peekable(file, source)
        self.gzipped = raw.head.startswith(_GZIP_MAGIC)
        if self.gzipped:
            if path is not None:
                _refuse_bomb(path, source, request.options.max_unpacked)
            raw = _gunzipped(raw, source, request.options.max_unpacked)
        self.head = raw.head
        """The first bytes, which `content` will give again."""
        self.content: IO[bytes] = io.BufferedReader(raw, _BUFFER_BYTES)
        self._is_marked = self.head.startswith(MARKS)
        self.stated_encoding = None if self._is_marked else request.options.encoding
        """The user's, unless a byte order mark overrules it."""

    @cached_property
    def encoding(self) -> str:
        """As far as is known. It is ASCII until reading meets a byte that is not."""
        if self.stated_encoding or not (self._is_marked or b"\0" in self.head):
            return self.stated_encoding or ASCII
        # UTF-16 must be known before anything can be read.
        found = encoding_of(self.head[:4] if self._is_marked else self.head)
        return found if self._is_marked or found.startswith(("utf-16", "utf-32")) else ASCII

    @cached_property
    def start(self) -> str:
        """The first characters, good enough to tell the format by."""
        try:
            return self.head.decode(self._codec, errors="replace").lstrip("\ufeff")
        except UnicodeError:
            return ""

    @cached_property
    def opening(self) -> str:
        return self.start.lstrip(" \t\r\n")

    @property
    def packaging(self) -> str:
        return self._codec.upper() + (", gzipped" if self.gzipped else "")

    @property
    def _codec(self) -> str:
        return self.stated_encoding or ("utf-8" if self.encoding == ASCII else self.encoding)

    def first_lines(self) -> list[str]:
        """The whole lines of `start`, without reading on."""
        lines = io.StringIO(self.start, newline="").readlines()
        return lines[:-1] if len(self.head) == _HEAD_BYTES and len(lines) > 1 else lines

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """A path that holds the bytes, for the formats that must seek. A pipe or a packed file is copied out first."""
        if self.path is not None and not self.gzipped:
            yield self.path
            return
        with tempfile.TemporaryDirectory(prefix="sortal-") as folder:
            copy = Path(folder, "data")
            with copy.open("wb") as file:
                shutil.copyfileobj(self.content, file)
            yield copy

    def whole(self) -> bytes:
        """All the bytes, of a file that is one document."""
        limit, data = self._request.options.max_document, bytearray()
        while block := self.content.read(_HEAD_BYTES):
            data += block
            if len(data) > MOST_BYTES_A_CHARACTER * limit:
                raise too_long(self.source, limit)
        return bytes(data)

    def lines(self) -> Iterator[str]:
        """The lines, with their endings. Only LF, CRLF and CR end a line: U+2028 and its kin are text."""
        limit = self._request.options.max_document
        for number, line in enumerate(chain.from_iterable(block.splitlines(True) for block in self.blocks()), 1):
            if len(text := line.decode()) > limit:
                raise too_long(f"{self.source}, line {number}", limit)
            # Files that were appended to, or joined end to end, have a mark at the start of each part.
            yield text.lstrip("\ufeff") if self._is_marked else text

    def blocks(self) -> Iterator[bytes]:
        """Runs of whole lines, in UTF-8. A line that is surely longer than the limit is cut, so as not to be held."""
        held, most = bytearray(), MOST_BYTES_A_CHARACTER * (self._request.options.max_document + 1)
        for block in self.as_utf8():
            cut = block.rfind(b"\n") + 1 or block.rfind(b"\r", 0, -1) + 1 or len(block) * (len(held) > most)
            if cut:
                yield b"".join([held, memoryview(block)[:cut]])
                held.clear()
            held += block[cut:]
        if held:
            yield bytes(held)

    def as_utf8(self) -> Iterator[bytes]:
        """The text in blocks of whole characters, which may end anywhere in a line."""
        if self.opening[:64].count("\0") > len(self.opening[:64]) // 3:
            raise InputError(
                f"{self.source} is not {self._codec.upper()} text: it is full of NUL bytes. "
                + worded("If it is text, name its encoding with {encoding}.")
            )
        decoder, line = codecs.getincrementaldecoder(self._codec)(), 1
        try:
            while block := self.content.read(_BUFFER_BYTES):
                if self.encoding == ASCII and not self.stated_encoding and not block.isascii():
                    block += self.content.read(_BUFFER_BYTES) + self.content.readline(_BUFFER_BYTES)
                    self._detect(block)
                    decoder = codecs.getincrementaldecoder(self.encoding)()
                yield (block := decoder.decode(block).encode())
                line += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n"))) or block.count(b"\r")
            yield decoder.decode(b"", True).encode()
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                before = error.object[: error.start]
                line += before.count(b"\n") or before.count(b"\r")
            is_exact = isinstance(error, UnicodeDecodeError) and b"\0" not in self.head
            raise InputError(
                f"{self.source}, {'line' if is_exact else 'near line'} {line}: this is not {self._codec.upper()} text. "
                + worded(
                    "If other lines are, retype this one. Or else name the encoding with {encoding} (Excel on Windows "
                    "often writes cp1252), or save the file as UTF-8."
                )
            ) from None

    def _detect(self, block: bytes) -> None:
        self.encoding = encoding_of_text(block, may_be_mixed=True)
        if is_legacy(self.encoding):
            word = next(word for word in block.replace(b",", b" ").split() if not word.isascii())
            self._request.notify(
                f"{self.source} is not UTF-8, so it is read as {self.encoding}, which gives words such as "
                f"{excerpt(word.decode(self.encoding, errors='replace'))}. "
                + worded("If that is wrong, pass {encoding}.")
            )


def sample_of(lines: Iterator[str]) -> list[str]:
    sample, characters = [], 0
    for line in lines:
        sample.append(line)
        characters += len(line)
        if len(sample) >= _SAMPLE_LINES or characters >= _SAMPLE_CHARACTERS:
            break
    return sample


def damaged(source: str) -> InputError:
    return InputError(f"{source} is a compressed file that is cut short or damaged. Copy or compress it again.")


def _gunzipped(packed: "_Peekable", source: str, limit: int | None) -> "_Peekable":
    file = gzip.GzipFile(fileobj=io.BufferedReader(packed))
    return _Peekable(file, source, lambda unpacked: check_unpacked(source, unpacked, packed.taken, limit))


def _refuse_bomb(path: Path, source: str, limit: int | None) -> None:
    """A gzip file ends with its size. If that is too large, unpacking without parsing soon shows if it is true."""
    with path.open("rb") as file:
        packed = file.seek(0, io.SEEK_END)
        file.seek(max(packed - 4, 0))
        if int.from_bytes(file.read(4), "little") > unpacked_limit(packed, limit):
            file.seek(0)
            unpacked = _gunzipped(_Peekable(file, source), source, limit)
            while unpacked.read(_BUFFER_BYTES):
                pass


class _Peekable(io.RawIOBase):
    """Shows a stream's first bytes and then serves them again, since a pipe cannot seek."""

    def __init__(self, stream: Any, source: str, check: Callable[[int], None] | None = None) -> None:
        self._stream, self._source, self._check = stream, source, check
        self.taken = 0
        self.head = self._unserved = self._take(_HEAD_BYTES)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = len(buffer)
        data = self._unserved[:size] or self._take(size)
        self._unserved = self._unserved[size:]
        buffer[: len(data)] = data
        return len(data)

    def _take(self, size: int) -> bytes:
        try:
            data = bytes(self._stream.read(size))
        except DAMAGE:
            raise damaged(self._source) from None
        except OSError as error:
            raise InputError(f"Cannot read {self._source}: {error.strerror or error}.") from None
        self.taken += len(data)
        if self._check is not None:
            self._check(self.taken)
        return data
