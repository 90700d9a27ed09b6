"""Cut texts into tokens.

The result is the texts written again, folded, with one space around each token. Every term (a word, a pair of
words, a character n-gram) is then a span of those bytes, so one tokenising serves every feature set.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sortal.arrays import Array
from sortal.compiling import helper, kernel
from sortal.features.terms import characters
from sortal.features.terms.characters import FLAG_HALF, INVISIBLE, LETTER, MARK, SPACE, UNSEEN, UNSPACED
from sortal.features.terms.wide_bytes import STRIDE, WINDOW, bytes_within, copy_lowered, lowest_bit

BLANK = ord(" ")
PADDING = 8
"""Spare bytes after a buffer's text, so that hashing may read eight at a time."""

_CHARACTERS_A_BATCH = 1 << 18  # Small enough to stay in the cache from one step to the next.


class Tokens(NamedTuple):
    text: Array
    starts: Array
    ends: Array
    """A token ends where the next starts only inside a run of a script without spaces."""
    kinds: Array
    documents: Array
    """Document d owns tokens documents[d] to documents[d + 1]."""


def batches(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    """Consecutive slices of about equal size; one empty slice if there are no texts."""
    sizes = np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)) + 1)
    cuts = np.flatnonzero(np.diff(sizes // _CHARACTERS_A_BATCH)) + 1
    for first, last in zip([0, *cuts], [*cuts, len(texts)], strict=True):
        yield texts[first:last]


def tokenise(texts: Sequence[str]) -> Tokens:
    encoded = [
        text.encode() if text.isascii() else characters.fold(text).encode("utf-8", "surrogatepass") for text in texts
    ]
    boundaries = np.cumsum([0, *map(len, encoded)], dtype=np.uint64)
    source, size = np.frombuffer(b"".join([*encoded, bytes(WINDOW)]), np.uint8), int(boundaries[-1])
    room = Tokens(
        np.empty(2 * size + 2 + STRIDE, np.uint8),
        np.empty(size + 1, np.uint32),
        np.empty(size + 1, np.uint32),
        np.empty(size + 1, np.uint8),
        np.zeros(len(texts) + 1, np.int64),
    )
    written = _tokenise(source, boundaries, characters.KINDS, room)
    if written < 0:
        characters.learn(source.tobytes().decode(errors="surrogatepass"))
        written = _tokenise(source, boundaries, characters.KINDS, room)
    count = room.documents[-1]
    starts, ends, kinds = (array[:count].copy() for array in (room.starts, room.ends[1:], room.kinds))
    return Tokens(room.text[: written + PADDING].copy(), starts, ends, kinds, room.documents)


_ONE, _STRIDE, _WINDOW = (np.uint64(number) for number in (1, STRIDE, WINDOW))
_ALL_BITS = np.uint64(2**WINDOW - 1)
_beyond_ascii, _visible, _letters = bytes_within("\x80\xff"), bytes_within("!~"), bytes_within("az", "AZ", "09", "__")


@helper
def decode(source: Array, at: np.uint64) -> tuple[int, int]:
    """The code point beyond ASCII that starts here, and its length in bytes."""
    lead = int(source[at])
    length = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
    code_point = lead & (0x7F >> length)
    for follower in range(1, length):
        code_point = code_point << 6 | int(source[at + np.uint64(follower)]) & 0x3F
    return code_point, length


@kernel
def _tokenise(source: Array, boundaries: Array, kind_of: Array, out: Tokens) -> int:
    """Returns the bytes written, or −1 on meeting a character that `kind_of` does not know yet.

    Token t's end goes to `out.ends[t + 1]`, so that there is somewhere to write before the first token.
    """
    text, starts, ends, kinds, documents = out
    written, count = np.uint64(0), np.uint64(0)
    for document in range(len(boundaries) - 1):
        at, end = boundaries[document], boundaries[document + 1]
        open_kind = SPACE
        while at < end:
            if source[at] < 0x80:
                # Word boundaries cannot be predicted, so a window's are all found at once, as bits.
                size = min(end - at, lowest_bit(_beyond_ascii(source, at)))
                inside = _ALL_BITS >> (_WINDOW - size)
                visible, letters = _visible(source, at) & inside, _letters(source, at) & inside
                firsts, lasts = visible & ~(letters & letters << _ONE), visible & ~(letters & letters >> _ONE)
                opens = _ONE - (letters & np.uint64(open_kind == LETTER))  # The first may go on from the last window.
                while firsts:
                    first, stop = at + lowest_bit(firsts), at + lowest_bit(lasts) + _ONE
                    text[written] = BLANK
                    written += opens
                    starts[count], kinds[count] = written, kind_of[source[first]]
                    count += opens
                    while first + _STRIDE < stop:
                        copy_lowered(source, first, text, written)
                        first, written = first + _STRIDE, written + _STRIDE
                    copy_lowered(source, first, text, written)
                    written += stop - first
                    ends[count], opens = written, _ONE
                    firsts, lasts = firsts & firsts - _ONE, lasts & lasts - _ONE
                at += size
                open_kind = kind_of[source[at - _ONE]]
                continue
            code_point, length = decode(source, at)
            kind = kind_of[code_point]
            if kind == UNSEEN:
                return -1
            if kind in (SPACE, INVISIBLE):
                open_kind = SPACE if kind == SPACE else open_kind
                at += np.uint64(length)
                continue
            if kind == MARK and open_kind == SPACE:
                kind = LETTER
            if kind == open_kind == FLAG_HALF:
                open_kind = MARK  # The flag is whole: nothing but a mark may join it now.
            elif not (kind == MARK or kind == open_kind == LETTER):
                text[written] = BLANK
                written += np.uint64(not kind == open_kind == UNSPACED)
                starts[count], kinds[count] = written, kind
                count += _ONE
                open_kind = kind
            for _ in range(length):
                text[written] = source[at]
                written += _ONE
                at += _ONE
            ends[count] = written
        documents[document + 1] = count
    text[written] = BLANK
    return int(written) + 1
