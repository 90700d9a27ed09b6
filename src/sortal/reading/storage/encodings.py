"""Which encoding some bytes are in, as chardet judges it."""

import codecs

MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
ASCII = "ascii"
_USUAL = (ASCII, "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
# No other Latin code page is offered, since chardet then reads a French `à` as a Slovak `ŕ`.
_ALPHABETS = ("cp1251", "koi8-r", "cp1253", "cp1255", "cp1256", "cp874")
_EAST_ASIAN = ("cp932", "euc-jp", "gb18030", "big5", "cp949")
# Offered every encoding, chardet takes a lone `déjà vu`, or a column of `£5`, for Cyrillic.
_FEWEST_BYTES_FOR_OTHERS = 40
_FEWEST_DISTINCT_FOR_OTHERS = 8
_LONGEST_MARK = 4
_ASCII_BYTES = bytes(range(128))


def is_plain(data: bytes) -> bool:
    """Whether the bytes are ASCII, which needs no detection. UTF-16 can look so, but for its NULs."""
    return data.isascii() and b"\0" not in data


def encoding_of(data: bytes) -> str:
    """The name of the likeliest codec."""
    import chardet

    is_marked = data.startswith(MARKS)
    if b"\0" not in data and not is_marked:  # chardet weighs only the start of what it is given.
        data = b"".join(line for line in data.splitlines(keepends=True) if not line.isascii())
    unusual = data.translate(None, _ASCII_BYTES)
    is_ample = len(unusual) >= _FEWEST_BYTES_FOR_OTHERS and len(set(unusual)) >= _FEWEST_DISTINCT_FOR_OTHERS
    offered = (*_USUAL, *_ALPHABETS, *_EAST_ASIAN) if is_ample else _USUAL
    most = _LONGEST_MARK if is_marked else len(data) + 1  # Or one bad byte would outweigh the mark.
    found = chardet.detect(data, max_bytes=most, include_encodings=offered, compat_names=False)
    # chardet names none for Western text with control characters, or for text that opens as some file format does.
    unnamed = "cp1252" if found["mime_type"] == "application/octet-stream" else "utf-8"
    return (found["encoding"] or unnamed).removesuffix("-sig")


def is_legacy(encoding: str) -> bool:
    """Whether it is one that can only be guessed, so that the user should be told."""
    return encoding != ASCII and not encoding.startswith("utf")
