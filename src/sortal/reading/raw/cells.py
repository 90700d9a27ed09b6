"""One cell's value, from any format, as text."""

import re
from collections.abc import Iterable
from typing import Any

from sortal.errors import InputError

LIST_TYPES = (list, tuple, set, frozenset)
NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_SURROGATE = re.compile("[\ud800-\udfff]")


def plain(cell: Any) -> Any:
    """The built-in form of a NumPy or pandas value. Every kind of missing value is None."""
    if cell is None or type(cell) is str:
        return cell
    if hasattr(cell, "tolist"):
        # Finer than microseconds, NumPy would give a date or a duration as a bare integer.
        if (kind := getattr(getattr(cell, "dtype", None), "kind", None)) in ("M", "m") and "ns" in cell.dtype.str:
            cell = cell.astype(f"{kind}8[us]")
        cell = cell.tolist()
    is_nan = isinstance(cell, float) and cell != cell
    return None if is_nan or type(cell).__name__ in ("NAType", "NaTType") else cell


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and (not cell or cell.isspace()))


def is_raw_bytes(cell: Any) -> bool:
    """Whether the cell holds bytes that are no text, such as an image or a packed UUID."""
    if isinstance(cell, LIST_TYPES):
        return any(map(is_raw_bytes, cell))
    return isinstance(cell, bytes) and cell.decode(errors="ignore").encode() != cell


def encodable(text: str) -> str:
    """The text without lone surrogates, such as half an emoji cut off by a length limit: UTF-8 cannot hold them."""
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError:
            return _SURROGATE.sub("\ufffd", text)
    return text


def as_text(cell: Any) -> str:
    if isinstance(cell, str):
        return encodable(str.__str__(cell))
    cell = plain(cell)
    if cell is None:
        return ""
    if isinstance(cell, bool):
        return "true" if cell else "false"
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))  # One missing value turns a frame's column of integers into floats.
    if isinstance(cell, LIST_TYPES):
        return " ".join(map(as_text, cell))
    if isinstance(cell, bytes):
        try:
            return cell.decode()
        except UnicodeDecodeError:
            raise InputError(f"The bytes {cell[:40]!r} are not UTF-8. Decode them to str first.") from None
    return encodable(str(cell))


def as_texts(cells: Iterable[Any]) -> list[str]:
    return [cell if type(cell) is str and cell.isascii() else as_text(cell) for cell in cells]


def excerpt(cell: Any) -> str:
    """A cell for a message."""
    text = repr(cell)
    return text if len(text) <= 60 else f"{text[:57]}..."
