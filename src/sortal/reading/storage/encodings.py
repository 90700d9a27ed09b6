"""Which encoding some bytes are in."""

import codecs
import re

from sortal.errors import InputError

WESTERN = "cp1252"
# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_OTHER_SCRIPTS = [
    "cp1251",
    "koi8_r",
    "cp1253",
    "cp1255",
    "cp1256",
    "cp874",
    "cp932",
    "euc_jp",
    "gb18030",
    "big5",
    "cp949",
]
_FEWEST_BYTES_TO_GUESS = 200
_MOST_CHAOS = 0.1
# What other encodings look like when read as Western: long runs, and capitals or signs inside a word.
_RUN = re.compile(r"[^\x00-\x7f]{4,}")
_MISFIT = re.compile(r"\ufffd|(?<=[a-z])[À-ÞŠŒŽŸƒˆ‡†‰]|(?<=[A-Za-z])[¡-¬¯-³¶¸-¿‚„‹›˜](?=[a-z])")


def marked_encoding(head: bytes) -> str | None:
    return next((name for mark, name in _MARKS.items() if head.startswith(mark)), None)


def unmarked_encoding(head: bytes) -> str:
    """UTF-16 shows itself by a NUL beside each ASCII character."""
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 8 and min(even, odd) < max(even, odd) / 8:
        return "utf-16-be" if even > odd else "utf-16-le"
    return "utf-8"


def legacy_encoding(sample: bytes, where: str) -> str:
    """The likeliest encoding for bytes that are not UTF-8. Refuses those that leave the choice in doubt."""
    western = sample.decode(WESTERN, errors="replace")
    unusual = len(western) - len(western.encode("ascii", errors="ignore"))
    is_other_script = sum(map(len, _RUN.findall(western))) > unusual / 2
    if not is_other_script and len(_MISFIT.findall(western)) <= unusual / 10:
        return WESTERN
    hint = "cp1252, cp1250 or mac-roman"
    if is_other_script:
        from charset_normalizer import from_bytes

        guess = from_bytes(sample, cp_isolation=_OTHER_SCRIPTS).best()
        if guess is not None and guess.chaos < _MOST_CHAOS and guess.coherence and unusual >= _FEWEST_BYTES_TO_GUESS:
            return guess.encoding
        hint = "cp1251, cp932 or gb18030" if guess is None else guess.encoding
    raise InputError(
        f"{where}: this is not UTF-8 text, and its encoding is in doubt. Name it with --encoding (perhaps {hint}), "
        "or save the file as UTF-8."
    )
