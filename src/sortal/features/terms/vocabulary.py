"""Number the distinct terms, and keep their spellings.

A term is known by a 48-bit key: the top bits of Σ byteᵢ·BASE^(i+1) modulo 2⁶⁴, over its UTF-8. Model files hold keys,
so the recipe may not change. It needs only sums and products of integers, so that other runtimes can compute it. Among
a million terms, the chance that any two share a key is two in a thousand, and they then share a weight.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sortal.arrays import Array
from sortal.compiling import helper, kernel
from sortal.features.terms.spans import Spans
from sortal.features.terms.tokens import PADDING
from sortal.features.terms.wide_bytes import eight_bytes
from sortal.prefetching import prefetch

ABSENT = -1
BASE, KEY_BITS = 0x9E3779B97F4A7C15, 48  # 2⁶⁴ over the golden ratio.


class Spellings(NamedTuple):
    """Term t is the UTF-8 in text[offsets[t]:offsets[t + 1]]."""

    text: Array
    offsets: Array

    @classmethod
    def of(cls, terms: Iterable[str]) -> "Spellings":
        encoded = [term.encode() for term in terms]
        text = np.frombuffer(bytearray().join(encoded), np.uint8)
        return cls(text, np.cumsum([0, *map(len, encoded)], dtype=np.int64))

    @classmethod
    def cut_from(cls, text: Array, starts: Array, ends: Array) -> "Spellings":
        offsets = np.zeros(len(starts) + 1, np.int64)
        np.cumsum(ends - starts, out=offsets[1:])
        copied = np.empty(offsets[-1], np.uint8)
        _copy_spans(text, starts.astype(np.int64), offsets, copied)
        return cls(copied, offsets)

    @classmethod
    def joined(cls, parts: list["Spellings"]) -> "Spellings":
        lengths = np.concatenate([[0], *(np.diff(part.offsets) for part in parts)])
        return cls(np.concatenate([part.text for part in parts]), np.cumsum(lengths, dtype=np.int64))

    def take(self, terms: Array) -> "Spellings":
        return self.cut_from(self.text, self.offsets[terms], self.offsets[terms + 1])

    def blanked(self, hidden: Array) -> "Spellings":
        """The same terms, but with no spelling where the mask is set."""
        return self.cut_from(self.text, self.offsets[:-1], np.where(hidden, self.offsets[:-1], self.offsets[1:]))

    def keys(self) -> Array:
        return keys_of(self.spans())

    def spans(self) -> Spans:
        edges = self.offsets.astype(np.uint32)
        return Spans(np.append(self.text, np.zeros(PADDING, np.uint8)), edges[:-1], edges[1:], self.offsets)

    def strings(self) -> list[str]:
        text, offsets = self.text.tobytes(), self.offsets.tolist()
        return [text[offsets[t] : offsets[t + 1]].decode(errors="replace") for t in range(len(offsets) - 1)]


class Vocabulary:
    """A fixed list of terms, safe to search from several threads. A hidden term has a key and an empty spelling."""

    def __init__(self, spellings: Spellings, hidden_keys: Array | None = None) -> None:
        self.spellings = spellings
        self.hidden_keys = np.zeros(0, np.uint64) if hidden_keys is None else hidden_keys

    def __len__(self) -> int:
        return len(self.spellings.offsets) - 1

    def __reduce__(self) -> tuple[Any, ...]:
        return Vocabulary, (self.spellings, self.hidden_keys)

    @cached_property
    def hidden(self) -> Array:
        """A mask of the terms."""
        return np.asarray(np.diff(self.spellings.offsets) == 0)

    @cached_property
    def keys(self) -> Array:
        keys = self.spellings.keys()
        keys[self.hidden] = self.hidden_keys
        return keys

    @cached_property
    def _table(self) -> Array:
        return _table_of(self.keys, np.arange(len(self), dtype=np.uint64), room_for=len(self))

    def find(self, spans: Spans) -> Array:
        """Each span's term number, or `ABSENT`."""
        terms = np.empty(len(spans.starts), np.int32)
        _find(self._table, keys_of(spans), terms)
        return terms


class GrowingVocabulary:
    """Numbers terms in the order in which it first meets them."""

    def __init__(self) -> None:
        self.size = 0
        self._table = np.zeros((1 << 12, 2), np.uint64)
        self._spellings: list[Spellings] = []

    def add(self, spans: Spans) -> Array:
        """Each span's term number."""
        keys, known = keys_of(spans), self.size
        terms, first_seen = np.empty(len(keys), np.int32), np.empty(len(keys), np.int64)
        done = 0
        while True:
            done, self.size = _add(self._table, self.size, keys, done, terms, first_seen[self.size - known :])
            if done == len(keys):
                break
            used = np.flatnonzero(self._table[:, 0])
            self._table = _table_of(self._table[used, 0], self._table[used, 1], room_for=3 * self.size)
        new = first_seen[: self.size - known]
        self._spellings.append(Spellings.cut_from(spans.text, spans.starts[new], spans.ends[new]))
        return terms

    def spellings(self) -> Spellings:
        self._spellings = [Spellings.joined(self._spellings)] if len(self._spellings) > 1 else self._spellings
        return self._spellings[0]


def keys_of(spans: Spans) -> Array:
    keys = np.empty(len(spans.starts), np.uint64)
    _hash(spans.text, spans.starts, spans.ends, keys)
    return keys


def _table_of(keys: Array, terms: Array, room_for: int) -> Array:
    """Rows of (key, term), at most half full. Key 0 marks a free row."""
    table = np.zeros((1 << (2 * room_for).bit_length(), 2), np.uint64)
    _insert(table, keys, terms)
    return table


_ROWS_THAT_STAY_IN_CACHE = 1 << 16
_POWERS = np.array([pow(BASE, power, 2**64) for power in range(1, 9)], np.uint64)
_ONE, _EIGHT, _BYTE, _WORD, _DROPPED = (np.uint64(number) for number in (1, 8, 255, 64, 64 - KEY_BITS))


@helper
def _polynomial(eight: np.uint64) -> np.uint64:
    total = np.uint64(0)
    for place in range(8):  # Little-endian.
        total += (eight >> np.uint64(8 * place) & _BYTE) * _POWERS[place]
    return total


@kernel
def _hash(text: Array, starts: Array, ends: Array, keys: Array) -> None:
    for span in range(len(keys)):
        at, end = np.uint64(starts[span]), np.uint64(ends[span])
        total, factor = np.uint64(0), _ONE
        while at + _EIGHT < end:
            total += factor * _polynomial(eight_bytes(text, at))
            at, factor = at + _EIGHT, factor * _POWERS[7]
        spare = (_WORD - _EIGHT * (end - at)) % _WORD
        total += factor * _polynomial(eight_bytes(text, at) << spare >> spare)
        keys[span] = max(total >> _DROPPED, _ONE)


@helper
def _place_of(table: Array, key: np.uint64) -> np.uint64:
    """The row that holds the key, or else the free row where it belongs."""
    mask = np.uint64(len(table) - 1)
    place = key & mask
    while table[place, 0] != key and table[place, 0] != 0:
        place = (place + _ONE) & mask
    return place


@helper
def _fetch_ahead(table: Array, keys: Array, span: int) -> None:
    """A table of bigrams outgrows the processor's cache."""
    if len(table) > _ROWS_THAT_STAY_IN_CACHE:
        prefetch(table, 2 * np.int64(keys[min(span + 16, len(keys) - 1)] & np.uint64(len(table) - 1)))


@kernel
def _insert(table: Array, keys: Array, terms: Array) -> None:
    for entry in range(len(keys)):
        _fetch_ahead(table, keys, entry)
        place = _place_of(table, keys[entry])
        table[place, 0], table[place, 1] = keys[entry], terms[entry]


@kernel
def _find(table: Array, keys: Array, terms: Array) -> None:
    for span in range(len(keys)):
        _fetch_ahead(table, keys, span)
        place = _place_of(table, keys[span])
        terms[span] = np.int64(table[place, 1]) if table[place, 0] else ABSENT


@kernel
def _add(table: Array, size: int, keys: Array, done: int, terms: Array, first_seen: Array) -> tuple[int, int]:
    """Go on from span `done` until the end, or until the table is half full. Returns both new counts."""
    added = 0
    for span in range(done, len(keys)):
        _fetch_ahead(table, keys, span)
        place = _place_of(table, keys[span])
        if table[place, 0] == 0:
            if 2 * (size + added) >= len(table):
                return span, size + added
            table[place, 0], table[place, 1] = keys[span], size + added
            first_seen[added] = span
            added += 1
        terms[span] = table[place, 1]
    return len(keys), size + added


@kernel
def _copy_spans(text: Array, starts: Array, offsets: Array, copied: Array) -> None:
    for span in range(len(starts)):
        for step in range(offsets[span + 1] - offsets[span]):
            copied[offsets[span] + step] = text[starts[span] + step]
