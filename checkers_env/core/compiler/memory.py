"""Addresses, for the searches' inner loops."""

from typing import Any

import numba
from llvmlite import ir
from numba import types


@numba.extending.intrinsic  # type: ignore[untyped-decorator]
def words_from(typing_context: Any, words: Any, start: Any) -> Any:
    """`words[start:]` as a pointer, like that of `stack_words`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.gep(context.make_array(words)(context, builder, args[0]).data, [args[1]])

    return types.CPointer(types.int64)(words, types.int64), generate


@numba.extending.intrinsic  # type: ignore[untyped-decorator]
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Have the processor begin to load `array[index]`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(array)(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), ir.IntType(8).as_pointer())
        options = [ir.IntType(32)(n) for n in (0, 3, 1)]  # to read, into every cache, as data
        kind = ir.FunctionType(ir.VoidType(), [address.type, *(each.type for each in options)])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(function, [address, *options])

    return types.void(array, types.int64), generate
