"""A BERT encoder as an ONNX graph, built from its weights with ONNX Runtime's fused operators.

Texts go in batches of one exact length. So there is no padding, and a text's vector never depends on its batch.
With integers, each token has its own scale, for the same reason.
"""

import os
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from sortal.arrays import Array
from sortal.encoders.checkpoint import RELATIVE_BUCKETS, Checkpoint

_FUSED = "com.microsoft"
_FARTHEST_OFFSET = 128
_LEAST_GELU = -0.17
LAYERS_KEPT = 4


@cache
def integers_pay() -> bool:
    """Whether this processor has VNNI. Without it, products of bytes gain little, and their sums can saturate."""
    from llvmlite.binding import get_host_cpu_features

    features = get_host_cpu_features()
    return bool(features.get("avx512vnni") or features.get("avxvnni"))


class Network:
    def __init__(self, checkpoint: Checkpoint, in_integers: bool = False) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # It is read once, as the runtime starts.
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # A runner's threads take a batch each, which is faster.
        options.log_severity_level = 3
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL  # It is fused already.
        onnxruntime.disable_telemetry_events()  # For a runtime that the caller has started already.
        self._weights = checkpoint.weights
        graph = _graph(checkpoint, in_integers)
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])

    def last_layers(self, tokens: Array) -> list[Array]:
        """The [texts, tokens, width] outputs of the last `LAYERS_KEPT` layers, from [texts, tokens] numbers."""
        weights, length = self._weights, tokens.shape[1]
        inputs = {"embedded": np.add(weights["words"][tokens], weights["positions"][:length], dtype=np.float32)}
        if "relative" in weights:
            inputs["bias"] = np.ascontiguousarray(weights["relative"].T[None, :, relative_buckets(length)], np.float32)
        return [states.reshape(*tokens.shape, -1) for states in self._session.run(None, inputs)]


class _Layers:
    """The nodes and constants of a network whose states are [texts × tokens, width]."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.settings, self.nodes = checkpoint.settings, list[Any]()
        self.bias = ["", "bias"] if "relative" in checkpoint.weights else []
        # The tables are looked up outside, so that they stay in float16.
        tables = ("words", "positions", "relative")
        self.constants = {
            name: one.astype(np.float32) for name, one in checkpoint.weights.items() if name not in tables
        }
        self.constants["flat"] = np.array([-1, checkpoint.width])
        self.shape = self.node("Shape", "embedded")

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        from onnx import helper

        self.nodes.append(helper.make_node(operator, inputs, [name := f"step {len(self.nodes)}"], **attributes))
        return name

    def constant(self, value: Any) -> str:
        self.constants[name := f"constant {len(self.nodes)} {len(self.constants)}"] = np.asarray(value)
        return name

    def products(self, rows: str, dense: str, parts: int = 1, least: float | None = None) -> list[str]:
        """The rows times each part of a layer's matrix. No value of theirs is below `least`, if that is given."""
        blocks = np.hsplit(self.constants.pop(f"{dense}.weight"), parts)
        return [self.node("MatMul", rows, self.constant(block)) for block in blocks]

    def normalised(self, rows: str, norm: str) -> str:
        return self.node("LayerNormalization", rows, f"{norm}weight", f"{norm}bias", epsilon=self.settings.epsilon)

    def layer(self, rows: str, number: int) -> str:
        node, name = self.node, f"{number}."
        qkv = [node("Reshape", part, self.shape) for part in self.products(rows, name + "qkv", 3)]
        inputs = *qkv, name + "qkv.bias", *self.bias
        attended = node("MultiHeadAttention", *inputs, num_heads=self.settings.heads, domain=_FUSED)
        (mixed,) = self.products(node("Reshape", attended, "flat"), name + "mix")
        rows = self.normalised(node("Add", node("Add", mixed, name + "mix.bias"), rows), name + "norm1.")
        expanded = node("BiasGelu", *self.products(rows, name + "expand"), name + "expand.bias", domain=_FUSED)
        (shrunk,) = self.products(expanded, name + "shrink", least=_LEAST_GELU)
        return self.normalised(node("Add", node("Add", shrunk, name + "shrink.bias"), rows), name + "norm2.")


class _IntegerLayers(_Layers):
    """Its products are of bytes, with a scale for each token and for each column of weights."""

    def products(self, rows: str, dense: str, parts: int = 1, least: float | None = None) -> list[str]:
        node, constant, zero = self.node, self.constant, 128 if least is None else 32
        highest = node("ReduceMax", node("Abs", rows) if least is None else rows, axes=[1])
        steps = node("Div", highest, constant(np.float32(255 - zero)))
        steps = node("Max", steps, constant(np.float32(-(least or -1e-12) / zero)))
        flat = node("Squeeze", steps, constant([1]))
        zeros = node("Expand", constant(np.uint8(zero)), node("Shape", flat))
        whole, found = node("QuantizeLinear", rows, flat, zeros, axis=0), []
        for block in np.hsplit(self.constants.pop(f"{dense}.weight"), parts):
            scales = np.maximum(np.abs(block).max(axis=0), 1e-12) / 127
            inputs = np.rint(block / scales).astype(np.int8), np.float32(1), scales, np.uint8(zero)
            found.append(node("Mul", node("MatMulIntegerToFloat", whole, *map(constant, inputs), domain=_FUSED), steps))
        return found


def _graph(checkpoint: Checkpoint, in_integers: bool) -> bytes:
    from onnx import TensorProto, helper, numpy_helper

    layers = (_IntegerLayers if in_integers else _Layers)(checkpoint)
    states = [layers.normalised(layers.node("Reshape", "embedded", "flat"), "norm.")]
    for number in range(checkpoint.settings.layers):
        states.append(layers.layer(states[-1], number))

    def tensors(names: Sequence[str]) -> list[Any]:
        return [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names]

    inputs, outputs = tensors(["embedded", *layers.bias[1:]]), tensors(states[-LAYERS_KEPT:])
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
    graph = helper.make_graph(layers.nodes, "encoder", inputs, outputs)
    model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
    model.graph.initializer.extend(numpy_helper.from_array(one, name) for name, one in layers.constants.items())
    return bytes(model.SerializeToString())


def relative_buckets(length: int) -> Array:
    """MPNet's bucket for each pair of positions: one each for near offsets, and then on a log scale."""
    offsets = np.arange(length)[:, None] - np.arange(length)
    half, distances = RELATIVE_BUCKETS // 2, np.abs(offsets)
    near = half // 2
    far = near + np.log2(np.maximum(distances, 1) / near) / np.log2(_FARTHEST_OFFSET / near) * (half - near)
    return np.asarray(
        half * (offsets < 0) + np.where(distances < near, distances, np.minimum(far.astype(int), half - 1))
    )
