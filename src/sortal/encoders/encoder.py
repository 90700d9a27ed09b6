"""Texts to pooled vectors."""

import hashlib
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from sortal.arrays import Array, require
from sortal.encoders.checkpoint import Checkpoint
from sortal.encoders.network import Network, integers_pay
from sortal.encoders.windows import Windows
from sortal.errors import InputError, counted, require_extra
from sortal.reading.raw.cells import encodable
from sortal.runners.once import Once
from sortal.runners.progress import Progress
from sortal.runners.threads import Runner, checkpoint

_TOKENS_A_BATCH = {False: 512, True: 192}  # In integers, the steps between products weigh more, so they stay in cache.
_MOST_TOKENS_A_CHARACTER = 5  # One for each byte, and room for the prefix.
_SECONDS_TO_TIME, _SECONDS_WORTH_A_NOTICE = 1.5, 20


class SentenceEncoder:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        self._network, self._tokenizer = Once(partial(Network, checkpoint)), Once(partial(_tokenizer, checkpoint))
        self._integer_network = Once(partial(Network, checkpoint, in_integers=True))

    def encode(self, texts: Sequence[str], runner: Runner, rough: bool = False) -> Array:
        """[texts, 2, width]: the last layer, and the mean of the three before it, each pooled and at unit length.

        Each distinct text is encoded once, and not at all if the runner's cache holds it. If `rough`, or if that
        cache is, the products are of integers where the processor makes them pay.
        """
        in_integers = (rough or (runner.cache is not None and runner.cache.rough)) and integers_pay()
        places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
        distinct, vectors = list(places), np.empty((len(places), 2, self.checkpoint.width), np.float32)
        missing, keys = np.arange(len(distinct)), []
        if runner.cache is not None:
            digest = self.checkpoint.digest + b"integers" * in_integers
            keys = [hashlib.sha256(digest + text.encode("utf-8", "surrogatepass")).digest() for text in distinct]
            missing = np.flatnonzero(~runner.cache.fill(keys, vectors))
        for at, vector in self._encoded([distinct[place] for place in missing.tolist()], runner, in_integers):
            vectors[missing[at]] = vector
            if runner.cache is not None:
                runner.cache.add(keys[missing[at]], vector)
        if runner.cache is not None:
            runner.cache.flush()
        return vectors if len(distinct) == len(texts) else vectors[[places[text] for text in texts]]

    def encode_without(self, windows: Windows, spans: Sequence[tuple[int, int]]) -> Array:
        """A text's vector without each span of characters. The windows stay put, so most are read only once."""
        versions = [windows.tokens(without=span) for span in spans]
        distinct = {window.tobytes(): window for version in versions for window in version}
        vectors = {key: self._pooled(self._network(), window[None])[0] for key, window in distinct.items()}
        return np.stack([_joined([vectors[window.tobytes()] for window in its], its) for its in versions])

    def token_vectors(self, windows: Windows) -> Array:
        """[tokens, 2, width]: what `encode` would give for each token of the text, before the pooling."""
        own = slice(len(windows.opening), -len(windows.closing) or None)
        layers = (self._network().last_layers(window[None]) for window in windows.tokens())
        return np.concatenate([_two_vectors([states[0, own] for states in its]) for its in layers])

    def windows(self, text: str) -> Windows:
        return Windows.of(text, self._tokenizer(), self.checkpoint.settings)

    def known_pieces(self, text: str) -> list[tuple[int, int]]:
        """Where each piece that the tokenizer knows starts and ends in a short text."""
        tokenizer = self._tokenizer()
        unknown = set(map(tokenizer.token_to_id, ("[UNK]", "<unk>")))
        found = tokenizer.encode(encodable(text), add_special_tokens=False)
        return [span for token, span in zip(found.ids, found.offsets, strict=True) if token not in unknown]

    def cut_texts(self, texts: Sequence[str]) -> Array:
        """A mask of the texts that go on past the last window."""
        surely_whole = self.token_limit // _MOST_TOKENS_A_CHARACTER
        return np.array([len(text) > surely_whole and self.windows(text).is_cut for text in texts], bool)

    @property
    def token_limit(self) -> int:
        return self.checkpoint.settings.length * self.checkpoint.settings.windows

    def mention_cut_texts(self, texts: Sequence[str], progress: Progress) -> None:
        if count := int(self.cut_texts(texts).sum()):
            progress.notice(
                f"The encoder reads up to {self.token_limit:,} tokens of a text, "
                f"so it misses the end of {counted(count, 'text')}."
            )

    def _encoded(self, texts: Sequence[str], runner: Runner, in_integers: bool) -> Iterator[tuple[int, Array]]:
        """Each text's place and its vector, as soon as all its windows are read."""
        if not texts:
            return
        tokens = []
        for text in texts:
            checkpoint()
            tokens.append(self.windows(text).tokens())
        # In random order, the first texts foretell the time of all.
        order = np.random.default_rng(0).permutation(len(texts)).tolist()
        owners = [(place, number) for place in order for number in range(len(tokens[place]))]
        windows, waiting = [tokens[place][number] for place, number in owners], dict[int, dict[int, Array]]()
        for at, vector in self._read(windows, f"Encoding {counted(len(texts), 'text')}", runner, in_integers):
            place, number = owners[at]
            waiting.setdefault(place, {})[number] = vector
            if len(waiting[place]) == len(tokens[place]):
                yield place, _joined([vector for _, vector in sorted(waiting.pop(place).items())], tokens[place])

    def _read(
        self, windows: Sequence[Array], stage: str, runner: Runner, in_integers: bool
    ) -> Iterator[tuple[int, Array]]:
        """Each window's place and its vector, roughly in order."""
        network = self._integer_network() if in_integers else self._network()
        lengths, batches = np.array(list(map(len, windows))), []
        for length in np.unique(lengths).tolist():
            alike, size = np.flatnonzero(lengths == length), max(1, _TOKENS_A_BATCH[in_integers] // length)
            batches += np.split(alike, range(size, len(alike), size))
        batches.sort(key=lambda batch: batch[0])
        tasks = (partial(self._pooled, network, np.stack([windows[place] for place in batch])) for batch in batches)
        total, done, started, said = int(lengths.sum()), 0, time.monotonic(), False
        runner.progress.start(stage, total)
        for batch, vectors in zip(batches, (runner if len(batches) > 1 else Runner(1)).run(tasks), strict=True):
            yield from zip(batch.tolist(), vectors, strict=True)
            runner.progress.advance(step := int(lengths[batch].sum()))
            done, spent = done + step, time.monotonic() - started
            if not said and spent > _SECONDS_TO_TIME and (seconds := spent * total / done) > _SECONDS_WORTH_A_NOTICE:
                said, wait = True, f"{seconds:.0f} seconds" if seconds < 90 else f"{seconds / 60:.0f} minutes"
                runner.progress.notice(f"{stage} with {self.checkpoint.settings.name} will take about {wait}.")

    def _pooled(self, network: Network, tokens: Array) -> Array:
        pool: Callable[[Array], Array] = _POOLS[self.checkpoint.settings.pooling]
        return _two_vectors([pool(states) for states in network.last_layers(tokens)])


_POOLS = {
    "mean": lambda states: states.mean(axis=1),
    "cls": lambda states: states[:, 0],
    "max": lambda states: states.max(axis=1),
}


def _two_vectors(last_layers: Sequence[Array]) -> Array:
    """[rows, 2, width]: the last layer, and the mean of the others, at unit length."""
    layers = unit_length(np.stack(last_layers, axis=1))
    return np.stack([layers[:, -1], unit_length(layers[:, :-1].sum(axis=1))], axis=1)


def _joined(vectors: Sequence[Array], windows: Sequence[Array]) -> Array:
    """A text's vector: the mean of its windows' vectors, each weighted by its tokens."""
    if len(vectors) == 1:
        return vectors[0]
    return unit_length(np.sum([vector * len(window) for vector, window in zip(vectors, windows, strict=True)], axis=0))


def unit_length(vectors: Array) -> Array:
    """The vectors along the last axis, each scaled to length 1 unless it is zero."""
    return np.asarray(vectors / np.maximum(np.sqrt(np.square(vectors).sum(axis=-1, keepdims=True)), 1e-12))


def _tokenizer(checkpoint: Checkpoint) -> Any:
    require_extra("encoders", "A model with an encoder", "onnxruntime", "onnx", "tokenizers")
    from tokenizers import Tokenizer

    try:
        tokenizer = Tokenizer.from_str(checkpoint.tokenizer)
        tokenizer.no_padding()
        tokenizer.no_truncation()
        added = tokenizer.encode("").ids
        highest = max([*tokenizer.get_vocab().values(), *added])
        require(highest < len(checkpoint.weights["words"]), "it has tokens that the weights lack")
        require(len(added) < checkpoint.settings.length, "its length leaves no room for a text")
    except Exception as error:  # The library raises nothing narrower.
        raise InputError(f"The tokenizer of {checkpoint.settings.name} is damaged: {error}. Fetch it again.") from None
    return tokenizer
