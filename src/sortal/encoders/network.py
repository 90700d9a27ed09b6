"""A BERT encoder as an ONNX graph, built from its weights with ONNX Runtime's fused operators.

Texts go in batches of one exact length. So there is no padding, and a text's vector never depends on its batch.
"""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from sortal.arrays import Array
from sortal.encoders.checkpoint import RELATIVE_BUCKETS, Checkpoint

_FUSED = "com.microsoft"
_FARTHEST_OFFSET = 128
LAYERS_KEPT = 4


class Network:
    def __init__(self, checkpoint: Checkpoint) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # It is read once, as the runtime starts.
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # A runner's threads take a batch each, which is faster.
        options.log_severity_level = 3
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL  # It is fused already.
        onnxruntime.disable_telemetry_events()  # For a runtime that the caller has started already.
        self._weights = checkpoint.weights
        self._session = onnxruntime.InferenceSession(_graph(checkpoint), options, providers=["CPUExecutionProvider"])

    def last_layers(self, tokens: Array) -> list[Array]:
        """The [texts, tokens, width] outputs of the last `LAYERS_KEPT` layers, from [texts, tokens] numbers."""
        weights, length = self._weights, tokens.shape[1]
        inputs = {"embedded": np.add(weights["words"][tokens], weights["positions"][:length], dtype=np.float32)}
        if "relative" in weights:
            inputs["bias"] = np.ascontiguousarray(weights["relative"].T[None, :, _buckets(length)], np.float32)
        return list(self._session.run(None, inputs))


def _graph(checkpoint: Checkpoint) -> bytes:
    from onnx import TensorProto, helper, numpy_helper

    settings, nodes = checkpoint.settings, list[Any]()

    def node(operator: str, *inputs: str, **attributes: Any) -> str:
        nodes.append(helper.make_node(operator, inputs, [f"step {len(nodes)}"], **attributes))
        return str(nodes[-1].output[0])

    def added_and_normalised(inner: str, skipped: str, dense: str, norm: str) -> str:
        inputs = node("MatMul", inner, f"{dense}.weight"), skipped, f"{norm}.weight", f"{norm}.bias", f"{dense}.bias"
        return node("SkipLayerNormalization", *inputs, epsilon=settings.epsilon, domain=_FUSED)

    bias = ["", "", "bias"] if "relative" in checkpoint.weights else []
    states = [node("LayerNormalization", "embedded", "norm.weight", "norm.bias", epsilon=settings.epsilon)]
    for layer in range(settings.layers):
        inputs = states[-1], f"{layer}.qkv.weight", f"{layer}.qkv.bias", *bias
        attended = node("Attention", *inputs, num_heads=settings.heads, domain=_FUSED)
        mixed = added_and_normalised(attended, states[-1], f"{layer}.mix", f"{layer}.norm1")
        expanded = node(
            "BiasGelu", node("MatMul", mixed, f"{layer}.expand.weight"), f"{layer}.expand.bias", domain=_FUSED
        )
        states.append(added_and_normalised(expanded, mixed, f"{layer}.shrink", f"{layer}.norm2"))

    def tensors(names: Sequence[str]) -> list[Any]:
        return [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names]

    graph = helper.make_graph(nodes, "encoder", tensors(["embedded", *bias[2:]]), tensors(states[-LAYERS_KEPT:]))
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
    for name, array in checkpoint.weights.items():
        if name not in ("words", "positions", "relative"):  # Looked up outside, so that they stay in float16.
            model.graph.initializer.append(numpy_helper.from_array(array.astype(np.float32), name))
    return bytes(model.SerializeToString())


def _buckets(length: int) -> Array:
    """MPNet's bucket for each pair of positions: one each for near offsets, and then on a log scale."""
    offsets = np.arange(length)[:, None] - np.arange(length)
    half, distances = RELATIVE_BUCKETS // 2, np.abs(offsets)
    near = half // 2
    far = near + np.log2(np.maximum(distances, 1) / near) / np.log2(_FARTHEST_OFFSET / near) * (half - near)
    return np.asarray(
        half * (offsets < 0) + np.where(distances < near, distances, np.minimum(far.astype(int), half - 1))
    )
