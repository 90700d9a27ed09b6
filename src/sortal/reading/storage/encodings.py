"""Which encoding some bytes are in, as chardet judges it."""

import codecs

MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
ASCII = "ascii"
# No Latin code page but the Western one is offered, since chardet then reads a French `à` as a Slovak `ŕ`.
_OFFERED = (
    *(ASCII, "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"),
    *("cp1251", "koi8-r", "cp1253", "cp1255", "cp1256", "cp874", "cp932", "euc-jp", "gb18030", "big5", "cp949"),
)


def encoding_of(data: bytes) -> str:
    """The name of the likeliest codec."""
    import chardet

    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_OFFERED, compat_names=False)
    # It names none for Western text with control characters, or for text that opens as some file format does.
    unnamed = "cp1252" if found["mime_type"] == "application/octet-stream" else "utf-8"
    return (found["encoding"] or unnamed).removesuffix("-sig")


def is_legacy(encoding: str) -> bool:
    """Whether it is one that can only be guessed, so that the user should be told."""
    return encoding != ASCII and not encoding.startswith("utf")
