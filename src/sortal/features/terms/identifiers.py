"""Find the e-mail addresses and long numbers in tokenised text, from which no term may enter a model.

A false alarm costs little, as a term that also occurs elsewhere still counts everywhere. So the tests are broad.
"""

import numpy as np

from sortal.arrays import Array
from sortal.compiling import helper, kernel
from sortal.data.identifiers import DIGITS_IN_A_LONG_NUMBER
from sortal.features.terms import characters
from sortal.features.terms.characters import LETTER, PUNCTUATION
from sortal.features.terms.spans import Spans
from sortal.features.terms.tokens import Tokens, decode
from sortal.features.terms.vocabulary import keys_of
from sortal.features.terms.wide_bytes import eight_bytes

_AT, _COMMA, _DOT, _DASH, _PLUS, _APOSTROPHE = b"@,.-+'"
_BITS_AT_ONCE = 56
_NUMBERS_THAT_SHARE_A_CODE = 5


def identifier_bytes(tokens: Tokens) -> Array | None:
    """A mask of the bytes of the tokens' text that belong to identifiers, as bits. None if none do."""
    marked, numbers = np.zeros(len(tokens.text) + 64, np.uint8), np.zeros((2, len(tokens.starts)), np.uint32)
    if not _mark(tokens, characters.DIGITS, marked, numbers):
        return None
    codes = _codes(tokens, numbers)
    for step in range(DIGITS_IN_A_LONG_NUMBER):
        marked[np.minimum(tokens.starts[codes] + step, tokens.ends[codes] - 1)] = 0
    return np.packbits(marked, bitorder="little")


def _codes(tokens: Tokens, numbers: Array) -> Array:
    """The short tokens that recur in several different numbers, as the items of a list of codes do."""
    inside = np.flatnonzero(numbers[1])
    inside = inside[tokens.ends[inside] - tokens.starts[inside] < DIGITS_IN_A_LONG_NUMBER]
    own = keys_of(Spans(tokens.text, tokens.starts[inside], tokens.ends[inside], inside))
    _, firsts, which = np.unique(numbers[0][inside], return_index=True, return_inverse=True)
    whole = keys_of(Spans(tokens.text, numbers[0][inside[firsts]], numbers[1][inside[firsts]], inside))[which]
    keys, counts = np.unique(own[np.unique(own + 3 * whole, return_index=True)[1]], return_counts=True)
    return np.asarray(inside[np.isin(own, keys[counts >= _NUMBERS_THAT_SHARE_A_CODE])])


@kernel
def drop_identifiers(spans: Spans, marked: Array, terms: Array) -> None:
    """Set to −1 the term of each span that touches an identifier."""
    for span in range(len(terms)):
        start, end = int(np.int64(spans.starts[span])), int(np.int64(spans.ends[span]))
        for at in range(start, end, _BITS_AT_ONCE):
            bits = np.int64(eight_bytes(marked, np.uint64(at >> 3))) >> (at & 7)
            if bits & (1 << min(end - at, _BITS_AT_ONCE)) - 1:
                terms[span] = -1


@helper
def _digits(tokens: Tokens, is_digit: Array, token: int) -> tuple[int, bool]:
    """The token's longest run of digits, and whether it has nothing else."""
    at, run, longest, is_number = np.uint64(tokens.starts[token]), 0, 0, True
    while at < tokens.ends[token]:
        code_point, length = (int(tokens.text[at]), 1) if tokens.text[at] < 0x80 else decode(tokens.text, at)
        at, run = at + np.uint64(length), (run + 1) * int(is_digit[code_point])
        longest, is_number = max(longest, run), is_number and run > 0
    return longest, is_number


@helper
def _joins(tokens: Tokens, token: int) -> bool:
    """Whether it is a mark that may stand inside an identifier."""
    return bool(tokens.kinds[token] == PUNCTUATION and tokens.text[tokens.starts[token]] not in (_COMMA, _AT))


@helper
def _end_of_name(tokens: Tokens, token: int, step: int, stop: int) -> int:
    """The last of the words that marks such as dots join to this one, going by `step` towards `stop`."""
    while step * (stop - token) > 2 and tokens.kinds[token + 2 * step] == LETTER:
        if tokens.text[tokens.starts[token + step]] not in (_DOT, _DASH, _PLUS, _APOSTROPHE):
            break
        token += 2 * step
    return token


@kernel
def _mark(tokens: Tokens, is_digit: Array, marked: Array, numbers: Array) -> bool:
    """Whether there are identifiers. Each token of a long number gets, in `numbers`, that number's start and end."""
    found = False
    for document in range(len(tokens.documents) - 1):
        first, last = tokens.documents[document], tokens.documents[document + 1]
        token = first
        while token < last:
            digits, _ = _digits(tokens, is_digit, token)
            if tokens.text[tokens.starts[token]] == _AT and first < token < last - 1:
                start, end = _end_of_name(tokens, token - 1, -1, first - 1), _end_of_name(tokens, token + 1, 1, last)
                if end > token + 1:
                    found, marked[tokens.starts[start] : tokens.ends[end]] = True, 1
            elif digits:
                start = token
                for following in range(start + 1, last):
                    more, is_number = _digits(tokens, is_digit, following)
                    if is_number:
                        digits, token = digits + more, following
                    elif following > token + 2 or not _joins(tokens, following):
                        break
                if digits >= DIGITS_IN_A_LONG_NUMBER:
                    found, marked[tokens.starts[start] : tokens.ends[token]] = True, 1
                    for inside in range(start, token + 1):
                        numbers[0, inside], numbers[1, inside] = tokens.starts[start], tokens.ends[token]
            token += 1
    return found
