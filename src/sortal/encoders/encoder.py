"""Texts to pooled vectors."""

import hashlib
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from sortal.arrays import Array, require
from sortal.encoders.checkpoint import Checkpoint
from sortal.encoders.network import Network
from sortal.errors import InputError, counted, require_extra
from sortal.reading.raw.cells import encodable
from sortal.runners.once import Once
from sortal.runners.threads import Runner, checkpoint

_TOKENS_A_BATCH = 512
_TEXTS_A_TOKENISING = 2048
_CHARACTERS_A_TOKEN = 40  # No token is nearly so long, so a text can be cut before it is tokenised.
_SECONDS_TO_TIME, _SECONDS_WORTH_A_NOTICE = 1.5, 20


class SentenceEncoder:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        self._network, self._tokenizer = Once(partial(Network, checkpoint)), Once(partial(_tokenizer, checkpoint))

    def encode(self, texts: Sequence[str], runner: Runner) -> Array:
        """[texts, 2, width]: the last layer, and the mean of the three before it, each pooled and at unit length.

        Each distinct text is encoded once, and not at all if the runner's cache holds it.
        """
        places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
        distinct, vectors = list(places), np.empty((len(places), 2, self.checkpoint.width), np.float32)
        missing, keys = np.arange(len(distinct)), []
        if runner.cache is not None:
            keys = [
                hashlib.sha256(self.checkpoint.digest + text.encode("utf-8", "surrogatepass")).digest()
                for text in distinct
            ]
            missing = np.flatnonzero(~runner.cache.fill(keys, vectors))
        for batch, found in self._encoded([distinct[place] for place in missing.tolist()], runner):
            vectors[missing[batch]] = found
            if runner.cache is not None:
                runner.cache.add([keys[place] for place in missing[batch]], found)
        if runner.cache is not None:
            runner.cache.flush()
        return vectors if len(distinct) == len(texts) else vectors[[places[text] for text in texts]]

    def tokens(self, texts: Sequence[str]) -> list[Array]:
        """Each text's token numbers."""
        tokenizer, found = self._tokenizer(), list[Array]()
        for first in range(0, len(texts), _TEXTS_A_TOKENISING):
            checkpoint()
            prepared = map(self._prepared, texts[first : first + _TEXTS_A_TOKENISING])
            found += [np.array(tokenizer.encode(text).ids or [0], np.int32) for text in prepared]
        return found

    def characters_read(self, text: str) -> int:
        """About how much of a text comes within the encoder's length."""
        encoding = self._tokenizer().encode(self._prepared(text))
        if len(encoding.ids) < self.checkpoint.settings.length:
            return len(text)
        return int(max(end for _, end in encoding.offsets)) - len(self.checkpoint.settings.prefix)

    def _prepared(self, text: str) -> str:
        settings = self.checkpoint.settings
        text = (settings.prefix + encodable(text.strip()[: _CHARACTERS_A_TOKEN * settings.length])).strip()
        return text.lower() if settings.lower_case else text

    def _encoded(self, texts: Sequence[str], runner: Runner) -> Iterator[tuple[Array, Array]]:
        """Batches of places among the texts, with their vectors."""
        if not texts:
            return
        tokens, network = self.tokens(texts), self._network()
        lengths = np.array(list(map(len, tokens)))
        batches = []
        for length in np.unique(lengths).tolist():
            alike, size = np.flatnonzero(lengths == length), max(1, _TOKENS_A_BATCH // length)
            batches += np.split(alike, range(size, len(alike), size))
        # In random order, the first batches foretell the time of all.
        batches = [batches[place] for place in np.random.default_rng(0).permutation(len(batches))]
        tasks = (partial(self._pooled, network, np.stack([tokens[place] for place in batch])) for batch in batches)
        total, done, started, said = int(lengths.sum()), 0, time.monotonic(), False
        runner.progress.start(stage := f"Encoding {counted(len(texts), 'text')}", total)
        for batch, vectors in zip(batches, (runner if len(batches) > 1 else Runner(1)).run(tasks), strict=True):
            yield batch, vectors
            runner.progress.advance(step := int(lengths[batch].sum()))
            done, spent = done + step, time.monotonic() - started
            if not said and spent > _SECONDS_TO_TIME and (seconds := spent * total / done) > _SECONDS_WORTH_A_NOTICE:
                said, wait = True, f"{seconds:.0f} seconds" if seconds < 90 else f"{seconds / 60:.0f} minutes"
                runner.progress.notice(f"{stage} with {self.checkpoint.settings.name} will take about {wait}.")

    def _pooled(self, network: Network, tokens: Array) -> Array:
        pool: Callable[[Array], Array] = _POOLS[self.checkpoint.settings.pooling]
        layers = unit_length(np.stack([pool(states) for states in network.last_layers(tokens)], axis=1))
        return np.stack([layers[:, -1], unit_length(layers[:, :-1].sum(axis=1))], axis=1)


_POOLS = {
    "mean": lambda states: states.mean(axis=1),
    "cls": lambda states: states[:, 0],
    "max": lambda states: states.max(axis=1),
}


def unit_length(vectors: Array) -> Array:
    """The vectors along the last axis, each scaled to length 1 unless it is zero."""
    return np.asarray(vectors / np.maximum(np.sqrt(np.square(vectors).sum(axis=-1, keepdims=True)), 1e-12))


def _tokenizer(checkpoint: Checkpoint) -> Any:
    require_extra("encoders", "A model with an encoder", "onnxruntime", "onnx", "tokenizers")
    from tokenizers import Tokenizer

    try:
        tokenizer = Tokenizer.from_str(checkpoint.tokenizer)
        tokenizer.no_padding()
        tokenizer.enable_truncation(checkpoint.settings.length)
        added = tokenizer.encode("").ids
        highest = max([*tokenizer.get_vocab().values(), *added])
        require(highest < len(checkpoint.weights["words"]), "it has tokens that the weights lack")
        require(len(added) < checkpoint.settings.length, "its length leaves no room for a text")
    except Exception as error:  # The library raises nothing narrower.
        raise InputError(f"The tokenizer of {checkpoint.settings.name} is damaged: {error}. Fetch it again.") from None
    return tokenizer
