"""Which encoding some bytes are in, as chardet judges it."""

import codecs

MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
ASCII = "ascii"
_LATIN = ("cp1252", "cp1250", "cp1254", "cp1257")
_OFFERED = (
    *(ASCII, "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", *_LATIN),
    *("cp1251", "koi8-r", "cp1253", "cp1255", "cp1256", "cp874", "cp932", "euc-jp", "gb18030", "big5", "cp949"),
)
# With only a word or two to go by, chardet finds a lone `é` as likely Greek. So Western text starts ahead.
_WESTERN_START, _WESTERN_LEAD = b"This is the text of a table that was saved with a program. ", 0.02
_CONTROLS_AS_SPACES = bytes.maketrans(bytes(range(32)), b" " * 32)


def encoding_of(data: bytes) -> str:
    """The name of the likeliest codec, or `ASCII` for bytes that are no text."""
    import chardet

    found = chardet.detect_all(
        data, ignore_threshold=True, max_bytes=len(data) + 1, include_encodings=_OFFERED, compat_names=False
    )
    best = max(found, key=lambda one: one["confidence"] + _WESTERN_LEAD * (one["encoding"] == "cp1252"))
    return (best["encoding"] or ASCII).removesuffix("-sig")


def encoding_of_text(data: bytes, may_be_mixed: bool = False) -> str:
    """The likeliest codec, by the lines that are not ASCII. Those that differ only in digits count as one.

    If it `may_be_mixed`, lines of UTF-8 that are no accident decide, so that decoding stops at the others.
    """
    lines = list(
        {line.translate(None, b"0123456789"): line for line in data.splitlines() if not line.isascii()}.values()
    )
    found = encoding_of(_WESTERN_START + b" ".join(lines).translate(_CONTROLS_AS_SPACES) + b" ")
    in_utf8 = may_be_mixed and sum(line.decode(errors="ignore").encode() == line for line in lines)
    return "utf-8" if in_utf8 > len(lines) / (10 if found in _LATIN else 2) else found


def is_legacy(encoding: str) -> bool:
    """Whether it is one that can only be guessed, so that the user should be told."""
    return encoding != ASCII and not encoding.startswith("utf")
