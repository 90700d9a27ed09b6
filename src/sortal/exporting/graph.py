"""Write an ONNX graph as if with NumPy. Equal steps and equal constants are written once, so parts share their work."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper

_ML = "ai.onnx.ml"
_OPSETS = {"": 20, _ML: 3}
_OF_ML = ("LabelEncoder", "TreeEnsembleRegressor")
_IR_VERSION = 9


def _operator(name: str, dtype: type | None = None, is_swapped: bool = False) -> Callable[["Value", Any], "Value"]:
    def apply(self: "Value", other: Any) -> "Value":
        pair = self, self.like(other)
        return self.graph.node(name, *(pair[::-1] if is_swapped else pair), dtype=dtype or self.dtype)

    return apply


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor in a graph. A number or an array beside it becomes a constant of its type."""

    graph: "Graph"
    name: str
    dtype: Any
    __array_ufunc__ = None  # So that an array on the left leaves the work to it.

    __add__ = __radd__ = _operator("Add")
    __mul__ = __rmul__ = _operator("Mul")
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", is_swapped=True)
    __truediv__, __rtruediv__ = _operator("Div"), _operator("Div", is_swapped=True)
    __floordiv__, __mod__, __matmul__ = _operator("Div"), _operator("Mod"), _operator("MatMul")
    __and__, __or__ = _operator("And"), _operator("Or")
    __gt__, __lt__, equals = _operator("Greater", bool), _operator("Less", bool), _operator("Equal", bool)
    at_least, at_most = _operator("Max"), _operator("Min")

    def __invert__(self) -> "Value":
        return self.then("Not")

    def __getitem__(self, places: Any) -> "Value":
        return self.take(places, 0)

    def like(self, other: Any) -> "Value":
        return other if isinstance(other, Value) else self.graph.constant(other, self.dtype)

    def then(self, operator: str, *others: Any, dtype: Any = None, **attributes: Any) -> "Value":
        """The operator's output, where this is its first input. Other constants keep their own types."""
        return self.graph.node(operator, self, *others, dtype=dtype or self.dtype, **attributes)

    def to(self, dtype: Any) -> "Value":
        code = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return self if np.dtype(dtype) == self.dtype else self.then("Cast", dtype=dtype, to=code)

    def take(self, places: Any, axis: int) -> "Value":
        return self.then("Gather", places, axis=axis)

    def part(self, start: Any, stop: Any = 2**62, axis: int = 0) -> "Value":
        ends = (end if isinstance(end, Value) else [end] for end in (start, stop))
        return self.then("Slice", *ends, [axis])

    def only(self, mask: "Value") -> "Value":
        """The rows in a mask."""
        return self.then("Compress", mask, axis=0)

    def padded(self, before: int, after: int, value: Any = 0, axis: int = 0) -> "Value":
        return self.then("Pad", [before, after], self.like(value), [axis])

    def reshaped(self, *shape: int) -> "Value":
        """0 keeps an axis as it is."""
        return self.then("Reshape", shape)

    def column(self) -> "Value":
        """With one more axis, last."""
        return self.then("Unsqueeze", [-1])

    def size(self, axis: int = 0) -> "Value":
        """As a vector of one number."""
        return self.then("Shape", dtype=np.int64, start=axis, end=axis + 1)

    def sum(self, axis: int = -1, keep: bool = True) -> "Value":
        return self.then("ReduceSum", [axis], keepdims=int(keep))

    def max(self, axis: int = -1, keep: bool = True) -> "Value":
        return self.then("ReduceMax", [axis], keepdims=int(keep))

    def argmax(self) -> "Value":
        """[rows, 1]. Of equals, the first."""
        return self.then("ArgMax", dtype=np.int64, axis=1)

    def top(self, count: int) -> tuple["Value", ...]:
        """Each row's highest values, and their places. Of equals, the first come first."""
        return self.graph.nodes("TopK", (self, [count]), (self.dtype, np.int64))

    def cumsum(self, is_exclusive: bool = False, axis: int = 0) -> "Value":
        return self.then("CumSum", axis, exclusive=int(is_exclusive))

    def clip(self, low: Any, high: Any) -> "Value":
        return self.at_least(low).at_most(high)

    def where(self, mask: "Value", otherwise: Any) -> "Value":
        return self.graph.node("Where", mask, self, self.like(otherwise), dtype=self.dtype)

    def places(self) -> "Value":
        """Where a vector is not zero."""
        return self.then("NonZero", dtype=np.int64).then("Squeeze", [0])

    def mapped(self, table: Mapping[Any, int], otherwise: int) -> "Value":
        """Each string's or whole number's entry in the table."""
        keys = {"keys_strings": list(table)} if self.dtype == np.dtype(object) else {"keys_int64s": list(table)}
        return self.then(
            "LabelEncoder", dtype=np.int64, **keys, values_int64s=[*table.values()], default_int64=otherwise
        )

    def sums_by(self, groups: "Value", count: "Value") -> "Value":
        """The sum of a vector's values in each of so many groups."""
        return self.graph.filled(count, 0, self.dtype).then("ScatterElements", groups, self, reduction="add")

    def row_sums_by(self, groups: "Value", count: "Value", width: int) -> "Value":
        """[groups, width]: the sum of a matrix's rows in each of so many groups."""
        # Not by ScatterND: ONNX Runtime shares its updates among threads, which lose some that meet in one row.
        places = groups.column().then("Expand", self.then("Shape", dtype=np.int64))
        zeros = self.graph.filled(count.padded(0, 1, width), 0, self.dtype)
        return zeros.then("ScatterElements", places, self, reduction="add")


class Graph:
    def __init__(self) -> None:
        self._nodes, self._inputs, self._constants = list[NodeProto](), list[Any](), list[TensorProto]()
        self._made, self._constant_of, self._numbers = dict[Any, tuple[Value, ...]](), dict[Any, Value](), count()

    def input(self, name: str, dtype: Any, *shape: int | str) -> Value:
        if all(one.name != name for one in self._inputs):
            code = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
            self._inputs.append(helper.make_tensor_value_info(name, code, ["rows", *shape]))
        return Value(self, name, np.dtype(dtype))

    def constant(self, value: Any, dtype: Any = None) -> Value:
        array = np.asarray(value, dtype, order="C")
        key = array.dtype, array.shape, hashlib.sha256(array.tobytes()).digest()
        if key not in self._constant_of:
            self._constant_of[key] = Value(self, self._new_name(), array.dtype)
            self._constants.append(numpy_helper.from_array(array, self._constant_of[key].name))
        return self._constant_of[key]

    def node(self, operator: str, *inputs: Any, dtype: Any, **attributes: Any) -> Value:
        return self.nodes(operator, inputs, [dtype], **attributes)[0]

    def nodes(
        self, operator: str, inputs: Sequence[Any], dtypes: Sequence[Any], **attributes: Any
    ) -> tuple[Value, ...]:
        """The outputs of one node, which have these types."""
        names = [(one if isinstance(one, Value) else self.constant(one)).name for one in inputs]
        node = helper.make_node(operator, names, [], domain=_ML if operator in _OF_ML else None, **attributes)
        if (key := hashlib.sha256(node.SerializeToString()).digest()) not in self._made:
            self._made[key] = tuple(Value(self, self._new_name(), np.dtype(dtype)) for dtype in dtypes)
            node.output.extend(one.name for one in self._made[key])
            self._nodes.append(node)
        return self._made[key]

    def once(self, key: Any, make: Callable[[], Sequence[Value]]) -> tuple[Value, ...]:
        """What `make` gives, or gave before. Branches are never equal as nodes, since their names differ."""
        if key not in self._made:
            self._made[key] = tuple(make())
        return self._made[key]

    def either(
        self, test: Value, then: Callable[[], Sequence[Value]], otherwise: Callable[[], Sequence[Value]]
    ) -> tuple[Value, ...]:
        """The outputs of one branch or the other, of which only that one is run."""
        (one, outputs), (other, _) = self._branch(then), self._branch(otherwise)
        return self.nodes("If", [test], [value.dtype for value in outputs], then_branch=one, else_branch=other)

    def joined(self, parts: Sequence[Value], axis: int = 0) -> Value:
        return parts[0] if len(parts) == 1 else self.node("Concat", *parts, dtype=parts[0].dtype, axis=axis)

    def filled(self, shape: Value, value: Any, dtype: Any) -> Value:
        return shape.then("ConstantOfShape", dtype=dtype, value=numpy_helper.from_array(np.array([value], dtype)))

    def range(self, size: Value) -> Value:
        return self.node("Range", 0, size.then("Squeeze"), 1, dtype=np.int64)

    def repeats(self, counts: Value) -> tuple[Value, Value]:
        """Each place of a vector, as many times as its count; and which of those times each is, from 0."""
        starts, total = counts.cumsum(is_exclusive=True), counts.padded(1, 0).sum()
        owners = self.filled(counts.size(), 1, np.int64).sums_by(starts, total + 1).cumsum().part(0, -1) - 1
        return owners, self.range(total) - starts[owners]

    def model(self, outputs: Mapping[str, tuple[Value, Sequence[int]]], metadata: Mapping[str, str]) -> ModelProto:
        """The model with these outputs, each with its shape after the rows."""
        nodes = [
            *self._nodes,
            *(helper.make_node("Identity", [one.name], [name]) for name, (one, _) in outputs.items()),
        ]
        described = [_described(name, one, ["rows", *shape]) for name, (one, shape) in outputs.items()]
        nodes, used = _needed(nodes, set(outputs))
        constants = [one for one in self._constants if one.name in used]
        graph = helper.make_graph(nodes, "sortal", self._inputs, described, constants)
        opsets = [helper.make_opsetid(*pair) for pair in _OPSETS.items()]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="Sortal")
        helper.set_model_props(model, dict(metadata))
        return model

    def _branch(self, make: Callable[[], Sequence[Value]]) -> tuple[GraphProto, Sequence[Value]]:
        outer, self._nodes, self._made = (self._nodes, self._made), [], dict(self._made)
        outputs = [one.then("Identity") for one in make()]
        nodes, (self._nodes, self._made) = _needed(self._nodes, {one.name for one in outputs})[0], outer
        return helper.make_graph(
            nodes, self._new_name(), [], [_described(one.name, one, None) for one in outputs]
        ), outputs

    def _new_name(self) -> str:
        return f"§{next(self._numbers)}"


def _described(name: str, value: Value, shape: Sequence[int | str] | None) -> Any:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(value.dtype), shape)


def _needed(nodes: Sequence[NodeProto], wanted: set[str]) -> tuple[list[NodeProto], set[str]]:
    """The nodes that lead to the wanted values, and the names of all that they read."""
    kept = []
    for node in reversed(nodes):
        if not wanted.isdisjoint(node.output):
            kept.append(node)
            wanted = wanted.union(node.input, *(inner.input for one in node.attribute for inner in one.g.node))
    return kept[::-1], wanted
