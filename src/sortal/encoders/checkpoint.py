"""An encoder as plain data: its settings, its tokenizer's JSON and its weights. It holds no code."""

import hashlib
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from sortal.arrays import Array, Arrays, Manifest, prefixed, require, stored, under

POOLINGS = ("mean", "cls", "max")
RELATIVE_BUCKETS = 32
_LARGEST_TOKENIZER = 200_000_000


@dataclass(frozen=True)
class EncoderSettings:
    name: str
    layers: int
    heads: int
    epsilon: float
    pooling: str
    prefix: str
    """Put before every text."""
    length: int
    """The most tokens in a window, with the prefix and the special tokens."""
    lower_case: bool
    windows: int = 1
    """The most windows that are read of a text."""


@dataclass(frozen=True)
class Checkpoint:
    settings: EncoderSettings
    tokenizer: str
    weights: Mapping[str, Array]
    """In float16, by the names that `check` lists. A matrix is inputs by outputs."""

    @property
    def width(self) -> int:
        return int(self.weights["words"].shape[1])

    @cached_property
    def digest(self) -> bytes:
        """A hash of all that a text's vector depends on."""
        digest = hashlib.sha256(repr(replace(self.settings, name="")).encode() + self.tokenizer.encode())
        for _, array in sorted(self.weights.items()):
            digest.update(array.data)
        return digest.digest()

    def check(self) -> None:
        """Raise `ValueError` unless the settings and the weights make one network."""
        settings, weights = self.settings, self.weights
        counts = settings.layers, settings.heads, settings.length, settings.windows
        require(all(type(count) is int and count >= 1 for count in counts), "a count is not a whole number")
        require(settings.pooling in POOLINGS and 0 < settings.epsilon < 1, "the pooling or epsilon is unknown")
        require(isinstance(settings.prefix, str) and isinstance(settings.name, str), "the prefix is not text")
        width = stored(weights, "words", np.float16, None, None).shape[1]
        require(width and width % settings.heads == 0, "the heads do not divide the width")
        shapes: dict[str, tuple[int, ...]] = {"positions": (settings.length, width)}
        shapes |= {"norm.weight": (width,), "norm.bias": (width,)}
        if "relative" in weights:
            shapes["relative"] = (RELATIVE_BUCKETS, settings.heads)
        for layer in range(settings.layers):
            inner = len(weights[f"{layer}.expand.bias"])
            sizes = {"qkv": (width, 3 * width), "mix": (width, width), "expand": (width, inner)}
            for name, shape in (sizes | {"shrink": (inner, width), "norm1": (width,), "norm2": (width,)}).items():
                shapes |= {f"{layer}.{name}.weight": shape, f"{layer}.{name}.bias": shape[-1:]}
        for name, shape in shapes.items():
            stored(weights, name, np.float16, *shape)

    def save(self) -> tuple[Manifest, Arrays]:
        tokenizer = np.frombuffer(zlib.compress(self.tokenizer.encode()), np.uint8)
        return asdict(self.settings), {"tokenizer": tokenizer, **prefixed("weights", self.weights)}

    @classmethod
    def restore(cls, manifest: Manifest, arrays: Arrays) -> Self:
        try:
            packed = stored(arrays, "tokenizer", np.uint8, None).tobytes()
            tokenizer = zlib.decompressobj().decompress(packed, _LARGEST_TOKENIZER).decode()
        except zlib.error:
            raise ValueError("the tokenizer is cut short") from None
        checkpoint = cls(EncoderSettings(**manifest), tokenizer, under("weights", arrays))
        checkpoint.check()
        return checkpoint
