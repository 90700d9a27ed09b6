"""Which encoding some bytes are in, as chardet judges it."""

import codecs

MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
ASCII = "ascii"
_OFFERED = (
    *(ASCII, "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"),
    *("cp1251", "koi8-r", "cp1253", "cp1255", "cp1256", "cp874", "cp932", "euc-jp", "gb18030", "big5", "cp949"),
)
# These are offered only for many words, since among a few chardet reads a French `à` as a Slovak `ŕ`.
_OTHER_LATIN, _FEWEST_WORDS_FOR_OTHER_LATIN = ("cp1250", "cp1254", "cp1257"), 10
_WESTERN_PRIOR = b"This is the text of a table that was saved with a program. "
_BREAKS_AS_SPACES = bytes.maketrans(bytes(range(32)) + b",", b" " * 33)


def encoding_of(data: bytes, offered: tuple[str, ...] = _OFFERED) -> str:
    """The name of the likeliest codec, or `ASCII` for bytes that are no text."""
    import chardet

    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=offered, compat_names=False)
    return (found["encoding"] or ASCII).removesuffix("-sig")


def telling_words(data: bytes) -> list[bytes]:
    """The words that are not ASCII. Repeats are no further evidence, so `£5` and `£12` count as one."""
    words = (word for word in data.translate(_BREAKS_AS_SPACES).split() if not word.isascii())
    return list({word.translate(None, b"0123456789"): word for word in words}.values())


def encoding_of_words(words: list[bytes]) -> str:
    """The likeliest codec for words. They follow a Western sentence, since a lone `é` is as likely Greek to chardet."""
    offered = _OFFERED + _OTHER_LATIN * (len(words) >= _FEWEST_WORDS_FOR_OTHER_LATIN)
    return encoding_of(_WESTERN_PRIOR + b" ".join(words) + b" ", offered)


def encoding_of_text(data: bytes) -> str:
    return encoding_of_words(telling_words(data))


def is_legacy(encoding: str) -> bool:
    """Whether it is one that can only be guessed, so that the user should be told."""
    return encoding != ASCII and not encoding.startswith("utf")
