"""Code points to the folded text that `features.terms.tokens` writes, with one space around each token.

Most texts need one look-up a character. Only a batch with marks, flags or invisible characters takes the long way.
"""

import unicodedata
from functools import cache
from typing import NamedTuple

import numpy as np

from sortal.arrays import Array
from sortal.exporting.graph import Value
from sortal.features.terms.characters import (
    FLAG_HALF,
    INVISIBLE,
    LATIN_MARK,
    LETTER,
    MARK,
    SPACE,
    UNSPACED,
    fold,
    kind_of,
)

_CODE_POINTS, _KINDS = 0x110000, FLAG_HALF + 1
_AWKWARD = 1 << 24
_BLANK, _DOT_ABOVE, _IOTA_BELOW, _IOTA = 0x20, 0x307, 0x345, 0x3B9
_MOST_COMPOSITIONS = 3
_NOTHING, _ROW_END, _INSIDE = -1, 0, _KINDS
"""In a stream's kinds: a place to drop; the space after a row; a character that goes on with its token."""


class Stream(NamedTuple):
    """The texts of a batch, end to end."""

    codes: Value
    kinds: Value
    """At a token's first character, its kind. Spaces have `SPACE` or less."""
    rows: Value

    @property
    def edges(self) -> Value:
        """The places of the spaces and of the tokens' first characters."""
        return (self.kinds < _INSIDE).places()


class _Tables(NamedTuple):
    kinds: Array
    shifts: dict[int, int]
    """What folding adds to a code point, or `_AWKWARD` where that does not do."""
    pieces: dict[int, list[int]]
    """A character, decomposed and folded, but for the iota below, which has yet to move behind the other marks."""
    classes: dict[int, int]
    """The combining ones."""
    composites: dict[int, int]


@cache
def _tables() -> _Tables:
    found = _Tables(np.array([kind_of(chr(code)) for code in range(_CODE_POINTS)], np.uint8), {}, {}, {}, {})
    for code, character in enumerate(map(chr, range(_CODE_POINTS))):
        if unicodedata.category(character) in ("Cn", "Co", "Cs") or not unicodedata.is_normalized("NFKC", character):
            continue
        folded, parts = (
            fold(character).lower() if code < 128 else fold(character),
            unicodedata.normalize("NFD", character),
        )
        if len(folded) > 1 or found.kinds[code] in (MARK, INVISIBLE, FLAG_HALF):
            found.shifts[code] = _AWKWARD
        elif folded != character:
            found.shifts[code] = ord(folded) - code
        if LATIN_MARK.search(parts):
            folded = "".join(one if ord(one) == _IOTA_BELOW else one.casefold() for one in parts)
            if len(pair := unicodedata.decomposition(character).split()) == 2:
                found.composites[int(pair[0], 16) * _CODE_POINTS + int(pair[1], 16)] = code
        if folded != character:
            found.pieces[code] = list(map(ord, folded))
        if unicodedata.combining(character):
            found.classes[code] = unicodedata.combining(character)
    return found


def stream_of(texts: Value) -> Stream:
    """The stream, from [rows, length] code points after NFKC."""
    graph, tables = texts.graph, _tables()

    def made() -> Stream:
        codes = texts.padded(0, 1, -1, axis=1).reshaped(-1)  # −1 ends a row. As a place, it is the last of a table.
        shifts = codes.mapped(tables.shifts, 0)
        is_plain = shifts.padded(1, 0).max() < _AWKWARD
        codes, pairs = graph.either(is_plain, lambda: _plain(codes + shifts), lambda: _awkward(_folded(codes)))
        # Each character has two places: for a space before it, and for itself.
        kinds = graph.constant(_places())[pairs].reshaped(-1)
        kept = (kinds > _NOTHING).places()
        kinds = kinds[kept]
        return Stream(
            codes[kept // 2].where(kinds > SPACE, _BLANK), kinds, kinds.equals(_ROW_END).to(np.int64).cumsum(True)
        )

    return Stream(*graph.once(("stream", texts.name), made))


def _kinds(codes: Value) -> Value:
    return codes.graph.constant(np.append(_tables().kinds, np.uint8(_ROW_END)))[codes].to(np.int64)


def _places() -> Array:
    """By the kind of the open token and that of the next character, the kinds of that character's two places."""
    found = np.empty((_KINDS, _KINDS, 2), np.int64)
    for before, kind in np.ndindex(_KINDS, _KINDS):
        if kind <= SPACE:
            found[before, kind] = _ROW_END if kind == _ROW_END else _NOTHING, _NOTHING
        elif (kind == MARK and before > SPACE) or kind == before == LETTER or kind == before == FLAG_HALF:
            found[before, kind] = _NOTHING, _INSIDE
        else:
            found[before, kind] = _NOTHING if kind == before == UNSPACED else SPACE, LETTER if kind == MARK else kind
    return found.reshape(-1, 2)


def _before(values: Value, first: int = 0) -> Value:
    return values.padded(1, 0, first).part(0, -1)


def _latest(mask: Value) -> Value:
    """For each place, the last one in the mask that is not after it, or else the first of all."""
    return mask.places().padded(1, 0)[mask.to(np.int64).cumsum()]


def _plain(codes: Value) -> tuple[Value, Value]:
    kinds = _kinds(codes)
    return codes, _before(kinds) * _KINDS + kinds


def _awkward(codes: Value) -> tuple[Value, Value]:
    codes = codes.only(~_kinds(codes).equals(INVISIBLE))
    kinds = _kinds(codes)
    # A mark leaves its token's kind as it was, unless it opens one.
    own = kinds.where(~kinds.equals(MARK) | (_before(kinds) > SPACE), LETTER)
    is_base = ~own.equals(MARK)
    opened = own[_latest(is_base)]
    # Halves of flags pair up from the start of their run. Only a mark may join a whole flag.
    halves = kinds.equals(FLAG_HALF).to(np.int64).cumsum()
    in_run = halves - halves.padded(1, 0)[_latest(~opened.equals(FLAG_HALF).padded(1, 0, False))].part(1)
    opened = opened.where(~opened.equals(FLAG_HALF) | (in_run % 2 > 0), MARK)
    return codes, _before(opened) * _KINDS + kinds


def _folded(codes: Value) -> Value:
    """As `fold`: decompose, put marks in order, fold the case, drop the dot on an i, and compose again."""
    graph, tables = codes.graph, _tables()
    rows = (codes < 0).to(np.int64).cumsum(is_exclusive=True)
    is_latin = ((codes > 0x2FF) & (codes < 0x370)).to(np.int64)
    has_marks = (is_latin.sums_by(rows, rows.size()) > 0)[rows]

    pieces = np.full((len(tables.pieces) + 1, max(map(len, tables.pieces.values()))), -2)
    pieces[0, 0] = 0
    for own, row in zip(tables.pieces.values(), pieces[1:], strict=True):
        row[: len(own)] = own
    entries = codes.mapped({code: place for place, code in enumerate(tables.pieces, 1)}, 0)
    wide: Value = graph.constant(pieces)[entries] + codes.where(entries.equals(0), 0).column() * (
        np.arange(pieces.shape[1]) == 0
    )
    kept = (wide.reshaped(-1) > -2).places()
    codes, has_marks = wide.reshaped(-1).take(kept, 0), has_marks[kept // pieces.shape[1]]

    # Only a text with such marks is put in order before it is folded.
    codes = codes[_order(codes, has_marks)]
    codes = codes.where(~codes.equals(_IOTA_BELOW), _IOTA)
    codes = codes.only(~(codes.equals(_DOT_ABOVE) & _before(codes).equals(ord("i"))))
    codes = codes[_order(codes, codes > -2)]
    for _ in range(_MOST_COMPOSITIONS):
        classes = codes.mapped(tables.classes, 0)
        bases = _latest(classes.equals(0))
        composed = (codes[bases] * _CODE_POINTS + codes).mapped(tables.composites, 0)
        fits = (composed > 0) & (classes > _before(classes))
        earlier = fits.to(np.int64).cumsum(is_exclusive=True)
        is_first = fits & earlier.equals(earlier[bases])
        codes = codes.then("ScatterElements", bases.only(is_first), composed.only(is_first)).only(~is_first)
    return codes


def _order(codes: Value, wanted: Value) -> Value:
    """The places in canonical order, where that is `wanted`: each run of marks by its combining classes."""
    classes = codes.mapped(_tables().classes, 0).where(wanted, 0)
    keys = classes.equals(0).to(np.int64).cumsum() * 256 + classes
    return codes.graph.nodes("TopK", (keys, keys.size()), (np.int64, np.int64), largest=0)[1]
