"""Instructions that look at many bytes at once. LLVM splits them to suit the processor."""

from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types

from sortal.compiling import instruction

WINDOW, STRIDE = 64, 16
_BYTE, _WORD = ir.IntType(8), ir.IntType(64)


def _address(context: Any, builder: Any, array_type: Any, array: Any, at: Any, pointee: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [at]), pointee.as_pointer())


def _within(builder: Any, vector: Any, low: int, high: int) -> Any:
    above = builder.sub(vector, vector.type([low] * vector.type.count))
    return builder.icmp_unsigned("<=", above, vector.type([high - low] * vector.type.count))


@instruction
def eight_bytes(_: Any, text: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, text, values[0], values[1], _WORD), align=1)

    return types.uint64(text, types.uint64), generate


def bytes_within(*ranges: str) -> Any:
    """An instruction that gives a bit for each of `WINDOW` bytes, set if it is in a range such as "az"."""

    def typing(_: Any, text: Any, at: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            window = builder.load(
                _address(context, builder, text, values[0], values[1], ir.VectorType(_BYTE, WINDOW)), align=1
            )
            found = (_within(builder, window, ord(low), ord(high)) for low, high in map(tuple, ranges))
            return builder.bitcast(reduce(builder.or_, found), _WORD)

        return types.uint64(text, types.uint64), generate

    return instruction(typing)


@instruction
def copy_lowered(_: Any, source: Any, at: Any, target: Any, to: Any) -> Any:
    """Copy `STRIDE` bytes, with ASCII's capitals made small."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector = ir.VectorType(_BYTE, STRIDE)
        found = builder.load(_address(context, builder, source, values[0], values[1], vector), align=1)
        small = builder.or_(found, vector([ord("a") - ord("A")] * STRIDE))
        lowered = builder.select(_within(builder, found, ord("A"), ord("Z")), small, found)
        builder.store(lowered, _address(context, builder, target, values[2], values[3], vector), align=1)

    return types.none(source, types.uint64, target, types.uint64), generate


@instruction
def lowest_bit(_: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set, or 64."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], ir.IntType(1)(0))

    return types.uint64(types.uint64), generate
