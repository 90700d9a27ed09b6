"""An instruction for kernels in any folder."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from sortal.compiling import instruction


@instruction
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Ask for the cache line at a flat index. An index past the end is harmless."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, values[0]).data
        address = builder.bitcast(builder.gep(data, [values[1]]), cgutils.voidptr_t)
        word = ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(function, [address, word(0), word(3), word(1)])  # Read, keep, data.

    return types.none(array, types.intp), generate
