"""A text's tokens, in windows that fit the encoder."""

from dataclasses import dataclass
from itertools import takewhile
from typing import Any, Self

import numpy as np

from sortal.arrays import Array
from sortal.encoders.checkpoint import EncoderSettings
from sortal.reading.raw.cells import encodable

_CHARACTERS_A_TOKEN = 40  # No token is nearly so long, so a text can be cut before it is tokenised.


@dataclass(frozen=True)
class Windows:
    opening: list[int]
    """The special tokens and the prefix, with which every window begins."""
    body: list[int]
    closing: list[int]
    offsets: list[tuple[int, int]]
    """Where each token of the body starts and ends, counted from `origin`."""
    origin: int
    room: int
    """How many tokens of the body a window holds."""
    is_cut: bool
    """Whether the text goes on past the last window."""

    @classmethod
    def of(cls, text: str, tokenizer: Any, settings: EncoderSettings) -> Self:
        stripped, most_characters = text.strip(), _CHARACTERS_A_TOKEN * settings.length * settings.windows
        prepared = (settings.prefix + encodable(stripped[:most_characters])).strip()
        encoding = tokenizer.encode(prepared.lower() if settings.lower_case else prepared)
        ids, offsets, parts = encoding.ids, encoding.offsets, encoding.sequence_ids
        start = len(list(takewhile(lambda part: part is None, parts)))
        end, prefix = start + parts.count(0), settings.prefix.lstrip()
        closing = ids[end:]
        while start < min(end, settings.length - len(closing) - 1) and offsets[start][1] <= len(prefix.rstrip()):
            start += 1
        room = settings.length - start - len(closing)
        last = min(end, start + room * settings.windows)
        origin, is_cut = len(text) - len(text.lstrip()) - len(prefix), last < end or len(stripped) > most_characters
        return cls(ids[:start], ids[start:last], closing, offsets[start:last], origin, room, is_cut)

    def tokens(self, without: tuple[int, int] | None = None) -> list[Array]:
        """Each window's token numbers, less any that lie in a span of the text's characters."""
        windows = []
        for first in range(0, max(len(self.body), 1), self.room):
            body = self.body[first : first + self.room]
            if without is not None:
                low, high = (place - self.origin for place in without)
                placed = zip(body, self.offsets[first : first + self.room], strict=True)
                body = [token for token, (start, end) in placed if end <= low or start >= high]
            windows.append(np.array(self.opening + body + self.closing or [0], np.int32))
        return windows

    def ends(self) -> Array:
        """The place in the text at which each token of the body ends."""
        return np.array([self.origin + end for _, end in self.offsets], int)
