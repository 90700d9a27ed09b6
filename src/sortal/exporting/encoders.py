"""An encoder in standard operators, with its windows; and the tokenizer that goes beside the graph."""

import math
from typing import Any

import numpy as np

from sortal.encoders.checkpoint import Checkpoint
from sortal.encoders.encoder import SentenceEncoder
from sortal.encoders.network import LAYERS_KEPT, relative_buckets
from sortal.exporting.graph import Value
from sortal.exporting.inputs import Inputs
from sortal.exporting.matrices import Blocks, Cells
from sortal.features.embeddings import EmbeddingView

_IGNORED = -1e9


def tokenizer_of(encoder: SentenceEncoder) -> Any:
    """One that needs no setting up: it strips a text, adds the prefix, cuts it after the last window, and pads."""
    from tokenizers import Tokenizer, normalizers

    settings, sample = encoder.checkpoint.settings, encoder.windows("a")
    tokenizer, prefix = Tokenizer.from_str(encoder.checkpoint.tokenizer), settings.prefix.lstrip()
    steps = [
        normalizers.Strip(),
        prefix and normalizers.Prepend(prefix),
        settings.lower_case and normalizers.Lowercase(),
    ]
    tokenizer.normalizer = normalizers.Sequence([step for step in (*steps, tokenizer.normalizer) if step])
    tokenizer.enable_truncation(len(sample.opening) + sample.room * settings.windows + len(sample.closing))
    tokenizer.enable_padding()
    return tokenizer


def embedding_matrix(view: EmbeddingView, inputs: Inputs) -> Blocks:
    (pooled,) = inputs.graph.once("encoder", lambda: [_pooled(view.encoder, *inputs.tokens())])
    blocks = _unit(pooled.part(0, len(view.centres), axis=1) - view.centres)
    return Blocks((Cells(_unit(blocks.reshaped(0, view.width)).to(np.float16).to(np.float32), view.width),))


def _unit(vectors: Value) -> Value:
    return vectors / (vectors * vectors).sum().then("Sqrt").at_least(1e-12)


def _pooled(encoder: SentenceEncoder, ids: Value, mask: Value) -> Value:
    """[rows, 2, width], as `SentenceEncoder.encode`."""
    graph, checkpoint = ids.graph, encoder.checkpoint
    owners, tokens, is_token = _windows(encoder, ids, mask)
    weights, pools = is_token.to(np.float32).column(), []
    for states in _last_layers(checkpoint, tokens, is_token):
        by_pooling = {"mean": (states * weights).sum(1), "cls": states.part(0, 1, axis=1)}
        pools.append(_unit(by_pooling.get(checkpoint.settings.pooling) or (states + (1 - weights) * _IGNORED).max(1)))
    vectors = graph.joined([pools[-1], _unit(graph.joined(pools[:-1], 1).sum(1))], 1) * weights.sum(1)
    sums = vectors.reshaped(-1, 2 * checkpoint.width).row_sums_by(owners, ids.size(), 2 * checkpoint.width)
    return _unit(sums.reshaped(-1, 2, checkpoint.width))


def _windows(encoder: SentenceEncoder, ids: Value, mask: Value) -> tuple[Value, Value, Value]:
    """Each window's row, its tokens, and a mask of those that are no padding."""
    graph, sample = ids.graph, encoder.windows("a")
    room, opening, closing = sample.room, len(sample.opening), len(sample.closing)
    lengths = (mask.sum(keep=False) - (opening + closing)).clip(0, room * encoder.checkpoint.settings.windows)
    owners, numbers = graph.repeats(((lengths + (room - 1)) // room).at_least(1))
    ends = (lengths[owners] - numbers * room).at_most(room).column() + opening
    places = graph.range((ends.padded(1, 0).max(0) + closing).at_least(1))
    body = ids.padded(0, 1, axis=1)[owners]
    body = body.then("GatherElements", (places + numbers.column() * room).at_most(ids.size(1)), axis=1)
    first = graph.constant([*sample.opening, 0])[places.at_most(opening)]
    last = graph.constant([*sample.closing, 0])[(places - ends).clip(0, closing)]
    return owners, first.where(places < opening, body.where(places < ends, last)), places < (ends + closing).at_least(1)


def _last_layers(checkpoint: Checkpoint, tokens: Value, is_token: Value) -> list[Value]:
    graph, settings, length = tokens.graph, checkpoint.settings, tokens.size(1)
    heads, size = settings.heads, checkpoint.width // settings.heads

    def weight(name: str) -> Value:
        return graph.constant(checkpoint.weights[name]).to(np.float32)  # The file keeps them at half the size.

    def dense(rows: Value, name: str) -> Value:
        return rows @ weight(f"{name}.weight") + weight(f"{name}.bias")

    def normalised(rows: Value, name: str) -> Value:
        return rows.then(
            "LayerNormalization", weight(f"{name}.weight"), weight(f"{name}.bias"), epsilon=settings.epsilon
        )

    bias = (1 - is_token.to(np.float32)).then("Unsqueeze", [1, 2]) * _IGNORED
    if "relative" in checkpoint.weights:
        buckets = graph.constant(relative_buckets(settings.length), np.uint8).part(0, length).part(0, length, axis=1)
        bias = bias + weight("relative")[buckets.to(np.int64)].then("Transpose", perm=[2, 0, 1])
    words = graph.constant(checkpoint.weights["words"])[tokens].to(np.float32)
    states = [normalised(words + weight("positions").part(0, length), "norm")]
    for layer in range(settings.layers):
        qkv = dense(states[-1], f"{layer}.qkv").reshaped(0, 0, 3, heads, size)
        queries, keys, values = (
            qkv.take(part, 2).then("Transpose", perm=[0, 2, 3, 1] if part == 1 else [0, 2, 1, 3]) for part in range(3)
        )
        attended = (queries @ keys / math.sqrt(size) + bias).then("Softmax") @ values
        attended = attended.then("Transpose", perm=[0, 2, 1, 3]).reshaped(0, 0, checkpoint.width)
        mixed = normalised(dense(attended, f"{layer}.mix") + states[-1], f"{layer}.norm1")
        expanded = dense(mixed, f"{layer}.expand")
        expanded = expanded * ((expanded / math.sqrt(2)).then("Erf") + 1) * 0.5
        states.append(normalised(dense(expanded, f"{layer}.shrink") + mixed, f"{layer}.norm2"))
    return states[-LAYERS_KEPT:]
