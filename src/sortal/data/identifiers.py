"""E-mail addresses and long numbers, such as those of cards and telephones, which a model must not keep."""

import re

DIGITS_IN_A_LONG_NUMBER = 7

_ADDRESS = r"\S(?:[@＠]|%40)[\w-]+\.\w"
_DATE = r"\b(?:\d{4}[-./]\d\d?[-./]\d\d?|\d\d?[-./]\d\d?[-./]\d{4})(?![-./]?\d)"
_LONG_NUMBER = rf"\d(?:[ ./()_\u2010-\u2015-]{{0,3}}\d){{{DIGITS_IN_A_LONG_NUMBER - 1}}}"
_PARTS = re.compile(rf"(?P<address>{_ADDRESS})|{_DATE}|(?P<number>{_LONG_NUMBER})")
_FRACTION = re.compile(r"-?\d\d?\.\d+")
_RANGE = re.compile(r"\D*(\d+) ?[\u2013-] ?(\d+)\D*")
_DIGITS, _SEPARATORS = b"0123456789", b" ./()-"
_TO_ZEROS = bytes.maketrans(_DIGITS, b"0" * len(_DIGITS))


def is_identifier(category: str) -> bool:
    """Whether it holds an address or a long number. Dates, fractions and ranges such as 10000-19999 are none."""
    if ends := _RANGE.fullmatch(category):
        low, high = ends.groups()
        are_round = low.endswith(("00", "01")) and high.endswith(("00", "99"))
        if float(low) < float(high) and (are_round or 1800 < float(low) < float(high) < 2200):
            return False
    return not _FRACTION.fullmatch(category) and any(found.lastgroup for found in _PARTS.finditer(category))


def without_identifiers(cell: bytes) -> bytes:
    """The cell less its words with an @, and if it has a long number, less all its digits."""
    if b"@" in cell:
        cell = b" ".join(word for word in cell.split() if b"@" not in word)
    is_long = b"0" * DIGITS_IN_A_LONG_NUMBER in cell.translate(_TO_ZEROS, _SEPARATORS)
    return cell.translate(None, _DIGITS) if is_long else cell
