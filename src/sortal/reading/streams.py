"""A path or standard input to unpacked bytes, and those to lines of text."""

import codecs
import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from sortal.errors import InputError

_HEAD_BYTES = 4096
_BUFFER_BYTES = 1 << 18
_GZIP_MAGIC = b"\x1f\x8b"
# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKED_ENCODINGS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}


@dataclass(frozen=True)
class Stream:
    source: str
    suffix: str
    """In lower case, and without any `.gz`."""
    head: bytes
    """The first bytes, which `content` will give again."""
    content: IO[bytes]
    gzipped: bool
    encoding: str

    @property
    def opening(self) -> str:
        """The first characters, good enough to tell the format by."""
        try:
            return self.head.decode(self.encoding, errors="replace").lstrip("\ufeff \t\r\n")
        except UnicodeError:
            return ""

    @property
    def packaging(self) -> str:
        return self.encoding.upper() + (", gzipped" if self.gzipped else "")

    def lines(self) -> Iterator[str]:
        """With their endings. Only LF, CRLF and CR end a line: U+2028 and its kin are text."""
        if self.opening[:64].count("\0") > len(self.opening[:64]) // 3:
            raise InputError(
                f"{self.source} is not {self.encoding.upper()} text: it is full of NUL bytes. "
                "If it is UTF-16, pass --encoding utf-16-le or utf-16-be."
            )
        # A strict decoder fails a whole buffer ahead. Escaping lets the bad line itself be named.
        text = io.TextIOWrapper(self.content, self.encoding, errors="surrogateescape", newline="")
        number = 0
        try:
            for number, line in enumerate(text, 1):
                if not line.isascii():
                    line.encode()
                    if number == 1:
                        line = line.lstrip("\ufeff")
                yield line
        except UnicodeError as error:
            where = f"line {number}" if isinstance(error, UnicodeEncodeError) else f"after line {number}"
            raise InputError(
                f"{self.source}, {where}: this is not {self.encoding.upper()} text. Name the encoding with "
                "--encoding (Excel on Windows often writes cp1252), or save the file as UTF-8."
            ) from None


@contextmanager
def opened(path: str, encoding: str | None) -> Iterator[Stream]:
    source = "standard input" if path == "-" else path
    with ExitStack() as stack:
        raw = _Rewound(_standard_input() if path == "-" else stack.enter_context(_open(path)), source)
        gzipped = raw.head.startswith(_GZIP_MAGIC)
        if gzipped:
            raw = _Rewound(gzip.GzipFile(fileobj=io.BufferedReader(raw, _BUFFER_BYTES)), source)
        marked = next((name for mark, name in _MARKED_ENCODINGS.items() if raw.head.startswith(mark)), None)
        suffix = Path(path.lower().removesuffix(".gz")).suffix
        content = io.BufferedReader(raw, _BUFFER_BYTES)
        yield Stream(source, suffix, raw.head, content, gzipped, marked or encoding or "utf-8")


def _standard_input() -> Any:
    if not hasattr(sys.stdin, "buffer"):
        raise InputError("There is no standard input to read. Give a file's path instead of '-'.")
    return sys.stdin.buffer


def _open(path: str) -> io.BufferedReader:
    try:
        file = Path(path).expanduser()
        if file.is_dir():
            raise InputError(f"{path} is a folder. Give a CSV, TSV or JSON Lines file.")
        return file.open("rb")
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"There is no file {path!r}. Check the path.") from None
    except (OSError, ValueError, RuntimeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot open {path[:200]!r}: {reason}. Give the path of a readable file.") from None


class _Rewound(io.RawIOBase):
    """Shows a stream's first bytes and then serves them again, since a pipe cannot seek."""

    def __init__(self, stream: Any, source: str) -> None:
        self._stream = stream
        self._source = source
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
            return bytes(self._stream.read(size))
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise InputError(
                f"{self._source} is a gzip file that is cut short or damaged. Copy or compress it again."
            ) from None
        except OSError as error:
            raise InputError(f"Cannot read {self._source}: {error.strerror or error}.") from None
