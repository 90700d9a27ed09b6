"""A file's bytes, unpacked, and those as lines of text."""

import codecs
import gzip
import io
import lzma
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any

from sortal.errors import InputError
from sortal.reading.raw.limits import check_unpacked, too_long, unpacked_limit
from sortal.reading.raw.table import Request
from sortal.reading.storage.encodings import legacy_encoding, marked_encoding, unmarked_encoding

_HEAD_BYTES = 1 << 16
_BUFFER_BYTES = 1 << 18
_SAMPLE_LINES = 2000
_SAMPLE_CHARACTERS = 1_000_000
_GZIP_MAGIC = b"\x1f\x8b"
_UNDECODED = re.compile("[\udc80-\udcff]")
DAMAGE = (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, lzma.LZMAError)


class Stream:
    def __init__(self, file: Any, source: str, request: Request, path: Path | None = None) -> None:
        self.source, self._request = source, request
        self.path = path
        """Where it lies, if it is an ordinary file."""
        self.suffix = Path(source.lower().removesuffix(".gz")).suffix
        raw = _Rewound(file, source)
        self.gzipped = raw.head.startswith(_GZIP_MAGIC)
        if self.gzipped:
            if path is not None:
                _refuse_bomb(path, source, request.options.max_unpacked)
            raw = _gunzipped(raw, source, request.options.max_unpacked)
        self.head = raw.head
        """The first bytes, which `content` will give again."""
        self.content: IO[bytes] = io.BufferedReader(raw, _BUFFER_BYTES)
        self._stated_encoding = marked_encoding(self.head) or request.options.encoding
        self.encoding = self._stated_encoding or unmarked_encoding(self.head)
        try:
            self.start = self.head.decode(self.encoding, errors="replace").lstrip("\ufeff")
            """The first characters, good enough to tell the format by."""
        except UnicodeError:
            self.start = ""
        self.opening = self.start.lstrip(" \t\r\n")

    @property
    def packaging(self) -> str:
        return self.encoding.upper() + (", gzipped" if self.gzipped else "")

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

    def lines(self) -> Iterator[str]:
        """The lines, with their endings. Only LF, CRLF and CR end a line: U+2028 and its kin are text."""
        return self.pieces(self._request.options.max_document + 1, may_cut=False)

    def pieces(self, longest: int, may_cut: bool = True) -> Iterator[str]:
        """The lines. Any that is longer is cut up, or else refused."""
        if self.opening[:64].count("\0") > len(self.opening[:64]) // 3:
            raise InputError(
                f"{self.source} is not {self.encoding.upper()} text: it is full of NUL bytes. "
                "If it is text, name its encoding with --encoding."
            )
        # A strict decoder fails a whole buffer ahead. Escaping lets the bad line itself be named.
        text = io.TextIOWrapper(self.content, self.encoding, errors="surrogateescape", newline="")
        pieces = iter(partial(text.readline, longest), "")
        refused = -1 if may_cut else longest
        line, may_be_legacy = 1, self.encoding == "utf-8" and self._stated_encoding is None
        try:
            for piece in pieces:
                if len(piece) == refused:
                    raise too_long(f"{self.source}, line {line}", longest - 1)
                if not piece.isascii():
                    if may_be_legacy and _UNDECODED.search(piece):
                        yield from self._recoded(chain([piece], pieces), line, refused)
                        return
                    piece.encode()
                    may_be_legacy = False
                    if line == 1:
                        piece = piece.lstrip("\ufeff")
                yield piece
                line += not may_cut or piece.endswith(("\n", "\r"))
        except UnicodeError as error:
            raise self._undecodable(line, exactly=isinstance(error, UnicodeEncodeError)) from None

    def _recoded(self, pieces: Iterator[str], line: int, refused: int) -> Iterator[str]:
        """The rest of a file that was ASCII up to here, and has now shown that it is not UTF-8."""
        ahead = sample_of(pieces)
        unusual = [piece for piece in ahead if not piece.isascii()]
        if sum(not _UNDECODED.search(piece) for piece in unusual) > len(unusual) / 4:
            raise self._undecodable(line)  # UTF-8 with some bad lines, which no one encoding reads.
        sample = "".join(unusual).encode(errors="surrogateescape")
        self.encoding = legacy_encoding(sample, f"{self.source}, line {line}")
        self._request.notify(
            f"{self.source} is not UTF-8, so it is read as {self.encoding}. If that is wrong, pass --encoding."
        )
        decode = codecs.getincrementaldecoder(self.encoding)().decode
        try:
            for piece in chain(ahead, pieces):
                if len(piece) == refused:
                    raise too_long(f"{self.source}, line {line}", refused - 1)
                yield decode(piece.encode(errors="surrogateescape"))
                line += piece.endswith(("\n", "\r"))
            decode(b"", True)
        except UnicodeError:
            raise self._undecodable(line) from None

    def _undecodable(self, line: int, exactly: bool = True) -> InputError:
        return InputError(
            f"{self.source}, line {line}{'' if exactly else ' or later'}: this is not {self.encoding.upper()} text. "
            "Name the encoding with --encoding (Excel on Windows often writes cp1252), or save the file as UTF-8."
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


def _gunzipped(packed: "_Rewound", source: str, limit: int | None) -> "_Rewound":
    file = gzip.GzipFile(fileobj=io.BufferedReader(packed))
    return _Rewound(file, source, lambda unpacked: check_unpacked(source, unpacked, packed.taken, limit))


def _refuse_bomb(path: Path, source: str, limit: int | None) -> None:
    """A gzip file ends with its size. If that is too large, unpacking without parsing soon shows if it is true."""
    with path.open("rb") as file:
        packed = file.seek(0, io.SEEK_END)
        file.seek(max(packed - 4, 0))
        if int.from_bytes(file.read(4), "little") > unpacked_limit(packed, limit):
            file.seek(0)
            unpacked = _gunzipped(_Rewound(file, source), source, limit)
            while unpacked.read(_BUFFER_BYTES):
                pass


class _Rewound(io.RawIOBase):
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
