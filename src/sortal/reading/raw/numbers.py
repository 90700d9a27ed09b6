"""Numbers as people write them: with decimal commas, thousands separators and currency signs."""

import math
import re

from sortal.reading.raw.cells import NUMBER

_NO_NUMBER = frozenset(
    {"", "?", "-", "--", "–", "—", ".", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "\\n"}
)
_INFINITE = re.compile(r"[-+]?(inf(inity)?|∞)", re.IGNORECASE)
_UNIT = r"(?:(?:US|R)?[$€£¥₹]|USD|EUR|GBP|CHF)"
_FORMATTED = re.compile(
    rf"([-+]?) ?(?:{_UNIT} ?)?([-+]?) ?([\d.,](?:[\d.,' ]*\d)?(?:[eE][-+]?\d+)?) ?({_UNIT}|%|-)?", re.ASCII
)
_PLAIN_MARKS = str.maketrans("\u00a0\u202f\u2009’−–", "   '--")
_BY_DECIMAL_MARK = {
    mark: re.compile(
        rf"\d*([{mark}]\d+)?([eE][-+]?\d+)?|[1-9]\d{{0,2}}([{other}' ]\d{{2,3}})*[{other}' ]\d{{3}}([{mark}]\d+)?"
    )
    for mark, other in (".,", ",.")
}


def is_no_number(text: str) -> bool:
    """Whether this is one of the usual ways to leave a number out."""
    return text.strip().lower() in _NO_NUMBER


def readings(text: str) -> dict[str, float]:
    """The cell's value under each decimal mark that makes sense of it. There are none if it is not a number."""
    text = text.strip().translate(_PLAIN_MARKS)
    if _INFINITE.fullmatch(text):
        return dict.fromkeys(".,", math.inf)
    is_bracketed = text.startswith("(") and text.endswith(")")  # As accountants write a negative.
    found = _FORMATTED.fullmatch(text[1:-1] if is_bracketed else text)
    if found is None:
        return {".": float(text)} if NUMBER.fullmatch(text) else {}
    sign = -1 if is_bracketed or "-" in (found[1], found[2], found[4]) else 1
    scale = 100 if found[4] == "%" else 1
    return {
        mark: sign * float(re.sub(rf"[^-+\deE{mark}]", "", found[3]).replace(mark, ".")) / scale
        for mark, pattern in _BY_DECIMAL_MARK.items()
        if pattern.fullmatch(found[3])
    }
