"""A Numba type for sixteen float32 lanes, with arithmetic that compiles to vector instructions.

A kernel written with it keeps a whole block of problems in registers, and each lane goes through the same
operations whatever its neighbours hold. LLVM splits the vector to suit the processor.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from sortal.arrays import Array
from sortal.compiling import helper, instruction
from sortal.prefetching import prefetch

WIDTH = 16
"""Lanes in a block: one feature's weights fill one 64-byte cache line."""

Lanes: TypeAlias = Any
Mask: TypeAlias = Any

_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(32), WIDTH)


def lane_array(rows: int) -> Array:
    """Zeros of shape [rows, WIDTH], with each row on a cache line of its own."""
    spare = np.zeros((rows + 1) * WIDTH, np.float32)
    skip = -spare.__array_interface__["data"][0] % (4 * WIDTH) // 4
    return spare[skip : skip + rows * WIDTH].reshape(rows, WIDTH)


class _VectorType(types.Type):  # type: ignore[misc]
    pass


_lanes, _mask = _VectorType("sortal.Lanes"), _VectorType("sortal.Mask")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        layout = _FLOATS if numba_type == _lanes else ir.VectorType(ir.IntType(1), WIDTH)
        super().__init__(manager, numba_type, layout)


def _vector(context: Any, builder: Any, value: Any, numba_type: Any) -> Any:
    """The value itself if it is a vector, and otherwise the number in every lane."""
    if isinstance(numba_type, _VectorType):
        return value
    number = context.cast(builder, value, numba_type, types.float32)
    first = builder.insert_element(_FLOATS(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTEGERS(None))


def _lanewise(result: Any, emit: Callable[..., Any], *operands: Any) -> tuple[Any, Any]:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        typed = zip(values, signature.args, strict=True)
        return emit(builder, *(_vector(context, builder, *operand) for operand in typed))

    return result(*operands), generate


def _call_llvm(builder: Any, name: str, *vectors: Any) -> Any:
    signature = ir.FunctionType(_FLOATS, [_FLOATS] * len(vectors))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{WIDTH}f32")
    return builder.call(function, vectors)


def _row_address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    row = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(array.data, _FLOATS.as_pointer()), [row])


def _is_lane_array(array: Any) -> bool:
    return bool(array.dtype == types.float32 and array.layout == "C")


@instruction
def load(_: Any, array: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_row_address(context, builder, signature, values), align=4)

    return (_lanes(array, row), generate) if _is_lane_array(array) else None


@instruction
def store(_: Any, array: Any, row: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _row_address(context, builder, signature, values), align=4)

    return (types.none(array, row, _lanes), generate) if _is_lane_array(array) else None


@instruction
def _first_lane(_: Any, lanes: Any) -> Any:
    return _lanewise(types.float32, lambda builder, vector: builder.extract_element(vector, ir.IntType(32)(0)), lanes)


@instruction
def spread(_: Any, number: Any) -> Any:
    return _lanewise(_lanes, lambda builder, vector: vector, number)


@instruction
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    return _lanewise(_lanes, lambda builder, *abc: _call_llvm(builder, "fmuladd", *abc), a, b, c)


@instruction
def where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    return _lanewise(_lanes, ir.IRBuilder.select, mask, chosen, otherwise)


@instruction
def magnitude(_: Any, lanes: Any) -> Any:
    return _lanewise(_lanes, lambda builder, vector: _call_llvm(builder, "fabs", vector), lanes)


@instruction
def any_lane(_: Any, mask: Any) -> Any:
    def emit(builder: Any, vector: Any) -> Any:
        bits = ir.IntType(WIDTH)
        return builder.icmp_unsigned("!=", builder.bitcast(vector, bits), bits(0))

    return _lanewise(types.boolean, emit, mask)


@instruction
def _power_of_two(_: Any, whole: Any) -> Any:
    def emit(builder: Any, vector: Any) -> Any:
        biased = builder.add(builder.fptosi(vector, _INTEGERS), _INTEGERS([127] * WIDTH))
        return builder.bitcast(builder.shl(biased, _INTEGERS([23] * WIDTH)), _FLOATS)

    return _lanewise(_lanes, emit, whole)


@instruction
def _binary_exponent(_: Any, positive: Any) -> Any:
    def emit(builder: Any, vector: Any) -> Any:
        biased = builder.lshr(builder.bitcast(vector, _INTEGERS), _INTEGERS([23] * WIDTH))
        return builder.sitofp(builder.sub(biased, _INTEGERS([127] * WIDTH)), _FLOATS)

    return _lanewise(_lanes, emit, positive)


def _define(operations: list[Any], result: Any, emit: Callable[..., Any]) -> None:
    @instruction
    def apply(_: Any, a: Any, b: Any) -> Any:
        return _lanewise(result, emit, a, b)

    def choose(a: Any, b: Any) -> Any:
        ours = isinstance(a, _VectorType) or isinstance(b, _VectorType)
        return (lambda a, b: apply(a, b)) if ours else None

    for operation in operations:
        overload(operation, strict=False, jit_options={"forceinline": True})(choose)


_define([operator.add, operator.iadd], _lanes, ir.IRBuilder.fadd)
_define([operator.sub, operator.isub], _lanes, ir.IRBuilder.fsub)
_define([operator.mul, operator.imul], _lanes, ir.IRBuilder.fmul)
_define([operator.truediv], _lanes, ir.IRBuilder.fdiv)
_define([operator.and_], _mask, ir.IRBuilder.and_)
_define([operator.or_], _mask, ir.IRBuilder.or_)
_define([operator.lt], _mask, lambda builder, a, b: builder.fcmp_ordered("<", a, b))
_define([operator.gt], _mask, lambda builder, a, b: builder.fcmp_ordered(">", a, b))
_define([operator.ne], _mask, lambda builder, a, b: builder.fcmp_ordered("!=", a, b))


@helper
def load_feature(array: Array, feature: int) -> Lanes:
    """A feature's lanes. A flat array holds those of a lone problem, in a sixteenth of the cache."""
    if array.ndim == 1:
        return spread(array[feature])
    return load(array, feature)


@helper
def store_feature(array: Array, feature: int, lanes: Lanes) -> None:
    if array.ndim == 1:
        array[feature] = _first_lane(lanes)
    else:
        store(array, feature, lanes)


@helper
def prefetch_feature(array: Array, feature: int) -> None:
    if array.ndim > 1:
        prefetch(array, np.int64(feature) * WIDTH)


@helper
def larger(a: Lanes, b: Lanes) -> Lanes:
    return where(a > b, a, b)


@helper
def smaller(a: Lanes, b: Lanes) -> Lanes:
    return where(a < b, a, b)


_LN2 = float(np.log(2))
_ROUNDER = 1.5 * 2**23  # Adding and removing this rounds a float32 to a whole number.


@helper
def exp(x: Lanes) -> Lanes:
    """eˣ for x held within ±40, as a power of two times a Taylor series."""
    x = smaller(larger(x, -40.0), 40.0)
    whole = (x * (1 / _LN2) + _ROUNDER) - _ROUNDER
    rest = x - whole * _LN2
    series = spread(1 / 720)
    for coefficient in (1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0, 1.0):
        series = multiply_add(series, rest, coefficient)
    return series * _power_of_two(whole)


@helper
def log(x: Lanes) -> Lanes:
    """ln x for x held above 1e-30, from the binary exponent and the series of 2·atanh."""
    x = larger(x, 1e-30)
    whole = _binary_exponent(x * 2**0.5)
    rest = x * _power_of_two(0.0 - whole)
    ratio = (rest - 1.0) / (rest + 1.0)
    series = spread(2 / 9)
    for coefficient in (2 / 7, 2 / 5, 2 / 3, 2.0):
        series = multiply_add(series, ratio * ratio, coefficient)
    return multiply_add(series, ratio, whole * _LN2)


@helper
def log1p(x: Lanes) -> Lanes:
    """ln(1 + x) for x from −1 to 1, with the part of a small x that the sum rounds away put back."""
    total = 1.0 + x
    return log(total) + (x - (total - 1.0))
