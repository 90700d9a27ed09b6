"""E-mail addresses and long numbers, such as those of cards and telephones, which a model must not keep."""

import re

DIGITS_IN_A_LONG_NUMBER = 7

_ADDRESS = r"\S[@＠][\w-]+\.\w"
_DATE_OR_FRACTION = r"\d{4}[-./]\d\d?[-./]\d\d?\b|\d\d?[-./]\d\d?[-./]\d{4}\b|\d+\.\d+(?![.\d])"
_RANGE = r"\d+0 ?- ?\d+0\b(?![ .-]\d)|\d{4} ?- ?\d{4}\b(?![ .-]\d)|\d+0 ?- ?\d+9\b(?![ .-]\d)"
_LONG_NUMBER = rf"\d(?:[ ./()-]{{0,2}}\d){{{DIGITS_IN_A_LONG_NUMBER - 1}}}"
_PARTS = re.compile(rf"(?P<identifier>{_ADDRESS})|\b(?:{_DATE_OR_FRACTION}|{_RANGE})|(?P<number>{_LONG_NUMBER})")
_DIGITS, _SEPARATORS = b"0123456789", b" ./()-"
_TO_ZEROS = bytes.maketrans(_DIGITS, b"0" * len(_DIGITS))


def is_identifier(category: str) -> bool:
    """Whether it holds an address or a long number. Dates, fractions and ranges such as 10000-19999 are none."""
    return any(found.lastgroup for found in _PARTS.finditer(category))


def without_identifiers(cell: bytes) -> bytes:
    """The cell less its words with an @, and if it has a long number, less all its digits."""
    if b"@" in cell:
        cell = b" ".join(word for word in cell.split() if b"@" not in word)
    is_long = b"0" * DIGITS_IN_A_LONG_NUMBER in cell.translate(_TO_ZEROS, _SEPARATORS)
    return cell.translate(None, _DIGITS) if is_long else cell
