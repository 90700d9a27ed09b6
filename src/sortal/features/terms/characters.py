"""What the tokeniser needs to know about each Unicode character."""

import re
import unicodedata

import numpy as np

UNSEEN, SPACE, LETTER, MARK, INVISIBLE, UNSPACED, SYMBOL, PUNCTUATION, FLAG_HALF = range(9)

# Scripts that put no spaces between words, by how the names of their characters begin.
_UNSPACED_NAMES = (
    "CJK",
    "IDEOGRAPHIC",
    "HIRAGANA",
    "KATAKANA",
    "BOPOMOFO",
    "YI ",
    "THAI",
    "LAO",
    "KHMER",
    "MYANMAR",
)
_ZERO_WIDTH_SPACE = "\u200b"
_ASCII = bytes(range(128))
# Phones and word processors put these in place of what was typed.
_AS_TYPED = {"‘": "'", "’": "'", "“": '"', "”": '"', "\u2010": "-", "\u2013": "-", "\u2014": "-"}
LATIN_MARK = re.compile("[\u0300-\u036f]")


def fold(text: str) -> str:
    """One spelling for all the cases and encodings of a text. ASCII is lowered later, in compiled code."""
    if text.isascii():
        return text
    text = unicodedata.normalize("NFKC", text)
    for typeset, typed in _AS_TYPED.items():  # Far faster than `translate`.
        text = text.replace(typeset, typed)
    beyond_ascii = text.encode("utf-8", "surrogatepass").translate(None, _ASCII).decode(errors="surrogatepass")
    if LATIN_MARK.search(beyond_ascii):
        text = unicodedata.normalize("NFD", text)  # Or ᾼ would fold to αι, and its accent land on the ι.
    elif beyond_ascii == beyond_ascii.casefold():
        return text  # Folding is slow, and most texts have nothing to fold but ASCII.
    folded = text.casefold()
    # Folding can undo a composition, and leaves Turkish İ as an i with a second dot.
    return unicodedata.normalize("NFC", folded.replace("i\u0307", "i"))


def kind_of(character: str) -> int:
    category, name = unicodedata.category(character), unicodedata.name(character, "")
    if category[0] == "Z" or category in ("Cc", "Cs") or character == _ZERO_WIDTH_SPACE:
        return SPACE
    if category == "Cf" or "VARIATION SELECTOR" in name or name == "ARABIC TATWEEL":
        return INVISIBLE
    if category[0] == "M" or name.startswith("EMOJI MODIFIER"):
        return MARK
    if category[0] in "LN" or category == "Pc":
        return UNSPACED if name.startswith(_UNSPACED_NAMES) and category != "Nd" else LETTER
    if name.startswith("REGIONAL INDICATOR"):
        return FLAG_HALF
    # Characters that this Python's Unicode tables lack are mostly new emoji and ideographs.
    return SYMBOL if category in ("So", "Sc", "Co", "Cn") else PUNCTUATION


# Filled as characters are met: looking up all of Unicode would take longer than most vectorising does.
KINDS, DIGITS = np.zeros((2, 0x110000), np.uint8)


def learn(text: str) -> None:
    met = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
    for code_point in np.unique(met[KINDS[met] == UNSEEN]).tolist():
        DIGITS[code_point], KINDS[code_point] = chr(code_point).isdecimal(), kind_of(chr(code_point))


learn(_ASCII.decode())
